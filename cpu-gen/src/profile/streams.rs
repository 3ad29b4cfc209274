//! Finds the memories whose stores may bypass the cache.

use syclone_ir::{Arena, Block, Instruction, Kernel, MemoryId, Op, Statement, Value};

use crate::Target;

/// One bit for each of the first memories.
pub fn suitable(kernel: &Kernel, target: Target) -> u64 {
    // Streaming stores are not ordered with others, so they cannot publish anything.
    if kernel.contains(|i| matches!(i, Instruction::Fence(_) | Instruction::Let(_, Op::Atomic(..))))
    {
        return 0;
    }
    let mut has_gaps = kernel.memories.table(false);
    // AVX2's masked stores at the edges wait for their lines, and hold up the streaming ones behind them.
    if !target.has_mask_registers() {
        let definitions = (kernel.grid.dimensions() == 1).then(|| kernel.definitions());
        // As `i < n` does, in a launch of one dimension.
        let guards_only_the_end = |condition: Value| {
            definitions.as_ref().is_some_and(|all| matches!(all[condition], Some(Op::Compare(..))))
        };
        find_gaps(&kernel.body, false, &guards_only_the_end, &mut has_gaps);
    }
    let uses = kernel.memory_uses();
    let suits =
        uses.iter().take(64).filter(|&(id, uses)| uses.written && !uses.read && !has_gaps[id]);
    suits.map(|(memory, _)| 1 << memory.0).sum()
}

/// Marks the memories with stores that items here and there skip.
fn find_gaps(
    block: &Block,
    mut is_skipped: bool,
    guards_only_the_end: &dyn Fn(Value) -> bool,
    has_gaps: &mut Arena<MemoryId, bool>,
) {
    for Statement { instruction, .. } in block {
        if let Instruction::Store(address, _) = instruction {
            has_gaps[address.memory] |= is_skipped;
        }
        let skips = matches!(instruction, Instruction::If { condition, otherwise, .. }
            if otherwise.is_empty() && !guards_only_the_end(*condition));
        for inner in instruction.blocks() {
            find_gaps(inner, is_skipped || skips, guards_only_the_end, has_gaps);
        }
        is_skipped |= skips && instruction.contains(&|i| matches!(i, Instruction::Break(_)));
    }
}
