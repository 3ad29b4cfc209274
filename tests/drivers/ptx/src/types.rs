//! PTX's fundamental types. A register holds its value in a `u64`, extended with zeros.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ty {
    pub kind: Kind,
    pub bits: u32,
}

impl Ty {
    pub const PRED: Self = Self { kind: Kind::Predicate, bits: 1 };
    pub const U32: Self = Self { kind: Kind::Unsigned, bits: 32 };
    pub const U64: Self = Self { kind: Kind::Unsigned, bits: 64 };
    pub const F32: Self = Self { kind: Kind::Float, bits: 32 };
    pub const F64: Self = Self { kind: Kind::Float, bits: 64 };

    /// The type with this name, which has no leading dot.
    pub fn named(name: &str) -> Option<Self> {
        let kind = match name {
            "pred" => return Some(Self::PRED),
            "b8" | "b16" | "b32" | "b64" => Kind::Bits,
            "u8" | "u16" | "u32" | "u64" => Kind::Unsigned,
            "s8" | "s16" | "s32" | "s64" => Kind::Signed,
            "f32" | "f64" => Kind::Float,
            _ => return None,
        };
        Some(Self { kind, bits: name[1..].parse().ok()? })
    }

    pub fn bytes(self) -> usize {
        self.bits as usize / 8
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Unsigned | Kind::Signed)
    }

    /// The low bits of `word`, extended to 64 as this type's sign asks.
    pub fn extend(self, word: u64) -> u64 {
        let unused = 64 - self.bits;
        if self.kind == Kind::Signed {
            ((word << unused) as i64 >> unused) as u64
        } else {
            word & self.mask()
        }
    }

    /// The number that an integer's bits stand for.
    pub fn number(self, word: u64) -> i128 {
        let word = self.extend(word);
        if self.kind == Kind::Signed { i128::from(word as i64) } else { i128::from(word) }
    }

    /// The nearest value that this integer type holds.
    pub fn saturate(self, number: i128) -> u64 {
        let least = if self.kind == Kind::Signed { -(1 << (self.bits - 1)) } else { 0 };
        number.clamp(least, least + i128::from(self.mask())) as u64
    }

    /// Whether an instruction of this type takes a register of that one. Loads, stores and
    /// conversions are `relaxed`: they also take wider ones.
    pub fn accepts(self, register: Self, relaxed: bool) -> bool {
        let kinds_agree = match (self.kind, register.kind) {
            (Kind::Predicate, _) | (_, Kind::Predicate) => self == register,
            (Kind::Bits, _) | (_, Kind::Bits) => true,
            _ => self.is_integer() == register.is_integer(),
        };
        let may_widen = relaxed && self.kind != Kind::Float && register.kind != Kind::Float;
        kinds_agree && (register.bits == self.bits || may_widen && register.bits > self.bits)
    }
}
