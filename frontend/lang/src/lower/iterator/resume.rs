//! Iterators in `mut` variables, which can be left in the middle and then go on.
//!
//! An indexed one keeps the positions that are left. Adapters with no state of their own just run over that.

use std::rc::Rc;

use syclone_ir::BinaryOp as Ir;
use syclone_syntax::BinaryOp as Op;

use super::{Iter, position};
use crate::lower::builder::Scalar;
use crate::lower::place::Place;
use crate::lower::value::Value;
use crate::lower::{Flow, Lowering};

/// The same adapter, with `change` applied to its sources. It is `None` if the adapter has a state.
fn map_sources(
    cx: &mut Lowering,
    iter: &Iter,
    change: fn(&mut Lowering, &Rc<Iter>) -> Flow<Rc<Iter>>,
) -> Flow<Option<Rc<Iter>>> {
    let mut changed = iter.clone();
    match &mut changed {
        Iter::Copied(inner, _)
        | Iter::Map(inner, _)
        | Iter::Filter(inner, _)
        | Iter::FilterMap(inner, _)
        | Iter::MapWhile(inner, ..) => {
            *inner = change(cx, inner)?;
        }
        Iter::Chain(first, second)
            if !first.any(&|part| matches!(part, Iter::Pulled(..) | Iter::MapWhile(..))) =>
        {
            (*first, *second) = (change(cx, first)?, change(cx, second)?);
        }
        _ => return Ok(None),
    }
    Ok(Some(Rc::new(changed)))
}

/// Gives an iterator the state that it needs in a variable.
pub(in crate::lower) fn resumable(cx: &mut Lowering, iter: &Rc<Iter>) -> Flow<Rc<Iter>> {
    let iter = settled(cx, iter)?;
    if iter.is_indexed(false) && !iter.any(&|part| matches!(part, Iter::Lent(..))) {
        let ends = Value::Tuple(vec![cx.ir.usize(0).into(), iter.length(cx)?.into()]);
        return Ok(Rc::new(Iter::Resumed(Some(iter), cx.materialise(&ends)?)));
    }
    Ok(match &*iter {
        Iter::Borrowed(_) | Iter::Pulled(..) => iter,
        _ => map_sources(cx, &iter, resumable)?.unwrap_or_else(|| Rc::new(Iter::Unresumable(iter))),
    })
}

/// What is left of an iterator, which has no effect on its variable.
pub(in crate::lower) fn settled(cx: &mut Lowering, iter: &Rc<Iter>) -> Flow<Rc<Iter>> {
    Ok(match &**iter {
        Iter::Resumed(inner, ends) => {
            let [front, back] = positions(cx, ends)?;
            Rc::new(match inner {
                Some(inner) => {
                    Iter::Window(Rc::clone(inner), front, position::span(cx, front, back))
                }
                None => Iter::Range { start: front, end: Some(back), inclusive: false },
            })
        }
        Iter::Unresumable(inner) => Rc::clone(inner),
        _ => map_sources(cx, iter, settled)?.unwrap_or_else(|| Rc::clone(iter)),
    })
}

/// `&mut iter`, of one that is [`resumable`].
pub(in crate::lower) fn borrowed(cx: &Lowering, iter: Rc<Iter>) -> Flow<Value> {
    if iter.any(&|part| matches!(part, Iter::Unresumable(_))) {
        return cx.refuse(
            "this iterator cannot be left in the middle: after a filter, a chain or a user's `next`, only `map`, \
             `filter`, `filter_map`, `map_while`, `scan` and `copied` can be",
        );
    }
    Ok(Value::Iter(if matches!(*iter, Iter::Borrowed(_)) {
        iter
    } else {
        Rc::new(Iter::Borrowed(iter))
    }))
}

/// `iter.clone()`.
pub(in crate::lower) fn cloned(cx: &mut Lowering, iter: &Rc<Iter>) -> Flow<Rc<Iter>> {
    let iter = settled(cx, unborrowed(iter))?;
    let has_state = |value: &Value| matches!(value, Value::Closure(closure) if closure.has_state());
    let shares_state = |part: &Iter| match part {
        Iter::Pulled(..) | Iter::MapWhile(_, Some(_), _) => true,
        Iter::Map(_, own)
        | Iter::Filter(_, own)
        | Iter::FilterMap(_, own)
        | Iter::TakeWhile(_, own)
        | Iter::SkipWhile(_, own)
        | Iter::MapWhile(_, _, own) => has_state(own),
        _ => false,
    };
    if iter.any(&shares_state) {
        return cx.refuse(
            "an iterator that has a `scan`, a `move` closure or a user's `next` cannot be cloned",
        );
    }
    Ok(iter)
}

pub(super) fn unborrowed(iter: &Rc<Iter>) -> &Rc<Iter> {
    if let Iter::Borrowed(inner) = &**iter { inner } else { iter }
}

fn positions(cx: &mut Lowering, ends: &Place) -> Flow<[Scalar; 2]> {
    Ok([cx.scalar_at(&ends.part(0))?, cx.scalar_at(&ends.part(1))?])
}

/// Whether an item is left at the front, or else the back. If so, `take` gets it.
pub(super) fn pull(
    cx: &mut Lowering,
    (inner, ends): (Option<&Iter>, &Place),
    from_back: bool,
    take: &mut dyn FnMut(&mut Lowering, Value) -> Flow<()>,
) -> Flow<Scalar> {
    let [front, back] = positions(cx, ends)?;
    let exists = cx.ir.relation(Op::Lt, front, back);
    cx.when(exists, &mut |cx| {
        let moved =
            if from_back { cx.ir.with(Ir::Sub, back, 1) } else { cx.ir.with(Ir::Add, front, 1) };
        cx.store(&ends.part(from_back.into()), &moved.into())?;
        let position = if from_back { moved } else { front };
        let item = inner.map_or(Ok(position.into()), |inner| inner.nth(cx, position))?;
        take(cx, item)
    })?;
    Ok(exists)
}

impl Iter {
    /// If it is what is left of an indexed iterator, that one, its positions, and whether it is reversed.
    pub(super) fn as_resumed(&self) -> Option<((Option<&Self>, &Place), bool)> {
        match self {
            Self::Resumed(inner, ends) => Some(((inner.as_deref(), ends), false)),
            Self::Borrowed(inner) => inner.as_resumed(),
            Self::Rev(inner) => inner.as_resumed().map(|(state, from_back)| (state, !from_back)),
            _ => None,
        }
    }
}
