//! A name in a kernel means what it does in Rust, or the kernel is refused.

use syclone::ErrorKind::Unsupported;
use syclone::prelude::*;
use syclone_test_helpers::Area;

use crate::oracle::{assert_mentions, failure, refusal};
use crate::support::on_each_device;

#[device]
fn plus_six(value: u32) -> u32 {
    value + 6
}

#[derive(Clone, Copy, DeviceType)]
struct Square(f32);

impl Square {
    fn area(&self) -> f32 {
        -self.0
    }
}

#[device]
impl Area for Square {
    fn area(&self) -> f32 {
        self.0 * self.0
    }
}

#[test]
fn a_plain_function_that_hides_a_device_one_is_an_error() {
    on_each_device(|queue| {
        let (out, square) = (Buffer::<f32>::zeros(1), Square(3.0));
        let hides =
            |name| format!("a plain function or method named `{name}` hides the `#[device]` one");
        let path = queue.single_task(kernel!(|| out[0] = Square::area(&square)));
        assert_mentions(
            &failure(path, Unsupported),
            &[&hides("area"), &line_of!("= Square::area(")],
        );

        fn plus_six(value: u32) -> u32 {
            value
        }
        let function = queue.single_task(kernel!(|| out[0] = plus_six(1) as f32));
        failure(function, Unsupported);
        assert_eq!(self::plus_six(1), 7);

        queue.single_task(kernel!(|| out[0] = Area::area(&square)))?;
        assert_eq!(out.to_vec()?, [9.0]);
        Ok(())
    });
}

#[derive(Clone, Copy, DeviceType)]
struct Strip(f32);

#[device]
impl Area for Strip {
    fn area(&self) -> f32 {
        self.0
    }
}

#[test]
fn a_method_can_be_called_from_another_crates_macro() {
    on_each_device(|queue| {
        let (out, strip) = (Buffer::<f32>::zeros(1), Strip(3.0));
        queue.single_task(syclone_test_helpers::measure!(out, strip))?;
        assert_eq!(out.to_vec()?, [6.0]);
        Ok(())
    });
}

mod plain {
    pub trait Float {
        fn abs(self) -> Self;
    }

    impl Float for f32 {
        fn abs(self) -> Self {
            self
        }
    }
}

#[test]
fn host_code_does_not_pass_for_a_built_in() {
    let out = Buffer::<f32>::zeros(1);
    assert_mentions(&refusal(kernel!(|| out[0] = plain::Float::abs(out[0]))), &["is host code"]);
}

/// std has each of these names, but not on this type.
#[device]
trait Missing: Sized {
    fn div_ceil(self, by: Self) -> Self;

    fn is_power_of_two(self) -> bool {
        true
    }
}

#[device]
impl Missing for i32 {
    fn div_ceil(self, by: Self) -> Self {
        -(-self).div_euclid(by)
    }
}

#[device]
trait Magnitude {
    fn abs(self) -> u32;
}

#[device]
impl<T: Scalar> Magnitude for T {
    fn abs(self) -> u32 {
        u32::cast(self) ^ 100
    }
}

#[device]
fn magnitude(value: impl Scalar) -> u32 {
    value.abs()
}

#[test]
#[expect(unstable_name_collisions, reason = "std has an unstable `i32::div_ceil`")]
fn a_number_has_only_the_built_ins_that_it_has_in_rust() {
    same_as_rust!([-7, 7, 8], |n: i32| {
        [
            n.div_ceil(2),
            n.is_power_of_two() as i32,
            n.abs(),
            (n as u8).abs() as i32,
            magnitude(n) as i32,
        ]
    });
}

#[device]
trait Vector {
    fn len(&self) -> i32;

    fn reverse(&mut self);

    #[deprecated]
    fn squared(&self) -> i32 {
        self.len() * self.len()
    }
}

#[device]
impl Vector for [i32; 2] {
    fn len(&self) -> i32 {
        self[0].abs() + self[1].abs()
    }

    fn reverse(&mut self) {
        *self = [-self[0], -self[1]];
    }
}

#[test]
#[expect(deprecated, reason = "a kernel is warned of it")]
fn a_device_trait_for_an_array_wins_over_the_methods_of_slices() {
    same_as_rust!([-3, 4], |n: i32| {
        let (mut vector, mut other) = ([n, 2], [n, 2, 3]);
        vector.reverse();
        other.reverse();
        [vector[0], vector.len(), vector.squared(), other[0], other.len() as i32]
    });
}

#[test]
fn a_built_in_can_be_called_through_its_trait() {
    same_as_rust!([-3, 4], |n: i32| {
        [
            Ord::min(n, 1),
            Int::wrapping_add(n, 1),
            Scalar::rem_euclid(n, 3),
            Float::abs(n as f32) as i32,
        ]
    });
}

#[derive(Clone, Copy, DeviceType)]
enum Turn<T> {
    Left(T),
    Right(T),
    Stay,
    Stop,
}

#[derive(Clone, Copy, PartialEq, DeviceType)]
struct Point(i32, i32);

#[test]
#[expect(non_upper_case_globals, reason = "it looks like a variant")]
fn a_pattern_finds_what_was_imported_under_its_name() {
    use Turn::{Left as Right, Right as Left, Stay as Stop};
    const Origin: Point = Point(0, 0);
    same_as_rust!([0, 1, 2, 3], |n: i32| {
        let turn = [Turn::Left(n), Turn::Right(n), Turn::Stay, Turn::Stop][n as usize];
        let class = match turn {
            Left(by) => 10 + by,
            Right(by) => 20 + by,
            Stop => 30,
            _ => 40,
        };
        let nested =
            if let (0, .., Some([_, Right(by) | Left(by @ 5..)])) = &(0, 1, Some([turn; 2])) {
                *by
            } else {
                -1
            };
        [class, nested, matches!(Point(n, 0), Origin) as i32]
    });
}

#[test]
#[expect(non_upper_case_globals, reason = "it must have the variable's name")]
fn an_item_hides_a_variable_outside_its_block() {
    same_as_rust!([1], |value: u32| {
        let inner = {
            const value: u32 = 50;
            value
        };
        [value, inner]
    });
}

#[device]
trait Real {
    fn cbrt(self) -> Self;

    fn total_cmp(self, other: &Self) -> i8;
}

#[device]
impl Real for f64 {
    fn cbrt(self) -> Self {
        f64::cbrt(self) + 1.0
    }

    fn total_cmp(self, _: &Self) -> i8 {
        7
    }
}

#[test]
fn a_device_trait_for_a_number_ranks_against_its_own_methods_as_in_rust() {
    same_as_rust!([8.0], |x: f64| [x.cbrt(), Real::cbrt(x), x.total_cmp(&x).into()]);
}
