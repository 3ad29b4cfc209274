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

    fn doubled(&self) -> f32 {
        self.0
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
        let method = queue.single_task(kernel!(|| out[0] = square.area()));
        assert_mentions(
            &failure(method, Unsupported),
            &[&hides("area"), &line_of!("= square.area()")],
        );
        let default = queue.single_task(kernel!(|| out[0] = square.doubled()));
        assert_mentions(&failure(default, Unsupported), &[&hides("doubled")]);
        let path = queue.single_task(kernel!(|| out[0] = Square::area(&square)));
        assert_mentions(&failure(path, Unsupported), &[&hides("area")]);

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

mod plain {
    pub trait Float {
        fn abs(self) -> Self;
    }

    impl Float for f32 {
        fn abs(self) -> Self {
            self
        }
    }

    pub trait Length {
        fn len(&self) -> f32;
    }

    impl Length for [f32; 2] {
        fn len(&self) -> f32 {
            self[0].hypot(self[1])
        }
    }
}

#[device]
trait Step {
    fn next_up(self) -> Self;
}

#[device]
impl Step for f32 {
    fn next_up(self) -> Self {
        self + 1.0
    }
}

#[test]
fn host_code_does_not_pass_for_a_built_in_nor_std_for_device_code() {
    use plain::Length;
    let out = Buffer::<f32>::zeros(1);
    assert_mentions(&refusal(kernel!(|| out[0] = plain::Float::abs(out[0]))), &["is host code"]);
    assert_mentions(&refusal(kernel!(|| out[0] = [3.0, out[0]].len())), &["is host code"]);
    assert_mentions(
        &refusal(kernel!(|| out[0] = out[0].next_up())),
        &["hides the `#[device]` one"],
    );
    assert_eq!(Step::next_up(1.0), 2.0);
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
