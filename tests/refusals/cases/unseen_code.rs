use syclone::prelude::*;

#[device]
pub fn conditional_element(x: u32) -> u32 {
    #[cfg(any())]
    const UNUSED: u32 = 0;
    [x, #[cfg(any())] x].iter().sum() //~ not supported inside device code
}

#[device]
pub fn conditional_parameter(#[cfg(any())] _: u32) {} //~ not supported inside device code

#[device]
#[derive(Clone, Copy, PartialEq, DeviceType)]
pub struct Conditional {
    #[cfg(any())] //~ a field cannot be conditional
    gone: u32,
}
