//! The types that kernels compute with.

mod bytes;
mod device_type;
#[cfg(feature = "half")]
mod half;
mod number;
mod stored_enum;
mod ty;

pub use bytes::{bytes_of, constant_of};
pub(crate) use device_type::assert_fit;
pub use device_type::first_reason;
pub use device_type::{DeviceType, Element, Words};
pub use number::{Float, Int, Scalar};
pub use stored_enum::{Repr, Tags};
pub use ty::{Primitive, Type};
