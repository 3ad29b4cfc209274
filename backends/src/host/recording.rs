//! Operations that have been turned into tasks once, to run many times.

use std::sync::Arc;

use super::task::{Task, Words};
use crate::{Operation, Recorder, Recording, Result};

pub struct HostRecording {
    threads: usize,
    pub tasks: Vec<(Task, Arc<[u64]>)>,
}

impl HostRecording {
    pub fn new(threads: usize) -> Self {
        Self { threads, tasks: Vec::new() }
    }
}

impl Recorder for HostRecording {
    unsafe fn add(&mut self, operation: Operation<'_>) -> Result<()> {
        let mut words = Words::new();
        let task = Task::of(operation, self.threads, &mut words)?;
        self.tasks.push((task, words[..].into()));
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Box<Recording>> {
        Ok(self)
    }
}
