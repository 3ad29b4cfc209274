//! Counts the values that code with no loop has to keep at once.

use syclone_ir::{Builtin, Instruction, Kernel, Op, walk};

/// The most values at one point that differ between items and are still to be used.
pub fn most_live(kernel: &Kernel) -> usize {
    // For each such value, the positions of its definition and of its last use.
    let (mut lives, mut position) = (kernel.values.table(None), 0);
    walk(&kernel.body, &mut |statement| {
        let mut differs = matches!(
            statement.instruction,
            Instruction::Let(_, Op::Get(_) | Op::Builtin(Builtin::GlobalId | Builtin::LocalId, _))
        );
        statement.instruction.operands(|operand| {
            if let Some((_, end)) = &mut lives[operand] {
                (*end, differs) = (position, true);
            }
        });
        for &result in statement.instruction.results().iter().filter(|_| differs) {
            lives[result] = Some((position, position));
        }
        position += 1;
    });
    let mut changes = vec![0isize; position];
    for (start, end) in lives.iter().filter_map(|(_, life)| *life) {
        changes[start] += 1;
        changes[end] -= 1;
    }
    let counts = changes.into_iter().scan(0, |live, change| {
        *live += change;
        Some(live.unsigned_abs())
    });
    counts.max().unwrap_or(0)
}
