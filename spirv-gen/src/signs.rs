//! Finds the constants that Intel's CPU runtime must not see.
//!
//! Its optimiser, in 2025.3, rewrites `(0 - x) >> 31` as `-(x > 0)`, at every width. That is wrong
//! for the least integer, whose negation is itself. No build option turns the rewrite off, and the
//! optimiser finds each half in other code, so both are hidden: the constant that makes a negation
//! or reads a sign is added to the launch's global offset, which is always zero. Every driver
//! reads that offset anyway, to work out an item's id.

use syclone_ir::{BinaryOp, Comparison, Constant, Op, Value};

/// The operand of `op` to hide, if it negates a value or reads its sign.
pub(crate) fn telling_constant(
    op: Op,
    constant: impl Fn(Value) -> Option<Constant>,
) -> Option<Value> {
    let is = |value, number| constant(value).filter(|c| c.signed() == number).map(|_| value);
    match op {
        Op::Binary(BinaryOp::Sub, a, _) => is(a, 0),
        Op::Binary(BinaryOp::Mul, a, b) => is(a, -1).or(is(b, -1)),
        Op::Binary(BinaryOp::SShr | BinaryOp::UShr, _, b) => {
            is(b, i64::from(constant(b)?.ty().bits()) - 1)
        }
        Op::Compare(Comparison::SLt, a, b) => is(a, -1).or(is(b, 0)),
        Op::Compare(Comparison::SLe, a, b) => is(a, 0).or(is(b, -1)),
        _ => None,
    }
}
