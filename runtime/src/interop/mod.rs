//! Kernels built ahead of time, foreign kernels, and the drivers' own handles.

mod foreign;
mod native;

pub use self::foreign::{Arguments, ForeignKernel, Module};
pub use self::native::{
    NativeMemory, NativeScope, NativeToken, adopt, native_command, native_token,
};
use crate::error::{Error, Result, refuse_forked_child};
use crate::handler::Handler;
use crate::launch::KernelLaunch;
use crate::queue::Queue;
use crate::schedule::Work;

/// A kernel that is in its context's bundle cache, so that submitting it compiles nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bundle {
    symbol: String,
}

impl Bundle {
    /// Builds what [`Queue::submit`] would for this group, and submits nothing. The code is
    /// specialised to the launch, so give the range and buffers that later launches will have.
    ///
    /// # Errors
    /// As for `submit`, and `InvalidArgument` if the group has no kernel.
    pub fn build(queue: &Queue, group: impl for<'g> FnOnce(&Handler<'g>)) -> Result<Self> {
        refuse_forked_child()?;
        let handler = Handler::new();
        group(&handler);
        let (command, _) = handler.prepare(&queue.with_recorder(None))?;
        if let Work::Stream(action) = &command.work
            && let Some(launch) = KernelLaunch::of(action)
        {
            return Ok(Self { symbol: launch.symbol().to_owned() });
        }
        Err(Error::invalid("the command group has no kernel to build"))
    }

    /// The kernel's mangled name, as debuggers, profilers and `SYCLONE_DUMP` show it.
    pub fn symbol(&self) -> &str {
        &self.symbol
    }
}
