//! Builds `SeqCst` from `AcqRel`, which is the most that Vulkan's memory model has.
//!
//! An `AcqRel` update synchronises with the update before it in the same place. So operations that are all
//! such updates have one order, and each `SeqCst` operation becomes one, even if it only reads. A fence
//! updates a word that the whole launch shares, without changing it.

use std::mem;

use super::exchanges::update_by_exchanging;
use super::failure::slot_and_claim;
use super::layout::Inputs;
use crate::Ordering::{AcqRel, SeqCst};
use crate::builder::{Builder, Emit, replace_ops};
use crate::{Address, AtomicOp, BinaryOp, Comparison, Instruction, Kernel, Op, Type};

pub(super) fn build_from_updates(kernel: &mut Kernel, inputs: &mut Inputs, claims_apart: bool) {
    if kernel.contains(|instruction| *instruction == Instruction::Fence(SeqCst)) {
        let [_, memory] = slot_and_claim(kernel, inputs, claims_apart);
        let body = mem::take(&mut kernel.body);
        let mut code = Builder::new(kernel);
        code.rewrite(body, &mut |code, instruction| {
            if instruction != Instruction::Fence(SeqCst) {
                return code.push(instruction);
            }
            let at = Address { memory, index: code.constant(Type::I32, 0), stride: 4, offset: 0 };
            code.push(Instruction::Fence(AcqRel));
            code.value(Type::I32, Op::Atomic(AtomicOp::Load, at, SeqCst));
            code.push(Instruction::Fence(AcqRel));
        });
        code.finish();
    }
    replace_ops(kernel, &mut |code, op, ty| {
        let Op::Atomic(action, at, SeqCst) = op else { return None };
        let update = match action {
            AtomicOp::Load => AtomicOp::Update(BinaryOp::Or, code.constant(ty, 0)),
            // One that fails would only read, so this writes back what it finds.
            AtomicOp::CompareExchange(expected, new) => {
                return Some(update_by_exchanging(code, at, ty, AcqRel, &|code, found| {
                    let is_expected = code.compare(Comparison::Eq, found, expected);
                    code.select(is_expected, new, found)
                }));
            }
            AtomicOp::Swap(_) | AtomicOp::Update(..) => action,
        };
        Some(code.value(ty, Op::Atomic(update, at, AcqRel)))
    });
}
