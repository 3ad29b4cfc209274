//! What a graph does with the launches of its kernels.

use std::any::Any;
use std::sync::Arc;

use syclone_lang::launch::{Invocation, Program};

use super::KernelLaunch;
use super::native::{NativeBody, Observer};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::queue::Queue;
use crate::schedule::{Access, Action, Command, Work};

impl KernelLaunch {
    /// The launch of an action, if that runs a `kernel!`.
    pub fn of(action: &Action) -> Option<&Self> {
        let Action::Kernel(launch) = action else { return None };
        (&**launch as &dyn Any).downcast_ref()
    }

    pub fn program(&self) -> &Program {
        &self.site().program
    }

    /// For each captured memory, its place among the command's accesses.
    pub fn bindings(&self) -> &[u32] {
        &self.bindings
    }

    /// Builds the kernel of a command that [`prepare`](Self::prepare) has left unbuilt.
    pub fn build_alone(
        queue: &Queue,
        invocation: &Invocation,
        command: &mut Command,
    ) -> Result<()> {
        let Work::Stream(action) = &command.work else { unreachable!("it is a kernel's command") };
        let unbuilt = Self::of(action).expect("it is a kernel's command");
        let site = Arc::clone(unbuilt.site());
        let mut launch = Self { bindings: unbuilt.bindings.clone(), ..Self::default() };
        (launch.build(queue, invocation, &invocation.arguments(), site, command))
            .map_err(|error| error.in_kernel(&invocation.title()))?;
        command.work = Work::Stream(Action::Kernel(Box::new(launch)));
        Ok(())
    }

    /// Makes a fused invocation the work of `command`, whose accesses the `bindings` name.
    pub fn build_fused(
        queue: &Queue,
        invocation: &Invocation,
        bindings: Vec<u32>,
        command: &mut Command,
    ) -> Result<()> {
        let (context, arguments) = (queue.context(), invocation.arguments());
        let site = context.bundles().site(context, invocation, &arguments.key, queue.checks())?;
        let mut launch = Self { bindings, ..Self::default() };
        if launch.build(queue, invocation, &arguments, site, command)? {
            let cause = "the reduction would need smaller groups, and so would round differently";
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
        command.work = Work::Stream(Action::Kernel(Box::new(launch)));
        Ok(())
    }

    /// Whether each run needs a launch of its own: for its text, or for its footprint.
    pub fn serves_one_run(&self, has_footprint: bool) -> bool {
        self.plan.prints || has_footprint && self.native().is_some()
    }

    /// The same launch, for one run.
    pub fn renewed(
        &self,
        context: &Context,
        accesses: &[Access],
        observer: Option<Observer<'_>>,
        run: &mut Command,
    ) -> Result<Self> {
        let Self { site, plan, variants, bindings, .. } = self;
        let (site, plan, variants, bindings) =
            (site.clone(), plan.clone(), variants.clone(), bindings.clone());
        let mut launch = Self { site, plan, variants, bindings, extras: None };
        launch.allocate_extras(context, run)?;
        let native =
            self.native().map(|old| NativeBody::new(self, old.invocation(), accesses, observer));
        launch.extras.get_or_insert_default().native = native;
        Ok(launch)
    }
}
