//! Values as the bytes and constants that a device is given.

use syclone_ir::Constant;

use super::{Element, Scalar, Words};

/// The value as it lies in memory, with zeros for its padding, which may be uninitialised.
pub fn bytes_of<T: Element>(value: &T) -> Vec<u8> {
    let (mut words, mut bytes) = (Words::new(), vec![0; size_of::<T>()]);
    value.flatten(&mut words);
    let mut words = words.iter();
    T::data_type().each_leaf(0, &mut |primitive, offset| {
        let length = primitive.stored().bytes() as usize;
        let word = words.next().expect("`flatten` gives a word for each primitive");
        bytes[offset..][..length].copy_from_slice(&word.to_le_bytes()[..length]);
    });
    bytes
}

/// The number as a constant of the IR.
pub fn constant_of<T: Scalar>(value: T) -> Constant {
    let (mut words, mut constant) = (Words::new(), None);
    value.flatten(&mut words);
    T::data_type().each_leaf(0, &mut |leaf, _| constant = Some(Constant::new(leaf.ir, words[0])));
    constant.expect("a scalar is one primitive")
}
