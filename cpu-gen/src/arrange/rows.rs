//! Unrolls the loops in which each item walks along a row of its own, so that it takes a quad at a time.

use std::mem;

use rustc_hash::FxHashMap;
use syclone_ir::passes::unroll_loops;
use syclone_ir::{Instruction, Kernel, Label, Space, walk, walk_mut};

use super::QUAD_BYTES;
use super::forward::forward_stores;
use super::sums::Sums;
use crate::slopes::Slopes;

/// The most statements that a loop may grow to.
const MOST_STATEMENTS: u64 = 384;

/// The loops that walk along rows, and the rounds that each should take at once.
pub fn row_walks(kernel: &Kernel) -> FxHashMap<Label, u64> {
    if !kernel.contains(|instruction| matches!(instruction, Instruction::For { .. })) {
        return FxHashMap::default();
    }
    let (sums, slopes, mut factors) = (Sums::of(kernel), Slopes::of(kernel), FxHashMap::default());
    walk(&kernel.body, &mut |statement| {
        let Instruction::For { label, index, ref body, .. } = statement.instruction else { return };
        let (mut statements, mut is_plain) = (0, kernel.values[index].bits() >= 32);
        walk(body, &mut |statement| {
            statements += 1;
            is_plain &= super::is_plain(&statement.instruction);
        });
        let step_of = |instruction: &Instruction| {
            let address = instruction.address().filter(|at| slopes.is_scattered(at))?;
            let is_private = matches!(kernel.memories[address.memory].space, Space::Private { .. });
            let step = sums.reach(instruction)?.factor_of(index);
            (matches!(step, 1 | 2 | 4 | 8) && !is_private).then_some(step as u32)
        };
        let steps = body.iter().filter(|_| is_plain).filter_map(|own| step_of(&own.instruction));
        // Narrow elements can also be taken a word at a time.
        let rounds = steps.min().into_iter().flat_map(|step| [QUAD_BYTES / step, 4 / step]);
        let mut fitting =
            rounds.map(u64::from).filter(|&n| n > 1 && n * statements <= MOST_STATEMENTS);
        factors.extend(fitting.next().map(|factor| (label, factor)));
    });
    factors
}

pub fn unroll_row_walks(kernel: &mut Kernel) {
    let factors = row_walks(kernel);
    if factors.is_empty() {
        return;
    }
    unroll_loops(kernel, &factors);
    let (sums, mut all) = (Sums::of(kernel), mem::take(&mut kernel.body));
    walk_mut(&mut all, &mut |statement| match &mut statement.instruction {
        Instruction::For { label, body, .. } if factors.contains_key(label) => {
            forward_stores(kernel, &sums, body)
        }
        _ => {}
    });
    kernel.body = all;
}
