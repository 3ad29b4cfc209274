//! Random arithmetic.

use super::{Generator, Visible, inputs};
use crate::builder::Emit;
use crate::text::Named;
use crate::verify::{binary_takes, converts, unary_takes};
use crate::{
    BinaryOp, Comparison, Constant, Conversion, Instruction, Op, Site, Type, UnaryOp, Value,
};

impl Generator<'_> {
    pub(super) fn declare_scalars(&mut self) {
        for ty in self.number_types() {
            let bits = inputs::number(&mut self.rng, ty).bits();
            let value = self.scalar(ty, bits);
            self.offer(value, true);
        }
        for _ in 0..2 {
            let bits = self.rng.u64(..6);
            let value = self.scalar(Type::I64, bits);
            self.pool.push(Visible { value, uniform: true, small: true });
        }
    }

    /// A new parameter.
    pub(super) fn scalar(&mut self, ty: Type, bits: u64) -> Value {
        self.launch.scalars.push(bits);
        let param = self.builder.kernel.params.push(ty);
        self.value(ty, Op::Param(param))
    }

    pub(super) fn number_types(&self) -> Vec<Type> {
        let allowed = |&ty: &Type| ty != Type::Bool && (ty != Type::F64 || self.repertoire.f64);
        Type::VARIANTS.iter().copied().filter(allowed).collect()
    }

    pub(super) fn number_type(&mut self) -> Type {
        self.choose(&self.number_types())
    }

    pub(super) fn any_type(&mut self) -> Type {
        if self.one_in(6) { Type::Bool } else { self.number_type() }
    }

    /// A visible value that passes `test`, most likely a recent one.
    fn find(&mut self, test: impl Fn(&Visible, Type) -> bool) -> Option<Value> {
        let types = &self.builder.kernel.values;
        let found: Vec<_> = self.pool.iter().filter(|v| test(v, types[v.value])).collect();
        let last = found.len().checked_sub(1)?;
        Some(found[self.rng.usize(..=last).max(self.rng.usize(..=last))].value)
    }

    /// An operand of type `ty`, which is the same for the whole group if `uniform` asks.
    pub(super) fn operand(&mut self, ty: Type, uniform: bool) -> Value {
        let found = self.find(|visible, other| other == ty && (visible.uniform || !uniform));
        match (found, self.rng.u8(..8)) {
            (Some(value), 2..) => value,
            (_, 1..) if ty == Type::Bool => self.condition(uniform),
            (_, 1) if !uniform => self.load_input(ty, false),
            _ => self.number(ty),
        }
    }

    pub(super) fn number(&mut self, ty: Type) -> Value {
        let constant = inputs::number(&mut self.rng, ty);
        self.value(ty, Op::Constant(constant))
    }

    pub(super) fn condition(&mut self, uniform: bool) -> Value {
        use Comparison::{Eq, FEq, FLe, FLt, FNe, Ne, SLe, SLt, ULe, ULt};
        let (a, b) = if self.rng.bool() {
            (self.index(uniform), self.index(uniform))
        } else {
            let ty = self.number_type();
            (self.operand(ty, uniform), self.operand(ty, uniform))
        };
        let op = match self.ty(a).is_float() {
            true => self.choose(&[FEq, FNe, FLt, FLe]),
            false => self.choose(&[Eq, Ne, SLt, SLe, ULt, ULe]),
        };
        let condition = self.compare(op, a, b);
        match self.rng.u8(..8) {
            0 => self.not(condition),
            1 | 2 => {
                let (op, other) =
                    (self.choose(&[BinaryOp::And, BinaryOp::Or]), self.condition(uniform));
                self.binary(op, condition, other)
            }
            _ => condition,
        }
    }

    /// An `I64` of the kind that kernels index with. It is mostly small, and sometimes wraps.
    pub(super) fn index(&mut self, uniform: bool) -> Value {
        use BinaryOp::{
            Add, And, Mul, Or, SDiv, SMax, SRem, SShr, Shl, Sub, UDiv, UMax, UMin, URem, UShr, Xor,
        };
        let small = self.find(|visible, _| visible.small && (visible.uniform || !uniform));
        let small = small.expect("the ranges are always visible");
        let bits = self.rng.u64(1..5);
        match self.rng.u8(..12) {
            0 => self.constant(Type::I64, bits - 1),
            1..=3 => {
                let op = self
                    .choose(&[Add, Add, Sub, Mul, UDiv, URem, SDiv, SRem, And, Shl, UShr, SShr]);
                let a = self.index(uniform);
                self.binary_with(op, a, bits)
            }
            4 | 5 => {
                let (op, b) = (
                    self.choose(&[Add, Add, Sub, Mul, UMin, UMax, SMax, Or, Xor]),
                    self.index(uniform),
                );
                self.binary(op, small, b)
            }
            7 => {
                let less = if self.rng.bool() {
                    self.constant(Type::I64, bits)
                } else {
                    self.index(uniform)
                };
                let (difference, zero) =
                    (self.binary(Sub, small, less), self.constant(Type::I64, 0));
                let wraps = self.compare(Comparison::ULt, small, difference);
                self.value(Type::I64, Op::Select(wraps, zero, difference))
            }
            6 => {
                let ty = self.choose(&[Type::I8, Type::I16, Type::I32]);
                let narrow = self.resize(small, ty);
                let op = self.choose(&[Add, Sub, Mul]);
                let moved = self.binary_with(op, narrow, bits);
                let extension = self.choose(&[Conversion::ZeroExtend, Conversion::SignExtend]);
                self.convert(extension, moved, Type::I64)
            }
            _ => small,
        }
    }

    /// Offers the result of one random operation.
    pub(super) fn arithmetic(&mut self) {
        let (ty, uniform) = (self.any_type(), self.one_in(5));
        let value = match self.rng.u8(..12) {
            0 => {
                let a = self.operand(ty, uniform);
                self.random_unary(a)
            }
            1 => {
                let condition = self.operand(Type::Bool, uniform);
                let (a, b) = (self.operand(ty, uniform), self.operand(ty, uniform));
                self.value(ty, Op::Select(condition, a, b))
            }
            2 if ty.is_float() => {
                let [a, b, c] = [(); 3].map(|()| self.operand(ty, uniform));
                self.value(ty, Op::MulAdd(a, b, c))
            }
            2 | 3 => {
                let value = self.index(uniform);
                return self.pool.push(Visible { value, uniform, small: true });
            }
            4..=6 if ty == Type::Bool => self.condition(uniform),
            4..=6 => self.conversion(ty, uniform),
            _ => self.random_binary(ty, uniform),
        };
        self.offer(value, uniform);
    }

    /// Offers the sign of a negation, each spelt in one of several ways. Optimisers rewrite such
    /// chains as a whole, and one random operation after another seldom makes them.
    pub(super) fn sign_of_negation(&mut self) {
        use BinaryOp::{Add, Mul, SMax, SMin, SShr, Sub, UShr};
        let ty = self.choose(&[Type::I8, Type::I16, Type::I32, Type::I64]);
        let (x, zero, top) =
            (self.load_input(ty, false), self.constant(ty, 0), u64::from(ty.bits() - 1));
        let negated = match self.rng.u8(..4) {
            0 => self.binary(Sub, zero, x),
            1 => self.binary_with(Mul, x, u64::MAX),
            2 => {
                let inverted = self.not(x);
                self.binary_with(Add, inverted, 1)
            }
            _ => {
                let less = self.binary_with(Sub, x, 1);
                self.not(less)
            }
        };
        let part = self.rng.u64(..=top);
        let steps = self.choose(&[
            [(SShr, part), (SShr, top - part)],
            [(UShr, top), (Mul, u64::MAX)],
            [(SMin, 0), (SMax, u64::MAX)],
        ]);
        let sign = steps.into_iter().fold(negated, |a, (op, bits)| self.binary_with(op, a, bits));
        self.offer(sign, false);
    }

    pub(super) fn random_unary(&mut self, a: Value) -> Value {
        let ty = self.ty(a);
        let is_exact = |op| !matches!(op, UnaryOp::FastSqrt | UnaryOp::Estimate(_));
        let op = self.pick(|op| unary_takes(op, ty) && is_exact(op));
        self.value(ty, Op::Unary(op, a))
    }

    fn pick<T: Named>(&mut self, test: impl Fn(T) -> bool) -> T {
        self.choose(
            &T::VARIANTS.iter().copied().filter(|&variant| test(variant)).collect::<Vec<_>>(),
        )
    }

    fn conversion(&mut self, to: Type, uniform: bool) -> Value {
        let from = loop {
            let from = self.any_type();
            if Conversion::VARIANTS.iter().any(|&conversion| converts(conversion, from, to)) {
                break from;
            }
        };
        let (conversion, a) = (self.pick(|c| converts(c, from, to)), self.operand(from, uniform));
        if let Conversion::Pack(_) = conversion {
            // A NaN would give unspecified bits.
            let (is_number, one) = (self.compare(Comparison::FEq, a, a), self.constant(from, 1));
            let number = self.select(is_number, a, one);
            return self.convert(conversion, number, to);
        }
        if conversion != Conversion::Bitcast {
            return self.convert(conversion, a, to);
        }
        let a = self.canonical(a);
        let cast = self.convert(conversion, a, to);
        self.canonical(cast)
    }

    pub(super) fn random_binary(&mut self, ty: Type, uniform: bool) -> Value {
        let is_exact = |op: BinaryOp| op == op.strict() && op != BinaryOp::EstimateOr;
        let op = self.pick(|op| binary_takes(op, ty) && is_exact(op));
        let (a, b) = (self.operand(ty, uniform), self.operand(ty, uniform));
        let b = match op {
            BinaryOp::Shl | BinaryOp::SShr | BinaryOp::UShr => {
                self.binary_with(BinaryOp::And, b, u64::from(ty.bits() - 1))
            }
            _ if op.is_division() => self.divisor(op, a, uniform),
            _ => b,
        };
        let result = self.binary(op, a, b);
        match op {
            // Either zero may come out, and adding zero makes it the positive one.
            BinaryOp::FMin | BinaryOp::FMax => self.binary_with(BinaryOp::FAdd, result, 0),
            _ => result,
        }
    }

    fn divisor(&mut self, op: BinaryOp, dividend: Value, uniform: bool) -> Value {
        let ty = self.ty(dividend);
        let divisor = if self.rng.bool() { self.number(ty) } else { self.operand(ty, uniform) };
        let mut valid = self.compare_with(Comparison::Ne, divisor, 0);
        if matches!(op, BinaryOp::SDiv | BinaryOp::SRem) {
            let other = self.compare_with(Comparison::Ne, divisor, u64::MAX);
            valid = self.binary(BinaryOp::And, valid, other);
        }
        if self.may_fail && self.one_in(4) {
            self.check(valid, &[dividend]);
            return divisor;
        }
        let one = self.constant(ty, 1);
        self.value(ty, Op::Select(valid, divisor, one))
    }

    pub(super) fn check(&mut self, condition: Value, values: &[Value]) {
        let values = values.iter().map(|&value| self.canonical(value)).collect();
        self.push(Instruction::Check { condition, site: Site(self.sites), values });
        self.sites += 1;
    }

    /// The value, with one quiet NaN for all.
    pub(super) fn canonical(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        if !ty.is_float() {
            return value;
        }
        // On the bits, since compilers feel free to choose among NaNs in a choice between floats.
        let bits = self.bits(value);
        self.convert(Conversion::Bitcast, bits, ty)
    }

    /// The bits of a float's canonical form, or any other value as it is.
    pub(super) fn bits(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let int = match ty {
            Type::F32 => Type::I32,
            Type::F64 => Type::I64,
            _ => return value,
        };
        let is_nan = self.compare(Comparison::FNe, value, value);
        let quiet = Constant::float(ty, f64::INFINITY).bits() >> 1
            | Constant::float(ty, f64::INFINITY).bits();
        let (quiet, bits) =
            (self.constant(int, quiet), self.convert(Conversion::Bitcast, value, int));
        self.value(int, Op::Select(is_nan, quiet, bits))
    }
}
