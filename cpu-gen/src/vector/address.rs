//! Addresses, with as little of their arithmetic as possible left in the innermost loop.

use syclone_ir::{BinaryOp, Conversion, Type};

use super::{Builder, Kind, Op, Place, Val};
use crate::HUGE;

/// Offsets and steps up to this size are small: a block's worth of them overflows nothing.
const SMALL: i64 = 1 << 20;

/// Where a place lies in the memory that starts at its base.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bounds {
    Inside,
    /// Perhaps a little outside, as that of an idle lane may.
    Near,
}

impl Builder {
    /// The place `base + index * stride + offset`. An `I32` index is signed, and lies within a few
    /// small steps of a memory that is not huge, so taking a term out of it overflows nothing.
    pub fn place(
        &mut self,
        mut base: Val,
        index: Val,
        stride: u64,
        offset: i64,
        bounds: Bounds,
    ) -> Place {
        let (index, term) = match self.terms(index) {
            (variable, term) if variable.is_none() || (-SMALL..SMALL).contains(&term) => {
                (variable, term)
            }
            _ => (Some(index), 0),
        };
        let mut offset = offset.wrapping_add(term.wrapping_mul(stride as i64));
        let mut is_unsigned = bounds == Bounds::Inside && offset <= 0;
        if !(-SMALL * 1024..=SMALL * 1024).contains(&offset) {
            let far = self.word(offset as u64);
            (base, offset, is_unsigned) = (self.binary(BinaryOp::Add, base, far), 0, false);
        }
        let scale = if matches!(stride, 1 | 2 | 4 | 8) { stride } else { 1 };
        let index = index.map(|mut index| {
            if let Some((inner, outer)) = self.loop_terms(index, base) {
                let outer = self.resize(Conversion::SignExtend, outer, Type::I64);
                let outer = self.with(BinaryOp::Mul, outer, stride);
                (base, index, is_unsigned) =
                    (self.binary(BinaryOp::Add, base, outer), inner, false);
            }
            // The fields of an element share a product, if they extend its index alike.
            let extension = if is_unsigned && scale == stride {
                Conversion::ZeroExtend
            } else {
                Conversion::SignExtend
            };
            let index = self.resize(extension, index, Type::I64);
            self.with(BinaryOp::Mul, index, stride / scale)
        });
        Place { base, index, scale: scale as u8, offset: offset as i32 }
    }

    /// The term of an index that changes in a loop, and one that can join `base` before that loop.
    /// A sum of `I32`s may have wrapped, unless one of them is known to be as small as it is.
    fn loop_terms(&self, index: Val, base: Val) -> Option<(Val, Val)> {
        let Op::Binary(BinaryOp::Add, a, b) = self.op(index) else { return None };
        let (inner, outer) = if self.depth(a) > self.depth(b) { (a, b) } else { (b, a) };
        let is_exact =
            self.kind(index) == Kind::I64 || self.known(a).max.min(self.known(b).max) <= HUGE;
        let is_hoisted = self.depth(inner) > self.depth(outer).max(self.depth(base));
        (is_exact && is_hoisted && self.bits(outer).is_none() && !self.is_cold())
            .then_some((inner, outer))
    }

    /// The address of a place.
    pub fn address(&mut self, place: Place) -> Val {
        let sum = place.index.map_or(place.base, |index| {
            let scaled = self.with(BinaryOp::Mul, index, place.scale.into());
            self.binary(BinaryOp::Add, place.base, scaled)
        });
        self.with(BinaryOp::Add, sum, i64::from(place.offset) as u64)
    }

    /// The bytes from one place to another, if that is a constant.
    pub fn distance(&self, from: Place, to: Place) -> Option<i64> {
        let [(a, a_term), (b, b_term)] =
            [from.index?, to.index?].map(|index| match self.op(index) {
                Op::Convert(_, narrow) => self.terms(narrow),
                _ => self.terms(index),
            });
        let bytes = b_term.wrapping_sub(a_term).wrapping_mul(from.scale.into());
        ((from.base, a, from.scale) == (to.base, b, to.scale))
            .then(|| bytes.wrapping_add((to.offset - from.offset).into()))
    }

    /// What `val` would be with `round` for a loop's `index`, as far as sums and products show.
    pub fn in_round(&mut self, val: Val, index: Val, round: Val, steps: u32) -> Val {
        use BinaryOp::*;
        match self.op(val) {
            _ if val == index => round,
            _ if steps == 0 || self.depth(val) < self.depth(index) => val,
            Op::Binary(op @ (Add | Sub | Mul | Shl), a, b) => {
                let [x, y] = [a, b].map(|operand| self.in_round(operand, index, round, steps - 1));
                if [x, y] == [a, b] { val } else { self.binary(op, x, y) }
            }
            Op::Convert(
                how @ (Conversion::SignExtend | Conversion::ZeroExtend | Conversion::Truncate),
                a,
            ) => {
                let next = self.in_round(a, index, round, steps - 1);
                if next == a { val } else { self.resize(how, next, self.kind(val).ty) }
            }
            _ => val,
        }
    }
}
