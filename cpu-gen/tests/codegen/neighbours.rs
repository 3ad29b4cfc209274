//! Random kernels whose items reach neighbouring bytes: the fields of elements, and rows of their own.

use fastrand::Rng;
use syclone_cpu_gen::{Profile, Variant};
use syclone_ir::testing::{Case, Launch};
use syclone_ir::{Axis, Geometry, Kernel};

use crate::random::seeds;
use crate::run::{check, noise, targets, variant};

const TYPES: [(&str, u64); 4] = [("i8", 1), ("i16", 2), ("i32", 4), ("i64", 8)];

fn range(items: u64) -> Geometry {
    Geometry { global: [items, 1, 1], local: None }
}

/// The text of a random kernel's body. It keeps a hash of what it loads in `h`, an `i64`.
struct Body {
    rng: Rng,
    text: String,
}

impl Body {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn line(&mut self, line: &str) {
        self.text += line;
        self.text += "\n";
    }

    fn load(&mut self, ty: &str, place: &str) {
        let widen = match ty {
            "i64" => "or v, v",
            _ => self.pick(&["zero_extend v", "sign_extend v"]),
        };
        let mix = if self.rng.bool() { "h: i64 = mul h, odd" } else { "" };
        self.line(&format!("v: {ty} = load {place}; w: i64 = {widen}; {mix}; h: i64 = add h, w"));
    }

    fn store(&mut self, ty: &str, place: &str) {
        let narrow = if ty == "i64" { "or h, h" } else { "truncate h" };
        self.line(&format!("h: i64 = add h, odd; v: {ty} = {narrow}; store {place}, v"));
    }

    /// Accesses to `bytes` of an element at `at`, mostly in order. Gives the end of the last byte.
    fn fields(&mut self, memory: &str, stride: u64, bytes: u64, stores: bool) -> u64 {
        let (mut offset, mut end, usual) = (0u64, 0, self.pick(&TYPES));
        for _ in 0..self.rng.u32(1..10) {
            let (ty, size) = if self.rng.u8(..6) == 0 { self.pick(&TYPES) } else { usual };
            let start = if self.rng.u8(..8) == 0 { self.rng.u64(..bytes) } else { offset };
            let start = start.next_multiple_of(size);
            if start + size <= bytes && stride.is_multiple_of(size) {
                let (step, within) = (start / stride, start % stride);
                self.line(&format!("n: i64 = const {step}; near: i64 = add at, n"));
                let place = format!("{memory}[near * {stride} + {within}]");
                if stores {
                    self.store(ty, &place)
                } else {
                    self.load(ty, &place)
                }
                (offset, end) = (start + size, end.max(start + size));
            }
        }
        end
    }
}

fn check_variants(text: &str, launch: Launch, registers: &[u32], rng: &mut Rng) {
    let case = Case::new(text.parse().unwrap_or_else(|error| panic!("{error}\n{text}")), launch);
    let kernel = if rng.bool() { case.kernel.clone() } else { case.specialised() };
    for target in targets() {
        for &registers in registers {
            let plain = variant(target, &case.launch.geometry, registers, Axis::X);
            check(&case, &kernel, Variant { gathers: rng.bool(), ..plain }, target);
        }
    }
}

#[test]
fn fields_are_read_and_written_in_order_and_within_their_memory() {
    for seed in seeds() {
        println!("seed {seed}");
        let mut body = Body { rng: Rng::with_seed(seed), text: String::new() };
        let (items, stride) =
            (body.pick(&[64, 64, 37]), body.pick(&[1, 2, 3, 4, 4, 8, 12, 16, 24, 32]));
        let pitch = body.pick(&[1, 1, 2, 5, 16]);
        // Each way gives each item its own `pitch` elements, and some item the last of them.
        let (place, last) = body.pick(&[
            ("or i, i", items - 1),
            ("sub last, i", 63),
            ("xor i, flip", 63),
            ("and scrambled, last", 63),
        ]);
        let spacing = if body.rng.bool() { format!("const {pitch}") } else { "param pitch".into() };
        body.line(&format!(
            "place: i64 = {place}; pitch: i64 = {spacing}; at: i64 = mul place, pitch"
        ));
        let (is_masked, mut ends) = (body.rng.u8(..3) == 0, [0; 2]);
        if is_masked {
            let test = body.pick(&["ne bit, flip", "ule flip, i", "ult i, flip"]);
            body.line(&format!("bit: i64 = and scrambled, flip; some: bool = {test}; if some {{"));
        }
        for _ in 0..body.rng.u32(1..6) {
            let (memory, stores) = body.pick(&[(0, false), (1, false), (1, true), (1, true)]);
            let end = body.fields(["from", "to"][memory], stride, pitch * stride, stores);
            ends[memory] = ends[memory].max(end);
            if body.rng.u8(..4) == 0 {
                body.line("inside: bool = ule place, last; check inside site 0, place");
            }
        }
        body.line(if is_masked { "store out[i * 8], h }" } else { "store out[i * 8], h" });
        let text = format!(
            "kernel fields range 1 {{ param pitch: i64; param flip: i64; memory from: global disjoint align {align}
               memory to: global disjoint align {align}; memory out: global disjoint align 8
               i: i64 = global_id x; last: i64 = const 63; flip: i64 = param flip
               odd: i64 = const 0x1234567890abcdef; scrambled: i64 = mul i, odd; h: i64 = or i, i; {} }}",
            body.text,
            align = (1 << stride.trailing_zeros()).min(8),
        );
        let [from, to] = ends.map(|end| noise(last * pitch * stride + end));
        let (scalars, arguments) =
            (vec![pitch, body.pick(&[3, 32, 48])], vec![from, to, noise(8 * items)]);
        let registers = [1, body.pick(&[2, 4])];
        check_variants(
            &text,
            Launch { geometry: range(items), scalars, arguments },
            &registers,
            &mut body.rng,
        );
    }
}

#[test]
fn rounds_along_a_row_keep_their_order_where_it_matters() {
    for seed in seeds() {
        println!("seed {seed}");
        let mut body = Body { rng: Rng::with_seed(seed), text: String::new() };
        let (items, rounds) = (body.pick(&[16, 19]), body.pick(&[0, 1, 7, 16, 35, 64, 70, 133]));
        let ((ty, size), (total, _)) = (body.pick(&TYPES), body.pick(&TYPES));
        let count = body.pick(&["or rounds, rounds", "or rounds, rounds", "umin rounds, row"]);
        body.line("at: i64 = add row, k; h: i64 = xor k, i");
        let own = |memory, shift| format!("{memory}[at * {size} + {}]", shift * size);
        let usual =
            body.pick(&["add", "sub", "mul", "xor", "or", "and", "umin", "smin", "umax", "smax"]);
        body.load(ty, &own("from", 0));
        for _ in 0..body.rng.u32(1..5) {
            let is_conditional = body.rng.u8(..4) == 0;
            if is_conditional {
                body.line("outer: i64 = or h, h; some: bool = ult h, odd; if some {");
            }
            // The rarer choices make a round depend on an earlier one.
            let shift = u64::from(body.rng.u8(..10) == 0);
            match body.rng.u8(..12) {
                0 => body.load(ty, &format!("from[k * {size}]")),
                1 | 2 => body.load(ty, &own("to", shift)),
                3 | 4 => body.store(ty, &own("to", shift)),
                5 => {
                    body.load(ty, &own("to", 0));
                    body.store(ty, &own("to", 1));
                }
                choice => {
                    let term = if total == "i64" { "or h, h" } else { "truncate h" };
                    let op = if shift == 1 { "add" } else { usual };
                    body.line(&format!("term: {total} = {term}; old: {total} = get total"));
                    body.line(&format!("new: {total} = {op} old, term; some: bool = slt h, odd"));
                    body.line(&match (choice, shift) {
                        (6, _) => format!("new: {total} = select some, old, new"),
                        (7, 1) => format!("new: {total} = {usual} term, new"),
                        (8, 1) => format!("new: {total} = select some, term, new"),
                        (9, 1) => "store out[i * 8], old".into(),
                        _ => String::new(),
                    });
                    body.line("set total, new");
                }
            }
            body.line(if is_conditional { "}; h: i64 = or outer, outer" } else { "" });
        }
        let text = format!(
            "kernel rows range 1 {{ param rounds: i64; param pitch: i64; memory from: global disjoint align {size}
               memory to: global disjoint align {size}; memory out: global disjoint align 8; var total: {total}
               i: i64 = global_id x; rounds: i64 = param rounds; pitch: i64 = param pitch; row: i64 = mul i, pitch
               odd: i64 = const 0x1234567890abcdef; count: i64 = {count}; first: {total} = const 77; set total, first
               for l k: i64 in count {{ {} }}
               last: {total} = get total; store out[i * 8], last }}",
            body.text
        );
        let pitch = rounds + 1;
        let arguments =
            vec![noise((items * pitch - 1) * size), noise(items * pitch * size), noise(8 * items)];
        let launch = Launch { geometry: range(items), scalars: vec![rounds, pitch], arguments };
        check_variants(&text, launch, &[0, 1], &mut body.rng);
    }
}

/// Each item sums the squares of its row of bytes, which is exact in any order.
fn sum_of_squares(add: &str, mul: &str) -> Kernel {
    let text = format!(
        "kernel squares range 1 {{ param n: i64; memory from: global align 1; memory out: global align 4; var sum: f32
           i: i64 = global_id x; n: i64 = param n; row: i64 = mul i, n
           for l k: i64 in n {{ at: i64 = add row, k; byte: i8 = load from[at * 1]; a: f32 = signed_to_float byte
             square: f32 = {mul} a, a; old: f32 = get sum; new: f32 = {add} old, square; set sum, new }}
           total: f32 = get sum; store out[i * 4], total }}"
    );
    let mut kernel = text.parse().unwrap();
    syclone_ir::passes::optimise(&mut kernel);
    kernel
}

#[test]
fn only_a_long_sum_in_any_order_takes_the_lanes_from_the_items() {
    for (add, mul, n, is_alone) in [
        ("fast_add", "fast_mul", 200, true),
        ("fast_sub", "fast_mul", 200, true),
        ("fast_add", "fast_mul", 20, false),
        ("fadd", "fmul", 200, false),
    ] {
        let launch = Launch {
            geometry: range(32),
            scalars: vec![n],
            arguments: vec![noise(32 * n), noise(128)],
        };
        let case = Case::new(sum_of_squares(add, mul), launch);
        for target in targets() {
            let main = Profile::of(&case.kernel, target).tile(&range(32), &[n], 1).main;
            let can_be_alone = target.register_lanes() > 4;
            assert_eq!(main.own_loops, is_alone && can_be_alone, "{add} {n} {target:?}");
            check(&case, &case.kernel, main, target);
        }
    }
}

#[test]
fn a_rounds_own_variable_starts_afresh_in_the_loop_over_what_is_left() {
    let text = "kernel k range 1 { param n: i64; memory from: global disjoint align 8
        memory to: global disjoint align 8; var chosen: i64
        i: i64 = global_id x; n: i64 = param n; row: i64 = mul i, n; zero: i64 = const 0
        for l k: i64 in n { at: i64 = add row, k; a: i64 = load from[at * 8]; is_low: bool = slt a, zero
          if is_low { b: i64 = load from[k * 8]; set chosen, b } else { c: i64 = load from[k * 8 + 8]; set chosen, c }
          d: i64 = get chosen; store to[at * 8], d } }";
    let launch =
        Launch { geometry: range(4), scalars: vec![75], arguments: vec![noise(8 * 4 * 75); 2] };
    let case = Case::new(text.parse().unwrap(), launch);
    for target in targets() {
        let alone = Variant { own_loops: true, ..variant(target, &range(4), 0, Axis::X) };
        check(&case, &case.kernel, alone, target);
    }
}
