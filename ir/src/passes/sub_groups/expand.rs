//! Builds scans, reductions and shuffles of any width from shuffles of 32 bits.

use super::Position;
use crate::builder::{Builder, Emit, replace_ops};
use crate::{
    BinaryOp, Comparison, Conversion, Instruction, Kernel, Op, Shuffle, SubGroupOp, Type, Value,
};

/// The reductions over a sub-group that a device has instructions for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reductions {
    /// Shuffles must serve.
    None,
    /// Sums, minima and maxima of `I32`.
    Arithmetic,
    /// Those, and the bitwise operations on `I32`.
    ArithmeticAndBitwise,
    /// Every operation on every type.
    All,
}

impl Reductions {
    fn include(self, op: BinaryOp, ty: Type) -> bool {
        use BinaryOp::{And, Mul, Or, Xor};
        match self {
            Self::None => false,
            Self::Arithmetic => ty == Type::I32 && !matches!(op, Mul | And | Or | Xor),
            Self::ArithmeticAndBitwise => ty == Type::I32 && op != Mul,
            Self::All => true,
        }
    }
}

/// Leaves votes, shuffles of `I32` and `F32`, and those `reductions`. With `shuffles_f64`, it leaves those too.
pub fn expand_sub_groups(kernel: &mut Kernel, reductions: Reductions, shuffles_f64: bool) {
    if !kernel.contains(Instruction::joins_sub_group) {
        return;
    }
    let mut start = Builder::new(kernel);
    let (position, prologue) = (Position::new(&mut start), start.block);
    replace_ops(kernel, &mut |builder, op, ty| match op {
        Op::SubGroup(SubGroupOp::Scan(op, value)) => Some(scan(builder, position, op, value)),
        Op::SubGroup(SubGroupOp::Reduce(op, value)) if !reductions.include(op, ty) => {
            Some(reduce(builder, position, op, value))
        }
        _ => None,
    });
    kernel.body.splice(..0, prologue);
    replace_ops(kernel, &mut |builder, op, ty| match op {
        Op::SubGroup(SubGroupOp::Shuffle(how, value, operand))
            if ty != Type::F64 || !shuffles_f64 =>
        {
            Some(shuffle_words(builder, how, value, operand))
        }
        _ => None,
    });
}

fn shuffle(builder: &mut Builder<'_>, how: Shuffle, value: Value, operand: Value) -> Value {
    let ty = builder.ty(value);
    builder.value(ty, Op::SubGroup(SubGroupOp::Shuffle(how, value, operand)))
}

fn shuffle_words(builder: &mut Builder<'_>, how: Shuffle, value: Value, operand: Value) -> Value {
    let ty = builder.ty(value);
    let through = |builder: &mut Builder<'_>, part| {
        let word = builder.resize(part, Type::I32);
        let word = shuffle(builder, how, word, operand);
        builder.resize(word, ty)
    };
    match ty {
        Type::I32 | Type::F32 => shuffle(builder, how, value, operand),
        Type::F64 => {
            let bits = builder.convert(Conversion::Bitcast, value, Type::I64);
            let bits = shuffle_words(builder, how, bits, operand);
            builder.convert(Conversion::Bitcast, bits, ty)
        }
        Type::I64 => {
            let high = builder.binary_with(BinaryOp::UShr, value, 32);
            let [low, high] = [value, high].map(|half| through(builder, half));
            let high = builder.binary_with(BinaryOp::Shl, high, 32);
            builder.binary(BinaryOp::Or, high, low)
        }
        Type::Bool | Type::I8 | Type::I16 => through(builder, value),
    }
}

fn scan(builder: &mut Builder<'_>, at: Position, op: BinaryOp, value: Value) -> Value {
    SubGroupOp::DISTANCES.into_iter().fold(value, |total, distance| {
        let distance = builder.constant(Type::I32, distance.into());
        let below = shuffle(builder, Shuffle::Up, total, distance);
        let (exists, both) =
            (builder.compare(Comparison::ULe, distance, at.lane), builder.binary(op, below, total));
        builder.select(exists, both, total)
    })
}

/// Every operation commutes, so in a whole sub-group each item can work out the tree for itself.
fn reduce(builder: &mut Builder<'_>, at: Position, op: BinaryOp, value: Value) -> Value {
    let is_whole = builder.kernel.grid.has_whole_sub_groups();
    let total = SubGroupOp::DISTANCES.into_iter().fold(value, |total, distance| {
        let distance = builder.constant(Type::I32, distance.into());
        let other = shuffle(builder, Shuffle::Xor, total, distance);
        let both = builder.binary(op, total, other);
        if is_whole {
            return both;
        }
        let partner = builder.binary(BinaryOp::Xor, at.lane, distance);
        let exists = builder.compare(Comparison::ULt, partner, at.len);
        builder.select(exists, both, total)
    });
    if is_whole {
        return total;
    }
    let first = builder.constant(Type::I32, 0);
    shuffle(builder, Shuffle::From, total, first)
}
