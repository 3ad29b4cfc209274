//! The places of the elements of arrays, slices and memories.

use syclone_ir::BinaryOp;

use super::{Bytes, Place, Root, common_alignment, gcd};
use crate::data::Type;
use crate::lower::builder::Scalar;
use crate::lower::choice::Choice;
use crate::lower::value::Memory;
use crate::lower::{Flow, Lowering, gather};

impl Lowering {
    /// The element of an array, with no check.
    pub(in crate::lower) fn element(&mut self, array: &Place, index: Scalar) -> Flow<Place> {
        let Type::Array(_, len) = array.ty else { return self.unsupported("indexing this") };
        self.advance(&array.part(0), index, Some(len as u64))
    }

    /// The element that lies `index` after `first`, of `len` if that is a constant.
    pub(in crate::lower) fn advance(
        &mut self,
        first: &Place,
        index: Scalar,
        len: Option<u64>,
    ) -> Flow<Place> {
        let bytes = match &first.root {
            Root::Chosen(choice) => {
                let options = choice.options.iter().map(|option| self.advance(option, index, len));
                return Ok(Place::chosen(Choice {
                    selector: choice.selector,
                    options: gather(options)?,
                }));
            }
            Root::Mirrored(both) => {
                let copy = self.advance(&both[0], index, len)?;
                return Ok(Place::mirrored(copy, self.advance(&both[1], index, len)?));
            }
            Root::Vars(_) | Root::Tag(..) => return self.unsupported("indexing this"),
            // An item has one element of a fused temporary, whatever the index.
            Root::Bytes(bytes)
                if bytes.borrow.is_some() && self.fusion.is_variable(bytes.memory) =>
            {
                return Ok(first.clone());
            }
            Root::Bytes(bytes) => *bytes,
        };
        let stride = bytes.stride(&first.ty);
        // An offset has 32 bits, and must lie within a private array even in code that never runs.
        let is_near = |at: u64| match bytes.borrow {
            Some(_) => u128::from(at) * (stride as u128) + (bytes.offset as u128) < 1 << 20,
            None => at == 0 || Some(at) < len,
        };
        let bytes = if let Some(at) = self.ir.known(index).filter(|&at| is_near(at)) {
            Bytes { offset: bytes.offset + at as usize * stride, ..bytes }
        } else {
            let index = match bytes.index {
                None => (index, stride),
                Some((outer, outer_stride)) => {
                    let unit = gcd(outer_stride, stride).max(1);
                    let scale = self.ir.usize(outer_stride / unit);
                    let inner = self.ir.with(BinaryOp::Mul, index, (stride / unit) as i64);
                    (self.ir.scale_add(outer, scale, inner), unit)
                }
            };
            Bytes { index: Some(index), align: common_alignment(bytes.align, stride), ..bytes }
        };
        Ok(Place::new(first.ty.clone(), Root::Bytes(bytes)).holding(first.contents))
    }

    /// The indices that make a [general form](Place::general_form) name `place`, if any do.
    pub(in crate::lower) fn indices_in(
        &mut self,
        form: &Place,
        place: &Place,
    ) -> Option<Vec<Scalar>> {
        let (form, own) = match (&form.root, &place.root) {
            _ if form.ty != place.ty || form.contents < place.contents => return None,
            (Root::Vars(form), Root::Vars(own)) => return (form == own).then(Vec::new),
            (Root::Bytes(form), Root::Bytes(own)) => (form, own),
            _ => return None,
        };
        let ((_, unit), offset) = (form.index?, own.offset);
        let (index, stride) = own.index.unwrap_or_else(|| (self.ir.usize(0), 0));
        let is_covered = match (form.borrow, own.borrow) {
            (Some(first), Some(later)) => first.covers(later),
            (first, later) => first == later,
        };
        let fits = (stride % unit, offset % unit) == (0, 0)
            && common_alignment(own.align, offset) >= form.align;
        (form.memory == own.memory && is_covered && fits).then(|| {
            let (scale, rest) = (self.ir.usize(stride / unit), self.ir.usize(offset / unit));
            vec![self.ir.scale_add(index, scale, rest)]
        })
    }

    /// The element of a memory, after a check of each index.
    pub(in crate::lower) fn memory_element(&mut self, memory: &Memory, index: &[Scalar]) -> Place {
        for (index, len) in index.iter().zip(&memory.shape) {
            self.check_index(*index, *len);
        }
        self.unchecked_element(memory, index)
    }

    pub(in crate::lower) fn unchecked_element(
        &mut self,
        memory: &Memory,
        index: &[Scalar],
    ) -> Place {
        if self.fusion.is_variable(memory.id) {
            return Place::at_start(memory.element.clone(), memory.id);
        }
        let last = index[index.len() - 1];
        let linear = index
            .iter()
            .zip(&memory.pitches)
            .fold(last, |sum, (index, pitch)| self.ir.scale_add(*index, *pitch, sum));
        let (ty, index) = (memory.element.clone(), Some((linear, memory.element.bytes())));
        let bytes = Bytes { index, ..Bytes::start(memory.id, ty.align()) };
        Place::new(ty, Root::Bytes(bytes))
    }
}
