//! The verifier. Passes and back ends rely on what it checks:
//!
//! - The name is a symbol, the grid has one to three axes, and alignments are powers of two.
//! - Every handle lies in its arena. No parameter is a `Bool`.
//! - A value is defined once, and used only later in the block of its definition.
//! - A label is declared once. A break names an enclosing label, and ends its block.
//! - Operands and results have the types that their operations state.
//! - No `Bool` is in memory, tables are never written, and atomics are on 32 or 64 bits of global
//!   or local memory. An access's memory, stride and offset are aligned to its type.
//! - A range kernel has no collective or local memory, and reads only the global id and range.
//! - A kernel with operations of sub-groups names an argument for their exchange.
//! - A check reports at most [`Failure::MAX_VALUES`] values, and no `Bool`.
//! - A function is pure, ends with its one return, and calls only earlier functions, at their types.

use crate::text::Line;
use crate::{
    Address, Arena, AtomicOp, BinaryOp, Builtin, Comparison, Conversion, Failure, Function,
    FunctionId, Grid, Handle, Instruction, Kernel, Label, Op, Space, Statement, SubGroupOp, Type,
    UnaryOp, Value, WIDEST_ACCESS, walk,
};

/// A broken invariant: a fault of whatever made the kernel.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid IR in `{place}`: {problem}")]
pub struct VerifyError {
    /// The statement as text, or the kernel's name for its declarations.
    pub place: String,
    /// What is wrong there.
    pub problem: &'static str,
}

type Verdict<T = ()> = Result<T, &'static str>;

fn require(condition: bool, problem: &'static str) -> Verdict {
    if condition { Ok(()) } else { Err(problem) }
}

impl Kernel {
    /// Checks the invariants that passes and back ends rely on.
    pub fn verify(&self) -> Result<(), VerifyError> {
        let bodies = self.functions.iter().map(|(id, function)| (id.index(), function));
        for (position, body) in bodies.chain([(self.functions.len(), self)]) {
            let is_function = position < self.functions.len();
            declarations(body, is_function)
                .map_err(|problem| VerifyError { place: body.name.clone(), problem })?;
            let mut verifier = Verifier {
                kernel: body,
                functions: &self.functions,
                callable: position,
                values: vec![State::Unseen; body.values.len()],
                labels: vec![State::Unseen; body.labels.len()],
            };
            verifier.block(&body.body)?;
        }
        Ok(())
    }
}

fn declarations(kernel: &Kernel, is_function: bool) -> Verdict {
    let mut returns = 0;
    walk(&kernel.body, &mut |it| {
        returns += usize::from(matches!(it.instruction, Instruction::Return(_)))
    });
    let ends_well =
        returns == usize::from(is_function) && is_function != kernel.results().is_empty();
    require(ends_well, "a function returns something at its end, and nothing else returns")?;
    require(
        !is_function || kernel.is_pure() && kernel.functions.is_empty(),
        "a function is not pure",
    )?;
    let is_symbol = kernel.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    require(is_symbol && !kernel.name.is_empty(), "the name is not a symbol")?;
    require((1..=3).contains(&kernel.grid.dimensions()), "a grid has one to three axes")?;
    require(kernel.params.iter().all(|(_, &ty)| ty != Type::Bool), "a parameter is a bool")?;
    for (_, memory) in kernel.memories.iter() {
        require(memory.align.is_power_of_two(), "an alignment is not a power of two")?;
        let has_groups = matches!(kernel.grid, Grid::Groups { .. });
        require(has_groups || memory.space != Space::Local, "local memory needs work-groups")?;
    }
    let can_exchange = |id| {
        (kernel.memories.get(id))
            .is_some_and(|memory| memory.space.is_argument() && memory.align >= 8)
    };
    require(kernel.exchange.is_none_or(can_exchange), "the exchange is no argument of words")
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unseen,
    Visible,
    Ended,
}

struct Verifier<'a> {
    kernel: &'a Kernel,
    functions: &'a Arena<FunctionId, Function>,
    /// How many of them this body may call.
    callable: usize,
    values: Vec<State>,
    labels: Vec<State>,
}

impl Verifier<'_> {
    fn block(&mut self, block: &[Statement]) -> Result<(), VerifyError> {
        for (position, statement) in block.iter().enumerate() {
            let instruction = &statement.instruction;
            self.statement(statement, position + 1 == block.len()).map_err(|problem| {
                VerifyError { place: Line(self.kernel, instruction).to_string(), problem }
            })?;
            instruction.blocks().try_for_each(|inner| self.block(inner))?;
            if let Some(label) = instruction.label() {
                self.labels[label.index()] = State::Ended;
            }
            if let Instruction::For { index, .. } = instruction {
                self.values[index.index()] = State::Ended;
            }
        }
        for value in block.iter().flat_map(|statement| statement.instruction.results()) {
            self.values[value.index()] = State::Ended;
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Statement, is_last: bool) -> Verdict {
        if let (Some(location), Some(debug)) = (statement.location, &self.kernel.debug) {
            require(debug.locations.get(location).is_some(), "the location is unknown")?;
        }
        let instruction = &statement.instruction;
        let mut visible = true;
        instruction.operands(|v| visible &= self.values.get(v.index()) == Some(&State::Visible));
        require(visible, "an operand is not defined here")?;
        require(self.has_groups() || !instruction.is_collective(), "a barrier needs work-groups")?;
        if let Some(label) = instruction.label() {
            self.declare(label)?;
        }
        match instruction {
            Instruction::Let(value, op) => {
                let ty = self.define(*value)?;
                self.op(op, ty)
            }
            Instruction::Set(var, value) => {
                let ty = self.kernel.vars.get(*var).ok_or("the variable is unknown")?;
                require(*ty == self.ty(*value), "the variable has another type")
            }
            Instruction::Store(address, value) => {
                let space = self.address(address, self.ty(*value))?;
                require(!space.is_read_only(), "the memory is read-only")
            }
            Instruction::WideLoad(address, results) => {
                results.iter().try_for_each(|&result| self.define(result).map(drop))?;
                self.wide_address(address, results).map(drop)
            }
            Instruction::WideStore(address, values) => {
                let space = self.wide_address(address, values)?;
                require(!space.is_read_only(), "the memory is read-only")
            }
            Instruction::If { condition, .. } => self.condition(*condition),
            Instruction::For { index, count, .. } => {
                let ty = self.define(*index)?;
                require(
                    ty.is_int() && ty == self.ty(*count),
                    "the index is not the count's integer",
                )
            }
            Instruction::Break(label) => {
                let encloses = self.labels.get(label.index()) == Some(&State::Visible);
                require(encloses, "the label does not enclose the break")?;
                require(is_last, "a break must end its block")
            }
            Instruction::Call { function, arguments, results } => {
                require(function.index() < self.callable, "the function is not an earlier one")?;
                results.iter().try_for_each(|&result| self.define(result).map(drop))?;
                let callee = &self.functions[*function];
                let takes = callee.params.iter().map(|(_, &ty)| ty);
                let gives = callee.results().iter().map(|&result| callee.values[result]);
                let agrees = takes.eq(arguments.iter().map(|&argument| self.ty(argument)))
                    && gives.eq(results.iter().map(|&result| self.ty(result)));
                require(agrees, "the function does not take or yield these types")
            }
            Instruction::Return(results) => {
                require(results.iter().all(|&v| self.ty(v) != Type::Bool), "a bool is returned")
            }
            Instruction::Check { condition, values, .. } => {
                require(values.len() <= Failure::MAX_VALUES, "the check has too many values")?;
                require(values.iter().all(|&v| self.ty(v) != Type::Bool), "a bool is reported")?;
                self.condition(*condition)
            }
            Instruction::Scope { .. }
            | Instruction::Loop { .. }
            | Instruction::Barrier(_)
            | Instruction::Fence(_) => Ok(()),
        }
    }

    fn op(&self, op: &Op, ty: Type) -> Verdict {
        let all = |values: &[Value]| values.iter().all(|&value| self.ty(value) == ty);
        let well_typed = match *op {
            Op::Constant(constant) => constant.ty() == ty,
            Op::Param(param) => *self.kernel.params.get(param).ok_or("no such parameter")? == ty,
            Op::Builtin(builtin, _) => {
                let is_global = matches!(builtin, Builtin::GlobalId | Builtin::GlobalRange);
                require(is_global || self.has_groups(), "the builtin needs work-groups")?;
                ty == Type::I64
            }
            Op::Get(var) => *self.kernel.vars.get(var).ok_or("the variable is unknown")? == ty,
            Op::Unary(op, a) => all(&[a]) && unary_takes(op, ty),
            Op::Binary(op, a, b) => all(&[a, b]) && binary_takes(op, ty),
            Op::Compare(op, a, b) => {
                use Comparison::{FEq, FLe, FLt, FNe};
                let from = self.ty(a);
                let is_float = matches!(op, FEq | FNe | FLt | FLe);
                let takes = if is_float { from.is_float() } else { from.is_int() };
                takes && from == self.ty(b) && ty == Type::Bool
            }
            Op::Convert(conversion, a) => converts(conversion, self.ty(a), ty),
            Op::MulAdd(a, b, c) => all(&[a, b, c]) && ty.is_float(),
            Op::Select(condition, a, b) => self.ty(condition) == Type::Bool && all(&[a, b]),
            Op::Load(address) | Op::VolatileLoad(address) => {
                return self.address(&address, ty).map(drop);
            }
            Op::Atomic(action, address, _) => {
                let space = self.address(&address, ty)?;
                require(space.is_argument(), "an atomic needs global or local memory")?;
                ty.bits() >= 32
                    && match action {
                        AtomicOp::Load => ty.is_int(),
                        AtomicOp::Swap(a) => ty.is_int() && all(&[a]),
                        AtomicOp::CompareExchange(a, b) => ty.is_int() && all(&[a, b]),
                        AtomicOp::Update(op, a) => {
                            use BinaryOp::{Add, And, FAdd, Or, SMax, SMin, UMax, UMin, Xor};
                            matches!(op, Add | And | Or | Xor | SMin | UMin | SMax | UMax | FAdd)
                                && binary_takes(op, ty)
                                && all(&[a])
                        }
                    }
            }
            Op::GroupAny(a) => all(&[a]) && ty == Type::Bool,
            Op::SubGroup(op) => {
                require(self.kernel.exchange.is_some(), "no memory is named for the exchange")?;
                let is_number = ty != Type::Bool;
                match op {
                    SubGroupOp::Any(a) => all(&[a]) && !is_number,
                    SubGroupOp::Shuffle(_, a, b) => {
                        all(&[a]) && is_number && self.ty(b) == Type::I32
                    }
                    SubGroupOp::Reduce(op, a) | SubGroupOp::Scan(op, a) => {
                        all(&[a]) && is_number && op.is_fold() && binary_takes(op, ty)
                    }
                }
            }
        };
        require(well_typed, "the operation does not take or yield these types")
    }

    fn address(&self, address: &Address, ty: Type) -> Verdict<&Space> {
        let memory = self.kernel.memories.get(address.memory).ok_or("the memory is unknown")?;
        require(ty != Type::Bool, "a bool is in memory")?;
        require(matches!(self.ty(address.index), Type::I32 | Type::I64), "an index is i32 or i64")?;
        let parts = memory.align | address.stride | address.offset;
        require(parts.is_multiple_of(ty.bytes()), "the access is not aligned to its type")?;
        Ok(&memory.space)
    }

    fn wide_address(&self, address: &Address, values: &[Value]) -> Verdict<&Space> {
        require(matches!(values.len(), 2 | 4), "a wide access has two or four values")?;
        let ty = self.ty(values[0]);
        require(values.iter().all(|&value| self.ty(value) == ty), "the values differ in type")?;
        require(ty.bytes() * values.len() as u32 <= WIDEST_ACCESS, "the access is too wide")?;
        self.address(address, ty)
    }

    fn define(&mut self, value: Value) -> Verdict<Type> {
        let state = self.values.get_mut(value.index()).ok_or("the value has no type")?;
        require(*state == State::Unseen, "the value is defined twice")?;
        *state = State::Visible;
        Ok(self.ty(value))
    }

    fn declare(&mut self, label: Label) -> Verdict {
        let state = self.labels.get_mut(label.index()).ok_or("the label is unknown")?;
        require(*state == State::Unseen, "the label is declared twice")?;
        *state = State::Visible;
        Ok(())
    }

    fn condition(&self, value: Value) -> Verdict {
        require(self.ty(value) == Type::Bool, "the condition is not a bool")
    }

    fn has_groups(&self) -> bool {
        matches!(self.kernel.grid, Grid::Groups { .. })
    }

    fn ty(&self, value: Value) -> Type {
        self.kernel.values[value]
    }
}

pub(crate) fn unary_takes(op: UnaryOp, ty: Type) -> bool {
    match op {
        UnaryOp::Not => !ty.is_float(),
        UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros => ty.is_int(),
        UnaryOp::Estimate(_) => ty == Type::F32,
        _ => ty.is_float(),
    }
}

pub(crate) fn binary_takes(op: BinaryOp, ty: Type) -> bool {
    match op {
        BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => !ty.is_float(),
        _ if op.is_float() => ty.is_float(),
        _ => ty.is_int(),
    }
}

pub(crate) fn converts(conversion: Conversion, from: Type, to: Type) -> bool {
    match conversion {
        Conversion::ZeroExtend => !from.is_float() && to.is_int() && from.bits() < to.bits(),
        Conversion::SignExtend => from.is_int() && to.is_int() && from.bits() < to.bits(),
        Conversion::Truncate => from.is_int() && to.is_int() && from.bits() > to.bits(),
        Conversion::SignedToFloat | Conversion::UnsignedToFloat => from.is_int() && to.is_float(),
        Conversion::FloatToSigned | Conversion::FloatToUnsigned => from.is_float() && to.is_int(),
        Conversion::FloatToFloat => from.is_float() && to.is_float() && from != to,
        Conversion::Pack(_) => (from, to) == (Type::F32, Type::I16),
        Conversion::Unpack(_) => (from, to) == (Type::I16, Type::F32),
        Conversion::Bitcast => from.bits() == to.bits() && from.is_float() != to.is_float(),
    }
}
