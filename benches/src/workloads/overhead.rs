//! The cost of the runtime itself.

use std::cell::Cell;
use std::rc::Rc;

use syclone::prelude::*;

use crate::problems::mix;
use crate::{Prepared, Result};

pub const CHAIN: usize = 20_000;
pub const ROUND_TRIPS: usize = 2_000;

/// From "the queue exists" to "the host has read the first result".
pub fn first_kernel(queue: &Queue) -> Result<Prepared> {
    const N: usize = 1024;
    let run = |queue: &Queue, is_right: &Rc<Cell<bool>>| {
        let words = Buffer::from_fn(N, |i| mix(i, 1));
        queue.submit(|cgh| {
            let x = words.read_write(cgh);
            cgh.parallel_for(N, kernel!(|i| x[i] = x[i].wrapping_mul(3).wrapping_add(1)));
        })?;
        let got = words.host_read()?;
        is_right.set((0..N).all(|i| got[i] == mix(i, 1).wrapping_mul(3).wrapping_add(1)));
        Ok(())
    };
    Prepared::new(queue, Rc::default(), run, |is_right, _| Ok(is_right.get()))
}

/// Each launch depends on the one before, which the runtime works out from the accessors.
fn count_in_buffer(queue: &Queue, launches: usize, waits: bool) -> Result<Prepared> {
    let run = move |queue: &Queue, counter: &Buffer<u32>| {
        for _ in 0..launches {
            queue.submit(|cgh| {
                let counter = counter.read_write(cgh);
                cgh.parallel_for(1, kernel!(|i| counter[i] += 1));
            })?;
            if waits {
                queue.wait()?;
            }
        }
        Ok(())
    };
    let counter = Buffer::from_vec(vec![7]);
    Prepared::new(queue, counter, run, move |counter, runs| {
        Ok(counter.to_vec()? == [(7 + runs * launches) as u32])
    })
}

pub fn submit_chain(queue: &Queue) -> Result<Prepared> {
    count_in_buffer(queue, CHAIN, false)
}

pub fn submit_roundtrip(queue: &Queue) -> Result<Prepared> {
    count_in_buffer(queue, ROUND_TRIPS, true)
}

pub fn submit_chain_usm(queue: &Queue) -> Result<Prepared> {
    let queue = Queue::builder().context(queue.context()).in_order().build()?;
    let counter = Usm::<u32, 1>::device(&queue, 1)?;
    let run = |queue: &Queue, counter: &Usm<u32, 1>| {
        for _ in 0..CHAIN {
            queue.parallel_for(1, kernel!(|i| counter[i] += 1))?;
        }
        Ok(())
    };
    Prepared::new(&queue, counter, run, |counter, runs| {
        Ok(counter.to_vec()? == [(runs * CHAIN) as u32])
    })
}
