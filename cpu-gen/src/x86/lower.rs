//! Selects instructions: the walk, operands, constants and control flow.
//!
//! The walk goes backwards, so that a node which all its users have absorbed gets no code.

use regalloc2::{Block, Operand, PReg, RegClass, VReg};
use rustc_hash::FxHashMap;
use syclone_ir::{Conversion, LocationId, Type};

use super::encode::{self as x, Encoding, Immediate, Opcode, Rm};
use super::machine::{BasicBlock, Instruction, Machine, RAX, RDI, SCRATCH, Slot, Step};
use crate::Error;
use crate::vector::{BlockId, Exit, Function, Kind, Op, Place, Val};

/// The most virtual registers that one node needs besides its own.
const TEMPORARIES: usize = 16;
/// regalloc2 merges the registers that jumps connect, in time quadratic in the length of a chain. In a
/// function with more blocks than this, forward jumps pass copies, which end each chain.
const MANY_BLOCKS: usize = 1000;

/// A register operand, before it is numbered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reg {
    Virtual(Operand),
    /// A result, and the input that it overwrites.
    Tied(VReg, VReg),
    /// A register that is never allocated, or more of an opcode.
    Fixed(u8),
}

pub fn two(opcode: Opcode, reg: Reg, rm: Rm<Reg>) -> Encoding<Reg> {
    three(opcode, reg, Reg::Fixed(0), rm)
}

pub fn three(opcode: Opcode, reg: Reg, extra: Reg, rm: Rm<Reg>) -> Encoding<Reg> {
    Encoding { opcode, reg, extra, rm, immediate: Immediate::None, mask: None }
}

pub fn read(register: VReg) -> Reg {
    Reg::Virtual(Operand::reg_use(register))
}

pub fn write(register: VReg) -> Reg {
    Reg::Virtual(Operand::reg_def(register))
}

/// A result that shares its register with no input, and so can be written before they are read.
pub fn write_early(register: VReg) -> Reg {
    Reg::Virtual(Operand::reg_def_at_start(register))
}

pub fn general(number: u8) -> PReg {
    PReg::new(number.into(), RegClass::Int)
}

pub struct Lowering<'a> {
    pub function: &'a Function,
    /// Whether the target is AVX-512.
    pub evex: bool,
    pub is_mask: Vec<bool>,
    /// Like `registers`, for mask registers.
    pub masks: Vec<Option<VReg>>,
    machine: Machine,
    /// The register of each node that something reads from one.
    registers: Vec<Option<VReg>>,
    /// Nodes of one stretch have no block boundary or effect between them.
    stretches: Vec<u32>,
    stretch: u32,
    pool: FxHashMap<[u8; 64], u32>,
    location: Option<LocationId>,
    arguments: VReg,
    /// The instructions of the present node, in order.
    pending: Vec<Instruction>,
}

pub fn lower(function: &Function, evex: bool) -> Result<Machine, Error> {
    let mut lowering = Lowering {
        function,
        evex,
        is_mask: super::masks::find(function),
        masks: vec![None; function.nodes.len()],
        machine: Machine { registers: 1, evex, ..Machine::default() },
        registers: vec![None; function.nodes.len()],
        stretches: vec![0; function.nodes.len()],
        stretch: 0,
        pool: FxHashMap::default(),
        location: None,
        arguments: VReg::new(0, RegClass::Int),
        pending: Vec::new(),
    };
    let mut numbers = vec![Block::invalid(); function.blocks.len()];
    let mut stretch = 0;
    for (number, &block) in function.order.iter().enumerate() {
        numbers[block.0 as usize] = Block::new(number);
        stretch += 1;
        for &val in &function[block].nodes {
            lowering.stretches[val.0 as usize] = stretch;
            let op = function[val].op;
            stretch += u32::from(op.has_effect() && !matches!(op, Op::Prefetch(..)));
        }
    }
    for &block in function.order.iter().rev() {
        lowering.block(block, &numbers)?;
    }

    let mut machine = lowering.machine;
    machine.instructions.reverse();
    machine.blocks.reverse();
    let total = machine.instructions.len();
    for number in 0..machine.blocks.len() {
        let block = &mut machine.blocks[number];
        block.instructions = total - block.instructions.end..total - block.instructions.start;
        for successor in block.successors.clone() {
            machine.blocks[successor.index()].predecessors.push(Block::new(number));
        }
    }
    Ok(machine)
}

impl Lowering<'_> {
    fn block(&mut self, id: BlockId, numbers: &[Block]) -> Result<(), Error> {
        let (block, start) = (&self.function[id], self.machine.instructions.len());
        let mut lowered =
            BasicBlock { cold: block.cold, header: block.header, ..BasicBlock::default() };
        (self.location, self.stretch) = (block.exit_location, 0);
        match &block.exit {
            Exit::Jump(target, arguments) => {
                self.reserve(2 * arguments.len() + TEMPORARIES)?;
                lowered.successors.push(numbers[target.0 as usize]);
                lowered.arguments = arguments.iter().map(|&val| self.register(val)).collect();
                let is_forward = numbers[target.0 as usize] > numbers[id.0 as usize];
                if is_forward && self.function.order.len() > MANY_BLOCKS {
                    lowered
                        .arguments
                        .iter_mut()
                        .for_each(|argument| *argument = self.copy(*argument));
                }
                self.emit_with(&[], &[], Some(Step::Jump));
            }
            Exit::Branch(condition, targets) => {
                self.reserve(TEMPORARIES)?;
                lowered.successors.extend(targets.map(|target| numbers[target.0 as usize]));
                let (test, condition) = self.test(*condition);
                self.emit_with(&[], &[test], Some(Step::Branch(condition)));
            }
            &Exit::Return { failed } => self.emit_with(&[], &[], Some(Step::Return { failed })),
        }
        self.flush();
        for &val in block.nodes.iter().rev() {
            let node = self.function[val];
            if node.op.has_effect() || self.is_read(val) || self.masks[val.0 as usize].is_some() {
                self.reserve(TEMPORARIES)?;
                (self.location, self.stretch) = (node.location, self.stretches[val.0 as usize]);
                self.node(val);
                self.flush();
            }
        }
        if numbers[id.0 as usize].index() == 0 {
            self.location = None;
            self.emit_with(&[Operand::reg_fixed_def(self.arguments, general(RDI))], &[], None);
            self.flush();
        }
        self.reserve(block.params.len())?;
        lowered.params = block.params.iter().map(|&val| self.result(val)).collect();
        lowered.instructions = start..self.machine.instructions.len();
        self.machine.blocks.push(lowered);
        Ok(())
    }

    fn copy(&mut self, from: VReg) -> VReg {
        let to = self.fresh(from.class());
        let opcode = if from.class() == RegClass::Int { x::MOV.wide(true) } else { x::VMOVUPS };
        self.emit(&[two(opcode, write(to), Rm::Register(Reg::Virtual(Operand::any_use(from))))]);
        to
    }

    fn reserve(&self, registers: usize) -> Result<(), Error> {
        if self.machine.registers + registers < VReg::MAX { Ok(()) } else { Err(Error::TooLarge) }
    }

    fn flush(&mut self) {
        self.machine.instructions.extend(self.pending.drain(..).rev());
    }

    fn node(&mut self, val: Val) {
        match self.function[val].op {
            Op::Argument(word) => {
                let from = Rm::Memory {
                    base: read(self.arguments),
                    index: None,
                    scale: 1,
                    offset: 8 * word as i32,
                };
                self.load(val, from, self.kind(val).ty);
            }
            Op::Load(place, ty) => {
                let from = self.place(place);
                self.load(val, from, ty);
            }
            Op::Store(place, value, ty) => self.store(place, value, ty),
            Op::MaskedLoad(..) | Op::Gather(..) | Op::MaskedStore(..) | Op::StreamingStore(..) => {
                self.masked_access(val)
            }
            Op::Scatter(place, half, value, mask) => self.scatter(place, half, value, mask),
            Op::LoadQuad(place, others, part) => self.load_quad(val, place, others, part),
            Op::StoreQuad(place, value, part) => self.store_quad(place, value, part),
            Op::Prefetch(place, cache) => self.prefetch(place, cache),
            Op::Atomic(atomic, place) => self.atomic(val, atomic, place),
            Op::Fence => self.emit_with(&[], &[], Some(Step::Bytes(&[0x0f, 0xae, 0xf0]))),
            Op::Call(address, arguments) => {
                let operands = [(address, RAX), (arguments, RDI)].map(|(val, register)| {
                    Operand::reg_fixed_use(self.register(val), general(register))
                });
                self.emit_with(&operands, &[], Some(Step::Call));
            }
            _ if self.is_mask(val) => self.mask_node(val),
            _ if self.class(self.kind(val)) == RegClass::Int => self.integer(val),
            _ => self.simd(val),
        }
    }

    pub fn kind(&self, val: Val) -> Kind {
        self.function[val].kind
    }

    fn class(&self, kind: Kind) -> RegClass {
        if kind.vector || kind.ty.is_float() { RegClass::Float } else { RegClass::Int }
    }

    pub fn fresh(&mut self, class: RegClass) -> VReg {
        self.machine.registers += 1;
        VReg::new(self.machine.registers - 1, class)
    }

    pub fn temporary(&mut self, kind: Kind) -> VReg {
        self.fresh(self.class(kind))
    }

    /// Whether something reads the node from its register.
    pub fn is_read(&self, val: Val) -> bool {
        self.registers[val.0 as usize].is_some()
    }

    /// The register that a node defines.
    pub fn result(&mut self, val: Val) -> VReg {
        let register =
            self.registers[val.0 as usize].unwrap_or_else(|| self.temporary(self.kind(val)));
        *self.registers[val.0 as usize].insert(register)
    }

    /// Sees through the casts that need no code. Whatever writes an `I32` clears the half above it.
    fn original(&self, val: Val) -> Val {
        match self.function[val].op {
            Op::Convert(Conversion::Bitcast, original) if self.kind(val).vector => original,
            Op::Convert(Conversion::ZeroExtend, original) if self.kind(val) == Kind::I64 => {
                original
            }
            _ => val,
        }
    }

    /// A register that holds `val` from here on.
    pub fn register(&mut self, val: Val) -> VReg {
        let val = self.original(val);
        let (op, kind) = (self.function[val].op, self.kind(val));
        if op == Op::Arguments {
            return self.arguments;
        } else if !op.is_floating() {
            return self.result(val);
        }
        let register = self.temporary(kind);
        let (out, wide) = (write(register), kind.is_wide());
        let encoding = match (op, self.class(kind), self.immediate(val)) {
            (Op::Scratch, ..) => two(x::MOV.wide(true), out, Rm::Register(Reg::Fixed(SCRATCH))),
            (_, RegClass::Int, Some(word)) => {
                two(x::MOV_IMMEDIATE.wide(wide && word < 0), Reg::Fixed(0), Rm::Register(out))
                    .word(word)
            }
            (_, RegClass::Int, None) => two(x::MOV.wide(true), out, self.pool(val)),
            (Op::Constant(0), ..) => three(x::VPXOR, out, out, Rm::Register(out)),
            _ => two(x::VMOVUPS, out, self.pool(val)),
        };
        self.emit(&[encoding]);
        register
    }

    pub fn reg(&mut self, val: Val) -> Reg {
        if self.function[val].op == Op::Scratch {
            Reg::Fixed(SCRATCH)
        } else {
            read(self.register(val))
        }
    }

    pub fn constant(&self, val: Val) -> Option<u64> {
        if let Op::Constant(bits) = self.function[val].op { Some(bits) } else { None }
    }

    /// A constant that an instruction on its type can hold.
    pub fn immediate(&self, val: Val) -> Option<i32> {
        let bits = self.constant(val)?;
        if self.kind(val).is_wide() { i32::try_from(bits as i64).ok() } else { Some(bits as i32) }
    }

    fn pool(&mut self, val: Val) -> Rm<Reg> {
        let entry = self.function[val].constant_bytes();
        Rm::Pool(*self.pool.entry(entry).or_insert_with(|| {
            self.machine.pool.push(entry);
            self.machine.pool.len() as u32 - 1
        }))
    }

    /// Whether a node has one user, and no effect lies between it and the present node.
    pub fn is_absorbable(&self, val: Val) -> bool {
        self.function.uses[val.0 as usize] == 1 && self.stretches[val.0 as usize] == self.stretch
    }

    /// The place of a load that its only user, the present node, can do itself.
    pub fn foldable(&self, val: Val) -> Option<Place> {
        match self.function[val].op {
            Op::Load(place, ty) if self.is_absorbable(val) && ty == self.kind(val).ty => {
                Some(place)
            }
            _ => None,
        }
    }

    /// Like [`foldable`](Self::foldable), for a scalar that AVX-512 can load into all lanes.
    pub fn broadcastable(&self, val: Val) -> Option<Place> {
        match self.function[val].op {
            Op::Splat(a) if self.evex && self.function.uses[val.0 as usize] == 1 => {
                self.foldable(a)
            }
            _ => None,
        }
    }

    /// Whether `val` is best placed in the operand that may be in memory.
    pub fn prefers_memory(&self, val: Val) -> bool {
        self.function[val].op.is_floating() || self.foldable(val).is_some()
    }

    /// `val` as the operand that may be in memory. A node may ask this once for each use.
    pub fn rm(&mut self, val: Val) -> Rm<Reg> {
        if let Some(place) = self.foldable(val) {
            return self.place(place);
        }
        match self.function[self.original(val)].op {
            Op::Scratch => Rm::Register(Reg::Fixed(SCRATCH)),
            op if op.is_floating() => self.pool(self.original(val)),
            _ => self.spillable(val),
        }
    }

    /// `val` in a register, or where it is spilled.
    pub fn spillable(&mut self, val: Val) -> Rm<Reg> {
        Rm::Register(Reg::Virtual(Operand::any_use(self.register(val))))
    }

    pub fn place(&mut self, Place { base, index, scale, offset }: Place) -> Rm<Reg> {
        Rm::Memory {
            base: self.reg(base),
            index: index.map(|index| self.reg(index)),
            scale,
            offset,
        }
    }

    pub fn emit(&mut self, encodings: &[Encoding<Reg>]) {
        self.emit_with(&[], encodings, None);
    }

    /// Appends an instruction that also has `implicit` operands, and a `last` step.
    pub fn emit_with(
        &mut self,
        implicit: &[Operand],
        encodings: &[Encoding<Reg>],
        last: Option<Step>,
    ) {
        let Machine { operands, steps, .. } = &mut self.machine;
        let (first_operand, first_step) = (operands.len(), steps.len());
        operands.extend(implicit);
        let mut number = |operand| {
            let known = operands[first_operand..].iter().position(|&other| other == operand);
            known.unwrap_or_else(|| {
                operands.push(operand);
                operands.len() - 1 - first_operand
            })
        };
        let mut slot = |reg| match reg {
            Reg::Fixed(fixed) => Slot::Fixed(fixed),
            Reg::Virtual(operand) => Slot::Operand(number(operand) as u8),
            Reg::Tied(result, input) => {
                let input = number(Operand::reg_use(input));
                Slot::Operand(number(Operand::reg_reuse_def(result, input)) as u8)
            }
        };
        steps.extend(
            encodings.iter().map(|encoding| Step::Encoded(encoding.map(&mut slot))).chain(last),
        );
        self.pending.push(Instruction {
            operands: first_operand..operands.len(),
            steps: first_step..steps.len(),
            location: self.location,
        });
    }

    /// Computes a vector into a new register.
    pub fn compute(&mut self, encode: impl FnOnce(Reg) -> Encoding<Reg>) -> Reg {
        let register = self.temporary(Kind::vector(Type::I32));
        self.emit(&[encode(write(register))]);
        read(register)
    }
}
