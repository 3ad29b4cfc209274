//! The free functions of std, and of syclone, that are built in.

use std::rc::Rc;

use syclone_ir::Instruction;

use super::{array, atomic, order};
use crate::lower::callee::Callee;
use crate::lower::iterator::{Iter, each};
use crate::lower::value::Value;
use crate::lower::{Flow, Lowering, call, impls};
use crate::memory::Ordered;

pub(in crate::lower) fn function(
    cx: &mut Lowering,
    callee: &Callee,
    arguments: &[Value],
) -> Flow<Value> {
    let iterator = |iter| Ok(Value::Iter(Rc::new(iter)));
    match (callee.std_name(), arguments) {
        (("cmp", name @ ("min" | "max")), _) => order::method(cx, name, arguments, false),
        (("mem", "drop"), _) => Ok(Value::UNIT),
        (("hint", "black_box") | ("convert", "identity"), [value]) => Ok(value.clone()),
        // A kernel has no raw pointer, so this is a reference.
        (("ptr", "read_volatile"), [reference]) => cx.dereference(reference.clone()),
        (("mem", "swap"), [a, b]) => {
            let (a, b) = (to_depth_of(cx, a, b)?, to_depth_of(cx, b, a)?);
            let second = cx.dereference(b.clone())?;
            let first = replace(cx, &a, &second)?;
            cx.store_through(&b, &first).map(|()| Value::UNIT)
        }
        (("mem", "replace"), [target, new]) => replace(cx, target, new),
        (("iter", "zip"), [a, b]) => {
            iterator(Iter::Zip(each::iterator(cx, a.clone())?, each::iterator(cx, b.clone())?))
        }
        (("iter", "once"), [item]) => iterator(Iter::Values(vec![item.clone()])),
        (("iter", "repeat"), [item]) => {
            impls::require_plain_clone(cx, item)?;
            let endless = Iter::Range { start: cx.ir.usize(0), end: None, inclusive: false };
            iterator(Iter::Replaced(Rc::new(endless), item.clone()))
        }
        ((_, "fence"), [order]) => {
            atomic::check_order(cx, Ordered::Fence, order)?;
            let order = atomic::memory_order(cx, order)?;
            cx.ir.push(Instruction::Fence(order));
            Ok(Value::UNIT)
        }
        _ => unsupported(cx, callee),
    }
}

/// Rust coerces a `&mut` to a `&mut` if the other argument of `swap` has only one.
fn to_depth_of(cx: &mut Lowering, own: &Value, other: &Value) -> Flow<Value> {
    let depth = |value: &Value| if let Value::Lent(holder) = value { holder.depth() } else { 0 };
    match own {
        Value::Lent(holder) if depth(own) > depth(other) && cx.holds_indirectly(holder) => {
            match cx.held(holder)? {
                inner if inner.is_mutable_reference() => to_depth_of(cx, &inner, other),
                _ => Ok(own.clone()),
            }
        }
        _ => Ok(own.clone()),
    }
}

/// `mem::replace`.
pub(in crate::lower) fn replace(cx: &mut Lowering, target: &Value, new: &Value) -> Flow<Value> {
    let old = cx.dereference(target.clone())?;
    cx.store_through(target, new).map(|()| old)
}

/// `array::from_fn`.
pub(in crate::lower) fn from_fn(
    cx: &mut Lowering,
    callee: &Callee,
    len: usize,
    arguments: &[Value],
) -> Flow<Value> {
    let (("array", "from_fn"), [element]) = (callee.std_name(), arguments) else {
        return unsupported(cx, callee);
    };
    array::generate(cx, len, &mut |cx, index| call::apply(cx, element, vec![index.into()]))
}

fn unsupported<T>(cx: &Lowering, callee: &Callee) -> Flow<T> {
    cx.unsupported(&format!("this use of `{}`", callee.path.unwrap_or(&callee.name)))
}
