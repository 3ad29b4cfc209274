//! One use of a kernel: its range, its reductions and its flattened arguments.

use std::any::TypeId;
use std::sync::Arc;

use smallvec::SmallVec;
use syclone_ir::Geometry;
use syclone_ir::debug::DebugLevel;

use super::nest::{MAX_DEPTH, MAX_KERNELS};
use super::{Closure, Kernel, Nest, SharedHandle, call_closure};
use crate::data::Words;
use crate::memory::Owners;
use crate::native::MemoryKey;
use crate::program::{CompileError, Program, Target};
use crate::range::{IndexSpace, Launch};
use crate::reduce::Reduction;

/// The memory through which the items of a group exchange values, in reductions and group algorithms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exchange {
    Local,
    Global,
}

/// A kernel with a range: the command of a group. It keeps the kernel's captures alive.
#[derive(Clone)]
pub struct Invocation {
    pub(crate) closure: Arc<dyn Closure>,
    space: IndexSpace,
    reductions: Vec<Reduction>,
    pub(crate) exchange: Exchange,
    pub(crate) fusion: Option<Arc<Fusion>>,
    /// Whether its reductions have the form that suits a GPU. Either form runs on any device.
    pub(crate) reduces_on_gpu: bool,
    run_item: fn(&dyn Closure, &Geometry, [u64; 3]),
}

/// The kernels that each item runs before an invocation's own.
pub(crate) struct Fusion {
    pub earlier: Vec<Invocation>,
    /// One for each captured memory of them all, in order.
    pub memories: Vec<FusedMemory>,
}

/// What becomes of a captured memory when kernels are fused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FusedMemory {
    /// It is an argument of the launch.
    Argument,
    /// Each item has its one element in a variable, whatever the index.
    Variable,
    /// It is the same view as the memory at that earlier position.
    Same(u32),
}

impl Invocation {
    /// `parallel_for`.
    pub fn over<R: Launch>(range: R, kernel: Kernel<'_, R::Item>) -> Self {
        Self {
            closure: kernel.closure,
            space: range.space(),
            reductions: Vec::new(),
            exchange: Exchange::Local,
            fusion: None,
            reduces_on_gpu: false,
            run_item: |closure, geometry, id| call_closure(closure, R::item(geometry, id)),
        }
    }

    /// `single_task`.
    pub fn single(kernel: Kernel<'_, ()>) -> Self {
        Self {
            closure: kernel.closure,
            space: IndexSpace::SINGLE,
            reductions: Vec::new(),
            exchange: Exchange::Local,
            fusion: None,
            reduces_on_gpu: false,
            run_item: |closure, _, _| call_closure(closure, ()),
        }
    }

    /// Gives it all of the group's reductions, in the order of their reducers' indices.
    pub fn set_reductions(&mut self, reductions: Vec<Reduction>) {
        self.reductions = reductions;
    }

    /// One kernel whose items each run `earlier` and then this one. All are over one plain range, and only
    /// this one may have reductions. It cannot run as a native body.
    ///
    /// It means what they do in a row only if [`Program::items`] shows that.
    pub fn after(&self, earlier: Vec<Self>, memories: Vec<FusedMemory>) -> Self {
        Self { fusion: Some(Arc::new(Fusion { earlier, memories })), ..self.clone() }
    }

    /// Gives its reductions the form that suits a device. That may change its key.
    pub fn fit_reductions(&mut self, target: Target) {
        self.reduces_on_gpu = matches!(target, Target::Gpu { .. });
    }

    /// The same work, with no local memory but the user's own. It is slower, and has another key.
    pub fn sparing_local_memory(&self) -> Self {
        Self { exchange: Exchange::Global, ..self.clone() }
    }

    /// The group's reductions.
    pub fn reductions(&self) -> &[Reduction] {
        &self.reductions
    }

    /// The work-items. The runtime validates them.
    pub fn space(&self) -> &IndexSpace {
        &self.space
    }

    /// Refuses a kernel that holds too many others. Call it before anything that walks the captures.
    #[inline]
    pub fn check_size(&self) -> Result<(), CompileError> {
        let mut nest = self.closure.nest();
        for reduction in &self.reductions {
            nest = nest.beside(reduction.operator.nest());
        }
        let message = match nest {
            Nest { kernels: ..=MAX_KERNELS, depth: ..=MAX_DEPTH } => return Ok(()),
            Nest { depth: ..=MAX_DEPTH, .. } => format!(
                "the kernel holds more than {MAX_KERNELS} kernels, each counted as often as it is captured: use loops"
            ),
            _ => format!("kernels capture each other more than {MAX_DEPTH} deep"),
        };
        Err(CompileError { location: self.location(), message })
    }

    /// The key of its program, and what it captured. For most kernels this allocates nothing.
    pub fn arguments(&self) -> Arguments<'_> {
        let mut arguments = Arguments::default();
        if let Some(fusion) = &self.fusion {
            fusion.collect(&mut arguments);
        }
        arguments.add_closure(&self.closure);
        self.reductions.iter().for_each(|reduction| reduction.collect(&mut arguments));
        arguments.key.spares_local_memory = self.exchange == Exchange::Global;
        arguments.key.reduces_on_gpu = self.reduces_on_gpu;
        arguments
    }

    /// Lowers it to IR that is named and verified, but not optimised. The result serves every
    /// invocation with the same key.
    pub fn compile(&self, debug: DebugLevel) -> Result<Program, CompileError> {
        Program::compile(self, debug)
    }

    /// The kernel's name for people: its `name` option, or its enclosing function.
    pub fn title(&self) -> String {
        self.closure.describe_code().title()
    }

    /// Where its closure starts, as `file:line:column`.
    pub fn location(&self) -> String {
        let function = self.closure.describe_code().description.function();
        function.location(function.code.at)
    }

    /// Runs the native body of the item at a global id in device order, on the thread's
    /// [`Machine`](crate::native::Machine).
    pub fn run_item(&self, id: [u64; 3]) {
        (self.run_item)(&*self.closure, &self.space.geometry, id);
    }
}

impl Fusion {
    #[cold]
    fn collect<'a>(&'a self, arguments: &mut Arguments<'a>) {
        self.earlier.iter().for_each(|earlier| arguments.add_closure(&earlier.closure));
        arguments.key.numbers.extend(self.memories.iter().map(|memory| match *memory {
            FusedMemory::Argument => u32::MAX,
            FusedMemory::Variable => u32::MAX - 1,
            FusedMemory::Same(position) => position,
        }));
    }
}

/// Identifies a [`Program`] within this process: the closure's type, those of the kernels that it
/// captured, and which of its captures are one memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct KernelKey {
    closures: SmallVec<[TypeId; 2]>,
    numbers: SmallVec<[u32; 4]>,
    spares_local_memory: bool,
    reduces_on_gpu: bool,
}

impl KernelKey {
    /// The first closure, which is quicker to hash than the whole key.
    #[inline]
    pub fn outermost(&self) -> TypeId {
        self.closures[0]
    }

    pub(crate) fn push_closure(&mut self, closure: TypeId) {
        self.closures.push(closure);
    }

    pub(crate) fn push_number(&mut self, number: u32) {
        self.numbers.push(number);
    }
}

/// What an [`Invocation`] captured.
#[derive(Debug, Default)]
pub struct Arguments<'a> {
    /// Finds the program.
    pub key: KernelKey,
    /// Values, extents and pitches.
    pub scalars: Words,
    /// Each captured memory, and each reduction's result. One buffer may be here twice.
    pub memories: SmallVec<[CapturedMemory<'a>; 6]>,
    /// The runtime must refuse the kernel unless these are all its command group.
    pub owners: Owners,
    /// Whether something else also holds one of its kernels, and so can reach that kernel's handles.
    pub is_shared: bool,
}

impl<'a> Arguments<'a> {
    #[inline]
    pub(crate) fn add_closure(&mut self, closure: &'a Arc<dyn Closure>) {
        self.is_shared |= Arc::strong_count(closure) > 1;
        closure.collect(self);
    }
}

/// A memory that a kernel names.
#[derive(Clone, Copy, Debug)]
pub struct CapturedMemory<'a> {
    /// Where it comes from.
    pub source: MemorySource<'a>,
    /// From its first element to the end of its last, gaps included. It saturates.
    pub bytes: usize,
    /// How a native body asks for it.
    pub key: MemoryKey,
    /// Whether it is local memory, or an `overwrite` accessor.
    pub starts_unspecified: bool,
}

/// Where a [`CapturedMemory`] comes from.
#[derive(Clone, Copy, Debug)]
pub enum MemorySource<'a> {
    /// The group's requirement at that index.
    Requirement(u32),
    /// A directly captured handle. [`Program::uses`] tells its access mode.
    Handle(&'a SharedHandle),
    /// Work-group memory.
    Local,
}
