//! What is peculiar to Vulkan: devices that are refused, probes, batches and barriers.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};

use syclone_backends::{
    Allocation, Argument, Backend, MemoryKind, NoCache, Operation, Place, Rows,
};

use crate::faults::{Faults, workload};
use crate::process::{child, expect, has_lavapipe, role};
use crate::rig::{Cache, each_device, range, whole};

const PROFILE: &str = "SYCLONE_TEST_VK_PROFILE";

#[test]
fn an_old_or_wrong_device_is_missing_with_the_reason() {
    if let Some(backend) = role() {
        return println!("{}", backend.discover(&NoCache).unwrap().remove(0).err().unwrap());
    }
    let reasons = [
        ("old", "has Vulkan 1.1, and 1.2 is needed"),
        ("old_lavapipe", "before Mesa 25"),
        ("swiftshader", "is SwiftShader"),
        ("no_addresses", "lacks bufferDeviceAddress\n"),
    ];
    for (profile, reason) in reasons.into_iter().filter(|_| has_lavapipe()) {
        let printed = expect(0, child(Backend::Vulkan).env(PROFILE, profile));
        assert!(printed.contains(reason) && printed.contains("llvmpipe"), "{printed}");
    }
}

#[test]
fn an_absent_driver_or_a_failed_instance_is_an_error_that_says_why() {
    if let Some(backend) = role() {
        let faults = Faults::of(backend);
        faults.fail_after(std::env::var("CALLS").map_or(-1, |calls| calls.parse().unwrap()));
        return println!("{}", backend.discover(&NoCache).err().unwrap());
    }
    let cases = [
        ("VK_LOADER_DRIVERS_DISABLE", "*", "no driver for Vulkan 1.2 was found"),
        ("CALLS", "0", "vkEnumerateInstanceExtensionProperties failed"),
        ("CALLS", "2", "vkCreateInstance failed"),
    ];
    for (variable, value, reason) in cases.into_iter().filter(|_| has_lavapipe()) {
        let printed = expect(0, child(Backend::Vulkan).env(variable, value));
        assert!(printed.contains(reason), "{printed}");
    }
}

#[test]
fn probes_run_once_for_each_cache() {
    if let Some(backend) = role() {
        let (faults, cache) = (Faults::of(backend), Cache::default());
        let discover = || {
            let device = backend.discover(&cache).unwrap().remove(0).unwrap();
            (device.info().clone(), faults.submissions())
        };
        let (first, second) = (discover(), discover());
        assert!(first.1 > 0 && second == first, "{first:?} {second:?}");
        cache.damage();
        assert_eq!(discover(), (first.0, 2 * first.1));
        return;
    }
    if has_lavapipe() {
        expect(0, &mut child(Backend::Vulkan));
    }
}

#[test]
fn the_checker_notices_a_missing_barrier() {
    if let Some(backend) = role() {
        return workload(backend, &Cache::default()).unwrap();
    }
    if has_lavapipe() {
        let output = child(Backend::Vulkan).env(PROFILE, "forgetful").output().unwrap();
        let printed = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && printed.contains("a barrier is missing"), "{printed}");
    }
}

#[test]
fn the_validation_layer_ends_the_process_at_a_mistake() {
    if role().is_some() {
        return each_device(|rig| {
            type Fill = unsafe extern "system" fn(usize, usize, u64, u64, u32);
            type Find = unsafe extern "system" fn(usize, *const std::ffi::c_char) -> Fill;
            let memory = rig.words(&[0]);
            // SAFETY: the functions have these types. The fill is out of line, but within the buffer.
            rig.run(Operation::Native(&mut |handles| unsafe {
                let loader = libloading::Library::new("libvulkan.so.1").unwrap();
                let fill = loader.get::<Find>("vkGetDeviceProcAddr").unwrap()(
                    handles.context,
                    c"vkCmdFillBuffer".as_ptr(),
                );
                fill(handles.queue, memory.native(), 1, 4, 0);
            }));
        });
    }
    if has_lavapipe() {
        let output = child(Backend::Vulkan).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(!output.status.success() && printed.contains("VUID-vkCmdFillBuffer"), "{output:?}");
    }
}

const AWAIT: &str = "kernel await range 1 { memory m: global align 4
    zero: i64 = const 0; one: i32 = const 1
    loop again { flag: i32 = atomic acquire and m[zero * 4], one; is_set: bool = eq flag, one
      if is_set { break again } } }";

#[test]
fn small_operations_behind_a_busy_device_share_submissions_and_run_unasked() {
    if let Some(backend) = role() {
        return each_device(|rig| {
            const FILLS: usize = 200;
            let allocation =
                Allocation { kind: MemoryKind::Host, bytes: 4 * (1 + FILLS), align: 4 };
            let (memory, faults) = (rig.context.allocate(allocation).unwrap(), Faults::of(backend));
            // SAFETY: the memory has so many words, and outlives them.
            let words =
                unsafe { memory.host_pointer().unwrap().cast::<[AtomicU32; 1 + FILLS]>().as_ref() };
            words.iter().for_each(|word| word.store(0, SeqCst));
            let (waiting, before) = (rig.build(AWAIT), faults.submissions());
            let flag: [Argument<'_>; 1] = [whole(&memory)];
            let mut last = rig.start(&waiting, range([1; 3]), &[], &flag).unwrap();
            for word in 1..=FILLS {
                let (to, shape) = (Place::at(&*memory, 4 * word), Rows::contiguous(4));
                last = rig.enqueue(Operation::Fill { to, shape, pattern: &[1] }).unwrap();
            }
            // The kernel, the first fill, and three full batches. Seven fills are left.
            let submitted = faults.submissions() - before;
            words[0].store(1, SeqCst);
            let start = Instant::now();
            while words[FILLS].load(SeqCst) == 0 && start.elapsed() < Duration::from_secs(120) {
                std::thread::sleep(Duration::from_millis(1));
            }
            let is_done = words[1..].iter().all(|word| word.load(SeqCst) == 0x0101_0101);
            assert_eq!((rig.finish(last), submitted, is_done), (vec![], 5, true));
        });
    }
    if has_lavapipe() {
        expect(0, &mut child(Backend::Vulkan));
    }
}
