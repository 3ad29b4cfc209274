//! Order, threads, profiling, native operations and lifetimes.

use std::time::{Duration, Instant};

use syclone_backends::{Backend, Error, NativeHandles, Operation, Place, Rows, Ticket};

use crate::rig::{Rig, each_device, range, whole};

const STEP: &str = "kernel step range 1 { param by: i64; memory m: global align 8
    i: i64 = global_id x; x: i64 = load m[i * 8]; three: i64 = const 3; y: i64 = mul x, three
    b: i64 = param by; z: i64 = add y, b; store m[i * 8], z }";

fn stepped(steps: impl Iterator<Item = u64>) -> u64 {
    steps.fold(0, |x: u64, by| x.wrapping_mul(3).wrapping_add(by))
}

#[test]
fn operations_run_in_order_and_polling_alone_sees_them_end() {
    each_device(|rig| {
        let (step, memory) = (rig.build(STEP), rig.words(&[0]));
        let mut last = Ticket::default();
        for by in 0..50 {
            let ticket = rig.start(&step, range([1; 3]), &[by], &[whole(&memory)]).unwrap();
            assert!(std::mem::replace(&mut last, ticket) < ticket);
        }
        let (mut reports, start) = (Vec::new(), Instant::now());
        while rig.stream.poll(&mut reports) < last {
            assert!(start.elapsed() < Duration::from_secs(120), "the stream is stuck");
            std::thread::sleep(Duration::from_millis(1));
        }
        assert!(reports.is_empty() && !rig.stream.is_full());
        assert_eq!(rig.read_words(&memory, 1), [stepped(0..50)]);
    });
}

#[test]
fn threads_share_a_program_and_a_stream() {
    each_device(|rig| {
        let step = rig.build(STEP);
        std::thread::scope(|scope| {
            for thread in 0..6 {
                let own = thread % 2 == 0;
                let stream =
                    if own { rig.context.stream(false).unwrap() } else { rig.stream.clone() };
                let (rig, step) = (Rig { stream, ..*rig }, &step);
                scope.spawn(move || {
                    let (memory, steps) = (rig.words(&[0]), 100 * thread..100 * thread + 60);
                    for by in steps.clone() {
                        rig.start(step, range([1; 3]), &[by], &[whole(&memory)]).unwrap();
                    }
                    assert_eq!(rig.read_words(&memory, 1), [stepped(steps)]);
                });
            }
        });
    });
}

#[test]
fn a_profiling_stream_times_every_operation() {
    each_device(|rig| {
        let (step, memory) = (rig.build(STEP), rig.words(&[0; 3000]));
        let rig = Rig { stream: rig.context.stream(true).unwrap(), ..*rig };
        let start = Instant::now();
        let (to, shape) = (Place::at(&*memory, 0), Rows::contiguous(24_000));
        let mut tickets =
            vec![rig.enqueue(Operation::Fill { to, shape, pattern: &[1, 2, 3] }).unwrap()];
        tickets.push(rig.start(&step, range([3000, 1, 1]), &[1], &[whole(&memory)]).unwrap());
        tickets.extend(rig.enqueue(Operation::Native(&mut |_| ())).ok());
        let reports = rig.finish(*tickets.last().unwrap());
        assert_eq!(Vec::from_iter(reports.iter().map(|report| report.ticket)), tickets);
        let timings =
            reports.iter().map(|report| report.timing.unwrap_or_else(|| panic!("{report:?}")));
        let times = Vec::from_iter(timings.flat_map(|timing| [timing.start, timing.end]));
        assert!(times.is_sorted() && times[0] < times[3], "{times:?}");
        assert!(times[3] - times[0] <= start.elapsed(), "{times:?}");
    });
}

#[test]
fn a_native_operation_is_given_the_drivers_handles() {
    each_device(|rig| {
        let mut seen = NativeHandles::default();
        match rig.enqueue(Operation::Native(&mut |handles| seen = handles)) {
            Ok(ticket) => {
                assert!(rig.finish(ticket).is_empty() && seen.context != 0 && seen.queue != 0)
            }
            Err(error) => {
                assert!(rig.backend == Backend::Host && matches!(error, Error::Unsupported(_)))
            }
        }
    });
}

#[test]
fn a_context_can_go_first_and_a_dropped_stream_finishes_its_work() {
    each_device(|rig| {
        let context = rig.device.clone().open().unwrap();
        let own = Rig { context: &context, stream: context.stream(false).unwrap(), ..*rig };
        let (step, memory) = (own.build(STEP), own.words(&[5]));
        let own = Rig { stream: own.stream, ..*rig };
        drop(context);
        own.start(&step, range([1; 3]), &[2], &[whole(&memory)]).unwrap();
        let mut result = [0; 8];
        let (from, to) = (Place::at(&*memory, 0), Place::at(result.as_mut_ptr(), 0));
        own.enqueue(Operation::Download { from, to, shape: Rows::contiguous(8) }).unwrap();
        drop(own);
        assert_eq!(u64::from_le_bytes(result), 17);
    });
}
