//! Several kernels as one, whose items each run them all in turn.

use std::mem;
use std::rc::Rc;

use syclone_ir::{self as ir, Space};

use super::entry::{Binder, call_with_item};
use super::frame::KernelValue;
use super::value::Value;
use super::{Flow, Lowering};
use crate::kernel::{Checks, FusedMemory, Invocation};
use crate::range::IndexSpace;

/// A label names at most so many kernels.
const NAMED: usize = 5;

/// The kernels that come before the last. Without fusion it is empty.
#[derive(Default)]
pub(super) struct Fused {
    earlier: Rc<[(KernelValue, IndexSpace, Checks)]>,
    /// The position of the kernel that is being lowered.
    pub running: usize,
    memories: Vec<FusedMemory>,
    /// Each captured memory so far.
    bound: Vec<Value>,
    /// The memories that become private, with the size of an element.
    variables: Vec<(ir::MemoryId, usize)>,
}

impl Fused {
    pub fn is_variable(&self, memory: ir::MemoryId) -> bool {
        self.variables.iter().any(|&(id, _)| id == memory)
    }
}

/// Binds the captures of the earlier kernels, and gives their titles and labels.
pub(super) fn bind_earlier(
    cx: &mut Lowering,
    binder: &mut Binder,
    invocation: &Invocation,
) -> (Vec<String>, Vec<String>) {
    let (mut earlier, mut names) = (Vec::new(), (Vec::new(), Vec::new()));
    let Some(fusion) = &invocation.fusion else { return names };
    cx.fusion.memories.clone_from(&fusion.memories);
    for part in &fusion.earlier {
        let source = part.closure.describe();
        let (title, name, checks) = (source.title(), source.options.name, source.options.checks);
        let kernel = binder.kernel(cx, source);
        names.1.push(kernel.source.label(&title, name));
        names.0.push(title);
        earlier.push((kernel, *part.space(), checks));
    }
    (cx.fusion.running, cx.fusion.earlier) = (earlier.len(), earlier.into());
    names
}

/// What profiles call the kernel that has these parts.
pub(super) fn label(mut parts: Vec<String>) -> String {
    match parts.len() {
        1 => parts.remove(0),
        ..=NAMED => format!("fused: {}", parts.join(" + ")),
        count => {
            format!("fused: {} + {} more", parts[..NAMED - 1].join(" + "), count - (NAMED - 1))
        }
    }
}

/// The next captured memory, if it is one that has been bound already.
pub(super) fn same_memory(cx: &mut Lowering) -> Option<Value> {
    let &FusedMemory::Same(first) = cx.fusion.memories.get(cx.captured)? else { return None };
    let memory = cx.fusion.bound[first as usize].clone();
    cx.fusion.bound.push(memory.clone());
    cx.captured += 1;
    Some(memory)
}

/// Notes the memory that has just been bound.
pub(super) fn note_memory(cx: &mut Lowering, value: &Value) {
    let (Some(&fate), Value::Memory(memory)) = (cx.fusion.memories.get(cx.captured - 1), value)
    else {
        return;
    };
    cx.fusion.bound.push(value.clone());
    if fate == FusedMemory::Variable {
        cx.fusion.variables.push((memory.id, memory.element.bytes()));
    }
}

pub(super) fn run_earlier(cx: &mut Lowering) -> Flow<()> {
    let (earlier, last_checks) = (Rc::clone(&cx.fusion.earlier), cx.checks);
    for (position, (kernel, space, checks)) in earlier.iter().enumerate() {
        (cx.fusion.running, cx.checks) = (position, *checks);
        call_with_item(cx, kernel, space)?;
    }
    (cx.fusion.running, cx.checks) = (earlier.len(), last_checks);
    Ok(())
}

/// Makes the variables private. Until now they were global, so that borrows of them mean what they did.
pub(super) fn finish(cx: &mut Lowering) {
    for (id, bytes) in mem::take(&mut cx.fusion.variables) {
        cx.ir.kernel.memories[id].space = Space::Private { bytes: bytes as u32 };
        cx.roles.retain(|&(other, _)| other != id);
    }
}
