//! Float operations in software, against the processor's.

use fastrand::Rng;
use syclone_ir::gpu::{self, Features, Floats, Quirks, Target, shader};
use syclone_ir::testing::interpret;
use syclone_ir::{Constant, Type};

use crate::{count, kernel, launch, words};

/// The bits of a float with an exponent near `scale`, whose digits often end in zeros or in ones.
fn float(rng: &mut Rng, ty: Type, scale: i32) -> u64 {
    let power = scale + rng.i32(-3..4);
    let size = (1.0 + rng.f64()) * 2f64.powi(power / 2) * 2f64.powi(power - power / 2);
    let bits = Constant::float(ty, if rng.bool() { size } else { -size }).bits();
    let tail = (1 << rng.u32(..if ty == Type::F32 { 24 } else { 53 })) - 1;
    [bits, bits & !tail, bits | tail][rng.usize(..3)]
}

/// Every triple of special values, and then sums that tie, cancel, overflow and underflow.
fn operands(ty: Type) -> Vec<[u64; 3]> {
    let (rng, widest) = (&mut Rng::with_seed(1), if ty == Type::F32 { 150 } else { 1075 });
    let sign = 1 << (ty.bits() - 1);
    let [one, infinity, nan] =
        [1.0, f64::INFINITY, f64::NAN].map(|x| Constant::float(ty, x).bits());
    let specials =
        [0, 1, one, infinity - 1, infinity, nan].map(|bits| [bits, bits | sign]).concat();
    let pick = |n: usize| specials[n % specials.len()];
    let mut all = Vec::from_iter((0..12usize.pow(3)).map(|n| [n, n / 12, n / 144].map(pick)));
    all.extend((0..20_000).map(|_| {
        let (first, second) = (rng.i32(-widest..widest), rng.i32(-widest..widest));
        let second = if rng.bool() { second } else { -first + rng.i32(-1..2) * (widest - 30) };
        let [a, b] = [first, second].map(|scale| float(rng, ty, scale));
        let product = Constant::new(ty, a).to_f64() * Constant::new(ty, b).to_f64();
        let distance = rng.i32(-130..130) >> rng.u32(..6);
        match rng.u8(..4) {
            0 => [a, b, Constant::float(ty, -product).bits() ^ rng.u64(..4)],
            _ => [a, b, float(rng, ty, first + second + distance)],
        }
    }));
    all
}

/// The first input for which `formula`, of `a`, `b` and `c`, differs once it is lowered and its estimates are spoilt.
fn first_fault(ty: Type, formula: &str, quirks: Quirks, inputs: &[[u64; 3]]) -> Option<String> {
    let name = if ty == Type::F32 { "f32" } else { "f64" };
    let whole = kernel(&format!(
        "kernel k groups 1 {{ memory from: global; memory to: global; i: i64 = local_id x
           a: {name} = load from[i * 24]; b: {name} = load from[i * 24 + 8]
           c: {name} = load from[i * 24 + 16]; r: {name} = {formula}; store to[i * 8], r }}"
    ));
    let mut expanded = gpu::lower(&whole, &Target { features: Features::CUDA, quirks }).kernel;
    shader::spoil_estimates(&mut expanded);
    expanded.verify().unwrap();
    let operation = formula.split(' ').next().unwrap();
    assert_eq!(count(&expanded, operation), usize::from(quirks == Quirks::NONE));
    inputs.chunks(1024).find_map(|inputs| {
        let items = inputs.len() as u64;
        let launch =
            launch(items, Some(items), &[], &[inputs.as_flattened(), &vec![0; inputs.len()]]);
        let [wanted, got] = [&whole, &expanded]
            .map(|kernel| words(&interpret(kernel, &launch).unwrap().arguments[1]));
        inputs.iter().zip(wanted).zip(got).find_map(|((input, wanted), got)| {
            let are_nans = [wanted, got].iter().all(|&x| Constant::new(ty, x).to_f64().is_nan());
            (got != wanted && !are_nans)
                .then(|| format!("{input:x?} gives {got:x}, not {wanted:x}"))
        })
    })
}

const UNFUSED: Quirks = Quirks { misrounds_mul_add: Floats::BOTH, ..Quirks::NONE };
const ESTIMATES: Quirks =
    Quirks { misrounds_quotients: Floats::BOTH, misrounds_roots: Floats::BOTH, ..Quirks::NONE };

#[test]
fn a_mul_add_in_software_rounds_once() {
    for ty in [Type::F32, Type::F64] {
        assert_eq!(first_fault(ty, "mul_add a, b, c", UNFUSED, &operands(ty)), None);
    }
}

/// Quotients and roots that are exact or all but tie, beside some of [`operands`].
fn hard_operands(ty: Type) -> Vec<[u64; 3]> {
    let (rng, mut all) = (&mut Rng::with_seed(2), operands(ty));
    all.drain(144..1728);
    all.truncate(3000);
    all.extend((0..3000).map(|_| {
        let [result, b] = [(); 2].map(|()| float(rng, ty, 0));
        let [low, high, other] =
            [result, result + rng.u64(..2), b].map(|x| Constant::new(ty, x).to_f64());
        let a =
            if rng.bool() { low * high } else { other.mul_add(low, other * (high - low) / 2.0) };
        [Constant::float(ty, a).bits() + rng.u64(..2), b, 0]
    }));
    all
}

#[test]
fn quotients_and_roots_are_exact_though_the_estimates_are_not() {
    let without_mul_add = Quirks { misrounds_mul_add: Floats::BOTH, ..ESTIMATES };
    for (ty, quirks) in
        [(Type::F32, ESTIMATES), (Type::F32, without_mul_add), (Type::F64, ESTIMATES)]
    {
        for formula in ["fdiv a, b", "sqrt a"] {
            let inputs = hard_operands(ty);
            assert_eq!(first_fault(ty, formula, quirks, &inputs), None, "{formula} in {ty:?}");
            assert!(first_fault(ty, formula, Quirks::NONE, &inputs).is_some());
        }
    }
}

#[test]
fn rounding_by_bits_gives_the_same_whole_numbers() {
    for ty in [Type::F32, Type::F64] {
        let halves =
            (0..56).flat_map(|power| [-1.5, -0.5, 0.5, 1.0].map(|step| 2f64.powi(power) + step));
        let mut inputs = Vec::from_iter(
            halves.flat_map(|x| [x, -x]).map(|x| [Constant::float(ty, x).bits(); 3]),
        );
        inputs.extend(operands(ty).iter().step_by(7));
        let quirks = Quirks { misrounds_to_whole: Floats::BOTH, ..Quirks::NONE };
        for formula in ["floor a", "ceil a", "trunc a", "round_even a"] {
            assert_eq!(first_fault(ty, formula, quirks, &inputs), None);
        }
    }
}
