//! The ways through a range's rows, and which one a launch takes.

use syclone_cpu_gen::{MOST_JOINED_WIDTH, Order, Profile, Variant};
use syclone_ir::testing::{Case, Launch};
use syclone_ir::{Axis, Geometry, Kernel};

use crate::run::{check, joined, noise, targets, variant};

/// Has `x`, `y`, `z`, the parameter `pitch`, and `at`, which is `y * pitch + x`.
fn on_rows(body: &str) -> Kernel {
    let text = format!(
        "kernel rows range 3 {{ param pitch: i64; memory from: global align 4; memory to: global align 4
           var sum: i32; x: i64 = global_id x; y: i64 = global_id y; z: i64 = global_id z
           pitch: i64 = param pitch; row: i64 = mul y, pitch; at: i64 = add row, x; {body} }}"
    );
    text.parse().unwrap()
}

const COPY: &str = "a: i32 = load from[at * 4]; store to[at * 4], a";
const TRANSPOSE: &str = "column: i64 = mul x, pitch; across: i64 = add column, y
    a: i32 = load from[across * 4]; store to[at * 4], a";

fn range(width: u64, height: u64, depth: u64) -> Geometry {
    Geometry { global: [width, height, depth], local: None }
}

#[test]
fn joined_rows_keep_their_ids_and_skip_the_gaps_between_them() {
    let kernel = on_rows(
        "height: i64 = global_range y; plane: i64 = mul height, pitch; before: i64 = mul z, plane
         own: i64 = add before, at; a: i32 = load from[own * 4]; b: i32 = load from[x * 4]
         place: i32 = truncate x; row: i32 = truncate y; c: i32 = xor a, b
         store to[own * 12], place; store to[own * 12 + 4], row; store to[own * 12 + 8], c",
    );
    for (width, height) in
        [(1, 70), (2, 33), (3, 32), (6, 21), (31, 5), (33, 5), (MOST_JOINED_WIDTH - 1, 2)]
    {
        for pitch in [width, width + 1] {
            let depth = if width < 64 { 2 } else { 1 };
            let arguments = [4, 12].map(|size| noise(size * pitch * height * depth)).into();
            let launch =
                Launch { geometry: range(width, height, depth), scalars: vec![pitch], arguments };
            let case = Case::new(kernel.clone(), launch);
            for (target, registers) in
                targets().into_iter().flat_map(|target| [(target, 1), (target, 4)])
            {
                check(&case, &kernel, joined(target, &kernel, &case.launch, registers), target);
            }
        }
    }
}

#[test]
fn strips_cover_each_item_once() {
    let kernel = on_rows(&format!(
        "old: i32 = load to[at * 4]; {TRANSPOSE}; b: i32 = add a, old; store to[at * 4], b"
    ));
    for (width, height) in [(70, 1), (64, 32), (37, 70)] {
        let (geometry, arguments) = (range(width, height, 1), vec![noise(4 * 70 * 70); 2]);
        let case = Case::new(kernel.clone(), Launch { geometry, scalars: vec![70], arguments });
        for target in targets() {
            let strips = Variant { order: Order::Strips, ..variant(target, &geometry, 2, Axis::X) };
            check(&case, &kernel, strips, target);
        }
    }
}

#[test]
fn a_launch_takes_the_order_that_suits_its_accesses() {
    let product = "count: i64 = const 40
        for l k: i64 in count { left: i64 = add row, k; down: i64 = mul k, pitch; right: i64 = add down, x
          a: i32 = load from[left * 4]; b: i32 = load from[right * 4]; term: i32 = mul a, b
          old: i32 = get sum; new: i32 = add old, term; set sum, new }
        total: i32 = get sum; store to[at * 4], total";
    for target in targets() {
        let order = |body, width, pitch| {
            Profile::of(&on_rows(body), target).tile(&range(width, 1024, 1), &[pitch], 2).main.order
        };
        assert_eq!(order(COPY, 6, 6), Order::Joined(1));
        assert_eq!(order(COPY, 1001, 1001), Order::Joined(1));
        assert_eq!(order(COPY, 1024, 1024), Order::Rows);
        assert_eq!(order(COPY, 6, 8), Order::Rows);
        assert_eq!(order(TRANSPOSE, 1024, 1024), Order::Strips);
        assert_eq!(order(product, 1024, 1024), Order::Strips);
        assert_eq!(order(product, 5, 5), Order::Rows);
    }
}

#[test]
fn a_short_pitch_between_lanes_is_compiled_in() {
    let kernel = on_rows(TRANSPOSE);
    for (pitch, is_short) in [(1, true), (3, true), (10, true), (17, false)] {
        let (geometry, arguments) = (range(64, 1, 1), vec![noise(4 * 64 * pitch); 2]);
        let case = Case::new(kernel.clone(), Launch { geometry, scalars: vec![pitch], arguments });
        for target in targets() {
            let variant = Profile::of(&kernel, target).tile(&geometry, &[pitch], 1).main;
            assert_eq!(
                variant.pitches[0].map(|(_, pitch)| u64::from(pitch)),
                is_short.then_some(pitch)
            );
            check(&case, &kernel, variant, target);
        }
    }
}

#[test]
fn items_that_each_sum_a_row_in_order_fill_one_register_unless_they_are_few() {
    let kernel = on_rows(
        "first: i64 = mul x, pitch
         for l k: i64 in pitch { next: i64 = add first, k; a: i32 = load from[next * 4]
                                 old: i32 = get sum; new: i32 = sub a, old; set sum, new }
         total: i32 = get sum; store to[x * 4], total",
    );
    for target in targets() {
        let whole = target.register_lanes().max(8);
        let lanes = |rows, pitch| {
            Profile::of(&kernel, target).tile(&range(rows, 1, 1), &[pitch], 2).main.lanes
        };
        assert_eq!([lanes(1024, 1024), lanes(1024, 1000), lanes(12, 1024)], [whole, whole, 1]);
    }
}

#[test]
fn a_transposition_of_whole_pages_has_no_more_lanes_than_the_cache_has_ways() {
    for target in targets() {
        let lanes =
            |n| Profile::of(&on_rows(TRANSPOSE), target).tile(&range(n, n, 1), &[n], 2).main.lanes;
        assert_eq!([1024, 512, 640].map(lanes), [8, 16, 32.min(4 * target.register_lanes())]);
    }
}

#[test]
fn a_long_arm_for_far_floats_and_a_walk_with_a_stack_each_narrow_the_blocks() {
    let guarded = |bound| {
        let steps = "a: f32 = fmul a, a; ".repeat(70);
        format!(
            "a: f32 = load from[at * 4]; bound: f32 = const {bound}; far: bool = flt bound, a
                 if far {{ {steps} store to[at * 4], a }}"
        )
    };
    let tree = "kernel tree range 1 { memory nodes: global align 4; memory stack: private 64 align 4; var top: i32
        zero: i32 = const 0; store stack[zero * 4], zero
        loop l { top: i32 = get top; node: i32 = load stack[top * 4]; child: i32 = load nodes[node * 4]
                 is_leaf: bool = eq child, zero; if is_leaf { break l }; store stack[top * 4], child } }";
    for target in targets() {
        let lanes = |kernel: Kernel| {
            Profile::of(&kernel, target).tile(&range(4096, 1, 1), &[4096], 2).main.lanes
        };
        assert_eq!(2 * lanes(on_rows(&guarded("1000000.0"))), lanes(on_rows(&guarded("1.0"))));
        assert_eq!(
            lanes(tree.parse().unwrap()),
            if target.register_lanes() == 16 { 16 } else { 1 }
        );
    }
}

#[test]
fn joined_rows_know_their_indices_after_loads_have_moved() {
    let kernel = on_rows(
        "a: i32 = load from[at * 8]; b: i32 = load from[x * 4]; inside: bool = ult x, pitch; check inside site 0, x
         c: i32 = load from[at * 8 + 4]; d: i32 = sub a, b; e: i32 = xor d, c; store to[at * 4], e",
    );
    let launch = Launch {
        geometry: range(6, 20, 1),
        scalars: vec![6],
        arguments: vec![noise(8 * 120), noise(4 * 120)],
    };
    let case = Case::new(kernel.clone(), launch);
    for target in targets() {
        check(&case, &kernel, joined(target, &kernel, &case.launch, 1), target);
    }
}
