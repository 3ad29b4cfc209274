//! Finds the place of the least or the greatest number.

use super::commands::Commands;
use super::require_same_shape;
use crate::prelude::*;
use crate::{Error, ErrorKind};

/// Sets the one element of `index` to the place of the first least element of `input`.
///
/// A NaN loses to any number, so it is chosen only if all are NaNs. The two zeros are equal.
///
/// ```
/// # use syclone::prelude::*;
/// let (costs, best) = (Buffer::from_vec(vec![f32::NAN, 4.0, -1.0, -1.0]), Buffer::zeros(1));
/// syclone::algorithms::arg_min(&Queue::new()?, &costs, &best)?;
/// assert_eq!(best.to_vec()?, [2]);
/// # Ok::<(), syclone::Error>(())
/// ```
///
/// # Errors
/// `InvalidArgument` if `input` is empty or `index` is not one element, and those of [`Queue::submit`].
pub fn arg_min<T: Scalar>(
    queue: &Queue,
    input: &Buffer<T>,
    index: &Buffer<usize>,
) -> Result<Event, Error> {
    find::<T, false>("arg_min", queue, input, index)
}

/// As [`arg_min`], for the first greatest element.
///
/// ```
/// # use syclone::prelude::*;
/// let (scores, best) = (Buffer::from_vec(vec![3u8, 9, 9, 1]), Buffer::zeros(1));
/// syclone::algorithms::arg_max(&Queue::new()?, &scores, &best)?;
/// assert_eq!(best.to_vec()?, [1]);
/// # Ok::<(), syclone::Error>(())
/// ```
///
/// # Errors
/// `InvalidArgument` if `input` is empty or `index` is not one element, and those of [`Queue::submit`].
pub fn arg_max<T: Scalar>(
    queue: &Queue,
    input: &Buffer<T>,
    index: &Buffer<usize>,
) -> Result<Event, Error> {
    find::<T, true>("arg_max", queue, input, index)
}

#[derive(Clone, Copy, DeviceType)]
struct Candidate<T> {
    value: T,
    at: usize,
}

#[device]
#[allow(clippy::eq_op, reason = "integers have no `is_nan`")]
fn is_nan<T: Scalar>(value: T) -> bool {
    value != value
}

#[device]
fn beats<T: Scalar, const GREATEST: bool>(own: T, other: T) -> bool {
    (if GREATEST { own > other } else { own < other }) | (is_nan(other) & !is_nan(own))
}

fn find<T: Scalar, const GREATEST: bool>(
    algorithm: &str,
    queue: &Queue,
    input: &Buffer<T>,
    index: &Buffer<usize>,
) -> Result<Event, Error> {
    require_same_shape(algorithm, ("index", index.shape()), ("one number", [1]))?;
    if input.is_empty() {
        let message = format!("{algorithm}: `input` is empty, so no element is the extreme");
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    let worst = match T::cast(f32::NAN) {
        nan if is_nan(nan) => nan,
        _ if GREATEST => T::MIN,
        _ => T::MAX,
    };
    // Ties go by place, so the operator commutes, and any element replaces the identity.
    let better = Reduce::new(
        Candidate { value: worst, at: usize::MAX },
        kernel!(|a: Candidate<T>, b: Candidate<T>| {
            let is_earlier = (b.at < a.at) & !beats::<T, GREATEST>(a.value, b.value);
            if is_earlier | beats::<T, GREATEST>(b.value, a.value) { b } else { a }
        }),
    );
    let best = Buffer::zeros(1);
    Commands::run(queue, |commands| {
        commands.submit(|cgh| {
            let (input, best) = (input.read(cgh), best.reduce(cgh, better));
            cgh.parallel_for(
                input.len(),
                kernel!(|at| best.combine(Candidate { value: input[at], at })),
            );
        })?;
        commands.submit(|cgh| {
            let (best, index) = (best.read(cgh), index.overwrite(cgh));
            cgh.single_task(kernel!(|| index[0] = best[0].at));
        })
    })
}
