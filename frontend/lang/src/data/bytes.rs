//! Values as the bytes and constants that a device is given.

use syclone_ir::Constant;

use super::{Element, Scalar, Type, Words};

/// The value as it lies in memory, with zeros for its padding, which may be uninitialised.
pub fn bytes_of<T: Element>(value: &T) -> Vec<u8> {
    let mut words = Words::new();
    value.flatten(&mut words);
    T::data_type().encode(&words)
}

impl Type {
    /// The bytes of the value that flattens to `words`. Missing words count as zero.
    pub(crate) fn encode(&self, words: &[u64]) -> Vec<u8> {
        let mut bytes = vec![0; self.bytes()];
        self.add_bits(&mut words.iter().copied(), &mut bytes);
        bytes
    }

    /// An enum's variants may overlap, and the idle ones are zeros. So no bit is ever cleared.
    fn add_bits(&self, words: &mut dyn Iterator<Item = u64>, bytes: &mut [u8]) {
        match self {
            Self::Primitive(_) => {
                let word = words.next().unwrap_or(0).to_le_bytes();
                bytes[..self.bytes()].iter_mut().zip(word).for_each(|(byte, bits)| *byte |= bits);
            }
            Self::Array(element, len) => {
                (0..*len)
                    .for_each(|at| element.add_bits(words, &mut bytes[at * element.bytes()..]));
            }
            _ => {
                if let Some(tags) = self.tags() {
                    let bits = tags.bits[words.next().unwrap_or(0) as usize];
                    Self::Primitive(tags.ty).add_bits(&mut std::iter::once(bits), bytes);
                }
                for field in &self.fields()[usize::from(self.tags().is_some())..] {
                    field.ty.add_bits(words, &mut bytes[field.offset..]);
                }
            }
        }
    }
}

/// The number as a constant of the IR.
pub fn constant_of<T: Scalar>(value: T) -> Constant {
    let (mut words, mut constant) = (Words::new(), None);
    value.flatten(&mut words);
    T::data_type().each_leaf(&mut |leaf| constant = Some(Constant::new(leaf.ir, words[0])));
    constant.expect("a scalar is one primitive")
}
