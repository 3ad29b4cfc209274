//! The index spaces of launches, and what a work-item knows of them.

mod group;
mod item;

use syclone_ir::{Axis, Geometry, Grid};

pub use group::{Group, SubGroup};
pub use item::NdItem;

mod sealed {
    pub trait Sealed: Copy {}

    impl Sealed for usize {}
    impl<const D: usize> Sealed for [usize; D] {}
    impl<const D: usize> Sealed for super::NdRange<D> {}
}

/// Extents, or an index: `usize` for one dimension, and `[usize; D]` for any.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a shape or an index in {D} dimension(s)",
    note = "use a `usize` for one dimension, and `[usize; D]` for more: `grid[[row, column]]`"
)]
pub trait Shape<const D: usize>: sealed::Sealed {
    #[doc(hidden)]
    fn extents(self) -> [usize; D];

    #[doc(hidden)]
    fn from_extents(extents: [usize; D]) -> Self;
}

impl Shape<1> for usize {
    #[inline]
    fn extents(self) -> [usize; 1] {
        [self]
    }

    #[inline]
    fn from_extents([extent]: [usize; 1]) -> Self {
        extent
    }
}

impl<const D: usize> Shape<D> for [usize; D] {
    fn extents(self) -> [usize; D] {
        const { assert!(1 <= D && D <= 3, "shapes have one to three dimensions") };
        self
    }

    fn from_extents(extents: [usize; D]) -> Self {
        extents
    }
}

/// A range of work-items that is divided into work-groups.
///
/// ```
/// # use syclone::prelude::*;
/// let groups = Buffer::<usize>::zeros(4);
/// Queue::new()?.parallel_for(NdRange::new(4, 2), kernel!(|it| {
///     groups[it.global_linear_id()] = it.group_linear_id();
/// }))?;
/// assert_eq!(groups.to_vec()?, [0, 0, 1, 1]);
/// # Ok::<(), syclone::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NdRange<const D: usize> {
    global: [usize; D],
    local: [usize; D],
}

impl<const D: usize> NdRange<D> {
    /// `global` items in groups of `local`, which must divide it.
    pub fn new<S: Shape<D>>(global: S, local: S) -> Self {
        Self { global: global.extents(), local: local.extents() }
    }
}

/// The work-items of a launch, as the user gave them. Nothing has been validated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexSpace {
    /// Their extents, in device order. One may be zero.
    pub geometry: Geometry,
    /// Zero for a single task.
    pub dimensions: u8,
    /// Whether the kernel takes a `usize`, rather than an array of one.
    pub is_plain_index: bool,
}

impl IndexSpace {
    pub(crate) const SINGLE: Self = Self {
        geometry: Geometry { global: [1; 3], local: None },
        dimensions: 0,
        is_plain_index: false,
    };

    #[inline]
    fn new(global: &[usize], local: Option<&[usize]>) -> Self {
        let geometry = Geometry { global: Axis::arrange(global), local: local.map(Axis::arrange) };
        Self { geometry, dimensions: global.len() as u8, is_plain_index: false }
    }

    pub(crate) fn grid(&self) -> Grid {
        let dimensions = self.dimensions.max(1);
        match self.geometry.local {
            Some(_) => Grid::Groups { dimensions, size: None },
            None => Grid::Range { dimensions },
        }
    }

    /// A position or extent in device order, as the user writes it.
    pub fn row_major(&self, position: [u64; 3]) -> Vec<u64> {
        Axis::row_major(self.dimensions.into()).map(|axis| position[axis as usize]).collect()
    }
}

/// A row-major position, as users write an index.
pub fn describe_position(position: &[u64]) -> String {
    match position {
        [index] => index.to_string(),
        _ => format!("{position:?}"),
    }
}

fn to_row_major<const D: usize>(position: [u64; 3]) -> [usize; D] {
    let mut index = [0; D];
    for (index, axis) in index.iter_mut().zip(Axis::row_major(D)) {
        *index = position[axis as usize] as usize;
    }
    index
}

/// What `parallel_for` runs over: `usize`, `[usize; D]` or [`NdRange`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a range of work-items",
    note = "use a `usize`, a `[usize; D]` or an `NdRange`"
)]
pub trait Launch: sealed::Sealed {
    /// The kernel's parameter: `usize`, `[usize; D]` or [`NdItem`].
    type Item: 'static;

    #[doc(hidden)]
    fn space(self) -> IndexSpace;

    /// The item at a global id in device order.
    #[doc(hidden)]
    fn item(geometry: &Geometry, id: [u64; 3]) -> Self::Item;
}

impl Launch for usize {
    type Item = usize;

    #[inline]
    fn space(self) -> IndexSpace {
        IndexSpace { is_plain_index: true, ..IndexSpace::new(&[self], None) }
    }

    fn item(_: &Geometry, id: [u64; 3]) -> usize {
        usize::from_extents(to_row_major(id))
    }
}

impl<const D: usize> Launch for [usize; D] {
    type Item = [usize; D];

    fn space(self) -> IndexSpace {
        IndexSpace::new(&self.extents(), None)
    }

    fn item(_: &Geometry, id: [u64; 3]) -> [usize; D] {
        to_row_major(id)
    }
}

impl<const D: usize> Launch for NdRange<D> {
    type Item = NdItem<D>;

    fn space(self) -> IndexSpace {
        IndexSpace::new(&self.global, Some(&self.local))
    }

    fn item(geometry: &Geometry, id: [u64; 3]) -> NdItem<D> {
        let local = to_row_major(geometry.local.unwrap_or([1; 3]));
        NdItem::new(NdRange { global: to_row_major(geometry.global), local }, to_row_major(id))
    }
}
