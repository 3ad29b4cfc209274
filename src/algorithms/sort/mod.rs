//! A stable radix sort by bytes, the least significant first.

mod indirect;
mod keys;
mod serial;
mod tiled;

pub use self::keys::{Key, SortKey};
use self::serial::SerialPasses;
use self::tiled::TiledPasses;
use super::commands::Commands;
use super::tiles::suits_tiles;
use super::{require_apart, require_same_shape};
use crate::Error;
use crate::prelude::*;

/// The values of a digit.
const DIGITS: usize = 256;

/// Sorts `keys` in ascending order. It takes a second buffer of their size while it runs, and for arrays
/// 16 more bytes for each.
///
/// ```
/// # use syclone::prelude::*;
/// let points = Buffer::from_vec(vec![[2, 1], [-1, 5], [2, -4]]);
/// syclone::algorithms::sort(&Queue::new()?, &points)?;
/// assert_eq!(points.to_vec()?, [[-1, 5], [2, -4], [2, 1]]);
/// # Ok::<(), syclone::Error>(())
/// ```
///
/// # Errors
/// Those of [`Queue::submit`].
pub fn sort<K: Key + Element>(queue: &Queue, keys: &Buffer<K>) -> Result<Event, Error> {
    Commands::run(queue, |commands| {
        if const { K::IS_NUMBER } {
            radix_sort::<K, u8, false>(commands, keys, &Buffer::zeros(0), K::BYTES)
        } else {
            indirect::sort::<K, K, u8>(commands, keys, &kernel!(|key| key), None)
        }
    })
}

/// Sorts `keys` as [`sort`] does, and moves each value with its key. Values of equal keys keep
/// their order.
///
/// # Errors
/// `InvalidArgument` unless the lengths agree and the buffers are apart, and those of
/// [`Queue::submit`].
pub fn sort_pairs<K: Key + Element, V: Element>(
    queue: &Queue,
    keys: &Buffer<K>,
    values: &Buffer<V>,
) -> Result<Event, Error> {
    require_same_shape("sort_pairs", ("keys", keys.shape()), ("values", values.shape()))?;
    require_apart("sort_pairs", ("keys", keys), ("values", values))?;
    Commands::run(queue, |commands| {
        if const { K::IS_NUMBER } {
            radix_sort::<K, V, true>(commands, keys, values, K::BYTES)
        } else {
            indirect::sort::<K, K, V>(commands, keys, &kernel!(|key| key), Some(values))
        }
    })
}

/// Sorts `items` in the ascending order of their keys. Items with equal keys keep their order.
///
/// `key` is asked about an item once for every four bytes of a key. Each item moves once, however large it
/// is. The sort takes a second buffer of the items' size while it runs, and 16 more bytes for each.
///
/// ```
/// # use syclone::prelude::*;
/// let numbers = Buffer::from_vec(vec![7i32, -2, 4, -7, 2]);
/// // Even ones first, and then by size.
/// syclone::algorithms::sort_by_key(&Queue::new()?, &numbers, kernel!(|n: i32| (n & 1, n.abs())))?;
/// assert_eq!(numbers.to_vec()?, [-2, 2, 4, 7, -7]);
/// # Ok::<(), syclone::Error>(())
/// ```
///
/// # Errors
/// Those of [`Queue::submit`].
pub fn sort_by_key<T: Element, K: Key>(
    queue: &Queue,
    items: &Buffer<T>,
    key: Kernel<'static, T, K>,
) -> Result<Event, Error> {
    Commands::run(queue, |commands| indirect::sort::<T, K, u8>(commands, items, &key, None))
}

/// Keys, and their values. Without `PAIRS` there are none of those.
struct Columns<K, V> {
    keys: Buffer<K>,
    values: Buffer<V>,
}

/// The move of all keys and values into the order of one digit.
struct Pass<'a, K, V> {
    /// Which digit, counted from the least significant.
    place: usize,
    from: &'a Columns<K, V>,
    to: &'a Columns<K, V>,
}

/// Sorts numbers by their lowest `bytes`, with a pass for each.
fn radix_sort<K: Key + Element, V: Element, const PAIRS: bool>(
    commands: &mut Commands<'_>,
    keys: &Buffer<K>,
    values: &Buffer<V>,
    bytes: usize,
) -> Result<(), Error> {
    let own = Columns { keys: keys.clone(), values: values.clone() };
    let spare = Columns { keys: Buffer::zeros(keys.len()), values: Buffer::zeros(values.len()) };
    let sides = [&own, &spare];
    let mut passes =
        (0..bytes).map(|place| Pass { place, from: sides[place % 2], to: sides[1 - place % 2] });
    if suits_tiles::<K>(commands.device()) {
        let tiled = TiledPasses::new(commands.device(), keys.len());
        passes.try_for_each(|pass| tiled.submit::<K, V, PAIRS>(commands, &pass))?;
    } else {
        let serial = SerialPasses::new::<K, PAIRS>(commands.device(), keys.len());
        passes.try_for_each(|pass| serial.submit::<K, V, PAIRS>(commands, &pass))?;
    }
    if !bytes.is_multiple_of(2) {
        commands.copy(&spare.keys, keys)?;
        if PAIRS {
            commands.copy(&spare.values, values)?;
        }
    }
    Ok(())
}
