//! Kernels as values: a closure's code with what it captured.

mod bundle;
mod capture;
mod indirect;
mod invocation;
mod loan;
mod nest;
mod site;
mod take;

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

pub use bundle::{Bundle, FieldHandle, Fields};
pub(crate) use capture::Captured;
pub use capture::{MemoryHandle, SharedHandle};
pub(crate) use invocation::Exchange;
pub use invocation::{Arguments, CapturedMemory, FusedMemory, Invocation, KernelKey, MemorySource};
pub use loan::{
    AsBorrowed, BorrowedCapture, Borrows, Complete, Loan, OtherCapture, Owns, WrittenAccessor,
    WrittenData, WrittenHandle,
};
pub(crate) use nest::Nest;
pub(crate) use site::KernelSource;
pub use site::{Checks, Options, Reply, kernel};
pub use take::{Brand, Take, TakeChanged};

use crate::memory::Span;

/// A closure that devices can run, from `I` to `O`. `kernel!` makes it.
///
/// `'g` is the command group whose accessors it holds, or the lifetime of the data that it
/// [borrows](Borrows), or `'static` if it has neither.
///
/// ```
/// # use syclone::prelude::*;
/// let (square, x) = (kernel!(|v: u32| v * v), Buffer::from_vec(vec![2, 3]));
/// Queue::new()?.parallel_for(2, kernel!(|i| x[i] = square.call(x[i])))?;
/// assert_eq!(x.to_vec()?, [4, 9]);
/// # Ok::<(), syclone::Error>(())
/// ```
pub struct Kernel<'g, I, O = (), H = Owns> {
    pub(crate) closure: Arc<dyn Closure>,
    marker: PhantomData<(&'g (), Signature<I, O>, H)>,
}

type Signature<I, O> = fn(I, O) -> (I, O);

/// A kernel of any signature.
pub(crate) trait Closure: Send + Sync {
    /// Appends its identity and its captures.
    fn collect<'a>(&'a self, arguments: &mut Arguments<'a>);

    /// Itself, and the kernels in it.
    fn nest(&self) -> Nest;

    /// What it borrows.
    fn loans(&self) -> Vec<&Loan>;

    /// Its code, with no captures.
    fn describe_code(&self) -> KernelSource;

    /// Its code, and the types of its captures.
    fn describe(&self) -> KernelSource;

    /// Runs the native body on a [`Frame`] of its signature.
    fn call(&self, frame: &mut dyn Any);
}

/// The argument of a native call, and then its result.
struct Frame<I, O> {
    input: Option<I>,
    output: Option<O>,
}

fn call_closure<I: 'static, O: 'static>(closure: &dyn Closure, input: I) -> O {
    let mut frame = Frame { input: Some(input), output: None };
    closure.call(&mut frame);
    frame.output.expect("a kernel is called with its own signature")
}

impl<I: 'static, O: 'static> Kernel<'_, I, O> {
    /// Runs the closure, inside another kernel or on the host. Several parameters are one tuple.
    ///
    /// # Panics
    /// On the host, if it touches a buffer.
    pub fn call(&self, input: I) -> O {
        call_closure(&*self.closure, input)
    }
}

impl<I, O, H> Kernel<'_, I, O, H> {
    /// Has `lend` make a buffer of each span that it borrows.
    ///
    /// # Safety
    /// Each handle is dense memory of its span's element and shape. Nothing touches a span once this
    /// kernel's lifetime has ended, and only a mutable one is written.
    #[doc(hidden)]
    pub unsafe fn with_buffers(
        self,
        mut lend: impl FnMut(Span) -> SharedHandle,
    ) -> Kernel<'static, I, O> {
        for loan in self.closure.loans() {
            loan.handle.get_or_init(|| lend(loan.span));
        }
        Kernel { closure: self.closure, marker: PhantomData }
    }
}

impl<I, O> Clone for Kernel<'_, I, O> {
    fn clone(&self) -> Self {
        Self { closure: Arc::clone(&self.closure), marker: PhantomData }
    }
}

impl<I, O, H> fmt::Debug for Kernel<'_, I, O, H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel").finish_non_exhaustive()
    }
}
