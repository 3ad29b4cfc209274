//! The length of an iterator, and its item at a position.
//!
//! `0..=u64::MAX` has one item more than a `usize` counts, and `0..` has no end. Their lengths
//! saturate, which no loop lives to see. Whatever jumps ahead goes by the last index, which is exact.

use syclone_ir::{BinaryOp as Ir, Comparison};
use syclone_syntax::BinaryOp as Op;

use super::{Iter, each};
use crate::data::Primitive;
use crate::lower::builder::Scalar;
use crate::lower::choice::Choice;
use crate::lower::method::option;
use crate::lower::value::Value;
use crate::lower::{Flow, Lowering, Stop, call};

/// `end - start` as an unsigned number, or zero.
pub(in crate::lower) fn span(cx: &mut Lowering, start: Scalar, end: Scalar) -> Scalar {
    if !start.ty.signed && cx.ir.known(start) == Some(0) {
        return end;
    }
    let end = cx.ir.binary(if start.ty.signed { Ir::SMax } else { Ir::UMax }, end, start);
    cx.ir.binary(Ir::Sub, end, start).signed(false)
}

impl Iter {
    /// How many items it has, or `usize::MAX` if that is more or only running it would tell.
    pub(in crate::lower) fn length(&self, cx: &mut Lowering) -> Flow<Scalar> {
        Ok(match self {
            _ if self.is_endless() => cx.ir.usize(usize::MAX),
            Iter::Range { start, end: Some(end), inclusive: false } => {
                let span = span(cx, *start, *end);
                cx.ir.cast_scalar(span, Primitive::USIZE)
            }
            Iter::Range { start, end: Some(end), inclusive: true } => {
                let (last, zero) = (self.last_index(cx)?, cx.ir.usize(0));
                let last = cx.ir.with(Ir::UMin, last, -2);
                let (exists, len) =
                    (cx.ir.relation(Op::Le, *start, *end), cx.ir.with(Ir::Add, last, 1));
                cx.ir.select(exists, len, zero)
            }
            Iter::Elements(slice) => slice.len,
            Iter::Pieces { count, .. } | Iter::Window(_, _, count) => *count,
            Iter::Values(items) => cx.ir.usize(items.len()),
            Iter::Payload(either) => {
                let (exists, _) = option::success(cx, either)?;
                cx.ir.cast_scalar(exists, Primitive::USIZE)
            }
            Iter::Rev(inner)
            | Iter::Lent(inner, _)
            | Iter::Copied(inner, _)
            | Iter::Replaced(inner, _)
            | Iter::Enumerate(inner)
            | Iter::Map(inner, _) => inner.length(cx)?,
            Iter::Zip(first, second) => {
                let (first, second) = (first.length(cx)?, second.length(cx)?);
                cx.ir.binary(Ir::UMin, first, second)
            }
            Iter::Chain(first, second) => {
                let (first, second) = (first.length(cx)?, second.length(cx)?);
                let room = cx.ir.not(first);
                let more = cx.ir.binary(Ir::UMin, second, room);
                cx.ir.binary(Ir::Add, first, more)
            }
            Iter::Take(inner, count) => {
                let len = inner.length(cx)?;
                cx.ir.binary(Ir::UMin, len, *count)
            }
            Iter::Skip(inner, count) if !inner.may_outnumber_usize() => {
                let len = inner.length(cx)?;
                span(cx, *count, len)
            }
            Iter::Skip(..) | Iter::StepBy(..) => {
                let (is_empty, mut last) = (self.is_empty(cx)?, self.last_index(cx)?);
                let strides = matches!(self, Iter::StepBy(_, step) if cx.ir.known(*step) > Some(1));
                if self.may_outnumber_usize() && !strides {
                    last = cx.ir.with(Ir::UMin, last, -2);
                }
                let (zero, len) = (cx.ir.usize(0), cx.ir.with(Ir::Add, last, 1));
                cx.ir.select(is_empty, zero, len)
            }
            _ => cx.ir.usize(usize::MAX),
        })
    }

    pub(in crate::lower) fn is_empty(&self, cx: &mut Lowering) -> Flow<Scalar> {
        match self {
            _ if self.is_endless() => Ok(cx.ir.bool(false)),
            Iter::Range { start, end: Some(end), inclusive: true } => {
                Ok(cx.ir.relation(Op::Gt, *start, *end))
            }
            Iter::StepBy(inner, _) => inner.is_empty(cx),
            Iter::Skip(inner, count) if inner.may_outnumber_usize() => {
                let (was_empty, last) = (inner.is_empty(cx)?, inner.last_index(cx)?);
                let skips_all = cx.ir.compare(Comparison::ULt, last, *count);
                Ok(cx.ir.or(was_empty, skips_all))
            }
            _ => self.length(cx).map(|len| cx.ir.is(len, 0)),
        }
    }

    /// One less than the true length of an iterator that has items.
    pub(in crate::lower) fn last_index(&self, cx: &mut Lowering) -> Flow<Scalar> {
        Ok(match self {
            _ if self.is_endless() => cx.ir.usize(usize::MAX),
            Iter::Range { start, end: Some(end), inclusive: true } => {
                let span = span(cx, *start, *end);
                cx.ir.cast_scalar(span, Primitive::USIZE)
            }
            Iter::Rev(inner)
            | Iter::Copied(inner, _)
            | Iter::Replaced(inner, _)
            | Iter::Enumerate(inner)
            | Iter::Map(inner, _) => inner.last_index(cx)?,
            Iter::StepBy(inner, step) => {
                let last = inner.last_index(cx)?;
                cx.ir.binary(Ir::UDiv, last, *step)
            }
            Iter::Skip(inner, count) if self.may_outnumber_usize() => {
                let last = inner.last_index(cx)?;
                cx.ir.binary(Ir::Sub, last, *count)
            }
            Iter::Zip(first, second) if self.may_outnumber_usize() => {
                let (first, second) = (first.last_index(cx)?, second.last_index(cx)?);
                cx.ir.binary(Ir::UMin, first, second)
            }
            _ => {
                let len = self.length(cx)?;
                cx.ir.with(Ir::Sub, len, 1)
            }
        })
    }

    /// As [`Lowering::nth`], where std may also make some items that we pass over.
    fn nth_alone(&self, cx: &mut Lowering, index: Scalar) -> Flow<Value> {
        each::without_changes(cx, &mut |cx| self.nth(cx, index))
    }

    /// The item of an indexed iterator.
    pub(in crate::lower) fn nth(&self, cx: &mut Lowering, index: Scalar) -> Flow<Value> {
        match self {
            Iter::Range { start, .. } => {
                let offset = cx.ir.cast_scalar(index, start.ty);
                Ok(if cx.ir.known(*start) == Some(0) {
                    offset
                } else {
                    cx.ir.binary(Ir::Add, *start, offset)
                }
                .into())
            }
            Iter::Elements(slice) => {
                cx.nth(slice, index).and_then(|element| cx.reference(slice, element))
            }
            Iter::Pieces { whole, size, step, is_ragged, .. } => {
                let (start, mut len) = (cx.ir.binary(Ir::Mul, index, *step), *size);
                if *is_ragged {
                    let left = cx.ir.binary(Ir::Sub, whole.len, start);
                    len = cx.ir.binary(Ir::UMin, len, left);
                }
                cx.cut(whole, start, len).map(Value::Slice)
            }
            Iter::Payload(either) => option::success(cx, either).map(|(_, item)| item),
            Iter::Rev(inner) => {
                let last = inner.last_index(cx)?;
                let index = cx.ir.binary(Ir::Sub, last, index);
                if inner.is_cut_short() { inner.nth_alone(cx, index) } else { inner.nth(cx, index) }
            }
            Iter::Copied(inner, clones) => {
                inner.nth(cx, index).and_then(|item| each::copied(cx, item, *clones))
            }
            Iter::Replaced(_, item) => Ok(item.clone()),
            Iter::Values(items) if items.is_empty() => Err(Stop::Diverged),
            Iter::Values(items) => {
                let selector = cx.ir.cast_scalar(index, Primitive::U32);
                cx.chosen_value(&Choice { selector, options: items.clone() })
            }
            Iter::Enumerate(inner) => Ok(Value::Tuple(vec![index.into(), inner.nth(cx, index)?])),
            Iter::Map(inner, map) => {
                inner.nth(cx, index).and_then(|item| call::apply(cx, map, vec![item]))
            }
            Iter::Zip(first, second) => {
                Ok(Value::Tuple(vec![first.nth_alone(cx, index)?, second.nth(cx, index)?]))
            }
            Iter::Take(inner, _) | Iter::Lent(inner, _) => inner.nth(cx, index),
            Iter::Skip(inner, amount)
            | Iter::Window(inner, amount, _)
            | Iter::StepBy(inner, amount) => {
                let index = cx.ir.binary(
                    if matches!(self, Iter::StepBy(..)) { Ir::Mul } else { Ir::Add },
                    index,
                    *amount,
                );
                inner.nth(cx, index)
            }
            _ => cx.unsupported("this iterator"),
        }
    }
}
