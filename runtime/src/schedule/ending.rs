//! The end of a node: its outcome is published, its successors may start, and what it held is
//! handed to a worker to drop. The node stays in the agenda until that *release* is done.

use std::sync::Arc;

use slab::Slab;
use smallvec::SmallVec;
use syclone_backends::Timing;

use super::action::Action;
use super::agenda::Agenda;
use super::command::{Access, Command, Completion, DropList, Mode, Outcome, Work, drop_or_defer};
use super::node::{Attention, Kind, NodeId, Stage};
use super::workers::Release;
use crate::failure::Failure;

/// The most ended commands that wait for reuse. A driver reports operations in batches of fewer.
const MOST_SPARES: usize = 256;

impl Agenda {
    /// Ends a node, well or with its `own` failure, and lets its successors start.
    #[inline]
    pub fn end(&mut self, id: NodeId, own: Option<Failure>, timing: Option<Timing>) {
        self.end_one(id, own, timing);
        self.end_joins();
    }

    #[inline]
    pub fn end_joins(&mut self) {
        while let Some(join) = self.joins.pop() {
            self.end_one(join, None, None);
        }
    }

    fn end_one(&mut self, id: NodeId, own: Option<Failure>, timing: Option<Timing>) {
        if self.nodes[id.index].gates > 0 {
            self.open_gate(id);
        }
        let node = &mut self.nodes[id.index];
        node.stage = Stage::Releasing;
        self.rouse |= node.attention == Attention::Attended;
        if !node.wakers.is_empty() {
            self.wakers.append(&mut node.wakers);
        }
        node.disown(&mut self.owners);

        let (mut failure, mut deferred, old_garbage) = (None, DropList::new(), self.garbage.len());
        if let Some(mut command) = node.command.take() {
            let race = command.footprint.take().and_then(|footprint| footprint.end());
            failure = settle_marks(&mut command, own.or_else(|| race.map(Failure::new)));
            command.dismantle(&mut self.garbage);
            deferred = std::mem::take(&mut command.deferred);
            if node.queue.is_some() && self.spares.len() < MOST_SPARES {
                self.spares.push(command);
            }
        }
        if let Some(queue) = node.queue {
            self.streams.queue(queue).note_end(id, failure.as_ref(), &mut deferred);
        }
        // The last copy of an unobserved failure prints it, so none is dropped here.
        if let Some(failure) = &failure {
            deferred.push(Box::new(failure.clone()));
        }
        if let Some(completion) = node.completion.take() {
            let outcome = Outcome { failure, timing };
            completion.outcome.set(outcome).expect("a node ends once");
            if completion.failure().is_some() {
                drop_or_defer(completion, &mut deferred);
            }
        }

        let awaited = node.on_release.is_some();
        for at in 0..node.successors.len() {
            let successor = self.nodes[id.index].successors[at];
            self.rouse |= self.node(successor).attention == Attention::Attended;
            self.satisfy(successor);
        }
        let left_garbage = self.garbage.len() > old_garbage;
        if deferred.is_empty() && !left_garbage {
            self.remove(id);
        } else {
            self.jobs.releases.push(Release { node: Some(id), deferred, left_garbage });
            if awaited {
                self.jobs.releases.hurry();
            }
        }
    }

    /// Takes `id` out of the `gates` count of its successors, and of theirs once that reaches zero.
    fn open_gate(&mut self, id: NodeId) {
        self.node(id).gates = 0;
        let mut opened = SmallVec::<[NodeId; 8]>::from_slice(&[id]);
        while let Some(id) = opened.pop() {
            for at in 0..self.node(id).successors.len() {
                let successor = self.node(id).successors[at];
                let node = &mut self.nodes[successor.index];
                node.gates -= 1;
                if node.gates == 0 {
                    opened.push(successor);
                    self.backlog.due.extend(node.is_overdue.then_some(successor));
                }
            }
        }
    }

    /// Forgets a node whose arguments have been dropped.
    pub fn released(&mut self, id: NodeId) {
        self.nodes[id.index].disown(&mut self.owners);
        self.remove(id);
        self.end_joins();
    }

    #[inline]
    fn remove(&mut self, id: NodeId) {
        if let Some(join) = self.nodes[id.index].on_release {
            self.satisfy(join);
        }
        self.nodes.remove(id.index);
        if self.nodes.is_empty() && self.nodes.capacity() > 1 << 14 {
            self.nodes = Slab::new();
        }
    }

    /// The completion of a join that ends once `id` has dropped its arguments.
    pub fn release_completion(&mut self, id: NodeId) -> Arc<Completion> {
        let node = self.get(id).map(|node| (node.on_release, node.stage));
        if let Some((Some(join), _)) = node {
            return self.completion(join);
        }
        let join = self.insert(Kind::Join, Attention::Background);
        let completion = self.completion(join);
        self.races.follow(join, id);
        match node {
            None => self.open(join, None),
            Some((_, stage)) => {
                // It stays unopened until `id` is removed.
                self.node(id).on_release = Some(join);
                self.node(join).predecessors.push(id);
                self.node(join).gates = 1;
                self.watch(id);
                if stage == Stage::Releasing {
                    self.jobs.releases.hurry();
                }
            }
        }
        completion
    }

    /// Drops a reference under the lock. If it is the last, a worker drops the value.
    pub fn discard<T: Send + 'static>(&mut self, reference: Arc<T>) {
        if let Some(last) = Arc::into_inner(reference) {
            let deferred: DropList = vec![Box::new(last)];
            self.jobs.releases.push(Release { node: None, deferred, left_garbage: false });
        }
    }
}

/// Works out how a command ended, and marks or clears what it could write. Conflicting commands
/// end in order, so the marks that it finds are exactly those of the commands before it.
#[inline]
fn settle_marks(command: &mut Command, own: Option<Failure>) -> Option<Failure> {
    let is_clean = own.is_none()
        && command.after.is_empty()
        && !command.accesses.iter().any(|access| access.storage.is_marked())
        && !matches!(command.work, Work::Stream(Action::Run(_)));
    if is_clean { None } else { settle_failures(command, own) }
}

#[inline(never)]
fn settle_failures(command: &mut Command, own: Option<Failure>) -> Option<Failure> {
    let inherited = match &mut command.work {
        Work::Stream(Action::Run(run)) => {
            return run.settle(own, &command.after, &mut command.deferred);
        }
        // A guard over marked data is refused, and so writes nothing.
        Work::Guard => None,
        _ => command.inherited_failure(),
    };
    mark(&command.accesses, inherited, own, &mut command.deferred)
}

/// The marks that are replaced go to `old`.
#[inline]
pub(super) fn mark(
    accesses: &[Access],
    inherited: Option<Failure>,
    own: Option<Failure>,
    old: &mut DropList,
) -> Option<Failure> {
    if let (Some(_), Some(consequence)) = (&inherited, &own) {
        // The kernel failed on input that was already bad, so its own failure is not printed.
        consequence.observe();
    }
    let failure = inherited.or(own);
    for access in accesses {
        if access.mode == Mode::Overwrite || (failure.is_some() && access.mode.writes()) {
            access.storage.mark(&access.region, failure.as_ref(), old);
        }
    }
    failure
}
