//! Buffers over memory that a user has lent. Once the loan has ended nothing may touch that memory,
//! whatever handles and commands are left.

use std::sync::Arc;

use super::Scheduler;
use super::action::Action;
use super::agenda::Agenda;
use super::command::{Access, Command, Work};
use super::node::{Kind, NodeId, Stage};
use super::storage::Storage;
use crate::error::{Error, Result};
use crate::failure::Failure;
use crate::profiler::Span;

/// Whose the host's copy of an array is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tenure {
    Owned,
    /// The user's, through a `&`.
    Shared,
    /// The user's, through a `&mut`.
    Exclusive,
    /// The user has it back.
    Returned,
}

/// Refuses a command that a loan does not allow. The agenda must be locked.
#[inline]
pub(super) fn admit(command: &Command) -> Result<()> {
    for access in &command.accesses {
        let message = match access.storage.tenure.load() {
            Tenure::Owned => continue,
            Tenure::Returned => "this buffer was lent by a `scope` that has ended",
            Tenure::Shared if access.mode.writes() => {
                "this buffer was lent through a `&`, and cannot be written: lend it as `&mut`"
            }
            // The end of the loan would have to wait for the task, which could be waiting for that end.
            _ if matches!(command.work, Work::Host(_)) => {
                "a host task cannot use a lent buffer: use the data itself after the `scope`"
            }
            _ => continue,
        };
        return Err(Error::invalid(message));
    }
    Ok(())
}

impl Agenda {
    /// Has each node that uses `storage` and is held back fail instead. It gives the nodes that may be using
    /// it already, none of which waits for another thread's guard or task.
    fn cancel_users(&mut self, storage: &Arc<Storage>, failure: &Failure) -> Vec<NodeId> {
        let mut started = Vec::new();
        for id in Vec::from_iter(self.all_pending().map(|(id, _)| id)) {
            let node = self.node(id);
            let is_user = |access: &Access| Arc::ptr_eq(&access.storage, storage);
            match &mut node.command {
                // It is being enqueued, so nothing shows what it uses.
                None if matches!(node.kind, Kind::Stream(_)) => started.push(id),
                Some(command) if command.accesses.iter().any(is_user) => {
                    if node.stage != Stage::Held {
                        started.push(id);
                        continue;
                    }
                    node.failure = Some(failure.clone());
                    if let Work::Stream(action) = &mut command.work {
                        command.deferred.push(Box::new(std::mem::replace(action, Action::Nothing)));
                    }
                }
                _ => {}
            }
        }
        started
    }
}

impl Scheduler {
    /// Waits for every use of a lent storage, and brings its contents to the host. `whole` covers and
    /// writes it. Even after an error, nothing touches the storage's memory again.
    ///
    /// # Errors
    /// The failure that marks it. `Deadlock` if a use waits for this thread, and is cancelled.
    pub fn end_loan(&'static self, whole: Access) -> Result<()> {
        let _span = Span::wait("wait for lent data");
        let (storage, mut command) = (Arc::clone(&whole.storage), Command::new(Work::Guard, None));
        command.accesses.push(whole);
        let agenda = self.lock();
        storage.tenure.store(Tenure::Returned);
        let error = match self.grant(agenda, command) {
            Ok((_, failure)) => return failure.map_or(Ok(()), |failure| Err(failure.observe())),
            Err(error) => error,
        };
        let failure = Failure::new(error);
        let mut agenda = self.lock();
        for id in agenda.cancel_users(&storage, &failure) {
            agenda = self.block(agenda, id, |agenda| !agenda.is_pending(id));
        }
        drop(agenda);
        Err(failure.observe())
    }
}
