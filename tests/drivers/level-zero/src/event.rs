//! Event pools and events.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use syclone_level_zero_sys::*;

use crate::device::Context;
use crate::object::{self, rule};
use crate::tables::{Outcome, tag};

pub(crate) const TICKS_PER_SECOND: u64 = 12_500_000;
pub(crate) const TIMESTAMP_BITS: u32 = 32;

/// The counter wraps a millisecond after it is first read.
pub(crate) fn timestamp() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let ticks = START.elapsed().as_nanos() as u64 / (1_000_000_000 / TICKS_PER_SECOND);
    ticks.wrapping_sub(TICKS_PER_SECOND / 1000) % (1 << TIMESTAMP_BITS)
}

struct Pool {
    flags: ze_event_pool_flags_t,
    taken: Mutex<Vec<bool>>,
    _context: Arc<Context>,
}

#[derive(Clone, Copy)]
enum State {
    Clear,
    Pending,
    Ended(Result<ze_kernel_timestamp_data_t, ze_result_t>),
}

/// The part of an event that a command holds.
pub(crate) struct Signal {
    state: Mutex<State>,
    changed: Condvar,
    /// The commands that have yet to get past their wait for it.
    waiters: AtomicUsize,
}

/// A command's wait for an event.
pub(crate) struct Wait(Arc<Signal>);

impl Wait {
    pub(crate) fn on(event: ze_event_handle_t) -> Self {
        let signal = Arc::clone(&object::get::<Event>(event).signal);
        let is_clear = matches!(*signal.state.lock(), State::Clear);
        rule!(!is_clear, "a command waits for an event that nothing signals");
        signal.waiters.fetch_add(1, SeqCst);
        Self(signal)
    }

    /// Blocks until the event's own command has ended, and tells how that went.
    pub(crate) fn pass(self) -> Outcome {
        let mut state = self.0.state.lock();
        self.0.changed.wait_while(&mut state, |state| matches!(state, State::Pending));
        self.0.waiters.fetch_sub(1, SeqCst);
        if let State::Ended(Err(result)) = *state { Err(result) } else { Ok(()) }
    }
}

impl Signal {
    /// Promises the event to a command, if there is one.
    pub(crate) fn claim(event: ze_event_handle_t) -> Option<Arc<Self>> {
        let signal = (!event.is_null()).then(|| Arc::clone(&object::get::<Event>(event).signal))?;
        let earlier = std::mem::replace(&mut *signal.state.lock(), State::Pending);
        rule!(matches!(earlier, State::Clear), "an event is signalled again without a reset");
        Some(signal)
    }

    pub(crate) fn end(&self, outcome: Result<ze_kernel_timestamp_data_t, ze_result_t>) {
        *self.state.lock() = State::Ended(outcome);
        self.changed.notify_all();
    }
}

struct Event {
    signal: Arc<Signal>,
    pool: Arc<Pool>,
    index: usize,
}

impl Event {
    fn outcome(&self, timeout: u64) -> Result<ze_kernel_timestamp_data_t, ze_result_t> {
        rule!(
            self.pool.flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE != 0,
            "the host asks about an event that it cannot see"
        );
        let mut state = self.signal.state.lock();
        let pending = |state: &mut State| matches!(state, State::Pending);
        self.signal.changed.wait_while_for(&mut state, pending, Duration::from_nanos(timeout));
        match *state {
            State::Ended(outcome) => outcome,
            State::Clear | State::Pending => {
                rule!(
                    timeout != u64::MAX,
                    "the host waits for ever on an event that nothing signals"
                );
                Err(ZE_RESULT_NOT_READY)
            }
        }
    }
}

pub(crate) fn zeEventPoolCreate(
    context: ze_context_handle_t,
    description: &ze_event_pool_desc_t,
    _: u32,
    _: *mut ze_device_handle_t,
    to: &mut ze_event_pool_handle_t,
) -> Outcome {
    tag(description.stype, ZE_STRUCTURE_TYPE_EVENT_POOL_DESC);
    let taken = Mutex::new(vec![false; description.count as usize]);
    *to = object::create(Pool { flags: description.flags, taken, _context: object::get(context) });
    Ok(())
}

pub(crate) fn zeEventPoolDestroy(pool: ze_event_pool_handle_t) -> Outcome {
    object::destroy::<Pool>(pool);
    Ok(())
}

pub(crate) fn zeEventCreate(
    pool: ze_event_pool_handle_t,
    description: &ze_event_desc_t,
    to: &mut ze_event_handle_t,
) -> Outcome {
    tag(description.stype, ZE_STRUCTURE_TYPE_EVENT_DESC);
    let (pool, index) = (object::get::<Pool>(pool), description.index as usize);
    let was_taken = pool.taken.lock().get_mut(index).map(|taken| std::mem::replace(taken, true));
    rule!(was_taken == Some(false), "slot {index} of an event pool is taken or absent");
    let signal = Arc::new(Signal {
        state: Mutex::new(State::Clear),
        changed: Condvar::new(),
        waiters: 0.into(),
    });
    *to = object::create(Event { signal, pool, index });
    Ok(())
}

pub(crate) fn zeEventDestroy(event: ze_event_handle_t) -> Outcome {
    let event = object::destroy::<Event>(event);
    rule!(!matches!(*event.signal.state.lock(), State::Pending), "a pending event is destroyed");
    event.pool.taken.lock()[event.index] = false;
    Ok(())
}

pub(crate) fn zeEventHostSynchronize(event: ze_event_handle_t, timeout: u64) -> Outcome {
    object::get::<Event>(event).outcome(timeout).map(drop)
}

pub(crate) fn zeEventQueryStatus(event: ze_event_handle_t) -> Outcome {
    // As in Intel's driver, only a wait notices that the device is lost.
    zeEventHostSynchronize(event, 0).map_err(|result| match result {
        ZE_RESULT_ERROR_DEVICE_LOST => ZE_RESULT_NOT_READY,
        other => other,
    })
}

pub(crate) fn zeEventHostReset(event: ze_event_handle_t) -> Outcome {
    let signal = &object::get::<Event>(event).signal;
    rule!(signal.waiters.load(SeqCst) == 0, "an event is reset while a command waits for it");
    let earlier = std::mem::replace(&mut *signal.state.lock(), State::Clear);
    rule!(!matches!(earlier, State::Pending), "a pending event is reset");
    Ok(())
}

pub(crate) fn zeEventQueryKernelTimestamp(
    event: ze_event_handle_t,
    to: &mut ze_kernel_timestamp_result_t,
) -> Outcome {
    let event = object::get::<Event>(event);
    rule!(
        event.pool.flags & ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP != 0,
        "the event's pool takes no timestamps"
    );
    [to.global, to.context] = [event.outcome(0)?; 2];
    Ok(())
}
