//! The facts of constants and constructors. Method lookup picks the most that their types allow.

use std::any::{TypeId, type_name};
use std::sync::Arc;

use super::{Fact, Slot, words_of};
use crate::data::{Flat, Outline, Type};

/// Plain data.
pub trait ConstantValue {
    fn __constant(&self) -> Fact;
}

impl<T: Flat> ConstantValue for T {
    #[cold]
    #[inline(never)]
    fn __constant(&self) -> Fact {
        Fact::Constant(T::data_type(), words_of(self))
    }
}

/// A reference to plain data, for which a copy stands.
pub trait BorrowedConstant {
    fn __constant(&self) -> Fact;
}

impl<T: Flat> BorrowedConstant for [T] {
    fn __constant(&self) -> Fact {
        let ty = Type::Array(Arc::new(T::data_type()), self.len());
        Fact::Constant(ty, self.iter().flat_map(words_of).collect())
    }
}

impl<T: Flat> BorrowedConstant for Option<&T> {
    fn __constant(&self) -> Fact {
        let mut words = words_of(&u64::from(self.is_some()));
        self.iter().for_each(|value| value.flatten(&mut words));
        Fact::Constant(Type::option(T::data_type()), words)
    }
}

impl<T: Flat> BorrowedConstant for &[T] {
    fn __constant(&self) -> Fact {
        <[T]>::__constant(self)
    }
}

impl<T: Flat> BorrowedConstant for &T {
    fn __constant(&self) -> Fact {
        T::__constant(self)
    }
}

/// A variant without fields, such as the `None` of what is not plain data.
pub trait OutlinedConstant {
    fn __constant(&self) -> Fact;
}

impl<T: Outline> OutlinedConstant for &T {
    fn __constant(&self) -> Fact {
        Fact::Variant(T::outline(), self.variant())
    }
}

/// The constant of a type parameter, which can still be a number.
pub trait OtherConstant {
    fn __constant(&mut self) -> Fact;
}

impl<T> OtherConstant for &T {
    fn __constant(&mut self) -> Fact {
        let Some(ty) = number_type::<T>() else {
            return Fact::Refused(format!(
                "a kernel cannot use this constant of the type `{}`: that needs to be a `DeviceType`, and \
                 a type parameter needs that as a bound",
                type_name::<T>()
            ));
        };
        let mut words = [0u64; 2];
        let source = std::ptr::from_ref(*self).cast::<u8>();
        // SAFETY: `T` is a number, so it has no padding and at most 16 bytes, with the lowest first.
        unsafe { words.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(source, size_of::<T>()) };
        Fact::Constant(ty, words[..].into())
    }
}

/// The type of `T`, if it is a number or a `bool`.
pub(super) fn number_type<T>() -> Option<Type> {
    fn find(id: TypeId) -> Option<Type> {
        macro_rules! first_of {
            ($($ty:ty)*) => { None $(.or_else(|| (id == TypeId::of::<$ty>()).then(<$ty>::data_type)))* };
        }
        first_of!(bool char f32 f64 u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize)
    }
    find(typeid::of::<T>())
}

impl<T: Flat> Slot<T> {
    /// The struct, or the variant that `matches` accepts.
    pub fn __variant(self, _: Option<&'static str>, matches: fn(&T) -> bool) -> Fact {
        find_variant(T::data_type(), &|tag| {
            matches(&std::mem::ManuallyDrop::new(T::restore(&mut &[tag][..])))
        })
    }
}

fn find_variant(ty: Type, matches: &dyn Fn(u64) -> bool) -> Fact {
    let count = if matches!(ty, Type::Enum(_)) { ty.fields().len() - 1 } else { 0 };
    Fact::Variant(ty, (0..count).find(|&tag| matches(tag as u64)).unwrap_or(0))
}

/// No value can be made of a type that is not plain data, so its variant goes by its name.
pub trait OutlinedVariant<T>: Sized {
    /// `name` is absent if a `use` may have changed it.
    fn __variant(self, name: Option<&'static str>, _: fn(&T) -> bool) -> Fact
    where
        T: Outline,
    {
        named_variant(T::outline(), name)
    }
}

impl<T> OutlinedVariant<T> for Slot<T> {}

fn named_variant(ty: Type, name: Option<&str>) -> Fact {
    if !matches!(ty, Type::Enum(_)) {
        return Fact::Variant(ty, 0);
    }
    match ty.fields()[1..].iter().position(|variant| Some(&*variant.name) == name) {
        Some(index) => Fact::Variant(ty, index),
        None => Fact::Refused(format!(
            "write this variant with its enum, as `Enum::Variant`, since `{}` is generic or holds a reference",
            ty.origin().name
        )),
    }
}

/// [`Outline`], with a message for the call of a name in capitals, which is more often a constant's than a type's.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot call a function pointer",
    label = "call the function by its name",
    note = "if this is the constructor of `{Self}`, add `#[derive(DeviceType)]` to that"
)]
pub trait Constructed: Outline {}

#[diagnostic::do_not_recommend]
impl<T: Outline> Constructed for T {}

impl<T> Slot<T> {
    /// The struct or the variant that `make` gives by calling `function`.
    pub fn constructed<F>(self, _function: F, make: impl FnOnce() -> T) -> Fact
    where
        T: Constructed + Flat,
    {
        match size_of::<F>() {
            0 => Fact::Variant(T::data_type(), std::mem::ManuallyDrop::new(make()).variant()),
            _ => Fact::Refused(
                "a kernel cannot call a function pointer: call the function by its name".into(),
            ),
        }
    }
}

/// A reference to what a kernel names with a capital letter.
pub struct Named<'a, T>(pub &'a T);

impl<T: Copy> Named<'_, T> {
    pub fn __value(self) -> T {
        *self.0
    }
}

/// What method lookup falls back on. Each use of a constant is a new value, even if it is not `Copy`.
pub trait NamedData<T> {
    fn __value(self) -> T
    where
        T: Flat;
}

impl<T> NamedData<T> for Named<'_, T> {
    fn __value(self) -> T
    where
        T: Flat,
    {
        crate::data::duplicate(self.0)
    }
}
