//! Constants, and the simplification of integer arithmetic.
//!
//! Constant terms move to the outside of a sum, where an address can absorb them.

use syclone_ir::{BinaryOp, Comparison, Constant, Conversion, Type};

use super::{Builder, Kind, Op, Val};

/// What is known of every lane of an integer.
#[derive(Clone, Copy, Debug)]
pub struct Known {
    /// No unsigned value is greater.
    pub max: u64,
    /// This many low bits are clear.
    pub low_zeros: u32,
}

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
    pub(super) fn terms(&self, val: Val) -> (Option<Val>, i64) {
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
                Sub if a == b => Some(self.like(a, 0)),
                Add if let Some(sum) = self.rebase(a, b).or_else(|| self.rebase(b, a)) => Some(sum),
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

    /// `difference + outer`, with what the difference takes away settled before its loop.
    fn rebase(&mut self, difference: Val, outer: Val) -> Option<Val> {
        let Op::Binary(BinaryOp::Sub, inner, start) = self.op(difference) else { return None };
        (self.depth(inner) > self.depth(start).max(self.depth(outer))).then(|| {
            let shift = self.binary(BinaryOp::Sub, outer, start);
            self.binary(BinaryOp::Add, inner, shift)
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

    /// Extends or truncates a scalar integer, if it is not of type `ty` already.
    pub fn resize(&mut self, extension: Conversion, val: Val, ty: Type) -> Val {
        let (from, kind) = (self.kind(val), Kind::scalar(ty));
        match (self.op(val), extension) {
            _ if from == kind => val,
            (Op::Constant(bits), Conversion::SignExtend) => {
                self.constant(kind, Constant::new(from.ty, bits).signed() as u64)
            }
            (Op::Constant(bits), _) => self.constant(kind, bits),
            (Op::Convert(Conversion::Truncate, wide), _) if self.known(wide).max < 1 << 31 => wide,
            _ if kind.is_wide() && self.known(val).max < 1 << 31 => {
                self.pure(Op::Convert(Conversion::ZeroExtend, val), kind)
            }
            _ if kind.is_wide() => self.pure(Op::Convert(extension, val), kind),
            (Op::Argument(word), _) => self.pure(Op::Argument(word), kind),
            (Op::Convert(Conversion::ZeroExtend | Conversion::SignExtend, narrow), _) => narrow,
            _ => self.pure(Op::Convert(Conversion::Truncate, val), kind),
        }
    }
}
