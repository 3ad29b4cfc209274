//! Where the time goes: the table of `SYCLONE_PROFILE`, and the timeline of `SYCLONE_TRACE`.
//!
//! With neither set there is no profiler, and each hook costs one branch. The table has a row for each
//! name, and the timeline goes straight to its file, so memory does not grow with the run.

mod table;
mod trace;
mod track;

use std::cell::OnceCell;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use syclone_backends::logging;

use self::table::Table;
use self::trace::{Trace, TrackId};
pub(crate) use self::track::Track;
use crate::error::Result;
use crate::settings;

/// The heading of what belongs to no device.
const THREADS: &str = "the program's threads";

static PROFILER: OnceLock<Result<Option<Profiler>>> = OnceLock::new();

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Kernel,
    Transfer,
    Build,
    HostTask,
    Wait,
}

/// Something that takes time.
pub(crate) struct Activity {
    pub kind: Kind,
    pub name: String,
    /// What a transfer moves.
    pub bytes: u64,
}

pub(crate) struct Profiler {
    origin: Instant,
    outputs: Mutex<Outputs>,
}

/// Each is absent if it was not asked for, or has been finished.
struct Outputs {
    table: Option<Table>,
    trace: Option<Trace>,
}

/// Reads the variables, the first time.
pub(crate) fn start() -> Result<()> {
    let read = || {
        let table = settings::switch("SYCLONE_PROFILE")?.then(Table::default);
        let trace = settings::path("SYCLONE_TRACE").map(Trace::create).transpose()?;
        let is_on = table.is_some() || trace.is_some();
        let outputs = Mutex::new(Outputs { table, trace });
        Ok(is_on.then(|| Profiler { origin: Instant::now(), outputs }))
    };
    PROFILER.get_or_init(read).as_ref().map(drop).map_err(Clone::clone)
}

#[inline]
pub(crate) fn active() -> Option<&'static Profiler> {
    PROFILER.get()?.as_ref().ok()?.as_ref()
}

/// Prints the table and closes the trace, as the process exits.
pub(crate) fn finish() {
    let Some(profiler) = active() else { return };
    let Outputs { table, trace } = &mut *profiler.outputs.lock();
    table.take().into_iter().for_each(|table| logging::print(format_args!("{table}")));
    trace.take().into_iter().for_each(Trace::close);
}

impl Profiler {
    fn new_track(&self, name: &str) -> TrackId {
        self.outputs.lock().trace.as_mut().map_or(TrackId::NONE, |trace| trace.add_track(name))
    }

    /// Notes an activity that has ended. It writes to a file, so the agenda must not be locked.
    fn note(
        &self,
        owner: &str,
        track: TrackId,
        activity: &Activity,
        start: Duration,
        length: Duration,
    ) {
        let Outputs { table, trace } = &mut *self.outputs.lock();
        table.iter_mut().for_each(|table| table.add(owner, activity, length));
        trace.iter_mut().for_each(|trace| trace.add(track, activity, start, length));
    }

    fn note_on_this_thread(
        &self,
        owner: &str,
        activity: &Activity,
        start: Instant,
        length: Duration,
    ) {
        thread_local!(static TRACK: OnceCell<TrackId> = const { OnceCell::new() });
        let name = || format!("thread {}", std::thread::current().name().unwrap_or("with no name"));
        let track = TRACK.with(|track| *track.get_or_init(|| self.new_track(&name())));
        self.note(owner, track, activity, start - self.origin, length);
    }
}

/// Times what this thread does until it is dropped, which must be with the agenda unlocked.
pub(crate) struct Span(Option<Box<OpenSpan>>);

struct OpenSpan {
    owner: String,
    activity: Activity,
    start: Instant,
}

impl Span {
    /// `describe` gives the device, if it is one's, and the name.
    #[inline]
    pub fn new(kind: Kind, describe: impl FnOnce() -> (Option<String>, String)) -> Self {
        Self(active().map(|_| {
            let (device, name) = describe();
            let (owner, activity) =
                (device.unwrap_or(THREADS.into()), Activity { kind, name, bytes: 0 });
            Box::new(OpenSpan { owner, activity, start: Instant::now() })
        }))
    }

    #[inline]
    pub fn wait(name: &str) -> Self {
        Self::new(Kind::Wait, || (None, name.into()))
    }

    /// For a name that is known only at the end.
    pub fn rename(&mut self, name: &str) {
        self.0.iter_mut().for_each(|span| span.activity.name = name.into());
    }
}

impl Drop for Span {
    #[inline]
    fn drop(&mut self) {
        if let Some(span) = self.0.take()
            && let Some(profiler) = active()
        {
            profiler.note_on_this_thread(
                &span.owner,
                &span.activity,
                span.start,
                span.start.elapsed(),
            );
        }
    }
}
