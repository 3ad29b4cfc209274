//! Stores: of whole or masked registers, past the cache, or of each lane apart.

use syclone_ir::{Address, BinaryOp, Comparison, MemoryId, Type, Value};

use super::fields::{self, Field};
use super::strided::Record;
use super::{Access, gather, load, strided};
use crate::simd::Form;
use crate::vector::{Alignment, Kind, Op, Place, Regs, Val};
use crate::vectorise::{Vectoriser, memory};

pub fn store(cx: &mut Vectoriser<'_>, address: Address, value: Value) {
    let ty = cx.ty(value);
    let (access, value) = (memory::locate(cx, address, ty), cx.form(value));
    if let Form::Uniform(index) = access.index {
        // The lanes race, so any one of them may win.
        let (place, val) = (memory::element(cx, access, index), cx.simd.first_of(cx.mask(), value));
        return cx.simd.b.effect(Op::Store(place, val, ty));
    }
    store_lanes(cx, address.memory, access, value, ty);
}

/// Stores by an index that differs between lanes.
pub(super) fn store_lanes(
    cx: &mut Vectoriser<'_>,
    memory: MemoryId,
    access: Access,
    value: Form,
    ty: Type,
) -> Regs {
    let apart = |cx: &mut Vectoriser<'_>| store_apart(cx, access, value, ty);
    if let Some((run, test)) = memory::as_run(cx, access, ty) {
        return memory::usually(cx, test, |cx| store_lanes(cx, memory, run, value, ty), apart);
    }
    // With mask registers, a masked store is cheaper than finding out if it needs its mask.
    let masks_freely = cx.simd.target.has_mask_registers();
    if !masks_freely
        && !cx.is_full()
        && let Some(first) = memory::private_row(cx, memory, access, ty)
    {
        let old = Form::vector(load::load_whole(cx, memory, first, ty));
        let new = cx.simd.select(ty, Form::Bits(cx.mask()), value, old);
        let regs = cx.simd.regs(new);
        return store_run(cx, memory, first, &regs, ty);
    }
    let is_masked =
        masks_freely && !streams(cx, memory) && memory::needs_and_takes_mask(cx, access, ty);
    let Some((first, test)) = memory::consecutive(cx, access, ty).filter(|_| !is_masked) else {
        return apart(cx);
    };
    let regs = cx.simd.regs(value);
    memory::usually(cx, test, |cx| store_run(cx, memory, first, &regs, ty), apart)
}

pub fn store_record(cx: &mut Vectoriser<'_>, &Record { address, ref fields, .. }: &Record) {
    let ty = cx.ty(fields[0]);
    let (access, has_chunks) = (memory::locate(cx, address, ty), fields::has_chunks(cx, &address));
    let bytes = fields.len() as u32 * ty.bytes();
    let fills_word = has_chunks && bytes == 4;
    if let Some((first, step)) = memory::first_and_step(cx, access)
        && step == bytes.into()
        && !fills_word
    {
        let columns = fields.iter().map(|&field| {
            let form = cx.form(field);
            cx.simd.regs(form).map(|reg| cx.simd.b.bitcast(reg, Kind::vector(ty)))
        });
        let columns: Vec<_> = columns.collect();
        let regs = strided::weave(cx, &columns);
        store_run(cx, address.memory, first, &regs, ty);
        return;
    }
    let addresses = (0..).map(|at| Address { offset: address.offset + at * ty.bytes(), ..address });
    let stores = addresses.zip(fields.iter().copied());
    if has_chunks {
        fields::store_fields(cx, stores.map(|(at, field)| Field::new(cx, at, field)).collect());
    } else {
        stores.for_each(|(at, field)| store(cx, at, field));
    }
}

fn streams(cx: &Vectoriser<'_>, memory: MemoryId) -> bool {
    cx.simd.variant.streaming.checked_shr(memory.0).unwrap_or(0) & 1 == 1
}

/// Writes registers one after another.
fn store_run(
    cx: &mut Vectoriser<'_>,
    memory: MemoryId,
    first: Place,
    regs: &[Val],
    ty: Type,
) -> Regs {
    let (target, together) = (cx.simd.target, 4 / ty.bytes() as usize);
    if target.has_vector_masks() && together > 1 && regs.len().is_multiple_of(together) {
        for (some, at) in regs.chunks(together).zip(cx.simd.register_places(first)) {
            let packed = cx.simd.pack(some, ty);
            cx.simd.b.effect(Op::Store(at, packed, Type::I32));
        }
        return Regs::default();
    }
    let bytes = i64::from(cx.simd.register_lanes(ty) * ty.bytes());
    let store = |cx: &mut Vectoriser<'_>, op: &dyn Fn(Place, Val) -> Op| {
        (0..).zip(regs).for_each(|(n, &reg)| cx.simd.b.effect(op(first.after(n * bytes), reg)));
        Regs::default()
    };
    let cached = |cx: &mut Vectoriser<'_>| store(cx, &|at, reg| Op::Store(at, reg, ty));
    if !(streams(cx, memory) && cx.simd.target.has_masked_access() && ty.bytes() >= 4) {
        return cached(cx);
    }
    let address = cx.simd.b.address(first);
    let [to_register, to_heap] = [bytes as u64, 16].map(|bytes| {
        let skew = cx.simd.b.with(BinaryOp::And, address, bytes - 1);
        cx.simd.b.compare_with(Comparison::Eq, skew, 0)
    });
    let streamed = |alignment| {
        move |cx: &mut Vectoriser<'_>| store(cx, &|at, reg| Op::StreamingStore(at, reg, alignment))
    };
    memory::usually(cx, to_register, streamed(Alignment::Register), |cx| {
        memory::usually(cx, to_heap, streamed(Alignment::Heap), cached)
    })
}

fn store_apart(cx: &mut Vectoriser<'_>, access: Access, value: Form, ty: Type) -> Regs {
    if let Some(first) = memory::maskable(cx, access, ty) {
        store_masked(cx, first, value, ty);
    } else if cx.simd.target.has_mask_registers()
        && access.small
        && ty.bytes() >= 4
        && !cx.is_full()
    {
        // A loop over the active lanes would mispredict its end.
        gather::scatter(cx, access, value, ty);
    } else if !memory::first_and_step(cx, access)
        .is_some_and(|(first, step)| strided::store(cx, first, step, value, ty))
    {
        memory::each_place(cx, access, [value], None, |cx, place, [val]| {
            cx.simd.b.effect(Op::Store(place, val, ty));
            val
        });
    }
    Regs::default()
}

/// Where masked stores are slow, a register takes one only if its own lanes part.
fn store_masked(cx: &mut Vectoriser<'_>, first: Place, value: Form, ty: Type) {
    let (regs, masks) = (cx.simd.regs(value), cx.simd.masks(Form::Bits(cx.mask()), ty));
    let is_slow = !cx.simd.variant.masks_stores && !cx.simd.target.has_mask_registers();
    let (lanes, whole) = (cx.simd.register_lanes(ty), (1 << cx.simd.register_lanes(ty)) - 1);
    for (register, at) in cx.simd.places(first, ty).enumerate() {
        let writing = |op: Op| {
            move |cx: &mut Vectoriser<'_>| {
                cx.simd.b.effect(op);
                Regs::default()
            }
        };
        let masked = writing(Op::MaskedStore(at, regs[register], masks[register], ty));
        if !is_slow || regs.len() == 1 {
            masked(cx);
            continue;
        }
        let own = whole << (register as u32 * lanes);
        let active = cx.simd.b.with(BinaryOp::And, cx.mask(), own);
        let is_whole = cx.simd.b.compare_with(Comparison::Eq, active, own);
        memory::usually(cx, is_whole, writing(Op::Store(at, regs[register], ty)), |cx| {
            let is_idle = cx.simd.b.compare_with(Comparison::Eq, active, 0);
            memory::usually(cx, is_idle, |_| Regs::default(), masked)
        });
    }
}
