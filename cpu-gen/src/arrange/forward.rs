//! Gives a load the value that an earlier round has just stored there, once a recurrence is unrolled.

use rustc_hash::FxHashMap;
use syclone_ir::{Block, Instruction, Kernel, Value, walk_mut};

use super::sums::{Reach, Sums};

/// `body` holds only plain statements, and none of its values is used outside it.
pub fn forward_stores(kernel: &Kernel, sums: &Sums, body: &mut Block) {
    let (mut stored, mut known) = (Vec::<(Reach, Value)>::new(), FxHashMap::default());
    body.retain_mut(|statement| {
        walk_mut(std::slice::from_mut(statement), &mut |inner| {
            inner.instruction.operands_mut(|value| *value = *known.get(value).unwrap_or(value));
            if let (Instruction::Store(..), Some(reach)) =
                (&inner.instruction, sums.reach(&inner.instruction))
            {
                stored.retain(|(earlier, _)| !sums.may_meet(earlier, &reach));
            }
        });
        match (&statement.instruction, sums.reach(&statement.instruction)) {
            (&Instruction::Store(_, value), Some(reach)) => stored.push((reach, value)),
            (&Instruction::Let(loaded, _), Some(reach)) => {
                let is_same = |(at, value): &&(Reach, Value)| {
                    at.has_same_terms(&reach)
                        && at.bytes == reach.bytes
                        && kernel.values[*value] == kernel.values[loaded]
                };
                known.extend(stored.iter().find(is_same).map(|&(_, value)| (loaded, value)));
                return !known.contains_key(&loaded);
            }
            _ => {}
        }
        true
    });
}
