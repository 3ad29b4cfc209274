//! What waits for what, and what does not.

use std::sync::{Arc, Barrier, Mutex, mpsc};

use syclone::prelude::*;

use crate::support::{devices, on_each_device};
use crate::tools::{Gate, affine, assign};

#[test]
fn a_writer_waits_for_a_slow_reader_that_a_fast_one_overtook() {
    on_each_device(|queue| {
        let [data, slow, fast] = [5, 0, 0].map(|value| Buffer::from_vec(vec![value; 3]));
        let gate = Gate::new(queue)?;
        assign(queue, &data, &slow, &[&gate.event])?;
        assign(queue, &data, &fast, &[])?.wait()?;
        let writer = affine(queue, &data, 0, 9)?;
        assert!(!writer.is_complete());
        drop(gate);
        assert_eq!([data.to_vec()?, slow.to_vec()?, fast.to_vec()?], [[9; 3], [5; 3], [5; 3]]);
        Ok(())
    });
}

#[test]
fn submit_returns_while_a_host_task_waits_for_the_submitter() {
    on_each_device(|queue| {
        let (data, (send, receive)) = (Buffer::zeros(1), mpsc::channel());
        queue.submit(|cgh| {
            cgh.host_task(data.write(cgh), move |mut v| v[0] = receive.recv().unwrap())
        })?;
        affine(queue, &data, 2, 0)?;
        let download = data.download(queue)?;
        data.upload(queue, vec![1])?;
        send.send(21).unwrap();
        assert_eq!([download.wait()?, data.to_vec()?], [[42], [1]]);
        Ok(())
    });
}

#[test]
fn a_held_command_delays_others_only_in_an_in_order_queue() {
    on_each_device(|queue| {
        let (data, in_order) =
            (Buffer::zeros(1), Queue::builder().context(queue.context()).in_order());
        let _held = Gate::new(queue)?;
        affine(queue, &data, 1, 1)?.wait()?;

        let in_order = in_order.build()?;
        let gate = Gate::new(&in_order)?;
        let behind = affine(&in_order, &Buffer::zeros(1), 1, 1)?;
        affine(queue, &data, 1, 1)?.wait()?;
        assert!(!behind.is_complete());
        drop(gate);
        in_order.wait()
    });
}

#[test]
fn an_in_order_queue_orders_host_tasks_and_kernels() {
    on_each_device(|queue| {
        let queue = Queue::builder().context(queue.context()).in_order().build()?;
        let (seen, data) = (Arc::new(Mutex::new(Vec::new())), Buffer::zeros(1));
        for step in 0..50 {
            let (seen, kernel) = (Arc::clone(&seen), affine(&queue, &data, 1, 1)?);
            let note = move |()| seen.lock().unwrap().push((step, kernel.is_complete()));
            queue.submit(|cgh| cgh.host_task((), note))?;
        }
        queue.wait()?;
        assert_eq!(*seen.lock().unwrap(), (0..50).map(|step| (step, true)).collect::<Vec<_>>());
        Ok(())
    });
}

#[test]
fn an_empty_group_honours_its_dependencies() {
    on_each_device(|queue| {
        let gate = Gate::new(&Queue::on(&devices()[0])?)?;
        let empty = queue.submit(|cgh| cgh.depends_on(&gate.event))?;
        queue.submit(|_| ())?.wait()?;
        assert!(!empty.is_complete());
        drop(gate);
        empty.wait()
    });
}

#[test]
fn many_host_tasks_that_only_read_run_at_once() {
    on_each_device(|queue| {
        let (data, meeting) = (Buffer::from_vec(vec![3u32]), Arc::new(Barrier::new(40)));
        for meeting in std::iter::repeat_n(meeting, 40) {
            queue.submit(|cgh| cgh.host_task(data.read(cgh), move |_| _ = meeting.wait()))?;
        }
        queue.wait()
    });
}

#[test]
fn a_long_chain_behind_a_blocked_task_runs_to_its_end() {
    on_each_device(|queue| {
        let (shared, total) = (Buffer::from_vec(vec![1u32]), Buffer::<u32>::zeros(1));
        let gate = Gate::over(queue, &shared)?;
        let mut last = gate.event.clone();
        for step in 0..if queue.device() == &devices()[0] { 100_000 } else { 3000 } {
            last = queue.submit(|cgh| {
                cgh.depends_on(&last);
                shared.read(cgh);
                if step < 3000 {
                    cgh.single_task(kernel!(|| total[0] += shared[0]));
                }
            })?;
        }
        affine(queue, &shared, 0, 7)?;
        drop(gate);
        assert_eq!([shared.to_vec()?, total.to_vec()?], [[7], [3000]]);
        assert!(last.is_complete());
        Ok(())
    });
}

#[test]
fn threads_launch_one_kernel_with_their_own_arguments() {
    on_each_device(|queue| {
        let queue = Queue::builder().context(&Context::new(queue.device())?).build()?;
        let work = |plus: u32| {
            let data = Buffer::zeros(5);
            (0..20).for_each(|_| _ = affine(&queue, &data, 1, plus).unwrap());
            assert_eq!(data.to_vec().unwrap(), [20 * plus; 5]);
        };
        std::thread::scope(|scope| (0..8).for_each(|plus| _ = scope.spawn(move || work(plus))));
        let stats = queue.context().cache_stats();
        assert_eq!((stats.builds, stats.hits), (1, 159));
        Ok(())
    });
}

#[test]
fn a_host_task_can_submit_and_wait() {
    on_each_device(|queue| {
        let (inner, data) = (queue.clone(), Buffer::zeros(1));
        let task = |mut out: syclone::HostView<'_, u32, 1, syclone::mode::Write>| {
            let (queue, scratch) = (inner, Buffer::from_vec(vec![4]));
            affine(&queue, &scratch, 2, 1).unwrap();
            out.copy_from_slice(&scratch.to_vec().unwrap());
        };
        queue.submit(|cgh| cgh.host_task(data.overwrite(cgh), task))?;
        assert_eq!(data.to_vec()?, [9]);
        Ok(())
    });
}
