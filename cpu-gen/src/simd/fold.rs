//! Combines the lanes of a block into one value.

use syclone_ir::{BinaryOp, Constant, Type};

use super::{Form, Simd};
use crate::vector::{Regs, Val};

impl Simd {
    /// Combines the upper half of `regs` with the lower, until `count` of them are left.
    pub fn fold_registers(&mut self, op: BinaryOp, ty: Type, mut regs: Regs, count: usize) -> Regs {
        while let half = regs.len() / 2
            && half >= count
        {
            regs = Regs::from_fn(half, &mut |at| {
                self.b.typed_binary(op, ty, regs[at], regs[half + at])
            });
        }
        regs
    }

    /// Combines the lanes of one register: neighbours first, then neighbouring pairs, and so on.
    pub fn fold_lanes(&mut self, op: BinaryOp, ty: Type, register: Val) -> Val {
        let total = (0..self.register_lanes(ty).ilog2()).fold(register, |total, bit| {
            let other = self.shuffle(&[total], &|lane| lane ^ 1 << bit);
            self.b.typed_binary(op, ty, total, other)
        });
        let (total, first) = (Form::vector(Regs::one(total)), self.b.word(0));
        self.spread(total, 0);
        self.lane(total, 0, first)
    }
}

/// What changes no bit of the other operand.
pub fn identity(op: BinaryOp, ty: Type) -> Constant {
    let bits = match op {
        BinaryOp::FAdd => return Constant::float(ty, -0.0),
        BinaryOp::FMul => return Constant::float(ty, 1.0),
        BinaryOp::FMin | BinaryOp::FMax => return Constant::float(ty, f64::NAN),
        BinaryOp::Mul => 1,
        BinaryOp::And | BinaryOp::UMin => ty.mask(),
        BinaryOp::SMin => ty.mask() >> 1,
        BinaryOp::SMax => 1 << (ty.bits() - 1),
        _ => 0,
    };
    Constant::new(ty, bits)
}
