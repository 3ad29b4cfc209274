//! Operations that yield a value.
//!
//! Each has one meaning on every device. The front end adds what Rust needs on top: it masks shift
//! amounts, checks divisors and indices, and builds the rarer methods from these.

use crate::{Axis, Constant, Format, MemoryId, Param, SubGroupOp, Value, Var};

/// The right-hand side of [`Instruction::Let`](crate::Instruction::Let). The result has the type of
/// the value being defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A constant.
    Constant(Constant),
    /// A scalar argument.
    Param(Param),
    /// A position or extent, as an `I64`.
    Builtin(Builtin, Axis),
    /// The present contents of a variable.
    Get(Var),
    /// The operand and the result have one type.
    Unary(UnaryOp, Value),
    /// The operands and the result have one type.
    Binary(BinaryOp, Value, Value),
    /// The operands have one type, and the result is a `Bool`.
    Compare(Comparison, Value, Value),
    /// A change of type.
    Convert(Conversion, Value),
    /// `a * b + c`, rounded once.
    MulAdd(Value, Value, Value),
    /// The second operand if the first is true, and otherwise the third.
    Select(Value, Value, Value),
    /// Reads memory.
    Load(Address),
    /// Reads memory exactly once. Drivers' compilers assume that there are no races, and could
    /// otherwise check one copy of a racing index and use another.
    VolatileLoad(Address),
    /// Acts on 32 or 64 bits of global or local memory in one step, and yields the old contents.
    /// The scope is the device for global memory, and the work-group for local memory.
    Atomic(AtomicOp, Address, Ordering),
    /// A barrier that also tells whether the `Bool` is true for any item of the group.
    GroupAny(Value),
    /// Joins the items of a sub-group. It orders no memory.
    SubGroup(SubGroupOp),
}

/// The byte at `index * stride + offset` of a memory, in wrapping 64-bit arithmetic.
///
/// An access that runs is in bounds and aligned to its type. Only the checks and conditions before
/// it make that so, which is why it may not move above them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// The base.
    pub memory: MemoryId,
    /// An `I64`, or an `I32` that is below 2^31 if the access runs, and so extends either way.
    pub index: Value,
    /// Bytes for each step of the index.
    pub stride: u32,
    /// Bytes added at the end.
    pub offset: u32,
}

/// What a work-item can ask about its launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are SYCL's")]
pub enum Builtin {
    GlobalId,
    GlobalRange,
    LocalId,
    LocalRange,
    GroupId,
    GroupRange,
}

impl Builtin {
    /// Whether it is an extent, and not a position.
    pub const fn is_range(self) -> bool {
        matches!(self, Self::GlobalRange | Self::LocalRange | Self::GroupRange)
    }
}

/// An operation on one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    /// Inverts an integer's bits or a `Bool`.
    Not,
    /// Counts an integer's set bits.
    CountOnes,
    /// Counts the zeros above the highest set bit: the width, for zero.
    LeadingZeros,
    /// Counts the zeros below the lowest set bit: the width, for zero.
    TrailingZeros,
    /// Flips a float's sign bit.
    FNeg,
    /// Clears a float's sign bit.
    FAbs,
    /// The correctly rounded square root.
    Sqrt,
    /// The same, in the [fast mode](crate::FloatMode).
    FastSqrt,
    /// Rounds down.
    Floor,
    /// Rounds up.
    Ceil,
    /// Rounds towards zero.
    Trunc,
    /// Rounds to nearest, with ties to even.
    RoundEven,
    /// A device's own estimate of an `F32` function. It may serve only the first operand of a
    /// [`BinaryOp::EstimateOr`], since most devices have none.
    Estimate(Elementary),
}

/// A function that some GPUs estimate in an instruction or two. They take denormal arguments and
/// results for zeros. The errors are those of NVIDIA's PTX.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Elementary {
    /// `2^x`, within 2 ULP of the rounded result.
    Exp2,
    /// Within 2^-22, or that part of the result if it is more.
    Log2,
    /// Within 2^-20.5 up to 2π, and 2^-14.7 up to 100π.
    Sin,
    /// Like `Sin`.
    Cos,
    /// `1 / sqrt(x)`, within 2^-22.9 of the result.
    InverseSqrt,
}

/// An operation on two values. Integer arithmetic wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "S is signed, U unsigned and F float")]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// The high half of the unsigned product.
    UMulHigh,
    /// Like the other three divisions, it runs only with a divisor that a check or condition has
    /// shown to be neither zero nor, when signed, -1 under the least dividend.
    SDiv,
    UDiv,
    SRem,
    URem,
    /// Like `Or` and `Xor`, it also takes `Bool`s.
    And,
    Or,
    Xor,
    /// Like the other shifts, it gives an unspecified value unless the amount is below the width.
    Shl,
    SShr,
    UShr,
    SMin,
    UMin,
    SMax,
    UMax,
    FAdd,
    FSub,
    FMul,
    FDiv,
    /// Like the next three, it is the one above in the [fast mode](crate::FloatMode).
    FastAdd,
    FastSub,
    FastMul,
    FastDiv,
    /// Like `FMax`, it yields the other operand if one is NaN, and either of two zeros.
    FMin,
    FMax,
    /// Either of two ways to one result: the first on a device that has [estimates](UnaryOp::Estimate),
    /// and otherwise the second. It is a [fast](crate::FloatMode) operation.
    EstimateOr,
}

/// A comparison. Of the float ones, only `FNe` is true when an operand is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "S is signed, U unsigned and F float")]
pub enum Comparison {
    /// Like `Ne` and the ordered ones, it takes integers and no `Bool`s.
    Eq,
    Ne,
    SLt,
    SLe,
    ULt,
    ULe,
    FEq,
    FNe,
    FLt,
    FLe,
}

impl Comparison {
    /// The integer comparison that is true where this one is false, with the operands exchanged.
    pub const fn opposite(self) -> Option<Self> {
        Some(match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::SLt => Self::SLe,
            Self::SLe => Self::SLt,
            Self::ULt => Self::ULe,
            Self::ULe => Self::ULt,
            Self::FEq | Self::FNe | Self::FLt | Self::FLe => return None,
        })
    }
}

/// A change of type, with the meaning of Rust's `as`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Conversion {
    /// An integer or a `Bool` to a wider integer.
    ZeroExtend,
    /// An integer to a wider one.
    SignExtend,
    /// An integer to a narrower one.
    Truncate,
    /// Rounds to nearest.
    SignedToFloat,
    /// Rounds to nearest.
    UnsignedToFloat,
    /// Truncates and saturates. NaN gives zero.
    FloatToSigned,
    /// Truncates and saturates. NaN gives zero.
    FloatToUnsigned,
    /// `F32` to `F64`, or back with rounding to nearest.
    FloatToFloat,
    /// An integer to the float of the same width, or back.
    Bitcast,
    /// An `F32` to the nearest number of a 16-bit format, as an `I16`. A NaN's bits are unspecified.
    Pack(Format),
    /// The reverse, which is exact.
    Unpack(Format),
}

/// What an atomic access does with the old contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    /// Leaves an integer as it is.
    Load,
    /// Replaces an integer.
    Swap(Value),
    /// Replaces an integer with the second value if it equals the first. It never fails spuriously.
    CompareExchange(Value, Value),
    /// Combines with the value by `Add`, `And`, `Or`, `Xor`, an integer minimum or maximum, or
    /// `FAdd`.
    Update(BinaryOp, Value),
}

/// A memory ordering, as in `std::sync::atomic`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are Rust's")]
pub enum Ordering {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}
