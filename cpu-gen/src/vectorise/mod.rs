//! Turns the code of one item into loops over blocks of items.
//!
//! One walk of the kernel picks a [`Form`] for each value and builds its code. The walk is
//! optimistic: it assumes that no lane leaves a label alone, and that a variable keeps its shape
//! round a loop. Where that proves wrong it learns better, and the walk is made again.
//!
//! [`Vectoriser`] holds the values, the variables and the control flow. It builds on [`Simd`], and hands memory,
//! calls, checks and the grid to modules whose functions take it as `cx`.

mod busy;
mod calls;
mod checks;
mod control;
mod facts;
mod grid;
mod joined;
mod kept;
mod lanes;
mod memory;
mod regions;
mod rounds;
mod sub_groups;
mod sweeps;
mod values;

pub use calls::Linkage;
use calls::Role;
use control::Frame;
use facts::Facts;
use grid::Items;
use joined::Joined;
use kept::Kept;
use memory::Reuse;
use rustc_hash::{FxHashMap, FxHashSet};
use syclone_ir::passes::{
    Reductions, emulate_sub_groups, expand_sub_groups, may_optimise, split_periodic_loops,
};
use syclone_ir::{Axis, Block, Handle, Instruction, Kernel, Label, Space, Statement, Type, Var};

use crate::arrange::{self, OwnLoop};
use crate::simd::{Form, Shape, Simd};
use crate::slopes::Slope;
use crate::vector::{Builder, Function, Op};
use crate::{Error, MAX_SCRATCH, Order, Pitches, Target, Variant};
use memory::{caches, fields, store, strided};

/// After this many walks, a loop that has been wrong about one variable gives up on all, so that a
/// long chain of them costs no more walks.
const PATIENT_WALKS: u32 = 4;

pub fn kernel(
    kernel: &mut Kernel,
    variant: Variant,
    target: Target,
    linkage: &Linkage,
) -> Result<Function, Error> {
    let running_on = joined::running_on(kernel, variant.order);
    if variant.has_sub_groups_as_blocks() && target.has_masked_access() {
        expand_sub_groups(kernel, Reductions::All, false);
    } else {
        emulate_sub_groups(kernel);
    }
    // The lanes of one block run in step, so barriers mean nothing to them.
    let is_one_block = variant.blocks_in_group() == [1; 3];
    // A critical section must not be cut, or each item would wait for the lock of the one before.
    let sweeps = if is_one_block || kernel.takes_locks {
        FxHashSet::default()
    } else {
        sweeps::find(kernel)
    };
    split_periodic_loops(kernel, &|label| !sweeps.contains(&label));
    if variant.lanes > 1 && variant.axis == Axis::X && !variant.huge && target.has_masked_access() {
        if may_optimise(kernel) {
            arrange::join_stores(kernel);
        }
        arrange::unroll_row_walks(kernel);
        arrange::cluster_accesses(kernel);
    }
    let split = if is_one_block { None } else { regions::split(kernel, &sweeps) };
    vectorise(kernel, split, &running_on, variant, target, linkage, Role::Kernel)
}

/// The loops that [`Variant::own_loops`] would vectorise.
pub fn own_loops(kernel: &Kernel) -> FxHashMap<Label, OwnLoop> {
    Facts::of(kernel, &FxHashSet::default()).own_loops(kernel)
}

/// The code of the next function that `linkage` lacks, for one block of the kernel's `variant`.
pub fn function(
    function: &Kernel,
    variant: Variant,
    target: Target,
    linkage: &Linkage,
) -> Result<Function, Error> {
    let (pitches, order) = (Pitches::default(), Order::Rows);
    let variant = Variant { pitches, order, group: None, streaming: 0, prefetched: 0, ..variant };
    vectorise(function, None, &[], variant, target, linkage, Role::Function)
}

fn vectorise(
    kernel: &Kernel,
    split: Option<regions::Split>,
    running_on: &[Slope],
    variant: Variant,
    target: Target,
    linkage: &Linkage,
    role: Role,
) -> Result<Function, Error> {
    let (no_regions, no_vars) = (FxHashSet::default(), FxHashSet::default());
    let (kernel, regions, own) = match &split {
        Some(split) => (&split.kernel, &split.regions, &split.own),
        None => (kernel, &no_regions, &no_vars),
    };
    let facts = Facts::of(kernel, regions);
    let has_own_loops = variant.own_loops
        && variant.lanes == 1
        && !variant.huge
        && !matches!(variant.order, Order::Joined(_))
        && target.has_masked_access();
    let own_loops = if has_own_loops { facts.own_loops(kernel) } else { FxHashMap::default() };
    let mut learned = Learned::default();
    loop {
        let mut b = Builder::new(target);
        let zero = b.word(0);
        let mut walk = Vectoriser {
            simd: Simd { b, variant, target },
            kernel,
            linkage,
            role,
            facts: &facts,
            own_loops: &own_loops,
            regions,
            own,
            learned: Learned { walks: learned.walks + 1, changed: false, ..learned },
            values: vec![None; kernel.values.len()],
            cells: Vec::new(),
            frames: Vec::new(),
            items: Items {
                are_running: false,
                is_alone: false,
                are_at_edge: false,
                region: None,
                group: [zero; 3],
                id: [zero; 3],
                block: zero,
            },
            joined: None,
            running_on,
            kept_vars: FxHashMap::default(),
            reuse: Reuse::default(),
            private: Vec::new(),
            scratch_bytes: linkage.free_scratch(kernel, role),
        };
        walk.run()?;
        if !walk.learned.changed {
            return Ok(walk.simd.b.finish(walk.scratch_bytes));
        }
        learned = walk.learned;
    }
}

/// What earlier walks got wrong.
#[derive(Default)]
struct Learned {
    walks: u32,
    /// Whether this walk has learned something, which makes its code void.
    changed: bool,
    divergent: FxHashSet<Label>,
    /// The shapes of variables at the start of a loop or, with no label, between regions.
    shapes: FxHashMap<(Option<Label>, Var), Shape>,
    hopeless: FxHashSet<Option<Label>>,
}

impl Learned {
    fn is_divergent(&self, label: Label) -> bool {
        self.divergent.contains(&label)
    }

    fn diverges(&mut self, label: Label) {
        self.changed |= self.divergent.insert(label);
    }

    /// The shape to give a variable that starts out as `first`.
    fn shape(&self, at: Option<Label>, var: Var, ty: Type, first: Shape) -> Shape {
        match self.shapes.get(&(at, var)) {
            _ if self.hopeless.contains(&at) => Shape::any(ty),
            Some(&known) => known.join(first),
            None => first,
        }
    }

    fn widen(&mut self, at: Option<Label>, var: Var, shape: Shape) {
        self.shapes.insert((at, var), shape);
        self.hopeless.extend((self.walks >= PATIENT_WALKS).then_some(at));
        self.changed = true;
    }
}

/// Something that changes as the code runs.
#[derive(Clone, Copy)]
struct Cell {
    ty: Type,
    form: Form,
}

/// A value and, if other regions use it, where it is kept and which one defines it.
type Defined = (Form, Option<(Kept, Label)>);

/// One walk of a kernel.
struct Vectoriser<'a> {
    simd: Simd,
    kernel: &'a Kernel,
    linkage: &'a Linkage,
    role: Role,
    facts: &'a Facts,
    own_loops: &'a FxHashMap<Label, OwnLoop>,
    regions: &'a FxHashSet<Label>,
    /// If there are regions, the variables that each item has for itself.
    own: &'a FxHashSet<Var>,
    learned: Learned,
    values: Vec<Option<Defined>>,
    cells: Vec<Cell>,
    frames: Vec<Frame>,
    items: Items,
    joined: Option<Joined>,
    /// If rows are joined, the slopes of the indices that run on from one to the next.
    running_on: &'a [Slope],
    kept_vars: FxHashMap<Var, Kept>,
    reuse: Reuse,
    /// The offset of each private memory in the scratch.
    private: Vec<u64>,
    scratch_bytes: u64,
}

impl Vectoriser<'_> {
    fn run(&mut self) -> Result<(), Error> {
        let items = u64::from(self.simd.variant.lanes) * self.kept_blocks();
        for (_, memory) in self.kernel.memories.iter() {
            let bytes =
                if let Space::Private { bytes } = memory.space { u64::from(bytes) } else { 0 };
            let offset = self.reserve(bytes.next_multiple_of(8) * items);
            self.private.push(offset);
        }
        self.check_scratch()?;
        for (_, &ty) in self.kernel.vars.iter() {
            self.push_cell(ty, Shape::Uniform);
        }
        self.push_cell(Type::I32, Shape::Uniform);
        self.fill_mask();
        match self.role {
            Role::Kernel => {
                self.simd.save_arguments();
                grid::launch(self);
            }
            Role::Function => calls::enter_function(self),
        }
        self.check_scratch()
    }

    fn check_scratch(&self) -> Result<(), Error> {
        if self.scratch_bytes > MAX_SCRATCH {
            Err(Error::PrivateMemory(self.scratch_bytes))
        } else {
            Ok(())
        }
    }

    fn push_cell(&mut self, ty: Type, shape: Shape) {
        let form = self.simd.zero(shape, ty);
        self.cells.push(Cell { ty, form });
    }

    fn block(&mut self, block: &Block) {
        let mut rest = &block[..];
        while !rest.is_empty() && self.simd.b.is_reachable() {
            let record = strided::record_at(self, rest);
            let fields = if record.is_none() { fields::fields_at(self, rest) } else { Vec::new() };
            let now;
            if fields.len() > 1 {
                (now, rest) = rest.split_at(fields.len());
                self.simd.b.location = now[0].location;
                match now[0].instruction {
                    Instruction::Store(..) => fields::store_fields(self, fields),
                    _ => fields::load_fields(self, fields),
                }
                continue;
            }
            (now, rest) = rest.split_at(record.as_ref().map_or(1, |record| record.statements));
            for Statement { instruction, location } in now {
                self.simd.b.location = *location;
                if record.is_none() || !matches!(instruction, Instruction::Store(..)) {
                    self.instruction(instruction);
                }
            }
            record.into_iter().for_each(|record| store::store_record(self, &record));
        }
    }

    fn instruction(&mut self, instruction: &Instruction) {
        match instruction {
            Instruction::Let(value, _) if self.facts.values[value.index()].lazy => {}
            &Instruction::Let(value, op) => {
                let form = self.evaluate(value, op);
                self.define(value, form);
            }
            &Instruction::Set(var, value) => self.cells[var.index()].form = self.form(value),
            &Instruction::Store(address, value) => store::store(self, address, value),
            Instruction::If { condition, then, otherwise } => {
                self.conditional(*condition, then, otherwise)
            }
            Instruction::Scope { label, body } if self.regions.contains(label) => {
                grid::region(self, *label, body)
            }
            Instruction::Scope { label, body } => self.scope(*label, body),
            Instruction::Loop { label, body } => {
                caches::in_loop(self, None, body, &mut |this| this.repeat(*label, None, body))
            }
            Instruction::For { label, index, body, .. }
                if let Some(own) = self.own_loops.get(label)
                    && self.items.are_running =>
            {
                rounds::side_by_side(self, own, *index, body)
            }
            &Instruction::For { label, index, count, ref body } => {
                caches::in_loop(self, Some(index), body, &mut |this| {
                    this.repeat(label, Some((index, count)), body)
                })
            }
            Instruction::Break(label) => self.leave(*label),
            Instruction::Call { function, arguments, results } => {
                calls::call(self, *function, arguments, results)
            }
            Instruction::Return(results) => calls::give_results(self, results),
            Instruction::WideLoad(..) | Instruction::WideStore(..) => {
                unreachable!("only GPUs get them")
            }
            Instruction::Barrier(_) => {}
            Instruction::Fence(_) => self.simd.b.effect(Op::Fence),
            Instruction::Check { condition, site, values } => {
                checks::check(self, *condition, *site, values)
            }
        }
    }
}
