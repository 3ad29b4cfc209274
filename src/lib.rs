//! A SYCL-style kernel runtime for stable Rust.

// The macros' output names this crate, also where this crate uses them.
extern crate self as syclone;

pub mod algorithms;
pub mod random;
pub mod testing;

#[doc(hidden)]
pub use syclone_lang::__private;
pub use syclone_lang::ops;
pub use syclone_runtime::{
    Backend, CacheStats, Destination, DeviceInfo, DeviceKind, Download, Error, ErrorKind, HostArgs,
    HostGuard, HostOwned, HostView, Operand, Profile, QueueBuilder, Ranges, Source,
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
