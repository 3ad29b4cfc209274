//! Formulas that have one right answer, on awkward and on ordinary floats.

use std::fmt;

use syclone_ir::{BinaryOp, Constant, Instruction, Kernel, Op, Type, eval};

use super::{Run, Target, parse, range};

/// What a wrong answer shows to be wrong.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Topic {
    Basics,
    Zeros,
    MulAdds,
    Quotients,
    Roots,
    Wholes,
    Denormals,
    ZeroQuotients,
}

/// A set of topics.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Topics(pub(super) u8);

impl Topics {
    pub(super) fn has(self, topic: Topic) -> bool {
        self.0 & 1 << topic as u8 != 0
    }

    /// Denormals have no remedy, and need none: a device says whether it keeps them.
    pub(super) fn need_remedies(self) -> bool {
        self.0 & !(1 << Topic::Denormals as u8) != 0
    }
}

impl fmt::Display for Topics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = [
            (Topic::Basics, "sums, products, comparisons or conversions"),
            (Topic::Zeros, "signed zeros and NaN"),
            (Topic::MulAdds, "`mul_add`"),
            (Topic::Quotients, "division"),
            (Topic::ZeroQuotients, "division with zeros"),
            (Topic::Roots, "square roots"),
            (Topic::Wholes, "rounding to whole numbers"),
        ];
        let names = names.into_iter().filter_map(|(topic, name)| self.has(topic).then_some(name));
        f.write_str(&Vec::from_iter(names).join(" and of "))
    }
}

/// Each makes `r` of `a`, `b` and `c`. `F` is the float type, and `word` is any `i64`.
const FORMULAS: &[(Topic, &str)] = &[
    (Topic::Basics, "r: F = fadd a, b"),
    (Topic::Basics, "r: F = fsub a, c"),
    (Topic::Basics, "r: F = fmul a, c"),
    // Neither fused nor reordered.
    (Topic::Basics, "t: F = fmul b, c; r: F = fadd t, a"),
    (Topic::Basics, "t: F = fadd c, b; r: F = fsub t, c"),
    (Topic::Basics, "r: F = fmin a, b"),
    (Topic::Basics, "r: F = fmax a, b"),
    (Topic::Basics, "t: bool = fne a, a; r: i32 = zero_extend t"),
    (Topic::Basics, "t: bool = flt a, b; t: bool = not t; r: i32 = zero_extend t"),
    (Topic::Basics, "r: i64 = float_to_signed a"),
    (Topic::Basics, "r: i32 = float_to_unsigned a"),
    (Topic::Basics, "r: F = signed_to_float word"),
    (Topic::Basics, "r: F = unsigned_to_float word"),
    (Topic::Zeros, "t: F = const 0; r: F = fmul a, t"),
    (Topic::Zeros, "t: F = const 0; r: F = fadd a, t"),
    (Topic::Zeros, "t: F = const 0; r: F = fsub t, a"),
    // The remedy for those also hides where a float came from.
    (Topic::Zeros, "t: F = signed_to_float word; r: i64 = float_to_signed t"),
    (Topic::MulAdds, "r: F = mul_add a, b, c"),
    (Topic::Quotients, "r: F = fdiv a, b"),
    (Topic::Quotients, "t: F = const 7; r: F = fdiv a, t"),
    (Topic::ZeroQuotients, "t: F = const 0; r: F = fdiv a, t"),
    (Topic::ZeroQuotients, "t: F = const 0; r: F = fdiv t, a"),
    (Topic::Roots, "r: F = sqrt a"),
    (Topic::Wholes, "r: F = floor a"),
    (Topic::Wholes, "r: F = ceil a"),
    (Topic::Wholes, "r: F = trunc a"),
    (Topic::Wholes, "r: F = round_even a"),
];

/// The words of an item before its results: `a`, `b`, `c` and `word`.
const INPUTS: usize = 4;
const ROW: usize = INPUTS + FORMULAS.len();

fn kernel(float: Type) -> Kernel {
    let (name, stride) = (if float == Type::F32 { "f32" } else { "f64" }, 8 * ROW);
    let mut code = String::new();
    for (column, input) in ["a: F", "b: F", "c: F", "word: i64"].iter().enumerate() {
        code += &format!("{input} = load m[i * {stride} + {}]\n", 8 * column);
    }
    for (column, (_, formula)) in (INPUTS..).zip(FORMULAS) {
        code += &format!("{formula}; store m[i * {stride} + {}], r\n", 8 * column);
    }
    let code = code.replace('F', name);
    parse(&format!(
        "kernel probe_{name} range 1 {{ memory m: global align 8; i: i64 = global_id x; {code} }}"
    ))
}

/// Every pair of awkward numbers, and then ordinary ones with all their digits.
fn inputs(float: Type) -> Vec<[u64; INPUTS]> {
    let bits = |number| Constant::float(float, number).bits();
    let (sign, infinity) = (1 << (float.bits() - 1), bits(f64::INFINITY));
    let least_normal = infinity & infinity.wrapping_neg();
    let sizes = [
        0,
        3,
        least_normal + 1,
        bits(0.5),
        bits(1.5),
        bits(2.0) - 1,
        bits(2.5),
        // The last number with a fraction.
        bits(if float == Type::F32 { 2f64.powi(23) } else { 2f64.powi(52) }) - 1,
        infinity - 1,
        infinity,
    ];
    let awkward = [&sizes[..], &sizes.map(|size| size | sign), &[bits(f64::NAN)]].concat();
    let count = awkward.len();
    let pairs =
        (0..count * count).map(|n| [n, n / count, n + n / count].map(|n| awkward[n % count]));

    let scatter = |n: usize| (n as u64).pow(3).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let ordinary = |n: usize| (scatter(n) as i64) as f64 * 2f64.powi(n as i32 % 23 - 70);
    let others = (1..512).map(|n| {
        let [a, b] = [n, n + 700].map(|n| Constant::float(float, ordinary(n)).to_f64());
        // Fused, every other sum leaves what the product loses.
        [a, b, if n % 2 == 0 { -a * b } else { ordinary(n + 1400) }].map(bits)
    });
    let rows = pairs.chain(others).enumerate();
    // Some words lie just past a tie, which a conversion in two steps misses.
    let word = |n: usize| {
        if n.is_multiple_of(4) {
            (1 << 63 | 1 << 39 | 1 << 15) >> (n % 15)
        } else {
            scatter(n) >> (n % 61)
        }
    };
    rows.map(|(n, [a, b, c])| [a, b, c, word(n)]).collect()
}

/// The right result of one formula.
struct Answer {
    result: Constant,
    /// Whether an operand or a result on the way is denormal.
    meets_denormals: bool,
    /// Whether it is the lesser or the greater of two zeros, whose sign is open.
    is_either_zero: bool,
}

fn answers(kernel: &Kernel, inputs: [u64; INPUTS]) -> Vec<Answer> {
    let (mut values, mut answers) = (kernel.values.table(None), Vec::new());
    let (mut meets_denormals, mut is_choice) = (false, false);
    for statement in &kernel.body {
        match statement.instruction {
            Instruction::Let(value, Op::Load(at)) => {
                values[value] =
                    Some(Constant::new(kernel.values[value], inputs[at.offset as usize / 8]));
            }
            Instruction::Let(value, op) => {
                values[value] = eval(&op, kernel.values[value], |operand| values[operand]);
                op.operands(|operand| {
                    meets_denormals |= values[operand].is_some_and(Constant::is_denormal)
                });
                is_choice = matches!(op, Op::Binary(BinaryOp::FMin | BinaryOp::FMax, ..));
            }
            Instruction::Store(_, value) => {
                let result = values[value].expect("a formula reads only its inputs");
                answers.push(Answer {
                    result,
                    meets_denormals: std::mem::take(&mut meets_denormals) || result.is_denormal(),
                    is_either_zero: is_choice && result.to_f64() == 0.0,
                });
            }
            _ => unreachable!("a formula has no other statement"),
        }
    }
    answers
}

impl Answer {
    fn allows(&self, bits: u64) -> bool {
        let found = Constant::new(self.result.ty(), bits);
        let (number, wanted) = (found.to_f64(), self.result.to_f64());
        let is_alike = number.is_nan() && wanted.is_nan() || self.is_either_zero && number == 0.0;
        found == self.result || found.ty().is_float() && is_alike
    }
}

/// What a driver gets wrong in one float type.
pub(super) fn faults<E>(float: Type, target: &Target, run: &mut Run<'_, E>) -> Result<Topics, E> {
    let (kernel, inputs) = (kernel(float), inputs(float));
    let rows = inputs.iter().flat_map(|inputs| inputs.iter().copied().chain([0; FORMULAS.len()]));
    let words = run(&kernel, target, range(inputs.len()), &Vec::from_iter(rows))?;

    let [mut plain, mut with_denormals] = [Topics::default(); 2];
    for (&inputs, row) in inputs.iter().zip(words.chunks(ROW)) {
        let results = row[INPUTS..].iter().zip(FORMULAS);
        for (answer, (&found, &(topic, _))) in answers(&kernel, inputs).iter().zip(results) {
            let faults = if answer.meets_denormals { &mut with_denormals } else { &mut plain };
            faults.0 |= u8::from(!answer.allows(found)) << topic as u8;
        }
    }
    // Where denormals are flushed, no other answer that meets one says anything.
    let flushes = with_denormals.has(Topic::Basics);
    Ok(Topics(plain.0 | if flushes { 1 << Topic::Denormals as u8 } else { with_denormals.0 }))
}
