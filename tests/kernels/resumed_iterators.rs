//! Iterators that are left in the middle and go on, and users' own.

use syclone::prelude::*;

use crate::oracle::{assert_mentions, refusal};

#[test]
fn an_iterator_goes_on_from_either_end() {
    same_as_rust!([0, 1, 3, 9], |count: usize| {
        let data = [1, 2, 3, 4, 5, 6, 7];
        let mut items = data.iter().map(|value| 10 * value).enumerate();
        let (first, last) = (items.next().unwrap().1, items.next_back().unwrap().0);
        let taken: usize = items.by_ref().take(count).map(|item| item.1).sum();
        let (left, copy) = (items.len(), items.clone());
        [first, last, taken, left, items.rev().fold(0, |all, item| 2 * all + item.0), copy.count()]
    });
}

#[test]
fn a_range_is_data() {
    same_as_rust!([0, 4, 9], |end: i8| {
        let mut rest = if end > 5 { -2..end } else { 1..end };
        let found = rest.any(|x| x > 2);
        rest.end += 1;
        let mut inclusive = 0..=end;
        let second = inclusive.nth(1).unwrap_or(-1);
        [found as i8, rest.start, rest.clone().count() as i8, rest.sum(), second, inclusive.sum()]
    });
}

#[test]
fn chunks_keep_their_remainder() {
    same_as_rust!([2, 3, 9], |size: usize| {
        let (from, mut to) = ([1, 2, 3, 4, 5, 6, 7], [0; 7]);
        let (mut sources, mut targets) = (from.chunks_exact(size), to.chunks_exact_mut(size));
        for (target, source) in (&mut targets).zip(&mut sources) {
            target[0] = source.iter().sum();
        }
        targets.into_remainder().copy_from_slice(sources.remainder());
        to
    });
}

#[device]
fn pair_up(items: &mut impl Iterator<Item = u32>) -> Option<u32> {
    Some(100 * items.next()? + items.next()?)
}

#[test]
fn a_filtered_iterator_goes_on_too() {
    same_as_rust!([2, 3, 20], |step: u32| {
        let mut items = (1..12).filter(|value| value % step == 0).chain([50, 60]);
        let (first, second) = (pair_up(&mut items), pair_up(&mut items));
        [first.unwrap_or(0), second.unwrap_or(0), (7..10).zip(items).map(|(a, b)| a * b).sum()]
    });
}

#[test]
#[expect(clippy::manual_repeat_n, reason = "it is what is tested")]
fn adapters_with_a_state() {
    same_as_rust!([0, 5], |x: u32| {
        let running = (1..9).scan(x, |total, value| {
            *total += value;
            (*total < 20).then_some(*total)
        });
        let padded = std::iter::once(x).chain(std::iter::repeat(7).take(2));
        [
            running.last().unwrap_or(0),
            (0..9).map_while(|value| x.checked_sub(value)).sum(),
            padded.fold(0, |all, digit| 10 * all + digit),
            [1, x, 5, 2].iter().rposition(|&value| value == 5).unwrap() as u32,
            std::iter::zip(0..x, [3, 4]).rfold(0, |all, (a, b)| 10 * all + a + b),
        ]
    });
}

#[derive(DeviceType)]
struct Bits(u32);

#[device]
impl Iterator for Bits {
    type Item = u32;

    fn next(&mut self) -> Option<Self::Item> {
        let lowest = (self.0 != 0).then(|| self.0.trailing_zeros())?;
        self.0 &= self.0 - 1;
        Some(lowest)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, Some(32))
    }
}

#[test]
fn a_users_iterator_has_the_adapters() {
    same_as_rust!([0, 0b1011_0100], |bits: u32| {
        let (mut own, mut total) = (Bits(bits), 0);
        let first = own.next().unwrap_or(99);
        for bit in own.by_ref().take(2) {
            total += bit;
        }
        [first, total, own.0, Bits(bits).enumerate().map(|(at, bit)| at as u32 * bit).sum()]
    });
}

#[test]
fn an_adapter_that_counts_cannot_be_left_in_the_middle_of_a_filter() {
    let text = refusal(kernel!(|| {
        let mut items = (0..9u32).filter(|value| value % 2 == 0).skip(1);
        items.next();
    }));
    assert_mentions(&text, &["cannot be left in the middle"]);
}
