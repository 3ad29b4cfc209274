//! Variables, fields and indexing.
//!
//! Memory has no `Index`, so `y[i]` becomes a method call that arrays answer too. Indexing stays as
//! it is where the base can only be an array: a mutable variable, or a part of an element.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syclone_syntax::ExprKind as Kind;
use syn::spanned::Spanned;
use syn::{Expr, ExprAssign, ExprIndex, ExprReference, Ident, UnOp};

use super::expr::{bare, is_table, start};
use super::guard::Guard;
use super::scope::{Change, Knowledge, Origin};
use super::{Body, Output, alias, guard, ours, refuse};
use crate::derive::member_name;

const BORROWED_ELEMENT: &str = "a `&mut` to an element can be an argument, a receiver, or all of a \
    `let`, and cannot be moved on: copy the element with `let mut v = y[i];`, and store it with \
    `y[i] = v;`, or loop over `y[i].iter_mut()`";

/// What is done with a place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Read,
    /// A part of it is read, or it is borrowed.
    Inspect,
    /// A method is called on it, which may or may not change it.
    Receive,
    /// A method is called on it that has the name of one that changes a slice.
    ReceiveMutably,
    /// It is an element, and an atomic method is called on it.
    Atomic,
    Update,
    Assign,
}

/// A translated place.
pub(super) struct Place {
    pub output: Output,
    root: Root,
    /// What follows the root, with nothing that could run: it is for dead code that finds the type.
    projection: Vec<Step>,
    guard: Option<Guard>,
    /// Whether it may lie in a copy of a mutable slice, which is stored when it is dropped.
    in_copy: bool,
}

enum Root {
    Local(syclone_syntax::LocalId),
    Slot(Ident),
    /// A value that has not needed a probe yet.
    Untied,
}

enum Step {
    Field(TokenStream),
    Element,
    Guarded,
    Atomic,
    Deref,
    Slice,
    /// A capture as the receiver of a slice's method.
    Whole,
}

impl Place {
    pub(super) fn is_guarded(&self) -> bool {
        self.guard.is_some()
    }

    /// Whether the native body may have a copy of it to store.
    pub(super) fn is_copied(&self) -> bool {
        self.is_guarded() || self.in_copy
    }

    /// Whether the place is the same whenever it is found.
    pub(super) fn is_fixed(&self) -> bool {
        let is_field = |step: &Step| matches!(step, Step::Field(_) | Step::Deref);
        matches!(self.root, Root::Local(_)) && self.projection.iter().all(is_field)
    }

    fn project(&mut self, suffix: &TokenStream) {
        match &mut self.guard {
            Some(guard) => self.output.code = guard.project(suffix),
            None => self.output.code.extend(suffix.clone()),
        }
    }
}

pub(super) fn translate(cx: &mut Body, expr: &Expr, usage: Use) -> syn::Result<Place> {
    translate_typed(cx, expr, usage, false)
}

/// With `typed`, the result can be given to [`stand_in`].
pub(super) fn translate_typed(
    cx: &mut Body,
    expr: &Expr,
    usage: Use,
    typed: bool,
) -> syn::Result<Place> {
    let span = start(expr);
    let pointer = match bare(expr) {
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => Some(&*unary.expr),
        _ => None,
    };
    if let Some(element) = alias::aliased(cx, pointer.unwrap_or(expr)) {
        if pointer.is_none() && usage == Use::Read {
            return refuse(span, BORROWED_ELEMENT);
        }
        return translate_typed(cx, &element, usage, typed);
    }
    let name = match bare(expr) {
        Expr::Path(path) if path.qself.is_none() => path.path.get_ident(),
        _ => None,
    };
    if let Some(local) = cx.capture(expr).or_else(|| cx.lookup(name?)) {
        cx.named.push(local);
        let binding = cx.binding(local);
        let mut ident = binding.ident.clone();
        ident.set_span(ident.span().located_at(span));
        // A user's own token keeps its hygiene, so that rustc has the last word on it.
        let code = name
            .filter(|name| **name == ident && binding.origin != Origin::Captured)
            .unwrap_or(&ident);
        let code = match binding.is_lent {
            true => quote_spanned!(ours(span)=> (*#code)),
            false => code.to_token_stream(),
        };
        let primitive = binding.knowledge == Knowledge::Primitive;
        let output = cx.output(span, code, Kind::Local { local }).primitive(primitive);
        return Ok(Place {
            output,
            root: Root::Local(local),
            projection: Vec::new(),
            guard: None,
            in_copy: false,
        });
    }
    let inner = if usage == Use::Read { Use::Inspect } else { usage };
    let (mut place, kind) = match bare(expr) {
        Expr::Field(field) => {
            let mut place = translate_typed(cx, &field.base, inner, typed)?;
            let (dot, member) = (field.dot_token, &field.member);
            place.project(&quote!(#dot #member));
            place.projection.push(Step::Field(member.to_token_stream()));
            let base = place.output.tree.clone();
            (place, Kind::Field { base, name: member_name(member) })
        }
        Expr::Index(index) => indexed(cx, index, inner, typed)?,
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
            let mut place = translate_typed(cx, &unary.expr, inner, true)?;
            let (stand_in, private) = (stand_in(cx, &place), cx.probes.private_at(span));
            let slot = cx.probes.slot_of(&quote!(#private::Slot::of(&#stand_in)), span);
            let target = cx.fact(quote_spanned!(ours(span)=> #slot.target()));
            let (star, code) = (unary.op, &place.output.code);
            place.output.code = quote_spanned!(ours(span)=> (#star #code));
            place.projection.push(Step::Deref);
            place.guard = None;
            let operand = place.output.tree.clone();
            (place, Kind::Deref { operand, target })
        }
        other => {
            let is_constant = matches!(other, Expr::Path(_));
            let is_variant = name.is_some_and(|name| name == "None");
            let mut output = match is_constant {
                true => cx.constant(other, if is_variant { Use::Read } else { usage }),
                false => cx.expr(expr)?,
            };
            let root = if typed { Root::Slot(cx.tie_loosely(&mut output)) } else { Root::Untied };
            return Ok(Place { output, root, projection: Vec::new(), guard: None, in_copy: false });
        }
    };
    place.output = cx.output(span, place.output.code, kind);
    Ok(place)
}

/// Whether the syntax shows that a place is no memory.
fn is_array(cx: &Body, place: &Place) -> bool {
    let is_mutable = matches!(place.root, Root::Local(local) if {
        let binding = cx.binding(local);
        binding.local.mutable || binding.knowledge == Knowledge::MutableReference
    });
    let is_part = |step: &Step| matches!(step, Step::Element | Step::Guarded | Step::Slice);
    is_mutable || place.projection.iter().any(is_part)
}

/// `base[range]`.
fn sliced(cx: &mut Body, expr: &ExprIndex, usage: Use, typed: bool) -> syn::Result<(Place, Kind)> {
    let mut place = translate_typed(cx, &expr.expr, usage, typed)?;
    let Output { code: range, tree, .. } = cx.expr(&expr.index)?;
    let is_mutable = matches!(usage, Use::ReceiveMutably | Use::Update | Use::Assign);
    let (base, span) = (&place.output.code, start(&expr.expr));
    let code = if is_array(cx, &place) {
        place.in_copy |= place.guard.take().is_some();
        quote_spanned!(expr.bracket_token.span.join()=> #base[#range])
    } else if is_mutable {
        if let Root::Local(local) = place.root {
            cx.note_change(local, Change::Certain);
        }
        place.in_copy = true;
        quote_spanned!(span=> (*#base.__slice_mut(#range)))
    } else {
        let copies = cx.copies();
        quote_spanned!(span=> (*#base.__slice(#range, #copies)))
    };
    lend(cx, &place);
    (place.output.code, cx.cuts_slices) = (code, true);
    place.projection.push(Step::Slice);
    let base = place.output.tree.clone();
    Ok((place, Kind::Slice { base, range: tree, is_mutable }))
}

/// Lets a captured memory have the methods of slices.
pub(super) fn view_whole(cx: &mut Body, place: &mut Place, usage: Use) {
    let Root::Local(local) = place.root else { return };
    if cx.binding(local).origin != Origin::Captured || !place.projection.is_empty() {
        return;
    }
    let (base, span) = (&place.output.code, place.output.code.span());
    place.output.code = if usage == Use::ReceiveMutably {
        cx.note_change(local, Change::Possible);
        place.in_copy = true;
        quote_spanned!(span=> (*#base.__whole_mut()))
    } else {
        let copies = cx.copies();
        quote_spanned!(span=> (*#base.__whole(#copies)))
    };
    place.projection.push(Step::Whole);
}

fn indexed(cx: &mut Body, expr: &ExprIndex, usage: Use, typed: bool) -> syn::Result<(Place, Kind)> {
    if matches!(bare(&expr.index), Expr::Range(_)) {
        return sliced(cx, expr, usage, typed);
    }
    let mut place = translate_typed(cx, &expr.expr, usage, typed)?;
    let index = cx.expr(&expr.index)?;
    let brackets = expr.bracket_token.span.join();
    if is_array(cx, &place) {
        let code = match &mut place.guard {
            Some(guard) => guard::inner_index(cx, guard, &index),
            None => index.code,
        };
        place.project(&quote_spanned!(brackets=> [#code]));
        place.projection.push(Step::Element);
    } else {
        let method = match usage {
            Use::Read | Use::Inspect => "__read",
            Use::Receive | Use::ReceiveMutably => "__receive",
            Use::Atomic => "__atomic",
            Use::Update => "__update",
            Use::Assign => "__assign",
        };
        if let Root::Local(local) = place.root {
            let change = match usage {
                Use::Read | Use::Inspect => Change::None,
                Use::Receive | Use::ReceiveMutably => Change::Possible,
                Use::Atomic | Use::Update | Use::Assign => Change::Certain,
            };
            cx.note_change(local, change);
        }
        // A panic's location is that of the method's name.
        let span = start(&expr.expr);
        let (base, method) = (&place.output.code, Ident::new(method, span));
        let code = index.code;
        place.guard = Some(Guard::new(quote_spanned!(span=> #base.#method(#code))));
        place.project(&TokenStream::new());
        place.projection.push(if usage == Use::Atomic { Step::Atomic } else { Step::Guarded });
    }
    let base = place.output.tree.clone();
    Ok((place, Kind::Index { base, index: index.tree }))
}

/// An expression for dead code, with the type of a place that was translated as `typed`.
pub(super) fn stand_in(cx: &mut Body, place: &Place) -> TokenStream {
    let slot = match &place.root {
        Root::Local(local) => cx.local_slot(*local),
        Root::Slot(slot) => slot.clone(),
        Root::Untied => unreachable!("the place was not translated as typed"),
    };
    let code = place.projection.iter().fold(quote!(#slot.conjure()), |base, step| match step {
        Step::Field(member) => quote!(#base.#member),
        Step::Element => quote!(#base[0]),
        Step::Guarded => quote!((*#base.__element())),
        Step::Atomic => quote!((*#base.__cell())),
        Step::Deref => quote!((*#base)),
        Step::Slice => quote!((*#base.__slice_type())),
        Step::Whole => quote!((*#base.__whole_type())),
    });
    // A field of a packed struct cannot be borrowed where it lies.
    if place.projection.iter().any(|step| matches!(step, Step::Field(_)))
        && !matches!(place.projection.last(), Some(Step::Deref | Step::Slice))
    {
        quote!(({ #code }))
    } else {
        code
    }
}

/// Says that a reference to the place may be made.
pub(super) fn lend(cx: &mut Body, place: &Place) {
    if let Root::Local(local) = place.root {
        cx.note_borrowed(local);
    }
}

/// Tells lowering the type of the temporary that a typed place lies in, before a `&mut` to it.
pub(super) fn mark_temporary(cx: &mut Body, place: &mut Place) {
    let is_followed = place.projection.iter().any(|step| matches!(step, Step::Deref | Step::Slice));
    if let (Root::Slot(slot), false) = (&place.root, is_followed) {
        let (part, ty) = (place.output.tree.clone(), cx.probes.type_name(slot));
        *place.output.tree.kind = Kind::Temporary { part, ty };
    }
}

/// `&place` or `&mut place`. `usage` is `Update` for an argument of a call.
pub(super) fn borrow(cx: &mut Body, expr: &ExprReference, usage: Use) -> syn::Result<Output> {
    let mutable = expr.mutability.is_some();
    // Probes inside it would stop rustc from promoting it.
    if !mutable && is_table(&expr.expr) {
        return Ok(cx.constant(&Expr::Reference(expr.clone()), Use::Read));
    }
    if mutable && matches!(bare(&expr.expr), Expr::Reference(inner) if inner.mutability.is_none()) {
        return refuse(
            expr.span(),
            "what holds a reference cannot be borrowed as `&mut`: write `&`",
        );
    }
    // These hold no `&`, and a probe would keep a closure's signature or a coercion from them.
    let typed = mutable
        && !is_table(&expr.expr)
        && !matches!(bare(&expr.expr), Expr::Closure(_) | Expr::Reference(_) | Expr::Struct(_));
    let access = if mutable { Use::Assign } else { Use::Inspect };
    let mut place = translate_typed(cx, &expr.expr, access, typed)?;
    lend(cx, &place);
    mark_temporary(cx, &mut place);
    let is_memory =
        matches!(place.root, Root::Local(l) if cx.binding(l).origin == Origin::Captured);
    if mutable && place.is_guarded() && is_memory && usage != Use::Update {
        return refuse(expr.span(), BORROWED_ELEMENT);
    }
    let (and, mutability, code) = (expr.and_token, expr.mutability, place.output.code);
    let kind = Kind::Borrow { operand: place.output.tree, mutable };
    Ok(cx.output(and.span, quote!(#and #mutability #code), kind))
}

/// The left side of an assignment.
pub(super) fn target(cx: &mut Body, expr: &Expr, usage: Use, typed: bool) -> syn::Result<Place> {
    let place = translate_typed(cx, expr, usage, typed)?;
    if matches!(place.root, Root::Local(l) if cx.binding(l).origin == Origin::Captured)
        && !place.is_copied()
    {
        return refuse(
            expr.span(),
            "a kernel gets a copy of what it captures, and cannot assign to it: \
             write to a buffer, or use a reduction",
        );
    }
    Ok(place)
}

/// A place, `_`, or a tuple or array of those. `deferred` gains the variables that it sets first.
fn assignee(
    cx: &mut Body,
    expr: &Expr,
    deferred: &mut Vec<syclone_syntax::LocalId>,
) -> syn::Result<Output> {
    let span = start(expr);
    let parts = match bare(expr) {
        Expr::Infer(_) => return Ok(cx.output(span, expr.to_token_stream(), Kind::Discard)),
        Expr::Tuple(tuple) => &tuple.elems,
        Expr::Array(array) => &array.elems,
        Expr::Call(_) | Expr::Struct(_) | Expr::Range(_) => {
            return refuse(span, "destructure this with `let`, and then assign its parts");
        }
        _ => {
            let output = target(cx, expr, Use::Assign, false)?.output;
            if let Kind::Local { local } = *output.tree.kind
                && cx.binding(local).origin == Origin::Deferred
            {
                deferred.push(local);
            }
            return Ok(output);
        }
    };
    let parts =
        parts.iter().map(|part| assignee(cx, part, deferred).map(|part| (part.code, part.tree)));
    let (code, parts): (Vec<_>, _) = parts.collect::<syn::Result<_>>()?;
    let code = match bare(expr) {
        Expr::Tuple(_) => quote_spanned!(span=> (#(#code,)*)),
        _ => quote_spanned!(span=> [#(#code),*]),
    };
    Ok(cx.output(span, code, Kind::Tuple { parts }))
}

pub(super) fn assign(cx: &mut Body, expr: &ExprAssign) -> syn::Result<Output> {
    cx.effects += 1;
    let Output { code: right, tree: value, .. } = cx.expr(&expr.right)?;
    let mut deferred = Vec::new();
    let Output { code: left, tree: place, .. } = assignee(cx, &expr.left, &mut deferred)?;
    // It may be given a shorter slice, which lowering has to know from the start.
    if let (Kind::Local { local }, Kind::Local { .. }, true) =
        (&*place.kind, &*value.kind, cx.cuts_slices)
    {
        cx.note_borrowed(*local);
    }
    let mut peeks = TokenStream::new();
    for local in
        deferred.into_iter().filter(|_| cx.probes.role != super::Role::Native).collect::<Vec<_>>()
    {
        let (slot, ident) = (cx.local_slot(local), &cx.binding(local).ident);
        peeks.extend(quote!(#slot.peek(&#ident);));
    }
    // The block drops the guard, which stores the element, before anything else runs.
    let (span, equals) = (start(&expr.left), expr.eq_token);
    let code = quote_spanned!(ours(span)=> { #left #equals #right; #peeks });
    Ok(cx.output(span, code, Kind::Assign { place, value }))
}
