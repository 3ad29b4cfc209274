//! The methods of slices and arrays.

use std::cmp::Ordering;
use std::rc::Rc;

use syclone_ir::{BinaryOp, Comparison};
use syclone_syntax::BinaryOp as Op;
use syclone_syntax::builtins::{self, Passing};

use super::{array, compare, option, order};
use crate::data::{Form, Type};
use crate::library::{function, slices};
use crate::lower::builder::Scalar;
use crate::lower::iterator::{Iter, each};
use crate::lower::locate::Located;
use crate::lower::slice::Slice;
use crate::lower::value::{Value, pointee_type};
use crate::lower::{Flow, Lowering, call, control, effects, gather, impls, operator};

/// An insertion sort, which is stable and has no index that depends on the data.
fn sort(cx: &mut Lowering, slice: &Slice, name: &str, function: Option<&Value>) -> Flow<()> {
    cx.repeat(slice.len, &mut |cx, sorted| {
        cx.repeat(sorted, &mut |cx, step| {
            let right = cx.ir.binary(BinaryOp::Sub, sorted, step);
            let left = cx.ir.with(BinaryOp::Sub, right, 1);
            let (left, right) = (cx.nth(slice, left)?, cx.nth(slice, right)?);
            let (a, b) = (cx.load(&left)?, cx.load(&right)?);
            let (swaps, effects) = effects::observe(cx, &mut |cx| match function {
                Some(key) if name.ends_with("by_key") => {
                    let (b, a) = (call::apply(cx, key, vec![b.clone()])?, call::apply(cx, key, vec![a.clone()])?);
                    order::holds(cx, Op::Lt, &b, &a)
                }
                Some(compare) => {
                    let order = call::apply(cx, compare, vec![b.clone(), a.clone()])?;
                    operator::ordering_is(cx, Op::Lt, &order)
                }
                None => order::holds(cx, Op::Lt, &b, &a),
            })?;
            if effects.changes_anything() {
                return cx.refuse("the closure of a sort cannot change anything, as std calls it in another order");
            }
            let (low, high) = (cx.choose(swaps, &b, &a)?, cx.choose(swaps, &a, &b)?);
            cx.store(&left, &low).and_then(|()| cx.store(&right, &high))
        })
    })
}

pub(super) fn method(
    cx: &mut Lowering,
    receiver: &Value,
    name: &str,
    rest: &[Value],
) -> Flow<Value> {
    match (name, receiver, rest) {
        ("len" | "is_empty", ..) => {
            let len = match receiver {
                Value::Slice(slice) => slice.len,
                array => cx.ir.usize(pointee_type(array).map_or(0, |ty| ty.len())),
            };
            return Ok(if name == "len" { len } else { cx.ir.is(len, 0) }.into());
        }
        ("as_slice" | "as_ref" | "as_mut_slice" | "as_mut", Value::Exclusive(array), _)
            if cx.is_in_memory(array) =>
        {
            return cx.refuse_slice_of_element();
        }
        ("as_slice" | "as_ref" | "as_mut_slice" | "as_mut", ..) => return Ok(receiver.clone()),
        ("iter", Value::Compound(ty, _), _) if ty.is_open() => {
            let parts = cx.parts(receiver)?;
            let parts = parts.into_iter().map(|part| cx.share(Located::Value(part)));
            return Ok(Value::Iter(Rc::new(Iter::Values(gather(parts)?))));
        }
        ("iter_mut", Value::Lent(holder), _) if cx.holder_place(holder).is_none() => {
            return Ok(Value::Iter(Rc::new(Iter::Values(cx.parts(receiver)?))));
        }
        ("into_iter", ..) => return each::iterator(cx, receiver.clone()).map(Value::Iter),
        ("map", _, [function]) => return array::map(cx, receiver, function),
        (_, Value::Exclusive(array), _) if name.ends_with("_mut") && cx.is_in_memory(array) => {
            return match name {
                "iter_mut" => cx.iterate_element(array.clone()).map(|it| Value::Iter(Rc::new(it))),
                _ => cx.refuse_slice_of_element(),
            };
        }
        _ => {}
    }
    let slice = cx.slice_of(receiver)?;
    match builtins::of_slices(name) {
        Some(Passing::Exclusive) if !slice.is_mutable => cx.refuse_change(),
        Some(Passing::Exclusive) if !name.ends_with("_mut") => {
            change(cx, &slice, name, rest).map(|()| Value::UNIT)
        }
        Some(Passing::Exclusive) => view(cx, slice, name.trim_end_matches("_mut"), rest),
        _ => view(cx, slice.shared(), name, rest),
    }
}

/// The methods that give parts of a slice, which are mutable if it is.
fn view(cx: &mut Lowering, slice: Slice, name: &str, rest: &[Value]) -> Flow<Value> {
    let (zero, one) = (cx.ir.usize(0), cx.ir.usize(1));
    match (name, rest) {
        ("iter", _) => Ok(Value::Iter(Rc::new(Iter::Elements(slice)))),
        ("chunks" | "chunks_exact" | "windows", [size]) => {
            let size = cx.scalar(size)?;
            Ok(Value::Iter(Rc::new(pieces(cx, slice, name, size))))
        }
        ("as_flattened", _) => {
            let Type::Array(_, inner) = slice.first.ty else { return cx.no_method(name) };
            let len = cx.ir.with(BinaryOp::Mul, slice.len, inner as i64);
            Ok(Value::Slice(Slice { first: slice.first.part(0), len, ..slice }))
        }
        ("split_at_checked", [mid]) => {
            let mid = cx.scalar(mid)?;
            let (exists, after) = (
                cx.ir.compare(Comparison::ULe, mid, slice.len),
                cx.ir.binary(BinaryOp::Sub, slice.len, mid),
            );
            let parts =
                [cx.cut_if(exists, &slice, zero, mid)?, cx.cut_if(exists, &slice, mid, after)?];
            cx.option(exists, Value::Tuple(parts.map(Value::Slice).into()))
        }
        ("split_at", [mid]) => {
            let mid = cx.scalar(mid)?;
            let is_within = cx.ir.compare(Comparison::ULe, mid, slice.len);
            cx.check(is_within, "mid > len", &[]);
            let after = cx.ir.binary(BinaryOp::Sub, slice.len, mid);
            let parts = [cx.cut(&slice, zero, mid)?, cx.cut(&slice, mid, after)?];
            Ok(Value::Tuple(parts.map(Value::Slice).into()))
        }
        // They are checked all the same, unless the kernel's checks are off.
        ("get_unchecked", [range]) if let Some(bounds) = cx.bounds(range)? => {
            let (start, len) = cx.checked_range(bounds, slice.len);
            cx.cut(&slice, start, len).map(Value::Slice)
        }
        ("get_unchecked", [index]) => {
            let index = cx.scalar(index)?;
            cx.checked_nth(&slice, index).and_then(|element| cx.reference(&slice, element))
        }
        ("get", [range]) if let Some(bounds) = cx.bounds(range)? => cx.try_cut(&slice, bounds),
        ("get", [index]) => {
            let index = cx.scalar(index)?;
            let exists = cx.ir.compare(Comparison::ULt, index, slice.len);
            // Where some element is sure to exist, no branch is needed.
            let element = if cx.ir.known(slice.len) > Some(0) && !slice.is_mutable {
                let index = cx.ir.select(exists, index, zero);
                cx.nth(&slice, index).and_then(|element| cx.load(&element))?
            } else {
                element_if(cx, exists, &slice, index)?
            };
            cx.option(exists, element)
        }
        ("first" | "last" | "split_first" | "split_last", _) => {
            let exists = cx.ir.compare(Comparison::Ne, slice.len, zero);
            let others = cx.ir.binary(BinaryOp::Sub, slice.len, one);
            let (own, start) = if name.ends_with("first") { (zero, one) } else { (others, zero) };
            let element = element_if(cx, exists, &slice, own)?;
            if !name.starts_with("split") {
                return cx.option(exists, element);
            }
            let others = Value::Slice(cx.cut_if(exists, &slice, start, others)?);
            cx.option(exists, Value::Tuple(vec![element, others]))
        }
        _ => search(cx, slice, name, rest),
    }
}

/// A reference to an element, which may be used only if it `exists`.
fn element_if(cx: &mut Lowering, exists: Scalar, slice: &Slice, index: Scalar) -> Flow<Value> {
    if slice.is_mutable {
        cx.nth(slice, index).map(Value::Exclusive)
    } else {
        cx.nth_if(exists, slice, index)
    }
}

/// As [`element_if`], for the array of the first `len` elements.
fn array_if(cx: &mut Lowering, exists: Scalar, slice: &Slice, len: usize) -> Flow<Value> {
    let array = slice.first.as_array(len);
    if slice.is_mutable {
        return Ok(Value::Exclusive(array));
    }
    control::either(cx, exists, &mut |cx, exists| match exists {
        true => cx.load(&array),
        false => cx.allocate(array.ty.clone()).map(Value::Shared),
    })
}

/// The methods that give arrays of `len` elements.
pub(in crate::lower) fn chunking(
    cx: &mut Lowering,
    items: &Value,
    name: &str,
    len: usize,
) -> Flow<Value> {
    let (slice, size) = (cx.slice_of(items)?, cx.ir.usize(len));
    let slice = match items {
        Value::Exclusive(array) if cx.is_in_memory(array) => return cx.refuse_slice_of_element(),
        _ if name.ends_with("_mut") => slice,
        _ => slice.shared(),
    };
    if name.starts_with("as_chunks") {
        let [count, left] =
            [BinaryOp::UDiv, BinaryOp::URem].map(|op| cx.ir.binary(op, slice.len, size));
        let start = cx.ir.binary(BinaryOp::Sub, slice.len, left);
        let chunks =
            Slice { first: slice.first.as_array(len), len: count, is_mutable: slice.is_mutable };
        return Ok(Value::Tuple(vec![
            Value::Slice(chunks),
            Value::Slice(cx.cut(&slice, start, left)?),
        ]));
    }
    let exists = cx.ir.compare(Comparison::ULe, size, slice.len);
    let mut first = array_if(cx, exists, &slice, len)?;
    if name.starts_with("split") {
        let left = cx.ir.binary(BinaryOp::Sub, slice.len, size);
        first = Value::Tuple(vec![first, Value::Slice(cx.cut_if(exists, &slice, size, left)?)]);
    }
    cx.option(exists, first)
}

fn pieces(cx: &mut Lowering, whole: Slice, name: &str, size: Scalar) -> Iter {
    let (zero, one) = (cx.ir.usize(0), cx.ir.usize(1));
    let has_size = cx.ir.compare(Comparison::Ne, size, zero);
    let noun = if name == "windows" { "window" } else { "chunk" };
    cx.check(has_size, &format!("{noun} size must be non-zero"), &[]);
    let (step, count) = if name == "windows" {
        let overlap = cx.ir.binary(BinaryOp::Sub, size, one);
        let end = cx.ir.binary(BinaryOp::UMax, whole.len, overlap);
        (one, cx.ir.binary(BinaryOp::Sub, end, overlap))
    } else {
        let mut count = cx.ir.binary(BinaryOp::UDiv, whole.len, size);
        if name == "chunks" {
            let left = cx.ir.binary(BinaryOp::URem, whole.len, size);
            let extra = cx.ir.binary(BinaryOp::UMin, left, one);
            count = cx.ir.binary(BinaryOp::Add, count, extra);
        }
        (size, count)
    };
    Iter::Pieces { whole, size, step, count, is_ragged: name == "chunks" }
}

fn search(cx: &mut Lowering, slice: Slice, name: &str, rest: &[Value]) -> Flow<Value> {
    let has_numbers =
        matches!(slice.first.ty, Type::Primitive(_)) || slice.first.ty.wide_sign().is_some();
    let describe = match name {
        "binary_search_by" => function!(slices::binary_search_by<fn(&u8) -> Ordering>),
        "partition_point" => function!(slices::partition_point<fn(&u8) -> bool>),
        "binary_search" => function!(slices::binary_search),
        "binary_search_by_key" => function!(slices::binary_search_by_key<fn(&u8) -> u8>),
        // The others would have to call a user's `==` or `<=`.
        _ if !has_numbers => return cx.no_method(name),
        "is_sorted" => function!(slices::is_sorted),
        "starts_with" => function!(slices::starts_with),
        "ends_with" => function!(slices::ends_with),
        "contains" => {
            let is_wanted =
                &mut |cx: &mut Lowering, item| compare::equal(cx, &item, &rest[0], None);
            return Iter::Elements(slice).search(cx, is_wanted).map(Value::from);
        }
        _ => return cx.no_method(name),
    };
    call::library(
        cx,
        describe,
        [Value::Slice(slice)].into_iter().chain(rest.iter().cloned()).collect(),
    )
}

fn change(cx: &mut Lowering, slice: &Slice, name: &str, rest: &[Value]) -> Flow<()> {
    let library = |cx: &mut Lowering, describe, numbers: &[Scalar]| {
        let arguments = numbers.iter().map(|&number| number.into());
        let arguments = [Value::Slice(slice.clone())].into_iter().chain(arguments).collect();
        call::library(cx, describe, arguments).map(drop)
    };
    match (name, rest) {
        ("copy_from_slice", [source]) => {
            let message = "copy_from_slice: source slice length ({}) does not match destination slice length ({})";
            copy(cx, slice, source, message)
        }
        ("clone_from_slice", [source]) => {
            impls::require_plain_clone(cx, &Value::Shared(slice.first.clone()))?;
            copy(cx, slice, source, "destination and source slices have different lengths")
        }
        ("fill", [value]) => {
            impls::require_plain_clone(cx, value)?;
            cx.repeat(slice.len, &mut |cx, index| {
                cx.nth(slice, index).and_then(|element| cx.store(&element, value))
            })
        }
        ("fill_with", [make]) => call::library(
            cx,
            function!(slices::fill_with<fn() -> u8>),
            vec![Value::Slice(slice.clone()), make.clone()],
        )
        .map(drop),
        ("swap_with_slice", [other]) => {
            let other = cx.slice_of(other)?;
            let agree = cx.ir.compare(Comparison::Eq, slice.len, other.len);
            cx.check(agree, "destination and source slices have different lengths", &[]);
            call::library(
                cx,
                function!(slices::swap_with_slice),
                [slice.clone(), other].map(Value::Slice).into(),
            )
            .map(drop)
        }
        ("swap", [a, b]) => {
            let (a, b) = (cx.scalar(a)?, cx.scalar(b)?);
            let (a, b) = (cx.checked_nth(slice, a)?, cx.checked_nth(slice, b)?);
            array::swap(cx, &a, &b)
        }
        ("reverse", _) => library(cx, function!(slices::reverse), &[]),
        ("rotate_left" | "rotate_right", [count]) => {
            let (mut mid, is_left) = (cx.scalar(count)?, name == "rotate_left");
            let is_within = cx.ir.compare(Comparison::ULe, mid, slice.len);
            let parameter = if is_left { "mid" } else { "k" };
            cx.check(is_within, &format!("assertion failed: {parameter} <= self.len()"), &[]);
            if !is_left {
                mid = cx.ir.binary(BinaryOp::Sub, slice.len, mid);
            }
            library(cx, function!(slices::rotate_left), &[mid])
        }
        ("copy_within", [from, to]) if let Some(from) = cx.bounds(from)? => {
            let (to, (from, count)) = (cx.scalar(to)?, cx.checked_range(from, slice.len));
            let last = cx.ir.binary(BinaryOp::Sub, slice.len, count);
            let fits = cx.ir.compare(Comparison::ULe, to, last);
            cx.check(fits, "dest is out of bounds", &[]);
            library(cx, function!(slices::copy_within), &[from, count, to])
        }
        _ if name.starts_with("sort") => sort(cx, slice, name, rest.first()),
        _ => cx.no_method(name),
    }
}

fn copy(cx: &mut Lowering, target: &Slice, source: &Value, message: &str) -> Flow<()> {
    let source = cx.slice_of(source)?;
    let agree = cx.ir.compare(Comparison::Eq, source.len, target.len);
    cx.check(agree, message, &[source.len, target.len]);
    let count = if cx.ir.known(source.len).is_some() { source.len } else { target.len };
    cx.repeat(count, &mut |cx, index| {
        let (to, from) = (cx.nth(target, index)?, cx.nth(&source, index)?);
        cx.store(&to, &Value::Shared(from))
    })
}

/// `try_into` an array of `len` elements, or a reference to one, as `form` says.
pub(in crate::lower) fn try_into_array(
    cx: &mut Lowering,
    items: &Value,
    len: usize,
    form: Form,
) -> Flow<Value> {
    let (slice, size) = (cx.slice_of(items)?, cx.ir.usize(len));
    let slice = if form.passing() == Passing::Exclusive { slice } else { slice.shared() };
    let fits = cx.ir.compare(Comparison::Eq, slice.len, size);
    let array = array_if(cx, fits, &slice, len)?;
    option::result(cx, fits, array, Value::UNIT)
}
