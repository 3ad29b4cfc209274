//! Copies and fills. A unit is a piece of a row.

use std::ops::Range;
use std::ptr;

use super::Words;
use crate::host::memory::HostMemory;
use crate::system::copy_racing;
use crate::{Memory, Place, Result, Rows};

/// Long rows are cut into pieces of this size.
const PIECE_BYTES: usize = 1 << 16;

#[derive(Clone, Copy)]
pub struct Transfer {
    from: Contents,
    to: Place<*mut u8>,
    shape: Rows,
    piece_bytes: usize,
    /// Whether another stream may be using either side.
    may_race: bool,
}

#[derive(Clone, Copy)]
enum Contents {
    Memory(Place<*const u8>),
    /// The first bytes of the task's words.
    Pattern {
        bytes: usize,
    },
}

fn on_host(place: Place<&dyn Memory>) -> Result<(Place<*mut u8>, bool)> {
    let memory = HostMemory::of(place.base)?;
    Ok((place.map(|_| memory.start), memory.may_race))
}

impl Transfer {
    pub fn upload(from: Place<*const u8>, to: Place<&dyn Memory>, shape: Rows) -> Result<Self> {
        let (to, may_race) = on_host(to)?;
        Ok(Self { from: Contents::Memory(from), to, shape, piece_bytes: PIECE_BYTES, may_race })
    }

    pub fn download(from: Place<&dyn Memory>, to: Place<*mut u8>, shape: Rows) -> Result<Self> {
        let (from, may_race) = on_host(from)?;
        let from = Contents::Memory(from.map(<*mut u8>::cast_const));
        Ok(Self { from, to, shape, piece_bytes: PIECE_BYTES, may_race })
    }

    pub fn copy(from: Place<&dyn Memory>, to: Place<&dyn Memory>, shape: Rows) -> Result<Self> {
        let (to, target_may_race) = on_host(to)?;
        let transfer = Self::download(from, to, shape)?;
        Ok(Self { may_race: transfer.may_race || target_may_race, ..transfer })
    }

    pub fn fill(
        to: Place<&dyn Memory>,
        shape: Rows,
        pattern: &[u8],
        words: &mut Words,
    ) -> Result<Self> {
        words.extend(pattern.chunks(8).map(|bytes| {
            let mut word = [0; 8];
            word[..bytes.len()].copy_from_slice(bytes);
            u64::from_ne_bytes(word)
        }));
        let ((to, may_race), piece_bytes) =
            (on_host(to)?, PIECE_BYTES.next_multiple_of(pattern.len()));
        Ok(Self {
            from: Contents::Pattern { bytes: pattern.len() },
            to,
            shape,
            piece_bytes,
            may_race,
        })
    }

    fn rows(&self) -> u64 {
        (self.shape.rows * self.shape.slices) as u64
    }

    pub fn units(&self) -> u64 {
        self.rows() * self.shape.bytes.div_ceil(self.piece_bytes) as u64
    }

    pub fn cost(&self) -> u64 {
        self.rows().saturating_mul(self.shape.bytes.max(32) as u64)
    }

    /// # Safety
    /// As for [`Task::run`](super::Task::run).
    pub unsafe fn run(&self, words: *const u64, units: Range<u64>) {
        let copy = if self.may_race { copy_racing } else { ptr::copy_nonoverlapping };
        for piece in pieces(self.shape, self.piece_bytes, units) {
            let (target, bytes) =
                (self.to.base.wrapping_add(piece.offset(&self.to)), piece.bytes.len());
            match self.from {
                // SAFETY: both blocks are in bounds, and share no byte. Only `copy_racing` meets a race.
                Contents::Memory(from) => unsafe {
                    copy(from.base.wrapping_add(piece.offset(&from)), target, bytes);
                },
                // SAFETY: the piece is in bounds and a multiple of the pattern, which `words` hold.
                // Each copy doubles the part that is filled.
                Contents::Pattern { bytes: mut filled } => unsafe {
                    copy(words.cast(), target, filled);
                    while filled < bytes {
                        copy(target, target.add(filled), filled.min(bytes - filled));
                        filled *= 2;
                    }
                },
            }
        }
    }
}

/// Part of a row.
struct Piece {
    slice: usize,
    row: usize,
    bytes: Range<usize>,
}

impl Piece {
    fn offset<B>(&self, place: &Place<B>) -> usize {
        place.offset
            + self.slice * place.slice_pitch
            + self.row * place.row_pitch
            + self.bytes.start
    }
}

fn pieces(shape: Rows, piece_bytes: usize, units: Range<u64>) -> impl Iterator<Item = Piece> {
    let in_row = shape.bytes.div_ceil(piece_bytes);
    (units.start as usize..units.end as usize).map(move |unit| {
        let (row, start) = (unit / in_row, unit % in_row * piece_bytes);
        Piece {
            slice: row / shape.rows,
            row: row % shape.rows,
            bytes: start..shape.bytes.min(start + piece_bytes),
        }
    })
}
