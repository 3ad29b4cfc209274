//! Blocking calls, and the detection of those that could never return.

use std::task::Waker;

use rustc_hash::FxHashSet;
use syclone_backends::{Ticket, is_forked_child};

use super::agenda::Agenda;
use super::command::{Access, Command, Completion, Work};
use super::node::{Attention, Kind, Node, NodeId, Stage};
use super::stream::{Stream, StreamId};
use super::sync::{self, ThreadId};
use super::{Locked, Patience, Scheduler, USERS_SHARE};
use crate::error::{Error, ErrorKind, Result};
use crate::failure::Failure;
use crate::profiler::Span;

/// The host's right to access a region. Conflicting commands wait until it is dropped.
pub(crate) struct Permit {
    scheduler: &'static Scheduler,
    node: NodeId,
    /// Set it if a write failed half way, so that the region is marked.
    pub failure: Option<Failure>,
}

impl Drop for Permit {
    fn drop(&mut self) {
        if is_forked_child() {
            return;
        }
        let mut agenda = self.scheduler.lock();
        agenda.end(self.node, self.failure.take(), None);
        drop(self.scheduler.launch_ready(agenda, USERS_SHARE));
    }
}

impl Agenda {
    /// Refuses to let `thread` wait for `targets` if they wait for it, through any number of
    /// commands and other threads. Only a new wait can close such a cycle, so none is missed.
    fn refuse_deadlock(&self, thread: ThreadId, mut targets: Vec<NodeId>) -> Result<()> {
        let mut seen = FxHashSet::default();
        while let Some(id) = targets.pop() {
            // An ended command holds up only those who wait for its release.
            let matters = |node: &&Node| {
                node.stage != Stage::Releasing
                    || node.on_release.is_some_and(|join| seen.contains(&join))
            };
            let Some(node) = self.get(id).filter(matters).filter(|_| seen.insert(id)) else {
                continue;
            };
            targets.extend(&node.predecessors);
            if node.owner == Some(thread) {
                let (holder, cure) = match node.kind {
                    _ if node.stage == Stage::Releasing => {
                        ("the destructor that makes it", "Do not wait there")
                    }
                    Kind::Guard => ("a guard that this thread holds", "Drop the guard first"),
                    _ => (
                        "the host task that makes it",
                        "Pass the task an accessor, or a shared `&Usm`",
                    ),
                };
                let message = format!("this call would wait for ever, behind {holder}. {cure}");
                return Err(Error::new(ErrorKind::Deadlock, message));
            }
            let awaited = self.blocked.iter().filter(|(owner, _)| Some(*owner) == node.owner);
            targets.extend(awaited.map(|&(_, awaited)| awaited));
        }
        Ok(())
    }

    /// The ticket of `id`, or of a predecessor that is at most `depth` edges away.
    fn nearby_ticket(&mut self, id: NodeId, depth: u32) -> Option<(StreamId, Ticket)> {
        let node = self.pending(id)?;
        if let (Kind::Stream(stream), Stage::Enqueued(ticket)) = (node.kind, node.stage) {
            return Some((stream, ticket));
        }
        let holds_up = |node: &Node| node.stage != Stage::Releasing || node.on_release == Some(id);
        while self
            .get(id)?
            .predecessors
            .last()
            .is_some_and(|&last| !self.get(last).is_some_and(holds_up))
        {
            self.node(id).predecessors.pop();
        }
        let (count, depth) = (self.node(id).predecessors.len(), depth.checked_sub(1)?);
        (count.saturating_sub(3)..count).rev().find_map(|at| {
            let predecessor = self.node(id).predecessors[at];
            self.nearby_ticket(predecessor, depth)
        })
    }
}

impl Scheduler {
    /// Blocks until `reached`. It waits on the stream of `id` or of a predecessor, and on `host` that
    /// means running kernels. If neither is on a stream, it sleeps until one of them changes stage.
    pub(super) fn block(
        &'static self,
        mut agenda: Locked,
        id: NodeId,
        reached: impl Fn(&Agenda) -> bool,
    ) -> Locked {
        let thread = sync::current_thread();
        let owner = agenda.owners.contains(&thread);
        if owner {
            agenda.blocked.push((thread, id));
        }
        loop {
            agenda = self.launch_ready(agenda, USERS_SHARE);
            if reached(&agenda) {
                break;
            }
            agenda.node(id).attention = Attention::Attended;
            let nearby = agenda.nearby_ticket(id, 4);
            match nearby.and_then(|(stream, ticket)| Some((agenda.streams.handle(stream)?, ticket)))
            {
                Some((stream, ticket)) => {
                    drop(agenda);
                    stream.driver.wait(ticket);
                    agenda = self.poll(&stream, Patience::Wait);
                    agenda.discard(stream);
                }
                None => {
                    agenda = agenda.sleep(&self.progress, |g| g.sleepers += 1, |g| g.sleepers -= 1)
                }
            }
        }
        if owner {
            agenda.blocked.retain(|&entry| entry != (thread, id));
        }
        agenda
    }

    fn wait_for(&'static self, agenda: Locked, id: NodeId) -> Result<Locked> {
        let thread = sync::current_thread();
        if agenda.owners.contains(&thread) {
            agenda.refuse_deadlock(thread, vec![id])?;
        }
        agenda.refuse_after_exit()?;
        Ok(self.block(agenda, id, |agenda| !agenda.is_pending(id)))
    }

    /// Waits until the command has ended. It fails only if that could never happen.
    pub fn wait(&'static self, completion: &Completion) -> Result<()> {
        if completion.outcome().is_none() {
            let _span = Span::wait("wait for an event");
            drop(self.wait_for(self.lock(), completion.node)?);
        }
        Ok(())
    }

    /// Waits for the commands submitted so far, and returns the first failure since the last call.
    pub fn wait_for_queue(&'static self, queue: &Stream) -> Result<()> {
        let _span = Span::wait("wait for a queue");
        let mut agenda = self.lock();
        // The newest first: one wait on its stream usually covers all the others.
        if let Some(newest) = agenda.streams.queue(queue.id).newest() {
            agenda = self.wait_for(agenda, newest)?;
            while let Some(oldest) = agenda.oldest(queue.id).filter(|&oldest| oldest < newest) {
                agenda = self.wait_for(agenda, oldest)?;
            }
        }
        agenda.races.seen_queue(queue.id);
        let failure = agenda.streams.queue(queue.id).take_failure();
        drop(agenda);
        self.free_bulk();
        failure.map_or(Ok(()), |failure| Err(failure.observe()))
    }

    /// Waits until the host may make `access`, and its data is there.
    pub fn acquire(&'static self, access: Access) -> Result<Permit> {
        let _span = Span::wait("wait for data");
        let mut command = Command::new(Work::Guard, None);
        command.accesses.push(access);
        let agenda = self.lock();
        super::loan::admit(&command)?;
        let (permit, failure) = self.grant(agenda, command)?;
        failure.map_or(Ok(permit), |failure| Err(failure.observe()))
    }

    /// Waits for a guard's turn, and also gives the failure that marks its data.
    pub(super) fn grant(
        &'static self,
        mut agenda: Locked,
        command: Box<Command>,
    ) -> Result<(Permit, Option<Failure>)> {
        let thread = sync::current_thread();
        // Checked first, so that a refused guard leaves no trace.
        if agenda.owners.contains(&thread) {
            let access = &command.accesses[0];
            let conflicts = access.storage.state().history.conflicts_of_guard(access);
            agenda.refuse_deadlock(thread, conflicts)?;
        }
        let id = agenda.insert(Kind::Guard, Attention::Attended);
        agenda.own(id, thread);
        agenda.track(id, &command);
        agenda.open(id, Some(command));

        let granted =
            |agenda: &Agenda| agenda.get(id).is_some_and(|node| node.stage == Stage::Active);
        if !granted(&agenda) {
            agenda.refuse_after_exit()?;
        }
        let mut agenda = self.block(agenda, id, granted);
        agenda.races.seen(id);
        let node = agenda.node(id);
        let failure = node.failure.take().or_else(|| node.command.as_ref()?.inherited_failure());
        drop(agenda);
        self.free_bulk();
        Ok((Permit { scheduler: self, node: id, failure: None }, failure))
    }

    /// Runs a command that belongs to no queue, and that a [`Permit`] of the caller's orders.
    pub fn run_alone(&'static self, command: Box<Command>) -> Option<Failure> {
        let _span = Span::wait("wait for a transfer");
        let mut agenda = self.lock();
        let id = agenda.insert(Kind::of(&command), Attention::Attended);
        let completion = agenda.completion(id);
        agenda.open(id, Some(command));
        drop(self.block(agenda, id, |agenda| !agenda.is_pending(id)));
        completion.failure().cloned()
    }

    /// Looks at the streams that the command needs, without waiting. If it has not ended, `waker`
    /// is woken when it does.
    pub fn refresh(&'static self, completion: &Completion, mut waker: Option<Waker>) {
        let (mut agenda, id) = (self.lock(), completion.node);
        if let Some(stream) =
            agenda.nearby_ticket(id, 0).and_then(|(stream, _)| agenda.streams.handle(stream))
        {
            drop(agenda);
            agenda = self.poll(&stream, Patience::Skip);
            agenda.discard(stream);
        }
        if let Some(node) = agenda.pending(id)
            && let Some(waker) =
                waker.take_if(|new| !node.wakers.iter().any(|old| old.will_wake(new)))
        {
            agenda.node(id).wakers.push(waker);
            agenda.watch(id);
        }
    }
}
