//! Takes a module apart by the grammar, and sees that its functions and blocks are whole.

use std::collections::HashMap;

use super::grammar::{self, Class};
use super::{Malformed, refuse};
use crate::spec::{MAGIC_NUMBER, Op, Word};

/// The specification's limit on ids. Drivers size tables by a module's bound.
const MAX_BOUND: Word = 4_194_303;
const HEADER_WORDS: usize = 5;

/// The words of a file with a sound header.
pub(super) fn words(bytes: &[u8]) -> Result<Vec<Word>, Malformed> {
    let (words, rest) = bytes.as_chunks();
    let words: Vec<_> = words.iter().map(|&word| Word::from_le_bytes(word)).collect();
    match words[..] {
        [first, ..] if first != MAGIC_NUMBER => refuse("it lacks the magic number"),
        [_, version, _, bound, schema, ..] if rest.is_empty() => {
            let is_sound = version & !0xff00 == 0x1_0000 && bound <= MAX_BOUND && schema == 0;
            if is_sound { Ok(words) } else { refuse("its header is invalid") }
        }
        _ => refuse("it is cut short"),
    }
}

/// The UTF-8 before the first NUL.
pub(super) fn text(words: &[Word]) -> Option<String> {
    let mut bytes = Vec::new();
    for word in words {
        for byte in word.to_le_bytes() {
            if byte == 0 {
                return String::from_utf8(bytes).ok();
            }
            bytes.push(byte);
        }
    }
    None
}

/// An instruction whose operands are as the grammar says.
pub(super) struct Instruction<'a> {
    pub(super) opcode: Word,
    /// Every word but the first.
    pub(super) operands: &'a [Word],
    pub(super) ty: Option<Word>,
    result: Option<Word>,
    /// The other ids that it names, in order.
    pub(super) uses: Vec<Word>,
}

impl Instruction<'_> {
    pub(super) fn is(&self, op: Op) -> bool {
        self.opcode == op as Word
    }
}

pub(super) struct Module<'a> {
    pub(super) version: (u8, u8),
    pub(super) instructions: Vec<Instruction<'a>>,
    /// The position of the instruction that defines each id.
    definitions: HashMap<Word, usize>,
}

impl<'a> Module<'a> {
    /// Reads what [`words`] gave.
    pub(super) fn read(words: &'a [Word]) -> Result<Self, Malformed> {
        let ([_, major, minor, _], bound) = (words[1].to_be_bytes(), words[3]);
        let mut module =
            Self { version: (major, minor), instructions: Vec::new(), definitions: HashMap::new() };
        let (mut at, mut place) = (HEADER_WORDS, Place::Module);
        while let Some(&first) = words.get(at) {
            let fault = |problem| Malformed(format!("the instruction at word {at} {problem}"));
            let end = at + (first >> 16) as usize;
            let operands = words.get(at + 1..end).ok_or_else(|| fault(CUT_SHORT))?;
            let instruction = Reader::read(&module, first & 0xffff, operands).map_err(fault)?;
            place = place.after(instruction.opcode).ok_or_else(|| fault("is out of place"))?;
            if let Some(id) = instruction.result
                && (!(1..bound).contains(&id)
                    || module.definitions.insert(id, module.instructions.len()).is_some())
            {
                return refuse(format!("id {id} is out of bounds or defined twice"));
            }
            module.instructions.push(instruction);
            at = end;
        }
        if place == Place::Module { Ok(module) } else { refuse("it ends inside a function") }
    }

    pub(super) fn position(&self, id: Word) -> Result<usize, Malformed> {
        let position = self.definitions.get(&id).copied();
        position.ok_or_else(|| Malformed(format!("id {id} is never defined")))
    }

    pub(super) fn get(&self, id: Word) -> Result<&Instruction<'a>, Malformed> {
        Ok(&self.instructions[self.position(id)?])
    }
}

/// What an instruction is directly inside.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Module,
    Signature,
    Block,
    BetweenBlocks,
}

impl Place {
    /// The place of the next instruction, if this one may stand here.
    fn after(self, opcode: Word) -> Option<Self> {
        match (self, Op::of(opcode)) {
            (Self::Module, Some(Op::Function)) | (Self::Signature, Some(Op::FunctionParameter)) => {
                Some(Self::Signature)
            }
            (Self::Signature | Self::BetweenBlocks, Some(Op::Label)) => Some(Self::Block),
            (Self::Signature | Self::BetweenBlocks, Some(Op::FunctionEnd)) => Some(Self::Module),
            (_, Some(Op::Function | Op::FunctionParameter | Op::Label | Op::FunctionEnd)) => None,
            (Self::Block, _) if Class::Terminator.has(opcode) => Some(Self::BetweenBlocks),
            (Self::Block, _) | (Self::Module, Some(Op::Variable | Op::Undef | Op::ExtInst)) => {
                Some(self)
            }
            _ => (Class::Type.has(opcode) || Class::Declaration.has(opcode)).then_some(self),
        }
    }
}

/// What is wrong with an instruction.
type Problem = &'static str;

const CUT_SHORT: Problem = "is cut short";

/// Reads the operands of one instruction.
struct Reader<'a, 'm> {
    module: &'m Module<'a>,
    instruction: Instruction<'a>,
    rest: &'a [Word],
}

impl<'a, 'm> Reader<'a, 'm> {
    fn read(
        module: &'m Module<'a>,
        opcode: Word,
        operands: &'a [Word],
    ) -> Result<Instruction<'a>, Problem> {
        let instruction =
            Instruction { opcode, operands, ty: None, result: None, uses: Vec::new() };
        let mut reader = Self { module, instruction, rest: operands };
        reader.operands(grammar::operands("Op", opcode).ok_or("has an unknown opcode")?)?;
        if reader.rest.is_empty() { Ok(reader.instruction) } else { Err("has too many operands") }
    }

    fn take(&mut self, words: usize) -> Result<Word, Problem> {
        let (taken, rest) = self.rest.split_at_checked(words).ok_or(CUT_SHORT)?;
        self.rest = rest;
        Ok(taken[0])
    }

    fn operands(&mut self, list: &'static str) -> Result<(), Problem> {
        for operand in list.split_ascii_whitespace() {
            let (kind, times) = match operand.split_at(operand.len() - 1) {
                (kind, "?") => (kind, 1),
                (kind, "*") => (kind, usize::MAX),
                _ => {
                    self.operand(operand)?;
                    continue;
                }
            };
            for _ in 0..times {
                if self.rest.is_empty() {
                    break;
                }
                self.operand(kind)?;
            }
        }
        Ok(())
    }

    fn operand(&mut self, kind: &'static str) -> Result<(), Problem> {
        match kind {
            "Type" => self.instruction.ty = Some(self.take(1)?),
            "Result" => self.instruction.result = Some(self.take(1)?),
            "Id" => {
                let id = self.take(1)?;
                self.instruction.uses.push(id);
            }
            "Literal" => _ = self.take(1)?,
            "Text" => _ = self.take(text(self.rest).ok_or("has damaged text")?.len() / 4 + 1)?,
            "Number" => self.number(self.instruction.ty)?,
            "IdAndId" => self.operands("Id Id")?,
            "IdAndLiteral" => self.operands("Id Literal")?,
            "Case" => {
                let selector = self.module.get(self.instruction.uses[0]).ok();
                self.number(selector.and_then(|selector| selector.ty))?;
                self.operand("Id")?;
            }
            "Expression" => {
                let opcode = self.take(1)?;
                let list = grammar::operands("Op", opcode)
                    .and_then(|list| list.strip_prefix("Type Result"))
                    .filter(|_| !Class::Declaration.has(opcode));
                self.operands(list.ok_or("is not a constant expression")?)?;
            }
            _ if kind.ends_with("Bits") => {
                let mut bits = self.take(1)?;
                while bits != 0 {
                    self.enumerant(kind, 1 << bits.trailing_zeros())?;
                    bits &= bits - 1;
                }
            }
            _ => {
                let value = self.take(1)?;
                self.enumerant(kind, value)?;
            }
        }
        Ok(())
    }

    fn enumerant(&mut self, kind: &'static str, value: Word) -> Result<(), Problem> {
        self.operands(grammar::operands(kind, value).ok_or("has an operand of an unknown value")?)
    }

    /// A literal that is as wide as a type.
    fn number(&mut self, ty: Option<Word>) -> Result<(), Problem> {
        let ty = ty.and_then(|ty| self.module.get(ty).ok());
        let words = match ty.map(|ty| (Op::of(ty.opcode), ty.operands)) {
            Some((Some(Op::TypeInt | Op::TypeFloat), [_, 8 | 16 | 32, ..])) => 1,
            Some((Some(Op::TypeInt | Op::TypeFloat), [_, 64, ..])) => 2,
            _ => return Err("has a number of an unsupported type"),
        };
        self.take(words).map(drop)
    }
}
