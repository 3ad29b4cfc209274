//! Lowers the vector form to AVX2 or AVX-512: selects instructions, allocates registers and assembles.

mod access;
mod assemble;
mod copies;
mod encode;
mod integer;
mod lower;
mod machine;
mod masks;
mod simd;
#[cfg(test)]
mod tests;

use machine::{RBP, RSP, SCRATCH};
use regalloc2::{MachineEnv, PReg, PRegSet, RegClass, RegallocOptions};

use crate::vector::{Function, Op};
use crate::{Code, Error};

pub fn has_avx512() -> bool {
    has_avx2()
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
}

pub fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("popcnt")
}

pub fn compile(function: &Function, evex: bool) -> Result<Code, Error> {
    let machine = lower::lower(function, evex)?;
    let set = |class, numbers: std::ops::Range<u8>| {
        let free = numbers
            .filter(|number| class != RegClass::Int || ![RSP, RBP, SCRATCH].contains(number));
        free.fold(PRegSet::empty(), |set, number| set.with(PReg::new(number.into(), class)))
    };
    // The third class is the mask registers, of which the first stands for no mask.
    let vectors = set(RegClass::Float, 0..if evex { 32 } else { 16 });
    let registers = MachineEnv {
        preferred_regs_by_class: [set(RegClass::Int, 0..16), vectors, set(RegClass::Vector, 1..8)],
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
