//! The drivers' own queues and pointers, for libraries such as cuBLAS or a GPU-aware MPI.

use syclone_backends::{Backend, MemoryKind, NativeHandles};
use syclone_lang::{Element, Shape};

use crate::error::{Error, Result, refuse_forked_child};
use crate::handler::{Handler, Operand, Task};
use crate::memory::Usm;
use crate::queue::Queue;
use crate::schedule::{Access, Action, Mode, Owner, Work, array_bytes};

/// Stands for a memory of a command group, until [`NativeScope::memory`] can tell where it is.
#[derive(Clone, Copy, Debug)]
pub struct NativeToken(usize);

/// Where a view's first element lies on the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NativeMemory {
    /// The allocation: a `VkBuffer`, a `cl_mem` for OpenCL device memory, and otherwise its address.
    pub handle: usize,
    /// Bytes from the start of the allocation.
    pub offset: usize,
}

/// What a [`native_command`] may use, until it returns.
#[derive(Debug)]
pub struct NativeScope {
    backend: Backend,
    handles: NativeHandles,
    memories: Vec<NativeMemory>,
}

impl NativeScope {
    /// Whose handles these are.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// The device, context and queue. They are zero on `host` and `check`.
    pub fn handles(&self) -> NativeHandles {
        self.handles
    }

    /// Where a memory of this group lies.
    ///
    /// # Panics
    /// It may, for a token of another group.
    pub fn memory(&self, token: NativeToken) -> NativeMemory {
        self.memories[token.0]
    }
}

/// Declares an accessor or a `&Usm` for the group's [`native_command`].
pub fn native_token<'g, T: Element, const D: usize>(
    cgh: &Handler<'g>,
    memory: impl Operand<'g, T, D>,
) -> NativeToken {
    // After an error the group is refused, and its tokens name nothing.
    NativeToken(cgh.record(cgh.operand(memory, Mode::ReadWrite)).unwrap_or(usize::MAX))
}

/// Makes `calls` the group's command. They append work to the driver's in-order queue, after the
/// group's dependencies, and the command ends when that work has. `host` and `check` have no such
/// queue: there the calls run as a host task, and do the work themselves. On `vulkan` they record commands
/// in a command buffer, and put their own barriers between those.
///
/// The calls may run on any thread, before or after `submit` returns. A panic in them is a
/// `HostTaskPanic`.
///
/// # Safety
/// The calls and their work use only this group's tokens, each as its accessor's mode allows, store
/// only valid elements, and touch them only in the order of the driver's queue. They neither
/// destroy the handles nor wait for a syclone command.
#[track_caller]
pub unsafe fn native_command(cgh: &Handler<'_>, calls: impl FnOnce(&NativeScope) + Send + 'static) {
    cgh.mark_as_errand();
    cgh.set_task(Task::Native(Box::new(|queue, accesses| native_work(calls, queue, accesses))));
}

fn native_work(
    calls: impl FnOnce(&NativeScope) + Send + 'static,
    queue: &Queue,
    accesses: &[Access],
) -> Work {
    let locate = |access: &Access| NativeMemory {
        handle: access.memory().native(),
        offset: access.window().offset,
    };
    let (backend, memories) = (queue.device().backend(), accesses.iter().map(locate).collect());
    let calls = move |handles| calls(&NativeScope { backend, handles, memories });
    if queue.context().borrows_host() {
        Work::Host(Some(Box::new(|| calls(NativeHandles::default()))))
    } else {
        Work::Stream(Action::native(Box::new(calls)))
    }
}

/// Names a foreign allocation as device memory of the queue's context. `owner` is dropped once the
/// last clone and the last command have let go of it, so its `Drop` can free the allocation.
///
/// # Errors
/// `InvalidArgument` if the handle is null or the size overflows.
///
/// # Safety
/// `handle` is as in [`NativeMemory`]: an allocation of this context, aligned for `T`, that holds
/// `shape` valid elements and stays alive as long as `owner`. Nothing else uses it while a command or
/// a transfer does, and it overlaps no other memory that syclone knows. A `VkBuffer` is bound, and its usage
/// has `SHADER_DEVICE_ADDRESS`, `TRANSFER_SRC` and `TRANSFER_DST`.
pub unsafe fn adopt<T: Element, const D: usize>(
    queue: &Queue,
    handle: usize,
    shape: impl Shape<D>,
    owner: impl Send + 'static,
) -> Result<Usm<T, D>> {
    let (context, shape) = (queue.context(), shape.extents());
    refuse_forked_child()?;
    if handle == 0 {
        return Err(Error::invalid("cannot adopt a null allocation"));
    }
    // SAFETY: the caller's promise.
    let block = unsafe { context.adopt(handle, array_bytes::<T>(&shape)?)? };
    Usm::new(queue, MemoryKind::Device, shape, block, Owner::Users(Box::new(owner)))
}
