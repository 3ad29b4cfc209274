//! Turns one instruction into actions, if every part of it is known.

use crate::lex::Parsed;
use crate::operand::{Names, Operand};
use crate::scalar::{self, Scalar, lanewise};
use crate::step::{Access, Action, Initial, Space};
use crate::types::{Kind, Ty};

const UNKNOWN: &str = "unknown instruction, modifier or number of operands";

pub(crate) fn decode<'t>(
    opcode: &str,
    operands: &[Operand<'t>],
    names: &mut Names<'t>,
) -> Parsed<Vec<Action>> {
    let parts: Vec<&str> = opcode.split('.').collect();
    let action = match (&parts[..], operands) {
        (["ret" | "exit"], []) => Action::Exit,
        (["trap"], []) => Action::Trap,
        (["bra"] | ["bra", "uni"], [Operand::Name(label)]) => {
            Action::Branch { label: names.label(label) }
        }
        (["bar", "sync"], [Operand::Integer(0)]) => Action::Barrier { vote: None },
        (["bar", "red", "or", "pred"], [to, Operand::Integer(0), from]) => {
            let (to, _) = names.typed(to, Ty::PRED, false)?;
            let (from, _) = names.typed(from, Ty::PRED, false)?;
            Action::Barrier { vote: Some((to, from)) }
        }
        ([name @ ("vote" | "shfl" | "redux"), "sync", rest @ ..], _) => {
            crate::collective::decode((name, rest), operands, names)?.ok_or(UNKNOWN)?
        }
        // One warp runs at a time, so every order is already sequential.
        (["fence", "sc" | "acq_rel", "cta" | "gpu" | "sys"], [])
        | (["membar", "cta" | "gl" | "sys"], []) => return Ok(Vec::new()),
        (["ld", modifiers @ ..], [to, address]) => return load(modifiers, to, address, names),
        (["st", modifiers @ ..], [address, from]) => return store(modifiers, address, from, names),
        (["atom", modifiers @ ..], [to, address, from @ ..]) => {
            atomic(modifiers, Some(to), address, from, names)?
        }
        (["red", modifiers @ ..], [address, from @ ..]) => {
            atomic(modifiers, None, address, from, names)?
        }
        (["mov", "b64"], [to, Operand::Vector(halves)]) => {
            let scalar = Scalar::new(BITS_64, &[BITS_32; 2], |low, high, _| low | high << 32);
            compute(scalar, to, halves, names)?
        }
        (["mov", "b64"], [Operand::Vector(halves), from]) if halves.len() == 2 => {
            let half = |(to, shift): (_, u32)| {
                let scalar = Scalar::new(BITS_32, &[BITS_64], move |whole, _, _| whole >> shift);
                compute(scalar, to, std::slice::from_ref(from), names)
            };
            return halves.iter().zip([0, 32]).map(half).collect();
        }
        (["mov", ty], [to, from]) => {
            let ty = Ty::named(ty).filter(|ty| ty.bits != 8).ok_or(UNKNOWN)?;
            let from = names.movable(from, ty).map_or_else(|| names.source(from, ty, false), Ok)?;
            let (to, mask) = names.typed(to, ty, false)?;
            Action::Compute { to, mask, from: [from; 3], function: lanewise(|a, _, _| a) }
        }
        (_, [to, from @ ..]) => compute(scalar::named(&parts).ok_or(UNKNOWN)?, to, from, names)?,
        _ => return Err(UNKNOWN.into()),
    };
    Ok(vec![action])
}

const BITS_32: Ty = Ty { kind: Kind::Bits, bits: 32 };
const BITS_64: Ty = Ty { kind: Kind::Bits, bits: 64 };

fn compute<'t>(
    scalar: Scalar,
    to: &Operand<'t>,
    operands: &[Operand<'t>],
    names: &mut Names<'t>,
) -> Parsed<Action> {
    if operands.len() != scalar.operands.len() {
        return Err(UNKNOWN.into());
    }
    let mut from = [names.fixed(Initial::Constant(0)); 3];
    for ((slot, operand), &ty) in from.iter_mut().zip(operands).zip(&scalar.operands) {
        *slot = names.source(operand, ty, scalar.relaxed)?;
    }
    let (to, mask) = names.typed(to, scalar.result, scalar.relaxed)?;
    Ok(Action::Compute { to, mask, from, function: scalar.function })
}

/// Generic addresses are known only where they point to global memory.
fn space<'m, 't>(modifiers: &'m [&'t str]) -> (Space, &'m [&'t str]) {
    match modifiers {
        ["global", rest @ ..] => (Space::Global, rest),
        ["shared", rest @ ..] => (Space::Shared, rest),
        ["local", rest @ ..] => (Space::Local, rest),
        ["param", rest @ ..] => (Space::Param, rest),
        _ => (Space::Global, modifiers),
    }
}

/// Reads the ordering and space of a load or store. `strong` is the ordering that only it allows.
fn ordered_space<'m, 't>(modifiers: &'m [&'t str], strong: &str) -> Parsed<(Space, &'m [&'t str])> {
    let rest = match modifiers {
        ["volatile", rest @ ..] => rest,
        [order, "cta" | "gpu" | "sys", rest @ ..] if ["relaxed", strong].contains(order) => rest,
        _ => return Ok(space(modifiers)),
    };
    match space(rest) {
        (Space::Local | Space::Param, _) => Err("only global and shared memory is ordered".into()),
        found => Ok(found),
    }
}

/// Pairs each register of a scalar or vector with its access.
fn elements<'o, 't>(
    space: Space,
    modifiers: &[&str],
    data: &'o Operand<'t>,
    address: &Operand<'t>,
    names: &mut Names<'t>,
) -> Parsed<Vec<(&'o Operand<'t>, Access)>> {
    let (ty, parts) = match (modifiers, data) {
        (["v2", ty], Operand::Vector(parts)) if parts.len() == 2 => (ty, &parts[..]),
        (["v4", ty], Operand::Vector(parts)) if parts.len() == 4 => (ty, &parts[..]),
        ([ty], _) => (ty, std::slice::from_ref(data)),
        _ => return Err(UNKNOWN.into()),
    };
    let ty = Ty::named(ty).filter(|&ty| ty != Ty::PRED).ok_or(UNKNOWN)?;
    let first = names.access(address, space, ty)?;
    let access = |index: usize| Access {
        offset: first.offset.wrapping_add((index * ty.bytes()) as u64),
        align: if index == 0 { first.align * parts.len() as u64 } else { first.align },
        width: if index == 0 { first.width * parts.len() as u64 } else { 0 },
        ..first
    };
    Ok(parts.iter().enumerate().map(|(index, part)| (part, access(index))).collect())
}

fn load<'t>(
    modifiers: &[&str],
    to: &Operand<'t>,
    address: &Operand<'t>,
    names: &mut Names<'t>,
) -> Parsed<Vec<Action>> {
    let (space, rest) = match modifiers {
        ["global", "nc", rest @ ..] => (Space::Global, rest),
        _ => ordered_space(modifiers, "acquire")?,
    };
    let mut elements = elements(space, rest, to, address, names)?;
    // The part that replaces the address must be read last.
    elements.sort_by_key(|(part, _)| {
        matches!((part, address), (Operand::Name(name), Operand::Address { base, .. }) if name == base)
    });
    let action = |(part, access): (_, Access)| {
        names.typed(part, access.ty, true).map(|(to, mask)| Action::Load { to, mask, access })
    };
    elements.into_iter().map(action).collect()
}

fn store<'t>(
    modifiers: &[&str],
    address: &Operand<'t>,
    from: &Operand<'t>,
    names: &mut Names<'t>,
) -> Parsed<Vec<Action>> {
    let (space, rest) = ordered_space(modifiers, "release")?;
    let elements = elements(space, rest, from, address, names)?;
    if elements[0].1.space == Space::Param {
        return Err("a kernel's parameters are read-only".into());
    }
    let action = |(part, access): (_, Access)| {
        names.source(part, access.ty, true).map(|from| Action::Store { from, access })
    };
    elements.into_iter().map(action).collect()
}

fn atomic<'t>(
    mut modifiers: &[&str],
    to: Option<&Operand<'t>>,
    address: &Operand<'t>,
    operands: &[Operand<'t>],
    names: &mut Names<'t>,
) -> Parsed<Action> {
    match modifiers {
        ["relaxed" | "release", rest @ ..] => modifiers = rest,
        ["acquire" | "acq_rel", rest @ ..] if to.is_some() => modifiers = rest,
        _ => {}
    }
    if let ["cta" | "gpu" | "sys", rest @ ..] = modifiers {
        modifiers = rest;
    }
    let (space @ (Space::Global | Space::Shared), &[operation, ty]) = space(modifiers) else {
        return Err(UNKNOWN.into());
    };
    let ty = Ty::named(ty).ok_or(UNKNOWN)?;
    let update = scalar::atomic(operation, ty, space).ok_or(UNKNOWN)?;
    let (first, second) = match (operation, operands) {
        ("cas" | "exch", _) if to.is_none() => return Err(UNKNOWN.into()),
        ("cas", [expected, new]) => (expected, new),
        (_, [only]) if operation != "cas" => (only, only),
        _ => return Err(UNKNOWN.into()),
    };
    Ok(Action::Atomic {
        from: [names.source(first, ty, false)?, names.source(second, ty, false)?],
        to: to.map(|to| names.typed(to, ty, false)).transpose()?.map(|(slot, _)| slot),
        access: names.access(address, space, ty)?,
        update,
    })
}
