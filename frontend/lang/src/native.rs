//! What a native body runs on.
//!
//! Accessors hold no pointers. Each access goes through the [`Machine`] that a device has installed
//! on the thread, so a helper that is called on the host with an accessor panics instead.

use std::any::Any;
use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::panic::Location;
use std::rc::Rc;
use std::sync::atomic::Ordering;

pub use syclone_ir::Team;

use crate::Element;
use crate::memory::{Owner, lent};

/// Identifies a memory. No key of one command group or kernel equals a key of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKey {
    /// An accessor, by its command group and its place there.
    Requirement(Owner, u32),
    /// A directly captured handle, by its capture.
    Handle(Owner),
    /// Work-group memory, by its command group and its place there.
    Local(Owner, u32),
    /// The host's data, which was passed to a helper. No machine knows it.
    Lent(Owner),
}

impl MemoryKey {
    #[inline]
    pub(crate) fn owner(self) -> Owner {
        let (Self::Requirement(owner, _)
        | Self::Handle(owner)
        | Self::Local(owner, _)
        | Self::Lent(owner)) = self;
        owner
    }
}

/// An element of a memory, and the expression that named it.
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    /// The memory.
    pub memory: MemoryKey,
    /// Bytes from its start.
    pub offset: usize,
    /// The user's line.
    pub location: &'static Location<'static>,
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    /// A plain load.
    Read,
    /// A plain store.
    Write,
    /// An atomic operation that reads the old value.
    Atomic {
        /// Whether it also stores.
        writes: bool,
        /// Its ordering.
        order: Ordering,
    },
    /// An atomic store.
    AtomicStore(Ordering),
}

/// Where kernels print.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// Standard output.
    Out,
    /// Standard error.
    Err,
}

/// Runs the work-items of one launch, one at a time.
///
/// # Safety
/// The pointer that [`bytes`](Self::bytes) returns is valid for reads of that many bytes, which are
/// initialised wherever the element type has no padding. It is valid for writes if the memory
/// [`is_writable`](Self::is_writable).
pub unsafe trait Machine {
    /// The address of `len` bytes at `spot`. It panics if they are not the launch's.
    fn bytes(&self, spot: Spot, len: usize) -> *mut u8;

    /// Whether the launch may write a memory.
    fn is_writable(&self, memory: MemoryKey) -> bool;

    /// Notes an access to `part` of the element at `spot`.
    fn observe(&self, spot: Spot, part: Range<usize>, kind: AccessKind);

    /// Notes a fence.
    fn fence(&self, order: Ordering);

    /// Waits for the whole team, and returns each item's `value` by local linear id. For a work-group,
    /// that is a barrier.
    fn meet(
        &self,
        team: Team,
        value: Box<dyn Any>,
        at: &'static Location<'static>,
    ) -> Rc<[Box<dyn Any>]>;

    /// Folds `value` into the reduction at that index. It panics if `group` is not the launch's.
    fn combine(&self, group: Owner, reduction: u32, value: &dyn Any);

    /// Takes printed text.
    fn print(&self, channel: Channel, text: std::fmt::Arguments<'_>);
}

thread_local! {
    static MACHINE: RefCell<Option<Rc<dyn Machine>>> = const { RefCell::new(None) };
}

/// Runs `body` with `machine` installed on this thread.
pub fn run_on<R>(machine: Rc<dyn Machine>, body: impl FnOnce() -> R) -> R {
    struct Restore(Option<Rc<dyn Machine>>);

    impl Drop for Restore {
        fn drop(&mut self) {
            MACHINE.set(self.0.take());
        }
    }

    let _restore = Restore(MACHINE.replace(Some(machine)));
    body()
}

pub(crate) fn try_machine() -> Option<Rc<dyn Machine>> {
    MACHINE.with_borrow(Clone::clone)
}

#[track_caller]
pub(crate) fn machine() -> Rc<dyn Machine> {
    try_machine().expect("only a running kernel can use accessors, local memory and reducers")
}

/// Prints through the running kernel's device, or as std does on the host.
pub fn print(channel: Channel, text: std::fmt::Arguments<'_>) {
    match (try_machine(), channel) {
        (Some(machine), _) => machine.print(channel, text),
        (None, Channel::Out) => print!("{text}"),
        (None, Channel::Err) => eprint!("{text}"),
    }
}

impl Spot {
    /// The address of `len` bytes here.
    #[inline]
    #[track_caller]
    fn bytes(self, len: usize) -> *mut u8 {
        match self.memory {
            // Only the loan's accessor makes such a spot, and it checks its indices.
            MemoryKey::Lent(id) => lent::find(id).first.wrapping_add(self.offset),
            _ => machine().bytes(self, len),
        }
    }

    fn is_writable(self) -> bool {
        match self.memory {
            MemoryKey::Lent(id) => lent::find(id).is_writable,
            memory => machine().is_writable(memory),
        }
    }

    #[inline]
    pub(crate) fn observe(self, part: Range<usize>, kind: AccessKind) {
        if !matches!(self.memory, MemoryKey::Lent(_)) {
            machine().observe(self, part, kind);
        }
    }

    #[track_caller]
    pub(crate) fn load<T: Element>(self) -> T {
        crate::data::assert_fit::<T>();
        let source = self.bytes(size_of::<T>());
        // SAFETY: the machine or the loan vouches for the bytes, and normalised bytes are a valid element.
        unsafe {
            let mut value = source.cast::<MaybeUninit<T>>().read_unaligned();
            T::normalise(value.as_mut_ptr());
            value.assume_init()
        }
    }

    pub(crate) fn store<T: Element>(self, value: &T, part: Range<usize>) {
        assert!(part.start <= part.end && part.end <= size_of::<T>());
        // Only a store that lowering does not see, as in a `debug_assert!`, finds it so. No other device
        // makes that store, and here it would race with the memory's readers.
        if !self.is_writable() {
            return;
        }
        let target = self.bytes(size_of::<T>());
        let source = std::ptr::from_ref(value).cast::<u8>();
        // SAFETY: `part` lies inside both elements, and `value` is a private copy.
        unsafe { source.add(part.start).copy_to_nonoverlapping(target.add(part.start), part.len()) }
    }
}
