//! Finds the parameters of a kernel that its atomic instructions go through.

use std::collections::HashMap;

use rspirv::binary::{Consumer, ParseAction, parse_bytes};
use rspirv::dr::{Instruction, ModuleHeader, Operand};
use rspirv::spirv::{Op, Word};

/// Follows pointers through casts and steps. A definition comes before its uses, so one pass does.
struct Tracer<'a> {
    name: &'a str,
    entry_point: Option<Word>,
    is_inside: bool,
    /// The position of the parameter that each pointer was made from.
    origins: HashMap<Word, usize>,
    is_atomic: Vec<bool>,
}

/// For each parameter of the kernel with that name, whether it is used atomically.
pub(crate) fn atomic_parameters(code: &[u8], name: &str) -> Vec<bool> {
    let (origins, is_atomic) = Default::default();
    let mut tracer = Tracer { name, entry_point: None, is_inside: false, origins, is_atomic };
    parse_bytes(code, &mut tracer).expect("the module was vetted when it was built");
    tracer.is_atomic
}

impl Tracer<'_> {
    fn trace(&mut self, instruction: &Instruction) -> Option<()> {
        let origin = || self.origins.get(&instruction.operands.first()?.id_ref_any()?).copied();
        match (instruction.class.opcode, &instruction.operands[..]) {
            (Op::EntryPoint, [_, Operand::IdRef(id), Operand::LiteralString(name), ..])
                if name == self.name =>
            {
                self.entry_point = Some(*id);
            }
            (Op::Function, _) => self.is_inside = instruction.result_id == self.entry_point,
            (Op::FunctionParameter, _) if self.is_inside => {
                self.origins.insert(instruction.result_id?, self.is_atomic.len());
                self.is_atomic.push(false);
            }
            (Op::Bitcast | Op::PtrAccessChain | Op::InBoundsPtrAccessChain, _) => {
                let origin = origin()?;
                self.origins.insert(instruction.result_id?, origin);
            }
            _ if instruction.class.opname.starts_with("Atomic") => {
                let origin = origin()?;
                self.is_atomic[origin] = true;
            }
            _ => {}
        }
        Some(())
    }
}

impl Consumer for Tracer<'_> {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, _: ModuleHeader) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
        self.trace(&instruction);
        ParseAction::Continue
    }
}
