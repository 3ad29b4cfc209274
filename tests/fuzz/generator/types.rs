//! The types of generated code, and their literals.

use std::fmt;

use fastrand::Rng;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Primitive(&'static str),
    /// The library's enum without data.
    Level,
    Option(Box<Type>),
    Array(Box<Type>, usize),
    Two(Shape, Box<[Type; 2]>),
}

/// The types that are made of two others. `Pair` and `Choice` are the library's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Tuple,
    Pair,
    Choice,
    Result,
}

pub const BOOL: Type = Type::Primitive("bool");
pub const USIZE: Type = Type::Primitive("usize");

const SIGNED: [&str; 6] = ["i8", "i16", "i32", "i64", "isize", "i128"];
const UNSIGNED: [&str; 6] = ["u8", "u16", "u32", "u64", "usize", "u128"];

impl Type {
    pub fn named(name: &str) -> Self {
        let mut names = SIGNED.into_iter().chain(UNSIGNED).chain(["f32", "f64", "bool"]);
        Self::Primitive(names.find(|known| *known == name).unwrap_or_else(|| panic!("{name}?")))
    }

    /// An integer of at most 64 bits.
    pub fn random_int(rng: &mut Rng) -> Self {
        let width = [0, 1, 2, 2, 3, 4][rng.usize(..6)];
        Self::Primitive(if rng.bool() { SIGNED[width] } else { UNSIGNED[width] })
    }

    pub fn random_float(rng: &mut Rng) -> Self {
        Self::Primitive(if rng.bool() { "f32" } else { "f64" })
    }

    pub fn random_number(rng: &mut Rng) -> Self {
        if rng.u8(..4) == 0 { Self::random_float(rng) } else { Self::random_int(rng) }
    }

    pub fn option(&self) -> Self {
        Self::Option(Box::new(self.clone()))
    }

    pub fn array(&self, len: usize) -> Self {
        Self::Array(Box::new(self.clone()), len)
    }

    pub fn two(shape: Shape, first: &Self, second: &Self) -> Self {
        Self::Two(shape, Box::new([first.clone(), second.clone()]))
    }

    fn name(&self) -> &'static str {
        if let Self::Primitive(name) = self { name } else { "" }
    }

    pub fn is_signed(&self) -> bool {
        SIGNED.contains(&self.name())
    }

    pub fn is_wide(&self) -> bool {
        self.name().ends_with("128")
    }

    /// Whether it is an integer of at most 64 bits.
    pub fn is_int(&self) -> bool {
        !self.is_wide() && self.name().starts_with(['i', 'u'])
    }

    pub fn is_float(&self) -> bool {
        self.name().starts_with('f')
    }

    pub fn is_number(&self) -> bool {
        self.is_int() || self.is_float()
    }

    /// Whether a buffer can hold it.
    pub fn is_element(&self) -> bool {
        match self {
            Self::Primitive(_) => !self.is_wide(),
            Self::Array(element, _) => element.is_element(),
            Self::Two(Shape::Pair, parts) => parts.iter().all(Self::is_element),
            _ => false,
        }
    }

    pub fn bits(&self) -> u32 {
        self.name()[1..].parse().unwrap_or(64)
    }

    /// The integer of the same width, with or without a sign.
    pub fn with_sign(&self, signed: bool) -> Self {
        Self::named(&format!("{}{}", if signed { 'i' } else { 'u' }, &self.name()[1..]))
    }

    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Primitive(_) | Self::Level => &[],
            Self::Option(part) | Self::Array(part, _) => std::slice::from_ref(part),
            Self::Two(_, parts) => &parts[..],
        }
    }

    /// A value of an integer type, most often a small one or one at an edge.
    pub fn random_integer(&self, rng: &mut Rng) -> i128 {
        let bits = self.bits();
        let value = match rng.u8(..8) {
            0..4 => rng.i128(-2..10),
            4 => (1i128 << rng.u32(..bits)).wrapping_sub(rng.i128(0..2)),
            5 => (1i128 << (bits - 1)).wrapping_sub(rng.i128(0..2)),
            6 => rng.i128(-128..256),
            _ => rng.i128(..),
        } << (128 - bits);
        if self.is_signed() { value >> (128 - bits) } else { (value as u128 >> (128 - bits)) as _ }
    }

    /// A literal or constant of a primitive type.
    pub fn literal(&self, rng: &mut Rng) -> String {
        const CONSTANTS: [&str; 7] =
            ["MAX", "MIN", "NAN", "INFINITY", "NEG_INFINITY", "EPSILON", "MIN_POSITIVE"];
        const FLOATS: [f64; 10] = [0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 0.1, 1e-40, 2147483648.0, 1e19];
        let digits = match rng.u8(..12) {
            _ if *self == BOOL => return rng.bool().to_string(),
            0 if self.is_float() => return format!("{self}::{}", CONSTANTS[rng.usize(..7)]),
            0 => return format!("{self}::{}", CONSTANTS[rng.usize(..2)]),
            1..8 if self.is_float() => format!("{:?}", FLOATS[rng.usize(..FLOATS.len())]),
            _ if self.is_float() => format!("{:?}", f64::from(rng.i16(..)) / 100.0),
            _ if self.is_signed() => self.random_integer(rng).to_string(),
            _ => (self.random_integer(rng) as u128).to_string(),
        };
        if digits.starts_with('-') {
            format!("({digits}{self})")
        } else {
            format!("{digits}{self}")
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Primitive(name) => f.write_str(name),
            Self::Level => f.write_str("Level"),
            Self::Option(part) => write!(f, "Option<{part}>"),
            Self::Array(element, len) => write!(f, "[{element}; {len}]"),
            Self::Two(Shape::Tuple, parts) => write!(f, "({}, {})", parts[0], parts[1]),
            Self::Two(shape, parts) => write!(f, "{shape:?}<{}, {}>", parts[0], parts[1]),
        }
    }
}
