//! The cost of a launch through a stream, as a ratio to bare OpenCL calls on the same queue.
//!
//! A kernel is timed with and without a check, for which the stream hands out and reads a failure
//! slot. One bare loop asks for no events, and so could not see a launch fail. The other keeps an
//! event, flushes, and reads the status.

use std::ptr::null;
use std::time::Instant;

use opencl3::event::{CL_EVENT_COMMAND_EXECUTION_STATUS, get_event_info, release_event};
use opencl3::types::cl_mem;
use syclone_backends::{
    Allocation, Argument, Backend, Device, Launch, MemoryKind, NativeHandles, NoCache, Operation,
    Place, Rows,
};
use syclone_ir::{Geometry, Kernel, gpu};

const LAUNCHES: u64 = 1000;
const ROUNDS: usize = 31;

const COUNT: &str = "kernel count groups 1 { param limit: i64; memory m: global align 8
    i: i64 = local_id x; n: i64 = param limit; ok: bool = ult i, n; check ok site 0
    x: i64 = load m[i * 8]; y: i64 = add x, n; store m[i * 8], y }";

fn main() {
    for device in Backend::OpenCl.discover(&NoCache).unwrap_or_else(|error| vec![Err(error)]) {
        match device {
            Ok(device) => {
                [false, true].into_iter().for_each(|can_fail| compare(device.clone(), can_fail))
            }
            Err(error) => eprintln!("skipped: {error}"),
        }
    }
}

fn compare(device: std::sync::Arc<dyn Device>, can_fail: bool) {
    let text = if can_fail { COUNT.into() } else { COUNT.replace("check ok site 0", "") };
    let (kernel, driver): (Kernel, _) = (text.parse().unwrap(), device.info().driver.clone());
    let context = device.open().unwrap();
    let program = context.build(&kernel, &NoCache).unwrap();
    let memory = context
        .allocate(Allocation { kind: MemoryKind::Device, bytes: gpu::FAILURE_BYTES, align: 8 })
        .unwrap();
    let stream = context.stream(false).unwrap();
    // SAFETY: the operations stay in bounds, and the stream is dropped first.
    let enqueue = |operation: Operation<'_>| unsafe { stream.enqueue(operation) }.unwrap();
    enqueue(Operation::Fill {
        to: Place::at(&*memory, 0),
        shape: Rows::contiguous(8),
        pattern: &[0],
    });
    let mut handles = NativeHandles::default();
    enqueue(Operation::Native(&mut |given| handles = given));

    let ours = || {
        let (geometry, arguments) = (
            Geometry { global: [1; 3], local: Some([1; 3]) },
            &[Argument::Global { memory: &*memory, offset: 0 }],
        );
        let launch = |n| {
            enqueue(Operation::Launch(Launch {
                program: &*program,
                geometry,
                scalars: &[n],
                arguments,
                native: None,
            }))
        };
        stream.wait((1..=LAUNCHES).map(launch).max().unwrap());
        let mut reports = Vec::new();
        stream.poll(&mut reports);
        assert!(reports.is_empty(), "{reports:?}");
    };
    let bare = Bare::new(handles, &kernel, memory.native() as cl_mem);
    let contenders: [&dyn Fn(); 3] = [&ours, &|| bare.run(true), &|| bare.run(false)];

    let mut times = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        for (run, times) in contenders.iter().zip(&mut times) {
            let start = Instant::now();
            run();
            times.push(start.elapsed());
        }
    }
    let [ours, checked, blind] = times.map(|mut times| {
        times.sort();
        times[ROUNDS / 2].as_secs_f64() * 1e6 / LAUNCHES as f64
    });
    println!(
        "{driver}, {}: {ours:.2} µs; against bare calls, {:.2}x with events and {:.2}x without",
        if can_fail { "with a check" } else { "no check" },
        ours / checked,
        ours / blind
    );
}

struct Bare {
    queue: opencl3::types::cl_command_queue,
    kernel: opencl3::kernel::Kernel,
    memory: cl_mem,
}

impl Bare {
    fn new(handles: NativeHandles, kernel: &Kernel, memory: cl_mem) -> Self {
        let program = cl3::program::create_program_with_il(
            handles.context as _,
            &syclone_spirv_gen::dump(kernel),
        )
        .unwrap();
        cl3::program::build_program(
            program,
            &[handles.device as _],
            c"",
            None,
            std::ptr::null_mut(),
        )
        .unwrap();
        let kernel =
            opencl3::kernel::Kernel::new(cl3::kernel::create_kernel(program, c"count").unwrap());
        Self { queue: handles.queue as _, kernel, memory }
    }

    fn run(&self, checked: bool) {
        let table = cl3::load_library().as_ref().unwrap();
        let mut events = vec![std::ptr::null_mut(); if checked { LAUNCHES as usize } else { 0 }];
        let limit = self.kernel.num_args().unwrap() - 1;
        // SAFETY: the kernel takes the memory, any failure slot, an offset for each, and the limit.
        // Its check never fails, so the memory can stand in for the slot.
        unsafe {
            for n in 0..LAUNCHES {
                for position in (0..limit).step_by(2) {
                    self.kernel.set_arg(position, &self.memory).unwrap();
                    self.kernel.set_arg(position + 1, &0u64).unwrap();
                }
                self.kernel.set_arg(limit, &(n + 1)).unwrap();
                let event =
                    events.get_mut(n as usize).map_or(std::ptr::null_mut(), std::ptr::from_mut);
                let status = table.clEnqueueNDRangeKernel(
                    self.queue,
                    self.kernel.get(),
                    1,
                    null(),
                    &1,
                    &1,
                    0,
                    null(),
                    event,
                );
                assert_eq!(status, Some(0));
                if checked {
                    cl3::command_queue::flush(self.queue).unwrap();
                }
            }
            cl3::command_queue::finish(self.queue).unwrap();
            for event in events {
                assert_eq!(
                    get_event_info(event, CL_EVENT_COMMAND_EXECUTION_STATUS).unwrap().to_int(),
                    0
                );
                release_event(event).unwrap();
            }
        }
    }
}
