//! A [`Stream`] over any driver's [`Queue`].
//!
//! There are two locks, taken in this order: `front` while commands are appended, and `pending`
//! while the driver is asked about them. Neither is held during a wait.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::append::{append, needs};
use super::pending::{Held, Pending};
use super::queue::unshared;
use super::recording::{GpuRecorder, GpuRecording};
use super::slots::{Ring, Slot};
use super::{Queue, Work, exit};
use crate::{Operation, Recorder, Recording, Report, Result, Stream, Ticket};

/// The side of a stream that appends.
struct Front {
    queue: Box<dyn Queue>,
    ring: Ring,
}

pub(crate) struct GpuStream {
    pending: Mutex<Pending>,
    front: Mutex<Front>,
    /// The length of `pending`, for those who do not want its lock.
    backlog: AtomicUsize,
    max_pending: usize,
    profiling: bool,
}

impl GpuStream {
    pub(crate) fn open(queue: Box<dyn Queue>, profiling: bool) -> Arc<dyn Stream> {
        let stream = Arc::new(Self {
            max_pending: queue.max_pending(),
            profiling,
            pending: Mutex::new(Pending::new(profiling)),
            front: Mutex::new(Front { queue, ring: Ring::default() }),
            backlog: AtomicUsize::new(0),
        });
        exit::watch(Arc::<Self>::downgrade(&stream));
        stream
    }

    fn advance<T>(&self, then: impl FnOnce(&mut Pending) -> T) -> T {
        let mut pending = self.pending.lock();
        pending.advance();
        self.backlog.store(pending.len(), Ordering::Relaxed);
        then(&mut pending)
    }

    /// Has `append` put commands on the queue, which stand for so many `operations`. What it puts in
    /// [`Held`] stays alive until they have ended.
    #[inline]
    fn submit(
        &self,
        operations: u64,
        append: impl FnOnce(&mut Front, &mut dyn Work, &mut Held) -> Result<()>,
    ) -> Result<Ticket> {
        let mut front = self.front.lock();
        exit::admit_operation()?;
        let mut held = Held::default();
        let mut begun = front.queue.begin()?;
        let work = unshared(&mut begun);
        let appended = append(&mut front, work, &mut held).and(front.queue.submit(work));
        if work.is_empty() {
            appended.clone()?;
        }
        // Part of a failed operation may be running, so its error has to come later, as a report.
        let mut pending = self.pending.lock();
        let ticket = pending.push(operations, begun, held, appended);
        self.backlog.store(pending.len(), Ordering::Relaxed);
        Ok(ticket)
    }
}

impl Stream for GpuStream {
    unsafe fn enqueue(&self, operation: Operation<'_>) -> Result<Ticket> {
        self.submit(1, |Front { queue, ring }, work, held| {
            let needs = needs(&**queue, &operation);
            if needs.slot {
                let slot = held.slot.insert(ring.take(&mut **queue, work, needs.claim)?);
                if !slot.is_on_host() && !self.pending.lock().has_reader() {
                    let reader = queue.sibling()?;
                    self.pending.lock().set_reader(reader);
                }
            }
            let slot = held.slot.as_ref().map(Slot::address);
            // SAFETY: the caller's contract, and the rest is held.
            unsafe { append((&mut **queue, work), operation, (needs, slot), &mut held.staged) }
        })
    }

    fn recorder(&self, operations: usize) -> Result<Option<Box<dyn Recorder>>> {
        // A driver times a graph only as a whole.
        if self.profiling {
            return Ok(None);
        }
        let recorder = GpuRecorder::start(&*self.front.lock().queue, operations)?;
        Ok(recorder.map(|recorder| Box::new(recorder) as _))
    }

    unsafe fn replay(&self, recording: &Recording) -> Result<Ticket> {
        let recording: &GpuRecording = recording.downcast_ref().expect("it is this stream's");
        // SAFETY: the caller's contract, and the run's slots are held.
        self.submit(recording.operations(), |front, work, held| unsafe {
            recording.append(&mut *front.queue, work, &mut held.run)
        })
    }

    fn is_full(&self) -> bool {
        self.backlog.load(Ordering::Relaxed) >= self.max_pending
    }

    fn poll(&self, reports: &mut Vec<Report>) -> Ticket {
        self.advance(|pending| {
            pending.take_reports(reports);
            pending.retired()
        })
    }

    fn wait(&self, ticket: Ticket) {
        // Asking first would cost a call for each operation that has not ended.
        let awaited = self.pending.lock().work_of(ticket);
        awaited.iter().for_each(|work| work.wait());
        while let Some(work) = self.advance(|pending| pending.obstacle(ticket)) {
            work.wait();
        }
    }
}

impl exit::Watched for GpuStream {
    fn is_idle(&self) -> bool {
        let Some(_appends_held_off) = self.front.try_lock() else { return false };
        self.pending.try_lock().is_some_and(|mut pending| {
            pending.advance();
            pending.len() == 0
        })
    }
}

impl Drop for GpuStream {
    fn drop(&mut self) {
        let latest = self.pending.get_mut().latest();
        self.wait(latest);
    }
}
