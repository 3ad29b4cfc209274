//! The launch of a kernel that syclone did not compile.

use std::any::Any;
use std::sync::Arc;

use syclone_backends::{self as backends, Argument, note};
use syclone_ir::Constant;
use syclone_lang::launch::IndexSpace;

use super::limits::{require_group_size, require_local_memory, validate};
use super::text::describe;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::queue::Queue;
use crate::schedule::{Access, DropList, Garbage, Launch, Sink};

/// The value of one of its parameters.
#[derive(Debug)]
pub(crate) enum Flat {
    Scalar(Constant),
    Pointer { access: usize },
    Local { bytes: usize },
}

pub(crate) struct ForeignLaunch {
    pub name: Arc<str>,
    pub program: Arc<dyn backends::Program>,
    /// The one that the program was built for.
    pub context: Context,
    pub space: IndexSpace,
    pub flat: Vec<Flat>,
}

impl ForeignLaunch {
    pub fn validate(&self, queue: &Queue) -> Result<()> {
        let (Self { name, program, context, space, flat }, device) = (self, queue.device());
        if context != queue.context() {
            return Err(Error::invalid(format_args!(
                "the kernel {name:?} was built for {context}, not for {}",
                queue.context()
            )));
        }
        validate(space, device)?;
        require_group_size(&space.geometry, program.max_group_size(), device)?;
        let local_bytes = flat.iter().map(|argument| match *argument {
            Flat::Local { bytes } => bytes,
            _ => 0,
        });
        require_local_memory(local_bytes, device)
    }
}

impl Launch for ForeignLaunch {
    fn title(&self) -> &str {
        &self.name
    }

    unsafe fn push(&self, sink: &mut Sink<'_>, accesses: &[Access]) -> Result<()> {
        if self.space.geometry.global.contains(&0) {
            return Ok(());
        }
        let arguments = self.flat.iter().map(|argument| match *argument {
            Flat::Scalar(value) => Argument::Scalar(value),
            Flat::Pointer { access } => accesses[access].argument(),
            Flat::Local { bytes } => Argument::Local { bytes },
        });
        let arguments = &arguments.collect::<Vec<_>>();
        note!(Debug, "launch {:?} {}", self.name, describe(&self.space, arguments));
        let (program, geometry) = (&*self.program, self.space.geometry);
        let launch = backends::Launch { program, geometry, scalars: &[], arguments, native: None };
        // SAFETY: the user vouched for the arguments, and the caller promises the rest.
        unsafe { sink.launch(launch, &self.name) }
    }

    fn dismantle(
        self: Box<Self>,
        deferred: &mut DropList,
        _: &mut Garbage,
    ) -> Option<Box<dyn Any + Send>> {
        deferred.push(self);
        None
    }
}
