//! Command groups: a handler collects one command and what it needs, and then validates it.

mod accessors;
mod host_args;
mod operand;
mod overlap;
mod submit;

use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::Arc;

use smallvec::SmallVec;
use syclone_lang::launch::{Invocation, OldValue, Owner, Reduction, bytes_of};
use syclone_lang::mode::Atomic;
use syclone_lang::{AtomicElement, Element, Kernel, Launch, Local, ReduceOp, Reducer, Shape};

pub use self::host_args::{HostArgs, HostOwned};
pub use self::operand::{Destination, Operand, Source};
use self::overlap::{refuse_any_overlap, refuse_overlap};
use crate::error::{Error, Result};
use crate::event::Event;
use crate::launch::{ForeignLaunch, KernelLaunch};
use crate::memory::Buffer;
use crate::queue::Queue;
use crate::recorder::foreign_event;
use crate::region::Window;
use crate::schedule::{Access, Action, Command, Errand, Footprint, Mode, View, Work};

/// Describes one command group, inside [`Queue::submit`]. Its calls' errors come from `submit`.
///
/// `'g` is unique to the group, so its accessors cannot be used in another.
///
/// ```
/// # use syclone::prelude::*;
/// let (x, y) = (Buffer::from_vec(vec![1, 2]), Buffer::<i32>::zeros(2));
/// Queue::new()?.submit(|cgh| {
///     let (x, y) = (x.read(cgh), y.overwrite(cgh));
///     cgh.parallel_for(2, kernel!(|i| y[i] = -x[i]));
/// })?;
/// assert_eq!(y.to_vec()?, [-1, -2]);
/// # Ok::<(), syclone::Error>(())
/// ```
pub struct Handler<'g> {
    group: RefCell<Group>,
    pub(crate) owner: Owner,
    marker: PhantomData<fn(&'g ()) -> &'g ()>,
}

#[derive(Default)]
struct Group {
    /// Present until the group is finished.
    command: Option<Box<Command>>,
    task: Option<Task>,
    reductions: Vec<Reduction>,
    /// The access that takes each reduction's result.
    results: Vec<usize>,
    locals: u32,
    error: Option<Error>,
}

pub(crate) enum Task {
    Kernel(Invocation),
    /// Its work is already in the command.
    Prepared,
    Foreign(Box<ForeignLaunch>),
    Native(NativeCalls),
}

/// Makes a native command's work, once its accesses have their memory.
pub(crate) type NativeCalls = Box<dyn FnOnce(&Queue, &[Access]) -> Work + Send>;

/// What a group's command still lacks, once it has been validated.
pub(crate) enum Lack {
    Nothing,
    Work(NativeCalls),
    /// A recorded kernel that may be fused is built with its graph.
    Build(Box<Invocation>),
}

impl Group {
    fn command(&mut self) -> &mut Command {
        self.command.as_mut().expect("a handler is not used after its group")
    }
}

impl<'g> Handler<'g> {
    #[inline]
    pub(crate) fn new() -> Self {
        let command = Some(Command::blank());
        let group = Group { command, ..Group::default() };
        Self { group: RefCell::new(group), owner: Owner::unique(), marker: PhantomData }
    }

    /// Runs the kernel once for each item of a range: a `usize`, a `[usize; D]` or an `NdRange`.
    pub fn parallel_for<R: Launch>(&self, range: R, kernel: Kernel<'g, R::Item>) {
        self.set_task(Task::Kernel(Invocation::over(range, kernel)));
    }

    /// Runs the kernel once.
    pub fn single_task(&self, kernel: Kernel<'g, ()>) {
        self.set_task(Task::Kernel(Invocation::single(kernel)));
    }

    /// Copies between accessors or `&Usm` of one shape, which must not overlap.
    pub fn copy<T: Element, const D: usize>(
        &self,
        from: impl Source<'g, T, D>,
        to: impl Destination<'g, T, D>,
    ) {
        let (from, to) = (self.operand(from, Mode::Read), self.operand(to, Mode::Overwrite));
        let (Some(from), Some(to)) = (self.record(from), self.record(to)) else { return };
        let checked = self.with_accesses(|accesses| {
            accesses[from].mode = accesses[from].mode.and_read();
            accesses[to].mode = Mode::Overwrite;
            let [source, target] = [from, to].map(|at| &accesses[at].region.extent[..D]);
            if source != target {
                let message = format!("cannot copy the shape {source:?} to the shape {target:?}");
                return Err(Error::invalid(message));
            }
            refuse_overlap(&accesses[from], &accesses[to], "a copy")
        });
        self.record(checked);
        self.set_action(Action::Copy { from, to });
    }

    /// Sets every element of an accessor or a `&Usm`.
    pub fn fill<T: Element, const D: usize>(&self, to: impl Destination<'g, T, D>, value: T) {
        let Some(to) = self.record(self.operand(to, Mode::Overwrite)) else { return };
        self.with_accesses(|accesses| accesses[to].mode = Mode::Overwrite);
        self.set_action(Action::Fill { to, pattern: bytes_of(&value) });
    }

    /// Runs `task` on a runtime thread, with host views of `accessors`: `()`, one accessor, or a
    /// tuple of them. A written one must overlap no other. The task may block.
    ///
    /// A shared or host `&Usm` can stand for an accessor. Like a guard, the task then waits for the
    /// uses that were submitted before it, and holds back later ones.
    #[track_caller]
    pub fn host_task<A: HostArgs<'g>>(
        &self,
        accessors: A,
        task: impl for<'h> FnOnce(<A::Owned as HostOwned>::View<'h>) + Send + 'static,
    ) {
        self.mark_as_errand();
        let mut viewed = SmallVec::new();
        let owned = accessors.resolve(self, &mut viewed).and_then(|owned| {
            self.with_accesses(|accesses| {
                // Every host view can read, so a failure's mark must stop the task.
                viewed.iter().for_each(|&at| accesses[at].mode = accesses[at].mode.and_read());
                refuse_any_overlap(viewed.iter().map(|&at| &accesses[at]), "a host task")
            })?;
            Ok(owned)
        });
        if let Some(owned) = self.record(owned) {
            // SAFETY: the task runs after every conflicting command and before any later one, with
            // its data on the host, and its written views overlap no others.
            self.set_work(Work::Host(Some(Box::new(move || task(unsafe { owned.view() })))));
        }
    }

    /// Starts the command only after `event`, from any queue. If that fails, so does this command.
    pub fn depends_on(&self, event: &Event) {
        self.group.borrow_mut().command().after.push(Arc::clone(&event.completion));
    }

    /// Holds `value` until the command has ended, and then drops it on a runtime thread, with no
    /// lock held. If `submit` fails, the value is dropped there and then.
    pub fn keep_alive(&self, value: impl Send + 'static) {
        self.group.borrow_mut().command().deferred.push(Box::new(value));
    }

    /// As [`keep_alive`](Self::keep_alive), for the one vector that the command copies from or to.
    pub(crate) fn keep_bytes(&self, value: impl Send + 'static, bytes: usize) {
        let mut group = self.group.borrow_mut();
        group.command().vector = Some(Box::new(value));
        group.command().own_bytes += bytes;
    }

    /// Has exit wait for the command, and name the caller's line if it cannot.
    #[track_caller]
    pub(crate) fn mark_as_errand(&self) {
        self.group.borrow_mut().command().errand = Some(Errand::HostTask(Location::caller()));
    }

    /// Memory that the items of each work-group share. The kernel needs an `NdRange`.
    pub fn local<T: Element, const D: usize>(&self, shape: impl Shape<D>) -> Local<'g, T, D> {
        self.new_local(shape.extents())
    }

    /// As [`local`](Self::local), for atomic operations.
    pub fn local_atomic<T: AtomicElement, const D: usize>(
        &self,
        shape: impl Shape<D>,
    ) -> Local<'g, T, D, Atomic> {
        self.new_local(shape.extents())
    }

    fn new_local<T, const D: usize, M>(&self, shape: [usize; D]) -> Local<'g, T, D, M> {
        let mut group = self.group.borrow_mut();
        group.locals += 1;
        // SAFETY: the id is new.
        unsafe { Local::new(self.owner, group.locals - 1, shape) }
    }

    pub(crate) fn reduction<T: Element, const D: usize>(
        &self,
        result: &Buffer<T, D>,
        op: impl ReduceOp<T>,
        old: OldValue,
    ) -> Reducer<'g, T> {
        if result.len() != 1 {
            let message =
                format!("a reduction needs a buffer of one element, not {}", result.len());
            self.record::<()>(Err(Error::invalid(message)));
        }
        let mode = if old == OldValue::Replaced { Mode::Overwrite } else { Mode::ReadWrite };
        let access = self.require(&result.view, mode);
        // SAFETY: the requirement is one writable `T`, or else the group is refused.
        let reduction = unsafe { Reduction::new(self.owner, access, op, old) };
        let Group { reductions, results, .. } = &mut *self.group.borrow_mut();
        reductions.push(reduction);
        results.push(access as usize);
        // SAFETY: that is the reduction just added.
        unsafe { Reducer::new(self.owner, reductions.len() as u32 - 1) }
    }

    /// Adds an access, and returns its index.
    #[inline]
    pub(crate) fn require(&self, view: &View, mode: Mode) -> u32 {
        let mut group = self.group.borrow_mut();
        let accesses = &mut group.command().accesses;
        accesses.push(view.access(mode));
        accesses.len() as u32 - 1
    }

    fn with_accesses<R>(&self, inspect: impl FnOnce(&mut [Access]) -> R) -> R {
        inspect(&mut self.group.borrow_mut().command().accesses)
    }

    /// Where an access's bytes lie, unless its size is bad and the group will be refused.
    pub(crate) fn window(&self, at: usize) -> Option<Window> {
        self.record(self.with_accesses(|all| all[at].storage.bytes().map(|_| all[at].window())))
    }

    /// Keeps the group's first error for `submit`.
    pub(crate) fn record<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| _ = self.group.borrow_mut().error.get_or_insert(error)).ok()
    }

    #[inline]
    pub(crate) fn set_task(&self, task: Task) {
        let earlier = self.group.borrow_mut().task.replace(task);
        if earlier.is_some() {
            let message = "a command group holds one command, but this has two: submit each alone";
            self.record::<()>(Err(Error::invalid(message)));
        }
    }

    fn set_work(&self, work: Work) {
        self.set_task(Task::Prepared);
        let earlier = std::mem::replace(&mut self.group.borrow_mut().command().work, work);
        // A user's closure is dropped with the group no longer borrowed.
        drop(earlier);
    }

    pub(crate) fn set_action(&self, action: Action) {
        self.set_work(Work::Stream(action));
    }

    /// Validates the group and builds its kernel.
    #[inline]
    pub(crate) fn prepare(&self, queue: &Queue) -> Result<(Box<Command>, Lack)> {
        let group = &mut *self.group.borrow_mut();
        let mut command = group.command.take().expect("a group is finished once");
        if let Some(error) = group.error.take() {
            return Err(error);
        }
        // The kernel's own handles go here, while the accesses still hold what they name. So `submit`
        // never drops the last reference to a command's memory.
        let results = std::mem::take(&mut group.results);
        let mut lack = Lack::Nothing;
        match group.task.take() {
            Some(Task::Kernel(mut invocation)) => {
                if !results.is_empty() {
                    invocation.set_reductions(std::mem::take(&mut group.reductions));
                    invocation.fit_reductions(crate::launch::target(queue.device()));
                }
                let spare = command.spare_launch.take().and_then(|spare| spare.downcast().ok());
                let mut launch: Box<KernelLaunch> = spare.unwrap_or_default();
                let is_built = launch
                    .prepare(queue, &invocation, self.owner, &mut command)
                    .map_err(|error| error.in_kernel(&invocation.title()))?;
                if !is_built {
                    lack = Lack::Build(Box::new(invocation));
                }
                command.work = Work::Stream(Action::Kernel(launch));
                for &result in &results {
                    let all = &command.accesses;
                    let mut others = (0..all.len()).filter(|&other| other != result);
                    others.try_for_each(|other| {
                        refuse_overlap(&all[result], &all[other], "a reduction")
                    })?;
                }
            }
            _ if !results.is_empty() => {
                return Err(Error::invalid("a reduction needs a `kernel!` in its command group"));
            }
            Some(Task::Foreign(launch)) => {
                launch.validate(queue).map_err(|error| error.in_kernel(&launch.name))?;
                command.work = Work::Stream(Action::Kernel(launch));
            }
            Some(Task::Native(calls)) => lack = Lack::Work(calls),
            Some(Task::Prepared) | None => {}
        }
        Ok((command, lack))
    }

    /// The group's command, with memory for every access.
    pub(crate) fn finish(&self, queue: &Queue) -> Result<Box<Command>> {
        let (mut command, lack) = self.prepare(queue)?;
        if command.after.iter().any(|event| event.is_of_recorded()) {
            return Err(foreign_event());
        }
        for access in &mut command.accesses {
            match command.work {
                Work::Stream(_) => access.block = Some(queue.context().block_of(&access.storage)?),
                Work::Host(_) | Work::Guard => _ = access.storage.host()?,
            }
        }
        if let (Work::Stream(action), None) = (&command.work, &command.footprint)
            && queue.device().behaviour().finds_races
        {
            command.footprint = Footprint::of_transfer(action, &command.accesses);
        }
        if !command.deferred.is_empty() && command.own_bytes == 0 {
            command.weigh_opaque_values();
        }
        if let Lack::Work(calls) = lack {
            command.work = calls(queue, &command.accesses);
        }
        Ok(command)
    }
}

impl fmt::Debug for Handler<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handler").finish_non_exhaustive()
    }
}
