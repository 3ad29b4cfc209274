//! Kernels over the user's own slices and arrays.

use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use syclone_lang::launch::{Layout, SharedHandle, Span};
use syclone_lang::{HostData, HostDataMut, Kernel, Launch};

use crate::error::Result;
use crate::memory::{Buffer, Lease};
use crate::queue::Queue;
use crate::recorder::unrepeatable;
use crate::schedule::View;

/// Lends data that outlives `'env` to devices. See [`scope`].
pub struct Scope<'env> {
    leases: RefCell<Vec<Lease>>,
    /// Invariant, or data with a shorter life could be lent.
    marker: PhantomData<fn(&'env ()) -> &'env ()>,
}

/// Lends slices and arrays as buffers for several commands, so that a GPU moves each of them once.
///
/// At its end, also by a panic, it waits for the commands that use them and brings back what they wrote.
/// A handle that is kept longer gives `InvalidArgument`.
///
/// ```
/// # use syclone::prelude::*;
/// let (queue, mut data) = (syclone::Queue::new()?, [1u32, 2, 3]);
/// syclone::scope(|scope| {
///     let lent = scope.lend_mut(&mut data);
///     queue.parallel_for(3, kernel!(|i| lent[i] *= 10))?;
///     queue.parallel_for(3, kernel!(|i| lent[i] += 1))?;
///     Ok(())
/// })?;
/// assert_eq!(data, [11, 21, 31]);
/// # Ok::<(), syclone::Error>(())
/// ```
///
/// # Errors
/// The closure's, or else the failure of a command that could have written the data, which is then valid
/// but unspecified. `Deadlock` if a command on the data waits for this thread; that command is cancelled.
pub fn scope<'env, R>(body: impl FnOnce(&Scope<'env>) -> Result<R>) -> Result<R> {
    let scope = Scope { leases: RefCell::default(), marker: PhantomData };
    let result = body(&scope);
    let ended = scope.end();
    result.and_then(|value| ended.map(|()| value))
}

impl<'env> Scope<'env> {
    /// A buffer that commands can read. It has no guards or host tasks, as those could outlive the loan;
    /// `to_vec` works.
    pub fn lend<H, const D: usize>(&self, data: &'env H) -> Buffer<H::Element, D>
    where
        H: HostData<Layout = Layout<D>> + ?Sized,
    {
        // SAFETY: the span is of that type and rank, and is borrowed for `'env`.
        unsafe { Buffer::of_view(self.lease(data.span())) }
    }

    /// As [`lend`](Self::lend), for a buffer that they can also write.
    pub fn lend_mut<H, const D: usize>(&self, data: &'env mut H) -> Buffer<H::Element, D>
    where
        H: HostDataMut<Layout = Layout<D>> + ?Sized,
    {
        // SAFETY: as in `lend`.
        unsafe { Buffer::of_view(self.lease(data.span_mut())) }
    }

    /// # Safety
    /// The span is borrowed until `scope` returns.
    unsafe fn lease(&self, span: Span) -> Arc<View> {
        // SAFETY: only `scope` owns a `Scope`, and it ends every lease however it returns.
        let lease = unsafe { Lease::new(span) };
        let view = Arc::clone(&lease.view);
        self.leases.borrow_mut().push(lease);
        view
    }

    fn end(&self) -> Result<()> {
        let outcomes = Vec::from_iter(self.leases.take().into_iter().map(Lease::end));
        outcomes.into_iter().collect()
    }
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        // Leases are left only by a panic, which says more than their errors would.
        let _ = self.end();
    }
}

impl fmt::Debug for Scope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}

impl Queue {
    /// Runs the kernel once for each item of a range, and waits for it. So the kernel may also borrow
    /// slices, vectors and arrays, as a closure would.
    ///
    /// `host` works on them in place. Other devices get a copy, and send back those that are written.
    ///
    /// ```
    /// # use syclone::prelude::*;
    /// let (x, mut y) = (vec![1.0f32, 2.0], vec![10.0f32; 2]);
    /// syclone::Queue::new()?.run(y.len(), kernel!(|i| y[i] += 2.0 * x[i]))?;
    /// assert_eq!(y, [12.0, 14.0]);
    /// # Ok::<(), syclone::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`submit`](Self::submit), or the kernel's failure, after which the data that it writes is
    /// valid but unspecified. `InvalidArgument` if the queue is [recording](Self::record).
    pub fn run<R: Launch, H>(&self, range: R, kernel: Kernel<'_, R::Item, (), H>) -> Result<()> {
        if self.recorder().is_some() {
            return Err(unrepeatable("`run`, which waits,"));
        }
        scope(|scope| {
            // SAFETY: the kernel's lifetime lasts this call. Each lease has its span's type and shape, and
            // refuses writes unless the span is mutable.
            let kernel = unsafe { kernel.with_buffers(|span| scope.lease(span) as SharedHandle) };
            self.parallel_for(range, kernel)?.wait()
        })
    }
}
