//! Statements: structured control flow becomes branches.

use syclone_ir::{Axis, Builtin, Grid, Instruction, Label, LocationId, Op, Statement, Type, Value};

use crate::entry::scalar_name;
use crate::operand::{Operand, stored, untyped};
use crate::writer::{Writer, define, emit};

fn ends_in_break(block: &[Statement]) -> bool {
    matches!(block.last(), Some(Statement { instruction: Instruction::Break(_), .. }))
}

impl Writer<'_> {
    pub fn block(&mut self, block: &[Statement]) {
        for statement in block {
            // A constant is no instruction, and must not take the line of the next one.
            if !matches!(statement.instruction, Instruction::Let(_, Op::Constant(_))) {
                self.locate(statement.location);
            }
            self.statement(statement);
        }
    }

    fn statement(&mut self, Statement { instruction, location }: &Statement) {
        match instruction {
            Instruction::Let(value, op) => {
                self.values[*value] = Some(self.op(*value, *op));
                self.sums[*value] = self.split(*op, self.type_of(*value));
            }
            Instruction::Set(var, value) => {
                let (to, from) = (self.vars[*var], self.operand(*value));
                emit!(self, "mov.{} {to}, {from}", untyped(self.kernel.vars[*var]));
            }
            Instruction::Store(address, value) => self.store(address, *value),
            Instruction::WideLoad(address, results) => self.wide_load(address, results),
            Instruction::WideStore(address, values) => self.wide_store(address, values),
            Instruction::If { condition, then, otherwise } => {
                self.branch(*condition, then, otherwise, *location);
            }
            Instruction::Scope { label, body } => {
                self.labelled(*label, |writer| writer.block(body))
            }
            Instruction::Loop { label, body } => {
                self.labelled(*label, |writer| writer.endless_loop(body, *location));
            }
            Instruction::For { label, index, count, body } => self.labelled(*label, |writer| {
                writer.counted_loop(*index, *count, body, *location);
            }),
            Instruction::Break(label) => {
                let exit = self.exits[*label];
                emit!(self, "bra {exit}");
            }
            Instruction::Call { function, arguments, results } => {
                self.call(*function, arguments, results)
            }
            Instruction::Return(results) => self.give_results(results),
            Instruction::Barrier(_) => emit!(self, "bar.sync 0"),
            Instruction::Fence(ordering) => self.fence(*ordering),
            Instruction::Check { .. } => unreachable!("lowering replaces checks"),
        }
    }

    fn labelled(&mut self, label: Label, write: impl FnOnce(&mut Self)) {
        let exit = self.target();
        self.exits[label] = exit;
        write(self);
        self.place(exit);
    }

    fn branch(
        &mut self,
        condition: Value,
        then: &[Statement],
        otherwise: &[Statement],
        location: Option<LocationId>,
    ) {
        let condition = self.operand(condition);
        let (skip, first, second) =
            if then.is_empty() { ("@", otherwise, then) } else { ("@!", then, otherwise) };
        let (middle, end) = (self.target(), self.target());
        emit!(self, "{skip}{condition} bra {middle}");
        self.block(first);
        let joins = !second.is_empty() && !ends_in_break(first);
        if joins {
            self.locate(location);
            emit!(self, "bra {end}");
        }
        self.place(middle);
        self.block(second);
        if joins {
            self.place(end);
        }
    }

    fn op(&mut self, result: Value, op: Op) -> Operand {
        let ty = self.type_of(result);
        let bits = untyped(ty);
        match op {
            Op::Constant(constant) if ty == Type::Bool => {
                define!(self, ty, "mov.pred", "{}", constant.bits())
            }
            Op::Constant(constant) => Operand::Constant(constant),
            Op::Param(param) if self.function.is_some() => self.argument(param, ty),
            Op::Param(param) => {
                let stored = stored(ty);
                define!(self, ty, "ld.param.{stored}", "[{}]", scalar_name(param))
            }
            Op::Builtin(builtin, axis) => self.builtin(builtin, axis),
            Op::Get(var) => {
                let from = self.vars[var];
                define!(self, ty, "mov.{bits}", "{from}")
            }
            Op::Unary(op, a) => self.unary(result, op, a),
            Op::Binary(op, a, b) => self.binary(op, a, b),
            Op::Compare(comparison, a, b) => self.compare(comparison, a, b),
            Op::Convert(conversion, a) => self.convert(conversion, a, ty),
            Op::MulAdd(a, b, c) => {
                let (float, [a, b, c]) = (stored(ty), [a, b, c].map(|value| self.operand(value)));
                define!(self, ty, "fma.rn.{float}", "{a}, {b}, {c}")
            }
            Op::Select(condition, a, b) => {
                let [condition, a, b] = [condition, a, b].map(|value| self.operand(value));
                if ty != Type::Bool {
                    return define!(self, ty, "selp.{bits}", "{a}, {b}, {condition}");
                }
                let differ = define!(self, ty, "xor.pred", "{a}, {b}");
                let flip = define!(self, ty, "and.pred", "{differ}, {condition}");
                define!(self, ty, "xor.pred", "{b}, {flip}")
            }
            Op::Load(address) => self.load(&address, ty),
            Op::VolatileLoad(address) => self.load_once(&address, ty),
            Op::Atomic(action, address, ordering) => {
                self.atomic(result, action, &address, ordering)
            }
            Op::GroupAny(vote) => {
                let vote = self.operand(vote);
                define!(self, ty, "bar.red.or.pred", "0, {vote}")
            }
            Op::SubGroup(op) => self.sub_group(op, ty),
        }
    }

    pub fn special(&mut self, name: &str, axis: Axis) -> Operand {
        if let ("ntid", Grid::Groups { size: Some(size), .. }) = (name, self.kernel.grid) {
            return define!(self, Type::I32, "mov.u32", "{}", size[axis as usize]);
        }
        define!(self, Type::I32, "mov.u32", "%{name}.{}", ["x", "y", "z"][axis as usize])
    }

    fn builtin(&mut self, builtin: Builtin, axis: Axis) -> Operand {
        let (name, groups) = match builtin {
            Builtin::GlobalId => ("tid", Some("ctaid")),
            Builtin::LocalId => ("tid", None),
            Builtin::LocalRange => ("ntid", None),
            Builtin::GroupId => ("ctaid", None),
            Builtin::GlobalRange | Builtin::GroupRange => {
                unreachable!("lowering passes ranges as parameters")
            }
        };
        let narrow = self.special(name, axis);
        let wide = define!(self, Type::I64, "cvt.u64.u32", "{narrow}");
        let Some(groups) = groups else { return wide };
        let (group, size) = (self.special(groups, axis), self.special("ntid", axis));
        define!(self, Type::I64, "mad.wide.u32", "{group}, {size}, {wide}")
    }
}
