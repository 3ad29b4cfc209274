//! Scalar types and their constants.

/// The type of a value. Integers have no sign: operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "the names are Rust's")]
pub enum Type {
    /// Never a parameter and never in memory: a Rust `bool` travels there as an `I8`.
    Bool,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

impl Type {
    /// The number of bits that carry the value.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::I8 => 8,
            Self::I16 => 16,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 => 64,
        }
    }

    /// The size in memory, which is also the alignment.
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// A word with [`bits`](Self::bits) low bits set.
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// The integer type with a float's bits. Any other type is its own.
    pub const fn as_int(self) -> Self {
        match self {
            Self::F32 => Self::I32,
            Self::F64 => Self::I64,
            other => other,
        }
    }

    /// Whether this is `I8` to `I64`.
    pub const fn is_int(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether this is `F32` or `F64`.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }
}

/// A scalar known at compile time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    ty: Type,
    bits: u64,
}

impl Constant {
    /// The constant with the low bits of `bits`.
    pub const fn new(ty: Type, bits: u64) -> Self {
        Self { ty, bits: bits & ty.mask() }
    }

    /// The `Bool` constant.
    pub const fn bool(value: bool) -> Self {
        Self::new(Type::Bool, value as u64)
    }

    /// The constant of a float type that is nearest to `value`.
    pub const fn float(ty: Type, value: f64) -> Self {
        match ty {
            Type::F32 => Self::new(ty, (value as f32).to_bits() as u64),
            _ => Self::new(ty, value.to_bits()),
        }
    }

    /// The value of a float constant.
    pub const fn to_f64(self) -> f64 {
        match self.ty {
            Type::F32 => f32::from_bits(self.bits as u32) as f64,
            _ => f64::from_bits(self.bits),
        }
    }

    /// Whether it is a float that some devices take for zero.
    pub const fn is_denormal(self) -> bool {
        match self.ty {
            Type::F32 => f32::from_bits(self.bits as u32).is_subnormal(),
            Type::F64 => f64::from_bits(self.bits).is_subnormal(),
            _ => false,
        }
    }

    /// Its type.
    pub const fn ty(self) -> Type {
        self.ty
    }

    /// Its bits, extended with zeros.
    pub const fn bits(self) -> u64 {
        self.bits
    }

    /// Its bits, extended with the sign.
    pub const fn signed(self) -> i64 {
        let unused = 64 - self.ty.bits();
        (self.bits << unused) as i64 >> unused
    }
}
