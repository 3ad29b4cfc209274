//! `submit_chain` and `submit_roundtrip` as bare loops over the OpenCL API, on Intel's runtime.
//!
//! The loop sets the argument and enqueues, with no event and no flush: the least that a launch costs.

use std::error::Error;
use std::ptr::{null, null_mut};
use std::time::Instant;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_CPU, Device};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, ClMem};
use opencl3::platform::get_platforms;
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

const SOURCE: &str = "kernel void count(global uint *counter) { counter[get_global_id(0)] += 1; }";
const WARM_UPS: usize = 1;
const SAMPLES: usize = 3;

fn main() -> Result<(), Box<dyn Error>> {
    let name = std::env::args().nth(1).unwrap_or_default();
    let (launches, waits) = match name.as_str() {
        "submit_chain" => (20_000, false),
        "submit_roundtrip" => (2_000, true),
        _ => return Err("usage: opencl submit_chain|submit_roundtrip".into()),
    };
    let is_intel = |vendor: String| vendor.contains("Intel");
    let platforms =
        get_platforms()?.into_iter().filter(|platform| platform.vendor().is_ok_and(is_intel));
    let mut devices =
        platforms.flat_map(|platform| platform.get_devices(CL_DEVICE_TYPE_CPU)).flatten();
    let context = Context::from_device(&Device::new(
        devices.next().ok_or("Intel's CPU runtime is not installed")?,
    ))?;
    let queue = CommandQueue::create_default(&context, 0)?;
    let program = Program::create_and_build_from_source(&context, SOURCE, "")?;
    let kernel = Kernel::create(&program, "count")?;
    let mut count = [0u32];
    // SAFETY: `count` holds the one element that the call copies.
    let counter = unsafe {
        Buffer::<u32>::create(&context, CL_MEM_COPY_HOST_PTR, 1, count.as_mut_ptr().cast())
    }?;
    let enqueue = cl3::load_library().as_ref().map_err(|error| error.to_string())?;

    let mut times = Vec::new();
    for _ in 0..WARM_UPS + SAMPLES {
        let start = Instant::now();
        for _ in 0..launches {
            // SAFETY: the kernel takes this one buffer, and its one item stays inside it.
            let status = unsafe {
                kernel.set_arg(0, &counter.get())?;
                enqueue.clEnqueueNDRangeKernel(
                    queue.get(),
                    kernel.get(),
                    1,
                    null(),
                    &1,
                    null(),
                    0,
                    null(),
                    null_mut(),
                )
            };
            if status != Some(0) {
                return Err(format!("clEnqueueNDRangeKernel returned {status:?}").into());
            }
            if waits {
                queue.finish()?;
            }
        }
        queue.finish()?;
        times.push(start.elapsed().as_secs_f64() * 1e6 / launches as f64);
    }
    // SAFETY: the read blocks, and fits `count`.
    unsafe { queue.enqueue_read_buffer(&counter, CL_BLOCKING, 0, &mut count, &[]) }?;
    if count[0] as usize != launches * times.len() {
        return Err("wrong result".into());
    }
    times[WARM_UPS..].sort_by(f64::total_cmp);
    println!("{name}\t{:.3}\tus", times[WARM_UPS + SAMPLES / 2]);
    Ok(())
}
