//! Commands that run in order as one node, as often as they are submitted.
//!
//! The node has all of their accesses, merged, for its order and its data. A failure still belongs to one
//! step, and marks and spreads as if each step were a command.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use syclone_backends::{Fault, Recording};

use super::action::Action;
use super::command::{Access, Completion, DropList, Mode, inherited_failure};
use super::ending::mark;
use super::sink::{Rehearsal, Sink, or_singly};
use super::stream::Stream;
use crate::error::Result;
use crate::failure::Failure;
use crate::region::Region;

pub(crate) struct Step {
    pub action: Action,
    pub accesses: Vec<Access>,
    /// What it was given to `depends_on`: events from outside, and earlier steps.
    pub after_events: Vec<Arc<Completion>>,
    pub after_steps: Vec<usize>,
}

pub(crate) struct Sequence {
    /// It goes before what it names.
    recording: Option<Box<Recording>>,
    pub steps: Vec<Step>,
    /// For each step, the number of operations up to its end.
    ends: Vec<u64>,
    pub launches: usize,
    pub merged: MergedAccesses,
    _kept: Mutex<DropList>,
}

/// One access for each view that some commands use, in a mode that serves them all.
#[derive(Default)]
pub(crate) struct MergedAccesses {
    pub all: Vec<Access>,
    positions: FxHashMap<(usize, Region), usize>,
}

fn view_of(access: &Access) -> (usize, Region) {
    (Arc::as_ptr(&access.storage).addr(), access.region)
}

impl MergedAccesses {
    /// Adds those of the next command.
    pub fn add(&mut self, accesses: &[Access]) {
        // An `overwrite` goes last: another accessor of the command may need the old contents.
        let (overwrites, others): (Vec<_>, Vec<_>) =
            accesses.iter().partition(|access| access.mode == Mode::Overwrite);
        for access in others.into_iter().chain(overwrites) {
            let at = *self.positions.entry(view_of(access)).or_insert(self.all.len());
            match self.all.get_mut(at) {
                Some(earlier) => earlier.mode = earlier.mode.then(access.mode),
                None => self.all.push(access.clone()),
            }
        }
    }

    /// Where one that has been added is.
    pub fn position(&self, access: &Access) -> usize {
        self.positions[&view_of(access)]
    }
}

impl Sequence {
    /// The steps' accesses have their memory in the stream's context. `kept` holds the bytes of uploads.
    pub fn new(stream: &Stream, steps: Vec<Step>, kept: DropList) -> Result<Self> {
        let mut merged = MergedAccesses::default();
        steps.iter().for_each(|step| merged.add(&step.accesses));
        // A profile names each operation as it is enqueued.
        let recorder = match steps.iter().map(|step| step.action.most_operations()).sum() {
            operations @ 1.. if stream.track.is_none() => {
                or_singly(stream.driver.recorder(operations))
            }
            _ => None,
        };
        let mut rehearsal = Rehearsal { recorder: recorder.flatten(), ..Rehearsal::default() };
        let mut ends = Vec::new();
        for Step { action, accesses, .. } in &steps {
            let mut sink = Sink::rehearsing(&mut rehearsal);
            // SAFETY: nothing runs before `Run::push`, and the sequence holds all that is named.
            unsafe { action.push(&mut sink, accesses)? };
            if !sink.epilogues.is_empty() {
                rehearsal.recorder = None;
            }
            ends.push(rehearsal.operations);
        }
        let Rehearsal { recorder, operations, launches } = rehearsal;
        let recording = recorder.filter(|_| operations > 0).and_then(|it| or_singly(it.finish()));
        Ok(Self { recording, steps, ends, launches, merged, _kept: kept.into() })
    }
}

/// One submission of a sequence.
pub(crate) struct Run {
    pub(super) sequence: Arc<Sequence>,
    /// Actions that serve only one run, in order, each for the step at its position.
    own: Vec<(usize, Action)>,
    /// The steps that have failed by themselves, in order.
    failures: Vec<(usize, Failure)>,
}

impl Run {
    /// The sequence has no recording if there are actions of the run's `own`.
    pub fn new(sequence: Arc<Sequence>, own: Vec<(usize, Action)>) -> Self {
        Self { sequence, own, failures: Vec::new() }
    }

    /// # Safety
    /// As for [`Action::enqueue`], with the merged accesses and the stream that the sequence is for.
    pub(super) unsafe fn push(&self, sink: &mut Sink<'_>) -> Result<()> {
        if let Some(recording) = &self.sequence.recording {
            // SAFETY: the caller's promise.
            return unsafe { sink.replay(&**recording) };
        }
        let mut own = self.own.iter().peekable();
        self.sequence.steps.iter().enumerate().try_for_each(|(at, step)| {
            let action = own.next_if(|own| own.0 == at).map_or(&step.action, |own| &own.1);
            // SAFETY: the caller's promise.
            unsafe { action.push(sink, &step.accesses) }.map_err(|error| action.name_kernel(error))
        })
    }

    /// As for [`Action::take_faults`], once every operation has been enqueued and has ended.
    pub(super) fn take_faults(&mut self, faults: Vec<(u64, Fault)>) {
        let Sequence { steps, ends, .. } = &*self.sequence;
        for (later, fault) in faults {
            let at = ends.partition_point(|&end| end < ends[ends.len() - 1] - later);
            if self.failures.last().is_none_or(|&(earlier, _)| earlier < at) {
                self.failures.push((at, Failure::new(steps[at].action.explain(fault))));
            }
        }
    }

    /// Ends each step, and gives the first failure. After one of the `whole` run, every step has failed.
    pub(super) fn settle(
        &mut self,
        whole: Option<Failure>,
        after: &[Arc<Completion>],
        old: &mut DropList,
    ) -> Option<Failure> {
        let Sequence { steps, merged, .. } = &*self.sequence;
        let is_clean = merged.all.iter().all(|access| !access.storage.is_marked())
            && after.iter().all(|event| event.failure().is_none());
        if is_clean && whole.is_none() && self.failures.is_empty() {
            return None;
        }
        let (mut outcomes, mut failures) =
            (Vec::<Option<Failure>>::new(), self.failures.drain(..).peekable());
        for (at, step) in steps.iter().enumerate() {
            let inherited =
                (step.after_steps.iter().find_map(|&earlier| outcomes[earlier].clone()))
                    .or_else(|| inherited_failure(&step.after_events, &step.accesses));
            let own = failures.next_if(|next| next.0 == at).map(|(_, failure)| failure);
            outcomes.push(mark(&step.accesses, inherited, own.or_else(|| whole.clone()), old));
        }
        let first = outcomes.iter().flatten().next().cloned();
        old.push(Box::new((outcomes, whole)));
        first
    }

    /// Gives up what it holds, as `Command::dismantle` does.
    pub(super) fn dismantle(self, deferred: &mut DropList) {
        if !self.own.is_empty() {
            deferred.push(Box::new(self.own));
        }
        super::drop_or_defer(self.sequence, deferred);
    }
}
