//! The commands of one call of an algorithm, which its caller sees as one event.

use super::pose::with_device;
use crate::prelude::*;
use crate::{DeviceInfo, Error, ErrorKind};

/// Each command depends on the one before it, so that the last fails if any did.
pub(super) struct Commands<'q> {
    queue: &'q Queue,
    device: &'q DeviceInfo,
    first: Option<Event>,
    last: Option<Event>,
}

impl<'q> Commands<'q> {
    /// The event that times all that `algorithm` submits, which is at least one command.
    pub fn run(
        queue: &Queue,
        algorithm: impl FnOnce(&mut Commands<'_>) -> Result<(), Error>,
    ) -> Result<Event, Error> {
        with_device(queue, |device| {
            let mut commands = Commands { queue, device, first: None, last: None };
            algorithm(&mut commands)?;
            let (first, last) =
                commands.first.zip(commands.last).expect("an algorithm has a command");
            Ok(Event::spanning(&first, last))
        })
    }

    pub fn device(&self) -> &'q DeviceInfo {
        self.device
    }

    /// The greatest power of two up to `size` that the device allows as a work-group.
    pub fn group_size(&self, size: usize) -> usize {
        1 << size.min(self.device.max_group_size).max(1).ilog2()
    }

    pub fn submit(&mut self, describe: impl FnOnce(&Handler<'_>)) -> Result<(), Error> {
        let event = self.queue.submit(|cgh| {
            self.last.iter().for_each(|last| cgh.depends_on(last));
            describe(cgh);
        })?;
        self.first.get_or_insert_with(|| event.clone());
        self.last = Some(event);
        Ok(())
    }

    /// Submits a kernel that can run in work-groups of any power of two, in the largest up to `size` that fit.
    /// Only the built kernel knows its own limit, and `submit` refuses a size above it.
    pub fn submit_in_groups(
        &mut self,
        size: usize,
        describe: impl Fn(&Handler<'_>, usize),
    ) -> Result<(), Error> {
        let mut size = self.group_size(size);
        loop {
            match self.submit(|cgh| describe(cgh, size)) {
                Err(error) if error.kind() == ErrorKind::InvalidArgument && size > 1 => size /= 2,
                outcome => return outcome,
            }
        }
    }

    pub fn copy<T: Element, const D: usize>(
        &mut self,
        from: &Buffer<T, D>,
        to: &Buffer<T, D>,
    ) -> Result<(), Error> {
        self.submit(|cgh| cgh.copy(from.read(cgh), to.overwrite(cgh)))
    }

    /// `input`, or a copy of it if it overlaps `output`.
    pub fn apart<T: Element, U, const D: usize, const E: usize>(
        &mut self,
        input: &Buffer<T, D>,
        output: &Buffer<U, E>,
    ) -> Result<Buffer<T, D>, Error> {
        if input.overlap(output).is_none() {
            return Ok(input.clone());
        }
        let copy = Buffer::zeros(input.shape());
        self.copy(input, &copy)?;
        Ok(copy)
    }

    /// As [`apart`](Self::apart), for an algorithm that can work in place.
    pub fn same_or_apart<T: Element, U, const D: usize>(
        &mut self,
        input: &Buffer<T, D>,
        output: &Buffer<U, D>,
    ) -> Result<Buffer<T, D>, Error> {
        if input.overlap(output) == Some(true) {
            Ok(input.clone())
        } else {
            self.apart(input, output)
        }
    }
}
