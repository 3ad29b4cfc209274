//! The target-neutral vector form: a control-flow graph in SSA whose values each fit one register.
//!
//! There are only 32-bit and 64-bit types. A scalar truth value is an `I32` of zero or one, and a
//! vector one has all bits of a lane set or clear. The [`Builder`] expands what processors lack, so
//! a target sees only the operations that [`Op`] documents.

mod address;
mod arithmetic;
mod builder;
mod convert;
mod fold;
mod prune;
mod sink;

use std::ops::{Deref, Index};

pub use address::Bounds;
pub use builder::Builder;
use syclone_ir::{BinaryOp, Comparison, Conversion, LocationId, Type, UnaryOp};

/// Names a [`Node`], and its result if it has one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Val(pub u32);

/// Names a [`Block`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockId(pub u32);

/// The type of a register: one `I32`, `I64`, `F32` or `F64`, or as many as fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    pub ty: Type,
    pub vector: bool,
}

impl Kind {
    pub const I32: Self = Self::scalar(Type::I32);
    pub const I64: Self = Self::scalar(Type::I64);

    /// The scalar that holds `ty`. Narrow integers are extended with zeros.
    pub const fn scalar(ty: Type) -> Self {
        Self { ty: if ty.bits() < 32 { Type::I32 } else { ty }, vector: false }
    }

    pub const fn vector(ty: Type) -> Self {
        Self { vector: true, ..Self::scalar(ty) }
    }

    pub const fn with(self, ty: Type) -> Self {
        Self { ty, ..self }
    }

    pub const fn is_wide(self) -> bool {
        self.ty.bits() == 64
    }

    /// The integers of the same width.
    pub const fn int(self) -> Self {
        self.with(if self.is_wide() { Type::I64 } else { Type::I32 })
    }

    /// The floats of the same width.
    pub const fn float(self) -> Self {
        self.with(if self.is_wide() { Type::F64 } else { Type::F32 })
    }
}

/// The registers that hold one value for a block of items, lowest lanes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Regs {
    len: u8,
    vals: [Val; 8],
}

impl Deref for Regs {
    type Target = [Val];

    fn deref(&self) -> &[Val] {
        &self.vals[..usize::from(self.len)]
    }
}

impl FromIterator<Val> for Regs {
    fn from_iter<I: IntoIterator<Item = Val>>(vals: I) -> Self {
        let mut regs = Self::default();
        for val in vals {
            regs.vals[usize::from(regs.len)] = val;
            regs.len += 1;
        }
        regs
    }
}

impl Regs {
    pub fn one(val: Val) -> Self {
        Self::from_iter([val])
    }

    /// Unlike `collect`, it adds no loop to a user's build for each caller.
    #[inline(never)]
    pub fn from_fn(len: usize, f: &mut dyn FnMut(usize) -> Val) -> Self {
        (0..len).map(f).collect()
    }

    pub fn map(self, mut f: impl FnMut(Val) -> Val) -> Self {
        Self::from_fn(self.len(), &mut |at| f(self[at]))
    }

    pub fn zip(self, other: Self, mut f: impl FnMut(Val, Val) -> Val) -> Self {
        Self::from_fn(self.len().min(other.len()), &mut |at| f(self[at], other[at]))
    }
}

/// The address `base + index * scale + offset`, where the scale is 1, 2, 4 or 8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub base: Val,
    pub index: Option<Val>,
    pub scale: u8,
    pub offset: i32,
}

impl Place {
    /// A nearby place. [`Builder::place`] leaves room for a block's worth of small steps.
    pub fn after(self, bytes: i64) -> Self {
        Self { offset: self.offset + bytes as i32, ..self }
    }
}

/// Half of a vector's lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Half {
    Low,
    High,
}

impl Half {
    pub const BOTH: [Self; 2] = [Self::Low, Self::High];
}

/// What an address is a multiple of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Alignment {
    /// 16 bytes, as allocators promise.
    Heap,
    Register,
}

/// A level of the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cache {
    First = 1,
    Second,
}

/// A sequentially consistent access to an integer, which yields its old contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    Load,
    Swap(Val),
    Add(Val),
    CompareExchange(Val, Val),
}

/// What a node computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// These bits in every lane. Like the next four, it is in no block: targets make it at each use.
    Constant(u64),
    /// The integers `first + lane * step`.
    Ramp {
        first: u64,
        step: u64,
    },
    /// The integers `1 << (first + lane)`.
    LaneBits {
        first: u32,
    },
    /// These numbers in the 32-bit words of a register.
    Words([u8; 16]),
    /// The address of the scratch.
    Scratch,
    /// The address of the arguments.
    Arguments,
    /// The low bits of an argument word.
    Argument(u32),
    /// A parameter of its block.
    Phi,
    /// `Sqrt` and rounding, and bit counts of scalars.
    Unary(UnaryOp, Val),
    /// `And`, `Or` and `Xor` also take floats. `FMin` and `FMax` yield the second operand unless
    /// the first is less or greater. Scalars have no integer minimum or maximum. Vectors have no
    /// `UMulHigh` or division. At 64 bits, `Mul`, `SShr`, minima and maxima need mask registers.
    Binary(BinaryOp, Val, Val),
    /// The whole products of the low halves of 64-bit lanes.
    MulHalves(Val, Val),
    /// Without mask registers, vectors of integers have only `Eq` and `SLt`.
    Compare(Comparison, Val, Val),
    /// For scalars, any non-zero condition is true. That for floats is a comparison of their kind.
    Select(Val, Val, Val),
    MulAdd(Val, Val, Val),
    /// Never `UnsignedToFloat` or `FloatToUnsigned`. `FloatToSigned` is unspecified out of range.
    /// Vectors keep their width, and have only `Bitcast` at 64 bits without mask registers.
    Convert(Conversion, Val),
    /// Converts half of a vector of 32-bit lanes to 64-bit ones, but never floats to integers.
    Widen(Conversion, Val, Half),
    /// Converts two vectors of 64-bit lanes to one of 32-bit ones, but never integers to floats.
    Narrow(Conversion, Val, Val),
    /// A scalar in every lane.
    Splat(Val),
    /// The 32-bit words of the first operand that those of the second number, counting round the
    /// register. Only with masked access.
    Permute(Val, Val),
    /// Likewise, counting on into a second register. Only with mask registers.
    PermuteTwo(Val, Val, Val),
    /// The 32-bit words of the first operand whose bits are set, and the others of the second. Only
    /// with masked access and no mask registers.
    Blend(Val, Val, u8),
    /// In each 16 bytes, two words of the first operand and two of the second, each numbered by two bits.
    /// Only where there is `Blend`.
    PickInQuads(Val, Val, u8),
    /// Exchanges the halves of a register. Likewise.
    SwapHalves(Val),
    /// In each 16 bytes, the elements of both operands, narrowed by half to a type that holds them. Likewise.
    Pack(Val, Val, Type),
    /// In each 16 bytes, the elements of a type from one half of each operand, in turn. Only with masked access.
    Interleave(Val, Val, Half, Type),
    /// The lowest lane of a vector of `I32`.
    FirstLane(Val),
    /// One bit for each lane of a vector of truth values.
    SignBits(Val),
    /// Those of two vectors of 32-bit lanes, the first lowest. Only with mask registers.
    SignBitsOfTwo(Val, Val),
    /// The reverse, from the low bits of an integer. Only with mask registers.
    Lanes(Val),
    /// Reads consecutive elements of a type, and extends narrow ones with zeros.
    Load(Place, Type),
    /// Reads the lanes that a mask selects. Only with masked access, like the six below,
    /// and for narrow types only with mask registers.
    MaskedLoad(Place, Val, Type),
    /// Reads the lanes that a mask selects. The index is a vector of signed `I32`, of which 64-bit
    /// lanes use one half.
    Gather(Place, Half, Val),
    /// The reverse, with a value and then a mask. Only with mask registers.
    Scatter(Place, Half, Val, Val),
    /// Reads 16 bytes into the part of a register that has that number. The others come from the operand,
    /// which the first part does not have.
    LoadQuad(Place, Option<Val>, u8),
    /// Writes such a part.
    StoreQuad(Place, Val, u8),
    /// Writes the lanes of the first operand that the second selects.
    MaskedStore(Place, Val, Val, Type),
    /// Writes a vector past the cache.
    StreamingStore(Place, Val, Alignment),
    /// Starts to bring a place into a cache. It need not be in any memory.
    Prefetch(Place, Cache),
    /// Writes consecutive elements of a type.
    Store(Place, Val, Type),
    Atomic(Atomic, Place),
    /// A sequentially consistent fence.
    Fence,
    /// Runs the code at an address, with those arguments and the same scratch.
    Call(Val, Val),
}

impl Op {
    /// Whether it is in no block.
    pub fn is_floating(self) -> bool {
        matches!(
            self,
            Self::Constant(_)
                | Self::Ramp { .. }
                | Self::LaneBits { .. }
                | Self::Words(_)
                | Self::Scratch
        )
    }

    /// Whether it matters even if its result is unused.
    pub fn has_effect(self) -> bool {
        use Op::*;
        matches!(
            self,
            MaskedStore(..)
                | Scatter(..)
                | StoreQuad(..)
                | StreamingStore(..)
                | Store(..)
                | Atomic(..)
                | Fence
                | Prefetch(..)
                | Call(..)
        )
    }

    /// Calls `visit` with each operand.
    pub fn operands(self, mut visit: impl FnMut(Val)) {
        use Op::*;
        let (place, vals): (_, &[Val]) = match self {
            Constant(_) | Ramp { .. } | LaneBits { .. } | Words(_) | Scratch => return,
            Arguments | Argument(_) | Phi | Fence => return,
            Unary(_, a) | Convert(_, a) | Widen(_, a, _) => (None, &[a]),
            Splat(a) | FirstLane(a) | SignBits(a) | Lanes(a) | SwapHalves(a) => (None, &[a]),
            Binary(_, a, b)
            | MulHalves(a, b)
            | Call(a, b)
            | Permute(a, b)
            | Interleave(a, b, ..)
            | Blend(a, b, _)
            | PickInQuads(a, b, _)
            | Pack(a, b, _)
            | SignBitsOfTwo(a, b)
            | Compare(_, a, b)
            | Narrow(_, a, b) => (None, &[a, b]),
            Select(a, b, c) | MulAdd(a, b, c) | PermuteTwo(a, b, c) => (None, &[a, b, c]),
            Load(at, _)
            | LoadQuad(at, None, _)
            | Prefetch(at, _)
            | Atomic(self::Atomic::Load, at) => (Some(at), &[]),
            MaskedLoad(at, a, _)
            | Gather(at, _, a)
            | LoadQuad(at, Some(a), _)
            | StoreQuad(at, a, _)
            | StreamingStore(at, a, _)
            | Store(at, a, _) => (Some(at), &[a]),
            Atomic(self::Atomic::Swap(a) | self::Atomic::Add(a), at) => (Some(at), &[a]),
            MaskedStore(at, a, b, _)
            | Scatter(at, _, a, b)
            | Atomic(self::Atomic::CompareExchange(a, b), at) => (Some(at), &[a, b]),
        };
        if let Some(place) = place {
            visit(place.base);
            place.index.into_iter().for_each(&mut visit);
        }
        vals.iter().copied().for_each(visit);
    }
}

/// An operation, and the type of its result.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub op: Op,
    pub kind: Kind,
    pub location: Option<LocationId>,
}

impl Node {
    /// The lanes of a constant node as they lie in memory, enough for any register.
    pub fn constant_bytes(&self) -> [u8; 64] {
        let (mut all, size) = ([0; 64], self.kind.ty.bytes() as usize);
        for (lane, bytes) in (0u64..).zip(all.chunks_mut(size)) {
            let bits = match self.op {
                Op::Constant(bits) => bits,
                Op::Ramp { first, step } => first.wrapping_add(step.wrapping_mul(lane)),
                Op::LaneBits { first } => 1 << (u64::from(first) + lane),
                Op::Words(words) => words[lane as usize].into(),
                op => unreachable!("{op:?} is not constant"),
            };
            bytes.copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        all
    }
}

/// How a block ends.
#[derive(Clone, Debug)]
pub enum Exit {
    /// Passes a value for each parameter of the target.
    Jump(BlockId, Vec<Val>),
    /// Takes the first way if a scalar integer is not zero. Each target has no other predecessor.
    Branch(Val, [BlockId; 2]),
    Return {
        failed: bool,
    },
}

/// Straight-line code.
#[derive(Clone, Debug)]
pub struct Block {
    pub params: Vec<Val>,
    pub nodes: Vec<Val>,
    pub exit: Exit,
    pub exit_location: Option<LocationId>,
    /// Whether it is expected to run rarely.
    pub cold: bool,
    /// Whether a loop starts here.
    pub header: bool,
}

/// The code of one variant.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub nodes: Vec<Node>,
    pub blocks: Vec<Block>,
    /// The entry first, each block after its dominators, and each loop in one piece.
    pub order: Vec<BlockId>,
    /// How often each node is used.
    pub uses: Vec<u32>,
    pub scratch_bytes: u64,
}

impl Index<Val> for Function {
    type Output = Node;

    fn index(&self, val: Val) -> &Node {
        &self.nodes[val.0 as usize]
    }
}

impl Index<BlockId> for Function {
    type Output = Block;

    fn index(&self, block: BlockId) -> &Block {
        &self.blocks[block.0 as usize]
    }
}
