//! Loads: of one scalar, of whole or masked registers, or of each lane apart.

use syclone_ir::{Address, MemoryId, Space, Type};

use super::{Access, caches, gather, strided};
use crate::simd::Form;
use crate::vector::{Kind, Op, Place, Regs};
use crate::vectorise::{Vectoriser, memory};

pub fn load(cx: &mut Vectoriser<'_>, address: Address, ty: Type) -> Form {
    let access = memory::locate(cx, address, ty);
    if let Form::Uniform(index) = access.index {
        let mut place = memory::element(cx, access, index);
        caches::prefetch_later_row(cx, address.memory, place);
        if cx.kernel.memories[address.memory].space == Space::Local && ty.is_float() {
            // Neighbours share the sum, and arithmetic absorbs a load with no index for free.
            let base = cx.simd.b.address(Place { offset: 0, ..place });
            place = Place { base, index: None, scale: 1, ..place };
        }
        return Form::Uniform(cx.simd.b.access(Op::Load(place, ty), Kind::scalar(ty)));
    }
    Form::vector(load_lanes(cx, address.memory, access, ty))
}

/// Loads by an index that differs between lanes.
pub(super) fn load_lanes(
    cx: &mut Vectoriser<'_>,
    memory: MemoryId,
    access: Access,
    ty: Type,
) -> Regs {
    if let Some((first, step)) = memory::first_and_step(cx, access) {
        caches::prefetch(cx, memory, first, step);
    }
    match memory::as_run(cx, access, ty) {
        Some((run, test)) => memory::usually(
            cx,
            test,
            |cx| load_run(cx, memory, run, ty),
            |cx| load_apart(cx, access, ty),
        ),
        None => load_run(cx, memory, access, ty),
    }
}

/// Loads whole registers, if the lanes are consecutive and all active.
fn load_run(cx: &mut Vectoriser<'_>, memory: MemoryId, access: Access, ty: Type) -> Regs {
    if let Some(first) = memory::private_row(cx, memory, access, ty) {
        return load_whole(cx, memory, first, ty);
    }
    let wants_mask = cx.items.are_at_edge || cx.simd.target.has_mask_registers();
    let is_masked = wants_mask && memory::needs_and_takes_mask(cx, access, ty);
    match memory::consecutive(cx, access, ty).filter(|_| !is_masked) {
        Some((first, test)) => memory::usually(
            cx,
            test,
            |cx| load_whole(cx, memory, first, ty),
            |cx| load_apart(cx, access, ty),
        ),
        None => load_apart(cx, access, ty),
    }
}

/// Loads registers one after another.
pub(super) fn load_whole(
    cx: &mut Vectoriser<'_>,
    memory: MemoryId,
    first: Place,
    ty: Type,
) -> Regs {
    let loads = cx.simd.places(first, ty).map(|at| Op::Load(at, ty));
    loads.map(|load| caches::load_register(cx, memory, load, Kind::vector(ty))).collect()
}

pub(super) fn load_apart(cx: &mut Vectoriser<'_>, access: Access, ty: Type) -> Regs {
    if let Some(first) = memory::maskable(cx, access, ty) {
        let masks = cx.simd.masks(Form::Bits(cx.mask()), ty);
        let loads =
            cx.simd.places(first, ty).zip(&*masks).map(|(at, &mask)| Op::MaskedLoad(at, mask, ty));
        return loads.map(|load| cx.simd.b.access(load, Kind::vector(ty))).collect();
    }
    if let Some(regs) = memory::first_and_step(cx, access)
        .and_then(|(first, step)| strided::load(cx, first, step, ty))
    {
        return regs;
    }
    if cx.simd.target.has_masked_access() && access.small {
        // Even a slow gather is level with that many loads of an index and an element.
        let is_wide =
            cx.simd.register_lanes(ty) > 8 && !matches!(access.index, Form::Affine { .. });
        if cx.simd.variant.gathers || is_wide {
            return gather::gather(cx, access, ty);
        } else if !cx.simd.b.is_cold() {
            return gather::collect(cx, access, ty);
        }
    }
    let loaded = memory::each_place(cx, access, [], Some(ty), |cx, place, []| {
        cx.simd.b.access(Op::Load(place, ty), Kind::scalar(ty))
    });
    cx.simd.regs(loaded)
}
