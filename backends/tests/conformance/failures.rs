//! Failed checks, and how they are reported.

use syclone_backends::{Argument, Fault};
use syclone_ir::Site;

use crate::rig::{each_device, groups, range, whole};

fn site_and_values(fault: Option<Fault>, count: usize) -> (Site, Vec<u64>) {
    match fault {
        Some(Fault::Check(failure)) => (failure.site, failure.values[..count].to_vec()),
        other => panic!("expected a failed check, got {other:?}"),
    }
}

const FAIL_FROM: &str = "kernel fail_from range 1 { param first: i64; param tag: i32
    memory m: global align 8; i: i64 = global_id x; n: i64 = param first; t: i32 = param tag
    ok: bool = ult i, n; twice: i64 = add i, i; check ok site 7, t, i, twice; store m[i * 8], n }";

#[test]
fn one_whole_failure_is_reported_and_failed_items_write_nothing() {
    each_device(|rig| {
        let (program, memory) = (rig.build(FAIL_FROM), rig.words(&[0; 500]));
        let fault = rig.launch(&program, range([500, 1, 1]), &[3, 0xffff_fff0], &[whole(&memory)]);
        let (site, values) = site_and_values(fault, 3);
        assert_eq!((site, values[0], values[2]), (Site(7), 0xffff_fff0, 2 * values[1]));
        assert!((3..500).contains(&values[1]));
        assert!(rig.read_words(&memory, 500)[3..].iter().all(|&word| word == 0));

        assert_eq!(rig.launch(&program, range([500, 1, 1]), &[500, 0], &[whole(&memory)]), None);
        assert_eq!(rig.read_words(&memory, 500), [500; 500]);
    });
}

#[test]
fn failures_among_many_launches_are_reported_once_each_and_in_order() {
    each_device(|rig| {
        let (program, memory) = (rig.build(FAIL_FROM), rig.words(&[0]));
        let (mut expected, mut reports) = (Vec::new(), Vec::new());
        for n in 1..=1500u64 {
            let fails = n % 97 < 2 || n == 256;
            let scalars = [u64::from(!fails), n];
            let ticket = rig.start(&program, range([1; 3]), &scalars, &[whole(&memory)]).unwrap();
            expected.extend(fails.then_some((ticket, n)));
            if n == 700 || n % 300 == 0 && n > 700 || rig.stream.is_full() {
                reports.extend(rig.finish(ticket));
            }
        }
        let found = reports
            .into_iter()
            .map(|report| (report.ticket, site_and_values(report.fault, 1).1[0]));
        assert_eq!(Vec::from_iter(found), expected);
    });
}

#[test]
fn a_failure_before_a_barrier_does_not_hang_its_group() {
    each_device(|rig| {
        let program = rig.build(
            "kernel barriers groups 1 { param bad: i64; memory m: global align 8; memory tile: local align 8
             i: i64 = global_id x; l: i64 = local_id x; b: i64 = param bad; rounds: i64 = const 3
             for each r: i64 in rounds { at: i64 = add i, r; ok: bool = ne at, b
               check ok site 1, at; store tile[l * 8], at
               barrier
               x: i64 = load tile[r * 8]; store m[i * 8], x
               barrier } }",
        );
        let memory = rig.words(&[0; 32]);
        let arguments = [whole(&memory), Argument::Local { bytes: 128 }];
        let geometry = groups([32, 1, 1], [16, 1, 1]);
        let fault = rig.launch(&program, geometry, &[33], &arguments);
        assert_eq!(site_and_values(fault, 1), (Site(1), vec![33]));
        assert_eq!(rig.launch(&program, geometry, &[99], &arguments), None);
        assert_eq!(rig.read_words(&memory, 32), [[4; 16], [20; 16]].concat());
    });
}

/// Intel's CPU runtime crashes on this, unless the vote that stands for the barrier is hidden.
#[test]
fn a_loop_holds_a_check_a_branch_and_a_barrier() {
    each_device(|rig| {
        let program = rig.build(
            "kernel branches groups 1 { param n: i64; memory m: global align 8
             i: i64 = global_id x; rounds: i64 = param n; five: i64 = const 5
             for each r: i64 in rounds { ok: bool = ult i, rounds; check ok site 2
               is_early: bool = ult i, five; if is_early { store m[i * 8], r }
               barrier } }",
        );
        let (memory, geometry) = (rig.words(&[0; 32]), groups([32, 1, 1], [16, 1, 1]));
        assert_eq!(rig.launch(&program, geometry, &[40], &[whole(&memory)]), None);
        assert_eq!(rig.read_words(&memory, 32), [&[39; 5][..], &[0; 27]].concat());
        let fault = rig.launch(&program, geometry, &[31], &[whole(&memory)]);
        assert_eq!(site_and_values(fault, 0).0, Site(2));
    });
}

#[test]
fn the_last_of_a_long_run_of_checks_can_fail() {
    let steps = (0..120).map(|site| {
        format!("at: i64 = load m[at * 8]; ok: bool = ult at, end; check ok site {site}, at\n")
    });
    let text = format!(
        "kernel chase range 1 {{ param end: i64; memory m: global align 8
           at: i64 = global_id x; end: i64 = param end\n{} store m[at * 8], end }}",
        String::from_iter(steps)
    );
    each_device(|rig| {
        let (program, memory) = (rig.build(&text), rig.words(&Vec::from_iter(1..=121)));
        let fault = rig.launch(&program, range([1; 3]), &[120], &[whole(&memory)]);
        assert!(matches!(&fault, Some(Fault::Check(it)) if it.site == Site(119)), "{fault:?}");
        assert_eq!(rig.launch(&program, range([1; 3]), &[999], &[whole(&memory)]), None);
        assert_eq!(rig.read_words(&memory, 121)[120], 999);
    });
}

/// lavapipe runs on with no item active, and then loads once for all.
#[test]
fn an_index_that_all_items_fail_on_is_never_used() {
    each_device(|rig| {
        for wild in ["global", "local", "private 64", "constant #0102030405060708"] {
            let program = rig.build(&format!(
                "kernel wild groups 1 {{ param far: i64; memory out: global align 8; memory m: {wild} align 8
                   i: i64 = local_id x; one: i64 = const 1; far: i64 = param far
                   for each round: i64 in far {{
                     index: i64 = mul round, far; is_near: bool = ult index, one; check is_near site 1
                     x: i64 = load m[index * 8]; store out[i * 8], x }} }}"
            ));
            let out = rig.words(&[0; 8]);
            let arguments = match wild {
                "global" => vec![whole(&out); 2],
                "local" => vec![whole(&out), Argument::Local { bytes: 64 }],
                _ => vec![whole(&out)],
            };
            for far in [0x0ace_0000, 0x1ace_0000_0ace_0000] {
                let fault = rig.launch(&program, groups([8, 1, 1], [8, 1, 1]), &[far], &arguments);
                assert_eq!(site_and_values(fault, 0).0, Site(1));
            }
        }
    });
}
