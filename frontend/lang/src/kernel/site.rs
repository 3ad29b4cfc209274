//! What `kernel!` builds.

use std::any::{Any, TypeId, type_name};
use std::marker::PhantomData;
use std::sync::Arc;

use super::capture::Held;
use super::loan::Suits;
use super::{Arguments, Brand, Captured, Closure, Frame, Kernel, Loan, Nest};
use crate::DeviceType;
use crate::describe::{Description, Slot};

/// The options of `kernel!`.
#[allow(missing_docs, reason = "the macro documents them")]
pub struct Options {
    pub name: Option<&'static str>,
    pub fast_math: bool,
    pub checks: Checks,
}

/// Whether indices are checked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Checks(bool);

impl Checks {
    /// They are.
    pub const ON: Self = Self(true);

    /// They are not.
    ///
    /// # Safety
    /// Every index in the kernel and its helpers is in bounds.
    pub unsafe fn off() -> Self {
        Self(false)
    }
}

/// What the macro's closure answers when it is given an input, and when it is not.
#[allow(missing_docs, reason = "in that order")]
pub enum Reply<O> {
    Returned(O),
    Described(Description, Options),
}

/// All that lowering needs of a kernel.
pub struct KernelSource {
    pub(crate) description: Description,
    pub(crate) options: Options,
    pub(crate) captures: Vec<Captured>,
    /// The closure's own path.
    pub(crate) path: &'static str,
    /// The built-in operator that it is, whose failures and lines belong to its caller.
    pub(crate) built_in: Option<crate::data::Reduction>,
}

impl KernelSource {
    pub(crate) fn title(&self) -> String {
        self.options.name.map_or_else(|| self.path.replace("::{{closure}}", ""), str::to_owned)
    }
}

struct Site<I, O, H, F> {
    held: H,
    nest: Nest,
    code: F,
    signature: PhantomData<fn(I) -> O>,
}

/// The kernel of `code` over `held`. The slots come first, so that the closure knows its types.
pub fn kernel<'g, I, O, B, H, F>(
    _: Brand<'g>,
    _: Slot<B>,
    _: Slot<I>,
    _: Slot<O>,
    held: H,
    code: F,
) -> Kernel<'g, I, O, B>
where
    I: 'static,
    O: DeviceType,
    H: Held<Holding: Suits<B>>,
    F: Fn(Slot<I>, Slot<O>, &H, Option<I>) -> Reply<O> + Send + Sync + 'static,
{
    const { assert!(size_of::<F>() == 0, "this kernel names a variable that it cannot capture") };
    let nest = held.nest().enclosed();
    Kernel {
        closure: Arc::new(Site { held, nest, code, signature: PhantomData }),
        marker: PhantomData,
    }
}

impl<I: 'static, O: 'static, H: Held, F> Closure for Site<I, O, H, F>
where
    F: Fn(Slot<I>, Slot<O>, &H, Option<I>) -> Reply<O> + Send + Sync + 'static,
{
    fn collect<'a>(&'a self, arguments: &mut Arguments<'a>) {
        arguments.key.push_closure(TypeId::of::<F>());
        self.held.collect(arguments);
    }

    fn nest(&self) -> Nest {
        self.nest
    }

    fn loans(&self) -> Vec<&Loan> {
        let mut loans = Vec::new();
        self.held.loans(&mut loans);
        loans
    }

    fn describe(&self) -> KernelSource {
        let mut source = self.describe_code();
        self.held.describe(&mut source.captures);
        source
    }

    fn describe_code(&self) -> KernelSource {
        let Reply::Described(description, options) =
            (self.code)(Slot::NEW, Slot::NEW, &self.held, None)
        else {
            unreachable!("the closure describes itself when it has no input");
        };
        let (captures, path) = (Vec::new(), type_name::<F>());
        KernelSource { description, options, captures, path, built_in: None }
    }

    fn call(&self, frame: &mut dyn Any) {
        if let Some(Frame::<I, O> { input, output }) = frame.downcast_mut()
            && let Reply::Returned(result) =
                (self.code)(Slot::NEW, Slot::NEW, &self.held, input.take())
        {
            *output = Some(result);
        }
    }
}
