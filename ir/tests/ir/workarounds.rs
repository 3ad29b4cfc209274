//! What each emulation and workaround of the GPU lowering writes, and what it leaves alone.

use syclone_ir::Kernel;
use syclone_ir::gpu::{self, Features, Quirks, Target};

use crate::{count, kernel, random_cases};

const SIGNS: Quirks = Quirks { misreads_negated_signs: true, ..Quirks::NONE };
const FLOATS: Quirks = Quirks { shares_negated_floats: true, ..Quirks::NONE };
const SUMS: Quirks = Quirks { reorders_accumulations: true, ..Quirks::NONE };
const LAST: Quirks = Quirks { miscounts_last_rounds: true, ..Quirks::NONE };
const CHOICES: Quirks = Quirks { shares_choices: true, ..Quirks::NONE };

/// The first optimiser barrier of `SIGNS` has this `z`.
const OWN_ZERO: &str =
    "z: i64 = param zero; n1: i64 = const 1; f: i64 = add z, n1; z: i64 = mul z, f";

/// A kernel that can read `m` and write `out`, both at the item's local id `i`.
pub fn with_body(declarations: &str, body: &str) -> Kernel {
    kernel(&format!(
        "kernel k groups 1 {{ memory m: global disjoint align 8; memory out: global align 8
         {declarations}\n i: i64 = local_id x\n {body} }}"
    ))
}

fn lower(kernel: &Kernel, quirks: Quirks) -> Kernel {
    gpu::lower(kernel, &Target { features: Features::CUDA, quirks }).kernel
}

/// The statements, with their values numbered in order.
pub fn statements(lowered: &Kernel) -> String {
    // The parser keeps the number of a value that is named `v<number>`.
    let rename = |text: String, digit| text.replace(&format!("v{digit}"), &format!("w{digit}"));
    let text = kernel(&(0..10).fold(lowered.to_string(), rename)).to_string();
    let is_declaration =
        |line: &str| ["kernel", "param", "memory", "var"].iter().any(|word| line.starts_with(word));
    Vec::from_iter(text.lines().filter(|line| !is_declaration(line.trim()))).join("\n")
}

/// Asserts that `before` becomes `after`, in which `zero` is the workaround's parameter and
/// `added` its variable.
#[track_caller]
fn assert_becomes(quirks: Quirks, declarations: &str, before: &str, after: &str) {
    let expected = with_body(&format!("param zero: i64; {declarations}; var added: i64"), after);
    assert_eq!(statements(&lower(&with_body(declarations, before), quirks)), statements(&expected));
}

fn is_left_alone(quirks: Quirks, declarations: &str, body: &str) -> bool {
    let kernel = with_body(declarations, body);
    statements(&lower(&kernel, quirks)) == statements(&lower(&kernel, Quirks::NONE))
}

#[test]
fn a_shift_reads_an_opaque_copy_of_what_may_be_a_negation() {
    let negation = "x: i64 = load m[i * 8]; x: i64 = not x; k: i64 = const 1; x: i64 = add x, k";
    assert_becomes(
        SIGNS,
        "",
        &format!("{negation}; r: i64 = sshr x, k"),
        &format!("{negation}; {OWN_ZERO}; x: i64 = xor x, z; r: i64 = sshr x, k"),
    );
}

#[test]
fn a_comparison_reads_an_opaque_copy_of_the_side_that_items_share() {
    let negation = "x: i64 = load m[i * 8]; k: i64 = const 0; x: i64 = sub k, x";
    assert_becomes(
        SIGNS,
        "",
        &format!("{negation}; r: bool = sle k, x"),
        &format!("{negation}; {OWN_ZERO}; k: i64 = xor k, z; r: bool = sle k, x"),
    );
}

#[test]
fn only_what_a_nest_of_loops_overwrites_in_each_round_is_carried() {
    let is_carried = |round: &str, after: &str| {
        let nest =
            format!("for outer v: i64 in i {{ for inner k: i64 in i {{ {round} }} }}; {after}");
        !is_left_alone(LAST, "var x: i64", &nest)
    };
    let read = "r: i64 = get x; store out[i * 8], r";
    assert!(is_carried("set x, v", read));
    assert!(is_carried("store out[k * 8], v", ""));
    assert!(!is_carried(&format!("set x, v; {}", read.replace("[i", "[v")), ""));
    assert!(!is_carried("s: i64 = get x; s: i64 = add s, v; set x, s", read));
    assert!(!is_carried("store out[k * 8], v; barrier", ""));
    assert!(is_left_alone(
        LAST,
        "var x: i64",
        &format!("for only v: i64 in i {{ set x, v }}; {read}")
    ));
}

#[test]
fn a_sum_has_no_guard_until_its_factors_could_make_minus_one() {
    let is_plain = |factor: u32| {
        let body = format!(
            "x: i64 = load m[i * 8]; k: i64 = const {factor}; y: i64 = mul x, k; y: i64 = add y, x
             y: i64 = add y, k; y: i8 = truncate y; k: i8 = const 7; r: i8 = sshr y, k"
        );
        is_left_alone(SIGNS, "", &body)
    };
    assert_eq!([is_plain(4), is_plain(126), is_plain(254)], [true, true, false]);
}

#[test]
fn a_hash_pays_only_for_opaque_factors() {
    let start = "x: i64 = load m[i * 8]; k: i64 = const 1000003; n: i64 = const 31";
    let end = "x: i64 = mul x, k; y: i64 = ushr x, n; x: i64 = xor x, y; r: i64 = ushr x, n";
    let opaque = format!("{OWN_ZERO}; k: i64 = xor k, z");
    assert_becomes(SIGNS, "", &format!("{start}; {end}"), &format!("{start}; {opaque}; {end}"));
}

#[test]
fn a_negation_is_followed_through_variables_and_memory() {
    for route in ["set v, x; x: i64 = get v", "store out[i * 8], x; x: i64 = load out[i * 8]"] {
        let body = format!("x: i64 = sub i, i; {route}; r: i64 = leading_zeros x");
        assert!(!is_left_alone(SIGNS, "var v: i64", &body), "{route}");
    }
}

#[test]
fn a_store_has_a_guard_if_it_may_be_read_in_parts() {
    let is_plain = |part: &str| {
        let body = format!("x: i64 = sub i, i; store out[i * 8], x; r: {part} = load out[i * 8]");
        is_left_alone(SIGNS, "", &body)
    };
    assert!(is_plain("i64") && !is_plain("i32"));
}

#[test]
fn a_counter_has_no_guard_inside_its_loop_alone() {
    let is_plain = |start: &str, after: &str| {
        let body = format!(
            "one: i64 = const 1; set v, {start}
             loop l {{ n: i64 = get v; ends: bool = ule i, n; if ends {{ break l }}
               n: i64 = sub n, one; set v, n }}
             {after}"
        );
        is_left_alone(SIGNS, "var v: i64", &body)
    };
    assert!(is_plain("one", ""));
    assert!(!is_plain("i", "") && !is_plain("one", "n: i64 = get v; r: i64 = sshr n, one"));
}

#[test]
fn a_float_negation_becomes_the_addition_of_an_opaque_sign() {
    assert_becomes(
        FLOATS,
        "",
        "x: f64 = load m[i * 8]; r: f64 = fneg x; barrier",
        "x: f64 = load m[i * 8]; b: i64 = bitcast x; z: i64 = param zero
         s: i64 = const -9223372036854775808; s: i64 = add z, s; b: i64 = add b, s
         r: f64 = bitcast b; barrier",
    );
}

#[test]
fn neither_a_floats_value_nor_its_bits_are_known_near_a_barrier() {
    assert_becomes(
        FLOATS,
        "",
        "k: f64 = const -1.0; r: i64 = bitcast k; barrier",
        "k: f64 = const -1.0; z: i64 = param zero; b: i64 = bitcast k; b: i64 = xor b, z
         k: f64 = bitcast b; b: i64 = bitcast k; z: i64 = param zero; r: i64 = add b, z; barrier",
    );
    let loads =
        |second: &str| format!("x: f64 = load m[i * 8]; y: {second} = load m[i * 8]; barrier");
    assert!(is_left_alone(FLOATS, "", &loads("f64")) && !is_left_alone(FLOATS, "", &loads("i64")));
    assert!(is_left_alone(FLOATS, "", "k: f64 = const -1.0; r: f64 = fneg k"));
}

#[test]
fn a_loops_sum_goes_round_as_an_opaque_copy() {
    let sum = "x: f64 = load m[n * 8]; old: f64 = get sum; new: f64 = fadd old, x";
    let opaque =
        "z: i64 = param zero; b: i64 = bitcast new; b: i64 = xor b, z; new: f64 = bitcast b";
    assert_becomes(
        SUMS,
        "var sum: f64",
        &format!("for l n: i64 in i {{ {sum}; set sum, new }}"),
        &format!("for l n: i64 in i {{ {sum}; {opaque}; set sum, new }}"),
    );
}

#[test]
fn an_items_own_condition_seems_to_change_with_each_round() {
    let head = "k: i64 = const 5; is_mine: bool = ult i, k; for l n: i64 in k {";
    assert_becomes(
        CHOICES,
        "var x: i64",
        &format!("{head} if is_mine {{ set x, k }} }}"),
        &format!(
            "{head} c: i64 = get added; one: i64 = const 1; c: i64 = add c, one; set added, c
             z: i64 = param zero; c: i64 = get added; z: i64 = and z, c
             w: i32 = zero_extend is_mine; z: i32 = truncate z; is_mine: bool = ne w, z
             if is_mine {{ set x, k }} }}"
        ),
    );
}

#[test]
fn a_vote_is_an_opaque_copy() {
    assert_becomes(
        Quirks { crashes_on_known_votes: true, ..Quirks::NONE },
        "",
        "c: bool = const true; any: bool = group_any c",
        "c: bool = const true; z: i64 = param zero; w: i32 = zero_extend c; z: i32 = truncate z
         c: bool = ne w, z; any: bool = group_any c",
    );
}

#[test]
fn a_kernel_with_barriers_opens_with_a_loop_that_has_two_exits() {
    let exit =
        "barrier; seen: i32 = volatile_load flag[z * 4]; c: bool = eq seen, z; if c { break l }";
    let expected = kernel(&format!(
        "kernel k groups 1 {{ memory flag: private 4 align 8
         z: i32 = const 0; store flag[z * 4], z; loop l {{ {exit}\n{exit} }}; barrier }}"
    ));
    let lowered = lower(&kernel("kernel k groups 1 { barrier }"), Quirks::POCL_CPU);
    assert_eq!(statements(&lowered), statements(&expected));
    assert!(is_left_alone(Quirks::POCL_CPU, "", "store out[i * 8], i"));
}

#[test]
fn a_float_constant_is_an_opaque_copy_for_mesa() {
    assert_becomes(
        Quirks::RUSTICL,
        "",
        "k: f64 = const 0.0; x: f64 = load m[i * 8]; r: f64 = fmul x, k",
        "k: f64 = const 0.0; z: i64 = param zero; b: i64 = bitcast k; b: i64 = xor b, z
         k: f64 = bitcast b; x: f64 = load m[i * 8]; r: f64 = fmul x, k",
    );
}

#[test]
fn trivial_logic_is_removed() {
    let start = "k: i64 = const 5; same: i64 = const 5";
    assert_becomes(
        Quirks::INTEL_GPU,
        "",
        &format!(
            "{start}; k: i64 = and k, same; j: i64 = or i, i; c: bool = ult j, k; r: bool = not c"
        ),
        &format!("{start}; c: bool = ult i, k; yes: bool = const true; r: bool = xor c, yes"),
    );
}

#[test]
fn a_gpu_pays_for_no_fault_of_a_cpu_runtime() {
    for case in random_cases().take(20) {
        let [plain, intel] =
            [Quirks::NONE, Quirks::INTEL_GPU].map(|quirks| lower(&case.kernel, quirks));
        assert_eq!(intel.params, plain.params);
        assert!(count(&intel, "=") <= count(&plain, "=") + count(&plain, "not"));
    }
}

#[test]
fn an_emulated_vote_takes_one_barrier() {
    let votes = kernel("kernel k groups 1 { c: bool = const true; any: bool = group_any c }");
    let lowered = gpu::lower(&votes, &Target { features: Features::OPENCL, quirks: Quirks::NONE });
    let expected = kernel(
        "kernel k groups 1 { memory cells: local align 8; var votes: i64
         z: i64 = const 0; k: i64 = const 0; store cells[k * 8], z; k: i64 = const 1
         store cells[k * 8], z; local_barrier
         c: bool = const true; n: i64 = get votes; k: i64 = const 1; n: i64 = add n, k; set votes, n
         k: i64 = const 1; odd: i64 = and n, k; if c { store cells[odd * 8], n }
         barrier; latest: i64 = load cells[odd * 8]; any: bool = eq latest, n }",
    );
    assert_eq!(statements(&lowered.kernel), statements(&expected));
    assert_eq!(lowered.scratch.map(|scratch| scratch.bytes), Some(16));
    assert!(lowered.layout.parameters().is_empty());
}

#[test]
fn a_division_alone_reads_opaque_copies_where_zeros_spoil_only_that() {
    let quirks = Quirks { folds_zero_quotients: true, ..Quirks::NONE };
    let with = |op| {
        format!("x: f32 = load m[i * 4]; z: f32 = const 0; r: f32 = {op} x, z; store out[i * 4], r")
    };
    assert_eq!(count(&lower(&with_body("", &with("fdiv")), quirks), "xor"), 2);
    assert!(is_left_alone(quirks, "", &with("fmul")));
}
