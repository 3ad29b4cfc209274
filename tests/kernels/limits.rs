//! Kernels that cannot be built get a quick error that names the cause.

use std::sync::atomic::Ordering::Relaxed;

use syclone::ErrorKind::Unsupported;
use syclone::prelude::*;

use crate::oracle::{assert_mentions, failure, refusal};
use crate::support::{self, queue_of_profile};

#[device]
fn fibonacci(n: u32) -> u32 {
    if n < 2 { n } else { fibonacci(n - 1) + fibonacci(n - 2) }
}

#[test]
fn recursion() {
    let (out, n) = (Buffer::<u32>::zeros(1), 10);
    assert_mentions(
        &refusal(kernel!(|| out[0] = fibonacci(n))),
        &["`fibonacci` is recursive", file!()],
    );
}

#[test]
fn private_memory() {
    let out = Buffer::<u32>::zeros(1);
    let kernel = kernel!(|| out[0] = [1; 1 << 20][out[0] as usize]);
    assert_mentions(&refusal(kernel), &["256 KiB of private memory", &line_of!("[1; 1 << 20]")]);
}

#[test]
fn elements_without_bytes_count_as_private_memory() {
    let out = Buffer::<usize>::zeros(1);
    let kernel = kernel!(|| {
        let mut units = [(); 1 << 28];
        units.swap(0, out[0]);
    });
    assert_mentions(&refusal(kernel), &["256 KiB of private memory"]);
}

/// Each call doubles the code, or nests it four deeper.
fn compounded(
    times: usize,
    wrap: fn(Kernel<'static, u32, u32>) -> Kernel<'static, u32, u32>,
) -> String {
    let (out, f) =
        (Buffer::<u32>::zeros(1), (0..times).fold(kernel!(|x: u32| x ^ 1), |f, _| wrap(f)));
    refusal(kernel!(|| out[0] = f.call(out[0])))
}

#[test]
fn size() {
    assert_mentions(
        &compounded(30, |f| kernel!(|x| f.call(f.call(x)))),
        &["more than 500000 operations"],
    );
}

#[test]
fn calls_that_add_no_operation() {
    let (out, same) = (Buffer::<u32>::zeros(1), kernel!(|x: u32| x));
    let f = (0..30).fold(same, |f, _| kernel!(|x| f.call(f.call(x))));
    assert_mentions(
        &refusal(kernel!(|| out[0] = f.call(1))),
        &["more than 250000 calls that do nothing"],
    );
}

#[test]
fn kernels_that_capture_each_other() {
    let twice = compounded(40, |first| {
        let second = first.clone();
        kernel!(|x| first.call(second.call(x)))
    });
    assert_mentions(&twice, &["more than 100000 kernels", file!()]);
    assert_mentions(&compounded(600, |f| kernel!(|x| f.call(x))), &["more than 500 deep"]);
}

#[test]
fn nesting() {
    let text = compounded(55, |f| {
        kernel!(|x| (0..x)
            .map(|a| (0..a)
                .map(|b| (0..b).map(|c| (0..c).map(|d| f.call(d)).sum::<u32>()).sum::<u32>())
                .sum::<u32>())
            .sum())
    });
    assert_mentions(&text, &["nest more than"]);
}

#[device]
fn twice(f: impl Fn(u32) -> u32, x: u32) -> u32 {
    f(f(x))
}

#[test]
fn a_chain_of_calls_is_not_taken_for_recursion() {
    same_as_rust!([1u32], |x: u32| twice(|x| twice(|x| twice(|x| x + 1, x), x), x));
    let text = compounded(70, |f| kernel!(|x| f.call(x)));
    assert_mentions(&text, &["more than 64 deep"]);
}

#[test]
fn what_is_not_data_cannot_be_chosen() {
    let out = Buffer::<u32>::zeros(1);
    let (f, g) = (kernel!(|x: u32| x), kernel!(|x: u32| x + 1));
    let chooses = kernel!(|| out[0] = (if out[0] > 0 { f } else { g }).call(1));
    assert_mentions(&refusal(chooses), &["cannot be chosen at run time"]);
}

#[test]
fn a_device_without_atomics_on_host_memory() {
    let Some(queue) = queue_of_profile("tight") else { return };
    let (on_host, shared) =
        (Usm::<u32>::host(&queue, 1).unwrap(), Usm::<u32>::shared(&queue, 1).unwrap());
    let counts_on_host = kernel!(|_: usize| _ = on_host[0].fetch_add(1, Relaxed));
    let text = failure(queue.parallel_for(9, counts_on_host), Unsupported);
    assert_mentions(&text, &["no atomics on `Usm::host`"]);
    let reads_host = kernel!(|_: usize| _ = shared[0].fetch_add(on_host[0] + 1, Relaxed));
    queue.parallel_for(9, reads_host).unwrap();
    assert_eq!(shared.to_vec().unwrap(), [9]);
}

#[test]
fn all_the_local_memory_that_a_device_advertises_can_be_used() {
    support::on_each_device(|queue| {
        let (bytes, seen) = (queue.device().info().local_memory, Buffer::from_vec(vec![1u8, 0]));
        queue.submit(|cgh| {
            let all = cgh.local::<u8, 1>(bytes);
            let swap = kernel!(|it: NdItem<1>| {
                let me = it.local_linear_id();
                all[bytes - 1 - me] = 7 + me as u8;
                it.barrier();
                seen[me] = all[bytes - 1 - seen[me] as usize];
            });
            cgh.parallel_for(NdRange::new(2, 2), swap);
        })?;
        assert_eq!(seen.to_vec()?, [8, 7]);
        Ok(())
    });
}

#[test]
fn a_device_without_f64() {
    let Some(queue) = queue_of_profile("plain") else { return };
    let x = Buffer::from_vec(vec![2.0f32]);
    let uses_f64 = kernel!(|| x[0] = (f64::from(x[0]) * 0.1 + 0.3) as f32);
    let text = failure(queue.single_task(uses_f64), Unsupported);
    assert_mentions(&text, &["`f64`, which the device lacks"]);
    queue.single_task(kernel!(|| x[0] = x[0].powf(3.0))).unwrap();
    assert_eq!(x.to_vec().unwrap(), [8.0]);
}

#[test]
fn hundreds_of_loops_in_a_row_are_within_the_limits() {
    let (rounds, wanted) = (40u32, (0..256 * 40).fold(1u32, |s, k| s.wrapping_mul(3) ^ (k % 40)));
    let one = kernel!(|start: u32| (0..rounds).fold(start, |s, k| s.wrapping_mul(3) ^ k));
    let all = (0..8).fold(one, |f, _| kernel!(|x| f.call(f.call(x))));
    support::on_devices(
        |device| device.backend() == syclone::Backend::Host,
        |queue| crate::oracle::map(queue, &[1; 40], &all).map(|got| assert_eq!(got, [wanted; 40])),
    );
}
