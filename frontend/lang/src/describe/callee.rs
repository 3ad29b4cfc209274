//! The facts of calls, which are read from the types that shadows return.

use std::any::{TypeId, type_name};
use std::marker::PhantomData;

use super::shadows::OrDefault;
use super::{Description, Fact, Slot, recreate};
use crate::data::{Flat, Form};

/// A type that stands for a callee.
pub trait Describe {
    fn fact() -> Fact;
}

/// What the shadow of a function from something to `R` returns.
pub struct Described<R, D>(PhantomData<fn() -> (R, D)>);

impl<R, D> Described<R, D> {
    pub const NEW: Self = Self(PhantomData);
}

/// A `#[device]` function, as the closure that describes it.
pub struct Code<F>(F);

impl<F: Fn() -> Description + Copy> Describe for Code<F> {
    fn fact() -> Fact {
        Fact::Function(describe::<F>)
    }
}

fn describe<F: Fn() -> Description + Copy>() -> Description {
    recreate::<F>()()
}

pub fn described<R, F: Fn() -> Description + Copy>(_: Slot<R>, _: F) -> Described<R, Code<F>> {
    Described::NEW
}

/// A built-in.
pub struct Untyped;

impl Describe for Untyped {
    fn fact() -> Fact {
        Fact::Builtin(None)
    }
}

/// A built-in whose lowering needs the type of its result.
pub struct Typed<R>(R);

impl<R: Flat> Describe for Typed<R> {
    fn fact() -> Fact {
        Fact::Builtin(Some(R::data_type()))
    }
}

/// Stands in for the shadow of a function that has a built-in's name.
pub struct StdFunction;

impl StdFunction {
    pub fn describe<A, R>(_: A) -> Described<R, Self> {
        Described::NEW
    }
}

impl Describe for StdFunction {
    fn fact() -> Fact {
        Fact::StdFunction
    }
}

/// As [`StdFunction`], for `array::from_fn`.
pub struct FromFn;

impl FromFn {
    pub fn describe<A, T, const N: usize>(_: A) -> Described<[T; N], Length<N>> {
        Described::NEW
    }
}

/// A built-in whose lowering needs the length of an array.
pub struct Length<const N: usize>;

impl<const N: usize> Describe for Length<N> {
    fn fact() -> Fact {
        Fact::Length(N)
    }
}

/// As [`StdFunction`], for `mem::take`.
pub struct TakeFunction;

impl TakeFunction {
    pub fn describe<A, R>(_: A) -> Described<R, OrDefault<R>> {
        Described::NEW
    }
}

#[diagnostic::on_unimplemented(
    message = "a kernel cannot call this method of `{Self}`: it is host code",
    label = "not a `#[device]` method, and not built in",
    note = "if it is yours, mark its `impl` with `#[device]`",
    note = "docs/language.md lists the methods of std that are built in, and says how to add another crate's"
)]
pub trait DeviceMethod {}

/// Stands in for the shadow of any other function that has none, to say so.
pub struct HostFunction;

#[diagnostic::on_unimplemented(
    message = "a kernel cannot call this function: it is host code",
    label = "not a `#[device]` function",
    note = "mark it `#[device]`, or call it before the kernel and capture the result",
    note = "a closure from outside has to be a `kernel!`, whose `call` a kernel can use"
)]
pub trait DeviceFunction {}

impl HostFunction {
    pub fn describe<A: DeviceFunction, R>(_: A) -> Described<R, Untyped> {
        Described::NEW
    }
}

/// Starts dead code. What follows has its types checked but not its borrows, so a shadow's result
/// may outlive its receiver.
pub fn never() -> ! {
    unreachable!("dead code never runs")
}

pub fn identity_of<F>(_: &F) -> TypeId {
    typeid::of::<F>()
}

#[cold]
#[inline(never)]
pub fn method<R, D: Describe>(_: Slot<R>, _: Described<R, D>) -> Fact {
    D::fact()
}

#[cold]
#[inline(never)]
fn path(shadow: fn() -> Fact, identity: TypeId, name: &'static str) -> Fact {
    Fact::Path { shadow: Box::new(shadow()), identity, name }
}

/// The fact of a call of `Callee`, which should be `mem::transmute`.
pub fn transmutation<Callee, R: Flat>(_: Slot<Callee>, _: Slot<R>) -> Fact {
    path(Typed::<R>::fact, typeid::of::<Callee>(), type_name::<Callee>())
}

/// The fact of a call of `Callee`, which may be `unsafe`.
pub fn unsafe_call<Callee, R, D: Describe>(
    _: Slot<Callee>,
    _: Slot<R>,
    _: Described<R, D>,
) -> Fact {
    path(D::fact, typeid::of::<Callee>(), type_name::<Callee>())
}

/// The type `!`, which stable Rust can name in no other way.
pub type Never = <fn() -> ! as Takes<()>>::Output;

/// A function or a closure whose arguments are the tuple `A`.
pub trait Takes<A> {
    type Output;
}

/// As [`Takes`], for `FnMut`.
pub trait TakesInPlace<A> {}

/// A tuple of parameters.
pub trait Parameters {
    fn forms() -> Vec<Form>;
}

/// The fact of the associated function `Callee` as a value, from its shadow.
pub fn by_name<Callee: Takes<A>, A, D: Describe>(
    _: Slot<Callee>,
    _: impl Takes<A, Output = Described<Callee::Output, D>>,
) -> Fact {
    path(D::fact, typeid::of::<Callee>(), type_name::<Callee>())
}

/// The fact of a call of `Callee`, from a shadow that takes its arguments as a tuple.
#[inline]
pub fn tupled<Callee: Takes<A>, A, D: Describe>(
    _: Slot<Callee>,
    _: impl FnOnce(A) -> Described<Callee::Output, D> + Copy,
) -> Fact {
    path(D::fact, typeid::of::<Callee>(), type_name::<Callee>())
}

/// As [`by_name`], for a free function.
pub trait NamedFunction<Callee: Takes<A>, A>: Sized {
    fn __function<D: Describe>(self, _: impl FnOnce(A) -> Described<Callee::Output, D>) -> Fact {
        path(D::fact, typeid::of::<Callee>(), type_name::<Callee>())
    }
}

impl<Callee: Takes<A>, A> NamedFunction<Callee, A> for Slot<Callee> {}

/// What method lookup falls back on, for a constant whose name is in lower case.
pub trait NamedConstant: Sized {
    fn __function<D>(self, _: impl FnOnce(NotCalled) -> Described<(), D>) -> Fact {
        Fact::Builtin(None)
    }
}

impl<T> NamedConstant for &Slot<T> {}

pub struct NotCalled;

impl DeviceFunction for NotCalled {}

pub trait CalledInPlace<A>: Sized {
    fn __is_fn_mut(self) -> Fact {
        Fact::InPlace(true)
    }
}

impl<F: TakesInPlace<A>, A> CalledInPlace<A> for Slot<F> {}

/// What method lookup falls back on.
pub trait CalledByValue: Sized {
    fn __is_fn_mut(self) -> Fact {
        Fact::InPlace(false)
    }
}

impl<F> CalledByValue for &Slot<F> {}

macro_rules! calls {
    ($($name:ident($($argument:ident)*))*) => {$(
        impl<Callee: FnOnce($($argument),*) -> Output, $($argument,)* Output> Takes<($($argument,)*)> for Callee {
            type Output = Output;
        }

        impl<Callee, $($argument,)* Output> TakesInPlace<($($argument,)*)> for Callee where
            Callee: FnMut($($argument),*) -> Output
        {
        }

        impl<$($argument),*> Parameters for ($($argument,)*) {
            fn forms() -> Vec<Form> {
                vec![$(Form::of::<$argument>()),*]
            }
        }

        #[inline]
        pub fn $name<Callee, $($argument,)* Output, Shadow: Describe>(
            _: Slot<Callee>,
            _: impl FnOnce($($argument),*) -> Described<Output, Shadow> + Copy,
        ) -> Fact
        where
            Callee: FnOnce($($argument),*) -> Output,
        {
            path(Shadow::fact, typeid::of::<Callee>(), type_name::<Callee>())
        }
    )*};
}

calls! {
    call0()
    call1(A)
    call2(A B)
    call3(A B C)
    call4(A B C D)
    call5(A B C D E)
    call6(A B C D E F)
    call7(A B C D E F G)
    call8(A B C D E F G H)
    call9(A B C D E F G H I)
    call10(A B C D E F G H I J)
    call11(A B C D E F G H I J K)
    call12(A B C D E F G H I J K L)
    call13(A B C D E F G H I J K L M)
    call14(A B C D E F G H I J K L M N)
    call15(A B C D E F G H I J K L M N O)
    call16(A B C D E F G H I J K L M N O P)
    call17(A B C D E F G H I J K L M N O P Q)
}
