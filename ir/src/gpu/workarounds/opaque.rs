//! Optimiser barriers: copies of a value that a driver's optimiser knows nothing about.
//!
//! A copy is the value's bits `xor` a parameter that every launch sets to zero. Two such steps with
//! one parameter cancel, so each pass has a parameter of its own.

use std::mem;

use crate::builder::{Builder, Emit};
use crate::gpu::layout::Inputs;
use crate::{
    BinaryOp, Comparison, Conversion, FunctionId, Handle, Instruction, Kernel, Op, Param, Type,
    Value,
};

/// Runs a pass on a kernel and on each of its functions, with a new zero that every call hands on.
pub(super) fn run_everywhere(
    kernel: &mut Kernel,
    inputs: &mut Inputs,
    pass: fn(&mut Kernel, Param),
) {
    let run = |body: &mut Kernel, zero| {
        pass(body, zero);
        Opaque::new(body, zero).replace_each(|opaque, mut instruction| {
            if let Instruction::Call { arguments, .. } = &mut instruction {
                arguments.push(opaque.zero(Type::I64));
            }
            opaque.push(instruction);
        });
    };
    for id in (0..kernel.functions.len()).map(FunctionId::new) {
        let zero = kernel.functions[id].params.push(Type::I64);
        run(&mut kernel.functions[id], zero);
    }
    let zero = inputs.add_zero(kernel);
    run(kernel, zero);
}

/// A [`Builder`] that can write optimiser barriers.
pub(super) struct Opaque<'a> {
    builder: Builder<'a>,
    zero: Param,
    independent_copies: u64,
}

impl<'a> Emit<'a> for Opaque<'a> {
    fn builder(&mut self) -> &mut Builder<'a> {
        &mut self.builder
    }
}

impl<'a> Opaque<'a> {
    pub fn new(kernel: &'a mut Kernel, zero: Param) -> Self {
        Self { builder: Builder::new(kernel), zero, independent_copies: 0 }
    }

    /// Ends the pass: `replace` writes what stands for each statement of the kernel, after whatever
    /// has been written so far.
    pub fn replace_each(mut self, mut replace: impl FnMut(&mut Self, Instruction)) {
        let body = mem::take(&mut self.builder.kernel.body);
        self.rewrite(body, &mut replace);
        self.finish();
    }

    /// Makes what was written the kernel's body.
    pub fn finish(self) {
        self.builder.finish();
    }

    /// A zero of an integer type, which the optimiser cannot know.
    pub fn zero(&mut self, ty: Type) -> Value {
        let zero = self.value(Type::I64, Op::Param(self.zero));
        self.resize(zero, ty)
    }

    /// An opaque copy of `value`.
    pub fn copy(&mut self, value: Value) -> Value {
        let zero = self.zero(Type::I64);
        self.mix(value, zero)
    }

    /// An opaque copy that a condition may read. Under `if copy == 0`, where the original is known,
    /// the optimiser learns the copy's zero. So this one has its own, `zero * (zero + n)`, from which
    /// it cannot work back to the others.
    pub fn independent_copy(&mut self, value: Value) -> Value {
        self.independent_copies += 1;
        let zero = self.zero(Type::I64);
        let factor = self.binary_with(BinaryOp::Add, zero, self.independent_copies);
        let own = self.binary(BinaryOp::Mul, zero, factor);
        self.mix(value, own)
    }

    /// A copy of `value` that seems to depend on `zero`, an `I64`.
    pub fn mix(&mut self, value: Value, zero: Value) -> Value {
        let (ty, op) = (self.ty(value), self.mixture(value, zero));
        self.value(ty, op)
    }

    /// Defines `value` as an opaque copy of what `op` gives.
    pub fn define(&mut self, value: Value, op: Op) {
        let ty = self.ty(value);
        let (plain, zero) = (self.value(ty, op), self.zero(Type::I64));
        let copy = self.mixture(plain, zero);
        self.push(Instruction::Let(value, copy));
    }

    /// Writes all of [`mix`](Self::mix) but its last operation, which it gives.
    fn mixture(&mut self, value: Value, zero: Value) -> Op {
        match self.ty(value) {
            Type::Bool => {
                let (number, zero) = (self.resize(value, Type::I32), self.resize(zero, Type::I32));
                Op::Compare(Comparison::Ne, number, zero)
            }
            Type::F32 | Type::F64 => {
                let bits = self.bits(value);
                Op::Convert(Conversion::Bitcast, self.mix(bits, zero))
            }
            int => Op::Binary(BinaryOp::Xor, value, self.resize(zero, int)),
        }
    }

    /// The bits of a float.
    pub fn bits(&mut self, float: Value) -> Value {
        let int = self.ty(float).as_int();
        self.convert(Conversion::Bitcast, float, int)
    }
}
