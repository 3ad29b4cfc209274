//! Expressions that build values, and those that name places.

use std::rc::Rc;
use std::sync::Arc;

use syclone_syntax::{Expr, ExprKind as Kind, FactId, Literal, LiteralType};

use super::frame::Variable;
use super::method::Iter;
use super::place::{MAX_LOOSE, Place};
use super::value::{Scalar, Value};
use super::{Flow, Lowering};
use crate::DeviceType;
use crate::data::{Primitive, Type};
use crate::describe::Fact;

/// What an expression names, before it is read.
pub(super) enum Located {
    Place(Place),
    Value(Value),
}

impl Located {
    /// Follows a reference.
    fn dereferenced(self) -> Self {
        match self {
            Self::Value(Value::Shared(place) | Value::Exclusive(place)) => Self::Place(place),
            other => other,
        }
    }
}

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
            Kind::Local { .. } | Kind::Field { .. } | Kind::Index { .. } | Kind::Deref { .. } => {
                match self.locate(expr)? {
                    // A copy of a `move` closure has a state of its own.
                    Located::Value(Value::Closure(closure)) if closure.moves => {
                        self.closure(&closure.code, closure.environment.clone(), true)
                    }
                    located => self.read(located),
                }
            }
            Kind::Borrow { operand, mutable } => self.borrow(operand, *mutable),
            Kind::Unary { op, operand, overload } => {
                self.unary_expr(expr.at, *op, operand, *overload)
            }
            Kind::Binary { op, left, right, overload } => {
                self.binary_expr(expr.at, *op, [left, right], *overload)
            }
            Kind::Update { op, place, value, overload, order } => {
                self.update(expr.at, *op, [place, value], *overload, *order)
            }
            Kind::Assign { place, value } => {
                let value = self.expr(value)?;
                self.assign(place, value).map(|()| Value::UNIT)
            }
            Kind::Cast { operand, ty } => {
                let value = self.expr(operand)?;
                self.cast(&value, &self.type_fact(*ty)?)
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
                let (start, end) =
                    (self.expr(start)?, end.as_ref().map(|end| self.expr(end)).transpose()?);
                let (start, end) =
                    (self.scalar(&start)?, end.map(|end| self.scalar(&end)).transpose()?);
                Ok(Value::Iter(Rc::new(Iter::Range { start, end, inclusive: *inclusive })))
            }
            Kind::Call { callee, name, arguments, is_method } => {
                self.call(expr.at, *callee, name, arguments, *is_method)
            }
            Kind::CallValue { callee, arguments } => self.call_value(expr.at, callee, arguments),
            Kind::Closure { closure, moves } => {
                self.closure(closure, self.frame.environment.clone(), *moves)
            }
            Kind::Report { sink, format, arguments } => {
                self.report(expr.at, *sink, *format, arguments)
            }
            _ => self.control(expr),
        }
    }

    pub(super) fn exprs(&mut self, exprs: &[Expr]) -> Flow<Vec<Value>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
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
            Literal::Bool { value } => return Ok(self.bool(*value).into()),
            Literal::Int { digits } => (digits, false),
            Literal::Float { digits } => (digits, true),
        };
        let floats =
            |ty: &Type| matches!(ty, Type::Primitive(primitive) if primitive.ir.is_float());
        let ty = match *ty {
            LiteralType::Known { ty } => Some(self.type_fact(ty)?),
            LiteralType::Sibling => sibling.and_then(super::value::pointee_type),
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
        let element = elements.first().map_or(Ok(Type::tuple([])), |first| self.type_of(first))?;
        Ok(Value::array_of(element, elements))
    }

    fn repeated(&mut self, element: &Value, len: usize) -> Flow<Value> {
        let ty = self.type_of(element)?;
        if ty.leaves().max(1).saturating_mul(len) <= MAX_LOOSE {
            return Ok(Value::array_of(ty, vec![element.clone(); len]));
        }
        let array = self.allocate(Type::Array(Arc::new(ty), len))?;
        self.each_element(&array, |this, place, _| this.store(place, element))?;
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
        let tag = self.bits(Primitive::U32, index as u64);
        Ok(self.variant(&ty, tag, index, parts))
    }

    pub(super) fn read(&mut self, located: Located) -> Flow<Value> {
        match located {
            Located::Place(place) => self.load(&place),
            Located::Value(value) => Ok(value),
        }
    }

    pub(super) fn locate(&mut self, expr: &Expr) -> Flow<Located> {
        match &*expr.kind {
            Kind::Local { local } => match self.variable(*local).clone() {
                Variable::Value(value) => Ok(Located::Value(value)),
                Variable::Place(place) => Ok(Located::Place(place)),
                Variable::Unset => self.unsupported("a variable that has no value yet"),
            },
            Kind::Deref { operand } => Ok(self.locate(operand)?.dereferenced()),
            Kind::Field { base, name } => {
                let base = self.locate(base)?.dereferenced();
                let part = match &base {
                    Located::Place(place) => {
                        place.ty.field_index(name).map(|at| Located::Place(place.part(at)))
                    }
                    Located::Value(Value::Compound(ty, parts)) => {
                        ty.field_index(name).map(|at| Located::Value(parts[at].clone()))
                    }
                    Located::Value(Value::Tuple(parts)) => {
                        name.parse().ok().map(|at: usize| Located::Value(parts[at].clone()))
                    }
                    Located::Value(_) => None,
                };
                part.map_or_else(
                    || self.unsupported(&format!("the field `{name}` of this type")),
                    Ok,
                )
            }
            Kind::Index { base, index } => {
                let (base, index) = (self.locate(base)?.dereferenced(), self.expr(index)?);
                self.at(expr.at);
                self.index(base, &index)
            }
            _ => self.expr(expr).map(Located::Value),
        }
    }

    fn index(&mut self, base: Located, index: &Value) -> Flow<Located> {
        let array = match base {
            Located::Value(Value::Memory(memory)) => {
                let mut indices = Vec::new();
                self.flatten(index, &mut indices)?;
                return Ok(Located::Place(self.memory_element(&memory, &indices)));
            }
            Located::Value(Value::Memories(choice)) => {
                let mut indices = Vec::new();
                self.flatten(index, &mut indices)?;
                return Ok(Located::Place(self.chosen_element(&choice, &indices)));
            }
            Located::Value(value) => {
                let index = self.scalar(index)?;
                if let (Value::Compound(Type::Array(..), elements), Some(at)) =
                    (&value, self.known(index))
                    && let Some(element) = elements.get(at as usize)
                {
                    return Ok(Located::Value(element.clone()));
                }
                self.materialise(&value)?
            }
            Located::Place(place) => place,
        };
        let index = self.scalar(index)?;
        self.checked_element(&array, index).map(Located::Place)
    }

    pub(super) fn checked_element(&mut self, array: &Place, index: Scalar) -> Flow<Place> {
        let len = self.usize(array.ty.len());
        self.check_index(index, len);
        self.element(array, index)
    }

    fn borrow(&mut self, operand: &Expr, mutable: bool) -> Flow<Value> {
        let located = self.locate(operand)?;
        match located {
            Located::Place(place) if mutable && self.is_in_memory(&place) => self.refuse(
                "an element can be borrowed mutably only as an argument or a receiver: \
                 copy it with `let mut v = y[i];`, and store it with `y[i] = v;`",
            ),
            _ if mutable => self.borrow_mutably(located),
            Located::Place(place) if !self.is_in_memory(&place) => Ok(Value::Shared(place)),
            _ => self.read(located),
        }
    }

    pub(super) fn borrow_mutably(&mut self, located: Located) -> Flow<Value> {
        match located {
            Located::Place(place) => Ok(Value::Exclusive(place)),
            Located::Value(value) if value.data_type().is_some() => {
                self.materialise(&value).map(Value::Exclusive)
            }
            Located::Value(value) => self.forbid_advancing(&value).map(|()| value),
        }
    }

    /// The place that an assignment writes.
    pub(super) fn target(&mut self, expr: &Expr) -> Flow<Place> {
        match self.locate(expr)? {
            Located::Place(place) => Ok(place),
            Located::Value(_) => self.refuse(
                "a variable that holds an accessor, a `&mut`, a closure or an iterator cannot be changed, \
                 nor can a temporary: use one variable for each",
            ),
        }
    }

    fn assign(&mut self, target: &Expr, value: Value) -> Flow<()> {
        match &*target.kind {
            Kind::Discard => Ok(()),
            Kind::Tuple { parts } => {
                let values = self.parts(&value)?;
                parts.iter().zip(values).try_for_each(|(part, value)| self.assign(part, value))
            }
            Kind::Local { local } if matches!(self.variable(*local), Variable::Unset) => {
                let place = self.variable_storage(*local, self.type_of(&value)?)?;
                *self.variable(*local) = Variable::Place(place.clone());
                self.store(&place, &value)
            }
            _ => {
                let place = self.target(target)?;
                self.store(&place, &value)
            }
        }
    }
}
