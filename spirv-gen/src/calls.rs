//! How results leave a function: one as itself, and several as a struct.

use rspirv::spirv::Op;
use syclone_ir::Type;

use crate::module::{Id, Module, ids};

impl Module {
    /// The return type of a function with these results.
    pub(crate) fn result_type(&mut self, results: &[Type]) -> Id {
        let members: Vec<_> = results.iter().map(|&ty| self.scalar(ty)).collect();
        match members[..] {
            [only] => only,
            _ => self.shared(Op::TypeStruct, None, ids(&members)),
        }
    }

    /// Leaves the present function with `results`, which have those `types`.
    pub(crate) fn return_results(&mut self, results: &[Id], types: &[Type]) {
        let ty = self.result_type(types);
        let whole = match *results {
            [only] => only,
            _ => self.emit(Op::CompositeConstruct, ty, ids(results)),
        };
        self.effect(Op::ReturnValue, &[whole]);
    }

    /// Calls a function whose results have those `types`, and gives them.
    pub(crate) fn call_function(
        &mut self,
        function: Id,
        arguments: &[Id],
        types: &[Type],
    ) -> Vec<Id> {
        let ty = self.result_type(types);
        let whole = self.emit(Op::FunctionCall, ty, ids(&[&[function], arguments].concat()));
        if types.len() == 1 {
            return vec![whole];
        }
        (0..).zip(types).map(|(position, &ty)| self.extract(ty, whole, position)).collect()
    }
}
