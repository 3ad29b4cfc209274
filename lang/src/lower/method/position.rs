//! The length of an iterator, and its item at a position.
//!
//! `0..=u64::MAX` has one item more than a `usize` counts, and `0..` has no end. Their lengths
//! saturate, which no loop lives to see. Whatever jumps ahead goes by the last index, which is exact.

use syclone_ir::{BinaryOp as Ir, Comparison};
use syclone_syntax::BinaryOp as Op;

use super::Iter;
use crate::data::Primitive;
use crate::lower::value::{Scalar, Value};
use crate::lower::{Flow, Lowering};

impl Lowering {
    /// How many items it has, or `usize::MAX` if that is more or only running it would tell.
    pub(super) fn length(&mut self, iter: &Iter) -> Flow<Scalar> {
        Ok(match iter {
            _ if iter.is_endless() => self.usize(usize::MAX),
            Iter::Range { start, end: Some(end), inclusive: false } => {
                let span = self.span(*start, *end);
                self.cast_scalar(span, Primitive::USIZE)
            }
            Iter::Range { start, end: Some(end), inclusive: true } => {
                let (last, zero) = (self.last_index(iter)?, self.usize(0));
                let last = self.with(Ir::UMin, last, -2);
                let (exists, len) =
                    (self.relation(Op::Le, *start, *end), self.with(Ir::Add, last, 1));
                self.select(exists, len, zero)
            }
            Iter::Elements { array, .. } => self.usize(array.ty.len()),
            Iter::Payload(either) => {
                let (exists, _) = self.success(either)?;
                self.cast_scalar(exists, Primitive::USIZE)
            }
            Iter::Rev(inner)
            | Iter::Lent(inner, _)
            | Iter::Copied(inner)
            | Iter::Enumerate(inner)
            | Iter::Map(inner, _) => self.length(inner)?,
            Iter::Zip(first, second) => {
                let (first, second) = (self.length(first)?, self.length(second)?);
                self.binary(Ir::UMin, first, second)
            }
            Iter::Chain(first, second) => {
                let (first, second) = (self.length(first)?, self.length(second)?);
                let room = self.not(first);
                let more = self.binary(Ir::UMin, second, room);
                self.binary(Ir::Add, first, more)
            }
            Iter::Take(inner, count) => {
                let len = self.length(inner)?;
                self.binary(Ir::UMin, len, *count)
            }
            Iter::Skip(inner, count) if !inner.may_outnumber_usize() => {
                let len = self.length(inner)?;
                self.span(*count, len)
            }
            Iter::Skip(..) | Iter::StepBy(..) => {
                let (is_empty, mut last) = (self.is_empty(iter)?, self.last_index(iter)?);
                let strides = matches!(iter, Iter::StepBy(_, step) if self.known(*step) > Some(1));
                if iter.may_outnumber_usize() && !strides {
                    last = self.with(Ir::UMin, last, -2);
                }
                let (zero, len) = (self.usize(0), self.with(Ir::Add, last, 1));
                self.select(is_empty, zero, len)
            }
            _ => self.usize(usize::MAX),
        })
    }

    pub(super) fn is_empty(&mut self, iter: &Iter) -> Flow<Scalar> {
        match iter {
            _ if iter.is_endless() => Ok(self.bool(false)),
            Iter::Range { start, end: Some(end), inclusive: true } => {
                Ok(self.relation(Op::Gt, *start, *end))
            }
            Iter::StepBy(inner, _) => self.is_empty(inner),
            Iter::Skip(inner, count) if inner.may_outnumber_usize() => {
                let (was_empty, last) = (self.is_empty(inner)?, self.last_index(inner)?);
                let skips_all = self.compare(Comparison::ULt, last, *count);
                Ok(self.or(was_empty, skips_all))
            }
            _ => self.length(iter).map(|len| self.is(len, 0)),
        }
    }

    /// One less than the true length of an iterator that has items.
    pub(super) fn last_index(&mut self, iter: &Iter) -> Flow<Scalar> {
        Ok(match iter {
            _ if iter.is_endless() => self.usize(usize::MAX),
            Iter::Range { start, end: Some(end), inclusive: true } => {
                let span = self.span(*start, *end);
                self.cast_scalar(span, Primitive::USIZE)
            }
            Iter::Rev(inner)
            | Iter::Copied(inner)
            | Iter::Enumerate(inner)
            | Iter::Map(inner, _) => self.last_index(inner)?,
            Iter::StepBy(inner, step) => {
                let last = self.last_index(inner)?;
                self.binary(Ir::UDiv, last, *step)
            }
            Iter::Skip(inner, count) if iter.may_outnumber_usize() => {
                let last = self.last_index(inner)?;
                self.binary(Ir::Sub, last, *count)
            }
            Iter::Zip(first, second) if iter.may_outnumber_usize() => {
                let (first, second) = (self.last_index(first)?, self.last_index(second)?);
                self.binary(Ir::UMin, first, second)
            }
            _ => {
                let len = self.length(iter)?;
                self.with(Ir::Sub, len, 1)
            }
        })
    }

    /// As [`Self::nth`], where std may also make some items that we pass over.
    fn nth_alone(&mut self, iter: &Iter, index: Scalar) -> Flow<Value> {
        self.without_changes(&mut |this| this.nth(iter, index))
    }

    /// `end - start` as an unsigned number, or zero.
    pub(super) fn span(&mut self, start: Scalar, end: Scalar) -> Scalar {
        if !start.ty.signed && self.known(start) == Some(0) {
            return end;
        }
        let end = self.binary(if start.ty.signed { Ir::SMax } else { Ir::UMax }, end, start);
        self.binary(Ir::Sub, end, start).signed(false)
    }

    /// The item of an indexed iterator.
    pub(super) fn nth(&mut self, iter: &Iter, index: Scalar) -> Flow<Value> {
        match iter {
            Iter::Range { start, .. } => {
                let offset = self.cast_scalar(index, start.ty);
                Ok(if self.known(*start) == Some(0) {
                    offset
                } else {
                    self.binary(Ir::Add, *start, offset)
                }
                .into())
            }
            Iter::Elements { array, mutable } => self.element(array, index).map(if *mutable {
                Value::Exclusive
            } else {
                Value::Shared
            }),
            Iter::Payload(either) => self.success(either).map(|(_, item)| item),
            Iter::Rev(inner) => {
                let last = self.last_index(inner)?;
                let index = self.binary(Ir::Sub, last, index);
                if inner.is_cut_short() {
                    self.nth_alone(inner, index)
                } else {
                    self.nth(inner, index)
                }
            }
            Iter::Copied(inner) => self.nth(inner, index).and_then(|item| self.dereference(item)),
            Iter::Enumerate(inner) => Ok(Value::Tuple(vec![index.into(), self.nth(inner, index)?])),
            Iter::Map(inner, map) => {
                self.nth(inner, index).and_then(|item| self.apply(map, vec![item]))
            }
            Iter::Zip(first, second) => {
                Ok(Value::Tuple(vec![self.nth_alone(first, index)?, self.nth(second, index)?]))
            }
            Iter::Take(inner, _) | Iter::Lent(inner, _) => self.nth(inner, index),
            Iter::Skip(inner, amount) | Iter::StepBy(inner, amount) => {
                let index = self.binary(
                    if matches!(iter, Iter::Skip(..)) { Ir::Add } else { Ir::Mul },
                    index,
                    *amount,
                );
                self.nth(inner, index)
            }
            _ => self.unsupported("this iterator"),
        }
    }
}
