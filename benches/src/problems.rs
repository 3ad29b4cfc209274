//! The inputs of each workload and its right answer, which the rayon peer shares.
//!
//! Inputs have few significant bits, so that most results are exact in any order of summation.
//! `peers/sycl_peer.cpp` makes the same ones.

/// A scrambled word.
pub fn mix(i: usize, seed: u32) -> u32 {
    let x = (i as u32).wrapping_add(seed.wrapping_mul(0x9E37_79B9)).wrapping_mul(2_654_435_761);
    (x ^ (x >> 15)).wrapping_mul(2_246_822_519)
}

/// A multiple of 1/1024 in [0, 1).
pub fn unit(i: usize, seed: u32) -> f32 {
    (mix(i, seed) >> 22) as f32 / 1024.0
}

/// An integer in [-3, 4].
pub fn small(i: usize, seed: u32) -> f32 {
    (mix(i, seed) >> 29) as f32 - 3.0
}

/// Whether `got` has `len` elements, and each is what `want` makes of its index.
fn matches<T: PartialEq>(got: &[T], len: usize, want: impl Fn(usize) -> T) -> bool {
    got.len() == len && got.iter().enumerate().all(|(i, got)| *got == want(i))
}

fn is_close(got: f32, want: f64) -> bool {
    (f64::from(got) - want).abs() <= 1e-4
}

/// `a = b + 3c` and `a . b`, on doubles.
pub mod stream {
    use super::{matches, unit};

    pub const N: usize = 1 << 25;

    pub fn input(i: usize, seed: u32) -> f64 {
        unit(i, seed).into()
    }

    pub fn is_triad(got: &[f64]) -> bool {
        matches(got, N, |i| input(i, 1) + 3.0 * input(i, 2))
    }

    pub fn is_dot(got: f64) -> bool {
        got == (0..N).map(|i| input(i, 1) * input(i, 2)).sum::<f64>()
    }
}

/// One five-point sweep over a square grid, whose border is copied.
pub mod stencil {
    use super::{matches, unit};

    pub const N: usize = 4096;

    pub fn is_right(got: &[f32]) -> bool {
        let at = |i| unit(i, 1);
        matches(got, N * N, |i| {
            match [i / N, i % N].iter().any(|&index| index == 0 || index == N - 1) {
                true => at(i),
                false => 0.5 * at(i) + 0.125 * (at(i - N) + at(i + N) + at(i - 1) + at(i + 1)),
            }
        })
    }
}

/// One expression, as five element-wise kernels or as one.
pub mod chain {
    use super::{matches, unit};

    pub const N: usize = 1 << 24;

    pub fn is_right(got: &[f32]) -> bool {
        matches(got, N, |i| {
            let (x, y) = (unit(i, 1), unit(i, 2));
            let t = (x + y) * x - y;
            0.5 * (t * t) + x
        })
    }
}

/// The prices of European options.
pub mod options {
    use super::{is_close, unit};

    pub const N: usize = 1 << 22;
    pub const RATE: f32 = 0.02;
    pub const VOLATILITY: f32 = 0.3;

    /// The spot price, the strike price and the years left.
    pub fn input(i: usize) -> [f32; 3] {
        [10.0 + 40.0 * unit(i, 1), 10.0 + 40.0 * unit(i, 2), 0.25 + 4.0 * unit(i, 3)]
    }

    /// Independent of the kernels: double precision, `erfc`, and put-call parity.
    pub fn is_right(call: &[f32], put: &[f32]) -> bool {
        let cdf = |x: f64| 0.5 * libm::erfc(-x / std::f64::consts::SQRT_2);
        let [rate, volatility] = [RATE, VOLATILITY].map(f64::from);
        (0..N).all(|i| {
            let [s, k, t] = input(i).map(f64::from);
            let spread = volatility * t.sqrt();
            let d1 = ((s / k).ln() + (rate + 0.5 * volatility * volatility) * t) / spread;
            let discounted = k * (-rate * t).exp();
            let want = s * cdf(d1) - discounted * cdf(d1 - spread);
            is_close(call[i], want) && is_close(put[i], want - s + discounted)
        })
    }
}

/// Escape counts over [-2, 1) x [-1.5, 1.5). The orbits are chaotic, so they show any fused operation.
pub mod mandelbrot {
    pub const N: usize = 1024;

    pub fn escape_count(row: usize, col: usize) -> u32 {
        let (cx, cy) = (-2.0 + col as f32 * (3.0 / 1024.0), -1.5 + row as f32 * (3.0 / 1024.0));
        let (mut x, mut y, mut count) = (0.0f32, 0.0f32, 0);
        while count < 256 && x * x + y * y <= 4.0 {
            (x, y) = (x * x - y * y + cx, 2.0 * x * y + cy);
            count += 1;
        }
        count
    }

    pub fn is_right(got: &[u32]) -> bool {
        super::matches(got, N * N, |i| escape_count(i / N, i % N))
    }
}

/// All-pairs accelerations.
pub mod nbody {
    use super::{is_close, unit};

    pub const N: usize = 4096;
    /// Added to the squared distance.
    pub const SOFTENING: f32 = 0.01;

    pub fn mass(i: usize) -> f32 {
        (0.5 + unit(i, 4)) / 4096.0
    }

    pub fn is_right(got: [&[f32]; 3]) -> bool {
        let positions: Vec<_> =
            (0..N).map(|i| [1, 2, 3].map(|seed| f64::from(unit(i, seed)))).collect();
        positions.iter().enumerate().all(|(i, own)| {
            let mut sum = [0.0; 3];
            for (j, other) in positions.iter().enumerate() {
                let d = [other[0] - own[0], other[1] - own[1], other[2] - own[2]];
                let squared = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + f64::from(SOFTENING);
                let pull = f64::from(mass(j)) / (squared * squared.sqrt());
                sum = [sum[0] + d[0] * pull, sum[1] + d[1] * pull, sum[2] + d[2] * pull];
            }
            (0..3).all(|axis| is_close(got[axis][i], sum[axis]))
        })
    }
}

/// The product of two square matrices of small integers.
pub mod matmul {
    use super::small;

    pub const N: usize = 512;

    pub fn is_right(got: &[f32]) -> bool {
        let [a, b] = [1, 2].map(|seed| (0..N * N).map(|i| small(i, seed)).collect::<Vec<_>>());
        let mut want = vec![0.0; N * N];
        for (want, a) in want.chunks_mut(N).zip(a.chunks(N)) {
            for (a, b) in a.iter().zip(b.chunks(N)) {
                want.iter_mut().zip(b).for_each(|(want, b)| *want += a * b);
            }
        }
        got == want
    }
}

/// The sum of small integers, and the counts of words' top bytes.
pub mod tally {
    use super::{mix, small};

    pub const N: usize = 1 << 24;
    pub const BINS: usize = 256;

    pub fn is_sum(got: f32) -> bool {
        f64::from(got) == (0..N).map(|i| f64::from(small(i, 1))).sum::<f64>()
    }

    pub fn is_histogram(got: &[u32]) -> bool {
        let mut want = [0; BINS];
        (0..N).for_each(|i| want[(mix(i, 1) >> 24) as usize] += 1);
        got == want
    }
}

/// A 3x3 binomial blur of a grey image, whose edges repeat.
pub mod blur {
    pub const N: usize = 4096;

    pub fn input(i: usize) -> u8 {
        (super::mix(i, 1) >> 24) as u8
    }

    pub fn is_right(got: &[u8]) -> bool {
        let taps = |index: usize| [index.max(1) - 1, index, index, (index + 1).min(N - 1)];
        super::matches(got, N * N, |i| {
            let row = |r| taps(i % N).map(|c| u32::from(input(r * N + c))).iter().sum::<u32>();
            ((taps(i / N).map(row).iter().sum::<u32>() + 8) / 16) as u8
        })
    }
}

/// A sparse matrix, with 4 to 19 entries a row in a band, times a vector.
pub mod spmv {
    use super::{mix, small};

    pub const N: usize = 1 << 20;
    const BAND: usize = 4096;

    /// Compressed rows: where each starts, and each entry's column and value.
    pub fn matrix() -> (Vec<u32>, Vec<u32>, Vec<f32>) {
        let (mut starts, mut columns) = (vec![0], Vec::new());
        for row in 0..N {
            for _ in 0..4 + (mix(row, 3) >> 28) {
                columns.push(((row + mix(columns.len(), 4) as usize % BAND) % N) as u32);
            }
            starts.push(columns.len() as u32);
        }
        let values = (0..columns.len()).map(|entry| small(entry, 1)).collect();
        (starts, columns, values)
    }

    pub fn is_right(got: &[f32]) -> bool {
        let (starts, columns, values) = matrix();
        let term = |entry: u32| values[entry as usize] * small(columns[entry as usize] as usize, 2);
        super::matches(got, N, |row| (starts[row]..starts[row + 1]).map(term).sum())
    }
}

/// SplitMix64's finaliser on each word.
pub mod hash {
    pub const N: usize = 1 << 23;

    pub fn input(i: usize) -> u64 {
        u64::from(super::mix(i, 1)) << 32 | i as u64
    }

    pub fn finalise(word: u64) -> u64 {
        let word = (word ^ (word >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let word = (word ^ (word >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        word ^ (word >> 31)
    }

    pub fn is_right(got: &[u64]) -> bool {
        super::matches(got, N, |i| finalise(input(i)))
    }
}

/// One step of particles that orbit the origin through a thinning atmosphere, in doubles.
pub mod particles {
    pub const N: usize = 1 << 21;
    pub const DT: f64 = 0.01;

    /// A position and a velocity.
    pub type State = ([f64; 3], [f64; 3]);

    pub fn input(i: usize) -> State {
        let draw = |seed| 0.5 + f64::from(super::unit(i, seed));
        ([1, 2, 3].map(draw), [4, 5, 6].map(draw))
    }

    pub fn step((mut position, mut velocity): State) -> State {
        let squared =
            position[0] * position[0] + position[1] * position[1] + position[2] * position[2];
        let radius = squared.sqrt();
        let (pull, drag) = (DT / (squared * radius), 1.0 - DT * (-radius).exp());
        for axis in 0..3 {
            velocity[axis] = velocity[axis] * drag - position[axis] * pull;
            position[axis] += velocity[axis] * DT;
        }
        (position, velocity)
    }

    pub fn is_right(got: impl Fn(usize) -> State) -> bool {
        let is_close =
            |a: [f64; 3], b: [f64; 3]| (0..3).all(|axis| (a[axis] - b[axis]).abs() < 1e-14);
        (0..N)
            .map(|i| (got(i), step(input(i))))
            .all(|(got, want)| is_close(got.0, want.0) && is_close(got.1, want.1))
    }
}

/// One seven-point sweep over a thin slab, whose border is copied.
pub mod slab {
    use super::{matches, unit};

    pub const N: usize = 1024;
    pub const DEPTH: usize = 6;

    pub fn is_right(got: &[f32]) -> bool {
        let at = |i| unit(i, 1);
        matches(got, N * N * DEPTH, |i| {
            let place = [(i / DEPTH / N, N), (i / DEPTH % N, N), (i % DEPTH, DEPTH)];
            if place.iter().any(|&(index, extent)| index == 0 || index == extent - 1) {
                return at(i);
            }
            let around: f32 =
                [N * DEPTH, DEPTH, 1].map(|step| at(i - step) + at(i + step)).iter().sum();
            0.25 * at(i) + 0.125 * around
        })
    }
}

/// One layer of GPT-2, as a matrix that multiplies a vector.
pub mod layer {
    pub const ROWS: usize = 3072;
    pub const COLS: usize = 768;
    /// The products in one run.
    pub const ROUNDS: usize = 8;

    pub fn byte(i: usize, seed: u32) -> i8 {
        (super::mix(i, seed) >> 24) as i8
    }
}

/// DistilGPT2's sizes. Its weights are [`layer::byte`]s, in either type.
pub mod gpt2 {
    pub const BLOCKS: u32 = 6;
    pub const WIDTH: usize = 768;
    pub const HEADS: usize = 12;
    pub const VOCABULARY: usize = 50257;
    /// The tokens in one run.
    pub const TOKENS: usize = 8;

    pub fn embedding(i: usize) -> f32 {
        super::unit(i, 99) - 0.5
    }

    /// What keeps a sum of so many products near one.
    #[cfg_attr(feature = "kernels", syclone::device)]
    pub fn scale(terms: usize) -> f32 {
        1.0 / (74.0 * (terms as f32).sqrt())
    }

    #[cfg_attr(feature = "kernels", syclone::device)]
    pub fn gelu(x: f32) -> f32 {
        0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x * x * x)).tanh())
    }
}

/// A sum of an output in which each place has its own weight.
pub fn digest<T: Into<f64>>(output: Vec<T>) -> f64 {
    (0..).zip(output).map(|(i, value)| value.into().abs() * f64::from(1 + i % 251)).sum()
}

/// Abramowitz and Stegun's formula 26.2.17.
#[cfg_attr(feature = "kernels", syclone::device)]
pub fn normal_cdf(x: f32) -> f32 {
    let t = 1.0 / (1.0 + 0.231_641_9 * x.abs());
    let series = t
        * (0.319_381_54
            + t * (-0.356_563_78 + t * (1.781_477_9 + t * (-1.821_255_9 + t * 1.330_274_5))));
    let tail = 0.398_942_3 * (-0.5 * x * x).exp() * series;
    if x > 0.0 { 1.0 - tail } else { tail }
}
