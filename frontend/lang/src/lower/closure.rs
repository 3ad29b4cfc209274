//! Closures, and the state that a `move` one owns.

use std::rc::Rc;

use syclone_syntax::{self as syntax, LocalId};

use super::frame::{Environment, Variable};
use super::iterator::resume;
use super::value::Value;
use super::{Flow, Lowering, gather};

/// A closure, with the variables that it can see.
#[derive(Clone)]
pub(super) struct Closure {
    pub code: Rc<syntax::Closure>,
    pub environment: Environment,
    /// The variables that it has its own copies of.
    owned: Rc<[LocalId]>,
    /// Whether this is a `&mut` to it, whose copies share those.
    is_borrowed: bool,
}

impl Closure {
    pub(super) fn has_state(&self) -> bool {
        self.owned
            .iter()
            .any(|local| !matches!(self.environment.variables[*local as usize], Variable::Value(_)))
    }

    /// The same closure and state, behind a `&mut` or not.
    pub(super) fn borrowed(&self, is_borrowed: bool) -> Value {
        Value::Closure(Rc::new(Self { is_borrowed, ..self.clone() }))
    }
}

pub(super) fn make(
    cx: &mut Lowering,
    code: &Rc<syntax::Closure>,
    moved: &[LocalId],
) -> Flow<Value> {
    let (code, mut environment) = (Rc::clone(code), cx.frame.environment.clone());
    for local in &code.borrowed {
        if let Variable::Holder(holder) = &mut environment.variables[*local as usize] {
            *holder = cx.snapshot(holder)?;
        }
    }
    with_own_state(cx, Closure { code, environment, owned: moved.into(), is_borrowed: false })
}

fn with_own_state(cx: &mut Lowering, mut closure: Closure) -> Flow<Value> {
    for local in closure.owned.iter() {
        match &mut closure.environment.variables[*local as usize] {
            Variable::Place(place) => {
                let copy = cx.materialise(&Value::Shared(place.clone()))?;
                *place = copy.holding(place.contents);
            }
            Variable::Value(value) => *value = duplicate(cx, value.clone())?,
            Variable::Holder(holder) => {
                let value = cx.held(holder).and_then(|value| duplicate(cx, value))?;
                *holder = cx.hold_like(holder, &value)?;
            }
            Variable::Unset => {}
        }
    }
    Ok(Value::Closure(Rc::new(closure)))
}

/// A copy of a value, in which each closure and iterator has a state of its own.
pub(super) fn duplicate(cx: &mut Lowering, value: Value) -> Flow<Value> {
    match value {
        Value::Closure(closure) if !closure.is_borrowed && !closure.owned.is_empty() => {
            with_own_state(cx, Closure::clone(&closure))
        }
        Value::Tuple(parts) => {
            let parts = parts.into_iter().map(|part| duplicate(cx, part));
            gather(parts).map(Value::Tuple)
        }
        Value::Compound(ty, parts) if ty.is_open() => {
            Ok(Value::Compound(ty, gather(parts.into_iter().map(|part| duplicate(cx, part)))?))
        }
        Value::Iter(iter) => resume::settled(cx, &iter).map(Value::Iter),
        other => Ok(other),
    }
}
