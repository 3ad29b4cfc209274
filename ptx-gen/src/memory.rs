//! Addresses, loads and stores.

use std::fmt;

use syclone_ir::{Address, BinaryOp, Op, Space, Type, Value};

use crate::operand::{Operand, stored};
use crate::writer::{Writer, define, emit};

/// The most bytes that an instruction adds to its address register.
const MAX_DISPLACEMENT: u64 = 1 << 23;

/// An address as an instruction takes it.
#[derive(Clone, Copy)]
pub(crate) struct Location {
    /// PTX's name for the space.
    pub space: &'static str,
    register: Operand,
    displacement: i64,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.displacement {
            0 => write!(f, "[{}]", self.register),
            displacement => write!(f, "[{}+{displacement}]", self.register),
        }
    }
}

impl Writer<'_> {
    pub fn load(&mut self, address: &Address, ty: Type) -> Operand {
        // This path's cache does not see writes, whoever makes them.
        let unchanging = match self.kernel.memories[address.memory].space {
            Space::Global { disjoint } => disjoint && !self.analysis.uses[address.memory].written,
            Space::Constant(_) => true,
            _ => false,
        };
        let at = self.location(address);
        let (space, cache, stored) = (at.space, if unchanging { ".nc" } else { "" }, stored(ty));
        define!(self, ty, "ld.{space}{cache}.{stored}", "{at}")
    }

    /// A relaxed load is never repeated, and unlike a volatile one it may use the nearest cache.
    pub fn load_once(&mut self, address: &Address, ty: Type) -> Operand {
        let (Space::Global { .. } | Space::Local) = self.kernel.memories[address.memory].space
        else {
            return self.load(address, ty);
        };
        let at = self.location(address);
        let (space, stored) = (at.space, stored(ty));
        define!(self, ty, "ld.relaxed.cta.{space}.{stored}", "{at}")
    }

    pub fn store(&mut self, address: &Address, value: Value) {
        let at = self.location(address);
        let (stored, value) = (stored(self.type_of(value)), self.operand(value));
        emit!(self, "st.{}.{stored} {at}, {value}", at.space);
    }

    /// Splits an index into a value and a small constant, so that neighbours share a register.
    fn split_index(&self, address: &Address) -> (Option<Value>, i64) {
        let small = |value| {
            let steps = self.analysis.constant(value)?.signed();
            let bytes = steps.unsigned_abs().checked_mul(address.stride.max(1).into())?;
            (bytes < MAX_DISPLACEMENT).then_some(steps)
        };
        let split = match self.analysis.definition(address.index) {
            Some(Op::Binary(BinaryOp::Add, a, b)) => {
                small(b).map(|steps| (Some(a), steps)).or_else(|| Some((Some(b), small(a)?)))
            }
            Some(Op::Binary(BinaryOp::Sub, a, b)) => small(b).map(|steps| (Some(a), -steps)),
            _ => small(address.index).map(|steps| (None, steps)),
        };
        split.unwrap_or((Some(address.index), 0))
    }

    pub fn location(&mut self, address: &Address) -> Location {
        let &Address { memory, stride, offset, .. } = address;
        let (space, pointer) = match self.kernel.memories[memory].space {
            Space::Local => ("shared", Type::I32),
            Space::Private { .. } => ("local", Type::I64),
            _ => ("global", Type::I64),
        };
        let mut register = self.bases[memory].expect("the prologue finds every memory in use");
        let (index, steps) = self.split_index(address);
        if let Some(index) = index {
            register = self.step(register, pointer, index, stride, steps);
        }
        let mut displacement = steps * i64::from(stride) + i64::from(offset);
        if displacement.unsigned_abs() >= MAX_DISPLACEMENT {
            let unsigned = stored(pointer);
            register = define!(self, pointer, "add.{unsigned}", "{register}, {displacement}");
            displacement = 0;
        }
        Location { space, register, displacement }
    }

    /// Adds `index * stride` to `base`. The instruction will add `steps` more strides.
    fn step(
        &mut self,
        base: Operand,
        pointer: Type,
        index: Value,
        stride: u32,
        steps: i64,
    ) -> Operand {
        if pointer == Type::I32 {
            let index = self.low_word(index);
            return define!(self, pointer, "mad.lo.u32", "{index}, {stride}, {base}");
        }
        // A whole 32-bit index lies in 0..2^31. So what is left without a positive constant cannot
        // overflow a signed word, and without a negative one it cannot overflow an unsigned word.
        let multiply = match self.type_of(index) {
            Type::I64 => "lo.u64",
            _ if steps < 0 || i32::try_from(stride).is_err() => "wide.u32",
            _ => "wide.s32",
        };
        let index = self.operand(index);
        define!(self, pointer, "mad.{multiply}", "{index}, {stride}, {base}")
    }
}
