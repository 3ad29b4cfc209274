//! Expressions that build values.

use std::rc::Rc;
use std::sync::Arc;

use syclone_syntax::{Expr, ExprKind as Kind, FactId, Literal, LiteralType};

use super::builder::Scalar;
use super::iterator::Iter;
use super::locate::Located;
use super::place::MAX_LOOSE;
use super::value::{Value, pointee_type};
use super::{Flow, Lowering, call, closure, control, gather, operator};
use crate::DeviceType;
use crate::data::{Primitive, Type};
use crate::describe::Fact;

impl Lowering {
    pub(super) fn expr(&mut self, expr: &Expr) -> Flow<Value> {
        self.check_size()?;
        self.at(expr.at);
        match &*expr.kind {
            Kind::Literal { .. } => self.operand(expr, None),
            Kind::Constant { value } => match self.fact(*value) {
                Fact::Constant(ty, words) => Ok(self.constant(&ty, &words)),
                Fact::Text(text) => Ok(Value::Text(text)),
                _ => self.unsupported("this constant"),
            },
            Kind::Local { .. }
            | Kind::Field { .. }
            | Kind::Index { .. }
            | Kind::Slice { .. }
            | Kind::Deref { .. } => match self.locate(expr)? {
                Located::Value(value) => closure::duplicate(self, value),
                located => self.read(located),
            },
            Kind::Borrow { operand, mutable } => self.borrow(operand, *mutable),
            Kind::Unary { op, operand, overload } => {
                operator::unary_expr(self, expr.at, *op, operand, *overload)
            }
            Kind::Binary { op, left, right, overload } => {
                operator::binary_expr(self, expr.at, *op, [left, right], *overload)
            }
            Kind::Update { op, place, value, overload, order, is_guarded } => {
                let sides = operator::update_sides(self, [place, value], *order, *is_guarded)?;
                self.at(expr.at);
                operator::update(self, *op, sides, *overload)
            }
            Kind::Assign { place, value } => {
                let value = self.expr(value)?;
                self.assign(place, value).map(|()| Value::UNIT)
            }
            Kind::Cast { operand, ty } => {
                let value = self.expr(operand)?;
                operator::cast(self, &value, &self.type_fact(*ty)?)
            }
            Kind::Tuple { parts } => self.exprs(parts).map(Value::Tuple),
            Kind::Array { elements } => {
                let elements = self.exprs(elements)?;
                self.array(elements)
            }
            Kind::Repeat { element, len } => {
                let (element, Fact::Length(len)) = (self.expr(element)?, self.fact(*len)) else {
                    return self.unsupported("this length");
                };
                self.repeated(&element, len)
            }
            Kind::Construct { ty, fields, rest } => self.construct(*ty, fields, rest.as_ref()),
            Kind::Range { start, end, inclusive } => {
                let start = match start {
                    Some(start) => self.expr(start)?,
                    None => self.ir.usize(0).into(),
                };
                let end = end.as_ref().map(|end| self.expr(end)).transpose()?;
                if !matches!(pointee_type(&start), Some(Type::Primitive(_))) {
                    return self.unsupported("a range of anything but numbers of up to 64 bits");
                }
                let (start, end) =
                    (self.scalar(&start)?, end.map(|end| self.scalar(&end)).transpose()?);
                Ok(Value::Iter(Rc::new(Iter::Range { start, end, inclusive: *inclusive })))
            }
            Kind::Call { callee, name, arguments, is_method, stores } => {
                self.call(*stores, &mut |this| {
                    call::named(this, expr.at, *callee, name, arguments, *is_method, *stores)
                })
            }
            Kind::CallValue { callee, arguments, stores } => {
                self.call(*stores, &mut |this| call::of_value(this, expr.at, callee, arguments))
            }
            Kind::Closure { closure, moved } => closure::make(self, closure, moved),
            Kind::Report { sink, format, arguments } => {
                self.report(expr.at, *sink, *format, arguments)
            }
            _ => control::lower(self, expr),
        }
    }

    fn call(
        &mut self,
        stores: bool,
        call: &mut dyn FnMut(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        if stores { self.storing_slices(call) } else { call(self) }
    }

    pub(super) fn exprs(&mut self, exprs: &[Expr]) -> Flow<Vec<Value>> {
        gather(exprs.iter().map(|expr| self.expr(expr)))
    }

    pub(super) fn scalar_expr(&mut self, expr: &Expr) -> Flow<Scalar> {
        let value = self.expr(expr)?;
        self.scalar(&value)
    }

    pub(super) fn type_fact(&self, id: FactId) -> Flow<Type> {
        match self.fact(id) {
            Fact::Type(ty) => Ok(ty),
            _ => self.unsupported("this type"),
        }
    }

    /// An expression that may be a literal of the same type as `sibling`.
    pub(super) fn operand(&mut self, expr: &Expr, sibling: Option<&Value>) -> Flow<Value> {
        let Kind::Literal { literal, ty } = &*expr.kind else { return self.expr(expr) };
        let (digits, is_float) = match literal {
            Literal::Bool { value } => return Ok(self.ir.bool(*value).into()),
            Literal::Int { digits } => (digits, false),
            Literal::Float { digits } => (digits, true),
        };
        let floats =
            |ty: &Type| matches!(ty, Type::Primitive(primitive) if primitive.ir.is_float());
        let ty = match *ty {
            LiteralType::Known { ty } => Some(self.type_fact(ty)?),
            LiteralType::Sibling => sibling
                .and_then(pointee_type)
                .filter(|ty| matches!(ty, Type::Primitive(_)) || ty.wide_sign().is_some()),
            LiteralType::CastTo { ty } => {
                let hint = Some(self.type_fact(ty)?).filter(|ty| floats(ty) == is_float);
                hint.or_else(|| Some(if is_float { f64::data_type() } else { i32::data_type() }))
            }
        };
        let bits = match &ty {
            Some(ty) if *ty == f32::data_type() => {
                digits.parse().ok().map(|value: f32| value.to_bits().into())
            }
            Some(ty) if *ty == f64::data_type() => {
                digits.parse().ok().map(|value: f64| value.to_bits().into())
            }
            _ => digits.parse().ok().or_else(|| digits.parse().ok().map(i128::cast_unsigned)),
        };
        match (ty, bits) {
            (Some(ty), Some(bits)) => Ok(self.constant(&ty, &[bits as u64, (bits >> 64) as u64])),
            _ => self.unsupported("this literal"),
        }
    }

    pub(super) fn array(&mut self, elements: Vec<Value>) -> Flow<Value> {
        let element =
            elements.first().map_or(Ok(Type::tuple(Vec::new())), |first| self.type_of(first))?;
        Ok(Value::array_of(element, elements))
    }

    fn repeated(&mut self, element: &Value, len: usize) -> Flow<Value> {
        let ty = self.type_of(element)?;
        if ty.leaves().max(1).saturating_mul(len) <= MAX_LOOSE {
            return Ok(Value::array_of(ty, vec![element.clone(); len]));
        }
        let array = self.allocate(Type::Array(Arc::new(ty), len))?;
        self.each_element(&array, &mut |this, place, _| this.store(place, element))?;
        Ok(Value::Shared(array))
    }

    fn construct(
        &mut self,
        ty: FactId,
        fields: &[(String, Expr)],
        rest: Option<&Expr>,
    ) -> Flow<Value> {
        let Fact::Variant(ty, index) = self.fact(ty) else {
            return self.unsupported("this constructor");
        };
        let is_enum = matches!(ty, Type::Enum(_));
        let record = if is_enum { &ty.fields()[index + 1].ty } else { &ty };
        let mut parts = vec![None; record.fields().len()];
        for (name, value) in fields {
            let Some(at) = record.field_index(name) else { return self.unsupported("this field") };
            parts[at] = Some(self.expr(value)?);
        }
        if let Some(rest) = rest {
            let rest = self.expr(rest)?;
            for (part, other) in parts.iter_mut().zip(self.parts(&rest)?) {
                part.get_or_insert(other);
            }
        }
        let Some(parts) = parts.into_iter().collect() else {
            return self.unsupported("a function that has the name of a struct");
        };
        if !is_enum {
            return Ok(Value::Compound(ty, parts));
        }
        let tag = self.ir.bits(Primitive::U32, index as u64);
        Ok(self.variant(&ty, tag, index, parts))
    }
}
