//! Values as their bytes.

use syclone_ir::{self as ir, BinaryOp};

use crate::data::{Flat, Primitive, Type};
use crate::lower::builder::Scalar;
use crate::lower::place::Place;
use crate::lower::value::Value;
use crate::lower::{Flow, Lowering};

/// Through private memory, which the optimiser removes where it can.
pub(super) fn transmute(cx: &mut Lowering, value: &Value, to: &Type) -> Flow<Value> {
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

/// The bytes of a number, whose lowest word comes first.
pub(super) fn split(cx: &mut Lowering, words: &[Scalar], big_endian: bool) -> Value {
    let mut bytes = Vec::new();
    for &word in words {
        let bits = if word.ty.ir.is_float() { cx.ir.reinterpret(word) } else { word };
        for at in 0..word.ty.ir.bytes() {
            let shifted = cx.ir.with(BinaryOp::UShr, bits, 8 * i64::from(at));
            bytes.push(cx.ir.cast_scalar(shifted, Primitive::unsigned(ir::Type::I8)).into());
        }
    }
    if big_endian {
        bytes.reverse();
    }
    Value::array_of(u8::data_type(), bytes)
}

/// The number that has those bytes.
pub(super) fn join(cx: &mut Lowering, bytes: &Value, ty: &Type, big_endian: bool) -> Flow<Value> {
    let mut parts = Vec::new();
    cx.flatten(bytes, &mut parts)?;
    if big_endian {
        parts.reverse();
    }
    let mut parts = parts.into_iter();
    Ok(cx.assemble(ty, &mut |cx, word| {
        let mut bits = cx.ir.bits(word.as_bits(), 0);
        for (at, part) in (0..i64::from(word.ir.bytes())).zip(&mut parts) {
            let part = cx.ir.cast_scalar(part, bits.ty);
            let part = cx.ir.with(BinaryOp::Shl, part, 8 * at);
            bits = cx.ir.or(bits, part);
        }
        if word.ir.is_float() { cx.ir.reinterpret(bits) } else { bits.signed(word.signed) }
    }))
}
