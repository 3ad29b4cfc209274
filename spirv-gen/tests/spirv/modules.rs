//! Validity, capabilities and float modes.

use syclone_ir::gpu::{Features, FloatAdds, Orderings, Quirks, Target};
use syclone_ir::testing::{Case, Repertoire};
use syclone_ir::{Kernel, Ordering};
use syclone_spirv_gen::{Unsupported, compile, dump};

use crate::judges::{compile_for_intel_gpu, text, validate};
use crate::kernel;

fn with_quirks(quirks: Quirks) -> Target {
    Target { features: Features::OPENCL, quirks }
}

fn with_features(features: Features) -> Target {
    Target { features, quirks: Quirks::NONE }
}

/// Each kind of storage, loop, atomic and synchronisation, with floats of the type `float`.
pub fn every_feature(float: &str, int: &str) -> Kernel {
    let table = "01".repeat(20_000);
    kernel(&format!(
        "kernel features groups 3 {{ param n: i64; param small: i8; param scale: {float}
         memory m: global disjoint align 8; memory tile: local align 8; memory given: params align 8
         memory own: private 64 align 4; memory table: constant #{table} align 1; var total: {float}
         i: i64 = global_id x; l: i64 = local_id y; g: i64 = group_id z; size: i64 = local_range x
         len: i64 = param n; s: i8 = param small; k: {float} = param scale
         inside: bool = ult i, len; check inside site 0, i, len, k, s
         b: i8 = load table[i * 1]; c: i8 = umul_high b, s; c: i8 = trailing_zeros c
         w: i32 = zero_extend c; store own[l * 4], w; w: i32 = load own[g * 4]; p: i16 = load given[g * 8]
         store tile[l * 8], p
         barrier
         for each j: i64 in size {{ x: {float} = volatile_load tile[j * 8]; t: {float} = get total
           y: {float} = mul_add x, k, t; y: {float} = sqrt y; y: {float} = round_even y; y: {float} = fmin y, k
           y: {float} = fdiv y, x; set total, y }}
         loop spin {{ seen: {int} = atomic acquire load m[g * 8]; one: {int} = const 1
           old: {int} = atomic seq_cst compare_exchange m[g * 8], seen, one
           more: bool = ne old, seen; any: bool = group_any more; if any {{ fence release }} else {{ break spin }} }}
         t: {float} = get total; u: {int} = float_to_signed t; r: {float} = atomic relaxed fadd m[i * 8], t
         r: {int} = atomic acq_rel smin m[l * 8], u; r: i32 = atomic release swap tile[g * 8], w
         r: i32 = atomic relaxed umax tile[l * 8], w }}"
    ))
}

#[test]
fn every_feature_is_valid_and_compiles_for_intel_gpus() {
    let (single, double) = (dump(&every_feature("f32", "i32")), dump(&every_feature("f64", "i64")));
    for (module, device) in [(&single, "tgllp"), (&single, "dg2"), (&double, "pvc")] {
        validate(module);
        compile_for_intel_gpu(module, "features", device, "-ze-fp32-correctly-rounded-divide-sqrt");
    }
}

#[test]
fn random_kernels_are_valid() {
    for seed in 0..150 {
        let case = Case::random(seed, &Repertoire::default());
        let kernel = if seed % 2 == 0 { case.kernel } else { case.specialised() };
        let module = dump(&kernel);
        validate(&module);
        if seed % 5 == 0 {
            validate(&compile(&kernel, &with_quirks(Quirks::INTEL_CPU)).unwrap().bytes);
        }
        if seed % 25 == 0 {
            compile_for_intel_gpu(&module, &kernel.name, "pvc", "");
        }
    }
}

#[test]
fn a_kernel_that_does_nothing_or_never_ends_is_valid() {
    for body in ["", "loop l { }", "scope s { break s }; barrier", "loop l { loop m { break l } }"]
    {
        let kernel = kernel(&format!("kernel k groups 1 {{ {body} }}"));
        for quirks in [Quirks::NONE, Quirks::POCL_CPU, Quirks::INTEL_CPU] {
            validate(&compile(&kernel, &with_quirks(quirks)).unwrap().bytes);
        }
    }
}

#[test]
fn only_long_chains_of_arithmetic_ask_a_cpu_for_two_registers() {
    let asks = |ty: &str, links: usize| {
        let kernel = kernel(&format!(
            "kernel k range 1 {{ memory m: global align 8; i: i64 = global_id x
               x: {ty} = load m[i * 8]; {} store m[i * 8], x }}",
            format!("x: {ty} = fmul x, x; ").repeat(links)
        ));
        let module = compile(
            &kernel,
            &with_features(Features { paired_lanes: Some(32), ..Features::OPENCL }),
        )
        .unwrap();
        validate(&module.bytes);
        text(&module.bytes).contains("SubgroupSize 32")
    };
    assert_eq!([asks("f32", 40), asks("f32", 4), asks("f64", 40)], [true, false, false]);
}

#[test]
fn only_what_a_kernel_uses_is_asked_of_a_device() {
    let plain = with_features(Features { f64: false, atomics_64: false, ..Features::OPENCL });
    let with = |line: &str| {
        let text = format!(
            "kernel k range 1 {{ memory m: global align 8; i: i64 = global_id x; {line} }}"
        );
        compile(&kernel(&text), &plain).map(|compiled| compiled.bytes)
    };
    let module =
        text(&with("x: f32 = load m[i * 4]; r: f32 = atomic relaxed fadd m[i * 4], x").unwrap());
    let capabilities =
        Vec::from_iter(module.lines().filter_map(|line| line.strip_prefix("OpCapability ")));
    assert_eq!(capabilities, ["Addresses", "Kernel", "Int64", "Int8", "Linkage"]);
    assert_eq!(with("x: f64 = load m[i * 8]; store m[i * 8], x"), Err(Unsupported::F64));
    assert_eq!(with("x: i64 = atomic relaxed add m[i * 8], i"), Err(Unsupported::Atomics64));
}

#[test]
fn a_float_is_added_natively_only_in_the_types_and_memories_that_have_it() {
    let float_adds = FloatAdds { global: [true, false], local: [false, true] };
    let is_native = |(ty, memory)| {
        let kernel = kernel(&format!(
            "kernel k groups 1 {{ memory m: {memory} align 8; i: i64 = local_id x
               x: {ty} = load m[i * 8]; r: {ty} = atomic relaxed fadd m[i * 8], x }}"
        ));
        let target = with_features(Features { float_adds, ..Features::OPENCL });
        let module = compile(&kernel, &target).unwrap().bytes;
        validate(&module);
        assert!(text(&module).contains("OpAtomicCompareExchange"), "tiny addends take the loop");
        text(&module).contains("OpAtomicFAddEXT")
    };
    let cases = [("f32", "global"), ("f64", "global"), ("f32", "local"), ("f64", "local")];
    assert_eq!(cases.map(is_native), [true, false, false, true]);
}

#[test]
fn a_barrier_asks_for_no_stronger_ordering_than_the_device_has() {
    // The semantics are local memory, 0x100, with the ordering's own bit.
    for (barriers, semantics) in [(Ordering::SeqCst, 0x110), (Ordering::AcqRel, 0x108)] {
        let orderings = Orderings { barriers, ..Orderings::ALL };
        let target = with_features(Features { orderings, ..Features::OPENCL });
        let module = compile(&kernel("kernel k groups 1 { local_barrier }"), &target).unwrap();
        validate(&module.bytes);
        assert!(
            text(&module.bytes).contains(&format!(" {semantics}\n")),
            "{}",
            text(&module.bytes)
        );
    }
}

#[test]
fn more_memories_than_the_arguments_hold_are_refused() {
    let with = |count: usize| {
        let memories =
            String::from_iter((0..count).map(|n| format!("memory m{n}: global align 1; ")));
        compile(&kernel(&format!("kernel k groups 1 {{ {memories} }}")), &with_quirks(Quirks::NONE))
            .err()
    };
    assert_eq!(with(64), None);
    assert!(matches!(with(65), Some(Unsupported::Arguments { needed: 1025.., allowed: 1024 })));
}

#[test]
fn contraction_is_off_unless_floats_are_fast() {
    let is_off = |[mul, add]: [&str; 2]| {
        let kernel = kernel(&format!(
            "kernel k range 1 {{ memory m: global align 4; i: i64 = global_id x; a: f32 = load m[i * 4]
               b: f32 = {mul} a, a; c: f32 = {add} b, a; d: f32 = {mul} c, a; store m[i * 4], d }}"
        ));
        text(&dump(&kernel)).contains("ContractionOff")
    };
    let modes = [["fmul", "fadd"], ["fast_mul", "fadd"], ["fast_mul", "fast_add"]];
    assert_eq!(modes.map(is_off), [true, true, false]);
}

#[test]
fn sub_groups_are_the_devices_own_where_rows_are_made_of_them() {
    let module = |size: &str| {
        dump(&kernel(&format!(
            "kernel lanes groups 2 size {size} 1 {{ memory m: global align 16; memory slots: local
               exchange slots; i: i64 = global_id x; x: f32 = load m[i * 8]; n: i32 = load m[i * 8 + 4]
               x: f32 = shuffle_xor x, n; x: f32 = sub_group_scan fadd x; n: i32 = sub_group_reduce smax n
               odd: bool = fne x, x; any: bool = sub_group_any odd
               if any {{ store m[i * 8], x; store m[i * 8 + 4], n }} }}"
        )))
    };
    let native = ["SubgroupSize 32", "OpSubgroupShuffleXorINTEL", "OpGroupSMax", "OpGroupAny"];
    for (module, is_native) in [(module("64 2"), true), (module("16 4"), false)] {
        validate(&module);
        compile_for_intel_gpu(&module, "lanes", "dg2", "");
        let text = text(&module);
        assert_eq!(native.map(|word| text.contains(word)), [is_native; 4]);
        assert_eq!(text.contains("OpControlBarrier"), !is_native);
        assert!(text.contains("OpCompositeExtract"));
    }
}
