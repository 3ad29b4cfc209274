//! Host memory that the device can reach, through which ordinary host memory and long argument lists pass.
//!
//! It is handed out in order from a chunk. A chunk is used again once no pending operation holds a piece of it.

use std::sync::Arc;

use parking_lot::Mutex;

use super::logical::Logical;
use super::memory::VkMemory;
use crate::{Allocation, Memory, MemoryKind, Result};

const CHUNK_BYTES: usize = 4 << 20;
/// The chunks that a context keeps while it is idle.
const MOST_SPARE: usize = 16;
const ALIGNMENT: usize = 64;

type Spare = Mutex<Vec<VkMemory>>;

pub(super) struct Staging {
    /// The chunk that pieces come from, and how much of it is taken.
    current: Mutex<Option<(Arc<Chunk>, usize)>>,
    spare: Arc<Spare>,
    device: Arc<Logical>,
}

struct Chunk {
    /// Absent only while it is dropped.
    memory: Option<VkMemory>,
    spare: Arc<Spare>,
}

/// Bytes that belong to one operation.
pub(super) struct Piece {
    chunk: Arc<Chunk>,
    pub(super) offset: usize,
    pub(super) bytes: usize,
}

impl Staging {
    pub(super) fn new(device: &Arc<Logical>) -> Self {
        Self { current: Mutex::new(None), spare: Arc::default(), device: Arc::clone(device) }
    }

    /// So many bytes, or a whole chunk if that is less.
    pub(super) fn take(&self, bytes: usize) -> Result<Piece> {
        let (bytes, mut current) = (bytes.min(CHUNK_BYTES), self.current.lock());
        // Starting over keeps small transfers in the same few cache lines.
        if let Some((chunk, taken)) = &mut *current
            && Arc::get_mut(chunk).is_some()
        {
            *taken = 0;
        }
        let (chunk, offset) = match current.take() {
            Some((chunk, taken)) if taken + bytes <= CHUNK_BYTES => (chunk, taken),
            _ => (self.chunk()?, 0),
        };
        *current = Some((Arc::clone(&chunk), (offset + bytes).next_multiple_of(ALIGNMENT)));
        Ok(Piece { chunk, offset, bytes })
    }

    /// A piece that holds `contents`, which are few.
    pub(super) fn copy_of(&self, contents: &[u8]) -> Result<Piece> {
        let piece = self.take(contents.len())?;
        // SAFETY: the piece is new, and no longer than the contents.
        unsafe { piece.start().copy_from_nonoverlapping(contents.as_ptr(), piece.bytes) };
        Ok(piece)
    }

    fn chunk(&self) -> Result<Arc<Chunk>> {
        let allocation =
            Allocation { kind: MemoryKind::Host, bytes: CHUNK_BYTES, align: ALIGNMENT };
        let spare = self.spare.lock().pop();
        let memory = spare.map_or_else(|| VkMemory::allocate(&self.device, allocation), Ok)?;
        Ok(Arc::new(Chunk { memory: Some(memory), spare: Arc::clone(&self.spare) }))
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        let mut spare = self.spare.lock();
        if spare.len() < MOST_SPARE {
            spare.extend(self.memory.take());
        }
    }
}

impl Piece {
    pub(super) fn memory(&self) -> &VkMemory {
        self.chunk.memory.as_ref().expect("the chunk is alive")
    }

    pub(super) fn start(&self) -> *mut u8 {
        self.memory().host_pointer().expect("it is host memory").as_ptr().wrapping_add(self.offset)
    }

    pub(super) fn address(&self) -> u64 {
        self.memory().address + self.offset as u64
    }
}
