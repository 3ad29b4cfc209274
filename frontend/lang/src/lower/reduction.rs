//! Reductions.
//!
//! Each work-item folds into private totals. A tree over the group gives each group's totals, and a
//! second kernel folds those. A plain range runs as a fixed number of groups that loop over it, so
//! the order of every operation depends on the range and the device alone.
//!
//! A GPU's tree is made of shuffles, with one barrier in all. A CPU's goes through local memory, since
//! an operation of sub-groups would fix the lanes of the user's whole kernel.

use syclone_ir::{Axis, BinaryOp, Builtin, Comparison, Team, UnaryOp};
use syclone_syntax::BinaryOp as Op;

use super::builder::Scalar;
use super::cascade::{self, Cascade};
use super::entry::Binder;
use super::frame::KernelValue;
use super::method::{item, team};
use super::place::Place;
use super::value::Value;
use super::{Flow, Lowering, MemoryRole, call, entry, gather, method, operator};
use crate::data::{Kind, Primitive, Reduction as Operator, Type};
use crate::kernel::Exchange;
use crate::library::{function, groups};
use crate::range::IndexSpace;

use crate::reduce::{OldValue, Reduction};

/// A larger total would fill a GPU's registers with the copies that shuffles make.
const MAX_SHUFFLED_BYTES: usize = 128;

/// The most steps of a GPU's work-item over a plain range, if they have a limit. That spares it the levels of
/// its cascades, and takes more groups, each of which stores `partial_bytes`.
pub(crate) fn most_steps_on_gpu(dimensions: u8, partial_bytes: usize) -> Option<u64> {
    (dimensions == 1 && partial_bytes <= MAX_SHUFFLED_BYTES).then_some(512)
}

/// One reduction's state in a work-item.
#[derive(Clone)]
pub(super) struct Accumulator {
    operator: Value,
    total: Place,
    /// Present if the total holds a float.
    pub cascade: Option<Cascade>,
    result: Place,
    old: OldValue,
}

fn builtin_operator(value: &Value) -> Option<Operator> {
    if let Kind::Reduction(operator) = value.data_type()?.kind() { Some(operator) } else { None }
}

pub(super) fn is_operator(value: &Value) -> bool {
    matches!(value, Value::Operator(_)) || builtin_operator(value).is_some()
}

pub(super) fn identity(cx: &mut Lowering, operator: &Value, ty: &Type) -> Flow<Value> {
    let (builtin, ty) = match (operator, builtin_operator(operator), ty) {
        (Value::Operator(custom), ..) => return Ok(custom.0.clone()),
        (_, Some(Operator::Sum), _) => return Ok(cx.zeros(ty)),
        (_, Some(builtin), Type::Primitive(ty)) => (builtin, *ty),
        _ => return cx.unsupported("this operator"),
    };
    Ok(Value::Scalar(match builtin {
        Operator::Sum | Operator::BitOr | Operator::BitXor => cx.ir.number(ty, 0),
        Operator::Product => cx.ir.number(ty, 1),
        Operator::BitAnd => cx.ir.number(ty, -1),
        Operator::Min => cx.ir.bounds(ty)[1],
        Operator::Max => cx.ir.bounds(ty)[0],
    }))
}

/// The instruction that a built-in operator is on a primitive.
pub(super) fn instruction_of(operator: &Value, ty: Primitive) -> Option<BinaryOp> {
    use BinaryOp::*;
    let which = match operator {
        // A bare `Sum` may be a variable for all that the macro knows, so it is captured as a `Reduce`.
        Value::Operator(captured) => captured.1.built_in,
        _ => builtin_operator(operator),
    };
    let [float, signed, unsigned] = match which? {
        Operator::Sum => [FAdd, Add, Add],
        Operator::Product => [FMul, Mul, Mul],
        Operator::Min => [FMin, SMin, UMin],
        Operator::Max => [FMax, SMax, UMax],
        Operator::BitAnd => [And; 3],
        Operator::BitOr => [Or; 3],
        Operator::BitXor => [Xor; 3],
    };
    Some(if ty.ir.is_float() {
        float
    } else if ty.signed {
        signed
    } else {
        unsigned
    })
}

pub(super) fn combine(cx: &mut Lowering, operator: &Value, a: Value, b: Value) -> Flow<Value> {
    let op = match (operator, builtin_operator(operator)) {
        (Value::Operator(custom), _) => {
            return call::invoke_kernel(cx, &custom.1, Value::Tuple(vec![a, b]));
        }
        (_, Some(Operator::Min)) => return method::call(cx, "min", &[a, b], None),
        (_, Some(Operator::Max)) => return method::call(cx, "max", &[a, b], None),
        (_, Some(Operator::Sum)) => Op::Add,
        (_, Some(Operator::Product)) => Op::Mul,
        (_, Some(Operator::BitAnd)) => Op::BitAnd,
        (_, Some(Operator::BitOr)) => Op::BitOr,
        (_, Some(Operator::BitXor)) => Op::BitXor,
        (_, None) => return cx.unsupported("this operator"),
    };
    operator::arithmetic(cx, op, &a, &b)
}

/// Folds `value` into this item's total of the reduction at `index`.
pub(super) fn accumulate(cx: &mut Lowering, index: usize, value: Value) -> Flow<()> {
    let Some(Accumulator { operator, total, .. }) = cx.accumulators.get(index).cloned() else {
        return cx.unsupported("a reducer of another command group");
    };
    let (old, start) = (cx.load(&total)?, cx.ir.block.len());
    let new = combine(cx, &operator, old, value)?;
    if let Some(cascade) = &mut cx.accumulators[index].cascade {
        cascade.added.terms += u64::from(cascade::rounds(&cx.ir.block[start..]));
    }
    cx.store(&total, &new)
}

pub(super) fn declare(
    cx: &mut Lowering,
    binder: &mut Binder,
    reductions: &[Reduction],
) -> Flow<()> {
    for reduction in reductions {
        let ty = reduction.operator.data_type();
        let result = Place::at_start(ty.clone(), binder.memory(cx, reduction.key(), &ty));
        let operator = binder.capture(cx, reduction.operator.describe());
        let identity = identity(cx, &operator, &ty)?;
        let total = cx.uncounted(&mut |cx| cx.materialise(&identity))?;
        let cascade = ty
            .has_float()
            .then(|| cascade::new_cascade(cx, &operator, &identity, &total))
            .transpose()?;
        cx.accumulators.push(Accumulator { operator, total, cascade, result, old: reduction.old });
    }
    Ok(())
}

/// One group's totals.
pub(super) fn partial_type(cx: &Lowering) -> Type {
    Type::tuple(cx.accumulators.iter().map(|accumulator| accumulator.total.ty.clone()).collect())
}

fn partials(cx: &mut Lowering, group: Scalar) -> Place {
    let memory = cx.own_memory(MemoryRole::Partials, partial_type(cx));
    cx.memory_element(&memory, &[group])
}

/// Folds each total over the group. Its first item hands each to `store`, with the reduction's index.
fn fold_group(
    cx: &mut Lowering,
    store: &mut dyn FnMut(&mut Lowering, usize, Value) -> Flow<()>,
) -> Flow<()> {
    let (me, _) = team::team_position(cx, Team::WorkGroup);
    let accumulators = cx.accumulators.clone();
    let totals = gather(accumulators.iter().enumerate().map(|(index, accumulator)| {
        let is_last = index + 1 == accumulators.len();
        cx.uncounted(&mut |cx| accumulator.group_total(cx, is_last))
    }))?;
    let is_first = cx.ir.is(me, 0);
    cx.when(is_first, &mut |cx| {
        (totals.iter().enumerate())
            .try_for_each(|(index, total)| cx.uncounted(&mut |cx| store(cx, index, total.clone())))
    })
}

/// The end of the user's kernel.
pub(super) fn store_partials(cx: &mut Lowering) -> Flow<()> {
    if cx.accumulators.is_empty() {
        return Ok(());
    }
    fold_group(cx, &mut |cx, index, total| {
        let group = item::linear_id(cx, Builtin::GroupId, Builtin::GroupRange);
        let partial = partials(cx, group).part(index);
        cx.store(&partial, &total)
    })
}

/// Stores each item's totals, only so that an analysis sees what feeds them.
pub(super) fn keep_totals(cx: &mut Lowering) -> Flow<()> {
    for (index, Accumulator { total, .. }) in cx.accumulators.clone().into_iter().enumerate() {
        let first = cx.ir.usize(0);
        let partial = partials(cx, first).part(index);
        cx.store(&partial, &Value::Shared(total))?;
    }
    Ok(())
}

/// On a GPU, a group takes a *band* of several rows at a time if they are short.
#[derive(Clone, Copy)]
struct Bands {
    /// The rows of the whole range.
    all_rows: Scalar,
    /// The group's items as a rectangle, and this item's place in it.
    rows: Scalar,
    columns: Scalar,
    row: Scalar,
    column: Scalar,
}

impl Bands {
    fn new(cx: &mut Lowering, me: Scalar, size: Scalar) -> Self {
        let [all_rows, column_bits] = [(); 2].map(|()| cx.ir.parameter(Primitive::USIZE));
        let [row, rows] = [me, size].map(|count| cx.ir.binary(BinaryOp::UShr, count, column_bits));
        let one = cx.ir.usize(1);
        let columns = cx.ir.binary(BinaryOp::Shl, one, column_bits);
        let mask = cx.ir.with(BinaryOp::Sub, columns, 1);
        Self { all_rows, rows, columns, row, column: cx.ir.binary(BinaryOp::And, me, mask) }
    }

    /// This item's row of a band, and its width, which is zero past the last row.
    fn own_row(self, cx: &mut Lowering, band: Scalar, width: Scalar) -> (Scalar, Scalar) {
        let (row, zero) = (cx.ir.scale_add(band, self.rows, self.row), cx.ir.usize(0));
        let exists = cx.ir.compare(Comparison::ULt, row, self.all_rows);
        // The limit keeps the row provably inside the range, for the checks of the user's kernel.
        let last = cx.ir.with(BinaryOp::Sub, self.all_rows, 1);
        (cx.ir.binary(BinaryOp::UMin, row, last), cx.ir.select(exists, width, zero))
    }
}

/// Runs a plain range in groups, as the plan's `Tiling` describes.
pub(super) fn reduce_range(
    cx: &mut Lowering,
    kernel: &KernelValue,
    space: &IndexSpace,
) -> Flow<()> {
    let [width, height, steps, tiles_per_row, tiles_per_group, tiles] =
        [(); 6].map(|()| cx.ir.parameter(Primitive::USIZE));
    let [group, me, size] = [Builtin::GroupId, Builtin::LocalId, Builtin::LocalRange]
        .map(|builtin| cx.ir.builtin(builtin, Axis::X));
    let bands = (cx.reduces_on_gpu && space.dimensions > 1).then(|| Bands::new(cx, me, size));
    let (me, size) = bands.map_or((me, size), |bands| (bands.column, bands.columns));
    let run_tile = |cx: &mut Lowering, tile: Scalar| {
        let mut id = [None; 3];
        let (mut column, mut end) = (tile, width);
        if space.dimensions > 1 {
            let mut row = cx.ir.binary(BinaryOp::UDiv, tile, tiles_per_row);
            if let Some(bands) = bands {
                (row, end) = bands.own_row(cx, row, width);
            }
            column = cx.ir.binary(BinaryOp::URem, tile, tiles_per_row);
            id[1] = Some(cx.ir.binary(BinaryOp::URem, row, height));
            id[2] = (space.dimensions > 2).then(|| cx.ir.binary(BinaryOp::UDiv, row, height));
        }
        if cx.reduces_on_gpu {
            // Each item counts its own steps. With no branch in the loop, the driver can unroll it and ask
            // for several elements at once, which a GPU's memory needs to stay busy.
            let block = cx.ir.binary(BinaryOp::Mul, column, steps);
            let start = cx.ir.scale_add(block, size, me);
            let own_steps = steps_between(cx, start, end, size);
            let own_steps = cx.ir.binary(BinaryOp::UMin, own_steps, steps);
            let last = cx.ir.with(BinaryOp::Sub, width, 1);
            let most = most_steps_on_gpu(space.dimensions, partial_type(cx).bytes());
            return cx.repeat_within(own_steps, most, &mut |cx, step| {
                // The limit never binds. It proves the checks of the user's kernel.
                let x = cx.ir.scale_add(step, size, start);
                id[0] = Some(cx.ir.binary(BinaryOp::UMin, x, last));
                entry::run_item(cx, kernel, space, id)
            });
        }
        cx.repeat(steps, &mut |cx, step| {
            let block = cx.ir.scale_add(column, steps, step);
            let x = cx.ir.scale_add(block, size, me);
            id[0] = Some(x);
            let inside = cx.ir.compare(Comparison::ULt, x, width);
            cx.when(inside, &mut |cx| entry::run_item(cx, kernel, space, id))
        })
    };
    if space.dimensions > 1 {
        let first = cx.ir.binary(BinaryOp::Mul, group, tiles_per_group);
        let left = cx.ir.binary(BinaryOp::Sub, tiles, first);
        let count = cx.ir.binary(BinaryOp::UMin, left, tiles_per_group);
        cx.repeat(count, &mut |cx, nth| {
            let tile = cx.ir.binary(BinaryOp::Add, first, nth);
            run_tile(cx, tile)
        })?;
    } else {
        run_tile(cx, group)?;
    }
    store_partials(cx)
}

/// The length of `(start..end).step_by(size)`, where `size` is a power of two.
fn steps_between(cx: &mut Lowering, start: Scalar, end: Scalar, size: Scalar) -> Scalar {
    let end = cx.ir.binary(BinaryOp::UMax, start, end);
    let (left, most) =
        (cx.ir.binary(BinaryOp::Sub, end, start), cx.ir.with(BinaryOp::Sub, size, 1));
    let (rounded, bits) =
        (cx.ir.binary(BinaryOp::Add, left, most), cx.ir.unary(UnaryOp::TrailingZeros, size));
    cx.ir.binary(BinaryOp::UShr, rounded, bits)
}

/// The second kernel: one group, and one more parameter, which counts the first's groups.
pub(super) fn finish(cx: &mut Lowering) -> Flow<()> {
    let (groups, (me, size)) =
        (cx.ir.parameter(Primitive::USIZE), team::team_position(cx, Team::WorkGroup));
    let rounds = cx.ir.binary(BinaryOp::UDiv, groups, size);
    let rounds = cx.ir.with(BinaryOp::Add, rounds, 1);
    cx.repeat(rounds, &mut |cx, round| {
        let group = cx.ir.scale_add(round, size, me);
        let exists = cx.ir.compare(Comparison::ULt, group, groups);
        cx.when(exists, &mut |cx| {
            partials(cx, group).parts().enumerate().try_for_each(|(index, partial)| {
                cx.uncounted(&mut |cx| {
                    cx.load(&partial).and_then(|total| accumulate(cx, index, total))
                })
            })
        })
    })?;
    fold_group(cx, &mut |cx, index, mut total| {
        let Accumulator { operator, result, old, .. } = cx.accumulators[index].clone();
        if old == OldValue::Included {
            let old = cx.load(&result)?;
            total = combine(cx, &operator, old, total)?;
        }
        cx.store(&result, &total)
    })
}

impl Accumulator {
    /// The total of the whole group, which only its first item gets.
    fn group_total(&self, cx: &mut Lowering, is_last: bool) -> Flow<Value> {
        let Accumulator { operator, total, cascade, .. } = self;
        cascade.iter().try_for_each(|cascade| cascade.drain(cx))?;
        let ((me, size), value) =
            (team::team_position(cx, Team::WorkGroup), Value::Shared(total.clone()));
        let value = if total.ty.has_array() { value } else { cx.load(total)? };
        if cx.reduces_on_gpu
            && cx.exchange == Exchange::Local
            && total.ty.bytes() <= MAX_SHUFFLED_BYTES
        {
            return team::reduce_for_first(cx, &value, operator, is_last);
        }
        let own = [me.into(), size.into(), value, operator.clone()];
        if cx.exchange == Exchange::Local {
            let (scratch, _) = team::item_scratch(cx, &total.ty);
            let arguments = [&[Value::Item, scratch], &own[..]].concat();
            return call::library(cx, function!(groups::fold_to_first), arguments);
        }
        let role = MemoryRole::Mailboxes { bytes: total.ty.bytes(), align: total.ty.align() };
        let mailboxes = Value::Memory(cx.own_memory(role, total.ty.clone()));
        let group = item::linear_id(cx, Builtin::GroupId, Builtin::GroupRange);
        let arguments = [&[Value::Item, mailboxes, group.into()], &own[..]].concat();
        call::library(cx, function!(groups::fold_in_turns), arguments)
    }
}
