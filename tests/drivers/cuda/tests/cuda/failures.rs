//! Driver calls that fail, and contexts that are lost.

use std::collections::BTreeSet;
use std::sync::Arc;

use syclone_backends::{
    Argument, Error, Fault, MemoryKind, Operation, Place, Program, Result, Rows,
};

use crate::driver::{self, on_driver};
use crate::rig::{ADD_IDS, Rig, download, launch, range, whole};

/// Uses every call of the back end. What comes back without an error must be right.
fn workload() -> Result<()> {
    let rig = Rig::open(0, true)?;
    let (program, memory) = (rig.build(ADD_IDS)?, rig.words(&[10; 8])?);
    let _others = (rig.allocate(MemoryKind::Shared, 8)?, rig.allocate(MemoryKind::Host, 8)?);
    let failed = rig.run(launch(&program, range([1; 3]), &[0], &[whole(&memory)]))?;
    assert!(matches!(failed, Some(Fault::Check(_))), "{failed:?}");
    assert_eq!(rig.run(launch(&program, range([8, 1, 1]), &[99], &[whole(&memory)]))?, None);
    let fills: [(_, &[u8], _); 3] = [(0, &[0], 1), (1, &[1, 2], 2), (4, &[3, 0, 0, 0], 12)];
    for (offset, pattern, bytes) in fills {
        let (to, shape) = (Place::at(&*memory, 2 * offset), Rows::contiguous(bytes));
        rig.run(Operation::Fill { to, shape, pattern })?;
    }
    let to = Place { base: &*memory, offset: 32, row_pitch: 16, slice_pitch: 0 };
    let shape = Rows { bytes: 8, rows: 2, slices: 1 };
    rig.run(Operation::Fill { to, shape, pattern: &7u64.to_le_bytes() })?;
    assert_eq!(rig.read(&memory, 8)?, [0x0201_0000, 3 << 32 | 3, 3, 13, 7, 15, 7, 17]);
    let large = Vec::from_iter(0..140_000);
    assert!(rig.read(&rig.words(&large)?, large.len())? == large);
    replay(&Rig { stream: rig.context.stream(false)?, ..rig }, &program)
}

fn replay(rig: &Rig, program: &Arc<dyn Program>) -> Result<()> {
    let (memory, mut recorder) = (rig.words(&[0; 2])?, rig.stream.recorder(2)?.unwrap());
    // SAFETY: the memory and the program outlive the run, which is waited for.
    let (_recording, last) = unsafe {
        recorder.add(launch(program, range([2, 1, 1]), &[9], &[whole(&memory)]))?;
        recorder.add(launch(program, range([1; 3]), &[0], &[whole(&memory)]))?;
        let recording = recorder.finish()?;
        let last = rig.stream.replay(&*recording)?;
        (recording, last)
    };
    match &rig.finish(last)[..] {
        [(_, Fault::Driver(error)), ..] => return Err(error.clone()),
        faults => assert!(matches!(faults, [(at, Fault::Check(_))] if *at == last), "{faults:?}"),
    }
    assert_eq!(rig.read(&memory, 2)?, [0, 1]);
    Ok(())
}

fn fail_each_call(sticky: bool) {
    workload().unwrap();
    let mut seen = BTreeSet::new();
    for calls in 0.. {
        driver::fail_after(calls, sticky);
        let outcome = workload();
        let call = driver::failed_call();
        let context = format!("call {calls}, {call:?}: {outcome:?}");
        assert_eq!((driver::live_objects(), driver::current_context()), (0, 0), "{context}");
        // With no way into the context, an object (a module counts as two) can only go with it.
        let cannot_free = call.as_deref() == Some("cuCtxPushCurrent");
        assert!(driver::take_abandoned() <= 2 * usize::from(cannot_free), "{context}");
        let Some(call) = call else {
            assert!(outcome.is_ok(), "{context}");
            break;
        };
        // A release has nobody to tell. A wait, or an allocation with spare blocks, is tried again.
        let forgivable = ["Destroy", "Free", "Release", "Unload", "cuCtxP", "Synchronize", "Alloc"];
        assert!(outcome.is_err() || forgivable.iter().any(|it| call.contains(it)), "{context}");
        seen.insert(call);
    }
    // The back end has 49 functions. It calls the stream's query and wait only after a failure.
    assert_eq!(seen.len(), 47, "{seen:?}");
}

#[test]
fn each_call_can_fail_without_a_hang_a_leak_or_a_wrong_result() {
    on_driver("devices=1,late=1", || fail_each_call(false));
}

#[test]
fn the_context_can_be_lost_at_each_call() {
    on_driver("devices=1,late=1", || fail_each_call(true));
}

#[test]
fn a_sticky_error_fails_all_that_is_pending_on_every_stream_of_its_device() {
    let errors = on_driver("", || {
        let rigs = [0, 0, 1].map(|device| Rig::open(device, false).unwrap());
        let program = rigs[0].build(ADD_IDS).unwrap();
        let memories = rigs.each_ref().map(|rig| rig.words(&[1]).unwrap());
        let mut result = [0];

        driver::pause(true);
        let past_the_end = [Argument::Global { memory: &*memories[0], offset: 8 }];
        let crash = rigs[0].enqueue(launch(&program, range([1; 3]), &[9], &past_the_end)).unwrap();
        let behind = rigs[0].enqueue(download(&memories[0], &mut result)).unwrap();
        driver::pause(false);

        let status =
            "CUDA_ERROR_ILLEGAL_ADDRESS (700): restart the process to use this GPU again".into();
        let fault = Fault::Driver(Error::Driver { call: "cuEventQuery", status });
        assert_eq!(rigs[0].finish(behind), [(crash, fault.clone()), (behind, fault)]);
        assert_eq!(result, [0]);
        assert!(rigs[1].read(&memories[1], 1).unwrap_err().to_string().contains("ILLEGAL_ADDRESS"));
        assert_eq!(rigs[2].read(&memories[2], 1).unwrap(), [1]);

        drop((rigs, program, memories));
        assert_eq!(driver::live_objects(), 0);
        workload().expect("the primary context starts afresh once all have let go of it");
    });
    assert!(errors.is_none_or(|text| text.contains("kernel add_ids crashed: illegal address")));
}
