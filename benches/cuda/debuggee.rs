//! A kernel for the GPU pack's debugger script, which names its lines.

use syclone::prelude::*;

#[derive(Clone, Copy, DeviceType)]
struct Affine {
    scale: u32,
    shift: u32,
}

#[device]
fn apply(map: Affine, value: u32) -> u32 {
    let scaled = map.scale * value;
    scaled + map.shift
}

fn main() -> Result<(), syclone::Error> {
    let (data, map) = (Buffer::from_vec(vec![7u32]), Affine { scale: 3, shift: 100 });
    Queue::new()?.parallel_for(
        1,
        kernel!(|i| {
            let old = data[i];
            data[i] = apply(map, old);
        }),
    )?;
    println!("the result is {}", data.to_vec()?[0]);
    Ok(())
}
