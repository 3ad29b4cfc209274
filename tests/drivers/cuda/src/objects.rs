//! The table behind handles. No handle is used twice, so a stale one is always caught.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::call::{INVALID_CONTEXT, INVALID_HANDLE, Outcome, give, misuse};
use crate::context;

pub(crate) type Handle = usize;

struct Object {
    context: Handle,
    value: Arc<dyn Any + Send + Sync>,
}

static OBJECTS: Mutex<BTreeMap<Handle, Object>> = Mutex::new(BTreeMap::new());

pub(crate) fn fresh_handle() -> Handle {
    static NEXT: AtomicUsize = AtomicUsize::new(0x1000);
    NEXT.fetch_add(16, Relaxed)
}

/// Adds an object to the current context, and gives the caller its handle.
pub(crate) fn create(
    to: Option<&mut Handle>,
    value: Arc<impl Any + Send + Sync>,
) -> Outcome<Handle> {
    let (context, handle) = (context::current()?.handle, fresh_handle());
    give(to, handle)?;
    OBJECTS.lock().insert(handle, Object { context, value });
    Ok(handle)
}

/// An object of the current context, which must be healthy.
pub(crate) fn get<T: Any + Send + Sync>(handle: Handle) -> Outcome<Arc<T>> {
    let current = context::current()?.handle;
    let objects = OBJECTS.lock();
    let object = objects.get(&handle).ok_or_else(|| misuse(INVALID_HANDLE, "a handle is stale"))?;
    if object.context != current {
        return Err(misuse(INVALID_CONTEXT, "a handle's context is not the current one"));
    }
    object.value.clone().downcast().map_err(|_| misuse(INVALID_HANDLE, "a handle has another type"))
}

/// An object of any context, for the functions that `cuda.h` lets run without a current one.
pub(crate) fn get_anywhere<T: Any + Send + Sync>(handle: Handle) -> Outcome<Arc<T>> {
    let object = OBJECTS.lock().get(&handle).and_then(|it| it.value.clone().downcast().ok());
    object.ok_or_else(|| misuse(INVALID_HANDLE, "a handle is stale, or has another type"))
}

pub(crate) fn destroy<T: Any + Send + Sync>(handle: Handle) -> Outcome<Arc<T>> {
    let object = get(handle)?;
    OBJECTS.lock().remove(&handle);
    Ok(object)
}

/// Drops all objects of a context, and gives their number.
pub(crate) fn destroy_all(context: Handle) -> usize {
    let doomed: Vec<_> =
        OBJECTS.lock().extract_if(.., |_, object| object.context == context).collect();
    doomed.len()
}

pub(crate) fn count() -> usize {
    OBJECTS.lock().len()
}
