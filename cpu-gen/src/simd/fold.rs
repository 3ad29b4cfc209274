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
        self.first_lane(total)
    }

    /// As [`fold_lanes`](Self::fold_lanes) would all of `regs` as one. They are of two quads, between which
    /// lanes move slowly, so that is done only once.
    pub fn fold_in_quads(&mut self, op: BinaryOp, ty: Type, mut regs: Regs) -> Val {
        let (lanes, levels) = (i64::from(self.register_lanes(ty)), regs.len().ilog2());
        let quad = lanes / 2;
        // Each quad gets the results of one register's neighbours, and then those of the next's.
        let neighbours = |simd: &mut Self, regs: Regs| -> Regs {
            let halved = regs.chunks(2).map(|pair| {
                let pair = [pair[0], pair[pair.len() - 1]];
                let [a, b] = [0, 1].map(|side| {
                    simd.shuffle(&pair, &|lane| {
                        let (start, twice) = (lane / quad * quad, lane % quad * 2);
                        twice / quad * lanes + start + twice % quad + side
                    })
                });
                simd.b.typed_binary(op, ty, a, b)
            });
            halved.collect()
        };
        (0..quad.ilog2()).for_each(|_| regs = neighbours(self, regs));
        regs = regs.map(|own| {
            let other = self.shuffle(&[own], &|lane| lane ^ quad);
            self.b.typed_binary(op, ty, own, other)
        });
        (0..levels).for_each(|_| regs = neighbours(self, regs));
        self.first_lane(regs[0])
    }

    fn first_lane(&mut self, total: Val) -> Val {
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
