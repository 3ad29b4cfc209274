//! Which rewrites each float operation allows. Strict and fast ones can stand side by side, as they will
//! where two kernels are fused.

use crate::{BinaryOp, Instruction, Kernel, Op, UnaryOp, walk};

/// Which rewrites of float arithmetic are allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatMode {
    /// The operation rounds to nearest on its own, and keeps denormals.
    Strict,
    /// It may be fused and reordered with other fast ones, and an `F32` quotient or root may be a
    /// device's estimate. NaN and infinity stay defined values.
    Fast,
}

/// Each operation that rounds, in its strict and its fast form.
const FORMS: [[BinaryOp; 2]; 4] = {
    use BinaryOp::*;
    [[FAdd, FastAdd], [FSub, FastSub], [FMul, FastMul], [FDiv, FastDiv]]
};

impl BinaryOp {
    /// Its form in that mode, or itself if it has only one.
    pub fn in_mode(self, mode: FloatMode) -> Self {
        FORMS.iter().find(|forms| forms.contains(&self)).map_or(self, |forms| forms[mode as usize])
    }

    /// Its strict form, which is always a right way to run it.
    pub fn strict(self) -> Self {
        self.in_mode(FloatMode::Strict)
    }

    /// The mode of one that has two forms. Others are strict.
    pub fn mode(self) -> FloatMode {
        if self == self.strict() { FloatMode::Strict } else { FloatMode::Fast }
    }
}

impl Op {
    /// Its form in that mode, or itself if it has only one.
    pub fn in_mode(self, mode: FloatMode) -> Self {
        match self {
            // The greater of two copies is the operand itself.
            Self::Binary(BinaryOp::EstimateOr, _, b) if mode == FloatMode::Strict => {
                Self::Binary(BinaryOp::FMax, b, b)
            }
            Self::Binary(op, a, b) => Self::Binary(op.in_mode(mode), a, b),
            Self::Unary(UnaryOp::Sqrt | UnaryOp::FastSqrt, a) => {
                Self::Unary([UnaryOp::Sqrt, UnaryOp::FastSqrt][mode as usize], a)
            }
            _ => self,
        }
    }
}

impl Kernel {
    /// The mode for a driver's options, which hold for a whole module: fast if it has fast operations, and
    /// no strict one.
    pub fn floats(&self) -> FloatMode {
        let (mut has_strict, mut has_fast) = (false, false);
        for body in self.functions.iter().map(|(_, function)| function).chain([self]) {
            walk(&body.body, &mut |statement| {
                if let Instruction::Let(_, op) = statement.instruction {
                    has_strict |= op != op.in_mode(FloatMode::Fast);
                    has_fast |= op != op.in_mode(FloatMode::Strict);
                }
            });
        }
        if has_fast && !has_strict { FloatMode::Fast } else { FloatMode::Strict }
    }
}
