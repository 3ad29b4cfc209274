//! A SYCL-style kernel runtime for stable Rust. Closures run as vector code on the CPU, or on a GPU
//! through CUDA, Level Zero, Vulkan or OpenCL.
//!
//! ```
//! use syclone::prelude::*;
//!
//! let queue = Queue::new()?;
//! let squares = Buffer::<u32>::zeros(100);
//! queue.parallel_for(100, kernel!(|i| squares[i] = (i * i) as u32))?;
//! assert_eq!(squares.to_vec()?[9], 81);
//! # Ok::<(), syclone::Error>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | Pick a device and submit to it | [`Device`], [`Queue`], [`Handler`], [`Event`] |
//! | Hold data | [`Buffer`], [`Usm`], [`DeviceType`](derive@DeviceType) |
//! | Use slices and vectors where they are | [`Queue::run`], [`scope`] |
//! | Write kernels | [`kernel!`], [`macro@device`], [`Accessor`] |
//! | Work in groups | [`NdRange`], [`NdItem`], [`Local`], [`Group`] |
//! | Repeat commands, and have their kernels fused | [`Queue::record`], [`Graph`] |
//! | Reduce, scan, sort and draw random numbers | [`ops`], [`algorithms`], [`random`] |
//!
//! A kernel means what the same Rust means in a release build, and what cannot be translated is
//! refused at its line. The `docs` folder of this package has a guide and the reference.

// The macros' output names this crate, also where this crate uses them.
extern crate self as syclone;

pub mod algorithms;
pub mod random;
pub mod testing;

#[doc(hidden)]
pub use syclone_lang::__private;
pub use syclone_lang::{Borrows, HostData, HostDataMut, Owns, ops};
pub use syclone_runtime::{
    Backend, CacheStats, Destination, DeviceInfo, DeviceKind, Download, DriverStatus, Error,
    ErrorKind, Graph, HostArgs, HostGuard, HostOwned, HostView, Operand, Profile, QueueBuilder,
    Ranges, Scope, Source, SourceLocation, scope,
};

#[doc(inline)]
pub use self::prelude::*;

/// What most programs need: `use syclone::prelude::*;`.
pub mod prelude {
    pub use syclone_lang::{
        Accessor, AtomicElement, DeviceType, Element, Float, Group, Int, Kernel, Launch, Load,
        Local, NdItem, NdRange, Reduce, ReduceOp, Reducer, Scalar, Shape, Store, SubGroup, fence,
        kernel,
    };
    pub use syclone_macros::{DeviceType, device};
    pub use syclone_runtime::{Buffer, Context, Device, Event, Handler, Queue, Usm};
}

/// What an accessor lets a command do.
pub mod mode {
    pub use syclone_lang::mode::{Atomic, Mode, Read, ReadWrite, Readable, Writable, Write};
}

/// Kernels built ahead of time, foreign kernels, and the drivers' own handles.
pub mod interop {
    pub use syclone_runtime::NativeHandles;
    pub use syclone_runtime::interop::*;
}

/// Runs the manual's code as tests.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($name:ident $path:literal)*) => {$(
            #[doc = include_str!($path)]
            mod $name {}
        )*};
    }

    pages! {
        readme "../README.md"
        guide "../docs/guide.md"
        debugging "../docs/debugging.md"
        graphs "../docs/graphs.md"
        language "../docs/language.md"
        library "../docs/library.md"
        runtime "../docs/runtime.md"
    }
}
