//! Recording commands, and running them again.

use std::sync::Arc;

use syclone::ErrorKind::{DataRace, InvalidArgument, KernelPanic};
use syclone::algorithms::{inclusive_scan, sort};
use syclone::ops::Sum;
use syclone::prelude::*;
use syclone::{Backend, Graph};

use crate::support::{self, Outcome, on_devices, on_each_device};
use crate::tools::{Gate, affine, assert_error, assign, eventually, overrun};

#[test]
fn every_kind_of_command_runs_only_with_its_graph_and_each_time() {
    on_each_device(|queue| {
        let [keys, sums, copy] = [(); 3].map(|()| Buffer::<u32>::zeros(4));
        let (wide, total) = (Buffer::<u64>::zeros(3), Buffer::<u32>::zeros(1));
        let graph = queue.record(|queue| {
            keys.upload(queue, vec![4, 1, 3, 2])?;
            sort(queue, &keys)?;
            inclusive_scan(queue, &keys, &sums, Sum)?;
            queue.submit(|cgh| cgh.copy(sums.read(cgh), copy.overwrite(cgh)))?;
            queue.submit(|cgh| cgh.fill(wide.overwrite(cgh), 1 << 40 | 7))?;
            queue.submit(|_| ())?;
            queue.submit(|cgh| {
                let total = total.reduce_into(cgh, Sum);
                cgh.parallel_for(
                    NdRange::new(4, 2),
                    kernel!(|it| total.combine(copy[it.global_linear_id()])),
                );
            })?;
            Ok(())
        })?;
        assert_eq!((keys.to_vec()?, total.to_vec()?), (vec![0; 4], vec![0]));
        for run in 1..=3 {
            graph.submit()?;
            assert_eq!((copy.to_vec()?, total.to_vec()?), (vec![1, 3, 6, 10], vec![20 * run]));
            assert_eq!(wide.to_vec()?, [1 << 40 | 7; 3]);
            keys.host_write()?.fill(9);
            wide.host_write()?.fill(9);
        }
        queue.record(|_| Ok(()))?.submit()?.wait()
    });
}

#[test]
fn a_run_takes_its_place_among_commands_guards_and_other_devices() {
    on_each_device(|queue| {
        let (data, other) = (Buffer::<u32>::zeros(5), Queue::on(&support::devices()[0])?);
        let graph = queue.record(|queue| affine(queue, &data, 10, 1).map(drop))?;
        let gate = Gate::over(queue, &data)?;
        let first = graph.submit()?;
        affine(&other, &data, 10, 2)?;
        graph.submit()?;
        assert!(!first.is_complete());
        drop(gate);
        let mut guard = data.host_write()?;
        let held = graph.submit()?;
        guard[0] += 4;
        assert!(!held.is_complete());
        drop(guard);
        assert_eq!(data.to_vec()?[..2], [1251, 1211]);
        Ok(())
    });
}

#[test]
fn threads_submit_one_graph_while_its_runs_are_pending() {
    fn is_a_handle<T: Clone + std::fmt::Debug + Send + Sync>(_: &T) {}
    on_each_device(|queue| {
        let data = Buffer::<u32>::zeros(70);
        let graph = queue.record(|queue| {
            let reversed = Buffer::<u32>::zeros(70);
            queue.parallel_for(70, kernel!(|i| reversed[69 - i] = data[i] + 1))?;
            assign(queue, &reversed, &data, &[]).map(drop)
        })?;
        is_a_handle(&graph);
        std::thread::scope(|scope| {
            for graph in std::iter::repeat_n(graph, 4) {
                scope.spawn(move || (0..25).for_each(|_| drop(graph.submit().unwrap())));
            }
        });
        assert_eq!(data.to_vec()?, [100; 70]);
        Ok(())
    });
}

#[test]
fn a_graph_keeps_its_values_until_it_and_its_runs_are_gone() {
    on_each_device(|queue| {
        let (token, data) = (Arc::new(()), Buffer::<u32>::zeros(3));
        let graph = queue.record(|queue| {
            queue.submit(|cgh| cgh.keep_alive(Arc::clone(&token)))?;
            assign(queue, &Buffer::from_vec(vec![5, 6, 7]), &data, &[]).map(drop)
        })?;
        graph.submit()?.released().wait()?;
        let gate = Gate::over(queue, &data)?;
        graph.submit()?;
        drop(graph);
        assert_eq!(Arc::strong_count(&token), 2);
        drop(gate);
        assert_eq!(data.to_vec()?, [5, 6, 7]);
        eventually(|| Arc::strong_count(&token) == 1);
        Ok(())
    });
}

#[test]
fn waiting_for_a_recorded_command_and_recording_what_runs_once_are_errors() {
    on_each_device(|queue| {
        let (data, input, mut escaped) = (Buffer::<u32>::zeros(3), Buffer::<u32>::zeros(3), None);
        let graph = queue.record(|recording| {
            let event = assign(recording, &input, &data, &[])?;
            let usm = Usm::<u32, 1>::device(recording, 3)?;
            recording.submit(|cgh| cgh.fill(&usm, 1))?;
            let waits = [
                event.wait(),
                recording.wait(),
                data.to_vec().map(drop),
                input.host_write().map(drop),
                usm.to_vec().map(drop),
            ];
            waits.into_iter().for_each(|it| assert_error(it, InvalidArgument, &["graph.submit()"]));
            assert_eq!(input.to_vec()?, [0; 3]);
            assert_error(
                recording.submit(|cgh| cgh.host_task((), |()| ())),
                InvalidArgument,
                &["host task"],
            );
            assert_error(data.download(recording), InvalidArgument, &["download"]);
            assert_error(recording.record(|_| Ok(())), InvalidArgument, &["recording already"]);
            escaped = Some((recording.clone(), event));
            Ok(())
        })?;
        let (recording, event) = escaped.unwrap();
        assert_error(affine(&recording, &data, 1, 1), InvalidArgument, &["has ended"]);
        assert_error(assign(queue, &input, &data, &[&event]), InvalidArgument, &["same graph"]);
        let in_another = queue.record(|queue| assign(queue, &input, &data, &[&event]).map(drop));
        assert_error(in_another, InvalidArgument, &["same graph"]);
        graph.submit()?.wait()?;
        queue.wait()
    });
}

#[test]
fn a_failure_spreads_from_its_own_command_and_only_in_its_own_run() {
    on_each_device(|queue| {
        let [picked, follower, dependent] = [2, 2, 3].map(Buffer::<u32>::zeros);
        let (at, table, apart) =
            (Buffer::<u32>::zeros(1), Buffer::from_vec(vec![7u32]), Buffer::zeros(4));
        let graph = queue.record(|queue| {
            affine(queue, &apart, 1, 1)?;
            let pick = queue.submit(|cgh| {
                let picked = picked.overwrite(cgh);
                cgh.single_task(kernel!(name = "pick", || picked[0] = table[at[0] as usize]));
            })?;
            assign(queue, &picked.slice(..1)?, &follower.slice(..1)?, &[])?;
            queue.submit(|cgh| {
                cgh.depends_on(&pick);
                cgh.fill(dependent.overwrite(cgh), 1);
            })?;
            affine(queue, &apart, 1, 1).map(drop)
        })?;
        let run = |index| {
            queue.submit(|cgh| cgh.fill(at.overwrite(cgh), index))?;
            queue.submit(|cgh| cgh.fill(follower.overwrite(cgh), 0))?;
            graph.submit()
        };
        let [good, bad] = [run(0)?, run(1)?];
        good.wait()?;
        assert_eq!(bad.wait().unwrap_err().kernel(), Some("pick"));
        for marked in [&picked, &follower, &dependent] {
            assert_error(marked.to_vec(), KernelPanic, &["pick"]);
        }
        assert_eq!(apart.to_vec()?, [4; 4]);
        run(0)?.wait()?;
        assert_eq!((follower.to_vec()?, dependent.to_vec()?), (vec![7, 0], vec![1; 3]));
        assert_error(queue.wait(), KernelPanic, &["pick"]);
        Ok(())
    });
}

#[test]
fn a_run_waits_for_an_event_from_outside_and_shares_its_failure() {
    on_each_device(|queue| {
        let (from, to) = (Buffer::<u32>::zeros(2), Buffer::<u32>::zeros(2));
        let after = |event: &Event| -> Result<Graph, _> {
            queue.record(|queue| assign(queue, &from, &to, &[event]).map(drop))
        };
        let gate = Gate::new(queue)?;
        let run = after(&gate.event)?.submit()?;
        assert!(!run.is_complete());
        drop(gate);
        run.wait()?;
        assert_error(
            after(&overrun(queue, &Buffer::zeros(1))?)?.submit()?.wait(),
            KernelPanic,
            &[],
        );
        Ok(())
    });
}

#[test]
fn each_run_prints_its_own_text_in_the_order_of_its_kernels() {
    fn child(queue: &Queue) -> Outcome {
        let count = Buffer::<u32>::zeros(1);
        let graph = queue.record(|queue| {
            queue.single_task(kernel!(|| println!("before {}", count[0])))?;
            affine(queue, &count, 1, 1)?;
            queue.single_task(kernel!(|| println!("after {}", count[0]))).map(drop)
        })?;
        (0..3).try_for_each(|_| graph.submit().map(drop))?;
        queue.wait()
    }
    if support::child_role().is_some() {
        return child(&Queue::new().unwrap()).unwrap();
    }
    on_each_device(|queue| {
        let (out, _) = support::succeed(&mut support::child_on(queue, "prints"));
        assert!(out.contains("before 0\nafter 1\nbefore 1\nafter 2\nbefore 2\nafter 3\n"), "{out}");
        Ok(())
    });
}

#[test]
fn check_orders_a_graphs_own_commands_and_sees_its_race_with_another() {
    on_devices(
        |device| device.backend() == Backend::Check,
        |queue| {
            let usm = Usm::<u32, 1>::device(queue, 2)?;
            let add = |queue: &Queue| queue.parallel_for(2, kernel!(|i| usm[i] += 1));
            let graph = queue.record(|queue| add(queue).and_then(|_| add(queue)).map(drop))?;
            graph.submit()?.wait()?;
            assert_eq!((usm.to_vec()?, graph.launches()), (vec![2, 2], 2));
            graph.submit()?;
            add(queue)?;
            assert_error(queue.wait(), DataRace, &["a graph"]);
            Ok(())
        },
    );
}

#[test]
fn a_profiling_queue_times_a_whole_run() {
    on_each_device(|queue| {
        let queue = Queue::builder().context(queue.context()).profiling().build()?;
        let (a, b) = (Buffer::<u32>::zeros(3000), Buffer::<u32>::zeros(2000));
        let graph =
            queue.record(|queue| affine(queue, &a, 1, 1).and(affine(queue, &b, 1, 1)).map(drop))?;
        let [first, second] = [graph.submit()?.profile()?, graph.submit()?.profile()?];
        assert!(first.start < first.end && first.end <= second.start, "{first:?} {second:?}");
        Ok(())
    });
}
