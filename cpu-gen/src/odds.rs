//! Guesses which branches are seldom taken. A wrong guess costs only time.

use syclone_ir::{Comparison, Op, UnaryOp, Value};

/// Few of the floats that a kernel meets are greater.
const FAR_BOUND: f64 = 700.0;

/// Whether a condition says that a float is beyond a far bound, as those before a function's slow path do.
pub fn is_rare(condition: Value, definition: &dyn Fn(Value) -> Option<Op>) -> bool {
    let sides = |test| match definition(test) {
        Some(Op::Compare(Comparison::FLt | Comparison::FLe, lesser, greater)) => {
            Some((lesser, greater))
        }
        _ => None,
    };
    let bound = match definition(condition) {
        Some(Op::Unary(UnaryOp::Not, inside)) => sides(inside).map(|(_, greater)| greater),
        _ => sides(condition).map(|(lesser, _)| lesser),
    };
    matches!(bound.and_then(definition), Some(Op::Constant(bound)) if bound.to_f64() >= FAR_BOUND)
}
