//! Integer operations in a row, with awkward constants: what a driver's optimiser rewrites.

use std::fmt::Write;

use syclone_ir::{Constant, Type};

use crate::arithmetic::{INTS, name, wrong_columns};
use crate::rig::{Rig, each_device, kernel};

/// A driver's build time grows faster than a kernel does.
const CHAINS_PER_KERNEL: usize = 250;

const WRAPPING: &str = "add sub mul shl not";
const OTHERS: &str = "umul_high and or xor smin umin smax umax sdiv udiv srem urem sshr ushr \
                      count_ones leading_zeros trailing_zeros";
const COMPARISONS: &str = "eq ne slt sle ult ule";

/// Each way to apply one of `operations` to `r`, as statements that set `r` again.
fn steps(ty: Type, operations: &str) -> Vec<String> {
    let (t, most) = (name(ty), i64::from(ty.bits()) - 1);
    let least = Constant::new(ty, 1 << most).signed();
    let mut steps = Vec::new();
    for operation in operations.split(' ') {
        let constant = |value: &i64| format!("k: {t} = const {value}");
        let (seconds, swaps): (Vec<String>, bool) = match operation {
            "not" | "count_ones" | "leading_zeros" | "trailing_zeros" => {
                steps.push(format!("r: {t} = {operation} r"));
                continue;
            }
            "shl" | "sshr" | "ushr" => {
                let masked = format!("k: {t} = const {most}; k: {t} = and b, k");
                ([1, most - 1, most].iter().map(constant).chain([masked]).collect(), false)
            }
            "sdiv" | "udiv" | "srem" | "urem" => {
                ([2, 3, -2, least, !least].iter().map(constant).collect(), false)
            }
            _ => {
                let inputs = ["a", "b"].map(|input| format!("k: {t} = or {input}, {input}"));
                let constants = [-2, -1, 0, 1, 2, least, !least];
                let swaps = matches!(operation, "sub" | "slt" | "sle" | "ult" | "ule");
                (constants.iter().map(constant).chain(inputs).collect(), swaps)
            }
        };
        for second in seconds {
            for operands in ["r, k", "k, r"].into_iter().take(1 + usize::from(swaps)) {
                steps.push(if COMPARISONS.split(' ').any(|word| word == operation) {
                    format!("{second}; c: bool = {operation} {operands}; r: {t} = zero_extend c")
                } else {
                    format!("{second}; r: {t} = {operation} {operands}")
                });
            }
        }
    }
    steps
}

/// The ways to read the sign of `r`, which tempt an optimiser to assume that nothing wrapped.
fn signs(ty: Type) -> Vec<String> {
    let (t, most) = (name(ty), ty.bits() - 1);
    vec![
        format!("k: {t} = const {most}; r: {t} = sshr r, k"),
        format!("k: {t} = const {most}; r: {t} = ushr r, k"),
        format!("k: {t} = const 0; c: bool = slt r, k; r: {t} = select c, a, b"),
        format!("k: {t} = const 0; m: {t} = const -1; c: bool = slt r, k; r: {t} = select c, m, k"),
        format!("k: {t} = const 0; c: bool = sle k, r; r: {t} = select c, k, b"),
        format!("k: {t} = const {most}; r: {t} = ushr r, k; k: {t} = const 0; r: {t} = sub k, r"),
        format!("k: {t} = const 0; c: bool = slt k, r; r: {t} = zero_extend c"),
        format!("k: {t} = const 0; n: {t} = sub k, r; r: {t} = smax r, n"),
        "r: f32 = signed_to_float r".into(),
        if ty == Type::I64 { "r: i32 = truncate r" } else { "r: i64 = sign_extend r" }.into(),
    ]
}

fn followed_by(firsts: &[String], seconds: &[String]) -> Vec<String> {
    let pairs = firsts.iter().flat_map(|first| seconds.iter().map(move |second| (first, second)));
    pairs.map(|(first, second)| format!("{first}; {second}")).collect()
}

fn wrong_chains(rig: &Rig<'_>, ty: Type, chains: &[String]) -> Vec<String> {
    let (t, stride) = (name(ty), 8 * chains.len());
    let mut text = format!(
        "kernel chains_{t} range 1 {{ memory input: global align 8; memory output: global align 8
         i: i64 = global_id x\n"
    );
    for (n, chain) in chains.iter().enumerate() {
        // Each chain loads for itself, since many rewrites apply only to a value with one use.
        writeln!(text, "a: {t} = load input[i * 16]; b: {t} = load input[i * 16 + 8]").unwrap();
        writeln!(text, "r: {t} = or a, a; {chain}").unwrap();
        writeln!(text, "store output[i * {stride} + {}], r", 8 * n).unwrap();
    }
    let wrong = wrong_columns(rig, ty, &kernel(&format!("{text}}}")), chains.len());
    wrong.into_iter().map(|(n, why)| format!("{}: {}: {why}", rig.info.driver, chains[n])).collect()
}

fn assert_right(chains: impl Fn(Type) -> Vec<String>) {
    let mut wrong = Vec::new();
    each_device(|rig| {
        for ty in INTS {
            for chains in chains(ty).chunks(CHAINS_PER_KERNEL) {
                wrong.extend(wrong_chains(rig, ty, chains));
            }
        }
    });
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn every_step(ty: Type) -> Vec<String> {
    [WRAPPING, OTHERS, COMPARISONS].into_iter().flat_map(|words| steps(ty, words)).collect()
}

#[test]
fn a_result_that_wrapped_has_the_sign_of_its_bits() {
    assert_right(|ty| followed_by(&steps(ty, WRAPPING), &signs(ty)));
}

#[test]
fn a_negation_in_disguise_has_the_sign_of_its_bits() {
    assert_right(|ty| {
        let t = name(ty);
        let negations = [
            format!("r: {t} = not r; k: {t} = const 1; r: {t} = add r, k"),
            format!("k: {t} = const -1; r: {t} = add r, k; r: {t} = not r"),
            format!("r: {t} = sub b, r; r: {t} = sub r, b"),
            format!("k: {t} = add r, r; r: {t} = sub r, k"),
        ];
        followed_by(&negations, &signs(ty))
    });
}

#[test]
#[ignore = "it takes minutes on each device"]
fn every_pair_of_operations_means_what_the_ir_says() {
    assert_right(|ty| followed_by(&every_step(ty), &[every_step(ty), signs(ty)].concat()));
}
