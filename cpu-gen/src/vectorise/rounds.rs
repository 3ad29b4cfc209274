//! Where items run one at a time, runs the rounds of an [`OwnLoop`] in the lanes instead.
//!
//! A first loop takes several whole registers of rounds, and a second what is left, a register at a time
//! under a mask. Each lane keeps its own part of a total.

use syclone_ir::{BinaryOp, Block, Comparison, Conversion, Handle, Type, Value};

use super::Vectoriser;
use super::memory::caches;
use crate::arrange::OwnLoop;
use crate::simd::{Form, identity};
use crate::vector::{Regs, Val};

/// A longer round has enough work of its own to hide the latency of its totals.
const SHORT_ROUND: usize = 24;

struct Rounds<'a> {
    own: &'a OwnLoop,
    index: Value,
    body: &'a Block,
    /// No round has a greater number.
    last: u64,
}

pub(super) fn side_by_side(cx: &mut Vectoriser<'_>, own: &OwnLoop, index: Value, body: &Block) {
    let (count, register) = (uniform(cx.form(own.count)), cx.simd.target.register_lanes());
    let rounds = Rounds { own, index, body, last: cx.simd.b.known(count).max.saturating_sub(1) };
    let wide = register * if own.statements <= SHORT_ROUND { 4 } else { 2 };
    let (zero, whole) =
        (cx.simd.b.like(count, 0), cx.simd.b.with(BinaryOp::And, count, !u64::from(wide - 1)));
    cx.items.is_alone = true;

    cx.simd.variant.lanes = wide;
    let nothing = own.totals.iter().map(|&(var, op)| {
        let identity = cx.simd.uniform(identity(op, cx.kernel.vars[var]));
        cx.simd.regs(identity)
    });
    let nothing = nothing.collect();
    let mut parts = rounds.run(cx, [zero, whole], false, nothing);
    cx.simd.variant.lanes = register;
    for (part, &(var, op)) in parts.iter_mut().zip(&own.totals) {
        let ty = cx.kernel.vars[var];
        *part = cx.simd.fold_registers(op, ty, *part, cx.simd.first_lanes(ty).count());
    }
    let parts = rounds.run(cx, [whole, count], true, parts);

    let folded = parts.into_iter().zip(&own.totals).map(|(part, &(var, op))| {
        let ty = cx.kernel.vars[var];
        let part = cx.simd.fold_registers(op, ty, part, 1)[0];
        let part = cx.simd.fold_lanes(op, ty, part);
        (var, cx.simd.b.typed_binary(op, ty, uniform(cx.cells[var.index()].form), part))
    });
    let totals: Vec<_> = folded.collect();
    (cx.simd.variant.lanes, cx.items.is_alone) = (1, false);
    totals.into_iter().for_each(|(var, total)| cx.cells[var.index()].form = Form::Uniform(total));
}

fn uniform(form: Form) -> Val {
    let Form::Uniform(val) = form else { unreachable!("one item has only scalars") };
    val
}

impl Rounds<'_> {
    /// Runs the rounds of `start..end`, which fill their registers unless they are `partial`. Gives the `parts`
    /// of the totals after that.
    fn run(
        &self,
        cx: &mut Vectoriser<'_>,
        [start, end]: [Val; 2],
        partial: bool,
        parts: Vec<Regs>,
    ) -> Vec<Regs> {
        let lanes = u64::from(cx.simd.variant.lanes);
        let flatten =
            |parts: &[Regs]| parts.iter().flat_map(|part| part.to_vec()).collect::<Vec<_>>();
        let regroup = |vals: &[Val]| -> Vec<Regs> {
            let mut vals = vals.iter().copied();
            parts.iter().map(|part| vals.by_ref().take(part.len()).collect()).collect()
        };
        let any = cx.simd.b.compare(Comparison::ULt, start, end);
        if cx.simd.b.bits(any) == Some(0) {
            return parts;
        }
        // What a round leaves in its own variables has this loop's lanes, and must not reach the next loop.
        let cells = cx.cells.clone();
        let [some, none] = cx.simd.b.branch(any);
        cx.simd.b.resume(some);
        let (header, phis) = cx.simd.b.begin_loop(&[&[start][..], &flatten(&parts)].concat());
        let (now, before) = (phis[0], regroup(&phis[1..]));
        cx.simd.b.assume(now, self.last - self.last % lanes, lanes);
        let left = cx.simd.b.binary(BinaryOp::Sub, end, now);
        cx.fill_mask();
        if partial {
            let left = cx.simd.b.resize(Conversion::ZeroExtend, left, Type::I64);
            let mask = cx.simd.lanes_below(left);
            cx.set_mask(mask);
        }
        let mask = Form::Bits(cx.mask());
        for (&(var, _), &part) in self.own.totals.iter().zip(&before) {
            cx.cells[var.index()].form = Form::vector(part);
        }
        cx.define(self.index, cx.simd.affine(now, 1));
        caches::in_order(cx, &mut |cx| cx.block(self.body));

        let after = self.own.totals.iter().zip(before).map(|(&(var, _), old)| {
            let (ty, new) = (cx.kernel.vars[var], cx.cells[var.index()].form);
            let part = if partial { cx.simd.select(ty, mask, new, Form::vector(old)) } else { new };
            cx.simd.regs(part)
        });
        let after = flatten(&after.collect::<Vec<_>>());
        let (next, step) = (cx.simd.b.with(BinaryOp::Add, now, lanes), cx.simd.b.like(now, lanes));
        // Only a step that is taken must not overflow.
        let more = match partial {
            true => cx.simd.b.compare(Comparison::ULt, step, left),
            false => cx.simd.b.compare(Comparison::ULt, next, end),
        };
        cx.simd.b.end_loop_while(more, header, [&[next][..], &after].concat());
        let done = cx.simd.b.suspend();
        cx.cells = cells;
        regroup(&cx.simd.b.join(&[(done, after), (none, flatten(&parts))]))
    }
}
