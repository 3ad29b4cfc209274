//! Loops in which the items of a group share out a row, as in `(me..n).step_by(GROUP)`.
//!
//! Each item has its own count, so a CPU needs masks. But where the row is a whole number of groups, the
//! counts are all one constant, and the loop can unroll.

use rustc_hash::FxHashMap;

use crate::{
    Arena, Builtin, Constant, Grid, Instruction, Kernel, Op, Param, Value, eval, walk, walk_mut,
};

/// The most operations that a count may be made of.
const MOST_STEPS: usize = 24;

/// A loop's count that depends on the local id, and otherwise only on the group's size and on parameters.
struct Count {
    /// Operands come first, and the count last.
    steps: Vec<(Value, Op)>,
}

/// The parameters that decide the length of a shared row.
pub(super) fn lengths(kernel: &Kernel) -> Vec<Param> {
    let steps = counts(kernel).into_iter().flat_map(|count| count.steps);
    let params = steps.filter_map(|(_, op)| if let Op::Param(it) = op { Some(it) } else { None });
    params.filter(|&param| kernel.params[param].is_int()).collect()
}

/// Makes a constant of each count that is the same for all items. Tells whether there was one.
pub(super) fn settle(kernel: &mut Kernel) -> bool {
    let Grid::Groups { size: Some(size), .. } = kernel.grid else { return false };
    let shared = |count: Count| Some((count.steps.last()?.0, count.shared(kernel, size)?));
    let constants: FxHashMap<_, _> = counts(kernel).into_iter().filter_map(shared).collect();
    walk_mut(&mut kernel.body, &mut |statement| {
        if let Instruction::Let(value, op) = &mut statement.instruction
            && let Some(&constant) = constants.get(value)
        {
            *op = Op::Constant(constant);
        }
    });
    !constants.is_empty()
}

fn counts(kernel: &Kernel) -> Vec<Count> {
    let mut values = Vec::new();
    if let Grid::Groups { .. } = kernel.grid {
        walk(&kernel.body, &mut |statement| {
            if let Instruction::For { count, .. } = statement.instruction {
                values.push(count);
            }
        });
    }
    if values.is_empty() {
        return Vec::new();
    }
    values.sort();
    values.dedup();
    let definitions = kernel.definitions();
    values.into_iter().filter_map(|value| Count::of(value, &definitions)).collect()
}

impl Count {
    fn of(value: Value, definitions: &Arena<Value, Option<Op>>) -> Option<Self> {
        let mut count = Self { steps: Vec::new() };
        count.add(value, definitions, MOST_STEPS)?;
        let is_id = |&(_, op): &(_, _)| matches!(op, Op::Builtin(Builtin::LocalId, _));
        count.steps.iter().any(is_id).then_some(count)
    }

    fn add(&mut self, value: Value, all: &Arena<Value, Option<Op>>, depth: usize) -> Option<()> {
        if self.steps.iter().any(|step| step.0 == value) {
            return Some(());
        }
        let op = all[value]?;
        let mut is_fixed = depth > 0
            && matches!(
                op,
                Op::Constant(_)
                    | Op::Param(_)
                    | Op::Builtin(Builtin::LocalId | Builtin::LocalRange, _)
                    | Op::Binary(..)
                    | Op::Compare(..)
                    | Op::Convert(..)
                    | Op::Select(..)
            );
        op.operands(|operand| is_fixed = is_fixed && self.add(operand, all, depth - 1).is_some());
        self.steps.push((value, op));
        (is_fixed && self.steps.len() <= MOST_STEPS).then_some(())
    }

    /// The count of every item in a group of that size, if they all have the same.
    fn shared(&self, kernel: &Kernel, [x, y, z]: [u32; 3]) -> Option<Constant> {
        let first = self.of_item(kernel, [0; 3])?;
        let ids = (0..z).flat_map(|z| (0..y).flat_map(move |y| (0..x).map(move |x| [x, y, z])));
        // The last item is the likeliest to fall short.
        ids.rev().all(|id| self.of_item(kernel, id) == Some(first)).then_some(first)
    }

    fn of_item(&self, kernel: &Kernel, id: [u32; 3]) -> Option<Constant> {
        let mut results = Vec::with_capacity(self.steps.len());
        for &(value, op) in &self.steps {
            let (ty, earlier) = (kernel.values[value], |operand| {
                self.steps.iter().position(|step| step.0 == operand).map(|at| results[at])
            });
            let result = match op {
                Op::Builtin(Builtin::LocalId, axis) => Constant::new(ty, id[axis as usize].into()),
                _ => eval(&op, ty, earlier)?,
            };
            results.push(result);
        }
        results.pop()
    }
}
