//! The constants and polynomials of each format.
//!
//! Each polynomial minimises the greatest relative error of the function that it serves, over the
//! interval that it names. The fit is Lawson's reweighted least squares on 300 Chebyshev nodes, against
//! values of 240 bits from mpmath. Coefficients were rounded one at a time from the constant term up,
//! and the rest fitted again after each. They are listed in that order.
#![expect(clippy::approx_constant, reason = "a rounded constant stands beside its remainder")]

use syclone_macros::device;

use super::pair::Pair;
use crate::Float;

/// The numbers that depend on a float's precision.
#[device]
pub(crate) trait Coefficients: Float {
    /// `ln(2)`.
    const LN_2: Pair<Self>;
    /// `1 / ln(2)`.
    const LOG2_E: Self;
    /// `1 / ln(10)`.
    const LOG10_E: Pair<Self>;
    /// `1 / 3`.
    const THIRD: Pair<Self>;
    /// `π / 2`.
    const HALF_PI: Pair<Self>;
    /// What `HALF_PI` leaves of `π / 2`.
    const HALF_PI_REST: Self;
    /// `2 / π`.
    const TWO_OVER_PI: Self;
    /// `√½`.
    const SQRT_HALF: Self;
    /// Up to this magnitude, `exp` gives a normal number.
    const EXP_IS_NORMAL: Self;
    /// From here on, three floats of `π / 2` are too few to reduce an angle.
    const HUGE_ANGLE: Self;
    /// From here on, `erf` rounds to one.
    const ERF_IS_ONE: Self;

    /// `(e^x - 1 - x) / x²`, for `|x| <= ln(2) / 2`.
    fn exp_series(self) -> Self;

    /// `(ln(1 + x) - x) / x²`, for `1 + x` in `[√½, √2]`.
    fn ln_series(self) -> Self;

    /// `(atanh(s) - s - s³/3) / s⁵` of `s²`, for `|s| <= 3 - 2√2`.
    fn atanh_series(self) -> Self;

    /// `(sin(s) - s) / s³` of `s²`, for `|s| <= 0.8`.
    fn sin_series(self) -> Self;

    /// `(cos(s) - 1) / s²` of `s²`, for `|s| <= 0.8`.
    fn cos_series(self) -> Self;

    /// `(asin(s) - s) / s³` of `s²`, for `|s| <= 1/2`.
    fn asin_series(self) -> Self;

    /// `(atan(s) - s) / s³` of `s²`, for `|s| <= 1`.
    fn atan_series(self) -> Self;

    /// `1 / cbrt(x)` to 1%, for `x` in `[1, 8]`.
    fn inverse_cbrt_estimate(self) -> Self;

    /// `erf(s) / s - 1` of `s²`, for `|s| <= 1`.
    fn erf_series(self) -> Self;

    /// `ln(1 - erf(1 + x))`, for `1 + x` in `[1, ERF_IS_ONE]`.
    fn erf_tail(self) -> Self;
}

/// A long polynomial is summed as its even and odd halves, which do not wait for each other.
#[device]
fn polynomial<T: Float, const N: usize>(x: T, terms: [T; N]) -> T {
    if N < 8 {
        return horner(x, terms, 0, 1);
    }
    let square = x * x;
    let rest = horner(square, terms, 2, 2).mul_add(x, horner(square, terms, 1, 2));
    rest.mul_add(x, terms[0])
}

/// The polynomial whose coefficients are every `step`th term from `first` on.
#[device]
fn horner<T: Float, const N: usize>(x: T, terms: [T; N], first: usize, step: usize) -> T {
    let degree = (N - 1 - first) / step;
    let mut sum = terms[first + degree * step];
    for done in 0..degree {
        sum = sum.mul_add(x, terms[first + (degree - 1 - done) * step]);
    }
    sum
}

#[device]
impl Coefficients for f32 {
    const LN_2: Pair<Self> = Pair { high: 0.6931472, low: -1.9046542e-9 };
    const LOG2_E: Self = 1.442695;
    const LOG10_E: Pair<Self> = Pair { high: 0.4342945, low: -1.010305e-8 };
    const THIRD: Pair<Self> = Pair { high: 0.33333334, low: -9.934108e-9 };
    const HALF_PI: Pair<Self> = Pair { high: 1.5707964, low: -4.371139e-8 };
    const HALF_PI_REST: Self = -1.7151245e-15;
    const TWO_OVER_PI: Self = 0.63661975;
    const SQRT_HALF: Self = 0.70710677;
    const EXP_IS_NORMAL: Self = 87.0;
    const HUGE_ANGLE: Self = 131072.0;
    const ERF_IS_ONE: Self = 4.0;

    fn exp_series(self) -> Self {
        const TERMS: [f32; 5] = [0.49999997, 0.16666545, 0.041667435, 0.008366452, 0.001387089];
        polynomial(self, TERMS)
    }

    fn ln_series(self) -> Self {
        const TERMS: [f32; 8] = [
            -0.4999999,
            0.33333948,
            -0.25001785,
            0.19962157,
            -0.1657003,
            0.14916763,
            -0.14309868,
            0.087405376,
        ];
        polynomial(self, TERMS)
    }

    fn atanh_series(self) -> Self {
        const TERMS: [f32; 3] = [0.20000076, 0.14273548, 0.11709693];
        polynomial(self, TERMS)
    }

    fn sin_series(self) -> Self {
        const TERMS: [f32; 3] = [-0.16666654, 0.008332095, -0.0001950554];
        polynomial(self, TERMS)
    }

    fn cos_series(self) -> Self {
        const TERMS: [f32; 4] = [-0.5, 0.04166664, -0.001388713, 2.441208e-5];
        polynomial(self, TERMS)
    }

    fn asin_series(self) -> Self {
        const TERMS: [f32; 5] = [0.16666752, 0.074953094, 0.04546915, 0.024184778, 0.042158306];
        polynomial(self, TERMS)
    }

    fn atan_series(self) -> Self {
        const TERMS: [f32; 8] = [
            -0.33333153,
            0.19993769,
            -0.14211024,
            0.10665893,
            -0.075519934,
            0.043209426,
            -0.01636652,
            0.0029203598,
        ];
        polynomial(self, TERMS)
    }

    fn inverse_cbrt_estimate(self) -> Self {
        const TERMS: [f32; 5] = [1.3376907, -0.44081917, 0.10849858, -0.012985746, 0.0005852464];
        polynomial(self, TERMS)
    }

    fn erf_series(self) -> Self {
        const TERMS: [f32; 7] = [
            0.12837917,
            -0.37612626,
            0.11283579,
            -0.026853347,
            0.005187162,
            -0.0007997853,
            7.806903e-5,
        ];
        polynomial(self, TERMS)
    }

    fn erf_tail(self) -> Self {
        const TERMS: [f32; 7] = [
            -1.8496056,
            -2.638963,
            -0.8431687,
            -0.041279294,
            0.0094845295,
            -0.0015061275,
            9.6969874e-5,
        ];
        polynomial(self, TERMS)
    }
}

#[device]
impl Coefficients for f64 {
    const LN_2: Pair<Self> = Pair { high: 0.6931471805599453, low: 2.3190468138462996e-17 };
    const LOG2_E: Self = 1.4426950408889634;
    const LOG10_E: Pair<Self> = Pair { high: 0.4342944819032518, low: 1.098319650216765e-17 };
    const THIRD: Pair<Self> = Pair { high: 0.3333333333333333, low: 1.850371707708594e-17 };
    const HALF_PI: Pair<Self> = Pair { high: 1.5707963267948966, low: 6.123233995736766e-17 };
    const HALF_PI_REST: Self = -1.4973849048591698e-33;
    const TWO_OVER_PI: Self = 0.6366197723675814;
    const SQRT_HALF: Self = 0.7071067811865476;
    const EXP_IS_NORMAL: Self = 708.0;
    const HUGE_ANGLE: Self = 1e12;
    const ERF_IS_ONE: Self = 6.0;

    fn exp_series(self) -> Self {
        const TERMS: [f64; 10] = [
            0.5000000000000006,
            0.1666666666666662,
            0.04166666666657438,
            0.00833333333337427,
            0.0013888888932200882,
            0.00019841269745418522,
            2.4801504531151194e-5,
            2.755738762273021e-6,
            2.762634185613609e-7,
            2.5059360876842004e-8,
        ];
        polynomial(self, TERMS)
    }

    fn ln_series(self) -> Self {
        const TERMS: [f64; 20] = [
            -0.5000000000000003,
            0.33333333333333043,
            -0.24999999999976424,
            0.20000000000082663,
            -0.16666666671185498,
            0.14285714279713532,
            -0.12499999613976327,
            0.1111111110225787,
            -0.10000017644175305,
            0.09090927122461354,
            -0.08332869400859323,
            0.0769144251483827,
            -0.07149883629037848,
            0.06685800812422298,
            -0.061946248153361035,
            0.05659921800328158,
            -0.0567796412527877,
            0.06526836727537848,
            -0.060038710828605,
            0.02617406793211988,
        ];
        polynomial(self, TERMS)
    }

    fn atanh_series(self) -> Self {
        const TERMS: [f64; 7] = [
            0.20000000000001128,
            0.14285714285049866,
            0.111111112599382,
            0.09090892186256151,
            0.07693378515679024,
            0.0662841288448803,
            0.0659812288552872,
        ];
        polynomial(self, TERMS)
    }

    fn sin_series(self) -> Self {
        const TERMS: [f64; 6] = [
            -0.1666666666666662,
            0.008333333333319754,
            -0.00019841269827672794,
            2.7557312948880805e-6,
            -2.505064143220736e-8,
            1.5890015587451102e-10,
        ];
        polynomial(self, TERMS)
    }

    fn cos_series(self) -> Self {
        const TERMS: [f64; 7] = [
            -0.5,
            0.041666666666666574,
            -0.0013888888888869775,
            2.480158728678669e-5,
            -2.7557313579031855e-7,
            2.087561884617477e-9,
            -1.1354274933375094e-11,
        ];
        polynomial(self, TERMS)
    }

    fn asin_series(self) -> Self {
        const TERMS: [f64; 12] = [
            0.16666666666665408,
            0.07500000000337101,
            0.044642856828272036,
            0.03038195913888108,
            0.022371758011490876,
            0.017359705271121063,
            0.013885231074876265,
            0.012169237121489018,
            0.00652787699914847,
            0.01952850714623802,
            -0.01622459716215975,
            0.03191248549587262,
        ];
        polynomial(self, TERMS)
    }

    fn atan_series(self) -> Self {
        const TERMS: [f64; 20] = [
            -0.3333333333333307,
            0.1999999999995175,
            -0.1428571428258816,
            0.11111111007343571,
            -0.09090907007815102,
            0.07692279888989279,
            -0.06666404423199299,
            0.05880529804119571,
            -0.052535267557904254,
            0.04722348268703898,
            -0.042192433543804274,
            0.03664315644678433,
            -0.029905743891776373,
            0.021987075907817035,
            -0.013902577256634083,
            0.007197884462652574,
            -0.002885608285416583,
            0.0008315588402041744,
            -0.00015221091954721884,
            1.3229973348608666e-5,
        ];
        polynomial(self, TERMS)
    }

    fn inverse_cbrt_estimate(self) -> Self {
        const TERMS: [f64; 5] = [1.3376907, -0.44081917, 0.10849858, -0.012985746, 0.0005852464];
        polynomial(self, TERMS)
    }

    fn erf_series(self) -> Self {
        const TERMS: [f64; 12] = [
            0.12837916709551256,
            -0.37612638903183343,
            0.11283791670936892,
            -0.026866170641938008,
            0.005223977596453272,
            -0.0008548325465815576,
            0.00012055279745896921,
            -1.4924447708596333e-5,
            1.6443885153334265e-6,
            -1.618161683508221e-7,
            1.3604948603913001e-8,
            -7.583128342866434e-10,
        ];
        polynomial(self, TERMS)
    }

    fn erf_tail(self) -> Self {
        const TERMS: [f64; 18] = [
            -1.8496055099332482,
            -2.638967514234783,
            -0.8431072563591641,
            -0.04156109802898941,
            0.010033825212972336,
            -0.001977901396710926,
            0.00023731707458962359,
            2.6294760009136228e-5,
            -2.719623446598632e-5,
            9.667896071790643e-6,
            -2.1286860799430925e-6,
            2.025688691297347e-7,
            5.914613136824258e-8,
            -3.380593031462352e-8,
            8.625075881197712e-9,
            -1.3371926254773784e-9,
            1.211572277683703e-10,
            -4.948341844474258e-12,
        ];
        polynomial(self, TERMS)
    }
}
