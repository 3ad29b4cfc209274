//! Allocation, copies and fills.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use syclone_test_ptx::{Block, Visibility};

use crate::call::{ILLEGAL_ADDRESS, OUT_OF_MEMORY, Outcome, Status, call, give, require};
use crate::objects::Handle;
use crate::settings::SETTINGS;
use crate::stream::Stream;
use crate::{context, control};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Device,
    Managed,
    Pinned,
}

#[derive(Default)]
struct Allocations {
    blocks: BTreeMap<u64, (Kind, Arc<Block>)>,
    /// Bytes in use, by kind. Each kind has as many as the device.
    used: [usize; 3],
    /// The part of the device's that is reserved for threads' frames.
    frames: usize,
}

/// A context's allocations. Freeing does not wait, so a later use by a stream is a fault.
#[derive(Default)]
pub(crate) struct Heap(Mutex<Allocations>);

impl Heap {
    pub fn allocations(&self) -> usize {
        self.0.lock().blocks.len()
    }

    /// Makes sure of so many bytes for frames.
    pub fn reserve_frames(&self, bytes: usize) -> Outcome {
        let Allocations { used, frames, .. } = &mut *self.0.lock();
        let (used, more) = (&mut used[Kind::Device as usize], bytes.saturating_sub(*frames));
        if more > SETTINGS.memory - *used {
            return Err(OUT_OF_MEMORY);
        }
        (*used, *frames) = (*used + more, *frames + more);
        Ok(())
    }

    pub fn find(&self, address: u64) -> Option<Arc<Block>> {
        let heap = self.0.lock();
        let (_, (kind, block)) = heap.blocks.range(..=address).next_back()?;
        if *kind == Kind::Pinned {
            control::count(control::PINNED_LOOKUP);
        }
        block.locate(address, 1).map(|_| block.clone())
    }

    fn is_pinned(&self, address: u64) -> bool {
        let heap = self.0.lock();
        heap.blocks
            .range(..=address)
            .next_back()
            .is_some_and(|(_, (kind, _))| *kind == Kind::Pinned)
    }

    /// Where a stream finds some bytes, and what keeps them there.
    fn locate(&self, address: u64, bytes: usize) -> Outcome<(*mut u8, Arc<Block>)> {
        let block = self.find(address).ok_or(ILLEGAL_ADDRESS)?;
        Ok((block.locate(address, bytes).ok_or(ILLEGAL_ADDRESS)?, block))
    }
}

fn allocate(to: Option<&mut u64>, bytes: usize, kind: Kind) -> Outcome {
    let context = context::current()?;
    require(bytes > 0, "an allocation cannot be empty")?;
    let mut heap = context.heap.0.lock();
    if bytes > SETTINGS.memory - heap.used[kind as usize] {
        require(kind != Kind::Managed, "managed memory passes the device's, which can hang a GPU")?;
        return Err(OUT_OF_MEMORY);
    }
    let (align, visibility) = match kind {
        Kind::Device => (256, Visibility::Device),
        Kind::Managed => (256, Visibility::Everywhere),
        Kind::Pinned => (16, Visibility::Everywhere),
    };
    let block = Block::new(bytes, align, visibility).ok_or(OUT_OF_MEMORY)?;
    give(to, block.address())?;
    heap.used[kind as usize] += bytes;
    heap.blocks.insert(block.address(), (kind, Arc::new(block)));
    Ok(())
}

fn free(address: u64, kinds: &[Kind]) -> Outcome {
    let context = context::current()?;
    let mut heap = context.heap.0.lock();
    let known = heap.blocks.get(&address).is_some_and(|(kind, _)| kinds.contains(kind));
    require(known, "the current context has no such allocation of this kind")?;
    if let Some((kind, block)) = heap.blocks.remove(&address) {
        heap.used[kind as usize] -= block.bytes();
    }
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemAlloc_v2(to: Option<&mut u64>, bytes: usize) -> Status {
    call("cuMemAlloc", || allocate(to, bytes, Kind::Device))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemAllocManaged(to: Option<&mut u64>, bytes: usize, flags: u32) -> Status {
    call("cuMemAllocManaged", || {
        require(flags == 1, "only CU_MEM_ATTACH_GLOBAL is known")?;
        allocate(to, bytes, Kind::Managed)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemHostAlloc(to: Option<&mut u64>, bytes: usize, flags: u32) -> Status {
    call("cuMemHostAlloc", || {
        require(flags <= 3, "only the portable and mapped flags are known")?;
        allocate(to, bytes, Kind::Pinned)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemFree_v2(address: u64) -> Status {
    call("cuMemFree", || free(address, &[Kind::Device, Kind::Managed]))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemFreeHost(address: u64) -> Status {
    call("cuMemFreeHost", || free(address, &[Kind::Pinned]))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemcpyAsync(to: u64, from: u64, bytes: usize, stream: Handle) -> Status {
    call("cuMemcpyAsync", || {
        let stream = Stream::get(stream)?;
        for address in [to, from] {
            // A real driver takes pageable memory too, but may then block.
            let known = stream.context().heap.locate(address, bytes).is_ok();
            require(known, "a side is pageable memory, or passes the end of its allocation")?;
        }
        let on_host = [to, from].map(|address| stream.context().heap.is_pinned(address));
        require(on_host != [true; 2], "a copy from host memory to host memory blocks")?;
        require(to.abs_diff(from) >= bytes as u64, "the sides overlap")?;
        stream.push(move |context| {
            let (to, from) = (context.heap.locate(to, bytes)?, context.heap.locate(from, bytes)?);
            // SAFETY: both sides are in bounds of blocks that are held, and apart.
            unsafe { to.0.copy_from_nonoverlapping(from.0, bytes) };
            Ok(())
        });
        Ok(())
    })
}

fn fill<T: Copy + Send + Sync + 'static>(
    to: u64,
    value: T,
    count: usize,
    stream: Handle,
) -> Outcome {
    let (stream, bytes) = (Stream::get(stream)?, count * size_of::<T>());
    require(to.is_multiple_of(size_of::<T>() as u64), "the address is misaligned")?;
    require(stream.context().heap.locate(to, bytes).is_ok(), "the bytes are in no allocation")?;
    stream.push(move |context| {
        let (start, _held) = context.heap.locate(to, bytes)?;
        // SAFETY: the bytes are aligned, and in bounds of a block that is held.
        unsafe { std::slice::from_raw_parts_mut(start.cast::<T>(), count) }.fill(value);
        Ok(())
    });
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemsetD8Async(to: u64, value: u8, count: usize, stream: Handle) -> Status {
    call("cuMemsetD8Async", || fill(to, value, count, stream))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemsetD16Async(to: u64, value: u16, count: usize, stream: Handle) -> Status {
    call("cuMemsetD16Async", || fill(to, value, count, stream))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemsetD32Async(to: u64, value: u32, count: usize, stream: Handle) -> Status {
    call("cuMemsetD32Async", || fill(to, value, count, stream))
}
