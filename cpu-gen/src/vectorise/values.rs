//! Gives each value of the IR its form.

use syclone_ir::{
    BinaryOp, Comparison, Constant, Conversion, FloatMode, Handle, Op, Type, UnaryOp, Value,
};

use super::calls::Role;
use super::memory::{atomics, load};
use super::{Vectoriser, calls, grid, lanes, sub_groups};
use crate::abi::EXTENT_WORDS;
use crate::simd::{Form, mark_regular};
use crate::vector::{self, Kind};

impl Vectoriser<'_> {
    pub(super) fn ty(&self, value: Value) -> Type {
        self.kernel.values[value]
    }

    /// A value that is in scope.
    pub(super) fn form(&mut self, value: Value) -> Form {
        let facts = self.facts.values[value.index()];
        match facts.op {
            Some(op) if facts.is_computed_in(self.items.region) => self.evaluate(value, op),
            Some(op @ Op::Convert(Conversion::Truncate, wide))
                if self.simd.b.is_cold()
                    && matches!(self.facts.values[wide.index()].op, Some(Op::Param(_))) =>
            {
                self.evaluate(value, op)
            }
            _ => self.defined(value),
        }
    }

    /// The `I32` that `value` extends, and whether it does so with the sign.
    pub(super) fn extended(&self, value: Value) -> Option<(Value, bool)> {
        let facts = self.facts.values[value.index()];
        match facts.op {
            Some(Op::Convert(how, narrow)) if facts.lazy => {
                Some((narrow, how == Conversion::SignExtend))
            }
            _ => None,
        }
    }

    pub(super) fn evaluate(&mut self, value: Value, op: Op) -> Form {
        let ty = self.ty(value);
        if let Some(sum) = self.fused(op) {
            return sum;
        }
        match op.in_mode(FloatMode::Strict) {
            Op::Constant(constant) => {
                Form::Uniform(self.simd.b.constant(Kind::scalar(ty), constant.bits()))
            }
            Op::Param(param) if self.role == Role::Function => {
                calls::function_argument(self, param, ty)
            }
            Op::Param(param)
                if let Some(&(_, pitch)) =
                    self.simd.variant.pitches.iter().flatten().find(|pitch| pitch.0 == param) =>
            {
                self.simd.uniform(Constant::new(ty, pitch.into()))
            }
            Op::Param(param) => Form::Uniform(self.simd.argument(EXTENT_WORDS + param.index(), ty)),
            Op::Builtin(builtin, axis) => grid::builtin(self, builtin, axis),
            Op::Get(var) => self.get(var),
            Op::Unary(op, a) => {
                let a = self.form(a);
                self.simd.unary(op, ty, a)
            }
            Op::Binary(op, a, b) => {
                let (a, b) = (self.form(a), self.form(b));
                self.binary(op, ty, a, b)
            }
            Op::Compare(comparison, a, b) => self.compare_values(comparison, a, b),
            Op::Convert(conversion, a) => {
                let (from, a) = (self.ty(a), self.form(a));
                self.simd.convert(conversion, from, ty, a)
            }
            Op::MulAdd(a, b, c) => {
                let forms = [a, b, c].map(|operand| self.form(operand));
                self.multiply_add(forms)
            }
            Op::Select(condition, a, b) => {
                let [condition, a, b] = [condition, a, b].map(|operand| self.form(operand));
                self.simd.select(ty, condition, a, b)
            }
            Op::Load(address) | Op::VolatileLoad(address) => load::load(self, address, ty),
            Op::Atomic(op, address, _) => atomics::atomic(self, value, op, address),
            Op::GroupAny(condition) => grid::group_any(self, condition),
            Op::SubGroup(op) => sub_groups::operation(self, op, ty),
        }
    }

    fn multiply_add(&mut self, forms: [Form; 3]) -> Form {
        self.simd
            .each_register(forms, |b, [x, y, z]| b.pure(vector::Op::MulAdd(x, y, z), b.kind(x)))
    }

    /// A fast sum of a fast product. The IR's passes leave those that add to a total.
    fn fused(&mut self, op: Op) -> Option<Form> {
        let Op::Binary(op @ (BinaryOp::FastAdd | BinaryOp::FastSub), a, b) = op else {
            return None;
        };
        let factors = |product| match self.op_here(product)? {
            Op::Binary(BinaryOp::FastMul, x, y) => Some([x, y]),
            _ => None,
        };
        let ([x, y], z, negated) =
            factors(b).map(|xy| (xy, a, 0)).or_else(|| Some((factors(a)?, b, 2)))?;
        let mut forms = [x, y, z].map(|operand| self.form(operand));
        if op == BinaryOp::FastSub {
            forms[negated] = self.simd.unary(UnaryOp::FNeg, self.ty(a), forms[negated]);
        }
        Some(self.multiply_add(forms))
    }

    pub(super) fn binary(&mut self, op: BinaryOp, ty: Type, a: Form, b: Form) -> Form {
        use BinaryOp::*;
        if ty == Type::Bool {
            return self.simd.logic(op, a, b);
        }
        if let (Some((x, x_step)), Some((y, y_step))) = (a.linear(), b.linear()) {
            let step = match (op, self.simd.b.bits(x), self.simd.b.bits(y)) {
                _ if x_step == 0 && y_step == 0 => Some(0),
                (Add, ..) => Some(x_step.wrapping_add(y_step)),
                (Sub, ..) => Some(x_step.wrapping_sub(y_step)),
                (Mul, _, Some(n)) if y_step == 0 => Some(x_step.wrapping_mul(n as i64)),
                (Mul, Some(n), _) if x_step == 0 => Some(y_step.wrapping_mul(n as i64)),
                (Shl, _, Some(n)) if y_step == 0 && n < ty.bits().into() => Some(x_step << n),
                (_, _, Some(n)) if x_step == 1 && y_step == 0 => {
                    self.simd.step_in_run(op, ty, x, n)
                }
                _ => None,
            };
            if let Some(step) = step {
                let base = self.simd.b.typed_binary(op, ty, x, y);
                return self.simd.affine(base, step);
            }
        }
        if ty == Type::I64 && matches!(op, SDiv | UDiv | SRem | URem) {
            return lanes::lane_by_lane(self, [a, b], Some(ty), |this, _, [a, b]| {
                this.simd.b.binary(op, a, b)
            });
        }
        // As in a butterfly, whose partners are consecutive unless they are near.
        let is_variable =
            |form| matches!(form, Form::Uniform(val) if self.simd.b.bits(val).is_none());
        let keeps_runs = matches!(op, Add | Sub | And | SRem | URem | SMin | UMin | SMax | UMax)
            || op == Xor && (is_variable(a) || is_variable(b));
        let result =
            self.simd.each_register([a, b], |builder, [a, b]| builder.typed_binary(op, ty, a, b));
        mark_regular(result, keeps_runs && (a.shape().is_regular() || b.shape().is_regular()))
    }

    fn compare_values(&mut self, comparison: Comparison, a: Value, b: Value) -> Form {
        let (ty, y) = (self.ty(a), self.form(b));
        if let (Comparison::ULt, Some((narrow, false)), Form::Uniform(limit)) =
            (comparison, self.extended(a), y)
            && let x @ (Form::Affine { .. } | Form::Vector { .. }) = self.form(narrow)
        {
            // Half as many registers: a limit past 32 bits is above every lane.
            let low = self.simd.b.resize(Conversion::Truncate, limit, Type::I32);
            let below = self.simd.compare(comparison, Type::I32, x, Form::Uniform(low));
            let most = self.simd.b.word(u32::MAX.into());
            let beyond = self.simd.b.compare(comparison, most, limit);
            return self.simd.logic(BinaryOp::Or, below, Form::Uniform(beyond));
        }
        if let (Comparison::Eq | Comparison::Ne, Form::Uniform(_)) = (comparison, y)
            && let Some(x) = self.wide_low_bits(a)
        {
            let y = self.simd.convert(Conversion::ZeroExtend, ty, Type::I64, y);
            return self.simd.compare(comparison, Type::I64, x, y);
        }
        let x = self.form(a);
        self.simd.compare(comparison, ty, x, y)
    }

    /// `value` as an `I64`, if it is some bits of a vector of those, as in `x % 2`. Without mask registers, to
    /// narrow that and widen the test's masks again costs more than twice the registers do.
    fn wide_low_bits(&mut self, value: Value) -> Option<Form> {
        let Op::Binary(BinaryOp::And, narrow, bits) = self.op_here(value)? else { return None };
        let Op::Convert(Conversion::Truncate, wide) = self.op_here(narrow)? else { return None };
        if self.ty(wide) != Type::I64 || self.simd.target.has_mask_registers() {
            return None;
        }
        let (wide @ Form::Vector { .. }, bits @ Form::Uniform(_)) =
            (self.form(wide), self.form(bits))
        else {
            return None;
        };
        let bits = self.simd.convert(Conversion::ZeroExtend, self.ty(value), Type::I64, bits);
        Some(self.binary(BinaryOp::And, Type::I64, wide, bits))
    }
}
