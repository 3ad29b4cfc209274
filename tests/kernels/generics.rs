//! Generic device code whose bounds are std's operator traits.

use std::ops::{Add, Mul};

use syclone::prelude::*;

use crate::support::on_each_device;

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, DeviceType)]
struct Dual<T> {
    value: T,
    slope: T,
}

#[device]
impl<T: DeviceType + Add<Output = T>> Add for Dual<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { value: self.value + other.value, slope: self.slope + other.slope }
    }
}

#[device]
impl<T> Mul for Dual<T>
where
    T: DeviceType + Add<Output = T> + Mul<Output = T>,
{
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let slope = self.value * other.slope + self.slope * other.value;
        Self { value: self.value * other.value, slope }
    }
}

#[device]
impl<T: DeviceType + From<f32> + Default> From<f32> for Dual<T> {
    fn from(value: f32) -> Self {
        Self { value: T::from(value), slope: T::default() }
    }
}

#[device]
impl<T: Copy + PartialOrd + Into<f64>> Dual<T> {
    fn larger_part(self) -> f64 {
        (if self.value > self.slope { self.value } else { self.slope }).into()
    }
}

#[device]
fn horner<T: Copy + Add<Output = T> + Mul<Output = T> + From<f32>>(x: T) -> T {
    (x * T::from(3.0) + T::from(2.0)) * x
}

#[test]
fn a_bound_on_an_operator_serves_numbers_and_structs() {
    same_as_rust!([0.5, -2.0], |x: f32| {
        let dual = horner(Dual { value: x, slope: 1.0 });
        [horner(x), dual.value, dual.slope, dual.larger_part() as f32]
    });
}

#[device]
trait Ring: Element + Add<Output = Self> + Mul<Output = Self> {
    fn squared(self) -> Self {
        self * self
    }
}

#[device]
impl<T: Element + Add<Output = T> + Mul<Output = T>> Ring for T {}

fn square_and_add<T: Ring>(queue: &Queue, value: T) -> Result<T, syclone::Error> {
    let out = Buffer::from_vec(vec![value]);
    queue.single_task(kernel!(|| out[0] = out[0].squared() + value))?;
    Ok(out.to_vec()?[0])
}

#[test]
fn a_device_trait_gives_a_generic_kernel_its_supertraits() {
    on_each_device(|queue| {
        assert_eq!(square_and_add(queue, 3)?, 12);
        let dual = square_and_add(queue, Dual { value: 3u8, slope: 1 })?;
        assert_eq!(dual, Dual { value: 12, slope: 7 });
        Ok(())
    });
}

#[device]
trait Source {
    type Number: Copy + Add<Output = Self::Number>;

    fn number(&self) -> Self::Number;

    fn doubled(&self) -> Self::Number {
        self.number() + self.number()
    }
}

#[device]
impl Source for f32 {
    type Number = Dual<f32>;

    fn number(&self) -> Dual<f32> {
        Dual { value: *self, slope: 0.0 }
    }
}

#[device]
fn is_zero<S: Source<Number: PartialEq>>(source: S) -> bool {
    source.doubled() == source.number()
}

#[device]
fn slope(dual: impl Into<Dual<f32>>) -> f32 {
    dual.into().slope
}

#[device]
fn next_if_small(x: impl Add<u8, Output = u8> + PartialOrd<u8> + Copy, or: impl Into<u64>) -> u64 {
    if x < 2 { (x + 1).into() } else { or.into() }
}

#[test]
fn bounds_serve_in_impl_trait_and_on_associated_types() {
    same_as_rust!([0u8, 3], |x: u8| {
        let value = f32::from(x);
        let slopes = slope(value) + slope(Dual { value, slope: value + 4.0 });
        [next_if_small(x, 7u32), is_zero(value).into(), slopes as u64]
    });
}

#[device]
fn rises<T: PartialOrd>(items: &[T]) -> bool {
    items.windows(2).all(|pair| pair[0] < pair[1])
}

#[test]
fn elements_that_need_not_be_copy_compare() {
    same_as_rust!([[1, 2, 3], [1, 3, 3]], |items: [u32; 3]| rises(&items));
}
