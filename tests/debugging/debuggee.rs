//! The program that gdb runs. Comments mark the lines that the tests name.

use syclone::interop::Bundle;
use syclone::prelude::*;

use crate::helpers::{Body, energy};

pub fn heat<'g>(cgh: &Handler<'g>, speeds: &Buffer<f32>) {
    let (speeds, limits, offset) = (speeds.read_write(cgh), [7u8, 9], 0.25f32);
    let kernel = kernel!(|i| {
        let body = Body { mass: 4.0 + offset, charge: -2 }; // first
        let pair = (i + 40, limits);
        let total = energy(body, speeds[i]); // call
        speeds[i] = total + f32::from(pair.1[i]); // store
    });
    cgh.parallel_for(1, kernel);
}

pub fn run() -> crate::support::Outcome {
    let speeds = Buffer::from_vec(vec![2.0]);
    let queue = Queue::new()?;
    println!("symbol: {}", Bundle::build(&queue, |cgh| heat(cgh, &speeds))?.symbol());
    queue.submit(|cgh| heat(cgh, &speeds))?;
    assert_eq!(speeds.to_vec()?, [15.5]);
    Ok(())
}
