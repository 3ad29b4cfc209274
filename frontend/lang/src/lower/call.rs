//! Calls of helpers, closures, kernels and built-ins.

use std::mem;
use std::rc::Rc;

use syclone_syntax::builtins::{self, LENDING, Passing};
use syclone_syntax::{Expr, ExprKind as Kind, FactId, Position};

use super::callee::Callee;
use super::frame::{Environment, KernelValue, Source};
use super::iterator;
use super::loan::Borrowed;
use super::locate::{Access, Located};
use super::method::{free, option, order, slice};
use super::place::Place;
use super::value::Value;
use super::{Flow, Lowering, Stop, effects, gather, impls, method, operator, sharing};
use crate::data::{self, Form, Trait, Type};
use crate::describe::{Description, Fact};

pub(super) fn is_atomic(name: &str) -> bool {
    name.starts_with("fetch_")
        || name.starts_with("compare_exchange")
        || matches!(name, "load" | "store" | "swap")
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
    arguments: Vec<Value>,
) -> Flow<Value> {
    let typed = arguments.into_iter().zip(&source.parameters);
    let mut arguments = gather(typed.map(|(argument, form)| cx.coerce(argument, *form)))?;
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
    let KernelValue { source, path, built_in, captures } = kernel;
    let environment = Environment::new(Rc::clone(source), built_in.is_some());
    as_call(cx, "kernel!", built_in.is_some(), &mut |cx| {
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
        Value::Function(callee) => dispatch(cx, callee, arguments),
        _ => cx.unsupported("calling anything but a closure or a `#[device]` function"),
    }
}

fn push_arguments(
    cx: &mut Lowering,
    exprs: &[Expr],
    values: &mut Vec<Value>,
    borrowed: &mut Borrowed,
) -> Flow<()> {
    for expr in exprs {
        values.push(match &*expr.kind {
            Kind::Borrow { operand, mutable: true, form }
                if !matches!(*operand.kind, Kind::Borrow { .. }) =>
            {
                let located = cx.locate(operand, Access::Change)?;
                cx.lend(located, cx.borrowed_form(operand, *form)?, borrowed)?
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
        effects::observe(cx, &mut |cx| push_arguments(cx, exprs, &mut values, borrowed))
    })?;
    if effects.as_ref().is_some_and(|((), effects)| effects.changes_anything())
        || values.iter().any(|value| matches!(value, Value::Closure(_) | Value::Function(_)))
    {
        values[0] = cx.lend(Located::Place(array), None, borrowed)?;
    }
    cx.ir.block.append(&mut code);
    effects.map(|_| values).ok_or(Stop::Diverged)
}

/// A call of a closure. `in_place` tells whether Rust calls it where it lies, or else a copy.
pub(super) fn of_value(
    cx: &mut Lowering,
    at: Position,
    callee: &Expr,
    exprs: &[Expr],
    in_place: Option<FactId>,
) -> Flow<Value> {
    let callee = cx.locate(callee, Access::Read).and_then(|located| cx.followed(located))?;
    let callee = match in_place.map(|fact| cx.fact(fact)) {
        Some(Fact::InPlace(false)) => cx.copy_of(callee)?,
        _ => cx.read(callee)?,
    };
    let (mut arguments, mut borrowed) = (Vec::new(), Borrowed::default());
    push_arguments(cx, exprs, &mut arguments, &mut borrowed)?;
    cx.at(at);
    let result = apply(cx, &callee, arguments)?;
    cx.give_back(borrowed).map(|()| result)
}

/// The receiver of a `#[device]` method whose `self` has that form.
fn helper_receiver(
    cx: &mut Lowering,
    expr: &Expr,
    form: Form,
    (name, stores): (&str, bool),
    borrowed: &mut Borrowed,
) -> Flow<Value> {
    let access = if form.passing() == Passing::Exclusive { Access::Change } else { Access::Read };
    let mut located = cx.locate(expr, access)?;
    if form.depth() > 1 {
        return match located {
            Located::Value(Value::Lent(holder)) if holder.depth() + 1 >= form.depth() => {
                Ok(Value::Lent(holder))
            }
            _ => cx.borrow_mutably(located, Some(form.pointee())),
        };
    }
    // A closure or an iterator that is passed as a `&mut` keeps its state.
    if let (Access::Change, Located::Value(own @ (Value::Closure(_) | Value::Iter(_)))) =
        (access, &located)
    {
        return cx.borrow_mutably(Located::Value(own.clone()), None);
    }
    if !matches!(&located, Located::Holder(holder) if cx.holds_fixed(holder)) {
        located = cx.followed(located)?;
    }
    let is_other = |ty: Type| ty.kind() == data::Kind::Derived && ty.origin().name != form.target();
    while cx.knows_types() && located.pointee_type().is_some_and(is_other) {
        located = cx.through_impl(located, access).and_then(|target| cx.followed(target))?;
    }
    match (form.passing(), located) {
        (Passing::Value, located) => cx.copy_of(located),
        (Passing::Shared, located) => cx.share(located),
        (_, Located::Place(place)) if cx.is_in_memory(&place) && (!stores || LENDING.contains(&name)) => {
            cx.refuse(format_args!("a method named `{name}` cannot change an element in place: rename it, or call it on a copy"))
        }
        (_, located) => cx.lend(located, Some(form.pointee()), borrowed),
    }
}

/// How a built-in method of that name takes a receiver of that type. An iterator may have none.
fn passing_of(ty: Option<&Type>, name: &str) -> Option<Passing> {
    match ty.map(|ty| (ty, ty.kind())) {
        Some((Type::Primitive(_), _)) => is_atomic(name).then_some(Passing::Exclusive),
        Some((Type::Array(..), _)) => match name {
            "as_mut_slice" | "as_mut" => Some(Passing::Exclusive),
            "as_slice" | "as_ref" => Some(Passing::Shared),
            _ => builtins::of_slices(name),
        },
        Some((_, data::Kind::Option)) => builtins::of_options(name),
        _ => builtins::of_iterators(name),
    }
}

fn builtin_receiver(cx: &mut Lowering, expr: &Expr, name: &str) -> Flow<Value> {
    let may_change =
        [builtins::of_slices(name), builtins::of_options(name)].contains(&Some(Passing::Exclusive));
    // Of those names, only `take` is an iterator's too.
    let access = if may_change && name != "take" || name.starts_with("as_mut") {
        Access::Change
    } else {
        Access::Read
    };
    let mut located = cx.locate(expr, access)?;
    let is_deref = |ty: Type| {
        ty.kind() == data::Kind::Derived
            && name != "into"
            && ty.origin().find(Trait::Deref).is_some()
            && ty.origin().find(Trait::Iterator).is_none()
    };
    while located.pointee_type().is_some_and(is_deref) {
        located = cx.through_impl(located, access)?;
    }
    let ty = located.pointee_type();
    let passing = passing_of(ty.as_ref(), name);
    let keeps_reference = name == "into_iter"
        || (passing == Some(Passing::Value) && ty.as_ref().is_some_and(iterator::is_iterator));
    match (located, passing) {
        // A temporary is not used again, so it needs no state.
        (Located::Value(own), _)
            if matches!(own, Value::Iter(_))
                || (keeps_reference || name == "by_ref") && own.is_mutable_reference() =>
        {
            match own {
                Value::Iter(_) if name == "by_ref" => cx.borrow_mutably(Located::Value(own), None),
                own => Ok(own),
            }
        }
        (Located::Holder(holder), Some(Passing::Exclusive)) if cx.holds_fixed(&holder) => {
            cx.lend_holder(holder)
        }
        (located @ Located::Holder(_), _) if keeps_reference => cx.copy_of(located),
        (located, passing) => match (cx.followed(located)?, passing) {
            (Located::Slice(slice), _) => Ok(Value::Slice(slice)),
            (Located::Value(memory @ (Value::Memory(_) | Value::Memories(_))), _) => {
                match builtins::of_slices(name).filter(|_| !matches!(name, "len" | "is_empty")) {
                    Some(passing) => cx
                        .slice_of_memory(&memory, None, passing == Passing::Exclusive)
                        .map(Value::Slice),
                    None => Ok(memory),
                }
            }
            (Located::Value(own), _)
                if name != "by_ref"
                    && own.data_type().is_some_and(|ty| ty.kind() == data::Kind::Range) =>
            {
                Ok(own)
            }
            (located, Some(Passing::Exclusive)) => cx.borrow_mutably(located, None),
            (located, Some(Passing::Shared)) if matches!(ty, Some(Type::Array(..))) => {
                cx.share(located)
            }
            // It is taken by value, before the arguments can change it.
            (located, _) => cx.copy_of(located),
        },
    }
}

fn receiver(
    cx: &mut Lowering,
    expr: &Expr,
    callee: &Callee,
    stores: bool,
    borrowed: &mut Borrowed,
) -> Flow<Value> {
    let name = &*callee.name;
    match &callee.fact {
        Fact::Function(describe) => {
            let form = source(cx, *describe).parameters[0];
            helper_receiver(cx, expr, form, (name, stores), borrowed)
        }
        Fact::Operator(..) if name.ends_with("_assign") => {
            cx.target(expr).and_then(|target| cx.lend(target, None, borrowed))
        }
        Fact::Operator(..) => cx
            .locate(expr, Access::Read)
            .and_then(|it| cx.followed(it))
            .and_then(|it| cx.copy_of(it)),
        Fact::Ordered if name != "cmp" => cx.expr(expr),
        Fact::Ordered | Fact::Cloned(_) => cx.borrow(expr, false, None),
        _ => builtin_receiver(cx, expr, name),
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
    let callee = Callee::resolve(cx, cx.fact(callee), name)?;
    let (mut arguments, mut borrowed) = (Vec::new(), Borrowed::default());
    let (first, rest) = exprs.split_at(usize::from(is_method));
    for expr in first {
        arguments.push(receiver(cx, expr, &callee, stores, &mut borrowed)?);
    }
    match &arguments[..] {
        [Value::Exclusive(array)]
            if cx.is_in_memory(array) && array.ty.len() > 0 && !rest.is_empty() =>
        {
            arguments = array_arguments(cx, array.clone(), rest, &mut borrowed)?;
        }
        _ => push_arguments(cx, rest, &mut arguments, &mut borrowed)?,
    }
    cx.at(at);
    let result = dispatch(cx, &callee, arguments)?;
    cx.give_back(borrowed).map(|()| result)
}

fn dispatch(cx: &mut Lowering, callee: &Callee, arguments: Vec<Value>) -> Flow<Value> {
    let (name, by_name) = (&*callee.name, callee.path.is_none());
    match (&callee.fact, &arguments[..]) {
        (Fact::Function(describe), _) => {
            let source = source(cx, *describe);
            invoke_named(cx, &source, callee.path.unwrap_or(name), arguments)
        }
        (Fact::Builtin(result), _) => method::call(cx, name, &arguments, result.as_ref()),
        (Fact::StdFunction, _) => free::function(cx, callee, &arguments),
        (Fact::Length(len), _) if !by_name => free::from_fn(cx, callee, *len, &arguments),
        (Fact::Length(len), [items]) => slice::chunking(cx, items, name, *len),
        (Fact::IntoArray(len, form), [items]) => slice::try_into_array(cx, items, *len, *form),
        (Fact::OrDefault(default), [target]) if callee.std_name() == ("mem", "take") => {
            let default = cx.constant_fact(Fact::clone(default))?;
            free::replace(cx, target, &default)
        }
        (Fact::OrDefault(default), [either]) => option::unwrap_or_default(cx, either, default),
        (Fact::Format(show), _) => option::unwrap_result(cx, &arguments, *show),
        (Fact::Cloned(form), [value]) => impls::clone(cx, value.clone(), *form, by_name),
        (Fact::Ordered, _) => order::method(cx, name, &arguments, by_name),
        (Fact::Operator(fact, is_hidden), _) => {
            if by_name {
                impls::check_unhidden(cx, *is_hidden, name)?;
            }
            operator::method(cx, name, fact, &arguments)
        }
        (Fact::Summed { number, result, item }, [items]) => {
            iterator::sum(cx, items, name, number.as_ref(), [*result, *item])
        }
        (fact, []) => cx.constant_fact(fact.clone()),
        _ => cx.unsupported("this call"),
    }
}
