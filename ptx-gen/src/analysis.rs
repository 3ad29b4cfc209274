//! What the choice of instructions needs to know about a whole kernel.

use syclone_ir::{
    Arena, Conversion, Instruction, Kernel, MemoryId, MemoryUse, Op, UnaryOp, Value, walk,
};

pub(crate) struct Analysis {
    bits_seen: Arena<Value, bool>,
    pub uses: Arena<MemoryId, MemoryUse>,
}

impl Analysis {
    pub fn new(kernel: &Kernel) -> Self {
        let mut bits_seen = kernel.values.table(false);
        walk(&kernel.body, &mut |statement| match &statement.instruction {
            Instruction::Let(_, op) if treats_nans_alike(op) => {}
            other => other.operands(|operand| bits_seen[operand] = true),
        });
        Self { bits_seen, uses: kernel.memory_uses() }
    }

    /// Whether any use of a float could tell one NaN from another.
    pub fn bits_seen(&self, value: Value) -> bool {
        self.bits_seen[value]
    }
}

fn treats_nans_alike(op: &Op) -> bool {
    match op {
        Op::Unary(op, _) => !matches!(op, UnaryOp::FNeg | UnaryOp::FAbs),
        Op::Convert(conversion, _) => *conversion != Conversion::Bitcast,
        Op::Binary(..) | Op::Compare(..) | Op::MulAdd(..) => true,
        _ => false,
    }
}
