//! Places: variables, their parts, and borrows of those.

mod assignment;
mod indexing;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syclone_syntax::ExprKind as Kind;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprReference, Ident, UnOp};

use super::expr::{bare, is_table, start};
use super::guard::{Guard, Staged};
use super::scope::{Knowledge, Origin};
use super::{Body, Output, alias, callee, ours, refuse};
use crate::derive::member_name;
pub(super) use assignment::{assign, target};
use indexing::indexed;
pub(super) use indexing::{is_slicing, view_whole};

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
    /// A method is called on it that has the name of a number's, none of which changes it.
    Examine,
    /// It is an element, and an atomic method is called on it.
    Atomic,
    Update,
    Assign,
}

/// A translated place.
pub(super) struct Place {
    pub output: Output,
    root: Root,
    /// The code of the root, if that is no variable and the place is updated.
    temporary: Option<TokenStream>,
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
    /// With what stands in for the index.
    Element(TokenStream),
    Guarded(TokenStream),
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

    /// Its code in two stages, if it is guarded.
    pub(super) fn staged(&self) -> Option<Staged> {
        let temporary = self.temporary.clone().map(|value| {
            let steps = self.projection.iter().take_while(|step| !matches!(step, Step::Guarded(_)));
            let base = steps.fold(Guard::root().into_token_stream(), |base, step| match step {
                Step::Field(member) => quote!(#base.#member),
                _ => quote!((*#base)),
            });
            [value, base]
        });
        Some(self.guard.as_ref()?.staged(temporary))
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
            true if usage == Use::Read => {
                let private = cx.probes.private_at(span);
                quote_spanned!(ours(span)=> #private::Named(#code).__value())
            }
            true => quote_spanned!(ours(span)=> (*#code)),
            false => code.to_token_stream(),
        };
        let primitive = binding.knowledge == Knowledge::Primitive;
        let output = cx.output(span, code, Kind::Local { local }).primitive(primitive);
        return Ok(Place {
            output,
            root: Root::Local(local),
            temporary: None,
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
            let form = cx.probes.form(&slot);
            let (star, code) = (unary.op, &place.output.code);
            place.output.code = quote_spanned!(ours(span)=> (#star #code));
            place.projection.push(Step::Deref);
            place.guard = None;
            let operand = place.output.tree.clone();
            (place, Kind::Deref { operand, form })
        }
        other => {
            let is_constant = matches!(other, Expr::Path(_));
            let is_variant = name.is_some_and(|name| name == "None");
            let mut output = match is_constant {
                true => cx.constant(other, if is_variant { Use::Read } else { usage }),
                false => cx.expr(expr)?,
            };
            if let Expr::Path(path) = other
                && usage == Use::Read
            {
                let last = path.path.segments.last().expect("a path has a segment");
                if last.ident.unraw().to_string().starts_with(char::is_lowercase) {
                    callee::as_value(cx, path, &mut output);
                }
            }
            let root = if typed { Root::Slot(cx.tie_loosely(&mut output)) } else { Root::Untied };
            let temporary = (usage == Use::Update).then(|| output.code.clone());
            return Ok(Place {
                output,
                root,
                temporary,
                projection: Vec::new(),
                guard: None,
                in_copy: false,
            });
        }
    };
    place.output = cx.output(span, place.output.code, kind);
    Ok(place)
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
        Step::Element(index) => quote!(#base[#index]),
        Step::Guarded(index) => quote!((*#base.__element(#index))),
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

/// `&place` or `&mut place`. `usage` is `Update` for an argument of a call.
pub(super) fn borrow(cx: &mut Body, expr: &ExprReference, usage: Use) -> syn::Result<Output> {
    let mutable = expr.mutability.is_some();
    // Probes inside it would stop rustc from promoting it.
    if !mutable && is_table(&expr.expr) {
        return Ok(cx.constant(&Expr::Reference(expr.clone()), Use::Read));
    }
    cx.probes.has_invariant |= mutable;
    // Lowering sees what these are, and a probe would keep a closure's signature or a coercion from them.
    let typed = mutable
        && !is_table(&expr.expr)
        && !is_slicing(&expr.expr)
        && !matches!(bare(&expr.expr), Expr::Closure(_) | Expr::Reference(_) | Expr::Struct(_));
    let access = if mutable { Use::Assign } else { Use::Inspect };
    let place = translate_typed(cx, &expr.expr, access, typed)?;
    let is_variable = matches!(place.root, Root::Local(_)) && place.projection.is_empty();
    let form = (typed && !is_variable && !place.is_copied()).then(|| {
        let (stand_in, private) = (stand_in(cx, &place), &cx.probes.private);
        let slot =
            cx.probes.slot_of(&quote!(#private::Slot::of_borrow(&#stand_in)), expr.and_token.span);
        cx.probes.form(&slot)
    });
    let is_memory =
        matches!(place.root, Root::Local(l) if cx.binding(l).origin == Origin::Captured);
    if mutable && place.is_guarded() && is_memory && usage != Use::Update {
        return refuse(expr.span(), BORROWED_ELEMENT);
    }
    let (and, mutability, code) = (expr.and_token, expr.mutability, place.output.code);
    let mut code = quote!(#and #mutability #code);
    if is_memory && !mutable && place.projection.is_empty() {
        let private = cx.probes.private_at(and.span);
        code = quote_spanned!(ours(and.span)=> #private::BorrowedCapture(#code).__get());
    }
    Ok(cx.output(and.span, code, Kind::Borrow { operand: place.output.tree, mutable, form }))
}
