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

#[device]
pub fn variable_under_a_glob(x: u32) -> u32 {
    let max = |a: u32, b: u32| a + b;
    {
        use std::cmp::*;
        max(x, 7) //~ NoGlobImportHides
    }
}

mod constants {
    #[allow(non_upper_case_globals)]
    pub static scale: u32 = 2;

    pub fn step() {}
}

pub fn capture_or_parameter_under_an_import(queue: &Queue, x: &Buffer<u32>, scale: u32) {
    let _ = queue.single_task(kernel!(|| {
        use constants::*;
        x[0] = scale; //~ NoGlobImportHides
    }));
    let _ = queue.parallel_for(4, kernel!(|step| {
        use constants::step; //~ hides a parameter
    }));
}

#[device]
pub trait Not {} //~ takes it for std's trait; rename it
