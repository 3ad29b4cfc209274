//! Boxes of elements, and the strided bytes that they occupy.
//!
//! Axes are in users' row-major order, padded at the end with extents of one.

mod map;

use std::ops::Range;

pub(crate) use self::map::RegionMap;

use syclone_backends::{Place, Rows};

/// Extents along each axis.
pub(crate) type Extent = [usize; 3];

pub(crate) fn padded(shape: &[usize]) -> Extent {
    std::array::from_fn(|axis| shape.get(axis).copied().unwrap_or(1))
}

/// The product of `extent`, if it fits.
pub(crate) fn element_count(extent: &[usize]) -> Option<usize> {
    if extent.contains(&0) {
        return Some(0);
    }
    extent.iter().try_fold(1usize, |count, &length| count.checked_mul(length))
}

/// A box of elements within a storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Region {
    pub start: [usize; 3],
    pub extent: Extent,
}

impl Region {
    pub fn whole(extent: Extent) -> Self {
        Self { start: [0; 3], extent }
    }

    pub fn along(&self, axis: usize) -> Range<usize> {
        self.start[axis]..self.start[axis] + self.extent[axis]
    }

    pub fn is_empty(&self) -> bool {
        self.extent.contains(&0)
    }

    pub fn contains(&self, other: &Self) -> bool {
        (0..3).all(|axis| {
            let (outer, inner) = (self.along(axis), other.along(axis));
            outer.start <= inner.start && inner.end <= outer.end
        })
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let start = [0, 1, 2].map(|axis| self.start[axis].max(other.start[axis]));
        let end = |axis| self.along(axis).end.min(other.along(axis).end);
        Self { start, extent: [0, 1, 2].map(|axis| end(axis).saturating_sub(start[axis])) }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        (0..3).all(|axis| {
            let (a, b) = (self.along(axis), other.along(axis));
            a.start.max(b.start) < a.end.min(b.end)
        })
    }
}

/// Where a region's bytes lie in its storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Window {
    pub offset: usize,
    /// Bytes from one index to the next along each axis. The last is the size of an element.
    pub strides: [usize; 3],
    pub extent: Extent,
}

impl Window {
    /// `region` of a row-major array, whose size in bytes fits a `usize`.
    pub fn new(shape: Extent, element: usize, region: Region) -> Self {
        if region.is_empty() {
            // The other axes of an empty array may multiply to anything.
            return Self { offset: 0, strides: [element; 3], extent: region.extent };
        }
        let strides = [shape[1] * shape[2] * element, shape[2] * element, element];
        let offset = (0..3).map(|axis| region.start[axis] * strides[axis]).sum();
        Self { offset, strides, extent: region.extent }
    }

    /// The same elements with no gaps, as in a `Vec`.
    pub fn packed(&self) -> Self {
        Self::new(self.extent, self.strides[2], Region::whole(self.extent))
    }
}

/// A copy between two windows of one extent, in as few rows as both allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Route {
    pub shape: Rows,
    pub from: Place<()>,
    pub to: Place<()>,
}

impl Route {
    /// `None` if there is no byte to copy.
    pub fn new(from: Window, to: Window) -> Option<Self> {
        if from.extent.contains(&0) || from.strides[2] == 0 {
            return None;
        }
        let mut route = Self {
            shape: Rows::contiguous(from.strides[2]),
            from: Place::at((), from.offset),
            to: Place::at((), to.offset),
        };
        for axis in (0..3).rev().filter(|&axis| from.extent[axis] > 1) {
            let (count, strides) = (from.extent[axis], (from.strides[axis], to.strides[axis]));
            if route.shape.rows > 1 {
                route.shape.slices = count;
                (route.from.slice_pitch, route.to.slice_pitch) = strides;
            } else if strides == (route.shape.bytes, route.shape.bytes) {
                route.shape.bytes *= count;
            } else {
                route.shape.rows = count;
                (route.from.row_pitch, route.to.row_pitch) = strides;
            }
        }
        Some(route)
    }

    pub fn source<B>(&self, base: B) -> Place<B> {
        self.from.map(|()| base)
    }

    pub fn target<B>(&self, base: B) -> Place<B> {
        self.to.map(|()| base)
    }

    pub fn bytes(&self) -> usize {
        self.shape.bytes * self.shape.rows * self.shape.slices
    }

    /// The source and target offset of each row.
    pub fn rows(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        self.from.row_offsets(self.shape).zip(self.to.row_offsets(self.shape))
    }
}

impl std::fmt::Display for Region {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let axes = (1..3).rfind(|&axis| self.along(axis) != (0..1)).unwrap_or(0);
        f.debug_list().entries((0..=axes).map(|axis| self.along(axis))).finish()
    }
}
