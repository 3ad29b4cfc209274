//! Hides from a driver's optimiser what Intel's CPU runtime 2025.3 gets wrong.
//!
//! No build option turns these faults off, so the code mixes in a zero that the optimiser cannot see:
//! the launch's global offset, which every driver reads anyway to work out an item's id.
//!
//! - It rewrites `(0 - x) >> 31` as `-(x > 0)`, at every width, which is wrong for the least integer.
//!   It also finds each half of that in other code, so both are hidden.
//! - Where it knows an item's vote on some paths, it sends those paths past the vote's branch. In a
//!   loop, its vectoriser can then crash the process.
//! - It reorders the floats that a loop [accumulates](crate::accumulation).
//! - In a loop, it can give an item the [choice](crate::choices) of another.
//!
//! The first two are hidden on every device, at one instruction each. The runtime can lie beneath
//! another driver, as it does beneath Level Zero's test driver.

use syclone_ir::{Arena, BinaryOp, Comparison, Conversion, Op, Type, Value};

use crate::module::{Id, Module};
use crate::spec::Op as S;

/// The operand of `op` to hide, if it negates a value or reads its sign.
pub(crate) fn telling_constant(op: Op, definitions: &Arena<Value, Option<Op>>) -> Option<Value> {
    let constant = |value| match definitions[value] {
        Some(Op::Constant(constant)) => Some(constant),
        _ => None,
    };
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

/// The same value, given the global offset as `zero`.
pub(crate) fn hide(module: &mut Module, ty: Type, value: Id, zero: Id) -> Id {
    match ty {
        Type::Bool => {
            let number = module.convert(Conversion::ZeroExtend, ty, Type::I32, value);
            let zero = module.convert(Conversion::Truncate, Type::I64, Type::I32, zero);
            module.op(S::INotEqual, ty, [number, zero])
        }
        Type::F32 | Type::F64 => {
            let int = if ty == Type::F32 { Type::I32 } else { Type::I64 };
            let bits = module.convert(Conversion::Bitcast, ty, int, value);
            let bits = hide(module, int, bits, zero);
            module.convert(Conversion::Bitcast, int, ty, bits)
        }
        Type::I64 => module.op(S::BitwiseXor, ty, [value, zero]),
        _ => {
            let zero = module.convert(Conversion::Truncate, Type::I64, ty, zero);
            module.op(S::BitwiseXor, ty, [value, zero])
        }
    }
}
