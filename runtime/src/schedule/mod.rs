//! The scheduler: orders commands, moves data, spreads failures and releases arguments.
//!
//! Buffers and events cross queues and devices, so there is one [`Agenda`] for the process.
//!
//! | Concern | Files |
//! |---|---|
//! | What is scheduled | `command`, `action`, `sink`, `sequence`, `storage` |
//! | Order | `agenda`, `node`, `ending`, `queues`, `stream` |
//! | Dependencies and transfers that follow from memory | `history`, `uses`, `copies` |
//! | The end of a borrow of users' memory | `loan` |
//! | Threads | `locked`, `workers`, `crew`, `wait`, `exit`, `sync` |
//! | Bounds on memory | `backlog`, `garbage` |
//! | Races between commands, on `check` | `races`, `footprint` |
//!
//! # Locking protocol
//!
//! Locks are taken in this order: `freeing` or a stream's `polling`, the agenda, a storage's state.
//!
//! 1. Under the agenda's lock there is no driver call, no user's code and no drop of a last
//!    reference. What has to be dropped goes to a worker as a release.
//! 2. A node is admitted in one critical section, with all of its edges, which point to nodes that
//!    were admitted before. So the agenda has no cycle, and every storage sees one order of commands.
//! 3. A node is ready when each predecessor has ended or is enqueued on the node's own stream.
//! 4. One thread at a time has a stream's turn, and enqueues with the agenda unlocked. Whoever makes a
//!    node ready tries to take the turn. If another has it, that one finds the node on its return.
//! 5. `polling` is held from `Stream::poll` until the agenda is locked. So a report never arrives
//!    after the ticket that it belongs to.
//! 6. Unlocking calls a worker if there is a job and none is on its way, and the ticker if anything
//!    is on a stream. So nothing is left for a thread that will not come.
//! 7. Progress needs only the ticker and the workers. Watching a stream, and the help of a blocked
//!    thread, just make it prompt.
//!
//! `model.rs` runs this code under shuttle.

mod action;
mod agenda;
mod backlog;
mod command;
mod copies;
mod crew;
mod ending;
mod exit;
mod footprint;
mod garbage;
mod history;
mod loan;
mod locked;
#[cfg(test)]
mod model;
mod node;
mod queues;
mod races;
mod sequence;
mod sink;
mod storage;
mod stream;
mod sync;
mod uses;
mod wait;
mod workers;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use crossbeam::utils::CachePadded;
use syclone_backends::{Report, Ticket, Timing};

pub(crate) use self::action::{Action, HostBytes, Launch, Transfer};
use self::agenda::Agenda;
use self::command::Outcome;
pub(crate) use self::command::{Access, Command, Completion, DropList, Mode, Work, drop_or_defer};
pub(crate) use self::exit::{Errand, GRACE};
pub(crate) use self::footprint::Footprint;
pub(crate) use self::garbage::{Garbage, reclaiming};
pub(crate) use self::loan::Tenure;
use self::locked::Locked;
use self::node::{Attention, Kind, NodeId};
pub(crate) use self::sequence::{MergedAccesses, Run, Sequence, Step};
pub(crate) use self::sink::Sink;
pub(crate) use self::storage::{Explicit, Owner, Replica, Storage, View, array_bytes};
pub(crate) use self::stream::{Stream, StreamOptions};
use self::sync::{Condvar, Mutex};
pub(crate) use self::wait::Permit;
use crate::error::{Result, contain_panic, refuse_forked_child};

/// How many ready nodes a user's thread enqueues before it leaves the rest to a worker.
const USERS_SHARE: usize = 32;

/// Polling a driver is slow, so only one submit in so many does it.
const POLL_INTERVAL: u64 = 64;

/// The timing of a command that had nothing to run.
const NO_TIME: Timing = Timing { start: Duration::ZERO, end: Duration::ZERO };

#[derive(Default)]
pub(crate) struct Scheduler {
    /// Padded, as every submit writes it while waiting threads read the fields below.
    agenda: CachePadded<Mutex<Agenda>>,
    /// Blocked users' threads sleep here.
    progress: Condvar,
    job_posted: Condvar,
    ticks_needed: Condvar,
    /// Held while garbage is freed.
    freeing: Mutex<()>,
    /// Whether `check` has ever been given a `Usm`. Until then [`Self::reveal`] skips the lock.
    seeks_races: AtomicBool,
}

/// What to do if another thread is polling the stream.
#[derive(Clone, Copy)]
enum Patience {
    Wait,
    Skip,
}

impl Scheduler {
    /// It fails in a forked child, which has the scheduler's locks and jobs but none of its threads.
    #[inline]
    pub fn global() -> Result<&'static Self> {
        static GLOBAL: LazyLock<Scheduler> = LazyLock::new(Scheduler::default);
        refuse_forked_child().map(|()| &*GLOBAL)
    }

    #[inline]
    fn lock(&'static self) -> Locked {
        Locked::new(self)
    }

    /// Adds a queue's command to the agenda. It waits only if the device is far behind.
    pub fn submit(&'static self, mut command: Box<Command>) -> Result<Arc<Completion>> {
        if command.footprint.is_some() {
            self.seeks_races.store(true, Relaxed);
        }
        let mut agenda = self.lock();
        agenda.refuse_after_exit()?;
        loan::admit(&command)?;
        // Exit waits for what a running host task submits. Another thread could submit for ever.
        if agenda.is_exiting && !agenda.owners.contains(&sync::current_thread()) {
            command.errand = None;
        }
        let id = agenda.insert(Kind::of(&command), Attention::Background);
        let completion = agenda.completion(id);
        command.after.iter().for_each(|event| agenda.depend(id, event.node));
        command.stream.iter().for_each(|queue| agenda.join_queue(id, queue));
        agenda.track(id, &command);
        agenda.backlog.add(id, &command);
        agenda.open(id, Some(command));
        let mut agenda = self.launch_ready(agenda, USERS_SHARE);
        let spare = agenda.spares.pop();
        self.settle_backlog(agenda);
        spare.into_iter().for_each(Command::keep_as_spare);
        Ok(completion)
    }

    /// How the command ended, if it has. The user can order later work after this, so the race
    /// detector is told.
    pub fn reveal<'a>(&'static self, completion: &'a Completion) -> Option<&'a Outcome> {
        let outcome = completion.outcome()?;
        self.free_bulk();
        if self.seeks_races.load(Relaxed) {
            self.lock().races.seen(completion.node);
        }
        Some(outcome)
    }

    /// What completes once the command's arguments have been dropped.
    pub fn released(&'static self, completion: &Completion) -> Arc<Completion> {
        self.lock().release_completion(completion.node)
    }

    fn launch_ready(&'static self, mut agenda: Locked, most: usize) -> Locked {
        for _ in 0..most {
            let claimed = if agenda.jobs.closed { None } else { agenda.claim_launch() };
            let Some((id, command)) = claimed else { break };
            drop(agenda);
            agenda = self.launch(id, command);
        }
        agenda
    }

    fn launch(&'static self, id: NodeId, mut command: Box<Command>) -> Locked {
        let Command { work: Work::Stream(action), stream: Some(stream), accesses, .. } =
            &mut *command
        else {
            unreachable!("only stream work is ready on a stream")
        };
        let stream_id = stream.id;
        if stream.driver.is_full() {
            let mut agenda = self.ask(stream, Patience::Wait);
            agenda.hold_back(stream_id, id, command);
            agenda.retire(stream_id);
            return agenda;
        }
        // SAFETY: the node is ready, so every conflicting command has ended or is on this stream.
        // It holds the command, and so its memory, until the stream has passed its last ticket.
        let enqueue = || unsafe { action.enqueue(stream, accesses) };
        let (enqueued, epilogues) = backlog::holding_turn(enqueue);
        let mut agenda = if !epilogues.is_empty() {
            sync::lock(&stream.polling).extend(epilogues);
            self.ask(stream, Patience::Wait)
        } else if stream.options.in_process || id.serial.is_multiple_of(POLL_INTERVAL) {
            self.ask(stream, Patience::Skip)
        } else {
            self.lock()
        };
        agenda.enqueued(stream_id, id, command, enqueued);
        agenda
    }

    /// Asks a stream how far it has come, and ends those nodes.
    fn poll(&'static self, stream: &Stream, patience: Patience) -> Locked {
        let mut agenda = self.ask(stream, patience);
        agenda.retire(stream.id);
        agenda
    }

    /// Records how far a stream has come. The caller must retire its nodes before it unlocks.
    #[inline]
    fn ask(&'static self, stream: &Stream, patience: Patience) -> Locked {
        let polling = match patience {
            Patience::Wait => Some(sync::lock(&stream.polling)),
            Patience::Skip => sync::try_lock(&stream.polling),
        };
        let Some(mut epilogues) = polling else { return self.lock() };
        let mut reports = Vec::<Report>::new();
        let ended: Ticket = stream.driver.poll(&mut reports);
        if let Some(track) = &stream.track {
            track.polled(ended, &reports);
        }
        while let Some((ticket, epilogue)) = epilogues.pop_front_if(|next| next.0 <= ended) {
            contain_panic(|| {
                if let fault @ Some(_) = epilogue() {
                    let index = reports.partition_point(|report| report.ticket <= ticket);
                    reports.insert(index, Report { ticket, fault, timing: None });
                }
            });
        }
        let mut agenda = self.lock();
        agenda.polled(stream.id, ended, reports);
        agenda
    }
}
