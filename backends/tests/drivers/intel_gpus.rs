//! What Intel's GPUs ask of the Level Zero back end, as its test driver has it.

use libloading::Library;
use syclone_backends::{Allocation, Backend, Error, Memory, MemoryKind, Operation, Place, Rows};

use crate::process::{child, expect, has_drivers, library, role};
use crate::rig::{Rig, each_device, range, whole};

/// Runs `test` in a child process for each profile.
fn in_profiles(profiles: &[&str], test: impl Fn(&Rig<'_>, &str)) {
    if role().is_some() {
        let profile = std::env::var("SYCLONE_TEST_ZE_PROFILE").unwrap();
        return each_device(|rig| test(rig, &profile));
    }
    for profile in profiles.iter().filter(|_| has_drivers()) {
        expect(0, child(Backend::LevelZero).env("SYCLONE_TEST_ZE_PROFILE", profile));
    }
}

fn copy_engine_commands() -> usize {
    // SAFETY: the test driver has no initialiser, and the export has this type.
    unsafe {
        let driver = Library::new(library(Backend::LevelZero)).unwrap();
        driver.get::<extern "C" fn() -> usize>("syclone_test_copy_engine_commands").unwrap()()
    }
}

#[test]
fn only_transfers_over_the_bus_take_the_copy_engine() {
    in_profiles(&["roomy", "plain"], |rig, profile| {
        let [device, other, shared, host] =
            [MemoryKind::Device, MemoryKind::Device, MemoryKind::Shared, MemoryKind::Host]
                .map(|kind| rig.memory(kind, &[7; 8]));
        let shape = Rows::contiguous(8);
        let copy = |from: &dyn Memory, to: &dyn Memory| {
            rig.run(Operation::Copy { from: Place::at(from, 0), to: Place::at(to, 0), shape })
        };
        let cases: [(&dyn Fn(), bool); 6] = [
            (&|| drop(rig.words(&[1])), true),
            (&|| drop(rig.read(&device, 8)), true),
            (&|| copy(&*host, &*device), true),
            (&|| copy(&*device, &*other), false),
            (&|| copy(&*device, &*shared), false),
            (&|| drop(rig.read(&host, 8)), false),
        ];
        for (case, (transfer, crosses)) in cases.into_iter().enumerate() {
            let before = copy_engine_commands();
            transfer();
            let is_integrated = profile == "plain";
            assert_eq!(
                copy_engine_commands() - before,
                (crosses && !is_integrated).into(),
                "{case}"
            );
        }
    });
}

#[test]
fn kernels_and_transfers_keep_their_order_across_engines() {
    const SLOWLY_TRIPLE: &str = "kernel triple range 1 { memory m: global align 8; var x: i64
        i: i64 = global_id x; rounds: i64 = const 100000
        for l round: i64 in rounds { seen: i64 = volatile_load m[i * 8]; set x, seen }
        k: i64 = const 3; y: i64 = get x; y: i64 = mul y, k; store m[i * 8], y }";
    in_profiles(&["roomy", "tight"], |rig, _| {
        let (program, memory) = (rig.build(SLOWLY_TRIPLE), rig.words(&[0]));
        let (inputs, mut outputs) = (Vec::from_iter(1..300u64), vec![0u64; 299]);
        let (there, shape) = (Place::at(&*memory, 0), Rows::contiguous(8));
        let tickets = inputs.iter().zip(&mut outputs).map(|(input, output)| {
            let from = Place::at(std::ptr::from_ref(input).cast(), 0);
            rig.enqueue(Operation::Upload { from, to: there, shape }).unwrap();
            rig.start(&program, range([1; 3]), &[], &[whole(&memory)]).unwrap();
            // Polling recycles events, and the driver checks that nothing still waits for them.
            rig.stream.poll(&mut Vec::new());
            let to = Place::at(std::ptr::from_mut(output).cast(), 0);
            rig.enqueue(Operation::Download { from: there, to, shape }).unwrap()
        });
        assert_eq!(rig.finish(tickets.max().unwrap()), []);
        assert_eq!(outputs, Vec::from_iter(inputs.iter().map(|input| 3 * input)));
    });
}

#[test]
fn device_memory_runs_out_when_it_is_allocated() {
    in_profiles(&["discrete"], |rig, _| {
        let bytes = rig.info.global_memory as usize / 5 * 2;
        let allocate = |kind| rig.context.allocate(Allocation { kind, bytes, align: 8 });
        let mut held = [MemoryKind::Device, MemoryKind::Shared, MemoryKind::Device]
            .map(|kind| Some(allocate(kind).unwrap()));
        let refusal = allocate(MemoryKind::Device).err();
        assert!(matches!(refusal, Some(Error::OutOfMemory(_))), "{refusal:?}");
        held[0] = None;
        allocate(MemoryKind::Device).unwrap();
    });
}

#[test]
fn the_test_driver_aborts_on_an_atomic_that_host_memory_lacks() {
    const COUNT: &str = "kernel count range 1 { memory steps: global align 8; memory total: global align 8
        i: i64 = global_id x; step: i32 = load steps[i * 4]; r: i32 = atomic relaxed add total[i * 4], step }";
    if role().is_some() {
        return each_device(|rig| {
            let program = rig.build(COUNT);
            let [host, device] =
                [MemoryKind::Host, MemoryKind::Device].map(|kind| rig.memory(kind, &[1; 8]));
            for arguments in [[&host, &device], [&device, &host]] {
                assert_eq!(rig.launch(&program, range([1; 3]), &[], &arguments.map(whole)), None);
                println!("launched");
            }
        });
    }
    if has_drivers() {
        let output = child(Backend::LevelZero).env("SYCLONE_TEST_ZE_PROFILE", "discrete").output();
        let output = output.unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(!output.status.success() && printed.contains("atomic on host memory"), "{printed}");
        assert_eq!(printed.matches("launched").count(), 1, "{printed}");
    }
}
