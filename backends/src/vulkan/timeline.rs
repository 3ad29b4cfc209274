//! The semaphore that counts a stream's ended batches.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::time::Duration;

use ash::prelude::VkResult;
use ash::vk;

use super::driver::failure;
use super::logical::{Logical, Owned};
use crate::Result;
use crate::gpu::exit::call_driver;

pub(super) struct Timeline {
    pub(super) semaphore: Owned<vk::Semaphore>,
    /// The highest count that has been seen.
    seen: AtomicU64,
}

impl Timeline {
    pub(super) fn new(device: &Arc<Logical>) -> Result<Self> {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let description = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: each batch holds its timeline until it has ended.
        let semaphore = unsafe {
            device.create(("vkCreateSemaphore", ash::Device::destroy_semaphore), |raw| {
                raw.create_semaphore(&description, None)
            })?
        };
        Ok(Self { semaphore, seen: AtomicU64::new(0) })
    }

    /// Once the batch with this number cannot be running, how it went. It does not wait.
    pub(super) fn reached(&self, number: u64) -> Option<Result<()>> {
        // SAFETY: the semaphore is live.
        self.ask(number, "vkGetSemaphoreCounterValue", |device, semaphore| unsafe {
            device.get_semaphore_counter_value(semaphore)
        })
    }

    /// Waits for a batch that has been submitted. If the driver will not wait, it returns early.
    pub(super) fn wait(&self, number: u64) -> Option<Result<()>> {
        let outcome = self.ask(number, "vkWaitSemaphores", |device, semaphore| {
            let (semaphores, numbers) = ([semaphore], [number]);
            let description =
                vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&numbers);
            // SAFETY: the semaphore is live.
            unsafe { device.wait_semaphores(&description, u64::MAX) }.map(|()| number)
        });
        if outcome.is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
        outcome
    }

    fn ask(
        &self,
        number: u64,
        name: &'static str,
        count: impl FnOnce(&ash::Device, vk::Semaphore) -> VkResult<u64>,
    ) -> Option<Result<()>> {
        if self.seen.load(Acquire) >= number {
            return Some(Ok(()));
        }
        match call_driver(|| count(&self.semaphore.device.raw, self.semaphore.raw)) {
            // When Windows resets a device, it gives each semaphore the highest count.
            Ok(Ok(u64::MAX) | Err(vk::Result::ERROR_DEVICE_LOST)) => {
                Some(Err(failure(name, vk::Result::ERROR_DEVICE_LOST)))
            }
            Ok(Ok(count)) => {
                (self.seen.fetch_max(count, AcqRel).max(count) >= number).then_some(Ok(()))
            }
            // The batch may still be running, and its memory is released on our word.
            Ok(Err(status)) => {
                crate::note!(Warn, "asking again, since {}", failure(name, status));
                None
            }
            Err(exiting) => Some(Err(exiting)),
        }
    }
}
