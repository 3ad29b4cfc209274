//! The signatures of compute shaders, whose arguments are the members of their push constants.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass, Word};

use super::error::Fault;
use super::read::Module;
use super::{Parameter, Signature, parameter};

/// An entry point of a module for Vulkan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shader {
    /// Its name, and the members of its push constants. [`Parameter::Global`] is a device address.
    pub signature: Signature,
    /// The first byte of each parameter in the push constants.
    pub offsets: Vec<u32>,
    /// The size of its groups, unless a pipeline changes that.
    pub group_size: [u32; 3],
    /// The specialisation constants that give that size.
    pub group_size_ids: [Option<u32>; 3],
}

/// A group's size along one axis, and the specialisation constant that gives it.
type Extent = (u32, Option<u32>);

impl Module {
    fn all(&self, op: Op) -> impl Iterator<Item = &Instruction> {
        self.instructions.iter().filter(move |instruction| instruction.class.opcode == op)
    }

    /// The number that an id, or a member of it, is decorated with.
    fn decoration(&self, id: Word, member: Option<u32>, decoration: Decoration) -> Option<u32> {
        let op = if member.is_some() { Op::MemberDecorate } else { Op::Decorate };
        let start = [Some(Operand::IdRef(id)), member.map(Operand::from), Some(decoration.into())];
        let start = Vec::from_iter(start.into_iter().flatten());
        self.all(op).find_map(|instruction| match instruction.operands.strip_prefix(&start[..]) {
            Some(&[Operand::LiteralBit32(number)]) => Some(number),
            _ => None,
        })
    }

    pub(super) fn shader(&self, entry_point: &[Operand]) -> Result<Shader, Fault> {
        let [
            Operand::ExecutionModel(ExecutionModel::GLCompute),
            Operand::IdRef(function),
            Operand::LiteralString(name),
            interface @ ..,
        ] = entry_point
        else {
            return Err(Fault::NotAKernel);
        };
        self.parameters(*function, name)?;
        let mut blocks = Vec::new();
        for variable in self.all(Op::Variable) {
            // Only from SPIR-V 1.4 on does an entry point list all that it uses.
            let is_listed = interface.iter().any(|id| id.id_ref_any() == variable.result_id);
            let Some(Operand::StorageClass(class)) = variable.operands.first() else { continue };
            match class {
                _ if self.version >= (1, 4) && !is_listed => {}
                StorageClass::PushConstant => blocks.extend(variable.result_type),
                StorageClass::Uniform
                | StorageClass::UniformConstant
                | StorageClass::StorageBuffer => {
                    return Err(Fault::Descriptors(name.clone()));
                }
                _ => {}
            }
        }
        let (parameters, offsets) = match blocks[..] {
            [] => Default::default(),
            [pointer] => self.members(pointer)?.into_iter().unzip(),
            _ => return Err(Fault::SeveralBlocks(name.clone())),
        };
        let extents =
            self.group_size(*function)?.ok_or_else(|| Fault::NoGroupSize(name.clone()))?;
        Ok(Shader {
            signature: Signature { name: name.clone(), parameters },
            offsets,
            group_size: extents.map(|(extent, _)| extent),
            group_size_ids: extents.map(|(_, id)| id),
        })
    }

    /// The members of the struct that a type of pointer points to, with their offsets.
    fn members(&self, pointer: Word) -> Result<Vec<(Parameter, u32)>, Fault> {
        let wrong = || Fault::WrongKind { id: pointer, kind: "a pointer to a struct with offsets" };
        let pointee = self.get(pointer)?.operands.get(1).and_then(Operand::id_ref_any);
        let id = pointee.ok_or_else(wrong)?;
        self.expect(id, "a struct", |op| op == Op::TypeStruct)?;
        let types = self.get(id)?.operands.iter().filter_map(Operand::id_ref_any);
        let member = |(position, ty)| {
            let offset = self.decoration(id, Some(position), Decoration::Offset);
            Ok((parameter(self.get(ty)?), offset.ok_or_else(wrong)?))
        };
        (0..).zip(types).map(member).collect()
    }

    /// The built-in constant overrides an execution mode.
    fn group_size(&self, function: Word) -> Result<Option<[Extent; 3]>, Fault> {
        let built_in = [Decoration::BuiltIn.into(), BuiltIn::WorkgroupSize.into()];
        let constant = self.all(Op::Decorate).find(|it| it.operands.ends_with(&built_in));
        let operands = match constant.and_then(|decoration| decoration.operands[0].id_ref_any()) {
            Some(id) => Some(&self.get(id)?.operands[..]),
            None => {
                self.all(Op::ExecutionMode).chain(self.all(Op::ExecutionModeId)).find_map(|mode| {
                    let strip = |size: ExecutionMode| {
                        mode.operands.strip_prefix(&[Operand::IdRef(function), size.into()])
                    };
                    strip(ExecutionMode::LocalSize).or_else(|| strip(ExecutionMode::LocalSizeId))
                })
            }
        };
        let Some([x, y, z]) = operands else { return Ok(None) };
        let extent = |operand: &Operand| {
            let id = operand.id_ref_any();
            let literal = id.map_or(Some(operand), |id| self.get(id).ok()?.operands.first());
            let &Operand::LiteralBit32(extent @ 1..) = literal? else { return None };
            Some((extent, id.and_then(|id| self.decoration(id, None, Decoration::SpecId))))
        };
        Ok(extent(x).zip(extent(y)).zip(extent(z)).map(|((x, y), z)| [x, y, z]))
    }
}
