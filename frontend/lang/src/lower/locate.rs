//! Expressions that name places, and what borrows or assigns to them.

use syclone_syntax::builtins::Passing;
use syclone_syntax::{Expr, ExprKind as Kind, FactId};

use super::builder::Scalar;
use super::choice::Choice;
use super::frame::Variable;
use super::holder::Holder;
use super::iterator::resume;
use super::place::{Contents, Place};
use super::slice::Slice;
use super::value::{Value, pointee_type};
use super::{Flow, Lowering, Stop, closure, impls};
use crate::data::{self, Flat, Form, Primitive, Type};

/// What an expression names, before it is read.
#[derive(Clone)]
pub(super) enum Located {
    Place(Place),
    /// A part of a [`Value::Shared`]. If Rust lets it be changed, that value is a temporary, which
    /// may share its storage with another.
    Frozen(Place),
    Holder(Holder),
    /// A `[T]`.
    Slice(Slice),
    Value(Value),
}

/// What is done with a place. It decides between `Index` and `IndexMut`, and `Deref` and `DerefMut`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Change,
}

impl Located {
    /// What a reference refers to.
    pub(super) fn behind(reference: Value) -> Self {
        match reference {
            Value::Exclusive(place) => Self::Place(place),
            Value::Lent(holder) => Self::Holder(holder),
            Value::Shared(place) => Self::Frozen(place),
            Value::Slice(slice) => Self::Slice(slice),
            Value::Closure(closure) => Self::Value(closure.borrowed(false)),
            other => Self::Value(other),
        }
    }

    pub(super) fn pointee_type(&self) -> Option<Type> {
        match self {
            Self::Place(place) | Self::Frozen(place) => Some(place.ty.clone()),
            Self::Holder(holder) => holder.pointee_type(),
            Self::Slice(_) => None,
            Self::Value(value) => pointee_type(value),
        }
    }
}

impl Lowering {
    /// Follows every reference.
    pub(super) fn followed(&mut self, located: Located) -> Flow<Located> {
        match located {
            Located::Value(Value::Absent) => Err(Stop::Diverged),
            Located::Value(Value::Lent(holder)) => self.followed(Located::Holder(holder)),
            Located::Value(value) => Ok(Located::behind(value)),
            Located::Holder(holder) if self.holds_indirectly(&holder) => {
                self.held(&holder).and_then(|held| self.followed(Located::Value(held)))
            }
            Located::Holder(holder) => {
                Ok(self.holder_place(&holder).map_or(Located::Holder(holder), Located::Place))
            }
            other => Ok(other),
        }
    }

    pub(super) fn read(&mut self, located: Located) -> Flow<Value> {
        match located {
            Located::Place(place) | Located::Frozen(place) => self.load(&place),
            Located::Holder(holder) => self.held(&holder),
            // A pattern takes it apart.
            Located::Slice(slice) => Ok(Value::Slice(slice.shared())),
            Located::Value(value) => Ok(value),
        }
    }

    /// As [`Self::read`], where the state of a closure or an iterator is copied too.
    pub(super) fn copy_of(&mut self, located: Located) -> Flow<Value> {
        match located {
            Located::Value(_) | Located::Holder(_) => {
                self.read(located).and_then(|value| closure::duplicate(self, value))
            }
            located => self.read(located),
        }
    }

    pub(super) fn locate(&mut self, expr: &Expr, access: Access) -> Flow<Located> {
        match &*expr.kind {
            Kind::Local { local } => match self.variable(*local).clone() {
                Variable::Value(value) => Ok(Located::Value(value)),
                Variable::Place(place) => Ok(Located::Place(place)),
                Variable::Holder(holder) => Ok(Located::Holder(holder)),
                Variable::Unset => self.unsupported("a variable that has no value yet"),
            },
            Kind::Deref { operand, form } => self.follow(operand, self.form(*form)?, access),
            Kind::Field { base, name } => {
                let base = self.locate(base, access)?;
                self.field(base, name, access)
            }
            Kind::Index { base, index } | Kind::Slice { base, range: index, .. } => {
                let base = self.locate(base, access).and_then(|base| self.followed(base))?;
                let index = self.expr(index)?;
                self.at(expr.at);
                // The native body's choice stands, as it decides whether a slice of memory is stored.
                let is_stored = matches!(*expr.kind, Kind::Slice { is_mutable: true, .. });
                self.index(base, &index, access, is_stored)
            }
            _ => self.expr(expr).map(Located::Value),
        }
    }

    /// `*operand`, where the operand has that form.
    fn follow(&mut self, operand: &Expr, form: Form, access: Access) -> Flow<Located> {
        match (form.passing(), self.locate(operand, access)?) {
            (Passing::Value, located) => self.through_impl(located, access),
            (Passing::Exclusive, located) => {
                let reference = self.read(located)?;
                self.coerce(reference, form).map(Located::behind)
            }
            // What is stored stands for the reference, and so for its target.
            (Passing::Shared, Located::Value(value)) => {
                self.coerce(value, form).map(Located::behind)
            }
            (Passing::Shared, located) => match self.followed(located)? {
                Located::Slice(slice) if form.pointee().is_reference() => {
                    Ok(Located::Value(Value::Slice(slice.shared())))
                }
                other => Ok(other),
            },
        }
    }

    /// The target of a struct's or an enum's `Deref`.
    pub(super) fn through_impl(&mut self, located: Located, access: Access) -> Flow<Located> {
        let reference = self.reference_for_impl(located, access)?;
        impls::deref(self, reference, access == Access::Change).map(Located::behind)
    }

    fn reference_for_impl(&mut self, located: Located, access: Access) -> Flow<Value> {
        match (self.followed(located)?, access) {
            (Located::Place(element), Access::Change) if self.is_in_memory(&element) => {
                self.refuse_borrow_of_element()
            }
            (located, Access::Change) => self.borrow_mutably(located, None),
            (located, Access::Read) => self.share(located),
        }
    }

    fn field(&mut self, base: Located, name: &str, access: Access) -> Flow<Located> {
        let base = self.followed(base)?;
        let ty = base.pointee_type();
        let at = ty.as_ref().map_or_else(|| name.parse().ok(), |ty| ty.field_index(name));
        match (at, base) {
            (Some(at), Located::Place(place)) => Ok(Located::Place(place.part(at))),
            (Some(at), Located::Frozen(place)) => Ok(Located::Frozen(place.part(at))),
            (Some(at), Located::Holder(holder)) => {
                Ok(Located::Holder(self.holder_parts(&holder)?.swap_remove(at)))
            }
            (Some(at), Located::Value(value)) => {
                Ok(Located::Value(self.parts(&value)?.swap_remove(at)))
            }
            (None, base) if ty.is_some_and(|ty| ty.kind() == data::Kind::Derived) => {
                self.through_impl(base, access).and_then(|target| self.field(target, name, access))
            }
            (_, Located::Value(Value::Iter(iter))) if let Some(end) = iter.range_end(name) => {
                Ok(Located::Value(end.into()))
            }
            _ => self.unsupported(&format!("the field `{name}` of this type")),
        }
    }

    fn index(
        &mut self,
        base: Located,
        index: &Value,
        access: Access,
        is_stored: bool,
    ) -> Flow<Located> {
        let ty = base.pointee_type();
        if let Some(ty) = ty.as_ref().filter(|ty| ty.kind() == data::Kind::Derived) {
            return match impls::indexing(ty, index, access == Access::Change) {
                Some(found) => {
                    let reference = self.reference_for_impl(base, access)?;
                    impls::invoke(self, found, vec![reference, index.clone()]).map(Located::behind)
                }
                None if ty.origin().find(data::Trait::Deref).is_some() => {
                    let target =
                        self.through_impl(base, access).and_then(|target| self.followed(target))?;
                    self.index(target, index, access, is_stored)
                }
                None => self.refuse_index_impl(),
            };
        }
        if let Some(bounds) = self.bounds(index)? {
            return self.slice(base, bounds, access, is_stored).map(Located::Slice);
        }
        if (ty.is_some() || matches!(base, Located::Slice(_)))
            && pointee_type(index) != Some(usize::data_type())
        {
            return self.refuse_index_impl();
        }
        let mut indices = Vec::new();
        self.flatten(index, &mut indices)?;
        match base {
            Located::Place(array) => self.checked_element(&array, indices[0]).map(Located::Place),
            Located::Frozen(array) => self.checked_element(&array, indices[0]).map(Located::Frozen),
            Located::Slice(slice) => {
                let element = self.checked_nth(&slice, indices[0])?;
                Ok(if slice.is_mutable || element.contents == Contents::References {
                    Located::Place(element)
                } else {
                    Located::Frozen(element)
                })
            }
            Located::Holder(holder) => {
                let parts = self.holder_parts(&holder)?;
                let choice = self.checked_choice(parts, indices[0])?;
                Ok(Located::Holder(choice.unless_single(|only| only, Holder::chosen)))
            }
            Located::Value(Value::Memory(memory)) => {
                Ok(Located::Place(self.memory_element(&memory, &indices)))
            }
            Located::Value(Value::Memories(choice)) => {
                Ok(Located::Place(self.chosen_element(&choice, &indices)))
            }
            Located::Value(Value::Compound(ty, parts))
                if ty.is_open()
                    || self.ir.known(indices[0]).is_some_and(|at| at < parts.len() as u64) =>
            {
                let choice = self.checked_choice(parts, indices[0])?;
                self.chosen_value(&choice).map(Located::Value)
            }
            Located::Value(value) => {
                let copy = self.materialise(&value)?;
                self.checked_element(&copy, indices[0]).map(Located::Frozen)
            }
        }
    }

    fn refuse_index_impl<T>(&self) -> Flow<T> {
        self.refuse(
            "this `Index` impl is host code: mark it `#[device]`, on a struct of your own, with a `usize`, a \
             `u32`, a `(usize, usize)` or a `[usize; 2]` for its index",
        )
    }

    /// The part of an array that lies in no memory.
    pub(super) fn checked_choice<T>(
        &mut self,
        mut options: Vec<T>,
        index: Scalar,
    ) -> Flow<Choice<T>> {
        let len = self.ir.usize(options.len());
        self.check_index(index, len);
        if let Some(at) = self.ir.known(index).filter(|&at| at < options.len() as u64) {
            options = vec![options.swap_remove(at as usize)];
        }
        let selector = self.ir.cast_scalar(index, Primitive::U32);
        if options.is_empty() { Err(Stop::Diverged) } else { Ok(Choice { selector, options }) }
    }

    pub(super) fn chosen_value(&mut self, choice: &Choice<Value>) -> Flow<Value> {
        match &choice.options[..] {
            [only] => Ok(only.clone()),
            _ => self.with_chosen(choice, &mut |_, option| Ok(option.clone())),
        }
    }

    pub(super) fn checked_element(&mut self, array: &Place, index: Scalar) -> Flow<Place> {
        let len = self.ir.usize(array.ty.len());
        self.check_index(index, len);
        self.element(array, index)
    }

    /// The form of what a `&mut` borrows, where that is known. `form` is the reference's.
    pub(super) fn borrowed_form(&self, operand: &Expr, form: Option<FactId>) -> Flow<Option<Form>> {
        match (&*operand.kind, form) {
            (_, Some(form)) => self.form(form).map(|form| Some(form.pointee())),
            (Kind::Local { local }, _) => self.form_of(*local),
            _ => Ok(None),
        }
    }

    pub(super) fn borrow(
        &mut self,
        operand: &Expr,
        mutable: bool,
        form: Option<FactId>,
    ) -> Flow<Value> {
        match self.locate(operand, if mutable { Access::Change } else { Access::Read })? {
            Located::Place(place) if mutable && self.is_in_memory(&place) => {
                self.refuse_borrow_of_element()
            }
            Located::Value(reference)
                if mutable && matches!(*operand.kind, Kind::Borrow { .. }) =>
            {
                self.hold(None, &reference).map(|holder| Value::Lent(holder.of_a_reference()))
            }
            located if mutable => self.borrow_mutably(located, self.borrowed_form(operand, form)?),
            located => self.share(located),
        }
    }

    fn refuse_borrow_of_element<T>(&self) -> Flow<T> {
        self.refuse(
            "an element can be borrowed mutably only as an argument or a receiver: \
             copy it with `let mut v = y[i];`, and store it with `y[i] = v;`",
        )
    }

    /// `&located`. It is a copy wherever the place could change while the reference lives.
    pub(super) fn share(&mut self, located: Located) -> Flow<Value> {
        match located {
            Located::Frozen(place) => Ok(Value::Shared(place)),
            Located::Slice(slice) | Located::Value(Value::Slice(slice)) => {
                Ok(Value::Slice(slice.shared()))
            }
            Located::Place(place) | Located::Value(Value::Exclusive(place)) => {
                self.share_place(&place)
            }
            Located::Holder(holder) | Located::Value(Value::Lent(holder)) => {
                let held = self.fetch(&holder, &mut Self::share_place)?;
                self.share(Located::Value(held))
            }
            Located::Value(value) => Ok(value),
        }
    }

    fn share_place(&mut self, place: &Place) -> Flow<Value> {
        let in_place = match self.is_in_memory(place) {
            true => self.borrow_in_place(place, false),
            false => (place.contents == Contents::Data).then(|| place.clone()),
        };
        in_place.map_or_else(|| self.load(place), |place| Ok(Value::Shared(place)))
    }

    /// `&mut located`, whose own type has that form.
    pub(super) fn borrow_mutably(&mut self, located: Located, form: Option<Form>) -> Flow<Value> {
        let is_reference = form.is_some_and(Form::is_reference);
        let holder = match located {
            Located::Place(place) if !is_reference => return Ok(Value::Exclusive(place)),
            Located::Place(place) => Holder::alias(place),
            Located::Holder(holder) => holder,
            Located::Slice(slice) if slice.is_mutable => return Ok(Value::Slice(slice)),
            Located::Slice(_) => return self.refuse_change(),
            Located::Frozen(place) => {
                return self.borrow_mutably(Located::Value(Value::Shared(place)), form);
            }
            Located::Value(Value::Iter(iter)) => {
                return resume::resumable(self, &iter).and_then(|own| resume::borrowed(self, own));
            }
            Located::Value(value @ Value::Closure(_)) => return self.lend_fixed(value),
            Located::Value(value) => match value.data_type() {
                Some(ty) if !ty.has_references() && !form.is_some_and(Form::shows_references) => {
                    return self.materialise(&value).map(Value::Exclusive);
                }
                _ => self.hold(form, &value)?,
            },
        };
        self.lend_holder(if is_reference { holder.of_a_reference() } else { holder })
    }

    /// A `&mut` to a value that keeps its own state.
    pub(super) fn lend_fixed(&mut self, value: Value) -> Flow<Value> {
        match value {
            Value::Closure(closure) => Ok(closure.borrowed(true)),
            Value::Iter(iter) => resume::borrowed(self, iter),
            other => Ok(other),
        }
    }

    /// The data that `+=` and the like change.
    pub(super) fn target(&mut self, expr: &Expr) -> Flow<Located> {
        match self.locate(expr, Access::Change).and_then(|located| self.followed(located))? {
            located @ (Located::Place(_) | Located::Holder(_)) => Ok(located),
            _ => self.refuse_change(),
        }
    }

    pub(super) fn refuse_change<T>(&self) -> Flow<T> {
        self.refuse("a closure, an iterator or a temporary cannot be assigned to: use one variable for each")
    }

    pub(super) fn assign(&mut self, target: &Expr, value: Value) -> Flow<()> {
        match &*target.kind {
            Kind::Discard => Ok(()),
            Kind::Tuple { parts } => {
                let values = self.parts(&value)?;
                parts.iter().zip(values).try_for_each(|(part, value)| self.assign(part, value))
            }
            _ => match self.locate_for_assignment(target, &value)? {
                Located::Place(place) => self.store_through(&Value::Exclusive(place), &value),
                Located::Holder(holder) => self.replace(&holder, &value),
                _ => self.refuse_change(),
            },
        }
    }

    /// A variable that was declared with no value gets its storage with its first.
    fn locate_for_assignment(&mut self, target: &Expr, value: &Value) -> Flow<Located> {
        if let Kind::Local { local } = *target.kind
            && let Variable::Holder(holder) = self.variable(local).clone()
            && holder.is_unused()
            && let Some(place) = self.plain_storage(local, value)?
        {
            *self.variable(local) = Variable::Place(place);
        }
        self.locate(target, Access::Change)
    }
}
