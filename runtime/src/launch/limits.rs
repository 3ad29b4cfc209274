//! What is refused before a launch.

use syclone_backends::MemoryKind;
use syclone_ir::Geometry;
use syclone_lang::launch::IndexSpace;
use syclone_lang::launch::MemoryUse;

use crate::device::Device;
use crate::error::{Error, ErrorKind, Result};
use crate::schedule::Access;

/// Refuses a range that is malformed, or whose groups are too large for the device.
pub(crate) fn validate(space: &IndexSpace, device: &Device) -> Result<()> {
    let Geometry { global, local } = space.geometry;
    let range = || space.row_major(global);
    if !global.contains(&0) && global.into_iter().try_fold(1, u64::checked_mul).is_none() {
        return Err(Error::invalid(format_args!("the size of the range {:?} overflows", range())));
    }
    let Some(local) = local else { return Ok(()) };
    if (0..3).any(|axis| local[axis] == 0 || global[axis] % local[axis] != 0) {
        let (group, range) = (space.row_major(local), range());
        let message = format!("the local size {group:?} does not divide the range {range:?}");
        return Err(Error::invalid(message));
    }
    require_group_size(&space.geometry, device.info().max_group_size, device)
}

pub(crate) fn require_group_size(geometry: &Geometry, most: usize, device: &Device) -> Result<()> {
    let items = geometry.local.map_or(0, |local| local.into_iter().fold(1, u64::saturating_mul));
    if items <= most as u64 {
        return Ok(());
    }
    Err(Error::invalid(format_args!(
        "a work-group of {items} items is too large: {device} runs this kernel with at most {most}"
    )))
}

#[inline]
pub(crate) fn require_local_memory(
    blocks: impl Iterator<Item = usize>,
    device: &Device,
) -> Result<()> {
    let (bytes, most) = (blocks.fold(0, usize::saturating_add), device.info().local_memory);
    if bytes <= most {
        return Ok(());
    }
    Err(Error::invalid(format_args!(
        "the kernel asks for {bytes} bytes of local memory, but {device} has {most}"
    )))
}

/// For a device without atomics on host memory, whose driver would end the process.
pub(crate) fn refuse_host_atomics<'a>(
    mut atomic: impl Iterator<Item = &'a Access>,
    device: &Device,
) -> Result<()> {
    if !atomic.any(|it| it.storage.explicit().is_some_and(|usm| usm.kind == MemoryKind::Host)) {
        return Ok(());
    }
    let message =
        format!("{device} has no atomics on `Usm::host`: use `Usm::shared` or a `Buffer`");
    Err(Error::new(ErrorKind::Unsupported, message))
}

#[cold]
pub(crate) fn outlived_its_group() -> Error {
    Error::invalid(
        "an accessor, local memory or a reducer was kept from another command group or kernel: \
         make it in the group that uses it",
    )
}

/// Refuses two names of one memory, if one is sliced and either is written. No `&mut [T]` has a second name.
#[cold]
pub(super) fn refuse_aliased_slices(
    bindings: &[u32],
    uses: &[MemoryUse],
    accesses: &[Access],
) -> Result<()> {
    let memories = bindings.iter().zip(uses).filter(|(_, used)| used.reads || used.writes);
    let memories = memories.filter_map(|(&at, used)| Some((accesses.get(at as usize)?, used)));
    for (at, (access, used)) in memories.clone().enumerate().filter(|(_, (_, used))| used.sliced) {
        let mut others = memories.clone().enumerate().filter(|&(other, _)| other != at);
        if others.any(|(_, (other, its))| (used.writes || its.writes) && access.overlaps(other)) {
            return Err(Error::invalid(
                "the kernel slices a memory that it also has under another name, and writes one of \
                 them: use one name, or views that do not overlap",
            ));
        }
    }
    Ok(())
}
