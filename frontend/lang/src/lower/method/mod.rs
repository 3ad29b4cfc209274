//! The built-in methods and functions, by the kind of their receiver.

pub(super) mod array;
pub(super) mod atomic;
mod bytes;
pub(super) mod compare;
mod estimate;
pub(super) mod float;
pub(super) mod free;
pub(super) mod half;
mod int;
pub(super) mod item;
pub(super) mod option;
pub(super) mod order;
pub(super) mod slice;
pub(super) mod team;
pub(super) mod wide;

use syclone_ir::BinaryOp;
use syclone_syntax::BinaryOp as Op;

use super::builder::Scalar;
use super::iterator::{self, each};
use super::value::{Value, pointee_type};
use super::{Flow, Lowering, call, impls, operator, reduction};
use crate::data::{Kind, Primitive, Trait, Type};
use crate::library::ascii;

/// The receiver, if there is one, is the first argument.
pub(super) fn call(
    cx: &mut Lowering,
    name: &str,
    arguments: &[Value],
    result: Option<&Type>,
) -> Flow<Value> {
    match (name, arguments, result) {
        ("default", [], Some(ty)) => return Ok(cx.zeros(ty)),
        ("transmute", [value], Some(ty)) => return bytes::transmute(cx, value, ty),
        ("min_value" | "max_value", [], Some(Type::Primitive(ty))) => {
            return Ok(cx.ir.bounds(*ty)[usize::from(name == "max_value")].into());
        }
        (_, [value], Some(ty)) if let Some(format) = half::format_of(ty) => {
            return half::make(cx, (ty, format), name, value);
        }
        ("from" | "into", [value], Some(ty)) if let Some(wider) = half::widened(cx, value)? => {
            return operator::cast(cx, &wider.into(), ty);
        }
        ("from" | "into" | "cast", [value], Some(ty)) => return operator::cast(cx, value, ty),
        ("from" | "into", [value], None) => return cx.dereference(value.clone()),
        ("try_from" | "try_into", [value], Some(Type::Primitive(ty))) => {
            return cx.scalar(value).and_then(|value| int::try_convert(cx, value, *ty));
        }
        ("from_bits", [bits], _) => {
            return cx.scalar(bits).map(|bits| cx.ir.reinterpret(bits).into());
        }
        ("from_le_bytes" | "from_ne_bytes" | "from_be_bytes", [bytes], Some(ty)) => {
            return bytes::join(cx, bytes, ty, name == "from_be_bytes");
        }
        _ => {}
    }
    let Some((receiver, rest)) = arguments.split_first() else { return cx.no_method(name) };
    match (receiver, name, rest, result) {
        (Value::Memory(_) | Value::Memories(_), "row" | "row_mut", [row], _) => {
            let row = cx.scalar(row)?;
            cx.slice_of_memory(receiver, Some(row), name == "row_mut").map(Value::Slice)
        }
        (Value::Slice(_), ..) => slice::method(cx, receiver, name, rest),
        (Value::Memory(memory), ..) => Ok(memory_method(cx, memory.shape.clone(), name)),
        (Value::Memories(choice), ..) => {
            let shape = cx.chosen_shape(choice);
            Ok(memory_method(cx, shape, name))
        }
        (Value::Item, ..) => item::method(cx, name),
        (Value::Team(team), ..) => team::method(cx, *team, name, rest),
        (Value::Reducer(index), _, [value], _) => {
            reduction::accumulate(cx, *index, value.clone()).map(|()| Value::UNIT)
        }
        (Value::Kernel(kernel), _, [input], _) => call::invoke_kernel(cx, kernel, input.clone()),
        (Value::Iter(iter), ..) => each::method(cx, iter, name, rest),
        (_, "identity", [], Some(ty)) if reduction::is_operator(receiver) => {
            reduction::identity(cx, receiver, ty)
        }
        (_, "combine", [a, b], _) if reduction::is_operator(receiver) => {
            reduction::combine(cx, receiver, a.clone(), b.clone())
        }
        _ => data_method(cx, receiver, name, rest),
    }
}

fn memory_method(cx: &mut Lowering, shape: Vec<Scalar>, name: &str) -> Value {
    if name == "shape" {
        return Value::usizes(shape);
    }
    let len = shape[1..].iter().fold(shape[0], |len, next| cx.ir.binary(BinaryOp::Mul, len, *next));
    if name == "len" { len } else { cx.ir.is(len, 0) }.into()
}

fn data_method(cx: &mut Lowering, receiver: &Value, name: &str, rest: &[Value]) -> Flow<Value> {
    if let Some(wider) = half::widened(cx, receiver)? {
        return half::method(cx, receiver, wider, name);
    }
    if let Some(wide) = wide::of(cx, receiver)? {
        return wide::method(cx, wide, name, rest);
    }
    match (pointee_type(receiver), receiver) {
        (Some(Type::Primitive(_)), Value::Exclusive(place)) if cx.is_in_memory(place) => {
            atomic::method(cx, place, name, rest)
        }
        (Some(Type::Primitive(_)), _) if call::is_atomic(name) => {
            cx.refuse("an atomic method needs the element itself, as in `y[i].fetch_add(..)`")
        }
        (Some(Type::Primitive(_)), _) => {
            let scalar = cx.scalar(receiver)?;
            number_method(cx, scalar, name, rest)
        }
        (Some(Type::Array(..)), _) => slice::method(cx, receiver, name, rest),
        (Some(ty), _) if matches!(ty.kind(), Kind::Option | Kind::Result) => {
            option::method(cx, receiver, name, rest)
        }
        (Some(ty), _) if ty.kind() == Kind::Ordering => {
            option::ordering_method(cx, receiver, name, rest)
        }
        (Some(ty), _) if iterator::is_iterator(&ty) => each::iterator(cx, receiver.clone())
            .and_then(|iter| each::method(cx, &iter, name, rest)),
        (Some(ty), _) if ty.kind() == Kind::Derived => {
            match syclone_syntax::builtins::of_iterators(name) {
                Some(_) => impls::require(cx, &ty, Trait::Iterator, "Iterator"),
                None => impls::require(cx, &ty, Trait::Deref, "Deref"),
            }
            .and_then(|_| cx.no_method(name))
        }
        _ => cx.no_method(name),
    }
}

fn number_method(cx: &mut Lowering, a: Scalar, name: &str, rest: &[Value]) -> Flow<Value> {
    if a.ty == Primitive::BOOL {
        return option::bool_method(cx, a, name, rest);
    }
    let result = match (name, &cx.scalars(rest)?[..]) {
        ("min", &[b]) => cx.ir.binary(a.pick(BinaryOp::FMin, BinaryOp::SMin, BinaryOp::UMin), a, b),
        ("max", &[b]) => cx.ir.binary(a.pick(BinaryOp::FMax, BinaryOp::SMax, BinaryOp::UMax), a, b),
        ("clamp", &[least, greatest]) => {
            let ordered = cx.ir.relation(Op::Le, least, greatest);
            let cause = a.pick("min > max, or either was NaN", "min > max", "min > max");
            cx.check(ordered, &format!("{cause}. min = {{}}, max = {{}}"), &[least, greatest]);
            let (below, above) =
                (cx.ir.relation(Op::Lt, a, least), cx.ir.relation(Op::Gt, a, greatest));
            let upper = cx.ir.select(above, greatest, a);
            cx.ir.select(below, least, upper)
        }
        ("to_le_bytes" | "to_ne_bytes" | "to_be_bytes", _) => {
            return Ok(bytes::split(cx, &[a], name == "to_be_bytes"));
        }
        _ if let Some(function) = ascii::find(name) => {
            let code = cx.ir.cast_scalar(a, Primitive::U32);
            let result =
                call::library(cx, function, vec![code.into()]).and_then(|it| cx.scalar(&it))?;
            if result.ty == Primitive::BOOL { result } else { cx.ir.cast_scalar(result, a.ty) }
        }
        _ if a.ty.ir.is_float() => return float::method(cx, name, a, rest),
        (_, others) => return int::method(cx, name, a, others),
    };
    Ok(result.into())
}
