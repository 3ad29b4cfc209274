//! Where slots are declared.
//!
//! rustc looks at every type that it has yet to infer at each method call, so declaring all slots
//! first takes quadratic time. In a long body, each run of statements declares its own, and ties
//! their tuple to one outer slot, through which the facts get them back.

use proc_macro2::TokenStream;
use quote::quote;
use syn::Ident;

use super::hidden;

/// A run of statements declares its slots once it has this many.
const GROUP_SIZE: usize = 96;

#[derive(Default)]
pub(super) struct Slots {
    count: u32,
    /// Those that only the statements being translated use.
    pending: Vec<Ident>,
    /// Those that stand before the body.
    outer: Vec<Ident>,
    /// For each group, the code that declares its slots.
    groups: TokenStream,
}

impl Slots {
    fn name(&mut self) -> Ident {
        self.count += 1;
        hidden(&format!("s{}", self.count))
    }

    /// A slot that is tied within the current statement.
    pub(super) fn new_inner(&mut self) -> Ident {
        let name = self.name();
        self.pending.push(name.clone());
        name
    }

    /// A slot that can be tied anywhere.
    pub(super) fn new_outer(&mut self) -> Ident {
        let name = self.name();
        self.outer.push(name.clone());
        name
    }

    /// Where a run of statements starts.
    pub(super) fn mark(&self) -> usize {
        self.pending.len()
    }

    /// The slots since `mark`, if they are enough for a group.
    pub(super) fn take_run(&mut self, mark: usize) -> Option<Vec<Ident>> {
        (self.pending.len() - mark >= GROUP_SIZE).then(|| self.pending.split_off(mark))
    }

    /// Declares a run's slots, and those of the variables that it declares.
    pub(super) fn group(
        &mut self,
        mut run: Vec<Ident>,
        variables: &[Ident],
        private: &TokenStream,
    ) -> TokenStream {
        run.extend(self.outer.extract_if(.., |slot| variables.contains(slot)));
        let (group, new) = (self.new_outer(), run.iter().map(|_| quote!(#private::Slot::NEW)));
        let code = quote! {
            let (#(#run,)*) = (#(#new,)*);
            if false {
                #private::never();
                #group.peek(&(#(#run,)*));
            }
        };
        self.groups.extend(code.clone());
        code
    }

    /// What goes before the body.
    pub(super) fn before_body(&self, private: &TokenStream) -> TokenStream {
        let names = self.outer.iter().chain(&self.pending);
        quote!(#(let #names = #private::Slot::NEW;)*)
    }

    /// What goes before the facts.
    pub(super) fn before_facts(self) -> TokenStream {
        self.groups
    }
}
