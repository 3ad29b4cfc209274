//! Gives each local and private memory one type of element, since a shader cannot cast pointers to those.
//!
//! It is the narrowest type that is accessed, and wider accesses go in pieces. But an atomic cannot go in pieces, so
//! the widest atomic's type comes first, and narrower accesses are then atomics on the element that holds them.

use std::mem;

use crate::BinaryOp::{Add, And, Mul, Or, Shl, UShr, Xor};
use crate::builder::{Builder, Emit, replace_ops};
use crate::gpu::exchanges::update_by_exchanging;
use crate::{
    Address, Arena, AtomicOp, Comparison, Instruction, Kernel, MemoryId, Op, Ordering, Space, Type,
    Value, walk,
};

/// llvmpipe takes a third of a second to compile an array of this many elements.
const LONG: u32 = 2048;

/// The type of element that suits each local and private memory of one body, if the code uses it.
pub fn element_types(body: &Kernel) -> Arena<MemoryId, Option<Type>> {
    let (uses, mut elements) = (body.memory_uses(), body.memories.table(None::<Type>));
    walk(&body.body, &mut |statement| {
        let Some((at, value)) = statement.instruction.access() else { return };
        let is_atomic = matches!(statement.instruction, Instruction::Let(_, Op::Atomic(..)));
        let is_typed =
            matches!(body.memories[at.memory].space, Space::Local | Space::Private { .. });
        if is_typed && is_atomic == uses[at.memory].atomic {
            let ty = body.values[value];
            elements[at.memory] = Some(match elements[at.memory] {
                Some(other) if other != ty && is_atomic => other.as_int().max(ty.as_int()),
                Some(other) if other != ty => other.as_int().min(ty.as_int()),
                _ => ty,
            });
        }
    });
    elements
}

/// Makes each access to a local or private memory one of its [`element_types`], in one body.
pub fn type_memories(body: &mut Kernel) {
    let elements = element_types(body);
    access_as(body, &elements);
}

/// Gives the long private memories of one body the widest elements, and so the fewest.
pub fn pack_long_arrays(body: &mut Kernel) {
    let mut elements = element_types(body);
    for (memory, element) in body.memories.values_mut().zip(elements.values_mut()) {
        match (&mut memory.space, *element) {
            (Space::Private { bytes }, Some(ty)) if *bytes / ty.bytes() > LONG => {
                (*bytes, memory.align, *element) = (bytes.next_multiple_of(8), 8, Some(Type::I64));
            }
            _ => *element = None,
        }
    }
    access_as(body, &elements);
}

fn access_as(body: &mut Kernel, elements: &Arena<MemoryId, Option<Type>>) {
    let differing = |at: &Address, ty| elements[at.memory].filter(|&element| element != ty);
    replace_ops(body, &mut |code, op, ty| {
        let at = *op.address()?;
        let element = differing(&at, ty)?;
        let bits = match op {
            Op::Atomic(action, _, ordering) => part(code, at, element, ty, action, ordering),
            _ if ty.bits() < element.bits() => {
                part(code, at, element, ty.as_int(), AtomicOp::Load, Ordering::Relaxed)
            }
            Op::VolatileLoad(_) => load_pieces(code, at, element, ty.as_int(), Op::VolatileLoad),
            _ => load_pieces(code, at, element, ty.as_int(), Op::Load),
        };
        Some(code.bitcast(bits, ty))
    });

    let block = mem::take(&mut body.body);
    let mut code = Builder::new(body);
    code.rewrite(block, &mut |code, instruction| {
        let Instruction::Store(at, value) = instruction else { return code.push(instruction) };
        let ty = code.ty(value);
        let Some(element) = differing(&at, ty) else { return code.push(instruction) };
        let bits = code.bitcast(value, ty.as_int());
        if ty.bits() < element.bits() {
            part(code, at, element, ty.as_int(), AtomicOp::Swap(bits), Ordering::Relaxed);
            return;
        }
        for (at, position) in pieces(at, element, ty) {
            let lowered = if position == 0 { bits } else { code.binary_with(UShr, bits, position) };
            let piece = code.resize(lowered, element);
            code.push(Instruction::Store(at, piece));
        }
    });
    code.finish();
}

/// The address of each element that a `ty` covers, and the position of its bits.
fn pieces(at: Address, element: Type, ty: Type) -> impl Iterator<Item = (Address, u64)> {
    let bytes = (0..ty.bytes()).step_by(element.bytes() as usize);
    bytes.map(move |byte| (Address { offset: at.offset + byte, ..at }, u64::from(8 * byte)))
}

fn load_pieces(
    code: &mut Builder<'_>,
    at: Address,
    element: Type,
    int: Type,
    load: fn(Address) -> Op,
) -> Value {
    let mut whole = None;
    for (at, position) in pieces(at, element, int) {
        let piece = code.value(element, load(at));
        let piece = code.resize(piece, int);
        whole = Some(whole.map_or(piece, |lower| {
            let raised = code.binary_with(Shl, piece, position);
            code.binary(Or, lower, raised)
        }));
    }
    whole.expect("an access covers an element")
}

/// Acts on an `int` inside a wider element, whose other bytes other items may be changing if it is local. Gives the old one.
fn part(
    code: &mut Builder<'_>,
    at: Address,
    element: Type,
    int: Type,
    action: AtomicOp,
    ordering: Ordering,
) -> Value {
    let (index, stride) = (code.resize(at.index, Type::I32), element.bytes());
    let byte = code.binary_with(Mul, index, at.stride.into());
    let byte = code.binary_with(Add, byte, at.offset.into());
    let index = code.binary_with(UShr, byte, stride.ilog2().into());
    let position = code.binary_with(And, byte, (stride - 1).into());
    let position = code.binary_with(Shl, position, 3);
    let (at, position) =
        (Address { index, stride, offset: 0, ..at }, code.resize(position, element));
    let extract = |code: &mut Builder<'_>, whole| {
        let lowered = code.binary(UShr, whole, position);
        code.resize(lowered, int)
    };
    let is_shared = code.kernel.memories[at.memory].space == Space::Local;
    let load = if is_shared { Op::Atomic(AtomicOp::Load, at, ordering) } else { Op::Load(at) };
    if action == AtomicOp::Load {
        let whole = code.value(element, load);
        return extract(code, whole);
    }
    let update = |code: &mut Builder<'_>, whole| {
        let old = extract(code, whole);
        let new = match action {
            AtomicOp::Load => old,
            AtomicOp::Swap(new) => new,
            AtomicOp::Update(op, operand) => code.binary(op, old, operand),
            AtomicOp::CompareExchange(expected, new) => {
                let is_expected = code.compare(Comparison::Eq, old, expected);
                code.select(is_expected, new, old)
            }
        };
        let change = code.binary(Xor, old, new);
        let change = code.resize(change, element);
        let change = code.binary(Shl, change, position);
        code.binary(Xor, whole, change)
    };
    let whole = if is_shared {
        update_by_exchanging(code, at, element, ordering, &update)
    } else {
        let old = code.value(element, load);
        let new = update(code, old);
        code.push(Instruction::Store(at, new));
        old
    };
    extract(code, whole)
}
