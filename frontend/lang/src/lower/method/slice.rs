//! The methods of slices and arrays.

use std::cmp::Ordering;
use std::rc::Rc;

use syclone_ir::{BinaryOp, Comparison};
use syclone_syntax::BinaryOp as Op;
use syclone_syntax::builtins::{self, Passing};

use super::{array, compare, option};
use crate::data::Type;
use crate::library::{function, slices};
use crate::lower::builder::Scalar;
use crate::lower::iterator::{Iter, each};
use crate::lower::slice::{Bounds, Slice};
use crate::lower::value::{Value, pointee_type};
use crate::lower::{Flow, Lowering, call, control, operator};

/// An insertion sort, which is stable and has no index that depends on the data.
fn sort(cx: &mut Lowering, slice: &Slice, name: &str, function: Option<&Value>) -> Flow<()> {
    cx.repeat(slice.len, &mut |cx, sorted| {
        cx.repeat(sorted, &mut |cx, step| {
            let right = cx.ir.binary(BinaryOp::Sub, sorted, step);
            let left = cx.ir.with(BinaryOp::Sub, right, 1);
            let (left, right) = (cx.nth(slice, left)?, cx.nth(slice, right)?);
            let (a, b) = (cx.load(&left)?, cx.load(&right)?);
            let swaps = match function {
                Some(key) if name.ends_with("by_key") => {
                    let (b, a) = (
                        call::apply(cx, key, vec![b.clone()])?,
                        call::apply(cx, key, vec![a.clone()])?,
                    );
                    operator::arithmetic(cx, Op::Lt, &b, &a).and_then(|less| cx.scalar(&less))?
                }
                Some(compare) => {
                    let order = call::apply(cx, compare, vec![b.clone(), a.clone()])?;
                    operator::ordering_is(cx, Op::Lt, &order)?
                }
                None => {
                    operator::arithmetic(cx, Op::Lt, &b, &a).and_then(|less| cx.scalar(&less))?
                }
            };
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
        ("as_slice", ..) => return Ok(receiver.clone()),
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
        ("split_at", [mid]) => {
            let mid = cx.scalar(mid)?;
            let is_within = cx.ir.compare(Comparison::ULe, mid, slice.len);
            cx.check(is_within, "mid > len", &[]);
            let after = cx.ir.binary(BinaryOp::Sub, slice.len, mid);
            let parts = [cx.cut(&slice, zero, mid)?, cx.cut(&slice, mid, after)?];
            Ok(Value::Tuple(parts.map(Value::Slice).into()))
        }
        // They are checked all the same, unless the kernel's checks are off.
        ("get_unchecked", [range]) if let Some(bounds) = Bounds::of(range) => {
            let (start, len) = cx.checked_range(bounds, slice.len);
            cx.cut(&slice, start, len).map(Value::Slice)
        }
        ("get_unchecked", [index]) => {
            let index = cx.scalar(index)?;
            cx.checked_nth(&slice, index).map(|element| slice.reference(element))
        }
        ("get", [range]) if let Some(bounds) = Bounds::of(range) => cx.try_cut(&slice, bounds),
        ("get", [index]) => {
            let index = cx.scalar(index)?;
            let exists = cx.ir.compare(Comparison::ULt, index, slice.len);
            // Where some element is sure to exist, no branch is needed.
            let element = if cx.ir.known(slice.len) > Some(0) {
                let index = cx.ir.select(exists, index, zero);
                cx.nth(&slice, index).and_then(|element| cx.load(&element))?
            } else {
                cx.nth_if(exists, &slice, index)?
            };
            cx.option(exists, element)
        }
        ("first" | "last" | "split_first" | "split_last", _) => {
            let exists = cx.ir.compare(Comparison::Ne, slice.len, zero);
            let others = cx.ir.binary(BinaryOp::Sub, slice.len, one);
            let (own, start) = if name.ends_with("first") { (zero, one) } else { (others, zero) };
            let element = cx.nth_if(exists, &slice, own)?;
            if !name.starts_with("split") {
                return cx.option(exists, element);
            }
            let others = Value::Slice(cx.cut_if(exists, &slice, start, others)?);
            Ok(cx.option_of_slices(exists, Value::Tuple(vec![element, others])))
        }
        _ => search(cx, slice, name, rest),
    }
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
    let ([argument], has_numbers) = (rest, matches!(slice.first.ty, Type::Primitive(_))) else {
        return cx.no_method(name);
    };
    let describe = match name {
        "binary_search_by" => function!(slices::binary_search_by<fn(&u8) -> Ordering>),
        "partition_point" => function!(slices::partition_point<fn(&u8) -> bool>),
        // The others would have to call a user's `==` or `cmp`.
        _ if !has_numbers => return cx.no_method(name),
        "binary_search" => function!(slices::binary_search),
        "starts_with" => function!(slices::starts_with),
        "ends_with" => function!(slices::ends_with),
        "contains" => {
            let is_wanted =
                &mut |cx: &mut Lowering, item| compare::equal(cx, &item, argument, None);
            return Iter::Elements(slice).search(cx, is_wanted).map(Value::from);
        }
        _ => return cx.no_method(name),
    };
    call::library(cx, describe, vec![Value::Slice(slice), argument.clone()])
}

fn change(cx: &mut Lowering, slice: &Slice, name: &str, rest: &[Value]) -> Flow<()> {
    let library = |cx: &mut Lowering, describe, numbers: &[Scalar]| {
        let arguments = numbers.iter().map(|&number| number.into());
        let arguments = [Value::Slice(slice.clone())].into_iter().chain(arguments).collect();
        call::library(cx, describe, arguments).map(drop)
    };
    match (name, rest) {
        ("copy_from_slice", [source]) => copy(cx, slice, source),
        ("fill", [value]) => cx.repeat(slice.len, &mut |cx, index| {
            cx.nth(slice, index).and_then(|element| cx.store(&element, value))
        }),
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
        ("copy_within", [from, to]) if let Some(from) = Bounds::of(from) => {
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

fn copy(cx: &mut Lowering, target: &Slice, source: &Value) -> Flow<()> {
    let source = cx.slice_of(source)?;
    let agree = cx.ir.compare(Comparison::Eq, source.len, target.len);
    let message =
        "copy_from_slice: source slice length ({}) does not match destination slice length ({})";
    cx.check(agree, message, &[source.len, target.len]);
    let count = if cx.ir.known(source.len).is_some() { source.len } else { target.len };
    cx.repeat(count, &mut |cx, index| {
        let (to, from) = (cx.nth(target, index)?, cx.nth(&source, index)?);
        cx.store(&to, &Value::Shared(from))
    })
}

/// `try_into` an array, or a reference to one.
pub(super) fn try_into_array(cx: &mut Lowering, slice: &Value, array: &Type) -> Flow<Value> {
    let (slice, len) = (cx.slice_of(slice)?, cx.ir.usize(array.len()));
    let fits = cx.ir.compare(Comparison::Eq, slice.len, len);
    let copy = control::either(cx, fits, &mut |cx, fits| match fits {
        true => cx.load(&slice.first.as_array(array.len())),
        false => cx.allocate(array.clone()).map(Value::Shared),
    })?;
    option::result(cx, fits, copy, Value::UNIT)
}
