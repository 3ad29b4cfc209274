//! How each index moves with an item's place in its row, `x`, and with the row, `y`.

use syclone_ir::{
    Address, Axis, BinaryOp, Builtin, Conversion, Handle, Instruction, Kernel, Op, Param, Value,
    walk,
};

use crate::arrange::QUAD_BYTES;

/// The most operations in a sum that is followed, which bounds the work of building it again.
const MOST_OPERATIONS: u32 = 48;
/// The most slopes that are told apart: one for each bit of [`Order::Joined`](crate::Order::Joined).
const MOST_SLOPES: usize = 32;

/// What one step along an axis adds to a value, wrapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Constant(i64),
    /// A multiple of a parameter, such as an array's pitch.
    Times(i64, Param),
    Unknown,
}

pub const STILL: Step = Step::Constant(0);

impl Step {
    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (STILL, step) | (step, STILL) => step,
            (Self::Constant(a), Self::Constant(b)) => Self::Constant(a.wrapping_add(b)),
            _ => Self::Unknown,
        }
    }

    fn times(self, factor: Self) -> Self {
        match (self, factor) {
            (STILL, _) => STILL,
            (Self::Constant(a), Self::Constant(b)) => Self::Constant(a.wrapping_mul(b)),
            (Self::Constant(a), Self::Times(b, param))
            | (Self::Times(b, param), Self::Constant(a)) => Self::Times(a.wrapping_mul(b), param),
            _ => Self::Unknown,
        }
    }

    /// Its size in a launch.
    pub fn given(self, scalars: &[u64]) -> Option<i64> {
        match self {
            Self::Constant(step) => Some(step),
            Self::Times(factor, param) => {
                Some(factor.wrapping_mul(*scalars.get(param.index())? as i64))
            }
            Self::Unknown => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slope {
    pub x: Step,
    pub y: Step,
}

impl Slope {
    pub const LEVEL: Self = Self { x: STILL, y: STILL };

    fn zip(self, other: Self, f: impl Fn(Step, Step) -> Step) -> Self {
        Self { x: f(self.x, other.x), y: f(self.y, other.y) }
    }

    fn times(self, factor: Step) -> Self {
        Self { x: self.x.times(factor), y: self.y.times(factor) }
    }

    /// That of something which depends on both in a way that is not followed.
    fn mix(self, other: Self) -> Self {
        self.zip(other, |a, b| if (a, b) == (STILL, STILL) { STILL } else { Step::Unknown })
    }

    /// Whether each row of `width` items carries on where the one before it ends.
    pub fn runs_on(self, width: u64, scalars: &[u64]) -> bool {
        let steps = self.x.given(scalars).zip(self.y.given(scalars));
        steps.is_some_and(|(x, y)| x.wrapping_mul(width as i64) == y)
    }
}

#[derive(Clone, Copy)]
struct Fact {
    slope: Slope,
    /// The value itself, if it is a constant or a parameter.
    factor: Step,
    operations: u32,
}

/// A known slope is that of a value's own sums and products. Their other terms, which count as
/// level, may still differ between items: a variable that a loop sets later, for one.
pub struct Slopes {
    values: Vec<Fact>,
    /// The first different ones among the indices, in the order of the code.
    pub of_indices: Vec<Slope>,
}

impl Slopes {
    pub fn of(kernel: &Kernel) -> Self {
        let level = Fact { slope: Slope::LEVEL, factor: Step::Unknown, operations: 0 };
        let mut slopes = Self { values: vec![level; kernel.values.len()], of_indices: Vec::new() };
        let mut vars = vec![Slope::LEVEL; kernel.vars.len()];
        walk(&kernel.body, &mut |statement| {
            match statement.instruction {
                Instruction::Let(value, Op::Get(var)) => {
                    slopes.values[value.index()].slope = vars[var.index()]
                }
                Instruction::Let(value, op) => slopes.values[value.index()] = slopes.fact(op),
                Instruction::Set(var, value) => {
                    vars[var.index()] = vars[var.index()].mix(slopes.get(value))
                }
                _ => {}
            }
            if let Some(slope) = statement.instruction.address().map(|at| slopes.get(at.index))
                && slopes.of_indices.len() < MOST_SLOPES
                && !slopes.of_indices.contains(&slope)
            {
                slopes.of_indices.push(slope);
            }
        });
        slopes
    }

    pub fn get(&self, value: Value) -> Slope {
        self.values[value.index()].slope
    }

    /// Whether neighbouring items may reach an address far apart.
    pub fn is_scattered(&self, address: &Address) -> bool {
        let Step::Constant(step) = self.get(address.index).x else { return true };
        step.unsigned_abs().saturating_mul(address.stride.into()) >= QUAD_BYTES.into()
    }

    /// The position of an index's slope in [`of_indices`](Self::of_indices).
    pub fn position(&self, index: Value) -> Option<usize> {
        self.of_indices.iter().position(|&slope| slope == self.get(index))
    }

    fn fact(&self, op: Op) -> Fact {
        let (mut mixed, mut operations) = (Slope::LEVEL, 1);
        op.operands(|operand| {
            mixed = mixed.mix(self.get(operand));
            operations += self.values[operand.index()].operations;
        });
        let factor = |value: Value| self.values[value.index()].factor;
        let slope = match op {
            Op::Builtin(Builtin::GlobalId | Builtin::LocalId, Axis::X) => {
                Slope { x: Step::Constant(1), y: STILL }
            }
            Op::Builtin(Builtin::GlobalId, Axis::Y) => Slope { x: STILL, y: Step::Constant(1) },
            _ if operations > MOST_OPERATIONS => mixed,
            Op::Convert(Conversion::Truncate, a) => self.get(a),
            Op::Binary(BinaryOp::Add, a, b) => self.get(a).zip(self.get(b), Step::plus),
            Op::Binary(BinaryOp::Sub, a, b) => {
                self.get(a).zip(self.get(b).times(Step::Constant(-1)), Step::plus)
            }
            Op::Binary(BinaryOp::Mul, a, b) => {
                self.get(a).times(factor(b)).zip(self.get(b).times(factor(a)), Step::plus)
            }
            Op::Binary(BinaryOp::Shl, a, b) if let Step::Constant(amount @ 0..32) = factor(b) => {
                self.get(a).times(Step::Constant(1 << amount))
            }
            _ => mixed,
        };
        let factor = match op {
            Op::Constant(constant) if constant.ty().is_int() => Step::Constant(constant.signed()),
            Op::Param(param) => Step::Times(1, param),
            Op::Convert(Conversion::Truncate, a) => factor(a),
            _ => Step::Unknown,
        };
        Fact {
            slope,
            factor,
            operations: if slope == Slope::LEVEL { 0 } else { operations.min(MOST_OPERATIONS) },
        }
    }
}
