//! Ranges, groups, arguments and each kind of storage.

use std::fmt::Write;

use syclone_backends::{Argument, Backend, Error};

use crate::rig::{each_device, groups, range, whole};

#[test]
fn each_item_of_any_range_runs_once() {
    each_device(|rig| {
        let count = rig.build(
            "kernel count range 3 { memory m: global align 8
             x: i64 = global_id x; y: i64 = global_id y; z: i64 = global_id z
             w: i64 = global_range x; h: i64 = global_range y; one: i64 = const 1
             a: i64 = mul z, h; b: i64 = add a, y; c: i64 = mul b, w; i: i64 = add c, x
             old: i64 = load m[i * 8]; n: i64 = add i, one; new: i64 = add old, n
             store m[i * 8], new }",
        );
        for extents in
            [[1, 1, 1], [7, 251, 1], [5, 3, 67], [70_001, 1, 1], [1, 70_001, 1], [1, 1, 70_001]]
        {
            let items = extents.iter().product::<u64>();
            let memory = rig.words(&vec![0; items as usize + 1]);
            assert_eq!(rig.launch(&count, range(extents), &[], &[whole(&memory)]), None);
            let expected = Vec::from_iter((1..=items).chain([0]));
            assert!(rig.read_words(&memory, expected.len()) == expected, "{extents:?}");
        }
    });
}

#[test]
fn groups_share_local_memory_across_a_barrier() {
    each_device(|rig| {
        // Reverses each group's items through one memory, and tags them through another.
        let reverse = rig.build(
            "kernel reverse groups 1 { memory m: global align 8; memory tag: local align 1
             memory unused: local align 4; memory tile: local align 8
             i: i64 = global_id x; l: i64 = local_id x; n: i64 = local_range x
             g: i64 = group_id x; gs: i64 = group_range x; left: i64 = sub gs, g
             small: i8 = truncate left; store tag[l * 1], small; store tile[l * 8], i
             barrier
             back: i64 = not l; j: i64 = add n, back; x: i64 = load tile[j * 8]
             t: i8 = load tag[j * 1]; store m[i * 8], x; store m[i * 8 + 7], t }",
        );
        for size in [1, 3, 48, 64] {
            let (items, memory) = (5 * size, rig.words(&[0; 320]));
            let local = |bytes| Argument::Local { bytes: bytes as usize };
            let arguments = [whole(&memory), local(size), local(0), local(8 * size)];
            assert_eq!(
                rig.launch(&reverse, groups([items, 1, 1], [size, 1, 1]), &[], &arguments),
                None
            );
            let expected =
                (0..items).map(|i| (i / size * size + size - 1 - i % size) | (5 - i / size) << 56);
            assert_eq!(rig.read_words(&memory, items as usize), Vec::from_iter(expected));
        }
    });
}

#[test]
fn all_the_local_memory_that_a_device_reports_can_be_used() {
    each_device(|rig| {
        let last = rig.build(
            "kernel last groups 1 { param at: i64; memory m: global align 8; memory tile: local align 8
             i: i64 = param at; zero: i64 = const 0; store tile[i * 8], i
             l: i64 = local_id x; yes: bool = eq l, zero; any: bool = group_any yes
             if any { x: i64 = load tile[i * 8]; store m[zero * 8], x } }",
        );
        let (memory, bytes) = (rig.words(&[0]), rig.info.local_memory);
        let (at, arguments) = (bytes as u64 / 8 - 1, [whole(&memory), Argument::Local { bytes }]);
        assert_eq!(rig.launch(&last, groups([1; 3], [1; 3]), &[at], &arguments), None);
        assert_eq!(rig.read_words(&memory, 1), [at]);
    });
}

#[test]
fn votes_in_a_loop_keep_a_group_together() {
    each_device(|rig| {
        let rounds = rig.build(
            "kernel rounds groups 1 { memory m: global align 8; var n: i64
             i: i64 = global_id x; wanted: i64 = load m[i * 8]; one: i64 = const 1
             loop again { done: i64 = get n; more: bool = ult done, wanted
               any: bool = group_any more
               if any { next: i64 = add done, one; set n, next } else { break again } }
             total: i64 = get n; store m[i * 8], total }",
        );
        let memory = rig.words(&[0, 5, 2, 1, 0, 0, 0, 0, 1, 1, 1, 8]);
        assert_eq!(
            rig.launch(&rounds, groups([12, 1, 1], [4, 1, 1]), &[], &[whole(&memory)]),
            None
        );
        assert_eq!(rig.read_words(&memory, 12), [5, 5, 5, 5, 0, 0, 0, 0, 8, 8, 8, 8]);
    });
}

#[test]
fn scalars_past_any_parameter_limit_arrive() {
    const COUNT: u64 = 600;
    let mut text = String::from("kernel many range 1 { memory m: global align 8\n");
    (0..COUNT).for_each(|n| writeln!(text, "param a{n}: i64").unwrap());
    text += "zero: i64 = const 0\n";
    (0..COUNT).for_each(|n| {
        writeln!(text, "x: i64 = param a{n}; store m[zero * 8 + {}], x", 8 * n).unwrap()
    });
    each_device(|rig| {
        let (many, memory) = (rig.build(&format!("{text}}}")), rig.words(&[0; COUNT as usize]));
        for step in [3, 1 << 40] {
            let scalars = Vec::from_iter((0..COUNT).map(|n| n * step));
            assert_eq!(rig.launch(&many, range([1; 3]), &scalars, &[whole(&memory)]), None);
            assert_eq!(rig.read_words(&memory, scalars.len()), scalars);
        }
    });
}

#[test]
fn private_constant_and_parameter_tables_take_run_time_indices() {
    each_device(|rig| {
        let tables = rig.build(
            "kernel tables range 1 { param a: i8; param b: i16; param c: i32
             memory m: global align 8; memory own: private 12 align 4
             memory table: constant #0a0014001e00 align 2; memory given: params align 8
             i: i64 = global_id x; three: i64 = const 3
             for each j: i64 in three { t: i16 = load table[j * 2]; w: i32 = zero_extend t
               store own[j * 4], w }
             x: i32 = load own[i * 4]; y: i32 = load given[i * 8]; z: i32 = add x, y
             store m[i * 8], z; pa: i8 = param a; pb: i16 = param b
             store m[i * 8 + 4], pa; store m[i * 8 + 6], pb }",
        );
        let memory = rig.words(&[0; 3]);
        assert_eq!(
            rig.launch(&tables, range([3, 1, 1]), &[0xf1, 0x8002, 3], &[whole(&memory)]),
            None
        );
        let expected = [10 + 0xf1, 20 + 0x8002, 33].map(|low| low | 0x8002_00f1 << 32);
        assert_eq!(rig.read_words(&memory, 3), expected);
    });
}

#[test]
fn a_table_longer_than_one_spirv_instruction_is_whole() {
    let byte = |index: u64| index * 7 % 251;
    let hex: String = (0..70_001).map(|index| format!("{:02x}", byte(index))).collect();
    each_device(|rig| {
        let lookup = rig.build(&format!(
            "kernel lookup range 1 {{ memory m: global align 8; memory t: constant #{hex} align 1
             i: i64 = global_id x; j: i64 = load m[i * 8]; x: i8 = load t[j * 1]
             y: i64 = zero_extend x; store m[i * 8], y }}"
        ));
        let indices = [1, 16_383, 16_384, 70_000];
        let memory = rig.words(&indices);
        assert_eq!(rig.launch(&lookup, range([4, 1, 1]), &[], &[whole(&memory)]), None);
        assert_eq!(rig.read_words(&memory, 4), indices.map(byte));
    });
}

#[test]
fn a_load_that_every_item_skips_touches_nothing() {
    each_device(|rig| {
        let guarded = rig.build(
            "kernel guarded range 1 { param p: i64; memory m: global align 8
             i: i64 = global_id x; far: i64 = param p; own: i64 = load m[i * 8]; wanted: bool = ult far, own
             if wanted { x: i64 = load m[far * 8]; store m[i * 8], x } }",
        );
        let memory = rig.words(&[3; 8]);
        for far in [1 << 28, 1 << 40, u64::MAX] {
            assert_eq!(rig.launch(&guarded, range([8, 1, 1]), &[far], &[whole(&memory)]), None);
        }
        assert_eq!(rig.read_words(&memory, 8), [3; 8]);
    });
}

#[test]
fn atomics_lose_no_update() {
    const ITEMS: u64 = 1000;
    each_device(|rig| {
        for (int, float, bits) in [("i32", "f32", 32), ("i64", "f64", 64)] {
            if bits == 64 && !(rig.info.atomics_64 && rig.info.f64) {
                continue;
            }
            let mut text = format!(
                "kernel atomics range 1 {{ memory m: global align 8; at: i64 = const 0
                 i: i64 = global_id x; narrow: i16 = truncate i; n: {int} = zero_extend narrow
                 half: {int} = const 500; x: {int} = sub n, half; f: {float} = signed_to_float n
                 r: {float} = atomic relaxed fadd m[at * 8], f
                 loop retry {{ old: {int} = atomic acquire load m[at * 8 + 8]; new: {int} = add old, n
                   seen: {int} = atomic acq_rel compare_exchange m[at * 8 + 8], old, new
                   same: bool = eq seen, old; if same {{ break retry }} }}
                 fence seq_cst; taken: {int} = atomic seq_cst swap m[at * 8 + 16], half
                 r: {int} = atomic release add m[at * 8 + 24], taken\n"
            );
            for (n, op) in ["smin", "smax", "umin", "umax", "and", "or", "xor"].iter().enumerate() {
                writeln!(text, "r: {int} = atomic relaxed {op} m[at * 8 + {}], x", 32 + 8 * n)
                    .unwrap();
            }
            let mask = u64::MAX >> (64 - bits);
            let memory = rig.words(&[0, 0, 0, 0, 0, 0, 77, 0, mask, 0, 0]);
            let program = rig.build(&format!("{text}}}"));
            assert_eq!(rig.launch(&program, range([ITEMS, 1, 1]), &[], &[whole(&memory)]), None);
            let sum = if bits == 32 { 499_500f32.to_bits().into() } else { 499_500f64.to_bits() };
            let xor = (0..ITEMS).fold(0, |xor, n| xor ^ n.wrapping_sub(500)) & mask;
            let least = 500u64.wrapping_neg() & mask;
            let expected = [sum, 499_500, 500, 499_500, least, 499, 0, mask, 0, mask, xor];
            assert_eq!(rig.read_words(&memory, 11), expected, "{int}");
        }
    });
}

#[test]
fn a_value_loaded_before_a_barrier_is_not_loaded_again_after_it() {
    each_device(|rig| {
        let program = rig.build(
            "kernel keep groups 1 { memory m: global align 8; i: i64 = global_id x
             barrier
             old: i64 = load m[i * 16]; store m[i * 16], i
             barrier
             store m[i * 16 + 8], old }",
        );
        let memory = rig.words(&[7, 0, 8, 0]);
        assert_eq!(
            rig.launch(&program, groups([2, 1, 1], [2, 1, 1]), &[], &[whole(&memory)]),
            None
        );
        assert_eq!(rig.read_words(&memory, 4), [0, 7, 1, 8]);
    });
}

#[test]
fn large_private_arrays_work_over_a_long_range() {
    each_device(|rig| {
        let program = rig.build(
            "kernel ends range 1 { memory m: global align 8; memory own: private 16384 align 8
             i: i64 = global_id x; zero: i64 = const 0; at: i64 = load m[zero * 8]
             store own[at * 8], i; back: i64 = volatile_load own[at * 8]; store m[i * 8 + 8], back }",
        );
        // Enough for the largest groups of a CPU runtime. The test drivers would take too long.
        let items = if rig.backend == Backend::OpenCl { 1 << 18 } else { 100 };
        let memory = rig.words(&vec![2047; items + 1]);
        assert_eq!(rig.launch(&program, range([items as u64, 1, 1]), &[], &[whole(&memory)]), None);
        assert!(rig.read_words(&memory, items + 1).into_iter().skip(1).eq(0..items as u64));
    });
}

#[test]
fn a_range_of_too_many_launches_is_refused_at_once() {
    each_device(|rig| {
        if rig.backend != Backend::Host {
            let program = rig.build("kernel nothing range 1 { }");
            let outcome = rig.start(&program, range([u64::MAX, 1, 1]), &[], &[]);
            assert!(matches!(outcome, Err(Error::Unsupported(_))), "{outcome:?}");
        }
    });
}
