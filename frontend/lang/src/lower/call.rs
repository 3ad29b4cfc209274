//! Calls of helpers, closures, kernels and built-ins.

use std::mem;
use std::rc::Rc;

use syclone_syntax::builtins::{self, LENDING, Passing};
use syclone_syntax::{Expr, ExprKind as Kind, FactId, Position};

use super::frame::{Environment, KernelValue, Source};
use super::loan::Borrowed;
use super::locate::Located;
use super::method::option;
use super::place::Place;
use super::type_name::{self, is_known};
use super::value::{Value, pointee_type};
use super::{Flow, Lowering, Stop, closure, effects, method, sharing};
use crate::data::Type;
use crate::describe::{Description, Fact};

pub(super) fn is_atomic_update(name: &str) -> bool {
    name.starts_with("fetch_") || name.starts_with("compare_exchange")
}

/// Whether a built-in method changes its receiver, or acts on it where it lies.
fn is_in_place(name: &str) -> bool {
    ["iter_mut", "swap", "fill", "reverse", "take", "copy_from_slice", "load", "store"]
        .contains(&name)
        || name.starts_with("sort")
        || is_atomic_update(name)
}

pub(super) fn source(cx: &mut Lowering, describe: fn() -> Description) -> Rc<Source> {
    if let Some((_, source)) = cx.sources.iter().find(|(at, _)| *at == describe as usize) {
        return Rc::clone(source);
    }
    let source = Source::decode(describe());
    cx.sources.push((describe as usize, Rc::clone(&source)));
    source
}

/// Inlines a helper.
pub(super) fn invoke(
    cx: &mut Lowering,
    describe: fn() -> Description,
    arguments: Vec<Value>,
) -> Flow<Value> {
    let source = source(cx, describe);
    invoke_named(cx, &source, &source.function.name, arguments)
}

/// `path` names the helper for debuggers.
fn invoke_named(
    cx: &mut Lowering,
    source: &Rc<Source>,
    path: &str,
    mut arguments: Vec<Value>,
) -> Flow<Value> {
    for (argument, parameter) in arguments.iter_mut().zip(type_name::parts(source.parameters)) {
        cx.check_uncoerced(pointee_type(argument), parameter)?;
        if let (Value::Slice(slice), true) =
            (&mut *argument, type_name::is_shared_reference(parameter))
        {
            slice.is_mutable = false;
        }
        let Value::Exclusive(place) = argument else { continue };
        match parameter.strip_prefix("&mut ") {
            Some(target) if !target.contains('&') => place.is_twice_removed = false,
            Some(_) if !place.is_twice_removed => return cx.refuse_references(),
            None if type_name::is_shared_reference(parameter) => {
                *argument = cx.share(Located::Place(place.clone()))?;
            }
            _ => {}
        }
    }
    let is_library = cx.frame.environment.is_library;
    as_call(cx, &source.function.name, is_library, &mut |cx| {
        invoke_source(cx, source, path, is_library, mem::take(&mut arguments))
    })
}

/// Runs `inside` as a call at the present site, which panics name unless it leads into our library.
fn as_call(
    cx: &mut Lowering,
    helper: &str,
    is_library: bool,
    inside: &mut dyn FnMut(&mut Lowering) -> Flow<Value>,
) -> Flow<Value> {
    let outer = cx.callers.clone();
    if !is_library && !cx.calls.is_empty() {
        cx.callers = outer.and(helper, cx.location());
    }
    let result = inside(cx);
    cx.callers = outer;
    result
}

/// Inlines a helper of our own library.
pub(super) fn library(
    cx: &mut Lowering,
    describe: fn() -> Description,
    arguments: Vec<Value>,
) -> Flow<Value> {
    let source = source(cx, describe);
    invoke_source(cx, &source, "", true, arguments)
}

fn invoke_source(
    cx: &mut Lowering,
    source: &Rc<Source>,
    path: &str,
    is_library: bool,
    arguments: Vec<Value>,
) -> Flow<Value> {
    sharing::call_or_inline(cx, source, path, arguments, &mut |cx, arguments| {
        let environment = Environment::new(Rc::clone(source), is_library);
        cx.inline(environment, &source.function.code, path, &[], arguments)
    })
}

pub(super) fn invoke_kernel(cx: &mut Lowering, kernel: &KernelValue, input: Value) -> Flow<Value> {
    let KernelValue { source, path, is_library, captures } = kernel;
    let environment = Environment::new(Rc::clone(source), *is_library);
    as_call(cx, "kernel!", *is_library, &mut |cx| {
        let (environment, input) = (environment.clone(), vec![input.clone()]);
        cx.inline(environment, &source.function.code, path, captures, input)
    })
}

/// Calls a closure.
pub(super) fn apply(cx: &mut Lowering, callee: &Value, arguments: Vec<Value>) -> Flow<Value> {
    match callee {
        Value::Closure(closure) => {
            cx.inline(closure.environment.clone(), &closure.code, "closure", &[], arguments)
        }
        _ => cx.unsupported("calling anything but a closure or a `#[device]` function"),
    }
}

/// With `is_trusted`, the callee gives no `&mut` to the user's code, or checks what it is given.
fn push_arguments(
    cx: &mut Lowering,
    exprs: &[Expr],
    is_trusted: bool,
    values: &mut Vec<Value>,
    borrowed: &mut Borrowed,
) -> Flow<()> {
    for expr in exprs {
        values.push(match &*expr.kind {
            Kind::Borrow { operand, mutable: true } => {
                let located = cx.locate(operand)?;
                if !is_trusted {
                    cx.check_lendable(&located)?;
                }
                cx.lend(located, borrowed)?
            }
            _ => cx.expr(expr)?,
        });
    }
    Ok(())
}

/// The arguments of a built-in method that changes an array in shared memory. It works in place,
/// unless the others could tell that from a copy.
fn array_arguments(
    cx: &mut Lowering,
    array: Place,
    exprs: &[Expr],
    borrowed: &mut Borrowed,
) -> Flow<Vec<Value>> {
    let mut values = vec![Value::Exclusive(array.clone())];
    let (mut code, effects) = cx.nested(&mut |cx| {
        effects::observe(cx, &mut |cx| push_arguments(cx, exprs, false, &mut values, borrowed))
    })?;
    if effects.as_ref().is_some_and(|((), effects)| effects.changes_anything())
        || values.iter().any(|value| matches!(value, Value::Closure(_)))
    {
        values[0] = cx.lend(Located::Place(array), borrowed)?;
    }
    cx.ir.block.append(&mut code);
    effects.map(|_| values).ok_or(Stop::Diverged)
}

/// The closure that a call changes. Unless it is mutable where it lies, that is a copy.
fn changed_closure(cx: &mut Lowering, expr: &Expr) -> Flow<Value> {
    let mut root = expr;
    while let Kind::Field { base, .. } = &*root.kind {
        root = base;
    }
    match (&*expr.kind, &*root.kind) {
        (Kind::Deref { operand, .. }, _) => changed_closure(cx, operand),
        (_, Kind::Local { local }) if cx.is_mutable(*local) => {
            cx.locate(expr).and_then(|callee| cx.read(callee))
        }
        _ => cx.expr(expr),
    }
}

pub(super) fn of_value(
    cx: &mut Lowering,
    at: Position,
    callee: &Expr,
    exprs: &[Expr],
) -> Flow<Value> {
    let callee = changed_closure(cx, callee)?;
    let (mut arguments, mut borrowed) = (Vec::new(), Borrowed::default());
    push_arguments(cx, exprs, false, &mut arguments, &mut borrowed)?;
    cx.at(at);
    let result = apply(cx, &callee, arguments)?;
    cx.give_back(borrowed).map(|()| result)
}

/// Refuses a call whose shadow belongs to another function than Rust would call.
fn verify_callee(cx: &mut Lowering, fact: Fact, name: &str) -> Flow<(Fact, Option<&'static str>)> {
    let (shadow, path) = match fact {
        Fact::Path { shadow, identity, name } => (*shadow, Some((identity, name))),
        other => (other, None),
    };
    let is_hidden = match (&shadow, path) {
        (Fact::Function(describe), None) => source(cx, *describe).is_hidden,
        (Fact::Function(describe), Some((identity, path))) => {
            let source = source(cx, *describe);
            match source.identity.filter(|_| !source.stands_in) {
                Some(described) => described != identity,
                None => !is_known(path),
            }
        }
        (_, Some((_, path))) if !is_known(path) => {
            return cx.refuse(format_args!(
                "a kernel cannot call `{path}`, which is host code: mark it `#[device]`"
            ));
        }
        _ => false,
    };
    if is_hidden {
        return cx.refuse(format_args!(
            "a plain function or method named `{name}` hides the `#[device]` one: rename it, or mark it `#[device]`"
        ));
    }
    Ok((shadow, path.map(|(_, path)| path)))
}

fn pass_receiver(
    cx: &mut Lowering,
    expr: &Expr,
    callee: &Fact,
    (name, stores): (&str, bool),
    borrowed: &mut Borrowed,
) -> Flow<Value> {
    let located = cx.locate(expr)?;
    let Fact::Function(describe) = callee else { return builtin_receiver(cx, located, name) };
    // Its type, and not how it is written, since a trait may be implemented for a reference.
    let ty = type_name::parts(source(cx, *describe).parameters).next().unwrap_or_default();
    if type_name::is_shared_reference(ty) {
        return cx.share(located.dereferenced());
    }
    let Some(target) = ty.strip_prefix("&mut ") else {
        return cx.read(located.dereferenced()).and_then(|value| closure::duplicate(cx, value));
    };
    match located {
        Located::Value(reference @ (Value::Exclusive(_) | Value::Slice(_))) if !target.starts_with('&') => Ok(reference),
        Located::Place(place) if cx.is_in_memory(&place) && (!stores || LENDING.contains(&name)) => {
            cx.refuse(format_args!(
                "a method named `{name}` cannot change an element in place: rename it, or call it on a copy"
            ))
        }
        _ => cx.lend(located, borrowed),
    }
}

fn builtin_receiver(cx: &mut Lowering, located: Located, name: &str) -> Flow<Value> {
    let is_array = matches!(located.pointee_type(), Some(Type::Array(..)));
    let changes =
        is_in_place(name) || (is_array && builtins::of_slices(name) == Some(Passing::Exclusive));
    match located {
        Located::Value(own @ (Value::Iter(_) | Value::Slice(_))) => Ok(own),
        Located::Slice(slice) => Ok(Value::Slice(slice)),
        Located::Value(memory @ (Value::Memory(_) | Value::Memories(_))) => {
            match builtins::of_slices(name).filter(|_| !matches!(name, "len" | "is_empty")) {
                Some(passing) => cx
                    .slice_of_memory(&memory, None, passing == Passing::Exclusive)
                    .map(Value::Slice),
                None => Ok(memory),
            }
        }
        Located::Value(reference @ Value::Exclusive(_)) if name == "into_iter" || changes => {
            Ok(reference)
        }
        _ if changes && name.ends_with("_mut") => {
            cx.check_lendable(&located).and_then(|()| cx.borrow_mutably(located))
        }
        _ if changes => cx.borrow_mutably(located),
        _ if is_array && !["into_iter", "map", "clone", "into"].contains(&name) => {
            cx.share(located.dereferenced())
        }
        // It is taken by value, before the arguments can change it.
        _ => cx.read(located.dereferenced()).and_then(|value| closure::duplicate(cx, value)),
    }
}

pub(super) fn named(
    cx: &mut Lowering,
    at: Position,
    callee: FactId,
    name: &str,
    exprs: &[Expr],
    is_method: bool,
    stores: bool,
) -> Flow<Value> {
    let (callee, path) = verify_callee(cx, cx.fact(callee), name)?;
    let (mut arguments, mut borrowed) = (Vec::new(), Borrowed::default());
    let (receiver, rest) = exprs.split_at(usize::from(is_method));
    for receiver in receiver {
        arguments.push(pass_receiver(cx, receiver, &callee, (name, stores), &mut borrowed)?);
    }
    let is_trusted = matches!(callee, Fact::Function(_) | Fact::StdFunction);
    match &arguments[..] {
        [Value::Exclusive(array)]
            if cx.is_in_memory(array) && array.ty.len() > 0 && !rest.is_empty() =>
        {
            arguments = array_arguments(cx, array.clone(), rest, &mut borrowed)?;
        }
        _ => push_arguments(cx, rest, is_trusted, &mut arguments, &mut borrowed)?,
    }
    cx.at(at);
    let result = match callee {
        Fact::OrDefault(default) => option::unwrap_or_default(cx, &arguments[0], &default)?,
        Fact::Format(show) => option::unwrap_result(cx, &arguments, show)?,
        Fact::Function(describe) => {
            let source = source(cx, describe);
            invoke_named(cx, &source, path.unwrap_or(name), arguments)?
        }
        Fact::Builtin(result) => method::call(cx, name, &arguments, result.as_ref())?,
        Fact::Constant(ty, words) => cx.constant(&ty, &words),
        Fact::StdFunction => method::std_function(cx, path.unwrap_or(name), &arguments)?,
        _ => return cx.unsupported("this call"),
    };
    cx.give_back(borrowed).map(|()| result)
}
