//! Contexts: the owners of device memory and compiled kernels.

mod bundles;
mod defaults;
pub mod disk_cache;
mod dump;
mod exit;
mod replicas;

use std::fmt;
use std::ptr::NonNull;
use std::sync::Arc;

use parking_lot::Mutex;
use syclone_backends::{self as backends, Allocation, MemoryKind};

pub use self::bundles::CacheStats;
pub(crate) use self::bundles::{Bundles, Checks, Site, refusal};
use crate::device::{ContextId, Device};
use crate::error::{Error, ErrorKind, Result, refuse_forked_child};
use crate::pool::{Block, Pool, Residence};
use crate::profiler::{self, Track};
use crate::schedule::{Scheduler, Stream, StreamOptions, reclaiming};

/// Owns memory and compiled kernels on one device. Queues on a device share a default context.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

struct Shared {
    /// The only strong reference, so that a weak one tells whether the context is gone.
    id: Arc<ContextId>,
    driver: Arc<dyn backends::Context>,
    residence: Residence,
    bundles: Bundles,
    pool: Arc<Pool>,
    transfers: Mutex<Option<Arc<Stream>>>,
}

impl Context {
    /// A context of its own, which shares no memory and no kernels with any other.
    ///
    /// # Errors
    /// If the driver refuses, `SYCLONE_PROFILE` is malformed, or `SYCLONE_TRACE` cannot be written.
    pub fn new(device: &Device) -> Result<Self> {
        refuse_forked_child()?;
        profiler::start()?;
        let driver = device.open()?;
        // SAFETY: no operation uses the result.
        let borrows_host = unsafe { driver.borrow_host(NonNull::dangling().as_ptr(), 0) }.is_some();
        let id = ContextId::unique(device);
        let residence = if borrows_host { Residence::Host } else { Residence::Device(id.number) };
        let context = Self(Arc::new(Shared {
            id: Arc::new(id.clone()),
            residence,
            bundles: Bundles::default(),
            pool: Arc::new(Pool::new(id, residence)),
            transfers: Mutex::new(None),
            driver,
        }));
        let pool = Arc::downgrade(&context.0.pool);
        context
            .driver()
            .set_reclaimer(Box::new(move || _ = pool.upgrade().map(|pool| pool.empty())));
        exit::register_handler();
        Ok(context)
    }

    /// The device that it is on.
    pub fn device(&self) -> &Device {
        &self.0.id.device
    }

    /// How often users' kernels were built here, and how often they were found built.
    pub fn cache_stats(&self) -> CacheStats {
        self.0.bundles.stats()
    }

    pub(crate) fn id(&self) -> &ContextId {
        &self.0.id
    }

    pub(crate) fn driver(&self) -> &dyn backends::Context {
        &*self.0.driver
    }

    pub(crate) fn bundles(&self) -> &Bundles {
        &self.0.bundles
    }

    /// Whether its kernels work on ordinary host memory.
    pub(crate) fn borrows_host(&self) -> bool {
        self.0.residence == Residence::Host
    }

    /// The stream of a queue.
    pub(crate) fn open_stream(&self, in_order: bool, profiling: bool) -> Result<Arc<Stream>> {
        self.open(in_order, profiling, Track::new(self.device(), true))
    }

    fn open(&self, in_order: bool, profiling: bool, track: Option<Track>) -> Result<Arc<Stream>> {
        let (scheduler, device) = (Scheduler::global()?, self.device());
        let driver =
            self.0.driver.stream(profiling || track.is_some()).map_err(Error::from_backend)?;
        let (in_process, device) = (device.behaviour().in_process, device.key());
        let options = StreamOptions { in_order, profiling, in_process, device };
        Ok(Stream::new(scheduler, driver, options, track))
    }

    /// The stream for transfers that belong to no queue.
    pub(crate) fn transfers(&self) -> Result<Arc<Stream>> {
        let mut transfers = self.0.transfers.lock();
        match &*transfers {
            Some(stream) => Ok(Arc::clone(stream)),
            None => {
                let stream = self.open(false, false, Track::new(self.device(), false))?;
                Ok(Arc::clone(transfers.insert(stream)))
            }
        }
    }

    /// Pooled memory with unspecified contents.
    pub(crate) fn allocate(&self, kind: MemoryKind, bytes: usize, align: usize) -> Result<Block> {
        let most = self.device().info().max_allocation;
        if bytes as u64 > most {
            let message = format!("{} allocates at most {most} bytes, not {bytes}", self.device());
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        reclaiming(|| self.0.pool.take(self.driver(), Allocation { kind, bytes, align }))
    }

    /// Names host bytes as memory of a context that [borrows](Self::borrows_host) them.
    ///
    /// # Safety
    /// The bytes stay valid for as long as commands use the result.
    pub(crate) unsafe fn borrow(&self, start: NonNull<u8>, bytes: usize) -> Result<Block> {
        // SAFETY: the caller's promise.
        let memory = unsafe { self.0.driver.borrow_host(start.as_ptr(), bytes) };
        let refused = || Error::new(ErrorKind::Driver, format_args!("{self} refused host memory"));
        Ok(Block::unpooled(memory.ok_or_else(refused)?, Residence::Host))
    }

    /// Names an allocation as memory of this context, for commands that nothing may order.
    ///
    /// # Safety
    /// As for [`backends::Context::adopt`], for as long as commands use the result.
    pub(crate) unsafe fn adopt(&self, handle: usize, bytes: usize) -> Result<Block> {
        // SAFETY: the caller's promise.
        let memory = unsafe { self.0.driver.adopt(handle, bytes) };
        Ok(Block::unpooled(memory.map_err(Error::from_backend)?, self.0.residence))
    }
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Context {}

impl fmt::Display for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.id(), f)
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("id", &self.0.id.number)
            .field("device", self.device())
            .finish()
    }
}
