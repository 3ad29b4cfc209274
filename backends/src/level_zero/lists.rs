//! The immediate command lists of one queue, which together run its commands in order.
//!
//! Every list on an engine feeds the same hardware queue, so a transfer on the compute engine would
//! wait for other queues' kernels. A queue therefore has a second list, on the copy engine, and a
//! command that follows one of the other list waits for its event.
//!
//! A list is in-order where driver and loader know that flag. Elsewhere appending orders only the
//! starts of commands, so a barrier goes before each.

use std::cell::{OnceCell, RefCell};
use std::ptr::null_mut;
use std::sync::{Arc, Weak};

use syclone_level_zero_sys::*;

use super::context::ZeContext;
use super::driver::Owned;
use super::event::{Event, Supply};
use super::work::ZeWork;
use crate::Result;

/// Where a command runs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Engine {
    Compute,
    /// The compute engine stands in, on a device that has no other.
    Copy,
}

/// The last arguments of each call that appends: an event to signal, and some to wait for.
pub(super) type Events = (ze_event_handle_t, u32, *mut ze_event_handle_t);

struct List {
    handle: Owned<_ze_command_list_handle_t>,
    in_order: bool,
}

impl List {
    /// The caller holds the context for as long as the list.
    fn open(context: &ZeContext, ordinal: u32) -> Result<Self> {
        let create = |flags| {
            let mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS;
            let description = tagged!(
                ze_command_queue_desc_t,
                ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                ordinal,
                flags,
                mode
            );
            let (context, device) = (context.raw(), context.device.handle.0);
            // SAFETY: the context is live, and outlives the list.
            unsafe {
                ze_create!(
                    zeCommandListDestroy,
                    zeCommandListCreateImmediate(context, device, &description)
                )
            }
        };
        // An old loader's validation layer refuses the flag, even over a new driver.
        let ordered = (context.device.has_in_order_lists)
            .then(|| create(ZE_COMMAND_QUEUE_FLAG_IN_ORDER).ok())
            .flatten();
        Ok(Self { in_order: ordered.is_some(), handle: ordered.map_or_else(|| create(0), Ok)? })
    }

    /// Makes the next command wait for all before it.
    fn order(&self) -> Result<()> {
        if self.in_order {
            return Ok(());
        }
        // SAFETY: the list is live, and its stream is locked.
        unsafe { ze!(zeCommandListAppendBarrier(self.handle.raw(), null_mut(), 0, null_mut())) }
    }
}

pub(super) struct Lists {
    compute: List,
    /// Opened for the first transfer.
    copy: OnceCell<List>,
    /// The latest command. Its event goes only once it has ended.
    latest: RefCell<(Engine, Weak<Event>)>,
    events: Arc<Supply>,
    context: ZeContext,
}

impl Lists {
    pub(super) fn open(context: &ZeContext, profiling: bool) -> Result<Self> {
        Ok(Self {
            compute: List::open(context, context.device.ordinal)?,
            copy: OnceCell::new(),
            latest: RefCell::new((Engine::Compute, Weak::new())),
            events: Supply::new(context, profiling),
            context: context.clone(),
        })
    }

    /// The list that users' own commands go to.
    pub(super) fn compute(&self) -> ze_command_list_handle_t {
        self.compute.handle.raw()
    }

    fn list_for(&self, engine: Engine) -> Result<(Engine, &List)> {
        let (Engine::Copy, Some(ordinal)) = (engine, self.context.device.copy_ordinal) else {
            return Ok((Engine::Compute, &self.compute));
        };
        if let Some(list) = self.copy.get() {
            return Ok((engine, list));
        }
        let list = List::open(&self.context, ordinal)?;
        Ok((engine, self.copy.get_or_init(|| list)))
    }

    /// Has `call` append a command of `work`, which runs after all earlier ones.
    pub(super) fn append(
        &self,
        work: &mut ZeWork,
        engine: Engine,
        call: impl FnOnce(ze_command_list_handle_t, Events) -> Result<()>,
    ) -> Result<()> {
        let (engine, list) = self.list_for(engine)?;
        list.order()?;
        let (signal, mut latest) = (Arc::new(self.events.take()?), self.latest.borrow_mut());
        let awaited = if latest.0 == engine { None } else { latest.1.upgrade() };
        let mut raw = awaited.as_deref().map(Event::raw);
        let (count, waits) = raw.as_mut().map_or((0, null_mut()), |raw| (1, &raw mut *raw));
        call(list.handle.raw(), (signal.raw(), count, waits))?;
        *latest = (engine, Arc::downgrade(&signal));
        work.awaited.extend(awaited);
        work.events.push(signal);
        Ok(())
    }
}
