//! The interval of each value at one point of a kernel, narrowed by the conditions around it.

use super::interval::{Bounds, Interval};
use crate::{
    Arena, BinaryOp, Builtin, Comparison, Conversion, Geometry, Kernel, Op, Param, UnaryOp, Value,
};

/// How far definitions are followed, forwards from a condition or back from a use.
const DEPTH: u32 = 4;
/// How long a chain of `&&` or `||` is taken apart.
const CONDITION_DEPTH: u32 = 32;

/// What a launch fixes.
pub(super) struct Inputs<'a> {
    pub geometry: &'a Geometry,
    /// The parameters that the analysis may rely on.
    pub params: Arena<Param, Option<u64>>,
}

pub(super) struct Ranges<'a> {
    inputs: &'a Inputs<'a>,
    definitions: &'a Arena<Value, Option<Op>>,
    intervals: Arena<Value, Interval>,
    /// The count of each loop's index.
    counts: Arena<Value, Option<Value>>,
    /// The intervals that conditions have replaced.
    undo: Vec<(Value, Interval)>,
}

impl<'a> Ranges<'a> {
    pub fn new(
        kernel: &Kernel,
        definitions: &'a Arena<Value, Option<Op>>,
        inputs: &'a Inputs<'a>,
    ) -> Self {
        let intervals = kernel.values.iter().map(|(_, &ty)| Interval::any(ty)).collect();
        Self { inputs, definitions, intervals, counts: kernel.values.table(None), undo: Vec::new() }
    }

    pub fn set(&mut self, value: Value, interval: Interval) {
        self.intervals[value] = interval;
    }

    /// Gives the index of a loop its interval, where `count` is at most `most`.
    pub fn count(&mut self, index: Value, count: Value, most: i128) {
        self.intervals[index] = Interval::new(self.intervals[index].ty(), (0, most - 1));
        self.counts[index] = Some(count);
    }

    /// Gives a value the interval of its operation.
    pub fn define(&mut self, value: Value) -> Interval {
        let any = Interval::any(self.intervals[value].ty());
        // A selection looks further back, to see through a clamp that was written as branches.
        let depth = if matches!(self.definitions[value], Some(Op::Select(..))) { DEPTH } else { 1 };
        self.intervals[value] = self.evaluate(value, depth).unwrap_or(any);
        self.intervals[value]
    }

    /// The interval here, which conditions since the value's definition may have narrowed.
    pub fn get(&mut self, value: Value) -> Interval {
        self.refreshed(value, DEPTH)
    }

    pub fn mark(&self) -> usize {
        self.undo.len()
    }

    /// Forgets the conditions assumed since `mark`.
    pub fn return_to(&mut self, mark: usize) {
        for (value, interval) in self.undo.drain(mark..).rev() {
            self.intervals[value] = interval;
        }
    }

    /// Narrows by a condition, or yields `None` if it cannot have that truth.
    pub fn assume(&mut self, condition: Value, truth: bool) -> Option<()> {
        self.assume_parts(condition, truth, CONDITION_DEPTH)
    }

    fn assume_parts(&mut self, condition: Value, truth: bool, depth: u32) -> Option<()> {
        if let Some(known) = self.intervals[condition].as_bool() {
            return (known == truth).then_some(());
        }
        self.narrow(condition, Interval::truth(Some(truth)), 0)?;
        match self.definitions[condition].filter(|_| depth > 0) {
            Some(Op::Unary(UnaryOp::Not, a)) => self.assume_parts(a, !truth, depth - 1),
            Some(Op::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b))
                if truth == (op == BinaryOp::And) =>
            {
                self.assume_parts(a, truth, depth - 1)?;
                self.assume_parts(b, truth, depth - 1)
            }
            Some(Op::Compare(op, a, b)) => match op.opposite() {
                Some(_) if truth => self.assume_comparison(op, a, b),
                Some(opposite) => self.assume_comparison(opposite, b, a),
                None => Some(()),
            },
            _ => Some(()),
        }
    }

    fn assume_comparison(&mut self, op: Comparison, a: Value, b: Value) -> Option<()> {
        let (left, right) = self.intervals[a].given(op, self.intervals[b])?;
        self.narrow(a, left, DEPTH)?;
        self.narrow(b, right, DEPTH)
    }

    /// Confines a value, and what it was made from by a step that can be undone.
    fn narrow(&mut self, value: Value, limit: Interval, depth: u32) -> Option<()> {
        let (earlier, narrowed) = (self.intervals[value], self.intervals[value].meet(limit)?);
        if narrowed == earlier {
            return Some(());
        }
        self.undo.push((value, earlier));
        self.intervals[value] = narrowed;
        let (source, limit) = match self.definitions[value].filter(|_| depth > 0) {
            Some(Op::Binary(BinaryOp::Add, a, b)) => {
                (a, narrowed.binary(BinaryOp::Sub, self.intervals[b]))
            }
            Some(Op::Convert(Conversion::ZeroExtend | Conversion::SignExtend, a)) => {
                (a, narrowed.truncate(self.intervals[a].ty()))
            }
            Some(Op::Convert(Conversion::Truncate, a))
                if self.intervals[a].fits_signed(earlier.ty().bits() - 1) =>
            {
                (a, Interval::new(self.intervals[a].ty(), narrowed.signed()))
            }
            _ => return Some(()),
        };
        self.narrow(source, limit, depth - 1)
    }

    fn refreshed(&mut self, value: Value, depth: u32) -> Interval {
        let known = self.intervals[value];
        if depth == 0 || self.undo.is_empty() || known.as_constant().is_some() {
            return known;
        }
        self.evaluate(value, depth).and_then(|fresh| fresh.meet(known)).unwrap_or(known)
    }

    /// If `length` is that of a range, `max(end, start) - start`: `start`, its least, and the greatest end.
    fn range(&self, length: Value) -> Option<(Value, Bounds)> {
        let Op::Binary(BinaryOp::Sub, longer, start) = self.definitions[length]? else {
            return None;
        };
        let Op::Binary(op, a, b) = self.definitions[longer]? else { return None };
        let view = match op {
            BinaryOp::UMax => Interval::unsigned,
            BinaryOp::SMax => Interval::signed,
            _ => return None,
        };
        let end = if a == start { b } else { (b == start).then_some(a)? };
        Some((start, (view(self.intervals[start]).0, view(self.intervals[end]).1)))
    }

    /// The interval of `base + index` in a loop over `base + constant..end`, as in `for j in i + 1..n`.
    fn item_of_range(&self, base: Value, index: Value) -> Option<Interval> {
        let (start, (least, end)) = self.range(self.counts[index]?)?;
        let items =
            (least < end).then(|| Interval::new(self.intervals[base].ty(), (least, end - 1)))?;
        match self.definitions[start] {
            _ if start == base => Some(items),
            Some(Op::Binary(BinaryOp::Add, a, term)) if a == base => {
                Some(items.binary(BinaryOp::Sub, self.intervals[term]))
            }
            _ => None,
        }
    }

    /// The interval of a pure integer operation, with its operands refreshed to `depth - 1`.
    fn evaluate(&mut self, value: Value, depth: u32) -> Option<Interval> {
        let ty = self.intervals[value].ty();
        if ty.is_float() {
            return None;
        }
        let op = self.definitions[value]?;
        let mut operand = |value| self.refreshed(value, depth - 1);
        Some(match op {
            Op::Constant(constant) => Interval::exactly(ty, constant.bits()),
            Op::Param(param) => Interval::exactly(ty, self.inputs.params[param]?),
            Op::Builtin(builtin, axis) => {
                let Geometry { global, local } = self.inputs.geometry;
                let (global, local) =
                    (global[axis as usize], local.map_or(1, |local| local[axis as usize]));
                let range = match builtin {
                    Builtin::GlobalId | Builtin::GlobalRange => global,
                    Builtin::LocalId | Builtin::LocalRange => local,
                    Builtin::GroupId | Builtin::GroupRange => global.checked_div(local)?,
                };
                match builtin.is_range() {
                    true => Interval::exactly(ty, range),
                    false => Interval::new(ty, (0, range.checked_sub(1)?.into())),
                }
            }
            Op::Unary(UnaryOp::Not, a) => operand(a).not(),
            Op::Unary(..) => Interval::new(ty, (0, ty.bits().into())),
            Op::Binary(op, a, b) => {
                let plain = operand(a).binary(op, operand(b));
                let related = match op {
                    BinaryOp::Add => self.item_of_range(a, b).or_else(|| self.item_of_range(b, a)),
                    BinaryOp::Sub => self.range(value).map(|(_, (least, greatest))| {
                        Interval::new(ty, (0, (greatest - least).max(0)))
                    }),
                    _ => None,
                };
                related.and_then(|related| related.meet(plain)).unwrap_or(plain)
            }
            Op::Compare(op, a, b) => Interval::truth(operand(a).compare(op, operand(b))),
            Op::Convert(Conversion::ZeroExtend, a) => Interval::new(ty, operand(a).unsigned()),
            Op::Convert(Conversion::SignExtend, a) => Interval::new(ty, operand(a).signed()),
            Op::Convert(Conversion::Truncate, a) => operand(a).truncate(ty),
            Op::Select(condition, a, b) => {
                let [a, b] = [(true, a), (false, b)].map(|(truth, side)| {
                    let mark = self.mark();
                    let interval =
                        self.assume(condition, truth).map(|()| self.refreshed(side, depth - 1));
                    self.return_to(mark);
                    interval
                });
                a.zip(b).map(|(a, b)| a.join(b)).or(a).or(b)?
            }
            _ => return None,
        })
    }
}
