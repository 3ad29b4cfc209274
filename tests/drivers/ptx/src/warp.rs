//! Runs the threads of one warp. Those at the earliest step go first, so they meet again.

use crate::machine::Memory;
use crate::step::{Action, Code, Initial, Lanes, Slot, WARP};
use crate::{Fault, Launch};

/// One bit for each thread.
type Mask = u32;

pub(crate) struct Warp<'c> {
    code: &'c Code,
    registers: Vec<Lanes>,
    /// The threads that have written each register.
    written: Vec<Mask>,
    threads: Mask,
    /// The copy of local memory that lane 0 uses.
    first_local: usize,
    /// Threads that can run, by their next step, the earliest last.
    ready: Vec<(usize, Mask)>,
    /// Threads at barriers.
    waiting: Vec<(usize, Mask)>,
    vote: bool,
}

fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize % WARP);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

impl<'c> Warp<'c> {
    pub fn new(code: &'c Code) -> Self {
        let fresh = |initial: &Initial| match *initial {
            Initial::Constant(bits) => [bits; WARP],
            _ => [0; WARP],
        };
        Self {
            code,
            registers: code.slots.iter().map(fresh).collect(),
            written: vec![0; code.slots.len()],
            threads: 0,
            first_local: 0,
            ready: Vec::new(),
            waiting: Vec::new(),
            vote: false,
        }
    }

    /// Some threads of a warp at the start of a function, which knows no special register.
    fn called(code: &'c Code, threads: Mask, first_local: usize) -> Self {
        let written = code.slots.iter().map(|initial| match initial {
            Initial::Constant(_) => Mask::MAX,
            _ => 0,
        });
        Self {
            written: written.collect(),
            threads,
            first_local,
            ready: vec![(0, threads)],
            ..Self::new(code)
        }
    }

    /// Becomes the threads from number `first` on of a block.
    pub fn start(&mut self, launch: &Launch, block: [u32; 3], first: usize, first_local: usize) {
        let [width, height, depth] = launch.block;
        let count = ((width * height * depth) as usize - first).min(WARP);
        let strides = [1, width, width * height];
        for (slot, &initial) in self.code.slots.iter().enumerate() {
            self.written[slot] = if initial == Initial::Unwritten { 0 } else { Mask::MAX };
            self.registers[slot] = match initial {
                Initial::Unwritten | Initial::Constant(_) => continue,
                Initial::ThreadId(axis) => std::array::from_fn(|lane| {
                    ((first + lane) as u32 / strides[axis] % launch.block[axis]).into()
                }),
                Initial::BlockSize(axis) => [launch.block[axis].into(); WARP],
                Initial::BlockId(axis) => [block[axis].into(); WARP],
                Initial::GridSize(axis) => [launch.grid[axis].into(); WARP],
            };
        }
        self.threads = Mask::MAX >> (WARP - count);
        self.first_local = first_local;
        self.ready.push((0, self.threads));
    }

    /// A barrier at which some thread waits.
    pub fn barrier(&self) -> Option<usize> {
        self.waiting.first().map(|&(step, _)| step)
    }

    pub fn waits_whole_at(&self, barrier: usize) -> bool {
        let here = self.waiting.iter().filter(|&&(step, _)| step == barrier);
        here.fold(0, |all, &(_, mask)| all | mask) == self.threads
    }

    /// Whether a thread brought a true predicate to the barrier.
    pub fn vote(&self) -> bool {
        self.vote
    }

    pub fn pass_barrier(&mut self, barrier: usize, vote: bool) {
        if let Action::Barrier { vote: Some((to, _)) } = self.code.steps[barrier].action {
            self.registers[to] = [vote.into(); WARP];
            self.written[to] = Mask::MAX;
        }
        self.vote = false;
        self.waiting.clear();
        self.ready.push((barrier + 1, self.threads));
    }

    /// Runs until every thread has left or waits at a barrier. An error names its step.
    pub fn run(&mut self, memory: &mut Memory) -> Result<(), (Fault, usize)> {
        while let Some((mut step, mut mask)) = self.ready.pop() {
            while mask != 0 && self.ready.last().is_none_or(|&(next, _)| step < next) {
                mask &= !self.step(step, mask, memory).map_err(|fault| (fault, step))?;
                step += 1;
            }
            self.schedule(step, mask);
        }
        Ok(())
    }

    fn schedule(&mut self, step: usize, mask: Mask) {
        if mask != 0 {
            match self.ready.binary_search_by(|(other, _)| step.cmp(other)) {
                Ok(index) => self.ready[index].1 |= mask,
                Err(index) => self.ready.insert(index, (step, mask)),
            }
        }
    }

    fn read(&self, slot: Slot, mask: Mask) -> Result<&Lanes, Fault> {
        if self.written[slot] & mask == mask {
            Ok(&self.registers[slot])
        } else {
            Err(Fault::UnwrittenRegister)
        }
    }

    fn true_lanes(&self, predicate: Slot, mask: Mask) -> Result<Mask, Fault> {
        let values = self.read(predicate, mask)?;
        Ok(lanes(mask).fold(0, |found, lane| found | (values[lane] as Mask) << lane))
    }

    /// Runs one step, and gives the threads that do not go on to the next.
    fn step(&mut self, index: usize, mut mask: Mask, memory: &mut Memory) -> Result<Mask, Fault> {
        let step = &self.code.steps[index];
        if let Some((predicate, wanted)) = step.guard {
            let holds = self.true_lanes(predicate, mask)?;
            mask &= if wanted { holds } else { !holds };
            if mask == 0 {
                return Ok(0);
            }
        }
        let mut result = [0; WARP];
        match &step.action {
            Action::Compute { to, mask: width, from: [a, b, c], function } => {
                let from = [self.read(*a, mask)?, self.read(*b, mask)?, self.read(*c, mask)?];
                let span = mask.trailing_zeros() as usize..WARP - mask.leading_zeros() as usize;
                function(from, span, &mut result);
                self.write(*to, mask, &result, *width);
            }
            Action::Load { to, mask: width, access } => {
                let bases = self.read(access.base, mask)?;
                memory.counts.access(access, bases, mask);
                for lane in lanes(mask) {
                    let word = memory.word(access, bases[lane], self.first_local + lane)?;
                    result[lane] = access.ty.extend(word.load());
                }
                self.write(*to, mask, &result, *width);
            }
            Action::Store { from, access } => {
                let (bases, values) = (self.read(access.base, mask)?, self.read(*from, mask)?);
                memory.counts.access(access, bases, mask);
                for lane in lanes(mask) {
                    memory.word(access, bases[lane], self.first_local + lane)?.store(values[lane]);
                }
            }
            Action::Atomic { to, from: [b, c], access, update } => {
                let bases = self.read(access.base, mask)?;
                let (b, c) = (self.read(*b, mask)?, self.read(*c, mask)?);
                memory.counts.access(access, bases, mask);
                for lane in lanes(mask) {
                    let word = memory.word(access, bases[lane], 0)?;
                    result[lane] = word.update(|old| update(old, b[lane], c[lane]));
                }
                if let Some(to) = to {
                    self.write(*to, mask, &result, access.ty.mask());
                }
            }
            Action::Branch { label } => {
                self.schedule(self.code.labels[*label], mask);
                return Ok(mask);
            }
            Action::Barrier { vote } => {
                if let Some((_, from)) = vote {
                    self.vote |= self.true_lanes(*from, mask)? != 0;
                }
                self.waiting.push((index, mask));
                return Ok(mask);
            }
            Action::Warp { to, from: [a, b, c], members, function } => {
                let from = [self.read(*a, mask)?, self.read(*b, mask)?, self.read(*c, mask)?];
                let members = self.read(*members, mask)?;
                for lane in lanes(mask) {
                    let is_whole = members[lane] as Mask & self.threads == mask;
                    let value = function(from, mask, lane).filter(|_| is_whole);
                    result[lane] = value.ok_or(Fault::DivergentWarp)?;
                }
                self.write(*to, mask, &result, u32::MAX.into());
            }
            Action::Call { function, arguments, results } => {
                lanes(mask).for_each(|lane| memory.pass(*arguments, self.first_local + lane));
                Warp::called(function, mask, self.first_local)
                    .run(memory)
                    .map_err(|(fault, _)| fault)?;
                lanes(mask).for_each(|lane| memory.pass(*results, self.first_local + lane));
            }
            Action::Exit => return Ok(mask),
            Action::Trap => return Err(Fault::Trap),
        }
        Ok(0)
    }

    fn write(&mut self, slot: Slot, mask: Mask, values: &Lanes, width: u64) {
        let register = &mut self.registers[slot];
        if mask == Mask::MAX {
            register.iter_mut().zip(values).for_each(|(lane, value)| *lane = value & width);
        } else {
            lanes(mask).for_each(|lane| register[lane] = values[lane] & width);
        }
        self.written[slot] |= mask;
    }
}
