//! A queue of tasks, of which threads run the first in chunks.
//!
//! One lock guards the queue. A thread *claims* a chunk of the first task under it, runs the chunk
//! without it, and *finishes* the chunk under it again. Whoever finishes the last chunk ends the
//! task, and so opens the next. The lock also carries each task's writes to those after it.
//!
//! A stream is listed in the [pool](super::pool) exactly while it has a chunk to claim. The stream's
//! lock is taken before the pool's, never after.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::pool::{Pool, SPIN, spin_until};
use super::recording::HostRecording;
use super::shares::Shares;
use super::task::{Task, Words};
use crate::{Fault, Operation, Recorder, Recording, Report, Result, Stream, Ticket, Timing};

/// The most argument lists that wait for reuse.
const SPARE_LISTS: usize = 1024;

pub struct HostStream(Arc<Queue>);

pub struct Queue {
    pool: &'static Pool,
    /// Present when profiling.
    origin: Option<Instant>,
    state: Mutex<State>,
    /// Signalled when a task ends.
    progress: Condvar,
    // These three change under the lock, and are read without it.
    ended: AtomicU64,
    listed: AtomicBool,
    has_reports: AtomicBool,
}

/// A queued task's words. They are on the heap, so that they stay put while a thread reads them.
enum QueuedWords {
    Own(Vec<u64>),
    Recorded(Arc<[u64]>),
}

#[derive(Default)]
struct State {
    tasks: VecDeque<(Task, QueuedWords)>,
    spare: Vec<Vec<u64>>,
    /// Of the first task: the units that are claimed, and the chunks that are not yet finished.
    claimed: u64,
    running: usize,
    shares: Shares,
    started: Option<Duration>,
    fault: Option<Box<Fault>>,
    reports: Vec<Report>,
}

impl HostStream {
    pub fn new(pool: &'static Pool, profiling: bool) -> Self {
        Self(Arc::new(Queue {
            pool,
            origin: profiling.then(Instant::now),
            state: Mutex::default(),
            progress: Condvar::new(),
            ended: AtomicU64::new(0),
            listed: AtomicBool::new(false),
            has_reports: AtomicBool::new(false),
        }))
    }
}

impl Queue {
    fn now(&self) -> Option<Duration> {
        self.origin.map(|origin| origin.elapsed())
    }

    pub fn is_listed(&self) -> bool {
        self.listed.load(Relaxed)
    }

    fn last_ticket(&self, state: &State) -> Ticket {
        Ticket(self.ended.load(Relaxed) + state.tasks.len() as u64)
    }

    fn end_task(&self, state: &mut State) {
        let ticket = Ticket(self.ended.load(Relaxed) + 1);
        let timing = state.started.take().zip(self.now()).map(|(start, end)| Timing { start, end });
        if state.fault.is_some() || timing.is_some() {
            state.reports.push(Report {
                ticket,
                fault: state.fault.take().map(|fault| *fault),
                timing,
            });
            self.has_reports.store(true, Relaxed);
        }
        self.ended.store(ticket.0, Release);
        self.progress.notify_all();
    }

    fn update_listing(self: &Arc<Self>, state: &State) {
        let claimable = state.tasks.front().is_some_and(|(task, _)| state.claimed < task.units);
        if self.listed.load(Relaxed) != claimable {
            self.listed.store(claimable, Relaxed);
            if claimable { self.pool.list(self) } else { self.pool.unlist(self) }
        }
    }

    fn claim(&self, state: &mut State) -> Option<(Task, *const u64, Range<u64>)> {
        let (task, words) = state.tasks.front().filter(|(task, _)| state.claimed < task.units)?;
        if state.claimed == 0 {
            state.shares.deal(task.units, task.grain, self.pool.threads());
        }
        let chunk = state.shares.claim(task.grain);
        state.claimed += chunk.end - chunk.start;
        state.running += 1;
        state.started = state.started.or_else(|| self.now());
        let words = match words {
            QueuedWords::Own(words) => words.as_ptr(),
            QueuedWords::Recorded(words) => words.as_ptr(),
        };
        Some((*task, words, chunk))
    }

    fn finish(&self, state: &mut State, units: u64, outcome: Result<(), Box<Fault>>) {
        if let Err(fault) = outcome {
            state.fault.get_or_insert(fault);
            state.claimed = units;
        }
        state.running -= 1;
        if state.running == 0 && state.claimed == units {
            state.claimed = 0;
            if let Some((_, QueuedWords::Own(words))) = state.tasks.pop_front()
                && state.spare.len() < SPARE_LISTS
            {
                state.spare.push(words);
            }
            self.end_task(state);
        }
    }

    /// Runs a task that is not worth another thread, if nothing is ahead of it.
    ///
    /// # Safety
    /// As for [`Task::run`].
    #[inline]
    unsafe fn run_at_once(&self, state: &mut State, task: &Task, words: &[u64]) -> bool {
        let is_due = task.is_short && state.tasks.is_empty();
        if is_due {
            state.started = self.now();
            // SAFETY: the caller promises the same, and the lock keeps other tasks from starting.
            state.fault = unsafe { task.run(words.as_ptr(), 0..task.units) }.err();
            self.end_task(state);
        }
        is_due
    }

    /// Runs a chunk if there is one, and more while there are and `go_on` holds.
    pub fn work(self: &Arc<Self>, go_on: impl Fn() -> bool) {
        let mut state = self.state.lock();
        while let Some((task, words, units)) = self.claim(&mut state) {
            self.update_listing(&state);
            let outcome = MutexGuard::unlocked(&mut state, || {
                self.pool.recruit();
                // SAFETY: the task stays queued, with its words, until this chunk is finished.
                unsafe { task.run(words, units) }
            });
            self.finish(&mut state, task.units, outcome);
            if !go_on() {
                break;
            }
        }
        self.update_listing(&state);
    }
}

impl Stream for HostStream {
    unsafe fn enqueue(&self, operation: Operation<'_>) -> Result<Ticket> {
        let (queue, mut words) = (&self.0, Words::new());
        let task = Task::of(operation, queue.pool.threads(), &mut words)?;
        let mut state = queue.state.lock();
        // SAFETY: the caller promises the same.
        if !unsafe { queue.run_at_once(&mut state, &task, &words) } {
            queue.pool.start()?;
            let mut on_heap = state.spare.pop().unwrap_or_default();
            on_heap.clear();
            on_heap.extend_from_slice(&words);
            state.tasks.push_back((task, QueuedWords::Own(on_heap)));
            queue.update_listing(&state);
        }
        Ok(queue.last_ticket(&state))
    }

    fn recorder(&self, _: usize) -> Result<Option<Box<dyn Recorder>>> {
        Ok(Some(Box::new(HostRecording::new(self.0.pool.threads()))))
    }

    unsafe fn replay(&self, recording: &Recording) -> Result<Ticket> {
        let HostRecording { tasks, .. } = recording.downcast_ref().expect("it is this stream's");
        let (queue, mut state) = (&self.0, self.0.state.lock());
        if !state.tasks.is_empty() || tasks.iter().any(|(task, _)| !task.is_short) {
            queue.pool.start()?;
        }
        for (task, words) in tasks {
            // SAFETY: the caller promises the same.
            if !unsafe { queue.run_at_once(&mut state, task, words) } {
                state.tasks.push_back((*task, QueuedWords::Recorded(Arc::clone(words))));
            }
        }
        queue.update_listing(&state);
        Ok(queue.last_ticket(&state))
    }

    fn is_full(&self) -> bool {
        false
    }

    fn poll(&self, reports: &mut Vec<Report>) -> Ticket {
        let queue = &self.0;
        let ended = queue.ended.load(Acquire);
        if !queue.has_reports.load(Relaxed) {
            return Ticket(ended);
        }
        let mut state = queue.state.lock();
        reports.append(&mut state.reports);
        queue.has_reports.store(false, Relaxed);
        Ticket(queue.ended.load(Relaxed))
    }

    fn wait(&self, ticket: Ticket) {
        let queue = &self.0;
        let pending = || queue.ended.load(Acquire) < ticket.0;
        let can_move = || !pending() || queue.is_listed();
        while pending() {
            let seat = queue.pool.help();
            while spin_until(SPIN, can_move) && pending() {
                queue.work(pending);
            }
            drop(seat);
            let mut state = queue.state.lock();
            if !can_move() {
                queue.progress.wait(&mut state);
            }
        }
    }
}

impl Drop for HostStream {
    fn drop(&mut self) {
        let last = self.0.last_ticket(&self.0.state.lock());
        self.wait(last);
    }
}
