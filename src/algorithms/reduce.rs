//! Combines all of a buffer.

use std::any::Any;

use super::commands::Commands;
use super::tiles::{nearest, suits_tiles};
use crate::Error;
use crate::prelude::*;

/// A GPU's item asks for so many elements at once, as one at a time would leave its memory half idle.
const PARTS: usize = 4;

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
        if let Some(row) = (&input as &dyn Any).downcast_ref::<Buffer<T>>() {
            return reduce_terms(commands, row, result, &op, kernel!(|_, element| element));
        }
        commands.submit(|cgh| {
            let (input, result) = (input.read(cgh), result.reduce(cgh, op));
            cgh.parallel_for(input.shape(), kernel!(|at| result.combine(input[at])));
        })
    })
}

/// Combines the `term` of each position and its element.
pub(super) fn reduce_terms<T: Element, U: Element, Op: ReduceOp<U>>(
    commands: &mut Commands<'_>,
    input: &Buffer<T>,
    result: &Buffer<U>,
    op: &Op,
    term: Kernel<'static, (usize, T), U>,
) -> Result<(), Error> {
    let in_parts = suits_tiles::<T>(commands.device());
    commands.submit(|cgh| {
        let (input, result) = (input.read(cgh), result.reduce(cgh, op));
        if !in_parts {
            let each = kernel!(|at| result.combine(term.call((at, input[at]))));
            return cgh.parallel_for(input.len(), each);
        }
        let part = input.len().div_ceil(PARTS).next_multiple_of(SubGroup::MAX_SIZE);
        cgh.parallel_for(
            part,
            kernel!(name = "reduce_parts", |first| {
                let mut total = op.identity();
                for nth in 0..PARTS {
                    let at = first + nth * part;
                    let own = term.call((at, nearest(input, at)));
                    total = op.combine(total, if at < input.len() { own } else { op.identity() });
                }
                result.combine(total);
            }),
        );
    })
}
