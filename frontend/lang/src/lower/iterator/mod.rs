//! An iterator, as the recipe that its adapters make. Nothing runs until it is used up.

mod consume;
pub(super) mod each;
mod position;
pub(super) mod resume;

use std::rc::Rc;

use crate::data::{Impl, Kind, Trait, Type};
use crate::lower::builder::Scalar;
use crate::lower::loan::Loan;
use crate::lower::place::Place;
use crate::lower::slice::Slice;
use crate::lower::value::Value;

pub(super) use consume::sum;

/// Whether data of that type is an iterator.
pub(super) fn is_iterator(ty: &Type) -> bool {
    ty.kind() == Kind::Range || ty.origin().find(Trait::Iterator).is_some()
}

#[derive(Clone)]
pub(in crate::lower) enum Iter {
    Range {
        start: Scalar,
        end: Option<Scalar>,
        inclusive: bool,
    },
    Elements(Slice),
    /// Chunks or windows: `count` slices of `size` elements, which start `step` apart.
    Pieces {
        whole: Slice,
        size: Scalar,
        step: Scalar,
        count: Scalar,
        /// Whether the last may be shorter.
        is_ragged: bool,
    },
    /// It runs over the loan's copy.
    Lent(Rc<Iter>, Rc<Loan>),
    /// What an `Option` or a `Result` holds.
    Payload(Value),
    /// The elements of an array that lies in no memory.
    Values(Vec<Value>),
    /// That many items, from that position on.
    Window(Rc<Iter>, Scalar, Scalar),
    /// What is left of an indexed iterator, whose first and last position are stored. Without one, the
    /// positions are the items.
    Resumed(Option<Rc<Iter>>, Place),
    /// One that is in a variable, but cannot be left in the middle.
    Unresumable(Rc<Iter>),
    /// A `&mut` to one that keeps its place.
    Borrowed(Rc<Iter>),
    /// A user's `Iterator` impl, and a `&mut` to its value.
    Pulled(Impl, Value),
    /// `map_while`, or `scan` with a `&mut` to its state.
    MapWhile(Rc<Iter>, Option<Value>, Value),
    /// One value in the place of each item.
    Replaced(Rc<Iter>, Value),
    Rev(Rc<Iter>),
    /// With `true`, it is `cloned`.
    Copied(Rc<Iter>, bool),
    Enumerate(Rc<Iter>),
    Map(Rc<Iter>, Value),
    Zip(Rc<Iter>, Rc<Iter>),
    StepBy(Rc<Iter>, Scalar),
    Skip(Rc<Iter>, Scalar),
    Take(Rc<Iter>, Scalar),
    Filter(Rc<Iter>, Value),
    FilterMap(Rc<Iter>, Value),
    Flatten(Rc<Iter>),
    TakeWhile(Rc<Iter>, Value),
    SkipWhile(Rc<Iter>, Value),
    Chain(Rc<Iter>, Rc<Iter>),
}

impl Iter {
    /// Whether its items can be reached by position. With `skipping`, some are passed over, so no
    /// closure may be due to run on them.
    pub(in crate::lower) fn is_indexed(&self, skipping: bool) -> bool {
        match self {
            Self::Range { .. }
            | Self::Elements(_)
            | Self::Pieces { .. }
            | Self::Payload(_)
            | Self::Values(_) => true,
            Self::Rev(inner)
            | Self::Lent(inner, _)
            | Self::Copied(inner, _)
            | Self::Replaced(inner, _)
            | Self::Window(inner, ..)
            | Self::Enumerate(inner)
            | Self::Take(inner, _) => inner.is_indexed(skipping),
            Self::Map(inner, _) => !skipping && inner.is_indexed(false),
            Self::Zip(first, second) => first.is_indexed(skipping) && second.is_indexed(skipping),
            Self::StepBy(inner, _) | Self::Skip(inner, _) => inner.is_indexed(true),
            _ => false,
        }
    }

    /// The iterators that it takes its items from.
    fn sources(&self) -> Vec<&Self> {
        match self {
            Self::Range { .. }
            | Self::Elements(_)
            | Self::Pieces { .. }
            | Self::Payload(_)
            | Self::Values(_)
            | Self::Pulled(..)
            | Self::Resumed(None, _) => Vec::new(),
            Self::Zip(first, second) | Self::Chain(first, second) => vec![first, second],
            Self::Lent(inner, _)
            | Self::Rev(inner)
            | Self::Copied(inner, _)
            | Self::Replaced(inner, _)
            | Self::Window(inner, ..)
            | Self::Enumerate(inner)
            | Self::Flatten(inner)
            | Self::Resumed(Some(inner), _)
            | Self::Unresumable(inner)
            | Self::Borrowed(inner)
            | Self::MapWhile(inner, ..)
            | Self::StepBy(inner, _)
            | Self::Skip(inner, _)
            | Self::Take(inner, _)
            | Self::Map(inner, _)
            | Self::Filter(inner, _)
            | Self::FilterMap(inner, _)
            | Self::TakeWhile(inner, _)
            | Self::SkipWhile(inner, _) => vec![inner],
        }
    }

    /// Itself and every iterator beneath it.
    pub(in crate::lower) fn parts(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.sources().into_iter().flat_map(Self::parts)).collect()
    }

    pub(in crate::lower) fn any(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        self.parts().into_iter().any(test)
    }

    pub(in crate::lower) fn each_loan(&self, visit: &mut dyn FnMut(&Rc<Loan>)) {
        for part in self.parts() {
            if let Self::Lent(_, loan) = part {
                visit(loan);
            }
        }
    }

    /// The field or the method of that name of a range.
    pub(in crate::lower) fn range_end(&self, name: &str) -> Option<Scalar> {
        match (self, name) {
            (Self::Range { start, .. }, "start") => Some(*start),
            (Self::Range { end, .. }, "end") => *end,
            _ => None,
        }
    }

    /// Whether only running it tells which items it has.
    fn filters(&self) -> bool {
        matches!(
            self,
            Self::Filter(..)
                | Self::FilterMap(..)
                | Self::TakeWhile(..)
                | Self::SkipWhile(..)
                | Self::MapWhile(..)
                | Self::Resumed(..)
                | Self::Unresumable(_)
                | Self::Borrowed(_)
                | Self::Pulled(..)
        )
    }

    pub(in crate::lower) fn has_closure(&self) -> bool {
        self.any(&|part| part.filters() || matches!(part, Self::Map(..)))
    }

    /// Whether it would be indexed, if no closure had to run on the items that it passes over.
    pub(in crate::lower) fn has_positions(&self) -> bool {
        !self.any(&|part| part.filters() || matches!(part, Self::Flatten(_) | Self::Chain(..)))
    }

    /// Whether this adapter passes over items that a closure makes.
    pub(in crate::lower) fn discards_mapped(&self) -> bool {
        matches!(self, Self::Skip(inner, _) | Self::StepBy(inner, _) if inner.has_closure())
    }

    /// Whether std may trust its length without running it.
    pub(in crate::lower) fn may_know_length(&self) -> bool {
        !self.any(&|part| match part {
            Self::Skip(inner, _) | Self::StepBy(inner, _) => !inner.has_positions(),
            _ => part.filters(),
        })
    }

    /// Whether it may end before one of its sources does.
    pub(in crate::lower) fn is_cut_short(&self) -> bool {
        self.any(&|part| matches!(part, Self::Take(..) | Self::Zip(..)))
    }

    /// Whether it has positions, and no last one. `0u8..` wraps, as it does in a release build.
    pub(in crate::lower) fn is_endless(&self) -> bool {
        self.has_positions() && self.is_as_long_as(&|_, end, _| end.is_none())
    }

    /// Whether one that has positions may have more than `usize::MAX` items.
    pub(in crate::lower) fn may_outnumber_usize(&self) -> bool {
        self.is_as_long_as(&|start, end, inclusive| {
            end.is_none() || (inclusive && start.ty.ir == syclone_ir::Type::I64)
        })
    }

    /// Whether its items come only from ranges that pass `test`, with no `take` to end them.
    fn is_as_long_as(&self, test: &dyn Fn(Scalar, Option<Scalar>, bool) -> bool) -> bool {
        !self.any(&|part| match part {
            Self::Range { start, end, inclusive } => !test(*start, *end, *inclusive),
            _ => matches!(
                part,
                Self::Elements(_)
                    | Self::Pieces { .. }
                    | Self::Payload(_)
                    | Self::Take(..)
                    | Self::Values(_)
                    | Self::Window(..)
            ),
        })
    }
}
