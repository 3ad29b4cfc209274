//! Flattens control flow: early exits become plain branches, and scopes that nothing leaves go.

use std::mem;

use crate::{Arena, Block, Instruction, Kernel, Label, Statement, walk};

/// Early exits past this depth stay breaks, so that a long chain of them does not nest as deep.
const MAX_DEPTH: usize = 48;

pub(super) fn flatten(kernel: &mut Kernel) {
    let mut flattener = Flattener { breaks: break_counts(kernel), ending: Vec::new(), depth: 0 };
    kernel.body = flattener.block(mem::take(&mut kernel.body), 0);
}

/// The number of breaks to each label.
pub(crate) fn break_counts(kernel: &Kernel) -> Arena<Label, u32> {
    let mut breaks = kernel.labels.table(0);
    walk(&kernel.body, &mut |statement| {
        if let Instruction::Break(label) = statement.instruction {
            breaks[label] += 1;
        }
    });
    breaks
}

struct Flattener {
    breaks: Arena<Label, u32>,
    /// The enclosing scopes, outermost first.
    ending: Vec<Label>,
    depth: usize,
}

fn final_break(block: &[Statement]) -> Option<Label> {
    match block.last()?.instruction {
        Instruction::Break(label) => Some(label),
        _ => None,
    }
}

impl Flattener {
    /// The end of `block` is also that of the scopes in `self.ending[tail..]`.
    fn block(&mut self, block: Block, tail: usize) -> Block {
        self.depth += 1;
        let mut output = Block::with_capacity(block.len());
        let mut rest = block;
        rest.reverse();
        while let Some(mut statement) = rest.pop() {
            if let Instruction::If { then, otherwise, .. } = &mut statement.instruction {
                self.move_rest(then, otherwise, &mut rest, tail);
            }
            let inner_tail = if rest.is_empty() { tail } else { self.ending.len() };
            match &mut statement.instruction {
                Instruction::Break(label) if self.ending[tail..].contains(label) => {
                    self.breaks[*label] -= 1;
                    continue;
                }
                Instruction::If { then, otherwise, .. } => {
                    *then = self.block(mem::take(then), inner_tail);
                    *otherwise = self.block(mem::take(otherwise), inner_tail);
                }
                Instruction::Scope { label, body } => {
                    self.ending.push(*label);
                    *body = self.block(mem::take(body), inner_tail);
                    self.ending.pop();
                    if self.breaks[*label] == 0 {
                        if final_break(body).is_some() {
                            self.discard(&mut rest);
                        }
                        output.append(body);
                        continue;
                    }
                }
                Instruction::Loop { body, .. } | Instruction::For { body, .. } => {
                    *body = self.block(mem::take(body), self.ending.len());
                }
                _ => {}
            }
            output.push(statement);
        }
        self.depth -= 1;
        output
    }

    /// When one branch breaks, the other and the statements after it are one path. That path goes
    /// inside the branch if the break can then go, and otherwise after it. `rest` is reversed.
    fn move_rest(
        &mut self,
        then: &mut Block,
        otherwise: &mut Block,
        rest: &mut Block,
        tail: usize,
    ) {
        let (label, other) = match (final_break(then), final_break(otherwise)) {
            (Some(first), Some(_)) => {
                self.discard(rest);
                (first, otherwise)
            }
            (Some(label), None) => (label, otherwise),
            (None, Some(label)) => (label, then),
            (None, None) => return,
        };
        if self.ending[tail..].contains(&label) && self.depth < MAX_DEPTH {
            other.extend(rest.drain(..).rev());
        } else {
            rest.extend(other.drain(..).rev());
        }
    }

    fn discard(&mut self, unreachable: &mut Block) {
        walk(&mem::take(unreachable), &mut |statement| {
            if let Instruction::Break(label) = statement.instruction {
                self.breaks[label] -= 1;
            }
        });
    }
}
