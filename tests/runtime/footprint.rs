//! The runtime's own use of memory and of threads' time. Each test has a process to itself.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
#[cfg(target_os = "linux")]
use std::time::Duration;

use syclone::Backend;
use syclone::prelude::*;

use crate::tools::{Gate, affine, alone, eventually};

static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(layout: Layout, pointer: *mut u8) -> *mut u8 {
    LIVE_BYTES.fetch_add(if pointer.is_null() { 0 } else { layout.size() }, Relaxed);
    ALLOCATIONS.fetch_add(1, Relaxed);
    pointer
}

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        count(layout, unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        count(layout, unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Submits to ever new views, with a reader of one buffer in each, and waits on every thousandth.
fn growth(queue: &Queue, submits: usize, measure: fn() -> usize) -> Result<usize, syclone::Error> {
    let (data, constant) = (Buffer::<u32>::zeros(50_000), Buffer::from_vec(vec![1u32]));
    let mut start = 0;
    for step in 0..5000 + submits {
        let view = data.slice(step % 50_000..=step % 50_000)?;
        let event = queue.single_task(kernel!(|| view[0] += constant[0]))?;
        if step % 1000 == 999 {
            event.wait()?;
        }
        start = if step == 4999 { measure() } else { start };
    }
    Ok(measure().saturating_sub(start))
}

#[test]
fn bookkeeping_does_not_grow_with_submits() {
    alone(&[Backend::Host], |queue| {
        let bytes = growth(queue, 40_000, || LIVE_BYTES.load(Relaxed))?;
        assert!(bytes < 300_000, "{bytes} bytes");
        Ok(())
    });
}

#[test]
#[ignore = "slow tier"]
#[cfg(target_os = "linux")]
fn a_million_submits_take_under_10_mib() {
    fn resident_bytes() -> usize {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
        line.trim().trim_end_matches(" kB").parse::<usize>().unwrap() << 10
    }
    alone(&[Backend::Host, Backend::OpenCl], |queue| {
        let bytes = growth(queue, 1_000_000, resident_bytes)?;
        assert!(bytes < 10 << 20, "{bytes} bytes");
        Ok(())
    });
}

#[test]
fn a_steady_submit_allocates_only_its_kernel_and_its_event() {
    alone(&[Backend::Host], |queue| {
        let data = Buffer::zeros(1);
        let allocations = || {
            let before = ALLOCATIONS.load(Relaxed);
            affine(queue, &data, 1, 1).and_then(|event| event.wait()).unwrap();
            ALLOCATIONS.load(Relaxed) - before
        };
        assert_eq!((0..100).map(|_| allocations()).min(), Some(2));
        Ok(())
    });
}

#[test]
fn a_context_that_nobody_holds_is_freed_with_its_kernels() {
    alone(&[Backend::Host, Backend::OpenCl, Backend::Check], |queue| {
        let data = Buffer::zeros(1);
        let use_new_context = || {
            let queue = Queue::builder().context(&Context::new(queue.device())?).build()?;
            affine(&queue, &data, 1, 1)?.released().wait()
        };
        (0..3).try_for_each(|_| use_new_context())?;
        let before = LIVE_BYTES.load(Relaxed);
        (0..12).try_for_each(|_| use_new_context())?;
        eventually(|| LIVE_BYTES.load(Relaxed) < before + 8000);
        assert_eq!(data.to_vec()?, [15]);
        Ok(())
    });
}

#[test]
#[cfg(target_os = "linux")]
fn an_idle_queue_wakes_none_of_our_threads() {
    /// The lines that count context switches, and the times run, of each thread of ours.
    fn activity() -> Vec<String> {
        let threads = std::fs::read_dir("/proc/self/task").unwrap().flatten();
        let read = |thread: std::fs::DirEntry| {
            let file = |name| std::fs::read_to_string(thread.path().join(name)).ok();
            let status = file("status").filter(|status| status.contains("Name:\tsyclone"))?;
            let switches = status.lines().filter(|line| line.contains("ctxt_switches"));
            Some(switches.collect::<String>() + &file("schedstat").unwrap_or_default())
        };
        threads.filter_map(read).collect()
    }
    alone(&[Backend::Host, Backend::OpenCl], |queue| {
        let (data, blocked) = (Buffer::zeros(1 << 18), Buffer::zeros(1));
        let _gate = Gate::over(queue, &blocked)?;
        affine(queue, &blocked, 1, 1)?;
        affine(queue, &data, 1, 1)?;
        queue.submit(|cgh| cgh.host_task(data.read(cgh), |_| ()))?.wait()?;
        eventually(|| {
            let before = activity();
            std::thread::sleep(Duration::from_millis(300));
            !before.is_empty() && activity() == before
        });
        Ok(())
    });
}

/// For a block of a sweep: the array and box that a command reads, and then those that it writes.
type Views = fn(usize, usize) -> [(usize, [Range<usize>; 2]); 2];

/// The bytes that each command of three sweeps takes, behind a blocked host task.
fn bytes_when_held(queue: &Queue, blocks: usize, views: Views) -> Result<usize, syclone::Error> {
    let arrays = [(); 2].map(|()| Buffer::<u8, 2>::zeros([blocks; 2]));
    let gate = Gate::with(queue, |cgh| arrays.iter().for_each(|array| _ = array.write(cgh)))?;
    let before = LIVE_BYTES.load(Relaxed);
    for step in 0..3 * blocks {
        let [from, to] = views(step % blocks, step / blocks % 2).map(|(at, ranges)| {
            arrays[at].slice(ranges.map(|range| range.start..range.end.min(blocks))).unwrap()
        });
        queue.submit(|cgh| _ = (from.read(cgh), to.write(cgh)))?;
    }
    let bytes = LIVE_BYTES.load(Relaxed) - before;
    drop(gate);
    queue.wait().map(|()| bytes / (3 * blocks))
}

#[test]
fn held_commands_on_views_each_take_the_same_memory_however_many_there_are() {
    const ALL: Range<usize> = 0..usize::MAX;
    const SWEEPS: [Views; 6] = [
        |b, odd| [(odd, [ALL, ALL]), (1 - odd, [b..b + 1, ALL])],
        |b, _| [(0, [ALL, ALL]), (0, [b..b + 1, ALL])],
        |b, odd| [(odd, [0..b + 1, ALL]), (1 - odd, [b..b + 1, ALL])],
        |b, odd| [(odd, [b / 2..b + 1, ALL]), (1 - odd, [b..b + 1, ALL])],
        |b, odd| [(odd, [ALL, b..b + 1]), (1 - odd, [b..b + 1, ALL])],
        |b, odd| [0; 2].map(|at| (at, if odd == 0 { [b..b + 1, ALL] } else { [ALL, b..b + 1] })),
    ];
    alone(&[Backend::Host], |queue| {
        for (sweep, views) in SWEEPS.into_iter().enumerate() {
            let [few, many] =
                [200, 1600].map(|blocks| bytes_when_held(queue, blocks, views).unwrap());
            assert!(many < 3 * few, "sweep {sweep}: {few} and then {many} bytes for each");
        }
        Ok(())
    });
}
