//! The parser. It checks names and syntax, and leaves the rest to the verifier.

use std::str::FromStr;

use rustc_hash::FxHashMap;

use super::names::Named;
use crate::{
    Address, Arena, AtomicOp, Block, Constant, Function, FunctionId, Grid, Handle, Instruction,
    Kernel, Label, LocationId, Memory, MemoryId, Op, Ordered, Site, Space, Statement, SubGroupOp,
    Type, Value, Var,
};

/// Text that is no kernel.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: expected {expected}, found `{found}`")]
pub struct ParseError {
    /// Counted from one.
    pub line: usize,
    /// What the grammar allows there.
    pub expected: String,
    /// The word that stands there.
    pub found: String,
}

type Result<T> = std::result::Result<T, ParseError>;

impl FromStr for Kernel {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self> {
        let (mut tokens, mut functions, mut names) =
            (tokenise(text), Arena::<FunctionId, _>::default(), Names::default());
        while tokens.first().is_some_and(|token| token.text == "function") {
            // Each body numbers its own values and labels.
            let next =
                tokens[1..].iter().position(|token| matches!(token.text, "function" | "kernel"));
            let rest = tokens.split_off(next.map_or(tokens.len(), |at| at + 1));
            let (name, function) =
                Parser::new(std::mem::replace(&mut tokens, rest), &names).function()?;
            names.insert(name, functions.push(function).index());
        }
        Ok(Self { functions, ..Parser::new(tokens, &names).kernel()? })
    }
}

struct Token<'a> {
    text: &'a str,
    line: usize,
}

fn tokenise(text: &str) -> Vec<Token<'_>> {
    let is_mark = |c: char| matches!(c, '{' | '}' | '[' | ']' | ':' | '=' | ',' | '*' | '+' | '@');
    let mut tokens = Vec::new();
    for (line, code) in (1..).zip(text.lines()) {
        let code = code.split_once("//").map_or(code, |(code, _)| code);
        for mut word in code.split(|c: char| c.is_whitespace() || c == ';') {
            while !word.is_empty() {
                let (text, rest) = word.split_at(word.find(is_mark).unwrap_or(word.len()).max(1));
                tokens.push(Token { text, line });
                word = rest;
            }
        }
    }
    tokens
}

/// The number of each name.
type Names<'a> = FxHashMap<&'a str, usize>;

/// Keeps the numbers of printed names such as `v7`, and numbers other names after them.
struct Numbering<'a> {
    prefix: char,
    count: usize,
    others: Names<'a>,
}

impl<'a> Numbering<'a> {
    /// Larger numbers count as plain names, so that one word cannot ask for a huge arena.
    const LIMIT: usize = 1 << 24;

    fn new(prefix: char, tokens: &[Token<'_>]) -> Self {
        let mut numbering = Self { prefix, count: 0, others: Names::default() };
        let greatest = tokens.iter().filter_map(|token| numbering.printed(token.text)).max();
        numbering.count = greatest.map_or(0, |number| number + 1);
        numbering
    }

    fn printed(&self, name: &str) -> Option<usize> {
        name.strip_prefix(self.prefix)?.parse().ok().filter(|&number| number < Self::LIMIT)
    }

    fn get(&self, name: &str) -> Option<usize> {
        self.printed(name).or_else(|| self.others.get(name).copied())
    }

    /// A plain name that is defined again hides its earlier definition.
    fn define(&mut self, name: &'a str) -> usize {
        self.printed(name).unwrap_or_else(|| {
            self.others.insert(name, self.count);
            self.count += 1;
            self.count - 1
        })
    }
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    position: usize,
    values: Numbering<'a>,
    labels: Numbering<'a>,
    params: Names<'a>,
    memories: Names<'a>,
    vars: Names<'a>,
    functions: Names<'a>,
    kernel: Kernel,
}

impl<'a> Parser<'a> {
    fn new(tokens: Vec<Token<'a>>, functions: &Names<'a>) -> Self {
        Self {
            values: Numbering::new('v', &tokens),
            labels: Numbering::new('l', &tokens),
            tokens,
            position: 0,
            params: Names::default(),
            memories: Names::default(),
            vars: Names::default(),
            functions: functions.clone(),
            kernel: Kernel::new("", Grid::Range { dimensions: 1 }),
        }
    }

    /// The name that calls use, and the function. Its symbol may follow that name.
    fn function(mut self) -> Result<(&'a str, Function)> {
        self.expect("function")?;
        let name = self.name()?;
        let has_symbol = self.peek(0) != "{";
        self.kernel.name = if has_symbol { self.name()? } else { name }.to_owned();
        Ok((name, self.body()?))
    }

    fn kernel(mut self) -> Result<Kernel> {
        self.expect("kernel")?;
        self.kernel.name = self.name()?.to_owned();
        self.kernel.grid = self.grid()?;
        self.body()
    }

    fn body(mut self) -> Result<Kernel> {
        self.kernel.has_small_range = self.eat("small");
        if self.peek(0) == "locks" {
            self.expect("locks")?;
            self.kernel.takes_locks = true;
        }
        self.expect("{")?;
        while self.declaration()? {}
        self.kernel.body = self.statements()?;
        if self.position < self.tokens.len() {
            return Err(self.error("the end"));
        }
        self.kernel.labels = (0..self.labels.count).map(|_| ()).collect();
        Ok(self.kernel)
    }

    fn grid(&mut self) -> Result<Grid> {
        if self.eat("range") {
            return Ok(Grid::Range { dimensions: self.number()? });
        }
        self.expect("groups")?;
        let dimensions = self.number()?;
        let size = match self.eat("size") {
            true => Some([self.number()?, self.number()?, self.number()?]),
            false => None,
        };
        Ok(Grid::Groups { dimensions, size })
    }

    fn declaration(&mut self) -> Result<bool> {
        if self.eat("param") {
            let (name, ty) = self.typed_name()?;
            self.params.insert(name, self.kernel.params.push(ty).index());
        } else if self.eat("var") {
            let (name, ty) = self.typed_name()?;
            self.vars.insert(name, self.kernel.vars.push(ty).index());
        } else if self.eat("memory") {
            let name = self.name()?;
            self.expect(":")?;
            let space = self.space()?;
            let align = if self.eat("align") { self.number()? } else { 8 };
            self.memories.insert(name, self.kernel.memories.push(Memory { space, align }).index());
        } else if self.eat("exchange") {
            self.kernel.exchange = Some(self.memory()?);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn space(&mut self) -> Result<Space> {
        if self.eat("global") {
            Ok(Space::Global { disjoint: self.eat("disjoint") })
        } else if self.eat("local") {
            Ok(Space::Local)
        } else if self.eat("private") {
            Ok(Space::Private { bytes: self.number()? })
        } else if self.eat("params") {
            Ok(Space::Params)
        } else if self.eat("constant") {
            self.take("`#` and bytes in hexadecimal", |_, word| {
                let digits = word.strip_prefix('#')?;
                let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
                (0..digits.len()).step_by(2).map(byte).collect::<Option<_>>().map(Space::Constant)
            })
        } else {
            Err(self.error("an address space"))
        }
    }

    /// The rest of a block, with its closing brace.
    fn statements(&mut self) -> Result<Block> {
        let mut block = Block::new();
        while !self.eat("}") {
            let mut instruction = self.instruction()?;
            let location = if self.eat("@") { Some(LocationId(self.number()?)) } else { None };
            for (position, inner) in instruction.blocks_mut().enumerate() {
                if position == 0 || self.eat("else") {
                    self.expect("{")?;
                    *inner = self.statements()?;
                }
            }
            block.push(Statement { instruction, location });
        }
        Ok(block)
    }

    fn instruction(&mut self) -> Result<Instruction> {
        if self.peek(1) == ":" {
            let (name, ty) = self.typed_name()?;
            self.expect("=")?;
            let op = self.op(ty)?;
            return Ok(Instruction::Let(self.define(name, ty), op));
        }
        let body = Block::new();
        Ok(if self.eat("set") {
            Instruction::Set(self.var()?, self.next_value()?)
        } else if self.eat("store") {
            Instruction::Store(self.address()?, self.next_value()?)
        } else if self.eat("wide_load") {
            Instruction::WideLoad(self.address()?, self.results()?)
        } else if self.eat("wide_store") {
            Instruction::WideStore(self.address()?, self.further_values(Vec::new())?)
        } else if self.eat("if") {
            Instruction::If { condition: self.value()?, then: body, otherwise: Block::new() }
        } else if self.eat("scope") {
            Instruction::Scope { label: self.new_label()?, body }
        } else if self.eat("loop") {
            Instruction::Loop { label: self.new_label()?, body }
        } else if self.eat("for") {
            let label = self.new_label()?;
            let (name, ty) = self.typed_name()?;
            self.expect("in")?;
            let count = self.value()?;
            Instruction::For { label, index: self.define(name, ty), count, body }
        } else if self.eat("break") {
            Instruction::Break(Label::new(self.take("a label", |p, name| p.labels.get(name))?))
        } else if self.eat("barrier") {
            Instruction::BARRIER
        } else if self.eat("local_barrier") {
            Instruction::Barrier(Ordered::Local)
        } else if self.eat("fence") {
            Instruction::Fence(self.named("an ordering")?)
        } else if self.eat("check") {
            let condition = self.value()?;
            self.expect("site")?;
            let site = Site(self.number()?);
            Instruction::Check { condition, site, values: self.further_values(Vec::new())? }
        } else if self.eat("call") {
            self.call()?
        } else if self.eat("return") {
            let first = self.value()?;
            Instruction::Return(self.further_values(vec![first])?)
        } else {
            return Err(self.error("a statement"));
        })
    }

    fn call(&mut self) -> Result<Instruction> {
        let function =
            self.take("a function", |p, name| p.functions.get(name).copied().map(FunctionId::new))?;
        let arguments = self.further_values(Vec::new())?;
        Ok(Instruction::Call { function, arguments, results: self.results()? })
    }

    fn results(&mut self) -> Result<Vec<Value>> {
        let mut results = Vec::new();
        self.expect("giving")?;
        while results.is_empty() || self.eat(",") {
            let (name, ty) = self.typed_name()?;
            results.push(self.define(name, ty));
        }
        Ok(results)
    }

    fn further_values(&mut self, mut values: Vec<Value>) -> Result<Vec<Value>> {
        while self.eat(",") {
            values.push(self.value()?);
        }
        Ok(values)
    }

    fn op(&mut self, ty: Type) -> Result<Op> {
        Ok(if let Some(builtin) = self.eat_named() {
            Op::Builtin(builtin, self.named("an axis")?)
        } else if let Some(op) = self.eat_named() {
            Op::Unary(op, self.value()?)
        } else if let Some(op) = self.eat_named() {
            Op::Binary(op, self.value()?, self.next_value()?)
        } else if let Some(op) = self.eat_named() {
            Op::Compare(op, self.value()?, self.next_value()?)
        } else if let Some(conversion) = self.eat_named() {
            Op::Convert(conversion, self.value()?)
        } else if self.eat("const") {
            Op::Constant(self.take("a constant of its type", |_, word| constant(word, ty))?)
        } else if self.eat("param") {
            Op::Param(
                self.take("a parameter", |p, name| p.params.get(name).copied().map(Handle::new))?,
            )
        } else if self.eat("get") {
            Op::Get(self.var()?)
        } else if self.eat("mul_add") {
            Op::MulAdd(self.value()?, self.next_value()?, self.next_value()?)
        } else if self.eat("select") {
            Op::Select(self.value()?, self.next_value()?, self.next_value()?)
        } else if self.eat("load") {
            Op::Load(self.address()?)
        } else if self.eat("volatile_load") {
            Op::VolatileLoad(self.address()?)
        } else if self.eat("atomic") {
            self.atomic()?
        } else if self.eat("group_any") {
            Op::GroupAny(self.value()?)
        } else if let Some(how) = self.eat_named() {
            Op::SubGroup(SubGroupOp::Shuffle(how, self.value()?, self.next_value()?))
        } else if self.eat("sub_group_any") {
            Op::SubGroup(SubGroupOp::Any(self.value()?))
        } else if self.eat("sub_group_reduce") {
            Op::SubGroup(SubGroupOp::Reduce(self.named("an operator")?, self.value()?))
        } else if self.eat("sub_group_scan") {
            Op::SubGroup(SubGroupOp::Scan(self.named("an operator")?, self.value()?))
        } else {
            return Err(self.error("an operation"));
        })
    }

    fn atomic(&mut self) -> Result<Op> {
        let ordering = self.named("an ordering")?;
        let (address, action) = if self.eat("load") {
            (self.address()?, AtomicOp::Load)
        } else if self.eat("swap") {
            (self.address()?, AtomicOp::Swap(self.next_value()?))
        } else if self.eat("compare_exchange") {
            (self.address()?, AtomicOp::CompareExchange(self.next_value()?, self.next_value()?))
        } else {
            let op = self.named("an atomic operation")?;
            (self.address()?, AtomicOp::Update(op, self.next_value()?))
        };
        Ok(Op::Atomic(action, address, ordering))
    }

    fn memory(&mut self) -> Result<MemoryId> {
        self.take("a memory", |p, name| p.memories.get(name).copied().map(Handle::new))
    }

    fn address(&mut self) -> Result<Address> {
        let memory = self.memory()?;
        self.expect("[")?;
        let index = self.value()?;
        self.expect("*")?;
        let stride = self.number()?;
        let offset = if self.eat("+") { self.number()? } else { 0 };
        self.expect("]")?;
        Ok(Address { memory, index, stride, offset })
    }

    fn define(&mut self, name: &'a str, ty: Type) -> Value {
        let value = Value::new(self.values.define(name));
        while self.kernel.values.len() <= value.index() {
            self.kernel.values.push(Type::Bool);
        }
        self.kernel.values[value] = ty;
        value
    }

    fn new_label(&mut self) -> Result<Label> {
        let name = self.name()?;
        Ok(Label::new(self.labels.define(name)))
    }

    fn value(&mut self) -> Result<Value> {
        self.take("a defined value", |p, name| p.values.get(name).map(Value::new))
    }

    fn next_value(&mut self) -> Result<Value> {
        self.expect(",")?;
        self.value()
    }

    fn var(&mut self) -> Result<Var> {
        self.take("a variable", |p, name| p.vars.get(name).copied().map(Handle::new))
    }

    fn typed_name(&mut self) -> Result<(&'a str, Type)> {
        let name = self.name()?;
        self.expect(":")?;
        Ok((name, self.named("a type")?))
    }

    fn name(&mut self) -> Result<&'a str> {
        let starts_name = |c: char| c.is_alphabetic() || c == '_';
        self.take("a name", |_, word| word.starts_with(starts_name).then_some(word))
    }

    fn number<T: FromStr>(&mut self) -> Result<T> {
        self.take("a number", |_, word| word.parse().ok())
    }

    fn named<T: Named>(&mut self, expected: &str) -> Result<T> {
        self.eat_named().ok_or_else(|| self.error(expected))
    }

    fn eat_named<T: Named>(&mut self) -> Option<T> {
        T::from_name(self.peek(0)).inspect(|_| self.position += 1)
    }

    fn take<T>(&mut self, expected: &str, read: impl Fn(&Self, &'a str) -> Option<T>) -> Result<T> {
        read(self, self.peek(0)).inspect(|_| self.position += 1).ok_or_else(|| self.error(expected))
    }

    fn expect(&mut self, word: &str) -> Result<()> {
        if self.eat(word) { Ok(()) } else { Err(self.error(&format!("`{word}`"))) }
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.peek(0) == word;
        self.position += usize::from(found);
        found
    }

    fn peek(&self, ahead: usize) -> &'a str {
        self.tokens.get(self.position + ahead).map_or("", |token| token.text)
    }

    fn error(&self, expected: &str) -> ParseError {
        let token = self.tokens.get(self.position).or(self.tokens.last());
        let line = token.map_or(1, |token| token.line);
        ParseError { line, expected: expected.to_owned(), found: self.peek(0).to_owned() }
    }
}

fn constant(word: &str, ty: Type) -> Option<Constant> {
    let bits = match (word.strip_prefix("0x"), ty) {
        (Some(digits), _) => u64::from_str_radix(digits, 16).ok()?,
        (None, Type::Bool) => word.parse::<bool>().ok()?.into(),
        (None, Type::F32) => word.parse::<f32>().ok()?.to_bits().into(),
        (None, Type::F64) => word.parse::<f64>().ok()?.to_bits(),
        (None, _) => {
            let range = -(1 << (ty.bits() - 1))..=i128::from(ty.mask());
            word.parse().ok().filter(|number| range.contains(number))? as u64 & ty.mask()
        }
    };
    (bits <= ty.mask()).then_some(Constant::new(ty, bits))
}
