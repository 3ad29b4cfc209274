//! Storage for any value: a `mut` variable that is not plain data, or the result of several paths.
//!
//! The IR has no pointers, and lowering does not know the type of a `None` or of a type parameter. So a
//! holder takes its shape from what is put in it. Data gets variables. A reference gets a list of what it
//! may point to, and each access branches on the one that it does. If a loop adds to a shape that it has
//! already read, that loop is lowered again.

mod pointers;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use syclone_syntax::builtins::Passing;

use super::blocks::Time;
use super::choice::Choice;
use super::iterator::resume;
use super::place::{Contents, Place};
use super::value::{Value, pointee_type};
use super::{Flow, Lowering, Stop, gather};
use crate::data::{Form, Kind, Primitive, Type};
use pointers::Pointers;

#[derive(Clone, Default)]
pub(super) struct Holder {
    state: Rc<State>,
    /// Whether its type is known to be a reference.
    is_reference: bool,
}

/// The default is a *join*, which gets the value of each of several paths and is read once they have met.
#[derive(Default)]
struct State {
    holding: RefCell<Holding>,
    form: Option<Form>,
    owns: Owns,
    /// When it was made, unless it is a join.
    born: Option<Time>,
    /// When code last relied on its shape.
    seen: Cell<Time>,
    /// If this is a closure's snapshot, the variable that gets its writes too.
    original: Option<Holder>,
}

/// Whether what is stored is the holder's own. A copy that stands for a reference is not: Rust lets that
/// reference be replaced while its target is still borrowed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Owns {
    All,
    /// It is no reference, but some of its parts may be.
    Itself,
    #[default]
    Unknown,
}

#[derive(Clone, Default)]
pub(super) enum Holding {
    #[default]
    Nothing,
    Data(Place),
    /// A copy, and a selector that is zero, in case it stands for a slice and others follow.
    Array(Place, Place),
    /// The parts of a tuple, or else of something like that type.
    Parts(Option<Type>, Vec<Holder>),
    Pointers(Rc<Pointers>),
    /// What cannot be chosen at run time, such as a closure.
    Fixed(Value),
    Chosen(Rc<Choice<Holder>>),
}

impl Owns {
    fn part(self, form: Option<Form>) -> Self {
        match (self, form) {
            (Self::Unknown, _) | (Self::Itself, None) => Self::Unknown,
            (_, Some(form)) if form.is_reference() => Self::Unknown,
            (_, Some(form)) if form.shows_references() => Self::Itself,
            _ => Self::All,
        }
    }
}

impl Holder {
    fn new(state: State) -> Self {
        Self { is_reference: state.form.is_some_and(Form::is_reference), state: Rc::new(state) }
    }

    fn of(holding: Holding) -> Self {
        Self::new(State { holding: RefCell::new(holding), ..State::default() })
    }

    /// Another name for a place.
    pub(super) fn alias(place: Place) -> Self {
        Self::of(Holding::Data(place))
    }

    pub(super) fn chosen(choice: Choice<Self>) -> Self {
        let is_reference = choice.options.iter().any(|option| option.is_reference);
        Self { is_reference, ..Self::of(Holding::Chosen(Rc::new(choice))) }
    }

    /// The same storage, known to hold a reference.
    pub(super) fn of_a_reference(self) -> Self {
        Self { is_reference: true, ..self }
    }

    /// Whether it has had no value yet.
    pub(super) fn is_unused(&self) -> bool {
        matches!(*self.state.holding.borrow(), Holding::Nothing)
    }

    /// As [`Form::depth`], as far as that is known.
    pub(super) fn depth(&self) -> usize {
        let own = match &*self.state.holding.borrow() {
            Holding::Pointers(pointers) => pointers.depth(),
            Holding::Chosen(choice) => choice.options[0].depth(),
            _ => 0,
        };
        own.max(self.is_reference.into())
    }

    /// A type that has the kind and the names of what is behind its references.
    pub(super) fn pointee_type(&self) -> Option<Type> {
        match &*self.state.holding.borrow() {
            Holding::Nothing => None,
            Holding::Data(place) | Holding::Array(place, _) => Some(place.ty.clone()),
            Holding::Parts(ty, _) => ty.clone(),
            Holding::Pointers(pointers) => pointers.pointee_type(),
            Holding::Fixed(value) => pointee_type(value),
            Holding::Chosen(choice) => choice.options.iter().find_map(Self::pointee_type),
        }
    }

    fn part(&self, form: Option<Form>) -> Self {
        let State { owns, born, .. } = *self.state;
        Self::new(State { form, owns: owns.part(form), born, ..State::default() })
    }
}

impl Lowering {
    /// A variable of that form, with no value yet.
    pub(super) fn new_holder(&self, form: Option<Form>) -> Holder {
        let owns = if form.is_some() { Owns::All.part(form) } else { Owns::Unknown };
        Holder::new(State { form, owns, born: Some(self.clock), ..State::default() })
    }

    /// A variable of that form and value.
    pub(super) fn hold(&mut self, form: Option<Form>, value: &Value) -> Flow<Holder> {
        let holder = self.new_holder(form);
        self.put(&holder, value, true).map(|()| holder)
    }

    /// Its shape, on which the code that follows relies.
    pub(super) fn holding(&self, holder: &Holder) -> Holding {
        holder.state.seen.set(self.clock);
        holder.state.holding.borrow().clone()
    }

    fn reshape(&mut self, holder: &Holder, holding: Holding) {
        holder.state.holding.replace(holding);
        if let Some(born) = holder.state.born {
            self.lower_again(born, holder.state.seen.get());
        }
    }

    /// Stores the value of one path in a join.
    pub(super) fn arrive(&mut self, join: &Holder, value: &Value) -> Flow<()> {
        if matches!(value, Value::Absent) { Err(Stop::Diverged) } else { self.replace(join, value) }
    }

    /// The value of a join. If no path had one, that is `()`.
    pub(super) fn joined(&mut self, join: &Holder) -> Flow<Value> {
        self.held(join)
            .map(|value| if matches!(value, Value::Absent) { Value::UNIT } else { value })
    }

    pub(super) fn replace(&mut self, holder: &Holder, value: &Value) -> Flow<()> {
        self.put(holder, value, false)
    }

    /// `is_first` says that this store comes before every use of the holder, on every path.
    fn put(&mut self, holder: &Holder, value: &Value, is_first: bool) -> Flow<()> {
        let value = &match (holder.state.form, value) {
            (_, Value::Absent) => return Ok(()),
            (Some(form), _) => self.coerce_to_store(value.clone(), form)?,
            (None, _) => self.check_settled(value).map(|()| value.clone())?,
        };
        if let Some(original) = &holder.state.original {
            self.replace(original, value)?;
        }
        if matches!(*holder.state.holding.borrow(), Holding::Nothing) {
            let holding = self.holding_for(holder, value, is_first)?;
            self.reshape(holder, holding);
        }
        let holding = holder.state.holding.borrow().clone();
        match holding {
            Holding::Data(place) => self.store(&place, value),
            Holding::Array(copy, selector) if pointee_type(value).is_some_and(|ty| ty.len() == copy.ty.len()) => {
                // A slice of the copy must not be made after this, and see the next round's store.
                holder.state.seen.set(self.clock);
                let zero = self.ir.bits(Primitive::U32, 0);
                self.store(&copy, value).and_then(|()| self.store(&selector, &zero.into()))
            }
            Holding::Array(copy, selector) => {
                let pointers = Pointers::to_copy(&copy, selector);
                self.reshape(holder, Holding::Pointers(Rc::new(pointers)));
                self.put(holder, value, is_first)
            }
            Holding::Parts(_, holders) => {
                let parts = self.parts(value)?;
                if parts.len() != holders.len() {
                    return self.unsupported("one variable for such slices of different lengths");
                }
                holders.iter().zip(&parts).try_for_each(|(holder, part)| self.put(holder, part, is_first))
            }
            Holding::Pointers(pointers) => {
                let mut pointers = Pointers::clone(&pointers);
                if pointers.point(self, value, holder.state.born)? {
                    self.reshape(holder, Holding::Pointers(Rc::new(pointers)));
                }
                Ok(())
            }
            Holding::Chosen(choice) => {
                self.for_chosen(&choice, &mut |cx, option| cx.replace(option, value))
            }
            Holding::Fixed(_) if is_first || matches!(value, Value::Item) => Ok(()),
            Holding::Fixed(_) | Holding::Nothing => self.refuse(
                "a closure, a function, a kernel or an iterator cannot be chosen at run time or assigned: use \
                 each where it is made, or pass it to a helper",
            ),
        }
    }

    fn holding_for(&mut self, holder: &Holder, value: &Value, is_first: bool) -> Flow<Holding> {
        let is_shared = holder.state.form.is_some_and(|form| form.passing() == Passing::Shared);
        // A part may be a slice that has come as an array, or a reference.
        let is_split = |ty: &Type| {
            ty.record().is_some()
                && (ty.has_references()
                    || (ty.has_array() && ty.kind() != Kind::Derived && !ty.is_native()))
        };
        let split = |ty: Option<Type>, count: usize| {
            let form = |at: usize| ty.as_ref().and_then(|ty| ty.fields().get(at)?.form);
            let holders = (0..count).map(|at| holder.part(form(at))).collect();
            Holding::Parts(ty, holders)
        };
        Ok(match (value, value.data_type()) {
            (Value::Shared(place), _) if is_shared && place.ty.is_large() => {
                Holding::Pointers(Pointers::new(self)?.into())
            }
            (_, Some(ty)) if !is_split(&ty) => {
                let is_own = holder.state.owns == Owns::All && !ty.has_references();
                let place = self.allocate(ty)?.holding(if is_own {
                    Contents::Data
                } else {
                    Contents::References
                });
                match place.ty {
                    Type::Array(..) if !is_own => {
                        Holding::Array(place, self.allocate(Type::Primitive(Primitive::U32))?)
                    }
                    _ => Holding::Data(place),
                }
            }
            (Value::Tuple(parts), _) => split(None, parts.len()),
            (Value::Compound(ty, parts), _) => split(Some(ty.clone()), parts.len()),
            (_, Some(ty)) => split(Some(ty.clone()), ty.part_count()),
            (
                Value::Exclusive(_)
                | Value::Lent(_)
                | Value::Slice(_)
                | Value::Memory(_)
                | Value::Memories(_),
                _,
            ) => Holding::Pointers(Pointers::new(self)?.into()),
            (Value::Iter(iter), _) if is_first => {
                Holding::Fixed(Value::Iter(resume::resumable(self, iter)?))
            }
            _ => Holding::Fixed(value.clone()),
        })
    }

    /// Its value. Data is copied, and a closure or an iterator keeps its state.
    pub(super) fn held(&mut self, holder: &Holder) -> Flow<Value> {
        self.fetch(holder, &mut Self::load)
    }

    /// Its value, with `data` applied to each place.
    pub(super) fn fetch(
        &mut self,
        holder: &Holder,
        data: &mut dyn FnMut(&mut Self, &Place) -> Flow<Value>,
    ) -> Flow<Value> {
        match self.holding(holder) {
            Holding::Nothing => Ok(Value::Absent),
            Holding::Data(place) | Holding::Array(place, _) => data(self, &place),
            Holding::Parts(ty, holders) => {
                let parts = gather(holders.iter().map(|part| self.fetch(part, data)))?;
                Ok(match ty {
                    None => Value::Tuple(parts),
                    Some(Type::Array(..)) => {
                        Value::Compound(Type::Array(Arc::new(Type::Open), parts.len()), parts)
                    }
                    Some(ty) => Value::compound(&ty, parts),
                })
            }
            Holding::Pointers(pointers) => pointers.get(self),
            Holding::Fixed(value) => Ok(value),
            Holding::Chosen(choice) => {
                self.with_chosen(&choice, &mut |cx, option| cx.fetch(option, data))
            }
        }
    }

    /// The holders of its parts. It holds no pointer.
    pub(super) fn holder_parts(&mut self, holder: &Holder) -> Flow<Vec<Holder>> {
        match self.holding(holder) {
            Holding::Parts(_, holders) => Ok(holders),
            Holding::Data(place) | Holding::Array(place, _) => {
                Ok(place.parts().map(Holder::alias).collect())
            }
            Holding::Chosen(choice) => {
                let all = gather(choice.options.iter().map(|option| self.holder_parts(option)))?;
                let part = |at: usize| {
                    let options = all.iter().map(|parts| parts[at].clone()).collect();
                    Holder::chosen(Choice { selector: choice.selector, options })
                };
                Ok((0..all[0].len()).map(part).collect())
            }
            Holding::Nothing => Err(Stop::Diverged),
            Holding::Pointers(_) | Holding::Fixed(_) => self.unsupported("taking this apart"),
        }
    }

    /// The place of a holder that holds data.
    pub(super) fn holder_place(&self, holder: &Holder) -> Option<Place> {
        match self.holding(holder) {
            Holding::Data(place) | Holding::Array(place, _) => Some(place),
            Holding::Chosen(choice) => {
                let options = choice
                    .options
                    .iter()
                    .map(|option| self.holder_place(option))
                    .collect::<Option<_>>()?;
                Some(Place::chosen(Choice { selector: choice.selector, options }))
            }
            _ => None,
        }
    }

    /// Whether it holds a pointer or something fixed, which has no parts of its own.
    pub(super) fn holds_indirectly(&self, holder: &Holder) -> bool {
        match self.holding(holder) {
            Holding::Pointers(_) | Holding::Fixed(_) => true,
            Holding::Chosen(choice) => {
                choice.options.iter().any(|option| self.holds_indirectly(option))
            }
            _ => false,
        }
    }

    pub(super) fn holds_fixed(&self, holder: &Holder) -> bool {
        matches!(self.holding(holder), Holding::Fixed(_))
    }

    /// `&mut holder`.
    pub(super) fn lend_holder(&mut self, holder: Holder) -> Flow<Value> {
        match self.holding(&holder) {
            Holding::Nothing => Ok(Value::Absent),
            Holding::Fixed(value) => self.lend_fixed(value),
            Holding::Data(place) if !holder.is_reference => Ok(Value::Exclusive(place)),
            _ => Ok(Value::Lent(holder)),
        }
    }

    /// What a closure sees of a variable that it borrows. Rust may capture the target of a reference in it,
    /// and then let other code replace that reference. So each gets a copy, whose writes go to both.
    pub(super) fn snapshot(&mut self, holder: &Holder) -> Flow<Holder> {
        let State { form, owns, .. } = *holder.state;
        let (born, original) = (Some(self.clock), Some(holder.clone()));
        let copy = |holding, original| State {
            holding: RefCell::new(holding),
            form,
            owns,
            born,
            original,
            ..State::default()
        };
        Ok(match self.holding(holder) {
            // Rust captures an enum whole.
            Holding::Parts(Some(Type::Enum(_)), _) | Holding::Fixed(_) | Holding::Nothing => {
                holder.clone()
            }
            Holding::Data(place) if place.contents == Contents::Data => holder.clone(),
            Holding::Data(place) => {
                let own = self.materialise(&Value::Shared(place.clone()))?;
                Holder::new(copy(Holding::Data(Place::mirrored(own, place)), None))
            }
            Holding::Array(place, _) => {
                let (own, zero) = (
                    self.materialise(&Value::Shared(place.clone()))?,
                    self.ir.bits(Primitive::U32, 0),
                );
                let holding =
                    Holding::Array(Place::mirrored(own, place), self.materialise(&zero.into())?);
                Holder::new(copy(holding, original))
            }
            Holding::Parts(ty, holders) => Holder::new(copy(
                Holding::Parts(ty, gather(holders.iter().map(|part| self.snapshot(part)))?),
                None,
            )),
            Holding::Pointers(_) | Holding::Chosen(_) => {
                let (own, value) = (Holder::new(copy(Holding::Nothing, None)), self.held(holder)?);
                self.put(&own, &value, true)?;
                Holder::new(copy(self.holding(&own), original))
            }
        })
    }

    /// A variable of the same form, with that value.
    pub(super) fn hold_like(&mut self, holder: &Holder, value: &Value) -> Flow<Holder> {
        self.hold(holder.state.form, value)
    }
}
