//! Printing from kernels.

use syclone::prelude::*;

use crate::support::{self, child, child_role, devices, succeed};

/// Runs the calling test again on each device, and checks what it prints.
fn on_each_device_apart(print: impl Fn(&Queue) -> support::Outcome, check: impl Fn(&str, &str)) {
    if let Some(filter) = child_role() {
        let queue = Queue::on(&Device::select(&filter).unwrap()).unwrap();
        return print(&queue).and_then(|()| queue.wait()).unwrap();
    }
    for device in devices() {
        eprintln!("--- on {device}");
        let (out, err) = succeed(&mut child(&device.filter_string()));
        check(&out, &err);
    }
}

#[test]
fn kernels_print_doubles() {
    if child_role().is_some() {
        let print = kernel!(|i: usize| println!("{:?}", i as f64 + 0.1 + 0.2));
        return Queue::new().and_then(|queue| queue.parallel_for(1, print)?.wait()).unwrap();
    }
    support::on_each_device(|queue| {
        if queue.device().info().f64 {
            let (out, _) = succeed(&mut support::child_on(queue, "prints"));
            assert!(out.contains("0.30000000000000004\n"), "{out}");
        } else {
            support::skip(&format!("{} has no `f64`", queue.device()));
        }
        Ok(())
    });
}

#[test]
fn kernels_print_with_rusts_formatting() {
    on_each_device_apart(
        |queue| {
            let print = kernel!(|i: usize| {
                if i == 37 {
                    let values = [i as f32 / 8.0, -0.0];
                    println!(
                        "{i:>4} {values:?} {:#06x} {:+.1e} {} {{}}",
                        i as u8,
                        -(i as f32),
                        i > 3
                    );
                    eprintln!("{}", dbg!(-(i as i16)) + 1);
                }
            });
            queue.parallel_for(50, print).map(drop)
        },
        |out, err| {
            assert!(out.contains("  37 [4.625, -0.0] 0x0025 -3.7e1 true {}\n"), "{out}");
            assert!(err.contains(file!()) && err.contains("] -(i as i16) = -37\n-36\n"), "{err}");
        },
    );
}

#[test]
fn output_is_bounded_and_says_what_it_dropped() {
    const ITEMS: usize = 40_000;
    on_each_device_apart(
        |queue| {
            queue
                .parallel_for(
                    ITEMS,
                    kernel!(|i| println!("message {i:10} {:10} {:10}", i + 1, i + 2)),
                )
                .map(drop)
        },
        |out, err| {
            let dropped =
                err.split("printed too much: ").nth(1).and_then(|rest| rest.split(' ').next());
            let dropped: usize = dropped.expect(err).parse().unwrap();
            assert_eq!(out.matches("message ").count() + dropped, ITEMS);
        },
    );
}

#[test]
fn a_silent_kernel_runs_while_the_program_holds_standard_output() {
    on_each_device_apart(
        |queue| {
            let _locks = (std::io::stdout().lock(), std::io::stderr().lock());
            queue.single_task(kernel!(|| {}))?.wait()
        },
        |out, _| assert!(out.contains("1 passed"), "{out}"),
    );
}
