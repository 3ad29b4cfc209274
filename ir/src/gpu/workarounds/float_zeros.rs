//! Keeps Mesa's optimiser from knowing that a float is zero.
//!
//! It takes `x * 0.0` for zero though `x` may be a NaN, and `0.0 - x` for `-x` though `x` may be
//! zero. It can work a zero out from other constants once it has unrolled a loop, so every float
//! that is not worked out from other floats starts as an opaque copy.

use super::opaque::Opaque;
use crate::BinaryOp::{FDiv, FastDiv};
use crate::Conversion::{Bitcast, SignedToFloat, UnsignedToFloat};
use crate::builder::Emit;
use crate::{Instruction, Kernel, Op, Param};

pub(super) fn make_opaque(kernel: &mut Kernel, zero: Param) {
    let vars = kernel.vars.clone();
    let mut opaque = Opaque::new(kernel, zero);
    for (var, &ty) in vars.iter().filter(|(_, ty)| ty.is_float()) {
        let zero = opaque.constant(ty, 0);
        let zero = opaque.copy(zero);
        opaque.push(Instruction::Set(var, zero));
    }
    opaque.replace_each(|opaque, instruction| match instruction {
        Instruction::Let(
            value,
            op @ (Op::Constant(_) | Op::Convert(SignedToFloat | UnsignedToFloat | Bitcast, _)),
        ) if opaque.ty(value).is_float() => opaque.define(value, op),
        _ => opaque.push(instruction),
    });
}

/// For a driver that is only wrong there, as lavapipe 26 is. It makes `x / 0.0` any number, and `0.0 / x` zero.
pub(super) fn hide_from_divisions(kernel: &mut Kernel, zero: Param) {
    Opaque::new(kernel, zero).replace_each(|opaque, mut instruction| {
        if let Instruction::Let(_, op @ Op::Binary(FDiv | FastDiv, ..)) = &mut instruction {
            op.operands_mut(|operand| *operand = opaque.copy(*operand));
        }
        opaque.push(instruction);
    });
}
