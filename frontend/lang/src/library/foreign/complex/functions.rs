//! Complex arithmetic. Each function rounds in the steps that num-complex's does, so it gives the
//! same bits wherever the real functions do.

use num_complex::Complex;
use syclone_macros::device;

use crate::Float;

#[device]
pub(super) fn new<T: Float>(re: T, im: T) -> Complex<T> {
    Complex { re, im }
}

#[device]
pub(super) fn real<T: Float>(re: T) -> Complex<T> {
    new(re, T::ZERO)
}

#[device]
pub(super) fn zero<T: Float>() -> Complex<T> {
    real(T::ZERO)
}

#[device]
pub(super) fn i<T: Float>() -> Complex<T> {
    new(T::ZERO, T::ONE)
}

#[device]
pub(super) fn eq<T: Float>(a: Complex<T>, b: Complex<T>) -> bool {
    a.re == b.re && a.im == b.im
}

#[device]
pub(super) fn neg<T: Float>(z: Complex<T>) -> Complex<T> {
    new(-z.re, -z.im)
}

#[device]
pub(super) fn conj<T: Float>(z: Complex<T>) -> Complex<T> {
    new(z.re, -z.im)
}

#[device]
pub(super) fn add<T: Float>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    new(a.re + b.re, a.im + b.im)
}

#[device]
pub(super) fn sub<T: Float>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    new(a.re - b.re, a.im - b.im)
}

#[device]
pub(super) fn mul<T: Float>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    new(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)
}

#[device]
pub(super) fn div<T: Float>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    unscale(new(a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im), norm_sqr(b))
}

#[device]
pub(super) fn add_real<T: Float>(z: Complex<T>, x: T) -> Complex<T> {
    new(z.re + x, z.im)
}

#[device]
pub(super) fn sub_real<T: Float>(z: Complex<T>, x: T) -> Complex<T> {
    new(z.re - x, z.im)
}

#[device]
pub(super) fn scale<T: Float>(z: Complex<T>, x: T) -> Complex<T> {
    new(z.re * x, z.im * x)
}

#[device]
pub(super) fn unscale<T: Float>(z: Complex<T>, x: T) -> Complex<T> {
    new(z.re / x, z.im / x)
}

#[device]
pub(super) fn real_add<T: Float>(x: T, z: Complex<T>) -> Complex<T> {
    add_real(z, x)
}

#[device]
pub(super) fn real_sub<T: Float>(x: T, z: Complex<T>) -> Complex<T> {
    sub(real(x), z)
}

#[device]
pub(super) fn real_mul<T: Float>(x: T, z: Complex<T>) -> Complex<T> {
    scale(z, x)
}

#[device]
pub(super) fn real_div<T: Float>(x: T, z: Complex<T>) -> Complex<T> {
    let quotient = unscale(scale(z, x), norm_sqr(z));
    new(quotient.re, T::ZERO - quotient.im)
}

#[device]
pub(super) fn norm_sqr<T: Float>(z: Complex<T>) -> T {
    z.re * z.re + z.im * z.im
}

#[device]
pub(super) fn norm<T: Float>(z: Complex<T>) -> T {
    z.re.hypot(z.im)
}

#[device]
pub(super) fn l1_norm<T: Float>(z: Complex<T>) -> T {
    z.re.abs() + z.im.abs()
}

#[device]
pub(super) fn arg<T: Float>(z: Complex<T>) -> T {
    z.im.atan2(z.re)
}

#[device]
pub(super) fn inv<T: Float>(z: Complex<T>) -> Complex<T> {
    unscale(conj(z), norm_sqr(z))
}

#[device]
pub(super) fn to_polar<T: Float>(z: Complex<T>) -> (T, T) {
    (norm(z), arg(z))
}

#[device]
pub(super) fn cis<T: Float>(angle: T) -> Complex<T> {
    let (sin, cos) = angle.sin_cos();
    new(cos, sin)
}

#[device]
pub(super) fn from_polar<T: Float>(radius: T, angle: T) -> Complex<T> {
    scale(cis(angle), radius)
}

#[device]
pub(super) fn powu<T: Float>(mut square: Complex<T>, mut exponent: u32) -> Complex<T> {
    // Starting from one would turn an infinite part into NaN.
    let mut product = None;
    while exponent > 0 {
        if exponent & 1 == 1 {
            product = Some(product.map_or(square, |product| mul(product, square)));
        }
        (square, exponent) = (mul(square, square), exponent >> 1);
    }
    product.unwrap_or(real(T::ONE))
}

#[device]
pub(super) fn powi<T: Float>(z: Complex<T>, exponent: i32) -> Complex<T> {
    powu(if exponent < 0 { inv(z) } else { z }, exponent.unsigned_abs())
}

#[device]
pub(super) fn powf<T: Float>(z: Complex<T>, exponent: T) -> Complex<T> {
    if exponent == T::ZERO {
        return real(T::ONE);
    }
    from_polar(norm(z).powf(exponent), arg(z) * exponent)
}

#[device]
pub(super) fn powc<T: Float>(z: Complex<T>, exponent: Complex<T>) -> Complex<T> {
    if eq(exponent, zero()) { real(T::ONE) } else { exp(mul(exponent, ln(z))) }
}

/// It is exact on the axes.
#[device]
pub(super) fn sqrt<T: Float>(z: Complex<T>) -> Complex<T> {
    let two = T::ONE + T::ONE;
    if z.im == T::ZERO {
        let root = z.re.abs().sqrt();
        if z.re.is_sign_positive() { new(root, z.im) } else { new(T::ZERO, root.copysign(z.im)) }
    } else if z.re == T::ZERO {
        let root = (z.im.abs() / two).sqrt();
        new(root, root.copysign(z.im))
    } else {
        from_polar(norm(z).sqrt(), arg(z) / two)
    }
}

#[device]
pub(super) fn exp<T: Float>(z: Complex<T>) -> Complex<T> {
    if !z.im.is_finite() && z.re.is_infinite() {
        if z.re < T::ZERO { zero() } else { new(z.re, T::NAN) }
    } else if z.im == T::ZERO && (z.re.is_nan() || z.re == T::INFINITY) {
        z
    } else {
        from_polar(z.re.exp(), z.im)
    }
}

#[device]
pub(super) fn ln<T: Float>(z: Complex<T>) -> Complex<T> {
    new(norm(z).ln(), arg(z))
}

#[device]
pub(super) fn sin<T: Float>(z: Complex<T>) -> Complex<T> {
    let turn = cis(z.re);
    new(turn.im * z.im.cosh(), turn.re * z.im.sinh())
}

#[device]
pub(super) fn cos<T: Float>(z: Complex<T>) -> Complex<T> {
    let turn = cis(z.re);
    new(turn.re * z.im.cosh(), -turn.im * z.im.sinh())
}

#[device]
pub(super) fn sinh<T: Float>(z: Complex<T>) -> Complex<T> {
    let turn = cis(z.im);
    new(z.re.sinh() * turn.re, z.re.cosh() * turn.im)
}

#[device]
pub(super) fn cosh<T: Float>(z: Complex<T>) -> Complex<T> {
    let turn = cis(z.im);
    new(z.re.cosh() * turn.re, z.re.sinh() * turn.im)
}

#[device]
pub(super) fn is_nan<T: Float>(z: Complex<T>) -> bool {
    z.re.is_nan() || z.im.is_nan()
}

#[device]
pub(super) fn is_finite<T: Float>(z: Complex<T>) -> bool {
    z.re.is_finite() && z.im.is_finite()
}

#[device]
pub(super) fn is_infinite<T: Float>(z: Complex<T>) -> bool {
    !is_nan(z) && !is_finite(z)
}
