//! Small grids, small blocks, little memory and a queue that can block.

use syclone_backends::{Allocation, Error, Fault, MemoryKind, Ticket};
use syclone_ir::Geometry;

use crate::driver::{self, on_driver};
use crate::rig::{ADD_IDS, Rig, devices, download, launch, range, upload, whole};

#[test]
fn a_range_past_the_grid_on_every_axis_runs_each_item_once() {
    on_driver("max_grid=2,max_threads=48", || {
        let rig = Rig::open(0, false).unwrap();
        let (program, items) = (rig.build(ADD_IDS).unwrap(), 131 * 7 * 5);
        assert_eq!(program.max_group_size(), 48);
        let memory = rig.words(&vec![0; items]).unwrap();
        let fault = rig.run(launch(&program, range([131, 7, 5]), &[u64::MAX], &[whole(&memory)]));
        assert_eq!(fault, Ok(None));
        assert!(rig.read(&memory, items).unwrap().into_iter().eq(0..items as u64));
    });
}

#[test]
fn a_group_past_the_kernel_or_the_device_is_refused_in_the_users_order() {
    on_driver("max_threads=256", || {
        let rig = Rig::open(0, false).unwrap();
        let program = rig.build("kernel idle groups 3 { barrier }").unwrap();
        for (local, shown) in [([1, 1, 65], "[65, 1, 1]"), ([257, 1, 1], "[1, 1, 257]")] {
            let geometry = Geometry { global: local, local: Some(local) };
            let outcome = rig.run(launch(&program, geometry, &[], &[]));
            assert!(matches!(&outcome, Err(Error::Unsupported(text)) if text.contains(shown)));
        }
    });
}

#[test]
fn freed_memory_is_reused_and_given_back_when_the_device_is_full() {
    on_driver("memory=80000", || {
        let rig = Rig::open(0, false).unwrap();
        let address = |bytes| rig.allocate(MemoryKind::Device, bytes).map(|memory| memory.native());
        let (first, objects) = (address(9000), driver::live_objects());
        assert_eq!((address(8500), driver::live_objects()), (first, objects));
        address(80_000).unwrap();
        let _held = rig.allocate(MemoryKind::Device, 1).unwrap();
        let refusal = address(80_000);
        assert!(matches!(&refusal, Err(Error::OutOfMemory(text)) if text.contains("no room for")));
        assert_eq!(driver::live_objects(), objects);
        let refusal = rig.allocate(MemoryKind::Shared, 80_001).err();
        assert!(matches!(&refusal, Some(Error::OutOfMemory(text)) if text.contains("allows")));
    });
}

#[test]
fn shared_allocations_of_all_contexts_together_fit_the_device() {
    on_driver("memory=80000", || {
        let device = devices().unwrap().remove(0);
        let [first, second] = [device.clone(), device].map(|device| device.open().unwrap());
        let shared = |bytes| Allocation { kind: MemoryKind::Shared, bytes, align: 8 };
        let held = first.allocate(shared(50_000)).unwrap();
        let refusal = second.allocate(shared(30_001)).err();
        assert!(matches!(&refusal, Some(Error::OutOfMemory(text)) if text.contains("take 50000")));
        second.allocate(shared(30_000)).unwrap();
        drop(held);
        // This one stays in the pool, which has to give it back.
        second.allocate(shared(9_000)).unwrap();
        second.allocate(shared(80_000)).unwrap();
    });
}

#[test]
fn a_stalled_stream_is_full_before_it_blocks_and_transfers_keep_their_order() {
    on_driver("", || {
        let rig = Rig::open(0, true).unwrap();
        let (program, memory) = (rig.build(ADD_IDS).unwrap(), rig.words(&[0; 2]).unwrap());
        let (mut results, mut last, mut rounds) = ([[0; 2]; 256], Ticket::default(), 0);
        let inputs = Vec::from_iter((0..256).map(|round| [round; 2]));

        driver::pause(true);
        while !rig.stream.is_full() {
            rig.enqueue(upload(&inputs[rounds], &memory)).unwrap();
            rig.enqueue(launch(&program, range([2, 1, 1]), &[9], &[whole(&memory)])).unwrap();
            last = rig.enqueue(download(&memory, &mut results[rounds])).unwrap();
            rounds += 1;
        }
        assert_eq!(rig.stream.poll(&mut Vec::new()).0, last.0 - 3 * rounds as u64);
        driver::pause(false);
        assert_eq!(rig.finish(last), []);
        assert!((0..).zip(&results[..rounds]).all(|(round, got)| *got == [round, round + 1]));
        assert_eq!(driver::count(c"cuLaunchHostFunc"), 0);
    });
}

#[test]
fn large_transfers_in_a_row_share_their_buffers_and_arrive_whole() {
    on_driver("", || {
        let rig = Rig::open(0, false).unwrap();
        let inputs =
            [(1 << 20) + 77, 200_000, 3 << 20].map(|count| Vec::from_iter(count..2 * count));
        let memories =
            inputs.each_ref().map(|it| rig.allocate(MemoryKind::Device, 8 * it.len()).unwrap());
        let (mut results, mut last) =
            (inputs.each_ref().map(|it| vec![0; it.len()]), Ticket::default());
        driver::pause(true);
        for ((input, memory), result) in inputs.iter().zip(&memories).zip(&mut results) {
            rig.enqueue(upload(input, memory)).unwrap();
            last = rig.enqueue(download(memory, result)).unwrap();
        }
        driver::pause(false);
        assert_eq!(rig.finish(last), []);
        assert!(results == inputs);
    });
}

#[test]
fn of_many_failing_items_only_one_reaches_for_host_memory() {
    on_driver("", || {
        let rig = Rig::open(0, false).unwrap();
        let text = "kernel all_fail range 1 { i: i64 = global_id x; good: bool = ne i, i; check good site 5, i }";
        let program = rig.build(text).unwrap();
        for _ in 0..3 {
            let before = driver::count(c"pinned");
            let fault = rig.run(launch(&program, range([10_000, 1, 1]), &[], &[]));
            assert!(matches!(fault, Ok(Some(Fault::Check(_)))), "{fault:?}");
            // The claim, the site and one value.
            assert!((1..=3).contains(&(driver::count(c"pinned") - before)));
        }
    });
}

fn with_frame(bytes: usize) -> String {
    format!(
        "kernel frame range 1 {{ memory m: global align 8; memory own: private {bytes} align 8
        i: i64 = global_id x; store own[i * 8], i; j: i64 = load m[i * 8]
        x: i64 = load own[j * 8]; store m[i * 8], x }}"
    )
}

#[test]
fn frames_that_cannot_fit_are_named_and_spare_memory_makes_room_for_others() {
    on_driver("memory=8388608", || {
        let rig = Rig::open(0, false).unwrap();
        let refusal = rig.build(&with_frame(4096)).err();
        assert!(
            matches!(&refusal, Some(Error::Unsupported(text)) if text.contains("private arrays"))
        );

        let (program, memory) = (rig.build(&with_frame(1024)).unwrap(), rig.words(&[0]).unwrap());
        let run = || rig.run(launch(&program, range([1; 3]), &[], &[whole(&memory)]));
        let _held = rig.allocate(MemoryKind::Device, 7 << 19).unwrap();
        let small = rig.allocate(MemoryKind::Device, 1 << 20).unwrap();
        assert!(
            matches!(run(), Err(Error::OutOfMemory(text)) if text.contains("1024 bytes of private"))
        );
        drop(small);
        assert_eq!(run(), Ok(None));
    });
}
