//! Device code in a file of its own.

use syclone::prelude::*;

#[device]
pub fn energy(body: Body, speed: f32) -> f32 {
    let squared = speed * speed; // helper
    let doubled = body.mass * squared; // helper's end
    0.5 * doubled
}

#[derive(Clone, Copy, DeviceType)]
pub struct Body {
    pub mass: f32,
    pub charge: i16,
}
