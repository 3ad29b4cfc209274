//! syclone's side. The kernels are `fast_math`, as WGSL's floats are, and keep their bounds checks.

use syclone::prelude::*;

use crate::in_turn::Outcome;

const SIDE: usize = 2048;
const BODIES: usize = 2048;
const ORDER: usize = 256;
const TILE: usize = 16;

pub struct Workload {
    /// The entry point in `kernels.wgsl`.
    pub name: &'static str,
    /// Those of both arrays.
    pub elements: usize,
    /// The work-groups of wgpu's dispatch.
    pub groups: [usize; 2],
    pub launch: fn(&Queue, &Buffer<f32>, &Buffer<f32>) -> Outcome<Event>,
}

pub const TINY: Workload = Workload {
    name: "tiny",
    elements: 64,
    groups: [1, 1],
    launch: |queue, x, y| queue.parallel_for(64, kernel!(fast_math, |i| y[i] += x[i])),
};

pub const KERNELS: [Workload; 5] = [
    Workload { name: "saxpy", elements: 1 << 22, groups: [1 << 14, 1], launch: saxpy },
    Workload {
        name: "stencil",
        elements: SIDE * SIDE,
        groups: [SIDE / 256, SIDE],
        launch: stencil,
    },
    Workload { name: "logistic", elements: 1 << 17, groups: [1 << 9, 1], launch: logistic },
    Workload { name: "nbody", elements: 2 * BODIES, groups: [BODIES / 64, 1], launch: nbody },
    Workload {
        name: "tiled_square",
        elements: ORDER * ORDER,
        groups: [ORDER / TILE; 2],
        launch: tiled_square,
    },
];

fn saxpy(queue: &Queue, x: &Buffer<f32>, y: &Buffer<f32>) -> Outcome<Event> {
    queue.parallel_for(x.len(), kernel!(fast_math, |i| y[i] += 3.0 * x[i]))
}

fn stencil(queue: &Queue, x: &Buffer<f32>, y: &Buffer<f32>) -> Outcome<Event> {
    queue.parallel_for(
        [SIDE, SIDE],
        kernel!(fast_math, |[row, column]| {
            let at = row * SIDE + column;
            if row > 0 && row < SIDE - 1 && column > 0 && column < SIDE - 1 {
                y[at] = 0.25 * (x[at - SIDE] + x[at + SIDE] + x[at - 1] + x[at + 1]);
            }
        }),
    )
}

fn logistic(queue: &Queue, x: &Buffer<f32>, y: &Buffer<f32>) -> Outcome<Event> {
    let iterate = kernel!(fast_math, |i| {
        let mut value = x[i];
        for _ in 0..200 {
            value = 2.5 * value * (1.0 - value);
        }
        y[i] = value;
    });
    queue.parallel_for(x.len(), iterate)
}

fn nbody(queue: &Queue, x: &Buffer<f32>, y: &Buffer<f32>) -> Outcome<Event> {
    let attract = kernel!(fast_math, |i| {
        let (me, mut pull) = ([x[2 * i], x[2 * i + 1]], 0.0);
        for other in 0..BODIES {
            let (dx, dy) = (x[2 * other] - me[0], x[2 * other + 1] - me[1]);
            let inverse = 1.0 / (dx * dx + dy * dy + 0.01).sqrt();
            pull += dx.abs() * inverse * inverse * inverse;
        }
        y[i] = pull;
    });
    queue.parallel_for(BODIES, attract)
}

fn tiled_square(queue: &Queue, x: &Buffer<f32>, y: &Buffer<f32>) -> Outcome<Event> {
    queue.submit(|cgh| {
        let [left, right] = [(); 2].map(|()| cgh.local::<f32, 2>([TILE, TILE]));
        cgh.parallel_for(
            NdRange::new([ORDER, ORDER], [TILE, TILE]),
            kernel!(fast_math, |it| {
                let ([row, column], [r, c], mut sum) = (it.global_id(), it.local_id(), 0.0);
                for base in (0..ORDER).step_by(TILE) {
                    left[[r, c]] = x[row * ORDER + base + c];
                    right[[r, c]] = x[(base + r) * ORDER + column];
                    it.barrier();
                    for k in 0..TILE {
                        sum += left[[r, k]] * right[[k, c]];
                    }
                    it.barrier();
                }
                y[row * ORDER + column] = sum;
            }),
        );
    })
}
