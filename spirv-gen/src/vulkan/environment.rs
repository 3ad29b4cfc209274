//! A shader's surroundings. Global memories and tables are device addresses, and the others are typed arrays.

use std::collections::HashMap;
use std::mem;

use rspirv::spirv::{Capability, Decoration, MemoryAccess, Op, StorageClass};
use syclone_ir::gpu::{Lowered, Parameter, Scratch, shader};
use syclone_ir::{Address, Arena, Axis, Builtin, Kernel, MemoryId, Param, Space, Type};

use super::interface::FIRST_LENGTH;
use super::positions::{Positions, specialisation};
use super::{Interface, Target};
use crate::debug::Source;
use crate::function::Environment;
use crate::memory::Pointer;
use crate::module::{Id, Module, ids};

/// The elements of a local memory, as a tool that gives no specialisation constants sees it.
const DEFAULT_LENGTH: u32 = 256;

/// Where a global memory or a table lies, as `I64`s.
#[derive(Clone, Copy, Default)]
struct Extent {
    start: Id,
    /// Present if addresses must be confined to it.
    bytes: Option<Id>,
}

#[derive(Clone, Copy)]
enum Storage {
    /// With whether nothing writes there while the launch runs.
    Address(Extent, bool),
    Array(Id, StorageClass),
}

pub(super) struct ShaderEnvironment<'a> {
    interface: &'a Interface,
    scratch: Option<Scratch>,
    has_short_offsets: bool,
    positions: Positions,
    push_constants: Option<Id>,
    /// The struct of one member through which each type is read or written, by whether it is only read.
    blocks: HashMap<(Id, bool), Id>,
    /// The entry point's global memories, until its other memories are declared.
    extents: Arena<MemoryId, Extent>,
    /// Those of the present body.
    memories: Arena<MemoryId, Option<Storage>>,
}

/// A struct whose members are eight bytes apart.
fn block(module: &mut Module, members: &[Id]) -> Id {
    let ty = module.global(Op::TypeStruct, None, ids(members));
    module.builder.decorate(ty, Decoration::Block, []);
    for member in 0..members.len() as u32 {
        module.builder.member_decorate(ty, member, Decoration::Offset, [(8 * member).into()]);
    }
    ty
}

/// A pointer to the member or element at `index` of what `whole` points to.
fn part(module: &mut Module, whole: Id, class: StorageClass, index: Id, pointee: Id) -> Pointer {
    let ty = module.pointer(class, pointee);
    Pointer { id: module.emit(Op::AccessChain, ty, ids(&[whole, index])), class, pointee }
}

/// `op` of an integer and a constant, unless that is the operation's `identity`.
fn with(module: &mut Module, op: Op, (value, ty): (Id, Type), constant: u64, identity: u64) -> Id {
    if constant == identity {
        return value;
    }
    let constant = module.int(ty, constant);
    module.op(op, ty, [value, constant])
}

fn resize(module: &mut Module, (value, from): (Id, Type), to: Type) -> Id {
    if from == to { value } else { module.op(Op::UConvert, to, [value]) }
}

impl Extent {
    /// Moves an address that lies outside to the start. Only an item that has already left can have one.
    fn confine(self, module: &mut Module, address: Id) -> Id {
        let Some(bytes) = self.bytes else { return address };
        let offset = module.op(Op::ISub, Type::I64, [address, self.start]);
        let is_inside = module.op(Op::ULessThan, Type::Bool, [offset, bytes]);
        module.op(Op::Select, Type::I64, [is_inside, address, self.start])
    }
}

impl<'a> ShaderEnvironment<'a> {
    pub(super) fn new(
        module: &mut Module,
        lowered: &Lowered,
        interface: &'a Interface,
        target: &Target,
    ) -> Self {
        let pushed = interface.overflow().map_or(interface.word_count(), |first| first + 1);
        let push_constants = (pushed > 0).then(|| {
            let word = module.scalar(Type::I64);
            let ty = block(module, &vec![word; pushed]);
            module.global_variable(StorageClass::PushConstant, ty, None)
        });
        Self {
            interface,
            scratch: lowered.scratch,
            has_short_offsets: target.max_allocation <= 1 << 32,
            positions: Positions::new(module, lowered),
            push_constants,
            blocks: HashMap::new(),
            extents: Arena::default(),
            memories: Arena::default(),
        }
    }

    fn pushed(&mut self, module: &mut Module, position: usize) -> Id {
        let whole = self.push_constants.expect("a shader with words has push constants");
        let (index, word) = (module.int(Type::I32, position as u64), module.scalar(Type::I64));
        let member = part(module, whole, StorageClass::PushConstant, index, word);
        module.op(Op::Load, Type::I64, [member.id])
    }

    /// Reads one of the [`Interface::words`].
    fn word(&mut self, module: &mut Module, position: usize) -> Id {
        let Some(first) = self.interface.overflow().filter(|&first| position >= first) else {
            return self.pushed(module, position);
        };
        let rest = (self.pushed(module, first), Type::I64);
        let address = with(module, Op::IAdd, rest, 8 * (position - first) as u64, 0);
        let from = self.at_address(module, address, true, (Type::I64, 1));
        module.load(from, Type::I64, 1, MemoryAccess::NONE)[0]
    }

    /// A pointer to `count` values of a type. Drivers learn that memory is only read from a struct's member.
    fn at_address(
        &mut self,
        module: &mut Module,
        address: Id,
        is_constant: bool,
        (ty, count): (Type, u32),
    ) -> Pointer {
        match ty {
            Type::I8 => module.require(Capability::StorageBuffer8BitAccess),
            Type::I16 => module.require(Capability::StorageBuffer16BitAccess),
            _ => {}
        }
        let (class, pointee) = (StorageClass::PhysicalStorageBuffer, module.vector(ty, count));
        let block = *self.blocks.entry((pointee, is_constant)).or_insert_with(|| {
            let block = block(module, &[pointee]);
            if is_constant {
                module.builder.member_decorate(block, 0, Decoration::NonWritable, []);
            }
            block
        });
        let (pointer, first) = (module.pointer(class, block), module.int(Type::I32, 0));
        let whole = module.emit(Op::ConvertUToPtr, pointer, ids(&[address]));
        part(module, whole, class, first, pointee)
    }

    fn local_length(&self, module: &mut Module, memory: MemoryId, element: Type) -> Id {
        match self.interface.locals.iter().position(|local| local.memory == memory) {
            Some(position) => {
                specialisation(module, FIRST_LENGTH + position as u32, DEFAULT_LENGTH)
            }
            None => {
                let bytes =
                    self.scratch.expect("a local memory is an argument or the scratch").bytes;
                module.int(Type::I32, (bytes / element.bytes()).into())
            }
        }
    }
}

impl Environment for ShaderEnvironment<'_> {
    fn arguments(&mut self, module: &mut Module, kernel: &Kernel) -> Arena<Param, Id> {
        let mut params = kernel.params.table(0);
        self.extents = kernel.memories.table(Extent::default());
        let mut position = 0;
        for parameter in self.interface.parameters() {
            let has_sizes = self.interface.has_sizes;
            let mut next_word = || {
                position += 1;
                self.word(module, position - 1)
            };
            let word = next_word();
            match parameter {
                Parameter::Memory(memory) => {
                    let bytes = has_sizes.then(next_word);
                    self.extents[memory] = Extent { start: word, bytes };
                }
                Parameter::Scalar(param) => {
                    let ty = kernel.params[param];
                    let bits = resize(module, (word, Type::I64), ty.as_int());
                    params[param] =
                        if ty.is_float() { module.op(Op::Bitcast, ty, [bits]) } else { bits };
                }
                Parameter::ByteOffset(_) => unreachable!("an address holds its offset"),
            }
        }
        params
    }

    fn storage(&mut self, module: &mut Module, body: &Kernel, _: Option<&Source<'_>>) {
        let (extents, uses) = (mem::take(&mut self.extents), body.memory_uses());
        let elements = shader::element_types(body);
        let declare = |(id, memory): (_, &syclone_ir::Memory)| match &memory.space {
            &Space::Global { disjoint } => Some(Storage::Address(
                extents[id],
                disjoint && !uses[id].written && !uses[id].atomic,
            )),
            Space::Constant(bytes) => {
                let tables = (self.word(module, self.interface.word_count() - 1), Type::I64);
                let start = with(module, Op::IAdd, tables, self.interface.table_offsets[bytes], 0);
                let size = || module.int(Type::I64, bytes.len() as u64);
                Some(Storage::Address(
                    Extent { start, bytes: self.interface.has_sizes.then(size) },
                    true,
                ))
            }
            Space::Private { bytes } => elements[id].map(|element| {
                let ty = module.scalar(element);
                let array = module.array(ty, bytes.div_ceil(element.bytes()).max(1));
                Storage::Array(module.variable(array), StorageClass::Function)
            }),
            Space::Local => elements[id].map(|element| {
                let operands = [module.scalar(element), self.local_length(module, id, element)];
                let (array, class) =
                    (module.shared(Op::TypeArray, None, ids(&operands)), StorageClass::Workgroup);
                Storage::Array(module.global_variable(class, array, None), class)
            }),
            Space::Params => unreachable!("lowering makes it a global memory"),
        };
        self.memories = body.memories.iter().map(declare).collect();
    }

    fn pointer(
        &mut self,
        module: &mut Module,
        at: Address,
        index: (Id, Type),
        to: (Type, u32),
    ) -> Pointer {
        let [stride, offset] = [at.stride, at.offset].map(u64::from);
        match self.memories[at.memory].expect("a memory is declared before its use") {
            Storage::Address(extent, is_constant) => {
                // GPUs add 32 bits to a shared base for nothing. A wider index may be negative, with an offset that
                // makes up for it.
                let ty = if self.has_short_offsets { index.1 } else { Type::I64 };
                let index = resize(module, index, ty);
                let bytes = with(module, Op::IMul, (index, ty), stride, 1);
                let bytes = resize(module, (bytes, ty), Type::I64);
                let element = module.op(Op::IAdd, Type::I64, [extent.start, bytes]);
                let address = with(module, Op::IAdd, (element, Type::I64), offset, 0);
                let address = extent.confine(module, address);
                self.at_address(module, address, is_constant, to)
            }
            Storage::Array(array, class) => {
                let (index, bytes) = (resize(module, index, Type::I32), u64::from(to.0.bytes()));
                let index = with(module, Op::IMul, (index, Type::I32), stride / bytes, 1);
                let index = with(module, Op::IAdd, (index, Type::I32), offset / bytes, 0);
                let element = module.scalar(to.0);
                part(module, array, class, index, element)
            }
        }
    }

    fn builtin(&mut self, module: &mut Module, builtin: Builtin, axis: Axis) -> Id {
        self.positions.read(module, builtin, axis)
    }
}
