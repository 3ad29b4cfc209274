//! The types that kernels compute with.

mod bytes;
mod device_type;
mod number;
mod stored_enum;
mod ty;

pub use bytes::{bytes_of, constant_of};
pub use device_type::{DeviceType, Element, Words};
pub use number::{Float, Int, Scalar};
pub use stored_enum::{Repr, Tags};
pub use ty::{Primitive, Type};
