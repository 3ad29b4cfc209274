//! The index space of a launch, and the one place where users' order becomes the devices'.

/// A dimension in device order: neighbours along [`Axis::X`] are neighbours in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "the names are the devices'")]
pub enum Axis {
    X,
    Y,
    Z,
}

impl Axis {
    /// Every axis, fastest first.
    pub const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];

    /// The axis of each index of a row-major shape: the last index is the fastest.
    #[inline]
    pub fn row_major(dimensions: usize) -> impl DoubleEndedIterator<Item = Self> {
        Self::ALL[..dimensions].iter().rev().copied()
    }

    /// Row-major extents in device order, padded with ones.
    #[inline]
    pub fn arrange(shape: &[usize]) -> [u64; 3] {
        let mut extents = [1; 3];
        for (axis, &extent) in Self::row_major(shape.len()).zip(shape) {
            extents[axis as usize] = extent as u64;
        }
        extents
    }
}

/// The work-items of one launch, in device order. Unused axes have an extent of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Geometry {
    /// The number of work-items along each axis.
    pub global: [u64; 3],
    /// The size of a work-group, which divides `global`. Present for [`Grid::Groups`] alone.
    ///
    /// [`Grid::Groups`]: crate::Grid::Groups
    pub local: Option<[u64; 3]>,
}
