//! The types that kernels compute with.

mod bytes;
mod device_type;
mod form;
#[cfg(feature = "half")]
mod half;
mod number;
mod origin;
mod outline;
mod stored_enum;
mod ty;

pub use bytes::{bytes_of, constant_of};
pub use device_type::first_reason;
pub use device_type::{DeviceType, Element, Flat, Words};
pub(crate) use device_type::{assert_fit, duplicate, duplicate_on_heap};
pub use form::Form;
pub use number::{Float, Int, Scalar};
pub use origin::{Impl, Key, Origin, Trait};
pub(crate) use origin::{Kind, Reduction};
pub use outline::{Outline, offset_in_c};
pub use stored_enum::{Repr, Tags};
pub(crate) use ty::Field;
pub use ty::{Primitive, Type};
