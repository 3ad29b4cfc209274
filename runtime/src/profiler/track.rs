//! The operations of one stream, timed by its device.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use syclone_backends::{self as backends, Operation, Report, Rows, Ticket, Timing};

use super::trace::TrackId;
use super::{Activity, Kind, Profiler};

pub(crate) struct Track {
    profiler: &'static Profiler,
    id: TrackId,
    device: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The operations after `ended`, each with the time at which it was enqueued.
    pending: VecDeque<(Activity, Duration)>,
    ended: Ticket,
    /// The nanoseconds from the device's clock to ours: the least with which nothing so far has started
    /// before it was enqueued.
    offset: Option<i128>,
}

fn activity(operation: &Operation<'_>, kernel: &str) -> Activity {
    let transfer =
        |name, Rows { bytes, rows, slices }| (Kind::Transfer, name, bytes * rows * slices);
    let (kind, name, bytes) = match *operation {
        Operation::Launch(_) => (Kind::Kernel, kernel, 0),
        Operation::Native(_) => (Kind::Kernel, "native command", 0),
        Operation::Upload { shape, .. } => transfer("upload", shape),
        Operation::Download { shape, .. } => transfer("download", shape),
        Operation::Copy { shape, .. } => transfer("copy", shape),
        Operation::Fill { shape, .. } => transfer("fill", shape),
    };
    Activity { kind, name: name.into(), bytes: bytes as u64 }
}

impl Track {
    /// The track of a queue, or else of a context's own transfers, if there is a profiler.
    pub fn new(device: &dyn std::fmt::Display, is_queue: bool) -> Option<Self> {
        static QUEUES: AtomicU64 = AtomicU64::new(1);
        let profiler = super::active()?;
        let id = profiler.new_track(&match is_queue {
            true => format!("queue {} on {device}", QUEUES.fetch_add(1, Relaxed)),
            false => format!("transfers of {device}"),
        });
        Some(Self { profiler, id, device: device.to_string(), state: Mutex::default() })
    }

    /// Has `enqueue` put an operation on the stream. One thread at a time does this. A launch is of `kernel`.
    #[cold]
    pub fn enqueue<'a>(
        &self,
        operation: Operation<'a>,
        kernel: &str,
        enqueue: impl FnOnce(Operation<'a>) -> backends::Result<Ticket>,
    ) -> backends::Result<Ticket> {
        let program =
            if let Operation::Launch(launch) = &operation { Some(launch.program) } else { None };
        // It is listed first, since another thread may see it end before `enqueue` returns.
        let start = Instant::now();
        self.state
            .lock()
            .pending
            .push_back((activity(&operation, kernel), start - self.profiler.origin));
        let ticket = enqueue(operation).inspect_err(|_| drop(self.state.lock().pending.pop_back()));
        if let Some(length) = program.map(|it| it.take_build_time()).filter(|it| !it.is_zero()) {
            let build = Activity { kind: Kind::Build, name: kernel.into(), bytes: 0 };
            self.profiler.note_on_this_thread(&self.device, &build, start, length);
            // The launch could not start before its code was there.
            self.state.lock().pending.back_mut().into_iter().for_each(|(_, at)| *at += length);
        }
        ticket
    }

    /// Takes the stream's answer to a poll.
    #[cold]
    pub fn polled(&self, ended: Ticket, reports: &[Report]) {
        let state = &mut *self.state.lock();
        let mut timings = reports.iter().filter_map(|it| Some((it.ticket, it.timing?))).peekable();
        while state.ended < ended
            && let Some((activity, enqueued)) = state.pending.pop_front()
        {
            state.ended.0 += 1;
            if let Some((_, Timing { start, end })) = timings.next_if(|it| it.0 == state.ended) {
                let [enqueued, stamp] = [enqueued, start].map(|time| time.as_nanos() as i128);
                let offset =
                    *state.offset.insert(state.offset.unwrap_or(i128::MIN).max(enqueued - stamp));
                let ours = Duration::from_nanos((stamp + offset) as u64);
                self.profiler.note(
                    &self.device,
                    self.id,
                    &activity,
                    ours,
                    end.saturating_sub(start),
                );
            }
        }
    }
}
