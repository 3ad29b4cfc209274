//! Loads, stores, atomics and barriers.

use rspirv::dr::Operand;
use rspirv::spirv::{Capability, MemoryAccess, MemorySemantics, Op, Scope, StorageClass};
use syclone_ir::{BinaryOp, Ordered, Ordering, Type};

use crate::module::{Flavour, Id, Module, ids};

/// A pointer, with what its type says.
#[derive(Clone, Copy)]
pub(crate) struct Pointer {
    pub(crate) id: Id,
    pub(crate) class: StorageClass,
    pub(crate) pointee: Id,
}

impl Module {
    /// The operands of a load or a store of that many bytes.
    fn access(
        &self,
        operands: &[Id],
        at: Pointer,
        mut flags: MemoryAccess,
        bytes: usize,
    ) -> Vec<Operand> {
        // In Vulkan's memory model, barriers and fences order only the accesses that say so.
        if self.flavour == Flavour::Vulkan && at.class != StorageClass::Function {
            flags |= MemoryAccess::NON_PRIVATE_POINTER;
        }
        [ids(operands), vec![(flags | MemoryAccess::ALIGNED).into(), (bytes as u32).into()]]
            .concat()
    }

    /// Reads `count` values of a type, from a pointer to that many.
    pub(crate) fn load(
        &mut self,
        from: Pointer,
        ty: Type,
        count: usize,
        flags: MemoryAccess,
    ) -> Vec<Id> {
        let operands = self.access(&[from.id], from, flags, count * ty.bytes() as usize);
        let whole = self.emit(Op::Load, from.pointee, operands);
        match count {
            1 => vec![whole],
            _ => (0..count as u32).map(|position| self.extract(ty, whole, position)).collect(),
        }
    }

    /// Writes values of a type, through a pointer to that many.
    pub(crate) fn store(&mut self, to: Pointer, ty: Type, values: &[Id]) {
        let whole = match *values {
            [only] => only,
            _ => self.emit(Op::CompositeConstruct, to.pointee, ids(values)),
        };
        let bytes = values.len() * ty.bytes() as usize;
        self.effect_with(Op::Store, self.access(&[to.id, whole], to, MemoryAccess::NONE, bytes));
    }

    fn scope(&mut self, scope: Scope) -> Id {
        self.int(Type::I32, scope as u64)
    }

    /// An ordering that covers both local and global memory, as Rust's orderings cover all memory.
    fn semantics(&mut self, ordering: Ordering) -> Id {
        let global = match self.flavour {
            Flavour::OpenCl => MemorySemantics::CROSS_WORKGROUP_MEMORY,
            Flavour::Vulkan => MemorySemantics::UNIFORM_MEMORY,
        };
        self.semantics_over(MemorySemantics::WORKGROUP_MEMORY | global, ordering)
    }

    fn semantics_over(&mut self, memory: MemorySemantics, ordering: Ordering) -> Id {
        // In Vulkan's memory model, plain writes reach other items only where that is asked for.
        let (visible, available) = match self.flavour {
            Flavour::OpenCl => (memory, memory),
            Flavour::Vulkan => {
                (memory | MemorySemantics::MAKE_VISIBLE, memory | MemorySemantics::MAKE_AVAILABLE)
            }
        };
        let semantics = match ordering {
            Ordering::Relaxed => MemorySemantics::RELAXED,
            Ordering::Acquire => visible | MemorySemantics::ACQUIRE,
            Ordering::Release => available | MemorySemantics::RELEASE,
            Ordering::AcqRel => visible | available | MemorySemantics::ACQUIRE_RELEASE,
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
            BinaryOp::FAdd => {
                let capability = match ty {
                    Type::F32 => Capability::AtomicFloat32AddEXT,
                    _ => Capability::AtomicFloat64AddEXT,
                };
                self.require_from("SPV_EXT_shader_atomic_float_add", capability);
                Op::AtomicFAddEXT
            }
            _ => unreachable!("the verifier allows no other atomic update"),
        };
        self.atomic(instruction, at, ty, ordering, &[value])
    }
}
