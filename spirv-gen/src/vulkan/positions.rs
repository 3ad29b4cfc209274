//! An item's position in its group and in its launch.

use std::collections::HashMap;

use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};
use syclone_ir::gpu::Lowered;
use syclone_ir::{Axis, Builtin, Grid, SUB_GROUP_SIZE, Type};

use crate::module::{Id, Module, ids};

/// What a tool that gives no specialisation constants sees, unless the kernel has a size of its own.
const DEFAULT_GROUP: [u32; 3] = [64, 1, 1];

pub(super) struct Positions {
    /// The group's size, as specialisation constants.
    size: [Id; 3],
    /// Vulkan does not say which items share a sub-group. So where that matters, an item's place in its sub-group
    /// decides its local id.
    follows_sub_groups: bool,
    has_small_range: bool,
    inputs: HashMap<BuiltIn, Id>,
}

/// An `I32` that a pipeline can change.
pub(super) fn specialisation(module: &mut Module, number: u32, default: u32) -> Id {
    let ty = module.scalar(Type::I32);
    let id = module.global(Op::SpecConstant, Some(ty), vec![Operand::LiteralBit32(default)]);
    module.builder.decorate(id, Decoration::SpecId, [number.into()]);
    id
}

impl Positions {
    pub(super) fn new(
        module: &mut Module,
        Lowered { kernel, sub_group_size, .. }: &Lowered,
    ) -> Self {
        let default = match kernel.grid {
            Grid::Groups { size: Some(size), .. } => size,
            _ => DEFAULT_GROUP,
        };
        let size = [0, 1, 2].map(|axis| specialisation(module, axis, default[axis as usize]));
        let vector = module.vector(Type::I32, 3);
        let whole = module.global(Op::SpecConstantComposite, Some(vector), ids(&size));
        module.builder.decorate(whole, Decoration::BuiltIn, [BuiltIn::WorkgroupSize.into()]);
        Self {
            size,
            follows_sub_groups: sub_group_size.is_some(),
            has_small_range: kernel.has_small_range,
            inputs: HashMap::new(),
        }
    }

    /// A position or an extent within one piece of a launch, as an `I64`.
    pub(super) fn read(&mut self, module: &mut Module, builtin: Builtin, axis: Axis) -> Id {
        let widen = |module: &mut Module, narrow| module.op(Op::UConvert, Type::I64, [narrow]);
        let narrow = match builtin {
            Builtin::LocalRange => self.size[axis as usize],
            Builtin::LocalId => self.local_id(module, axis),
            Builtin::GroupId => self.component(module, BuiltIn::WorkgroupId, axis),
            Builtin::GlobalId if self.has_small_range && !self.follows_sub_groups => {
                self.component(module, BuiltIn::GlobalInvocationId, axis)
            }
            // Vulkan's own has 32 bits, which one piece can pass.
            Builtin::GlobalId => {
                let [group, size, local] =
                    [Builtin::GroupId, Builtin::LocalRange, Builtin::LocalId]
                        .map(|part| self.read(module, part, axis));
                let first = module.op(Op::IMul, Type::I64, [group, size]);
                return module.op(Op::IAdd, Type::I64, [first, local]);
            }
            Builtin::GlobalRange | Builtin::GroupRange => {
                unreachable!("lowering makes them parameters")
            }
        };
        widen(module, narrow)
    }

    /// The item's place in the hardware's sub-group, as an `I32`.
    fn lane(&mut self, module: &mut Module) -> Id {
        module.require(Capability::GroupNonUniform);
        self.input(module, BuiltIn::SubgroupLocalInvocationId, 1)
    }

    fn local_id(&mut self, module: &mut Module, axis: Axis) -> Id {
        if !self.follows_sub_groups {
            return self.component(module, BuiltIn::LocalInvocationId, axis);
        }
        let (sub_group, lane) = (self.input(module, BuiltIn::SubgroupId, 1), self.lane(module));
        let lanes = module.int(Type::I32, SUB_GROUP_SIZE.into());
        let first = module.op(Op::IMul, Type::I32, [sub_group, lanes]);
        let linear = module.op(Op::IAdd, Type::I32, [first, lane]);
        let faster = self.size[..axis as usize].iter();
        let rows = faster.fold(linear, |rest, &size| module.op(Op::UDiv, Type::I32, [rest, size]));
        module.op(Op::UMod, Type::I32, [rows, self.size[axis as usize]])
    }

    fn component(&mut self, module: &mut Module, builtin: BuiltIn, axis: Axis) -> Id {
        let all = self.input(module, builtin, 3);
        module.extract(Type::I32, all, axis as u32)
    }

    /// Reads a built-in variable of `count` integers.
    fn input(&mut self, module: &mut Module, builtin: BuiltIn, count: u32) -> Id {
        let ty = module.vector(Type::I32, count);
        let variable = *self.inputs.entry(builtin).or_insert_with(|| {
            let variable = module.global_variable(StorageClass::Input, ty, None);
            module.builder.decorate(variable, Decoration::BuiltIn, [builtin.into()]);
            variable
        });
        module.emit(Op::Load, ty, ids(&[variable]))
    }
}
