//! Immediate command lists.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;

use opencl3::command_queue::CommandQueue;
use parking_lot::Mutex;
use syclone_level_zero_sys::*;

use crate::compute::opencl;
use crate::device::{COMPUTE_ORDINAL, Context, DEVICE};
use crate::event::{Signal, Wait, timestamp};
use crate::faults::count_objects;
use crate::memory::find;
use crate::migration::on_device;
use crate::module::Kernel;
use crate::object::{self, exclusive, rule};
use crate::profile::PROFILE;
use crate::tables::{Outcome, tag};

type Command = (Vec<Wait>, Box<dyn FnOnce(&CommandQueue) -> Outcome + Send>, Option<Arc<Signal>>);

static COPY_ENGINE_COMMANDS: AtomicUsize = AtomicUsize::new(0);

/// How many commands, other than barriers, the copy engine has been given.
#[unsafe(no_mangle)]
extern "C" fn syclone_test_copy_engine_commands() -> usize {
    COPY_ENGINE_COMMANDS.load(SeqCst)
}

static IS_LOST: AtomicBool = AtomicBool::new(false);

/// From now on no command runs, as after a hang of the GPU.
#[unsafe(no_mangle)]
extern "C" fn syclone_test_lose_device() {
    IS_LOST.store(true, SeqCst);
}

struct Appender {
    commands: Sender<Command>,
    /// A command has been appended since the last barrier.
    unfenced: bool,
    /// Intel's driver keeps an object for each fill of more than a byte, until the list goes.
    patterns: i64,
}

struct List {
    appender: Mutex<Appender>,
    in_order: bool,
    computes: bool,
    pending: Arc<AtomicUsize>,
    thread: JoinHandle<()>,
    context: Arc<Context>,
}

#[derive(PartialEq)]
enum Kind {
    Barrier,
    Work,
}

/// The last arguments of every call that appends.
struct Events {
    signal: ze_event_handle_t,
    waits: Vec<Wait>,
}

impl Events {
    /// # Safety
    /// `waits` has `count` entries.
    unsafe fn read(signal: ze_event_handle_t, count: u32, waits: *const ze_event_handle_t) -> Self {
        // SAFETY: the caller's contract.
        let waits = (0..count as usize).map(|index| Wait::on(unsafe { *waits.add(index) }));
        Self { signal, waits: waits.collect() }
    }
}

impl List {
    fn append(
        &self,
        kind: Kind,
        Events { signal, waits }: Events,
        run: impl FnOnce(&CommandQueue) -> Outcome + Send + 'static,
    ) -> Outcome {
        COPY_ENGINE_COMMANDS.fetch_add((!self.computes && kind == Kind::Work).into(), SeqCst);
        let mut appender = exclusive(&self.appender);
        let overlaps =
            std::mem::replace(&mut appender.unfenced, kind == Kind::Work) && kind == Kind::Work;
        rule!(self.in_order || !overlaps, "two commands with no barrier between them may overlap");
        self.pending.fetch_add(1, SeqCst);
        appender
            .commands
            .send((waits, Box::new(run), Signal::claim(signal)))
            .or(Err(ZE_RESULT_ERROR_DEVICE_LOST))
    }

    /// Copies rows of `bytes` between pairs of addresses, which rise.
    ///
    /// # Safety
    /// Host memory among them stays valid until the command has ended.
    unsafe fn copy(&self, rows: Vec<[usize; 2]>, bytes: usize, events: Events) -> Outcome {
        rule!(bytes > 0 && !rows.is_empty(), "a copy is empty");
        let span = |side: usize| rows[rows.len() - 1][side] + bytes - rows[0][side];
        let held = [0, 1].map(|side| find(rows[0][side], span(side), &self.context));
        let is_mapped = |side: usize| held[side].is_some() || span(side) == rows.len() * bytes;
        rule!(
            PROFILE.maps_whole_regions || is_mapped(0) && is_mapped(1),
            "an old driver would map too little of a region of ordinary host memory"
        );
        self.append(Kind::Work, events, move |_| {
            on_device(held.into_iter().flatten().collect(), || {
                for [from, to] in rows {
                    rule!(from.abs_diff(to) >= bytes, "a copy overlaps itself");
                    // SAFETY: the caller's contract, and allocations are checked and held.
                    unsafe { (to as *mut u8).copy_from_nonoverlapping(from as *const u8, bytes) };
                }
                Ok(())
            })
        })
    }
}

pub(crate) fn zeCommandListCreateImmediate(
    context: ze_context_handle_t,
    device: ze_device_handle_t,
    description: &ze_command_queue_desc_t,
    to: &mut ze_command_list_handle_t,
) -> Outcome {
    tag(description.stype, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC);
    rule!(
        device == DEVICE && description.ordinal <= COMPUTE_ORDINAL && description.index == 0,
        "a list is on no engine of the device"
    );
    let in_order = description.flags & ZE_COMMAND_QUEUE_FLAG_IN_ORDER != 0;
    rule!(
        !in_order || PROFILE.version >= ZE_API_VERSION_1_7,
        "an old driver would ignore the in-order flag"
    );

    let queue = CommandQueue::create_default(opencl(), 0).or(Err(ZE_RESULT_ERROR_UNKNOWN))?;
    let ((commands, arrivals), pending) = (channel::<Command>(), Arc::new(AtomicUsize::new(0)));
    let left = Arc::clone(&pending);
    let thread =
        std::thread::spawn(move || {
            let mut health = Ok(());
            for (waits, run, signal) in arrivals {
                health = waits.into_iter().map(Wait::pass).fold(health, Result::and);
                let kernelStart = timestamp();
                if IS_LOST.load(SeqCst) {
                    health = Err(ZE_RESULT_ERROR_DEVICE_LOST);
                }
                health = health.and_then(|()| run(&queue));
                left.fetch_sub(1, SeqCst);
                if let Some(signal) = signal {
                    signal.end(health.map(|()| ze_kernel_timestamp_data_t {
                        kernelStart,
                        kernelEnd: timestamp(),
                    }));
                }
            }
        });
    let appender = Mutex::new(Appender { commands, unfenced: false, patterns: 0 });
    let computes = description.ordinal == COMPUTE_ORDINAL;
    *to = object::create(List {
        appender,
        in_order,
        computes,
        pending,
        thread,
        context: object::get(context),
    });
    Ok(())
}

pub(crate) fn zeCommandListDestroy(list: ze_command_list_handle_t) -> Outcome {
    let List { appender, pending, thread, .. } = object::destroy(list);
    rule!(pending.load(SeqCst) == 0, "a list is destroyed while it has work");
    count_objects(-appender.into_inner().patterns);
    thread.join().or(Err(ZE_RESULT_ERROR_UNKNOWN))
}

pub(crate) unsafe fn zeCommandListAppendBarrier(
    list: ze_command_list_handle_t,
    signal: ze_event_handle_t,
    count: u32,
    waits: *const ze_event_handle_t,
) -> Outcome {
    let list = object::get::<List>(list);
    if signal.is_null() && count == 0 {
        exclusive(&list.appender).unfenced = false;
        return Ok(());
    }
    // SAFETY: the interface's contract.
    list.append(Kind::Barrier, unsafe { Events::read(signal, count, waits) }, |_| Ok(()))
}

pub(crate) unsafe fn zeCommandListAppendMemoryCopy(
    list: ze_command_list_handle_t,
    to: usize,
    from: usize,
    bytes: usize,
    signal: ze_event_handle_t,
    count: u32,
    waits: *const ze_event_handle_t,
) -> Outcome {
    // SAFETY: the interface's contract.
    unsafe {
        object::get::<List>(list).copy(vec![[from, to]], bytes, Events::read(signal, count, waits))
    }
}

#[expect(clippy::too_many_arguments, reason = "the interface has them")]
pub(crate) unsafe fn zeCommandListAppendMemoryCopyRegion(
    list: ze_command_list_handle_t,
    to: usize,
    target: &ze_copy_region_t,
    target_row: u32,
    target_slice: u32,
    from: usize,
    source: &ze_copy_region_t,
    source_row: u32,
    source_slice: u32,
    signal: ze_event_handle_t,
    count: u32,
    waits: *const ze_event_handle_t,
) -> Outcome {
    let extents = |region: &ze_copy_region_t| [region.width, region.height, region.depth];
    rule!(extents(source) == extents(target), "the regions of a copy differ in size");
    rule!(source.width <= source_row.min(target_row), "a region is wider than its pitch");
    // In 32 bits, as drivers do it. The test profile checks for overflow.
    let offset = |region: &ze_copy_region_t, row, slice, y, z| {
        (region.originX + (region.originY + y) * row + (region.originZ + z) * slice) as usize
    };
    let rows = (0..source.depth.max(1)).flat_map(|z| (0..source.height).map(move |y| (y, z))).map(
        |(y, z)| {
            [
                from + offset(source, source_row, source_slice, y, z),
                to + offset(target, target_row, target_slice, y, z),
            ]
        },
    );
    // SAFETY: the interface's contract.
    unsafe {
        object::get::<List>(list).copy(
            rows.collect(),
            source.width as usize,
            Events::read(signal, count, waits),
        )
    }
}

#[expect(clippy::too_many_arguments, reason = "the interface has them")]
pub(crate) unsafe fn zeCommandListAppendMemoryFill(
    list: ze_command_list_handle_t,
    start: usize,
    pattern: *const c_void,
    length: usize,
    bytes: usize,
    signal: ze_event_handle_t,
    count: u32,
    waits: *const ze_event_handle_t,
) -> Outcome {
    let list = object::get::<List>(list);
    let fits = length.is_power_of_two()
        && length <= if list.computes { PROFILE.max_pattern } else { 1 }
        && (start | bytes).is_multiple_of(length);
    rule!(fits && bytes > 0, "a pattern of {length} bytes cannot fill {bytes} at {start:#x}");
    let held = find(start, bytes, &list.context);
    rule!(held.is_some(), "a fill is of memory that the driver did not allocate");
    if length > 1 {
        exclusive(&list.appender).patterns += 1;
        count_objects(1);
    }
    // SAFETY: the interface's contract.
    let block = unsafe { std::slice::from_raw_parts(pattern.cast::<u8>(), length) }.repeat(4096);
    // SAFETY: the interface's contract.
    let events = unsafe { Events::read(signal, count, waits) };
    list.append(Kind::Work, events, move |_| {
        on_device(held.into_iter().collect(), || {
            // SAFETY: the run lies in an allocation, which is held.
            let target = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, bytes) };
            target
                .chunks_mut(block.len())
                .for_each(|chunk| chunk.copy_from_slice(&block[..chunk.len()]));
            Ok(())
        })
    })
}

pub(crate) unsafe fn zeCommandListAppendLaunchKernel(
    list: ze_command_list_handle_t,
    kernel: ze_kernel_handle_t,
    groups: &ze_group_count_t,
    signal: ze_event_handle_t,
    count: u32,
    waits: *const ze_event_handle_t,
) -> Outcome {
    let list = object::get::<List>(list);
    let groups = [groups.groupCountX, groups.groupCountY, groups.groupCountZ];
    rule!(list.computes, "a kernel is given to the copy engine");
    // SAFETY: the interface's contract.
    let events = unsafe { Events::read(signal, count, waits) };
    list.append(Kind::Work, events, object::get::<Kernel>(kernel).launch(groups, &list.context))
}
