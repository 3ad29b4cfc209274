//! What an accessor lets a command do.

/// The command only reads.
#[derive(Clone, Copy, Debug)]
pub struct Read;

/// The command writes.
#[derive(Clone, Copy, Debug)]
pub struct Write;

/// The command reads and writes.
#[derive(Clone, Copy, Debug)]
pub struct ReadWrite;

/// The kernel uses atomic operations.
#[derive(Clone, Copy, Debug)]
pub struct Atomic;

mod sealed {
    pub trait Sealed: Copy + Send + Sync + 'static {}

    impl Sealed for super::Read {}
    impl Sealed for super::Write {}
    impl Sealed for super::ReadWrite {}
    impl Sealed for super::Atomic {}
}

/// One of the four modes.
pub trait Mode: sealed::Sealed {}

impl<M: sealed::Sealed> Mode for M {}

/// A mode with plain loads: any but [`Atomic`].
pub trait Readable: Mode {}

impl Readable for Read {}
impl Readable for Write {}
impl Readable for ReadWrite {}

/// A mode with plain stores.
#[diagnostic::on_unimplemented(
    message = "cannot write through an accessor whose mode is `{Self}`",
    label = "this memory cannot be written",
    note = "make the accessor with `.write(cgh)` or `.read_write(cgh)`; a helper takes `impl Store`",
    note = "atomic memory is changed by methods, such as `a[i].store(v, Relaxed)`"
)]
pub trait Writable: Readable {}

impl Writable for Write {}
impl Writable for ReadWrite {}
