//! Copies, fills and transfers of buffers, which do not block.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll};

use parking_lot::Mutex;
use syclone_backends::reserve;
use syclone_lang::Element;

use crate::error::{Error, Result};
use crate::event::Event;
use crate::memory::{Buffer, assume_downloaded, require_length};
use crate::queue::Queue;
use crate::schedule::{Action, HostBytes, Mode, reclaiming};

impl<T: Element, const D: usize> Buffer<T, D> {
    /// Starts to copy the contents, as they are at this point of the program, to a vector.
    ///
    /// # Errors
    /// If the buffer or the vector cannot be allocated.
    pub fn download(&self, queue: &Queue) -> Result<Download<T>> {
        self.view.storage.bytes()?;
        let mut elements = reclaiming(|| reserve::<T>(self.len()))?;
        let to = HostBytes(elements.as_mut_ptr().cast());
        let elements = Arc::new(Mutex::new(Some(elements)));
        let event = queue.submit(|cgh| {
            cgh.keep_bytes(Arc::clone(&elements), self.len() * size_of::<T>());
            cgh.require(&self.view, Mode::Read);
            cgh.set_action(Action::Download(to));
        })?;
        Ok(Download { event, elements, length: self.len() })
    }

    /// Starts to replace the contents with `elements`, in row-major order.
    ///
    /// # Errors
    /// `InvalidArgument` unless the lengths agree.
    pub fn upload(&self, queue: &Queue, mut elements: Vec<T>) -> Result<Event> {
        require_length(&self.shape(), elements.len())?;
        let from = HostBytes(elements.as_mut_ptr().cast());
        queue.submit(|cgh| {
            let bytes = elements.capacity() * size_of::<T>();
            cgh.keep_bytes(elements, bytes);
            cgh.require(&self.view, Mode::Overwrite);
            cgh.set_action(Action::Upload(from));
        })
    }

    /// A new buffer with the contents as they are at this point of the program. It does not block.
    ///
    /// # Errors
    /// If the new buffer cannot be allocated.
    pub fn duplicate(&self, queue: &Queue) -> Result<Self> {
        let copy = Self::zeros(self.shape());
        queue.copy(self, &copy)?;
        Ok(copy)
    }
}

impl Queue {
    /// Sets every element of a buffer, in a group with only [`Handler::fill`](crate::Handler::fill).
    ///
    /// # Errors
    /// As for [`submit`](Self::submit).
    pub fn fill<T: Element, const D: usize>(&self, to: &Buffer<T, D>, value: T) -> Result<Event> {
        self.submit(|cgh| cgh.fill(to.overwrite(cgh), value))
    }

    /// Copies between buffers of one shape, in a group with only [`Handler::copy`](crate::Handler::copy).
    ///
    /// # Errors
    /// As for [`submit`](Self::submit).
    pub fn copy<T: Element, const D: usize>(
        &self,
        from: &Buffer<T, D>,
        to: &Buffer<T, D>,
    ) -> Result<Event> {
        self.submit(|cgh| cgh.copy(from.read(cgh), to.overwrite(cgh)))
    }
}

/// A vector on its way from a device. [`wait`](Self::wait) for it, or `.await` it.
#[must_use = "the data is lost unless the download is waited for"]
pub struct Download<T> {
    event: Event,
    /// Its spare capacity is being written until the event completes. The command holds it too.
    elements: Arc<Mutex<Option<Vec<T>>>>,
    length: usize,
}

impl<T: Element> Download<T> {
    /// Waits for the data.
    ///
    /// # Errors
    /// The failure of a command that could have written the buffer, or `Deadlock`.
    pub fn wait(self) -> Result<Vec<T>> {
        self.event.wait().and_then(|()| self.take())
    }

    /// The event of the transfer.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// For a download that has succeeded.
    fn take(&self) -> Result<Vec<T>> {
        let elements = self.elements.lock().take();
        let elements = elements.ok_or_else(|| Error::invalid("a download was awaited twice"))?;
        // SAFETY: the transfer wrote that many elements.
        Ok(unsafe { assume_downloaded(elements, self.length) })
    }
}

impl<T: Element> Future for Download<T> {
    type Output = Result<Vec<T>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.event).poll(context).map(|ended| ended.and_then(|()| self.take()))
    }
}

impl<T> fmt::Debug for Download<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Download").field("len", &self.length).field("event", &self.event).finish()
    }
}
