//! The methods of slices that need a loop. `u8` stands for any element.

use std::cmp::Ordering;

use syclone_macros::device;

/// Of several matches it finds the last, as std does.
#[device]
pub(crate) fn binary_search_by<F: FnMut(&u8) -> Ordering>(
    items: &[u8],
    mut order: F,
) -> Result<usize, usize> {
    let (mut start, mut count) = (0, items.len());
    if count == 0 {
        return Err(0);
    }
    while count > 1 {
        let skipped = count / 2;
        start += if order(&items[start + skipped]).is_le() { skipped } else { 0 };
        count -= skipped;
    }
    match order(&items[start]) {
        Ordering::Less => Err(start + 1),
        Ordering::Equal => Ok(start),
        Ordering::Greater => Err(start),
    }
}

#[device]
pub(crate) fn binary_search(items: &[u8], wanted: &u8) -> Result<usize, usize> {
    binary_search_by(items, |item| (*item).cmp(wanted))
}

#[device]
pub(crate) fn binary_search_by_key<F: FnMut(&u8) -> u8>(
    items: &[u8],
    wanted: &u8,
    mut key: F,
) -> Result<usize, usize> {
    binary_search_by(items, |item| key(item).cmp(wanted))
}

#[device]
pub(crate) fn is_sorted(items: &[u8]) -> bool {
    items.windows(2).all(|pair| pair[0] <= pair[1])
}

#[device]
pub(crate) fn fill_with<F: FnMut() -> u8>(items: &mut [u8], mut make: F) {
    for item in items {
        *item = make();
    }
}

#[device]
pub(crate) fn swap_with_slice(items: &mut [u8], others: &mut [u8]) {
    for (item, other) in items.iter_mut().zip(others) {
        std::mem::swap(item, other);
    }
}

#[device]
pub(crate) fn partition_point<F: FnMut(&u8) -> bool>(items: &[u8], mut is_before: F) -> usize {
    let order = |item: &u8| if is_before(item) { Ordering::Less } else { Ordering::Greater };
    let (Ok(point) | Err(point)) = binary_search_by(items, order);
    point
}

#[device]
pub(crate) fn starts_with(items: &[u8], prefix: &[u8]) -> bool {
    prefix.len() <= items.len() && items[..prefix.len()] == *prefix
}

#[device]
pub(crate) fn ends_with(items: &[u8], suffix: &[u8]) -> bool {
    suffix.len() <= items.len() && items[items.len() - suffix.len()..] == *suffix
}

#[device]
pub(crate) fn reverse(items: &mut [u8]) {
    for at in 0..items.len() / 2 {
        items.swap(at, items.len() - 1 - at);
    }
}

#[device]
pub(crate) fn rotate_left(items: &mut [u8], mid: usize) {
    items[..mid].reverse();
    items[mid..].reverse();
    items.reverse();
}

/// Each element is read before it is overwritten.
#[device]
pub(crate) fn copy_within(items: &mut [u8], from: usize, count: usize, to: usize) {
    for step in 0..count {
        let at = if to <= from { step } else { count - 1 - step };
        items[to + at] = items[from + at];
    }
}
