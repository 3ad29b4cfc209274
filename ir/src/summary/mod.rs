//! What each work-item reads and writes in each global memory.
//!
//! A summary may list an access that never runs, but leaves none out. It follows values alone: an index
//! that comes from memory, a variable, a loop's counter or a call may be anywhere. So it says most about
//! an optimised kernel, whose variables are forwarded and whose short loops are unrolled.

mod index;
mod reach;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

pub use self::index::Index;
pub use self::reach::Reach;
use crate::{Arena, Instruction, Kernel, Label, MemoryId, Op, Space, Statement, Value};

/// The accesses of a kernel's items to its global memories.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    /// Whether each distinct access is certain.
    memories: Arena<MemoryId, BTreeMap<Access, bool>>,
}

/// One way in which an item may touch a memory.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Access {
    /// What it does.
    pub kind: Kind,
    /// Absent if it may be anywhere.
    pub field: Option<Field>,
}

/// What an [`Access`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// A load.
    Read,
    /// A store.
    Write,
    /// An atomic operation, which may do both.
    Atomic,
}

/// The `bytes` bytes at `index * stride + offset`, in wrapping 64-bit arithmetic.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "the struct describes its fields")]
pub struct Field {
    pub index: Index,
    pub stride: u32,
    pub offset: u32,
    pub bytes: u32,
}

impl Summary {
    /// Summarises a verified kernel. Its functions are pure, and so add nothing.
    pub fn of(kernel: &Kernel) -> Self {
        let mut reader = Reader {
            kernel,
            summary: Self { memories: kernel.memories.table(BTreeMap::new()) },
            indices: kernel.values.table(None),
            at_breaks: kernel.labels.table(None),
        };
        let made = reader.block(&kernel.body, Some(Made::new()));
        for (memory, access) in made.into_iter().flatten() {
            reader.summary.memories[memory].insert(access, true);
        }
        reader.summary
    }

    /// The distinct accesses to a memory, of which one that is not global has none.
    pub fn accesses(&self, memory: MemoryId) -> impl Iterator<Item = &Access> {
        self.memories[memory].keys()
    }

    /// Whether every item makes this access, in a launch that does not fail.
    pub fn is_certain(&self, memory: MemoryId, access: &Access) -> bool {
        self.memories[memory].get(access) == Some(&true)
    }
}

/// The accesses that an item has made on every path to some point.
type Made = BTreeSet<(MemoryId, Access)>;

/// Later accesses count as uncertain, so that each branch takes constant time.
const MOST_MADE: usize = 64;

/// Where two paths meet. One that is absent is never taken.
fn meet(a: Option<Made>, b: Option<Made>) -> Option<Made> {
    match (a, b) {
        (Some(mut a), Some(b)) => {
            a.retain(|access| b.contains(access));
            Some(a)
        }
        (a, b) => a.or(b),
    }
}

struct Reader<'k> {
    kernel: &'k Kernel,
    summary: Summary,
    indices: Arena<Value, Option<Index>>,
    /// Where the breaks to each label meet.
    at_breaks: Arena<Label, Option<Made>>,
}

impl Reader<'_> {
    fn block(&mut self, block: &[Statement], mut made: Option<Made>) -> Option<Made> {
        for Statement { instruction, .. } in block {
            if let Some(access) = self.record(instruction) {
                let has_room = made.as_mut().filter(|made| made.len() < MOST_MADE);
                has_room.map(|made| made.insert(access));
            }
            match *instruction {
                Instruction::Let(value, op) => {
                    let known = |operand| self.indices[operand].as_ref();
                    self.indices[value] = Index::of(op, self.kernel.values[value], known);
                }
                Instruction::Break(label) => {
                    self.at_breaks[label] = meet(self.at_breaks[label].take(), made.take());
                }
                Instruction::If { ref then, ref otherwise, .. } => {
                    made = meet(self.block(then, made.clone()), self.block(otherwise, made));
                }
                Instruction::Scope { label, ref body } => {
                    made = meet(self.block(body, made), self.at_breaks[label].take());
                }
                Instruction::Loop { ref body, .. } | Instruction::For { ref body, .. } => {
                    self.block(body, made.clone());
                }
                _ => {}
            }
        }
        made
    }

    fn record(&mut self, instruction: &Instruction) -> Option<(MemoryId, Access)> {
        let (at, value) = instruction.access()?;
        if !matches!(self.kernel.memories[at.memory].space, Space::Global { .. }) {
            return None;
        }
        let kind = match instruction {
            Instruction::Let(_, Op::Load(_) | Op::VolatileLoad(_)) => Kind::Read,
            Instruction::Store(..) => Kind::Write,
            _ => Kind::Atomic,
        };
        let (stride, offset, bytes) = (at.stride, at.offset, self.kernel.values[value].bytes());
        let field =
            self.indices[at.index].clone().map(|index| Field { index, stride, offset, bytes });
        let access = Access { kind, field };
        self.summary.memories[at.memory].entry(access.clone()).or_default();
        Some((at.memory, access))
    }
}

/// One line for each access, such as `m0: may write bytes 4..8 of 16 at x + 1`.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (memory, accesses) in self.memories.iter() {
            for (Access { kind, field }, &certain) in accesses {
                let mood = if certain { "must" } else { "may" };
                let verb = ["read", "write", "atomically access"][*kind as usize];
                write!(f, "m{}: {mood} {verb} ", memory.0)?;
                match field {
                    Some(Field { index, stride, offset, bytes }) => {
                        let end = u64::from(*offset) + u64::from(*bytes);
                        writeln!(f, "bytes {offset}..{end} of {stride} at {index}")?;
                    }
                    None => writeln!(f, "anywhere")?,
                }
            }
        }
        Ok(())
    }
}
