//! Finds the conditions that differ between items, and may stay the same while a loop goes round.
//!
//! Where such a condition picks between values that all items share, as in `if is_mine { x = 45 }`,
//! Intel's CPU runtime 2025.3 can give a whole vector of items the choice of its first. It is right
//! if the condition is [hidden](crate::hiding) behind a zero that seems to change with each round.

use syclone_ir::passes::Uniformity;
use syclone_ir::{Arena, Block, Instruction, Kernel, Label, Op, Type, Value};

/// Marks a value that comes from a variable, in the place of a loop deeper than any can be.
const FROM_VARIABLE: u64 = 1 << 63;

pub(crate) struct Choices {
    uniformity: Uniformity,
    /// A bit for each loop around a value, from the outermost, if the value comes from its index.
    /// Variables set no such bit, since the optimiser may find that they do not change.
    indices: Arena<Value, u64>,
    /// The labels of statements inside a loop.
    inner_labels: Arena<Label, bool>,
}

impl Choices {
    pub(crate) fn of(kernel: &Kernel) -> Self {
        let mut choices = Self {
            uniformity: Uniformity::of(kernel),
            indices: kernel.values.table(0),
            inner_labels: kernel.labels.table(false),
        };
        choices.follow(kernel, &kernel.body, 0);
        choices
    }

    /// Whether to hide a condition, or an inner loop's count, that is used inside `loops` loops.
    /// Any of them may be the one that is left after unrolling.
    pub(crate) fn is_at_risk(&self, value: Value, loops: u32) -> bool {
        self.indices[value].trailing_ones() < loops && !self.uniformity.is_uniform(value)
    }

    /// Whether an arm leaves every loop when variables say so. Hiding that would slow most `while`s.
    pub(crate) fn is_exit(&self, condition: Value, arm: &Block) -> bool {
        let last = arm.last().map(|statement| &statement.instruction);
        self.indices[condition] & FROM_VARIABLE != 0
            && matches!(last, Some(&Instruction::Break(label)) if !self.inner_labels[label])
    }

    fn follow(&mut self, kernel: &Kernel, block: &Block, loops: u32) {
        for instruction in block.iter().map(|statement| &statement.instruction) {
            match *instruction {
                Instruction::Let(value, Op::Get(_)) => self.indices[value] = FROM_VARIABLE,
                Instruction::Let(value, op) => {
                    op.operands(|operand| self.indices[value] |= self.indices[operand]);
                    // The optimiser may take logic apart again, and test each operand by itself.
                    let is_logic = kernel.values[value] == Type::Bool
                        && matches!(op, Op::Binary(..) | Op::Select(..));
                    op.operands(|operand| {
                        if is_logic && !self.uniformity.is_uniform(operand) {
                            self.indices[value] &= self.indices[operand];
                        }
                    });
                }
                Instruction::For { index, .. } => {
                    self.indices[index] = 1u64.checked_shl(loops).unwrap_or(0);
                }
                _ => {}
            }
            if let Some(label) = instruction.label() {
                self.inner_labels[label] = loops > 0;
            }
            let is_loop = matches!(instruction, Instruction::For { .. } | Instruction::Loop { .. });
            instruction
                .blocks()
                .for_each(|inner| self.follow(kernel, inner, loops + u32::from(is_loop)));
        }
    }
}
