//! Storage and addresses, where any pointer can be cast to any type.

use rspirv::spirv::{Decoration, Op, StorageClass};
use syclone_ir::Type;

use crate::memory::Pointer;
use crate::module::{Id, Module, ids};

/// An instruction has under 65,536 words, so longer tables are arrays of rows.
const TABLE_ROW: usize = 1 << 14;

/// The widest integer that an alignment allows. Arrays of it are aligned even where a driver
/// ignores the decoration.
pub(super) fn unit(align: u32) -> Type {
    match align {
        1 => Type::I8,
        2 => Type::I16,
        4 => Type::I32,
        _ => Type::I64,
    }
}

impl Module {
    /// Each work-item's own memory.
    pub(super) fn private(&mut self, bytes: u32, align: u32) -> Pointer {
        let element = self.scalar(unit(align));
        let pointee = self.array(element, bytes.div_ceil(unit(align).bytes()).max(1));
        let id = self.variable(pointee);
        self.builder.decorate(id, Decoration::Alignment, [align.into()]);
        Pointer { id, class: StorageClass::Function, pointee }
    }

    /// A work-group's memory that is no parameter.
    pub(super) fn local(&mut self, bytes: u32, align: u32) -> Pointer {
        let (class, element) = (StorageClass::Workgroup, self.scalar(unit(align)));
        let pointee = self.array(element, bytes.div_ceil(unit(align).bytes()));
        Pointer { id: self.global_variable(class, pointee, None), class, pointee }
    }

    /// A read-only table.
    pub(super) fn table(&mut self, bytes: &[u8], align: u32) -> Pointer {
        let unit = unit(align);
        let word =
            |chunk: &[u8]| chunk.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        let mut words: Vec<_> = bytes.chunks(unit.bytes() as usize).map(word).collect();
        let row_length = words.len().clamp(1, TABLE_ROW);
        words.resize(words.len().max(1).next_multiple_of(row_length), 0);

        let mut pointee = self.scalar(unit);
        let mut parts: Vec<_> = words.into_iter().map(|bits| self.int(unit, bits)).collect();
        loop {
            let length = parts.len().min(row_length);
            pointee = self.array(pointee, length as u32);
            let compose = |row: &[Id]| self.shared(Op::ConstantComposite, Some(pointee), ids(row));
            parts = parts.chunks(length).map(compose).collect();
            if parts.len() == 1 {
                break;
            }
        }

        let class = StorageClass::UniformConstant;
        let id = self.global_variable(class, pointee, Some(parts[0]));
        self.builder.decorate(id, Decoration::Constant, []);
        self.builder.decorate(id, Decoration::Alignment, [align.into()]);
        Pointer { id, class, pointee }
    }

    /// The same address, as a pointer to `ty`.
    pub(super) fn cast(&mut self, pointer: Pointer, ty: Type) -> Pointer {
        let pointee = self.scalar(ty);
        self.cast_to(pointer, pointee)
    }

    pub(super) fn cast_to(&mut self, pointer: Pointer, pointee: Id) -> Pointer {
        if pointee == pointer.pointee {
            return pointer;
        }
        let cast = self.pointer(pointer.class, pointee);
        Pointer { id: self.emit(Op::Bitcast, cast, ids(&[pointer.id])), pointee, ..pointer }
    }

    /// Moves a pointer by a number of its elements.
    pub(super) fn advance(&mut self, pointer: Pointer, elements: Id) -> Pointer {
        let ty = self.pointer(pointer.class, pointer.pointee);
        let id = self.emit(Op::InBoundsPtrAccessChain, ty, ids(&[pointer.id, elements]));
        Pointer { id, ..pointer }
    }

    /// The `ty` at byte `index * stride + offset`, where `index` is an `I64`.
    pub(super) fn element(
        &mut self,
        base: Pointer,
        ty: Type,
        index: Id,
        stride: u32,
        offset: u32,
    ) -> Pointer {
        // Counting in whole elements shows drivers' vectorisers that neighbours are contiguous.
        let step = if (stride | offset).is_multiple_of(ty.bytes()) { ty } else { Type::I8 };
        let mut steps = index;
        for (op, bytes, identity) in [(Op::IMul, stride, 1), (Op::IAdd, offset, 0)] {
            let amount = u64::from(bytes / step.bytes());
            if amount != identity {
                let amount = self.int(Type::I64, amount);
                steps = self.op(op, Type::I64, [steps, amount]);
            }
        }
        let base = self.cast(base, step);
        let element = self.advance(base, steps);
        self.cast(element, ty)
    }
}
