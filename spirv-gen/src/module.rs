//! A module under construction: ids, shared types and constants, and the blocks of the present function.
//!
//! A capability is declared when something first needs it, so a module asks for no more than it uses.

use std::collections::HashMap;
use std::mem;

use rspirv::binary::Assemble;
use rspirv::dr::{self, Builder, Instruction, Operand};
use rspirv::spirv::{
    Capability, FunctionControl, GlslStd450Op, Op, OpenclStd100Op, StorageClass, Word,
};
use syclone_ir::gpu::Features;
use syclone_ir::{Constant, Type};

use crate::debug::Position;

/// A result id.
pub(crate) type Id = Word;

/// An instruction has under 65,536 words. rspirv does not check that.
const MAX_OPERANDS: usize = 65_532;

/// Ids as operands.
pub(crate) fn ids(ids: &[Id]) -> Vec<Operand> {
    ids.iter().copied().map(Operand::IdRef).collect()
}

/// The operands of a call into an extended instruction set.
pub(crate) fn extended(set: Id, instruction: Word, operands: &[Word]) -> Vec<Operand> {
    [vec![Operand::IdRef(set), Operand::LiteralExtInstInteger(instruction)], ids(operands)].concat()
}

/// The two dialects of SPIR-V.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flavour {
    /// Kernels, for OpenCL and Level Zero.
    OpenCl,
    /// Compute shaders.
    Vulkan,
}

pub(crate) struct Module {
    pub(crate) flavour: Flavour,
    /// What the device can do.
    pub(crate) features: Features,
    /// Everything but the present function.
    pub(crate) builder: Builder,
    /// The id of the present function. The last one is the entry point.
    pub(crate) function: Id,
    /// Where in the source the next instructions come from.
    pub(crate) position: Option<Position>,
    /// The position last written to the present block.
    marked: Option<Position>,
    parameters: Vec<Instruction>,
    /// They go at the start of the first block, whenever they are declared.
    variables: Vec<Instruction>,
    /// There is always one. The last is the present block.
    blocks: Vec<dr::Block>,
    /// The builder's own search for an equal type takes time in proportion to the module.
    shared: HashMap<(Op, Option<Id>, Vec<Operand>), Id>,
    strings: HashMap<String, Id>,
    imports: HashMap<&'static str, Id>,
    capabilities: Vec<Capability>,
    extensions: Vec<&'static str>,
}

impl Module {
    /// A module whose function's first block is started.
    pub(crate) fn new(flavour: Flavour, features: Features) -> Self {
        let mut builder = Builder::new();
        let (function, first_block) = (builder.id(), builder.id());
        let mut module = Self {
            flavour,
            features,
            builder,
            function,
            position: None,
            marked: None,
            parameters: Vec::new(),
            variables: Vec::new(),
            blocks: Vec::new(),
            shared: HashMap::new(),
            strings: HashMap::new(),
            imports: HashMap::new(),
            capabilities: Vec::new(),
            extensions: Vec::new(),
        };
        module.block(first_block);
        module
    }

    pub(crate) fn id(&mut self) -> Id {
        self.builder.id()
    }

    pub(crate) fn require(&mut self, capability: Capability) {
        if !self.requires(capability) {
            self.capabilities.push(capability);
        }
    }

    /// Requires a capability that an extension brings.
    pub(crate) fn require_from(&mut self, extension: &'static str, capability: Capability) {
        self.require(capability);
        if !self.extensions.contains(&extension) {
            self.extensions.push(extension);
            self.builder.extension(extension);
        }
    }

    pub(crate) fn requires(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    /// Adds an instruction outside the function.
    pub(crate) fn global(&mut self, op: Op, ty: Option<Id>, operands: Vec<Operand>) -> Id {
        let id = self.id();
        self.define_global(id, op, ty, operands);
        id
    }

    /// Like [`global`](Self::global), for an id that is already in use.
    pub(crate) fn define_global(&mut self, id: Id, op: Op, ty: Option<Id>, operands: Vec<Operand>) {
        assert!(operands.len() <= MAX_OPERANDS, "long operands are split or cut");
        let instruction = Instruction::new(op, ty, Some(id), operands);
        self.builder.module_mut().types_global_values.push(instruction);
    }

    /// A variable outside the function.
    pub(crate) fn global_variable(
        &mut self,
        class: StorageClass,
        pointee: Id,
        initial: Option<Id>,
    ) -> Id {
        let ty = self.pointer(class, pointee);
        self.builder.variable(ty, None, class, initial)
    }

    /// A type or constant, declared on first use.
    pub(crate) fn shared(&mut self, op: Op, ty: Option<Id>, operands: Vec<Operand>) -> Id {
        let key = (op, ty, operands);
        if let Some(&id) = self.shared.get(&key) {
            return id;
        }
        let id = self.global(op, ty, key.2.clone());
        self.shared.insert(key, id);
        id
    }

    pub(crate) fn void(&mut self) -> Id {
        self.shared(Op::TypeVoid, None, Vec::new())
    }

    pub(crate) fn scalar(&mut self, ty: Type) -> Id {
        match ty {
            Type::I8 => self.require(Capability::Int8),
            Type::I16 => self.require(Capability::Int16),
            Type::I64 => self.require(Capability::Int64),
            Type::F64 => self.require(Capability::Float64),
            Type::Bool | Type::I32 | Type::F32 => {}
        }
        match ty {
            Type::Bool => self.shared(Op::TypeBool, None, Vec::new()),
            Type::F32 | Type::F64 => self.shared(Op::TypeFloat, None, vec![ty.bits().into()]),
            // OpenCL's integer types have no sign, and Vulkan's operations ignore it.
            _ => self.shared(Op::TypeInt, None, vec![ty.bits().into(), 0u32.into()]),
        }
    }

    pub(crate) fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.shared(Op::TypePointer, None, vec![class.into(), Operand::IdRef(pointee)])
    }

    pub(crate) fn vector(&mut self, ty: Type, count: u32) -> Id {
        let scalar = self.scalar(ty);
        match count {
            1 => scalar,
            _ => self.shared(Op::TypeVector, None, vec![Operand::IdRef(scalar), count.into()]),
        }
    }

    pub(crate) fn array(&mut self, element: Id, length: u32) -> Id {
        let length = self.int(Type::I32, length.into());
        self.shared(Op::TypeArray, None, ids(&[element, length]))
    }

    pub(crate) fn constant(&mut self, constant: Constant) -> Id {
        let ty = Some(self.scalar(constant.ty()));
        match (constant.ty().bits(), constant.bits()) {
            (1, 0) => self.shared(Op::ConstantFalse, ty, Vec::new()),
            (1, _) => self.shared(Op::ConstantTrue, ty, Vec::new()),
            (64, bits) => self.shared(Op::Constant, ty, vec![Operand::LiteralBit64(bits)]),
            (_, bits) => self.shared(Op::Constant, ty, vec![Operand::LiteralBit32(bits as u32)]),
        }
    }

    /// The constant with the low bits of `bits`.
    pub(crate) fn int(&mut self, ty: Type, bits: u64) -> Id {
        self.constant(Constant::new(ty, bits))
    }

    pub(crate) fn float(&mut self, ty: Type, value: f64) -> Id {
        self.constant(Constant::float(ty, value))
    }

    /// Users' text as a string. It loses only what the format cannot hold: NULs, and great length.
    pub(crate) fn string(&mut self, text: &str) -> Id {
        if let Some(&id) = self.strings.get(text) {
            return id;
        }
        let kept = text[..text.floor_char_boundary(60_000)].replace('\0', "\u{FFFD}");
        let id = self.builder.string(kept);
        self.strings.insert(text.into(), id);
        id
    }

    /// An extended instruction set.
    pub(crate) fn import(&mut self, set: &'static str) -> Id {
        *self.imports.entry(set).or_insert_with(|| self.builder.ext_inst_import(set))
    }

    /// The function's next parameter.
    pub(crate) fn parameter(&mut self, ty: Id) -> Id {
        let id = self.id();
        self.parameters.push(Instruction::new(
            Op::FunctionParameter,
            Some(ty),
            Some(id),
            Vec::new(),
        ));
        id
    }

    /// A variable of the function.
    pub(crate) fn variable(&mut self, pointee: Id) -> Id {
        let class = StorageClass::Function;
        let (ty, id) = (self.pointer(class, pointee), self.id());
        self.variables.push(Instruction::new(Op::Variable, Some(ty), Some(id), vec![class.into()]));
        id
    }

    /// A scalar variable of the function, set to zero here.
    pub(crate) fn zeroed_variable(&mut self, ty: Type) -> Id {
        let (pointee, zero) = (self.scalar(ty), self.int(ty, 0));
        let variable = self.variable(pointee);
        self.effect(Op::Store, &[variable, zero]);
        variable
    }

    /// Starts the block that later instructions go to.
    pub(crate) fn block(&mut self, label: Id) {
        let label = Some(Instruction::new(Op::Label, None, Some(label), Vec::new()));
        self.blocks.push(dr::Block { label, instructions: Vec::new() });
        self.marked = None;
    }

    fn append(&mut self, instruction: Instruction) {
        if let Some(position) = self.position.filter(|&position| self.marked != Some(position)) {
            self.marked = Some(position);
            position.mark(self);
        }
        self.blocks.last_mut().expect("a block is always open").instructions.push(instruction);
    }

    /// Appends an instruction with no result, whose operands are all ids.
    pub(crate) fn effect(&mut self, op: Op, operands: &[Id]) {
        self.effect_with(op, ids(operands));
    }

    /// Appends an instruction with no result.
    pub(crate) fn effect_with(&mut self, op: Op, operands: Vec<Operand>) {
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
        self.emit(op, ty, ids(&operands))
    }

    /// Appends an instruction that takes one part of a vector or a struct.
    pub(crate) fn extract(&mut self, ty: Type, whole: Id, position: u32) -> Id {
        let ty = self.scalar(ty);
        self.emit(Op::CompositeExtract, ty, vec![Operand::IdRef(whole), position.into()])
    }

    /// Appends a call of a function that both flavours have built in.
    pub(crate) fn call(
        &mut self,
        names: (OpenclStd100Op, GlslStd450Op),
        ty: Type,
        operands: &[Id],
    ) -> Id {
        match self.flavour {
            Flavour::OpenCl => self.call_opencl(names.0, ty, operands),
            Flavour::Vulkan => self.call_glsl(names.1, ty, operands),
        }
    }

    pub(crate) fn call_opencl(
        &mut self,
        function: OpenclStd100Op,
        ty: Type,
        operands: &[Id],
    ) -> Id {
        let (set, ty) = (self.import("OpenCL.std"), self.scalar(ty));
        self.emit(Op::ExtInst, ty, extended(set, function as Word, operands))
    }

    pub(crate) fn call_glsl(&mut self, function: GlslStd450Op, ty: Type, operands: &[Id]) -> Id {
        let (set, ty) = (self.import("GLSL.std.450"), self.scalar(ty));
        self.emit(Op::ExtInst, ty, extended(set, function as Word, operands))
    }

    /// Ends the present function, which returns a `result`, and starts the next.
    pub(crate) fn end_function(&mut self, result: Id, control: FunctionControl) -> Id {
        let mut types = vec![result];
        types.extend(self.parameters.iter().filter_map(|parameter| parameter.result_type));
        let ty = self.shared(Op::TypeFunction, None, ids(&types));
        let (next, first_block) = (self.id(), self.id());
        let id = mem::replace(&mut self.function, next);
        let operands = vec![control.into(), Operand::IdRef(ty)];
        self.blocks[0].instructions.splice(..0, self.variables.drain(..));
        self.builder.module_mut().functions.push(dr::Function {
            def: Some(Instruction::new(Op::Function, Some(result), Some(id), operands)),
            parameters: mem::take(&mut self.parameters),
            blocks: mem::take(&mut self.blocks),
            end: Some(Instruction::new(Op::FunctionEnd, None, None, Vec::new())),
        });
        self.block(first_block);
        id
    }

    /// The binary, whose entry point is the present function.
    pub(crate) fn finish(mut self) -> Vec<u8> {
        let void = self.void();
        self.end_function(void, FunctionControl::NONE);
        for &capability in &self.capabilities {
            self.builder.capability(capability);
        }
        self.builder.module().assemble().into_iter().flat_map(Word::to_le_bytes).collect()
    }
}
