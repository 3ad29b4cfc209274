//! Drops the spills and reloads that would change nothing.
//!
//! regalloc2 does so within a block. Each check ends one, so a loop would still store what it has just reloaded.

use regalloc2::{Allocation, Block, Edit, Function, InstOrEdit, OperandKind, Output};

use super::machine::Machine;

/// Only so many recent copies are remembered, which keeps the time linear.
const MOST_PAIRS: usize = 64;

/// The instructions of each block, and the moves among them that are needed.
pub fn without_idle_copies<'a>(
    machine: &'a Machine,
    allocated: &'a Output,
) -> Vec<Vec<InstOrEdit<'a>>> {
    // At the end of each block, the registers and slots that are known to be equal.
    let (mut known, mut blocks) = (Vec::<Vec<[Allocation; 2]>>::new(), Vec::new());
    for block in (0..machine.blocks.len()).map(Block::new) {
        let mut equal = match machine.block_preds(block) {
            [only] => known.get(only.index()).cloned().unwrap_or_default(),
            _ => Vec::new(),
        };
        let is_needed = |item: &InstOrEdit<'_>| {
            let mut forget = |changed: Allocation| equal.retain(|pair| !pair.contains(&changed));
            match *item {
                InstOrEdit::Inst(inst) => {
                    let operands =
                        machine.inst_operands(inst).iter().zip(allocated.inst_allocs(inst));
                    let results =
                        operands.filter(|(operand, _)| operand.kind() == OperandKind::Def);
                    results.for_each(|(_, &place)| forget(place));
                    machine
                        .inst_clobbers(inst)
                        .into_iter()
                        .for_each(|lost| forget(Allocation::reg(lost)));
                }
                InstOrEdit::Edit(&Edit::Move { from, to }) => {
                    if equal.contains(&[from, to]) || equal.contains(&[to, from]) {
                        return false;
                    }
                    equal.retain(|pair| !pair.contains(&to));
                    equal.push([from, to]);
                    equal.drain(..equal.len().saturating_sub(MOST_PAIRS));
                }
            }
            true
        };
        blocks.push(allocated.block_insts_and_edits(machine, block).filter(is_needed).collect());
        known.push(equal);
    }
    blocks
}
