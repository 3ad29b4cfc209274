//! `mul_add` in integers, against the processor's.

use fastrand::Rng;
use syclone_ir::gpu::{self, Features, Floats, Quirks, Target};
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

#[test]
fn a_mul_add_in_software_rounds_once() {
    for (ty, name) in [(Type::F32, "f32"), (Type::F64, "f64")] {
        let whole = kernel(&format!(
            "kernel k groups 1 {{ memory from: global; memory to: global; i: i64 = local_id x
               a: {name} = load from[i * 24]; b: {name} = load from[i * 24 + 8]
               c: {name} = load from[i * 24 + 16]; r: {name} = mul_add a, b, c; store to[i * 8], r }}"
        ));
        let quirks = Quirks { misrounds_mul_add: Floats::BOTH, ..Quirks::NONE };
        let expanded = gpu::lower(&whole, &Target { features: Features::CUDA, quirks }).kernel;
        expanded.verify().unwrap();
        assert_eq!(count(&expanded, "mul_add"), 0);
        for inputs in operands(ty).chunks(1024) {
            let items = inputs.len() as u64;
            let memories = [inputs.as_flattened(), &vec![0; inputs.len()]];
            let launch = launch(items, Some(items), &[], &memories);
            let [wanted, got] = [&whole, &expanded]
                .map(|kernel| words(&interpret(kernel, &launch).unwrap().arguments[1]));
            for ((input, wanted), got) in inputs.iter().zip(wanted).zip(got) {
                let are_nans =
                    [wanted, got].iter().all(|&x| Constant::new(ty, x).to_f64().is_nan());
                assert!(got == wanted || are_nans, "{input:x?} gives {got:x}, not {wanted:x}");
            }
        }
    }
}
