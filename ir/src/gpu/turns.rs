//! Lets the items of a warp or a vector take locks, by running them one at a time.
//!
//! Items that run in step would deadlock: one that has the lock waits at the end of the loop for those that
//! still spin. So the code from an atomic operation up to the next barrier goes into a loop of *turns*, in
//! each of which one lane runs it.

use std::mem;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::builder::{Builder, Emit};
use crate::waits::{is_atomic, polls};
use crate::{
    BinaryOp, Block, Builtin, Comparison, Instruction, Kernel, Label, Space, Statement, Type,
    Value, walk, walk_mut,
};

/// `lanes` is the most consecutive items that the device runs in step.
pub(super) fn take_turns(kernel: &mut Kernel, lanes: u64) {
    // A driver may move the accesses of a disjoint memory out of a critical section.
    for (id, uses) in kernel.memory_uses().iter() {
        if let Space::Global { disjoint } = &mut kernel.memories[id].space {
            *disjoint &= !uses.written;
        }
    }
    let body = mem::take(&mut kernel.body);
    let mut builder = Builder::new(kernel);
    let (linear, _) = builder.linear(Builtin::LocalId, Builtin::LocalRange);
    let lane = builder.binary_with(BinaryOp::And, linear, lanes - 1);
    let mut turns = Turns { builder, lane, lanes, renamed: FxHashMap::default() };
    turns.block(body);
    turns.builder.finish();
}

struct Turns<'a> {
    builder: Builder<'a>,
    lane: Value,
    lanes: u64,
    /// What stands for each value of a turn in the code after it.
    renamed: FxHashMap<Value, Value>,
}

impl<'a> Emit<'a> for Turns<'a> {
    fn builder(&mut self) -> &mut Builder<'a> {
        &mut self.builder
    }
}

impl Turns<'_> {
    fn block(&mut self, block: Block) {
        let mut run = Block::new();
        for mut statement in block {
            if !statement.instruction.contains(&Instruction::is_collective) {
                run.push(statement);
                continue;
            }
            self.run(mem::take(&mut run));
            self.rename(&mut statement.instruction);
            for inner in statement.instruction.blocks_mut() {
                let body = mem::take(inner);
                *inner = self.nested(|this| this.block(body));
            }
            self.builder.block.push(statement);
        }
        self.run(run);
    }

    fn rename(&self, instruction: &mut Instruction) {
        instruction.operands_mut(|value| *value = *self.renamed.get(value).unwrap_or(value));
    }

    /// Writes statements without a barrier.
    fn run(&mut self, mut run: Block) {
        walk_mut(&mut run, &mut |statement| self.rename(&mut statement.instruction));
        let has = |test: fn(&Instruction) -> bool| {
            run.iter().position(|it| it.instruction.contains(&test))
        };
        // A ticket is drawn before its loop, and must be drawn in the same turn.
        let first = has(polls).and(has(is_atomic)).unwrap_or(run.len());
        let critical = run.split_off(first);
        self.builder.block.append(&mut run);
        if !critical.is_empty() {
            self.in_turns(critical);
        }
    }

    fn in_turns(&mut self, critical: Block) {
        let (mut body, mut exports) = (Block::new(), Vec::new());
        for statement in critical {
            let defined = match statement.instruction {
                Instruction::Let(value, _) => Some((value, self.ty(value))),
                _ => None,
            };
            body.push(statement);
            if let Some((value, ty)) = defined {
                let var = self.var(ty);
                body.push(Instruction::Set(var, value).into());
                exports.push((value, var));
            }
        }
        // A break out of the loop of turns would take its code out of that loop too. It is put off.
        let (end, pending, mut targets) = (self.label(), self.var(Type::I32), Vec::new());
        let mut own = FxHashSet::default();
        walk(&body, &mut |Statement { instruction, .. }| own.extend(instruction.label()));
        let code = |label: Label| u64::from(label.0) + 1;
        let body = self.nested(|this| {
            this.rewrite(body, &mut |this, instruction| match instruction {
                Instruction::Break(label) if !own.contains(&label) => {
                    targets.extend((!targets.contains(&label)).then_some(label));
                    let target = this.constant(Type::I32, code(label));
                    this.push(Instruction::Set(pending, target));
                    this.push(Instruction::Break(end));
                }
                _ => this.push(instruction),
            })
        });

        let (none, count) = (self.constant(Type::I32, 0), self.constant(Type::I64, self.lanes));
        self.push(Instruction::Set(pending, none));
        let (label, index) = (self.label(), self.builder.kernel.values.push(Type::I64));
        let body = self.nested(|this| {
            let is_mine = this.compare(Comparison::Eq, index, this.lane);
            this.when(is_mine, |this| this.push(Instruction::Scope { label: end, body }));
        });
        self.push(Instruction::For { label, index, count, body });
        for label in targets {
            let target = self.get(pending);
            let leaves = self.compare_with(Comparison::Eq, target, code(label));
            self.when(leaves, |this| this.push(Instruction::Break(label)));
        }
        for (value, var) in exports {
            let copy = self.get(var);
            self.renamed.insert(value, copy);
        }
    }
}
