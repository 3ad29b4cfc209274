//! A command as a plain value: what it does, what it touches and what it keeps alive.

use std::any::Any;
use std::cell::Cell;
use std::sync::{Arc, OnceLock};

use syclone_backends::Timing;

use super::action::Action;
use super::exit::Errand;
use super::footprint::Footprint;
use super::garbage::Garbage;
use super::node::NodeId;
use super::storage::Storage;
use super::stream::Stream;
use crate::failure::Failure;
use crate::pool::{Block, Residence};
use crate::region::{Region, Window};

/// Values that are dropped on a runtime thread, with no lock held.
pub(crate) type DropList = Vec<Box<dyn Send>>;

pub(crate) struct Command {
    pub work: Work,
    pub accesses: Vec<Access>,
    /// Events given to `depends_on`. Their failures spread to this command.
    pub after: Vec<Arc<Completion>>,
    /// Dropped once the command has ended. `keep_alive` adds to it.
    pub deferred: DropList,
    /// Memory that it copies from or to, which has none of the users' destructors.
    pub vector: Option<Box<dyn Send>>,
    /// About how much memory it holds, beside the arrays that it uses.
    pub own_bytes: usize,
    /// Present if the process should not exit before it has run.
    pub errand: Option<Errand>,
    /// The stream that runs it, and the queue that it belongs to.
    pub stream: Option<Arc<Stream>>,
    /// Present on `check`, if it uses a `Usm`.
    pub footprint: Option<Arc<Footprint>>,
    /// The emptied launch of this box's previous command, whose lists still have their capacity.
    pub spare_launch: Option<Box<dyn Any + Send>>,
}

pub(crate) enum Work {
    Stream(Action),
    /// A host task, until a worker takes it.
    Host(Option<Box<dyn FnOnce() + Send>>),
    /// A thread's access to memory, which lasts until it drops its guard.
    Guard,
}

/// A region that a command touches.
#[derive(Clone)]
pub(crate) struct Access {
    pub storage: Arc<Storage>,
    pub region: Region,
    pub mode: Mode,
    /// The storage's memory in the command's context. Absent for access by the host.
    pub block: Option<Arc<Block>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// A kernel names the memory but never touches it.
    Unused,
    Read,
    /// Elements that the command does not write keep their values.
    Write,
    ReadWrite,
    /// Discards the old contents, and with them any mark of a failure.
    Overwrite,
}

impl Mode {
    pub fn reads(self) -> bool {
        matches!(self, Self::Read | Self::ReadWrite)
    }

    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::ReadWrite | Self::Overwrite)
    }

    /// The mode of an accessor that turns out to be read.
    pub fn and_read(self) -> Self {
        if self == Self::Write { Self::ReadWrite } else { self }
    }

    /// The mode of this use and a `later` one of the same view, as one.
    pub fn then(self, later: Self) -> Self {
        match (self, later) {
            (Self::Unused, only) | (only, Self::Unused) => only,
            (Self::Overwrite, _) | (Self::Write, Self::Overwrite) => Self::Overwrite,
            _ if self == later => self,
            _ => Self::ReadWrite,
        }
    }
}

impl Access {
    pub fn residence(&self) -> Residence {
        self.block.as_ref().map_or(Residence::Host, |block| block.residence)
    }

    /// Whether a guard or a host task makes it.
    pub fn is_by_host(&self) -> bool {
        self.block.is_none()
    }

    #[inline]
    pub fn window(&self) -> Window {
        self.storage.window(self.region)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage) && self.region.overlaps(&other.region)
    }

    pub fn conflicts_with(&self, other: &Self) -> bool {
        let used = self.mode != Mode::Unused && other.mode != Mode::Unused;
        used && (self.mode.writes() || other.mode.writes()) && self.overlaps(other)
    }
}

/// The part of a command that events share.
#[derive(Debug)]
pub(crate) struct Completion {
    pub(super) node: NodeId,
    pub(super) outcome: OnceLock<Outcome>,
}

/// The failure that spreads to a command, once all that it depends on has ended.
#[inline]
pub(super) fn inherited_failure(after: &[Arc<Completion>], accesses: &[Access]) -> Option<Failure> {
    let mut read = accesses.iter().filter(|access| access.mode.reads());
    (after.iter().find_map(|event| event.failure().cloned()))
        .or_else(|| read.find_map(|access| access.storage.failure_in(&access.region)))
}

#[derive(Debug, Default)]
pub(crate) struct Outcome {
    pub failure: Option<Failure>,
    /// Present for the commands of a profiling queue.
    pub timing: Option<Timing>,
}

impl Completion {
    /// That of a command that has only been recorded. It has ended, with `refusal`.
    pub fn of_recorded(refusal: Failure) -> Arc<Self> {
        let outcome = Outcome { failure: Some(refusal), timing: None };
        Arc::new(Self { node: NodeId::NEVER, outcome: outcome.into() })
    }

    #[inline]
    pub fn is_of_recorded(&self) -> bool {
        self.node == NodeId::NEVER
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        self.outcome.get()
    }

    pub(super) fn failure(&self) -> Option<&Failure> {
        self.outcome()?.failure.as_ref()
    }
}

thread_local! {
    /// An ended command, whose allocations serve the next that this thread makes.
    static SPARE: Cell<Option<Box<Command>>> = const { Cell::new(None) };
}

impl Command {
    pub fn new(work: Work, stream: Option<Arc<Stream>>) -> Box<Self> {
        let (accesses, after, deferred, vector, own_bytes, errand, footprint, spare_launch) =
            Default::default();
        Box::new(Self {
            work,
            accesses,
            after,
            deferred,
            vector,
            own_bytes,
            errand,
            stream,
            footprint,
            spare_launch,
        })
    }

    /// Estimates `own_bytes` for a command that holds users' values. Those may be the last handles of
    /// its arrays, so the arrays count too.
    pub fn weigh_opaque_values(&mut self) {
        let arrays = self.accesses.iter().map(|access| access.storage.weigh_once());
        self.own_bytes = arrays
            .chain([super::backlog::USERS_VALUES])
            .fold(self.own_bytes, usize::saturating_add);
    }

    pub(super) fn may_free_memory(&self) -> bool {
        self.own_bytes > 0 || self.accesses.iter().any(|access| access.storage.is_orphaned())
    }

    /// A command with no work and no stream yet. In a steady loop it allocates nothing.
    #[inline]
    pub fn blank() -> Box<Self> {
        let spare = SPARE.try_with(Cell::take).ok().flatten();
        spare.unwrap_or_else(|| Self::new(Work::Stream(Action::Nothing), None))
    }

    /// Keeps a dismantled command for this thread's next [`blank`](Self::blank).
    #[inline]
    pub(super) fn keep_as_spare(self: Box<Self>) {
        // While the thread is being destroyed, it is simply freed.
        let _ = SPARE.try_with(|spare| spare.set(Some(self)));
    }

    #[inline]
    pub(super) fn inherited_failure(&self) -> Option<Failure> {
        inherited_failure(&self.after, &self.accesses)
    }

    /// Has the backlog count it as so many commands.
    pub fn weigh_as(&mut self, commands: usize) {
        self.own_bytes += commands.saturating_sub(1) * super::backlog::COMMAND;
    }

    /// Empties an ended command, under the agenda's lock, where nothing large may be dropped. Values whose
    /// drop can run users' code move to `deferred`, and plain memory moves to `garbage`.
    #[inline]
    pub(super) fn dismantle(&mut self, garbage: &mut Garbage) {
        if let Some(vector) = self.vector.take() {
            garbage.add(vector, self.own_bytes);
        }
        (self.own_bytes, self.errand) = (0, None);
        let deferred = &mut self.deferred;
        match std::mem::replace(&mut self.work, Work::Stream(Action::Nothing)) {
            Work::Stream(Action::Kernel(launch)) => {
                self.spare_launch = launch.dismantle(deferred, garbage);
            }
            Work::Stream(Action::Run(run)) => run.dismantle(deferred),
            Work::Stream(Action::Native(calls)) => {
                deferred.extend(calls.into_inner().map(|unmade| Box::new(unmade) as _));
            }
            Work::Host(Some(task)) => deferred.push(Box::new(task)),
            _ => {}
        }
        while let Some(access) = self.accesses.pop() {
            access.block.into_iter().for_each(|block| garbage.drop_or_defer(block));
            match Arc::into_inner(access.storage) {
                Some(storage) if storage.has_users_owner() => deferred.push(Box::new(storage)),
                Some(storage) => {
                    let bytes = storage.bytes().unwrap_or(0);
                    garbage.add(storage, bytes);
                }
                None => {}
            }
        }
        while let Some(event) = self.after.pop() {
            if event.failure().is_some() {
                drop_or_defer(event, deferred);
            }
        }
        self.stream.take().into_iter().for_each(|stream| drop_or_defer(stream, deferred));
    }
}

/// Drops a reference. If it was the last, the value goes to `deferred`. So a steady loop, whose
/// buffers outlive each command, has nothing to hand to another thread.
#[inline]
pub(crate) fn drop_or_defer<T: Send + 'static>(reference: Arc<T>, deferred: &mut DropList) {
    if let Some(last) = Arc::into_inner(reference) {
        deferred.push(Box::new(last));
    }
}
