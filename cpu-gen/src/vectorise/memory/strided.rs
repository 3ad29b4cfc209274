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
    let lowest = 0.min(step * (lanes - 1));
    let (starts, runs_of) = cover(step.abs(), lanes, !cx.simd.target.has_mask_registers());
    let regs = cx.simd.first_lanes(ty).map(|lane| {
        let places = starts
            .iter()
            .map(|start| first.after(i64::from(lane) * bytes + (lowest + start) * size));
        let runs: Vec<_> =
            places.map(|at| cx.simd.b.access(Op::Load(at, ty), Kind::vector(ty))).collect();
        cx.simd.shuffle(&runs, &|lane| {
            let element = lane * step - lowest;
            let run = runs_of[(element / step.abs()) as usize];
            run as i64 * lanes + element - starts[run]
        })
    });
    Some(regs.collect())
}

/// Where to load registers of `lanes` that hold as many elements, `step` apart from zero on, and reach no further.
/// Then which of those has each element. With `apart`, it tries to give each element a lane of its own.
fn cover(step: i64, lanes: i64, apart: bool) -> (Vec<i64>, Vec<usize>) {
    let (last_start, mut taken) = ((step - 1) * (lanes - 1), 0u32);
    let (mut starts, mut runs_of) = (Vec::new(), Vec::new());
    while let next = runs_of.len() as i64
        && next < lanes
    {
        // The last element can only be in the last lane.
        let is_free =
            |nth: i64, lane: i64| taken >> lane & 1 == 0 && (lane + 1 < lanes || nth + 1 == lanes);
        let held = |start: i64| {
            let fits = |&nth: &i64| {
                let lane = nth * step - start;
                lane < lanes && (!apart || is_free(nth, lane))
            };
            (next..lanes).take_while(fits).count()
        };
        let possible = 0.max(next * step + 1 - lanes)..=last_start.min(next * step);
        let start = possible
            .rev()
            .max_by_key(|&start| held(start))
            .expect("an element lies in some register");
        let count = held(start);
        if count == 0 {
            return cover(step, lanes, false);
        }
        (next..).take(count).for_each(|nth| taken |= 1 << (nth * step - start));
        runs_of.resize(runs_of.len() + count, starts.len());
        starts.push(start);
    }
    (starts, runs_of)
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
        let mut sources: Vec<_> = columns.iter().map(|column| column[register]).collect();
        // An odd number of fields puts each of a column's elements in another lane of the result. So with AVX2
        // one permutation of each column leaves only blends.
        let is_sorted = count % 2 == 1 && !cx.simd.target.has_mask_registers();
        for (field, source) in (0..).zip(&mut sources).filter(|_| is_sorted) {
            let item_in = |lane| (0..lanes).find(|item| (item * count + field) % lanes == lane);
            *source = cx.simd.shuffle(&[*source], &|lane| item_in(lane).expect("the count is odd"));
        }
        for start in (0..count).map(|run| run * lanes) {
            let lane_of = |at| if is_sorted { at } else { (start + at) / count };
            woven.push(cx.simd.shuffle(&sources, &|at| (start + at) % count * lanes + lane_of(at)));
        }
    }
    woven
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cover_has_each_element_and_nothing_beyond_them() {
        for (lanes, apart) in [(4, true), (8, true), (8, false), (16, false)] {
            for step in 1..=LONGEST_LOAD as i64 {
                let (starts, runs_of) = cover(step, lanes, apart);
                assert!(starts.iter().all(|start| (0..=(step - 1) * (lanes - 1)).contains(start)));
                assert!(
                    (0..lanes)
                        .all(|nth| (0..lanes)
                            .contains(&(nth * step - starts[runs_of[nth as usize]])))
                );
                assert!(apart || starts.len() as i64 <= step, "{step} {lanes}");
            }
        }
    }
}
