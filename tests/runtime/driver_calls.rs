//! How many calls CUDA's driver gets, as its test driver counts them. There each query finds its work ended.

use std::ffi::{CStr, c_char};

use syclone::Backend;
use syclone::ops::Sum;
use syclone::prelude::*;

use crate::support::{self, Outcome, on_devices};
use crate::tools::affine;

/// The calls whose names start so, in the last of some rounds of `work`.
fn calls(prefix: &CStr, work: impl Fn() -> Outcome) -> usize {
    // SAFETY: the library is the test driver, which has this function.
    let count = || unsafe {
        let driver = libloading::Library::new("libcuda.so.1").unwrap();
        driver.get::<unsafe extern "C" fn(*const c_char) -> usize>("test_count").unwrap()(
            prefix.as_ptr(),
        )
    };
    // The ticker may ask as well, now and then.
    let round = |_| {
        let before = count();
        work().unwrap();
        count() - before
    };
    (0..20).map(round).min().unwrap()
}

fn on_test_driver(settings: &str, body: fn(&Queue) -> Outcome) {
    if support::child_role().is_some() {
        return body(&Queue::new().unwrap()).unwrap();
    }
    on_devices(
        |device| device.backend() == Backend::Cuda && device.name().contains("test driver"),
        |queue| {
            support::succeed(support::child_on(queue, "counts").env("SYCLONE_TEST_CUDA", settings));
            Ok(())
        },
    );
}

#[test]
fn a_launch_a_reduction_and_a_graph_take_few_calls() {
    on_test_driver("instant=1", |queue| {
        let (data, total) = (Buffer::<u32>::zeros(100), Buffer::<u32>::zeros(1));
        assert_eq!(calls(c"cu", || affine(queue, &data, 1, 1)?.wait()), 5);

        let read_sum =
            || syclone::algorithms::reduce(queue, &data, &total, Sum).and(total.to_vec()).map(drop);
        assert_eq!([c"cu", c"cuLaunchHostFunc"].map(|prefix| calls(prefix, read_sum)), [14, 0]);

        let graph = queue.record(|queue| {
            (1..50).try_for_each(|end| affine(queue, &data.slice(..end)?, 1, 1).map(drop))
        })?;
        let run = || graph.submit()?.wait();
        assert_eq!((graph.launches(), calls(c"cu", run), calls(c"cuGraphLaunch", run)), (49, 5, 1));
        Ok(())
    });
}

#[test]
fn a_launch_whose_frames_need_the_pools_memory_gets_it() {
    on_test_driver("memory=67108864", |queue| {
        let data = Buffer::<u32>::zeros(4);
        let _held = Usm::<u8, 1>::device(queue, 40 << 20)?;
        drop(Usm::<u8, 1>::device(queue, 15 << 20)?);
        // The test driver holds 4,096 threads, so this takes 10 MiB.
        let fill = kernel!(|i| {
            let mut table = [1u32; 640];
            table[data[i] as usize] = 5;
            data[i] = table[i];
        });
        queue.parallel_for(4, fill)?;
        assert_eq!(data.to_vec()?, [5, 1, 1, 1]);
        Ok(())
    });
}
