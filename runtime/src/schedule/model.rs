//! The scheduler under shuttle, over a model of a stream. Shuttle fails on any hang.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use shuttle::thread;
use syclone_backends::{self as backends, Fault, NativeHandles, Operation, Report, Ticket};

use super::action::Action;
use super::storage::Storage;
use super::sync::{Condvar, Mutex, lock, wait};
use super::{Access, Command, Completion, Mode, Scheduler, Stream, StreamOptions, Work};
use crate::error::ErrorKind;
use crate::region::Region;
use syclone_lang::launch::ElementType;

type Job = Box<dyn FnOnce() -> Option<Fault> + Send>;

/// Runs jobs in order on a thread of its own, and is full at two.
#[derive(Default)]
struct Model {
    state: Mutex<ModelState>,
    changed: Condvar,
}

#[derive(Default)]
struct ModelState {
    jobs: VecDeque<Job>,
    enqueued: u64,
    ended: u64,
    reports: Vec<Report>,
    closed: bool,
}

impl Model {
    fn run(&self) {
        let mut state = lock(&self.state);
        while !state.closed {
            let Some(job) = state.jobs.pop_front() else {
                state = wait(&self.changed, state);
                continue;
            };
            drop(state);
            let fault = job();
            state = lock(&self.state);
            state.ended += 1;
            let ticket = Ticket(state.ended);
            state.reports.extend(fault.map(|f| Report { ticket, fault: Some(f), timing: None }));
            self.changed.notify_all();
        }
    }
}

impl backends::Stream for Model {
    unsafe fn enqueue(&self, operation: Operation<'_>) -> backends::Result<Ticket> {
        let Operation::Native(append) = operation else { panic!("the model runs only jobs") };
        append(NativeHandles::default());
        Ok(Ticket(lock(&self.state).enqueued))
    }

    fn is_full(&self) -> bool {
        let state = lock(&self.state);
        state.enqueued - state.ended >= 2
    }

    fn poll(&self, reports: &mut Vec<Report>) -> Ticket {
        let mut state = lock(&self.state);
        reports.append(&mut state.reports);
        Ticket(state.ended)
    }

    fn wait(&self, ticket: Ticket) {
        let mut state = lock(&self.state);
        while state.ended < ticket.0 {
            state = wait(&self.changed, state);
        }
    }
}

/// Two streams, and a buffer of four elements whose values the jobs keep themselves.
struct World {
    scheduler: &'static Scheduler,
    streams: [(Arc<Stream>, Arc<Model>); 2],
    storage: Arc<Storage>,
    values: Arc<[AtomicUsize; 4]>,
}

#[derive(Clone, Copy)]
enum On {
    Stream(usize),
    Host,
}

impl World {
    fn access(&self, range: Range<usize>, mode: Mode) -> Access {
        let region = Region { start: [range.start, 0, 0], extent: [range.len(), 1, 1] };
        Access { storage: Arc::clone(&self.storage), region, mode, block: None }
    }

    fn command(
        &self,
        on: On,
        job: impl FnOnce() -> Option<Fault> + Send + 'static,
    ) -> Box<Command> {
        let (stream, model) = self.streams[if let On::Stream(at) = on { at } else { 0 }].clone();
        let work = match on {
            On::Host => Work::Host(Some(Box::new(|| assert!(job().is_none())))),
            On::Stream(_) => Work::Stream(Action::native(Box::new(move |_| {
                let mut state = lock(&model.state);
                state.jobs.push_back(Box::new(job));
                state.enqueued += 1;
                model.changed.notify_all();
            }))),
        };
        Command::new(work, Some(stream))
    }

    /// Applies `step` to each element, in a way that loses updates if commands overlap in time.
    fn update(&self, on: On, range: Range<usize>, step: fn(usize) -> usize) -> Arc<Completion> {
        let (values, elements) = (Arc::clone(&self.values), range.clone());
        let mut command = self.command(on, move || {
            let old = values.each_ref().map(|value| value.load(Relaxed));
            thread::yield_now();
            elements.for_each(|at| values[at].store(step(old[at]), Relaxed));
            None
        });
        command.accesses.push(self.access(range, Mode::ReadWrite));
        self.scheduler.submit(command).unwrap()
    }

    fn read(&self) -> Result<[usize; 4], ErrorKind> {
        let _permit =
            self.scheduler.acquire(self.access(0..4, Mode::Read)).map_err(|e| e.kind())?;
        Ok(self.values.each_ref().map(|value| value.load(Relaxed)))
    }
}

/// Runs the threads at once and then `last`, under many schedules. No node or stream may be left.
fn explore(threads: &'static [fn(&World)], last: fn(&World)) {
    let scenario = move || {
        let scheduler: &'static Scheduler = Box::leak(Box::default());
        let models = [(); 2].map(|()| Arc::new(Model::default()));
        let streams = [0, 1].map(|at| {
            let model = Arc::clone(&models[at]);
            thread::spawn(move || model.run());
            let options = StreamOptions { in_process: at == 0, ..StreamOptions::default() };
            (
                Stream::new(scheduler, Arc::clone(&models[at]) as _, options, None),
                Arc::clone(&models[at]),
            )
        });
        let storage = Arc::new(Storage::buffer(ElementType::of::<u8>(), [4, 1, 1], Ok(4), None));
        let world = Arc::new(World { scheduler, streams, storage, values: Arc::default() });
        let start = |&body: &fn(&World)| {
            let world = Arc::clone(&world);
            thread::spawn(move || body(&world))
        };
        threads.iter().map(start).collect::<Vec<_>>().into_iter().for_each(|t| t.join().unwrap());
        last(&world);
        let streams = world.streams.each_ref().map(|(stream, _)| Arc::downgrade(stream));
        drop(world);
        while !scheduler.lock().is_at_rest() {
            thread::yield_now();
        }
        assert!(scheduler.lock().is_empty());
        assert!(streams.iter().all(|stream| stream.strong_count() == 0), "a stream is still held");
        scheduler.close();
        for model in models {
            lock(&model.state).closed = true;
            model.changed.notify_all();
        }
    };
    let mut config = shuttle::Config::new();
    config.stack_size = 1 << 18;
    let random = shuttle::scheduler::RandomScheduler::new_from_seed(1, 300);
    shuttle::Runner::new(random, config.clone()).run(scenario);
    shuttle::Runner::new(shuttle::scheduler::PctScheduler::new_from_seed(1, 3, 300), config)
        .run(scenario);
}

#[test]
fn conflicting_commands_of_several_threads_never_overlap() {
    fn increments(world: &World) {
        for (on, range) in [(On::Stream(0), 0..3), (On::Host, 2..4), (On::Stream(1), 1..4)] {
            world.update(on, range, |value| value + 1);
        }
    }
    explore(&[increments, increments], |world| assert_eq!(world.read(), Ok([2, 4, 6, 4])));
}

#[test]
fn a_thread_sees_its_commands_in_order_though_the_stream_fills() {
    fn doubles_and_adds(world: &World, range: Range<usize>) {
        for on in [On::Stream(1), On::Stream(1), On::Stream(0)] {
            world.update(On::Stream(1), range.clone(), |value| value + 1);
            world.update(on, range.clone(), |value| value * 2);
        }
        world
            .streams
            .iter()
            .for_each(|(stream, _)| world.scheduler.wait_for_queue(stream).unwrap());
        assert_eq!(world.values[range.start].load(Relaxed), 14);
    }
    explore(&[|w| doubles_and_adds(w, 0..2), |w| doubles_and_adds(w, 2..4)], |_| ());
}

#[test]
fn a_fault_reaches_its_event_and_its_readers_whoever_polls() {
    fn fails(world: &World) {
        let mut command = world.command(On::Stream(1), || Some(Fault::Panic(Default::default())));
        command.accesses.push(world.access(0..2, Mode::Write));
        let failed = world.scheduler.submit(command).unwrap();
        let spread = world.update(On::Stream(1), 1..3, |value| value);
        for event in [spread, failed] {
            world.scheduler.wait(&event).unwrap();
            assert_eq!(event.failure().unwrap().observe().kind(), ErrorKind::KernelPanic);
        }
    }
    fn polls(world: &World) {
        let unrelated = world.update(On::Stream(1), 3..4, |value| value);
        world.scheduler.refresh(&unrelated, None);
        world.scheduler.wait(&unrelated).unwrap();
        assert!(unrelated.failure().is_none());
    }
    explore(&[fails, polls, polls], |world| assert_eq!(world.read(), Err(ErrorKind::KernelPanic)));
}

#[test]
fn arguments_are_dropped_once_after_the_end_and_with_no_lock_held() {
    struct Witness(&'static Scheduler, Arc<[AtomicUsize; 4]>, usize);

    impl Drop for Witness {
        fn drop(&mut self) {
            drop(self.0.lock());
            assert_eq!(self.1[self.2].fetch_add(10, Relaxed), 1);
        }
    }

    fn keeps(world: &World, on: On, at: usize) -> Arc<Completion> {
        let values = Arc::clone(&world.values);
        let mut command = world.command(on, move || {
            values[at].store(1, Relaxed);
            None
        });
        command.deferred.push(Box::new(Witness(world.scheduler, Arc::clone(&world.values), at)));
        world.scheduler.submit(command).unwrap()
    }
    fn awaits_release(world: &World) {
        let released = world.scheduler.released(&keeps(world, On::Stream(0), 0));
        world.scheduler.wait(&released).unwrap();
        assert_eq!(world.values[0].load(Relaxed), 11);
    }
    // Nobody waits for the other two, so only the ticker can bring their release about.
    explore(
        &[awaits_release, |w| _ = keeps(w, On::Stream(1), 1), |w| _ = keeps(w, On::Host, 2)],
        |w| {
            while w.values[1..3].iter().any(|value| value.load(Relaxed) != 11) {
                thread::yield_now();
            }
        },
    );
}

#[test]
fn guards_taken_in_opposite_orders_are_refused_and_never_hang() {
    fn takes(world: &World, first: Range<usize>, second: Range<usize>) {
        let _held = world.scheduler.acquire(world.access(first.clone(), Mode::ReadWrite)).unwrap();
        world.update(On::Stream(0), first, |value| value + 1);
        if let Err(error) = world.scheduler.acquire(world.access(second, Mode::Read)) {
            assert_eq!(error.kind(), ErrorKind::Deadlock);
        }
    }
    let last = |world: &World| assert_eq!(world.read(), Ok([1; 4]));
    explore(&[|w| takes(w, 0..2, 2..4), |w| takes(w, 2..4, 0..2)], last);
}

#[test]
fn a_full_backlog_makes_submit_wait_for_streams_but_never_for_a_guard() {
    fn heavy(world: &World, on: On, range: Range<usize>) -> Arc<Completion> {
        let mut command = world.command(on, || None);
        command.accesses.push(world.access(range, Mode::ReadWrite));
        command.own_bytes = usize::MAX;
        world.scheduler.submit(command).unwrap()
    }
    fn floods(world: &World) {
        let guard = world.scheduler.acquire(world.access(0..1, Mode::ReadWrite)).unwrap();
        for on in [On::Stream(0), On::Stream(1), On::Host, On::Stream(1)] {
            heavy(world, on, 0..1);
            heavy(world, On::Stream(1), 1..2);
        }
        drop(guard);
    }
    fn adds(world: &World) {
        for on in [On::Stream(0), On::Host, On::Stream(1)] {
            world.update(on, 2..4, |value| value + 1);
        }
    }
    explore(&[floods, adds], |world| assert_eq!(world.read(), Ok([0, 0, 3, 3])));
}
