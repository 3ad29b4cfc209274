//! Calls. A function runs one block of items, under its caller's mask.
//!
//! Nothing is recursive, so each function has a fixed part of the scratch. That starts with its
//! *mailbox*: a slot for the mask, and then one for each argument, which its results overwrite.

use syclone_ir::{Arena, FunctionId, Handle, Kernel, Param, Type, Value};

use super::{Vectoriser, grid};
use crate::abi::EXTENT_WORDS;
use crate::simd::{FIXED_SCRATCH, Form, SLOT_BYTES, Shape};
use crate::vector::{Kind, Op, Place};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Kernel,
    Function,
}

/// Where the functions that are compiled so far lie.
pub struct Linkage {
    callees: Arena<FunctionId, Callee>,
    /// The end of their scratch.
    scratch_bytes: u64,
    /// The argument word of the first memory of the kernel, and of the next function.
    kernel_memories: usize,
    next_memories: usize,
}

#[derive(Clone, Copy)]
struct Callee {
    address: u64,
    mailbox: u64,
}

impl Linkage {
    pub fn new(kernel: &Kernel) -> Self {
        let kernel_memories = EXTENT_WORDS + kernel.params.len();
        let next_memories = kernel_memories + kernel.memories.len();
        Self {
            callees: Arena::default(),
            scratch_bytes: FIXED_SCRATCH,
            kernel_memories,
            next_memories,
        }
    }

    /// Adds the next function, whose scratch ends at `scratch_bytes`.
    pub fn add(&mut self, function: &Kernel, address: u64, scratch_bytes: u64) {
        self.callees.push(Callee { address, mailbox: self.scratch_bytes });
        self.scratch_bytes = scratch_bytes.next_multiple_of(64);
        self.next_memories += function.memories.len();
    }

    /// Where the scratch that `body` can lay out for itself starts.
    pub(super) fn free_scratch(&self, body: &Kernel, role: Role) -> u64 {
        let slots = match role {
            Role::Kernel => 0,
            Role::Function => 1 + body.params.len().max(body.results().len()),
        };
        self.scratch_bytes + SLOT_BYTES * slots as u64
    }

    pub(super) fn first_memory_word(&self, role: Role) -> usize {
        if role == Role::Kernel { self.kernel_memories } else { self.next_memories }
    }
}

pub(super) fn call(
    cx: &mut Vectoriser<'_>,
    function: FunctionId,
    arguments: &[Value],
    results: &[Value],
) {
    let Callee { address, mailbox } = cx.linkage.callees[function];
    let (place, mask) = (cx.simd.scratch_at(mailbox), cx.mask());
    cx.simd.b.effect(Op::Store(place, mask, cx.simd.bits_kind().ty));
    post(cx, mailbox, arguments);
    let (address, words) = (cx.simd.b.word(address), cx.simd.b.pure(Op::Arguments, Kind::I64));
    cx.simd.b.effect(Op::Call(address, words));
    for (position, &result) in results.iter().enumerate() {
        let form = receive(cx, mailbox, position, cx.ty(result));
        cx.define(result, form);
    }
}

pub(super) fn enter_function(cx: &mut Vectoriser<'_>) {
    let (place, kind) = (cx.simd.scratch_at(cx.linkage.scratch_bytes), cx.simd.bits_kind());
    if cx.simd.variant.lanes > 1 {
        let mask = cx.simd.b.access(Op::Load(place, kind.ty), kind);
        cx.set_mask(mask);
    }
    cx.items.are_running = true;
    cx.block(&cx.kernel.body);
}

/// An argument of the function that is being compiled. It stays in the mailbox until the return.
pub(super) fn function_argument(cx: &mut Vectoriser<'_>, param: Param, ty: Type) -> Form {
    receive(cx, cx.linkage.scratch_bytes, param.index(), ty)
}

pub(super) fn give_results(cx: &mut Vectoriser<'_>, results: &[Value]) {
    post(cx, cx.linkage.scratch_bytes, results);
}

/// One shape suits every call.
fn passed_shape(cx: &Vectoriser<'_>) -> Shape {
    if grid::items_in_block(cx) == 1 { Shape::Uniform } else { Shape::Vector { regular: false } }
}

fn slot_places(
    cx: &mut Vectoriser<'_>,
    mailbox: u64,
    position: usize,
) -> impl Iterator<Item = Place> + use<> {
    let first = cx.simd.scratch_at(mailbox + SLOT_BYTES * (1 + position as u64));
    cx.simd.register_places(first)
}

fn post(cx: &mut Vectoriser<'_>, mailbox: u64, values: &[Value]) {
    // A result may be an argument, which has to be read before its slot is written.
    let forms: Vec<_> = values.iter().map(|&value| cx.form(value)).collect();
    for (position, form) in forms.into_iter().enumerate() {
        let places = slot_places(cx, mailbox, position);
        cx.simd.store_form(form, passed_shape(cx), places);
    }
}

fn receive(cx: &mut Vectoriser<'_>, mailbox: u64, position: usize, ty: Type) -> Form {
    let places = slot_places(cx, mailbox, position);
    cx.simd.load_form(passed_shape(cx), ty, places)
}
