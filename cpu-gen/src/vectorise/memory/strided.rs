//! Accesses with a short stride, as in an array of small structs, by whole registers and shuffles.

use syclone_ir::{Address, Instruction, Space, Statement, Type, Value};

use crate::simd::Form;
use crate::vector::{Kind, Op, Place, Regs, Val};
use crate::vectorise::Vectoriser;

/// Past these strides, in elements, it is as fast to reach each lane apart.
const LONGEST_LOAD: u64 = 6;
const LONGEST_STORE: i64 = 4;
const LONGEST_RECORD: u32 = 6;

/// Stores that together write whole elements of an array, one field of one size after another.
pub struct Record {
    pub address: Address,
    pub fields: Vec<Value>,
    /// The number of statements from the first store to the last. The others only compute.
    pub statements: usize,
}

/// Whether shuffles can load a full block whose lanes are `bytes` apart.
pub(super) fn is_short(bytes: i64, ty: Type) -> bool {
    let size = i64::from(ty.bytes());
    bytes % size == 0 && (1..=LONGEST_LOAD).contains(&(bytes / size).unsigned_abs())
}

/// Loads for a full block whose lanes are `bytes` apart, if that is a short stride. It reads
/// what lies between the lanes too, and nothing beyond them.
pub(super) fn load(cx: &mut Vectoriser<'_>, first: Place, bytes: i64, ty: Type) -> Option<Regs> {
    let (size, lanes) = (i64::from(ty.bytes()), i64::from(cx.simd.register_lanes(ty)));
    let step = bytes / size;
    if !(is_short(bytes, ty) && cx.is_full() && cx.simd.target.has_masked_access()) {
        return None;
    }
    let (lowest, highest) = (0.min(step * (lanes - 1)), 0.max(step * (lanes - 1)));
    let starts: Vec<_> = (lowest..=highest)
        .step_by(lanes as usize)
        .map(|start| start.min(highest + 1 - lanes))
        .collect();
    let regs = cx.simd.first_lanes(ty).map(|lane| {
        let places = starts.iter().map(|start| first.after(i64::from(lane) * bytes + start * size));
        let runs: Vec<_> =
            places.map(|at| cx.simd.b.access(Op::Load(at, ty), Kind::vector(ty))).collect();
        cx.simd.shuffle(&runs, &|lane| {
            let run = (lane * step - lowest) / lanes;
            run * lanes + lane * step - starts[run as usize]
        })
    });
    Some(regs.collect())
}

/// Like [`load_strided`](load), and tells whether it did. It writes only the lanes.
pub(super) fn store(
    cx: &mut Vectoriser<'_>,
    first: Place,
    bytes: i64,
    value: Form,
    ty: Type,
) -> bool {
    let (size, lanes) = (i64::from(ty.bytes()), i64::from(cx.simd.register_lanes(ty)));
    let step = bytes / size;
    let is_short = bytes % size == 0 && (2..=LONGEST_STORE).contains(&step);
    if !(is_short && cx.is_full() && cx.simd.target.has_mask_registers()) {
        return false;
    }
    for (lane, &reg) in cx.simd.first_lanes(ty).zip(&*cx.simd.regs(value)) {
        for start in (0..step).map(|run| run * lanes) {
            let spread = cx.simd.shuffle(&[reg], &|at| (start + at) / step);
            let own = cx.simd.constant_mask(ty, &|at| (start + at) % step == 0);
            let place = first.after(i64::from(lane) * bytes + start * size);
            cx.simd.b.effect(Op::MaskedStore(place, spread, own, ty));
        }
    }
    true
}

/// The record that the first of `statements` starts, if shuffles can write it.
pub fn record_at(cx: &mut Vectoriser<'_>, statements: &[Statement]) -> Option<Record> {
    let Instruction::Store(address, first) = statements[0].instruction else { return None };
    let size = cx.ty(first).bytes();
    // An array of plain numbers has records too, as in `rgb[3 * i + 1]`.
    let elements = match cx.form(address.index) {
        Form::Affine { step, .. } if address.stride == size => u32::try_from(step).ok()?,
        _ => 1,
    };
    let count = address.stride / size * elements;
    let suits = address.stride.is_multiple_of(size)
        && (2..=LONGEST_RECORD).contains(&count)
        && !matches!(cx.kernel.memories[address.memory].space, Space::Private { .. });
    if !(suits && cx.simd.variant.lanes > 1 && cx.is_full() && cx.simd.target.has_masked_access()) {
        return None;
    }
    let mut fields = Vec::new();
    for (position, statement) in statements.iter().enumerate() {
        let offset = address.offset.checked_add(size * fields.len() as u32)?;
        match statement.instruction {
            Instruction::Store(at, value)
                if at == (Address { offset, ..address }) && cx.ty(value).bytes() == size =>
            {
                fields.push(value)
            }
            Instruction::Let(_, op) if op.is_speculatable() => {}
            _ => return None,
        }
        if fields.len() == count as usize {
            return Some(Record { address, fields, statements: position + 1 });
        }
    }
    None
}

/// The registers of a block's records, as they lie in memory.
pub(super) fn weave(cx: &mut Vectoriser<'_>, columns: &[Regs]) -> Vec<Val> {
    let (ty, count) = (cx.simd.b.kind(columns[0][0]).ty, columns.len() as i64);
    let (lanes, mut woven) = (i64::from(cx.simd.register_lanes(ty)), Vec::new());
    for register in 0..columns[0].len() {
        let sources: Vec<_> = columns.iter().map(|column| column[register]).collect();
        for start in (0..count).map(|run| run * lanes) {
            woven.push(
                cx.simd
                    .shuffle(&sources, &|at| (start + at) % count * lanes + (start + at) / count),
            );
        }
    }
    woven
}
