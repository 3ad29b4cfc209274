//! The end of the process, which may come with work pending.
//!
//! Host tasks and kernels that print act outside the process, so exit first lets those *errands* run.

use std::collections::BTreeMap;
use std::panic::Location;
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;
use syclone_backends::logging;

use super::action::Action;
use super::agenda::Agenda;
use super::node::{Node, NodeId, Stage};
use super::sync::{self, SystemThread, wait_while};
use super::{Scheduler, Work};
use crate::error::{Error, ErrorKind, Result};

/// How long exit waits for errands while nothing runs.
const PATIENCE: Duration = Duration::from_secs(5);

/// How long it waits while something runs, but none of the commands from before it ends. That may be
/// an endless loop.
const PATIENCE_WITH_WORK: Duration = Duration::from_secs(60);

/// Time for short kernels to report a failure, and for releases under way to end.
pub(crate) const GRACE: Duration = Duration::from_millis(50);

/// Why a command should run before the process exits.
#[derive(Clone, Copy)]
pub(crate) enum Errand {
    HostTask(&'static Location<'static>),
    Printing,
}

impl Scheduler {
    /// Waits for the errands, and reports those that did not end. Workers run them, so that the
    /// exiting thread can give up.
    pub fn run_errands(&'static self) {
        let mut agenda = self.lock();
        if std::mem::replace(&mut agenda.is_exiting, true) {
            return;
        }
        let (newest, start) = (agenda.serials, Instant::now());
        let (mut fewest, mut serials) = (usize::MAX, newest);
        let (mut ended, mut ran, mut owed) = (start, start, start);
        let mut pause = Duration::from_micros(100);
        let stranded = loop {
            let (stranded, now) = (agenda.behind_this_thread(), Instant::now());
            let older = agenda.all_pending().filter(|(id, _)| id.serial <= newest).count();
            if older < fewest {
                (fewest, ended, ran) = (older, now, now);
            }
            if agenda.streams.any_enqueued() || agenda.serials > serials {
                (serials, ran) = (agenda.serials, now);
            }
            let is_owed =
                |(id, node): (NodeId, &Node)| node.may_be_errand() && !stranded.contains(&id);
            if agenda.all_pending().any(is_owed) {
                owed = now;
            } else if !agenda.hurry_releases() || now - owed > GRACE {
                // Until then a destructor might have submitted another errand.
                break stranded;
            }
            if now - ran > PATIENCE || now - ended > PATIENCE_WITH_WORK {
                break stranded;
            }
            let tasks = agenda.jobs.host_tasks.threads();
            drop(agenda);
            if tasks.iter().any(SystemThread::is_awake) {
                ran = now;
            }
            sync::sleep(pause);
            pause = GRACE.min(2 * pause);
            agenda = self.lock();
        };
        let delay = match ran.elapsed() > PATIENCE {
            true => format!("nothing has run for {PATIENCE:?}"),
            false => format!("no earlier command has ended for {PATIENCE_WITH_WORK:?}"),
        };
        let mut complaints = BTreeMap::<String, usize>::new();
        for (id, node) in agenda.all_pending() {
            let complaint = node.complaint(stranded.contains(&id), &delay);
            complaint.into_iter().for_each(|text| *complaints.entry(text).or_default() += 1);
        }
        drop(agenda);
        for (text, count) in complaints {
            let times = if count > 1 { format!(" ({count} times)") } else { String::new() };
            logging::print(format_args!("at exit, {text}{times}"));
        }
    }

    /// Waits up to `limit` for the runtime's threads to have released everything.
    pub fn wait_until_at_rest(&'static self, limit: Duration) {
        wait_while(limit, || !self.lock().is_at_rest());
    }

    /// Waits a little for the streams and releases, and then lets the runtime's threads go.
    pub fn close(&'static self) {
        wait_while(GRACE, || self.lock().hurry_releases());
        let mut agenda = self.lock();
        (agenda.jobs.closed, agenda.jobs.closer) = (true, Some(sync::current_thread()));
        drop(agenda);
        self.job_posted.notify_all();
        self.ticks_needed.notify_all();
    }
}

impl Agenda {
    /// An `atexit` handler can run after ours, when nothing will start again. Other threads just stop.
    #[inline]
    pub(super) fn refuse_after_exit(&self) -> Result<()> {
        if self.jobs.closer.is_none_or(|closer| closer != sync::current_thread()) {
            return Ok(());
        }
        let cause = "the process is exiting, and syclone has stopped. \
                     Do this before `main` returns, and not in an `atexit` handler";
        Err(Error::new(ErrorKind::Unsupported, cause))
    }

    /// Whether a release is under way, or will follow work that is on a stream.
    fn hurry_releases(&mut self) -> bool {
        self.jobs.releases.hurry();
        self.streams.any_enqueued() || !self.jobs.releases.is_idle()
    }

    /// The guards and tasks of the exiting thread, which will never end, and all that waits for them.
    fn behind_this_thread(&self) -> FxHashSet<NodeId> {
        let thread = Some(sync::current_thread());
        let owned = self.all_pending().filter(|(_, node)| node.owner == thread);
        let (mut next, mut found) =
            (owned.map(|(id, _)| id).collect::<Vec<_>>(), FxHashSet::default());
        while let Some(id) = next.pop() {
            if let Some(node) = self.get(id).filter(|_| found.insert(id)) {
                next.extend(node.successors.iter().chain(&node.on_release));
            }
        }
        found
    }
}

impl Node {
    /// A thread takes the command out of its node to enqueue it, and it then counts as an errand.
    fn may_be_errand(&self) -> bool {
        self.command.as_ref().map_or(self.stage == Stage::Ready, |command| command.errand.is_some())
    }

    /// What to say if the process exits without this node.
    fn complaint(&self, is_stranded: bool, delay: &str) -> Option<String> {
        let command = self.command.as_ref()?;
        let subject = match (command.errand?, &command.work) {
            (Errand::HostTask(location), _) => format!("the host task from {location}"),
            (Errand::Printing, Work::Stream(Action::Kernel(launch))) => {
                format!("the kernel `{}`, which prints,", launch.title())
            }
            (Errand::Printing, Work::Stream(Action::Run(_))) => "a graph that prints".into(),
            (Errand::Printing, _) => return None,
        };
        let verb = if matches!(self.stage, Stage::Held | Stage::Ready) { "run" } else { "finish" };
        Some(match (is_stranded, self.stage) {
            // It is the task that exits.
            (true, Stage::Active) => return None,
            (true, _) => format!("{subject} did not run: it waits for the thread that is exiting"),
            (false, _) => {
                format!("{subject} did not {verb}: {delay}")
            }
        })
    }
}
