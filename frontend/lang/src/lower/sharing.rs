//! Decides which calls of helpers stay calls.
//!
//! Inlining gives the fastest code, so a small kernel inlines everything. But compilers take time in
//! proportion to the code, or worse, and helpers that call each other multiply it. So once a kernel is
//! large, a long helper that it has used before becomes one function of the IR, if it can: it has to take
//! and give a little plain data, and must not be able to fail, print or touch shared memory.

use std::collections::HashMap;
use std::mem;
use std::rc::Rc;

use syclone_ir::debug::DebugLevel;
use syclone_ir::{self as ir, FunctionId, Instruction};

use super::builder::{IrBuilder, Scalar};
use super::frame::Source;
use super::value::Value;
use super::{Flow, Lowering};
use crate::data::{Primitive, Type};

/// In statements before optimisation, of which about a third remain.
const LARGE_KERNEL: usize = 8000;
const LONG_HELPER: usize = 100;
/// Loops make a kernel large sooner: PoCL takes eight times as long over twice as many in one function.
const MANY_LOOPS: usize = 64;

/// The most numbers that a function takes, and the most that it gives.
const MOST_PASSED: usize = 64;

#[derive(Default)]
pub(super) struct Sharing {
    pub functions: ir::Arena<FunctionId, ir::Function>,
    helpers: HashMap<*const Source, Helper>,
}

#[derive(Default)]
struct Helper {
    /// Those that it made when it was last inlined.
    statements: usize,
    /// What became of it for each list of argument types. `None` means that it has to be inlined.
    forms: Vec<(Vec<Type>, Option<Shared>)>,
}

#[derive(Clone)]
struct Shared {
    function: FunctionId,
    result: Type,
}

/// Lowers the helper's body, at the place where lowering stands.
type Body<'a> = &'a mut dyn FnMut(&mut Lowering, Vec<Value>) -> Flow<Value>;

/// The value's type, if it can travel as its numbers alone.
fn passable_type(value: &Value) -> Option<Type> {
    value.data_type().filter(|ty| ty.cells() <= MOST_PASSED && value.has_lengths_of(ty))
}

/// Calls a helper or inlines it. `path` names it for debuggers.
pub(super) fn call_or_inline(
    cx: &mut Lowering,
    source: &Rc<Source>,
    path: &str,
    arguments: Vec<Value>,
    body: Body<'_>,
) -> Flow<Value> {
    if let Some(shared) = shared_form(cx, source, path, &arguments, body) {
        return call_function(cx, &shared, &arguments);
    }
    let before = cx.ir.statements;
    // The call counts too, or helpers that only call each other would seem free.
    cx.ir.statements += 1;
    let result = body(cx, arguments);
    record_of(cx, source).statements = cx.ir.statements - before;
    result
}

fn record_of<'a>(cx: &'a mut Lowering, source: &Rc<Source>) -> &'a mut Helper {
    cx.sharing.helpers.entry(Rc::as_ptr(source)).or_default()
}

fn shared_form(
    cx: &mut Lowering,
    source: &Rc<Source>,
    path: &str,
    arguments: &[Value],
    body: Body<'_>,
) -> Option<Shared> {
    let is_large = cx.ir.statements >= LARGE_KERNEL || cx.loops.len() >= MANY_LOOPS;
    // A debugger that shows variables gets the kernel unoptimised, and in one piece.
    if !is_large || cx.ir.debug.level() == DebugLevel::Full {
        return None;
    }
    let types = arguments.iter().map(passable_type).collect::<Option<Vec<_>>>()?;
    let helper = record_of(cx, source);
    if let Some((_, form)) = helper.forms.iter().find(|(known, _)| *known == types) {
        return form.clone();
    }
    if helper.statements < LONG_HELPER || types.iter().map(Type::cells).sum::<usize>() > MOST_PASSED
    {
        return None;
    }
    // Noted first, so that a recursive helper is tried once.
    let position = helper.forms.len();
    helper.forms.push((types.clone(), None));
    let name = if path.is_empty() { &source.function.name } else { path };
    let form = lower_function(cx, ir::symbol::linkage_name(name), &types, body);
    record_of(cx, source).forms[position].1.clone_from(&form);
    form
}

fn lower_function(
    cx: &mut Lowering,
    symbol: String,
    types: &[Type],
    body: Body<'_>,
) -> Option<Shared> {
    let mut caller = Draft::of_function(symbol, &cx.ir);
    let (reports, loops) = (cx.host.reports.len(), cx.loops.len());
    let spent = (cx.ir.statements, cx.private_bytes);
    caller.swap(cx);
    let arguments =
        types.iter().map(|ty| cx.assemble(ty, &mut |cx, ty| cx.ir.parameter(ty))).collect();
    let result = body(cx, arguments).ok().and_then(|value| give(cx, &value));
    let mut callee = caller;
    callee.swap(cx);
    cx.host.reports.truncate(reports);
    cx.loops.truncate(loops);

    callee.ir.finish_body();
    let IrBuilder { kernel: mut function, debug, .. } = callee.ir;
    function.debug = debug.finish(&function.name);
    // Many checks are decided by now, such as those of a short loop over an array.
    let result = result.filter(|_| {
        ir::passes::optimise_function(&mut function, &cx.sharing.functions);
        function.is_pure() && !function.results().is_empty()
    });
    // The helper will be inlined and counted then. But a kernel that is too large stays so.
    if result.is_none() && cx.check_size().is_ok() {
        (cx.ir.statements, cx.private_bytes) = spent;
    }
    Some(Shared { result: result?, function: cx.sharing.functions.push(function) })
}

/// Ends a function with `value`, and tells its type.
fn give(cx: &mut Lowering, value: &Value) -> Option<Type> {
    let (ty, numbers) = (passable_type(value)?, numbers(cx, std::slice::from_ref(value)).ok()?);
    cx.ir.push(Instruction::Return(numbers));
    Some(ty)
}

fn numbers(cx: &mut Lowering, values: &[Value]) -> Flow<Vec<ir::Value>> {
    let mut leaves = Vec::new();
    values.iter().try_for_each(|value| cx.flatten(value, &mut leaves))?;
    Ok(leaves.into_iter().map(|leaf| cx.ir.pack(leaf).value).collect())
}

fn call_function(cx: &mut Lowering, shared: &Shared, arguments: &[Value]) -> Flow<Value> {
    let (arguments, mut results) = (numbers(cx, arguments)?, Vec::<Scalar>::new());
    shared.result.each_leaf(&mut |ty| {
        results.push(cx.ir.new_value(Primitive { ir: ty.stored(), ..ty }, None));
    });
    let values = results.iter().map(|result| result.value).collect();
    cx.ir.push(Instruction::Call { function: shared.function, arguments, results: values });
    let mut results = results.into_iter();
    Ok(cx.assemble(&shared.result, &mut |cx, ty| {
        cx.ir.unpack(results.next().expect("a type has the same leaves each time"), ty)
    }))
}

/// The parts of a [`Lowering`] that belong to one kernel or function.
struct Draft {
    ir: IrBuilder,
    loans: Vec<(usize, Rc<super::loan::Loan>)>,
    borrows: super::borrows::Borrows,
    elements: super::elements::Elements,
    roles: Vec<(ir::MemoryId, super::MemoryRole)>,
    item: Vec<Scalar>,
    nesting: usize,
}

impl Draft {
    fn of_function(symbol: String, caller: &IrBuilder) -> Self {
        let function = ir::Kernel::new(symbol, ir::Grid::Range { dimensions: 1 });
        let (loans, borrows, elements, roles, item, nesting) = Default::default();
        let ir = IrBuilder::new(function, caller.floats, caller.debug.level());
        Self { ir, loans, borrows, elements, roles, item, nesting }
    }

    fn swap(&mut self, cx: &mut Lowering) {
        self.ir.statements = cx.ir.statements;
        mem::swap(&mut self.ir, &mut cx.ir);
        mem::swap(&mut self.loans, &mut cx.loans);
        mem::swap(&mut self.borrows, &mut cx.borrows);
        mem::swap(&mut self.elements, &mut cx.elements);
        mem::swap(&mut self.roles, &mut cx.roles);
        mem::swap(&mut self.item, &mut cx.item);
        mem::swap(&mut self.nesting, &mut cx.nesting);
    }
}
