//! Which consecutive kernels can run as one.
//!
//! In a fused kernel an item runs each part in turn, whatever the other items have done so far. That changes
//! nothing if, wherever two parts use the same memory and one writes it, each item keeps to bytes of its own.

use syclone_ir::Geometry;
use syclone_ir::summary::Reach;
use syclone_lang::launch::Invocation;

use crate::launch::KernelLaunch;
use crate::queue::Queue;
use crate::recorder::Recorded;
use crate::schedule::{Access, Work};

/// The limits of one fused kernel, which bound its compile time and its list of arguments.
const MOST_PARTS: usize = 128;
const MOST_VIEWS: usize = 48;
const MOST_STATEMENTS: usize = 8000;

pub(super) fn launch_of(recorded: &Recorded) -> Option<&KernelLaunch> {
    let Work::Stream(action) = &recorded.command.work else { return None };
    KernelLaunch::of(action)
}

pub(super) fn is_same_view(a: &Access, b: &Access) -> bool {
    std::sync::Arc::ptr_eq(&a.storage, &b.storage) && a.region == b.region
}

/// A view, and what the items of some kernels do to it.
pub(super) struct Use<'a> {
    pub view: &'a Access,
    pub reach: Reach,
}

/// A recorded kernel that could be fused.
pub(super) struct Part<'a> {
    pub recorded: &'a Recorded,
    pub invocation: &'a Invocation,
    /// The access of each memory that its items can touch, and then of each reduction's result.
    pub captured: Vec<&'a Access>,
    pub results: Vec<&'a Access>,
    uses: Vec<Use<'a>>,
    statements: usize,
}

impl<'a> Part<'a> {
    /// For a `kernel!`. An error ends the sentence "it ...".
    pub fn of(queue: &Queue, recorded: &'a Recorded) -> Result<Self, &'static str> {
        if queue.device().behaviour().native {
            return Err("runs on `check`");
        }
        let (Some(launch), Some(invocation)) = (launch_of(recorded), &recorded.unbuilt) else {
            return Err("has work-groups");
        };
        let (items, geometry) = (launch.program().items(invocation)?, &invocation.space().geometry);
        if geometry.global.contains(&0) {
            return Err("has no items");
        }
        if items.divides && !queue.device().info().exact_f32_division {
            return Err(
                "divides or takes roots, whose bits on this device depend on the code around them",
            );
        }
        let access = |&at: &u32| &recorded.command.accesses[at as usize];
        let mut captured = Vec::from_iter(launch.bindings().iter().map(access));
        let (results, scalars) =
            (captured.split_off(items.memories()), invocation.arguments().scalars);
        if captured.len() > MOST_VIEWS {
            return Err("uses too many buffers");
        }
        let uses = captured.iter().enumerate().filter_map(|(at, &view)| {
            let names = Vec::from_iter(
                (0..captured.len()).filter(|&other| is_same_view(captured[other], view)),
            );
            (names[0] == at).then(|| Use { view, reach: items.reach(&names, geometry, &scalars) })
        });
        Ok(Self {
            recorded,
            invocation,
            uses: uses.collect(),
            captured,
            results,
            statements: items.statements,
        })
    }
}

pub(super) struct Chain<'a> {
    pub parts: Vec<Part<'a>>,
    /// Of all the parts together.
    pub uses: Vec<Use<'a>>,
    statements: usize,
}

impl<'a> Chain<'a> {
    pub fn new(mut first: Part<'a>) -> Self {
        Self {
            uses: std::mem::take(&mut first.uses),
            statements: first.statements,
            parts: vec![first],
        }
    }

    pub fn geometry(&self) -> &'a Geometry {
        &self.parts[0].invocation.space().geometry
    }

    /// Appends a kernel, or says why it cannot.
    pub fn add(&mut self, mut part: Part<'a>) -> Result<(), &'static str> {
        let last = &self.parts[self.parts.len() - 1];
        let range = |part: &Part<'_>| {
            (part.invocation.space().geometry, part.invocation.space().dimensions)
        };
        if range(last) != range(&part) {
            return Err("their ranges differ");
        }
        if !last.results.is_empty() {
            return Err("a reduction has to end first");
        }
        let mut joined = Vec::new();
        for new in std::mem::take(&mut part.uses) {
            let mut same = None;
            for (at, old) in self.uses.iter().enumerate() {
                let conflicts = (old.reach.writes || new.reach.writes)
                    && !old.reach.is_empty()
                    && !new.reach.is_empty();
                if is_same_view(old.view, new.view) {
                    let (_, both) = same.insert((at, old.reach.then(&new.reach)));
                    if conflicts && !both.is_exclusive(self.geometry()) {
                        return Err("an item may touch what another writes");
                    }
                } else if conflicts && old.view.overlaps(new.view) {
                    return Err("they use different views that overlap, and one is written");
                }
            }
            joined.push(same.ok_or(new));
        }
        if self.parts.len() == MOST_PARTS
            || self.uses.len() + joined.iter().filter(|it| it.is_err()).count() > MOST_VIEWS
            || self.statements + part.statements > MOST_STATEMENTS
        {
            return Err("the fused kernel would be too large");
        }
        for entry in joined {
            match entry {
                Ok((at, both)) => self.uses[at].reach = both,
                Err(new) => self.uses.push(new),
            }
        }
        self.statements += part.statements;
        self.parts.push(part);
        Ok(())
    }
}
