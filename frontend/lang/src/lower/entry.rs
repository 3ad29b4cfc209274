//! The start of a kernel: its parameters, its memories and its work-item.

use std::rc::Rc;

use syclone_ir::debug::DebugLevel;
use syclone_ir::{self as ir, Axis, Builtin, FloatMode, Grid, Space};

use super::borrows::Borrow;
use super::builder::{IrBuilder, Scalar};
use super::elements::Elements;
use super::frame::{Environment, Frame, KernelValue, Source};
use super::place::Place;
use super::slice::Slice;
use super::value::{Memory, Value};
use super::{Flow, Lowering, Stop, Tables, call, fusion, locks, reached, reduction};
use crate::data::{Primitive, Type};
use crate::kernel::{Captured, Invocation, KernelSource};
use crate::native::MemoryKey;
use crate::program::{CompileError, Stage};

/// What a launch passes for a global or local memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MemoryRole {
    /// The captured memory at that index.
    Captured(usize),
    /// An element of that size for each item, in the memory of the `Exchange`.
    PerItem {
        bytes: usize,
        align: usize,
    },
    /// Two for each sub-group, there too.
    SubGroupTotals {
        bytes: usize,
        align: usize,
    },
    /// The IR's [`exchange`](ir::Kernel::exchange), there too.
    SubGroups,
    /// Global memory with a few elements of that size for each group, through which totals are folded.
    Mailboxes {
        bytes: usize,
        align: usize,
    },
    /// Each group's totals, for the kernel that finishes the reductions.
    Partials,
    /// A word that starts as zero, by which a failing item tells those that wait for its lock.
    FailureFlag,
    Printed,
}

impl MemoryRole {
    /// Whether it lies in the memory of the `Exchange`.
    pub(crate) fn is_exchange(&self) -> bool {
        matches!(self, Self::PerItem { .. } | Self::SubGroupTotals { .. } | Self::SubGroups)
    }
}

/// A kernel, and what the host keeps of it.
pub(crate) struct Lowered {
    pub kernel: ir::Kernel,
    /// What profiles and logs call it.
    pub label: String,
    /// One for each global and local memory.
    pub roles: Vec<(ir::MemoryId, MemoryRole)>,
    /// The memories that it takes slices of.
    pub sliced: Vec<ir::MemoryId>,
    /// The size of one group's totals.
    pub partial_bytes: usize,
}

/// Lowers one stage of an invocation, and appends to `tables`.
pub(crate) fn lower(
    invocation: &Invocation,
    stage: Stage,
    level: DebugLevel,
    tables: &mut Tables,
) -> Result<Lowered, CompileError> {
    lower_copying(invocation, stage, level, tables, Vec::new())
}

/// `copied` are the [elements](super::elements) that cannot be borrowed in place.
fn lower_copying(
    invocation: &Invocation,
    stage: Stage,
    level: DebugLevel,
    tables: &mut Tables,
    copied: Vec<Type>,
) -> Result<Lowered, CompileError> {
    let source = invocation.closure.describe();
    let title = source.title();
    let KernelSource { description, options, captures, path, built_in } = source;
    let (source, space) = (Source::decode(description), invocation.space());
    let uses_own_groups = match stage {
        Stage::Main => !invocation.reductions().is_empty() && space.geometry.local.is_none(),
        Stage::Finish => true,
        Stage::Item => false,
    };
    let grid =
        if uses_own_groups { Grid::Groups { dimensions: 1, size: None } } else { space.grid() };
    let floats = if options.fast_math { FloatMode::Fast } else { FloatMode::Strict };
    let recorded = if stage == Stage::Main { level } else { DebugLevel::Off };
    let mut earlier = tables.clone();
    let mut lowering = Lowering {
        ir: IrBuilder::new(ir::Kernel::new("", grid), floats, recorded),
        nesting: 0,
        empty_calls: 0,
        private_bytes: 0,
        loans: Vec::new(),
        borrows: Default::default(),
        elements: Elements::copying(copied),
        clock: 0,
        open_loops: Vec::new(),
        roles: Vec::new(),
        captured: 0,
        sources: Vec::new(),
        sharing: Default::default(),
        frame: Frame {
            environment: Environment::new(Rc::clone(&source), false),
            exits: Vec::new(),
            result: None,
        },
        calls: Vec::new(),
        callers: Default::default(),
        site: (Rc::clone(&source), source.function.code.at),
        loops: Vec::new(),
        checks: options.checks,
        item: Vec::new(),
        group_axes: if let Grid::Groups { dimensions, .. } = grid { dimensions.into() } else { 0 },
        exchange: invocation.exchange,
        fusion: Default::default(),
        reduces_on_gpu: invocation.reduces_on_gpu,
        host: std::mem::take(tables),
        accumulators: Vec::new(),
        errors: Default::default(),
    };
    let (cx, mut binder) = (&mut lowering, Binder::default());
    let (mut titles, mut labels) = fusion::bind_earlier(cx, &mut binder, invocation);
    labels.push(source.label(&title, options.name));
    titles.push(title);
    cx.host.titles = titles;
    let captures = captures.into_iter().map(|capture| binder.capture(cx, capture)).collect();
    let kernel = KernelValue { source, path, built_in, captures };
    let end =
        reduction::declare(cx, &mut binder, invocation.reductions()).and_then(|()| match stage {
            Stage::Finish => reduction::finish(cx),
            Stage::Main if uses_own_groups => reduction::reduce_range(cx, &kernel, space),
            Stage::Main | Stage::Item => {
                let id = Axis::ALL.map(|axis| {
                    ((axis as u8) < space.dimensions)
                        .then(|| cx.ir.builtin(Builtin::GlobalId, axis))
                });
                run_item(cx, &kernel, space, id)?;
                if stage == Stage::Item {
                    reduction::keep_totals(cx)
                } else {
                    reduction::store_partials(cx)
                }
            }
        });
    let end = reached(end).and_then(|_| {
        cx.ir.finish_body();
        // A single task has nobody to wait for but the host.
        if stage == Stage::Main && space.dimensions > 0 { locks::settle_waits(cx) } else { Ok(()) }
    });
    if let Some(copied) = lowering.elements.next_attempt() {
        *tables = earlier;
        return lower_copying(invocation, stage, level, tables, copied);
    }
    let cx = &mut lowering;
    if let Err(Stop::Failed(error)) = end {
        return Err(cx.errors.take().swap_remove(error as usize));
    }
    fusion::finish(cx);
    let (partial_bytes, sliced) = (reduction::partial_type(cx).bytes(), cx.borrows.sliced());
    let Lowering { ir: IrBuilder { mut kernel, debug, .. }, roles, host, sharing, .. } = lowering;
    *tables = host;
    kernel.functions = sharing.functions;
    kernel.name = match level {
        // Variables get memory of their own here, but a debugger is given the usual name.
        DebugLevel::Full => lower(invocation, stage, DebugLevel::Off, &mut earlier)?.kernel.name,
        _ => {
            let name = if invocation.fusion.is_some() { Some("fused") } else { options.name };
            ir::symbol::kernel_name(path, name, kernel.code_hash())
        }
    };
    kernel.debug = debug.finish(&kernel.name);
    let label = fusion::label(labels) + if stage == Stage::Finish { " (finish)" } else { "" };
    Ok(Lowered { kernel, label, roles, sliced, partial_bytes })
}

/// Gives captures their parameters and memories, in the order in which they were collected.
#[derive(Default)]
pub(super) struct Binder {
    params_table: Option<ir::MemoryId>,
    locals: Vec<(MemoryKey, ir::MemoryId)>,
}

impl Binder {
    pub(super) fn capture(&mut self, cx: &mut Lowering, capture: Captured) -> Value {
        match capture {
            Captured::Value(ty) => self.value(cx, &ty),
            Captured::Constant(ty, words) => cx.constant(&ty, &words),
            Captured::Memory { element, dimensions, key } => {
                let shape = (0..dimensions).map(|_| cx.ir.parameter(Primitive::USIZE)).collect();
                let pitches = (1..dimensions).map(|_| cx.ir.parameter(Primitive::USIZE)).collect();
                fusion::same_memory(cx).unwrap_or_else(|| {
                    let id = self.memory(cx, key, &element);
                    let memory = Value::Memory(Rc::new(Memory { id, element, shape, pitches }));
                    fusion::note_memory(cx, &memory);
                    memory
                })
            }
            Captured::Slice { element, key } => {
                let len = cx.ir.parameter(Primitive::USIZE);
                let first = Place::at_start(element.clone(), self.memory(cx, key, &element));
                let first = first.through(Borrow::FROM_THE_START);
                Value::Slice(Slice { first, len, is_mutable: false })
            }
            Captured::Fields(fields) => {
                let ty = Type::anonymous(fields.iter().map(|field| field.0));
                Value::Compound(
                    ty,
                    fields.into_iter().map(|(_, field)| self.capture(cx, field)).collect(),
                )
            }
            Captured::Reducer(index) => Value::Reducer(index as usize),
            Captured::Operator(ty, kernel) => {
                Value::Operator(Rc::new((self.value(cx, &ty), self.kernel(cx, kernel).into())))
            }
            Captured::Kernel(kernel) => Value::Kernel(self.kernel(cx, kernel).into()),
        }
    }

    pub(super) fn memory(
        &mut self,
        cx: &mut Lowering,
        key: MemoryKey,
        element: &Type,
    ) -> ir::MemoryId {
        let role = MemoryRole::Captured(cx.captured);
        cx.captured += 1;
        if let Some((_, id)) = self.locals.iter().find(|(known, _)| *known == key) {
            return *id;
        }
        let is_local = matches!(key, MemoryKey::Local(..));
        let id = cx.ir.new_memory(
            if is_local { Space::Local } else { Space::Global { disjoint: false } },
            element.align(),
        );
        cx.elements.note_memory(id, element);
        self.locals.extend(is_local.then_some((key, id)));
        cx.roles.push((id, role));
        id
    }

    pub(super) fn kernel(&mut self, cx: &mut Lowering, kernel: KernelSource) -> KernelValue {
        let captures =
            kernel.captures.into_iter().map(|capture| self.capture(cx, capture)).collect();
        KernelValue {
            source: Source::decode(kernel.description),
            path: kernel.path,
            built_in: kernel.built_in,
            captures,
        }
    }

    fn value(&mut self, cx: &mut Lowering, ty: &Type) -> Value {
        if !ty.has_array() {
            return cx.assemble(ty, &mut |cx, ty| cx.ir.parameter(ty));
        }
        let first = cx.ir.kernel.params.len();
        ty.each_leaf(&mut |primitive| {
            cx.ir.kernel.params.push(primitive.stored());
        });
        let table = *self.params_table.get_or_insert_with(|| cx.ir.new_memory(Space::Params, 8));
        Value::Shared(Place::in_params(ty.clone(), table, first))
    }
}

/// Runs the user's closure for the item at `id`, which is in device order.
pub(super) fn run_item(
    cx: &mut Lowering,
    kernel: &KernelValue,
    space: &crate::range::IndexSpace,
    id: [Option<Scalar>; 3],
) -> Flow<()> {
    cx.item =
        Axis::row_major(space.dimensions.into()).filter_map(|axis| id[axis as usize]).collect();
    fusion::run_earlier(cx)?;
    call_with_item(cx, kernel, space)?;
    cx.item.clear();
    Ok(())
}

pub(super) fn call_with_item(
    cx: &mut Lowering,
    kernel: &KernelValue,
    space: &crate::range::IndexSpace,
) -> Flow<()> {
    let input = match cx.item[..] {
        [] => Value::UNIT,
        _ if space.geometry.local.is_some() => Value::Item,
        [index] if space.is_plain_index => index.into(),
        _ => Value::usizes(cx.item.clone()),
    };
    reached(call::invoke_kernel(cx, kernel, input)).map(drop)
}
