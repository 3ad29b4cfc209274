//! Weighs a kernel's statements by how often an item is expected to run them.

use rustc_hash::{FxHashMap, FxHashSet};
use syclone_ir::passes::periods;
use syclone_ir::{
    Address, Arena, Block, Builtin, Handle, Instruction, Kernel, Label, Op, Space, Statement, Type,
    Value, walk,
};

use crate::arrange::OwnLoop;
use crate::odds::is_rare;

/// What a loop of unknown length counts for when weighing statements.
const TYPICAL_ROUNDS: u64 = 64;
/// A round this short has few values to keep, and mostly waits for the round before it.
const TIGHT_LOOP: usize = 24;
/// So many values of four registers each fill AVX2's sixteen.
const CROWD: usize = 4;
/// With this much work for each access, full lanes are worth more than contiguous ones.
const COMPUTE_BOUND: u64 = 16;

/// Statements, each counted as often as an item is expected to run it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Weight {
    pub all: u64,
    pub accesses: u64,
    /// Those that yield an `F64`.
    pub doubles: u64,
    /// Those in loops whose length each item loads for itself.
    pub ragged: u64,
    /// Those in loops that only a break ends.
    pub open: u64,
    /// Those in open loops that take the index of their next element from a private array, as from a stack.
    pub traversing: u64,
    /// The accesses by such an index, each counted once.
    pops: u64,
    /// Those in tight loops.
    pub tight: u64,
    /// Those in loops that keep many of an item's own numbers from round to round.
    pub crowded: u64,
    /// Those in loops whose rounds could be the lanes.
    pub independent: u64,
    /// The statements of the longest arm that is seldom taken.
    pub longest_rare_arm: usize,
    pub unbounded: bool,
    /// The most bytes between the elements of an array of which each item has its own.
    pub stride: u32,
    pub statements: usize,
    /// Whether it has any branch or loop.
    pub branches: bool,
}

/// What a value is made from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Constant(u64),
    Shared,
    Position,
    /// Memory at a place that differs between items.
    OwnData,
    /// The item's private memory.
    Private,
}

struct Scales<'a> {
    kernel: &'a Kernel,
    /// Of each function that the code may call.
    callees: &'a [Weight],
    own_loops: &'a FxHashMap<Label, OwnLoop>,
    weight: Weight,
    values: Vec<Origin>,
    vars: Vec<Origin>,
    definitions: Arena<Value, Option<Op>>,
    periods: Arena<Value, Option<u64>>,
    visit: &'a mut dyn FnMut(&Address, u64),
}

impl Scales<'_> {
    fn is_private(&self, address: &Address) -> bool {
        matches!(self.kernel.memories[address.memory].space, Space::Private { .. })
    }

    fn origin(&self, op: Op) -> Origin {
        let mut most = Origin::Shared;
        op.operands(|operand| most = most.max(self.values[operand.index()]));
        match op {
            Op::Constant(constant) => Origin::Constant(constant.bits()),
            Op::Builtin(Builtin::GlobalId | Builtin::LocalId, _) => Origin::Position,
            Op::Get(var) => self.vars[var.index()],
            _ if let Some(at) = op.address()
                && self.is_private(at) =>
            {
                Origin::Private
            }
            _ if op.address().is_some() && most > Origin::Shared => Origin::OwnData,
            _ => most,
        }
    }

    /// Whether a loop with none inside uses many of the item's own variables and earlier values.
    fn is_crowded(&self, body: &Block) -> bool {
        if body.iter().any(|statement| statement.instruction.contains(&Instruction::is_loop)) {
            return false;
        }
        let [mut inner, mut earlier] = [(); 2].map(|()| FxHashSet::default());
        let mut vars = FxHashSet::default();
        walk(body, &mut |Statement { instruction, .. }| {
            instruction.operands(|value| {
                let is_own = self.values[value.index()] >= Origin::OwnData;
                earlier.extend((is_own && !inner.contains(&value)).then_some(value));
            });
            match *instruction {
                Instruction::Let(value, _) => _ = inner.insert(value),
                Instruction::Set(var, _) if self.vars[var.index()] >= Origin::OwnData => {
                    _ = vars.insert(var)
                }
                _ => {}
            }
        });
        earlier.len() + vars.len() >= CROWD
    }

    fn weigh(&mut self, block: &Block, times: u64) {
        let add =
            |sum: &mut u64, count: u64| *sum = sum.saturating_add(times.saturating_mul(count));
        for statement in block {
            let instruction = &statement.instruction;
            let (mut rounds, mut cost) = (Origin::Constant(1), 1);
            match *instruction {
                Instruction::Let(value, op) => {
                    self.values[value.index()] = self.origin(op);
                    add(&mut self.weight.doubles, (self.kernel.values[value] == Type::F64).into());
                    cost = if op.has_effect() { 16 } else { 1 };
                }
                Instruction::Set(var, value) => {
                    self.vars[var.index()] = self.vars[var.index()].max(self.values[value.index()]);
                }
                Instruction::If { condition, ref otherwise, .. }
                    if self.periods[condition].is_some() && otherwise.is_empty() =>
                {
                    // What runs so seldom must not choose the lanes, so its cost is unknown.
                    self.weight.unbounded = true;
                    rounds = Origin::Constant(0);
                }
                Instruction::Call { function, ref arguments, ref results } => {
                    let origins = arguments.iter().map(|argument| self.values[argument.index()]);
                    let origin = origins.fold(Origin::Shared, Ord::max);
                    results.iter().for_each(|result| self.values[result.index()] = origin);
                    let callee = self.callees[function.index()];
                    add(&mut self.weight.doubles, callee.doubles);
                    self.weight.unbounded |= callee.unbounded;
                    cost = callee.all;
                }
                Instruction::Fence(_) => cost = 16,
                Instruction::For { count, .. } => rounds = self.values[count.index()],
                Instruction::Loop { .. } => rounds = Origin::Shared,
                _ => {}
            }
            self.weight.statements += 1;
            self.weight.branches |= instruction.blocks().next().is_some();
            add(&mut self.weight.all, cost);
            if let Some(address) = instruction.address() {
                add(&mut self.weight.accesses, 1);
                if self.values[address.index.index()] > Origin::Shared {
                    self.weight.stride = self.weight.stride.max(address.stride);
                }
                if !self.is_private(address) {
                    self.weight.pops +=
                        u64::from(self.values[address.index.index()] == Origin::Private);
                    (self.visit)(address, times);
                }
            }

            let count = if let Origin::Constant(count) = rounds { Some(count) } else { None };
            let before = self.weight;
            instruction.blocks().for_each(|inner| {
                self.weigh(inner, times.saturating_mul(count.unwrap_or(TYPICAL_ROUNDS)))
            });
            let is_crowded =
                matches!(instruction, Instruction::For { body, .. } if self.is_crowded(body));
            let weight = &mut self.weight;
            weight.unbounded |= count.is_none();
            if let Instruction::If { condition, ref then, .. } = *instruction
                && is_rare(condition, &|value| self.definitions[value])
            {
                weight.longest_rare_arm = weight.longest_rare_arm.max(then.len());
            }
            if instruction.is_loop() && weight.statements - before.statements <= TIGHT_LOOP {
                weight.tight = before.tight.saturating_add(weight.all - before.all);
            }
            if is_crowded {
                weight.crowded = before.crowded.saturating_add(weight.all - before.all);
            }
            if instruction.label().is_some_and(|label| self.own_loops.contains_key(&label)) {
                weight.independent = before.independent.saturating_add(weight.all - before.all);
            }
            if matches!(instruction, Instruction::Loop { .. }) && weight.pops > before.pops {
                weight.traversing = before.traversing.saturating_add(weight.all - before.all);
            }
            if rounds == Origin::OwnData {
                weight.ragged = before.ragged.saturating_add(weight.all - before.all);
            } else if matches!(instruction, Instruction::Loop { .. }) {
                weight.open = before.open.saturating_add(weight.all - before.all);
            }
        }
    }
}

impl Weight {
    /// Also calls `visit` with each access to shared memory and its weight.
    pub fn of(
        kernel: &Kernel,
        own_loops: &FxHashMap<Label, OwnLoop>,
        visit: &mut dyn FnMut(&Address, u64),
    ) -> Self {
        let mut callees = Vec::new();
        for (_, function) in kernel.functions.iter() {
            callees.push(Self::of_body(function, &callees, &FxHashMap::default(), &mut |_, _| ()));
        }
        let weight = Self::of_body(kernel, &callees, own_loops, visit);
        let in_functions: usize = callees.iter().map(|callee| callee.statements).sum();
        Self { statements: weight.statements + in_functions, ..weight }
    }

    fn of_body(
        kernel: &Kernel,
        callees: &[Self],
        own_loops: &FxHashMap<Label, OwnLoop>,
        visit: &mut dyn FnMut(&Address, u64),
    ) -> Self {
        let (values, vars) =
            (vec![Origin::Shared; kernel.values.len()], vec![Origin::Shared; kernel.vars.len()]);
        let (weight, periods) = (Self { all: 1, ..Self::default() }, periods(kernel));
        let mut scales = Scales {
            kernel,
            callees,
            own_loops,
            weight,
            values,
            vars,
            definitions: kernel.definitions(),
            periods,
            visit,
        };
        scales.weigh(&kernel.body, 1);
        scales.weight
    }

    pub fn is_compute_bound(&self) -> bool {
        self.all / COMPUTE_BOUND > self.accesses
    }
}
