//! What the choice of instructions needs to know about a whole kernel.

use syclone_ir::{
    Arena, Constant, Conversion, Instruction, Kernel, MemoryId, MemoryUse, Op, UnaryOp, Value, walk,
};

pub(crate) struct Analysis<'k> {
    definitions: Arena<Value, Option<&'k Op>>,
    bits_seen: Arena<Value, bool>,
    pub uses: Arena<MemoryId, MemoryUse>,
}

impl<'k> Analysis<'k> {
    pub fn new(kernel: &'k Kernel) -> Self {
        let mut definitions: Arena<Value, _> = kernel.values.iter().map(|_| None).collect();
        let mut bits_seen: Arena<Value, _> = kernel.values.iter().map(|_| false).collect();
        walk(&kernel.body, &mut |statement| {
            if let Instruction::Let(value, op) = &statement.instruction {
                definitions[*value] = Some(op);
                if treats_nans_alike(op) {
                    return;
                }
            }
            statement.instruction.operands(|operand| bits_seen[operand] = true);
        });
        Self { definitions, bits_seen, uses: kernel.memory_uses() }
    }

    pub fn definition(&self, value: Value) -> Option<Op> {
        self.definitions[value].copied()
    }

    pub fn constant(&self, value: Value) -> Option<Constant> {
        match self.definition(value)? {
            Op::Constant(constant) => Some(constant),
            _ => None,
        }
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
