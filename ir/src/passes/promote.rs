//! Turns private memory into variables where every address is a constant.

use std::collections::BTreeMap;

use crate::{Address, Handle, Instruction, Kernel, Op, Space, Type, walk, walk_mut};

/// Tells whether any access changed.
pub(super) fn promote(kernel: &mut Kernel) -> bool {
    let is_candidate = |space: &Space| matches!(space, Space::Private { bytes: 1.. });
    if !kernel.memories.iter().any(|(_, memory)| is_candidate(&memory.space)) {
        return false;
    }
    let definitions = kernel.definitions();
    let byte = |at: &Address| match definitions[at.index] {
        Some(Op::Constant(index)) => {
            index.bits().checked_mul(at.stride.into())?.checked_add(at.offset.into())
        }
        _ => None,
    };

    // For each memory that is still a candidate, the type that starts at each byte.
    let mut layouts: Vec<Option<BTreeMap<u64, Type>>> = kernel
        .memories
        .iter()
        .map(|(_, memory)| is_candidate(&memory.space).then(BTreeMap::new))
        .collect();
    walk(&kernel.body, &mut |statement| {
        let (Instruction::Store(at, value)
        | Instruction::Let(value, Op::Load(at) | Op::VolatileLoad(at))) = &statement.instruction
        else {
            return;
        };
        let (layout, ty) = (&mut layouts[at.memory.index()], kernel.values[*value]);
        if let Some(fields) = layout
            && byte(at).is_none_or(|byte| *fields.entry(byte).or_insert(ty) != ty)
        {
            *layout = None;
        }
    });

    let mut vars = BTreeMap::new();
    for (memory, fields) in layouts.iter().enumerate() {
        let fields = fields.iter().flatten();
        let mut neighbours = fields.clone().zip(fields.clone().skip(1));
        if neighbours.all(|((start, ty), (next, _))| next - start >= ty.bytes().into()) {
            vars.extend(fields.map(|(&byte, &ty)| ((memory, byte), kernel.vars.push(ty))));
        }
    }
    walk_mut(&mut kernel.body, &mut |statement| {
        let var = statement
            .instruction
            .address()
            .and_then(|at| vars.get(&(at.memory.index(), byte(at)?)));
        match (&mut statement.instruction, var) {
            (Instruction::Let(_, op), Some(&var)) => *op = Op::Get(var),
            (&mut Instruction::Store(_, value), Some(&var)) => {
                statement.instruction = Instruction::Set(var, value)
            }
            _ => {}
        }
    });
    !vars.is_empty()
}
