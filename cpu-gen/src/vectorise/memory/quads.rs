//! Moves 16 bytes, a *quad*, for each lane, and transposes them within each such part of a register.

use syclone_ir::{BinaryOp, Comparison, Conversion, Op as IrOp, Type, Value};

use super::{Access, gather};
use crate::arrange::QUAD_BYTES;
use crate::simd::Form;
use crate::vector::{Bounds, Half, Kind, Op, Place, Regs, Val};
use crate::vectorise::{Vectoriser, memory};

/// The smallest page of any processor.
const PAGE_BYTES: u64 = 4096;
/// How many operations deep an index is searched for a pitch.
const INDEX_DEPTH: u32 = 6;

/// Where the lanes' quads are.
#[derive(Clone, Copy)]
enum Lanes {
    /// The first one's address, and the bytes to each next one.
    Spaced(Val, Val),
    /// A base, and offsets that have been spread.
    Listed(Val, Form),
}

impl Lanes {
    fn find(cx: &mut Vectoriser<'_>, index: Value, access: Access) -> Self {
        let Some((first, step)) = cx.is_full().then(|| spacing(cx, index, INDEX_DEPTH)).flatten()
        else {
            return Self::Listed(access.base, gather::spread_offsets(cx, access));
        };
        let (first, b) = (memory::element(cx, access, first), &mut cx.simd.b);
        let step = b.resize(Conversion::SignExtend, step, Type::I64);
        Self::Spaced(b.address(first), b.with(BinaryOp::Mul, step, access.stride))
    }

    /// The place of the lane `near + far`. Those that share either term share a register.
    fn place(self, cx: &mut Vectoriser<'_>, near: u32, far: u32) -> Place {
        match self {
            Self::Spaced(first, step) => {
                let b = &mut cx.simd.b;
                let [near, far] =
                    [near, far].map(|lanes| b.with(BinaryOp::Mul, step, lanes.into()));
                let base = b.binary(BinaryOp::Add, first, near);
                b.place(base, far, 1, 0, Bounds::Near)
            }
            Self::Listed(base, offsets) => gather::listed_place(cx, base, offsets, near + far),
        }
    }
}

/// The low 32 bits of the first lane's value and of the step to each next one, if they are evenly spaced.
fn spacing(cx: &mut Vectoriser<'_>, value: Value, depth: u32) -> Option<(Val, Val)> {
    use BinaryOp::{Add, Mul, Sub};
    use Conversion::{SignExtend, Truncate, ZeroExtend};
    let depth = depth.checked_sub(1).filter(|_| cx.ty(value).bits() >= 32)?;
    if let Some((first, step)) = cx.form(value).linear() {
        let first = cx.simd.b.resize(Truncate, first, Type::I32);
        return Some((first, cx.simd.b.like(first, step as u64)));
    }
    match cx.op_here(value)? {
        IrOp::Convert(Truncate | ZeroExtend | SignExtend, a) => spacing(cx, a, depth),
        IrOp::Binary(op @ (Add | Sub | Mul), a, b) => {
            let ((x, x_step), (y, y_step)) = (spacing(cx, a, depth)?, spacing(cx, b, depth)?);
            let b = &mut cx.simd.b;
            let step = match op {
                Add | Sub => b.binary(op, x_step, y_step),
                _ if b.bits(y_step) == Some(0) => b.binary(Mul, x_step, y),
                _ if b.bits(x_step) == Some(0) => b.binary(Mul, y_step, x),
                _ => return None,
            };
            Some((b.binary(op, x, y), step))
        }
        _ => None,
    }
}

/// Turns two or four rows into columns within each quad of the registers, and so also back.
fn transpose(cx: &mut Vectoriser<'_>, rows: &[Val]) -> Vec<Val> {
    let kind = cx.simd.b.kind(rows[0]);
    let mut mix =
        |a, b, ty| Half::BOTH.map(|half| cx.simd.b.pure(Op::Interleave(a, b, half, ty), kind));
    match *rows {
        [a, b] => mix(a, b, Type::I64).into(),
        [a, b, c, d] => {
            let ([early, late], [other_early, other_late]) =
                (mix(a, b, Type::I32), mix(c, d, Type::I32));
            [mix(early, other_early, Type::I64), mix(late, other_late, Type::I64)].concat()
        }
        _ => unreachable!("a quad has two or four units"),
    }
}

/// Each `unit` of so many `bytes`, for all lanes. If those are no whole quads, the last two overlap.
pub(super) fn load(
    cx: &mut Vectoriser<'_>,
    index: Value,
    access: Access,
    unit: Type,
    bytes: u32,
) -> Vec<Regs> {
    let (lanes, units) = (Lanes::find(cx, index, access), QUAD_BYTES / unit.bytes());
    let starts = (0..bytes).step_by(QUAD_BYTES as usize).map(|start| start.min(bytes - QUAD_BYTES));
    let mut columns = vec![Vec::new(); (bytes / unit.bytes()) as usize];
    for (register, first) in cx.simd.first_lanes(unit).enumerate() {
        let mut rows = vec![vec![None; units as usize]; starts.len()];
        for lane in 0..cx.simd.register_lanes(unit) {
            let (near, part) = (lane % units, lane / units);
            let place = lanes.place(cx, near, first + lane - near);
            for (start, rows) in starts.clone().zip(&mut rows) {
                let load = Op::LoadQuad(place.after(start.into()), rows[near as usize], part as u8);
                rows[near as usize] = Some(cx.simd.b.access(load, Kind::vector(unit)));
            }
        }
        for (start, rows) in starts.clone().zip(rows) {
            let own = transpose(cx, &rows.into_iter().flatten().collect::<Vec<_>>());
            for (column, val) in columns[(start / unit.bytes()) as usize..].iter_mut().zip(own) {
                column.truncate(register);
                column.push(val);
            }
        }
    }
    columns.into_iter().map(Regs::from_iter).collect()
}

/// The reverse of [`load`], for a full block.
pub(super) fn store(cx: &mut Vectoriser<'_>, index: Value, access: Access, columns: &[Regs]) {
    let (lanes, units) = (Lanes::find(cx, index, access), columns.len() as u32);
    let unit = cx.simd.b.kind(columns[0][0]).ty;
    for (register, first) in cx.simd.first_lanes(unit).enumerate() {
        let rows =
            transpose(cx, &columns.iter().map(|column| column[register]).collect::<Vec<_>>());
        for part in 0..cx.simd.register_lanes(unit) / units {
            for (near, &row) in (0..).zip(&rows) {
                let place = lanes.place(cx, near, first + part * units);
                cx.simd.b.effect(Op::StoreQuad(place, row, part as u8));
            }
        }
    }
}

/// Whether so many `bytes` from each active lane's place lie in one page.
pub(super) fn stays_in_page(cx: &mut Vectoriser<'_>, access: Access, bytes: u32) -> Val {
    let start = Form::Uniform(cx.simd.b.resize(Conversion::Truncate, access.base, Type::I32));
    let offset = memory::byte_offsets(cx, access);
    let address = cx.binary(BinaryOp::Add, Type::I32, offset, start);
    let in_page = memory::with_constant(cx, BinaryOp::And, address, PAGE_BYTES - 1);
    let last = Form::Uniform(cx.simd.b.constant(Kind::I32, PAGE_BYTES - u64::from(bytes)));
    let crosses = cx.simd.compare(Comparison::SLt, Type::I32, last, in_page);
    let crossing = cx.lanes_where(crosses);
    cx.simd.b.compare_with(Comparison::Eq, crossing, 0)
}
