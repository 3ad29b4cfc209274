//! Operators and casts.

use syclone_ir::{self as ir, BinaryOp as Ir, Comparison, Conversion};
use syclone_syntax::{BinaryOp as Op, Expr, ExprKind, FactId, LiteralType, Position, UnaryOp};

use super::loan::Borrowed;
use super::locate::Located;
use super::place::Place;
use super::value::{Scalar, Value, pointee_type};
use super::{Flow, Lowering, reached};
use crate::data::{Primitive, Type};
use crate::describe::Fact;
#[cfg(feature = "num-complex")]
use crate::library::complex;

impl Scalar {
    /// One of three forms of an operation.
    pub(super) fn pick<T>(self, float: T, signed: T, unsigned: T) -> T {
        match self.ty {
            ty if ty.ir.is_float() => float,
            Primitive { signed: true, .. } => signed,
            _ => unsigned,
        }
    }
}

impl Lowering {
    /// The overload, unless the operator is built in.
    fn overloaded(&self, overload: Option<FactId>) -> Option<Fact> {
        overload.map(|id| self.fact(id)).filter(|fact| !matches!(fact, Fact::Builtin(_)))
    }

    pub(super) fn unary_expr(
        &mut self,
        at: Position,
        op: UnaryOp,
        operand: &Expr,
        overload: Option<FactId>,
    ) -> Flow<Value> {
        let value = self.expr(operand)?;
        self.at(at);
        if let Some(Fact::Function(describe)) = self.overloaded(overload) {
            return self.invoke(describe, vec![value]);
        }
        if let Some(wide) = self.wide(&value)? {
            return self.wide_unary(op, wide);
        }
        let scalar = self.scalar(&value)?;
        Ok(if op == UnaryOp::Not { self.not(scalar) } else { self.negate(scalar) }.into())
    }

    pub(super) fn negate(&mut self, a: Scalar) -> Scalar {
        if a.ty.ir.is_float() {
            return self.unary(ir::UnaryOp::FNeg, a);
        }
        let zero = self.bits(a.ty, 0);
        self.binary(Ir::Sub, zero, a)
    }

    pub(super) fn binary_expr(
        &mut self,
        at: Position,
        op: Op,
        [left, right]: [&Expr; 2],
        overload: Option<FactId>,
    ) -> Flow<Value> {
        let (left, right) = if let ExprKind::Literal { ty: LiteralType::Sibling, .. } = *left.kind {
            let right = self.expr(right)?;
            (self.operand(left, Some(&right))?, right)
        } else {
            let left = self.expr(left)?;
            let right = self.operand(right, Some(&left))?;
            (left, right)
        };
        self.at(at);
        match (self.overloaded(overload), op) {
            (None, _) => self.arithmetic(op, &left, &right),
            (Some(fact), Op::Eq | Op::Ne) => {
                let equal = self.equal(&left, &right, Some(&fact))?;
                Ok(if op == Op::Eq { equal } else { self.not(equal) }.into())
            }
            (Some(Fact::Function(describe)), _) => {
                let result = self.invoke(describe, vec![left, right])?;
                if !op.compares() {
                    return Ok(result);
                }
                let (is_ordered, ordering) = self.payload(&result, 1)?;
                let holds = self.ordering_is(op, &ordering)?;
                Ok(self.and(is_ordered, holds).into())
            }
            (Some(Fact::Lexical), _) => self.lexical_order(op, &left, &right).map(Value::from),
            _ => self.unsupported("this operator"),
        }
    }

    /// What a `cmp::Ordering` says of `op`.
    pub(super) fn ordering_is(&mut self, op: Op, ordering: &Value) -> Flow<Scalar> {
        let (tag, equal) = (self.parts(ordering)?.swap_remove(0), self.bits(Primitive::U32, 1));
        let tag = self.scalar(&tag)?;
        Ok(self.relation(op, tag, equal))
    }

    /// The two sides of `+=` and the like, in the order in which the native body finds them.
    pub(super) fn update_sides(
        &mut self,
        [place, value]: [&Expr; 2],
        order: Option<FactId>,
        is_guarded: bool,
    ) -> Flow<(Place, Value)> {
        let is_place_first =
            order.is_some_and(|order| matches!(self.fact(order), Fact::PlaceFirst(true)));
        // A literal has no effects, so it can wait for the type of the place.
        if matches!(*value.kind, ExprKind::Literal { .. }) || (is_place_first && !is_guarded) {
            let place = self.target(place)?;
            return self
                .operand(value, Some(&Value::Shared(place.clone())))
                .map(|value| (place, value));
        }
        if !is_place_first {
            let value = self.expr(value)?;
            return self.target(place).map(|place| (place, value));
        }
        let value = reached(self.observe(&mut |this| this.expr(value)))?;
        let place = reached(self.observe(&mut |this| this.target(place)))?;
        match (place, value) {
            (Some((place, of_place)), Some((value, of_value))) if !of_place.conflict(&of_value) => {
                Ok((place, value))
            }
            _ => self.refuse(
                "the index and the right side of this assignment affect each other: put both in variables first",
            ),
        }
    }

    pub(super) fn update(
        &mut self,
        op: Op,
        (place, value): (Place, Value),
        overload: Option<FactId>,
    ) -> Flow<Value> {
        if let Some(Fact::Function(describe)) = self.overloaded(overload) {
            let mut borrowed = Borrowed::default();
            let target = self.lend(Located::Place(place), &mut borrowed)?;
            self.invoke(describe, vec![target, value])?;
            self.give_back(borrowed)?;
        } else {
            let old = self.load(&place)?;
            let new = self.arithmetic(op, &old, &value)?;
            self.store(&place, &new)?;
        }
        Ok(Value::UNIT)
    }

    /// A built-in binary operator.
    pub(super) fn arithmetic(&mut self, op: Op, left: &Value, right: &Value) -> Flow<Value> {
        if let Some(wide) = self.wide(left)? {
            return self.wide_binary(op, wide, right);
        }
        #[cfg(feature = "num-complex")]
        if let Some(function) = pointee_type(left).and_then(|ty| complex::operator(op, &ty)) {
            return self.library(function, vec![left.clone(), right.clone()]);
        }
        let a = self.scalar(left)?;
        let b = if op.shifts() { self.cast(right, &Type::Primitive(a.ty))? } else { right.clone() };
        let b = self.scalar(&b)?;
        if op == Op::Rem && a.ty.ir.is_float() {
            return self.float_method("rem", a, &[b.into()]);
        }
        Ok(self.scalar_op(op, a, b).into())
    }

    /// Any operator on two numbers of one type, but `%` on floats.
    pub(super) fn scalar_op(&mut self, op: Op, a: Scalar, b: Scalar) -> Scalar {
        let ir = match op {
            Op::Add => a.pick(Ir::FAdd, Ir::Add, Ir::Add),
            Op::Sub => a.pick(Ir::FSub, Ir::Sub, Ir::Sub),
            Op::Mul => a.pick(Ir::FMul, Ir::Mul, Ir::Mul),
            Op::Div => a.pick(Ir::FDiv, Ir::SDiv, Ir::UDiv),
            Op::Rem => a.pick(Ir::SRem, Ir::SRem, Ir::URem),
            Op::BitAnd => Ir::And,
            Op::BitOr => Ir::Or,
            Op::BitXor => Ir::Xor,
            Op::Shl => Ir::Shl,
            Op::Shr => a.pick(Ir::SShr, Ir::SShr, Ir::UShr),
            Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge => return self.relation(op, a, b),
        };
        let b = if op.shifts() { self.with(Ir::And, b, i64::from(a.ty.ir.bits()) - 1) } else { b };
        if matches!(op, Op::Div | Op::Rem) && a.ty.ir.is_int() {
            let is_zero = self.is(b, 0);
            let overflows = self.division_overflows(a, b);
            self.check_division(op, is_zero, overflows);
        }
        self.binary(ir, a, b)
    }

    /// Whether a number is that constant.
    pub(super) fn is(&mut self, a: Scalar, constant: i64) -> Scalar {
        let constant = self.number(a.ty, constant);
        self.relation(Op::Eq, a, constant)
    }

    pub(super) fn division_overflows(&mut self, a: Scalar, b: Scalar) -> Scalar {
        if !a.ty.signed || self.known(b).is_some_and(|divisor| divisor != b.ty.ir.mask()) {
            return self.bool(false);
        }
        let [least, _] = self.bounds(a.ty);
        let (is_least, is_minus_one) = (self.relation(Op::Eq, a, least), self.is(b, -1));
        self.and(is_least, is_minus_one)
    }

    pub(super) fn check_division(&mut self, op: Op, by_zero: Scalar, overflows: Scalar) {
        let messages = if op == Op::Div {
            ["attempt to divide by zero", "attempt to divide with overflow"]
        } else {
            [
                "attempt to calculate the remainder with a divisor of zero",
                "attempt to calculate the remainder with overflow",
            ]
        };
        for (fails, message) in [by_zero, overflows].into_iter().zip(messages) {
            let holds = self.not(fails);
            self.check(holds, message, &[]);
        }
    }

    pub(super) fn relation(&mut self, op: Op, a: Scalar, b: Scalar) -> Scalar {
        let (a, b) = (self.pack(a), self.pack(b));
        let less = a.pick(Comparison::FLt, Comparison::SLt, Comparison::ULt);
        let at_most = a.pick(Comparison::FLe, Comparison::SLe, Comparison::ULe);
        match op {
            Op::Lt => self.compare(less, a, b),
            Op::Gt => self.compare(less, b, a),
            Op::Le => self.compare(at_most, a, b),
            Op::Ge => self.compare(at_most, b, a),
            Op::Ne => self.compare(a.pick(Comparison::FNe, Comparison::Ne, Comparison::Ne), a, b),
            _ => self.compare(a.pick(Comparison::FEq, Comparison::Eq, Comparison::Eq), a, b),
        }
    }

    /// `value as ty`.
    pub(super) fn cast(&mut self, value: &Value, ty: &Type) -> Flow<Value> {
        // Only a value of that very type can be cast to one of these.
        if matches!(ty, Type::Enum(_) | Type::Array(..))
            || (matches!(ty, Type::Record(_)) && ty.wide_sign().is_none())
        {
            return self.dereference(value.clone());
        }
        if let Some(Type::Enum(enumeration)) = pointee_type(value) {
            if enumeration.discriminants.is_empty() {
                return self.unsupported("casting an enum whose variants have brackets");
            }
            let mut result = self.zeros(ty);
            for (index, discriminant) in enumeration.discriminants.iter().enumerate() {
                let (is_variant, _) = self.as_variant(value, index)?;
                let number =
                    self.constant(ty, &[*discriminant as u64, (discriminant >> 64) as u64]);
                result = self.choose(is_variant, &number, &result)?;
            }
            return Ok(result);
        }
        match (self.wide(value)?, ty) {
            (Some(wide), _) => self.cast_from_wide(wide, ty),
            (None, Type::Primitive(to)) => {
                self.scalar(value).map(|scalar| self.cast_scalar(scalar, *to).into())
            }
            (None, _) => self.scalar(value).and_then(|scalar| self.cast_to_wide(scalar, ty)),
        }
    }

    pub(super) fn cast_scalar(&mut self, a: Scalar, to: Primitive) -> Scalar {
        let from = a.ty;
        let conversion = match (from.ir.is_float(), to.ir.is_float()) {
            _ if from.ir == to.ir => return a.signed(to.signed),
            (true, true) => Conversion::FloatToFloat,
            (true, false) if to.signed => Conversion::FloatToSigned,
            (true, false) => Conversion::FloatToUnsigned,
            (false, true) if from == Primitive::BOOL => {
                let number = self.cast_scalar(a, Primitive::U32);
                return self.cast_scalar(number, to);
            }
            (false, true) if from.signed => Conversion::SignedToFloat,
            (false, true) => Conversion::UnsignedToFloat,
            (false, false) if to.ir.bits() < from.ir.bits() => Conversion::Truncate,
            (false, false) if from.signed => Conversion::SignExtend,
            (false, false) => Conversion::ZeroExtend,
        };
        self.convert(conversion, a, to)
    }
}
