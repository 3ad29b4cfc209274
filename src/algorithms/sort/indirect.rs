//! Sorts by a key that is not the element itself, or not one number.
//!
//! It sorts the items' positions by each word of their keys in turn, and then moves each item once.

use super::{Key, radix_sort};
use crate::Error;
use crate::algorithms::commands::Commands;
use crate::prelude::*;

const WORD_BYTES: usize = size_of::<u32>();

/// Sorts `items`, and moves any `values` with them.
pub(super) fn sort<T: Element, K: Key, V: Element>(
    commands: &mut Commands<'_>,
    items: &Buffer<T>,
    key: &Kernel<'static, T, K>,
    values: Option<&Buffer<V>>,
) -> Result<(), Error> {
    let is_short = u32::try_from(items.len()).is_ok();
    let sort = if is_short { sort_with::<T, K, V, u32> } else { sort_with::<T, K, V, usize> };
    sort(commands, items, key, values)
}

/// `P` holds a position.
fn sort_with<T: Element, K: Key, V: Element, P: Int>(
    commands: &mut Commands<'_>,
    items: &Buffer<T>,
    key: &Kernel<'static, T, K>,
    values: Option<&Buffer<V>>,
) -> Result<(), Error> {
    let (words, order) = (Buffer::<u32>::zeros(items.len()), Buffer::<P>::zeros(items.len()));
    // A key with no bytes still needs the order to be written.
    for first in (0..K::BYTES.max(1)).step_by(WORD_BYTES) {
        commands.submit(|cgh| {
            let (items, words) = (items.read(cgh), words.overwrite(cgh));
            let order = if first == 0 { order.overwrite(cgh) } else { order.write(cgh) };
            cgh.parallel_for(
                items.len(),
                kernel!(name = "take_words", |at| {
                    if first == 0 {
                        order[at] = P::cast(at);
                    }
                    let whole = key.call(items[usize::cast(order[at])]);
                    let mut word = 0;
                    for nth in 0..WORD_BYTES {
                        if first + nth < K::BYTES {
                            word |= (whole.digit(first + nth) as u32) << (8 * nth);
                        }
                    }
                    words[at] = word;
                }),
            );
        })?;
        radix_sort::<u32, P, true>(commands, &words, &order, WORD_BYTES.min(K::BYTES - first))?;
    }
    rearrange(commands, &order, items)?;
    values.map_or(Ok(()), |values| rearrange(commands, &order, values))
}

/// Sets each of `items` to the one that was at its place's entry of `order`.
fn rearrange<T: Element, P: Int>(
    commands: &mut Commands<'_>,
    order: &Buffer<P>,
    items: &Buffer<T>,
) -> Result<(), Error> {
    let unsorted = commands.apart(items, items)?;
    commands.submit(|cgh| {
        let (order, unsorted, items) = (order.read(cgh), unsorted.read(cgh), items.overwrite(cgh));
        cgh.parallel_for(items.len(), kernel!(|at| items[at] = unsorted[usize::cast(order[at])]));
    })
}
