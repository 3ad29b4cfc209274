//! What the choice of instructions needs to know about a whole kernel.

use syclone_ir::{
    Arena, Conversion, Instruction, Kernel, MemoryId, MemoryUse, Op, Ordering, UnaryOp, Value, walk,
};

pub(crate) struct Analysis {
    bits_seen: Arena<Value, bool>,
    is_used: Arena<Value, bool>,
    has_acquire_fence: bool,
    pub uses: Arena<MemoryId, MemoryUse>,
}

impl Analysis {
    pub fn new(kernel: &Kernel) -> Self {
        let mut instructions = Vec::new();
        walk(&kernel.body, &mut |statement| instructions.push(&statement.instruction));
        let (mut bits_seen, mut is_used) = (kernel.values.table(false), kernel.values.table(false));
        // Backwards, so that every use of a value comes before its definition.
        for instruction in instructions.into_iter().rev() {
            let sees_bits = match instruction {
                Instruction::Let(value, Op::Unary(UnaryOp::FNeg | UnaryOp::FAbs, _)) => {
                    bits_seen[*value]
                }
                Instruction::Let(_, op) => !treats_nans_alike(op),
                _ => true,
            };
            instruction.operands(|operand| {
                is_used[operand] = true;
                bits_seen[operand] |= sees_bits;
            });
        }
        let has_acquire_fence = kernel.contains(|instruction| {
            use Ordering::{AcqRel, Acquire, SeqCst};
            matches!(instruction, Instruction::Fence(Acquire | AcqRel | SeqCst))
        });
        Self { bits_seen, is_used, has_acquire_fence, uses: kernel.memory_uses() }
    }

    /// Whether any use of a float could tell one NaN from another.
    pub fn bits_seen(&self, value: Value) -> bool {
        self.bits_seen[value]
    }

    /// Whether an atomic update has to read, as `atom` does. In PTX's memory model `red` acquires
    /// nothing, even with a fence after it.
    pub fn must_read(&self, result: Value, ordering: Ordering) -> bool {
        self.is_used[result]
            || self.has_acquire_fence
            || !matches!(ordering, Ordering::Relaxed | Ordering::Release)
    }
}

fn treats_nans_alike(op: &Op) -> bool {
    match op {
        Op::Convert(conversion, _) => *conversion != Conversion::Bitcast,
        Op::Unary(..) | Op::Binary(..) | Op::Compare(..) | Op::MulAdd(..) => true,
        _ => false,
    }
}
