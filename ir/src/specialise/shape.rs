//! What a variant takes as given before any analysis, because it changes the code's structure.

use super::analysis::{self, Claim};
use super::ranges::Inputs;
use super::{Placement, shares};
use crate::bits::Bits;
use crate::{
    Arena, BinaryOp, Constant, Grid, Instruction, Kernel, MemoryId, Op, Param, Space, Value,
    WIDEST_ACCESS, passes, walk, walk_mut,
};

/// Counts up to this are worth a variant, since such loops unroll.
pub(super) const SHORT_COUNT: u64 = 32;

/// Properties of a launch that are compiled in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Shape {
    pub placement: Placement,
    pub group_size: Option<[u32; 3]>,
    pub has_small_range: bool,
    /// Parameters that become constants.
    pub pins: Vec<(Param, u64)>,
}

/// A kernel optimised for one [`Shape`], which is what claims are about.
#[derive(Debug)]
pub(super) struct Shaped {
    pub shape: Shape,
    pub kernel: Kernel,
    definitions: Arena<Value, Option<Op>>,
    /// The claims that are worth another variant: that checks pass, and that indices and the
    /// operands of divisions are small.
    pub valuable: Bits,
}

impl Shaped {
    pub fn new(general: &Kernel, shape: Shape, narrows: bool) -> Self {
        let mut kernel = general.clone();
        for (bit, memory) in arguments(general) {
            if let Space::Global { disjoint } = &mut kernel.memories[memory].space {
                *disjoint |= shape.placement.disjoint & bit != 0;
            }
            if shape.placement.aligned & bit != 0 {
                kernel.memories[memory].align = general.memories[memory].align.max(WIDEST_ACCESS);
            }
        }
        kernel.has_small_range |= shape.has_small_range;
        if let Grid::Groups { size, .. } = &mut kernel.grid {
            *size = size.or(shape.group_size);
        }
        walk_mut(&mut kernel.body, &mut |statement| {
            if let Instruction::Let(_, op) = &mut statement.instruction
                && let Some(&(param, bits)) =
                    shape.pins.iter().find(|&&(param, _)| *op == Op::Param(param))
            {
                *op = Op::Constant(Constant::new(general.params[param], bits));
            }
        });
        passes::clean_up(&mut kernel);
        if shares::settle(&mut kernel) {
            passes::clean_up(&mut kernel);
        }

        let (mut valuable, mut position) = (Claim::none_of(&kernel), 0);
        walk(&kernel.body, &mut |statement| {
            let divides = matches!(statement.instruction, Instruction::Let(_, Op::Binary(op, ..)) if op.is_division());
            if matches!(statement.instruction, Instruction::Check { .. }) {
                valuable.insert(Claim::True.on(position));
            } else if narrows && (divides || statement.instruction.address().is_some()) {
                valuable.insert(Claim::SmallOperands.on(position));
            }
            position += 1;
        });
        Self { shape, definitions: kernel.definitions(), kernel, valuable }
    }

    /// How many of `claims` are valuable.
    pub fn valuable_in(&self, claims: &Bits) -> u32 {
        claims.intersection(&self.valuable).count()
    }

    pub fn doubts(&self, inputs: &Inputs<'_>) -> Option<Bits> {
        analysis::doubts(&self.kernel, &self.definitions, inputs)
    }
}

/// The first 64 arguments, each with its bit.
pub(super) fn arguments(kernel: &Kernel) -> impl Iterator<Item = (u64, MemoryId)> {
    let memories = kernel.memories.iter().filter(|(_, memory)| memory.space.is_argument());
    (0..u64::BITS).map(|position| 1 << position).zip(memories.map(|(id, _)| id))
}

/// The parameters that would make much better code as constants, each with the greatest value for
/// which that holds: divisors, the pitches of local arrays, and the counts of short loops.
pub(super) fn worth_pinning(kernel: &Kernel) -> Vec<(Param, u64)> {
    let mut finder =
        Finder { definitions: kernel.definitions(), limits: kernel.params.table(None) };
    walk(&kernel.body, &mut |statement| match statement.instruction {
        Instruction::Let(_, Op::Binary(op, _, divisor)) if op.is_division() => {
            finder.pin(divisor, u64::MAX)
        }
        Instruction::For { count, .. } => finder.pin(count, SHORT_COUNT),
        ref other => {
            if let Some(at) =
                other.address().filter(|at| kernel.memories[at.memory].space == Space::Local)
            {
                finder.pin_factors(at.index, Finder::DEPTH);
            }
        }
    });
    let limits = finder.limits.iter().filter(|&(param, _)| kernel.params[param].is_int());
    limits.filter_map(|(param, limit)| Some((param, (*limit)?))).collect()
}

struct Finder {
    definitions: Arena<Value, Option<Op>>,
    limits: Arena<Param, Option<u64>>,
}

impl Finder {
    const DEPTH: u32 = 6;

    /// Pins the parameters of a value that depends on nothing else.
    fn pin(&mut self, value: Value, limit: u64) {
        let mut params = Vec::new();
        if self.is_fixed(value, Self::DEPTH, &mut params) {
            params
                .into_iter()
                .for_each(|param| self.limits[param] = self.limits[param].max(Some(limit)));
        }
    }

    fn is_fixed(&self, value: Value, depth: u32, params: &mut Vec<Param>) -> bool {
        match self.definitions[value] {
            Some(Op::Param(param)) => {
                params.push(param);
                true
            }
            Some(Op::Builtin(builtin, _)) => builtin == crate::Builtin::LocalRange,
            Some(
                op @ (Op::Constant(_)
                | Op::Unary(..)
                | Op::Binary(..)
                | Op::Compare(..)
                | Op::Convert(..)
                | Op::Select(..)),
            ) if depth > 0 => {
                let mut is_fixed = true;
                op.operands(|operand| {
                    is_fixed = is_fixed && self.is_fixed(operand, depth - 1, params)
                });
                is_fixed
            }
            _ => false,
        }
    }

    fn pin_factors(&mut self, index: Value, depth: u32) {
        if let Some(Op::Binary(op @ (BinaryOp::Add | BinaryOp::Mul), a, b)) =
            self.definitions[index].filter(|_| depth > 0)
        {
            for operand in [a, b] {
                if op == BinaryOp::Mul {
                    self.pin(operand, u64::MAX);
                }
                self.pin_factors(operand, depth - 1);
            }
        }
    }
}
