//! Finds the conditions that differ between items, and may stay the same while a loop goes round.
//!
//! Where such a condition picks between values that all items share, as in `if is_mine { x = 45 }`,
//! Intel's CPU runtime 2025.3 can give a whole vector of items the choice of its first. It is right
//! if the condition is [hidden](crate::hiding) behind a zero that seems to change with each round.

use syclone_ir::passes::Uniformity;
use syclone_ir::{Arena, Block, Instruction, Kernel, Label, Op, Type, Value};

/// What a value is worked out from.
#[derive(Clone, Copy, Default)]
struct Sources {
    /// A bit for each loop around the value, from the outermost, if it comes from that one's index.
    indices: u64,
    /// A variable counts as no index, since the optimiser may find that it does not change.
    variable: bool,
}

pub(crate) struct Choices {
    uniformity: Uniformity,
    sources: Arena<Value, Sources>,
    /// The labels of statements inside a loop.
    inner_labels: Arena<Label, bool>,
}

impl Choices {
    pub(crate) fn of(kernel: &Kernel) -> Self {
        let mut choices = Self {
            uniformity: Uniformity::of(kernel),
            sources: kernel.values.table(Sources::default()),
            inner_labels: kernel.labels.table(false),
        };
        choices.follow(kernel, &kernel.body, 0);
        choices
    }

    /// Whether to hide a condition, or an inner loop's count, that is used inside `loops` loops.
    /// Any of them may be the one that is left after unrolling.
    pub(crate) fn is_at_risk(&self, value: Value, loops: u32) -> bool {
        self.sources[value].indices.trailing_ones() < loops && !self.uniformity.is_uniform(value)
    }

    /// Whether an arm leaves every loop when variables say so. Hiding that would slow most `while`s.
    pub(crate) fn is_exit(&self, condition: Value, arm: &Block) -> bool {
        let last = arm.last().map(|statement| &statement.instruction);
        self.sources[condition].variable
            && matches!(last, Some(&Instruction::Break(label)) if !self.inner_labels[label])
    }

    fn sources_of(&self, op: Op, ty: Type) -> Sources {
        let mut sources = Sources { indices: 0, variable: matches!(op, Op::Get(_)) };
        op.operands(|operand| {
            sources.indices |= self.sources[operand].indices;
            sources.variable |= self.sources[operand].variable;
        });
        // The optimiser may take logic apart again, and test each operand by itself.
        let is_logic = ty == Type::Bool && matches!(op, Op::Binary(..) | Op::Select(..));
        op.operands(|operand| {
            if is_logic && !self.uniformity.is_uniform(operand) {
                sources.indices &= self.sources[operand].indices;
                sources.variable &= self.sources[operand].variable;
            }
        });
        sources
    }

    fn follow(&mut self, kernel: &Kernel, block: &Block, loops: u32) {
        for instruction in block.iter().map(|statement| &statement.instruction) {
            match *instruction {
                Instruction::Let(value, op) => {
                    self.sources[value] = self.sources_of(op, kernel.values[value]);
                }
                Instruction::For { index, .. } => {
                    self.sources[index].indices = 1u64.checked_shl(loops).unwrap_or(0);
                }
                _ => {}
            }
            if let Some(label) = instruction.label() {
                self.inner_labels[label] = loops > 0;
            }
            instruction.blocks().for_each(|inner| {
                self.follow(kernel, inner, loops + u32::from(instruction.is_loop()))
            });
        }
    }
}
