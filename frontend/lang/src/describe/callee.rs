//! The facts of calls, which are read from the types that shadows return.

use std::any::{TypeId, type_name};
use std::marker::PhantomData;

use super::{Description, Fact, Slot, recreate};
use crate::DeviceType;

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

impl<R: DeviceType> Describe for Typed<R> {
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

/// Stands in for the shadow of any other function that has none, to say so.
pub struct HostFunction;

#[diagnostic::on_unimplemented(
    message = "a kernel cannot call this function: it is host code",
    label = "not a `#[device]` function",
    note = "mark it `#[device]`, or call it before the kernel and capture the result"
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
pub fn transmutation<Callee, R: DeviceType>(_: Slot<Callee>, _: Slot<R>) -> Fact {
    path(Typed::<R>::fact, typeid::of::<Callee>(), type_name::<Callee>())
}

macro_rules! calls {
    ($($name:ident($($argument:ident)*))*) => {$(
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
}
