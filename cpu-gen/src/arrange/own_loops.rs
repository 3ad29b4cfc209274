//! Finds the loops whose rounds can run side by side, in place of items.
//!
//! No round reads or writes what another writes, and each variable that outlives a round is a total whose
//! terms may come in any order. Sums of floats are so only with `fast_math`.

use rustc_hash::{FxHashMap, FxHashSet};
use syclone_ir::{BinaryOp, Block, Instruction, Kernel, Label, Op, Type, Value, Var, walk};

use super::QUAD_BYTES;
use super::sums::{Reach, Sums};
use crate::slopes::Step;

/// A loop whose rounds are independent, and walk through memory in order.
pub struct OwnLoop {
    pub count: Value,
    /// A guess at the count.
    pub rounds: Step,
    /// Each total, and the strict operation that combines its parts.
    pub totals: Vec<(Var, BinaryOp)>,
    pub statements: usize,
}

/// `outliving` gives the variables that a body sets and that are read after one of its rounds.
pub fn own_loops(
    kernel: &Kernel,
    outliving: &dyn Fn(&Block) -> Vec<Var>,
) -> FxHashMap<Label, OwnLoop> {
    let (sums, mut loops) = (Sums::of(kernel), FxHashMap::default());
    walk(&kernel.body, &mut |statement| {
        let Instruction::For { label, index, count, ref body } = statement.instruction else {
            return;
        };
        let mut all = Vec::new();
        walk(body, &mut |statement| all.push(&statement.instruction));
        if kernel.values[index].bits() >= 32
            && all.iter().all(|instruction| super::is_plain(instruction))
            && walks_in_order(&sums, index, &all)
        {
            let total = |var| Some((var, total(kernel, var, &all)?));
            let totals: Option<_> = outliving(body).into_iter().map(total).collect();
            let own = totals.map(|totals| OwnLoop {
                count,
                rounds: guess(&sums, count),
                totals,
                statements: all.len(),
            });
            loops.extend(own.map(|own| (label, own)));
        }
    });
    loops
}

/// The constant or parameter that a count is made from, as in `min(n, len)` or a signed `max(n, 0)`.
fn guess(sums: &Sums, mut count: Value) -> Step {
    loop {
        count = match sums.definitions[count] {
            Some(Op::Constant(constant)) => return Step::Constant(constant.signed()),
            Some(Op::Param(param)) => return Step::Times(1, param),
            Some(Op::Convert(_, a) | Op::Binary(BinaryOp::UMin | BinaryOp::SMax, a, _)) => a,
            _ => return Step::Unknown,
        };
    }
}

/// Whether the rounds step through memory, and each stores only to an element that no other touches.
fn walks_in_order(sums: &Sums, index: Value, all: &[&Instruction]) -> bool {
    let (mut inside, mut loaded) = (FxHashSet::default(), FxHashSet::default());
    for instruction in all {
        let mut is_loaded = instruction.address().is_some();
        instruction.operands(|value| is_loaded |= loaded.contains(&value));
        inside.extend(instruction.results().iter().copied());
        loaded.extend(instruction.results().iter().copied().filter(|_| is_loaded));
    }
    let step = |reach: &Reach| {
        let is_linear = reach.terms.iter().all(|term| !inside.contains(&term.0));
        Some(reach.factor_of(index)).filter(|step| is_linear && step.unsigned_abs() <= QUAD_BYTES)
    };
    let accesses: Vec<_> = all.iter().filter_map(|&own| Some((own, sums.reach(own)?))).collect();
    let is_apart = |store: &Reach, step: i32| {
        let rivals = accesses.iter().map(|(_, other)| other);
        rivals.filter(|other| sums.may_share_bytes(store.memory, other.memory)).all(|other| {
            let span =
                store.bytes.end.max(other.bytes.end) - store.bytes.start.min(other.bytes.start);
            store.has_same_terms(other) && span <= step.abs().into()
        })
    };
    let suits = |(instruction, reach): &(&Instruction, Reach)| match instruction {
        Instruction::Store(..) => step(reach).is_some_and(|step| is_apart(reach, step)),
        // A look-up in a table is a gather whichever way the lanes lie.
        _ => step(reach).is_some() || reach.terms.iter().any(|term| loaded.contains(&term.0)),
    };
    accesses.iter().all(suits)
        && accesses.iter().any(|(_, reach)| step(reach).is_some_and(|n| n != 0))
}

/// The operation by which a loop adds terms to `var`, if that is all that it does with it.
fn total(kernel: &Kernel, var: Var, all: &[&Instruction]) -> Option<BinaryOp> {
    use BinaryOp::*;
    // The values that are the total so far, with some more terms.
    let (mut partial, mut combiner) = (FxHashSet::default(), None);
    for instruction in all {
        let mut uses = 0;
        instruction.operands(|value| uses += u32::from(partial.contains(&value)));
        match **instruction {
            Instruction::Let(_, Op::Get(read)) if read == var => {}
            Instruction::Set(set, _) if set == var && uses == 1 => {}
            Instruction::Set(set, _) if set == var => return None,
            _ if uses == 0 => continue,
            Instruction::Let(_, Op::Select(..)) if uses == 2 => {}
            Instruction::Let(_, Op::Binary(op, a, _)) if uses == 1 => {
                let op = match op {
                    Sub if partial.contains(&a) => Add,
                    FastSub if partial.contains(&a) => FAdd,
                    FastAdd | FastMul => op.strict(),
                    Add | Mul | And | Or | Xor | SMin | UMin | SMax | UMax | FMin | FMax => op,
                    _ => return None,
                };
                (*combiner.get_or_insert(op) == op).then_some(())?;
            }
            _ => return None,
        }
        partial.extend(instruction.results().iter().copied());
    }
    combiner.filter(|_| kernel.vars[var] != Type::Bool)
}
