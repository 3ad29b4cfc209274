//! The decoys of operators that are called by name. Their traits are not in the prelude, so a plain method also
//! wins wherever the user has not imported one.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syclone_syntax::builtins::{OPERATORS, Operands, Operator};
use syn::Ident;

use super::decoys::decoy;

/// The traits of decoys, and the operators of both witnesses.
pub(super) fn declare() -> TokenStream {
    let (assigning, others): (Vec<&Operator>, Vec<_>) =
        OPERATORS.iter().partition(|operator| operator.operands == Operands::Assigning);
    let [assigning, others] = [assigning, others]
        .map(|list| TokenStream::from_iter(list.iter().map(|it| decoy(it.method))));
    let witnesses = OPERATORS.iter().map(|&Operator { name, method, operands }| {
        let (operand, method) =
            ((operands != Operands::Unary).then(|| quote!(_: Self)), format_ident!("{method}"));
        let (output, receiver) = match operands {
            Operands::Assigning => (None, quote!(&mut self)),
            _ => (
                Some(quote!(
                    type Output = ();
                )),
                quote!(self),
            ),
        };
        let name = format_ident!("{name}");
        quote! {
            impl std::ops::#name for APlainMethodHidesTheOperator {
                #output
                fn #method(#receiver, #operand) {}
            }
            #[allow(clippy::should_implement_trait, reason = "it answers without the trait")]
            impl NeedsNoImport { pub fn #method(self, #operand) {} }
        }
    });
    quote! {
        pub trait APlainMethodHidesOperator: Sized { #others }
        impl<W: Deref> APlainMethodHidesOperator for &mut W {}
        pub trait APlainMethodHidesAssignment: Sized { #assigning }
        impl<T> APlainMethodHidesAssignment for &T {}
        impl<'a, T: 'a, W: Deref<Target = &'a mut T>> APlainMethodHidesAssignment for &mut W {}
        #(#witnesses)*
    }
}

/// If the method is an operator's, dead code that compiles only if Rust comes to std's trait, or the shadow is another's.
pub(super) fn confirm(
    (suspect, method, arguments): (&TokenStream, &Ident, usize),
    described: &Ident,
    private: &TokenStream,
) -> Option<TokenStream> {
    let span = method.span();
    let Operator { operands, .. } = Operator::with_method(&method.to_string())
        .filter(|operator| arguments == usize::from(operator.operands != Operands::Unary))?;
    let kind = if operands == Operands::Assigning { "Assignment" } else { "Operator" };
    let decoys = format_ident!("APlainMethodHides{kind}", span = span);
    // As a part of this pair, it raises no error if the call has had one.
    let witness = quote_spanned!(span=> (#suspect, &#described).0.__witness());
    let operand = (arguments > 0).then_some(&witness);
    Some(quote_spanned!(span=> #witness.#method(#operand); {
        use #private::decoys::#decoys as _;
        #private::decoys::confirm(#suspect.__receiver().#method());
    }))
}
