//! The impls of std's traits that lowering finds through a value's type: `Clone`, `Deref` and `Index`.

use super::value::{Value, pointee_type};
use super::{Flow, Lowering, call, closure, gather};
use crate::data::{Flat, Form, Impl, Key, Kind, Trait, Type};
use crate::describe::Fact;

/// Calls the method of an impl.
pub(super) fn invoke(cx: &mut Lowering, found: Impl, arguments: Vec<Value>) -> Flow<Value> {
    match (found.fact)() {
        Fact::Function(describe) => call::invoke(cx, describe, arguments),
        _ => cx.unsupported("this impl"),
    }
}

/// The impl of a trait, which has that name.
pub(super) fn require(cx: &Lowering, ty: &Type, wanted: Trait, name: &str) -> Flow<Impl> {
    ty.origin().find(wanted).map_or_else(
        || {
            cx.refuse(format_args!(
                "this uses the `{name}` impl of `{}`, which is host code: mark it `#[device]`, or for a derived \
                 one put `#[device]` above the derive",
                ty.origin().name
            ))
        },
        Ok,
    )
}

/// Refuses to take `a.name(..)` for the method of std's trait, unless the type has no `name` of its own.
pub(super) fn check_unhidden(
    cx: &Lowering,
    is_hidden: fn(&str) -> Option<bool>,
    name: &str,
) -> Flow<()> {
    match is_hidden(name) {
        Some(false) => Ok(()),
        Some(true) => cx.refuse(format_args!(
            "this type has a method `{name}` of its own, which may hide that of std's trait: mark it `#[device]` \
             or rename it, or call the trait's by its path"
        )),
        None => cx.refuse(format_args!(
            "on a generic struct or enum, call `{name}` by its trait's path or write its operator, since a method \
             of its own could hide it"
        )),
    }
}

/// The reference that `Deref` or `DerefMut` makes of one to a struct or an enum.
pub(super) fn deref(cx: &mut Lowering, reference: Value, is_mutable: bool) -> Flow<Value> {
    let Some(ty) = pointee_type(&reference).filter(|ty| ty.kind() == Kind::Derived) else {
        return cx.unsupported("this dereference");
    };
    let (wanted, name) =
        if is_mutable { (Trait::DerefMut, "DerefMut") } else { (Trait::Deref, "Deref") };
    let found = require(cx, &ty, wanted, name)?;
    invoke(cx, found, vec![reference])
}

/// The `Index` or `IndexMut` that a type has for an index like this one.
pub(super) fn indexing(ty: &Type, index: &Value, is_mutable: bool) -> Option<Impl> {
    let keys = [
        (Key::Usize, usize::data_type()),
        (Key::U32, u32::data_type()),
        (Key::Pair, <(usize, usize)>::data_type()),
        (Key::ArrayOfTwo, <[usize; 2]>::data_type()),
    ];
    let (key, _) = keys.into_iter().find(|(_, key)| index.data_type().as_ref() == Some(key))?;
    ty.origin().find(if is_mutable { Trait::IndexMut(key) } else { Trait::Index(key) })
}

/// `value.clone()`, which gives that form. `by_name` says that a method of the type's own could hide it.
pub(super) fn clone(cx: &mut Lowering, value: Value, form: Form, by_name: bool) -> Flow<Value> {
    if form.is_reference() {
        return Ok(value);
    }
    let origin = pointee_type(&value).map(|ty| ty.origin()).filter(|_| by_name);
    if let Some(found) =
        origin.and_then(|origin| origin.find(Trait::Clone).or_else(|| origin.find(Trait::Copy)))
    {
        check_unhidden(cx, found.is_hidden, "clone")?;
    }
    clone_parts(cx, value, form.shows_references())
}

/// With `may_be_borrowed`, any part may stand for a reference, which is copied whatever it refers to.
fn clone_parts(cx: &mut Lowering, value: Value, may_be_borrowed: bool) -> Flow<Value> {
    let ty = pointee_type(&value);
    if let Value::Iter(iter) = &value {
        return super::iterator::resume::cloned(cx, iter).map(Value::Iter);
    }
    if !matches!(value, Value::Tuple(_))
        && !ty.as_ref().map_or(Ok(false), |ty| has_own_clone(cx, ty))?
    {
        return cx.dereference(value).and_then(|copy| closure::duplicate(cx, copy));
    }
    let found = ty.as_ref().and_then(|ty| ty.origin().find(Trait::Clone));
    if let Some(found) = found.filter(|found| matches!((found.fact)(), Fact::Function(_))) {
        return if may_be_borrowed { refuse_own_clone(cx) } else { invoke(cx, found, vec![value]) };
    }
    let parts = cx.parts(&value)?;
    let forms = |at: usize| ty.as_ref().and_then(|ty| ty.fields().get(at)?.form);
    let cloned = gather(parts.iter().enumerate().map(|(at, part)| match (forms(at), &ty) {
        (Some(form), _) if form.is_reference() => Ok(part.clone()),
        // Only the fields of the variant that it is are cloned.
        (_, Some(Type::Enum(_))) if at > 0 => {
            let (is_it, _) = cx.as_variant(&value, at - 1)?;
            super::control::either(cx, is_it, &mut |cx, is_it| match is_it {
                true => clone_parts(cx, part.clone(), may_be_borrowed),
                false => cx.dereference(part.clone()),
            })
        }
        (form, _) => {
            clone_parts(cx, part.clone(), form.map_or(may_be_borrowed, Form::shows_references))
        }
    }))?;
    match (&value, ty) {
        (Value::Tuple(_), _) | (_, None) => Ok(Value::Tuple(cloned)),
        (_, Some(Type::Array(..))) => cx.array(cloned),
        (_, Some(ty)) => Ok(Value::compound(&ty, cloned)),
    }
}

/// Whether a clone of that type may run a hand-written `clone`. It is an error if that is host code.
fn has_own_clone(cx: &Lowering, ty: &Type) -> Flow<bool> {
    let origin = ty.origin();
    let fact =
        origin.find(Trait::Clone).or_else(|| origin.find(Trait::Copy)).map(|found| (found.fact)());
    match (ty, fact) {
        (Type::Open, _) | (_, Some(Fact::Function(_))) => Ok(true),
        (Type::Array(element, _), _) => has_own_clone(cx, element),
        (_, Some(Fact::Refused(reason))) => cx.refuse(reason),
        (_, Some(Fact::Builtin(_))) => Ok(false),
        (_, None) if origin.kind == Kind::Derived => {
            require(cx, ty, Trait::Clone, "Clone").map(|_| true)
        }
        _ => {
            let owned =
                ty.fields().iter().filter(|field| !field.form.is_some_and(Form::is_reference));
            Ok(gather(owned.map(|field| has_own_clone(cx, &field.ty)))?.contains(&true))
        }
    }
}

/// For a built-in that clones: refuses a value whose clone is more than a copy.
pub(super) fn require_plain_clone(cx: &Lowering, value: &Value) -> Flow<()> {
    match (value, pointee_type(value).filter(|ty| !ty.is_open() || ty.kind() == Kind::Derived)) {
        (Value::Tuple(parts), _) => parts.iter().try_for_each(|part| require_plain_clone(cx, part)),
        (_, Some(ty)) if has_own_clone(cx, &ty)? => refuse_own_clone(cx),
        (Value::Compound(_, parts), None) => {
            parts.iter().try_for_each(|part| require_plain_clone(cx, part))
        }
        _ => Ok(()),
    }
}

fn refuse_own_clone<T>(cx: &Lowering) -> Flow<T> {
    cx.refuse("this would run a hand-written `clone`, or may copy a reference instead: call `clone` on that value itself")
}
