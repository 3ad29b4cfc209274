//! Storage, addresses, atomics and barriers.

use rspirv::dr::Operand;
use rspirv::spirv::{
    Capability, Decoration, MemoryAccess, MemorySemantics, Op, Scope, StorageClass,
};
use syclone_ir::{BinaryOp, Ordered, Ordering, Type};

use crate::module::{Id, Module, ids};

/// An instruction has under 65,536 words, so longer tables are arrays of rows.
const TABLE_ROW: usize = 1 << 14;

/// A pointer, with what its type says.
#[derive(Clone, Copy)]
pub(crate) struct Pointer {
    pub(crate) id: Id,
    pub(crate) class: StorageClass,
    pub(crate) pointee: Id,
}

/// The widest integer that an alignment allows. Arrays of it are aligned even where a driver
/// ignores the decoration.
pub(crate) fn unit(align: u32) -> Type {
    match align {
        1 => Type::I8,
        2 => Type::I16,
        4 => Type::I32,
        _ => Type::I64,
    }
}

/// The operands of an aligned load or store.
fn access(operands: &[Id], flags: MemoryAccess, bytes: u32) -> Vec<Operand> {
    [ids(operands), vec![(flags | MemoryAccess::ALIGNED).into(), bytes.into()]].concat()
}

impl Module {
    /// Each work-item's own memory.
    pub(crate) fn private(&mut self, bytes: u32, align: u32) -> Pointer {
        let element = self.scalar(unit(align));
        let pointee = self.array(element, bytes.div_ceil(unit(align).bytes()).max(1));
        let id = self.variable(pointee);
        self.builder.decorate(id, Decoration::Alignment, [align.into()]);
        Pointer { id, class: StorageClass::Function, pointee }
    }

    /// A work-group's memory that is no parameter.
    pub(crate) fn local(&mut self, bytes: u32, align: u32) -> Pointer {
        let (class, element) = (StorageClass::Workgroup, self.scalar(unit(align)));
        let pointee = self.array(element, bytes.div_ceil(unit(align).bytes()));
        Pointer { id: self.global_variable(class, pointee, None), class, pointee }
    }

    /// A read-only table.
    pub(crate) fn table(&mut self, bytes: &[u8], align: u32) -> Pointer {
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
    pub(crate) fn cast(&mut self, pointer: Pointer, ty: Type) -> Pointer {
        let pointee = self.scalar(ty);
        self.cast_to(pointer, pointee)
    }

    fn cast_to(&mut self, pointer: Pointer, pointee: Id) -> Pointer {
        if pointee == pointer.pointee {
            return pointer;
        }
        let cast = self.pointer(pointer.class, pointee);
        Pointer { id: self.emit(Op::Bitcast, cast, ids(&[pointer.id])), pointee, ..pointer }
    }

    /// Moves a pointer by a number of its elements.
    pub(crate) fn advance(&mut self, pointer: Pointer, elements: Id) -> Pointer {
        let ty = self.pointer(pointer.class, pointer.pointee);
        let id = self.emit(Op::InBoundsPtrAccessChain, ty, ids(&[pointer.id, elements]));
        Pointer { id, ..pointer }
    }

    /// The `ty` at byte `index * stride + offset`, where `index` is an `I64`.
    pub(crate) fn element(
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

    pub(crate) fn load(&mut self, from: Pointer, ty: Type, flags: MemoryAccess) -> Id {
        self.emit(Op::Load, from.pointee, access(&[from.id], flags, ty.bytes()))
    }

    pub(crate) fn store(&mut self, to: Pointer, ty: Type, value: Id) {
        self.effect_with(Op::Store, access(&[to.id, value], MemoryAccess::NONE, ty.bytes()));
    }

    /// `first` as a pointer to a vector of `count` of what it points to.
    fn vector_at(&mut self, first: Pointer, count: u32) -> Pointer {
        let vector =
            self.shared(Op::TypeVector, None, vec![Operand::IdRef(first.pointee), count.into()]);
        self.cast_to(first, vector)
    }

    pub(crate) fn wide_load(&mut self, first: Pointer, ty: Type, count: u32) -> Vec<Id> {
        let from = self.vector_at(first, count);
        let operands = access(&[from.id], MemoryAccess::NONE, count * ty.bytes());
        let vector = Operand::IdRef(self.emit(Op::Load, from.pointee, operands));
        let part =
            |n: u32| self.emit(Op::CompositeExtract, first.pointee, vec![vector.clone(), n.into()]);
        (0..count).map(part).collect()
    }

    pub(crate) fn wide_store(&mut self, first: Pointer, ty: Type, values: &[Id]) {
        let count = values.len() as u32;
        let to = self.vector_at(first, count);
        let vector = self.emit(Op::CompositeConstruct, to.pointee, ids(values));
        self.effect_with(
            Op::Store,
            access(&[to.id, vector], MemoryAccess::NONE, count * ty.bytes()),
        );
    }

    fn scope(&mut self, scope: Scope) -> Id {
        self.int(Type::I32, scope as u64)
    }

    /// An ordering that covers both local and global memory, as Rust's orderings cover all memory.
    fn semantics(&mut self, ordering: Ordering) -> Id {
        let both = MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY;
        self.semantics_over(both, ordering)
    }

    fn semantics_over(&mut self, memory: MemorySemantics, ordering: Ordering) -> Id {
        let semantics = match ordering {
            Ordering::Relaxed => MemorySemantics::RELAXED,
            Ordering::Acquire => memory | MemorySemantics::ACQUIRE,
            Ordering::Release => memory | MemorySemantics::RELEASE,
            Ordering::AcqRel => memory | MemorySemantics::ACQUIRE_RELEASE,
            Ordering::SeqCst => memory | MemorySemantics::SEQUENTIALLY_CONSISTENT,
        };
        self.int(Type::I32, semantics.bits().into())
    }

    pub(crate) fn barrier(&mut self, ordered: Ordered) {
        let (group, ordering) = (self.scope(Scope::Workgroup), self.features.orderings.barriers);
        let semantics = match ordered {
            Ordered::Local => self.semantics_over(MemorySemantics::WORKGROUP_MEMORY, ordering),
            Ordered::All => self.semantics(ordering),
        };
        self.effect(Op::ControlBarrier, &[group, group, semantics]);
    }

    pub(crate) fn fence(&mut self, ordering: Ordering) {
        if ordering != Ordering::Relaxed {
            let (device, semantics) = (self.scope(Scope::Device), self.semantics(ordering));
            self.effect(Op::MemoryBarrier, &[device, semantics]);
        }
    }

    /// One atomic instruction.
    pub(crate) fn atomic(
        &mut self,
        op: Op,
        at: Pointer,
        ty: Type,
        ordering: Ordering,
        values: &[Id],
    ) -> Id {
        if ty == Type::I64 {
            self.require(Capability::Int64Atomics);
        }
        let local = at.class == StorageClass::Workgroup;
        let scope = self.scope(if local { Scope::Workgroup } else { Scope::Device });
        let without_store = match ordering {
            Ordering::Release => Ordering::Relaxed,
            Ordering::AcqRel => Ordering::Acquire,
            other => other,
        };
        let orderings = match op {
            Op::AtomicLoad => &[without_store][..],
            Op::AtomicCompareExchange => &[ordering, without_store],
            _ => &[ordering],
        };
        let mut operands = vec![at.id, scope];
        operands.extend(orderings.iter().map(|&ordering| self.semantics(ordering)));
        operands.extend(values);
        self.emit(op, at.pointee, ids(&operands))
    }

    /// Combines memory with `value`, and gives the old contents.
    pub(crate) fn atomic_update(
        &mut self,
        op: BinaryOp,
        at: Pointer,
        ty: Type,
        ordering: Ordering,
        value: Id,
    ) -> Id {
        let instruction = match op {
            BinaryOp::Add => Op::AtomicIAdd,
            BinaryOp::And => Op::AtomicAnd,
            BinaryOp::Or => Op::AtomicOr,
            BinaryOp::Xor => Op::AtomicXor,
            BinaryOp::SMin => Op::AtomicSMin,
            BinaryOp::UMin => Op::AtomicUMin,
            BinaryOp::SMax => Op::AtomicSMax,
            BinaryOp::UMax => Op::AtomicUMax,
            BinaryOp::FAdd => return self.atomic_add_float(at, ty, ordering, value),
            _ => unreachable!("the verifier allows no other atomic update"),
        };
        self.atomic(instruction, at, ty, ordering, &[value])
    }
}
