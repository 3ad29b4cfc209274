//! Makes arrays.

use std::sync::Arc;

use syclone_ir::BinaryOp;

use crate::data::Type;
use crate::lower::builder::Scalar;
use crate::lower::place::{MAX_LOOSE, Place};
use crate::lower::value::Value;
use crate::lower::{Flow, Lowering, Stop, call, gather};

/// Short arrays of short arrays are made by a loop, once they hold more primitives than this.
const MAX_UNROLLED: usize = 256;

/// Where an array lies, which may be a new copy.
pub(in crate::lower) fn array_place(cx: &mut Lowering, array: &Value) -> Flow<Place> {
    match array {
        Value::Shared(place) | Value::Exclusive(place) => Ok(place.clone()),
        other => cx.materialise(other),
    }
}

pub(super) fn swap(cx: &mut Lowering, a: &Place, b: &Place) -> Flow<()> {
    let (first, second) = (cx.load(a)?, cx.load(b)?);
    cx.store(a, &second)?;
    cx.store(b, &first)
}

/// The array of `element(0)`, `element(1)` and so on.
pub(super) fn generate(
    cx: &mut Lowering,
    len: usize,
    element: &mut dyn FnMut(&mut Lowering, Scalar) -> Flow<Value>,
) -> Flow<Value> {
    if len == 0 {
        // Only its code tells the type of an element, so that is made and thrown away.
        let (_, ty) = cx.nested(&mut |cx| {
            let index = cx.ir.usize(0);
            element(cx, index).and_then(|value| cx.type_of(&value))
        })?;
        return ty.map_or_else(|| cx.array(Vec::new()), |ty| Ok(Value::array_of(ty, Vec::new())));
    }
    if len > MAX_LOOSE {
        return generate_from(cx, 0, len, element).map(Value::Shared);
    }
    let zero = cx.ir.usize(0);
    let first = element(cx, zero)?;
    if len > 1
        && first.data_type().is_some_and(|ty| ty.has_array() && ty.leaves() * len > MAX_UNROLLED)
    {
        let array = generate_from(cx, 1, len, element)?;
        return cx.store(&array.part(0), &first).map(|()| Value::Shared(array));
    }
    let mut elements = vec![first];
    for at in 1..len {
        let index = cx.ir.usize(at);
        elements.push(element(cx, index)?);
    }
    cx.array(elements)
}

/// A new array, which a loop fills from `start` on.
fn generate_from(
    cx: &mut Lowering,
    start: usize,
    len: usize,
    element: &mut dyn FnMut(&mut Lowering, Scalar) -> Flow<Value>,
) -> Flow<Place> {
    let (count, mut array) = (cx.ir.usize(len - start), None);
    cx.repeat(count, &mut |cx, index| {
        let index = cx.ir.with(BinaryOp::Add, index, start as i64);
        let value = element(cx, index)?;
        let array = array.insert(cx.allocate(Type::Array(Arc::new(cx.type_of(&value)?), len))?);
        let place = cx.element(array, index)?;
        cx.store(&place, &value)
    })?;
    array.ok_or(Stop::Diverged)
}

/// `array.map(function)`.
pub(super) fn map(cx: &mut Lowering, array: &Value, function: &Value) -> Flow<Value> {
    if let Value::Compound(ty, parts) = array
        && ty.is_open()
    {
        let mapped =
            gather(parts.iter().map(|part| call::apply(cx, function, vec![part.clone()])))?;
        return cx.array(mapped);
    }
    // The closure may change the original.
    let copy = cx.materialise(array)?;
    generate(cx, copy.ty.len(), &mut |cx, index| {
        let element = cx.element(&copy, index).and_then(|element| cx.load(&element))?;
        call::apply(cx, function, vec![element])
    })
}
