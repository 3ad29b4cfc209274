//! The commands that a queue has been given inside `Queue::record`.

use std::cell::RefCell;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use syclone_lang::launch::Invocation;

use crate::error::{Error, Result};
use crate::failure::Failure;
use crate::region::Region;
use crate::schedule::{Access, Action, Command, Completion, Mode, Work};

/// A command whose accesses have no memory yet.
pub(crate) struct Recorded {
    pub command: Box<Command>,
    /// Present for a kernel that may be fused, and so has not been built.
    pub unbuilt: Option<Invocation>,
    /// The positions of the recorded commands that it was given to `depends_on`.
    pub after: Vec<usize>,
}

/// Empty once the recording has ended.
pub(crate) struct Recorder(Mutex<Option<Open>>);

#[derive(Default)]
struct Open {
    commands: Vec<Recorded>,
    /// Each command's position, by the address of its completion, which is held so that none is reused.
    positions: FxHashMap<usize, (usize, Arc<Completion>)>,
    /// By the address of a storage: the regions that are used, and whether they are written.
    uses: FxHashMap<usize, FxHashSet<(Region, bool)>>,
}

thread_local! {
    static RECORDING: RefCell<Vec<Arc<Recorder>>> = const { RefCell::new(Vec::new()) };
}

#[cold]
pub(crate) fn never_ends(what: &str) -> Error {
    Error::invalid(format_args!(
        "{what} cannot be waited for, since it runs only with its graph: wait for the event of `graph.submit()`"
    ))
}

/// Refuses a host's access that would have to wait for a command that this thread is recording.
pub(crate) fn refuse_to_overtake(access: &Access) -> Result<()> {
    let conflicts = |recorder: &Arc<Recorder>| {
        let open = recorder.0.lock();
        let uses =
            open.as_ref().and_then(|open| open.uses.get(&Arc::as_ptr(&access.storage).addr()));
        (uses.into_iter().flatten()).any(|(region, writes)| {
            (*writes || access.mode.writes()) && region.overlaps(&access.region)
        })
    };
    match RECORDING.try_with(|recorders| recorders.borrow().iter().any(conflicts)) {
        Ok(true) => Err(never_ends("the recorded command that uses this memory")),
        _ => Ok(()),
    }
}

impl Recorder {
    /// The commands that `record` adds, if it succeeds.
    pub fn run(record: impl FnOnce(&Arc<Self>) -> Result<()>) -> Result<Vec<Recorded>> {
        struct Closer(Arc<Recorder>);
        impl Drop for Closer {
            fn drop(&mut self) {
                let _ = RECORDING.try_with(|recorders| recorders.borrow_mut().pop());
                let unused = self.0.0.lock().take();
                drop(unused);
            }
        }
        let recorder = Closer(Arc::new(Self(Mutex::new(Some(Open::default())))));
        let _ =
            RECORDING.try_with(|recorders| recorders.borrow_mut().push(Arc::clone(&recorder.0)));
        record(&recorder.0)?;
        let open = recorder.0.0.lock().take();
        Ok(open.expect("only this function ends a recording").commands)
    }

    pub fn add(
        &self,
        mut command: Box<Command>,
        unbuilt: Option<Invocation>,
    ) -> Result<Arc<Completion>> {
        match command.work {
            Work::Host(_) => return Err(unrepeatable("a host task")),
            Work::Stream(Action::Download(_)) => return Err(unrepeatable("a download")),
            _ => {}
        }
        let mut open = self.0.lock();
        let Some(Open { commands, positions, uses }) = &mut *open else {
            return Err(Error::invalid(
                "this queue was lent by `Queue::record`, and its recording has ended",
            ));
        };
        let recorded = command.after.extract_if(.., |event| event.is_of_recorded());
        let position = |event: Arc<Completion>| {
            positions.get(&Arc::as_ptr(&event).addr()).map(|&(position, _)| position)
        };
        let after = recorded.map(position).collect::<Option<_>>().ok_or_else(foreign_event)?;
        for access in command.accesses.iter().filter(|access| access.mode != Mode::Unused) {
            let uses = uses.entry(Arc::as_ptr(&access.storage).addr()).or_default();
            uses.insert((access.region, access.mode.writes()));
        }
        let refusal = Failure::new(never_ends("a recorded command"));
        refusal.observe();
        let completion = Completion::of_recorded(refusal);
        positions
            .insert(Arc::as_ptr(&completion).addr(), (commands.len(), Arc::clone(&completion)));
        commands.push(Recorded { command, unbuilt, after });
        Ok(completion)
    }
}

#[cold]
pub(crate) fn unrepeatable(what: &str) -> Error {
    Error::invalid(format_args!(
        "{what} cannot be recorded, since it can run only once: submit it beside the graph"
    ))
}

#[cold]
pub(crate) fn foreign_event() -> Error {
    Error::invalid(
        "only a command of the same graph can depend on a recorded one: use the event of `graph.submit()`",
    )
}
