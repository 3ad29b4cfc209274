//! An iterator, as the recipe that its adapters make. Nothing runs until it is used up.

use std::rc::Rc;

use crate::lower::loan::Loan;
use crate::lower::place::Place;
use crate::lower::value::{Scalar, Value};

pub(in crate::lower) enum Iter {
    Range {
        start: Scalar,
        end: Option<Scalar>,
        inclusive: bool,
    },
    Elements {
        array: Place,
        mutable: bool,
    },
    /// It runs over the loan's copy.
    Lent(Rc<Iter>, Rc<Loan>),
    /// What an `Option` or a `Result` holds.
    Payload(Value),
    Rev(Rc<Iter>),
    Copied(Rc<Iter>),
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
    pub(super) fn is_indexed(&self, skipping: bool) -> bool {
        match self {
            Self::Range { .. } | Self::Elements { .. } => true,
            Self::Rev(inner)
            | Self::Lent(inner, _)
            | Self::Copied(inner)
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
            Self::Range { .. } | Self::Elements { .. } | Self::Payload(_) => Vec::new(),
            Self::Zip(first, second) | Self::Chain(first, second) => vec![first, second],
            Self::Lent(inner, _)
            | Self::Rev(inner)
            | Self::Copied(inner)
            | Self::Enumerate(inner)
            | Self::Flatten(inner)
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

    pub(in crate::lower) fn each_loan(&self, visit: &mut dyn FnMut(&Rc<Loan>)) {
        if let Self::Lent(_, loan) = self {
            visit(loan);
        }
        self.sources().into_iter().for_each(|source| source.each_loan(visit));
    }

    /// Whether it may end before one of its sources does.
    pub(super) fn is_cut_short(&self) -> bool {
        matches!(self, Self::Take(..) | Self::Zip(..))
            || self.sources().into_iter().any(Self::is_cut_short)
    }
}
