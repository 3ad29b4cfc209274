use syclone::prelude::*;

macro_rules! matches {
    ($a:expr, $b:expr) => {
        $a != $b
    };
}

pub fn macro_with_the_name_of_stds(queue: &Queue, x: &Buffer<bool>) {
    let _ = queue.parallel_for(4, kernel!(|i| {
        x[i] = matches!(i, 1); //~ is ambiguous
    }));
}

#[derive(Clone, Copy, DeviceType)]
pub struct Mine(u8);

impl ReduceOp<Mine> for syclone::ops::Sum {} //~ Combines<Mine>
