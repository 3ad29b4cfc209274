//! Explicit allocations, which stay in one context and order nothing.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use syclone_backends::{HostBlock, MemoryKind, reserve};
use syclone_lang::launch::{ElementType, Layout, MemoryHandle, SharedHandle};
use syclone_lang::mode::{Read, ReadWrite};
use syclone_lang::{Element, Shape};

use super::buffer::{assume_downloaded, require_length};
use super::guard::HostGuard;
use crate::error::{Error, ErrorKind, Result, refuse_forked_child};
use crate::pool::Block;
use crate::queue::Queue;
use crate::recorder::refuse_to_overtake;
use crate::region::padded;
use crate::schedule::{
    Access, Action, Command, Explicit, HostBytes, Mode, Owner, Scheduler, Storage, Transfer, View,
    Work, array_bytes, reclaiming,
};

/// A zeroed array in the memory of one context. Kernels capture it directly.
///
/// It adds no dependencies between commands: order them with events or an in-order queue. Access
/// by the host waits for pending uses, and holds back later ones. A clone is the same memory. It
/// may be dropped at any time: commands keep what they use.
///
/// ```
/// # use syclone::prelude::*;
/// let queue = Queue::new()?;
/// let data = Usm::<u32>::device(&queue, 3)?;
/// data.copy_from(&[1, 2, 3])?;
/// queue.parallel_for(3, kernel!(|i| data[i] *= 2))?;
/// assert_eq!(data.to_vec()?, [2, 4, 6]);
/// # Ok::<(), syclone::Error>(())
/// ```
pub struct Usm<T, const D: usize = 1> {
    pub(crate) view: Arc<View>,
    queue: Queue,
    marker: PhantomData<fn(T) -> T>,
}

impl<T: Element, const D: usize> Usm<T, D> {
    /// Memory on the device, which the host reaches only by copying.
    ///
    /// # Errors
    /// `OutOfMemory`, or `InvalidArgument` if the size overflows.
    pub fn device(queue: &Queue, shape: impl Shape<D>) -> Result<Self> {
        Self::allocate(queue, MemoryKind::Device, shape.extents())
    }

    /// Memory that migrates between the host and the device.
    ///
    /// # Errors
    /// As for [`device`](Self::device), and `Unsupported` if the device has no such memory.
    pub fn shared(queue: &Queue, shape: impl Shape<D>) -> Result<Self> {
        Self::allocate(queue, MemoryKind::Shared, shape.extents())
    }

    /// Memory on the host, which the device reaches over its bus.
    ///
    /// # Errors
    /// As for [`shared`](Self::shared).
    pub fn host(queue: &Queue, shape: impl Shape<D>) -> Result<Self> {
        Self::allocate(queue, MemoryKind::Host, shape.extents())
    }

    fn allocate(queue: &Queue, kind: MemoryKind, shape: [usize; D]) -> Result<Self> {
        refuse_forked_child()?;
        let (context, bytes) = (queue.context(), array_bytes::<T>(&shape)?);
        if context.borrows_host() {
            let host = reclaiming(|| HostBlock::zeroed(bytes, align_of::<T>()))?;
            // SAFETY: the storage owns `host`, and commands that use the block hold the storage.
            let block = unsafe { context.adopt(host.start().as_ptr().expose_provenance(), bytes)? };
            return Self::new(queue, kind, shape, block, Owner::Host(host));
        }
        if kind != MemoryKind::Device && !queue.device().info().shared_allocations {
            let message = format!("{} has no shared or host allocations", queue.device());
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let usm = Self::new(
            queue,
            kind,
            shape,
            context.allocate(kind, bytes, align_of::<T>())?,
            Owner::Block,
        )?;
        usm.transfer(Mode::Overwrite, Action::Migrate(Transfer::Clear))?;
        Ok(usm)
    }

    /// `block` has room for `shape`, and `owner` keeps it valid.
    pub(crate) fn new(
        queue: &Queue,
        kind: MemoryKind,
        shape: [usize; D],
        block: Block,
        owner: Owner,
    ) -> Result<Self> {
        let (element, context) = (ElementType::of::<T>(), queue.context().id().clone());
        let memory = Explicit { block: Arc::new(block), kind, context, owner: owner.into() };
        let storage = Storage::usm(element, padded(&shape), array_bytes::<T>(&shape)?, memory);
        Ok(Self {
            view: View::whole(storage),
            queue: queue.with_recorder(None),
            marker: PhantomData,
        })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.view.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The extents, row-major.
    pub fn shape(&self) -> [usize; D] {
        self.view.shape()
    }

    /// The queue that it was allocated with. Any queue of the same context can use it.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// Waits for pending uses, and copies the elements out in row-major order.
    ///
    /// # Errors
    /// The failure of a command that could have written it, or `Deadlock`.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        if self.explicit().kind != MemoryKind::Device {
            return self.host_read()?.copy_out();
        }
        let mut elements = reclaiming(|| reserve::<T>(self.len()))?;
        self.transfer(Mode::Read, Action::Download(HostBytes(elements.as_mut_ptr().cast())))?;
        // SAFETY: the transfer wrote every element.
        Ok(unsafe { assume_downloaded(elements, self.len()) })
    }

    /// Waits for pending uses, and replaces the elements, in row-major order.
    ///
    /// # Errors
    /// `InvalidArgument` unless the lengths agree, or `Deadlock`.
    pub fn copy_from(&self, elements: &[T]) -> Result<()> {
        require_length(&self.shape(), elements.len())?;
        self.transfer(
            Mode::Overwrite,
            Action::Upload(HostBytes(elements.as_ptr().cast_mut().cast())),
        )
    }

    /// Waits for pending uses of shared or host memory. Later ones wait until the guard is dropped.
    ///
    /// # Errors
    /// As for [`to_vec`](Self::to_vec), and `InvalidArgument` for device memory.
    pub fn host_read(&self) -> Result<HostGuard<T, D, Read>> {
        HostGuard::acquire(&self.view, Mode::Read)
    }

    /// As [`host_read`](Self::host_read), for writing too.
    ///
    /// # Errors
    /// As for [`host_read`](Self::host_read).
    pub fn host_write(&self) -> Result<HostGuard<T, D, ReadWrite>> {
        HostGuard::acquire(&self.view, Mode::ReadWrite)
    }

    /// Runs a transfer under a guard. It has ended on return, so it may name borrowed bytes.
    fn transfer(&self, mode: Mode, action: Action) -> Result<()> {
        let (scheduler, stream) = (Scheduler::global()?, self.queue().context().transfers()?);
        refuse_to_overtake(&self.view.access(mode))?;
        let mut permit = scheduler.acquire(self.view.access(mode))?;
        let mut command = Command::new(Work::Stream(action), Some(stream));
        let block = Some(Arc::clone(&self.explicit().block));
        command.accesses.push(Access { block, ..self.view.access(Mode::Unused) });
        permit.failure = scheduler.run_alone(command);
        permit.failure.as_ref().map_or(Ok(()), |failure| Err(failure.observe()))
    }
}

impl<T, const D: usize> Usm<T, D> {
    fn explicit(&self) -> &Explicit {
        self.view.storage.explicit().expect("a `Usm` is made with explicit memory")
    }
}

// SAFETY: the view is memory of `T` with this layout, and `launch` binds it as that.
unsafe impl<T: Element, const D: usize> MemoryHandle for Usm<T, D> {
    type Element = T;
    type Layout = Layout<D>;

    fn share(&self) -> (SharedHandle, Layout<D>) {
        (Arc::clone(&self.view) as SharedHandle, self.view.layout())
    }
}

impl<T, const D: usize> Clone for Usm<T, D> {
    fn clone(&self) -> Self {
        Self { view: Arc::clone(&self.view), queue: self.queue.clone(), marker: PhantomData }
    }
}

impl<T, const D: usize> fmt::Debug for Usm<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Usm")
            .field("element", &std::any::type_name::<T>())
            .field("shape", &self.view.shape::<D>())
            .field("kind", &self.explicit().kind)
            .field("context", self.queue.context())
            .finish()
    }
}
