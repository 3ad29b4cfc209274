//! An operation as a queue's commands.

use std::sync::Arc;

use super::fill::fill;
use super::{Extras, FailureSlot, Needs, Queue, Side, Work};
use crate::{Memory, Operation, Place, Result, Rows};

/// The memory that an operation's commands use, beside what the caller keeps alive.
#[derive(Default)]
pub(super) struct Staged {
    host: Vec<u8>,
    device: Option<Arc<dyn Memory>>,
}

#[inline]
pub(super) fn needs(queue: &dyn Queue, operation: &Operation<'_>) -> Needs {
    if let Operation::Launch(launch) = operation { queue.needs(launch) } else { Needs::default() }
}

/// # Safety
/// As for [`Stream::enqueue`](crate::Stream::enqueue). `staged` outlives `work`, and `slot` is present if
/// the operation [`needs`] one.
#[inline]
pub(super) unsafe fn append(
    (queue, work): (&mut dyn Queue, &mut dyn Work),
    operation: Operation<'_>,
    (needs, slot): (Needs, Option<FailureSlot<'_>>),
    staged: &mut Staged,
) -> Result<()> {
    // SAFETY: each arm passes on the caller's own blocks and arguments.
    unsafe {
        match operation {
            Operation::Launch(launch) => {
                if needs.scalars {
                    stage_scalars(queue, work, launch.scalars, staged)?;
                }
                queue.launch(work, &launch, Extras { slot, scalars: staged.device.as_deref() })
            }
            Operation::Upload { from, to, shape } => {
                let from = from.map(|start| Side::Host(start.cast_mut()));
                queue.copy(work, from, to.map(Side::Memory), shape)
            }
            Operation::Download { from, to, shape } => {
                queue.copy(work, from.map(Side::Memory), to.map(Side::Host), shape)
            }
            Operation::Copy { from, to, shape } => {
                queue.copy(work, from.map(Side::Memory), to.map(Side::Memory), shape)
            }
            Operation::Fill { to, shape, pattern } => {
                fill(queue, work, &mut staged.host, to, shape, pattern)
            }
            Operation::Native(call) => queue.native(work, call),
        }
    }
}

/// # Safety
/// `staged` outlives `work`.
#[cold]
unsafe fn stage_scalars(
    queue: &mut dyn Queue,
    work: &mut dyn Work,
    scalars: &[u64],
    Staged { host, device }: &mut Staged,
) -> Result<()> {
    host.extend(scalars.iter().flat_map(|word| word.to_le_bytes()));
    host.resize(host.len().max(8), 0);
    let table = device.insert(queue.allocate(host.len())?);
    let from = Place::at(Side::Host(host.as_mut_ptr()), 0);
    let to = Place::at(Side::Memory(&**table), 0);
    // SAFETY: both sides have this size, and are held.
    unsafe { queue.copy(work, from, to, Rows::contiguous(host.len())) }
}
