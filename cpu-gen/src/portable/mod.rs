//! Lowers the vector form through Cranelift, with vectors of 128 bits.

mod operations;

use std::sync::LazyLock;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{
    self, AbiParam, BlockArg, InstBuilder, Signature, SourceLoc, UserFuncName, types,
};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CodegenError, Context};
use syclone_ir::{LocationId, Type};

use crate::vector::{BlockId, Exit, Function, Kind, Op, Val};
use crate::{Code, Error};

static ISA: LazyLock<Option<OwnedTargetIsa>> = LazyLock::new(|| {
    // Without FMA, Cranelift would call a library function.
    #[cfg(target_arch = "x86_64")]
    if !is_x86_feature_detected!("fma") {
        return None;
    }
    let mut flags = settings::builder();
    // The builder has already shared and hoisted values, and Cranelift's optimiser would undo that.
    flags.set("opt_level", "none").ok()?;
    flags.set("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }).ok()?;
    flags.set("preserve_frame_pointers", "true").ok()?;
    flags.set("enable_probestack", "true").ok()?;
    flags.set("probestack_strategy", "inline").ok()?;
    cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()
});

pub fn is_supported() -> bool {
    ISA.is_some()
}

pub fn compile(function: &Function) -> Result<Code, Error> {
    let isa = ISA
        .as_deref()
        .ok_or_else(|| Error::Internal("Cranelift does not support this processor".into()))?;
    let mut signature = Signature::new(if cfg!(target_arch = "x86_64") {
        CallConv::SystemV
    } else {
        isa.default_call_conv()
    });
    signature.params.extend([AbiParam::new(types::I64); 2]);
    signature.returns.push(AbiParam::new(types::I32));
    let mut lowered = ir::Function::with_name_signature(UserFuncName::default(), signature);
    Lowering::run(function, &mut lowered);

    let mut context = Context::for_function(lowered);
    let compiled =
        context.compile(isa, &mut ControlPlane::default()).map_err(|error| match error.inner {
            CodegenError::CodeTooLarge | CodegenError::ImplLimitExceeded => Error::TooLarge,
            other => Error::Internal(format!("{other:?}")),
        })?;
    if let Some(relocation) = compiled.buffer.relocs().first() {
        return Err(Error::Internal(format!("the code needs {:?}", relocation.target)));
    }
    let mut locations = vec![(0, None)];
    for range in compiled.buffer.get_srclocs_sorted() {
        let location = (!range.loc.is_default()).then(|| LocationId(range.loc.bits()));
        locations.pop_if(|&mut (start, _)| start == range.start);
        locations.extend([(range.start, location), (range.end, None)]);
    }
    locations.dedup_by_key(|&mut (_, location)| location);
    let bytes = compiled.code_buffer().to_vec();
    Ok(Code {
        text_bytes: bytes.len(),
        bytes,
        scratch_bytes: function.scratch_bytes as usize,
        locations,
    })
}

fn ty(kind: Kind) -> ir::Type {
    match (kind.ty, kind.vector) {
        (Type::F32, false) => types::F32,
        (Type::F64, false) => types::F64,
        (Type::I64, false) => types::I64,
        (_, false) => types::I32,
        (Type::F32, true) => types::F32X4,
        (Type::F64, true) => types::F64X2,
        (Type::I64, true) => types::I64X2,
        (_, true) => types::I32X4,
    }
}

struct Lowering<'a> {
    function: &'a Function,
    at: FuncCursor<'a>,
    blocks: Vec<ir::Block>,
    values: Vec<Option<ir::Value>>,
    arguments: ir::Value,
    scratch: ir::Value,
}

impl<'a> Lowering<'a> {
    fn run(function: &'a Function, lowered: &'a mut ir::Function) {
        let blocks: Vec<_> = function.blocks.iter().map(|_| lowered.dfg.make_block()).collect();
        let [arguments, scratch] =
            [(); 2].map(|()| lowered.dfg.append_block_param(blocks[0], types::I64));
        let values = vec![None; function.nodes.len()];
        let mut lowering =
            Self { function, at: FuncCursor::new(lowered), blocks, values, arguments, scratch };
        function.order.iter().for_each(|&block| lowering.block(block));
    }

    fn locate(&mut self, location: Option<LocationId>) {
        self.at.set_srcloc(
            location.map_or(SourceLoc::default(), |location| SourceLoc::new(location.0)),
        );
    }

    fn block(&mut self, id: BlockId) {
        let (block, lowered) = (&self.function[id], self.blocks[id.0 as usize]);
        self.at.func.layout.append_block(lowered);
        if block.cold {
            self.at.func.layout.set_cold(lowered);
        }
        self.at.goto_bottom(lowered);
        for &param in &block.params {
            let value = self.at.func.dfg.append_block_param(lowered, ty(self.function[param].kind));
            self.values[param.0 as usize] = Some(value);
        }
        for &val in &block.nodes {
            self.locate(self.function[val].location);
            self.values[val.0 as usize] = self.node(val);
        }
        self.locate(block.exit_location);
        match &block.exit {
            Exit::Jump(target, arguments) => {
                let arguments: Vec<_> =
                    arguments.iter().map(|&val| BlockArg::Value(self.value(val))).collect();
                self.at.ins().jump(self.blocks[target.0 as usize], &arguments);
            }
            Exit::Branch(condition, targets) => {
                let (condition, [first, second]) = (
                    self.condition(*condition),
                    targets.map(|target| self.blocks[target.0 as usize]),
                );
                self.at.ins().brif(condition, first, &[], second, &[]);
            }
            &Exit::Return { failed } => {
                let status = self.at.ins().iconst(types::I32, i64::from(failed));
                self.at.ins().return_(&[status]);
            }
        }
    }

    fn value(&mut self, val: Val) -> ir::Value {
        let (op, kind) = (self.function[val].op, self.function[val].kind);
        match (op, kind.ty, kind.vector) {
            (Op::Scratch, ..) => self.scratch,
            (Op::Constant(bits), Type::F32, false) => {
                self.at.ins().f32const(ir::immediates::Ieee32::with_bits(bits as u32))
            }
            (Op::Constant(bits), Type::F64, false) => {
                self.at.ins().f64const(ir::immediates::Ieee64::with_bits(bits))
            }
            (Op::Constant(bits), _, false) => self.at.ins().iconst(ty(kind), bits as i64),
            _ if op.is_floating() => {
                self.vector(ty(kind), &self.function[val].constant_bytes()[..16])
            }
            _ => self.values[val.0 as usize].expect("blocks come after their dominators"),
        }
    }

    fn vector(&mut self, ty: ir::Type, bytes: &[u8]) -> ir::Value {
        let constant = self.at.func.dfg.constants.insert(bytes.into());
        self.at.ins().vconst(ty, constant)
    }

    /// Sees through the extension of a comparison, so that Cranelift can use the flags.
    fn condition(&mut self, val: Val) -> ir::Value {
        match self.function[val].op {
            Op::Compare(comparison, a, b) => self.compare(comparison, a, b),
            _ => self.value(val),
        }
    }
}
