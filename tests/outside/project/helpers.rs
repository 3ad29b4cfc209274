use syclone::prelude::*;

pub const FACTOR: u32 = 2;

#[device]
pub fn twist(value: u32) -> u32 {
    value + 5
}
