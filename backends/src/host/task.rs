//! An operation as numbered units of work, which any threads can run in any order.

use std::cell::Cell;
use std::ops::Range;
use std::ptr;

use smallvec::SmallVec;
use syclone_cpu_gen::abi::{Header, SCRATCH_ALIGN};
use syclone_ir::{Failure, Site};

use super::executable::Function;
use super::memory::HostMemory;
use super::program::HostProgram;
use crate::{Error, Fault, Memory, Operation, Place, Result, Rows};

/// Costs count statements of one item, or bytes. Up to this one, a task takes a few microseconds,
/// which is less than waking a thread does.
const SHORT: u64 = 1 << 17;
/// The least cost that is worth claiming apart.
const GRAIN: u64 = 1 << 16;
/// Long rows of a transfer are cut into pieces of this size.
const PIECE_BYTES: usize = 1 << 16;
/// A thread keeps its scratch for the next launch, unless it is larger than this.
const KEPT_SCRATCH: usize = 16 << 20;

/// A launch's arguments, or a fill's pattern.
pub type Words = SmallVec<[u64; 32]>;

#[derive(Clone, Copy)]
pub struct Task {
    work: Work,
    pub units: u64,
    /// The fewest units to claim at once.
    pub grain: u64,
    pub is_short: bool,
}

// SAFETY: the caller of `enqueue` lends what the pointers name to whichever thread runs the task.
unsafe impl Send for Task {}

#[derive(Clone, Copy)]
pub enum Work {
    Launch(Boxes),
    Copy { from: Place<*const u8>, to: Place<*mut u8>, shape: Rows },
    Fill { to: Place<*mut u8>, shape: Rows, pattern_bytes: usize },
}

/// A launch. A unit is a block of items, or a group.
#[derive(Clone, Copy)]
pub struct Boxes {
    /// In items, or in groups.
    pub extents: [u64; 3],
    /// The axis along which a unit has `lanes` items.
    pub axis: usize,
    pub lanes: u64,
    pub main: Function,
    /// Runs the short blocks at the ends of rows, unless `main` can.
    pub rest: Option<Function>,
    pub scratch_bytes: usize,
}

fn with_base<A, B>(place: Place<A>, base: B) -> Place<B> {
    Place { base, offset: place.offset, row_pitch: place.row_pitch, slice_pitch: place.slice_pitch }
}

fn on_host(place: Place<&dyn Memory>) -> Result<Place<*mut u8>> {
    Ok(with_base(place, HostMemory::of(place.base)?.start))
}

impl Task {
    pub fn new(work: Work, units: u64, cost: Option<u64>) -> Self {
        let is_short = cost.is_some_and(|cost| cost <= SHORT);
        let grain =
            if is_short { units } else { cost.map_or(1, |cost| units / (cost / GRAIN)).max(1) };
        Self { work, units, grain, is_short }
    }

    pub fn of(operation: Operation<'_>, threads: usize, words: &mut Words) -> Result<Self> {
        let source = |place| on_host(place).map(|place| with_base(place, place.base.cast_const()));
        let (work, shape) = match operation {
            Operation::Launch(launch) => {
                return HostProgram::of(launch.program)?.task(&launch, threads, words);
            }
            Operation::Upload { from, to, shape } => {
                (Work::Copy { from, to: on_host(to)?, shape }, shape)
            }
            Operation::Download { from, to, shape } => {
                (Work::Copy { from: source(from)?, to, shape }, shape)
            }
            Operation::Copy { from, to, shape } => {
                (Work::Copy { from: source(from)?, to: on_host(to)?, shape }, shape)
            }
            Operation::Fill { to, shape, pattern } => {
                words.extend(pattern.chunks(8).map(|bytes| {
                    let mut word = [0; 8];
                    word[..bytes.len()].copy_from_slice(bytes);
                    u64::from_ne_bytes(word)
                }));
                (Work::Fill { to: on_host(to)?, shape, pattern_bytes: pattern.len() }, shape)
            }
            Operation::Native(_) => {
                return Err(Error::Unsupported("the `host` device has no driver queue".into()));
            }
        };
        let rows = (shape.rows * shape.slices) as u64;
        let cost = rows.saturating_mul(shape.bytes.max(32) as u64);
        Ok(Self::new(work, rows * shape.bytes.div_ceil(work.piece_bytes()) as u64, Some(cost)))
    }

    /// Runs some units.
    ///
    /// # Safety
    /// `words` are those that [`of`](Self::of) gave, the promises of `enqueue` hold, and no other
    /// call has these units.
    pub unsafe fn run(&self, words: *const u64, units: Range<u64>) -> Result<(), Box<Fault>> {
        let piece_bytes = self.work.piece_bytes();
        match self.work {
            Work::Launch(boxes) => {
                // SAFETY: the caller promises the same, and the scratch is this thread's.
                return with_scratch(boxes.scratch_bytes, |scratch| unsafe {
                    boxes.run(words, scratch, units)
                });
            }
            Work::Copy { from, to, shape } => {
                for piece in pieces(shape, piece_bytes, units) {
                    let (source, target) = (
                        from.base.wrapping_add(piece.offset(&from)),
                        to.base.wrapping_add(piece.offset(&to)),
                    );
                    // SAFETY: both blocks are in bounds, and share no byte.
                    unsafe { ptr::copy_nonoverlapping(source, target, piece.bytes.len()) };
                }
            }
            Work::Fill { to, shape, pattern_bytes } => {
                for piece in pieces(shape, piece_bytes, units) {
                    let (target, bytes) =
                        (to.base.wrapping_add(piece.offset(&to)), piece.bytes.len());
                    // SAFETY: the piece is in bounds and a multiple of the pattern, which `words` hold.
                    // Each copy doubles the part that is filled.
                    unsafe {
                        ptr::copy_nonoverlapping(words.cast(), target, pattern_bytes);
                        let mut filled = pattern_bytes;
                        while filled < bytes {
                            ptr::copy_nonoverlapping(
                                target,
                                target.add(filled),
                                filled.min(bytes - filled),
                            );
                            filled *= 2;
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

impl Work {
    fn piece_bytes(&self) -> usize {
        match *self {
            Self::Fill { pattern_bytes, .. } => PIECE_BYTES.next_multiple_of(pattern_bytes),
            _ => PIECE_BYTES,
        }
    }
}

/// Part of a row of a transfer.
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

fn with_scratch(
    bytes: usize,
    run: impl FnOnce(*mut u8) -> Result<(), Box<Fault>>,
) -> Result<(), Box<Fault>> {
    thread_local! {
        static SCRATCH: Cell<Option<HostMemory>> = const { Cell::new(None) };
    }
    // A thread that is ending may still wait, and then has nowhere to keep a scratch.
    let scratch = match SCRATCH.try_with(Cell::take) {
        Ok(Some(scratch)) if scratch.bytes >= bytes => scratch,
        _ => HostMemory::allocate(bytes, SCRATCH_ALIGN).map_err(Fault::Driver)?,
    };
    let outcome = run(scratch.start);
    if scratch.bytes <= KEPT_SCRATCH {
        _ = SCRATCH.try_with(|kept| kept.set(Some(scratch)));
    }
    outcome
}

impl Boxes {
    fn counts(&self) -> [u64; 3] {
        let mut counts = self.extents;
        counts[self.axis] = counts[self.axis].div_ceil(self.lanes);
        counts
    }

    pub fn units(&self) -> u64 {
        self.counts().iter().product()
    }

    /// Covers the units with a few boxes: part of a row, whole rows, whole planes and back again.
    ///
    /// # Safety
    /// As for [`Task::run`], and `scratch` is the caller's alone and has `scratch_bytes`.
    unsafe fn run(
        &self,
        words: *const u64,
        scratch: *mut u8,
        mut units: Range<u64>,
    ) -> Result<(), Box<Fault>> {
        let [width, height, _] = self.counts();
        while !units.is_empty() {
            let (row, left) = (units.start / width, units.end - units.start);
            let mut start = [units.start % width, row % height, row / height];
            let size = match start {
                [0, 0, _] if left >= width * height => [width, height, left / (width * height)],
                [0, y, _] if left >= width => [width, (left / width).min(height - y), 1],
                [x, ..] => [left.min(width - x), 1, 1],
            };
            units.start += size.iter().product::<u64>();
            let mut end = [0, 1, 2].map(|axis| start[axis] + size[axis]);
            let extent = self.extents[self.axis];
            start[self.axis] *= self.lanes;
            end[self.axis] = end[self.axis].saturating_mul(self.lanes).min(extent);
            let (mut whole_end, mut rest_start) = (end, start);
            if self.rest.is_some() {
                whole_end[self.axis] -= end[self.axis] % self.lanes;
                rest_start[self.axis] = whole_end[self.axis];
            }
            for (function, start, end) in
                [(Some(self.main), start, whole_end), (self.rest, rest_start, end)]
            {
                if let Some(function) = function.filter(|_| start[self.axis] < end[self.axis]) {
                    // SAFETY: the box is within the launch and suits the variant, and the scratch is
                    // this thread's and as large as the code needs.
                    unsafe { call(function, words, scratch.cast(), start, end)? };
                }
            }
        }
        Ok(())
    }
}

/// # Safety
/// The arguments are what [`syclone_cpu_gen::abi`] asks for, and the box suits the function's variant.
unsafe fn call(
    function: Function,
    words: *const u64,
    header: *mut Header,
    start: [u64; 3],
    end: [u64; 3],
) -> Result<(), Box<Fault>> {
    // SAFETY: the caller gives what the ABI asks for. A scratch is initialised and holds a header.
    unsafe {
        ((*header).start, (*header).end) = (start, end);
        if function(words, header.cast()) == 0 {
            return Ok(());
        }
        let Header { site, values, .. } = *header;
        Err(Box::new(Fault::Check(Failure { site: Site(site as u32), values })))
    }
}
