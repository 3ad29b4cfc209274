//! The methods of work-groups and sub-groups.
//!
//! A sub-group's algorithm is an instruction where its operator is built in, and shuffles otherwise. A
//! work-group's is that of each sub-group, and then one exchange of their totals.

use syclone_ir::{BinaryOp, Builtin, Comparison, Op, Shuffle, SubGroupOp, Team};

use super::{array, item};
use crate::SubGroup;
use crate::data::{Primitive, Type};
use crate::kernel::Exchange;
use crate::library::{function, groups};
use crate::lower::builder::Scalar;
use crate::lower::place::MAX_LOOSE;
use crate::lower::value::Value;
use crate::lower::{Flow, Lowering, MemoryRole, call, control, gather, reduction};

const SIZE: i64 = SubGroup::MAX_SIZE as i64;

#[derive(Clone, Copy, PartialEq)]
enum Fold {
    Reduce,
    Inclusive,
    Exclusive,
}

/// This item's place in the team, and the team's size.
pub(in crate::lower) fn team_position(cx: &mut Lowering, team: Team) -> (Scalar, Scalar) {
    let (me, extents) = (
        item::linear_id(cx, Builtin::LocalId, Builtin::LocalRange),
        item::row_major(cx, Builtin::LocalRange),
    );
    let size = extents[1..]
        .iter()
        .fold(extents[0], |size, extent| cx.ir.binary(BinaryOp::Mul, size, *extent));
    if team == Team::WorkGroup {
        return (me, size);
    }
    let (lane, first) =
        (cx.ir.with(BinaryOp::And, me, SIZE - 1), cx.ir.with(BinaryOp::And, me, -SIZE));
    let rest = cx.ir.binary(BinaryOp::Sub, size, first);
    let (len, left_over) =
        (cx.ir.with(BinaryOp::UMin, rest, SIZE), cx.ir.with(BinaryOp::And, size, SIZE - 1));
    // This folds to a constant once the group's size is known to be the usual kind.
    let (all_are_whole, whole) = (cx.ir.is(left_over, 0), cx.ir.usize(SubGroup::MAX_SIZE));
    (lane, cx.ir.select(all_are_whole, whole, len))
}

/// Memory with a [`groups::Padded`] value for each item, and where this group's part of it starts.
pub(in crate::lower) fn item_scratch(cx: &mut Lowering, ty: &Type) -> (Value, Scalar) {
    let ((_, size), ty) = (team_position(cx, Team::WorkGroup), ty.across_banks());
    scratch(cx, MemoryRole::PerItem { bytes: ty.bytes(), align: ty.align() }, &ty, size)
}

/// Memory in which each group has so many `slots`, and where this group's start.
fn scratch(cx: &mut Lowering, role: MemoryRole, ty: &Type, slots: Scalar) -> (Value, Scalar) {
    let memory = Value::Memory(cx.own_memory(role, ty.clone()));
    if cx.exchange == Exchange::Local {
        return (memory, cx.ir.usize(0));
    }
    let group = item::linear_id(cx, Builtin::GroupId, Builtin::GroupRange);
    (memory, cx.ir.binary(BinaryOp::Mul, group, slots))
}

fn sub_group_id(cx: &mut Lowering) -> Scalar {
    let (me, _) = team_position(cx, Team::WorkGroup);
    cx.ir.with(BinaryOp::UDiv, me, SIZE)
}

pub(super) fn method(cx: &mut Lowering, team: Team, name: &str, rest: &[Value]) -> Flow<Value> {
    let (lane, len) = team_position(cx, team);
    match (name, rest) {
        ("local_linear_id", _) => Ok(lane.into()),
        ("local_linear_range", _) => Ok(len.into()),
        ("group_linear_id", _) => Ok(sub_group_id(cx).into()),
        ("any" | "all", [condition]) => vote(cx, team, name == "all", condition),
        ("reduce", [value, op]) => fold_team(cx, team, Fold::Reduce, value, op),
        ("inclusive_scan", [value, op]) => fold_team(cx, team, Fold::Inclusive, value, op),
        ("exclusive_scan", [value, op]) => fold_team(cx, team, Fold::Exclusive, value, op),
        ("broadcast", [value, from]) => broadcast(cx, team, value, from),
        ("shuffle", [value, from]) => shuffle(cx, Shuffle::From, value, from),
        ("shuffle_up", [value, delta]) => shuffle(cx, Shuffle::Up, value, delta),
        ("shuffle_down", [value, delta]) => shuffle(cx, Shuffle::Down, value, delta),
        ("shuffle_xor", [value, mask]) => shuffle(cx, Shuffle::Xor, value, mask),
        _ => cx.no_method(name),
    }
}

fn sub_group_op(cx: &mut Lowering, ty: Primitive, op: SubGroupOp) -> Scalar {
    let exchange = cx.own_memory(MemoryRole::SubGroups, Type::Primitive(Primitive::USIZE));
    cx.ir.kernel.exchange = Some(exchange.id);
    cx.note_collective(Team::SubGroup);
    cx.ir.define(ty, Op::SubGroup(op))
}

fn vote(cx: &mut Lowering, team: Team, needs_all: bool, condition: &Value) -> Flow<Value> {
    let condition = cx.scalar(condition)?;
    let wanted = if needs_all { cx.ir.not(condition) } else { condition };
    let any = if team == Team::WorkGroup {
        cx.note_collective(team);
        cx.ir.define(Primitive::BOOL, Op::GroupAny(wanted.value))
    } else {
        sub_group_op(cx, Primitive::BOOL, SubGroupOp::Any(wanted.value))
    };
    Ok(if needs_all { cx.ir.not(any) } else { any }.into())
}

fn broadcast(cx: &mut Lowering, team: Team, value: &Value, from: &Value) -> Flow<Value> {
    let ((me, len), source) = (team_position(cx, team), cx.scalar(from)?);
    cx.check_index(source, len);
    if team == Team::SubGroup {
        return shuffle(cx, Shuffle::From, value, from);
    }
    let (scratch, base) = item_scratch(cx, &cx.type_of(value)?);
    let arguments =
        vec![Value::Item, scratch, base.into(), me.into(), value.clone(), source.into()];
    call::library(cx, function!(groups::exchange), arguments)
}

fn shuffle(cx: &mut Lowering, how: Shuffle, value: &Value, operand: &Value) -> Flow<Value> {
    let (operand, size) = (cx.scalar(operand)?, cx.ir.usize(SubGroup::MAX_SIZE));
    // The instruction would wrap a large operand round, where the item should get its own value.
    let own =
        if how == Shuffle::From { team_position(cx, Team::SubGroup).0 } else { cx.ir.usize(0) };
    let is_small = cx.ir.compare(Comparison::ULt, operand, size);
    let operand = cx.ir.select(is_small, operand, own);
    let operand = cx.ir.cast_scalar(operand, Primitive::U32);
    cx.uncounted(&mut |cx| shuffle_parts(cx, how, value, operand))
}

fn shuffle_parts(cx: &mut Lowering, how: Shuffle, value: &Value, operand: Scalar) -> Flow<Value> {
    match cx.type_of(value)? {
        Type::Primitive(ty) => {
            let own = cx.scalar(value)?;
            let own = cx.ir.pack(own);
            let other =
                sub_group_op(cx, own.ty, SubGroupOp::Shuffle(how, own.value, operand.value));
            Ok(cx.ir.unpack(other, ty).into())
        }
        ty @ Type::Array(_, len) if ty.cells() > MAX_LOOSE && len > 0 => {
            let array = array::array_place(cx, value)?;
            array::generate(cx, len, &mut |cx, index| {
                let element = cx.element(&array, index)?;
                shuffle_parts(cx, how, &Value::Shared(element), operand)
            })
        }
        ty => {
            let parts = cx.parts(value)?;
            let parts = gather(parts.iter().map(|part| shuffle_parts(cx, how, part, operand)))?;
            Ok(Value::Compound(ty, parts))
        }
    }
}

/// What `group().reduce(value, op)` gives, for the first item alone and through local memory. `is_last` says that no
/// other exchange follows.
pub(in crate::lower) fn reduce_for_first(
    cx: &mut Lowering,
    value: &Value,
    op: &Value,
    is_last: bool,
) -> Flow<Value> {
    let (ty, total) = (cx.type_of(value)?, fold_sub_group(cx, true, value, op)?);
    let (count, slots, _) = sub_group_slots(cx, &ty);
    let is_last = cx.ir.bool(is_last);
    let arguments = vec![Value::Item, slots, count.into(), total, op.clone(), is_last.into()];
    call::library(cx, function!(groups::join_for_first), arguments)
}

/// How many sub-groups there are, a memory with two slots for each, and the first of this group's.
fn sub_group_slots(cx: &mut Lowering, ty: &Type) -> (Scalar, Value, Scalar) {
    let (_, size) = team_position(cx, Team::WorkGroup);
    let count = cx.ir.with(BinaryOp::Add, size, SIZE - 1);
    let count = cx.ir.with(BinaryOp::UDiv, count, SIZE);
    let role = MemoryRole::SubGroupTotals { bytes: ty.bytes(), align: ty.align() };
    let slots = cx.ir.with(BinaryOp::Mul, count, 2);
    let (slots, base) = scratch(cx, role, ty, slots);
    (count, slots, base)
}

fn fold_team(cx: &mut Lowering, team: Team, fold: Fold, value: &Value, op: &Value) -> Flow<Value> {
    cx.uncounted(&mut |cx| {
        let ty = cx.type_of(value)?;
        let total = fold_sub_group(cx, fold == Fold::Reduce, value, op)?;
        let mut own = total.clone();
        let (lane, _) = team_position(cx, Team::SubGroup);
        let is_first_lane = cx.ir.is(lane, 0);
        if fold == Fold::Exclusive {
            let one = cx.ir.bits(Primitive::U32, 1);
            let (below, identity) =
                (shuffle_parts(cx, Shuffle::Up, &total, one)?, reduction::identity(cx, op, &ty)?);
            own = cx.choose(is_first_lane, &identity, &below)?;
        }
        if team == Team::SubGroup {
            return Ok(own);
        }
        let others = join_sub_groups(cx, fold, &ty, total, op)?;
        if fold == Fold::Reduce {
            return Ok(others);
        }
        let which = sub_group_id(cx);
        let is_first = cx.ir.is(which, 0);
        let adds_nothing = if fold == Fold::Exclusive { is_first_lane } else { cx.ir.bool(false) };
        control::either(cx, is_first, &mut |cx, is_first| match is_first {
            true => Ok(own.clone()),
            false => {
                control::either(cx, adds_nothing, &mut |cx, adds_nothing| match adds_nothing {
                    true => Ok(others.clone()),
                    false => reduction::combine(cx, op, others.clone(), own.clone()),
                })
            }
        })
    })
}

/// A reduction over the sub-group, or else an inclusive scan.
fn fold_sub_group(cx: &mut Lowering, reduces: bool, value: &Value, op: &Value) -> Flow<Value> {
    if let Type::Primitive(ty) = cx.type_of(value)?
        && let Some(op) = reduction::instruction_of(op, ty)
    {
        let own = cx.scalar(value)?;
        let own = cx.ir.pack(own);
        let fold = if reduces { SubGroupOp::Reduce } else { SubGroupOp::Scan };
        let total = sub_group_op(cx, own.ty, fold(op, own.value));
        return Ok(cx.ir.unpack(total, ty).into());
    }
    let function = if reduces {
        function!(groups::reduce_sub_group)
    } else {
        function!(groups::scan_sub_group)
    };
    call::library(cx, function, vec![Value::Team(Team::SubGroup), value.clone(), op.clone()])
}

/// The total of all sub-groups for a reduction. For a scan it is that of the earlier ones, if there are any.
fn join_sub_groups(
    cx: &mut Lowering,
    fold: Fold,
    ty: &Type,
    total: Value,
    op: &Value,
) -> Flow<Value> {
    let (count, slots, base) = sub_group_slots(cx, ty);
    let end = if fold == Fold::Reduce { count } else { sub_group_id(cx) };
    let end = cx.ir.with(BinaryOp::UMax, end, 1);
    let last = cx.ir.with(BinaryOp::Sub, end, 1);
    let arguments =
        vec![Value::Item, slots, base.into(), count.into(), total, op.clone(), last.into()];
    call::library(cx, function!(groups::join_sub_groups), arguments)
}
