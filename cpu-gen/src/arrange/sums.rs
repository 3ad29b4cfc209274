//! Addresses as sums, which tell how far apart two accesses are.

use std::ops::Range;

use syclone_ir::{
    Address, Arena, BinaryOp, Conversion, Instruction, Kernel, MemoryId, Op, Space, Type, Value,
};

/// The most operations that are followed for one address.
const MOST_STEPS: u32 = 24;

/// Values and their factors, in order, in wrapping 32-bit arithmetic.
pub type Terms = Vec<(Value, i32)>;

/// The bytes of one load or store.
#[derive(Clone)]
pub struct Reach {
    pub memory: MemoryId,
    pub terms: Terms,
    /// What is added to the terms. Two accesses that run lie exactly as far apart as these do, if that
    /// is near.
    pub bytes: Range<i64>,
}

impl Reach {
    pub fn has_same_terms(&self, other: &Self) -> bool {
        self.memory == other.memory && self.terms == other.terms
    }

    /// The bytes by which it moves when `value` grows by one, as far as the sum shows.
    pub fn factor_of(&self, value: Value) -> i32 {
        self.terms.iter().find(|term| term.0 == value).map_or(0, |term| term.1)
    }
}

pub struct Sums {
    pub definitions: Arena<Value, Option<Op>>,
    types: Arena<Value, Type>,
    /// Whether each memory may have another name.
    is_shared: Arena<MemoryId, bool>,
}

impl Sums {
    pub fn of(kernel: &Kernel) -> Self {
        let spaces = kernel.memories.iter().map(|(_, memory)| &memory.space);
        Self {
            definitions: kernel.definitions(),
            types: kernel.values.clone(),
            is_shared: spaces.map(|space| *space == Space::Global { disjoint: false }).collect(),
        }
    }

    /// Absent for what is no plain load or store.
    pub fn reach(&self, instruction: &Instruction) -> Option<Reach> {
        let (Instruction::Let(value, Op::Load(address)) | Instruction::Store(address, value)) =
            *instruction
        else {
            return None;
        };
        let Address { memory, index, stride, offset } = address;
        let (mut terms, mut constant, mut steps) = (Terms::new(), offset as i32, MOST_STEPS);
        self.add(index, stride as i32, &mut terms, &mut constant, &mut steps);
        terms.retain(|term| term.1 != 0);
        terms.sort();
        let start = i64::from(constant);
        Some(Reach { memory, terms, bytes: start..start + i64::from(self.types[value].bytes()) })
    }

    fn add(
        &self,
        value: Value,
        factor: i32,
        terms: &mut Terms,
        constant: &mut i32,
        steps: &mut u32,
    ) {
        use BinaryOp::{Add, Mul, Shl, Sub};
        use Conversion::{SignExtend, Truncate, ZeroExtend};
        let bits = |value: Value| match self.definitions[value] {
            Some(Op::Constant(constant)) => Some(constant.bits()),
            _ => None,
        };
        let is_followed = *steps > 0 && self.types[value].bits() >= 32;
        *steps = steps.saturating_sub(1);
        let parts: &[(Value, i32)] = match self.definitions[value].filter(|_| is_followed) {
            Some(Op::Constant(term)) => {
                return *constant = constant.wrapping_add(factor.wrapping_mul(term.bits() as i32));
            }
            Some(Op::Binary(Add, a, b)) => &[(a, 1), (b, 1)],
            Some(Op::Binary(Sub, a, b)) => &[(a, 1), (b, -1)],
            Some(Op::Binary(Mul, a, b)) if let Some(n) = bits(b) => &[(a, n as i32)],
            Some(Op::Binary(Mul, a, b)) if let Some(n) = bits(a) => &[(b, n as i32)],
            Some(Op::Binary(Shl, a, b)) if let Some(n @ 0..32) = bits(b) => &[(a, 1 << n)],
            Some(Op::Convert(Truncate | ZeroExtend | SignExtend, a))
                if self.types[a].bits() >= 32 =>
            {
                &[(a, 1)]
            }
            _ => {
                return match terms.iter_mut().find(|term| term.0 == value) {
                    Some(term) => term.1 = term.1.wrapping_add(factor),
                    None => terms.push((value, factor)),
                };
            }
        };
        for &(part, times) in parts {
            self.add(part, factor.wrapping_mul(times), terms, constant, steps);
        }
    }

    pub fn may_share_bytes(&self, a: MemoryId, b: MemoryId) -> bool {
        a == b || self.is_shared[a] && self.is_shared[b]
    }

    /// Whether one item may touch a byte with both.
    pub fn may_meet(&self, a: &Reach, b: &Reach) -> bool {
        if !a.has_same_terms(b) {
            return self.may_share_bytes(a.memory, b.memory);
        }
        let distance = i64::from((b.bytes.start - a.bytes.start) as i32);
        b.bytes.start - b.bytes.end < distance && distance < a.bytes.end - a.bytes.start
    }
}
