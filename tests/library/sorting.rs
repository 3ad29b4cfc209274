//! The radix sort, against std's stable sort.

use std::cmp::Ordering;

use syclone::algorithms::{SortKey, sort, sort_by_key, sort_pairs};
use syclone::prelude::*;
use syclone::{Backend, ErrorKind};

use crate::support::{Outcome, on_each_device};
use crate::{LENGTHS, words};

fn check<K: SortKey>(queue: &Queue, mut keys: Vec<K>, order: fn(&K, &K) -> Ordering) -> Outcome {
    let buffer = Buffer::from_vec(keys.clone());
    sort(queue, &buffer)?;
    keys.sort_by(order);
    let agree = buffer.to_vec()?.iter().zip(&keys).all(|(a, b)| order(a, b).is_eq());
    assert!(agree, "{} keys of {}", keys.len(), std::any::type_name::<K>());
    Ok(())
}

#[test]
fn any_number_of_keys_is_sorted() {
    on_each_device(|queue| {
        let keys = |length| words(length).map(|word| word as u32).collect();
        // The last has runs that a CPU cuts shorter, to fit them in local memory.
        let long = (queue.device().backend() == Backend::Host).then_some(900_001);
        LENGTHS
            .into_iter()
            .chain(long)
            .try_for_each(|length| check::<u32>(queue, keys(length), Ord::cmp))
    });
}

#[test]
fn narrow_wide_and_signed_keys_are_sorted() {
    on_each_device(|queue| {
        check(queue, words(900).map(|word| word as i8).collect(), Ord::cmp)?;
        check(queue, words(900).map(|word| word as u16).collect(), Ord::cmp)?;
        let extremes = [i64::MAX, 0, -1, i64::MIN];
        check(queue, words(900).map(|word| word as i64).chain(extremes).collect(), Ord::cmp)
    });
}

#[test]
fn floats_are_in_total_order_and_keep_their_bits() {
    on_each_device(|queue| {
        let special = [f32::NAN, f32::INFINITY, 0.0, 1e-40].into_iter().flat_map(|it| [it, -it]);
        let singles = words(900).map(|word| f32::from_bits(word as u32)).chain(special.clone());
        check(queue, singles.collect(), f32::total_cmp)?;
        let doubles = words(900).map(f64::from_bits).chain(special.map(f64::from));
        check(queue, doubles.collect(), f64::total_cmp)
    });
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
struct Record {
    odd: bool,
    place: u64,
}

#[test]
fn values_follow_their_keys_and_equal_keys_keep_their_order() {
    on_each_device(|queue| {
        let record = |place| Record { odd: place % 2 == 1, place };
        let keys = words(20_011).map(|word| (word % 50) as i16 * 300 - 7000);
        let mut pairs = Vec::from_iter(keys.zip((0..).map(record)));
        let keys = Buffer::from_iter(pairs.iter().map(|pair| pair.0));
        let values = Buffer::from_iter(pairs.iter().map(|pair| pair.1));
        // The first pair is outside the views, and must stay.
        sort_pairs(queue, &keys.slice(1..)?, &values.slice(1..)?)?;
        pairs[1..].sort_by_key(|pair| pair.0);
        assert!(keys.to_vec()?.into_iter().zip(values.to_vec()?).eq(pairs));

        let refused = sort_pairs(queue, &keys, &values.slice(1..)?).unwrap_err();
        assert_eq!(refused.kind(), ErrorKind::InvalidArgument);
        Ok(())
    });
}

#[test]
fn arrays_are_sorted_by_their_first_parts_first() {
    on_each_device(|queue| {
        let point = |word: u64| [0, 16, 32].map(|shift| (word >> shift) as i16 % 3 * 9000);
        let mut pairs = Vec::from_iter(words(900).map(point).zip(0u32..));
        let keys = Buffer::from_iter(pairs.iter().map(|pair| pair.0));
        let places = Buffer::from_iter(0..900u32);
        sort_pairs(queue, &keys, &places)?;
        pairs.sort();
        assert!(keys.to_vec()?.into_iter().zip(places.to_vec()?).eq(pairs));

        let nested = Buffer::from_vec(vec![[[1u8, 2], [3, 4]], [[1, 2], [0, 9]], [[0, 7], [7, 7]]]);
        sort(queue, &nested.slice(..0)?)?;
        sort(queue, &nested)?;
        assert_eq!(nested.to_vec()?, [[[0, 7], [7, 7]], [[1, 2], [0, 9]], [[1, 2], [3, 4]]]);
        Ok(())
    });
}

#[test]
fn items_are_sorted_stably_by_a_tuple_that_spans_words() {
    on_each_device(|queue| {
        // Seven bytes, with a float across the end of the first word.
        let key: Kernel<Record, (u8, f32, [i8; 2])> = kernel!(|it: Record| {
            (it.odd as u8, (it.place % 5) as f32 - 2.5, [(it.place % 3) as i8 - 1, -7])
        });
        let mut records =
            Vec::from_iter(words(900).map(|place| Record { odd: place % 7 < 3, place }));
        let items = Buffer::from_vec(records.clone());
        sort_by_key(queue, &items.slice(1..)?, key.clone())?;
        records[1..].sort_by(|a, b| key.call(*a).partial_cmp(&key.call(*b)).unwrap());
        assert!(items.to_vec()? == records);

        sort_by_key(queue, &items, kernel!(|_| [0u8; 0]))?;
        assert!(items.to_vec()? == records, "a key with no parts moves nothing");
        Ok(())
    });
}

#[test]
fn a_key_that_panics_fails_the_sort() {
    on_each_device(|queue| {
        let event = sort_by_key(queue, &Buffer::from_vec(vec![3u32, 0]), kernel!(|v| 6 / v))?;
        assert_eq!(event.wait().unwrap_err().kind(), ErrorKind::KernelPanic);
        Ok(())
    });
}
