//! Makes one command of a chain of kernels.

use syclone_backends::note;
use syclone_lang::launch::FusedMemory;

use super::chain::{Chain, Use, is_same_view, launch_of};
use super::temporaries::Temporaries;
use crate::error::Result;
use crate::launch::KernelLaunch;
use crate::queue::Queue;
use crate::schedule::{Access, Action, Command, MergedAccesses, Work};

/// A larger element would crowd the registers, and stays in memory.
const MOST_VARIABLE_BYTES: usize = 256;

/// Whether a variable of each item can stand for a view, whose contents nothing else will see.
fn is_variable(
    chain: &Chain<'_>,
    Use { view, reach }: &Use<'_>,
    temporaries: &Temporaries,
) -> bool {
    let (size, accesses) = (view.storage.element.size, || {
        chain.parts.iter().flat_map(|part| &part.recorded.command.accesses)
    });
    let results = &chain.parts[chain.parts.len() - 1].results;
    size <= MOST_VARIABLE_BYTES
        && view.storage.bytes().is_ok()
        && reach.is_one_variable(size, chain.geometry())
        && temporaries.accesses_to(view)
            == Some(accesses().filter(|it| is_same_view(it, view)).count())
        && !results.iter().any(|result| is_same_view(result, view))
}

pub(super) fn fuse(
    queue: &Queue,
    chain: &Chain<'_>,
    temporaries: &Temporaries,
) -> Result<Box<Command>> {
    let variables = chain.uses.iter().filter(|it| is_variable(chain, it, temporaries));
    let variables = Vec::from_iter(variables.map(|it| it.view));
    let is_variable = |access: &Access| variables.iter().any(|view| is_same_view(view, access));
    let mut merged = MergedAccesses::default();
    for part in &chain.parts {
        let accesses = part.recorded.command.accesses.iter().filter(|access| !is_variable(access));
        merged.add(&Vec::from_iter(accesses.cloned()));
    }

    let (last, earlier) = chain.parts.split_last().expect("a chain has kernels");
    let captured = Vec::from_iter(chain.parts.iter().flat_map(|part| &part.captured).copied());
    let fate = |(at, access): (usize, &&Access)| match captured[..at]
        .iter()
        .position(|earlier| is_same_view(earlier, access))
    {
        Some(first) => FusedMemory::Same(first as u32),
        None if is_variable(access) => FusedMemory::Variable,
        None => FusedMemory::Argument,
    };
    let earlier = earlier.iter().map(|part| part.invocation.clone()).collect();
    let invocation =
        last.invocation.after(earlier, captured.iter().enumerate().map(fate).collect());
    let binding = |access: &&Access| {
        if is_variable(access) { u32::MAX } else { merged.position(access) as u32 }
    };
    let bindings = captured.iter().chain(&last.results).map(binding).collect();

    let mut command = Command::new(Work::Stream(Action::Nothing), None);
    command.accesses = merged.all;
    KernelLaunch::build_fused(queue, &invocation, bindings, &mut command)?;
    let labels =
        chain.parts.iter().filter_map(|part| Some(launch_of(part.recorded)?.program().label(0)));
    note!(
        Debug,
        "graph: fused {:?} into one kernel; temporary buffers that need no memory: {}",
        Vec::from_iter(labels),
        variables.len()
    );
    Ok(command)
}
