//! The identity of a kernel's code.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use siphasher::sip128::{Hasher128, SipHasher13};

use crate::{Instruction, Kernel, Statement};

impl Kernel {
    /// A hash of everything but the name, the locations and the debug information.
    ///
    /// It is the same in every process, build profile and directory.
    pub fn code_hash(&self) -> u128 {
        let Self {
            name: _,
            grid,
            takes_locks,
            has_small_range,
            params,
            memories,
            exchange,
            vars,
            values,
            labels: _,
            body,
            functions,
            debug: _,
        } = self;
        let mut hasher = SipHasher13::new();
        (grid, takes_locks, params, memories, exchange, vars, values).hash(&mut hasher);
        has_small_range.hash(&mut hasher);
        hash_block(body, &mut hasher);
        functions.iter().for_each(|(_, function)| function.code_hash().hash(&mut hasher));
        hasher.finish128().as_u128()
    }
}

fn hash_block(block: &[Statement], hasher: &mut impl Hasher) {
    block.len().hash(hasher);
    for Statement { instruction, location: _ } in block {
        discriminant(instruction).hash(hasher);
        match instruction {
            Instruction::Let(value, op) => (value, op).hash(hasher),
            Instruction::Set(var, value) => (var, value).hash(hasher),
            Instruction::Store(address, value) => (address, value).hash(hasher),
            Instruction::WideLoad(address, values) | Instruction::WideStore(address, values) => {
                (address, values).hash(hasher)
            }
            Instruction::If { condition, then: _, otherwise: _ } => condition.hash(hasher),
            Instruction::Scope { label, body: _ }
            | Instruction::Loop { label, body: _ }
            | Instruction::Break(label) => label.hash(hasher),
            Instruction::For { label, index, count, body: _ } => (label, index, count).hash(hasher),
            Instruction::Call { function, arguments, results } => {
                (function, arguments, results).hash(hasher)
            }
            Instruction::Return(results) => results.hash(hasher),
            Instruction::Barrier(ordered) => ordered.hash(hasher),
            Instruction::Fence(ordering) => ordering.hash(hasher),
            Instruction::Check { condition, site, values } => {
                (condition, site, values).hash(hasher)
            }
        }
        instruction.blocks().for_each(|inner| hash_block(inner, hasher));
    }
}
