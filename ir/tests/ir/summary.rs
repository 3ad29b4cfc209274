//! Summaries of accesses, as text and against what kernels really touch.

use std::collections::{HashMap, HashSet};
use std::mem;

use fastrand::Rng;
use syclone_ir::summary::{Field, Kind, Summary};
use syclone_ir::testing::{Argument, Case, Launch, interpret};
use syclone_ir::{
    Address, AtomicOp, Axis, BinaryOp, Block, Builtin, Constant, Geometry, Instruction, Kernel,
    Memory, MemoryId, Op, Ordering, Space, Type, Value,
};

use crate::{kernel, launch, random_cases, words};

/// A kernel with a memory `m`, parameters in `p` and `q`, and ids in `i` and `j`.
fn with_body(body: &str) -> Kernel {
    kernel(&format!(
        "function f same {{ param p: i64; a: i64 = param p; return a }}
         kernel k range 2 {{ param p0: i64; param p1: i32; memory m: global align 8
           memory own: private 8 align 8; var kept: i64
           i: i64 = global_id x; j: i64 = global_id y; p: i64 = param p0; q: i32 = param p1
           one: i64 = const 1; byte: i8 = const 0; odd: bool = ult i, p
           {body} }}"
    ))
}

#[track_caller]
fn assert_summary(body: &str, lines: &[&str]) {
    assert_eq!(Vec::from_iter(Summary::of(&with_body(body)).to_string().lines()), lines);
}

fn is_exclusive(body: &str, [x, y]: [u64; 2], p: u64) -> bool {
    let geometry = Geometry { global: [x, y, 1], local: None };
    Summary::of(&with_body(body)).reach(&[MemoryId(0)], &geometry, &[p, 0]).is_exclusive(&geometry)
}

#[test]
fn fields_neighbours_and_pitches_are_told_apart() {
    assert_summary("store own[i * 8], i", &[]);
    assert_summary(
        "a: f32 = load m[i * 16 + 4]; b: f32 = load m[i * 16 + 4]; store m[i * 16 + 8], i
         left: i64 = sub i, one; c: f32 = load m[left * 16]",
        &[
            "m0: must read bytes 0..4 of 16 at x - 1",
            "m0: must read bytes 4..8 of 16 at x",
            "m0: must write bytes 8..16 of 16 at x",
        ],
    );
    assert_summary(
        "below: i64 = add j, one; row: i64 = mul below, p; pair: i64 = shl i, one
         at: i64 = add row, pair; store m[at * 8], i",
        &["m0: must write bytes 0..8 of 8 at p0 + y * p0 + x * 2"],
    );
    assert_summary(
        "n: i64 = global_range x; wide: i64 = zero_extend q; at: i64 = mul n, wide
         old: i64 = atomic relaxed add m[at * 8], one",
        &["m0: must atomically access bytes 0..8 of 8 at range_x * p1"],
    );
}

#[test]
fn the_manual_shows_a_real_summary() {
    let stencil = kernel(
        "kernel k range 2 { param p0: i64; param p1: i64
           memory grid: global align 4; memory out: global align 4
           c: i64 = global_id x; r: i64 = global_id y; zero: i64 = const 0; one: i64 = const 1
           pitch: i64 = param p0; row: i64 = mul r, pitch; here: i64 = add row, c
           a: f32 = load grid[here * 4]; inside: bool = ult zero, c
           if inside {
             left: i64 = sub here, one; b: f32 = load grid[left * 4]
             step: i64 = param p1; start: i64 = mul r, step; to: i64 = add start, c
             store out[to * 8 + 4], b } }",
    );
    let shown = format!("```text\n{}```", Summary::of(&stencil));
    assert!(include_str!("../../../docs/ir.md").contains(&shown), "{shown}");
}

#[test]
fn what_is_not_affine_may_be_anywhere() {
    for index in [
        "at: i64 = mul i, j",
        "at: i64 = shl one, i",
        "at: i64 = udiv i, p",
        "at: i64 = select odd, i, j",
        "at: i64 = load own[one * 0]",
        "set kept, i; if odd { set kept, j }; at: i64 = get kept",
        "call f, i giving at: i64",
        "low: i32 = truncate i; at: i64 = sign_extend low",
        "low: i32 = truncate i; wide: i64 = zero_extend low; at: i64 = add wide, one",
    ] {
        assert_summary(&format!("{index}; store m[at * 8], i"), &["m0: must write anywhere"]);
    }
    assert_summary("for l k: i64 in p { store m[k * 8], i }", &["m0: may write anywhere"]);
}

#[test]
fn a_write_is_certain_unless_a_branch_a_loop_or_a_break_can_skip_it() {
    for (body, mood) in [
        ("check odd site 0; WRITE", "must"),
        ("scope a { WRITE; if odd { break a } }", "must"),
        ("scope a { if odd { break a } }; WRITE", "must"),
        ("loop a { if odd { break a } }; WRITE", "must"),
        ("if odd { WRITE }; WRITE; if odd { WRITE }", "must"),
        ("if odd { WRITE }", "may"),
        ("for a k: i64 in p { WRITE }", "may"),
        ("scope a { if odd { break a }; WRITE }", "may"),
        ("scope a { scope b { if odd { break a }; break b }; WRITE }", "may"),
        ("scope a { if odd { break a }; scope b { break b }; WRITE }", "may"),
    ] {
        let line = format!("m0: {mood} write bytes 0..8 of 8 at x");
        assert_summary(&body.replace("WRITE", "store m[i * 8], i"), &[&line]);
    }
}

#[test]
fn a_specialised_kernel_keeps_its_summary_in_32_bits() {
    let general = kernel(
        "kernel k range 1 { param p0: i64; memory m: global align 8
           i: i64 = global_id x; n: i64 = param p0; at: i64 = add i, n; store m[at * 8], i }",
    );
    let case = Case::new(general, launch(100, None, &[100], &[&[0; 200]]));
    let summary = Summary::of(&case.specialised());
    assert_eq!(summary.to_string(), "m0: must write bytes 0..8 of 8 at u32(p0 + x)\n");
    assert!(
        summary
            .reach(&[MemoryId(0)], &case.launch.geometry, &[100])
            .is_exclusive(&case.launch.geometry)
    );
}

#[test]
fn exclusiveness_depends_on_the_launch() {
    let grid = "row: i64 = mul j, p; at: i64 = add row, i; store m[at * 8], i";
    assert!(is_exclusive(grid, [10, 5], 10) && is_exclusive(grid, [10, 5], -10i64 as u64));
    assert!(!is_exclusive(grid, [10, 5], 9) && is_exclusive(grid, [10, 1], 0));

    let fields = "a: i32 = load m[i * 12]; store m[i * 12 + 8], a";
    assert!(is_exclusive(fields, [10, 1], 0) && !is_exclusive(fields, [10, 2], 0));

    let shifted = "at: i64 = add i, p; a: i64 = load m[at * 8]; store m[i * 8], a";
    let verdicts = [0, 1, 9, 10].map(|shift| is_exclusive(shifted, [10, 1], shift));
    assert_eq!(verdicts, [true, false, false, true]);

    let anywhere = "at: i64 = mul i, i; store m[at * 8], i";
    assert!(!is_exclusive(anywhere, [2, 1], 0) && is_exclusive(anywhere, [1, 1], 0));
    assert!(is_exclusive(anywhere, [0, 7], 0) && is_exclusive("", [u64::MAX; 2], 0));
}

#[test]
fn items_that_meet_by_wrapping_are_not_exclusive() {
    let scaled = "at: i64 = mul i, p; store m[at * 8], i";
    assert!(is_exclusive(scaled, [2, 1], 1 << 60) && !is_exclusive(scaled, [3, 1], 1 << 60));
    assert!(
        !is_exclusive(scaled, [u64::MAX; 2], 1 << 63)
            && !is_exclusive(scaled, [1 << 59, 1], 1 << 63)
    );

    let narrow = "low: i8 = truncate i; at: i64 = zero_extend low; store m[at * 8], i";
    assert!(is_exclusive(narrow, [256, 1], 0) && !is_exclusive(narrow, [257, 1], 0));
}

#[test]
fn a_polynomial_that_keeps_growing_is_given_up() {
    let square = |n| format!("s{n}: i64 = add v{n}, one; v{}: i64 = mul s{n}, s{n}\n", n + 1);
    let squares: String = (0..1000).map(square).collect();
    let body = format!("v0: i64 = add p, one; {squares} store m[v1000 * 8], i");
    assert_summary(&body, &["m0: must write anywhere"]);
}

/// An access that ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Touch {
    item: [u64; 3],
    memory: MemoryId,
    kind: Kind,
    start: u64,
    bytes: u32,
}

/// Makes a kernel log its accesses. The log is a count, and then a record for each access: the
/// statement's number, the global id and the index.
struct Logger {
    kernel: Kernel,
    log: MemoryId,
    statements: Vec<(Address, Kind, u32)>,
    /// Without its stores, a kernel may name any address.
    keeps_stores: bool,
}

const RECORD_BYTES: u32 = 40;

impl Logger {
    fn value(&mut self, block: &mut Block, op: Op) -> Value {
        let value = self.kernel.values.push(Type::I64);
        block.push(Instruction::Let(value, op).into());
        value
    }

    fn block(&mut self, block: &mut Block) {
        for mut statement in mem::take(block) {
            let instruction = &mut statement.instruction;
            instruction.blocks_mut().for_each(|inner| self.block(inner));
            if let Some((&at, value)) = instruction.access()
                && matches!(self.kernel.memories[at.memory].space, Space::Global { .. })
            {
                let kind = match instruction {
                    Instruction::Store(..) => Kind::Write,
                    Instruction::Let(_, Op::Atomic(..)) => Kind::Atomic,
                    _ => Kind::Read,
                };
                self.record(block, at.index);
                self.statements.push((at, kind, self.kernel.values[value].bytes()));
            }
            if self.keeps_stores || !matches!(instruction, Instruction::Store(..)) {
                block.push(statement);
            }
        }
    }

    fn record(&mut self, block: &mut Block, index: Value) {
        let [one, number] = [1, self.statements.len() as u64]
            .map(|bits| self.value(block, Op::Constant(Constant::new(Type::I64, bits))));
        let count = Address { memory: self.log, index: one, stride: 0, offset: 0 };
        let add = AtomicOp::Update(BinaryOp::Add, one);
        let position = self.value(block, Op::Atomic(add, count, Ordering::Relaxed));
        let mut fields = vec![(8, number), (16, index)];
        for (axis, offset) in
            Axis::ALL.into_iter().zip([24, 32, 40]).take(self.kernel.grid.dimensions())
        {
            fields.push((offset, self.value(block, Op::Builtin(Builtin::GlobalId, axis))));
        }
        for (offset, value) in fields {
            let at = Address { index: position, stride: RECORD_BYTES, offset, ..count };
            block.push(Instruction::Store(at, value).into());
        }
    }
}

/// What a launch touches, and whether it fails.
fn observe(kernel: &Kernel, launch: &Launch, keeps_stores: bool) -> (HashSet<Touch>, bool) {
    let (mut kernel, mut launch) = (kernel.clone(), launch.clone());
    let log = kernel.memories.push(Memory { space: Space::Global { disjoint: true }, align: 8 });
    launch.arguments.push(Argument::Global(vec![0; if keeps_stores { 1 << 23 } else { 1 << 12 }]));
    let mut body = mem::take(&mut kernel.body);
    let mut logger = Logger { kernel, log, statements: Vec::new(), keeps_stores };
    logger.block(&mut body);
    let mut outcome = interpret(&Kernel { body, ..logger.kernel }, &launch).unwrap();

    let Some(Argument::Global(mut log)) = outcome.arguments.pop() else { unreachable!() };
    let count = u64::from_le_bytes(*log.first_chunk().unwrap());
    log.truncate(8 + count as usize * RECORD_BYTES as usize);
    let log = words(&Argument::Global(log));
    let touches = log[1..].as_chunks().0.iter().map(|&[number, index, x, y, z]| {
        let (at, kind, bytes) = logger.statements[number as usize];
        let start = index.wrapping_mul(at.stride.into()).wrapping_add(at.offset.into());
        Touch { item: [x, y, z], memory: at.memory, kind, start, bytes }
    });
    (touches.collect(), !outcome.failures.is_empty())
}

/// Holds a summary to what happened, and tells how many memories in use it proved exclusive.
fn compare(kernel: &Kernel, launch: &Launch, keeps_stores: bool) -> usize {
    let (summary, (touches, failed)) = (Summary::of(kernel), observe(kernel, launch, keeps_stores));
    let Launch { geometry, scalars, .. } = launch;
    let context = format!("{kernel}\n{geometry:?} {scalars:?}\n{summary}");
    let place = |field: &Field, item| {
        let element = field.index.at(item, geometry, scalars).wrapping_mul(field.stride.into());
        (element.wrapping_add(field.offset.into()), field.bytes)
    };
    let exclusive =
        |&memory: &MemoryId| summary.reach(&[memory], geometry, scalars).is_exclusive(geometry);
    let used = HashSet::<_>::from_iter(touches.iter().map(|touch| touch.memory));
    let exclusive = HashSet::<_>::from_iter(used.into_iter().filter(exclusive));

    let mut owners = HashMap::new();
    for touch @ &Touch { item, memory, kind, start, bytes } in &touches {
        let mut accesses = summary.accesses(memory).filter(|access| access.kind == kind);
        let is_listed = accesses.any(|access| {
            access.field.as_ref().is_none_or(|field| place(field, item) == (start, bytes))
        });
        assert!(is_listed, "{context}{touch:?} is not listed");
        for byte in (0..bytes.into()).filter(|_| exclusive.contains(&memory)) {
            let owner = *owners.entry((memory, start.wrapping_add(byte))).or_insert(item);
            assert_eq!(owner, item, "{context}{touch:?} is shared");
        }
    }

    let [x, y, z] = geometry.global;
    for (memory, _) in kernel.memories.iter().filter(|_| !failed) {
        for access in summary.accesses(memory).filter(|access| summary.is_certain(memory, access)) {
            let Some(field) = &access.field else { continue };
            for item in (0..x * y * z).map(|n| [n % x, n / x % y, n / x / y]) {
                let (start, bytes) = place(field, item);
                let touch = Touch { item, memory, kind: access.kind, start, bytes };
                assert!(touches.contains(&touch), "{context}{touch:?} did not happen");
            }
        }
    }
    exclusive.len()
}

#[test]
fn random_kernels_do_what_their_summaries_say() {
    for case in random_cases() {
        // Each item at least writes its checksum into a record of its own.
        let proved =
            [case.kernel.clone(), case.specialised()].map(|it| compare(&it, &case.launch, true));
        let kernel = &case.kernel;
        assert!(
            proved[0] > 0 || !case.expected.failures.is_empty(),
            "{kernel}{}",
            Summary::of(kernel)
        );
    }
}

/// Stores at indices that wrap in every width, which no kernel that stays in bounds could show.
fn wild_stores(rng: &mut Rng) -> (Kernel, Launch) {
    let number = |rng: &mut Rng| {
        let edge = [0, 0, 0, 1 << 7, 1 << 8, 1 << 31, 1 << 32, 1 << 61, 1 << 63][rng.usize(..9)];
        u64::wrapping_add_signed(edge, rng.i64(-2..6))
    };
    let mut body = format!("wide: i64 = zero_extend q; c: i64 = const {}\n", number(rng) as i64);
    let mut pool = Vec::from(["i", "j", "p", "wide", "c", "one"].map(String::from));
    for n in 0..rng.usize(1..6) {
        // Most steps build on `i` or on the step before, or few indices would tell items apart.
        let first = if n == 0 || rng.u8(..4) == 0 { 0 } else { pool.len() - 1 };
        let (a, b) = (&pool[first], &pool[rng.usize(..pool.len())]);
        let (op, ty) = (["add", "sub", "mul"][rng.usize(..3)], ["i8", "i32"][rng.usize(..2)]);
        body += &match rng.u8(..6) {
            0 => format!("v{n}: i64 = shl {a}, one\n"),
            1 | 2 => format!(
                "a{n}: {ty} = truncate {a}; b{n}: {ty} = truncate {b}; c{n}: {ty} = {op} a{n}, b{n}
                 v{n}: i64 = zero_extend c{n}\n"
            ),
            _ => format!("v{n}: i64 = {op} {a}, {b}\n"),
        };
        pool.push(format!("v{n}"));
    }
    for index in pool.iter().rev().take(rng.usize(1..4)) {
        let (value, bytes) = [("byte", 1), ("q", 4), ("i", 8)][rng.usize(..3)];
        let (stride, offset) = ([bytes, 8, 8, 16][rng.usize(..4)], bytes * rng.u32(..3));
        body += &format!("store m[{index} * {stride} + {offset}], {value}\n");
    }
    let mut launch = launch(rng.u64(2..7), None, &[number(rng), number(rng) & 0xffff_ffff], &[&[]]);
    launch.geometry.global[1] = [1, 1, 2, 3][rng.usize(..4)];
    (with_body(&body), launch)
}

#[test]
fn random_wrapping_indices_go_where_their_summaries_say() {
    let proved = (0..5000).map(|seed| {
        let (kernel, launch) = wild_stores(&mut Rng::with_seed(seed));
        compare(&kernel, &launch, false)
    });
    let proved: usize = proved.sum();
    assert!(proved > 250, "only {proved} launches put the proof of exclusiveness to the test");
}

#[test]
fn a_variable_stands_only_for_one_element_that_every_path_has_written() {
    let geometry = Geometry { global: [8, 1, 1], local: None };
    let reach = |body: &str| {
        let text = format!(
            "kernel k range 1 {{ memory m: global align 4
            i: i64 = global_id x; one: i64 = const 1; c: bool = ult i, one; w: i32 = const 7\n{body} }}"
        );
        Summary::of(&text.parse().unwrap()).reach(&[MemoryId(0)], &geometry, &[])
    };
    let is_variable =
        |first: &str, second: &str| reach(first).then(&reach(second)).is_one_variable(8, &geometry);
    let (write, read) = ("store m[i * 8], w", "r: i32 = load m[i * 8]");
    assert!(is_variable(write, read) && !is_variable(read, write));
    assert!(is_variable(&format!("if c {{ {write} }} else {{ {write} }}"), read));
    assert!(!is_variable(&format!("if c {{ {write} }}"), read));
    assert!(!is_variable(write, "r: i32 = load m[i * 8 + 4]"));
    assert!(!is_variable("store m[i * 16], w; store m[i * 16 + 8], w", "r: i32 = load m[i * 16]"));
    assert!(!is_variable("store m[one * 8], w", "r: i32 = load m[one * 8]"));
}
