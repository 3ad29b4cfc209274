//! A kernel's surroundings: arguments are the entry point's parameters, and positions are imported variables.

use std::mem;

use rspirv::spirv::{
    BuiltIn, Capability, Decoration, FunctionParameterAttribute, LinkageType, Op, StorageClass,
};
use syclone_ir::gpu::{Lowered, Parameter, Scratch};
use syclone_ir::{
    Address, Arena, Axis, Builtin, Conversion, Kernel, Memory, MemoryId, Param, Space, Type,
};

use super::storage::unit;
use crate::debug::Source;
use crate::function::Environment;
use crate::memory::Pointer;
use crate::module::{Id, Module, ids};

type Memories = Arena<MemoryId, Option<Pointer>>;

pub(super) struct KernelEnvironment<'a> {
    lowered: &'a Lowered,
    /// Those of the entry point, until its other memories are declared.
    arguments: Memories,
    /// Those of the present body.
    memories: Memories,
    builtins: Vec<(BuiltIn, Id)>,
}

impl<'a> KernelEnvironment<'a> {
    pub(super) fn new(lowered: &'a Lowered) -> Self {
        Self {
            lowered,
            arguments: Arena::default(),
            memories: Arena::default(),
            builtins: Vec::new(),
        }
    }

    /// The variables that the entry point lists.
    pub(super) fn inputs(&self) -> Vec<Id> {
        self.builtins.iter().map(|&(_, variable)| variable).collect()
    }

    fn declare_builtin(&mut self, module: &mut Module, builtin: BuiltIn, vector: Id) -> Id {
        let variable = module.global_variable(StorageClass::Input, vector, None);
        module.builder.decorate(variable, Decoration::BuiltIn, [builtin.into()]);
        module.builder.decorate(variable, Decoration::Constant, []);
        // Drivers that descend from the Khronos translator find built-ins by this name.
        let import = [format!("__spirv_BuiltIn{builtin:?}").into(), LinkageType::Import.into()];
        module.builder.decorate(variable, Decoration::LinkageAttributes, import);
        module.require(Capability::Linkage);
        self.builtins.push((builtin, variable));
        variable
    }
}

fn memory_parameter(module: &mut Module, memory: &Memory) -> Pointer {
    let (class, pointee) = match memory.space {
        // A driver may align local memory for its declared type alone.
        Space::Local => (StorageClass::Workgroup, module.scalar(Type::I64)),
        // Intel's GPU compiler adds an offset of its own to each address, unless the declared type shows
        // alignment.
        _ => (StorageClass::CrossWorkgroup, module.scalar(unit(memory.align))),
    };
    let ty = module.pointer(class, pointee);
    let id = module.parameter(ty);
    if memory.space == (Space::Global { disjoint: true }) {
        let no_alias = FunctionParameterAttribute::NoAlias.into();
        module.builder.decorate(id, Decoration::FuncParamAttr, [no_alias]);
    }
    Pointer { id, class, pointee }
}

impl Environment for KernelEnvironment<'_> {
    fn arguments(&mut self, module: &mut Module, kernel: &Kernel) -> Arena<Param, Id> {
        let (mut params, mut memories) = (kernel.params.table(0), kernel.memories.table(None));
        for &parameter in self.lowered.layout.parameters() {
            match parameter {
                Parameter::Scalar(param) => {
                    let ty = module.scalar(kernel.params[param]);
                    params[param] = module.parameter(ty);
                }
                Parameter::Memory(id) => {
                    memories[id] = Some(memory_parameter(module, &kernel.memories[id]))
                }
                Parameter::ByteOffset(id) => {
                    let ty = module.scalar(Type::I64);
                    let offset = module.parameter(ty);
                    let bytes =
                        module.cast(memories[id].expect("an offset follows its memory"), Type::I8);
                    memories[id] = Some(module.advance(bytes, offset));
                }
            }
        }
        if let Some(Scratch { memory, bytes }) = self.lowered.scratch {
            memories[memory] = Some(module.local(bytes, kernel.memories[memory].align));
        }
        self.arguments = memories;
        params
    }

    fn storage(&mut self, module: &mut Module, body: &Kernel, source: Option<&Source<'_>>) {
        let arguments = mem::take(&mut self.arguments);
        let declare = |(id, memory): (_, &Memory)| match &memory.space {
            Space::Private { bytes } => Some(module.private(*bytes, memory.align)),
            Space::Constant(bytes) => Some(module.table(bytes, memory.align)),
            Space::Global { .. } | Space::Local | Space::Params => arguments[id],
        };
        self.memories = body.memories.iter().map(declare).collect();
        if let Some(source) = source {
            source.declare_variables(module, &self.memories);
        }
    }

    fn pointer(
        &mut self,
        module: &mut Module,
        at: Address,
        index: (Id, Type),
        (ty, count): (Type, u32),
    ) -> Pointer {
        let index = match index {
            (index, Type::I64) => index,
            // Intel's GPU compiler has shorter addresses where it knows that the index is not negative.
            (index, narrow) => module.convert(Conversion::ZeroExtend, narrow, Type::I64, index),
        };
        let base = self.memories[at.memory].expect("a memory is declared before its use");
        let (first, whole) =
            (module.element(base, ty, index, at.stride, at.offset), module.vector(ty, count));
        module.cast_to(first, whole)
    }

    fn builtin(&mut self, module: &mut Module, builtin: Builtin, axis: Axis) -> Id {
        let builtin = match builtin {
            Builtin::GlobalId => BuiltIn::GlobalInvocationId,
            Builtin::GlobalRange => BuiltIn::GlobalSize,
            Builtin::LocalId => BuiltIn::LocalInvocationId,
            Builtin::LocalRange => BuiltIn::WorkgroupSize,
            Builtin::GroupId => BuiltIn::WorkgroupId,
            Builtin::GroupRange => BuiltIn::NumWorkgroups,
        };
        let vector = module.vector(Type::I64, 3);
        let known = self.builtins.iter().find(|&&(known, _)| known == builtin).map(|&(_, id)| id);
        let variable = known.unwrap_or_else(|| self.declare_builtin(module, builtin, vector));
        let all = module.emit(Op::Load, vector, ids(&[variable]));
        module.extract(Type::I64, all, axis as u32)
    }
}
