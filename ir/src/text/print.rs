//! The printer. It also copes with invalid kernels, which the verifier's messages quote.

use std::fmt::{self, Display, Formatter};

use super::names::Named;
use crate::{
    Address, AtomicOp, Constant, Grid, Instruction, Kernel, Op, Ordered, Space, Statement,
    SubGroupOp, Type, Value,
};

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (id, function) in self.functions.iter() {
            write!(f, "function f{} {}", id.0, function.name)?;
            function.write_body(f)?;
        }
        write!(f, "kernel {} ", self.name)?;
        match self.grid {
            Grid::Range { dimensions } => write!(f, "range {dimensions}")?,
            Grid::Groups { dimensions, size: None } => write!(f, "groups {dimensions}")?,
            Grid::Groups { dimensions, size: Some([x, y, z]) } => {
                write!(f, "groups {dimensions} size {x} {y} {z}")?;
            }
        }
        self.write_body(f)
    }
}

impl Kernel {
    fn write_body(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(if self.has_small_range { " small" } else { "" })?;
        writeln!(f, "{} {{", if self.takes_locks { " locks" } else { "" })?;
        for (param, ty) in self.params.iter() {
            writeln!(f, "  param p{}: {ty}", param.0)?;
        }
        for (id, memory) in self.memories.iter() {
            writeln!(f, "  memory m{}: {} align {}", id.0, memory.space, memory.align)?;
        }
        if let Some(memory) = self.exchange {
            writeln!(f, "  exchange m{}", memory.0)?;
        }
        for (var, ty) in self.vars.iter() {
            writeln!(f, "  var x{}: {ty}", var.0)?;
        }
        block(f, self, &self.body, 2)?;
        writeln!(f, "}}")
    }
}

fn block(f: &mut Formatter<'_>, kernel: &Kernel, body: &[Statement], indent: usize) -> fmt::Result {
    for Statement { instruction, location } in body {
        write!(f, "{:indent$}{}", "", Line(kernel, instruction))?;
        if let Some(location) = location {
            write!(f, " @{}", location.0)?;
        }
        let mut blocks = instruction.blocks();
        if let Some(first) = blocks.next() {
            writeln!(f, " {{")?;
            block(f, kernel, first, indent + 2)?;
            if let Some(second) = blocks.next().filter(|second| !second.is_empty()) {
                writeln!(f, "{:indent$}}} else {{", "")?;
                block(f, kernel, second, indent + 2)?;
            }
            write!(f, "{:indent$}}}", "")?;
        }
        writeln!(f)?;
    }
    Ok(())
}

/// An instruction without its blocks.
pub(crate) struct Line<'a>(pub &'a Kernel, pub &'a Instruction);

impl Display for Line<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let ty = |value: &Value| self.0.values.get(*value).map_or("?", |ty| ty.name());
        let giving = |f: &mut Formatter<'_>, results: &[Value]| {
            let marks = std::iter::once(" giving").chain(std::iter::repeat(","));
            marks
                .zip(results)
                .try_for_each(|(mark, value)| write!(f, "{mark} {value}: {}", ty(value)))
        };
        match self.1 {
            Instruction::Let(value, op) => write!(f, "{value}: {} = {op}", ty(value)),
            Instruction::Set(var, value) => write!(f, "set x{}, {value}", var.0),
            Instruction::Store(address, value) => write!(f, "store {address}, {value}"),
            Instruction::If { condition, .. } => write!(f, "if {condition}"),
            Instruction::Scope { label, .. } => write!(f, "scope l{}", label.0),
            Instruction::Loop { label, .. } => write!(f, "loop l{}", label.0),
            Instruction::For { label, index, count, .. } => {
                write!(f, "for l{} {index}: {} in {count}", label.0, ty(index))
            }
            Instruction::Break(label) => write!(f, "break l{}", label.0),
            Instruction::Call { function, arguments, results } => {
                write!(f, "call f{}", function.0)?;
                arguments.iter().try_for_each(|value| write!(f, ", {value}"))?;
                giving(f, results)
            }
            Instruction::WideLoad(address, results) => {
                write!(f, "wide_load {address}")?;
                giving(f, results)
            }
            Instruction::WideStore(address, values) => {
                write!(f, "wide_store {address}")?;
                values.iter().try_for_each(|value| write!(f, ", {value}"))
            }
            Instruction::Return(results) => {
                let results: Vec<_> = results.iter().map(Value::to_string).collect();
                write!(f, "return {}", results.join(", "))
            }
            Instruction::Barrier(Ordered::All) => f.write_str("barrier"),
            Instruction::Barrier(Ordered::Local) => f.write_str("local_barrier"),
            Instruction::Fence(ordering) => write!(f, "fence {}", ordering.name()),
            Instruction::Check { condition, site, values } => {
                write!(f, "check {condition} site {}", site.0)?;
                values.iter().try_for_each(|value| write!(f, ", {value}"))
            }
        }
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Constant(constant) => write!(f, "const {constant}"),
            Self::Param(param) => write!(f, "param p{}", param.0),
            Self::Builtin(builtin, axis) => write!(f, "{} {}", builtin.name(), axis.name()),
            Self::Get(var) => write!(f, "get x{}", var.0),
            Self::Unary(op, a) => write!(f, "{} {a}", op.name()),
            Self::Binary(op, a, b) => write!(f, "{} {a}, {b}", op.name()),
            Self::Compare(op, a, b) => write!(f, "{} {a}, {b}", op.name()),
            Self::Convert(conversion, a) => write!(f, "{} {a}", conversion.name()),
            Self::MulAdd(a, b, c) => write!(f, "mul_add {a}, {b}, {c}"),
            Self::Select(a, b, c) => write!(f, "select {a}, {b}, {c}"),
            Self::Load(address) => write!(f, "load {address}"),
            Self::VolatileLoad(address) => write!(f, "volatile_load {address}"),
            Self::Atomic(action, address, ordering) => {
                write!(f, "atomic {} ", ordering.name())?;
                match action {
                    AtomicOp::Load => write!(f, "load {address}"),
                    AtomicOp::Swap(a) => write!(f, "swap {address}, {a}"),
                    AtomicOp::CompareExchange(a, b) => {
                        write!(f, "compare_exchange {address}, {a}, {b}")
                    }
                    AtomicOp::Update(op, a) => write!(f, "{} {address}, {a}", op.name()),
                }
            }
            Self::GroupAny(a) => write!(f, "group_any {a}"),
            Self::SubGroup(op) => match op {
                SubGroupOp::Any(a) => write!(f, "sub_group_any {a}"),
                SubGroupOp::Shuffle(how, a, b) => write!(f, "{} {a}, {b}", how.name()),
                SubGroupOp::Reduce(op, a) => write!(f, "sub_group_reduce {} {a}", op.name()),
                SubGroupOp::Scan(op, a) => write!(f, "sub_group_scan {} {a}", op.name()),
            },
        }
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "m{}[{} * {}", self.memory.0, self.index, self.stride)?;
        if self.offset != 0 {
            write!(f, " + {}", self.offset)?;
        }
        f.write_str("]")
    }
}

impl Display for Space {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Global { disjoint: false } => f.write_str("global"),
            Self::Global { disjoint: true } => f.write_str("global disjoint"),
            Self::Local => f.write_str("local"),
            Self::Private { bytes } => write!(f, "private {bytes}"),
            Self::Constant(bytes) => {
                f.write_str("constant #")?;
                bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
            }
            Self::Params => f.write_str("params"),
        }
    }
}

impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.ty() {
            Type::Bool => write!(f, "{}", self.bits() == 1),
            Type::F32 | Type::F64 if self.to_f64().is_nan() => write!(f, "{:#x}", self.bits()),
            Type::F32 => write!(f, "{:?}", self.to_f64() as f32),
            Type::F64 => write!(f, "{:?}", self.to_f64()),
            _ => write!(f, "{}", self.signed()),
        }
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
