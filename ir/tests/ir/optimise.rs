use std::sync::Arc;

use syclone_ir::debug::{DebugInfo, DebugLevel};
use syclone_ir::passes::optimise;
use syclone_ir::testing::{Case, interpret};
use syclone_ir::{Arena, FloatMode, Instruction, Kernel, LocationId, Space, walk, walk_mut};

use crate::{assert_equivalent, count, kernel, launch, random_cases, words};

fn naive(body: &str) -> Kernel {
    kernel(&format!(
        "kernel k range 1 {{ param n: i64; var x: i64
           memory a: global; memory b: global; memory own: global disjoint
           memory array: private 32; memory table: constant #05000000000000000700000000000000
           i: i64 = global_id x; n: i64 = param n; zero: i64 = const 0; one: i64 = const 1; {body} }}"
    ))
}

fn optimised(body: &str) -> Kernel {
    let mut kernel = naive(body);
    optimise(&mut kernel);
    kernel.verify().unwrap();
    kernel
}

/// The statements in the bodies of loops, as text.
fn inside_loops(kernel: &Kernel) -> Kernel {
    let mut inside = Kernel { body: Vec::new(), ..kernel.clone() };
    walk(&kernel.body, &mut |statement| {
        if let Instruction::For { body, .. } | Instruction::Loop { body, .. } =
            &statement.instruction
        {
            inside.body.extend(body.iter().cloned());
        }
    });
    inside
}

#[test]
fn a_helper_with_an_early_return_becomes_a_selection() {
    let kernel = optimised(
        "scope call { small: bool = ult i, n; if small { set x, i; break call } set x, n; break call }
         result: i64 = get x; store a[i * 8], result",
    );
    assert_eq!(
        ["select", "scope", "if", "var"].map(|word| count(&kernel, word)),
        [1, 0, 0, 0],
        "{kernel}"
    );
}

#[test]
fn a_check_that_a_condition_or_another_check_implies_goes() {
    let kernel = optimised(
        "scope all { out: bool = ule n, i; if out { break all }
           inside: bool = ult i, n; check inside site 0
           far: bool = ult one, i; check far site 1; again: bool = ult one, i; check again site 2 }",
    );
    assert_eq!(count(&kernel, "check"), 1, "{kernel}");
    assert!(kernel.to_string().contains("site 1"));
}

#[test]
fn a_branch_that_only_fails_is_a_check() {
    let kernel =
        optimised("bad: bool = eq i, n; if bad { no: bool = const false; check no site 0, i }");
    assert_eq!(["if", "check", "ne"].map(|word| count(&kernel, word)), [0, 1, 1], "{kernel}");
}

#[test]
fn a_load_is_repeated_only_if_its_memory_may_have_changed() {
    let loads = |between: &str| {
        let body = format!(
            "first: i64 = load a[i * 8]; {between}; second: i64 = load a[i * 8]
                            sum: i64 = add first, second; store own[i * 8], sum"
        );
        count(&optimised(&body), "load")
    };
    assert_eq!(loads("store own[n * 8], one"), 1);
    assert_eq!(loads("store a[i * 8], one"), 1);
    assert_eq!(loads("store b[n * 8], one"), 2);
    assert_eq!(loads("fence seq_cst"), 2);
    assert_eq!(loads("odd: bool = eq i, one; if odd { store a[i * 8], one }"), 2);
}

#[test]
fn invariant_checks_and_loads_leave_a_loop_but_not_its_guard() {
    let kernel = optimised(
        "for l k: i64 in n { ok: bool = ult i, one; check ok site 0; scale: i64 = load a[i * 8]
           square: i64 = mul scale, scale; term: i64 = mul square, k; store own[k * 8], term }",
    );
    assert_eq!(
        ["check", "load", "mul"].map(|word| count(&inside_loops(&kernel), word)),
        [0, 0, 1],
        "{kernel}"
    );
    let failures =
        |n| interpret(&kernel, &launch(2, None, &[n], &[&[3], &[], &[0]])).unwrap().failures.len();
    assert_eq!([failures(0), failures(1)], [0, 1]);
}

#[test]
fn a_load_stays_in_a_loop_that_may_write_it() {
    let kernel = optimised("for l k: i64 in n { seen: i64 = load a[i * 8]; store b[k * 8], seen }");
    assert_eq!(count(&inside_loops(&kernel), "load"), 1, "{kernel}");
}

#[test]
fn a_sum_in_memory_that_nothing_else_reaches_is_kept_in_a_variable() {
    let summing_into = |memory: &str| {
        optimised(&format!(
            "for l k: i64 in n {{ term: i64 = load a[k * 8]; sum: i64 = load {memory}[i * 8]
               sum: i64 = add sum, term; store {memory}[i * 8], sum }}"
        ))
    };
    assert_eq!(count(&inside_loops(&summing_into("b")), "store"), 1);
    let kernel = summing_into("own");
    assert_eq!(
        ["load", "store"].map(|word| count(&inside_loops(&kernel), word)),
        [1, 0],
        "{kernel}"
    );
    let run = |n, own: &[u64]| {
        interpret(&kernel, &launch(1, None, &[n], &[&[1, 2, 3], &[], own])).unwrap()
    };
    assert_eq!(words(&run(3, &[10]).arguments[2]), [16]);
    assert_eq!(run(0, &[]).failures, [], "a loop that does not run touches nothing");
}

#[test]
fn short_loops_unroll_and_their_arrays_and_tables_disappear() {
    let kernel = optimised(
        "two: i64 = const 2
         for l k: i64 in two { weight: i64 = load table[k * 8]; term: i64 = mul weight, i; store array[k * 8], term }
         for l k: i64 in two { term: i64 = load array[k * 8]; sum: i64 = get x; sum: i64 = add sum, term; set x, sum }
         sum: i64 = get x; store a[i * 8], sum",
    );
    assert_eq!(["for", "load", "store"].map(|word| count(&kernel, word)), [0, 0, 1], "{kernel}");
    let is_gone = |space: &Space| space.is_argument() || *space == Space::Private { bytes: 0 };
    assert!(kernel.memories.iter().all(|(_, memory)| is_gone(&memory.space)));
    let outcome = interpret(&kernel, &launch(3, None, &[0], &[&[0; 3], &[], &[]])).unwrap();
    assert_eq!(words(&outcome.arguments[0]), [0, 12, 24]);
}

#[test]
fn the_high_half_of_a_product_is_one_instruction_only_if_its_factors_are_narrow() {
    for (factor, shift, narrow) in
        [(u32::MAX.into(), 32, 1), (5u64 << 32, 32, 0), (u32::MAX.into(), 31, 0)]
    {
        let kernel = optimised(&format!(
            "low: i32 = truncate n; low: i64 = zero_extend low; factor: i64 = const {factor}; shift: i64 = const {shift}
             product: i64 = mul low, factor; high: i64 = ushr product, shift; high: i32 = truncate high; store a[i * 8], high"
        ));
        assert_eq!(count(&kernel, "umul_high"), narrow, "{kernel}");
        let outcome = interpret(&kernel, &launch(1, None, &[!6], &[&[0], &[], &[]])).unwrap();
        let high = u64::from(!6u32).wrapping_mul(factor) >> shift;
        assert_eq!(words(&outcome.arguments[0]), [u64::from(high as u32)]);
    }
}

#[test]
fn every_byte_divides_by_every_constant() {
    for op in ["udiv", "urem", "sdiv", "srem"] {
        let divisions: String = (1..255)
            .map(|d| {
                format!("d: i8 = const {d}; q: i8 = {op} byte, d; store out[i * 256 + {d}], q\n")
            })
            .collect();
        let text = format!(
            "kernel k range 1 {{ memory out: global; i: i64 = global_id x; byte: i8 = truncate i; {divisions} }}"
        );
        let case = Case::new(kernel(&text), launch(256, None, &[], &[&[0; 256 * 32]]));
        let mut reduced = case.kernel.clone();
        optimise(&mut reduced);
        assert_eq!(count(&reduced, op), 0);
        assert_equivalent(&case, &reduced);
    }
}

#[test]
fn floats_are_rewritten_only_where_that_is_exact_or_allowed() {
    let strict = naive(
        "f: f64 = load a[i * 8]; three: f64 = const 3.0; four: f64 = const 4.0; nought: f64 = const 0.0
         third: f64 = fdiv f, three; quarter: f64 = fdiv f, four; sum: f64 = fadd third, quarter
         sum: f64 = fadd sum, nought; store a[i * 8], sum",
    );
    let with_fast = |words: &[&str]| {
        let make_fast =
            |text: String, word: &&str| text.replace(word, &format!("fast_{}", &word[1..]));
        kernel(&words.iter().fold(strict.to_string(), make_fast))
    };
    let cases = [
        (with_fast(&[]), [1, 2, 0], FloatMode::Strict),
        (with_fast(&["fdiv", "fadd"]), [0, 0, 1], FloatMode::Fast),
        // A strict sum takes in no product, however fast that is.
        (with_fast(&["fdiv"]), [0, 2, 0], FloatMode::Strict),
        (with_fast(&["fadd"]), [1, 0, 0], FloatMode::Strict),
    ];
    for (mut kernel, counts, mode) in cases {
        optimise(&mut kernel);
        let found = ["fdiv", "fadd", "mul_add"].map(|word| count(&kernel, word));
        assert_eq!((found, kernel.floats()), (counts, mode), "{kernel}");
    }
}

#[test]
fn full_debug_information_stops_the_optimiser() {
    let mut kernel = naive("unused: i64 = add i, zero");
    let (level, entry) = (DebugLevel::Full, LocationId(0));
    let (locations, scopes, types) = (Arena::default(), Arena::default(), Arena::default());
    kernel.debug =
        Some(Arc::new(DebugInfo { level, entry, locations, scopes, types, variables: Vec::new() }));
    let before = kernel.clone();
    optimise(&mut kernel);
    assert_eq!(kernel, before);
}

#[test]
fn locations_survive_and_change_no_instruction() {
    for mut case in random_cases().take(30) {
        let (plain, mut lines) = (case.specialised(), 0..);
        walk_mut(&mut case.kernel.body, &mut |statement| {
            statement.location = lines.next().map(LocationId)
        });
        let located = case.specialised();
        assert_eq!(located.code_hash(), plain.code_hash());
        walk(&located.body, &mut |statement| {
            let is_visible = statement.instruction.address().is_some()
                || matches!(statement.instruction, Instruction::Check { .. });
            assert!(statement.location.is_some() || !is_visible, "{statement:?}");
        });
    }
}

#[test]
fn random_kernels_keep_their_meaning() {
    for case in random_cases() {
        let mut kernel = case.kernel.clone();
        optimise(&mut kernel);
        assert_equivalent(&case, &kernel);
    }
}

#[test]
fn a_loop_that_ends_in_a_periodic_branch_splits_and_keeps_its_meaning() {
    let ending = "v6: i64 = get x0  v7: i64 = add v6, v5  set x0, v7
        v8: i64 = and v5, v2  v9: bool = eq v8, v2
        if v9 { v10: i64 = mul v7, v5  set x0, v10 }";
    let heads = [
        "for l0 v5: i64 in v0 {",
        "loop l0 { v4: i64 = get x1  v5: i64 = add v4, v3  set x1, v5
            v12: bool = ult v0, v5  if v12 { break l0 }",
    ];
    for head in heads {
        let whole = kernel(&format!(
            "kernel k range 1 {{ param p0: i64  memory m0: global align 8  var x0: i64  var x1: i64
               v0: i64 = param p0  v1: i64 = const 0  v2: i64 = const 7  v3: i64 = const 1
               {head} {ending} }}
               v11: i64 = get x0  store m0[v1 * 8], v11 }}"
        ));
        let mut split = whole.clone();
        if head.starts_with("for") {
            optimise(&mut split);
        }
        syclone_ir::passes::split_periodic_loops(&mut split, &|_| true);
        split.verify().unwrap();
        assert_eq!(count(&split, "for") + count(&split, "loop"), 2, "{split}");
        for rounds in [0, 1, 7, 8, 9, 16, 21] {
            let launch = crate::launch(1, None, &[rounds], &[&[0]]);
            let run = |kernel| syclone_ir::testing::interpret(kernel, &launch).unwrap().arguments;
            assert_eq!(crate::words(&run(&split)[0]), crate::words(&run(&whole)[0]), "{rounds}");
        }
    }
}

#[test]
fn a_fast_total_stays_a_sum_until_a_back_end_fuses_it() {
    let mut kernel = kernel(
        "kernel k range 1 { param n: i64; memory a: global align 4; var sum: f32; n: i64 = param n
           for l k: i64 in n { x: f32 = load a[k * 4]; square: f32 = fast_mul x, x; old: f32 = get sum
                               new: f32 = fast_add old, square; set sum, new }
           total: f32 = get sum; store a[n * 4], total }",
    );
    let counts =
        |kernel: &Kernel| ["fast_mul", "fast_add", "mul_add"].map(|word| count(kernel, word));
    optimise(&mut kernel);
    assert_eq!(counts(&kernel), [1, 1, 0]);
    syclone_ir::passes::fuse_totals(&mut kernel);
    assert_eq!(counts(&kernel), [0, 0, 1]);
}
