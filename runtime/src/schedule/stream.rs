//! A back end's in-order stream, with the nodes that are on it or about to be.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::sync::{Arc, Weak};
use std::time::Instant;

use slab::Slab;
use syclone_backends::{self as backends, Report, Ticket, Timing, is_forked_child};

use super::Scheduler;
use super::action::Enqueued;
use super::agenda::Agenda;
use super::command::{Command, Work};
use super::node::{Attention, Kind, NodeId, Stage};
use super::queues::QueueState;
use super::sink::Epilogue;
use super::sync::Mutex;
use crate::failure::Failure;
use crate::profiler::Track;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct StreamId(usize);

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct StreamOptions {
    pub in_order: bool,
    pub profiling: bool,
    /// The stream is this process's own threads: polling is cheap, and an operation may end inside
    /// `enqueue`.
    pub in_process: bool,
    /// The same for all streams of one device.
    pub device: usize,
}

/// Every command on a stream holds it, so it is dropped only when it is idle.
pub(crate) struct Stream {
    pub(super) id: StreamId,
    pub(super) driver: Arc<dyn backends::Stream>,
    pub options: StreamOptions,
    /// Held from polling the driver until the agenda is locked, so that answers arrive in order. It
    /// guards the epilogues that wait for their tickets.
    pub(super) polling: Mutex<VecDeque<(Ticket, Epilogue)>>,
    /// What the timings of host tasks count from.
    pub(super) origin: Instant,
    pub(super) track: Option<Track>,
    scheduler: &'static Scheduler,
}

impl Stream {
    pub fn new(
        scheduler: &'static Scheduler,
        driver: Arc<dyn backends::Stream>,
        options: StreamOptions,
        track: Option<Track>,
    ) -> Arc<Self> {
        Arc::new_cyclic(|stream| {
            let state = StreamState { stream: stream.clone(), options, ..StreamState::default() };
            let id = StreamId(scheduler.lock().streams.states.insert(state));
            let polling = Mutex::new(VecDeque::new());
            Self { id, driver, options, polling, origin: Instant::now(), track, scheduler }
        })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if is_forked_child() {
            // Dropping the stream would wait for threads of the parent.
            return std::mem::forget(Arc::clone(&self.driver));
        }
        let mut agenda = self.scheduler.lock();
        agenda.races.forget_queue(self.id);
        let state = agenda.streams.states.remove(self.id.0);
        // The state may hold an unobserved failure, which prints when it is dropped.
        drop(agenda);
        drop(state);
    }
}

#[derive(Default)]
struct StreamState {
    stream: Weak<Stream>,
    options: StreamOptions,
    ready: VecDeque<NodeId>,
    turn: Turn,
    enqueued: VecDeque<(Ticket, NodeId)>,
    last_ticket: Ticket,
    /// The latest ticket that a poll has shown to have ended.
    ended: Ticket,
    /// For tickets up to `ended`, whose nodes may not be in `enqueued` yet.
    reports: VecDeque<Report>,
    /// Tickets whose end a worker should see at once, and whether one has that job.
    urgent: BinaryHeap<Reverse<Ticket>>,
    watched: bool,
    queue: QueueState,
}

/// One thread at a time enqueues on a stream, so that `enqueued` is in the stream's order.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Turn {
    /// Nothing is ready.
    #[default]
    Idle,
    /// The stream is in `Streams::launchable`.
    Offered,
    Taken,
    /// The driver's queue is full, until a node ends.
    Full,
}

#[derive(Default)]
pub(super) struct Streams {
    states: Slab<StreamState>,
    launchable: VecDeque<StreamId>,
    to_watch: VecDeque<Weak<Stream>>,
    /// Nodes on all streams.
    enqueued: usize,
}

impl Streams {
    #[inline]
    fn state(&mut self, stream: StreamId) -> &mut StreamState {
        &mut self.states[stream.0]
    }

    /// The state of the queue that submits to the stream.
    #[inline]
    pub fn queue(&mut self, stream: StreamId) -> &mut QueueState {
        &mut self.state(stream).queue
    }

    pub fn handle(&self, stream: StreamId) -> Option<Arc<Stream>> {
        self.states[stream.0].stream.upgrade()
    }

    #[inline]
    pub fn push_ready(&mut self, stream: StreamId, node: NodeId) {
        let state = self.state(stream);
        state.ready.push_back(node);
        if state.turn == Turn::Idle {
            self.offer(stream);
        }
    }

    #[inline]
    fn offer(&mut self, stream: StreamId) {
        let state = &mut self.states[stream.0];
        state.turn = if state.ready.is_empty() { Turn::Idle } else { Turn::Offered };
        if state.turn == Turn::Offered {
            self.launchable.push_back(stream);
        }
    }

    pub fn watch(&mut self, stream: StreamId, ticket: Ticket) {
        let state = &mut self.states[stream.0];
        if state.urgent.peek() != Some(&Reverse(ticket)) {
            state.urgent.push(Reverse(ticket));
        }
        if !std::mem::replace(&mut state.watched, true) {
            self.to_watch.push_back(state.stream.clone());
        }
    }

    pub fn claim_watch(&mut self) -> Option<Arc<Stream>> {
        std::iter::from_fn(|| self.to_watch.pop_front()).find_map(|stream| stream.upgrade())
    }

    /// What the stream's watcher waits for next. With `None`, its job is over.
    pub fn next_urgent(&mut self, stream: StreamId) -> Option<Ticket> {
        let state = self.state(stream);
        let next = state.urgent.peek().map(|ticket| ticket.0);
        state.watched = next.is_some();
        next
    }

    #[inline]
    pub fn has_jobs(&self) -> bool {
        !self.launchable.is_empty() || !self.to_watch.is_empty()
    }

    pub fn any_enqueued(&self) -> bool {
        self.enqueued > 0
    }

    pub fn busy(&self) -> Vec<Arc<Stream>> {
        let busy = self.states.iter().filter(|(_, state)| !state.enqueued.is_empty());
        busy.filter_map(|(_, state)| state.stream.upgrade()).collect()
    }
}

impl Agenda {
    /// Takes a stream's turn and its next ready command. The caller must return both, through
    /// [`enqueued`](Self::enqueued) or [`hold_back`](Self::hold_back).
    #[inline]
    pub fn claim_launch(&mut self) -> Option<(NodeId, Box<Command>)> {
        let stream = self.streams.launchable.pop_front()?;
        let state = self.streams.state(stream);
        state.turn = Turn::Taken;
        let id = state.ready.pop_front()?;
        Some((id, self.node(id).command.take()?))
    }

    /// Puts a claimed node back, as its stream is full.
    pub fn hold_back(&mut self, stream: StreamId, id: NodeId, command: Box<Command>) {
        self.node(id).command = Some(command);
        let state = self.streams.state(stream);
        state.ready.push_front(id);
        // Refilling from half full takes few wake-ups, and never lets the device run dry.
        match state.enqueued.get(state.enqueued.len() / 2) {
            Some(&(ticket, _)) => {
                state.turn = Turn::Full;
                self.streams.watch(stream, ticket);
            }
            None => self.streams.offer(stream),
        }
    }

    /// Records that a claimed node is on its stream. A node that got no ticket takes that of the
    /// node before it, so that a stream's nodes always end in order.
    pub fn enqueued(
        &mut self,
        stream: StreamId,
        id: NodeId,
        command: Box<Command>,
        result: Enqueued,
    ) {
        let state = self.streams.state(stream);
        let ticket = result.last.unwrap_or(state.last_ticket);
        let ended = ticket <= state.ended;
        state.last_ticket = ticket;
        state.enqueued.push_back((ticket, id));
        self.streams.enqueued += 1;

        let node = self.node(id);
        (node.stage, node.command) = (Stage::Enqueued(ticket), Some(command));
        if let Some(error) = result.error {
            node.failure = Some(Failure::new(error));
        }
        let mut urgent = !node.wakers.is_empty() || node.on_release.is_some();
        let (attention, followed) = (node.attention, !node.successors.is_empty());
        self.rouse |= attention == Attention::Attended;
        urgent |= followed && self.free_successors_on(stream, id);
        if urgent && !ended {
            self.streams.watch(stream, ticket);
        }
        self.streams.offer(stream);
        self.retire(stream);
    }

    /// Satisfies the successors that the stream will order, and tells whether any other needs a watch.
    fn free_successors_on(&mut self, stream: StreamId, id: NodeId) -> bool {
        let (mut successors, mut urgent) = (std::mem::take(&mut self.node(id).successors), false);
        successors.retain(|&mut successor| {
            let node = self.node(successor);
            let (same_stream, attention) = (node.kind == Kind::Stream(stream), node.attention);
            self.rouse |= attention == Attention::Attended;
            urgent |= !same_stream && attention == Attention::Background;
            if same_stream {
                self.satisfy(successor);
            }
            !same_stream
        });
        self.node(id).successors = successors;
        urgent
    }

    /// Records a stream's answer to `poll`. [`retire`](Self::retire) acts on it.
    #[inline]
    pub fn polled(&mut self, stream: StreamId, ended: Ticket, reports: Vec<Report>) {
        let state = self.streams.state(stream);
        state.ended = state.ended.max(ended);
        if !reports.is_empty() {
            state.reports.extend(reports);
        }
        while state.urgent.peek().is_some_and(|ticket| ticket.0 <= ended) {
            state.urgent.pop();
        }
    }

    /// Ends the nodes that the stream has passed.
    pub fn retire(&mut self, stream: StreamId) {
        loop {
            let state = self.streams.state(stream);
            let ended = state.ended;
            let Some((ticket, id)) = state.enqueued.pop_front_if(|next| next.0 <= ended) else {
                return;
            };
            let mut timing = state.options.profiling.then_some(None::<Timing>);
            let mut faults = Vec::new();
            while let Some(report) = state.reports.pop_front_if(|next| next.ticket <= ticket) {
                faults.extend(report.fault.map(|fault| (ticket.0 - report.ticket.0, fault)));
                if let (Some(whole), Some(part)) = (&mut timing, report.timing) {
                    *whole = Some(Timing { start: whole.unwrap_or(part).start, end: part.end });
                }
            }
            if state.turn == Turn::Full {
                self.streams.offer(stream);
            }
            self.streams.enqueued -= 1;

            let node = self.node(id);
            let mut failure = node.failure.take();
            if failure.is_none()
                && !faults.is_empty()
                && let Some(Command { work: Work::Stream(action), .. }) =
                    node.command.as_deref_mut()
            {
                failure = action.take_faults(faults);
            }
            self.end(id, failure, timing.map(|timing| timing.unwrap_or(super::NO_TIME)));
        }
    }
}
