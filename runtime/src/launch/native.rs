//! A kernel as `check` runs it.

use std::any::Any;
use std::sync::Arc;

use syclone_lang::launch::{IndexSpace, Invocation};

use super::KernelLaunch;
use crate::schedule::{Access, Footprint};

pub(super) struct NativeBody {
    pub body: Arc<dyn Any + Send + Sync>,
    /// For the log, as the plan's one step only stands for the body.
    pub space: IndexSpace,
    pub scalars: Vec<u64>,
}

/// A footprint that is told what a kernel touches, and the position there of each of the kernel's accesses.
pub(crate) type Observer<'a> = (&'a Arc<Footprint>, &'a dyn Fn(usize) -> usize);

impl NativeBody {
    pub fn new(
        launch: &KernelLaunch,
        invocation: &Invocation,
        accesses: &[Access],
        observer: Option<Observer<'_>>,
    ) -> Self {
        let bound = || {
            launch.bindings.iter().map(|&at| Some(at as usize).filter(|&at| at < accesses.len()))
        };
        let writable = bound().map(|at| at.is_none_or(|at| accesses[at].mode.writes())).collect();
        let observer = observer.map(|(footprint, position)| -> syclone_check::Observer {
            let positions = Vec::from_iter(bound().map(|at| at.map_or(usize::MAX, position)));
            let footprint = Arc::clone(footprint);
            Box::new(move |memory, bytes, kind| footprint.record(positions[memory], bytes, kind))
        });
        let (site, invocation) = (Arc::clone(launch.site()), invocation.clone());
        let (space, scalars) = (*invocation.space(), invocation.arguments().scalars.to_vec());
        let title = site.program.title().to_owned();
        let callers = Box::new(move |location: &str| site.program.describe_callers(location));
        let body =
            Arc::new(syclone_check::NativeBody { invocation, title, callers, writable, observer });
        Self { body, space, scalars }
    }

    pub fn invocation(&self) -> &Invocation {
        let body: &syclone_check::NativeBody = self.body.downcast_ref().expect("`new` made it");
        &body.invocation
    }
}
