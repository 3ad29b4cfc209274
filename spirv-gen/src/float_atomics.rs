//! Atomic sums of floats, which round and keep denormals as other sums do.

use rspirv::spirv::{Capability, Op, OpenclStd100Op, StorageClass};
use syclone_ir::{BinaryOp, Comparison, Ordering, Type};

use crate::memory::Pointer;
use crate::module::{Id, Module};

impl Module {
    /// Adds to a float in memory, and gives the old contents.
    ///
    /// A GPU's memory may flush denormals where its cores keep them. Only a tiny addend can show
    /// that, so those take the loop even if the device has an instruction.
    pub(crate) fn atomic_add_float(
        &mut self,
        at: Pointer,
        ty: Type,
        ordering: Ordering,
        addend: Id,
    ) -> Id {
        let (old, done) = (self.variable(at.pointee), self.id());
        if self.features.float_adds.has(ty, at.class == StorageClass::Workgroup) {
            // From this power of two on, an addend absorbs any denormal, and no sum with it is one.
            let (capability, least_safe) = match ty {
                Type::F32 => (Capability::AtomicFloat32AddEXT, -100),
                _ => (Capability::AtomicFloat64AddEXT, -967),
            };
            self.require_float_add(capability);
            let size = self.call(OpenclStd100Op::fabs, ty, [addend]);
            let least_safe = self.float(ty, 2f64.powi(least_safe));
            let is_tiny = self.compare(Comparison::FLt, size, least_safe);
            let (native, looping) = (self.id(), self.id());
            self.effect(Op::BranchConditional, &[is_tiny, looping, native]);

            self.block(native);
            let found = self.atomic(Op::AtomicFAddEXT, at, ty, ordering, &[addend]);
            self.effect(Op::Store, &[old, found]);
            self.effect(Op::Branch, &[done]);
            self.block(looping);
        }
        let found = self.add_by_exchanging(at, ty, ordering, addend);
        self.effect(Op::Store, &[old, found]);
        self.effect(Op::Branch, &[done]);

        self.block(done);
        self.op(Op::Load, ty, [old])
    }

    fn require_float_add(&mut self, capability: Capability) {
        let both = [Capability::AtomicFloat32AddEXT, Capability::AtomicFloat64AddEXT];
        if !both.into_iter().any(|either| self.requires(either)) {
            self.builder.extension("SPV_EXT_shader_atomic_float_add");
        }
        self.require(capability);
    }

    /// A loop on the float's bits, which works on every device.
    fn add_by_exchanging(&mut self, at: Pointer, ty: Type, ordering: Ordering, addend: Id) -> Id {
        let int = if ty == Type::F32 { Type::I32 } else { Type::I64 };
        let at = self.cast(at, int);
        let guess = self.variable(at.pointee);
        let first = self.atomic(Op::AtomicLoad, at, int, Ordering::Relaxed, &[]);
        self.effect(Op::Store, &[guess, first]);
        let (retry, done) = (self.id(), self.id());
        self.effect(Op::Branch, &[retry]);

        self.block(retry);
        let expected = self.op(Op::Load, int, [guess]);
        let old = self.op(Op::Bitcast, ty, [expected]);
        let sum = self.binary(BinaryOp::FAdd, ty, old, addend);
        let sum = self.op(Op::Bitcast, int, [sum]);
        if ordering == Ordering::Relaxed {
            // Adding zero is common, and must not contend.
            let (is_same, exchange) = (self.compare(Comparison::Eq, sum, expected), self.id());
            self.effect(Op::BranchConditional, &[is_same, done, exchange]);
            self.block(exchange);
        }
        let found = self.atomic(Op::AtomicCompareExchange, at, int, ordering, &[sum, expected]);
        self.effect(Op::Store, &[guess, found]);
        let exchanged = self.compare(Comparison::Eq, found, expected);
        self.effect(Op::BranchConditional, &[exchanged, done, retry]);

        self.block(done);
        old
    }
}
