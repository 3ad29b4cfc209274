//! Operands: their syntax, the names in scope, and the slots that they resolve to.

use std::collections::HashMap;

use crate::lex::{Parsed, Tokens};
use crate::step::{Access, CallParameter, Code, Initial, Slot, Space};
use crate::types::{Kind, Ty};

#[derive(Debug)]
pub(crate) enum Operand<'t> {
    Name(&'t str),
    Integer(u64),
    Float(Ty, u64),
    Address { base: &'t str, offset: u64 },
    Vector(Vec<Operand<'t>>),
}

impl<'t> Operand<'t> {
    pub fn parse(tokens: &mut Tokens<'t>) -> Parsed<Self> {
        if tokens.eat("[") {
            let base = tokens.identifier()?;
            let offset = if tokens.eat("+") { tokens.integer()? } else { 0 };
            i32::try_from(offset as i64).map_err(|_| "an offset has 32 bits, with a sign")?;
            tokens.expect("]")?;
            return Ok(Self::Address { base, offset });
        }
        if tokens.eat("{") {
            return tokens
                .list("}", |tokens| tokens.identifier().map(Self::Name))
                .map(Self::Vector);
        }
        let word = tokens.peek().unwrap_or_default();
        let ty = match (word.get(..2), word.len()) {
            (Some("0f" | "0F"), 10) => Ty::F32,
            (Some("0d" | "0D"), 18) => Ty::F64,
            _ if word.starts_with(|first: char| first == '-' || first.is_ascii_digit()) => {
                return tokens.integer().map(Self::Integer);
            }
            _ => return tokens.take().map(Self::Name),
        };
        let bits = u64::from_str_radix(&tokens.take()?[2..], 16);
        Ok(Self::Float(ty, bits.map_err(|_| format!("malformed float `{word}`"))?))
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Symbol {
    Register(Ty),
    /// `%r<4>` declares `%r0` to `%r3`.
    Registers(Ty, u32),
    Variable(Space, u64),
    CallParameter(CallParameter),
}

/// The names that a kernel can see, and its code so far.
#[derive(Default)]
pub(crate) struct Names<'t> {
    symbols: HashMap<&'t str, Symbol>,
    registers: HashMap<&'t str, (Slot, Ty)>,
    fixed: HashMap<Initial, Slot>,
    labels: HashMap<&'t str, usize>,
    pub code: Code,
}

const UNPLACED: usize = usize::MAX;

impl<'t> Names<'t> {
    pub fn declare(&mut self, name: &'t str, symbol: Symbol) -> Parsed<()> {
        match self.symbols.insert(name, symbol) {
            Some(_) => Err(format!("`{name}` is declared twice")),
            None => Ok(()),
        }
    }

    /// Ends the scope of a register of an inner block.
    pub fn forget(&mut self, name: &str) {
        self.symbols.remove(name);
        self.registers.remove(name);
    }

    pub fn call_parameter(&self, name: &str) -> Parsed<CallParameter> {
        match self.symbols.get(name) {
            Some(&Symbol::CallParameter(parameter)) => Ok(parameter),
            _ => Err(format!("`{name}` is not a parameter of a call")),
        }
    }

    pub fn label(&mut self, name: &'t str) -> usize {
        *self.labels.entry(name).or_insert_with(|| {
            self.code.labels.push(UNPLACED);
            self.code.labels.len() - 1
        })
    }

    pub fn place_label(&mut self, name: &'t str) -> Parsed<()> {
        let label = self.label(name);
        match std::mem::replace(&mut self.code.labels[label], self.code.steps.len()) {
            UNPLACED => Ok(()),
            _ => Err(format!("label `{name}` is placed twice")),
        }
    }

    pub fn finish(self) -> Parsed<Code> {
        match self.labels.iter().find(|(_, label)| self.code.labels[**label] == UNPLACED) {
            Some((name, _)) => Err(format!("label `{name}` is never placed")),
            None => Ok(self.code),
        }
    }

    /// The slot that always holds this.
    pub fn fixed(&mut self, initial: Initial) -> Slot {
        *self.fixed.entry(initial).or_insert_with(|| {
            self.code.slots.push(initial);
            self.code.slots.len() - 1
        })
    }

    /// A register gets its slot on first use, which keeps warps small.
    fn register(&mut self, name: &'t str) -> Parsed<(Slot, Ty)> {
        if let Some(&known) = self.registers.get(name) {
            return Ok(known);
        }
        let stem = name.trim_end_matches(|digit: char| digit.is_ascii_digit());
        let number = name[stem.len()..].parse::<u32>().unwrap_or(u32::MAX);
        let ty = match (self.symbols.get(name), self.symbols.get(stem)) {
            (Some(&Symbol::Register(ty)), _) => ty,
            (_, Some(&Symbol::Registers(ty, count))) if number < count => ty,
            _ => return Err(format!("`{name}` is not a declared register")),
        };
        let register = (self.code.slots.len(), ty);
        self.code.slots.push(Initial::Unwritten);
        self.registers.insert(name, register);
        Ok(register)
    }

    /// A register that suits `ty`, and the mask of its width.
    pub fn typed(&mut self, operand: &Operand<'t>, ty: Ty, relaxed: bool) -> Parsed<(Slot, u64)> {
        let Operand::Name(name) = operand else {
            return Err(format!("expected a register, found {operand:?}"));
        };
        let (slot, declared) = self.register(name)?;
        if !ty.accepts(declared, relaxed) {
            return Err(format!("`{name}` is {declared:?}, but the instruction takes {ty:?}"));
        }
        Ok((slot, declared.mask()))
    }

    /// A register or a constant.
    pub fn source(&mut self, operand: &Operand<'t>, ty: Ty, relaxed: bool) -> Parsed<Slot> {
        let bits = match *operand {
            Operand::Integer(bits) if ty == Ty::PRED => u64::from(bits != 0),
            Operand::Integer(bits) if ty.kind != Kind::Float => bits & ty.mask(),
            Operand::Float(written, bits) if ty.accepts(written, false) => bits,
            _ => return Ok(self.typed(operand, ty, relaxed)?.0),
        };
        Ok(self.fixed(Initial::Constant(bits)))
    }

    /// What only `mov` can read: a special register, or the address of a variable.
    pub fn movable(&mut self, operand: &Operand<'t>, ty: Ty) -> Option<Slot> {
        let Operand::Name(name) = *operand else { return None };
        if let Some(&Symbol::Variable(space, address)) = self.symbols.get(name) {
            let fits =
                ty.accepts(Ty::U64, false) || space != Space::Global && ty.accepts(Ty::U32, false);
            return fits.then(|| self.fixed(Initial::Constant(address)));
        }
        let (stem, axis) = name.split_once('.')?;
        let axis = ["x", "y", "z"].iter().position(|&known| known == axis)?;
        let initial = match stem {
            "%tid" => Initial::ThreadId(axis),
            "%ntid" => Initial::BlockSize(axis),
            "%ctaid" => Initial::BlockId(axis),
            "%nctaid" => Initial::GridSize(axis),
            _ => return None,
        };
        ty.accepts(Ty::U32, false).then(|| self.fixed(initial))
    }

    pub fn access(&mut self, operand: &Operand<'t>, space: Space, ty: Ty) -> Parsed<Access> {
        let &Operand::Address { base: name, offset } = operand else {
            return Err(format!("expected an address, found {operand:?}"));
        };
        if let (Space::Param, Ok(CallParameter { address, bytes })) =
            (space, self.call_parameter(name))
        {
            if offset.saturating_add(ty.bytes() as u64) > bytes as u64 {
                return Err(format!("the access lies outside `{name}`"));
            }
            let base = self.fixed(Initial::Constant(address));
            return Ok(Access {
                space: Space::CallParam,
                base,
                offset,
                ty,
                align: ty.bytes() as u64,
                width: ty.bytes() as u64,
            });
        }
        let base = match self.symbols.get(name) {
            Some(&Symbol::Variable(home, address)) if home == space => {
                self.fixed(Initial::Constant(address))
            }
            _ => {
                let (slot, declared) = self.register(name)?;
                let short = space != Space::Global && Ty::U32.accepts(declared, false);
                if !short && !Ty::U64.accepts(declared, false) {
                    return Err(format!("`{name}` cannot hold an address in {space:?}"));
                }
                slot
            }
        };
        Ok(Access { space, base, offset, ty, align: ty.bytes() as u64, width: ty.bytes() as u64 })
    }
}
