//! Lets tests run one device's forms of the algorithms on another, such as a GPU's on `check`.

use std::cell::RefCell;

use crate::{DeviceInfo, Queue};

thread_local! {
    static POSE: RefCell<Option<DeviceInfo>> = const { RefCell::new(None) };
}

/// The algorithms that `body` calls choose their forms and sizes as for a device with that `info`. The
/// real one must allow as much. This is for syclone's own tests, and may change.
#[doc(hidden)]
pub fn posing_as<R>(info: DeviceInfo, body: impl FnOnce() -> R) -> R {
    struct Restore(Option<DeviceInfo>);

    impl Drop for Restore {
        fn drop(&mut self) {
            POSE.set(self.0.take());
        }
    }

    let _earlier = Restore(POSE.replace(Some(info)));
    body()
}

/// The pose of this thread, if it has one. A thread that is ending has none.
fn pose() -> Option<DeviceInfo> {
    POSE.try_with(|pose| pose.borrow().clone()).ok().flatten()
}

/// Calls `plan` with the device that an algorithm on `queue` should suit.
pub(super) fn with_device<R>(queue: &Queue, plan: impl FnOnce(&DeviceInfo) -> R) -> R {
    plan(pose().as_ref().unwrap_or(queue.device().info()))
}
