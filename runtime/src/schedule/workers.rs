//! The runtime's own threads: workers, which do jobs, and a ticker, which notices what nobody awaits.
//!
//! All of them sleep on a condition variable when there is nothing to do.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use syclone_backends::{Timing, note};

use super::agenda::Agenda;
use super::command::{DropList, Work};
use super::crew::Crew;
use super::exit::Errand;
use super::node::{NodeId, Stage};
use super::stream::Stream;
use super::sync::{SystemThread, ThreadId};
use super::{Locked, NO_TIME, Patience, Scheduler, sync};
use crate::error::{Error, ErrorKind, contain_panic};
use crate::failure::Failure;
use crate::profiler::{Kind, Span};

/// How long an ended command may go unnoticed, and its arguments undropped.
const TICK: Duration = Duration::from_millis(2);

/// How many idle workers stay alive. It is also how many may serve streams, and how many may run host
/// tasks, before the ticker has to allow more.
const RESIDENT_WORKERS: usize = 16;

pub(super) struct Jobs {
    pub host_tasks: Crew<NodeId>,
    /// A release waits for a tick or a [hurry](Crew::hurry), so that a submit need not wake a worker.
    pub releases: Crew<Release>,
    workers: usize,
    idle: usize,
    /// A worker has been called, and will call the next if there is more to do.
    called: bool,
    /// Whether any job has been taken since the last tick, and whether one was left through a whole tick.
    moved: bool,
    stuck: bool,
    ticker: Ticker,
    /// The process is exiting: nothing new starts.
    pub closed: bool,
    /// The thread that is exiting, once it has closed.
    pub closer: Option<ThreadId>,
}

/// What an ended command leaves to drop.
pub(super) struct Release {
    pub node: Option<NodeId>,
    pub deferred: DropList,
    /// Whether some of it is in the agenda's garbage.
    pub left_garbage: bool,
}

impl Default for Jobs {
    fn default() -> Self {
        Self {
            host_tasks: Crew::new(RESIDENT_WORKERS),
            releases: Crew::new(0),
            workers: 0,
            idle: 0,
            called: false,
            moved: false,
            stuck: false,
            ticker: Ticker::Absent,
            closed: false,
            closer: None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ticker {
    Absent,
    Parked,
    Ticking,
}

/// How to get a thread's attention, once the agenda is unlocked.
#[derive(Clone, Copy)]
pub(super) enum Call {
    Wake,
    Spawn,
}

impl Agenda {
    #[inline]
    fn has_jobs(&self) -> bool {
        self.streams.has_jobs()
            || self.jobs.host_tasks.may_start()
            || self.jobs.releases.may_start()
    }

    pub(super) fn needs_ticks(&self) -> bool {
        let Jobs { host_tasks, releases, closed, .. } = &self.jobs;
        let has_waiting =
            self.streams.has_jobs() || host_tasks.has_waiting() || releases.has_waiting();
        !closed && (self.streams.any_enqueued() || has_waiting)
    }

    /// Whether the runtime's threads have nothing to do and hold nothing. With no job left, one may
    /// still hold the last reference to a stream that it has polled.
    pub(super) fn is_at_rest(&self) -> bool {
        let jobs = &self.jobs;
        !self.needs_ticks() && jobs.ticker != Ticker::Ticking && jobs.idle == jobs.workers
    }

    #[inline]
    pub(super) fn call_worker(&mut self) -> Option<Call> {
        if !self.has_jobs() || self.jobs.called || self.jobs.closed {
            return None;
        }
        let jobs = &mut self.jobs;
        let in_users_code = jobs.host_tasks.running() + jobs.releases.running();
        let call = if jobs.idle > 0 {
            Call::Wake
        } else if jobs.workers < in_users_code + RESIDENT_WORKERS || std::mem::take(&mut jobs.stuck)
        {
            jobs.workers += 1;
            Call::Spawn
        } else {
            return None;
        };
        jobs.called = true;
        Some(call)
    }

    #[inline]
    pub(super) fn call_ticker(&mut self) -> Option<Call> {
        if self.jobs.ticker == Ticker::Ticking || !self.needs_ticks() {
            return None;
        }
        let was = std::mem::replace(&mut self.jobs.ticker, Ticker::Ticking);
        Some(if was == Ticker::Absent { Call::Spawn } else { Call::Wake })
    }
}

impl Scheduler {
    fn spawn(&'static self, name: &str, run: fn(&'static Self)) -> std::io::Result<()> {
        sync::Builder::new().name(name.into()).spawn(move || run(self)).map(drop)
    }

    pub(super) fn spawn_worker(&'static self) {
        if let Err(error) = self.spawn("syclone-worker", Self::work) {
            note!(Warn, "cannot start a worker thread, and will try again: {error}");
            let jobs = &mut sync::lock(&self.agenda).jobs;
            (jobs.workers, jobs.called) = (jobs.workers - 1, false);
        }
    }

    pub(super) fn spawn_ticker(&'static self) {
        if let Err(error) = self.spawn("syclone-ticker", Self::tick) {
            note!(Warn, "cannot start the ticker thread, and will try again: {error}");
            sync::lock(&self.agenda).jobs.ticker = Ticker::Absent;
        }
    }

    fn work(&'static self) {
        let thread = SystemThread::current();
        let mut agenda = self.lock();
        agenda.jobs.called = false;
        while !agenda.jobs.closed {
            agenda.jobs.moved |= agenda.has_jobs();
            agenda = self.launch_ready(agenda, usize::MAX);
            agenda = if let Some(stream) = agenda.streams.claim_watch() {
                let mut agenda = self.watch(agenda, &stream);
                agenda.discard(stream);
                agenda
            } else if let Some(id) = agenda.jobs.host_tasks.start(&thread) {
                let mut agenda = self.run_host_task(agenda, id);
                agenda.jobs.host_tasks.finish(&thread);
                agenda
            } else if let Some(release) = agenda.jobs.releases.start(&thread) {
                let mut agenda = self.release(agenda, release);
                agenda.jobs.releases.finish(&thread);
                agenda
            } else if agenda.jobs.idle >= RESIDENT_WORKERS || agenda.jobs.closed {
                break;
            } else {
                agenda.sleep(
                    &self.job_posted,
                    |agenda| agenda.jobs.idle += 1,
                    |agenda| {
                        (agenda.jobs.idle, agenda.jobs.called) = (agenda.jobs.idle - 1, false);
                    },
                )
            };
        }
        agenda.jobs.workers -= 1;
    }

    fn watch(&'static self, mut agenda: Locked, stream: &Stream) -> Locked {
        while let Some(ticket) = agenda.streams.next_urgent(stream.id) {
            drop(agenda);
            stream.driver.wait(ticket);
            agenda = self.launch_ready(self.poll(stream, Patience::Wait), usize::MAX);
        }
        agenda
    }

    fn run_host_task(&'static self, mut agenda: Locked, id: NodeId) -> Locked {
        agenda.own(id, sync::current_thread());
        agenda.races.seen(id);
        let node = agenda.node(id);
        node.stage = Stage::Active;
        let command = node.command.as_mut().expect("a ready node has its command");
        let profiled = command.stream.as_ref().filter(|stream| stream.options.profiling);
        let origin = profiled.map(|stream| stream.origin);
        let errand = command.errand;
        let task = match (command.inherited_failure(), &mut command.work) {
            (None, Work::Host(task)) => task.take(),
            _ => None,
        };
        let Some(task) = task else {
            agenda.end(id, None, origin.map(|_| NO_TIME));
            return agenda;
        };
        drop(agenda);

        let span = Span::new(Kind::HostTask, || match errand {
            Some(Errand::HostTask(location)) => (None, format!("host task at {location}")),
            _ => (None, "host task".into()),
        });
        let start = origin.map(|origin| origin.elapsed());
        let failure = catch_unwind(AssertUnwindSafe(task)).err().map(|payload| {
            Failure::new(Error::from_panic(ErrorKind::HostTaskPanic, "a host task", payload))
        });
        drop(span);
        let timing =
            start.zip(origin).map(|(start, origin)| Timing { start, end: origin.elapsed() });
        let mut agenda = self.lock();
        agenda.end(id, failure, timing);
        agenda
    }

    fn release(&'static self, mut agenda: Locked, release: Release) -> Locked {
        let Release { node, deferred, left_garbage } = release;
        node.into_iter().for_each(|id| agenda.own(id, sync::current_thread()));
        drop(agenda);
        if left_garbage {
            self.free_garbage();
        }
        deferred.into_iter().for_each(|value| contain_panic(|| drop(value)));
        let mut agenda = self.lock();
        node.into_iter().for_each(|id| agenda.released(id));
        agenda
    }

    /// Runs no user's code but wakers and kernels' printing, so it is never held up for long.
    fn tick(&'static self) {
        let mut agenda = self.lock();
        while !agenda.jobs.closed {
            if !agenda.needs_ticks() {
                agenda =
                    agenda.sleep(&self.ticks_needed, |g| g.jobs.ticker = Ticker::Parked, |_| ());
                continue;
            }
            drop(agenda);
            sync::sleep(TICK);
            agenda = self.poll_busy_streams();
            let moved = std::mem::take(&mut agenda.jobs.moved);
            agenda.jobs.stuck = agenda.has_jobs() && !moved;
            agenda = self.review(agenda, |jobs| &mut jobs.host_tasks);
            agenda = self.review(agenda, |jobs| &mut jobs.releases);
        }
    }

    fn review<Job>(
        &'static self,
        mut agenda: Locked,
        crew: fn(&mut Jobs) -> &mut Crew<Job>,
    ) -> Locked {
        let Some(threads) = crew(&mut agenda.jobs).tick() else { return agenda };
        drop(agenda);
        let awake = threads.iter().filter(|thread| thread.is_awake()).count();
        let mut agenda = self.lock();
        crew(&mut agenda.jobs).adapt(awake);
        agenda
    }

    pub(super) fn poll_busy_streams(&'static self) -> Locked {
        let mut agenda = self.lock();
        for stream in agenda.streams.busy() {
            drop(agenda);
            agenda = self.poll(&stream, Patience::Skip);
            agenda.discard(stream);
        }
        agenda
    }
}
