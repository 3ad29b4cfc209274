//! Whole sub-groups of 32 items: with the shuffles of `SPV_INTEL_subgroups`, or Vulkan's non-uniform operations.

use rspirv::dr::Operand;
use rspirv::spirv::{Capability, GroupOperation, Op, Scope};
use syclone_ir::{BinaryOp, Comparison, SUB_GROUP_SIZE, Shuffle, Type};

use crate::module::{Flavour, Id, Module};

impl Module {
    /// The scope of an operation, which needs that capability in a shader.
    fn sub_group_scope(&mut self, in_shaders: Capability) -> Id {
        self.require(if self.flavour == Flavour::Vulkan { in_shaders } else { Capability::Groups });
        self.int(Type::I32, Scope::Subgroup as u64)
    }

    /// An operation's name in this flavour, of those in OpenCL and in Vulkan.
    fn named(&self, names: [Op; 2]) -> Op {
        names[usize::from(self.flavour == Flavour::Vulkan)]
    }

    pub(crate) fn sub_group_any(&mut self, vote: Id) -> Id {
        let scope = self.sub_group_scope(Capability::GroupNonUniformVote);
        self.op(self.named([Op::GroupAny, Op::GroupNonUniformAny]), Type::Bool, [scope, vote])
    }

    pub(crate) fn sub_group_reduce(&mut self, op: BinaryOp, value: Id) -> Id {
        let op = self.named(match op {
            BinaryOp::Add => [Op::GroupIAdd, Op::GroupNonUniformIAdd],
            BinaryOp::SMin => [Op::GroupSMin, Op::GroupNonUniformSMin],
            BinaryOp::UMin => [Op::GroupUMin, Op::GroupNonUniformUMin],
            BinaryOp::SMax => [Op::GroupSMax, Op::GroupNonUniformSMax],
            BinaryOp::UMax => [Op::GroupUMax, Op::GroupNonUniformUMax],
            _ => unreachable!("lowering expands other reductions"),
        });
        let scope = Operand::IdScope(self.sub_group_scope(Capability::GroupNonUniformArithmetic));
        let ty = self.scalar(Type::I32);
        self.emit(op, ty, vec![scope, GroupOperation::Reduce.into(), Operand::IdRef(value)])
    }

    fn shuffle_by(&mut self, names: [Op; 2], ty: Type, value: Id, operand: Id) -> Id {
        if self.flavour == Flavour::OpenCl {
            self.require_from("SPV_INTEL_subgroups", Capability::SubgroupShuffleINTEL);
            return self.op(names[0], ty, [value, operand]);
        }
        let scope = self.sub_group_scope(Capability::GroupNonUniformShuffle);
        self.op(names[1], ty, [scope, value, operand])
    }

    /// `id` is the item's local id along a row.
    pub(crate) fn shuffle(&mut self, how: Shuffle, ty: Type, [value, operand, id]: [Id; 3]) -> Id {
        let last = self.int(Type::I32, (SUB_GROUP_SIZE - 1).into());
        let operand = self.binary(BinaryOp::And, Type::I32, operand, last);
        let source = match how.arithmetic() {
            None => operand,
            Some(BinaryOp::Xor) => {
                let names = [Op::SubgroupShuffleXorINTEL, Op::GroupNonUniformShuffleXor];
                return self.shuffle_by(names, ty, value, operand);
            }
            Some(op) => {
                let id = self.op(Op::UConvert, Type::I32, [id]);
                let lane = self.binary(BinaryOp::And, Type::I32, id, last);
                let named = self.binary(op, Type::I32, lane, operand);
                let exists = self.compare(Comparison::ULe, named, last);
                self.op(Op::Select, Type::I32, [exists, named, lane])
            }
        };
        self.shuffle_by([Op::SubgroupShuffleINTEL, Op::GroupNonUniformShuffle], ty, value, source)
    }
}
