//! The guard of the agenda's lock. Unlocking it wakes or starts the threads that the changes need.

use std::ops::{Deref, DerefMut};
use std::task::Waker;

use super::Scheduler;
use super::agenda::Agenda;
use super::sync::{self, Condvar, MutexGuard};
use super::workers::Call;
use crate::error::contain_panic;

pub(super) struct Locked {
    scheduler: &'static Scheduler,
    /// Absent only while it is being unlocked.
    agenda: Option<MutexGuard<'static, Agenda>>,
}

/// The wake-ups that are due. They are made after unlocking, since a waker is users' code.
struct Calls {
    worker: Option<Call>,
    ticker: Option<Call>,
    sleepers: bool,
    wakers: Vec<Waker>,
}

impl Calls {
    #[inline]
    fn take(agenda: &mut Agenda) -> Option<Self> {
        let (worker, ticker) = (agenda.call_worker(), agenda.call_ticker());
        let sleepers = std::mem::take(&mut agenda.rouse) && agenda.sleepers > 0;
        (worker.is_some() || ticker.is_some() || sleepers || !agenda.wakers.is_empty())
            .then(|| Self { worker, ticker, sleepers, wakers: std::mem::take(&mut agenda.wakers) })
    }

    #[cold]
    fn make(self, scheduler: &'static Scheduler) {
        match self.worker {
            Some(Call::Wake) => {
                scheduler.job_posted.notify_one();
            }
            Some(Call::Spawn) => scheduler.spawn_worker(),
            None => {}
        }
        match self.ticker {
            Some(Call::Wake) => {
                scheduler.ticks_needed.notify_one();
            }
            Some(Call::Spawn) => scheduler.spawn_ticker(),
            None => {}
        }
        if self.sleepers {
            scheduler.progress.notify_all();
        }
        self.wakers.into_iter().for_each(|waker| contain_panic(|| waker.wake()));
    }
}

impl Locked {
    #[inline]
    pub fn new(scheduler: &'static Scheduler) -> Self {
        Self { scheduler, agenda: Some(sync::lock(&scheduler.agenda)) }
    }

    /// Runs `before`, sleeps on the condition variable, and runs `after`. If other threads are due to
    /// be woken, it does only that. Either way the agenda has been unlocked, so check it again.
    pub fn sleep(mut self, on: &Condvar, before: fn(&mut Agenda), after: fn(&mut Agenda)) -> Self {
        let scheduler = self.scheduler;
        let mut agenda = self.agenda.take().expect("the agenda is locked");
        if let Some(calls) = Calls::take(&mut agenda) {
            drop(agenda);
            calls.make(scheduler);
            return scheduler.lock();
        }
        before(&mut agenda);
        agenda = sync::wait(on, agenda);
        after(&mut agenda);
        Self { scheduler, agenda: Some(agenda) }
    }
}

impl Drop for Locked {
    #[inline]
    fn drop(&mut self) {
        if let Some(calls) = self.agenda.take().and_then(|mut agenda| Calls::take(&mut agenda)) {
            calls.make(self.scheduler);
        }
    }
}

impl Deref for Locked {
    type Target = Agenda;

    #[inline]
    fn deref(&self) -> &Agenda {
        self.agenda.as_ref().expect("the agenda is locked")
    }
}

impl DerefMut for Locked {
    #[inline]
    fn deref_mut(&mut self) -> &mut Agenda {
        self.agenda.as_mut().expect("the agenda is locked")
    }
}
