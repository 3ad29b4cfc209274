//! Writes a kernel afresh in one forward walk, using all that is known at each point.
//!
//! Every value passes through folding ([`fold`]), and then is either found among the visible ones
//! or placed outside as many loops as its operands allow ([`place`]). Variables, conditions
//! ([`knowledge`]) and memory ([`memory`]) forward what they are known to hold. Branches that are
//! decided or small disappear ([`branch`]), and short loops unroll ([`loops`]).

mod branch;
mod fold;
mod knowledge;
mod loops;
mod memory;
mod place;

use std::mem;

use rustc_hash::FxHashMap;

use self::knowledge::Knowledge;
use self::memory::Contents;
use self::place::{Definition, Frames};
use super::structure::break_counts;
use crate::builder::{Builder, Emit};
use crate::{Arena, Constant, Instruction, Kernel, Label, Op, Statement, Type, Value, Var};

/// `growth` is the number of statements that unrolling may still add.
pub(super) fn simplify(kernel: &mut Kernel, growth: &mut usize) {
    let source = Source {
        breaks: break_counts(kernel),
        values: mem::take(&mut kernel.values),
        vars: mem::take(&mut kernel.vars),
    };
    let (body, labels) = (mem::take(&mut kernel.body), mem::take(&mut kernel.labels));
    let mut simplifier = Simplifier {
        new_values: source.values.table(Value(u32::MAX)),
        new_vars: source.vars.table(None),
        new_labels: labels.table(Label(u32::MAX)),
        definitions: Arena::default(),
        computed: FxHashMap::default(),
        frames: Frames::new(),
        known: Knowledge::new(&source.vars),
        contents: Contents::new(kernel),
        defers_sets: false,
        loop_index: None,
        growth,
        source: &source,
        builder: Builder::new(kernel),
    };
    simplifier.block(&body);
    kernel.body = simplifier.frames.close();
}

/// The tables of the kernel as it was.
struct Source {
    values: Arena<Value, Type>,
    vars: Arena<Var, Type>,
    breaks: Arena<Label, u32>,
}

struct Simplifier<'a> {
    /// Its block is unused: statements go to `frames`.
    builder: Builder<'a>,
    source: &'a Source,
    new_values: Arena<Value, Value>,
    new_vars: Arena<Var, Option<Var>>,
    new_labels: Arena<Label, Label>,
    /// Of each new value.
    definitions: Arena<Value, Definition>,
    /// The latest value of each pure operation.
    computed: FxHashMap<(Op, Type), Value>,
    frames: Frames,
    known: Knowledge,
    contents: Contents,
    /// Set in a branch that becomes selections, whose assignments are written afterwards.
    defers_sets: bool,
    /// That of the innermost counted loop.
    loop_index: Option<Value>,
    growth: &'a mut usize,
}

impl<'a> Emit<'a> for Simplifier<'a> {
    fn builder(&mut self) -> &mut Builder<'a> {
        &mut self.builder
    }

    fn push(&mut self, instruction: Instruction) {
        self.frames
            .push(self.frames.top(), Statement { instruction, location: self.builder.location });
    }

    /// Takes pure operations alone.
    fn value(&mut self, ty: Type, op: Op) -> Value {
        let op = self.in_standard_order(op);
        let value = self.fold(ty, op).unwrap_or_else(|| self.find_or_place(ty, op));
        self.decided(value)
    }
}

/// Whether the end of a statement can be reached.
#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Continues,
    Leaves,
}

impl Simplifier<'_> {
    fn block(&mut self, block: &[Statement]) -> Flow {
        let leaves = block.iter().any(|statement| self.statement(statement) == Flow::Leaves);
        if leaves { Flow::Leaves } else { Flow::Continues }
    }

    fn statement(&mut self, statement: &Statement) -> Flow {
        self.builder.location = statement.location;
        match statement.instruction {
            Instruction::Let(value, op) => {
                self.new_values[value] = self.operation(self.source.values[value], op)
            }
            Instruction::Set(var, value) => {
                let value = self.operand(value);
                self.write_var(var, value);
            }
            Instruction::Store(mut at, value) => {
                at.index = self.operand(at.index);
                let value = self.operand(value);
                self.store(at, value);
            }
            Instruction::If { condition, ref then, ref otherwise } => {
                let condition = self.operand(condition);
                return self.branch(condition, then, otherwise);
            }
            Instruction::Scope { label, ref body } => {
                return self.scope(label, |this| this.block(body));
            }
            Instruction::Loop { label, ref body } => return self.open_loop(label, body),
            Instruction::For { label, index, count, ref body } => {
                let count = self.operand(count);
                return self.counted_loop(label, index, count, body);
            }
            Instruction::Break(label) => {
                self.push(Instruction::Break(self.new_labels[label]));
                return Flow::Leaves;
            }
            Instruction::Call { function, ref arguments, ref results } => {
                let arguments = arguments.iter().map(|&value| self.operand(value)).collect();
                let results = results.iter().map(|&value| self.call_result(value)).collect();
                self.push(Instruction::Call { function, arguments, results });
            }
            Instruction::Return(ref results) => {
                let results = results.iter().map(|&value| self.operand(value)).collect();
                self.push(Instruction::Return(results));
            }
            Instruction::WideLoad(..) | Instruction::WideStore(..) => {
                unreachable!("they are made after this pass")
            }
            Instruction::Barrier(_) | Instruction::Fence(_) => {
                self.contents.synchronise();
                self.push(statement.instruction.clone());
            }
            Instruction::Check { condition, site, ref values } => {
                let condition = self.operand(condition);
                if self.bits(condition) != Some(1) {
                    let values = values.iter().map(|&value| self.operand(value)).collect();
                    return self.check(condition, Instruction::Check { condition, site, values });
                }
            }
        }
        Flow::Continues
    }

    fn operation(&mut self, ty: Type, mut op: Op) -> Value {
        op.operands_mut(|value| *value = self.operand(*value));
        match op {
            Op::Get(var) => self.read_var(var),
            Op::Load(at) => self.load(ty, at),
            Op::VolatileLoad(_) | Op::SubGroup(_) => self.define(self.frames.top(), ty, op),
            Op::Atomic(action, at, ordering) => {
                let op = Op::Atomic(action, self.with_offset(at), ordering);
                self.contents.synchronise();
                self.define(self.frames.top(), ty, op)
            }
            Op::GroupAny(_) => {
                self.contents.synchronise();
                self.define(self.frames.top(), ty, op)
            }
            _ => self.value(ty, op),
        }
    }

    fn call_result(&mut self, value: Value) -> Value {
        let (ty, frame) = (self.source.values[value], self.frames.id(self.frames.top()));
        self.new_values[value] = self.declare(ty, Definition { op: None, frame, bound: ty.mask() });
        self.new_values[value]
    }

    fn check(&mut self, condition: Value, check: Instruction) -> Flow {
        let mut level = 0;
        check.operands(|value| level = level.max(self.definitions[value].frame.level));
        let statement = Statement { instruction: check, location: self.builder.location };
        self.frames.push(self.frames.earliest_certain(level), statement);
        self.assume(condition, true);
        if self.bits(condition) == Some(0) { Flow::Leaves } else { Flow::Continues }
    }

    /// What stands for a value of the source.
    fn operand(&mut self, value: Value) -> Value {
        self.decided(self.new_values[value])
    }

    fn op(&self, value: Value) -> Option<Op> {
        self.definitions[value].op
    }

    fn as_constant(&self, value: Value) -> Option<Constant> {
        match self.op(value) {
            Some(Op::Constant(constant)) => Some(constant),
            _ => None,
        }
    }

    fn bits(&self, value: Value) -> Option<u64> {
        self.as_constant(value).map(Constant::bits)
    }
}
