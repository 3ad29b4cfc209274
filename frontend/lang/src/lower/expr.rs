//! Expressions that build values.

use std::rc::Rc;
use std::sync::Arc;

use syclone_syntax::{Expr, ExprKind as Kind, FactId, Literal, LiteralType};

use super::builder::Scalar;
use super::callee::Callee;
use super::iterator::Iter;
use super::locate::Access;
use super::place::MAX_LOOSE;
use super::update::Update;
use super::value::{Value, pointee_type};
use super::{Flow, Lowering, Stop, call, closure, control, gather, operator};
use crate::data::{Flat, Primitive, Type};
use crate::describe::Fact;

impl Lowering {
    pub(super) fn expr(&mut self, expr: &Expr) -> Flow<Value> {
        self.check_size()?;
        self.at(expr.at);
        match self.evaluate(expr)? {
            Value::Absent => Err(Stop::Diverged),
            value => Ok(value),
        }
    }

    fn evaluate(&mut self, expr: &Expr) -> Flow<Value> {
        match &*expr.kind {
            Kind::Literal { .. } => self.operand(expr, None),
            Kind::Constant { value } => self.constant_fact(self.fact(*value)),
            Kind::Function { callee, name, value } => match self.fact(*callee) {
                Fact::Builtin(None) => self.constant_fact(self.fact(*value)),
                fact => {
                    Callee::resolve(self, fact, name).map(|callee| Value::Function(Rc::new(callee)))
                }
            },
            Kind::Local { .. }
            | Kind::Field { .. }
            | Kind::Index { .. }
            | Kind::Slice { .. }
            | Kind::Deref { .. } => {
                self.locate(expr, Access::Read).and_then(|located| self.copy_of(located))
            }
            Kind::Borrow { operand, mutable, form } => self.borrow(operand, *mutable, *form),
            Kind::Unary { op, operand, overload } => {
                operator::unary_expr(self, expr.at, *op, operand, *overload)
            }
            Kind::Binary { op, left, right, overload } => {
                operator::binary_expr(self, expr.at, *op, [left, right], *overload)
            }
            &Kind::Update { op, ref place, ref value, overload, order } => {
                let update = Update { at: expr.at, op, place, value, overload, order };
                update.lower(self).map(|()| Value::UNIT)
            }
            Kind::Assign { place, value } => {
                let value = self.expr(value)?;
                self.assign(place, value).map(|()| Value::UNIT)
            }
            Kind::Cast { operand, ty } => {
                let value = self.expr(operand)?;
                operator::cast(self, &value, &self.type_fact(*ty)?)
            }
            Kind::Tuple { parts } => self.settled_exprs(parts).map(Value::Tuple),
            Kind::Array { elements } => {
                let elements = self.settled_exprs(elements)?;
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
                self.range(start.as_ref(), end.as_ref(), *inclusive)
            }
            Kind::Call { callee, name, arguments, is_method, stores } => {
                self.call(*stores, &mut |this| {
                    call::named(this, expr.at, *callee, name, arguments, *is_method, *stores)
                })
            }
            Kind::CallValue { callee, arguments, stores, in_place } => self
                .call(*stores, &mut |this| {
                    call::of_value(this, expr.at, callee, arguments, *in_place)
                }),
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

    fn settled_exprs(&mut self, exprs: &[Expr]) -> Flow<Vec<Value>> {
        gather(exprs.iter().map(|expr| {
            self.expr(expr).and_then(|value| self.check_settled(&value).map(|()| value))
        }))
    }

    /// The value of a constant, or of `default()`.
    pub(super) fn constant_fact(&mut self, fact: Fact) -> Flow<Value> {
        match fact {
            Fact::Constant(ty, words) => self.check_no_drop(&ty).map(|()| self.constant(&ty, &words)),
            Fact::Text(text) => Ok(Value::Text(text)),
Fact::EmptySlice(element) => Ok(Value::Slice(self.empty_slice(element))),
Fact::Builtin(Some(ty)) => Ok(self.zeros(&ty)),
            Fact::Function(describe) => call::invoke(self, describe, Vec::new()),
            Fact::Defaults(ty, fields) => {
                let parts = gather(fields.into_iter().map(|field| self.constant_fact(field)))?;
                self.build(&ty, 0, parts)
            }
            Fact::Variant(ty, index) if variant_of(&ty, index).fields().is_empty() => self.build(&ty, index, Vec::new()),
            Fact::Variant(ty, _) => self.refuse(format_args!(
                "a kernel cannot use a constant of `{}` here, since that holds a reference or is generic: build it in place",
                ty.origin().name
            )),
            Fact::Refused(reason) => self.refuse(reason),
            _ => self.unsupported("this constant"),
        }
    }

    fn check_no_drop(&self, ty: &Type) -> Flow<()> {
        match ty {
            Type::Array(element, _) => self.check_no_drop(element),
            _ if ty.origin().has_drop => self.refuse(format_args!(
                "`{}` has a destructor, which a kernel cannot run",
                ty.origin().name
            )),
            _ => ty.fields().iter().try_for_each(|field| self.check_no_drop(&field.ty)),
        }
    }

    /// `start..end` is a struct, as in Rust. Any other range is an iterator alone.
    fn range(&mut self, start: Option<&Expr>, end: Option<&Expr>, inclusive: bool) -> Flow<Value> {
        let mut end_of = |expr: &Expr| match self.expr(expr)? {
            value if matches!(pointee_type(&value), Some(Type::Primitive(_))) => {
                self.scalar(&value)
            }
            _ => self.unsupported("a range of anything but numbers of up to 64 bits"),
        };
        Ok(match (start.map(&mut end_of).transpose()?, end.map(&mut end_of).transpose()?) {
            (Some(start), Some(end)) if !inclusive => Value::Compound(
                Type::range(Type::Primitive(start.ty)),
                vec![start.into(), end.into()],
            ),
            (start, end) => {
                let start = start.unwrap_or_else(|| self.ir.usize(0));
                Value::Iter(Rc::new(Iter::Range { start, end, inclusive }))
            }
        })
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
        let first = elements.first().map_or(Some(Type::tuple(Vec::new())), Value::data_type);
        let fits =
            |ty: &Type| elements.iter().all(|it| it.data_type().is_some() && it.has_lengths_of(ty));
        // An array of what is not plain data lies in no memory, and is indexed by branches.
        Ok(Value::array_of(first.filter(fits).unwrap_or(Type::Open), elements))
    }

    fn repeated(&mut self, element: &Value, len: usize) -> Flow<Value> {
        if element.data_type().is_none() && len <= MAX_LOOSE {
            return Ok(Value::array_of(Type::Open, vec![element.clone(); len]));
        }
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
        let (ty, index) = match self.fact(ty) {
            Fact::Variant(ty, index) => (ty, index),
            Fact::Refused(reason) => return self.refuse(reason),
            _ => return self.unsupported("this constructor"),
        };
        let record = variant_of(&ty, index);
        let mut parts = vec![None; record.fields().len()];
        for (name, value) in fields {
            let Some(at) = record.field_index(name) else { return self.unsupported("this field") };
            let value = self.expr(value)?;
            parts[at] = Some(match record.fields()[at].form {
                Some(form) => self.coerce_to_store(value, form)?,
                None => value,
            });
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
        self.build(&ty, index, parts)
    }

    /// The struct, or its variant at `index`.
    fn build(&mut self, ty: &Type, index: usize, parts: Vec<Value>) -> Flow<Value> {
        self.check_no_drop(ty)?;
        let tag = matches!(ty, Type::Enum(_)).then(|| self.ir.bits(Primitive::U32, index as u64));
        Ok(match tag {
            Some(tag) => self.variant(ty, tag, index, parts),
            None if ty.is_open() => Value::compound(ty, parts),
            None => Value::Compound(ty.clone(), parts),
        })
    }
}

/// The struct itself, or the fields of the enum's variant at `index`.
fn variant_of(ty: &Type, index: usize) -> &Type {
    if matches!(ty, Type::Enum(_)) { &ty.fields()[index + 1].ty } else { ty }
}
