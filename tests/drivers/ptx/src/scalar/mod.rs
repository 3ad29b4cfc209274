//! The meaning of the instructions that compute a register from others.
//!
//! A function may leave bits above its result's width, which the machine cuts off. It also runs on
//! the stale registers of idle lanes, so it must not panic on any input.

mod convert;
mod estimate;
mod float;
mod integer;

use crate::step::{Lanewise, Space, Update};
use crate::types::{Kind, Ty};

pub(crate) struct Scalar {
    pub result: Ty,
    pub operands: Vec<Ty>,
    /// Whether registers may be wider than these types.
    pub relaxed: bool,
    pub function: Lanewise,
}

impl Scalar {
    pub fn new(
        result: Ty,
        operands: &[Ty],
        function: impl Fn(u64, u64, u64) -> u64 + Send + Sync + 'static,
    ) -> Self {
        Self { result, operands: operands.to_vec(), relaxed: false, function: lanewise(function) }
    }
}

pub(crate) fn lanewise(
    function: impl Fn(u64, u64, u64) -> u64 + Send + Sync + 'static,
) -> Lanewise {
    Box::new(move |[a, b, c], lanes, result| {
        for lane in lanes.start..lanes.end.min(result.len()) {
            result[lane] = function(a[lane], b[lane], c[lane]);
        }
    })
}

/// The instruction whose opcode has these parts.
pub(crate) fn named(parts: &[&str]) -> Option<Scalar> {
    if let Some(scalar) = convert::half(parts) {
        return Some(scalar);
    }
    let (ty, name) = parts.split_last()?;
    let ty = Ty::named(ty)?;
    match name {
        ["cvt", modifiers @ .., to] => convert::named(modifiers, Ty::named(to)?, ty),
        _ if ty.bits == 8 => None,
        ["cvta", "global"] | ["cvta", "to", "global"] if ty == Ty::U64 => {
            Some(Scalar::new(ty, &[ty], |address, _, _| address))
        }
        ["selp"] if ty != Ty::PRED => {
            Some(Scalar::new(ty, &[ty, ty, Ty::PRED], |a, b, p| if p != 0 { a } else { b }))
        }
        _ if ty == Ty::F32 => float::single(name),
        _ if ty == Ty::F64 => float::double(name),
        _ if ty.is_integer() => integer::arithmetic(name, ty),
        _ => integer::logic(name, ty),
    }
}

/// What `atom` and `red` do to memory.
pub(crate) fn atomic(operation: &str, ty: Ty, space: Space) -> Option<Update> {
    if ty.bits < 32 {
        return None;
    }
    Some(match (operation, ty.kind) {
        ("and", Kind::Bits) => Box::new(|old, b, _| old & b),
        ("or", Kind::Bits) => Box::new(|old, b, _| old | b),
        ("xor", Kind::Bits) => Box::new(|old, b, _| old ^ b),
        ("exch", Kind::Bits) => Box::new(|_, b, _| b),
        ("cas", Kind::Bits) => Box::new(|old, b, c| if old == b { c } else { old }),
        ("add", Kind::Signed) if ty.bits == 64 => return None,
        ("add", Kind::Signed | Kind::Unsigned) => Box::new(|old, b, _| old.wrapping_add(b)),
        ("min", Kind::Signed | Kind::Unsigned) => {
            Box::new(move |old, b, _| ty.number(old).min(ty.number(b)) as u64)
        }
        ("max", Kind::Signed | Kind::Unsigned) => {
            Box::new(move |old, b, _| ty.number(old).max(ty.number(b)) as u64)
        }
        ("add", Kind::Float) => float::atomic_add(ty, space),
        _ => return None,
    })
}
