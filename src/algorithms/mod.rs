//! Parallel algorithms on buffers, for every device.
//!
//! Each takes any length, and all but [`arg_min`] and [`arg_max`] take zero. It submits its commands
//! and returns without waiting, so calls chain through their buffers like any other commands. Its event
//! times all of those commands, and fails if any did. An input may overlap an output, and is then read as
//! it was before the call.
//!
//! ```
//! use syclone::prelude::*;
//! use syclone::{algorithms, ops::Sum};
//!
//! let queue = Queue::new()?;
//! let (values, sums) = (Buffer::from_vec(vec![3u32, 1, 2]), Buffer::zeros(3));
//! algorithms::sort(&queue, &values)?;
//! algorithms::inclusive_scan(&queue, &values, &sums, Sum)?;
//! assert_eq!(sums.to_vec()?, [1, 3, 6]);
//! # Ok::<(), syclone::Error>(())
//! ```

mod commands;
mod compact;
mod extremes;
mod histogram;
mod matmul;
mod pose;
mod runs;
mod scan;
mod sort;
mod tally;
mod tiles;
mod transpose;

use std::fmt::Debug;

use self::commands::Commands;
pub use self::compact::compact;
pub use self::extremes::{arg_max, arg_min};
pub use self::histogram::histogram;
pub use self::matmul::matmul;
#[doc(hidden)]
pub use self::pose::posing_as;
pub use self::scan::{exclusive_scan, inclusive_scan};
pub use self::sort::{Key, SortKey, sort, sort_by_key, sort_pairs};
pub use self::transpose::transpose;
use crate::prelude::*;
use crate::{Error, ErrorKind};

/// Sets each element of `output` to `f` of the same element of `input`, which may be that buffer.
///
/// # Errors
/// `InvalidArgument` unless the shapes agree, and those of [`Queue::submit`].
pub fn map<T: Element, U: Element, const D: usize>(
    queue: &Queue,
    input: &Buffer<T, D>,
    output: &Buffer<U, D>,
    f: Kernel<'static, T, U>,
) -> Result<Event, Error> {
    require_same_shape("map", ("input", input.shape()), ("output", output.shape()))?;
    Commands::run(queue, |commands| {
        let input = commands.same_or_apart(input, output)?;
        commands.submit(|cgh| {
            let (input, output) = (input.read(cgh), output.overwrite(cgh));
            cgh.parallel_for(input.shape(), kernel!(|at| output[at] = f.call(input[at])));
        })
    })
}

/// Combines all of `input` into the one element of `result`: the identity, if there is nothing.
///
/// # Errors
/// `InvalidArgument` unless `result` has one element, and those of [`Queue::submit`].
pub fn reduce<T: Element, const D: usize>(
    queue: &Queue,
    input: &Buffer<T, D>,
    result: &Buffer<T>,
    op: impl ReduceOp<T>,
) -> Result<Event, Error> {
    Commands::run(queue, |commands| {
        let input = commands.apart(input, result)?;
        commands.submit(|cgh| {
            let (input, result) = (input.read(cgh), result.reduce(cgh, op));
            cgh.parallel_for(input.shape(), kernel!(|at| result.combine(input[at])));
        })
    })
}

fn require_apart<T: Element, U>(
    algorithm: &str,
    (first, first_buffer): (&str, &Buffer<T>),
    (second, second_buffer): (&str, &Buffer<U>),
) -> Result<(), Error> {
    first_buffer.overlap(second_buffer).map_or(Ok(()), |_| {
        let message =
            format!("{algorithm}: `{first}` and `{second}` overlap, and both are written");
        Err(Error::new(ErrorKind::InvalidArgument, message))
    })
}

fn require_same_shape<S: Debug + PartialEq>(
    algorithm: &str,
    (first, first_shape): (&str, S),
    (second, second_shape): (&str, S),
) -> Result<(), Error> {
    if first_shape == second_shape {
        return Ok(());
    }
    let message = format!(
        "{algorithm}: `{first}` has the shape {first_shape:?}, but `{second}` has {second_shape:?}"
    );
    Err(Error::new(ErrorKind::InvalidArgument, message))
}
