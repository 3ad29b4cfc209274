//! Kernels: their attributes, and launches within the limits.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use syclone_test_ptx::{Entry, Fault, Launch};

use crate::call::{
    ILLEGAL_ADDRESS, INVALID_VALUE, LAUNCH_FAILED, LAUNCH_OUT_OF_RESOURCES, MISALIGNED_ADDRESS,
    Outcome, Status, call, give, misuse, require,
};
use crate::device::{MULTIPROCESSORS, THREADS_PER_MULTIPROCESSOR};
use crate::objects::{self, Handle};
use crate::settings::{SETTINGS, Settings};
use crate::stream::Stream;

/// The numbers of `CUfunction_attribute`.
const MAX_THREADS: u32 = 0;
const STATIC_SHARED_BYTES: u32 = 1;
const LOCAL_BYTES: u32 = 3;
const MAX_DYNAMIC_SHARED_BYTES: u32 = 8;

pub(crate) struct Function {
    entry: Arc<Entry>,
    max_dynamic_shared: AtomicUsize,
}

impl Function {
    pub fn new(entry: Arc<Entry>) -> Self {
        let max_dynamic_shared = (Settings::DEFAULT_SHARED_BYTES - entry.shared_bytes).into();
        Self { entry, max_dynamic_shared }
    }

    fn max_threads(&self) -> u32 {
        let required = self.entry.required_block.map(|block| block.iter().product());
        required.or(self.entry.max_threads).unwrap_or(SETTINGS.max_threads as u32)
    }

    fn admit(&self, Launch { grid, block, shared_bytes, .. }: &Launch) -> Outcome {
        let within = |extents: &[u32; 3], limits: [u32; 3]| {
            extents.iter().zip(limits).all(|(extent, limit)| (1..=limit).contains(extent))
        };
        require(within(grid, SETTINGS.grid_limits()), "the grid is empty or too large")?;
        require(within(block, Settings::MAX_BLOCK), "the block is empty or too large")?;
        require(self.entry.required_block.is_none_or(|it| it == *block), "`.reqntid` differs")?;
        require(*shared_bytes <= self.max_dynamic_shared.load(SeqCst), "too much shared memory")?;
        if block.iter().product::<u32>() > self.max_threads() {
            return Err(misuse(LAUNCH_OUT_OF_RESOURCES, "the kernel allows fewer threads"));
        }
        Ok(())
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuFuncGetAttribute(
    to: Option<&mut i32>,
    attribute: u32,
    kernel: Handle,
) -> Status {
    call("cuFuncGetAttribute", || {
        let function = objects::get::<Function>(kernel)?;
        match attribute {
            MAX_THREADS => give(to, function.max_threads() as i32),
            STATIC_SHARED_BYTES => give(to, function.entry.shared_bytes as i32),
            LOCAL_BYTES => give(to, function.entry.local_bytes as i32),
            _ => Err(misuse(INVALID_VALUE, "unknown attribute")),
        }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuFuncSetAttribute(kernel: Handle, attribute: u32, value: i32) -> Status {
    call("cuFuncSetAttribute", || {
        let function = objects::get::<Function>(kernel)?;
        require(attribute == MAX_DYNAMIC_SHARED_BYTES, "unknown attribute")?;
        let room = Settings::MAX_SHARED_BYTES - function.entry.shared_bytes;
        require(value as usize <= room, "the device has less shared memory")?;
        function.max_dynamic_shared.store(value as usize, SeqCst);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuOccupancyMaxPotentialBlockSize(
    least_grid: Option<&mut i32>,
    block: Option<&mut i32>,
    kernel: Handle,
    shared_of_block: usize,
    _shared_bytes: usize,
    limit: i32,
) -> Status {
    call("cuOccupancyMaxPotentialBlockSize", || {
        require(shared_of_block == 0, "a callback is not known")?;
        let most = objects::get::<Function>(kernel)?.max_threads() as i32;
        give(least_grid, MULTIPROCESSORS as i32)?;
        give(block, if limit > 0 { most.min(limit) } else { most })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLaunchKernel(
    kernel: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared_bytes: u32,
    stream: Handle,
    arguments: *const *const u8,
    extra: usize,
) -> Status {
    call("cuLaunchKernel", || {
        let (function, stream) = (objects::get::<Function>(kernel)?, Stream::get(stream)?);
        require(extra == 0, "`extra` is not known")?;
        let mut launch = Launch {
            grid: [grid_x, grid_y, grid_z],
            block: [block_x, block_y, block_z],
            shared_bytes: shared_bytes as usize,
            parameters: Vec::new(),
        };
        function.admit(&launch)?;
        let threads = MULTIPROCESSORS * THREADS_PER_MULTIPROCESSOR;
        stream.context().heap.reserve_frames(function.entry.local_bytes * threads)?;
        for (index, place) in function.entry.parameters.iter().enumerate() {
            launch.parameters.resize(place.start, 0);
            // SAFETY: the caller gives a pointer to each of the kernel's parameters.
            let bytes = unsafe { std::slice::from_raw_parts(*arguments.add(index), place.len()) };
            launch.parameters.extend_from_slice(bytes);
        }
        let entry = Arc::downgrade(&function.entry);
        stream.push(move |context| {
            let unloaded = || misuse(LAUNCH_FAILED, "a pending kernel's module was unloaded");
            let entry = entry.upgrade().ok_or_else(unloaded)?;
            let outcome = entry.run(&launch, &|address| context.heap.find(address));
            outcome.map(crate::counts::record).map_err(|crash| {
                eprintln!("test libcuda: kernel {} crashed: {crash}", entry.name);
                match crash.fault {
                    Fault::IllegalAddress(_) => ILLEGAL_ADDRESS,
                    Fault::MisalignedAddress(_) => MISALIGNED_ADDRESS,
                    _ => LAUNCH_FAILED,
                }
            })
        });
        Ok(())
    })
}
