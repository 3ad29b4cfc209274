//! A kernel as a flat list with jumps, so that a work-item can pause at a barrier.

use crate::{Arena, Instruction, Kernel, Label, Statement, Value};

pub(super) enum Step<'a> {
    /// An instruction that holds no block and is no break.
    Run(&'a Instruction),
    Jump(usize),
    JumpUnless(Value, usize),
    Zero(Value),
    JumpUnlessBelow {
        index: Value,
        count: Value,
        target: usize,
    },
    Increment(Value),
}

pub(super) fn flatten(kernel: &Kernel) -> Vec<Step<'_>> {
    let mut flattener = Flattener { steps: Vec::new(), breaks: kernel.labels.table(Vec::new()) };
    flattener.block(&kernel.body);
    flattener.steps
}

struct Flattener<'a> {
    steps: Vec<Step<'a>>,
    /// The jumps that go to the end of each label.
    breaks: Arena<Label, Vec<usize>>,
}

impl<'a> Flattener<'a> {
    fn block(&mut self, block: &'a [Statement]) {
        for Statement { instruction, .. } in block {
            match *instruction {
                Instruction::If { condition, ref then, ref otherwise } => {
                    let test = self.push(Step::JumpUnless(condition, 0));
                    self.block(then);
                    let skip = self.push(Step::Jump(0));
                    self.land(test);
                    self.block(otherwise);
                    self.land(skip);
                }
                Instruction::Scope { ref body, .. } => self.block(body),
                Instruction::Loop { ref body, .. } => {
                    let head = self.steps.len();
                    self.block(body);
                    self.push(Step::Jump(head));
                }
                Instruction::For { index, count, ref body, .. } => {
                    self.push(Step::Zero(index));
                    let head = self.push(Step::JumpUnlessBelow { index, count, target: 0 });
                    self.block(body);
                    self.push(Step::Increment(index));
                    self.push(Step::Jump(head));
                    self.land(head);
                }
                Instruction::Break(label) => {
                    let jump = self.push(Step::Jump(0));
                    self.breaks[label].push(jump);
                }
                _ => self.steps.push(Step::Run(instruction)),
            }
            if let Some(label) = instruction.label() {
                std::mem::take(&mut self.breaks[label])
                    .into_iter()
                    .for_each(|jump| self.land(jump));
            }
        }
    }

    fn push(&mut self, step: Step<'a>) -> usize {
        self.steps.push(step);
        self.steps.len() - 1
    }

    /// Points a jump at the next step.
    fn land(&mut self, jump: usize) {
        let here = self.steps.len();
        if let Step::Jump(target)
        | Step::JumpUnless(_, target)
        | Step::JumpUnlessBelow { target, .. } = &mut self.steps[jump]
        {
            *target = here;
        }
    }
}
