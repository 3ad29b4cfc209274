//! References are not values in the IR, yet they alias exactly as in Rust.

use std::mem::swap;

use syclone::prelude::*;

use crate::oracle::{assert_mentions, refusal};

#[device]
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, DeviceType)]
struct Pair {
    a: u32,
    b: u32,
}

#[device]
impl Pair {
    fn next(&mut self) -> u32 {
        self.a += 1;
        self.a
    }
}

#[device]
fn step(state: &mut u32) -> u32 {
    *state += 10;
    *state
}

#[test]
#[expect(clippy::borrow_deref_ref, reason = "it is what is tested")]
fn a_borrow_through_a_variable_outlives_an_assignment_to_it() {
    same_as_rust!([1, 2], |x: u32| {
        let (p, q) = (Pair { a: x, b: 0 }, Pair { a: 50, b: 0 });
        let mut current = &p;
        let (field, whole) = (&current.a, &*current);
        current = &q;

        let (first, second) = ([x, 2, 3], [70, 80, 90]);
        let (mut row, mut sum) = (&first, 0);
        for value in row.iter() {
            sum += value;
            row = &second;
        }

        let mut both = (&p, &q);
        let inner = &both.0.a;
        swap(&mut both.0, &mut both.1);
        [*field, whole.a, current.a, sum, row[0], *inner, both.0.a]
    });
}

#[device]
fn mix(state: &mut u32) -> u32 {
    state.wrapping_add(step(state))
}

#[test]
fn a_receiver_is_read_before_the_arguments_change_it() {
    same_as_rust!([1, 2], |x: u32| {
        let (mut state, mut option) = (x, Some([x, 2]));
        [mix(&mut state), option.zip(option.take()).is_some() as u32]
    });
}

#[device]
trait Advance {
    fn advance(self) -> u32;
}

#[device]
impl Advance for &mut Pair {
    fn advance(self) -> u32 {
        self.next()
    }
}

#[test]
#[expect(clippy::explicit_auto_deref, reason = "it is what is tested")]
fn a_mutable_reference_writes_through_however_it_is_passed() {
    same_as_rust!([1, 2], |x: u32| {
        let mut pair = Pair { a: x, b: 0 };
        let mut reference = &mut pair;
        let twice_removed = &mut reference;
        [Pair::next(*twice_removed), (&mut pair).advance(), pair.a]
    });
}

#[derive(Clone, Copy, DeviceType)]
struct Tabled {
    pair: Pair,
    table: [u32; 2],
}

const TABLED: Tabled = Tabled { pair: Pair { a: 1, b: 2 }, table: [1, 2] };

#[device]
fn same(value: Tabled) -> Tabled {
    value
}

#[test]
fn changing_a_temporary_leaves_its_source_alone() {
    same_as_rust!([1, 2], |x: u32| {
        let own = Tabled { pair: Pair { a: x, b: 0 }, table: [0; 2] };
        [same(own).pair.next(), own.pair.a, same(TABLED).pair.next(), same(TABLED).pair.next()]
    });
}

#[derive(Clone, Copy, PartialEq, DeviceType)]
enum Side {
    Left(u32),
    Right(u32),
}

#[device]
fn larger<'a>(p: &'a Pair, q: &'a Pair) -> &'a Pair {
    if p > q { p } else { q }
}

#[test]
fn references_can_be_chosen_and_compared() {
    same_as_rust!([0, 1, 2], |x: u32| {
        let mut side = if x == 1 { Side::Left(x) } else { Side::Right(x) };
        let (Side::Left(value) | Side::Right(value)) = &mut side;
        *value += 5;
        let (Side::Left(value) | Side::Right(value)) = side;
        let (own, other) = (&mut Pair { a: x, b: 5 }, &Pair { a: 1, b: 5 });
        [value, larger(own, other).a, (&*own == other) as u32]
    });
}

#[device]
fn classify(slice: &[u32]) -> u32 {
    let [first, ..] = slice else { return 0 };
    match slice {
        [_] | [_, 0] => *first,
        [a, b] => a + b,
        [.., c, _, _, _] => *c,
        _ => 9,
    }
}

#[test]
fn a_slice_pattern_tests_the_length() {
    same_as_rust!([0, 2], |x: u32| {
        let empty: [u32; 0] = [];
        let long = [x, 1, 2, 3, 4];
        [classify(&empty), classify(&[x]), classify(&[7, x]), classify(&[x; 3]), classify(&long)]
    });
}

#[device]
fn weights() -> &'static [f32; 3] {
    &[0.25, 0.5, -0.25]
}

#[test]
fn borrowed_literals_outlive_their_statement() {
    same_as_rust!([0, 2], |x: usize| {
        let values = [3, 4];
        let (found, items) = (values.get(x).unwrap_or(&0), [1, 2, 3].iter());
        [*found as f32, items.sum::<u8>() as f32, weights()[x]]
    });
}

#[derive(Clone, Copy, DeviceType)]
struct Stack([u32; 16384]);

#[device]
impl Stack {
    fn at(&self, index: usize) -> u32 {
        self.0[index]
    }
}

#[test]
fn a_shared_borrow_of_data_takes_no_private_memory() {
    same_as_rust!([1, 2], |x: usize| {
        let mut stack = Stack([1; 16384]);
        stack.0[x] = 5;
        stack.at(0) + stack.at(1) + stack.at(2) + stack.at(x) + stack.at(x + 1)
    });
}

#[test]
#[expect(clippy::needless_borrow, reason = "it is what is tested")]
fn a_mutable_reference_can_be_replaced_or_share_a_mutable_tuple() {
    same_as_rust!([1, 9], |x: u32| {
        let (mut a, mut b) = (x, 2);
        let outer = &mut &mut a;
        *outer = &mut b;
        **outer += 5;
        let mut both = (&mut a, 0);
        *both.0 += step(&mut both.1) + both.1;
        [a, b]
    });
    let chosen = refusal(kernel!(|| {
        let (mut a, b) = (&1, 2);
        let _: (&u32,) = (&mut a,);
        a = &b;
        _ = a;
    }));
    assert_mentions(&chosen, &["a `&mut` to a reference", &line_of!("= (&mut a,);")]);
}

#[derive(Clone, Copy, DeviceType)]
struct Pixel {
    alpha: u32,
    color: Pair,
}

impl std::ops::Deref for Pixel {
    type Target = Pair;

    fn deref(&self) -> &Pair {
        &self.color
    }
}

#[test]
fn a_deref_impl_is_not_taken_for_the_identity() {
    let (out, pixel) = (Buffer::<u32>::zeros(1), Pixel { alpha: 255, color: TABLED.pair });
    let coerced = refusal(kernel!(|| out[0] = larger(&pixel, &pixel).a));
    assert_mentions(&coerced, &["the `Deref` impl of", "Pixel"]);
}

#[test]
fn a_mutable_binding_under_a_reference_is_a_copy_in_edition_2021() {
    use syclone_test_helpers::{Mixed, unchanged};
    same_as_rust!([1, 2], |x: u8| unchanged((Mixed(x, 0, 0), 0)));
}

#[device]
fn gap<'a>(mut low: &'a u32, mut high: &'a u32) -> u32 {
    if low > high {
        swap(&mut low, &mut high);
    }
    high - low
}

#[device]
fn total<'a>(items: impl IntoIterator<Item = &'a u32>) -> u32 {
    items.into_iter().sum::<u32>() + [1, 2].iter().sum::<u32>()
}

#[test]
#[expect(clippy::unnecessary_mut_passed, reason = "it is what is tested")]
fn a_mutable_reference_that_is_passed_as_shared_is_not_written_through() {
    same_as_rust!([1, 9], |x: u32| {
        let (mut a, mut b) = (5, x);
        [gap(&mut a, &mut b), a, b]
    });
    same_as_rust!([1, 9], |x: u32| {
        let (mut a, b) = (x, 2);
        let mut shared: &u32 = &mut a;
        let outer = &mut shared;
        *outer = &b;
        [*shared, a]
    });
}

#[test]
fn a_generic_helper_takes_borrows_of_variables() {
    same_as_rust!([1, 9], |x: u32| {
        let (values, none): (_, [u32; 0]) = ([x, 4], []);
        let first = *none.first().unwrap_or(std::cmp::max(&values[0], &values[1]));
        [total(values.iter()), total(&values), total(&none), total(Some(x).iter()), first]
    });
}

#[derive(Clone, Copy, DeviceType)]
struct Position(u32, u32);

#[derive(Clone, Copy, DeviceType)]
struct Pos(Position);

impl std::ops::Deref for Pos {
    type Target = Position;

    fn deref(&self) -> &Position {
        &self.0
    }
}

#[device]
fn starts_at_one(_: &Pos, position: &Position) -> bool {
    matches!(position, Position(1, _))
}

impl std::ops::Index<Position> for [u32; 4] {
    type Output = u32;

    fn index(&self, Position(row, column): Position) -> &u32 {
        &self[(2 * row + column) as usize]
    }
}

#[test]
fn a_plain_deref_or_index_impl_is_refused_wherever_it_applies() {
    let (out, pos) = (Buffer::<bool>::zeros(1), Pos(Position(1, 1)));
    let argument = refusal(kernel!(|| out[0] = starts_at_one(&pos, &pos)));
    assert_mentions(&argument, &["the `Deref` impl of"]);
    let typed = refusal(kernel!(|| {
        let position: &Position = &pos;
        out[0] = matches!(position, Position(1, _));
    }));
    assert_mentions(&typed, &["the `Deref` impl of"]);
    let indexed = refusal(kernel!(|| {
        let mut cells = [0; 4];
        cells[3] = 1;
        out[0] = cells[pos.0] == 1;
    }));
    assert_mentions(&indexed, &["`Index` impl is host code"]);
}
