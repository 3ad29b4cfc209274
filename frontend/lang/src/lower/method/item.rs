//! The methods of work-items.

use syclone_ir::{Axis, Builtin, Instruction, Ordered, Team};

use crate::kernel::Exchange;
use crate::lower::builder::Scalar;
use crate::lower::value::Value;
use crate::lower::{Flow, Lowering};

pub(super) fn row_major(cx: &mut Lowering, builtin: Builtin) -> Vec<Scalar> {
    Axis::row_major(cx.group_axes).map(|axis| cx.ir.builtin(builtin, axis)).collect()
}

pub(in crate::lower) fn linear_id(cx: &mut Lowering, id: Builtin, range: Builtin) -> Scalar {
    let (ids, extents) = (row_major(cx, id), row_major(cx, range));
    ids[1..]
        .iter()
        .zip(&extents[1..])
        .fold(ids[0], |linear, (id, extent)| cx.ir.scale_add(linear, *extent, *id))
}

pub(super) fn method(cx: &mut Lowering, name: &str) -> Flow<Value> {
    let builtin = match name {
        "global_id" => Builtin::GlobalId,
        "local_id" => Builtin::LocalId,
        "group_id" => Builtin::GroupId,
        "global_range" => Builtin::GlobalRange,
        "local_range" => Builtin::LocalRange,
        "group_range" => Builtin::GroupRange,
        "global_linear_id" => {
            return Ok(linear_id(cx, Builtin::GlobalId, Builtin::GlobalRange).into());
        }
        "local_linear_id" => {
            return Ok(linear_id(cx, Builtin::LocalId, Builtin::LocalRange).into());
        }
        "group_linear_id" => {
            return Ok(linear_id(cx, Builtin::GroupId, Builtin::GroupRange).into());
        }
        "group" => return Ok(Value::Team(Team::WorkGroup)),
        "sub_group" => return Ok(Value::Team(Team::SubGroup)),
        "barrier" => {
            // Outside the user's code, only the exchange of a reduction needs an order.
            let is_local = cx.item.is_empty() && cx.exchange == Exchange::Local;
            cx.note_collective(Team::WorkGroup);
            cx.ir.push(Instruction::Barrier(if is_local { Ordered::Local } else { Ordered::All }));
            return Ok(Value::UNIT);
        }
        _ => return cx.no_method(name),
    };
    Ok(Value::usizes(row_major(cx, builtin)))
}
