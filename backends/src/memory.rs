//! Allocations, and the parts of them that transfers name.

use std::any::Any;
use std::ptr::NonNull;

/// Who can reach an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryKind {
    /// The device alone.
    Device,
    /// The host and the device. It migrates between them.
    Shared,
    /// The host and the device. It stays on the host.
    Host,
}

/// A request for memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Allocation {
    /// Who can reach it.
    pub kind: MemoryKind,
    /// Never zero.
    pub bytes: usize,
    /// A power of two.
    pub align: usize,
}

/// An allocation. Dropping it frees it, without waiting for operations that use it.
pub trait Memory: Any + Send + Sync {
    /// Where the host can read and write it while no operation does: present for shared and host
    /// memory.
    fn host_pointer(&self) -> Option<NonNull<u8>>;

    /// The driver's name for it: a `VkBuffer`, a `cl_mem` for OpenCL device memory, and otherwise its address.
    fn native(&self) -> usize;
}

/// The shape of a strided block of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rows {
    /// Contiguous bytes in each row. Never zero.
    pub bytes: usize,
    /// Rows in each slice. Never zero.
    pub rows: usize,
    /// Slices. Never zero.
    pub slices: usize,
}

impl Rows {
    /// One run of bytes.
    pub const fn contiguous(bytes: usize) -> Self {
        Self { bytes, rows: 1, slices: 1 }
    }
}

/// Where a block of [`Rows`] lies in `base`. Rows do not overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place<B> {
    /// A memory of the stream's context, or a host pointer.
    pub base: B,
    /// Bytes before the first row.
    pub offset: usize,
    /// Bytes from one row to the next. Meaningless if there is one row.
    pub row_pitch: usize,
    /// Bytes from one slice to the next. Meaningless if there is one slice.
    pub slice_pitch: usize,
}

impl<B> Place<B> {
    /// The place of a contiguous block.
    pub const fn at(base: B, offset: usize) -> Self {
        Self { base, offset, row_pitch: 0, slice_pitch: 0 }
    }

    /// The same place in another base.
    pub fn map<C>(self, convert: impl FnOnce(B) -> C) -> Place<C> {
        let Self { base, offset, row_pitch, slice_pitch } = self;
        Place { base: convert(base), offset, row_pitch, slice_pitch }
    }

    /// Whether the rows of a block at this place follow one another with no gap.
    pub fn is_dense(&self, Rows { bytes, rows, slices }: Rows) -> bool {
        (rows == 1 || self.row_pitch == bytes) && (slices == 1 || self.slice_pitch == bytes * rows)
    }

    /// The offset in `base` of each row of a block at this place.
    pub fn row_offsets(&self, shape: Rows) -> impl Iterator<Item = usize> + use<B> {
        let Self { offset, row_pitch, slice_pitch, .. } = *self;
        (0..shape.slices).flat_map(move |slice| {
            (0..shape.rows).map(move |row| offset + slice * slice_pitch + row * row_pitch)
        })
    }
}
