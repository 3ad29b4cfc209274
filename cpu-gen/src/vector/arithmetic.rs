//! The IR's arithmetic on one register, scalar or vector, from the operations that targets have.

use syclone_ir::BinaryOp::{self, *};
use syclone_ir::{Comparison, Conversion, Type, UnaryOp};

use super::{Builder, Half, Kind, Op, Val};

const LOW_HALF: u64 = u32::MAX as u64;

impl Builder {
    /// An operation with a constant second operand.
    pub fn with(&mut self, op: BinaryOp, a: Val, bits: u64) -> Val {
        let b = self.like(a, bits);
        self.binary(op, a, b)
    }

    /// A comparison with a constant second operand.
    pub fn compare_with(&mut self, comparison: Comparison, a: Val, bits: u64) -> Val {
        let b = self.like(a, bits);
        self.compare(comparison, a, b)
    }

    pub fn negate(&mut self, a: Val) -> Val {
        let zero = self.like(a, 0);
        self.binary(Sub, zero, a)
    }

    pub fn splat(&mut self, a: Val) -> Val {
        let op = self.bits(a).map_or(Op::Splat(a), Op::Constant);
        self.pure(op, Kind::vector(self.kind(a).ty))
    }

    pub fn bitcast(&mut self, a: Val, kind: Kind) -> Val {
        let from = self.kind(a);
        match self.op(a) {
            _ if from == kind => a,
            Op::Constant(bits) if from.is_wide() == kind.is_wide() => self.constant(kind, bits),
            Op::Convert(Conversion::Bitcast, original) => self.bitcast(original, kind),
            _ => self.pure(Op::Convert(Conversion::Bitcast, a), kind),
        }
    }

    pub(super) fn sign_bit(&self, a: Val) -> u64 {
        1 << (self.kind(a).ty.bits() - 1)
    }

    pub fn unary(&mut self, op: UnaryOp, a: Val) -> Val {
        let kind = self.kind(a);
        match op {
            UnaryOp::Not => self.with(Xor, a, u64::MAX),
            UnaryOp::FNeg => self.with(Xor, a, self.sign_bit(a)),
            UnaryOp::FAbs => self.with(And, a, !self.sign_bit(a)),
            UnaryOp::CountOnes if kind.vector => self.count_ones(a),
            UnaryOp::LeadingZeros if kind.vector => {
                let smeared = (0..kind.ty.bits().ilog2()).fold(a, |a, step| {
                    let shifted = self.with(UShr, a, 1 << step);
                    self.binary(Or, a, shifted)
                });
                let above = self.unary(UnaryOp::Not, smeared);
                self.count_ones(above)
            }
            UnaryOp::TrailingZeros if kind.vector => {
                let (less, inverse) = (self.with(Sub, a, 1), self.unary(UnaryOp::Not, a));
                let below = self.binary(And, less, inverse);
                self.count_ones(below)
            }
            _ => self.pure(Op::Unary(op, a), kind),
        }
    }

    /// Sums neighbouring fields of 1, 2 and 4 bits, and then the bytes.
    fn count_ones(&mut self, mut a: Val) -> Val {
        for (width, fields) in [(1, u64::MAX / 3), (2, u64::MAX / 5), (4, u64::MAX / 17)] {
            let shifted = self.with(UShr, a, width);
            let (even, odd) = (self.with(And, a, fields), self.with(And, shifted, fields));
            a = self.binary(Add, even, odd);
        }
        for step in 3..self.kind(a).ty.bits().ilog2() {
            let shifted = self.with(UShr, a, 1 << step);
            a = self.binary(Add, a, shifted);
        }
        self.with(And, a, 0x7f)
    }

    /// Any operation but the division of vectors of `I64`. Vectors never trap.
    pub fn binary(&mut self, op: BinaryOp, a: Val, b: Val) -> Val {
        let commutes = matches!(op, Add | Mul | UMulHigh | And | Or | Xor | FAdd | FMul)
            || matches!(op, SMin | UMin | SMax | UMax | FMin | FMax);
        let (a, b) = if commutes && self.bits(a).is_some() { (b, a) } else { (a, b) };
        if let Some(simpler) = self.fold(op, a, b) {
            return simpler;
        }
        let kind = self.kind(a);
        let lacking = kind.vector && kind.is_wide() && !self.rich;
        match op {
            SMin | UMin | SMax | UMax if !kind.vector || lacking => {
                let less =
                    if matches!(op, SMin | SMax) { Comparison::SLt } else { Comparison::ULt };
                let less = self.compare(less, a, b);
                let (first, second) = if matches!(op, SMin | UMin) { (a, b) } else { (b, a) };
                self.select(less, first, second)
            }
            FMin | FMax => {
                let (a, b) = if self.is_number(a) { (b, a) } else { (a, b) };
                let picked = self.pure(Op::Binary(op, a, b), kind);
                if self.is_number(b) {
                    return picked;
                }
                let is_nan = self.compare(Comparison::FNe, b, b);
                self.select(is_nan, a, picked)
            }
            Mul if lacking => self.multiply_wide(a, b),
            UMulHigh if kind.vector && kind.is_wide() => self.multiply_high_wide(a, b),
            UMulHigh if kind.vector => self.multiply_high(a, b),
            SShr if lacking => {
                let negative = self.compare_with(Comparison::SLt, a, 0);
                let positive = self.binary(Xor, a, negative);
                let shifted = self.binary(UShr, positive, b);
                self.binary(Xor, shifted, negative)
            }
            SDiv | UDiv if kind.vector => self.divide_as_floats(op == SDiv, a, b),
            SRem | URem if kind.vector => {
                let quotient = self.divide_as_floats(op == SRem, a, b);
                let whole = self.binary(Mul, quotient, b);
                self.binary(Sub, a, whole)
            }
            _ => self.pure(Op::Binary(op, a, b), kind),
        }
    }

    /// Whether a float is certain not to be NaN.
    fn is_number(&self, mut a: Val) -> bool {
        loop {
            a = match self.op(a) {
                Op::Constant(bits) if self.kind(a).is_wide() => {
                    return !f64::from_bits(bits).is_nan();
                }
                Op::Constant(bits) => return !f32::from_bits(bits as u32).is_nan(),
                Op::Binary(FMin | FMax, _, second) | Op::Splat(second) => second,
                op => return matches!(op, Op::Convert(Conversion::SignedToFloat, _)),
            };
        }
    }

    fn multiply_halves(&mut self, a: Val, b: Val) -> Val {
        if self.bits(a) == Some(0) || self.bits(b) == Some(0) {
            return self.like(a, 0);
        }
        self.pure(Op::MulHalves(a, b), self.kind(a))
    }

    fn high_half(&mut self, a: Val) -> Val {
        if self.known(a).max <= LOW_HALF { self.like(a, 0) } else { self.with(UShr, a, 32) }
    }

    fn multiply_wide(&mut self, a: Val, b: Val) -> Val {
        if let Some(power) = self.bits(b).map(|n| n.wrapping_sub(1)).filter(|n| n.is_power_of_two())
        {
            let shifted = self.with(Shl, a, power.ilog2().into());
            return self.binary(Add, shifted, a);
        }
        let (a_high, b_high) = (self.high_half(a), self.high_half(b));
        let (first, second) = (self.multiply_halves(a_high, b), self.multiply_halves(a, b_high));
        let middle = self.binary(Add, first, second);
        let (middle, low) = (self.with(Shl, middle, 32), self.multiply_halves(a, b));
        self.binary(Add, low, middle)
    }

    fn multiply_high_wide(&mut self, a: Val, b: Val) -> Val {
        let (a_high, b_high) = (self.high_half(a), self.high_half(b));
        let low = self.multiply_halves(a, b);
        let (carry, first) = (self.high_half(low), self.multiply_halves(a_high, b));
        let first = self.binary(Add, first, carry);
        let (rest, second) = (self.with(And, first, LOW_HALF), self.multiply_halves(a, b_high));
        let second = self.binary(Add, second, rest);
        let (first, second) = (self.high_half(first), self.high_half(second));
        let (carries, high) =
            (self.binary(Add, first, second), self.multiply_halves(a_high, b_high));
        self.binary(Add, high, carries)
    }

    /// Multiplies the even and the odd 32-bit lanes apart.
    fn multiply_high(&mut self, a: Val, b: Val) -> Val {
        let pairs = Kind::vector(Type::I64);
        let [a_pairs, b_pairs] = [a, b].map(|x| match self.bits(x) {
            Some(bits) => self.constant(pairs, bits << 32 | bits),
            None => self.bitcast(x, pairs),
        });
        let (a_odd, b_odd) = (self.high_half(a_pairs), self.high_half(b_pairs));
        let (even, odd) =
            (self.multiply_halves(a_pairs, b_pairs), self.multiply_halves(a_odd, b_odd));
        let (even, odd) = (self.high_half(even), self.with(And, odd, !LOW_HALF));
        let both = self.binary(Or, even, odd);
        self.bitcast(both, self.kind(a))
    }

    /// An `f64` quotient of 32-bit integers is close enough that its integer part is exact.
    fn divide_as_floats(&mut self, signed: bool, a: Val, b: Val) -> Val {
        let quotients = Half::BOTH.map(|half| {
            let [a, b] = [a, b].map(|x| self.int_to_double(signed, x, half));
            self.binary(FDiv, a, b)
        });
        self.doubles_to_int(signed, &quotients)
    }

    pub fn compare(&mut self, comparison: Comparison, a: Val, b: Val) -> Val {
        use Comparison::*;
        let kind = self.kind(a);
        let result = if kind.vector { kind.int() } else { Kind::I32 };
        if let Some(truth) = self.decide(comparison, a, b) {
            return self
                .constant(result, if kind.vector { u64::MAX } else { 1 } * u64::from(truth));
        }
        let sign = self.sign_bit(a);
        let opposite = match comparison {
            _ if self.rich => return self.pure(Op::Compare(comparison, a, b), result),
            Ne if kind.vector => self.compare(Eq, a, b),
            SLe if kind.vector => self.compare(SLt, b, a),
            ULe if kind.vector => self.compare(ULt, b, a),
            ULt if kind.vector => {
                let bias = if self.known(a).max.max(self.known(b).max) < sign { 0 } else { sign };
                let (a, b) = (self.with(Xor, a, bias), self.with(Xor, b, bias));
                return self.compare(SLt, a, b);
            }
            _ => return self.pure(Op::Compare(comparison, a, b), result),
        };
        self.unary(UnaryOp::Not, opposite)
    }

    pub fn select(&mut self, condition: Val, a: Val, b: Val) -> Val {
        let kind = self.kind(a);
        match self.bits(condition) {
            Some(0) => b,
            Some(_) => a,
            None if a == b => a,
            None if let Op::Select(same, a, _) = self.op(a)
                && same == condition =>
            {
                self.select(condition, a, b)
            }
            None if let Op::Compare(_, compared, _) = self.op(condition)
                && self.kind(compared) == kind =>
            {
                self.pure(Op::Select(condition, a, b), kind)
            }
            None if kind.ty.is_float() && !kind.vector => {
                let (a, b) = (self.bitcast(a, kind.int()), self.bitcast(b, kind.int()));
                let picked = self.select(condition, a, b);
                self.bitcast(picked, kind)
            }

            None => match self.op(condition) {
                Op::Binary(Xor, opposite, all) if kind.vector && self.bits(all).is_some() => {
                    self.select(opposite, b, a)
                }
                _ => self.pure(Op::Select(condition, a, b), kind),
            },
        }
    }

    /// Gives a narrow integer, which is held extended with zeros, its sign.
    pub fn extend_sign(&mut self, a: Val, ty: Type) -> Val {
        let unused = u64::from(self.kind(a).ty.bits() - ty.bits());
        let top = self.with(Shl, a, unused);
        self.with(SShr, top, unused)
    }

    /// Like [`unary`](Self::unary), for any type of the IR.
    pub fn typed_unary(&mut self, op: UnaryOp, ty: Type, a: Val) -> Val {
        match op {
            _ if ty.bits() >= 32 => self.unary(op, a),
            UnaryOp::Not => self.with(Xor, a, ty.mask()),
            UnaryOp::LeadingZeros => {
                let zeros = self.unary(op, a);
                self.with(Sub, zeros, (32 - ty.bits()).into())
            }
            UnaryOp::TrailingZeros => {
                let bounded = self.with(Or, a, 1 << ty.bits());
                self.unary(op, bounded)
            }
            _ => self.unary(op, a),
        }
    }

    /// Like [`binary`](Self::binary), for any type of the IR.
    pub fn typed_binary(&mut self, op: BinaryOp, ty: Type, a: Val, b: Val) -> Val {
        let loose = match op {
            _ if ty.bits() >= 32 => return self.binary(op, a, b),
            Add | Sub | Mul | Shl => self.binary(op, a, b),
            SDiv | SRem | SShr | SMin | SMax => {
                let a = self.extend_sign(a, ty);
                let b = if op == SShr { b } else { self.extend_sign(b, ty) };
                self.binary(op, a, b)
            }
            UMulHigh => {
                let product = self.binary(Mul, a, b);
                return self.with(UShr, product, ty.bits().into());
            }
            _ => return self.binary(op, a, b),
        };
        self.with(And, loose, ty.mask())
    }

    /// Like [`compare`](Self::compare), for any type of the IR.
    pub fn typed_compare(&mut self, comparison: Comparison, ty: Type, a: Val, b: Val) -> Val {
        let signed = matches!(comparison, Comparison::SLt | Comparison::SLe);
        let [a, b] = [a, b].map(|x| if signed { self.extend_sign(x, ty) } else { x });
        self.compare(comparison, a, b)
    }
}
