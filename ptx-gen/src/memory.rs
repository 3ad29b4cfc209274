//! Addresses, loads and stores.

use std::fmt;

use syclone_ir::{Address, BinaryOp, Op, Space, Type, Value};

use crate::operand::{Operand, stored, untyped};
use crate::writer::{Writer, define, emit, list};

/// The most bytes that an instruction adds to its address register.
const MAX_DISPLACEMENT: u64 = 1 << 23;

/// An integer as a register plus a constant, so that neighbouring addresses share the register.
#[derive(Clone, Copy)]
pub(crate) struct Sum {
    pub rest: Operand,
    pub constant: i64,
}

impl Sum {
    fn whole(rest: Operand) -> Self {
        Self { rest, constant: 0 }
    }
}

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
    /// The modifier for a cache that does not see writes, whoever makes them.
    fn cache(&self, address: &Address) -> &'static str {
        let unchanging = match self.kernel.memories[address.memory].space {
            Space::Global { disjoint } => disjoint && !self.analysis.uses[address.memory].written,
            Space::Constant(_) => true,
            _ => false,
        };
        if unchanging { ".nc" } else { "" }
    }

    pub fn load(&mut self, address: &Address, ty: Type) -> Operand {
        let at = self.location(address);
        let (space, cache, stored) = (at.space, self.cache(address), stored(ty));
        define!(self, ty, "ld.{space}{cache}.{stored}", "{at}")
    }

    pub fn wide_load(&mut self, address: &Address, results: &[Value]) {
        let (at, ty) = (self.location(address), self.type_of(results[0]));
        let registers = Vec::from_iter(results.iter().map(|_| self.register(ty)));
        for (&result, &register) in results.iter().zip(&registers) {
            self.values[result] = Some(register);
        }
        let (cache, count, registers) = (self.cache(address), results.len(), list(&registers));
        emit!(self, "ld.{}{cache}.v{count}.{} {{{registers}}}, {at}", at.space, stored(ty));
    }

    pub fn wide_store(&mut self, address: &Address, values: &[Value]) {
        let (at, ty) = (self.location(address), self.type_of(values[0]));
        // A vector takes no mixture of registers and constants.
        let registers = Vec::from_iter(values.iter().map(|&value| {
            let (bits, value) = (untyped(ty), self.operand(value));
            define!(self, ty, "mov.{bits}", "{value}")
        }));
        emit!(
            self,
            "st.{}.v{}.{} {at}, {{{}}}",
            at.space,
            values.len(),
            stored(ty),
            list(&registers)
        );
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

    pub fn location(&mut self, address: &Address) -> Location {
        let &Address { memory, stride, offset, .. } = address;
        let (space, pointer) = match self.kernel.memories[memory].space {
            Space::Local => ("shared", Type::I32),
            Space::Private { .. } => ("local", Type::I64),
            _ => ("global", Type::I64),
        };
        let mut register = match self.kernel.memories[memory].space {
            // Tables often serve rare paths, into which ptxas would not move their addresses.
            Space::Constant(_) => self.table_address(memory),
            _ => self.bases[memory].expect("the prologue finds every memory in use"),
        };
        let whole = Sum::whole(self.operand(address.index));
        let is_small =
            |sum: &Sum| sum.constant.unsigned_abs() < MAX_DISPLACEMENT / u64::from(stride.max(1));
        let Sum { rest, constant: steps } =
            self.sums[address.index].filter(is_small).unwrap_or(whole);
        register = match (pointer, self.type_of(address.index)) {
            (Type::I32, Type::I32) => {
                define!(self, pointer, "mad.lo.u32", "{rest}, {stride}, {register}")
            }
            (Type::I32, _) => {
                let rest = define!(self, pointer, "cvt.u32.u64", "{rest}");
                define!(self, pointer, "mad.lo.u32", "{rest}, {stride}, {register}")
            }
            (_, index) => {
                // A whole 32-bit index lies in 0..2^31. Without a negative constant its rest
                // therefore fits an unsigned word, and without any other a signed one.
                let multiply = match index {
                    Type::I64 => "lo.u64",
                    _ if steps < 0 || i32::try_from(stride).is_err() => "wide.u32",
                    _ => "wide.s32",
                };
                let bytes = define!(self, pointer, "mul.{multiply}", "{rest}, {stride}");
                define!(self, pointer, "add.s64", "{register}, {bytes}")
            }
        };
        let mut displacement = steps * i64::from(stride) + i64::from(offset);
        if displacement.unsigned_abs() >= MAX_DISPLACEMENT {
            let unsigned = stored(pointer);
            register = define!(self, pointer, "add.{unsigned}", "{register}, {displacement}");
            displacement = 0;
        }
        Location { space, register, displacement }
    }

    /// If an integer is some other one plus a constant, computes that other one too. ptxas drops
    /// it again unless an address wants it.
    pub fn split(&mut self, op: Op, ty: Type) -> Option<Sum> {
        let (Op::Binary(op, a, b), Type::I32 | Type::I64) = (op, ty) else { return None };
        let [mut left, mut right] =
            [a, b].map(|it| self.sums[it].unwrap_or(Sum::whole(self.operand(it))));
        if op != BinaryOp::Sub && matches!(left.rest, Operand::Constant(_)) {
            (left, right) = (right, left);
        }
        let (name, constant) = match (op, right.rest) {
            (_, Operand::Constant(_)) if right.constant != 0 => return None,
            (BinaryOp::Add, Operand::Constant(step)) => {
                return Some(Sum { constant: left.constant.checked_add(step.signed())?, ..left });
            }
            (BinaryOp::Sub, Operand::Constant(step)) => {
                return Some(Sum { constant: left.constant.checked_sub(step.signed())?, ..left });
            }
            (BinaryOp::Mul, Operand::Constant(factor)) => {
                ("mul.lo", left.constant.checked_mul(factor.signed())?)
            }
            (BinaryOp::Add, _) => ("add", left.constant.checked_add(right.constant)?),
            _ => return None,
        };
        let unsigned = stored(ty);
        (constant != 0).then(|| Sum {
            rest: define!(self, ty, "{name}.{unsigned}", "{}, {}", left.rest, right.rest),
            constant,
        })
    }
}
