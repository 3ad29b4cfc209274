//! One rank's planes, with a halo plane on each side.

use std::ops::Range;

use mpi::traits::Communicator;
use syclone::Error;
use syclone::prelude::*;

/// The temperature at the start: the first plane is hot, and stays so.
pub fn initial(plane: usize) -> f32 {
    if plane == 0 { 100.0 } else { 0.0 }
}

/// The mean of a point's neighbours. A product rounds alike on every device, as a quotient may not.
#[device]
pub fn relax(around: [f32; 6]) -> f32 {
    let mean =
        (around[0] + around[1] + around[2] + around[3] + around[4] + around[5]) * (1.0 / 6.0);
    // Nor does every device keep denormals.
    if mean < 1e-30 { 0.0 } else { mean }
}

pub struct Slab {
    queue: Queue,
    field: Buffer<f32, 3>,
    next: Buffer<f32, 3>,
    /// The planes that this rank computes are `1..=own`.
    own: usize,
    size: usize,
}

impl Slab {
    pub fn new(queue: Queue, size: usize, rank: usize, ranks: usize) -> Self {
        let [start, end] = [rank, rank + 1].map(|rank| (size - 2) * rank / ranks);
        let own = end - start;
        let buffer =
            || Buffer::from_fn([own + 2, size, size], |[plane, _, _]| initial(start + plane));
        Self { queue, field: buffer(), next: buffer(), own, size }
    }

    fn view(&self, buffer: &Buffer<f32, 3>, planes: Range<usize>) -> Result<Buffer<f32, 3>, Error> {
        buffer.slice([planes, 0..self.size, 0..self.size])
    }

    fn compute(&self, planes: Range<usize>) -> Result<Event, Error> {
        let old = self.view(&self.field, planes.start - 1..planes.end + 1)?;
        let new = self.view(&self.next, planes)?;
        self.queue.parallel_for(
            [new.shape()[0], self.size - 2, self.size - 2],
            kernel!(name = "relax", |[z, y, x]| {
                new[[z, y + 1, x + 1]] = relax([
                    old[[z, y + 1, x + 1]],
                    old[[z + 2, y + 1, x + 1]],
                    old[[z + 1, y, x + 1]],
                    old[[z + 1, y + 2, x + 1]],
                    old[[z + 1, y + 1, x]],
                    old[[z + 1, y + 1, x + 2]],
                ]);
            }),
        )
    }

    /// Computes the outer planes first, so that they can travel while the device does the rest.
    pub fn step(&mut self, world: &impl Communicator) -> Result<(), Error> {
        let own = self.own;
        self.compute(1..2)?;
        self.compute(own.max(2)..own + 1)?;
        let mut exchanges = Vec::new();
        for (rank, outer, halo) in [(world.rank() - 1, 1, 0), (world.rank() + 1, own, own + 1)] {
            if (0..world.size()).contains(&rank) {
                exchanges.push((
                    rank,
                    self.view(&self.next, outer..outer + 1)?.download(&self.queue)?,
                    halo,
                ));
            }
        }
        self.compute(2..own.max(2))?;

        // Even ranks start upwards and odd ones downwards, so that all pairs trade at once.
        if world.rank() % 2 == 0 {
            exchanges.reverse();
        }
        for (rank, outer, halo) in exchanges {
            let (neighbour, mut plane) = (world.process_at_rank(rank), outer.wait()?);
            mpi::point_to_point::send_receive_replace_into(&mut plane[..], &neighbour, &neighbour);
            self.view(&self.next, halo..halo + 1)?.upload(&self.queue, plane)?;
        }
        std::mem::swap(&mut self.field, &mut self.next);
        Ok(())
    }

    /// This rank's own planes.
    pub fn planes(&self) -> Result<Vec<f32>, Error> {
        self.view(&self.field, 1..self.own + 1)?.to_vec()
    }
}
