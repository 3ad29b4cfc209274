//! Encodes DWARF 2 as PTX data, in the forms that nvcc uses. Addresses stay symbols, for ptxas to
//! resolve, which is why a library that writes finished bytes does not serve.

use super::{c_string, data};
use crate::writer::line;

#[derive(Clone, Copy)]
pub(super) enum Tag {
    Array = 0x01,
    Enumeration = 0x04,
    Parameter = 0x05,
    Block = 0x0b,
    Member = 0x0d,
    Pointer = 0x0f,
    Unit = 0x11,
    Struct = 0x13,
    Inlined = 0x1d,
    Subrange = 0x21,
    Base = 0x24,
    Enumerator = 0x28,
    Function = 0x2e,
    Variable = 0x34,
}

#[derive(Clone, Copy)]
pub(super) enum Attribute {
    Location = 0x02,
    Name = 0x03,
    ByteSize = 0x0b,
    LineTable = 0x10,
    LowPc = 0x11,
    HighPc = 0x12,
    Language = 0x13,
    ConstValue = 0x1c,
    Inline = 0x20,
    Producer = 0x25,
    Origin = 0x31,
    AddressClass = 0x33,
    Count = 0x37,
    MemberLocation = 0x38,
    DeclFile = 0x3a,
    DeclLine = 0x3b,
    Encoding = 0x3e,
    External = 0x3f,
    FrameBase = 0x40,
    Type = 0x49,
    CallFile = 0x58,
    CallLine = 0x59,
    LinkageName = 0x2007,
}

/// The offset of an entry in its unit.
#[derive(Clone, Copy)]
pub(super) struct Reference(u32);

const OP_ADDR: u8 = 0x03;
const OP_PLUS_UCONST: u8 = 0x23;
const OP_CALL_FRAME_CFA: u8 = 0x9c;

/// An attribute's value.
pub(super) enum Form<'a> {
    Byte(u8),
    Number(u32),
    True,
    Text(&'a str),
    Reference(Reference),
    Label(String),
    /// The start of a section.
    Section(&'a str),
    /// An expression: a symbol's address, plus any offset.
    Symbol(&'a str, Option<u64>),
    /// An expression: an offset from the start of a struct.
    Offset(u32),
    /// An expression: the call frame's address.
    CallFrame,
}

fn leb128(mut number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
}

fn plus(offset: u64) -> Vec<u8> {
    [vec![OP_PLUS_UCONST], leb128(offset)].concat()
}

/// One compilation unit, written front to back. An entry refers only to earlier ones.
pub(super) struct Unit {
    abbreviations: Vec<Vec<u8>>,
    entries: String,
    bytes: u32,
}

impl Unit {
    const HEADER_BYTES: u32 = 11;

    pub fn new() -> Self {
        Self { abbreviations: Vec::new(), entries: String::new(), bytes: Self::HEADER_BYTES }
    }

    /// Adds an entry without children.
    pub fn leaf(&mut self, tag: Tag, attributes: &[(Attribute, Form<'_>)]) -> Reference {
        self.entry(tag, false, attributes)
    }

    /// Adds an entry whose children follow, up to [`close`](Self::close).
    pub fn open(&mut self, tag: Tag, attributes: &[(Attribute, Form<'_>)]) -> Reference {
        self.entry(tag, true, attributes)
    }

    pub fn close(&mut self) {
        self.data(&[0]);
    }

    fn entry(&mut self, tag: Tag, parent: bool, attributes: &[(Attribute, Form<'_>)]) -> Reference {
        let mut abbreviation = vec![tag as u8, parent.into()];
        for (attribute, form) in attributes {
            abbreviation.extend(leb128(*attribute as u64));
            abbreviation.push(match form {
                Form::Label(_) => 0x01,
                Form::Number(_) | Form::Section(_) => 0x06,
                Form::Text(_) => 0x08,
                Form::Symbol(..) | Form::Offset(_) | Form::CallFrame => 0x0a,
                Form::Byte(_) => 0x0b,
                Form::True => 0x0c,
                Form::Reference(_) => 0x13,
            });
        }
        let known = self.abbreviations.iter().position(|known| *known == abbreviation);
        let index = known.unwrap_or_else(|| {
            self.abbreviations.push(abbreviation);
            self.abbreviations.len() - 1
        });
        let reference = Reference(self.bytes);
        self.data(&leb128(index as u64 + 1));
        attributes.iter().for_each(|(_, form)| self.form(form));
        reference
    }

    fn form(&mut self, form: &Form<'_>) {
        match form {
            Form::Byte(byte) => self.data(&[*byte]),
            Form::True => self.data(&[1]),
            Form::Number(number) | Form::Reference(Reference(number)) => self.word(4, number),
            Form::Text(text) => self.data(&c_string(text)),
            Form::Label(label) => self.word(8, label),
            Form::Section(section) => self.word(4, section),
            Form::Symbol(symbol, offset) => {
                let rest = offset.map(plus).unwrap_or_default();
                self.data(&[9 + rest.len() as u8, OP_ADDR]);
                self.word(8, symbol);
                self.data(&rest);
            }
            Form::Offset(offset) => {
                let expression = plus((*offset).into());
                self.data(&[expression.len() as u8]);
                self.data(&expression);
            }
            Form::CallFrame => self.data(&[1, OP_CALL_FRAME_CFA]),
        }
    }

    fn data(&mut self, bytes: &[u8]) {
        data(&mut self.entries, bytes);
        self.bytes += bytes.len() as u32;
    }

    fn word(&mut self, bytes: u32, value: impl std::fmt::Display) {
        line(&mut self.entries, format_args!("\t.b{} {value}", 8 * bytes));
        self.bytes += bytes;
    }

    pub fn write(&self, text: &mut String) {
        *text += ".section .debug_abbrev\n{\n";
        for (index, abbreviation) in self.abbreviations.iter().enumerate() {
            data(text, &[&leb128(index as u64 + 1)[..], abbreviation, &[0, 0]].concat());
        }
        *text += "\t.b8 0\n}\n.section .debug_info\n{\n";
        // The length, the version, the abbreviations and the size of an address.
        let length = self.bytes - 4;
        line(text, format_args!("\t.b32 {length}\n\t.b8 2, 0\n\t.b32 .debug_abbrev\n\t.b8 8"));
        *text += &self.entries;
        *text += "}\n";
    }
}
