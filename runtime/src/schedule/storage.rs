//! The untyped memory behind a buffer or an allocation, shared by all of its views.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};

use crossbeam::atomic::AtomicCell;
use parking_lot::{Mutex, MutexGuard};
use syclone_backends::{HostBlock, MemoryKind};
use syclone_lang::launch::{ElementType, Layout};

use super::backlog::note_orphaned;
use super::command::{Access, DropList, Mode};
use super::garbage::reclaiming;
use super::history::History;
use super::loan::Tenure;
use super::stream::Stream;
use crate::device::ContextId;
use crate::error::{Error, Result};
use crate::failure::Failure;
use crate::pool::Block;
use crate::region::{Extent, Region, RegionMap, Route, Window, element_count};

/// The size of an array of `T`.
pub(crate) fn array_bytes<T>(shape: &[usize]) -> Result<usize> {
    let size = size_of::<T>();
    element_count(shape).and_then(|count| count.checked_mul(size)).ok_or_else(|| {
        Error::invalid(format_args!("the size of {shape:?} elements of {size} bytes overflows"))
    })
}

/// The memory of one array. Its bytes on the host are valid elements whenever no command uses them.
pub(crate) struct Storage {
    pub element: ElementType,
    shape: Extent,
    /// An error if a constructor that returns no `Result` failed. Every use reports it.
    bytes: Result<usize>,
    backing: Backing,
    /// Changed only while the agenda is locked, once the storage is shared.
    pub tenure: AtomicCell<Tenure>,
    state: Mutex<State>,
    /// Whether `State::marks` may hold a failure. Changed only while the agenda is locked.
    marked: AtomicBool,
    /// How many [`View`]s exist. At zero, only commands hold the storage.
    views: AtomicUsize,
    /// Whether [`Self::weigh_once`] has been called.
    is_weighed: AtomicBool,
    /// Where the backlog counts the device of its latest command.
    pub(super) account: AtomicUsize,
}

enum Backing {
    /// The copy on the host, allocated on first use.
    Buffer(OnceLock<HostBlock>),
    Usm(Explicit),
}

/// The one allocation of a `Usm`.
pub(crate) struct Explicit {
    pub block: Arc<Block>,
    pub kind: MemoryKind,
    pub context: ContextId,
    /// The lock is there to make it `Sync`.
    pub owner: Mutex<Owner>,
}

/// What frees an allocation.
#[expect(dead_code, reason = "the values are held to be dropped")]
pub(crate) enum Owner {
    Block,
    Host(HostBlock),
    Users(Box<dyn Send>),
}

pub(super) struct State {
    pub history: History,
    pub replicas: Vec<Replica>,
    marks: RegionMap<Option<Failure>>,
}

/// A buffer's memory in one context.
pub(crate) struct Replica {
    pub context: Weak<ContextId>,
    pub block: Arc<Block>,
    /// Where downloads from it run. Absent if it is the host's memory.
    pub transfers: Option<Arc<Stream>>,
}

impl Storage {
    /// A buffer of `contents`, or else of zeros.
    pub fn buffer(
        element: ElementType,
        shape: Extent,
        bytes: Result<usize>,
        contents: Option<HostBlock>,
    ) -> Self {
        let history = History::of_buffer(shape, contents.is_none());
        let host = contents.map_or_else(OnceLock::new, OnceLock::from);
        Self::new(element, shape, bytes, Backing::Buffer(host), history)
    }

    pub fn usm(element: ElementType, shape: Extent, bytes: usize, memory: Explicit) -> Self {
        Self::new(element, shape, Ok(bytes), Backing::Usm(memory), History::of_usm())
    }

    fn new(
        element: ElementType,
        shape: Extent,
        bytes: Result<usize>,
        backing: Backing,
        history: History,
    ) -> Self {
        let state = State { history, replicas: Vec::new(), marks: RegionMap::new(shape, None) };
        let (marked, views, is_weighed, account) = Default::default();
        Self {
            element,
            shape,
            bytes,
            backing,
            tenure: AtomicCell::new(Tenure::Owned),
            state: state.into(),
            marked,
            views,
            is_weighed,
            account,
        }
    }

    /// Whether it is a buffer that adopted a vector, and has one view.
    pub fn is_of_vector(&self) -> bool {
        let Backing::Buffer(host) = &self.backing else { return false };
        host.get().is_some_and(HostBlock::is_vector) && self.views.load(Relaxed) == 1
    }

    /// For one that [is of a vector](Self::is_of_vector).
    pub fn into_host(self) -> HostBlock {
        let Backing::Buffer(host) = self.backing else { unreachable!("it is a buffer") };
        host.into_inner().expect("it has adopted a vector")
    }

    /// Whether only commands hold it.
    pub fn is_orphaned(&self) -> bool {
        self.views.load(Relaxed) == 0
    }

    /// Its bytes the first time, and then none, so that a backlog counts them once.
    pub fn weigh_once(&self) -> usize {
        if self.is_weighed.swap(true, Relaxed) { 0 } else { self.bytes().unwrap_or(0) }
    }

    /// Whether dropping it runs a user's destructor.
    pub fn has_users_owner(&self) -> bool {
        self.explicit().is_some_and(|memory| matches!(*memory.owner.lock(), Owner::Users(_)))
    }

    /// Nothing else may be locked, and no driver called, while this is held.
    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub fn explicit(&self) -> Option<&Explicit> {
        match &self.backing {
            Backing::Buffer(_) => None,
            Backing::Usm(memory) => Some(memory),
        }
    }

    pub fn shape(&self) -> Extent {
        self.shape
    }

    pub fn bytes(&self) -> Result<usize> {
        self.bytes.clone()
    }

    /// For a storage whose [size](Self::bytes) is known to be good.
    #[inline]
    pub fn window(&self, region: Region) -> Window {
        Window::new(self.shape, self.element.size, region)
    }

    /// The first byte, as the host sees it.
    pub fn host(&self) -> Result<NonNull<u8>> {
        match &self.backing {
            Backing::Buffer(host) => match host.get() {
                Some(block) => Ok(block.start()),
                None => {
                    let bytes = self.bytes()?;
                    let block = reclaiming(|| HostBlock::zeroed(bytes, self.element.align))?;
                    Ok(host.get_or_init(|| block).start())
                }
            },
            Backing::Usm(Explicit { block, kind, .. }) => {
                block.memory.host_pointer().filter(|_| *kind != MemoryKind::Device).ok_or_else(
                    || {
                        Error::invalid(
                            "the host cannot reach device memory: use `to_vec` and `copy_from`, or \
                         allocate with `Usm::shared`",
                        )
                    },
                )
            }
        }
    }

    /// A buffer's memory in the context, if it has any yet.
    #[inline]
    pub fn replica_in(&self, context: &Arc<ContextId>) -> Option<Arc<Block>> {
        self.state().block_in(Arc::as_ptr(context))
    }

    /// Adds the replica, unless another thread has just added one for its context, and returns the
    /// context's block. Replicas of dropped contexts go, unless they hold the only current copy.
    pub fn add_replica(&self, replica: Replica) -> Arc<Block> {
        // Declared first, so that what it holds is dropped after the state is unlocked.
        let mut unused = Vec::new();
        let mut state = self.state();
        if let Some(block) = state.block_in(replica.context.as_ptr()) {
            unused.push(replica);
            return block;
        }
        let State { history, replicas, .. } = &mut *state;
        unused.extend(replicas.extract_if(.., |old| {
            old.context.strong_count() == 0
                && (old.transfers.is_none() || !history.relies_on(old.block.residence))
        }));
        let block = Arc::clone(&replica.block);
        replicas.push(replica);
        block
    }

    /// Whether a failure may mark some part of it.
    #[inline]
    pub(super) fn is_marked(&self) -> bool {
        self.marked.load(Relaxed)
    }

    /// The failure that marks some part of `region`.
    #[inline]
    pub fn failure_in(&self, region: &Region) -> Option<Failure> {
        let mut found = None;
        if self.marked.load(Relaxed) {
            self.state()
                .marks
                .update(region, |_, mark| found = found.take().or_else(|| mark.clone()));
        }
        found
    }

    /// Marks `region` as spoiled by `failure`, or clears it. Marks that it replaces go to `old`.
    #[inline]
    pub fn mark(&self, region: &Region, failure: Option<&Failure>, old: &mut DropList) {
        if failure.is_none() && !self.marked.load(Relaxed) {
            return;
        }
        let marks = &mut self.state().marks;
        marks.update(region, |_, mark| {
            if let Some(replaced) = std::mem::replace(mark, failure.cloned()) {
                old.push(Box::new(replaced));
            }
        });
        marks.tidy();
        self.marked.store(marks.uniform() != Some(&None), Relaxed);
    }

    /// Makes valid the `bool`s that came from a device, where unwritten memory holds anything.
    ///
    /// # Safety
    /// Nothing else accesses `region` on the host meanwhile.
    pub unsafe fn normalise_on_host(&self, region: Region) {
        let window = self.window(region);
        let (Some(normalise), Some(route), Ok(start)) =
            (self.element.normalise, Route::new(window, window), self.host())
        else {
            return;
        };
        for (row, _) in route.rows() {
            for offset in (row..row + route.shape.bytes).step_by(self.element.size) {
                // SAFETY: the element lies in the host's copy, which the caller has to itself.
                unsafe { normalise(start.as_ptr().add(offset)) };
            }
        }
    }
}

impl State {
    fn block_in(&self, context: *const ContextId) -> Option<Arc<Block>> {
        let replica = self.replicas.iter().find(|replica| replica.context.as_ptr() == context)?;
        Some(Arc::clone(&replica.block))
    }
}

/// What a `Buffer` or a `Usm` points to, and what a kernel captures of it.
pub(crate) struct View {
    pub storage: Arc<Storage>,
    pub region: Region,
    /// How a native body asks for it, if it lies in a struct.
    pub name: syclone_lang::launch::Owner,
}

impl Drop for View {
    fn drop(&mut self) {
        if self.storage.views.fetch_sub(1, Relaxed) == 1 && Arc::strong_count(&self.storage) > 1 {
            note_orphaned(self.storage.account.load(Relaxed), self.storage.weigh_once());
        }
    }
}

impl View {
    pub fn new(storage: Arc<Storage>, region: Region) -> Arc<Self> {
        storage.views.fetch_add(1, Relaxed);
        Arc::new(Self { storage, region, name: syclone_lang::launch::Owner::unique() })
    }

    pub fn whole(storage: Storage) -> Arc<Self> {
        let region = Region::whole(storage.shape);
        Self::new(Arc::new(storage), region)
    }

    pub fn shape<const D: usize>(&self) -> [usize; D] {
        std::array::from_fn(|axis| self.region.extent[axis])
    }

    /// It saturates, for a buffer whose size overflows.
    pub fn len(&self) -> usize {
        element_count(&self.region.extent).unwrap_or(usize::MAX)
    }

    #[inline]
    pub fn layout<const D: usize>(&self) -> Layout<D> {
        let whole = Layout::<D>::dense(std::array::from_fn(|axis| self.storage.shape[axis]));
        Layout { shape: self.shape(), pitches: whole.pitches }
    }

    #[inline]
    pub fn access(&self, mode: Mode) -> Access {
        Access { storage: Arc::clone(&self.storage), region: self.region, mode, block: None }
    }
}
