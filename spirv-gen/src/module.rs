//! A module under construction: ids, shared types and constants, and the one function's blocks.
//!
//! A capability is declared when something first needs it, so a module asks for no more than it uses.

use std::collections::HashMap;

use rspirv::binary::Assemble;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, MemoryModel, Op, OpenclStd100Op,
    StorageClass, Word,
};
use syclone_ir::{Constant, Type};

use crate::debug::Position;

/// A result id.
pub(crate) type Id = Word;

/// Operands that are all ids.
pub(crate) fn ids(ids: impl IntoIterator<Item = Id>) -> Vec<Operand> {
    ids.into_iter().map(Operand::IdRef).collect()
}

pub(crate) struct Module {
    pub(crate) sections: dr::Module,
    /// The function's variables, which must open its first block.
    pub(crate) variables: Vec<Instruction>,
    pub(crate) blocks: Vec<dr::Block>,
    /// Where in the source the next instructions come from.
    pub(crate) position: Option<Position>,
    /// The position last written to the present block.
    marked: Option<Position>,
    shared: HashMap<(Op, Option<Id>, Vec<Word>), Id>,
    strings: HashMap<String, Id>,
    imports: HashMap<&'static str, Id>,
    capabilities: Vec<Capability>,
    bound: Id,
}

impl Module {
    pub(crate) fn new() -> Self {
        Self {
            sections: dr::Module::new(),
            variables: Vec::new(),
            blocks: Vec::new(),
            position: None,
            marked: None,
            shared: HashMap::new(),
            strings: HashMap::new(),
            imports: HashMap::new(),
            capabilities: vec![Capability::Addresses, Capability::Kernel],
            bound: 1,
        }
    }

    pub(crate) fn id(&mut self) -> Id {
        self.bound += 1;
        self.bound - 1
    }

    pub(crate) fn require(&mut self, capability: Capability) {
        if !self.requires(capability) {
            self.capabilities.push(capability);
        }
    }

    pub(crate) fn require_sub_group_size(&mut self, entry: &dr::Function, lanes: u32) {
        self.require(Capability::SubgroupDispatch);
        let entry = Operand::IdRef(entry.def_id().expect("an entry point has an id"));
        let mode = vec![entry, ExecutionMode::SubgroupSize.into(), lanes.into()];
        self.sections.execution_modes.push(Instruction::new(Op::ExecutionMode, None, None, mode));
    }

    pub(crate) fn requires(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    /// Adds an instruction outside the function.
    pub(crate) fn global(&mut self, op: Op, ty: Option<Id>, operands: Vec<Operand>) -> Id {
        let id = self.id();
        self.sections.types_global_values.push(Instruction::new(op, ty, Some(id), operands));
        id
    }

    /// A type or constant, declared on first use.
    pub(crate) fn shared(&mut self, op: Op, ty: Option<Id>, operands: Vec<Operand>) -> Id {
        let mut words = Vec::new();
        operands.iter().for_each(|operand| operand.assemble_into(&mut words));
        let key = (op, ty, words);
        if let Some(&id) = self.shared.get(&key) {
            return id;
        }
        let id = self.global(op, ty, operands);
        self.shared.insert(key, id);
        id
    }

    pub(crate) fn void(&mut self) -> Id {
        self.shared(Op::TypeVoid, None, vec![])
    }

    pub(crate) fn scalar(&mut self, ty: Type) -> Id {
        match ty {
            Type::I8 => self.require(Capability::Int8),
            Type::I16 => self.require(Capability::Int16),
            Type::I64 => self.require(Capability::Int64),
            Type::F64 => self.require(Capability::Float64),
            Type::Bool | Type::I32 | Type::F32 => {}
        }
        let width = Operand::LiteralBit32(ty.bits());
        match ty {
            Type::Bool => self.shared(Op::TypeBool, None, vec![]),
            Type::F32 | Type::F64 => self.shared(Op::TypeFloat, None, vec![width]),
            _ => self.shared(Op::TypeInt, None, vec![width, Operand::LiteralBit32(0)]),
        }
    }

    pub(crate) fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.shared(Op::TypePointer, None, vec![class.into(), Operand::IdRef(pointee)])
    }

    pub(crate) fn array(&mut self, element: Id, length: u32) -> Id {
        let length = self.int(Type::I32, length.into());
        self.shared(Op::TypeArray, None, ids([element, length]))
    }

    pub(crate) fn constant(&mut self, constant: Constant) -> Id {
        let ty = Some(self.scalar(constant.ty()));
        match (constant.ty().bits(), constant.bits()) {
            (1, 0) => self.shared(Op::ConstantFalse, ty, vec![]),
            (1, _) => self.shared(Op::ConstantTrue, ty, vec![]),
            (64, bits) => self.shared(Op::Constant, ty, vec![Operand::LiteralBit64(bits)]),
            (_, bits) => self.shared(Op::Constant, ty, vec![Operand::LiteralBit32(bits as u32)]),
        }
    }

    /// The constant with the low bits of `bits`.
    pub(crate) fn int(&mut self, ty: Type, bits: u64) -> Id {
        self.constant(Constant::new(ty, bits))
    }

    pub(crate) fn float(&mut self, ty: Type, value: f64) -> Id {
        let bits = if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() };
        self.constant(Constant::new(ty, bits))
    }

    /// Users' text as a string. It loses only what the format cannot hold: NULs, and great length.
    pub(crate) fn string(&mut self, text: &str) -> Id {
        if let Some(&id) = self.strings.get(text) {
            return id;
        }
        let id = self.id();
        let literal = text[..text.floor_char_boundary(60_000)].replace('\0', "\u{FFFD}");
        let string = Instruction::new(Op::String, None, Some(id), vec![literal.into()]);
        self.sections.debug_string_source.push(string);
        self.strings.insert(text.into(), id);
        id
    }

    /// An extended instruction set.
    pub(crate) fn import(&mut self, set: &'static str) -> Id {
        if let Some(&id) = self.imports.get(set) {
            return id;
        }
        let id = self.id();
        let import = Instruction::new(Op::ExtInstImport, None, Some(id), vec![set.into()]);
        self.sections.ext_inst_imports.push(import);
        self.imports.insert(set, id);
        id
    }

    pub(crate) fn decorate(&mut self, target: Id, decoration: Decoration, extra: &[Operand]) {
        let operands = [&[Operand::IdRef(target), decoration.into()], extra].concat();
        self.sections.annotations.push(Instruction::new(Op::Decorate, None, None, operands));
    }

    /// A variable of the function.
    pub(crate) fn variable(&mut self, pointee: Id) -> Id {
        let (ty, id) = (self.pointer(StorageClass::Function, pointee), self.id());
        let class = vec![StorageClass::Function.into()];
        self.variables.push(Instruction::new(Op::Variable, Some(ty), Some(id), class));
        id
    }

    /// A scalar variable of the function, set to zero here.
    pub(crate) fn zeroed_variable(&mut self, ty: Type) -> Id {
        let (pointee, zero) = (self.scalar(ty), self.int(ty, 0));
        let variable = self.variable(pointee);
        self.effect(Op::Store, ids([variable, zero]));
        variable
    }

    /// Starts the block that later instructions go to.
    pub(crate) fn block(&mut self, label: Id) {
        let label = Some(Instruction::new(Op::Label, None, Some(label), vec![]));
        self.blocks.push(dr::Block { label, instructions: Vec::new() });
        self.marked = None;
    }

    fn append(&mut self, instruction: Instruction) {
        if let Some(position) = self.position.filter(|&position| self.marked != Some(position)) {
            self.marked = Some(position);
            position.mark(self);
        }
        let block = self.blocks.last_mut().expect("the entry block is started first");
        block.instructions.push(instruction);
    }

    /// Appends an instruction with no result.
    pub(crate) fn effect(&mut self, op: Op, operands: Vec<Operand>) {
        self.append(Instruction::new(op, None, None, operands));
    }

    /// Appends an instruction with a result of any type.
    pub(crate) fn emit(&mut self, op: Op, ty: Id, operands: Vec<Operand>) -> Id {
        let id = self.id();
        self.append(Instruction::new(op, Some(ty), Some(id), operands));
        id
    }

    /// Appends an instruction with a scalar result.
    pub(crate) fn op<const N: usize>(&mut self, op: Op, ty: Type, operands: [Id; N]) -> Id {
        let ty = self.scalar(ty);
        self.emit(op, ty, ids(operands))
    }

    /// Appends a call of an OpenCL built-in function.
    pub(crate) fn call<const N: usize>(
        &mut self,
        function: OpenclStd100Op,
        ty: Type,
        operands: [Id; N],
    ) -> Id {
        let (set, ty) = (self.import("OpenCL.std"), self.scalar(ty));
        let head = vec![Operand::IdRef(set), Operand::LiteralExtInstInteger(function as u32)];
        self.emit(Op::ExtInst, ty, [head, ids(operands)].concat())
    }

    /// The binary, with `function` holding the blocks.
    pub(crate) fn finish(mut self, mut function: dr::Function) -> Vec<u8> {
        let minor_version = self.requires(Capability::SubgroupDispatch).into();
        self.import("OpenCL.std");
        function.blocks = self.blocks;
        function.blocks[0].instructions.splice(0..0, self.variables);
        function.end = Some(Instruction::new(Op::FunctionEnd, None, None, vec![]));

        let mut module = self.sections;
        module.functions.push(function);
        let declare = |capability: Capability| {
            Instruction::new(Op::Capability, None, None, vec![capability.into()])
        };
        module.capabilities = self.capabilities.into_iter().map(declare).collect();
        let model = vec![AddressingModel::Physical64.into(), MemoryModel::OpenCL.into()];
        module.memory_model = Some(Instruction::new(Op::MemoryModel, None, None, model));
        let mut header = dr::ModuleHeader::new(self.bound);
        // Every driver that takes SPIR-V takes version 1.0.
        header.set_version(1, minor_version);
        module.header = Some(header);
        module.assemble().into_iter().flat_map(Word::to_le_bytes).collect()
    }
}
