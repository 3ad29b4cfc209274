//! Kernels that cannot be built get a quick error that names the cause.

use syclone::ErrorKind::Unsupported;
use syclone::prelude::*;

use crate::oracle::{assert_mentions, failure};

fn refusal(kernel: Kernel<'static, ()>) -> String {
    failure(Queue::new().and_then(|queue| queue.single_task(kernel)), Unsupported)
}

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

#[test]
fn choosing_between_memories() {
    let (a, b, flip) = (Buffer::<u32>::zeros(1), Buffer::<u32>::zeros(1), true);
    assert_mentions(
        &refusal(kernel!(|| (if flip { a } else { b })[0] = 1)),
        &["only data can be chosen at run time"],
    );
}
