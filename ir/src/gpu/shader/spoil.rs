//! Makes quotients and roots as wrong as Vulkan allows, so that the remedies can be tested on a driver whose own
//! are exact.

use crate::BinaryOp::{Add, And, FDiv, FastDiv, Mul, Sub, UMulHigh};
use crate::UnaryOp::{Estimate, FastSqrt, Sqrt};
use crate::builder::{Emit, replace_ops};
use crate::{Comparison, Constant, Elementary, Kernel, Op, Type};

/// On top of the half that rounding costs, this makes 2.5 ULP.
const MOST_STEPS: u64 = 2;

/// Moves each normal quotient, root and inverse root by up to two floats, as a hash of its bits says.
pub fn spoil_estimates(kernel: &mut Kernel) {
    kernel.each_body(&mut |body| {
        replace_ops(body, &mut |code, op, ty| {
            let (Op::Binary(FDiv | FastDiv, ..)
            | Op::Unary(Sqrt | FastSqrt | Estimate(Elementary::InverseSqrt), _)) = op
            else {
                return None;
            };
            let exact = code.value(ty, op);
            let bits = code.bitcast(exact, ty.as_int());
            let hash = code.binary_with(Mul, bits, 0x9e37_79b9_7f4a_7c15);
            let steps = code.binary_with(UMulHigh, hash, 2 * MOST_STEPS + 1);
            let raised = code.binary(Add, bits, steps);
            let moved = code.binary_with(Sub, raised, MOST_STEPS);

            // Steps are twice as long above a power of two, so the numbers just below one stay as they are.
            let fraction: u64 = (1 << if ty == Type::F32 { 23 } else { 52 }) - 1;
            let infinity = Constant::float(ty, f64::INFINITY).bits();
            let (field, place) =
                (code.binary_with(And, bits, infinity), code.binary_with(And, bits, fraction));
            let above_least = code.binary_with(Sub, field, 2 * (fraction + 1));
            let is_normal =
                code.compare_with(Comparison::ULt, above_least, infinity - 2 * (fraction + 1));
            let has_room = code.compare_with(Comparison::ULe, place, fraction - MOST_STEPS);
            let may_move = code.binary(And, is_normal, has_room);
            let bits = code.select(may_move, moved, bits);
            Some(code.bitcast(bits, ty))
        })
    });
}
