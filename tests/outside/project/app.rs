//! Prints a line for each kernel on each device: its label, its symbol and its result.

use syclone::interop::Bundle;
use syclone::prelude::*;

#[derive(Clone, Copy, DeviceType)]
struct Step {
    by: u32,
}

#[device]
impl Step {
    fn apply(self, value: u32) -> u32 {
        value + self.by
    }
}

fn scale(queue: &Queue, data: &Buffer<u32>) -> Kernel<'static, usize> {
    let step = Step { by: queue.device().name().len().min(1) as u32 };
    // Room for drift.
    kernel!(|i| data[i] = step.apply(helpers::twist(data[i]) * helpers::FACTOR))
}

fn main() -> Result<(), syclone::Error> {
    let makers: [(&str, fn(&Queue, &Buffer<u32>) -> Kernel<'static, usize>); 3] =
        [("scale", scale), ("left", left::make), ("right", right::make)];
    for device in syclone::testing::devices()? {
        let queue = Queue::on(&device)?;
        for (label, make) in makers {
            let data = Buffer::from_vec(vec![10]);
            let kernel = make(&queue, &data);
            let bundle = Bundle::build(&queue, |cgh| cgh.parallel_for(1, kernel.clone()))?;
            queue.parallel_for(1, kernel)?;
            println!("{label} {} {}", bundle.symbol(), data.to_vec()?[0]);
        }
    }
    Ok(())
}
