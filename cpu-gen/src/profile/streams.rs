//! Finds the memories whose stores may bypass the cache.

use syclone_ir::{Arena, Block, Instruction, Kernel, MemoryId, Op, Value};

use crate::Target;

/// One bit for each of the first memories.
pub fn suitable(kernel: &Kernel, target: Target) -> u64 {
    // Streaming stores are not ordered with others, so they cannot publish anything.
    if kernel.contains(|i| matches!(i, Instruction::Fence(_) | Instruction::Let(_, Op::Atomic(..))))
    {
        return 0;
    }
    let mut gaps = Gaps { kernel, definitions: None, found: kernel.memories.table(false) };
    // AVX2's masked stores at the edges wait for their lines, and hold up the streaming ones behind them.
    if !target.has_mask_registers() {
        gaps.search(&kernel.body, false);
    }
    let uses = kernel.memory_uses();
    let suits =
        uses.iter().take(64).filter(|&(id, uses)| uses.written && !uses.read && !gaps.found[id]);
    suits.map(|(memory, _)| 1 << memory.0).sum()
}

/// Looks for stores that items here and there skip.
struct Gaps<'a> {
    kernel: &'a Kernel,
    definitions: Option<Arena<Value, Option<Op>>>,
    found: Arena<MemoryId, bool>,
}

impl Gaps<'_> {
    fn search(&mut self, block: &Block, mut is_skipped: bool) {
        for statement in block {
            let instruction = &statement.instruction;
            let skips = match instruction {
                Instruction::If { condition, otherwise, .. } => {
                    otherwise.is_empty() && !self.guards_only_the_end(*condition)
                }
                Instruction::Store(address, _) => {
                    self.found[address.memory] |= is_skipped;
                    false
                }
                _ => false,
            };
            instruction.blocks().for_each(|inner| self.search(inner, is_skipped || skips));
            is_skipped |= skips && instruction.contains(&|i| matches!(i, Instruction::Break(_)));
        }
    }

    /// As `i < n` does, in a launch of one dimension.
    fn guards_only_the_end(&mut self, condition: Value) -> bool {
        let definitions = self.definitions.get_or_insert_with(|| self.kernel.definitions());
        self.kernel.grid.dimensions() == 1
            && matches!(definitions[condition], Some(Op::Compare(..)))
    }
}
