//! Lays out allocated machine code, and writes its bytes.

use std::iter;
use std::ops::Range;

use regalloc2::{Allocation, Block, Edit, Function, Inst, InstOrEdit, Output, RegClass};
use syclone_ir::LocationId;

use super::copies::without_idle_copies;
use super::encode::{self as x, Encoding, Immediate, Rm};
use super::machine::{Condition, Machine, SCRATCH, Slot, Step};
use crate::Code;

/// Makes a frame that debuggers and profilers can walk, saves rbx and r12 to r15, and moves the
/// scratch's address from rsi to r15.
const PROLOGUE: &[u8] = b"\x55\x48\x89\xe5\x53\x41\x54\x41\x55\x41\x56\x41\x57\x49\x89\xf7";
/// `vzeroupper`, the reverse of the prologue, and `ret`.
const EPILOGUE: &[u8] = b"\xc5\xf8\x77\x41\x5f\x41\x5e\x41\x5d\x41\x5c\x5b\x5d\xc3";
/// Moves the scratch's address from r15 to rsi, and calls rax.
const CALL: &[u8] = b"\x4c\x89\xfe\xff\xd0";
const STORE_FENCE: &[u8] = b"\x0f\xae\xf8";
/// The `nop` of each length that processors decode at full speed.
const NOPS: [&[u8]; 11] = [
    b"\x90",
    b"\x66\x90",
    b"\x0f\x1f\0",
    b"\x0f\x1f\x40\0",
    b"\x0f\x1f\x44\0\0",
    b"\x66\x0f\x1f\x44\0\0",
    b"\x0f\x1f\x80\0\0\0\0",
    b"\x0f\x1f\x84\0\0\0\0\0",
    b"\x66\x0f\x1f\x84\0\0\0\0\0",
    b"\x66\x66\x0f\x1f\x84\0\0\0\0\0",
    b"\x66\x66\x66\x0f\x1f\x84\0\0\0\0\0",
];
const LOOP_ALIGN: usize = 32;
/// Lengthens an instruction, and has no other effect in 64-bit code.
const SEGMENT_PREFIX: u8 = 0x2e;
/// More would slow some decoders down.
const MOST_PREFIXES: usize = 3;
const LONGEST_INSTRUCTION: usize = 15;

/// A 32-bit displacement at `at`, from the instruction's `end` to a target.
struct Fixup<T> {
    at: usize,
    end: usize,
    target: T,
}

struct Assembler<'a> {
    machine: &'a Machine,
    allocated: &'a Output,
    /// The offset of the spill slots in the scratch.
    spills: usize,
    streams: bool,
    bytes: Vec<u8>,
    /// The instructions since the last jump or label, which may still move.
    movable: Vec<Range<usize>>,
    jumps: Vec<Fixup<Block>>,
    constants: Vec<Fixup<u32>>,
    locations: Vec<(u32, Option<LocationId>)>,
}

pub fn assemble(machine: &Machine, allocated: &Output, spills: usize, streams: bool) -> Code {
    let mut assembler = Assembler {
        machine,
        allocated,
        spills,
        streams,
        bytes: PROLOGUE.to_vec(),
        movable: Vec::new(),
        jumps: Vec::new(),
        constants: Vec::new(),
        locations: vec![(0, None)],
    };
    // A block that only jumps forwards or back to a loop's start stands for its target.
    let (count, contents) = (machine.blocks.len(), without_idle_copies(machine, allocated));
    let mut targets: Vec<_> = (0..count).map(Block::new).collect();
    for number in (1..count).rev().filter(|&number| !machine.blocks[number].header) {
        if let Some(&InstOrEdit::Inst(first)) = contents[number].first()
            && let [Step::Jump] = machine.steps(first)
        {
            targets[number] = targets[machine.blocks[number].successors[0].index()];
        }
    }
    let mut layout: Vec<_> =
        (0..count).map(Block::new).filter(|&block| targets[block.index()] == block).collect();
    layout.sort_by_key(|&block| machine.is_block_cold(block));

    let mut starts = vec![0; count];
    for (position, &block) in layout.iter().enumerate() {
        let facts = &machine.blocks[block.index()];
        if facts.header && !facts.cold {
            assembler.stretch();
        }
        starts[block.index()] = assembler.bytes.len();
        assembler.movable.clear();
        let successors: Vec<_> = facts.successors.iter().map(|to| targets[to.index()]).collect();
        for item in &contents[block.index()] {
            match *item {
                InstOrEdit::Inst(inst) => {
                    assembler.place(inst, &successors, layout.get(position + 1).copied())
                }
                InstOrEdit::Edit(&Edit::Move { from, to }) => assembler.copy(from, to),
            }
        }
    }

    let Assembler { mut bytes, jumps, constants, locations, .. } = assembler;
    let text_bytes = bytes.len();
    let pool = text_bytes.next_multiple_of(64);
    bytes.resize(pool, 0xcc);
    let entry_bytes = machine.register_bytes();
    machine.pool.iter().for_each(|entry| bytes.extend_from_slice(&entry[..entry_bytes]));
    let jumps = jumps.iter().map(|f| (f.at, f.end, starts[f.target.index()]));
    for (at, end, target) in
        jumps.chain(constants.iter().map(|f| (f.at, f.end, pool + entry_bytes * f.target as usize)))
    {
        bytes[at..at + 4].copy_from_slice(&(target.wrapping_sub(end) as u32).to_le_bytes());
    }
    Code { bytes, text_bytes, scratch_bytes: spills + 8 * allocated.num_spillslots, locations }
}

impl Assembler<'_> {
    fn align(&mut self) {
        while let gap @ 1.. = self.bytes.len().wrapping_neg() % LOOP_ALIGN {
            self.bytes.extend(NOPS[gap.min(NOPS.len()) - 1]);
        }
    }

    /// Like [`align`](Self::align), if possible with prefixes, which take no time to run.
    fn stretch(&mut self) {
        while let gap @ 1.. = self.bytes.len().wrapping_neg() % LOOP_ALIGN
            && let Some(earlier) = self.movable.pop()
        {
            let (at, count) =
                (earlier.start, gap.min(MOST_PREFIXES).min(LONGEST_INSTRUCTION - earlier.len()));
            self.bytes.extend(iter::repeat_n(SEGMENT_PREFIX, count));
            self.bytes[at..].rotate_right(count);
            for fixup in self.constants.iter_mut().rev().take_while(|fixup| fixup.at > at) {
                (fixup.at, fixup.end) = (fixup.at + count, fixup.end + count);
            }
            for (offset, _) in
                self.locations.iter_mut().rev().take_while(|entry| entry.0 as usize > at)
            {
                *offset += count as u32;
            }
        }
        self.align();
    }

    fn rm(&self, allocation: Allocation) -> Rm<u8> {
        match allocation.as_stack() {
            Some(slot) => Rm::Memory {
                base: SCRATCH,
                index: None,
                scale: 1,
                offset: (self.spills + 8 * slot.index()) as i32,
            },
            None => Rm::Register(number(allocation)),
        }
    }

    fn copy(&mut self, from: Allocation, to: Allocation) {
        let (register, other) = if to.is_reg() { (to, from) } else { (from, to) };
        let opcode = match (register.as_reg().map(|register| register.class()), to.is_reg()) {
            (Some(RegClass::Float), true) => x::VMOVUPS,
            (Some(RegClass::Float), false) => x::VMOVUPS_STORE,
            (Some(RegClass::Vector), true) => x::KMOVW,
            (Some(RegClass::Vector), false) => x::KMOVW_STORE,
            (_, true) => x::MOV.wide(true),
            (_, false) => x::MOV_STORE.wide(true),
        };
        self.write(Encoding {
            opcode,
            reg: number(register),
            extra: 0,
            rm: self.rm(other),
            immediate: Immediate::None,
            mask: None,
        });
    }

    fn write(&mut self, encoding: Encoding<u8>) {
        let start = self.bytes.len();
        if let (Some(at), Rm::Pool(target)) =
            (encoding.write(&mut self.bytes, self.machine.evex), encoding.rm)
        {
            self.constants.push(Fixup { at, end: self.bytes.len(), target });
        }
        self.movable.push(start..self.bytes.len());
    }

    fn jump(&mut self, condition: Option<Condition>, target: Block) {
        match condition {
            Some(condition) => self.bytes.extend([0x0f, 0x80 + condition.0]),
            None => self.bytes.push(0xe9),
        }
        let at = self.bytes.len();
        self.bytes.extend([0; 4]);
        self.jumps.push(Fixup { at, end: at + 4, target });
    }

    /// Writes an instruction, and keeps a jump and its test inside 32 aligned bytes. Otherwise
    /// processors from Skylake to Comet Lake decode those bytes afresh each time.
    fn place(&mut self, inst: Inst, successors: &[Block], next: Option<Block>) {
        let (start, jumps, constants) = (self.bytes.len(), self.jumps.len(), self.constants.len());
        let movable = self.movable.len();
        self.instruction(inst, successors, next);
        if self.jumps.len() > jumps && start / LOOP_ALIGN != self.bytes.len() / LOOP_ALIGN {
            self.bytes.truncate(start);
            self.jumps.truncate(jumps);
            self.constants.truncate(constants);
            self.movable.truncate(movable);
            self.stretch();
            self.instruction(inst, successors, next);
        }
        if self.jumps.len() > jumps {
            self.movable.clear();
        }
    }

    fn instruction(&mut self, inst: Inst, successors: &[Block], next: Option<Block>) {
        let (location, offset) =
            (self.machine.instructions[inst.index()].location, self.bytes.len() as u32);
        self.locations.pop_if(|&mut (last, _)| last == offset);
        if self.locations.last().is_none_or(|&(_, last)| last != location) {
            self.locations.push((offset, location));
        }
        let allocations = self.allocated.inst_allocs(inst);
        for &step in self.machine.steps(inst) {
            match step {
                Step::Encoded(encoding) => {
                    let mut resolved = encoding.map(|slot| match slot {
                        Slot::Operand(operand) => number(allocations[usize::from(operand)]),
                        Slot::Fixed(fixed) => fixed,
                    });
                    if let Rm::Register(Slot::Operand(operand)) = encoding.rm {
                        resolved.rm = self.rm(allocations[usize::from(operand)]);
                    }
                    self.write(resolved);
                }
                Step::Call => self.bytes.extend(CALL),
                Step::Bytes(bytes) => self.bytes.extend(bytes),
                Step::Jump if Some(successors[0]) == next => {}
                Step::Jump => self.jump(None, successors[0]),
                Step::Branch(condition) if Some(successors[0]) == next => {
                    self.jump(Some(condition.opposite()), successors[1])
                }
                Step::Branch(condition) => {
                    self.jump(Some(condition), successors[0]);
                    if Some(successors[1]) != next {
                        self.jump(None, successors[1]);
                    }
                }
                Step::Return { failed } => {
                    self.bytes.extend([0xb8, failed.into(), 0, 0, 0]); // mov eax
                    self.bytes.extend(if self.streams { STORE_FENCE } else { &[] });
                    self.bytes.extend(EPILOGUE);
                }
            }
        }
    }
}

fn number(allocation: Allocation) -> u8 {
    allocation.as_reg().map_or(0, |register| register.hw_enc() as u8)
}
