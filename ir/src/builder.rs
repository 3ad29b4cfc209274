//! Appends statements to a kernel, for passes that generate code.

use std::mem;

use crate::{
    Axis, BinaryOp, Block, Builtin, Comparison, Constant, Conversion, Instruction, Kernel, Label,
    LocationId, Op, Statement, Type, UnaryOp, Value, Var,
};

/// A kernel whose body is being written. Its own `body` is not read.
pub(crate) struct Builder<'a> {
    pub kernel: &'a mut Kernel,
    /// The innermost open block.
    pub block: Block,
    /// Given to new statements.
    pub location: Option<LocationId>,
}

impl<'a> Builder<'a> {
    pub fn new(kernel: &'a mut Kernel) -> Self {
        Self { kernel, block: Block::new(), location: None }
    }

    /// Makes what was written the kernel's body.
    pub fn finish(self) {
        self.kernel.body = self.block;
    }
}

/// Offers each operation of one body to `replace`, with its type. That may write code, and give the value
/// which stands for the operation's from there on.
pub(crate) fn replace_ops(
    body: &mut Kernel,
    replace: &mut dyn FnMut(&mut Builder<'_>, Op, Type) -> Option<Value>,
) {
    let (block, mut replaced) = (mem::take(&mut body.body), body.values.table(None));
    let mut builder = Builder::new(body);
    // The operands of a statement that holds others are defined before those, so the order is harmless.
    builder.rewrite(block, &mut |builder, mut instruction| {
        instruction.operands_mut(|value| *value = replaced[*value].unwrap_or(*value));
        if let Instruction::Let(result, op) = instruction {
            let ty = builder.ty(result);
            replaced[result] = replace(builder, op, ty);
            if replaced[result].is_some() {
                return;
            }
        }
        builder.push(instruction);
    });
    builder.finish();
}

impl<'a> Emit<'a> for Builder<'a> {
    fn builder(&mut self) -> &mut Builder<'a> {
        self
    }
}

/// Shorthands for a pass that holds a [`Builder`].
pub(crate) trait Emit<'a>: Sized {
    fn builder(&mut self) -> &mut Builder<'a>;

    fn push(&mut self, instruction: Instruction) {
        let builder = self.builder();
        builder.block.push(Statement { instruction, location: builder.location });
    }

    /// The block that `write` writes.
    fn nested(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        let location = self.builder().location;
        let outer = mem::take(&mut self.builder().block);
        write(self);
        self.builder().location = location;
        mem::replace(&mut self.builder().block, outer)
    }

    /// Rewrites `block` from the inside out: `replace` writes what stands for each statement.
    fn rewrite(&mut self, block: Block, replace: &mut impl FnMut(&mut Self, Instruction)) {
        for Statement { mut instruction, location } in block {
            for inner in instruction.blocks_mut() {
                let body = mem::take(inner);
                *inner = self.nested(|this| this.rewrite(body, replace));
            }
            self.builder().location = location;
            replace(self, instruction);
        }
    }

    fn when(&mut self, condition: Value, write: impl FnOnce(&mut Self)) {
        let then = self.nested(write);
        self.push(Instruction::If { condition, then, otherwise: Block::new() });
    }

    fn ty(&mut self, value: Value) -> Type {
        self.builder().kernel.values[value]
    }

    fn label(&mut self) -> Label {
        self.builder().kernel.labels.push(())
    }

    fn var(&mut self, ty: Type) -> Var {
        self.builder().kernel.vars.push(ty)
    }

    fn value(&mut self, ty: Type, op: Op) -> Value {
        let value = self.builder().kernel.values.push(ty);
        self.push(Instruction::Let(value, op));
        value
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.value(ty, Op::Constant(Constant::new(ty, bits)))
    }

    fn get(&mut self, var: Var) -> Value {
        let ty = self.builder().kernel.vars[var];
        self.value(ty, Op::Get(var))
    }

    fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        let ty = self.ty(a);
        self.value(ty, Op::Unary(op, a))
    }

    fn not(&mut self, a: Value) -> Value {
        self.unary(UnaryOp::Not, a)
    }

    fn float(&mut self, ty: Type, number: f64) -> Value {
        self.value(ty, Op::Constant(Constant::float(ty, number)))
    }

    /// The same bits as a `to`, which has their width.
    fn bitcast(&mut self, a: Value, to: Type) -> Value {
        if self.ty(a) == to { a } else { self.convert(Conversion::Bitcast, a, to) }
    }

    /// Runs one of two blocks, and gives the `ty` that it works out.
    fn either(
        &mut self,
        ty: Type,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Value,
        otherwise: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let result = self.var(ty);
        let keep = |this: &mut Self, value| this.push(Instruction::Set(result, value));
        let then = self.nested(|this| {
            let value = then(this);
            keep(this, value)
        });
        let otherwise = self.nested(|this| {
            let value = otherwise(this);
            keep(this, value)
        });
        self.push(Instruction::If { condition, then, otherwise });
        self.get(result)
    }

    fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let ty = self.ty(a);
        self.value(ty, Op::Binary(op, a, b))
    }

    /// `a` combined with a constant of its type.
    fn binary_with(&mut self, op: BinaryOp, a: Value, bits: u64) -> Value {
        let ty = self.ty(a);
        let b = self.constant(ty, bits);
        self.binary(op, a, b)
    }

    fn compare(&mut self, op: Comparison, a: Value, b: Value) -> Value {
        self.value(Type::Bool, Op::Compare(op, a, b))
    }

    /// `a` compared with a constant of its type.
    fn compare_with(&mut self, op: Comparison, a: Value, bits: u64) -> Value {
        let ty = self.ty(a);
        let b = self.constant(ty, bits);
        self.compare(op, a, b)
    }

    fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        let ty = self.ty(a);
        self.value(ty, Op::Select(condition, a, b))
    }

    /// A position over all axes with the first the fastest, and how many positions there are.
    fn linear(&mut self, id: Builtin, range: Builtin) -> (Value, Value) {
        let mut axes = Axis::row_major(self.builder().kernel.grid.dimensions());
        let read = |this: &mut Self, axis| {
            [id, range].map(|builtin| this.value(Type::I64, Op::Builtin(builtin, axis)))
        };
        let outermost = read(self, axes.next().expect("a verified grid has an axis"));
        axes.fold(outermost.into(), |(linear, count), axis| {
            let [id, range] = read(self, axis);
            let rows = self.binary(BinaryOp::Mul, linear, range);
            (self.binary(BinaryOp::Add, rows, id), self.binary(BinaryOp::Mul, count, range))
        })
    }

    fn convert(&mut self, conversion: Conversion, a: Value, to: Type) -> Value {
        self.value(to, Op::Convert(conversion, a))
    }

    /// An integer or a `Bool` truncated, or extended with zeros, to `to`.
    fn resize(&mut self, a: Value, to: Type) -> Value {
        match self.ty(a).bits().cmp(&to.bits()) {
            std::cmp::Ordering::Less => self.convert(Conversion::ZeroExtend, a, to),
            std::cmp::Ordering::Equal => a,
            std::cmp::Ordering::Greater => self.convert(Conversion::Truncate, a, to),
        }
    }
}
