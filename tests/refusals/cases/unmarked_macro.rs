use syclone::prelude::*;

#[allow(unused_macros)]
macro_rules! doubled {
    ($v:expr) => {
        2 * $v
    };
}

#[device]
pub fn helper(v: u32) -> u32 {
    doubled!(v) //~ doubled__must_be_marked_device
}
