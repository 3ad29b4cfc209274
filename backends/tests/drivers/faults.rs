//! Each driver call fails in turn.

use std::collections::BTreeSet;

use libloading::Library;
use syclone_backends::{
    Allocation, Argument, Backend, Error, Fault, Launch, MemoryKind, Operation, Place, Result, Rows,
};
use syclone_ir::Site;

use crate::process::{child, expect, has_drivers, has_lavapipe, library, role};
use crate::rig::{Cache, each_device, kernel, range, whole};

/// The exports of `tests/drivers/faults.rs`.
pub struct Faults(Library);

impl Faults {
    pub fn of(backend: Backend) -> Self {
        // SAFETY: the test drivers have no initialisers.
        Self(unsafe { Library::new(library(backend)) }.unwrap())
    }

    pub fn fail_after(&self, calls: i64) {
        // SAFETY: the export has this type.
        unsafe { self.0.get::<extern "C" fn(i64)>("syclone_test_fail_after") }.unwrap()(calls);
    }

    fn failed_call(&self) -> String {
        let mut length = 0;
        // SAFETY: the export has this type, and gives static text with its length.
        unsafe {
            let ask =
                self.0.get::<extern "C" fn(&mut usize) -> *const u8>("syclone_test_failed_call");
            let start = ask.unwrap()(&mut length);
            String::from_utf8(std::slice::from_raw_parts(start, length).to_vec()).unwrap()
        }
    }

    fn lose_device(&self) {
        // SAFETY: the export has this type.
        unsafe { self.0.get::<extern "C" fn()>("syclone_test_lose_device") }.unwrap()();
    }

    fn live_objects(&self) -> i64 {
        self.count("syclone_test_live_objects")
    }

    pub fn submissions(&self) -> i64 {
        self.count("syclone_test_submissions")
    }

    fn count(&self, export: &str) -> i64 {
        // SAFETY: both exports have this type.
        unsafe { self.0.get::<extern "C" fn() -> i64>(export) }.unwrap()()
    }
}

const ADD: &str = "kernel add range 1 { param limit: i64; memory m: global align 1; memory given: params align 8
    i: i64 = global_id x; zero: i64 = const 0; n: i64 = load given[zero * 8]; ok: bool = ult i, n
    check ok site 5; x: i8 = load m[i * 1]; y: i8 = truncate n; z: i8 = add x, y; store m[i * 1], z }";

/// Uses every kind of operation and memory. If nothing reports an error, the result must be right.
pub fn workload(backend: Backend, cache: &Cache) -> Result<()> {
    let device = backend.discover(cache)?.remove(0)?;
    let other_kind =
        if device.info().shared_allocations { MemoryKind::Shared } else { MemoryKind::Device };
    let context = device.open()?;
    let program = context.build(&kernel(ADD), cache)?;
    let allocate = |kind| context.allocate(Allocation { kind, bytes: 12, align: 4 });
    let (a, b) = (allocate(MemoryKind::Device)?, allocate(other_kind)?);
    let (ends, mut result) = ([7u8, 8], [0; 12]);
    // Made last, so that an early return drops it first, which waits.
    let stream = context.stream(true)?;

    let (all, corners) = (Rows::contiguous(12), Rows { bytes: 1, rows: 2, slices: 1 });
    let launch = |scalars, arguments| {
        Operation::Launch(Launch {
            program: &*program,
            geometry: range([4, 1, 1]),
            scalars,
            arguments,
            native: None,
        })
    };
    let (on_a, on_b) = ([whole(&a)], [Argument::Global { memory: &*b, offset: 8 }]);
    let operations = [
        Operation::Fill { to: Place::at(&*a, 0), shape: all, pattern: &[1] },
        Operation::Upload {
            from: Place { row_pitch: 1, ..Place::at(ends.as_ptr(), 0) },
            to: Place { row_pitch: 11, ..Place::at(&*a, 0) },
            shape: corners,
        },
        launch(&[10], &on_a),
        Operation::Copy { from: Place::at(&*a, 0), to: Place::at(&*b, 0), shape: all },
        Operation::Fill { to: Place::at(&*b, 4), shape: Rows::contiguous(3), pattern: &[4, 5, 6] },
        launch(&[20], &on_b),
        Operation::Native(&mut |_| ()),
        Operation::Download {
            from: Place::at(&*b, 0),
            to: Place::at(result.as_mut_ptr(), 0),
            shape: all,
        },
        launch(&[0], &on_a),
    ];
    let mut last = Default::default();
    for operation in operations {
        // SAFETY: everything is in bounds, and outlives the stream.
        last = unsafe { stream.enqueue(operation)? };
    }
    let mut reports = Vec::new();
    stream.wait(last);
    assert_eq!((stream.poll(&mut reports), reports.len()), (last, 9));
    for report in reports {
        match report.fault {
            Some(Fault::Driver(error)) => return Err(error),
            Some(Fault::Check(failure)) => {
                assert_eq!((report.ticket, failure.site), (last, Site(5)))
            }
            fault => assert!(fault.is_none() && report.ticket != last && report.timing.is_some()),
        }
    }
    assert_eq!(result, [17, 11, 11, 11, 4, 5, 6, 1, 21, 21, 21, 28]);
    Ok(())
}

/// Whether the back end has another way to get what this call was for.
fn is_dispensable(call: &str) -> bool {
    let parts = [
        "Release",
        "Destroy",
        "Free",
        "HostReset", // Freeing.
        "Binary",
        "CacheData",
        "clGetProgramInfo",
        "clBuildProgram",
        "zeModuleCreate", // The cache.
        "Wait",
        "Synchronize",
        "clGetEventInfo",
        "QueryStatus",
        "CounterValue",
        "a command",       // Asked again.
        "CreateImmediate", // Tried without the in-order flag.
        "zeDriverGet",
        "zeInit",
        "zeDriverGetProperties", // Asked by the loader, for itself.
    ];
    parts.iter().any(|part| call.contains(part))
}

fn sweep(backend: Backend) {
    let (faults, warm) = (Faults::of(backend), Cache::default());
    workload(backend, &warm).unwrap();
    let (mut reported, mut misses) = (BTreeSet::new(), 0);
    // How often an event is polled varies, so one run may end before the call that the next fails.
    for call in 0.. {
        let has_built = |name: &String| name.ends_with("Kernel") || name == "vkQueueSubmit";
        let is_building = !reported.iter().any(has_built);
        for cache in [warm.fork()].into_iter().chain(is_building.then(Cache::default)) {
            faults.fail_after(call);
            let outcome = workload(backend, &cache);
            let failed = faults.failed_call();
            assert_eq!(faults.live_objects(), 0, "failing {failed}, call {call}, leaks");
            match outcome {
                Ok(()) if failed.is_empty() => misses += 1,
                Ok(()) => {
                    assert!(is_dispensable(&failed), "the failure of {failed} went unreported")
                }
                Err(error) => {
                    let is_named = error.to_string().contains(&failed) || failed == "a command";
                    assert!(
                        is_named || matches!(error, Error::Unavailable(_)),
                        "{failed}: {error}"
                    );
                    reported.insert(failed);
                }
            }
        }
        if misses >= 3 {
            break;
        }
    }
    println!("reported: {reported:?}");
}

#[test]
fn each_failed_opencl_call_is_an_error_and_leaks_nothing() {
    if let Some(backend) = role() {
        return sweep(backend);
    }
    for hidden in ["", "cl_intel_unified_shared_memory"].into_iter().filter(|_| has_drivers()) {
        let mut command = child(Backend::OpenCl);
        let printed = expect(
            0,
            command.env("SYCLONE_TEST_CL_PLATFORM", "Intel").env("SYCLONE_TEST_CL_HIDE", hidden),
        );
        for call in
            ["clCreateContext", "clBuildProgram", "clEnqueueNDRangeKernel", "clFlush", "a command"]
        {
            assert!(printed.contains(call), "{call}: {printed}");
        }
    }
}

#[test]
fn each_failed_level_zero_call_is_an_error_and_leaks_nothing() {
    if let Some(backend) = role() {
        return sweep(backend);
    }
    for profile in ["roomy", "tight"].into_iter().filter(|_| has_drivers()) {
        let printed = expect(0, child(Backend::LevelZero).env("SYCLONE_TEST_ZE_PROFILE", profile));
        for call in [
            "zeContextCreate",
            "zeModuleCreate",
            "zeEventCreate",
            "AppendLaunchKernel",
            "QueryStatus",
        ] {
            assert!(printed.contains(call), "{call}: {printed}");
        }
    }
}

#[test]
fn each_failed_vulkan_call_is_an_error_and_leaks_nothing() {
    if let Some(backend) = role() {
        return sweep(backend);
    }
    if has_lavapipe() {
        let printed = expect(0, child(Backend::Vulkan).env("SYCLONE_TEST_VK_PROFILE", "discrete"));
        let calls = "CreateDevice AllocateMemory MapMemory CreateComputePipelines EndCommandBuffer QueueSubmit \
                     GetQueryPoolResults";
        assert!(calls.split_whitespace().all(|call| printed.contains(call)), "{printed}");
    }
}

#[test]
fn a_lost_device_fails_all_that_is_pending() {
    if let Some(backend) = role() {
        return each_device(|rig| {
            let (memory, faults) = (rig.words(&[0]), Faults::of(backend));
            faults.lose_device();
            let (to, shape) = (Place::at(&*memory, 0), Rows::contiguous(8));
            let fill = |_| rig.enqueue(Operation::Fill { to, shape, pattern: &[1] }).unwrap();
            let reports = rig.finish((0..3).map(fill).max().unwrap());
            let lost = reports.iter().filter(|it| format!("{it:?}").contains("DEVICE_LOST"));
            assert_eq!(lost.count(), 3, "{reports:?}");
        });
    }
    if has_lavapipe() {
        expect(0, &mut child(Backend::Vulkan));
    }
    if has_drivers() {
        expect(0, &mut child(Backend::LevelZero));
    }
}

#[test]
fn repeated_level_zero_fills_leave_nothing_in_the_driver() {
    if let Some(backend) = role() {
        return each_device(|rig| {
            let (memory, faults) = (rig.words(&[0]), Faults::of(backend));
            let (to, shape) = (Place::at(&*memory, 0), Rows::contiguous(8));
            let live = [1, 2, 3].map(|first| {
                rig.run(Operation::Fill { to, shape, pattern: &[first, 0, 0, 9] });
                faults.live_objects()
            });
            assert_eq!(live, [live[0]; 3]);
            assert_eq!(rig.read(&memory, 8), [3, 0, 0, 9, 3, 0, 0, 9]);
        });
    }
    if has_drivers() {
        expect(0, &mut child(Backend::LevelZero));
    }
}

#[test]
fn both_level_zero_loaders_validate_the_workload_and_see_no_leak() {
    if let Some(backend) = role() {
        return workload(backend, &Cache::default()).unwrap();
    }
    if !has_drivers() {
        return;
    }
    let printed = expect(0, child(Backend::LevelZero).env("ZEL_ENABLE_BASIC_LEAK_CHECKER", "1"));
    assert!(printed.contains("zeMemFree = ") && !printed.contains("LEAK"), "{printed}");

    let folder = tempfile::tempdir().unwrap();
    for name in ["libze_loader.so.1", "libze_validation_layer.so.1"] {
        let debians = format!("/usr/lib/{}-linux-gnu/{name}", std::env::consts::ARCH);
        assert!(std::fs::exists(&debians).unwrap(), "tools/install installs {debians}");
        std::os::unix::fs::symlink(debians, folder.path().join(name)).unwrap();
    }
    let path = format!("{}:{}", folder.path().display(), std::env::var("LD_LIBRARY_PATH").unwrap());
    expect(0, child(Backend::LevelZero).env("LD_LIBRARY_PATH", path));
}
