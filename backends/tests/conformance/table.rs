//! Runs many formulas on every pair of awkward values, and compares each device with the interpreter.
//!
//! A formula is statements that work out `r` from `a` and `b`, and end by defining it. It may also use
//! the item's id `i`, a `zero: i64`, the parameter `rounds`, and these memories: the item's own word
//! of `cells`, the private word `own`, and `minus_ones`, a table with an `f64` and then an `f32`.

use std::collections::HashMap;
use std::fmt::Write;

use syclone_backends::{DeviceInfo, NoCache};
use syclone_ir::testing::{Argument, Launch, interpret};
use syclone_ir::{Constant, Geometry, Kernel, Type};

use crate::rig::{Rig, bytes_of, each_device, kernel, whole};

pub const INTS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
pub const FLOATS: [Type; 2] = [Type::F32, Type::F64];

/// A driver's build time grows faster than a kernel does.
const FORMULAS_PER_KERNEL: usize = 250;
const GROUP_SIZE: usize = 32;
const ROUNDS: usize = 2;

/// What a result goes through before it is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Passage {
    Straight,
    Barrier,
    /// A variable carries it into the next round.
    Loop,
    /// As `Loop`, past a barrier. Its operands never change, so an optimiser may hoist it too.
    LoopWithBarrier,
    /// Only some items work it out, and a variable carries it out of their branch.
    Branch,
    BranchThenBarrier,
}

pub fn name(ty: Type) -> String {
    format!("{ty:?}").to_lowercase()
}

pub fn followed_by(firsts: &[String], seconds: &[String]) -> Vec<String> {
    let pairs = firsts.iter().flat_map(|first| seconds.iter().map(move |second| (first, second)));
    pairs.map(|(first, second)| format!("{first}; {second}")).collect()
}

/// Asserts that every device gets each formula right, for operands of each type.
pub fn assert_right(types: &[Type], passage: Passage, formulas: impl Fn(Type) -> Vec<String>) {
    let (mut tables, mut wrong) = (HashMap::new(), Vec::new());
    each_device(|rig| {
        for &ty in types.iter().filter(|&&ty| ty != Type::F64 || rig.info.f64) {
            let mut formulas = formulas(ty);
            formulas.retain(|formula| {
                let is_wide_atomic = ty.bits() == 64 && formula.contains("atomic");
                (rig.info.f64 || !formula.contains("f64"))
                    && (rig.info.atomics_64 || !is_wide_atomic)
            });
            for formulas in formulas.chunks(FORMULAS_PER_KERNEL) {
                let table = tables.entry((ty, formulas.to_vec()));
                wrong
                    .extend(table.or_insert_with(|| Table::new(ty, passage, formulas)).faults(rig));
            }
        }
    });
    assert!(wrong.is_empty(), "{} are wrong after {passage:?}: {wrong:#?}", wrong.len());
}

fn samples(ty: Type) -> Vec<u64> {
    if ty.is_int() {
        let top = 1 << (ty.bits() - 1);
        let edges = [0, 1, 2, 5, 7, 31, 0x60, top - 1, top, top + 1, !16, !1, !0];
        let roundings =
            [0x0100_0001, 0x8000_0080_0000_0001, 0x0020_0000_2000_0001, 0x1234_5678_9abc_def1];
        return edges.into_iter().chain(roundings).map(|bits| bits & ty.mask()).collect();
    }
    let bounds = [0, 7, 8, 15, 16, 31, 32, 63, 64].map(|power| 2f64.powi(power));
    let small = [0.0, 0.1, 0.5, 1.5, 2.5, 3.0, 127.9, 300.7, 1.000_000_2, 3e9, 1e-40, 1e-310, 1e38];
    let magnitudes = small.into_iter().chain(bounds).chain([3e9 + 0.75, f64::INFINITY, f64::NAN]);
    let signalling = if ty == Type::F32 { 0x7f80_0001 } else { 0x7ff0_0000_0000_0001 };
    magnitudes
        .flat_map(|x| [x, -x])
        .map(|x| Constant::float(ty, x).bits())
        .chain([signalling])
        .collect()
}

/// Every pair, in an order in which neighbouring items differ in both operands.
fn pairs(ty: Type) -> Vec<[u64; 2]> {
    let samples = samples(ty);
    let count = samples.len();
    (0..count * count).map(|n| [samples[n % count], samples[(n + n / count) % count]]).collect()
}

/// The type and the operation of a formula's last statement.
pub fn last_step(formula: &str) -> (&str, &str) {
    let (_, definition) = formula.rsplit_once("r: ").expect("a formula defines `r`");
    let words = Vec::from_iter(definition.split(' '));
    (words[0], words[2])
}

/// The formula with its operands and its result named for the column `n`.
fn in_column(formula: &str, n: usize) -> String {
    let is_break = |letter: char| !letter.is_alphanumeric() && letter != '_';
    let rename = |part: &str| match part.split_at(part.find(is_break).unwrap_or(part.len())) {
        (word @ ("a" | "b" | "r"), rest) => format!("{word}{n}{rest}"),
        _ => part.to_owned(),
    };
    formula.split_inclusive(is_break).map(rename).collect()
}

/// A kernel that stores one word for each formula.
fn write_kernel(ty: Type, passage: Passage, formulas: &[String]) -> Kernel {
    let (t, stride) = (name(ty), 8 * formulas.len());
    let [mut vars, mut loads, mut work, mut results] = [const { String::new() }; 4];
    for (n, formula) in formulas.iter().enumerate() {
        let (result, _) = last_step(formula);
        // Each column loads other pairs, since many rewrites apply only to a value with one use.
        let (a, b) = (16 * n, 16 * n + 8);
        let load = format!(
            "a{n}: {t} = load input[row * 16 + {a}]; b{n}: {t} = load input[row * 16 + {b}]\n"
        );
        *(if passage == Passage::LoopWithBarrier { &mut loads } else { &mut work }) += &load;
        writeln!(work, "{}", in_column(formula, n)).unwrap();
        if !matches!(passage, Passage::Straight | Passage::Barrier) {
            writeln!(vars, "var latest{n}: {result}; var kept{n}: {result}").unwrap();
            writeln!(results, "r{n}: {result} = get kept{n}").unwrap();
        }
        work += &match passage {
            Passage::Straight | Passage::Barrier => String::new(),
            Passage::Branch | Passage::BranchThenBarrier => format!("set kept{n}, r{n}\n"),
            Passage::Loop | Passage::LoopWithBarrier => {
                format!("old: {result} = get latest{n}; set kept{n}, old; set latest{n}, r{n}\n")
            }
        };
        let widen =
            if result == "bool" { format!("r{n}: i8 = zero_extend r{n}") } else { "".into() };
        let store = format!("{widen}\nstore output[i * {stride} + {}], r{n}\n", 8 * n);
        *(if passage == Passage::Straight { &mut work } else { &mut results }) += &store;
    }
    let diverges = "k: i64 = const 3; k: i64 = urem i, k; takes: bool = ne k, zero; if takes";
    let body = match passage {
        Passage::Straight => work,
        Passage::Barrier => format!("{work} barrier"),
        Passage::Loop => format!("for l turn: i64 in turns {{ row: i64 = add i, turn\n{work} }}"),
        Passage::LoopWithBarrier => format!("for l turn: i64 in turns {{ barrier\n{work} }}"),
        Passage::Branch => format!("{diverges} {{ {work} }}"),
        Passage::BranchThenBarrier => format!("{diverges} {{ {work} }}\nbarrier"),
    };
    let grid = if passage == Passage::Straight { "range" } else { "groups" };
    kernel(&format!(
        "kernel table_{t} {grid} 1 {{ param rounds: i64
         memory input: global align 8; memory output: global align 8; memory cells: global align 8
         memory own: private 8 align 8; memory minus_ones: constant #000000000000f0bf000080bf align 8
         {vars}
         i: i64 = global_id x; row: i64 = global_id x; zero: i64 = const 0; turns: i64 = param rounds
         {loads}\n{body}\n{results} }}"
    ))
}

/// Whether a result is as good as the interpreter's, by the IR's rules and the device's own account.
fn agrees(formula: &str, expected: u64, found: u64, info: &DeviceInfo) -> bool {
    let (result, operation) = last_step(formula);
    let Some(ty) = FLOATS.into_iter().find(|&ty| name(ty) == result) else { return false };
    let [wanted, got] = [expected, found].map(|bits| Constant::new(ty, bits).to_f64());
    match operation {
        "fneg" | "fabs" if !formula.contains(';') => false,
        _ if wanted.is_nan() => got.is_nan(),
        "fmin" | "fmax" => got == wanted,
        "fdiv" | "sqrt" => {
            ty == Type::F32 && !info.exact_f32_division && found.abs_diff(expected) <= 3
        }
        _ => false,
    }
}

/// A kernel of formulas, and the interpreter's results: a row for each item.
struct Table {
    ty: Type,
    formulas: Vec<String>,
    kernel: Kernel,
    geometry: Geometry,
    /// The item `i` has the pair `i + n` for the formula `n`.
    pairs: Vec<[u64; 2]>,
    expected: Vec<u64>,
}

impl Table {
    fn new(ty: Type, passage: Passage, formulas: &[String]) -> Self {
        let (kernel, pairs) = (write_kernel(ty, passage, formulas), pairs(ty));
        let (items, local) = match passage {
            Passage::Straight => (pairs.len(), None),
            _ => (pairs.len().next_multiple_of(GROUP_SIZE), Some([GROUP_SIZE as u64, 1, 1])),
        };
        let pairs = Vec::from_iter(pairs.into_iter().cycle().take(items + formulas.len() + ROUNDS));
        let geometry = Geometry { global: [items as u64, 1, 1], local };
        let memories = [
            bytes_of(pairs.as_flattened()),
            vec![0; 8 * items * formulas.len()],
            vec![0; 8 * items],
        ];
        let arguments = memories.map(Argument::Global).into();
        let outcome =
            interpret(&kernel, &Launch { geometry, scalars: vec![ROUNDS as u64], arguments });
        let Argument::Global(output) = &outcome.unwrap().arguments[1] else { unreachable!() };
        let expected = output.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        Self { ty, formulas: formulas.to_vec(), kernel, geometry, pairs, expected }
    }

    /// The first wrong result of each formula that has one.
    fn faults(&self, rig: &Rig<'_>) -> Vec<String> {
        let (items, columns) = (self.geometry.global[0] as usize, self.formulas.len());
        let memories = [self.pairs.as_flattened(), &vec![0; items * columns], &vec![0; items]]
            .map(|words| rig.words(words));
        let program = rig.context.build(&self.kernel, &NoCache).unwrap();
        let arguments = memories.each_ref().map(whole);
        assert_eq!(rig.launch(&program, self.geometry, &[ROUNDS as u64], &arguments), None);
        let output = rig.read_words(&memories[1], items * columns);

        // A formula can work in both types, and a device may take the denormals of either for zeros.
        let is_flushed =
            |ty, bits| Constant::new(ty, bits).is_denormal() && !rig.keeps_denormals(ty);
        let meets_flushed = |formula: &str, pair: [u64; 2], expected| {
            let result = FLOATS.into_iter().find(|&ty| name(ty) == last_step(formula).0);
            let narrowed = Constant::float(Type::F32, Constant::new(self.ty, pair[0]).to_f64());
            pair.into_iter().any(|bits| is_flushed(self.ty, bits))
                || formula.contains("f32 = float_to_float a")
                    && is_flushed(Type::F32, narrowed.bits())
                || result.is_some_and(|ty| is_flushed(ty, expected))
        };
        let first_fault = |(n, formula): (usize, &String)| {
            (0..items).find_map(|i| {
                let (expected, found) = (self.expected[i * columns + n], output[i * columns + n]);
                let (pair, driver) = (self.pairs[i + n], &rig.info.driver);
                let is_right = found == expected
                    || meets_flushed(formula, pair, expected)
                    || agrees(formula, expected, found, rig.info);
                (!is_right).then(|| {
                    format!("{driver}: `{formula}` of {pair:x?}: {found:x}, not {expected:x}")
                })
            })
        };
        self.formulas.iter().enumerate().filter_map(first_fault).collect()
    }
}
