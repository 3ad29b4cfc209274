//! The inverse trigonometric functions.

use syclone_macros::device;

use super::Real;

/// `turns * π/2 + angle`.
#[device]
fn after_quarter_turns<T: Real>(turns: T, angle: T) -> T {
    turns.mul_add(T::HALF_PI.high, turns.mul_add(T::HALF_PI.low, angle))
}

/// `asin(|x|)` up to one half, and beyond that `acos(|x|)`, which is `2 asin(√((1 - |x|) / 2))`.
#[device]
fn lesser_arc<T: Real>(x: T) -> T {
    let rest = x.abs().mul_add(-T::HALF, T::HALF);
    let root = rest.sqrt();
    let (factor, square) = if x.abs() > T::HALF { (root + root, rest) } else { (x.abs(), x * x) };
    (factor * square).mul_add(square.asin_series(), factor)
}

#[device]
pub(super) fn asin<T: Real>(x: T) -> T {
    let arc = lesser_arc(x);
    let angle = if x.abs() > T::HALF { after_quarter_turns(T::ONE, -arc) } else { arc };
    angle.copysign(x)
}

#[device]
pub(super) fn acos<T: Real>(x: T) -> T {
    let arc = lesser_arc(x).copysign(x);
    let (turns, angle) =
        if x.abs() > T::HALF { (T::ONE - T::ONE.copysign(x), arc) } else { (T::ONE, -arc) };
    after_quarter_turns(turns, angle)
}

#[device]
fn atan_up_to_one<T: Real>(x: T) -> T {
    let square = x * x;
    (x * square).mul_add(square.atan_series(), x)
}

#[device]
pub(super) fn atan<T: Real>(x: T) -> T {
    let inverse = -T::ONE / x.abs();
    let (turns, slope) = if x.abs() > T::ONE { (T::ONE, inverse) } else { (T::ZERO, x.abs()) };
    after_quarter_turns(turns, atan_up_to_one(slope)).copysign(x)
}

#[device]
pub(super) fn atan2<T: Real>(y: T, x: T) -> T {
    let is_steep = y.abs() > x.abs();
    let (small, large) = if is_steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    let quotient = small / large;
    // Two zeros lie on the axis, and two infinities on the diagonal.
    let slope = if small == large { T::cast((large > T::ZERO) as i32) } else { quotient };
    let arc = atan_up_to_one(slope).copysign(x);
    let (turns, angle) = if is_steep { (T::ONE, -arc) } else { (T::ONE - T::ONE.copysign(x), arc) };
    after_quarter_turns(turns, angle).copysign(y)
}
