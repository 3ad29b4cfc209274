//! References in variables, structs and `Option`s, and types that are not plain data.

use std::marker::PhantomData;
use std::mem;

use syclone::prelude::*;

use crate::oracle::{assert_mentions, refusal};
use crate::support::on_each_device;

#[derive(DeviceType)]
struct Reader<'a> {
    rest: &'a [u8],
    taken: usize,
}

#[device]
impl<'a> Reader<'a> {
    fn new(rest: &'a [u8]) -> Self {
        Reader { rest, taken: 0 }
    }

    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        let (front, rest) = self.rest.split_at_checked(count)?;
        self.rest = rest;
        self.taken += count;
        Some(front)
    }

    /// A length, and then that many bytes.
    fn record(&mut self) -> Option<&'a [u8]> {
        let &[len] = self.take(1)? else { unreachable!() };
        self.take(len.into())
    }
}

#[test]
fn a_struct_walks_a_slice() {
    same_as_rust!([0, 1, 2, 9], |len: u8| {
        let bytes = [2, 10, 20, len, 30, 1, 40];
        let (mut reader, mut longest, mut count) = (Reader::new(&bytes), None, 0);
        while let Some(record) = reader.record() {
            if longest.is_none_or(|best: &[u8]| best.len() <= record.len()) {
                longest = Some(record);
            }
            count += 1;
        }
        [count, reader.taken, longest.map_or(0, |it| it[0] as usize)]
    });
}

#[device]
fn advance(input: &mut &[u32], output: &mut &mut [u32]) {
    let (first, rest) = mem::take(output).split_first_mut().unwrap();
    (*first, *input, *output) = (2 * input[0], &input[1..], rest);
}

#[test]
fn a_mutable_reference_to_a_slice_moves_it_on() {
    same_as_rust!([0, 2, 3], |count: u32| {
        let (from, mut to) = ([1, 2, 3], [0; 4]);
        let (mut input, mut output): (&[u32], &mut [u32]) = (&from, &mut to);
        for _ in 0..count {
            advance(&mut input, &mut output);
        }
        output[0] = input.len() as u32 + 100;
        to
    });
}

#[test]
fn mutable_references_change_places_in_a_loop() {
    same_as_rust!([0, 1, 2, 5], |rounds: u32| {
        let (mut a, mut b, mut spare) = ([1, 2], [0; 2], 7);
        let (mut current, mut next, mut counter) = (&mut a, &mut b, None);
        for round in 0..rounds {
            *next = [current[1], current[0] + current[1]];
            mem::swap(&mut current, &mut next);
            if let Some(count) = &mut counter {
                let count: &mut &mut u32 = count;
                **count += round;
            }
        }
        counter = Some(&mut spare);
        *counter.unwrap() += current[1];
        [a, b, [spare; 2]]
    });
}

#[test]
fn a_loop_sees_what_a_later_statement_stored() {
    same_as_rust!([0, 1, 4], |rounds: usize| {
        let (short, long) = ([1], [2, 3, 4]);
        let (mut newer, mut older, mut oldest): (&[u32], &[u32], Option<&[u32]>) =
            (&short, &[], None);
        let mut total = 0;
        for round in 0..rounds {
            total = 10 * total + oldest.map_or(9, |it| it.iter().sum());
            (oldest, older, newer) = (Some(older), newer, &long[round.min(2)..]);
        }
        total
    });
}

#[test]
fn a_search_gives_the_place_itself() {
    same_as_rust!([1, 4, 9], |x: u32| {
        let (mut values, mut other) = ([3, x, 5, 6], 4);
        *values.iter_mut().max().unwrap() += 10;
        if let Some(even) = values.iter_mut().find(|value| **value % 2 == 0) {
            *even += 100;
        }
        *std::cmp::max(&mut values[1], &mut other) += 1000;
        *values.get_mut(x as usize).unwrap_or(&mut other) += 7;
        let pair = values.chunks(2).find(|pair| pair[0] > 4).map_or(0, |pair| pair[1]);
        [values, [other, pair, 0, 0]]
    });
}

#[test]
fn an_array_holds_slices_and_mutable_references() {
    same_as_rust!([0, 1, 2], |at: usize| {
        let (mut a, mut b, mut c, data) = (1, 2, 3, [4, 5, 6]);
        let parts = [&data[..1], &data[1..], &[]];
        let targets = [&mut a, &mut b, &mut c];
        *targets[at] +=
            parts[at].len() + parts.iter().map(|part| part.iter().sum::<usize>()).sum::<usize>();
        for target in targets {
            *target *= 2;
        }
        [a, b, c]
    });
}

#[derive(DeviceType)]
enum Edit<'a> {
    Nothing,
    Set(&'a mut u32),
    Extend { by: &'a [u32], total: u32 },
}

#[test]
#[expect(clippy::toplevel_ref_arg, reason = "it is what is tested")]
fn patterns_bind_by_mutable_reference() {
    same_as_rust!([0, 1, 2, 3], |x: u32| {
        let (mut target, data, mut pair) = (x, [5, 6], (1, 2));
        let mut edit = match x {
            0 => Edit::Nothing,
            1 | 2 => Edit::Set(&mut target),
            _ => Edit::Extend { by: &data[1..], total: 1 },
        };
        let mut seen = 0;
        match edit {
            Edit::Set(&mut 1) | Edit::Nothing => {}
            Edit::Set(ref mut value) => **value += 10,
            Edit::Extend { by: &[only], ref mut total } => *total += only,
            Edit::Extend { .. } => unreachable!(),
        }
        if let Edit::Extend { total, .. } = edit {
            seen = total;
        }
        let (ref mut first, second) = pair;
        *first += second;
        let ref mut whole = pair;
        whole.1 = x;
        [target, seen, pair.0, pair.1]
    });
}

#[test]
#[expect(clippy::needless_borrow, reason = "it is what is tested")]
fn a_coerced_reference_keeps_its_target_when_its_source_is_replaced() {
    same_as_rust!([1, 9], |x: u32| {
        let (a, b) = ((x, 2), (30, 40));
        let (mut current, mut found) = (&a, Some(&a));
        let kept: &(u32, u32) = &mut current;
        let Some((first, _)) = &mut found else { unreachable!() };
        (current, found) = (&b, Some(&b));
        let mut all = [&a, &b];
        let old = all[0];
        all.iter_mut().for_each(|reference| *reference = &b);
        [kept.0, *first, current.0, found.unwrap().0, old.0, all[0].0]
    });
}

#[test]
fn a_closure_keeps_the_slice_that_it_borrowed() {
    same_as_rust!([0, 1], |at: usize| {
        let data = [1, 2, 3, 4];
        let mut rest = &data[..];
        let first = || rest[at];
        rest = &rest[2..];
        let (before, mut skip) = (first(), || rest = &rest[1..]);
        skip();
        [before, rest[0]]
    });
}

/// Neither `Copy` nor `Clone`.
#[derive(DeviceType)]
struct Counter {
    count: u64,
    mode: Mode,
}

#[derive(DeviceType)]
enum Mode {
    Up,
    By(u64),
}

const START: Counter = Counter { count: 5, mode: Mode::Up };

#[device]
impl Counter {
    fn next(&self) -> Self {
        match self.mode {
            Mode::Up => Self { count: self.count + 1, mode: Mode::By(3) },
            Mode::By(step) => Self { count: self.count + step, mode: Mode::Up },
        }
    }
}

#[test]
fn a_type_need_not_be_copy() {
    let captured = Counter { count: 100, mode: Mode::By(7) };
    same_as_rust!([0, 1, 2], |steps: u8| {
        let mut counter = START;
        for _ in 0..steps {
            let next = counter.next();
            drop(mem::replace(&mut counter, next));
        }
        counter.count + captured.next().count
    });
}

#[derive(DeviceType)]
struct Best<T, Unit> {
    value: Option<T>,
    unit: PhantomData<Unit>,
}

#[device]
fn greatest<T: PartialOrd>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut best = Best::<T, Metres> { value: None, unit: PhantomData };
    for item in items {
        match &best.value {
            Some(old) if *old >= item => {}
            _ => best.value = Some(item),
        }
    }
    best.value
}

struct Metres;

#[test]
fn generic_code_needs_no_bound_of_ours() {
    same_as_rust!([0.5, 9.0], |x: f32| {
        let values = [1.0, x, 2.0];
        [
            greatest(values).unwrap(),
            *greatest(&values).unwrap(),
            greatest(&values[..0]).map_or(-1.0, |it| *it),
        ]
    });
}

#[derive(DeviceType)]
struct Noisy(u32);

impl Drop for Noisy {
    fn drop(&mut self) {}
}

#[test]
fn a_destructor_is_refused() {
    assert_mentions(&refusal(kernel!(|| drop(Noisy(1)))), &["Noisy", "has a destructor"]);
}

#[test]
fn a_reference_to_a_loops_own_copy_cannot_outlive_its_round() {
    let out = Buffer::<u32>::zeros(1);
    let text = refusal(kernel!(|| {
        let (a, b) = ([1, 2], [3, 4]);
        let mut best: &[u32] = &[];
        for round in 0..out[0] {
            let row = if round == 0 { &a } else { &b };
            if round == 0 {
                best = row;
            }
        }
        out[0] = best[0];
    }));
    assert_mentions(&text, &["made or copied inside", &line_of!("best = row;")]);
}

/// Larger than a work-item's private memory, so that a copy would be refused.
#[derive(Clone, Copy, DeviceType)]
struct Terrain {
    heights: [u8; 300_000],
}

#[device]
impl Terrain {
    fn at(&self, index: usize) -> u8 {
        self.heights[index]
    }

    fn raise(&mut self, index: usize) {
        self.heights[index] += 1;
    }
}

#[test]
fn a_large_element_is_borrowed_where_it_lies() {
    crate::support::on_devices(
        // The native body does copy it, which is too much for a work-item's stack.
        |device| device.backend() != syclone::Backend::Check,
        |queue| {
            let (maps, out) = (Buffer::<Terrain>::zeros(2), Buffer::<u8>::zeros(2));
            queue.parallel_for(2, kernel!(|i| maps[i].raise(299_999 * i)))?;
            let read = kernel!(|i| {
                let map = &maps[i];
                out[i] = map.heights[0] + 10 * maps[i].at(299_999);
            });
            queue.parallel_for(2, read)?;
            assert_eq!(out.to_vec()?, [1, 10]);
            Ok(())
        },
    );
}

#[device]
fn set_and_peek(row: &mut [u32; 40], peek: impl Fn() -> u32) -> u32 {
    row[0] = 5;
    peek()
}

#[test]
fn a_large_element_is_copied_where_that_would_show() {
    on_each_device(|queue| {
        let (rows, out) = (Buffer::from_vec(vec![[1u32; 40]]), Buffer::<u32>::zeros(2));
        queue.single_task(kernel!(|| out[0] = set_and_peek(&mut rows[0], || rows[0][0])))?;
        queue.single_task(kernel!(|| {
            let before = &rows[0];
            rows[0][0] = 6;
            out[1] = before[0];
        }))?;
        assert_eq!(out.to_vec()?, [1, 5]);
        Ok(())
    });
}

#[test]
fn a_struct_of_references_is_matched() {
    same_as_rust!([0, 2, 3], |start: usize| {
        let bytes = [5, 6, 7];
        let mut reader = Reader::new(&bytes[start..]);
        if let Reader { rest: [head, ..], ref mut taken } = reader {
            *taken += usize::from(*head);
        }
        reader.taken
    });
}
