//! A thread's own context is left alone.

use syclone_backends::{NativeHandles, Operation};

use crate::driver::{call, create_context, current_context, live_objects, on_driver};
use crate::rig::{ADD_IDS, Rig, launch, range, whole};

#[test]
fn a_foreign_context_stays_current_while_two_devices_work() {
    on_driver("", || {
        let own = create_context();
        let rigs = [0, 1].map(|device| Rig::open(device, true).unwrap());
        for rig in &rigs {
            let (program, memory) = (rig.build(ADD_IDS).unwrap(), rig.words(&[5; 3]).unwrap());
            assert_eq!(current_context(), own);
            rig.run(launch(&program, range([3, 1, 1]), &[9], &[whole(&memory)])).unwrap();
            assert_eq!(rig.read(&memory, 3).unwrap(), [5, 6, 7]);
            assert_eq!(current_context(), own);
        }
        drop(rigs);
        assert_eq!((current_context(), live_objects()), (own, 1));
    });
}

#[test]
fn native_work_has_the_context_current_and_keeps_its_place_in_the_stream() {
    on_driver("", || {
        let rig = Rig::open(1, false).unwrap();
        let memory = rig.words(&[1, 2]).unwrap();
        let mut clear_first = |handles: NativeHandles| {
            assert_eq!(current_context(), handles.context);
            let (start, stream) = (memory.native(), handles.queue);
            let status =
                call!(cuMemsetD8Async(start => usize, 0 => u8, 8 => usize, stream => usize) -> u32);
            assert_eq!(status, 0);
        };
        rig.enqueue(Operation::Native(&mut clear_first)).unwrap();
        assert_eq!((rig.read(&memory, 2).unwrap(), current_context()), (vec![0, 2], 0));
    });
}
