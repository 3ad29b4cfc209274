//! Lowers the vector form to AVX2: selects instructions, allocates registers and assembles.

mod access;
mod assemble;
mod encode;
mod integer;
mod lower;
mod machine;
mod simd;
#[cfg(test)]
mod tests;

use machine::{RBP, RSP, SCRATCH};
use regalloc2::{MachineEnv, PReg, PRegSet, RegClass, RegallocOptions};

use crate::vector::{Function, Op};
use crate::{Code, Error};

pub fn is_supported() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("popcnt")
}

pub fn compile(function: &Function) -> Result<Code, Error> {
    let machine = lower::lower(function)?;
    let (mut general, mut vector) = (PRegSet::empty(), PRegSet::empty());
    for number in 0..16 {
        vector.add(PReg::new(number.into(), RegClass::Float));
        if ![RSP, RBP, SCRATCH].contains(&number) {
            general.add(lower::general(number));
        }
    }
    let registers = MachineEnv {
        preferred_regs_by_class: [general, vector, PRegSet::empty()],
        non_preferred_regs_by_class: [PRegSet::empty(); 3],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let options =
        RegallocOptions { validate_ssa: cfg!(debug_assertions), ..RegallocOptions::default() };
    let allocated = regalloc2::run(&machine, &registers, &options)
        .map_err(|error| Error::Internal(error.to_string()))?;
    let streams = function.nodes.iter().any(|node| matches!(node.op, Op::StreamingStore(..)));
    Ok(assemble::assemble(&machine, &allocated, function.scratch_bytes as usize, streams))
}
