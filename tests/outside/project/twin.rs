//! The source of two versions of one crate, which differ only in the operator below.

use syclone::prelude::*;

pub fn make(_: &Queue, data: &Buffer<u32>) -> Kernel<'static, usize> {
    kernel!(name = "twin", |i| data[i] += 3)
}
