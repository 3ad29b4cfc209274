//! Runs a grid, block by block, and owns the memory that its warps see.

use std::sync::Arc;

use crate::memory::{JUNK, Word};
use crate::step::{Access, Action, CallParameter, Space, WARP};
use crate::warp::Warp;
use crate::{Block, Counts, Crash, Entry, Fault, Launch};

/// Finds the allocation that holds an address.
pub type Find<'a> = &'a dyn Fn(u64) -> Option<Arc<Block>>;

/// Bytes that start on an eight-byte boundary.
struct Window {
    words: Vec<u64>,
    bytes: usize,
}

impl Window {
    const JUNK: u64 = u64::from_ne_bytes([JUNK; 8]);

    /// Room for `copies` of `bytes`.
    fn new(bytes: usize, copies: usize) -> Self {
        Self { words: vec![Self::JUNK; bytes.div_ceil(8) * copies], bytes }
    }

    fn locate(&mut self, copy: usize, address: u64, bytes: usize) -> Option<*mut u8> {
        (address.checked_add(bytes as u64)? <= self.bytes as u64).then(|| {
            let start = self.words[copy * self.bytes.div_ceil(8)..].as_mut_ptr();
            start.cast::<u8>().wrapping_add(address as usize)
        })
    }
}

pub(crate) struct Memory<'a> {
    find: Find<'a>,
    /// The blocks that this launch has touched, the latest first.
    globals: Vec<Arc<Block>>,
    parameters: Window,
    shared: Window,
    local: Window,
    pub counts: Counts,
}

impl Memory<'_> {
    fn global(&mut self, address: u64, bytes: usize) -> Option<*mut u8> {
        if let Some(found) = self.globals.first().and_then(|block| block.locate(address, bytes)) {
            return Some(found);
        }
        let known = self.globals.iter().position(|block| block.locate(address, 1).is_some());
        if known.is_none() {
            self.globals.push((self.find)(address)?);
        }
        let index = known.unwrap_or(self.globals.len() - 1);
        self.globals.swap(0, index);
        self.globals[0].locate(address, bytes)
    }

    /// Moves a thread's arguments or results. What they leave behind is junk.
    pub fn pass(&mut self, [from, to]: [CallParameter; 2], thread: usize) {
        let first = thread * self.local.bytes.div_ceil(8);
        let [from_word, to_word] = [from, to].map(|it| first + it.address as usize / 8);
        let source = from_word..from_word + from.bytes.div_ceil(8);
        self.local.words.copy_within(source.clone(), to_word);
        self.local.words[source].fill(Window::JUNK);
    }

    /// The word that a thread's access names. It lives as long as `self`.
    pub fn word(&mut self, access: &Access, base: u64, thread: usize) -> Result<Word, Fault> {
        let (mut address, bytes) = (base.wrapping_add(access.offset), access.ty.bytes());
        if access.space != Space::Global {
            // The other spaces have 32-bit addresses, which may wrap on the way.
            address &= u64::from(u32::MAX);
        }
        if address & (access.align - 1) != 0 {
            return Err(Fault::MisalignedAddress(address));
        }
        let pointer = match access.space {
            Space::Global => self.global(address, bytes),
            Space::Shared => self.shared.locate(0, address, bytes),
            Space::Local | Space::CallParam => self.local.locate(thread, address, bytes),
            Space::Param => self.parameters.locate(0, address, bytes),
        };
        // SAFETY: it is in bounds of memory that `self` keeps, and every space starts aligned.
        Ok(unsafe { Word::new(pointer.ok_or(Fault::IllegalAddress(address))?, bytes) })
    }
}

impl Entry {
    /// Runs every block of a launch, and counts its costs. `find` gives the allocation that holds an address.
    pub fn run(&self, launch: &Launch, find: Find<'_>) -> Result<Counts, Crash> {
        let threads = launch.block.iter().product::<u32>() as usize;
        let has_barrier =
            self.code.steps.iter().any(|step| matches!(step.action, Action::Barrier { .. }));
        // Without barriers, each warp can take over the registers of the one before.
        let resident = if has_barrier { threads.div_ceil(WARP) } else { 1 };
        let mut warps: Vec<Warp> = (0..resident).map(|_| Warp::new(&self.code)).collect();
        let mut memory = Memory {
            find,
            globals: self.variables.clone(),
            parameters: Window::new(launch.parameters.len(), 1),
            shared: Window::new(self.shared_bytes + launch.shared_bytes, 1),
            local: Window::new(self.local_bytes, resident * WARP),
            counts: Counts::default(),
        };
        for (word, bytes) in memory.parameters.words.iter_mut().zip(launch.parameters.chunks(8)) {
            *word = bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        }

        // Blocks have no order, so the last goes first.
        let [width, height, depth] = launch.grid;
        let rows = (0..depth).flat_map(|z| (0..height).map(move |y| (y, z)));
        for block in rows.flat_map(|(y, z)| (0..width).map(move |x| [x, y, z])).rev() {
            memory.shared.words.fill(Window::JUNK);
            for first in (0..threads).step_by(resident * WARP) {
                for (index, warp) in warps.iter_mut().enumerate() {
                    warp.start(launch, block, first + index * WARP, index * WARP);
                }
                run_together(&mut warps, &mut memory).map_err(|(fault, step)| Crash {
                    fault,
                    line: self.code.steps[step].line,
                    block,
                })?;
            }
        }
        Ok(memory.counts)
    }
}

/// Runs warps from barrier to barrier. An error names its step.
fn run_together(warps: &mut [Warp], memory: &mut Memory) -> Result<(), (Fault, usize)> {
    loop {
        for warp in warps.iter_mut().rev() {
            warp.run(memory)?;
        }
        let Some(barrier) = warps.iter().find_map(Warp::barrier) else { return Ok(()) };
        if !warps.iter().all(|warp| warp.waits_whole_at(barrier)) {
            return Err((Fault::DivergentBarrier, barrier));
        }
        memory.counts.barriers += 1;
        let vote = warps.iter().any(Warp::vote);
        warps.iter_mut().for_each(|warp| warp.pass_barrier(barrier, vote));
    }
}
