//! Local variables, and the free ones that a kernel captures.

use std::collections::HashMap;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syclone_syntax as tree;
use syn::ext::IdentExt;
use syn::{Expr, Ident, Item, Receiver, ReceiverKind, Type, UseTree};

use super::{Body, Role, hidden, is_primitive, names_primitive, ours};
use crate::derive::member_name;

/// What the syntax shows of a variable's type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Knowledge {
    Nothing,
    Primitive,
    MutableReference,
    /// A closure, as it was written.
    Closure,
    /// An array or a slice, or a shared reference to one.
    Array,
    /// Memory that can be written.
    Memory,
}

impl Knowledge {
    pub(super) fn of_type(ty: &Type) -> Self {
        match ty {
            Type::Group(group) => Self::of_type(&group.elem),
            Type::Reference(reference) if reference.mutability.is_some() => Self::MutableReference,
            Type::Array(_) | Type::Slice(_) => Self::Array,
            Type::Reference(reference) if Self::of_type(&reference.elem) == Self::Array => {
                Self::Array
            }
            _ if is_primitive(ty) => Self::Primitive,
            Type::Path(path) if ends_in(&path.path, &["Accessor", "Local"]) => Self::Memory,
            Type::ImplTrait(ty) if ty.bounds.iter().any(is_store) => Self::Memory,
            _ => Self::Nothing,
        }
    }
}

fn ends_in(path: &syn::Path, names: &[&str]) -> bool {
    path.segments.last().is_some_and(|last| names.iter().any(|name| last.ident == name))
}

fn has_glob(tree: &UseTree) -> bool {
    match tree {
        UseTree::Path(path) => has_glob(&path.tree),
        UseTree::Name(_) | UseTree::Rename(_) => false,
        UseTree::Glob(_) => true,
        UseTree::Group(group) => group.items.iter().any(has_glob),
    }
}

/// Whether a `use` may bring in that name. A glob is taken to bring in no name in lower case.
fn imports(tree: &UseTree, name: &Ident) -> bool {
    match tree {
        UseTree::Path(path) => imports(&path.tree, name),
        UseTree::Name(leaf) => leaf.ident == *name,
        UseTree::Rename(leaf) => leaf.rename == *name,
        UseTree::Glob(_) => is_capitalised(name),
        UseTree::Group(group) => group.items.iter().any(|tree| imports(tree, name)),
    }
}

/// Whether an item gives a value that name.
pub(super) fn defines(item: &Item, name: &Ident) -> bool {
    match item {
        Item::Const(item) => item.ident == *name,
        Item::Static(item) => item.ident == *name,
        Item::Struct(item) => item.ident == *name,
        Item::Fn(item) => item.sig.ident == *name,
        Item::Use(item) => imports(&item.tree, name),
        _ => false,
    }
}

/// The operators of `syclone::ops`.
const REDUCTIONS: &[&str] = &["Sum", "Product", "Min", "Max", "BitAnd", "BitOr", "BitXor"];

fn is_store(bound: &syn::TypeParamBound) -> bool {
    matches!(bound, syn::TypeParamBound::Trait(bound) if ends_in(&bound.path, &["Store"]))
}

fn borrows_mutably(receiver: &Receiver) -> bool {
    match &receiver.kind {
        ReceiverKind::Reference(_, _, mutability) => mutability.is_some(),
        ReceiverKind::Typed(_, ty) => {
            matches!(&**ty, Type::Reference(ty) if ty.mutability.is_some())
        }
        _ => false,
    }
}

pub(super) struct Binding {
    pub local: tree::Local,
    /// As it was declared, or what stands in for `self` or a capture.
    pub ident: Ident,
    pub knowledge: Knowledge,
    pub slot: Option<Ident>,
    pub origin: Origin,
    /// The element that it borrows, if it is no variable but another name for that.
    pub alias: Option<Expr>,
    /// Whether `ident` holds a reference to it, so that a table is never copied.
    pub is_lent: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Initialised,
    /// `let x;`, which cannot be probed before it is assigned.
    Deferred,
    Captured,
}

#[derive(Default)]
pub(super) struct Scope {
    /// For each name, its variables with their hygiene, in the order of declaration.
    names: HashMap<Ident, Vec<(String, tree::LocalId)>>,
    /// The items of a block.
    pub items: Vec<Item>,
    /// Whether they stand outside the block, where facts see them.
    pub is_hoisted: bool,
    /// The outer variables that its globs are confirmed not to hide.
    unhidden: Vec<tree::LocalId>,
}

impl Scope {
    fn has_glob(&self) -> bool {
        self.items.iter().any(|item| matches!(item, Item::Use(item) if has_glob(&item.tree)))
    }
}

/// A free variable of a kernel, or a field of one.
pub(crate) struct Capture {
    /// The expression outside the kernel.
    pub path: TokenStream,
    /// The variable inside it.
    pub name: Ident,
    pub local: tree::LocalId,
    pub may_be_constant: bool,
    pub is_field: bool,
    pub change: Change,
}

/// What the syntax shows of writes to a capture's elements.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Change {
    None,
    /// A method is called on an element, or a helper gets the whole.
    Possible,
    Certain,
}

/// An identifier's name and syntax context.
///
/// Under `macro_rules`, two variables can share a name. No API compares contexts, but a span's
/// `Debug` starts with the number of its own. [`Body::lookup`] has rustc confirm each close call.
fn hygienic_name(ident: &Ident) -> String {
    let span = format!("{:?}", ident.span());
    let context = span.strip_prefix('#').and_then(|rest| rest.split(' ').next()).unwrap_or("");
    format!("{}#{context}", ident.unraw())
}

pub(crate) fn is_capitalised(ident: &Ident) -> bool {
    ident.unraw().to_string().starts_with(char::is_uppercase)
}

/// Whether a path's item belongs to a type or a trait, rather than to a module.
pub(super) fn is_associated(path: &syn::ExprPath) -> bool {
    let is_half = |name: &Ident| cfg!(feature = "half") && (name == "f16" || name == "bf16");
    let parent = path.path.segments.iter().nth_back(1).map(|segment| &segment.ident);
    path.qself.is_some()
        || parent
            .is_some_and(|p| is_capitalised(p) || names_primitive(&p.to_string()) || is_half(p))
}

impl Body {
    pub(crate) fn captures(&self) -> &[Capture] {
        &self.captures
    }

    /// It does nothing unless the variable is a capture.
    pub(super) fn note_change(&mut self, local: tree::LocalId, change: Change) {
        if let Some(capture) = self.captures.iter_mut().find(|capture| capture.local == local) {
            capture.change = capture.change.max(change);
        }
    }

    pub(super) fn scoped<T>(
        &mut self,
        inside: impl FnOnce(&mut Self) -> syn::Result<T>,
    ) -> syn::Result<T> {
        self.scopes.push(Scope::default());
        let result = inside(self);
        self.scopes.pop();
        result
    }

    pub(super) fn new_local(
        &mut self,
        ident: &Ident,
        mutable: bool,
        knowledge: Knowledge,
    ) -> tree::LocalId {
        let at = self.probes.position(ident.span());
        let local = tree::Local { name: ident.unraw().to_string(), at, mutable, form: None };
        let (ident, origin) = (ident.clone(), Origin::Initialised);
        self.bindings.push(Binding {
            local,
            ident,
            knowledge,
            slot: None,
            origin,
            alias: None,
            is_lent: false,
        });
        self.bindings.len() as u32 - 1
    }

    pub(super) fn bring_into_scope(&mut self, local: tree::LocalId) {
        let ident = &self.bindings[local as usize].ident;
        let scope = self.scopes.last_mut().expect("there is always a scope");
        let (namesakes, name) =
            (scope.names.entry(ident.unraw()).or_default(), hygienic_name(ident));
        namesakes.retain(|(hidden, _)| *hidden != name);
        namesakes.push((name, local));
    }

    /// Declares `self`. A closure cannot bind that name, so a shadow gets a stand-in.
    pub(super) fn declare_receiver(&mut self, receiver: &Receiver) -> (tree::LocalId, TokenStream) {
        let knowledge = if borrows_mutably(receiver) {
            Knowledge::MutableReference
        } else {
            Knowledge::Nothing
        };
        let ident = Ident::new("self", receiver.self_token.span);
        let local = self.new_local(&ident, receiver.mutability.is_some(), knowledge);
        self.bring_into_scope(local);
        self.give_form(local);
        if self.probes.role != Role::Native {
            self.bindings[local as usize].ident = hidden("self");
        }
        let (mutability, ident) = (&receiver.mutability, &self.binding(local).ident);
        (local, quote!(#mutability #ident))
    }

    pub(super) fn binding(&self, local: tree::LocalId) -> &Binding {
        &self.bindings[local as usize]
    }

    pub(super) fn is_named(&self, local: tree::LocalId, ident: &Ident) -> bool {
        hygienic_name(&self.binding(local).ident) == hygienic_name(ident)
    }

    /// Whether a variable of that name is in scope, whatever its hygiene.
    pub(super) fn has_variable(&self, name: &Ident) -> bool {
        self.scopes.iter().any(|scope| scope.names.contains_key(&name.unraw()))
    }

    pub(super) fn lookup(&mut self, ident: &Ident) -> Option<tree::LocalId> {
        let wanted = hygienic_name(ident);
        // An item hides the variables outside its block.
        let has_item = |scope: &Scope| scope.items.iter().any(|item| defines(item, ident));
        let outermost = self.scopes.iter().rposition(has_item).unwrap_or(0);
        let (scopes, stem) = (&self.scopes[outermost..], ident.unraw());
        let namesakes = || scopes.iter().filter_map(|scope| scope.names.get(&stem)).flatten();
        let found = namesakes().rfind(|(name, _)| *name == wanted)?.1;
        if namesakes().any(|(name, _)| *name != wanted) {
            let namesakes: Vec<_> = namesakes().map(|(_, local)| *local).collect();
            let private = &self.probes.private;
            let names = namesakes.iter().map(|local| &self.binding(*local).ident);
            let check = quote!({
                #(let #names = #private::Variable::<#namesakes>;)*
                #private::Variable::<#found>::confirm(#ident)
            });
            self.fact(check);
        }
        self.confirm_unhidden(found, ident);
        Some(found)
    }

    /// Has rustc refuse a use of a variable that a glob import hides.
    fn confirm_unhidden(&mut self, local: tree::LocalId, ident: &Ident) {
        let Some(innermost) = self.scopes.iter().rposition(Scope::has_glob) else { return };
        let declares =
            |scope: &Scope| scope.names.values().flatten().any(|(_, known)| *known == local);
        let own = self.scopes.iter().rposition(declares).unwrap_or(0);
        if own >= innermost || ident == "self" || self.scopes[innermost].unhidden.contains(&local) {
            return;
        }
        self.scopes[innermost].unhidden.push(local);
        let marker = Ident::new("AVariableThatNoGlobImportHides", ours(ident.span()));
        let mut code = quote_spanned!(ours(ident.span())=> let _: #marker = #ident;);
        for (at, scope) in self.scopes.iter().enumerate().rev() {
            let is_repeated = |item: &&Item| !scope.is_hoisted || matches!(item, Item::Use(_));
            let items = scope.items.iter().filter(is_repeated);
            let variable = (at == own).then(|| quote!(let #ident = #marker;));
            code = quote!({ #(#items)* #variable #code });
        }
        let private = &self.probes.private;
        self.probes.facts.push(quote!({
            struct #marker;
            #code
            #private::Fact::Builtin(::core::option::Option::None)
        }));
    }

    pub(super) fn local_slot(&mut self, local: tree::LocalId) -> Ident {
        if self.binding(local).slot.is_none() {
            self.bindings[local as usize].slot = Some(self.probes.slots.new_outer());
        }
        self.binding(local).slot.clone().expect("it was just set")
    }

    /// Tells lowering the form of a variable's type, to which it coerces what the variable is given.
    pub(super) fn give_form(&mut self, local: tree::LocalId) {
        let Binding { local: tree::Local { form, .. }, knowledge, .. } = self.binding(local);
        if form.is_none() && !matches!(knowledge, Knowledge::Primitive | Knowledge::Closure) {
            let slot = self.local_slot(local);
            self.bindings[local as usize].local.form = Some(self.probes.form(&slot));
        }
    }

    /// Ties each of the variables that has been given a slot. Call it after their whole scope.
    pub(crate) fn peeks(&self, locals: &[tree::LocalId]) -> TokenStream {
        let bindings = locals.iter().map(|local| self.binding(*local));
        let peeks =
            bindings.filter(|b| self.probes.role != Role::Native && b.origin != Origin::Deferred);
        let peek = |Binding { slot, ident, is_lent, .. }: &Binding| {
            let span = ours(ident.span());
            let borrow = (!is_lent).then(|| quote_spanned!(span=> &));
            slot.as_ref().map(|slot| quote_spanned!(span=> #slot.peek(#borrow #ident);))
        };
        let peeks: TokenStream = peeks.filter_map(peek).collect();
        let Some(last) = locals.last().filter(|_| !peeks.is_empty()) else { return peeks };
        let (private, span) = (&self.probes.private, ours(self.binding(*last).ident.span()));
        // As in a loose probe, borrows are not checked in unreachable code.
        quote_spanned!(span=> if false { #private::never(); #peeks })
    }

    /// If `expr` is a free variable of a kernel, or a field of one, the local that captures it.
    pub(super) fn capture(&mut self, expr: &Expr) -> Option<tree::LocalId> {
        if self.probes.role != Role::Kernel {
            return None;
        }
        let (mut root, mut fields) = (expr, Vec::new());
        let root = loop {
            match root {
                Expr::Field(field) => {
                    fields.push(&field.member);
                    root = &field.base;
                }
                Expr::Group(syn::ExprGroup { expr, .. })
                | Expr::Paren(syn::ExprParen { expr, .. }) => root = expr,
                Expr::Path(path) if path.qself.is_none() => break path.path.get_ident()?,
                _ => return None,
            }
        };
        let may_be_constant = is_capitalised(root);
        let has_items =
            self.scopes.iter().flat_map(|scope| &scope.items).any(|item| defines(item, root));
        if root == "None" || has_items || self.lookup(root).is_some() {
            return None;
        }
        fields.reverse();
        let suffix: String =
            fields.iter().map(|member| format!(".{}", member_name(member))).collect();
        let mut key = hygienic_name(root) + &suffix;
        // A captured operator has one type of element, so each mention is a capture of its own.
        if REDUCTIONS.iter().any(|name| root == name) {
            key += &format!("@{}:{}", root.span().unwrap().line(), root.span().unwrap().column());
        }
        if let Some(local) = self.captured.get(&key).copied() {
            self.confirm_unhidden(local, root);
            return Some(local);
        }
        // Debuggers show this name, so it stays as near the user's as a variable's can.
        let shown = format!("{}{suffix}", root.unraw()).replace('.', "_");
        let is_taken = self.captures.iter().any(|capture| capture.name.unraw() == shown)
            || (!fields.is_empty() && self.source.contains(&shown));
        // It has the user's context, or errors about it would point at the whole macro.
        let name = if may_be_constant || is_taken || shown == "self" {
            Ident::new(&format!("__capture{}", self.captures.len()), root.span())
        } else {
            Ident::new_raw(&shown, root.span())
        };
        let local = self.new_local(&name, false, Knowledge::Nothing);
        self.bindings[local as usize].local.name = shown;
        self.bindings[local as usize].origin = Origin::Captured;
        self.bindings[local as usize].is_lent = may_be_constant;
        let path = root.to_token_stream();
        self.captures.push(Capture {
            path: quote!(#path #(.#fields)*),
            name,
            local,
            may_be_constant,
            is_field: !fields.is_empty(),
            change: Change::None,
        });
        self.captured.insert(key, local);
        self.confirm_unhidden(local, root);
        Some(local)
    }
}
