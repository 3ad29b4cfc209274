//! Variables that take only values that all items share, though each item chooses for itself.

use crate::rig::{each_device, range, whole};

/// The product stays in the loop, which keeps an optimiser from moving the choice out of it.
fn assert_chooses(choice: &str, expected: fn(u64) -> u64) {
    each_device(|rig| {
        let program = rig.build(&format!(
            "kernel choose range 1 {{ param n: i64; param limit: i64; memory m: global align 8
             var x: i64; i: i64 = global_id x; rounds: i64 = param n; end: i64 = param limit
             one: i64 = const 1; k: i64 = const 45; set x, one; is_early: bool = ult i, end
             for each r: i64 in rounds {{ high: i64 = umul_high i, r; store m[i * 8 + 512], high
               old: i64 = get x; product: i64 = mul old, k; {choice} }}
             last: i64 = get x; store m[i * 8], last }}"
        ));
        let memory = rig.words(&[0; 128]);
        assert_eq!(rig.launch(&program, range([64, 1, 1]), &[3, 37], &[whole(&memory)]), None);
        assert_eq!(rig.read_words(&memory, 64), Vec::from_iter((0..64).map(expected)));
    });
}

#[test]
fn a_branch_is_each_items_own() {
    assert_chooses("if is_early { set x, k }", |i| if i < 37 { 45 } else { 1 });
}

#[test]
fn a_selection_is_each_items_own() {
    let choice = "new: i64 = select is_early, product, old; set x, new";
    assert_chooses(choice, |i| if i < 37 { 45 * 45 * 45 } else { 1 });
}

#[test]
fn a_condition_that_is_partly_the_rounds_is_each_items_own() {
    let choice = "is_second: bool = eq r, one; skips: bool = or is_second, is_early
                  if skips { } else { for inner j: i64 in rounds { set x, product } }";
    assert_chooses(choice, |i| if i < 37 { 1 } else { 45 * 45 });
}

#[test]
fn an_inner_loops_count_is_each_items_own() {
    let choice = "count: i64 = and i, rounds; two: i64 = const 2
                  for inner j: i64 in count { for last d: i64 in two { sum: i64 = add d, k; set x, sum } }";
    assert_chooses(choice, |i| if i % 4 == 0 { 1 } else { 46 });
}

#[test]
fn an_exit_is_each_items_own() {
    let choice =
        "is_second: bool = eq r, one; if is_second { if is_early { break each }; set x, k }";
    assert_chooses(choice, |i| if i < 37 { 1 } else { 45 });
}

/// llvmpipe has room for 80 levels.
#[test]
fn branches_nest_deeply() {
    let level = |inner, n| {
        format!(
            "n{n}: i64 = const {n}; is_deeper: bool = ult n{n}, i
             if is_deeper {{ {inner}; r: i32 = atomic relaxed add m[i * 8], one }} else {{ store m[i * 8], n{n} }}"
        )
    };
    let nest = (0..120).rev().fold("store m[i * 8], i".to_owned(), level);
    each_device(|rig| {
        let program = rig.build(&format!(
            "kernel deep range 1 {{ memory m: global align 8; i: i64 = global_id x; one: i32 = const 1; {nest} }}"
        ));
        let memory = rig.words(&[0; 128]);
        assert_eq!(rig.launch(&program, range([128, 1, 1]), &[], &[whole(&memory)]), None);
        assert_eq!(rig.read_words(&memory, 128), Vec::from_iter((0..128).map(|i| i + i.min(120))));
    });
}
