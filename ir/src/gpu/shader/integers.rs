//! Does without the integer operations that Vulkan lacks, or leaves undefined for negative numbers.

use crate::BinaryOp::{Add, Mul, Or, SDiv, SRem, Sub, UMulHigh, UShr};
use crate::UnaryOp::{CountOnes, LeadingZeros, TrailingZeros};
use crate::builder::{Builder, Emit, replace_ops};
use crate::{Comparison, Kernel, Op, Type, UnaryOp, Value};

/// Leaves counts of an `I32`'s bits alone, no high product of under 32 bits and no signed remainder, in one body.
pub fn simplify_integers(body: &mut Kernel) {
    replace_ops(body, &mut |code, op, ty| {
        let result = match op {
            Op::Unary(op @ (CountOnes | LeadingZeros | TrailingZeros), x) if ty != Type::I32 => {
                if ty == Type::I64 {
                    count_in_halves(code, op, x)
                } else {
                    count_widened(code, op, x)
                }
            }
            Op::Binary(UMulHigh, a, b) if ty.bits() < 32 => {
                let [a, b] = [a, b].map(|factor| code.resize(factor, Type::I32));
                let product = code.binary(Mul, a, b);
                code.binary_with(UShr, product, ty.bits().into())
            }
            Op::Binary(SRem, a, b) => {
                let quotient = code.binary(SDiv, a, b);
                let multiple = code.binary(Mul, quotient, b);
                code.binary(Sub, a, multiple)
            }
            _ => return None,
        };
        Some(code.resize(result, ty))
    });
}

fn count_widened(code: &mut Builder<'_>, op: UnaryOp, x: Value) -> Value {
    let (bits, mut word) = (u64::from(code.ty(x).bits()), code.resize(x, Type::I32));
    if op == TrailingZeros {
        word = code.binary_with(Or, word, 1 << bits);
    }
    let count = code.unary(op, word);
    if op == LeadingZeros { code.binary_with(Sub, count, 32 - bits) } else { count }
}

fn count_in_halves(code: &mut Builder<'_>, op: UnaryOp, x: Value) -> Value {
    let high = code.binary_with(UShr, x, 32);
    let [first, second] = if op == LeadingZeros { [high, x] } else { [x, high] }.map(|half| {
        let half = code.resize(half, Type::I32);
        code.unary(op, half)
    });
    let both = code.binary(Add, first, second);
    if op == CountOnes {
        return both;
    }
    let goes_on = code.compare_with(Comparison::Eq, first, 32);
    code.select(goes_on, both, first)
}
