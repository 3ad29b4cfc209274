//! Applies [`hiding`] while a function is written.

use syclone_ir::{Arena, Axis, Block, FloatMode, Kernel, Op, Type, Value};

use super::Writer;
use crate::choices::Choices;
use crate::module::Id;
use crate::spec::{BuiltIn, Op as S};
use crate::{Target, accumulation, hiding};

/// What decides which values are hidden.
pub(super) struct Cover {
    definitions: Arena<Value, Option<Op>>,
    /// The values that are hidden when a variable or a memory takes them.
    accumulated: Arena<Value, bool>,
    choices: Option<Choices>,
    /// How many loops are around the present statement.
    loops: u32,
    /// With `choices`, a variable that counts the rounds of all those loops.
    rounds: Option<Id>,
}

impl Cover {
    pub(super) fn new(kernel: &Kernel, target: &Target) -> Self {
        Self {
            definitions: kernel.definitions(),
            accumulated: if target.intel_cpu && kernel.floats == FloatMode::Strict {
                accumulation::accumulated(kernel)
            } else {
                kernel.values.table(false)
            },
            choices: target.intel_cpu.then(|| Choices::of(kernel)),
            loops: 0,
            rounds: None,
        }
    }
}

impl Writer<'_> {
    pub(super) fn define(&mut self, value: Value, op: Op) {
        let hidden = hiding::telling_constant(op, &self.cover.definitions);
        let plain = hidden.map(|operand| (operand, self.values[operand]));
        if let Some(operand) = hidden {
            self.values[operand] = self.hide(operand);
        }
        self.values[value] = self.op(op, self.kernel.values[value]);
        if let Some((operand, id)) = plain {
            self.values[operand] = id;
        }
    }

    /// A condition, as a branch to `arms` should take it.
    pub(super) fn fork(&mut self, condition: Value, arms: [&Block; 2]) -> Id {
        let is_exit = |choices: &Choices| arms.iter().any(|arm| choices.is_exit(condition, arm));
        if self.cover.choices.as_ref().is_some_and(is_exit) {
            self.values[condition]
        } else {
            self.choice(condition)
        }
    }

    /// A condition or a count, as a selection or a loop should take it.
    pub(super) fn choice(&mut self, value: Value) -> Id {
        match (&self.cover.choices, self.cover.rounds) {
            (Some(choices), Some(rounds)) if choices.is_at_risk(value, self.cover.loops) => {
                let zero = self.builtin(BuiltIn::GlobalOffset, Axis::X);
                let count = self.module.op(S::Load, Type::I64, [rounds]);
                let zero = self.module.op(S::BitwiseAnd, Type::I64, [zero, count]);
                hiding::hide(&mut self.module, self.kernel.values[value], self.values[value], zero)
            }
            _ => self.values[value],
        }
    }

    /// A value, as a variable or a memory should take it.
    pub(super) fn kept(&mut self, value: Value) -> Id {
        if self.cover.accumulated[value] { self.hide(value) } else { self.values[value] }
    }

    pub(super) fn hide(&mut self, value: Value) -> Id {
        let zero = self.builtin(BuiltIn::GlobalOffset, Axis::X);
        hiding::hide(&mut self.module, self.kernel.values[value], self.values[value], zero)
    }

    /// Jumps to the head of a new loop, and gives its label.
    pub(super) fn start_loop(&mut self) -> Id {
        if self.cover.loops == 0 && self.cover.choices.is_some() {
            self.cover.rounds = Some(self.module.zeroed_variable(Type::I64));
        }
        let label = self.module.id();
        self.module.effect(S::Branch, &[label]);
        self.module.block(label);
        label
    }

    pub(super) fn loop_body(&mut self, body: &Block, head: Id) {
        if let Some(rounds) = self.cover.rounds {
            let (one, earlier) =
                (self.module.int(Type::I64, 1), self.module.op(S::Load, Type::I64, [rounds]));
            let count = self.module.op(S::IAdd, Type::I64, [earlier, one]);
            self.module.effect(S::Store, &[rounds, count]);
        }
        self.cover.loops += 1;
        self.block_to(body, head);
        self.cover.loops -= 1;
    }
}
