//! Keeps a program that never waits from queueing work, and so memory, without end.
//!
//! The commands of each device are grouped into *windows* of a fixed weight. The submit that fills a
//! window waits for the window before it, so the device still has a whole one to work on. It skips the
//! commands that wait for users' code, since that code may be waiting for the submitter. Those are
//! *overdue*, and the first submit after that code has ended waits for them.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::command::Command;
use super::node::NodeId;
use super::{Locked, Scheduler};
use crate::profiler::Span;

/// Weights are in bytes of memory that only pending commands hold.
const WINDOW: usize = 64 << 20;

/// The least weight of a command, which bounds their number. A longer window would gain no speed.
pub(super) const COMMAND: usize = WINDOW / 4096;

/// What values of unknown size, such as those of `keep_alive`, are taken to weigh.
pub(super) const USERS_VALUES: usize = WINDOW / 512;

/// Bytes that have been left to each device's pending commands since its last submit. Any more devices
/// than this share an account.
static ORPHANED: [AtomicUsize; 64] = [const { AtomicUsize::new(0) }; 64];

thread_local! {
    static TURNS_HELD: Cell<usize> = const { Cell::new(0) };
}

/// Counts memory whose last handle is gone, while commands of the device with that `account` still use it.
pub(crate) fn note_orphaned(account: usize, bytes: usize) {
    ORPHANED[account].fetch_add(bytes.min(WINDOW), Relaxed);
}

/// Runs code that has a stream's turn. A native command may submit from there, and that submit
/// must not wait for the backlog, since the stream cannot advance until the turn is returned.
#[inline(always)]
pub(super) fn holding_turn<R>(code: impl FnOnce() -> R) -> R {
    TURNS_HELD.set(TURNS_HELD.get() + 1);
    let result = code();
    TURNS_HELD.set(TURNS_HELD.get() - 1);
    result
}

#[derive(Default)]
pub(super) struct Backlog {
    devices: Vec<Windows>,
    /// Commands for the next submit to wait for, oldest first.
    pub due: Vec<NodeId>,
}

#[derive(Default)]
struct Windows {
    device: usize,
    weight: usize,
    filling: Vec<NodeId>,
    filled: Vec<NodeId>,
}

impl Backlog {
    /// Adds a command. If that fills a window, the one before is due.
    #[inline]
    pub fn add(&mut self, id: NodeId, command: &Command) {
        let device = command.stream.as_ref().map_or(0, |stream| stream.options.device);
        let known = self.devices.iter().position(|windows| windows.device == device);
        let at = known.unwrap_or_else(|| {
            self.devices.push(Windows { device, ..Windows::default() });
            self.devices.len() - 1
        });
        let Windows { weight, filling, filled, .. } = &mut self.devices[at];
        let account = at % ORPHANED.len();
        command.accesses.iter().for_each(|access| access.storage.account.store(account, Relaxed));
        let orphaned = &ORPHANED[account];
        let orphaned = if orphaned.load(Relaxed) == 0 { 0 } else { orphaned.swap(0, Relaxed) };
        *weight += COMMAND + command.own_bytes.min(WINDOW) + orphaned.min(WINDOW);
        filling.push(id);
        if *weight >= WINDOW {
            *weight = 0;
            self.due.append(filled);
            std::mem::swap(filled, filling);
        }
    }
}

impl Scheduler {
    /// Unlocks the agenda, and first waits for what is due.
    #[inline]
    pub(super) fn settle_backlog(&'static self, mut agenda: Locked) {
        if agenda.backlog.due.is_empty() {
            return;
        }
        let due = std::mem::take(&mut agenda.backlog.due);
        for &id in &due {
            if agenda.is_pending(id) {
                agenda.node(id).is_overdue = true;
            }
        }
        self.catch_up(agenda, due);
    }

    /// Waits for those of the commands that the devices alone will end, and frees the memory that they leave.
    #[cold]
    pub(super) fn catch_up(&'static self, mut agenda: Locked, commands: Vec<NodeId>) {
        let _span = Span::wait("wait for the backlog");
        let may_wait = TURNS_HELD.get() == 0;
        // The newest first: one wait on its stream usually covers all the others.
        for id in commands.into_iter().rev().filter(|_| may_wait) {
            if agenda.pending(id).is_some_and(|node| node.gates == 0) {
                agenda = self.block(agenda, id, |agenda| !agenda.is_pending(id));
            }
        }
        let has_garbage = agenda.garbage.len() > 0;
        drop(agenda);
        if has_garbage {
            self.free_garbage();
        }
    }
}
