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

    /// Makes a function, an `impl`, a trait or a `macro_rules` callable from kernels, in any crate. It stays
    /// callable on the host. On an inline module it marks each of those inside.
    ///
    /// | Form | Meaning |
    /// |---|---|
    /// | `#[device]` above a `derive` | Kernels can use the derived `Clone`, `Default` and comparisons. |
    /// | `#[device(foreign)]` on an `impl` | Its functions stand in for another crate's of the same names. |
    /// | `#[device(unsafe(foreign))]` on a struct | The type of that name is these fields, laid out as in C. |
    ///
    /// ```
    /// # use syclone::prelude::*;
    /// #[device]
    /// fn dot(a: &[f32], b: &[f32]) -> f32 {
    ///     a.iter().zip(b).map(|(a, b)| a * b).sum()
    /// }
    ///
    /// let (x, norm) = (Buffer::from_vec(vec![3.0, 4.0]), Buffer::zeros(1));
    /// Queue::new()?.parallel_for(1, kernel!(|i| norm[i] = dot(&x[..], &x[..])))?;
    /// assert_eq!(norm.to_vec()?, [dot(&[3.0, 4.0], &[3.0, 4.0])]);
    /// # Ok::<(), syclone::Error>(())
    /// ```
    ///
    pub use syclone_macros::device;

    /// Lets kernels build and hold a struct or an enum. They can capture it too if it holds no reference, and
    /// buffers can hold it if it is `Copy`, their elements are its fields, and an enum has an integer `repr`.
    ///
    /// ```
    /// # use syclone::prelude::*;
    /// #[derive(Clone, Copy, DeviceType)]
    /// struct Body {
    ///     position: f32,
    ///     speed: f32,
    /// }
    ///
    /// let bodies = Buffer::from_vec(vec![Body { position: 1.0, speed: 2.0 }]);
    /// Queue::new()?.parallel_for(1, kernel!(|i| bodies[i].position += bodies[i].speed))?;
    /// assert_eq!(bodies.to_vec()?[0].position, 3.0);
    /// # Ok::<(), syclone::Error>(())
    /// ```
    ///
    pub use syclone_macros::DeviceType;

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
