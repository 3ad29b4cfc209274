//! The end of the process, with work pending, and a process that was forked.

use std::time::Duration;

use syclone::prelude::*;

use crate::support::{self, Outcome, on_each_device};
use crate::tools::{Gate, OnDrop, affine};

/// The roles that end in `process::exit`, as the harness does after a panic.
const CALLS_EXIT: [&str; 4] = ["exits", "panics", "guard", "blocked"];

/// Runs `body` in a process of its own for each role and device, all at once, since some wait long.
fn in_children<const N: usize>(
    roles: [&str; N],
    body: fn(&Queue, &str) -> Outcome,
    check: impl Fn(&str, Option<i32>, &str, &str) + Sync,
) {
    if let Some(role) = support::child_role() {
        return body(&Queue::new().unwrap(), &role).unwrap();
    }
    let is_possible = |role: &&str| !cfg!(windows) || !CALLS_EXIT.contains(role);
    if !roles.iter().all(is_possible) {
        support::skip("on Windows, `process::exit` runs no handler");
    }
    let children = std::sync::Mutex::new(Vec::new());
    on_each_device(|queue| {
        let roles = roles.into_iter().filter(is_possible);
        children.lock().unwrap().extend(roles.map(|role| (role, support::child_on(queue, role))));
        Ok(())
    });
    std::thread::scope(|scope| {
        for (role, mut child) in children.into_inner().unwrap() {
            let check = &check;
            scope.spawn(move || {
                let output = support::run(&mut child);
                let [out, err] =
                    [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
                eprintln!("{child:?}: {}\n{out}\n{err}", output.status);
                check(role, output.status.code(), &out, &err);
            });
        }
    });
}

#[test]
fn pending_tasks_and_text_come_out_and_the_status_stays() {
    static GLOBAL: std::sync::OnceLock<Buffer<u32>> = std::sync::OnceLock::new();
    thread_local!(static LOCAL: Buffer<u32> = Buffer::zeros(1 << 10));
    fn body(queue: &Queue, role: &str) -> Outcome {
        let global = GLOBAL.get_or_init(|| Buffer::zeros(1 << 10));
        let announce = || queue.single_task(kernel!(|| println!("kernel {}", global[0])));
        // Drivers compile at the first launch, which can outlast the patience of exit on a busy machine.
        announce()?;
        affine(queue, global, 1, 0)?.wait()?;
        let nap = |_| std::thread::sleep(Duration::from_millis(200));
        queue.submit(|cgh| {
            global.read_write(cgh);
            cgh.host_task((), nap);
        })?;
        for _ in 0..100 {
            affine(queue, global, 1, 1)?;
            LOCAL.with(|local| affine(queue, local, 3, 1))?;
        }
        let inner = queue.clone();
        queue.submit(|cgh| {
            cgh.host_task(global.read(cgh), move |data| {
                println!("task {}", data[0]);
                let follow_up = move |()| (nap(()), println!("follow-up")).0;
                inner.submit(|cgh| cgh.host_task((), follow_up)).unwrap();
            });
        })?;
        affine(queue, global, 2, 0)?;
        announce()?;
        match role {
            "exits" => std::process::exit(3),
            "panics" => panic!("on purpose"),
            _ => Ok(()),
        }
    }
    in_children(["returns", "exits", "panics"], body, |role, status, out, err| {
        let want = [("exits", 3), ("panics", 101)].into_iter().find(|it| it.0 == role);
        assert_eq!(status, Some(want.map_or(0, |it| it.1)));
        assert!(
            ["task 100\n", "follow-up\n", "kernel 200\n"].iter().all(|line| out.contains(line))
        );
        assert!(!err.contains("syclone:"));
    });
}

#[test]
fn a_task_that_cannot_run_is_named_and_exit_goes_on() {
    fn body(queue: &Queue, role: &str) -> Outcome {
        let data = Buffer::<u32>::zeros(1);
        match role {
            "guard" => std::mem::forget(data.host_write()?),
            _ => std::mem::forget(Gate::over(queue, &data)?),
        }
        for _ in 0..2 {
            let line = (line!(), queue.submit(|cgh| cgh.host_task(data.read(cgh), |_| ()))?).0;
            println!("line {line} ");
        }
        std::process::exit(4)
    }
    in_children(["guard", "blocked"], body, |role, status, out, err| {
        assert_eq!(status, Some(4));
        let line = out.split("line ").nth(1).unwrap().split(' ').next().unwrap();
        let named = format!("at exit, the host task from {}:{line}:", file!());
        let named = err.lines().find(|said| said.contains(&named)).unwrap();
        let cause = if role == "guard" { "the thread that is exiting" } else { "nothing has run" };
        assert!(["did not run", cause, "(2 times)"].iter().all(|words| named.contains(words)));
        assert_eq!(err.contains("tools.rs") && err.contains("did not finish"), role == "blocked");
    });
}

#[test]
fn exit_waits_for_a_long_task_that_works_and_for_what_a_destructor_submits() {
    fn body(queue: &Queue, role: &str) -> Outcome {
        let inner = queue.clone();
        if role == "destructor" {
            let save = |()| (std::thread::sleep(Duration::from_millis(200)), println!("saved")).1;
            let saves = OnDrop(move || _ = inner.submit(|cgh| cgh.host_task((), save)));
            return queue.submit(|cgh| cgh.keep_alive(saves))?.wait();
        }
        let long = move |()| {
            for _ in 0..60 {
                inner.submit(|_| ()).unwrap();
                std::thread::sleep(Duration::from_millis(100));
            }
            println!("saved");
        };
        queue.submit(|cgh| cgh.host_task((), long)).map(drop)
    }
    in_children(["destructor", "long"], body, |_, status, out, err| {
        assert_eq!(status, Some(0));
        assert!(out.contains("saved\n") && !err.contains("syclone:"));
    });
}

#[test]
#[cfg(unix)]
fn an_exit_handler_that_runs_after_ours_gets_an_error() {
    static QUEUE: std::sync::OnceLock<Queue> = std::sync::OnceLock::new();
    extern "C" fn late() {
        let submitted = QUEUE.get().unwrap().submit(|cgh| cgh.host_task((), |()| ()));
        eprintln!("{:?}", submitted.map(drop));
    }
    if support::child_role().is_some() {
        // SAFETY: the handler is a plain function, which lives as long as the process.
        assert_eq!(unsafe { libc::atexit(late) }, 0);
    }
    let body = |queue: &Queue, _: &str| QUEUE.get_or_init(|| queue.clone()).submit(|_| ())?.wait();
    in_children(["late"], body, |_, status, _, err| {
        assert_eq!(status, Some(0));
        assert!(err.contains("the process is exiting"));
    });
}

#[test]
#[cfg(unix)]
fn a_forked_child_gets_errors_that_say_why_and_can_drop_its_handles_and_exit() {
    fn body(shared: &Queue, _: &str) -> Outcome {
        let queue = Queue::builder().context(&Context::new(shared.device())?).build()?;
        let (data, usm) = (Buffer::zeros(1 << 16), Usm::<u32>::device(&queue, 4)?);
        affine(&queue, &data, 1, 1)?.released().wait()?;
        let (gate, guarded) = (Gate::new(shared)?, Buffer::<u8>::zeros(1));
        let guard = guarded.host_read()?;
        // SAFETY: the child allocates, which the C library allows after a fork, and never returns.
        let child = unsafe { libc::fork() };
        if child == 0 {
            let results = [
                affine(&queue, &data, 1, 1).map(drop),
                queue.submit(|cgh| cgh.host_task((), |()| ())).map(drop),
                queue.wait(),
                gate.event.wait(),
                gate.event.released().wait(),
                data.to_vec().map(drop),
                usm.to_vec().map(drop),
                Usm::<u8>::device(&queue, 1).map(drop),
                Queue::new().map(drop),
                Queue::on(queue.device()).map(drop),
                Context::new(queue.device()).map(drop),
            ];
            let says_why =
                |result: Outcome| result.is_err_and(|it| it.to_string().contains("fork"));
            let is_right = results.into_iter().all(says_why) && gate.event.is_complete();
            drop((queue, data, usm, guard));
            std::process::exit(if is_right { 7 } else { 1 });
        }
        let mut status = 0;
        // SAFETY: `status` is valid to write.
        assert_eq!(unsafe { libc::waitpid(child, &raw mut status, 0) }, child);
        assert!(libc::WIFEXITED(status) && libc::WEXITSTATUS(status) == 7, "{status:#x}");
        affine(&queue, &data, 1, 1)?;
        assert_eq!(data.to_vec()?[0], 2);
        Ok(())
    }
    in_children(["forks"], body, |_, status, _, err| {
        assert_eq!(status, Some(0));
        assert!(!err.contains("syclone:"));
    });
}
