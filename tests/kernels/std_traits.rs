//! std's traits as device code, and their methods called by name.

use std::cmp::{self, Ordering};
use std::iter::Sum;
use std::num::Wrapping;
use std::ops::{Add, AddAssign, Deref, DerefMut, Index, IndexMut, Mul, Neg};

use syclone::prelude::*;

use crate::oracle::{assert_mentions, pairs, refusal};

#[derive(Clone, Copy, DeviceType)]
struct Grid {
    cells: [u32; 6],
}

#[device]
impl Index<(usize, usize)> for Grid {
    type Output = u32;

    fn index(&self, (row, column): (usize, usize)) -> &Self::Output {
        &self.cells[3 * row + column]
    }
}

#[device]
impl IndexMut<(usize, usize)> for Grid {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut Self::Output {
        &mut self.cells[3 * row + column]
    }
}

#[device]
impl Index<usize> for Grid {
    type Output = [u32];

    fn index(&self, row: usize) -> &[u32] {
        &self.cells[3 * row..][..3]
    }
}

#[test]
fn index_impls() {
    let fixed = Grid { cells: [1, 2, 3, 4, 5, 6] };
    same_as_rust!([[0, 1], [1, 2]], |[row, column]: [usize; 2]| {
        let (mut grid, at) = (Grid { cells: [7; 6] }, (row, column));
        grid[at] += fixed[at].pow(2) + fixed[row][0] + grid[1].len() as u32;
        grid.cells
    });
}

#[derive(Clone, Copy, DeviceType)]
struct Labelled {
    label: u32,
    values: [u32; 3],
}

#[device]
impl Deref for Labelled {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        &self.values[..self.label as usize]
    }
}

#[device]
impl DerefMut for Labelled {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.values[1..]
    }
}

#[derive(DeviceType)]
struct Outer(Grid);

#[device]
impl Deref for Outer {
    type Target = Grid;

    fn deref(&self) -> &Grid {
        &self.0
    }
}

#[device]
impl Grid {
    fn corner(self) -> u32 {
        self.cells[5]
    }
}

#[device]
fn total(values: &[u32]) -> u32 {
    values.iter().sum()
}

#[test]
fn deref_impls() {
    same_as_rust!([1, 3], |label: u32| {
        let (mut own, outer) =
            (Labelled { label, values: [1, 2, 3] }, Outer(Grid { cells: [label; 6] }));
        own[0] += 10;
        own.reverse();
        [
            total(&own),
            own.len() as u32,
            own[0],
            (*own)[0],
            outer.cells[1],
            outer.corner(),
            outer[(1, 1)],
        ]
    });
}

#[derive(Clone, Copy, Debug, Eq, DeviceType)]
struct ByLastDigit(u32);

#[device]
impl PartialEq for ByLastDigit {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

#[device]
impl PartialOrd for ByLastDigit {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[device]
impl Ord for ByLastDigit {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.0 % 10).cmp(&(other.0 % 10))
    }
}

#[device]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, DeviceType)]
enum Rank {
    High = 7,
    Low = 2,
}

#[device]
fn median<T: Ord + Clone>(a: &T, b: &T, c: &T) -> T {
    let (low, high) = if a.cmp(b).is_le() { (a, b) } else { (b, a) };
    cmp::max(low.clone(), high.clone().min(c.clone()))
}

#[device]
fn is_before<T: PartialOrd + ?Sized>(a: &T, b: &T) -> bool {
    a < b
}

#[test]
fn orders() {
    same_as_rust!(pairs(&[3, 13, 25]), |[a, b]: [u32; 2]| {
        let mut own = [ByLastDigit(a), ByLastDigit(14), ByLastDigit(b)];
        let middle = median(&own[0], &own[1], &own[2]).0;
        own.sort();
        let (rank, found) =
            (if a < b { Rank::High } else { Rank::Low }, own.binary_search(&ByLastDigit(4)));
        [
            middle,
            own[0].0 + 100 * own[2].0,
            own.iter().max().unwrap().0 + 100 * found.unwrap_or(9) as u32,
            median(&(a, Some(1)), &(b, None), &(13, Some(0))).0,
            rank.max(Rank::Low) as u32 + 10 * (rank < Rank::High) as u32,
            [a, b][..1].cmp(&[b, a]) as u32,
            is_before(&[a, b][..], &[b][..]) as u32 + 2 * own[0].lt(&own[1]) as u32,
        ]
    });
}

#[derive(Copy, DeviceType)]
struct Generation(u32);

#[device]
impl Clone for Generation {
    fn clone(&self) -> Self {
        Self(self.0 + 1)
    }
}

#[device]
#[derive(Clone, DeviceType)]
struct Family {
    members: [Generation; 2],
    heir: Option<Generation>,
}

#[test]
#[expect(clippy::clone_on_copy, reason = "it is what is tested")]
fn a_hand_written_clone_runs() {
    same_as_rust!([1, 5], |x: u32| {
        let family =
            Family { members: [Generation(x); 2], heir: (x > 1).then_some(Generation(9)) }.clone();
        let borrowed = &Generation(x);
        let same = Clone::clone(&borrowed);
        [Generation(x).clone().0, same.0, family.members[1].0, family.heir.map_or(0, |heir| heir.0)]
    });
}

#[derive(Copy, DeviceType)]
struct OnHost(u32);

#[expect(clippy::non_canonical_clone_impl, reason = "it is what is tested")]
impl Clone for OnHost {
    fn clone(&self) -> Self {
        Self(self.0 + 1)
    }
}

#[derive(Clone, Copy, DeviceType)]
struct Namesakes(u32);

impl Namesakes {
    fn clone(&self) -> Self {
        Self(100)
    }

    fn mul(self, _: Self) -> Self {
        Self(100)
    }
}

#[device]
impl Mul for Namesakes {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self(self.0 * other.0)
    }
}

#[test]
fn host_code_behind_stds_names_is_refused() {
    assert_mentions(&refusal(kernel!(|| _ = OnHost(1).clone())), &["OnHost", "does not just copy"]);
    assert_mentions(
        &refusal(kernel!(|| _ = [OnHost(1)].iter().cloned().last())),
        &["does not just copy"],
    );
    assert_mentions(
        &refusal(kernel!(|| _ = Namesakes(1).clone())),
        &["a method `clone` of its own"],
    );
    assert_mentions(
        &refusal(kernel!(|| _ = Namesakes(1).mul(Namesakes(2)))),
        &["a method `mul` of its own"],
    );
}

#[device]
#[derive(Clone, Copy, Default, DeviceType)]
struct Money(i32);

#[device]
impl Add for Money {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.add(other.0))
    }
}

#[device]
impl Add<&Money> for &Money {
    type Output = Money;

    fn add(self, other: &Money) -> Money {
        (*self).add(*other).add(Money(1000))
    }
}

#[device]
impl AddAssign for Money {
    fn add_assign(&mut self, other: Self) {
        self.0.add_assign(other.0);
    }
}

#[device]
impl Sum for Money {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::default(), Add::add)
    }
}

#[device]
fn square_negated<T: Mul<Output = T> + Neg<Output = T> + Copy>(value: T) -> T {
    value.mul(value).neg()
}

#[device]
fn doubled(value: i32) -> i32 {
    2 * value
}

#[device]
fn apply_each(value: i32) -> [i32; 3] {
    fn apply(f: impl Fn(i32) -> i32, value: i32) -> i32 {
        f(value)
    }
    let own = doubled;
    [apply(doubled, value), apply(i32::abs, value), own(value)]
}

#[test]
fn operators_and_functions_by_name() {
    same_as_rust!([-3, 4], |x: i32| {
        let mut money = Money(x);
        money.add_assign((&money).add(&money));
        let total: Money = [money, Money(1)].into_iter().sum();
        let taken = std::mem::take(&mut money);
        [[total.0, taken.0 + money.0, square_negated(x) + Mul::mul(x, 2)], apply_each(x)]
    });
}

#[test]
#[expect(clippy::op_ref, reason = "it is what is tested")]
fn wrapping() {
    same_as_rust!(pairs(&[i32::MIN, -1, 7, i32::MAX]), |[a, b]: [i32; 2]| {
        let (mut a, b) = (Wrapping(a), Wrapping(b));
        let all = [a + b, a * &b, a / b, a % b, -a ^ !b, a << 35, a >> 3];
        a -= b;
        (all.map(|it| it.0).iter().fold(0, |hash: i32, &it| hash.rotate_left(5) ^ it) ^ a.0) as i64
            + (a < b) as i64
    });
}

#[derive(Clone, Copy, DeviceType)]
struct Code(u32);

#[device]
impl From<u8> for Code {
    fn from(code: u8) -> Self {
        Self(u32::from(code) + 400)
    }
}

#[device]
fn checked(value: u32) -> Result<u32, Code> {
    Ok(if value > 2 { Err(4u8) } else { Ok(value) }? + 1)
}

#[test]
fn a_question_mark_converts_its_error() {
    same_as_rust!([1, 5], |x: u32| checked(x).unwrap_or_else(|code| code.0));
}

#[device]
fn twice(f: &mut (impl FnOnce() -> u32 + Copy)) -> u32 {
    let g = f;
    10 * (*g)() + (*g)()
}

#[test]
fn a_closure_that_is_known_only_as_fn_once_is_copied_for_each_call() {
    same_as_rust!([1], |mut count: u32| {
        twice(&mut move || {
            count += 1;
            count
        })
    });
}

#[device]
trait Base: PartialEq<u32> {
    fn base(&self) -> u32 {
        1
    }
}

#[device]
impl Base for u32 {}

#[device]
fn through<B: Base + ?Sized>(base: &B) -> u32 {
    base.base()
}

#[test]
fn a_device_trait_can_still_be_dyn_on_the_host() {
    assert_eq!(through::<dyn Base>(&5), 1);
    same_as_rust!([3], |x: u32| through(&x));
}
