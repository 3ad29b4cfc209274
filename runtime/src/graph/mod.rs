//! Graphs: commands that are recorded once, and run many times.
//!
//! | File | Job |
//! |---|---|
//! | `compile` | Turns recorded commands into the steps of a sequence |
//! | `chain` | Decides which consecutive kernels can be one |
//! | `fuse` | Makes them one |
//! | `temporaries` | Finds the buffers that only the graph holds |

mod chain;
mod compile;
mod fuse;
mod temporaries;

use std::fmt;
use std::sync::Arc;

use syclone_backends::note;

use crate::error::{Error, Result, refuse_forked_child};
use crate::event::Event;
use crate::launch::KernelLaunch;
use crate::queue::Queue;
use crate::recorder::Recorder;
use crate::schedule::{
    Action, Command, Completion, Errand, Footprint, Run, Scheduler, Sequence, Step, Work,
};

/// Commands that [`Queue::record`] has made ready to run many times, with their kernels fused.
///
/// It keeps what they use alive. A clone is the same graph, and any thread may submit it.
#[derive(Clone)]
pub struct Graph(Arc<Shared>);

struct Shared {
    queue: Queue,
    sequence: Arc<Sequence>,
    /// The events from outside that steps depend on.
    after: Vec<Arc<Completion>>,
    errand: Option<Errand>,
    /// Whether its runs are checked for races with other commands.
    has_footprint: bool,
    /// The steps that need a launch of their own for each run.
    renewed: Vec<usize>,
}

impl Queue {
    /// Makes a graph of the commands that `commands` submits to the queue that it is given. They do not
    /// run now, and the values that their kernels capture are fixed.
    ///
    /// Consecutive kernels over one range become one where that changes no result.
    ///
    /// ```
    /// # use syclone_lang::kernel;
    /// # use syclone_runtime::{Buffer, Queue};
    /// let (queue, x) = (Queue::new()?, Buffer::from_vec(vec![1u32, 2]));
    /// let graph = queue.record(|queue| {
    ///     queue.parallel_for(2, kernel!(|i| x[i] *= 10))?;
    ///     queue.parallel_for(2, kernel!(|i| x[i] += 1))?;
    ///     Ok(())
    /// })?;
    /// graph.submit()?;
    /// graph.submit()?;
    /// assert_eq!(x.to_vec()?, [111, 211]);
    /// # Ok::<(), syclone_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    /// The closure's, and those of building its kernels. Inside it, waiting for a recorded command is an
    /// `InvalidArgument`, and so is submitting a host task, a native command or a download.
    pub fn record(&self, commands: impl FnOnce(&Self) -> Result<()>) -> Result<Graph> {
        refuse_forked_child()?;
        if self.recorder().is_some() {
            let message =
                "this queue is recording already: submit the commands to it, or record on another";
            return Err(Error::invalid(message));
        }
        let recorded =
            Recorder::run(|recorder| commands(&self.with_recorder(Some(Arc::clone(recorder)))))?;
        let errand = recorded.iter().any(compile::prints).then_some(Errand::Printing);
        let sequence = Arc::new(compile::compile(self, recorded)?);
        let has_footprint = self.device().behaviour().finds_races
            && sequence.merged.all.iter().any(|access| access.storage.explicit().is_some());
        let is_renewed = |&at: &usize| {
            KernelLaunch::of(&sequence.steps[at].action)
                .is_some_and(|it| it.serves_one_run(has_footprint))
        };
        let renewed = (0..sequence.steps.len()).filter(is_renewed).collect();
        let mut after =
            Vec::from_iter(sequence.steps.iter().flat_map(|step| step.after_events.clone()));
        after.sort_by_key(Arc::as_ptr);
        after.dedup_by_key(|event| Arc::as_ptr(event));
        Ok(Graph(Arc::new(Shared {
            queue: self.clone(),
            sequence,
            after,
            errand,
            has_footprint,
            renewed,
        })))
    }
}

impl Graph {
    /// Runs the commands in their order, as one command of the queue that recorded them. So the run comes
    /// after earlier uses of its buffers, and before later ones.
    ///
    /// The event fails with the first command that does, and its profile covers them all.
    ///
    /// # Errors
    /// As for [`Queue::submit`], but only what can change between runs.
    pub fn submit(&self) -> Result<Event> {
        let Shared { queue, sequence, after, errand, has_footprint, .. } = &*self.0;
        let (scheduler, mut command) = (Scheduler::global()?, Command::blank());
        note!(Debug, "graph: a run of {} launches", sequence.launches);
        command.accesses.extend_from_slice(&sequence.merged.all);
        command.after.extend_from_slice(after);
        command.errand = *errand;
        command.weigh_as(sequence.steps.len());
        if *has_footprint {
            command.footprint = self.footprint();
        }
        let own = self.renew(&mut command)?;
        command.work = Work::Stream(Action::Run(Run::new(Arc::clone(sequence), own)));
        command.stream = Some(Arc::clone(queue.stream()));
        scheduler.submit(command).map(Event::new)
    }

    /// The number of kernel launches in one run, after fusion. A kernel with reductions takes two.
    pub fn launches(&self) -> usize {
        self.0.sequence.launches
    }

    /// One that has its copies and fills already. Kernels add to it as they run.
    #[cold]
    fn footprint(&self) -> Option<Arc<Footprint>> {
        let Sequence { steps, merged, .. } = &*self.0.sequence;
        let footprint = Footprint::new("a graph".into(), &merged.all)?;
        for Step { action, accesses, .. } in steps {
            footprint.record_transfer(action, accesses, &|at| merged.position(&accesses[at]));
        }
        Some(footprint)
    }

    fn renew(&self, run: &mut Command) -> Result<Vec<(usize, Action)>> {
        let (Shared { queue, sequence, renewed, .. }, footprint) =
            (&*self.0, run.footprint.clone());
        let renew = |&at: &usize| {
            let Step { action, accesses, .. } = &sequence.steps[at];
            let position = &|at: usize| sequence.merged.position(&accesses[at]);
            let observer = footprint.as_ref().map(|footprint| (footprint, position as _));
            let launch = KernelLaunch::of(action).expect("only kernels are renewed");
            let launch = launch.renewed(queue.context(), accesses, observer, run)?;
            Ok((at, Action::Kernel(Box::new(launch))))
        };
        renewed.iter().map(renew).collect()
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph")
            .field("queue", &self.0.queue)
            .field("launches", &self.launches())
            .finish()
    }
}
