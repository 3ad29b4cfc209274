//! Slices of arrays and of memory, with lengths that are known only at run time.

use syclone::ErrorKind::{DataRace, InvalidArgument, KernelPanic};
use syclone::prelude::*;

use crate::oracle::{assert_mentions, failure, map, pairs, refusal};
use crate::support::{on_devices, on_each_device};

const TABLE: [u32; 9] = [2, 3, 5, 5, 5, 11, 13, 17, 19];

/// Every range of `TABLE`, as a start and an end.
fn ranges() -> Vec<[usize; 2]> {
    pairs(&Vec::from_iter(0..=TABLE.len())).into_iter().filter(|[a, b]| a <= b).collect()
}

#[device]
mod maths {
    /// It depends on each element and on their order.
    pub fn digest(items: &[u32]) -> u32 {
        items.iter().fold(7, |hash, item| hash.wrapping_mul(31).wrapping_add(*item))
    }

    pub fn dot(a: &[f32], b: &[f32]) -> f32 {
        a.iter().zip(b).map(|(a, b)| a * b).sum()
    }

    pub fn normalise(row: &mut [f32]) {
        let total: f32 = row.iter().sum();
        for v in row {
            *v /= total;
        }
    }

    pub fn after_first(items: &[u32], wanted: u32) -> &[u32] {
        for (at, item) in items.iter().enumerate() {
            if *item == wanted {
                return &items[at + 1..];
            }
        }
        &[0, 0]
    }

    pub fn sum_in_pairs(mut items: &[u32]) -> u32 {
        let mut total = 0;
        while let [a, b, rest @ ..] = items {
            total += a * b;
            items = rest;
        }
        total + items.len() as u32
    }

    #[derive(Clone, Copy, Debug, PartialEq, syclone::DeviceType)]
    pub struct Pair(pub u16, pub u64);

    impl std::fmt::Display for Pair {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            write!(f, "{} and {}", self.0, self.1)
        }
    }
}

use maths::{Pair, digest};

#[test]
fn each_kind_of_range_cuts_an_array() {
    same_as_rust!(ranges(), |[a, b]: [usize; 2]| {
        let own = TABLE.map(|item| item + a as u32);
        let inner = &own[a..b];
        [
            digest(inner),
            digest(&TABLE[a..]) ^ digest(&TABLE[..b]) ^ digest(&own[..]).rotate_left(1),
            digest(&own[a.min(8)..=8]) ^ digest(&own[..=b.min(8)]),
            digest(&inner[inner.len() / 2..]) + inner.is_empty() as u32,
            own[a..].iter().rev().step_by(2).sum(),
            (&own as &[u32]).len() as u32,
        ]
    });
}

#[test]
fn slices_split_into_chunks_and_windows() {
    same_as_rust!(ranges(), |[a, b]: [usize; 2]| {
        let (items, size) = (&TABLE[a..b], 1 + a % 3);
        let (front, back) = items.split_at(items.len() / 3);
        let exact = items.chunks_exact(size);
        [
            digest(front) ^ digest(back).rotate_left(3),
            items
                .chunks(size)
                .enumerate()
                .map(|(at, chunk)| digest(chunk) << at)
                .fold(0, |a, b| a ^ b),
            digest(exact.remainder()) + exact.rev().fold(0, |sum, chunk| 3 * sum + chunk[0]),
            items.windows(size).filter(|window| window[0] < window[size - 1]).count() as u32,
            items.split_first().map_or(0, |(first, rest)| first + digest(rest)),
            if let Some((last, rest)) = items.split_last() { last ^ digest(rest) } else { 1 },
        ]
    });
}

#[test]
fn slices_are_searched_and_compared() {
    same_as_rust!(ranges(), |[a, b]: [usize; 2]| {
        let (items, other) = (&TABLE[a..b], &TABLE[2..4]);
        let (Ok(found) | Err(found)) = items.binary_search(&5);
        [
            found + 10 * items.binary_search_by(|item| item.cmp(&13)).is_ok() as usize,
            items.partition_point(|&item| item < 12),
            items.contains(&11) as usize + 2 * items.starts_with(other) as usize,
            items.ends_with(&[17, 19]) as usize + 2 * (items == other) as usize,
            (items < other) as usize + 2 * (TABLE[a..b] == [5, 5]) as usize,
            items.get(2).map_or(0, |&item| item as usize),
            items.get(1..3).map_or(0, |part| digest(part) as usize),
            (items.first().copied().unwrap_or(1) * items.last().copied().unwrap_or(1)) as usize,
        ]
    });
}

#[test]
fn mutable_slices_change_their_arrays() {
    same_as_rust!(ranges(), |[a, b]: [usize; 2]| {
        let mut own = TABLE;
        own[a..b].reverse();
        own[a..].rotate_left((b - a) / 2);
        own[..b].rotate_right(a);
        own.copy_within(a..b, (9 - (b - a)) / 2);
        let (front, back) = own.split_at_mut(a);
        let shared = front.len().min(back.len());
        front[..shared].copy_from_slice(&back[..shared]);
        for (at, chunk) in back.chunks_mut(2).enumerate() {
            chunk[chunk.len() - 1] += at as u32;
        }
        if let [first, middle @ .., last] = &mut own[a..b] {
            *first += *last;
            middle.sort_by(|a, b| b.cmp(a));
        }
        own[b..].fill(1);
        own
    });
}

#[test]
fn slices_are_returned_chosen_and_kept_in_variables() {
    same_as_rust!(ranges(), |[a, b]: [usize; 2]| {
        let (short, long) = ([a as u32, 1], [b as u32; 5]);
        let whole: &[u32] = if a < 3 { &short } else { &long };
        let part = if b % 2 == 0 { &TABLE[a..b] } else { &long[a / 2..] };
        let mut rest = &TABLE[a..];
        while rest.len() > b / 2 {
            rest = &rest[1..];
        }
        let kind = match part {
            [] => 0,
            [5] | [_, 5] => 1,
            [first, .., last] => first * last,
            [_] => 2,
        };
        let (after, paired) = (maths::after_first(part, 5), maths::sum_in_pairs(&TABLE));
        [digest(whole), digest(rest), kind, digest(after), paired + maths::sum_in_pairs(part)]
    });
}

#[test]
fn a_slice_converts_to_an_array_of_its_length() {
    same_as_rust!(ranges(), |[a, b]: [usize; 2]| {
        let bytes = TABLE.map(|item| item as u8);
        let words =
            bytes[a..b].chunks_exact(4).map(|it| u32::from_le_bytes(it.try_into().unwrap()));
        [words.sum(), <&[u32; 2]>::try_from(&TABLE[a..b]).map_or(0, |pair| pair[1])]
    });
}

#[test]
fn a_bad_range_fails_in_the_words_of_std() {
    let cut: Kernel<'static, [usize; 2], u32> = kernel!(|[a, b]| digest(&TABLE[a..b]));
    on_each_device(|queue| {
        let memory = Buffer::from_vec(TABLE.to_vec());
        let of_memory = kernel!(|[a, b]: [usize; 2]| digest(&memory[a..b]));
        for ([a, b], words) in [
            ([10, 12], "range start index 10 out of range for slice of length 9"),
            ([2, usize::MAX], "range end index 18446744073709551615 out of range"),
            ([5, 4], "slice index starts at 5 but ends at 4"),
        ] {
            for kernel in [&cut, &of_memory] {
                let error = map(queue, &[[a, b]], kernel).unwrap_err();
                assert_eq!(error.kind(), KernelPanic);
                assert_mentions(&error.to_string(), &[words, "slices.rs"]);
            }
        }
        let past = queue.parallel_for(1, kernel!(|i| _ = memory[1..3][i + 2]));
        assert_mentions(&failure(past, KernelPanic), &["the len is 2 but the index is 2"]);
        Ok(())
    });
}

#[test]
fn helpers_take_slices_and_rows_of_memory() {
    on_each_device(|queue| {
        let wide = Buffer::from_fn([3, 5], |[r, c]| (5 * r + c) as f32);
        let (weights, x) = (wide.slice([1..3, 1..4])?, vec![1.0, 2.0, 3.0]);
        let mut products = vec![0.0; 2];
        queue.run(2, kernel!(|r| products[r] = maths::dot(weights.row(r), &x)))?;
        assert_eq!(products, [44.0, 74.0]);

        queue.run(
            2,
            kernel!(|r| {
                weights.row_mut(r).copy_from_slice(&x);
                let row = weights.row_mut(r);
                row[r] += 2.0;
                maths::normalise(row);
            }),
        )?;
        assert_eq!(weights.to_vec()?, [0.375, 0.25, 0.375, 0.125, 0.5, 0.375]);
        assert_eq!(wide.host_read()?[[1, 4]], 9.0);

        let pairs = Buffer::from_vec(vec![1.0f32, 3.0, 2.0, 2.0]);
        let halve = kernel!(|p: usize| {
            maths::normalise(&mut pairs[2 * p..2 * p + 2]);
            pairs[2 * p] += pairs[2 * p..][..2].iter().count() as f32;
        });
        queue.parallel_for(1, halve)?;
        assert_eq!(pairs.into_vec()?, [2.25, 0.75, 2.0, 2.0]);
        Ok(())
    });
}

#[test]
fn a_memory_has_the_methods_of_slices() {
    on_each_device(|queue| {
        let (table, found) = (Buffer::from_vec(TABLE.to_vec()), Buffer::<usize>::zeros(20));
        queue.parallel_for(20, kernel!(|i| found[i] = table.partition_point(|&v| v < i as u32)))?;
        let wanted = (0..20).map(|i| TABLE.partition_point(|&v| v < i));
        assert_eq!(found.to_vec()?, Vec::from_iter(wanted));

        let padded = Buffer::from_fn(4, |at| Pair(at as u16, 1 << 40));
        queue.single_task(kernel!(|| {
            padded.reverse();
            for pair in padded[1..].iter_mut().filter(|pair| **pair != Pair(1, 1 << 40)) {
                pair.1 += u64::from(pair.0) + u64::from(table.iter().sum::<u32>());
            }
        }))?;
        let sums = padded.to_vec()?.into_iter().map(|pair| (pair.0, pair.1 - (1 << 40)));
        assert_eq!(Vec::from_iter(sums), [(3, 0), (2, 82), (1, 0), (0, 80)]);
        assert_eq!(Pair(1, 2).to_string(), "1 and 2");
        Ok(())
    });
}

#[test]
fn a_group_slices_its_local_memory() {
    on_each_device(|queue| {
        let sums = Buffer::<u32>::zeros(8);
        queue.submit(|cgh| {
            let tile = cgh.local::<u32, 2>([8, 3]);
            let kernel = kernel!(|it: NdItem<1>| {
                let own = it.local_linear_id();
                tile.row_mut(own).fill(own as u32);
                it.barrier();
                sums[own] = tile.row(7 - own).iter().sum();
            });
            cgh.parallel_for(NdRange::new(8, 8), kernel);
        })?;
        assert_eq!(sums.to_vec()?, [21, 18, 15, 12, 9, 6, 3, 0]);
        Ok(())
    });
}

#[test]
fn a_slice_of_memory_keeps_the_rules_of_borrowing() {
    let y = Buffer::from_vec(vec![1u32; 8]);
    let written = refusal(kernel!(|| {
        let before = &y[..4];
        y[0] = 5;
        y[7] = before[0];
    }));
    let in_a_later_round = refusal(kernel!(|| {
        let before = &y[..4];
        for at in 0..y[6] as usize {
            y[at + 1] = before[at];
        }
    }));
    for text in [written, in_a_later_round] {
        assert_mentions(&text, &["written while a slice of it is still in use"]);
    }
    let read = refusal(kernel!(|| {
        let part = &mut y[..4];
        part[0] = 5;
        part[1] = y[0];
    }));
    let twice = refusal(kernel!(|| y[..4].copy_from_slice(&y[4..])));
    for text in [read, twice] {
        assert_mentions(&text, &["while a `&mut` slice of it exists"]);
    }
    let (same, queue) = (y.clone(), Queue::new().unwrap());
    let aliased = queue.single_task(kernel!(|| y[..4].copy_from_slice(&same[4..])));
    assert_mentions(&failure(aliased, InvalidArgument), &["under another name"]);
}

#[test]
fn the_checker_finds_slices_that_overlap_between_items() {
    on_devices(
        |device| device.backend() == syclone::Backend::Check,
        |queue| {
            let y = Buffer::from_vec(vec![1.0f32; 4]);
            let overlapping =
                queue.parallel_for(2, kernel!(|i| maths::normalise(&mut y[i..i + 2])));
            assert_mentions(&failure(overlapping, DataRace), &["race"]);
            Ok(())
        },
    );
}
