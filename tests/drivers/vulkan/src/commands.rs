//! Follows what is recorded and submitted, for [the rule](crate::barriers).

use std::collections::BTreeMap;
use std::slice;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst};

use ash::vk::{self, Handle};

use crate::barriers::{Hazards, Side, Step, User};
use crate::faults::is_due;
use crate::profile::poses_as;
use crate::{INJECTED, forward};

static RECORDED: Mutex<BTreeMap<u64, Vec<Step>>> = Mutex::new(BTreeMap::new());
static QUEUES: Mutex<BTreeMap<usize, Hazards>> = Mutex::new(BTreeMap::new());
static SUBMISSIONS: AtomicI64 = AtomicI64::new(0);
static IS_LOST: AtomicBool = AtomicBool::new(false);

#[unsafe(no_mangle)]
extern "C" fn syclone_test_submissions() -> i64 {
    SUBMISSIONS.load(SeqCst)
}

/// From now on nothing runs, and only a question about a semaphore says so.
#[unsafe(no_mangle)]
extern "C" fn syclone_test_lose_device() {
    IS_LOST.store(true, SeqCst);
}

fn note(commands: u64, step: Step) {
    RECORDED.lock().unwrap().entry(commands).or_default().push(step);
}

/// # Safety
/// `start` has so many elements, or there are none.
unsafe fn array<'a, T>(start: *const T, count: u32) -> &'a [T] {
    // SAFETY: the caller's contract.
    if count == 0 { &[] } else { unsafe { slice::from_raw_parts(start, count as usize) } }
}

pub unsafe extern "system" fn vkBeginCommandBuffer(
    commands: u64,
    description: usize,
) -> vk::Result {
    RECORDED.lock().unwrap().insert(commands, Vec::new());
    if is_due("vkBeginCommandBuffer") {
        return INJECTED;
    }
    // SAFETY: here and in the rest of this file, these are the caller's arguments.
    unsafe { forward!(vkBeginCommandBuffer(commands, description)) }
}

pub unsafe extern "system" fn vkEndCommandBuffer(commands: u64) -> vk::Result {
    // SAFETY: as above. A driver's own failure also ends the recording.
    let status = unsafe { forward!(vkEndCommandBuffer(commands)) };
    if is_due("vkEndCommandBuffer") { INJECTED } else { status }
}

macro_rules! commands {
    ($($name:ident($($word:ident),*) $user:ident;)*) => {$(
        pub unsafe extern "system" fn $name(commands: u64, $($word: usize),*) {
            note(commands, Step::Use(User::$user));
            // SAFETY: as above.
            unsafe { forward!($name(commands, $($word),*)) }
        }
    )*};
}

commands! {
    vkCmdDispatch(x, y, z) Kernel;
    vkCmdCopyBuffer(source, target, count, regions) Transfer;
    vkCmdFillBuffer(target, offset, bytes, word) Transfer;
}

/// Barriers for single buffers and images count for nothing.
pub unsafe extern "system" fn vkCmdPipelineBarrier(
    commands: u64,
    from: vk::PipelineStageFlags,
    to: vk::PipelineStageFlags,
    flags: u32,
    count: u32,
    barriers: *const vk::MemoryBarrier<'_>,
    buffer_count: u32,
    buffers: usize,
    image_count: u32,
    images: usize,
) {
    if poses_as("forgetful") && !to.contains(vk::PipelineStageFlags::HOST) {
        return;
    }
    // SAFETY: as above.
    unsafe {
        for barrier in array(barriers, count) {
            let (before, after) =
                (Side(from, barrier.src_access_mask), Side(to, barrier.dst_access_mask));
            note(commands, Step::Barrier { before, after });
        }
        forward!(vkCmdPipelineBarrier(
            commands,
            from,
            to,
            flags,
            count,
            barriers,
            buffer_count,
            buffers,
            image_count,
            images
        ))
    }
}

pub unsafe extern "system" fn vkQueueSubmit(
    queue: usize,
    count: u32,
    submissions: *const vk::SubmitInfo<'_>,
    fence: u64,
) -> vk::Result {
    if is_due("vkQueueSubmit") {
        return INJECTED;
    } else if IS_LOST.load(SeqCst) {
        return vk::Result::SUCCESS;
    }
    SUBMISSIONS.fetch_add(1, SeqCst);
    // SAFETY: as above.
    unsafe {
        for submission in array(submissions, count) {
            let (recorded, mut queues) = (RECORDED.lock().unwrap(), QUEUES.lock().unwrap());
            let buffers = array(submission.p_command_buffers, submission.command_buffer_count);
            let steps = buffers.iter().flat_map(|commands| &recorded[&commands.as_raw()]).copied();
            let told = (submission.signal_semaphore_count > 0).then_some(Step::Use(User::Host));
            let hazards = queues.entry(queue).or_default();
            if let Err((earlier, later)) = steps.chain(told).try_for_each(|step| hazards.step(step))
            {
                eprintln!(
                    "the Vulkan test layer: a barrier is missing from {earlier:?} to {later:?}"
                );
                std::process::abort();
            }
        }
        forward!(vkQueueSubmit(queue, count, submissions, fence))
    }
}

fn refusal(name: &'static str) -> Option<vk::Result> {
    is_due(name)
        .then_some(INJECTED)
        .or(IS_LOST.load(SeqCst).then_some(vk::Result::ERROR_DEVICE_LOST))
}

pub unsafe extern "system" fn vkWaitSemaphores(
    device: usize,
    description: usize,
    timeout: u64,
) -> vk::Result {
    // SAFETY: as above.
    refusal("vkWaitSemaphores")
        .unwrap_or_else(|| unsafe { forward!(vkWaitSemaphores(device, description, timeout)) })
}

pub unsafe extern "system" fn vkGetSemaphoreCounterValue(
    device: usize,
    semaphore: u64,
    count: usize,
) -> vk::Result {
    // SAFETY: as above.
    refusal("vkGetSemaphoreCounterValue").unwrap_or_else(|| unsafe {
        forward!(vkGetSemaphoreCounterValue(device, semaphore, count))
    })
}
