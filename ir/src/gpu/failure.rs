//! Checks as cold paths, which record the first failure and never trap.
//!
//! A slot holds a 32-bit claim, the 32-bit site, and then the values as 64-bit words. Where it lies across
//! a bus, failing items compete for a word of device memory, and only the winner touches the slot.

use std::mem;

use super::layout::{Inputs, Source};
use crate::builder::{Builder, Emit};
use crate::passes::converge_failures;
use crate::{
    Address, AtomicOp, Comparison, Conversion, Failure, Instruction, Kernel, MemoryId, Op,
    Ordering, Site, Type, Value,
};

const CLAIM: u32 = 0;
const SITE: u32 = 4;
const VALUES: u32 = 8;

/// The size of a failure slot. It is aligned to eight bytes, and zero before the launch.
pub const FAILURE_BYTES: usize = VALUES as usize + 8 * Failure::MAX_VALUES;

/// The failure that a launch left in its slot, if any.
///
/// # Panics
/// If `slot` is shorter than [`FAILURE_BYTES`].
pub fn decode_failure(slot: &[u8]) -> Option<Failure> {
    let (head, values) = slot[..FAILURE_BYTES].split_at(VALUES as usize);
    let word = |offset: u32| u32::from_le_bytes(head.as_chunks().0[offset as usize / 4]);
    (word(CLAIM) != 0).then(|| Failure {
        site: Site(word(SITE)),
        values: std::array::from_fn(|index| u64::from_le_bytes(values.as_chunks().0[index])),
    })
}

/// The memories of the launch's slot, and of the word that failing items compete for.
pub(super) fn slot_and_claim(
    kernel: &mut Kernel,
    inputs: &mut Inputs,
    claims_apart: bool,
) -> [MemoryId; 2] {
    let claim = if claims_apart { Source::Claim } else { Source::Failure };
    [Source::Failure, claim].map(|source| inputs.memory(kernel, source))
}

pub(super) fn lower_checks(kernel: &mut Kernel, inputs: &mut Inputs, claims_apart: bool) {
    if kernel.check_count() == 0 {
        return;
    }
    let [slot, claim] = slot_and_claim(kernel, inputs, claims_apart);
    let body = mem::take(&mut kernel.body);
    let mut builder = Builder::new(kernel);
    let exit = builder.label();
    let mut replace = |builder: &mut Builder<'_>, instruction| {
        let Instruction::Check { condition, site, values } = instruction else {
            return builder.push(instruction);
        };
        let failed = builder.not(condition);
        builder.when(failed, |builder| {
            record(builder, claim, slot, site, &values);
            builder.push(Instruction::Break(exit));
        });
    };
    let body = builder.nested(|builder| builder.rewrite(body, &mut replace));
    builder.push(Instruction::Scope { label: exit, body });
    builder.finish();
    converge_failures(kernel, exit);
}

fn record(
    builder: &mut Builder<'_>,
    claim: MemoryId,
    slot: MemoryId,
    site: Site,
    values: &[Value],
) {
    let index = builder.constant(Type::I32, 0);
    let field = |offset| Address { memory: slot, index, stride: 8, offset };
    let claim = Address { memory: claim, ..field(CLAIM) };
    let when_unclaimed = |builder: &mut Builder<'_>, read, then: &dyn Fn(&mut Builder<'_>)| {
        let claim = builder.value(Type::I32, read);
        let is_free = builder.compare(Comparison::Eq, claim, index);
        builder.when(is_free, then);
    };
    // Looking first keeps a million failing items from writing one word in turn. A stale zero is
    // harmless, so the load is plain: a vector of items then shares it.
    when_unclaimed(builder, Op::Load(claim), &|builder| {
        let taken = builder.constant(Type::I32, 1);
        let swap = Op::Atomic(AtomicOp::Swap(taken), claim, Ordering::Relaxed);
        when_unclaimed(builder, swap, &|builder| {
            if claim.memory != slot {
                builder.push(Instruction::Store(field(CLAIM), taken));
            }
            let site = builder.constant(Type::I32, site.0.into());
            builder.push(Instruction::Store(field(SITE), site));
            for (offset, &value) in (VALUES..).step_by(8).zip(values) {
                let bits = match builder.ty(value) {
                    Type::F32 => builder.convert(Conversion::Bitcast, value, Type::I32),
                    Type::F64 => builder.convert(Conversion::Bitcast, value, Type::I64),
                    _ => value,
                };
                let word = builder.resize(bits, Type::I64);
                builder.push(Instruction::Store(field(offset), word));
            }
        });
    });
}
