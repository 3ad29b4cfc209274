//! From recorded commands to the steps of a sequence, in time that is linear in their number.

use syclone_backends::note;

use super::chain::{Chain, Part, launch_of};
use super::fuse::fuse;
use super::temporaries::Temporaries;
use crate::error::Result;
use crate::launch::KernelLaunch;
use crate::queue::Queue;
use crate::recorder::Recorded;
use crate::schedule::{Command, DropList, Sequence, Step, Work};

pub(super) fn prints(recorded: &Recorded) -> bool {
    launch_of(recorded).is_some_and(|launch| launch.program().prints())
}

#[derive(Default)]
struct Steps {
    all: Vec<Step>,
    /// The step that each recorded command so far is in.
    positions: Vec<usize>,
    kept: DropList,
}

impl Steps {
    /// Adds the step that does what `parts` do: as the `fused` command, or else as the only part's own.
    fn add(
        &mut self,
        queue: &Queue,
        parts: &mut [Recorded],
        mut fused: Option<Box<Command>>,
    ) -> Result<()> {
        let (mut after_events, mut after_steps) = (Vec::new(), Vec::new());
        for Recorded { command, after, .. } in &mut *parts {
            after_events.append(&mut command.after);
            after_steps.extend(after.iter().filter_map(|&earlier| self.positions.get(earlier)));
            self.kept.extend(command.deferred.drain(..).chain(command.vector.take()));
        }
        self.positions.extend(parts.iter().map(|_| self.all.len()));
        let command = fused.as_mut().unwrap_or(&mut parts[0].command);
        let mut accesses = std::mem::take(&mut command.accesses);
        for access in &mut accesses {
            access.block = Some(queue.context().block_of(&access.storage)?);
        }
        let Work::Stream(action) = std::mem::replace(&mut command.work, Work::Guard) else {
            unreachable!("a host task is not recorded")
        };
        self.all.push(Step { action, accesses, after_events, after_steps });
        Ok(())
    }

    fn add_alone(&mut self, queue: &Queue, recorded: &mut Recorded) -> Result<()> {
        if let Some(invocation) = &recorded.unbuilt {
            KernelLaunch::build_alone(queue, invocation, &mut recorded.command)?;
        }
        self.add(queue, std::slice::from_mut(recorded), None)
    }
}

/// The longest run of kernels at the start of `commands` that can be one.
fn first_chain<'a>(queue: &Queue, commands: &'a [Recorded]) -> Option<Chain<'a>> {
    let label = |at: usize| Some(launch_of(&commands[at])?.program().label(0));
    let first = label(0)?;
    let alone = |reason: &_| note!(Debug, "graph: {first:?} is not fused, as it {reason}");
    let mut chain = Chain::new(Part::of(queue, &commands[0]).inspect_err(alone).ok()?);
    for (at, next) in commands.iter().enumerate().skip(1) {
        let previous = label(at - 1)?;
        let Some(name) = label(at) else {
            note!(
                Debug,
                "graph: no kernel is fused after {previous:?}, as another kind of command follows it"
            );
            break;
        };
        // A kernel that fuses with nothing says why when its own turn comes.
        let Ok(part) = Part::of(queue, next) else { break };
        if let Err(reason) = chain.add(part) {
            note!(Debug, "graph: {name:?} is not fused with {previous:?}, as {reason}");
            break;
        }
    }
    Some(chain).filter(|chain| chain.parts.len() > 1)
}

pub(super) fn compile(queue: &Queue, mut commands: Vec<Recorded>) -> Result<Sequence> {
    let (temporaries, mut steps) = (Temporaries::of(&commands), Steps::default());
    let mut rest = &mut commands[..];
    while !rest.is_empty() {
        let (count, fused) = first_chain(queue, rest).map_or((1, None), |chain| {
            let fused = fuse(queue, &chain, &temporaries).inspect_err(|error| {
                note!(
                    Debug,
                    "graph: {} kernels are not fused after all: {error}",
                    chain.parts.len()
                );
            });
            (chain.parts.len(), fused.ok())
        });
        let parts = rest.split_off_mut(..count).expect("a chain is of these commands");
        match fused {
            Some(_) => steps.add(queue, parts, fused)?,
            None => parts.iter_mut().try_for_each(|part| steps.add_alone(queue, part))?,
        }
    }
    note!(Debug, "graph: it is recorded as follows, and nothing runs yet");
    Sequence::new(queue.stream(), steps.all, steps.kept)
}
