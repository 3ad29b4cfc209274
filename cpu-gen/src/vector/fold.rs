//! Constants, addresses, and the simplification of integer arithmetic.
//!
//! Constant terms move to the outside of a sum, where an address can absorb them.

use syclone_ir::{BinaryOp, Comparison, Constant, Conversion, Type};

use super::{Builder, Kind, Op, Place, Val};

/// What is known of every lane of an integer.
#[derive(Clone, Copy, Debug)]
pub struct Known {
    /// No unsigned value is greater.
    pub max: u64,
    /// This many low bits are clear.
    pub low_zeros: u32,
}

/// Offsets and steps up to this size are small: a block's worth of them overflows nothing.
const SMALL: i64 = 1 << 20;

impl Builder {
    pub fn constant(&mut self, kind: Kind, bits: u64) -> Val {
        self.pure(Op::Constant(bits & kind.ty.mask()), kind)
    }

    /// A constant of the kind of `like`.
    pub fn like(&mut self, like: Val, bits: u64) -> Val {
        self.constant(self.kind(like), bits)
    }

    pub fn word(&mut self, bits: u64) -> Val {
        self.constant(Kind::I64, bits)
    }

    /// The bits of `val`, if it is a constant.
    pub fn bits(&self, val: Val) -> Option<u64> {
        if let Op::Constant(bits) = self.op(val) { Some(bits) } else { None }
    }

    pub fn known(&self, val: Val) -> Known {
        self.known[val.0 as usize]
    }

    /// Records that `val` is a multiple of the power of two `multiple`, and at most `max`.
    pub fn assume(&mut self, val: Val, max: u64, multiple: u64) {
        self.known[val.0 as usize] = Known { max, low_zeros: multiple.trailing_zeros() };
    }

    pub(super) fn infer(&self, op: Op, kind: Kind) -> Known {
        use BinaryOp::*;
        let all = kind.ty.mask();
        let (max, low_zeros) = match op {
            Op::Constant(bits) => (Some(bits), bits.trailing_zeros()),
            Op::Splat(a) | Op::Convert(Conversion::ZeroExtend | Conversion::Truncate, a) => {
                (Some(self.known(a).max), self.known(a).low_zeros)
            }
            Op::Widen(Conversion::ZeroExtend, a, _) => (Some(self.known(a).max), 0),
            Op::Ramp { first, step } => {
                (step.checked_mul(15).and_then(|n| n.checked_add(first)), 0)
            }
            Op::Load(_, ty) => (Some(ty.mask()), 0),
            Op::Binary(op, a, b) => {
                let amount = self.bits(b).filter(|&n| n < kind.ty.bits().into()).map(|n| n as u32);
                let (a, b) = (self.known(a), self.known(b));
                match (op, amount) {
                    (Add, _) => (a.max.checked_add(b.max), a.low_zeros.min(b.low_zeros)),
                    (Mul, _) => (a.max.checked_mul(b.max), a.low_zeros + b.low_zeros),
                    (And, _) => (Some(a.max.min(b.max)), a.low_zeros.max(b.low_zeros)),
                    (Shl, Some(n)) => (a.max.checked_mul(1 << n), a.low_zeros + n),
                    (UShr, Some(n)) => (Some(a.max >> n), 0),
                    _ => (None, 0),
                }
            }
            _ => (None, 0),
        };
        Known { max: max.unwrap_or(all).min(all), low_zeros: low_zeros.min(64) }
    }

    /// Splits an integer into a variable part, if it has one, and a constant term.
    fn terms(&self, val: Val) -> (Option<Val>, i64) {
        let signed = |bits| Constant::new(self.kind(val).ty, bits).signed();
        match self.op(val) {
            Op::Constant(bits) => (None, signed(bits)),
            Op::Binary(BinaryOp::Add, a, b) if let Some(bits) = self.bits(b) => {
                (Some(a), signed(bits))
            }
            _ => (Some(val), 0),
        }
    }

    /// A simpler form of an operation whose constant operand, if it commutes, is the second.
    pub(super) fn fold(&mut self, op: BinaryOp, a: Val, b: Val) -> Option<Val> {
        use BinaryOp::*;
        let kind = self.kind(a);
        if kind.ty.is_float() {
            return None;
        }
        let all = kind.ty.mask();
        let ((x, x_term), (y, y_term)) = (self.terms(a), self.terms(b));
        let Some(n) = self.bits(b) else {
            return match op {
                Add if !kind.vector && (x_term != 0 || y_term != 0) => {
                    let sum = self.binary(Add, x.unwrap_or(a), y.unwrap_or(b));
                    Some(self.with(Add, sum, x_term.wrapping_add(y_term) as u64))
                }
                Add => self.regroup(a, b).or_else(|| self.regroup(b, a)),
                _ => None,
            };
        };
        let in_range = n < kind.ty.bits().into();
        Some(match (op, self.bits(a), x) {
            (Add | Sub | Or | Xor | Shl | UShr | SShr, ..) if n == 0 => a,
            (Mul | And, ..) if n == 0 => b,
            (Or, ..) if n == all => b,
            (Add, Some(m), _) => self.like(a, m.wrapping_add(n)),
            (Mul, Some(m), _) => self.like(a, m.wrapping_mul(n)),
            (And, Some(m), _) => self.like(a, m & n),
            (Or, Some(m), _) => self.like(a, m | n),
            (Xor, Some(m), _) => self.like(a, m ^ n),
            (Shl | UShr, Some(0), _) => a,
            (Shl, Some(m), _) if in_range => self.like(a, m << n),
            (UShr, Some(m), _) if in_range => self.like(a, m >> n),
            (And, ..) if n & n.wrapping_add(1) == 0 && self.known(a).max <= n => a,
            (Sub, ..) => self.with(Add, a, n.wrapping_neg()),
            (Add, _, Some(x)) if x_term != 0 => self.with(Add, x, n.wrapping_add(x_term as u64)),
            (Mul, ..) if n.is_power_of_two() => self.with(Shl, a, n.trailing_zeros().into()),
            (UDiv, ..) if n.is_power_of_two() => self.with(UShr, a, n.trailing_zeros().into()),
            (URem, ..) if n.is_power_of_two() => self.with(And, a, n - 1),
            (Mul | Shl, _, Some(x)) if x_term != 0 && !kind.vector && (op == Mul || in_range) => {
                let (scaled, term) = (self.binary(op, x, b), self.like(a, x_term as u64));
                let term = self.binary(op, term, b);
                self.binary(Add, scaled, term)
            }
            _ => return None,
        })
    }

    /// `sum + outer`, with the terms that are invariant in the sum's loop added before that loop.
    fn regroup(&mut self, sum: Val, outer: Val) -> Option<Val> {
        let Op::Binary(BinaryOp::Add, a, b) = self.op(sum) else { return None };
        let (inner, invariant) = if self.depth(a) > self.depth(b) { (a, b) } else { (b, a) };
        (self.depth(inner) > self.depth(invariant).max(self.depth(outer)) && !self.kind(sum).vector)
            .then(|| {
                let invariant = self.binary(BinaryOp::Add, invariant, outer);
                self.binary(BinaryOp::Add, inner, invariant)
            })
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

    /// The result of a comparison of integers, if it is certain.
    pub(super) fn decide(&self, comparison: Comparison, a: Val, b: Val) -> Option<bool> {
        let n = self.bits(b)?;
        match (comparison, self.bits(a)) {
            (Comparison::Eq, Some(m)) => Some(m == n),
            (Comparison::Ne, Some(m)) => Some(m != n),
            (Comparison::ULt, Some(m)) => Some(m < n),
            (Comparison::ULt, None) if n == 0 => Some(false),
            (Comparison::ULt, None) => (self.known(a).max < n).then_some(true),
            _ => None,
        }
    }

    /// The place `base + index * stride + offset`. An `I32` index is signed, and its constant term
    /// must not be what brings it back into range, as it never is for a memory that is not huge.
    pub fn place(&mut self, mut base: Val, index: Val, stride: u64, offset: i64) -> Place {
        let (mut index, term) = match self.terms(index) {
            (variable, term) if variable.is_none() || (-SMALL..SMALL).contains(&term) => {
                (variable, term)
            }
            _ => (Some(index), 0),
        };
        let mut offset = offset.wrapping_add(term.wrapping_mul(stride as i64));
        if !(-SMALL * 1024..=SMALL * 1024).contains(&offset) {
            let far = self.word(offset as u64);
            (base, offset) = (self.binary(BinaryOp::Add, base, far), 0);
        }
        index = index.map(|index| self.resize(Conversion::SignExtend, index, Type::I64));
        let scale = if matches!(stride, 1 | 2 | 4 | 8) { stride } else { 1 };
        index = index.map(|index| self.with(BinaryOp::Mul, index, stride / scale));
        Place { base, index, scale: scale as u8, offset: offset as i32 }
    }

    /// The address of a place.
    pub fn address(&mut self, place: Place) -> Val {
        let sum = place.index.map_or(place.base, |index| {
            let scaled = self.with(BinaryOp::Mul, index, place.scale.into());
            self.binary(BinaryOp::Add, place.base, scaled)
        });
        self.with(BinaryOp::Add, sum, i64::from(place.offset) as u64)
    }

    /// Extends or truncates a scalar integer, if it is not of type `ty` already.
    pub fn resize(&mut self, extension: Conversion, val: Val, ty: Type) -> Val {
        let (from, kind) = (self.kind(val), Kind::scalar(ty));
        match (self.op(val), extension) {
            _ if from == kind => val,
            (Op::Constant(bits), Conversion::SignExtend) => {
                self.constant(kind, Constant::new(from.ty, bits).signed() as u64)
            }
            (Op::Constant(bits), _) => self.constant(kind, bits),
            _ if kind.is_wide() => self.pure(Op::Convert(extension, val), kind),
            (Op::Convert(Conversion::ZeroExtend | Conversion::SignExtend, narrow), _) => narrow,
            _ => self.pure(Op::Convert(Conversion::Truncate, val), kind),
        }
    }
}
