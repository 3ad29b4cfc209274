//! Structured control flow, in which a break leaves only the innermost loop.
//!
//! A scope that something leaves becomes a loop of one round. A break that goes further sets its label's flag,
//! and each loop on its way is followed by a test of that flag.

use std::mem;

use crate::builder::{Builder, Emit};
use crate::passes::break_counts;
use crate::{Arena, BinaryOp, Block, Instruction, Kernel, Label, Statement, Type, Var};

/// Leaves only breaks from the innermost loop, in one body.
pub fn break_one_level(body: &mut Kernel) {
    let (breaks, flags) = (break_counts(body), body.labels.table(None));
    let block = mem::take(&mut body.body);
    let mut ladder = Ladder { builder: Builder::new(body), breaks, flags, loops: Vec::new() };
    ladder.block(block);
    ladder.builder.finish();
}

struct Ladder<'a> {
    builder: Builder<'a>,
    breaks: Arena<Label, u32>,
    /// Set while a break is on its way to the label.
    flags: Arena<Label, Option<Var>>,
    /// The open loops, outermost first, each with the labels outside it that its breaks name.
    loops: Vec<(Label, Vec<Label>)>,
}

impl<'a> Emit<'a> for Ladder<'a> {
    fn builder(&mut self) -> &mut Builder<'a> {
        &mut self.builder
    }
}

impl Ladder<'_> {
    fn block(&mut self, block: Block) {
        for Statement { instruction, location } in block {
            self.builder.location = location;
            match instruction {
                Instruction::Break(target) => {
                    let innermost = self.head_for(target);
                    if innermost != target {
                        let flag = self.flags[target].unwrap_or_else(|| self.var(Type::Bool));
                        self.flags[target] = Some(flag);
                        self.set(flag, true);
                    }
                    self.push(Instruction::Break(innermost));
                }
                Instruction::Scope { label, mut body } if self.breaks[label] > 0 => {
                    if !body
                        .last()
                        .is_some_and(|it| matches!(it.instruction, Instruction::Break(_)))
                    {
                        body.push(Instruction::Break(label).into());
                    }
                    self.a_loop(label, Instruction::Loop { label, body });
                }
                Instruction::Loop { label, .. } | Instruction::For { label, .. } => {
                    self.a_loop(label, instruction)
                }
                other => {
                    let other = self.with_inner_blocks(other);
                    self.push(other);
                }
            }
        }
    }

    fn with_inner_blocks(&mut self, mut instruction: Instruction) -> Instruction {
        for inner in instruction.blocks_mut() {
            let body = mem::take(inner);
            *inner = self.nested(|this| this.block(body));
        }
        instruction
    }

    /// Notes that control is to reach the end of `target`, and gives the loop that it leaves first.
    fn head_for(&mut self, target: Label) -> Label {
        let (innermost, beyond) = self.loops.last_mut().expect("a break is inside its label");
        if *innermost != target && !beyond.contains(&target) {
            beyond.push(target);
        }
        *innermost
    }

    fn set(&mut self, flag: Var, value: bool) {
        let value = self.constant(Type::Bool, value.into());
        self.push(Instruction::Set(flag, value));
    }

    fn a_loop(&mut self, label: Label, instruction: Instruction) {
        self.loops.push((label, Vec::new()));
        let instruction = self.with_inner_blocks(instruction);
        let (_, beyond) = self.loops.pop().expect("it was pushed above");
        if let Some(flag) = self.flags[label] {
            self.set(flag, false);
        }
        self.push(instruction);

        let mut way_out = None;
        for target in beyond {
            let is_set = self.get(self.flags[target].expect("the break has made its flag"));
            let any =
                way_out.map_or(is_set, |(others, _)| self.binary(BinaryOp::Or, others, is_set));
            way_out = Some((any, self.head_for(target)));
        }
        if let Some((any, innermost)) = way_out {
            self.when(any, |this| this.push(Instruction::Break(innermost)));
        }
    }
}
