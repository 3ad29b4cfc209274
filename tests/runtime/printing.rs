//! Kernels' text, when the standard streams are locked or full.

use std::io::Write;

use syclone::prelude::*;

use crate::support::{self, Outcome, on_each_device};
#[cfg(target_os = "linux")]
use crate::tools::assert_error;

fn count_aloud(queue: &Queue, counter: &Buffer<u32>) -> Result<Event, syclone::Error> {
    queue.single_task(kernel!(|| {
        counter[0] += 1;
        println!("out {}", counter[0]);
        eprintln!("err {}", counter[0]);
    }))
}

#[test]
fn every_kind_of_wait_returns_and_keeps_the_order_while_the_streams_are_locked() {
    fn child(queue: &Queue) -> Outcome {
        let counter = Buffer::zeros(1);
        print!("unfinished ");
        count_aloud(queue, &counter)?.wait()?;
        let (mut out, _err) = (std::io::stdout().lock(), std::io::stderr().lock());
        count_aloud(queue, &counter)?;
        count_aloud(queue, &counter)?.wait()?;
        writeln!(out, "event").unwrap();
        count_aloud(queue, &counter)?;
        writeln!(out, "guard {:?}", counter.to_vec()?).unwrap();
        count_aloud(queue, &counter)?;
        let (send, receive) = std::sync::mpsc::channel();
        queue.submit(|cgh| cgh.host_task(counter.read(cgh), move |n| send.send(n[0]).unwrap()))?;
        writeln!(out, "task {}", receive.recv().unwrap()).unwrap();
        count_aloud(queue, &counter)?;
        std::thread::scope(|scope| scope.spawn(|| queue.wait()).join().unwrap())
    }
    if support::child_role().is_some() {
        return child(&Queue::new().unwrap()).unwrap();
    }
    on_each_device(|queue| {
        let (out, err) = support::succeed(&mut support::child_on(queue, "locks"));
        let want =
            "unfinished out 1\nout 2\nout 3\nevent\nout 4\nguard [4]\nout 5\ntask 5\nout 6\n";
        assert!(out.contains(want), "{out}");
        assert!(err.contains("err 1\nerr 2\nerr 3\nerr 4\nerr 5\nerr 6\n"), "{err}");
        Ok(())
    });
}

#[test]
#[cfg(target_os = "linux")]
fn text_that_cannot_be_written_fails_its_command() {
    use std::os::fd::AsRawFd;
    if let Some(role) = support::child_role() {
        let (queue, full) = (Queue::new().unwrap(), std::fs::File::create("/dev/full").unwrap());
        std::io::stdout().flush().unwrap();
        // SAFETY: both descriptors are open, and standard output stays so.
        assert_eq!(unsafe { libc::dup2(full.as_raw_fd(), 1) }, 1);
        let _lock = (role == "locked").then(|| std::io::stdout().lock());
        for event in
            [count_aloud(&queue, &Buffer::zeros(1)), queue.single_task(kernel!(|| print!(".")))]
        {
            let words = ["failed printing to stdout", "No space left"];
            assert_error(event.unwrap().wait(), syclone::ErrorKind::KernelPanic, &words);
        }
        // The harness could not print its verdict.
        std::process::exit(0);
    }
    on_each_device(|queue| {
        for role in ["locked", "unlocked"] {
            support::succeed(&mut support::child_on(queue, role));
        }
        Ok(())
    });
}
