//! Constant folding and algebraic identities. Those on floats are exact, unless the operation is fast.

use super::Simplifier;
use crate::BinaryOp::{
    Add, And, FAdd, FDiv, FMul, FSub, Mul, Or, SDiv, SMax, SMin, SRem, SShr, Shl, Sub, UDiv, UMax,
    UMin, UMulHigh, URem, UShr, Xor,
};
use crate::Comparison::{Eq, Ne, SLe, SLt, ULe, ULt};
use crate::Conversion::{Bitcast, SignExtend, Truncate, ZeroExtend};
use crate::builder::Emit;
use crate::{
    BinaryOp, Builtin, Comparison, Constant, Conversion, FloatMode, Grid, Op, Type, UnaryOp, Value,
    eval,
};

impl Simplifier<'_> {
    /// Orders the operands of a commutative operation: by age, but with a constant last.
    pub(super) fn in_standard_order(&self, op: Op) -> Op {
        let rank = |value| (self.as_constant(value).is_some(), value);
        match op {
            Op::Binary(
                kind @ (Add
                | Mul
                | UMulHigh
                | And
                | Or
                | Xor
                | SMin
                | UMin
                | SMax
                | UMax
                | FAdd
                | FMul
                | BinaryOp::FastAdd
                | BinaryOp::FastMul),
                a,
                b,
            ) if rank(a) > rank(b) => Op::Binary(kind, b, a),
            Op::Compare(kind @ (Eq | Ne), a, b) if rank(a) > rank(b) => Op::Compare(kind, b, a),
            _ => op,
        }
    }

    /// A simpler way to the result of a pure operation.
    pub(super) fn fold(&mut self, ty: Type, op: Op) -> Option<Value> {
        if let Op::Constant(_) = op {
            return None;
        }
        if let Some(constant) = eval(&op, ty, |value| self.as_constant(value)) {
            return Some(self.value(ty, Op::Constant(constant)));
        }
        match op {
            Op::Builtin(builtin, axis) => {
                let bits = match self.builder.kernel.grid {
                    grid if axis as usize >= grid.dimensions() => builtin.is_range().into(),
                    Grid::Groups { size: Some(size), .. } if builtin == Builtin::LocalRange => {
                        size[axis as usize]
                    }
                    _ => return None,
                };
                Some(self.constant(ty, bits.into()))
            }
            Op::Unary(op, a) => match (op, self.op(a)?) {
                (UnaryOp::Not | UnaryOp::FNeg, Op::Unary(inner, x)) if inner == op => Some(x),
                (UnaryOp::FAbs, Op::Unary(UnaryOp::FNeg | UnaryOp::FAbs, x)) => {
                    Some(self.value(ty, Op::Unary(op, x)))
                }
                (UnaryOp::Not, Op::Compare(op, x, y)) => Some(self.compare(op.opposite()?, y, x)),
                _ => None,
            },
            Op::Binary(op, a, b) if op.is_float() => self.fold_float(op, a, self.as_constant(b)?),
            Op::Binary(op, a, b) => match self.as_constant(b) {
                Some(constant) => self.fold_with_constant(op, a, constant),
                None => self.fold_binary(ty, op, a, b),
            },
            Op::Compare(op, a, b) => self.fold_comparison(op, a, b),
            Op::Convert(conversion, a) => self.fold_conversion(conversion, a, ty),
            Op::Select(condition, a, b) => self.fold_selection(ty, condition, a, b),
            _ => None,
        }
    }

    fn fold_float(&mut self, op: BinaryOp, a: Value, b: Constant) -> Option<Value> {
        let (ty, number) = (b.ty(), b.to_f64());
        let reciprocal = Constant::float(ty, number.recip());
        let is_normal =
            |x: f64| if ty == Type::F32 { (x as f32).is_normal() } else { x.is_normal() };
        let is_power_of_two = number.to_bits() << 12 == 0;
        match op.strict() {
            FMul | FDiv if number == 1.0 => Some(a),
            FAdd if number == 0.0 && number.is_sign_negative() => Some(a),
            FSub if b.bits() == 0 => Some(a),
            FDiv if is_normal(number)
                && is_normal(reciprocal.to_f64())
                && (is_power_of_two || op.mode() == FloatMode::Fast) =>
            {
                Some(self.binary_with(FMul.in_mode(op.mode()), a, reciprocal.bits()))
            }
            _ => None,
        }
    }

    /// The operands of a value that is `op` of something and a constant.
    fn split(&self, op: BinaryOp, value: Value) -> Option<(Value, Value)> {
        match self.op(value)? {
            Op::Binary(inner, a, b) if inner == op && self.bits(b).is_some() => Some((a, b)),
            _ => None,
        }
    }

    fn fold_with_constant(&mut self, op: BinaryOp, a: Value, b: Constant) -> Option<Value> {
        let (ty, bits, bound) = (b.ty(), b.bits(), self.definitions[a].bound);
        Some(match (op, bits) {
            (Add | Sub | Or | Xor | Shl | SShr | UShr | UMax, 0) | (Mul | UDiv | SDiv, 1) => a,
            (Mul | UMulHigh | And | UMin, 0) | (URem | SRem, 1) => self.constant(ty, 0),
            (And, _) if bound <= bits && bits & bits.wrapping_add(1) == 0 => a,
            (UMin, _) if bound <= bits => a,
            (Or, _) if bits == ty.mask() => self.constant(ty, bits),
            (Xor, _) if bits == ty.mask() => self.not(a),
            (Sub, _) => self.binary_with(Add, a, bits.wrapping_neg()),
            (UDiv, _) if bits.is_power_of_two() => self.binary_with(UShr, a, bits.ilog2().into()),
            (URem, _) if bits.is_power_of_two() => self.binary_with(And, a, bits - 1),
            (Add | Mul | And | Or | Xor, _) if let Some((x, first)) = self.split(op, a) => {
                let both = self.binary_with(op, first, bits);
                self.binary(op, x, both)
            }
            (Mul, _) => {
                let (x, term) = self.split(Add, a)?;
                let (x, term) = (self.binary_with(Mul, x, bits), self.binary_with(Mul, term, bits));
                self.binary(Add, x, term)
            }
            _ => return None,
        })
    }

    fn fold_binary(&mut self, ty: Type, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        match op {
            And | Or | SMin | UMin | SMax | UMax if a == b => Some(a),
            Sub | Xor if a == b => Some(self.constant(ty, 0)),
            Sub if let Some(Op::Binary(Add, x, y)) = self.op(a)
                && (x == b || y == b) =>
            {
                Some(if x == b { y } else { x })
            }
            // Range analysis knows this form as the length of `b..end`.
            Sub if matches!(self.op(a), Some(Op::Binary(UMax | SMax, x, y)) if x == b || y == b) => {
                None
            }
            // Constant terms move outwards, where they meet each other and addresses' offsets.
            Add | Sub if let Some((x, term)) = self.split(Add, a) => {
                let rest = self.binary(op, x, b);
                Some(self.binary(Add, rest, term))
            }
            Add | Sub if let Some((x, term)) = self.split(Add, b) => {
                let rest = self.binary(op, a, x);
                Some(self.binary(op, rest, term))
            }
            _ => None,
        }
    }

    fn fold_comparison(&mut self, op: Comparison, a: Value, b: Value) -> Option<Value> {
        op.opposite()?;
        let bound = |value: Value| self.definitions[value].bound;
        let truth = match (op, self.bits(a), self.bits(b)) {
            _ if a == b => matches!(op, Eq | SLe | ULe),
            (Eq | Ne | ULt, _, Some(limit)) if bound(a) < limit => op != Eq,
            (ULe, _, Some(limit)) if bound(a) <= limit => true,
            (ULt, Some(limit), _) if bound(b) <= limit => false,
            (ULe, Some(limit), _) if bound(b) < limit => false,
            (ULt, _, Some(0)) => false,
            (ULe, Some(0), _) => true,
            (ULt, Some(0), _) => return Some(self.compare(Ne, b, a)),
            (ULe, _, Some(0)) => return Some(self.compare(Eq, a, b)),
            // A difference wraps exactly if too much is subtracted.
            (ULt, ..) if let Some(subtracted) = self.subtracted(a, b) => {
                return Some(self.compare(ULt, a, subtracted));
            }
            _ => return self.fold_comparison_inside(op, a, b),
        };
        Some(self.constant(Type::Bool, truth.into()))
    }

    /// What was taken from `whole` to give `rest`, where their definitions show it.
    fn subtracted(&mut self, whole: Value, rest: Value) -> Option<Value> {
        if let Op::Binary(Sub, a, b) = self.op(rest)? {
            return (a == whole).then_some(b);
        }
        let (base, term) = self.split(Add, rest)?;
        let own_term = match self.split(Add, whole) {
            Some((own_base, own_term)) if own_base == base => self.bits(own_term)?,
            _ => (whole == base).then_some(0)?,
        };
        let (ty, bits) = (self.ty(whole), own_term.wrapping_sub(self.bits(term)?));
        Some(self.constant(ty, bits))
    }

    /// Compares what was selected or extended instead, as with the tags of enums and stored bools.
    fn fold_comparison_inside(&mut self, op: Comparison, a: Value, b: Value) -> Option<Value> {
        let is_unsigned = !matches!(op, SLt | SLe);
        match (self.op(a)?, self.op(b)?) {
            (Op::Select(condition, x, y), Op::Constant(_))
                if self.bits(x).and(self.bits(y)).is_some() =>
            {
                let (x, y) = (self.compare(op, x, b), self.compare(op, y, b));
                Some(self.value(Type::Bool, Op::Select(condition, x, y)))
            }
            (Op::Convert(ZeroExtend, x), Op::Constant(limit)) if self.ty(x) == Type::Bool => {
                let [yes, no] = [1, 0].map(|bits| {
                    let extended = self.constant(limit.ty(), bits);
                    self.compare(op, extended, b)
                });
                Some(self.value(Type::Bool, Op::Select(x, yes, no)))
            }
            (Op::Convert(ZeroExtend, x), Op::Constant(limit))
                if is_unsigned && self.ty(x) == Type::I32 && limit.bits() <= Type::I32.mask() =>
            {
                Some(self.compare_with(op, x, limit.bits()))
            }
            (Op::Convert(ZeroExtend, x), Op::Convert(ZeroExtend, y))
                if is_unsigned && self.ty(x) == Type::I32 && self.ty(y) == Type::I32 =>
            {
                Some(self.compare(op, x, y))
            }
            _ => None,
        }
    }

    fn fold_conversion(&mut self, outer: Conversion, a: Value, to: Type) -> Option<Value> {
        let Op::Convert(inner, x) = self.op(a)? else { return None };
        let from = self.ty(x);
        match (outer, inner) {
            (Bitcast, Bitcast) => Some(x),
            (ZeroExtend | SignExtend | Truncate, ZeroExtend) | (Truncate, Truncate) => {
                Some(self.resize(x, to))
            }
            (SignExtend | Truncate, SignExtend) if to.bits() > from.bits() => {
                Some(self.convert(SignExtend, x, to))
            }
            (Truncate, SignExtend) => Some(self.resize(x, to)),
            (Conversion::SignedToFloat | Conversion::UnsignedToFloat, ZeroExtend)
                if to.is_float() && self.ty(a) == Type::I64 =>
            {
                // Only signed 32-bit integers convert in one instruction everywhere.
                let narrow = self.resize(x, Type::I32);
                let conversion = if from == Type::I32 {
                    Conversion::UnsignedToFloat
                } else {
                    Conversion::SignedToFloat
                };
                Some(self.convert(conversion, narrow, to))
            }
            _ => None,
        }
    }

    fn fold_selection(&mut self, ty: Type, condition: Value, a: Value, b: Value) -> Option<Value> {
        if let Some(truth) = self.bits(condition) {
            return Some(if truth == 1 { a } else { b });
        }
        if let Some(Op::Unary(UnaryOp::Not, opposite)) = self.op(condition) {
            return Some(self.value(ty, Op::Select(opposite, b, a)));
        }
        let (op, test, other) = match (ty, self.bits(a), self.bits(b)) {
            _ if a == b => return Some(a),
            (Type::Bool, Some(1), _) => (Or, condition, b),
            (Type::Bool, _, Some(0)) => (And, condition, a),
            (Type::Bool, Some(_), _) => (And, self.not(condition), b),
            (Type::Bool, _, Some(_)) => (Or, self.not(condition), a),
            (Type::Bool, ..) if a == condition => (Or, condition, b),
            (Type::Bool, ..) if b == condition => (And, condition, a),
            _ => return None,
        };
        Some(self.binary(op, test, other))
    }
}
