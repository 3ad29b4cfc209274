//! What each item of a kernel does, as far as fusion needs to know.

use syclone_ir::debug::DebugLevel;
use syclone_ir::summary::{Reach, Summary};
use syclone_ir::{self as ir, BinaryOp, FloatMode, Geometry, Instruction, Op, UnaryOp, passes};

use super::{Program, Stage, on_deep_stack};
use crate::kernel::{Arguments, Invocation};
use crate::lower::{self, Lowered, MemoryRole, Tables};

/// The analysis of a kernel that can be fused with others.
#[derive(Debug)]
pub struct Items {
    summary: Summary,
    /// The IR's name for each memory that the closure captures. The reductions' results come after those.
    memories: Vec<ir::MemoryId>,
    /// The size of its code.
    pub statements: usize,
    /// Whether it divides `f32`s or takes their roots, which not every device rounds correctly.
    pub divides: bool,
}

impl Items {
    /// How many of [`Arguments::memories`] the items themselves can touch. They come first.
    pub fn memories(&self) -> usize {
        self.memories.len()
    }

    /// What a launch does to the view that it has captured at each of these positions.
    pub fn reach(&self, positions: &[usize], geometry: &Geometry, scalars: &[u64]) -> Reach {
        let names = Vec::from_iter(positions.iter().map(|&at| self.memories[at]));
        self.summary.reach(&names, geometry, scalars)
    }
}

/// Whether `test` holds for any operation of a kernel or its functions, with the type that it yields.
fn computes(kernel: &ir::Kernel, test: fn(Op, ir::Type) -> bool) -> bool {
    kernel.functions.iter().map(|(_, function)| function).chain([kernel]).any(|body| {
        body.contains(
            |it| matches!(*it, Instruction::Let(value, op) if test(op, body.values[value])),
        )
    })
}

impl Program {
    /// The analysis of one of its invocations over a plain range, or why it has to run by itself.
    pub fn items(&self, invocation: &Invocation) -> Result<&Items, &'static str> {
        self.items.get_or_init(|| self.analyse(invocation)).as_ref().map_err(|&reason| reason)
    }

    fn analyse(&self, invocation: &Invocation) -> Result<Items, &'static str> {
        let main = &self.kernels[0];
        let mut own = Arguments::default();
        invocation.closure.collect(&mut own);
        let obstacles = [
            (self.prints(), "prints"),
            (main.takes_locks, "takes locks"),
            (
                computes(main, |op, _| op != op.in_mode(FloatMode::Strict)),
                "has `fast_math` arithmetic, whose bits depend on the code around it",
            ),
            (
                main.debug.as_ref().is_some_and(|debug| debug.level == DebugLevel::Full),
                "is built for a debugger",
            ),
            (
                own.memories.len() + invocation.reductions().len() < self.uses.len(),
                "reduces with an operator that reads memory",
            ),
        ];
        if let Some((_, reason)) = obstacles.into_iter().find(|&(applies, _)| applies) {
            return Err(reason);
        }
        let lower =
            || lower::lower(invocation, Stage::Item, DebugLevel::Off, &mut Tables::default());
        let Lowered { mut kernel, roles, .. } =
            on_deep_stack(invocation, lower).map_err(|_| "cannot be analysed")?;
        passes::optimise(&mut kernel);
        let mut statements = 0;
        ir::walk(&kernel.body, &mut |_| statements += 1);
        let is_own =
            |role: &_| matches!(*role, MemoryRole::Captured(at) if at < own.memories.len());
        Ok(Items {
            summary: Summary::of(&kernel),
            memories: roles.iter().filter(|(_, role)| is_own(role)).map(|&(id, _)| id).collect(),
            statements,
            divides: computes(main, |op, ty| {
                ty == ir::Type::F32
                    && matches!(op, Op::Binary(BinaryOp::FDiv, ..) | Op::Unary(UnaryOp::Sqrt, _))
            }),
        })
    }
}
