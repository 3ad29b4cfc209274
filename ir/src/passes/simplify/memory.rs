//! Loads whose result is already known.
//!
//! Memories that may overlap share a class. A class has a version, which changes whenever any of
//! it may have been written, and what was seen of an older version no longer counts.

use rustc_hash::FxHashMap;

use super::Simplifier;
use super::place::FrameId;
use crate::builder::Emit;
use crate::{
    Address, Arena, BinaryOp, Constant, Handle, Instruction, Kernel, MemoryId, Op, Param, Space,
    Type, Value,
};

/// Keeps offsets within what instructions encode.
const MAX_OFFSET: u64 = 1 << 20;

struct Seen {
    value: Value,
    version: u32,
    /// Where it was seen: outside that block the access may not have run.
    frame: FrameId,
}

pub(super) struct Contents {
    /// The first memory of each memory's class.
    classes: Arena<MemoryId, MemoryId>,
    /// For each class, the time of its last change.
    versions: Arena<MemoryId, u32>,
    /// Whether other items can write each memory.
    is_shared: Arena<MemoryId, bool>,
    /// The time of the last barrier, fence or atomic.
    synchronised: u32,
    /// The time at which the innermost loop began.
    pub loop_start: u32,
    pub now: u32,
    seen: FxHashMap<(Address, Type), Seen>,
}

impl Contents {
    pub fn new(kernel: &Kernel) -> Self {
        let may_overlap = |space: &Space| *space == Space::Global { disjoint: false };
        let mut first = None;
        let class = |(id, memory): (_, &crate::Memory)| match may_overlap(&memory.space) {
            true => *first.get_or_insert(id),
            false => id,
        };
        Self {
            classes: kernel.memories.iter().map(class).collect(),
            versions: kernel.memories.table(0),
            is_shared: kernel
                .memories
                .iter()
                .map(|(_, memory)| memory.space.is_argument())
                .collect(),
            synchronised: 0,
            loop_start: 0,
            now: 0,
            seen: FxHashMap::default(),
        }
    }

    fn version(&self, memory: MemoryId) -> u32 {
        let synchronised = if self.is_shared[memory] { self.synchronised } else { 0 };
        self.versions[self.classes[memory]].max(synchronised)
    }

    pub fn write(&mut self, memory: MemoryId) {
        self.now += 1;
        self.versions[self.classes[memory]] = self.now;
    }

    /// Notes that other items' writes may have become visible.
    pub fn synchronise(&mut self) {
        self.now += 1;
        self.synchronised = self.now;
    }
}

impl Simplifier<'_> {
    pub(super) fn load(&mut self, ty: Type, at: Address) -> Value {
        let at = self.with_offset(at);
        if let Some(value) = self.table_entry(ty, at) {
            return value;
        }
        let version = self.contents.version(at.memory);
        if let Some(seen) = self.contents.seen.get(&(at, ty))
            && seen.version == version
            && self.frames.is_open(seen.frame)
        {
            return seen.value;
        }
        let level = match version <= self.contents.loop_start {
            true => self.frames.earliest_certain(self.definitions[at.index].frame.level),
            false => self.frames.top(),
        };
        let value = self.define(level, ty, Op::Load(at));
        self.contents.seen.insert((at, ty), Seen { value, version, frame: self.frames.id(level) });
        value
    }

    pub(super) fn store(&mut self, at: Address, value: Value) {
        let (at, ty) = (self.with_offset(at), self.ty(value));
        self.push(Instruction::Store(at, value));
        self.contents.write(at.memory);
        let seen =
            Seen { value, version: self.contents.now, frame: self.frames.id(self.frames.top()) };
        self.contents.seen.insert((at, ty), seen);
    }

    /// Moves a constant term of the index into the offset, so that neighbours share one index.
    pub(super) fn with_offset(&mut self, at: Address) -> Address {
        // A 32-bit sum wraps differently from an address.
        if self.ty(at.index) == Type::I64
            && let Some(Op::Binary(BinaryOp::Add, index, term)) = self.op(at.index)
            && let Some(term @ ..MAX_OFFSET) = self.bits(term)
            && let offset @ ..MAX_OFFSET = term * u64::from(at.stride) + u64::from(at.offset)
        {
            return Address { index, offset: offset as u32, ..at };
        }
        at
    }

    fn table_entry(&mut self, ty: Type, at: Address) -> Option<Value> {
        let byte =
            self.bits(at.index)?.checked_mul(at.stride.into())?.checked_add(at.offset.into())?;
        let (byte, bytes) = (usize::try_from(byte).ok()?, ty.bytes() as usize);
        let op = match &self.builder.kernel.memories[at.memory].space {
            Space::Constant(table) => {
                let mut word = [0; 8];
                word[..bytes].copy_from_slice(table.get(byte..)?.get(..bytes)?);
                Op::Constant(Constant::new(ty, u64::from_le_bytes(word)))
            }
            Space::Params if byte % 8 == 0 && byte / 8 < self.builder.kernel.params.len() => {
                let param = Param::new(byte / 8);
                (self.builder.kernel.params[param] == ty).then_some(Op::Param(param))?
            }
            _ => return None,
        };
        Some(self.value(ty, op))
    }
}
