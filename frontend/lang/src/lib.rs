//! The kernel language of syclone: what a kernel can name, and its lowering to IR.
//!
//! Everything here has two meanings that must agree. As Rust, it runs on the `check` device through
//! a [`native::Machine`]. As syntax, with the types that rustc inferred, it is lowered to IR.
//!
//! The runtime meets this crate in [`launch`].

extern crate self as syclone;

mod data;
mod describe;
mod kernel;
mod library;
mod lower;
mod memory;
pub mod native;
mod program;
mod range;
mod reduce;

pub use data::{DeviceType, Element, Float, Int, Scalar};
pub use kernel::{Borrows, Kernel, Owns};
pub use memory::{Accessor, AtomicElement, HostData, HostDataMut, Load, Local, Store, fence, mode};
pub use range::{Group, Launch, NdItem, NdRange, Shape, SubGroup};
pub use reduce::{Reduce, ReduceOp, Reducer, ops};

/// Makes a [`Kernel`] of a closure.
///
/// It copies the values and clones the handles that the closure names, field paths such as `self.dt`
/// included. For `Queue::run` it also borrows slices and vectors. Options go before the closure:
///
/// | Option | Meaning |
/// |---|---|
/// | `name = "blur"` | Names the kernel in messages, symbols and dumps. |
/// | `fast_math` | Lets devices fuse and reorder float arithmetic, and estimate `f32` quotients, roots and elementary functions. |
/// | `unsafe(unchecked)` | Leaves out bounds checks: an index out of bounds is undefined behaviour. |
///
/// ```
/// # use syclone::prelude::*;
/// let (mut y, scale) = (vec![1.0f32, 2.0], 3.0);
/// Queue::new()?.run(y.len(), kernel!(name = "scale", |i| y[i] *= scale))?;
/// assert_eq!(y, [3.0, 6.0]);
/// # Ok::<(), syclone::Error>(())
/// ```
#[macro_export]
macro_rules! kernel {
    ($($closure:tt)*) => {
        $crate::__private::expand_kernel!($crate $($closure)*)
    };
}

/// What the runtime needs to turn a command group into launches.
///
/// For each submission, make an [`Invocation`](launch::Invocation) and take its
/// [`Arguments`](launch::Arguments). Their key finds the [`Program`](launch::Program), which is
/// compiled once, and which turns the arguments into a [`Plan`](launch::Plan).
pub mod launch {
    pub use crate::data::{bytes_of, constant_of};
    pub use crate::kernel::{
        Arguments, CapturedMemory, FieldHandle, FusedMemory, Invocation, KernelKey, MemoryHandle,
        MemorySource, SharedHandle,
    };
    pub use crate::memory::{
        Contiguous, ElementType, Indexed, Layout, Lend, Loans, Owner, Owners, Span, View,
    };
    pub use crate::program::{
        CompileError, FailureKind, Items, MemoryUse, Plan, Printed, Program, Step, StepArgument,
        Target, describe_panic,
    };
    pub use crate::range::{IndexSpace, describe_position};
    pub use crate::reduce::{OldValue, Reduction};
}

/// What the macros' output refers to. It changes without notice.
#[doc(hidden)]
pub mod __private {
    pub use syclone_macros::{device, expand_kernel, expect_mark, resume};

    pub use crate::__origin as origin;
    pub use crate::data::{
        DeviceType, Element, Flat, Form, Impl, Key, Origin, Outline, Repr, Trait, Type, Words,
        first_reason, offset_in_c,
    };
    pub use crate::describe::*;
    pub use crate::kernel::{
        BorrowedCapture, Brand, Bundle, Checks, FieldHandle, Fields, Options, Reply, Take,
        TakeChanged, kernel,
    };
    pub use crate::memory::{Copies, DeviceIndex, Lend, Loans};
    pub use crate::native::{Channel, print};
}
