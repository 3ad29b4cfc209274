//! Shapes of code that get their own treatment, and that random kernels seldom have.

use syclone_cpu_gen::{Profile, Variant};
use syclone_ir::testing::{Argument, Case, Launch};
use syclone_ir::{Axis, Geometry, passes};

use crate::run::{check, noise, targets, variant};

/// Checks a one-dimensional kernel at each width of block.
fn check_all(
    text: &str,
    items: u64,
    group: Option<u64>,
    scalars: &[u64],
    arguments: Vec<Argument>,
) {
    let geometry = Geometry { global: [items, 1, 1], local: group.map(|size| [size, 1, 1]) };
    check_widths(text, geometry, scalars, arguments);
}

fn check_widths(text: &str, geometry: Geometry, scalars: &[u64], arguments: Vec<Argument>) {
    let case =
        Case::new(text.parse().unwrap(), Launch { geometry, scalars: scalars.to_vec(), arguments });
    let mut kernel = case.kernel.clone();
    passes::converge(&mut kernel);
    for (target, registers) in
        targets().into_iter().flat_map(|target| [0, 1, 4].map(|n| (target, n)))
    {
        let streaming = if registers == 4 { Profile::of(&kernel, target).write_only() } else { 0 };
        let variant = Variant { streaming, ..variant(target, &geometry, registers, Axis::X) };
        check(&case, &kernel, variant, target);
    }
}

#[test]
fn strided_accesses_touch_their_elements_and_nothing_beyond() {
    for (ty, size) in [("i8", 1), ("i16", 2), ("i32", 4), ("i64", 8)] {
        for step in [-3i64, -1, 2, 3, 4, 5, 6, 7] {
            let (first, elements) = (0.max(-step * 63), 63 * step.unsigned_abs() + 1);
            let text = format!(
                "kernel strided range 1 {{ memory from: global align {size}; memory to: global align {size}
                   i: i64 = global_id x; step: i64 = const {step}; first: i64 = const {first}
                   scaled: i64 = mul i, step; at: i64 = add scaled, first
                   a: {ty} = load from[at * {size}]; b: {ty} = not a; store to[at * {size}], b }}"
            );
            check_all(&text, 64, None, &[], vec![noise(elements * size); 2]);
        }
    }
}

#[test]
fn whole_records_are_written_field_by_field() {
    for (ty, size) in [("i8", 1), ("i16", 2), ("i32", 4), ("i64", 8)] {
        // Structs, every other struct, and then records in an array of plain numbers.
        let structs =
            [(2, 1), (3, 1), (4, 1), (5, 1), (6, 1), (3, 2)].map(|(n, step)| (n, step, n * size));
        let plain = [(2, 2), (3, 3), (4, 4), (2, 3)].map(|(n, step)| (n, step, size));
        for (fields, step, stride) in structs.into_iter().chain(plain) {
            let stores = (0..fields).map(|field| {
                let value = if field == 1 { "const 7" } else { "add a, a" };
                format!(
                    "b: {ty} = {value}; a: {ty} = xor a, b; store to[at * {stride} + {}], b\n",
                    field * size
                )
            });
            let text = format!(
                "kernel records range 1 {{ memory from: global align {size}; memory to: global align {size}
                   i: i64 = global_id x; step: i64 = const {step}; at: i64 = mul i, step
                   a: {ty} = load from[i * {size}]; {} }}",
                stores.collect::<String>()
            );
            check_all(&text, 64, None, &[], vec![noise(64 * size), noise(64 * step * stride)]);
        }
    }
}

#[test]
fn comparisons_of_consecutive_lanes_hold_across_a_wrap() {
    let comparisons = ["eq", "ne", "ult", "ule", "slt", "sle"].into_iter();
    let tests = comparisons.flat_map(|op| [format!("{op} run, limit"), format!("{op} limit, run")]);
    let stores = tests.enumerate().map(|(at, test)| {
        format!("c: bool = {test}; b: i8 = zero_extend c; store out[i * 12 + {at}], b\n")
    });
    let text = format!(
        "kernel compare range 1 {{ param start: i32; param limit: i32; memory out: global align 1
           i: i64 = global_id x; narrow: i32 = truncate i; start: i32 = param start
           run: i32 = add narrow, start; limit: i32 = param limit; {} }}",
        stores.collect::<String>()
    );
    for (start, limit) in
        [(0, 37), (-9, 0), (-9, 5), (-9, -3), (i32::MAX - 9, i32::MIN + 5), (3, -1)]
    {
        let scalars = [start, limit].map(|n| u64::from(n as u32));
        check_all(&text, 64, None, &scalars, vec![noise(64 * 12)]);
    }
}

#[test]
fn indices_that_are_mostly_consecutive_are_right_at_the_edges() {
    let text = "kernel clamped range 1 { memory from: global align 4; memory to: global align 4
        i: i64 = global_id x; three: i64 = const 3; last: i64 = const 127; ahead: i64 = add i, three
        at: i64 = umin ahead, last; a: i32 = load from[at * 4]
        count: i64 = const 128; turned: i64 = urem ahead, count
        store to[turned * 4], a }";
    check_all(text, 128, None, &[], vec![noise(512); 2]);
}

#[test]
fn idle_items_between_barriers_keep_their_state() {
    for (size, kept) in
        [(64, false), (64, true), (48, false), (100, true), (100, false), (128, false)]
    {
        // Each round folds the upper part onto the lower. One limit is known only at run time.
        let mut rounds = String::new();
        let mut left: u64 = size;
        while left > 1 {
            let (upper, lower) = (left / 2, left.div_ceil(2));
            let limit = if left == size { "param first".into() } else { format!("const {upper}") };
            let count =
                if kept { "old: i32 = get own; new: i32 = add old, sum; set own, new" } else { "" };
            rounds += &format!(
                "barrier; limit: i64 = {limit}; busy: bool = ult me, limit
                 if busy {{ a: i32 = load part[me * 4]; b: i32 = load part[me * 4 + {}]
                            sum: i32 = add a, b; store part[me * 4], sum; {count} }}\n",
                4 * lower
            );
            left = lower;
        }
        let text = format!(
            "kernel tree groups 1 {{ param first: i64; memory data: global align 4; memory part: local align 4
               var own: i32; me: i64 = local_id x; i: i64 = global_id x; zero: i64 = const 0
               mine: i32 = load data[i * 4]; store part[me * 4], mine; set own, mine; {rounds}
               barrier; mine: i32 = get own; store data[i * 4], mine
               barrier; leads: bool = eq me, zero
               if leads {{ total: i32 = load part[zero * 4]; store data[i * 4], total }} }}"
        );
        check_all(
            &text,
            2 * size,
            Some(size),
            &[size / 2],
            vec![noise(8 * size), Argument::Local(4 * size as usize)],
        );
    }
}

#[test]
fn a_group_sweeps_memory_together_unless_some_items_have_left() {
    for leave in ["", "if odd { break all }"] {
        let text = format!(
            "kernel sweep groups 1 {{ param rounds: i64; memory data: global align 8; var sum: i64
               me: i64 = local_id x; size: i64 = local_range x; rounds: i64 = param rounds
               one: i64 = const 1; bit: i64 = and me, one; odd: bool = eq bit, one
               scope all {{ barrier; {leave}
                 for l k: i64 in rounds {{ row: i64 = mul k, size; at: i64 = add row, me
                   a: i64 = load data[at * 8]; b: i64 = get sum; c: i64 = add a, b; set sum, c }} }}
               total: i64 = get sum; store data[me * 8], total }}"
        );
        for rounds in [0, 5] {
            check_all(&text, 80, Some(80), &[rounds], vec![noise(8 * 80 * 5)]);
        }
    }
}

#[test]
fn rows_of_a_group_share_their_loads_from_each_new_tile() {
    let text = "kernel tiles groups 2 { memory data: global align 4; memory tile: local align 4; var sum: f32
        c: i64 = local_id x; r: i64 = local_id y; width: i64 = const 32; rounds: i64 = const 3
        row: i64 = mul r, width; me: i64 = add row, c; items: i64 = const 128
        for l k: i64 in rounds { first: i64 = mul k, items; at: i64 = add first, me
          word: i32 = load data[at * 4]; a: f32 = signed_to_float word; store tile[me * 4], a
          barrier
          scale: f32 = load tile[row * 4]; b: f32 = load tile[c * 4]; term: f32 = fmul scale, b
          old: f32 = get sum; new: f32 = fadd old, term; set sum, new
          barrier }
        total: f32 = get sum; store data[me * 4], total }";
    let geometry = Geometry { global: [32, 4, 1], local: Some([32, 4, 1]) };
    check_widths(text, geometry, &[], vec![noise(4 * 128 * 3), Argument::Local(4 * 128)]);
}

#[test]
fn rows_of_any_length_are_summed_up_to_the_end_of_their_array() {
    let text = "kernel rows range 1 { memory data: global align 4; memory out: global align 4; var sum: i32
        i: i64 = global_id x; less: i64 = const 1; before: i64 = sub i, less; twice: i64 = mul i, before
        start: i64 = ushr twice, less
        for l k: i64 in i { at: i64 = add start, k; a: i32 = load data[at * 4]
                            old: i32 = get sum; new: i32 = add old, a; set sum, new }
        total: i32 = get sum; store out[i * 4], total }";
    check_all(text, 40, None, &[], vec![noise(4 * 40 * 39 / 2), noise(4 * 40)]);
}

#[test]
fn lanes_leave_a_loop_by_their_own_test_or_together_by_a_count() {
    let text = "kernel orbit range 1 { param most: i32; memory out: global align 4; var x: i32; var count: i32
        i: i64 = global_id x; start: i32 = truncate i; set x, start; most: i32 = param most
        one: i32 = const 1; three: i32 = const 3; far: i32 = const 100000
        loop l { x: i32 = get x; count: i32 = get count; early: bool = ult count, most; near: bool = ult x, far
          both: bool = and early, near; done: bool = not both; if done { break l }
          next: i32 = mul x, three; set x, next; more: i32 = add count, one; set count, more }
        x: i32 = get x; count: i32 = get count; store out[i * 8], x; store out[i * 8 + 4], count }";
    for most in [0, 8, 20] {
        check_all(text, 70, None, &[most], vec![noise(8 * 70)]);
    }
}

#[test]
fn a_long_chain_of_variables_round_a_loop_becomes_varying() {
    let declarations: String = (0..40).map(|n| format!("var link{n}: i64; ")).collect();
    let shifts: String =
        (1..40).rev().map(|n| format!("a: i64 = get link{}; set link{n}, a; ", n - 1)).collect();
    let text = format!(
        "kernel chain range 1 {{ memory out: global align 8; {declarations}
           i: i64 = global_id x; rounds: i64 = const 45
           for l k: i64 in rounds {{ {shifts} fresh: i64 = xor i, k; set link0, fresh }}
           last: i64 = get link39; store out[i * 8], last }}"
    );
    check_all(&text, 35, None, &[], vec![noise(8 * 35)]);
}

#[test]
fn idle_lanes_of_a_gather_touch_nothing() {
    for (ty, size) in [("i8", 1), ("i16", 2), ("f32", 4), ("i64", 8)] {
        let text = format!(
            "kernel gather range 1 {{ memory words: global align 4; memory table: global align {size}
               memory out: global align {size}; i: i64 = global_id x; word: i32 = load words[i * 4]
               byte: i32 = const 255; any: i32 = and word, byte; a: {ty} = load table[any * {size}]
               store out[i * {size}], a
               quarter: i32 = const 0x40000000; inside: bool = ult word, quarter; shift: i32 = const 22
               if inside {{ some: i32 = ushr word, shift; b: {ty} = load table[some * {size}]
                            store out[i * {size}], b }} }}"
        );
        check_all(&text, 96, None, &[], vec![noise(4 * 96), noise(256 * size), noise(96 * size)]);
    }
}

#[test]
fn terms_of_an_index_may_wrap_where_their_sum_does_not() {
    let text = "kernel terms range 1 { param start: i32; param end: i32; param back: i32
        memory data: global align 4; memory out: global align 4; var sum: i32
        i: i64 = global_id x; me: i32 = truncate i; start: i32 = param start; end: i32 = param end
        back: i32 = param back; later: i32 = umax start, end; count: i32 = sub later, start
        for l k: i32 in count { at: i32 = add start, k; shared: i32 = add at, back; own: i32 = add shared, me
          a: i32 = load data[shared * 4]; b: i32 = load data[own * 4]; c: i32 = load data[k * 4]
          old: i32 = get sum; new: i32 = add old, a; new: i32 = xor new, b; new: i32 = sub new, c
          set sum, new }
        total: i32 = get sum; store out[i * 4], total }";
    for (start, end) in [(0u32, 5u32), (7, 7), (9, 2), (0x7fff_fffe, 0x8000_0003), (!5, !0)] {
        let scalars = [start, end, start.wrapping_neg()].map(u64::from);
        check_all(text, 32, None, &scalars, vec![noise(4 * 36), noise(4 * 32)]);
    }
}

#[test]
fn lanes_that_update_one_place_each_see_the_updates_before_theirs() {
    // Each item appends its number, so the interpreter's order of items gives the only right output.
    let text = "kernel append range 1 { memory words: global align 4; memory out: global align 4; memory end: global align 4
        i: i64 = global_id x; word: i32 = load words[i * 4]; zero: i32 = const 0; some: bool = slt word, zero
        if some { byte: i8 = truncate word; size: i32 = zero_extend byte; old: i32 = atomic relaxed add end[zero * 4], size
          store out[i * 8], old; term: f32 = signed_to_float word
          sum: f32 = atomic relaxed fadd end[zero * 4 + 4], term; store out[i * 8 + 4], sum } }";
    check_all(
        text,
        70,
        None,
        &[],
        vec![noise(4 * 70), noise(8 * 70), Argument::Global(vec![0; 8])],
    );
}

#[test]
fn an_arm_for_far_floats_runs_for_the_few_lanes_that_have_one() {
    let text = "kernel far range 1 { memory data: global align 4; var y: f32
        i: i64 = global_id x; word: i32 = load data[i * 4]; x: f32 = signed_to_float word; set y, x
        bound: f32 = const 2000000000.0; far: bool = fle bound, x
        if far { byte: i8 = load data[i * 4 + 1]; other: f32 = unsigned_to_float byte; less: bool = flt other, x
                 root: f32 = sqrt x; picked: f32 = select less, root, other; set y, picked }
        y: f32 = get y; store data[i * 4], y }";
    check_all(text, 256, None, &[], vec![noise(4 * 256)]);
}

#[test]
fn blocks_on_an_edge_do_not_see_what_the_code_for_the_inside_sets() {
    let text = "kernel edge range 1 { memory data: global align 4; var x: i32
        i: i64 = global_id x; first: i32 = truncate i; set x, first; edge: i64 = const 5; inside: bool = ult edge, i
        if inside { old: i32 = get x; new: i32 = mul old, old; set x, new; now: i32 = get x; store data[i * 8], now } }";
    check_all(text, 128, None, &[], vec![noise(8 * 128)]);
}

#[test]
fn a_fused_product_takes_the_signs_of_its_operands() {
    let stores = (0..8).map(|signs| {
        let [a, b, c] =
            [0, 1, 2].map(|at| format!("{}{at}", if signs >> at & 1 == 1 { "minus" } else { "x" }));
        format!("r: f32 = mul_add {a}, {b}, {c}; store out[i * 32 + {}], r\n", 4 * signs)
    });
    let operands = (0..3).map(|at| {
        format!(
            "w: i32 = load data[i * 12 + {}]; w: i16 = truncate w; x{at}: f32 = signed_to_float w
        minus{at}: f32 = fneg x{at}\n",
            4 * at
        )
    });
    let text = format!(
        "kernel signs range 1 {{ memory data: global align 4; memory out: global align 4; i: i64 = global_id x; {} }}",
        operands.chain(stores).collect::<String>()
    );
    check_all(&text, 64, None, &[], vec![noise(12 * 64), noise(32 * 64)]);
}

#[test]
fn a_function_reads_its_arguments_in_a_loop_over_a_private_array() {
    let text = "function f0 ramp { param step: i32; memory table: private 280 align 4; var sum: i32
          step: i32 = param step; n: i32 = const 70
          for fill k: i32 in n { term: i32 = mul k, step; store table[k * 4], term }
          for add k: i32 in n { a: i32 = load table[k * 4]; old: i32 = get sum; new: i32 = add old, a; set sum, new }
          total: i32 = get sum; return total }
        kernel calls range 1 { memory data: global align 4; i: i64 = global_id x; a: i32 = load data[i * 4]
          call f0, a giving b: i32; store data[i * 4], b }";
    check_all(text, 20, None, &[], vec![noise(80)]);
}

#[test]
fn both_arms_of_a_guarded_stencil_store_their_own_lanes() {
    let own = "at: i64 = add i, one";
    // The same place, another place, an index that is loaded, and an arm that some lanes leave early.
    let edges = [
        own,
        "at: i64 = add i, far",
        "at: i64 = load from[zero * 8]; at: i64 = and at, zero; at: i64 = add at, i; at: i64 = add at, one",
        "last: bool = eq i, end; if last { break l }; at: i64 = add i, one",
    ];
    for (edge, period) in edges.into_iter().flat_map(|edge| [(edge, 6), (edge, 100)]) {
        let text = format!(
            "kernel stencil range 1 {{ memory from: global disjoint align 8; memory to: global disjoint align 4
               i: i64 = global_id x; zero: i64 = const 0; one: i64 = const 1; far: i64 = const 200
               end: i64 = const {period}; phase: i64 = urem i, end; start: i64 = const 37
               is_early: bool = ult i, start; is_first: bool = eq phase, zero
               is_edge: bool = {}
               scope l {{ if is_edge {{ {edge}; a: i32 = load from[i * 4]; store to[at * 4], a }} else {{
                 a: i32 = load from[i * 4]; b: i32 = load from[i * 4 + 4]; c: i32 = load from[i * 4 + 8]
                 d: i32 = load from[i * 4 + 12]; a: i32 = add a, b; c: i32 = xor c, d; a: i32 = sub a, c
                 {own}; store to[at * 4], a }} }} }}",
            if period == 6 { "ult i, start" } else { "or is_early, is_first" }
        );
        check_all(&text, 192, None, &[], vec![noise(4 * 196), noise(4 * 400)]);
    }
}

#[test]
fn a_test_of_a_wide_numbers_low_bits_ignores_its_high_ones() {
    for (ty, test) in [("i8", "eq"), ("i32", "eq"), ("i32", "ne")] {
        let text = format!(
            "kernel low_bits range 1 {{ memory m: global align 8
               i: i64 = global_id x; x: i64 = load m[i * 8]; low: {ty} = truncate x
               bits: {ty} = const -127; some: {ty} = and low, bits; is_all: bool = {test} some, bits
               top: {ty} = const 1; odd: {ty} = and low, top; is_odd: bool = {test} odd, top
               other: i64 = not x; y: i64 = select is_odd, other, x; z: i64 = select is_all, i, y
               store m[i * 8], z }}"
        );
        check_all(&text, 256, None, &[], vec![noise(256 * 8)]);
    }
}

#[test]
fn a_private_element_keeps_its_value_in_the_lanes_that_skip_its_store() {
    for (ty, size) in [("i8", 1), ("i32", 4), ("i64", 8)] {
        let text = format!(
            "kernel private_rows range 1 {{ param p: i64; memory m: global align 8; memory own: private 24 align 8
               i: i64 = global_id x; at: i64 = param p; x: {ty} = load m[i * {size}]; store own[at * {size}], x
               zero: {ty} = const 0; is_negative: bool = slt x, zero
               if is_negative {{ old: {ty} = load own[at * {size}]; new: {ty} = not old; store own[at * {size}], new }}
               y: {ty} = load own[at * {size}]; store m[i * {size}], y }}"
        );
        check_all(&text, 70, None, &[2], vec![noise(70 * size)]);
    }
}
