//! The host's guards, and the waits that they make impossible.

use std::sync::mpsc;

use syclone::ErrorKind::Deadlock;
use syclone::prelude::*;

use crate::support::on_each_device;
use crate::tools::{affine, assert_error, assign};

#[test]
fn only_conflicting_commands_wait_for_a_guard() {
    on_each_device(|queue| {
        let (data, copy) = (Buffer::from_vec(vec![1, 2]), Buffer::zeros(2));
        let guard = data.host_read()?;
        assign(queue, &data, &copy, &[])?.wait()?;
        let writer = affine(queue, &data, 10, 0)?;
        assert_eq!(copy.to_vec()?, *guard);
        assert!(!writer.is_complete());
        drop(guard);
        assert_eq!(data.to_vec()?, [10, 20]);
        Ok(())
    });
}

#[test]
fn a_wait_behind_the_threads_own_guard_is_refused_however_indirect() {
    on_each_device(|queue| {
        let [data, near, far] = [(); 3].map(|()| Buffer::zeros(1));
        let mut guard = data.host_write()?;
        assign(queue, &data, &near, &[])?;
        let other = Queue::on(queue.device())?;
        let event = assign(&other, &near, &far, &[])?;
        assert_error(data.to_vec(), Deadlock, &["guard"]);
        assert_error(far.host_write(), Deadlock, &[]);
        assert_error(event.wait(), Deadlock, &[]);
        assert_error(event.released().wait(), Deadlock, &[]);
        assert_error(far.download(queue)?.wait(), Deadlock, &[]);
        assert_error(other.wait(), Deadlock, &[]);
        guard[0] = 8;
        drop(guard);
        assert_eq!(far.to_vec()?, [8]);
        queue.wait().and(other.wait())
    });
}

#[test]
fn a_refused_guard_leaves_no_trace() {
    let data = Buffer::from_vec(vec![1u8]);
    let guard = data.host_read().unwrap();
    assert_error(data.host_write(), Deadlock, &[]);
    assert_eq!(data.to_vec().unwrap(), *guard);
}

#[test]
fn another_threads_guard_is_waited_for() {
    on_each_device(|queue| {
        let (data, unrelated) = (Buffer::zeros(1), Buffer::<u8>::zeros(1));
        let (_mine, mut guard) = (unrelated.host_read()?, data.host_write()?);
        affine(queue, &data, 2, 0)?;
        std::thread::scope(|scope| {
            let reader = scope.spawn(|| unrelated.host_read().and_then(|_theirs| data.to_vec()));
            guard[0] = 4;
            drop(guard);
            assert_eq!(reader.join().unwrap()?, [8]);
            Ok(())
        })
    });
}

#[test]
fn a_host_task_that_waits_for_itself_is_refused() {
    on_each_device(|queue| {
        let (data, (send, results)) = (Buffer::<u32>::zeros(1), mpsc::channel());
        let (own_queue, own_data) = (queue.clone(), data.clone());
        queue.submit(|cgh| {
            cgh.host_task(data.write(cgh), move |_| {
                send.send([own_queue.wait(), own_data.to_vec().map(drop)]).unwrap();
            });
        })?;
        results
            .recv()
            .unwrap()
            .into_iter()
            .for_each(|result| assert_error(result, Deadlock, &["host task"]));
        queue.wait()
    });
}

#[test]
fn guards_index_like_their_views() {
    let grid = Buffer::from_fn([3, 4], |[r, c]| 10 * r + c);
    let mut corner = grid.slice([1..3, 2..4]).unwrap().host_write().unwrap();
    assert_eq!((corner.shape(), corner[[1, 0]]), ([2, 2], 22));
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| corner[[0, 2]])).is_err());
    corner[[0, 1]] = 0;
    corner.rows_mut().for_each(<[usize]>::reverse);
    assert_eq!(format!("{corner:?}"), "[[0, 12], [23, 22]]");
    corner.iter_mut().for_each(|element| *element += 1);
    assert!(corner.iter().eq(&[1, 13, 24, 23]));

    let mut line = Buffer::from_vec(vec![3, 1, 2]).host_write().unwrap();
    line[1..].fill(0);
    line.as_mut().sort_unstable();
    assert!([0, 0, 3].iter().eq(&line));
    assert_eq!((&*line, line[2], line[[2]]), (&[0, 0, 3][..], 3, 3));
}
