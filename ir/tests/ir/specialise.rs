use std::collections::HashSet;

use syclone_ir::specialise::{Options, Placement, Specialiser, Variant};
use syclone_ir::testing::interpret;
use syclone_ir::{Geometry, Instruction, Kernel, Site, Statement, Type, walk};

use crate::{assert_equivalent, count, kernel, launch, random_cases};

fn range(global: [u64; 3]) -> Geometry {
    Geometry { global, local: None }
}

fn specialised(kernel: &Kernel, geometry: Geometry, scalars: &[u64]) -> Kernel {
    let specialiser = Specialiser::new(kernel.clone(), Options::default());
    let kernel =
        specialiser.kernel(specialiser.select(&geometry, scalars, Placement::disjoint(u64::MAX)));
    kernel.verify().unwrap();
    kernel
}

fn has_narrow_indices(kernel: &Kernel) -> bool {
    !kernel.contains(|instruction| {
        instruction.address().is_some_and(|at| kernel.values[at.index] != Type::I32)
    })
}

fn sites(kernel: &Kernel) -> Vec<u32> {
    let mut sites = Vec::new();
    walk(&kernel.body, &mut |statement| {
        if let Instruction::Check { site, .. } = statement.instruction {
            sites.push(site.0);
        }
    });
    sites
}

/// A kernel on one array of `len` words, with a second parameter `n`.
fn on_array(body: &str) -> Kernel {
    kernel(&format!(
        "kernel k range 1 {{ param len: i64; param n: i64; memory data: global; var x: i64
           i: i64 = global_id x; len: i64 = param len; n: i64 = param n
           zero: i64 = const 0; one: i64 = const 1; {} }}",
        body.replace(
            "ACCESS",
            "ok: bool = ult at, len; check ok site 0, at; store data[at * 8], i"
        )
    ))
}

#[test]
fn a_check_goes_exactly_when_the_launch_proves_it() {
    // Each body with the least length that is safe, for 100 items and `n` of 7.
    let cases = [
        ("at: i64 = add i, zero; ACCESS", 100),
        ("at: i64 = add i, n; ACCESS", 107),
        ("at: i64 = urem i, n; ACCESS", 7),
        ("less: i64 = sub i, n; wraps: bool = ult i, less; at: i64 = select wraps, zero, less; ACCESS", 93),
        (
            "next: i64 = add i, one; end: i64 = const 50; end: i64 = umax end, next; count: i64 = sub end, next
             for l k: i64 in count { at: i64 = add next, k; ACCESS }",
            50,
        ),
        ("at: i64 = sub i, one; inner: bool = ne i, zero; if inner { ACCESS }", 99),
        ("scope all { out: bool = ule n, i; if out { break all } at: i64 = mul i, i; ACCESS }", 37),
        ("row: i64 = mul i, n; for l k: i64 in n { at: i64 = add row, k; ACCESS }", 700),
        (
            "first: bool = eq i, zero; left: i64 = sub i, one; at: i64 = select first, n, left; ACCESS",
            99,
        ),
        (
            "word: i64 = load data[zero * 8]; by: i64 = const 56; at: i64 = ushr word, by; ACCESS",
            256,
        ),
        (
            "set x, i; end: i64 = const 1000
             loop l { at: i64 = get x; done: bool = ule end, at; if done { break l }
                      ACCESS; next: i64 = add at, n; set x, next }",
            1000,
        ),
        (
            "small: i32 = truncate i; three: i32 = const 3; moved: i32 = sub small, three
             nought: i32 = const 0; inside: bool = sle nought, moved
             if inside { at: i64 = sign_extend moved; ACCESS }",
            97,
        ),
    ];
    for (body, least) in cases {
        let safe = specialised(&on_array(body), range([100, 1, 1]), &[least, 7]);
        assert!(sites(&safe).is_empty() && has_narrow_indices(&safe), "{body}\n{safe}");

        let short = specialised(&on_array(body), range([100, 1, 1]), &[least - 1, 7]);
        let data = vec![u64::MAX; least as usize - 1];
        let outcome = interpret(&short, &launch(100, None, &[least - 1, 7], &[&data])).unwrap();
        let failure = outcome.failures.first().map(|failure| (failure.site, failure.values[0]));
        assert_eq!(failure, Some((Site(0), least - 1)), "{body}");
    }
}

#[test]
fn a_stencil_is_proved_by_its_border_test() {
    let stencil = kernel(
        "kernel k range 2 { param rows: i64; param cols: i64; memory grid: global; var border: bool
           c: i64 = global_id x; r: i64 = global_id y; rows: i64 = param rows; cols: i64 = param cols
           zero: i64 = const 0; one: i64 = const 1; yes: bool = const true
           top: bool = eq r, zero
           if top { set border, yes } else { last: i64 = sub cols, one; right: bool = eq c, last; set border, right }
           border: bool = get border
           if border { } else {
             up: i64 = sub r, one; next: i64 = add c, one
             a: bool = ult up, rows; check a site 0; b: bool = ult next, cols; check b site 1
             down: i64 = add r, one; d: bool = ult down, rows; check d site 2
             row: i64 = mul up, cols; at: i64 = add row, next; store grid[at * 8], one
           } }",
    );
    let kernel = specialised(&stencil, range([64, 32, 1]), &[32, 64]);
    assert_eq!(sites(&kernel), [2], "the last row is not guarded");
    assert!(has_narrow_indices(&kernel));
}

#[test]
fn a_tree_reduction_unrolls_for_its_group_size() {
    let tree = kernel(
        "kernel k groups 1 { param len: i64; memory scratch: local; var half: i64
           me: i64 = local_id x; size: i64 = local_range x; len: i64 = param len; two: i64 = const 2
           set half, size
           loop l {
             whole: i64 = get half; half: i64 = udiv whole, two; set half, half
             zero: i64 = const 0; done: bool = eq half, zero; if done { break l }
             barrier
             works: bool = ult me, half
             if works { at: i64 = add me, half; ok: bool = ult at, len; check ok site 0
                        other: i64 = load scratch[at * 8]; store scratch[me * 8], other }
           } }",
    );
    let kernel =
        specialised(&tree, Geometry { global: [1024, 1, 1], local: Some([256, 1, 1]) }, &[256]);
    assert_eq!(
        ["barrier", "loop", "check"].map(|word| count(&kernel, word)),
        [8, 0, 0],
        "{kernel}"
    );
}

#[test]
fn indices_past_two_to_the_31_stay_wide() {
    let fill = on_array("at: i64 = add i, zero; ACCESS");
    for (items, narrow) in [(1 << 31, true), ((1 << 31) + 1, false), (1 << 40, false)] {
        let kernel = specialised(&fill, range([items, 1, 1]), &[items, 0]);
        assert_eq!((has_narrow_indices(&kernel), sites(&kernel).len()), (narrow, 0), "{kernel}");
    }
}

#[test]
fn launches_of_many_sizes_share_a_variant() {
    let specialiser = Specialiser::new(on_array("at: i64 = add i, n; ACCESS"), Options::default());
    let select = |items, len| {
        specialiser.select(&range([items, 1, 1]), &[len, items], Placement::disjoint(1))
    };
    let variants: HashSet<_> = (100..200).map(|items| select(items * 97, items * 200)).collect();
    assert_eq!(variants.len(), 1);
    assert!(!variants.contains(&select(100, 150)), "that launch must keep its check");
    assert_eq!(select(3, 6), Variant::GENERAL);
}

#[test]
fn a_divisor_is_a_constant_until_it_proves_changeable() {
    let specialiser = Specialiser::new(on_array("at: i64 = urem i, n; ACCESS"), Options::default());
    let select = |n| specialiser.select(&range([100, 1, 1]), &[100, n], Placement::disjoint(1));
    assert_eq!(count(&specialiser.kernel(select(7)), "urem"), 0);
    let variants: HashSet<_> = (8..50).map(select).collect();
    assert_eq!(variants.len(), 2);
    assert_eq!(sites(&specialiser.kernel(select(49))), []);
}

#[test]
fn a_row_of_whole_groups_is_shared_out_with_no_loop() {
    let kernel = kernel(
        "kernel k groups 1 { param n: i64; memory data: global; n: i64 = param n; me: i64 = local_id x
           size: i64 = local_range x; one: i64 = const 1; last: i64 = sub size, one
           end: i64 = umax n, me; left: i64 = sub end, me; padded: i64 = add left, last
           rounds: i64 = udiv padded, size
           for l round: i64 in rounds { first: i64 = mul round, size; at: i64 = add first, me; store data[at * 8], at } }",
    );
    let geometry = Geometry { global: [16, 1, 1], local: Some([8, 1, 1]) };
    for (n, loops, stores) in [(24, 0, 3), (23, 1, 1), (25, 1, 1), (8 * 33, 1, 1)] {
        let special = specialised(&kernel, geometry, &[n]);
        assert_eq!(usize::from(special.contains(Instruction::is_loop)), loops, "{special}");
        assert_eq!(count(&special, "store"), stores, "{special}");
    }
}

#[test]
fn a_changing_seed_soon_stops_costing_an_analysis() {
    let body = "mixed: i64 = xor i, n; mask: i64 = const 63; at: i64 = and mixed, mask; ACCESS";
    let specialiser = Specialiser::new(on_array(body), Options::default());
    let select =
        |len, seed| specialiser.select(&range([100, 1, 1]), &[len, seed], Placement::disjoint(1));
    for seed in (0..1000).chain([u64::MAX]) {
        select(64, seed);
    }
    assert_eq!(specialiser.analyses(), 8);
    assert_eq!(sites(&specialiser.kernel(select(64, 1 << 40))), []);
    assert_eq!(sites(&specialiser.kernel(select(63, 5))), [0]);
}

#[test]
fn a_cycle_of_ranges_is_analysed_only_the_first_time_round() {
    let specialiser = Specialiser::new(on_array("at: i64 = add i, n; ACCESS"), Options::default());
    for step in (0..120).map(|step| step % 40) {
        specialiser.select(&range([100 - step, 1, 1]), &[100, step], Placement::disjoint(1));
    }
    assert_eq!(specialiser.analyses(), 40);
}

#[test]
fn a_changing_offset_is_proved_each_time() {
    let specialiser = Specialiser::new(on_array("at: i64 = add i, n; ACCESS"), Options::default());
    for offset in 0..60 {
        let variant =
            specialiser.select(&range([100, 1, 1]), &[150, offset], Placement::disjoint(1));
        assert_eq!(specialiser.kernel(variant).check_count(), usize::from(offset > 50));
    }
}

#[test]
fn checks_on_a_counter_leave_a_loop_whose_ends_come_from_memory() {
    for (later, first) in
        [("umax end, start", "at"), ("umax end, start", "k"), ("or end, end", "at")]
    {
        let rows = on_array(&format!(
            "start: i64 = load data[zero * 8]; end: i64 = load data[one * 8]
             end: i64 = {later}; count: i64 = sub end, start
             for l k: i64 in count {{ at: i64 = add start, k; below: bool = ult {first}, n
                                      check below site 1, at, k; ACCESS }}"
        ));
        let kernel = Specialiser::new(rows.clone(), Options::default()).kernel(Variant::GENERAL);
        walk(&kernel.body, &mut |Statement { instruction, .. }| {
            let checks = instruction.contains(&|inner| matches!(inner, Instruction::Check { .. }));
            assert!(!(checks && matches!(instruction, Instruction::For { .. })), "{kernel}");
        });
        let branches =
            kernel.body.iter().filter(|s| matches!(s.instruction, Instruction::If { .. }));
        assert_eq!(branches.count(), 1, "{kernel}");

        let ends = [0, 2, 5, 6, 7, 9, u64::MAX - 1, u64::MAX];
        for (start, end) in ends.into_iter().flat_map(|start| ends.map(|end| (start, end))) {
            for n in [0, 4, 6, 8] {
                let launch = launch(1, None, &[6, n], &[&[start, end, 9, 9, 9, 9]]);
                let [want, got] =
                    [&rows, &kernel].map(|kernel| interpret(kernel, &launch).unwrap());
                assert_eq!(
                    (got.arguments, got.failures),
                    (want.arguments, want.failures),
                    "{start}..{end}, {n}"
                );
            }
        }
    }
}

#[test]
fn checks_from_several_starts_leave_a_loop_unless_items_would_then_part() {
    for (other, stays) in [("load data[one * 8]", 0), ("global_id x", 1)] {
        let copy = on_array(&format!(
            "start: i64 = load data[zero * 8]; other: i64 = {other}; end: i64 = const 5
             end: i64 = umax end, start; count: i64 = sub end, start
             for l k: i64 in count {{ near: i64 = add other, k; below: bool = ult near, n; check below site 1, near
               at: i64 = add start, k; below: bool = ult at, n; check below site 2, at; ACCESS }}"
        ));
        let kernel = Specialiser::new(copy.clone(), Options::default()).kernel(Variant::GENERAL);
        let mut checked = 0;
        walk(&kernel.body, &mut |Statement { instruction, .. }| {
            let checks = instruction.contains(&|inner| matches!(inner, Instruction::Check { .. }));
            checked += usize::from(instruction.is_loop() && checks);
        });
        assert_eq!(checked, stays, "{kernel}");

        let starts = [0, 2, 4, 7, u64::MAX - 1];
        for (start, other) in
            starts.into_iter().flat_map(|start| starts.map(|other| (start, other)))
        {
            for n in [0, 3, 4, 8] {
                let launch = launch(1, None, &[6, n], &[&[start, other, 9, 9, 9, 9]]);
                let [want, got] =
                    [&copy, &kernel].map(|kernel| interpret(kernel, &launch).unwrap());
                assert_eq!(
                    (got.arguments, got.failures),
                    (want.arguments, want.failures),
                    "{start} {other} {n}"
                );
            }
        }
    }
}

#[test]
fn a_long_chain_of_conditions_does_not_exhaust_the_stack() {
    let link = "v: i64 = add v, n; part: bool = ne v, len; all: bool = and all, part\n";
    let body = format!(
        "v: i64 = add i, one; all: bool = ult i, len; {} if all {{ at: i64 = add v, zero; ACCESS }}",
        link.repeat(2000)
    );
    let small_stack = std::thread::Builder::new().stack_size(256 << 10);
    let run = move || sites(&specialised(&on_array(&body), range([100, 1, 1]), &[50, 1 << 60]));
    assert_eq!(small_stack.spawn(run).unwrap().join().unwrap(), [0]);
}

#[test]
fn the_unsafe_switch_removes_what_is_not_proved() {
    let gather = on_array("at: i64 = load data[i * 8]; ACCESS");
    let specialiser =
        Specialiser::new(gather.clone(), Options { checks: false, ..Options::default() });
    assert_eq!(sites(&specialiser.kernel(Variant::GENERAL)), []);
    assert_eq!(sites(&specialised(&gather, range([100, 1, 1]), &[100, 0])), [0]);
}

#[test]
fn random_kernels_keep_their_meaning() {
    for case in random_cases() {
        assert_equivalent(&case, &case.specialised());
    }
}

#[test]
fn variants_made_for_other_launches_are_used_only_where_they_hold() {
    let mut rng = fastrand::Rng::with_seed(0);
    for case in random_cases() {
        let options = Options { narrow_indices: rng.u8(..4) > 0, ..Options::default() };
        let specialiser = Specialiser::new(case.kernel.clone(), options);
        for _ in 0..rng.usize(1..20) {
            let (mut geometry, mut scalars) = (case.launch.geometry, case.launch.scalars.clone());
            geometry.global[0] *= rng.u64(1..3);
            for ((_, ty), scalar) in case.kernel.params.iter().zip(&mut scalars) {
                *scalar = [rng.u64(..300), 1 << 33, *scalar][rng.usize(..8).min(2)] & ty.mask();
            }
            assert!(
                specialiser.select(&geometry, &scalars, Placement::disjoint(u64::MAX)).index()
                    < Variant::LIMIT
            );
        }
        let variant = specialiser.select(
            &case.launch.geometry,
            &case.launch.scalars,
            Placement::disjoint(u64::MAX),
        );
        assert_equivalent(&case, &specialiser.kernel(variant));
    }
}

#[test]
fn a_variant_for_a_small_range_serves_no_larger_one() {
    let code = "kernel k range 2 { memory m: global; zero: i64 = const 0; y: i64 = global_id y
        store m[zero * 8], y }";
    let specialiser = Specialiser::new(kernel(code), Options::default());
    for (rows, is_small) in
        [(1000, true), (1 << 31, true), ((1 << 31) + 1, false), (1 << 40, false)]
    {
        let variant = specialiser.select(&range([1, rows, 1]), &[], Placement::default());
        let text = specialiser.kernel(variant).to_string();
        assert_eq!(kernel(&text).has_small_range, is_small, "{rows} rows");
    }
}
