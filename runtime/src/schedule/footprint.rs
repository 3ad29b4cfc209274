//! The bytes of `Usm` memory that one command on `check` touched, and the conflicts between two.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use syclone_lang::native::AccessKind;

use super::action::Action;
use super::command::Access;
use super::storage::Storage;
use crate::error::{Error, ErrorKind};

pub(crate) struct Footprint {
    /// The command, for people.
    title: String,
    /// One for each of the command's accesses. A buffer has none.
    traces: Vec<Option<Trace>>,
    /// Commands that nothing orders against this one. Absent once it has ended.
    rivals: Mutex<Option<Vec<Arc<Self>>>>,
    /// The host may have seen it end.
    seen: AtomicBool,
}

struct Trace {
    storage: Weak<Storage>,
    element_size: usize,
    /// A bit for each byte, for each [`Touch`]. The sets grow as needed.
    touched: Mutex<[Vec<u64>; 4]>,
}

#[derive(Clone, Copy, PartialEq)]
enum Touch {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Touch {
    const ALL: [Self; 4] = [Self::Write, Self::Read, Self::AtomicWrite, Self::AtomicRead];

    fn conflicts_with(self, other: Self) -> bool {
        let either = |kinds: [Self; 2]| kinds.contains(&self) || kinds.contains(&other);
        either([Self::Write, Self::AtomicWrite]) && either([Self::Read, Self::Write])
    }

    fn verb(self) -> &'static str {
        match self {
            Self::Read | Self::AtomicRead => "reads",
            Self::Write | Self::AtomicWrite => "writes",
        }
    }
}

impl Footprint {
    /// An empty footprint, if the command uses a `Usm`.
    pub fn new(title: String, accesses: &[Access]) -> Option<Arc<Self>> {
        let trace = |access: &Access| {
            let (storage, element_size) =
                (Arc::downgrade(&access.storage), access.storage.element.size);
            access.storage.explicit().map(|_| Trace {
                storage,
                element_size,
                touched: Mutex::default(),
            })
        };
        let traces: Vec<_> = accesses.iter().map(trace).collect();
        let rivals = Mutex::new(Some(Vec::new()));
        traces
            .iter()
            .any(Option::is_some)
            .then(|| Arc::new(Self { title, traces, rivals, seen: false.into() }))
    }

    /// The footprint of a copy or a fill, which touch all of their memory.
    pub fn of_transfer(action: &Action, accesses: &[Access]) -> Option<Arc<Self>> {
        let title = match action {
            Action::Copy { .. } => "a copy",
            Action::Fill { .. } => "a fill",
            _ => return None,
        };
        Self::new(title.into(), accesses)
            .inspect(|it| it.record_transfer(action, accesses, &|at| at))
    }

    /// Notes what an action touches, if it is a copy or a fill. `position` finds the command's own access
    /// for each of the action's.
    pub fn record_transfer(
        &self,
        action: &Action,
        accesses: &[Access],
        position: &dyn Fn(usize) -> usize,
    ) {
        let (from, to) = match *action {
            Action::Copy { from, to } => (Some(from), to),
            Action::Fill { to, .. } => (None, to),
            _ => return,
        };
        for (at, kind) in
            from.map(|at| (at, AccessKind::Read)).into_iter().chain([(to, AccessKind::Write)])
        {
            self.record(position(at), 0..accesses[at].storage.bytes().unwrap_or(0), kind);
        }
    }

    /// Notes a touch of the command's access at that index.
    pub fn record(&self, access: usize, bytes: Range<usize>, kind: AccessKind) {
        let Some(Some(trace)) = self.traces.get(access) else { return };
        let touch = match kind {
            AccessKind::Read => Touch::Read,
            AccessKind::Write => Touch::Write,
            AccessKind::Atomic { writes: false, .. } => Touch::AtomicRead,
            AccessKind::Atomic { .. } | AccessKind::AtomicStore(_) => Touch::AtomicWrite,
        };
        let bits = &mut trace.touched.lock()[touch as usize];
        bits.resize(bits.len().max(bytes.end.div_ceil(64)), 0);
        bytes.for_each(|byte| bits[byte / 64] |= 1 << (byte % 64));
    }

    pub fn make_rivals(a: &Arc<Self>, b: &Arc<Self>) {
        if !a.shared_traces(b).is_empty() {
            a.rivals.lock().iter_mut().for_each(|rivals| rivals.push(Arc::clone(b)));
            b.rivals.lock().iter_mut().for_each(|rivals| rivals.push(Arc::clone(a)));
        }
    }

    fn shared_traces<'a>(&'a self, other: &'a Self) -> Vec<(&'a Trace, &'a Trace)> {
        let mut shared = Vec::new();
        for ours in self.traces.iter().flatten() {
            for theirs in other.traces.iter().flatten() {
                if ours.storage.ptr_eq(&theirs.storage) {
                    shared.push((ours, theirs));
                }
            }
        }
        shared
    }

    pub fn mark_seen(&self) {
        self.seen.store(true, Relaxed);
    }

    /// Starts the command. A rival that the host has already seen end is no race, since the program may
    /// have held this command back until then.
    pub fn start(&self) {
        self.rivals
            .lock()
            .iter_mut()
            .for_each(|rivals| rivals.retain(|rival| !rival.seen.load(Relaxed)));
    }

    /// Ends the command. Of two that race, the one that ends last gets the error.
    pub fn end(&self) -> Option<Error> {
        let rivals = self.rivals.lock().take()?;
        let mut ended = rivals.iter().filter(|rival| rival.rivals.lock().is_none());
        ended.find_map(|rival| self.conflict_with(rival))
    }

    fn conflict_with(&self, rival: &Self) -> Option<Error> {
        self.shared_traces(rival).into_iter().find_map(|(ours, theirs)| {
            let (our_bits, their_bits) = (ours.touched.lock(), theirs.touched.lock());
            let pairs = (0..16).map(|pair| (Touch::ALL[pair / 4], Touch::ALL[pair % 4]));
            pairs.filter(|&(a, b)| a.conflicts_with(b)).find_map(|(a, b)| {
                let common = our_bits[a as usize].iter().zip(&their_bits[b as usize]).map(|(a, b)| a & b);
                let (word, bits) = common.enumerate().find(|&(_, bits)| bits != 0)?;
                let element = (64 * word + bits.trailing_zeros() as usize) / ours.element_size;
                let (first, second) = ((&rival.title, b.verb()), (&self.title, a.verb()));
                let message = format!(
                    "data race between two commands: {} {} element {element} of a `Usm` allocation, \
                     and {} {} it. Order them with `depends_on` or an in-order queue",
                    first.0, first.1, second.0, second.1
                );
                Some(Error::new(ErrorKind::DataRace, message))
            })
        })
    }
}
