//! The built-in methods and functions, by the kind of their receiver.

pub(super) mod array;
pub(super) mod atomic;
pub(super) mod compare;
mod estimate;
pub(super) mod float;
pub(super) mod half;
mod int;
pub(super) mod item;
pub(super) mod option;
mod slice;
pub(super) mod team;
pub(super) mod wide;

use syclone_ir::{BinaryOp, Instruction};
use syclone_syntax::BinaryOp as Op;

use super::builder::Scalar;
use super::call::is_atomic_update;
use super::iterator::each;
use super::place::Place;
use super::type_name::{is_mutable_reference, top_level_pieces};
use super::value::{Value, pointee_type};
use super::{Flow, Lowering, call, operator, reduction};
use crate::DeviceType;
use crate::data::{Primitive, Type};
use crate::memory::Ordered;

/// The receiver, if there is one, is the first argument.
pub(super) fn call(
    cx: &mut Lowering,
    name: &str,
    arguments: &[Value],
    result: Option<&Type>,
) -> Flow<Value> {
    match (name, arguments, result) {
        ("default", [], Some(ty)) => return Ok(cx.zeros(ty)),
        ("transmute", [value], Some(ty)) => return transmute(cx, value, ty),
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
        ("try_from" | "try_into", [value], Some(array @ Type::Array(..))) => {
            return slice::try_into_array(cx, value, array);
        }
        ("min" | "max" | "clamp", [_, .., other @ Value::Exclusive(_)], _) => {
            cx.type_of(other)?;
        }
        ("clone", [value], _) => return cx.dereference(value.clone()),
        ("from_bits", [bits], _) => {
            return cx.scalar(bits).map(|bits| cx.ir.reinterpret(bits).into());
        }
        (_, [bytes], Some(Type::Primitive(ty))) if name.starts_with("from_") => {
            return join_bytes(cx, bytes, *ty, name == "from_be_bytes");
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
        (Value::Iter(iter), ..) => each::method(cx, iter, name, rest, result),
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
        (Some(Type::Primitive(_)), _)
            if is_atomic_update(name) || matches!(name, "load" | "store" | "swap") =>
        {
            cx.refuse("an atomic method needs the element itself, as in `y[i].fetch_add(..)`")
        }
        (Some(Type::Primitive(_)), _) => {
            let scalar = cx.scalar(receiver)?;
            number_method(cx, scalar, name, rest)
        }
        (Some(Type::Array(..)), _) => slice::method(cx, receiver, name, rest),
        // A user's enum can be an `Iterator`, whose methods have some of these names.
        (Some(Type::Enum(ty)), _) if matches!(ty.parts.name, "Option" | "Result") => {
            option::method(cx, receiver, name, rest)
        }
        (Some(ty), _) if ty == std::cmp::Ordering::data_type() => {
            option::ordering_method(cx, receiver, name, rest)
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
        ("cmp", &[b]) => return Ok(ordering(cx, a, b)),
        ("partial_cmp", &[b]) => {
            let (at_most, at_least) = (cx.ir.relation(Op::Le, a, b), cx.ir.relation(Op::Ge, a, b));
            let (is_ordered, ordering) = (cx.ir.or(at_most, at_least), ordering(cx, a, b));
            return cx.option(is_ordered, ordering);
        }
        ("to_le_bytes" | "to_ne_bytes" | "to_be_bytes", _) => {
            return Ok(split_bytes(cx, a, name == "to_be_bytes"));
        }
        _ if a.ty.ir.is_float() => return float::method(cx, name, a, rest),
        (_, others) => return int::method(cx, name, a, others),
    };
    Ok(result.into())
}

/// Through private memory, which the optimiser removes where it can.
fn transmute(cx: &mut Lowering, value: &Value, to: &Type) -> Flow<Value> {
    let from = cx.type_of(value)?;
    if !from.is_native() || !to.is_native() || from.bytes() != to.bytes() {
        return cx.refuse("`transmute` needs types that a buffer can hold, whose layout is known");
    }
    let storage =
        cx.allocate_bytes(if from.align() > to.align() { from.clone() } else { to.clone() })?;
    let memory = storage.whole_memory().expect("it has just been allocated");
    cx.store(&Place::at_start(from, memory), value)?;
    cx.load(&Place::at_start(to.clone(), memory))
}

/// `a.cmp(&b)`.
fn ordering(cx: &mut Lowering, a: Scalar, b: Scalar) -> Value {
    let [greater, at_least] = [Op::Gt, Op::Ge].map(|op| {
        let holds = cx.ir.relation(op, a, b);
        cx.ir.cast_scalar(holds, Primitive::U32)
    });
    let tag = cx.ir.binary(BinaryOp::Add, greater, at_least);
    cx.variant(&std::cmp::Ordering::data_type(), tag, 0, Vec::new())
}

fn split_bytes(cx: &mut Lowering, a: Scalar, big_endian: bool) -> Value {
    let bits = if a.ty.ir.is_float() { cx.ir.reinterpret(a) } else { a };
    let byte = |at| {
        let shifted = cx.ir.with(BinaryOp::UShr, bits, 8 * i64::from(at));
        cx.ir.cast_scalar(shifted, Primitive::unsigned(syclone_ir::Type::I8)).into()
    };
    let mut bytes: Vec<_> = (0..a.ty.ir.bytes()).map(byte).collect();
    if big_endian {
        bytes.reverse();
    }
    Value::array_of(u8::data_type(), bytes)
}

fn join_bytes(cx: &mut Lowering, bytes: &Value, ty: Primitive, big_endian: bool) -> Flow<Value> {
    let mut parts = Vec::new();
    cx.flatten(bytes, &mut parts)?;
    if big_endian {
        parts.reverse();
    }
    let mut bits = cx.ir.bits(ty.as_bits(), 0);
    for (at, part) in (0..).zip(parts) {
        let part = cx.ir.cast_scalar(part, bits.ty);
        let part = cx.ir.with(BinaryOp::Shl, part, 8 * at);
        bits = cx.ir.or(bits, part);
    }
    Ok(if ty.ir.is_float() { cx.ir.reinterpret(bits) } else { bits.signed(ty.signed) }.into())
}

/// A free function of std, by the path that `type_name` gives it.
pub(super) fn std_function(cx: &mut Lowering, path: &str, arguments: &[Value]) -> Flow<Value> {
    let (function, generics) = path.split_once('<').unwrap_or((path, ""));
    match (function.rsplit("::").next().unwrap_or(""), arguments) {
        (name @ ("min" | "max"), _) if function.starts_with("core::cmp::") => {
            call(cx, name, arguments, None)
        }
        ("swap" | "replace", _)
            if is_mutable_reference(generics)
                || (generics.starts_with('&') && arguments.iter().any(Value::is_twice_removed)) =>
        {
            cx.refuse_change()
        }
        ("swap", [Value::Exclusive(a), Value::Exclusive(b)]) => {
            array::swap(cx, a, b).map(|()| Value::UNIT)
        }
        ("replace", [Value::Exclusive(place), new]) => {
            let old = cx.load(place)?;
            cx.store(place, new).map(|()| old)
        }
        ("from_fn", [element]) if function.starts_with("core::array::") => {
            // Its generic arguments are the element, the length and the closure.
            let len = top_level_pieces(generics).nth(1).and_then(|len| len.trim().parse().ok());
            let Some(len) = len else { return cx.unsupported("this use of `from_fn`") };
            array::generate(cx, len, &mut |cx, index| call::apply(cx, element, vec![index.into()]))
        }
        ("fence", [order]) => {
            atomic::check_order(cx, Ordered::Fence, order)?;
            let order = atomic::memory_order(cx, order)?;
            cx.ir.push(Instruction::Fence(order));
            Ok(Value::UNIT)
        }
        _ => cx.unsupported(&format!("this use of `{function}`")),
    }
}
