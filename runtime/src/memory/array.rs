//! `ndarray` arrays, in any memory order, to and from buffers.

use ndarray::{Array, ArrayBase, Data, Dim, Dimension};
use syclone_backends::HostBlock;
use syclone_lang::Element;

use super::buffer::Buffer;
use crate::error::{Error, Result};

/// Adopts the allocation of an array in standard layout, and copies any other.
impl<T: Element, const D: usize> From<Array<T, Dim<[usize; D]>>> for Buffer<T, D>
where
    Dim<[usize; D]>: Dimension,
{
    fn from(array: Array<T, Dim<[usize; D]>>) -> Self {
        if !array.is_standard_layout() {
            return Self::from(&array);
        }
        let (shape, length) = (shape_of(array.shape()), array.len());
        // An array that was sliced in place still owns the elements around it.
        let (mut elements, first) = array.into_raw_vec_and_offset();
        elements.drain(..first.unwrap_or(0));
        elements.truncate(length);
        Self::new(shape, Ok(size_of_val(&*elements)), Some(HostBlock::adopt(elements)))
    }
}

/// Copies an array or a view, so that `buffer[index]` is `array[index]`.
impl<T: Element, S: Data<Elem = T>, const D: usize> From<&ArrayBase<S, Dim<[usize; D]>>>
    for Buffer<T, D>
where
    Dim<[usize; D]>: Dimension,
{
    fn from(array: &ArrayBase<S, Dim<[usize; D]>>) -> Self {
        let mut elements = array.iter();
        Self::from_fn(shape_of::<D>(array.shape()), |_| *elements.next().expect("the shapes agree"))
    }
}

fn shape_of<const D: usize>(shape: &[usize]) -> [usize; D] {
    const { assert!(1 <= D && D <= 3, "buffers have one to three dimensions") };
    std::array::from_fn(|axis| shape[axis])
}

impl<T: Element, const D: usize> Buffer<T, D>
where
    Dim<[usize; D]>: Dimension,
{
    /// Waits for the data, and copies it to an array in standard layout.
    ///
    /// # Errors
    /// As for [`to_vec`](Self::to_vec).
    pub fn to_array(&self) -> Result<Array<T, Dim<[usize; D]>>> {
        let mut shape = Dim::<[usize; D]>::default();
        shape.as_array_view_mut().iter_mut().zip(self.shape()).for_each(|(axis, n)| *axis = n);
        Array::from_shape_vec(shape, self.to_vec()?).map_err(Error::invalid)
    }
}
