//! Compares a kernel with the same closure as plain Rust.

use std::fmt::Debug;

use syclone::prelude::*;
use syclone::{Error, ErrorKind};

use crate::support::on_each_device;

/// Asserts that a closure gives the same results as a kernel, on each device, as it does in Rust.
///
/// With `where`, a function of the device and an input tells whether that result counts.
macro_rules! same_as_rust {
    ($inputs:expr, where $counts:expr, $closure:expr) => {
        crate::oracle::compare_where(&$inputs, $counts, $closure, kernel!($closure))
    };
    ($inputs:expr, $closure:expr) => {
        crate::oracle::compare(&$inputs, $closure, kernel!($closure))
    };
}

/// `Debug` tells the zeros apart, and no NaN from another.
pub fn compare<I: Element + Debug, O: Element + Debug>(
    inputs: &[I],
    rust: impl Fn(I) -> O,
    f: Kernel<'static, I, O>,
) {
    compare_where(inputs, |_, _| true, rust, f);
}

pub fn compare_where<I: Element + Debug, O: Element + Debug>(
    inputs: &[I],
    counts: impl Fn(&Device, I) -> bool,
    rust: impl Fn(I) -> O,
    f: Kernel<'static, I, O>,
) {
    on_each_device(|queue| {
        let results = inputs.iter().zip(map(queue, inputs, &f)?);
        for (input, got) in results.filter(|(input, _)| counts(queue.device(), **input)) {
            assert_eq!(format!("{got:?}"), format!("{:?}", rust(*input)), "for {input:?}");
        }
        Ok(())
    });
}

pub fn map<I: Element, O: Element>(
    queue: &Queue,
    inputs: &[I],
    f: &Kernel<'static, I, O>,
) -> Result<Vec<O>, Error> {
    let (inputs, outputs) = (Buffer::from_vec(inputs.to_vec()), Buffer::zeros(inputs.len()));
    queue.parallel_for(inputs.len(), kernel!(|i| outputs[i] = f.call(inputs[i])))?;
    outputs.to_vec()
}

/// Every pair of the values.
pub fn pairs<T: Copy>(values: &[T]) -> Vec<[T; 2]> {
    values.iter().flat_map(|a| values.iter().map(|b| [*a, *b])).collect()
}

/// The text of a command's error, which must be of that kind.
#[track_caller]
pub fn failure(submitted: Result<Event, Error>, kind: ErrorKind) -> String {
    let error = submitted.and_then(|event| event.wait()).expect_err("it should fail");
    assert_eq!(error.kind(), kind, "{error}");
    error.to_string()
}

/// Why a kernel cannot be built, on any device.
#[track_caller]
pub fn refusal(kernel: Kernel<'static, ()>) -> String {
    failure(Queue::new().and_then(|queue| queue.single_task(kernel)), ErrorKind::Unsupported)
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in: {text}");
    }
}

/// How a message names the first line of the calling file that holds some code.
macro_rules! line_of {
    ($code:expr) => {{
        let source = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", file!()));
        format!(
            "{}:{}:",
            file!(),
            1 + source.lines().position(|line| line.contains($code)).unwrap()
        )
    }};
}

/// Runs the calling test again in `role`, and gives the file of that extension that it dumps in `folder`.
pub fn dumped(role: &str, folder: &std::path::Path, extension: &str) -> std::path::PathBuf {
    crate::support::succeed(crate::support::child(role).env("SYCLONE_DUMP", folder));
    let mut files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    files.find(|path| path.extension().is_some_and(|it| it == extension)).unwrap()
}
