//! Small commands that many tests share, so that drivers compile few kernels.

use std::fmt::Debug;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use syclone::prelude::*;
use syclone::{Backend, Error, ErrorKind};

use crate::support::{self, Outcome, on_devices};

/// Runs `body` in a process of its own, for each device of those back ends.
pub fn alone(backends: &[Backend], body: fn(&Queue) -> Outcome) {
    if support::child_role().is_some() {
        return body(&Queue::new().unwrap()).unwrap();
    }
    on_devices(
        |device| backends.contains(&device.backend()),
        |queue| {
            support::succeed(&mut support::child_on(queue, "alone"));
            Ok(())
        },
    );
}

/// Runs `body` in a process of its own for each of those devices, and has `judge` read its log.
pub fn logged(wanted: fn(&Device) -> bool, body: fn(&Queue) -> Outcome, judge: impl Fn(&str)) {
    if support::child_role().is_some() {
        return body(&Queue::new().unwrap()).unwrap();
    }
    on_devices(wanted, |queue| {
        judge(&support::succeed(support::child_on(queue, "logged").env("SYCLONE_LOG", "debug")).1);
        Ok(())
    });
}

pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// A host task that blocks until the gate is dropped.
pub struct Gate {
    pub event: Event,
    _open: mpsc::Sender<()>,
}

impl Gate {
    pub fn new(queue: &Queue) -> Result<Self, Error> {
        Self::with(queue, |_| ())
    }

    /// One that also holds back every use of `buffer`.
    pub fn over<const D: usize>(queue: &Queue, buffer: &Buffer<u32, D>) -> Result<Self, Error> {
        Self::with(queue, |cgh| _ = buffer.read_write(cgh))
    }

    pub fn with(queue: &Queue, needs: impl FnOnce(&Handler<'_>)) -> Result<Self, Error> {
        let (open, opened) = mpsc::channel();
        let event = queue.submit(|cgh| {
            needs(cgh);
            cgh.host_task((), move |()| _ = opened.recv());
        })?;
        Ok(Self { event, _open: open })
    }
}

/// Replaces each element `v` with `v * times + plus`.
pub fn affine(queue: &Queue, data: &Buffer<u32>, times: u32, plus: u32) -> Result<Event, Error> {
    queue.parallel_for(
        data.len(),
        kernel!(|i| data[i] = data[i].wrapping_mul(times).wrapping_add(plus)),
    )
}

/// Copies with a kernel, after `after`.
pub fn assign(
    queue: &Queue,
    from: &Buffer<u32>,
    to: &Buffer<u32>,
    after: &[&Event],
) -> Result<Event, Error> {
    queue.submit(|cgh| {
        after.iter().for_each(|event| cgh.depends_on(event));
        cgh.parallel_for(to.len(), kernel!(|i| to[i] = from[i]));
    })
}

/// Writes one element past the end of `data`.
pub fn overrun(queue: &Queue, data: &Buffer<u32>) -> Result<Event, Error> {
    queue.parallel_for(data.len() + 1, kernel!(|i| data[i] = 1))
}

/// Asserts that `result` is an error of that kind, whose text has each of `words`.
#[track_caller]
pub fn assert_error<T: Debug>(result: Result<T, Error>, kind: ErrorKind, words: &[&str]) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    for word in words {
        assert!(error.to_string().contains(word), "`{word}` is not in: {error}");
    }
}

/// Waits for something that the runtime must bring about unasked.
#[track_caller]
pub fn eventually(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Whether the device keeps its own copy of a buffer.
pub fn has_own_memory(device: &Device) -> bool {
    !matches!(device.backend(), Backend::Host | Backend::Check)
}
