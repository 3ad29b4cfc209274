//! Neighbouring loads or stores of one item, such as a struct's fields, as one access for each lane.
//!
//! A *chunk* of fields lies in one word, two words, or one or two [quads](super::quads).

use syclone_ir::{Address, BinaryOp, Instruction, Op, Space, Statement, Type, Value};

use super::{Access, load, quads, store, strided};
use crate::arrange::QUAD_BYTES;
use crate::simd::Form;
use crate::vector::{Kind, Regs, Val};
use crate::vectorise::{Vectoriser, memory};

/// One load or store.
#[derive(Clone, Copy)]
pub struct Field {
    address: Address,
    value: Value,
    ty: Type,
}

impl Field {
    pub(super) fn new(cx: &Vectoriser<'_>, address: Address, value: Value) -> Self {
        Self { address, value, ty: cx.ty(value) }
    }

    fn end(self) -> u32 {
        self.address.offset + self.ty.bytes()
    }
}

/// The first of `statements` if they are loads, or stores to different bytes, which share an index.
pub fn fields_at(cx: &Vectoriser<'_>, statements: &[Statement]) -> Vec<Field> {
    let is_store = |instruction: &Instruction| matches!(instruction, Instruction::Store(..));
    let (first, mut fields) = (&statements[0].instruction, Vec::<Field>::new());
    let Some(&start) = first.address().filter(|at| has_chunks(cx, at)) else { return fields };
    for Statement { instruction, .. } in statements.iter().take(MOST_FIELDS) {
        let (Instruction::Let(value, Op::Load(address)) | Instruction::Store(address, value)) =
            *instruction
        else {
            break;
        };
        let field = Field::new(cx, address, value);
        let overlaps =
            |other: &Field| other.address.offset < field.end() && address.offset < other.end();
        if (Address { offset: start.offset, ..address }) != start
            || u64::from(address.offset) >= memory::SMALL
            || is_store(instruction) != is_store(first)
            || is_store(first) && fields.iter().any(overlaps)
        {
            break;
        }
        fields.push(field);
    }
    fields
}

const MOST_FIELDS: usize = 64;

pub(super) fn has_chunks(cx: &Vectoriser<'_>, address: &Address) -> bool {
    cx.simd.variant.lanes > 1
        && !cx.simd.variant.huge
        && cx.simd.target.has_masked_access()
        && u64::from(address.offset) < memory::SMALL
        && !matches!(cx.kernel.memories[address.memory].space, Space::Private { .. })
}

/// The bytes from the start of the first field to the end of the last.
fn span(chunk: &[Field]) -> u32 {
    chunk.iter().map(|field| field.end()).max().unwrap_or(0) - chunk[0].address.offset
}

/// Calls `visit` with each chunk: the most fields in a row that `suits` accepts, or else one.
fn each_chunk(
    mut fields: Vec<Field>,
    suits: impl Fn(&[Field]) -> bool,
    mut visit: impl FnMut(&[Field]),
) {
    fields.sort_by_key(|field| field.address.offset);
    let mut rest = &fields[..];
    while let [first, ..] = rest {
        let fits = |field: &&Field| {
            let start = field.address.offset - first.address.offset;
            start.is_multiple_of(field.ty.bytes())
                && start < 2 * QUAD_BYTES
                && (field.ty.bits() == 64) == (first.ty.bits() == 64)
        };
        let most = rest.iter().take_while(fits).count();
        let chunk;
        (chunk, rest) =
            rest.split_at((2..=most).rfind(|&count| suits(&rest[..count])).unwrap_or(1));
        visit(chunk);
    }
}

/// Whether a chunk would beat an access for each field. It does not where those are whole registers.
fn gains(cx: &mut Vectoriser<'_>, access: Access, chunk: &[Field]) -> bool {
    let (size, span) = (chunk[0].ty.bytes(), span(chunk));
    match (memory::first_and_step(cx, access), access.index) {
        _ if span == size => false,
        (Some((_, step)), _) => {
            let is_packed = size < 4 && step % 4 == 0 && span.is_multiple_of(4);
            let is_shuffled = cx.is_full() && strided::is_short(step, chunk[0].ty);
            step.unsigned_abs() >= span.into() && (is_packed || !is_shuffled)
        }
        (None, Form::Vector { regular: true, .. }) => access.stride >= span.into(),
        (None, _) => true,
    }
}

pub fn load_fields(cx: &mut Vectoriser<'_>, fields: Vec<Field>) {
    // A second quad has to save more than one access.
    let suits = |chunk: &[Field]| {
        let late = chunk.iter().filter(|field| field.end() - chunk[0].address.offset > QUAD_BYTES);
        span(chunk) <= QUAD_BYTES || span(chunk).is_multiple_of(4) && late.count() > 1
    };
    each_chunk(fields, suits, |chunk| {
        let (first, bytes) = (chunk[0], span(chunk));
        let bytes = if bytes > QUAD_BYTES { bytes } else { bytes.next_power_of_two().max(4) };
        let access = memory::locate(cx, first.address, first.ty);
        if !gains(cx, access, chunk) {
            return chunk.iter().for_each(|field| {
                let form = load::load(cx, field.address, field.ty);
                cx.define(field.value, form);
            });
        }
        let together = |cx: &mut Vectoriser<'_>| -> Vec<Val> {
            let columns = load_columns(cx, first, access, bytes);
            let start = first.address.offset;
            chunk.iter().flat_map(|&field| extract(cx, &columns, start, field).to_vec()).collect()
        };
        let apart = |cx: &mut Vectoriser<'_>| -> Vec<Val> {
            let at = |field: &Field| Access { offset: field.address.offset.into(), ..access };
            chunk
                .iter()
                .flat_map(|field| load::load_apart(cx, at(field), field.ty).to_vec())
                .collect()
        };
        // The bytes after the last field may be past the end of the memory, but not of its page.
        let vals = if span(chunk) == bytes {
            together(cx)
        } else {
            let is_safe = quads::stays_in_page(cx, access, bytes);
            memory::usually(cx, is_safe, together, apart)
        };
        for (field, regs) in chunk.iter().zip(vals.chunks(vals.len() / chunk.len())) {
            cx.define(field.value, Form::vector(regs.iter().copied().collect()));
        }
    });
}

/// The type of the parts in which a chunk is moved.
fn unit(first: Field) -> Type {
    if first.ty.bits() == 64 { Type::I64 } else { Type::I32 }
}

/// Each unit of the `bytes` that start at the field `first`, for all lanes.
fn load_columns(cx: &mut Vectoriser<'_>, first: Field, access: Access, bytes: u32) -> Vec<Regs> {
    match bytes {
        4 => vec![load::load_lanes(cx, first.address.memory, access, Type::I32)],
        8 => {
            let pairs = load::load_lanes(cx, first.address.memory, access, Type::I64);
            let words = pairs.map(|pair| cx.simd.b.bitcast(pair, Kind::vector(Type::I32)));
            let column = |side| {
                words.chunks(2).map(|two| cx.simd.shuffle(two, &|lane| 2 * lane + side)).collect()
            };
            [0, 1].map(column).into()
        }
        _ => quads::load(cx, first.address.index, access, unit(first), bytes),
    }
}

fn extract(cx: &mut Vectoriser<'_>, columns: &[Regs], start: u32, field: Field) -> Regs {
    let (offset, unit, b) = (field.address.offset - start, unit(field).bytes(), &mut cx.simd.b);
    columns[(offset / unit) as usize].map(|whole| {
        let low = b.with(BinaryOp::UShr, whole, (8 * (offset % unit)).into());
        let own = b.with(BinaryOp::And, low, field.ty.mask());
        b.bitcast(own, Kind::vector(field.ty))
    })
}

pub fn store_fields(cx: &mut Vectoriser<'_>, fields: Vec<Field>) {
    let is_full = cx.is_full();
    let is_solid = |chunk: &[Field]| {
        let bytes: u32 = chunk.iter().map(|field| field.ty.bytes()).sum();
        bytes == span(chunk) && (matches!(bytes, 4 | 8) || bytes == QUAD_BYTES && is_full)
    };
    each_chunk(fields, is_solid, |chunk| {
        let (first, unit) = (chunk[0], unit(chunk[0]));
        let access = memory::locate(cx, first.address, first.ty);
        if !gains(cx, access, chunk) {
            return chunk.iter().for_each(|field| store::store(cx, field.address, field.value));
        }
        let mut columns = Vec::<Regs>::new();
        for field in chunk {
            let shift = 8 * ((field.address.offset - first.address.offset) % unit.bytes());
            let form = cx.form(field.value);
            let (regs, b) = (cx.simd.regs(form), &mut cx.simd.b);
            let regs = regs.map(|reg| b.bitcast(reg, Kind::vector(unit)));
            let regs = regs.map(|reg| b.with(BinaryOp::Shl, reg, shift.into()));
            match columns.last_mut().filter(|_| shift > 0) {
                Some(column) => {
                    *column = column.zip(regs, |low, high| b.binary(BinaryOp::Or, low, high))
                }
                None => columns.push(regs),
            }
        }
        let (regs, ty) = match span(chunk) {
            4 => (columns[0], Type::I32),
            8 => {
                let pairs = strided::weave(cx, &columns).into_iter();
                (
                    pairs.map(|pair| cx.simd.b.bitcast(pair, Kind::vector(Type::I64))).collect(),
                    Type::I64,
                )
            }
            _ => return quads::store(cx, first.address.index, access, &columns),
        };
        store::store_lanes(cx, first.address.memory, access, Form::vector(regs), ty);
    });
}
