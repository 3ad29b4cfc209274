//! Registers and constants, and PTX's names for types.

use std::fmt;

use syclone_ir::{Constant, Type};

/// A family of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Predicate,
    Word,
    DoubleWord,
}

impl Class {
    pub const ALL: [Self; 3] = [Self::Predicate, Self::Word, Self::DoubleWord];

    pub fn of(ty: Type) -> Self {
        match ty.bits() {
            1 => Self::Predicate,
            64 => Self::DoubleWord,
            _ => Self::Word,
        }
    }

    pub fn prefix(self) -> &'static str {
        ["%p", "%r", "%rd"][self as usize]
    }

    /// The type for moves and bit operations.
    pub fn untyped(self) -> &'static str {
        ["pred", "b32", "b64"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Register(Class, u32),
    Constant(Constant),
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register(class, number) => write!(f, "{}{number}", class.prefix()),
            Self::Constant(constant) => match constant.ty() {
                Type::F32 => write!(f, "0f{:08X}", constant.bits()),
                Type::F64 => write!(f, "0d{:016X}", constant.bits()),
                _ => write!(f, "{}", constant.bits()),
            },
        }
    }
}

/// How an instruction reads an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Unsigned,
    Signed,
}

/// The type for arithmetic on the register that holds `ty`. Floats ignore the sign.
pub(crate) fn computed(ty: Type, sign: Sign) -> &'static str {
    match (ty, sign) {
        (Type::F32, _) => "f32",
        (Type::F64, _) => "f64",
        (Type::I64, Sign::Unsigned) => "u64",
        (Type::I64, Sign::Signed) => "s64",
        (_, Sign::Unsigned) => "u32",
        (_, Sign::Signed) => "s32",
    }
}

/// The type for loads, stores and parameters.
pub(crate) fn stored(ty: Type) -> &'static str {
    match ty {
        Type::I8 => "u8",
        Type::I16 => "u16",
        _ => computed(ty, Sign::Unsigned),
    }
}

/// The type for moves and bit operations on the register that holds `ty`.
pub(crate) fn untyped(ty: Type) -> &'static str {
    Class::of(ty).untyped()
}

/// Whether `ty` fills only part of its register.
pub(crate) fn is_narrow(ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I16)
}
