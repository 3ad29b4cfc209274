//! Every operation on every pair of awkward values, against the IR's own evaluator.

use std::collections::BTreeMap;
use std::fmt::Write;

use syclone_backends::{DeviceInfo, NoCache};
use syclone_ir::{BinaryOp, Constant, Instruction, Kernel, Op, Type, UnaryOp, eval};

use crate::rig::{Rig, each_device, kernel, range, whole};

pub const INTS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];

pub fn name(ty: Type) -> String {
    format!("{ty:?}").to_lowercase()
}

fn samples(ty: Type) -> Vec<u64> {
    if ty.is_int() {
        let top = 1 << (ty.bits() - 1);
        let edges = [0, 1, 2, 5, 7, 31, 0x60, top - 1, top, top + 1, !16, !1, !0];
        let roundings =
            [0x0100_0001, 0x8000_0080_0000_0001, 0x0020_0000_2000_0001, 0x1234_5678_9abc_def1];
        return edges.into_iter().chain(roundings).map(|bits| bits & ty.mask()).collect();
    }
    let bounds = [7, 8, 15, 16, 31, 32, 63, 64].map(|power| 2f64.powi(power));
    let small = [0.0, 0.1, 0.5, 1.5, 2.5, 3.0, 127.9, 300.7, 1.000_000_2, 3e9, 1e-40, 1e-310, 1e38];
    let magnitudes = small.into_iter().chain(bounds).chain([f64::INFINITY, f64::NAN]);
    let signalling = if ty == Type::F32 { 0x7f80_0001 } else { 0x7ff0_0000_0000_0001 };
    magnitudes
        .flat_map(|x| [x, -x])
        .map(|x| Constant::float(ty, x).bits())
        .chain([signalling])
        .collect()
}

/// Loads `a` and `b`, and stores one word for each operation on them.
fn every_operation(ty: Type, floats: &[Type]) -> (Kernel, usize) {
    let t = name(ty);
    let mut prelude = format!("a: {t} = load input[i * 16]; b: {t} = load input[i * 16 + 8]\n");
    let mut cases: Vec<(Type, String)> = Vec::new();
    let mut add = |ty, words: &str, operands: &str| {
        cases.extend(words.split(' ').map(|word| (ty, format!("{word} {operands}"))));
    };
    if ty.is_int() {
        let (most, least) = (ty.bits() - 1, Constant::new(ty, 1 << (ty.bits() - 1)).signed());
        writeln!(prelude, "most: {t} = const {most}; amount: {t} = and b, most").unwrap();
        writeln!(prelude, "zero: {t} = const 0; one: {t} = const 1; minus: {t} = const -1; least: {t} = const {least}").unwrap();
        writeln!(prelude, "z: bool = eq b, zero; m: bool = eq b, minus; l: bool = eq a, least")
            .unwrap();
        writeln!(
            prelude,
            "o: bool = and m, l; bad: bool = or z, o; divisor: {t} = select bad, one, b"
        )
        .unwrap();
        add(ty, "not count_ones leading_zeros trailing_zeros", "a");
        add(ty, "add sub mul umul_high and or xor smin umin smax umax", "a, b");
        add(ty, "sdiv udiv srem urem", "a, divisor");
        add(ty, "shl sshr ushr", "a, amount");
        add(Type::Bool, "eq ne slt sle ult ule", "a, b");
        add(Type::Bool, "xor", "m, l");
        add(Type::Bool, "not", "z");
        for other in INTS.into_iter().filter(|&other| other != ty) {
            add(other, if other > ty { "zero_extend sign_extend" } else { "truncate" }, "a");
        }
        floats.iter().for_each(|&float| add(float, "signed_to_float unsigned_to_float", "a"));
    } else {
        writeln!(prelude, "product: {t} = fmul a, b; negated: {t} = fneg product").unwrap();
        add(ty, "fneg fabs sqrt floor ceil trunc round_even", "a");
        add(ty, "fadd fsub fmul fdiv fmin fmax", "a, b");
        add(ty, "mul_add", "a, b, negated");
        // Contraction would change this one.
        add(ty, "fsub", "product, a");
        add(Type::Bool, "feq fne flt fle", "a, b");
        INTS.into_iter().for_each(|int| add(int, "float_to_signed float_to_unsigned", "a"));
        add(if ty == Type::F32 { Type::I32 } else { Type::I64 }, "bitcast", "a");
        floats
            .iter()
            .filter(|&&other| other != ty)
            .for_each(|&other| add(other, "float_to_float", "a"));
    }

    let mut text = format!(
        "kernel every_{t} range 1 {{ memory input: global align 8; memory output: global align 8
         i: i64 = global_id x\n{prelude}"
    );
    for (n, (ty, case)) in cases.iter().enumerate() {
        let widen = if *ty == Type::Bool { "r: i8 = zero_extend r" } else { "" };
        let (ty, stride) = (name(*ty), 8 * cases.len());
        writeln!(text, "r: {ty} = {case}\n{widen}\nstore output[i * {stride} + {}], r", 8 * n)
            .unwrap();
    }
    (kernel(&format!("{text}}}")), cases.len())
}

/// Whether a result is as good as the evaluator's, by the IR's rules and the device's own account.
fn agrees(op: Op, expected: Constant, found: u64, info: &DeviceInfo) -> bool {
    let (ty, found) = (expected.ty(), Constant::new(expected.ty(), found));
    if found == expected || !ty.is_float() {
        return found == expected;
    }
    match op {
        Op::Unary(UnaryOp::FNeg | UnaryOp::FAbs, _) => false,
        _ if expected.to_f64().is_nan() => found.to_f64().is_nan(),
        Op::Binary(BinaryOp::FMin | BinaryOp::FMax, ..) => found.to_f64() == expected.to_f64(),
        Op::Binary(BinaryOp::FDiv, ..) | Op::Unary(UnaryOp::Sqrt, _) => {
            ty == Type::F32
                && !info.exact_f32_division
                && found.bits().abs_diff(expected.bits()) <= 3
        }
        _ => false,
    }
}

/// Runs a kernel that loads pairs of `ty` and stores `columns` words for each. It gives the first
/// wrong result of each column that has one.
pub fn wrong_columns(
    rig: &Rig<'_>,
    ty: Type,
    kernel: &Kernel,
    columns: usize,
) -> BTreeMap<usize, String> {
    let mut samples = samples(ty);
    samples.retain(|&bits| {
        rig.info.f32_denormals || ty != Type::F32 || !f32::from_bits(bits as u32).is_subnormal()
    });
    let pairs = Vec::from_iter(samples.iter().flat_map(|&a| samples.iter().map(move |&b| [a, b])));
    let (input, output) =
        (rig.words(pairs.as_flattened()), rig.words(&vec![0; pairs.len() * columns]));
    let program = rig.context.build(kernel, &NoCache).unwrap();
    let geometry = range([pairs.len() as u64, 1, 1]);
    assert_eq!(rig.launch(&program, geometry, &[], &[whole(&input), whole(&output)]), None);

    let mut wrong = BTreeMap::new();
    for (pair, row) in
        pairs.iter().zip(rig.read_words(&output, pairs.len() * columns).chunks(columns))
    {
        let mut known = kernel.values.table(None);
        for statement in &kernel.body {
            match statement.instruction {
                Instruction::Let(value, op @ Op::Load(address)) => {
                    known[value] = Some((Constant::new(ty, pair[address.offset as usize / 8]), op));
                }
                Instruction::Let(value, op) => {
                    let result = eval(&op, kernel.values[value], |x| known[x].map(|entry| entry.0));
                    known[value] = result.map(|result| (result, op));
                }
                Instruction::Store(address, value) => {
                    let column = address.offset as usize / 8;
                    let ((expected, op), found) = (known[value].unwrap(), row[column]);
                    if !agrees(op, expected, found, rig.info) {
                        let text =
                            format!("{ty:?} {op:?} of {pair:x?}: {found:x}, not {expected:x?}");
                        wrong.entry(column).or_insert(text);
                    }
                }
                _ => unreachable!(),
            }
        }
    }
    wrong
}

#[test]
fn every_operation_means_what_the_ir_says() {
    let mut wrong = Vec::new();
    each_device(|rig| {
        let floats = if rig.info.f64 { &[Type::F32, Type::F64][..] } else { &[Type::F32] };
        for &ty in INTS.iter().chain(floats) {
            let (kernel, columns) = every_operation(ty, floats);
            wrong.extend(
                wrong_columns(rig, ty, &kernel, columns)
                    .into_values()
                    .map(|text| format!("{}: {text}", rig.info.driver)),
            );
        }
    });
    assert!(wrong.is_empty(), "{wrong:#?}");
}
