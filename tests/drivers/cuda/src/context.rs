//! Contexts, and each thread's stack of current ones.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use parking_lot::{Mutex, RwLock};

use crate::call::{INVALID_CONTEXT, Outcome, Status, call, give, misuse, require};
use crate::memory::Heap;
use crate::objects::{self, Handle};
use crate::{control, device};

pub(crate) struct Context {
    pub handle: Handle,
    pub heap: Heap,
    sticky: AtomicU32,
    /// Each running command holds it for reading.
    running: RwLock<()>,
}

impl Context {
    /// The sticky error, if there is one.
    pub fn health(&self) -> Outcome {
        match self.sticky.load(SeqCst) {
            0 => Ok(()),
            status => Err(status),
        }
    }

    /// Runs a stream's command, unless there is a sticky error. Its own error becomes one.
    pub fn run(&self, command: impl FnOnce() -> Outcome) {
        // It passes a waiting writer, as a running command may be waiting for this one.
        let _running = self.running.read_recursive();
        if let Err(status) = self.health().and_then(|()| command()) {
            self.poison(status);
        }
    }

    /// The first error stays.
    pub fn poison(&self, status: Status) {
        self.sticky.update(SeqCst, SeqCst, |old| if old == 0 { status } else { old });
    }
}

struct Registered {
    context: Arc<Context>,
    /// The ordinal of the device whose primary context this is.
    primary_of: Option<usize>,
    holders: usize,
}

type Contexts = BTreeMap<Handle, Registered>;

static CONTEXTS: Mutex<Contexts> = Mutex::new(BTreeMap::new());

thread_local! {
    /// The top comes first, and zeros fill the rest. With no destructor, it serves exiting threads.
    static STACK: Cell<[Handle; 8]> = const { Cell::new([0; 8]) };
}

/// The calling thread's context, which must be healthy.
pub(crate) fn current() -> Outcome<Arc<Context>> {
    let context = CONTEXTS.lock().get(&STACK.get()[0]).map(|found| found.context.clone());
    let context = context.ok_or_else(|| misuse(INVALID_CONTEXT, "no live context is current"))?;
    context.health().map(|()| context)
}

/// As on a GPU, nothing is running by the time that the error is seen.
pub(crate) fn poison_all(status: Status) {
    let all = Vec::from_iter(CONTEXTS.lock().values().map(|found| Arc::clone(&found.context)));
    for context in all {
        context.poison(status);
        drop(context.running.write());
    }
}

/// The number of contexts and of their allocations.
pub(crate) fn footprint() -> usize {
    CONTEXTS.lock().values().map(|found| 1 + found.context.heap.allocations()).sum()
}

fn create(contexts: &mut Contexts, primary_of: Option<usize>) -> Handle {
    let handle = objects::fresh_handle();
    let (heap, sticky, running) = Default::default();
    let context = Arc::new(Context { handle, heap, sticky, running });
    contexts.insert(handle, Registered { context, primary_of, holders: 1 });
    handle
}

fn release(is_wanted: impl Fn(&Registered) -> bool) -> Outcome {
    let mut contexts = CONTEXTS.lock();
    let found = contexts.values_mut().find(|found| is_wanted(found));
    let found = found.ok_or_else(|| misuse(INVALID_CONTEXT, "nothing holds the context"))?;
    found.holders -= 1;
    if found.holders == 0 {
        let context = found.context.clone();
        contexts.remove(&context.handle);
        drop(contexts);
        let left = objects::destroy_all(context.handle) + context.heap.allocations();
        // A ruined context refuses to free anything, so what it still has is no one's fault.
        if context.health().is_ok() {
            control::ABANDONED.fetch_add(left, SeqCst);
        }
        context.poison(INVALID_CONTEXT);
    }
    Ok(())
}

fn push(handle: Handle) -> Outcome {
    let mut stack = STACK.get();
    require(CONTEXTS.lock().contains_key(&handle), "the context is not alive")?;
    stack.rotate_right(1);
    require(std::mem::replace(&mut stack[0], handle) == 0, "contexts are pushed but not popped")?;
    STACK.set(stack);
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRetain(to: Option<&mut Handle>, device: i32) -> Status {
    call("cuDevicePrimaryCtxRetain", || {
        let primary_of = Some(device::ordinal(device)?);
        let mut contexts = CONTEXTS.lock();
        match contexts.values_mut().find(|found| found.primary_of == primary_of) {
            Some(found) => {
                found.holders += 1;
                give(to, found.context.handle)
            }
            None => give(to, create(&mut contexts, primary_of)),
        }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRelease_v2(device: i32) -> Status {
    call("cuDevicePrimaryCtxRelease", || {
        let primary_of = Some(device::ordinal(device)?);
        release(|found| found.primary_of == primary_of)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxCreate_v2(to: Option<&mut Handle>, flags: u32, device: i32) -> Status {
    call("cuCtxCreate", || {
        device::ordinal(device)?;
        require(flags == 0, "unknown flags")?;
        let handle = create(&mut CONTEXTS.lock(), None);
        push(handle).and(give(to, handle))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxPushCurrent_v2(context: Handle) -> Status {
    call("cuCtxPushCurrent", || push(context))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxPopCurrent_v2(to: Option<&mut Handle>) -> Status {
    call("cuCtxPopCurrent", || {
        let mut stack = STACK.get();
        let popped = std::mem::take(&mut stack[0]);
        require(popped != 0, "no context is current")?;
        stack.rotate_left(1);
        STACK.set(stack);
        to.map_or(Ok(()), |to| give(Some(to), popped))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxGetCurrent(to: Option<&mut Handle>) -> Status {
    call("cuCtxGetCurrent", || give(to, STACK.get()[0]))
}
