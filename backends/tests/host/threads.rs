//! The pool: when work runs, and what becomes of the threads.

use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use syclone_backends::{Backend, Error};
use syclone_ir::Kernel;

use crate::rig::{Rig, child, is_child, kernel, range, with_threads};

/// Counts its arrival in the second word, and runs until the first is set.
fn gate() -> Kernel {
    kernel(
        "kernel gate groups 1 { memory flags: global align 8
           zero: i64 = const 0; one: i64 = const 1
           arrived: i64 = atomic seq_cst add flags[one * 8], one
           loop l { flag: i64 = atomic seq_cst load flags[zero * 8]; open: bool = ne flag, zero
                    if open { break l } } }",
    )
}

fn groups(count: u64) -> syclone_ir::Geometry {
    syclone_ir::Geometry { global: [count, 1, 1], local: Some([1; 3]) }
}

#[test]
fn a_long_launch_fills_every_thread_with_nobody_waiting() {
    if !with_threads(&["1", "3"]) {
        return;
    }
    let (rig, threads) = (Rig::new(), std::env::var("SYCLONE_THREADS").unwrap().parse().unwrap());
    let (program, flags) = (rig.build(&gate()), rig.zeros(2));
    // SAFETY: the memory holds two aligned words, which all sides use atomically.
    let [open, arrived] =
        unsafe { flags.0.host_pointer().unwrap().cast::<[AtomicU64; 2]>().as_ref() };
    let ticket = rig.start(&*program, groups(threads), &[], &[flags.argument()]).unwrap();
    while arrived.load(Ordering::SeqCst) < threads {
        thread::yield_now();
    }
    assert!(rig.stream.poll(&mut Vec::new()) < ticket);
    open.store(1, Ordering::SeqCst);
    while rig.stream.poll(&mut Vec::new()) < ticket {
        thread::yield_now();
    }
}

#[test]
fn a_short_launch_on_an_idle_stream_has_ended_when_enqueue_returns() {
    let rig = Rig::new();
    let iota = kernel(
        "kernel iota range 1 { memory out: global align 8; i: i64 = global_id x; store out[i * 8], i }",
    );
    let (program, out) = (rig.build(&iota), rig.zeros(3));
    let ticket = rig.start(&*program, range([3, 1, 1]), &[], &[out.argument()]).unwrap();
    assert_eq!((rig.stream.poll(&mut Vec::new()), out.read()), (ticket, vec![0, 1, 2]));
}

#[test]
fn streams_on_many_threads_lose_no_task_and_keep_their_order() {
    if !with_threads(&["1", "2", "5"]) {
        return;
    }
    let step = kernel(
        "kernel step range 1 { param rounds: i64; memory x: global align 8
           i: i64 = global_id x; n: i64 = param rounds; three: i64 = const 3
           for l round: i64 in n { a: i64 = load x[i * 8]; b: i64 = mul a, three
                                   c: i64 = add b, n; store x[i * 8], c } }",
    );
    thread::scope(|scope| {
        for seed in 0..4 {
            let step = &step;
            scope.spawn(move || {
                let (rig, mut rng, mut expected) =
                    (Rig::new(), fastrand::Rng::with_seed(seed), 0u64);
                let (program, x) = (rig.build(step), rig.zeros(200));
                for left in (0..1500).rev() {
                    let rounds = rng.u64(1..4);
                    expected =
                        (0..rounds).fold(expected, |x, _| x.wrapping_mul(3).wrapping_add(rounds));
                    let ticket = rig
                        .start(&*program, range([200, 1, 1]), &[rounds], &[x.argument()])
                        .unwrap();
                    if rng.u8(..4) == 0 {
                        rig.stream.wait(ticket);
                    }
                    while (left == 0 || left % 50 == seed)
                        && rig.stream.poll(&mut Vec::new()) < ticket
                    {
                        thread::sleep(std::time::Duration::from_micros(150));
                    }
                }
                assert_eq!(x.read(), [expected; 200]);
            });
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn idle_workers_sleep() {
    if !with_threads(&["3"]) {
        return;
    }
    let rig = Rig::new();
    let flags = rig.zeros(2);
    // SAFETY: the word is in bounds, and nothing runs yet.
    unsafe { flags.0.host_pointer().unwrap().cast::<u64>().write(1) };
    assert_eq!(rig.run(&gate(), groups(1000), &[], &[flags.argument()]), None);
    let states = || -> Vec<_> {
        let tasks = std::fs::read_dir("/proc/self/task").unwrap();
        let stats =
            tasks.map(|task| std::fs::read_to_string(task.unwrap().path().join("stat")).unwrap());
        stats.filter_map(|stat| stat.split_once("(syclone-host) ")?.1.chars().next()).collect()
    };
    let asleep = (0..2000).any(|_| {
        thread::sleep(std::time::Duration::from_millis(5));
        let states = states();
        !states.is_empty() && states.iter().all(|&state| state == 'S')
    });
    assert!(asleep, "{:?}", states());
}

#[test]
fn a_process_can_exit_while_a_kernel_runs() {
    if !is_child() {
        return assert_eq!(child(&[], &[]).unwrap().status.code(), Some(3));
    }
    let rig = Rig::new();
    let (program, flags) = (rig.build(&gate()), rig.zeros(2));
    rig.start(&*program, groups(100), &[], &[flags.argument()]).unwrap();
    std::process::exit(3);
}

#[test]
fn a_bad_thread_count_is_the_reason_that_there_is_no_device() {
    if with_threads(&["many"]) {
        let reason = Backend::Host.discover(&syclone_backends::NoCache).unwrap().remove(0).err();
        assert!(
            matches!(reason, Some(Error::InvalidArgument(why)) if why.contains("SYCLONE_THREADS is `many`"))
        );
    }
}
