//! Handles, and the rules about their lifetimes.
//!
//! A handle is a number that is never reused, so a stale one is always noticed. Children and
//! pending commands hold a reference to what they use, so destroying that too early is noticed too.

use std::any::{Any, type_name};
use std::collections::BTreeMap;
use std::ptr::without_provenance_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use crate::faults::count_objects;

/// Aborts unless a rule of the specification was kept.
macro_rules! rule {
    ($holds:expr, $($message:tt)*) => {
        if !$holds {
            $crate::object::broken(format_args!($($message)*))
        }
    };
}
pub(crate) use rule;

pub(crate) fn broken(rule: std::fmt::Arguments<'_>) -> ! {
    eprintln!("the Level Zero test driver saw a broken rule: {rule}");
    std::process::abort()
}

static OBJECTS: Mutex<BTreeMap<usize, Arc<dyn Any + Send + Sync>>> = Mutex::new(BTreeMap::new());

pub(crate) fn create<H>(object: impl Any + Send + Sync) -> *mut H {
    static NEXT: AtomicUsize = AtomicUsize::new(0x1000);
    let handle = NEXT.fetch_add(16, Ordering::Relaxed);
    OBJECTS.lock().insert(handle, Arc::new(object));
    count_objects(1);
    without_provenance_mut(handle)
}

pub(crate) fn get<T: Any + Send + Sync>(handle: *mut impl Sized) -> Arc<T> {
    let object =
        OBJECTS.lock().get(&handle.addr()).cloned().and_then(|object| object.downcast().ok());
    object.unwrap_or_else(|| broken(format_args!("{handle:?} is not a live {}", type_name::<T>())))
}

pub(crate) fn destroy<T: Any + Send + Sync>(handle: *mut impl Sized) -> T {
    let object = get::<T>(handle);
    OBJECTS.lock().remove(&handle.addr());
    count_objects(-1);
    Arc::into_inner(object).unwrap_or_else(|| {
        broken(format_args!("a {} was destroyed while in use", type_name::<T>()))
    })
}

/// State that the specification lets one thread use at a time.
pub(crate) fn exclusive<T>(state: &Mutex<T>) -> parking_lot::MutexGuard<'_, T> {
    state
        .try_lock()
        .unwrap_or_else(|| broken(format_args!("two threads used a {} at once", type_name::<T>())))
}
