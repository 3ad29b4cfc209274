//! The operations of a stream that have not been reported yet.
//!
//! An operation first *ends* in the driver, and *retires* once its failure slot has been read too.
//! Both happen in order.

use std::collections::VecDeque;
use std::sync::Arc;

use syclone_ir::Failure;

use super::append::Staged;
use super::recording::RunSlots;
use super::slots::{Batch, Slot};
use super::{Queue, Work};
use crate::{Fault, Report, Result, Ticket, Timing};

/// What an operation's commands use, beside what the caller keeps alive.
#[derive(Default)]
pub(super) struct Held {
    pub(super) slot: Option<Slot>,
    pub(super) run: Option<RunSlots>,
    pub(super) staged: Staged,
}

/// One operation, or all those of a recording.
struct Entry {
    last: Ticket,
    work: Arc<dyn Work>,
    held: Held,
    fault: Option<Fault>,
    timing: Option<Timing>,
}

impl Entry {
    /// Records the first fault. The failure slot is then not read, and is cleared before its reuse.
    fn fail(&mut self, fault: Fault) {
        self.fault.get_or_insert(fault);
        if let Some(slot) = self.held.slot.take() {
            slot.spoil();
        }
    }

    fn settle(&mut self, failure: Option<Failure>) {
        match failure {
            Some(failure) => self.fail(Fault::Check(failure)),
            None => self.held.slot = None,
        }
    }
}

pub(super) struct Pending {
    entries: VecDeque<Entry>,
    /// How many of the first entries have ended.
    ended: usize,
    retired: Ticket,
    reports: Vec<Report>,
    profiling: bool,
    batch: Option<Batch>,
    /// Fetches slots, so that they do not wait behind later operations.
    reader: Option<Box<dyn Queue>>,
}

impl Pending {
    pub(super) fn new(profiling: bool) -> Self {
        Self {
            entries: VecDeque::new(),
            ended: 0,
            retired: Ticket::default(),
            reports: Vec::new(),
            profiling,
            batch: None,
            reader: None,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn retired(&self) -> Ticket {
        self.retired
    }

    pub(super) fn latest(&self) -> Ticket {
        self.entries.back().map_or(self.retired, |entry| entry.last)
    }

    pub(super) fn take_reports(&mut self, reports: &mut Vec<Report>) {
        reports.append(&mut self.reports);
    }

    /// Whether [`set_reader`](Self::set_reader) has been called.
    pub(super) fn has_reader(&self) -> bool {
        self.reader.is_some()
    }

    /// Gives the queue that slots outside host memory need.
    pub(super) fn set_reader(&mut self, reader: Box<dyn Queue>) {
        self.reader = Some(reader);
    }

    /// Adds some operations. `appended` is an error if only part of them reached the driver.
    #[inline]
    pub(super) fn push(
        &mut self,
        operations: u64,
        work: Arc<dyn Work>,
        held: Held,
        appended: Result<()>,
    ) -> Ticket {
        let (last, fault) =
            (Ticket(self.latest().0 + operations), appended.err().map(Fault::Driver));
        self.entries.push_back(Entry { last, work, held, fault, timing: None });
        last
    }

    /// The entry that has `ticket`, unless that has retired.
    fn index_of(&self, ticket: Ticket) -> Option<usize> {
        let ticket = ticket.min(self.latest());
        (ticket > self.retired).then(|| self.entries.partition_point(|entry| entry.last < ticket))
    }

    /// The commands of `ticket`, unless they are known to have ended.
    pub(super) fn work_of(&self, ticket: Ticket) -> Option<Arc<dyn Work>> {
        let index = self.index_of(ticket).filter(|&index| index >= self.ended)?;
        Some(Arc::clone(&self.entries[index].work))
    }

    /// What to wait for, after [`advance`](Self::advance), before `ticket` can retire.
    pub(super) fn obstacle(&self, ticket: Ticket) -> Option<Arc<dyn Work>> {
        let index = self.index_of(ticket)?;
        let entry = match &self.batch {
            Some(batch) if index < self.ended => return Some(Arc::clone(&batch.work)),
            // One sleep usually covers all the earlier entries, but a driver may end a failed
            // command ahead of them.
            _ if self.entries[index].work.ended().is_none() => &self.entries[index],
            _ => &self.entries[self.ended.min(index)],
        };
        Some(Arc::clone(&entry.work))
    }

    /// Retires what can be, without waiting.
    pub(super) fn advance(&mut self) {
        self.note_ended();
        while self.ended > 0 && (self.entries[0].held.slot.is_none() || self.fetch_slots()) {
            let Entry { last, held, fault, timing, .. } = &self.entries[0];
            let tickets = (self.retired.0 + 1..=last.0).map(Ticket);
            if fault.is_some() || timing.is_some() {
                let report = |ticket| Report { ticket, fault: fault.clone(), timing: *timing };
                self.reports.extend(tickets.map(report));
            } else if let Some(run) = &held.run {
                // SAFETY: it has ended, and with no fault.
                self.reports.extend(unsafe { run.failures() }.map(|(position, failure)| Report {
                    ticket: Ticket(self.retired.0 + 1 + position),
                    fault: Some(Fault::Check(failure)),
                    timing: None,
                }));
            }
            (self.retired, self.ended) = (*last, self.ended - 1);
            self.entries.pop_front();
        }
    }

    fn note_ended(&mut self) {
        for entry in self.entries.range_mut(self.ended..) {
            let Some(mut outcome) = entry.work.ended() else { break };
            self.ended += 1;
            if self.profiling && outcome.is_ok() {
                outcome = entry.work.timing().map(|timing| entry.timing = Some(timing));
            }
            if let Some(fault) = entry.fault.take().or(outcome.err().map(Fault::Driver)) {
                entry.fail(fault);
            }
            // SAFETY: the launch has just been seen to end.
            let seen = entry.held.slot.as_ref().and_then(|slot| unsafe { slot.read_in_place() });
            if let Some(failure) = seen {
                entry.settle(failure);
            }
        }
    }

    /// Starts or polls the transfer of the first entry's slot. It is false while that is under way.
    fn fetch_slots(&mut self) -> bool {
        if self.batch.is_none() {
            let mut slots = self.entries.range(..self.ended).filter_map(|e| e.held.slot.as_ref());
            let (Some(first), Some(reader)) = (slots.next(), &mut self.reader) else { return true };
            let last = slots.take_while(|slot| first.shares_page_with(slot)).last();
            // SAFETY: these entries have ended, and the reader is a sibling of their queue.
            match unsafe { Batch::fetch(&mut **reader, first, last.unwrap_or(first)) } {
                Ok(batch) => self.batch = Some(batch),
                Err(error) => self.entries[0].fail(Fault::Driver(error)),
            }
        }
        let Some(batch) = &self.batch else { return true };
        let Some(outcome) = batch.ended() else { return false };
        for entry in self.entries.range_mut(..self.ended) {
            match (entry.held.slot.as_ref().and_then(|slot| batch.read(slot)), &outcome) {
                (Some(failure), Ok(())) => entry.settle(failure),
                (Some(_), Err(error)) => entry.fail(Fault::Driver(error.clone())),
                (None, _) => {}
            }
        }
        self.batch = None;
        true
    }
}
