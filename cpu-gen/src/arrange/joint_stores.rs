//! Makes one store of those that end both arms of a branch, as in `if edge { out[i] = a } else { out[i] = b }`.
//!
//! Two masked stores are several times slower than a selection and a whole one, and cannot bypass the cache.

use std::mem;

use syclone_ir::{Address, Block, Instruction, Kernel, Op, Statement, Value};

/// The most operations that are compared for one index.
const MOST_STEPS: usize = 24;

pub fn join_stores(kernel: &mut Kernel) {
    let body = mem::take(&mut kernel.body);
    kernel.body = in_block(kernel, body);
}

fn in_block(kernel: &mut Kernel, block: Block) -> Block {
    let mut out = Block::with_capacity(block.len());
    for mut statement in block {
        for inner in statement.instruction.blocks_mut() {
            *inner = in_block(kernel, mem::take(inner));
        }
        let Instruction::If { then, otherwise, .. } = &mut statement.instruction else {
            out.push(statement);
            continue;
        };
        let Some(Joint { address, stored, index_steps }) = Joint::of(kernel, then, otherwise)
        else {
            out.push(statement);
            continue;
        };
        let (ty, location) = (kernel.values[stored[0]], then[then.len() - 1].location);
        let (var, chosen) = (kernel.vars.push(ty), kernel.values.push(ty));
        out.extend(then.extract_if(.., |step| {
            matches!(step.instruction, Instruction::Let(value, _) if index_steps.contains(&value))
        }));
        for (arm, value) in [then, otherwise].into_iter().zip(stored) {
            arm.last_mut().expect("it ends in a store").instruction = Instruction::Set(var, value);
        }
        out.push(statement);
        let after = [Instruction::Let(chosen, Op::Get(var)), Instruction::Store(address, chosen)];
        out.extend(after.map(|instruction| Statement { instruction, location }));
    }
    out
}

struct Joint {
    address: Address,
    stored: [Value; 2],
    /// The values of the first arm that its index is made of, all harmless to compute before the branch.
    index_steps: Vec<Value>,
}

impl Joint {
    fn of(kernel: &Kernel, then: &Block, otherwise: &Block) -> Option<Self> {
        let ((address, a), (other, b)) = (only_store(then)?, only_store(otherwise)?);
        let mut index_steps = Vec::new();
        let is_same = address == Address { index: address.index, ..other }
            && kernel.values[a] == kernel.values[b]
            && address.stride == kernel.values[a].bytes()
            && are_equal(kernel, [then, otherwise], [address.index, other.index], &mut index_steps);
        is_same.then_some(Self { address, stored: [a, b], index_steps })
    }
}

/// The store that ends an arm, unless it is one of several fields that should go together.
fn only_store(arm: &Block) -> Option<(Address, Value)> {
    let (last, rest) = arm.split_last()?;
    let Instruction::Store(address, value) = last.instruction else { return None };
    let is_sibling = |statement: &Statement| matches!(statement.instruction, Instruction::Store(at, _) if at.memory == address.memory);
    (!rest.iter().any(is_sibling)).then_some((address, value))
}

/// Whether each arm computes its value in the same way, from values that come before the branch.
fn are_equal(
    kernel: &Kernel,
    arms: [&Block; 2],
    values: [Value; 2],
    steps: &mut Vec<Value>,
) -> bool {
    let definition = |side: usize| {
        arms[side].iter().find_map(|statement| match statement.instruction {
            Instruction::Let(value, op) if value == values[side] => Some(op),
            _ => None,
        })
    };
    if values[0] == values[1] {
        return true;
    }
    let (Some(mut ours), Some(theirs)) = (definition(0), definition(1)) else { return false };
    let mut others = Vec::new();
    theirs.operands(|operand| others.push(operand));
    steps.push(values[0]);
    let mut is_equal = ours.is_speculatable()
        && steps.len() <= MOST_STEPS
        && kernel.values[values[0]] == kernel.values[values[1]];
    let mut others = others.into_iter();
    ours.operands_mut(|operand| match others.next() {
        Some(other) => {
            is_equal = is_equal && are_equal(kernel, arms, [*operand, other], steps);
            *operand = other;
        }
        None => is_equal = false,
    });
    is_equal && ours == theirs
}
