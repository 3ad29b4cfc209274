//! `#[device]` functions, impls, operators and traits.

use std::ops::{Add, AddAssign, Mul, Neg};

use syclone::prelude::*;
use syclone_test_helpers::{self as other, Area, horner};

use crate::support::on_each_device;

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
struct Vector<T> {
    x: T,
    y: T,
}

#[device]
impl<T: Scalar> Vector<T> {
    const fn new(x: T, y: T) -> Self {
        Self { x, y }
    }

    fn min(self, other: Self) -> Self {
        Self::new(self.x.min(other.x), self.y.min(other.y))
    }

    fn scale(&mut self, factor: T) -> T {
        self.x *= factor;
        self.y *= factor;
        self.x
    }

    fn with(&self, f: impl Fn(T) -> T) -> Self {
        Self::new(f(self.x), f(self.y))
    }
}

#[device]
impl<T: Scalar> Add for Vector<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self::Output {
        Self::new(self.x + other.x, self.y + other.y)
    }
}

#[device]
impl<T: Scalar> AddAssign for Vector<T> {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

#[device]
impl Mul<Vector<f32>> for f32 {
    type Output = Vector<f32>;

    fn mul(self, mut vector: Vector<f32>) -> Vector<f32> {
        vector.scale(self);
        vector
    }
}

#[device]
impl<T: Float> Neg for Vector<T> {
    type Output = Self;

    fn neg(self) -> Self {
        self.with(|v| -v)
    }
}

#[device]
impl From<f32> for Vector<f32> {
    fn from(value: f32) -> Self {
        Self::new(value, value)
    }
}

#[device]
impl Area for Vector<f32> {
    fn area(&self) -> f32 {
        (self.x * self.y).abs()
    }
}

#[device]
impl Area for Vector<u8> {
    fn area(&self) -> f32 {
        f32::from(self.x)
    }

    fn doubled(&self) -> f32 {
        -1.0
    }
}

#[device]
fn measure<A: Area>(thing: A) -> f32 {
    thing.doubled() + A::area(&thing)
}

#[test]
fn methods_operators_and_traits_resolve_as_in_rust() {
    same_as_rust!([Vector::new(1.5f32, -2.0), Vector::new(0.0, 7.0)], |v: Vector<f32>| {
        let mut sum = 2.0 * v + -v.min(Vector::from(1.0));
        sum += 0.5f32.into();
        let x = sum.scale(3.0);
        [
            x,
            sum.y,
            measure(v),
            measure(Vector::new(v.y as u8, 0)),
            v.doubled(),
            horner(&[2.0, 0.0, 1.0], v.x),
            other::horner::<f32, 1>(&[4.0], x),
        ]
    });
}

#[device]
fn halved(value: u32) -> Option<u32> {
    value.is_multiple_of(2).then_some(value / 2)
}

#[device]
fn quartered(value: u32) -> Option<u32> {
    halved(halved(value)?)
}

#[device]
fn order(low: &mut u32, high: &mut u32) {
    if *low > *high {
        (*low, *high) = (*high, *low);
    }
}

#[device]
fn total(values: &[u32]) -> u32 {
    let mut sum = 0;
    for value in values {
        sum += value;
    }
    sum + values[values.len() - 1]
}

#[device]
fn constant<const N: u32>() -> u32 {
    N * 2
}

#[test]
fn parameters_may_be_references_and_results_optional() {
    same_as_rust!([0u32, 2, 3, 8, 20], |n: u32| {
        let mut pair = (n, 5);
        order(&mut pair.0, &mut pair.1);
        [
            quartered(n).unwrap_or(99),
            pair.0,
            pair.1,
            total(&[n, 1, 2]),
            constant::<3>() + constant::<4>(),
        ]
    });
}

#[test]
fn a_borrowed_element_is_written_back_when_the_call_returns() {
    on_each_device(|queue| {
        let vectors = Buffer::from_vec(vec![Vector::new(1.0f32, 2.0)]);
        let (numbers, copies) = (Buffer::from_vec(vec![9u32, 4, 0]), Buffer::<u32>::zeros(3));
        queue.single_task(kernel!(|| {
            vectors[0].y = vectors[0].scale(2.0) + vectors[0].y;
            vectors[0] += Vector::new(0.5, 0.5);
            numbers[2] = (order(&mut numbers[0], &mut numbers[1]), numbers[0]).1;
            copies[0] = other::relay(numbers, copies, 1);
        }))?;
        assert_eq!(vectors.to_vec()?, [Vector::new(2.5, 6.5)]);
        assert_eq!([numbers.to_vec()?, copies.to_vec()?], [[4, 9, 4], [10, 10, 0]]);
        Ok(())
    });
}

macro_rules! adder {
    ($name:ident, $amount:expr) => {
        #[device]
        fn $name(value: u32) -> u32 {
            value + $amount * 2
        }
    };
}

adder!(plus_six, 1 + 2);

#[test]
fn macro_rules_keeps_namesakes_apart() {
    macro_rules! with_own_t {
        (|$x:ident| $($body:tt)*) => {
            kernel!(|$x: u32| {
                let t = 1000;
                let inner = { $($body)* };
                t + inner
            })
        };
    }
    on_each_device(|queue| {
        let t = 20;
        let captured = with_own_t!(|x| x + t);
        let local = with_own_t!(|t| plus_six(t));
        assert_eq!(
            crate::oracle::map(queue, &[1], &kernel!(|x| [captured.call(x), local.call(x)]))?,
            [[1021, 1007]]
        );
        Ok(())
    });
}

#[device]
impl<T: Scalar> Vector<T> {
    fn map<U: Scalar>(self, f: impl Fn(T) -> U) -> Vector<U> {
        Vector::new(f(self.x), f(self.y))
    }
}

#[device]
trait Geometry {
    fn len(&self) -> f32;
}

#[device]
impl Geometry for [f32; 2] {
    fn len(&self) -> f32 {
        self.iter().map(|part| part * part).sum::<f32>().sqrt()
    }
}

#[test]
fn a_users_method_can_take_a_closure_or_have_a_built_in_name() {
    same_as_rust!([3.0f32, -1.5], |x: f32| {
        let mut calls = 0.0;
        let vector =
            Vector::new(x, 4.0).with(|part| part.abs() + x).map(|part| part.floor() as i32);
        let wanted = [x, 2.0].into_iter().filter(|part| *part > x).count();
        [x, 1.0].iter().for_each(|_| calls += 1.0);
        [vector.x as f32, vector.y as f32, [x, 4.0].len(), wanted as f32, calls]
    });
}

#[device]
fn smoothed(x: f32) -> f32 {
    const EDGE: f32 = 3.0;
    fn cubic(t: f32) -> f32 {
        t * t * (EDGE - 2.0 * t)
    }
    cubic(x.clamp(0.0, 1.0))
}

#[test]
#[expect(non_snake_case, reason = "a capture can look like an item")]
fn a_body_can_define_functions_and_types() {
    let N = 2.0;
    same_as_rust!([0.25f32, 7.0], |x: f32| {
        #[derive(Clone, Copy, DeviceType)]
        struct Span(f32, f32);

        fn width(span: Span) -> f32 {
            span.1 - span.0
        }

        width(Span(smoothed(x), x * N))
    });
}
