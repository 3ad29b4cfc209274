//! Choices of instruction that a result on the interpreter does not show, or shows only rarely.

use syclone_ir::Geometry;
use syclone_ir::testing::{Argument, Case, Launch};
use syclone_ptx_gen::{generate, generate_for};

use crate::{kernel, machine, toolkit};

fn ptx(text: &str) -> String {
    generate(&kernel(text)).text
}

fn run_once(text: &str, scalars: &[u64], memory: Vec<u8>) {
    let geometry = Geometry { global: [1; 3], local: None };
    let arguments = vec![Argument::Global(memory)];
    let case = Case::new(kernel(text), Launch { geometry, scalars: scalars.to_vec(), arguments });
    machine::check(&case, &case.kernel);
}

#[test]
fn ptxas_fuses_a_product_and_a_sum_only_if_both_are_fast() {
    for (mul, add, fused) in
        [("fmul", "fast_add", false), ("fast_mul", "fadd", false), ("fast_mul", "fast_add", true)]
    {
        let text = ptx(&format!(
            "kernel k range 1 {{ memory m: global align 4; i: i64 = global_id x
             a: f32 = load m[i * 4]; b: f32 = {mul} a, a; c: f32 = {add} b, a; store m[i * 4], c }}"
        ));
        assert!(text.starts_with(".version 6.3\n.target sm_75\n"), "{text}");
        let Some(cubin) = toolkit::ptxas(&text, &["-arch=sm_75"]) else { return };
        assert_eq!(cubin.instructions().iter().any(|line| line.contains("FFMA")), fused);
    }
}

#[test]
fn only_memory_that_nothing_writes_is_read_through_the_incoherent_cache() {
    let is_incoherent = |promise, target| {
        let text = ptx(&format!(
            "kernel k range 1 {{ memory m: global {promise} align 4; memory other: global align 4
             i: i64 = global_id x; a: f32 = load m[i * 4]; store {target}[i * 4], a }}"
        ));
        text.contains("ld.global.nc")
    };
    assert!(is_incoherent("disjoint", "other"));
    assert!(!is_incoherent("disjoint", "m") && !is_incoherent("", "other"));
}

#[test]
fn an_atomic_sum_keeps_denormals() {
    let text = "kernel k range 1 { param x: f32; memory m: global align 4; i: i64 = global_id x
        a: f32 = param x; old: f32 = atomic relaxed fadd m[i * 4], a; store m[i * 4 + 4], old }";
    let (least_safe, normal) = (2f32.powi(-100), f32::MIN_POSITIVE);
    let sizes =
        [0.0, 1e-40, normal.next_down(), 1.5 * normal, least_safe.next_down(), least_safe, 3.0];
    let values = Vec::from_iter(sizes.into_iter().flat_map(|size| [size, -size]));
    for (old, addend) in values.iter().flat_map(|a| values.iter().map(move |b| (a, b))) {
        run_once(text, &[addend.to_bits().into()], [old.to_le_bytes(); 2].concat());
    }
}

#[test]
fn unrolled_and_rotated_loops_make_any_number_of_trips() {
    let text = "kernel k range 1 { param n: i8; memory m: global align 4; var sum: i32; var at: i32
        count: i8 = param n; one: i32 = const 1; zero: i32 = const 0; odd: i32 = const 0x0101
        for short j: i8 in count { i: i32 = zero_extend j; word: i32 = load m[i * 4]
            old: i32 = get sum; new: i32 = xor old, word; set sum, new }
        end: i32 = zero_extend count
        loop search { i: i32 = get at; more: bool = ult i, end; if more { } else { break search }
            word: i32 = load m[i * 4]; found: bool = eq word, odd; if found { break search }
            next: i32 = add i, one; set at, next }
        a: i32 = get sum; store m[zero * 4], a; b: i32 = get at; store m[one * 4], b }";
    for trips in (0..10).chain([255]) {
        let words = (0..trips.max(2)).map(|k: u32| 3 * k + 0x80);
        run_once(text, &[trips.into()], words.flat_map(u32::to_le_bytes).collect());
    }
}

#[test]
fn a_constant_leaves_an_index_whose_other_part_has_wrapped() {
    for (ty, part, constant) in [
        ("i32", -3i32 as u32 as u64, 4),
        ("i32", 5, -4),
        ("i64", -3i64 as u64, 4),
        ("i64", -(1i64 << 30) as u64, (1 << 30) + 1),
    ] {
        let text = format!(
            "kernel k range 1 {{ param x: {ty}; memory m: global align 8; a: {ty} = param x
             b: {ty} = const {constant}; i: {ty} = add a, b; store m[i * 8], a }}"
        );
        run_once(&text, &[part], vec![0; 16]);
    }
}

/// How many of a kernel's machine instructions hold each word, on sm_90.
fn machine_counts<const N: usize>(text: &str, words: [&str; N]) -> Option<[usize; N]> {
    let module = generate_for(&kernel(text), (9, 0));
    let code = toolkit::ptxas(&module.text, &["-arch=sm_90"])?.instructions();
    Some(words.map(|word| code.iter().filter(|line| line.contains(word)).count()))
}

#[test]
fn sub_groups_take_the_warps_own_instructions() {
    let counts = |size: &str, ty: &str, body: &str| {
        let text = format!(
            "kernel k groups 1 {size} {{ memory m: global align 4; memory slots: local; exchange slots
               i: i64 = global_id x; x: {ty} = load m[i * 4]; {body}; store m[i * 4], x }}"
        );
        machine_counts(&text, ["SHFL", "REDUX", "BAR"])
    };
    let Some(sum) = counts("size 256 1 1", "i32", "x: i32 = sub_group_reduce add x") else {
        return;
    };
    assert_eq!(sum, [0, 1, 0]);
    assert_eq!(counts("size 256 1 1", "f32", "x: f32 = sub_group_reduce fadd x"), Some([5, 0, 0]));
    assert_eq!(counts("size 256 1 1", "f32", "x: f32 = sub_group_scan fadd x"), Some([5, 0, 0]));
}

#[test]
fn an_aligned_struct_takes_a_load_for_each_16_bytes() {
    let copy = |ty: &str, size: usize, count: usize| {
        let at = |n| format!("[i * {} + {}]", size * count, size * n);
        let fields = (0..count).map(|n| format!("x: {ty} = load a{0}; store b{0}, x;", at(n)));
        format!(
            "kernel k range 1 {{ memory a: global disjoint align 16; memory b: global disjoint align 16
               i: i64 = global_id x; {} }}",
            String::from_iter(fields)
        )
    };
    let words = ["LDG", "LDG.E.128", "STG"];
    let Some(floats) = machine_counts(&copy("f32", 4, 8), words) else { return };
    assert_eq!(floats, [2, 2, 2]);
    assert_eq!(machine_counts(&copy("i8", 1, 4), words), Some([1, 0, 1]));
}

#[test]
fn f16_takes_the_hardwares_conversions() {
    let text = "kernel k range 1 { memory m: global align 2; i: i64 = global_id x; h: i16 = load m[i * 2]
                x: f32 = unpack_f16 h; x: f32 = fmul x, x; h: i16 = pack_f16 x; store m[i * 2], h }";
    run_once(text, &[], vec![0x55, 0x35]);
    if let Some(counts) = machine_counts(text, ["HADD2.F32", "F2F"]) {
        assert_eq!(counts, [1, 1]);
    }
}

#[test]
fn an_update_is_a_reduction_unless_it_is_read_or_acquires() {
    for (update, after, reduces) in [
        ("i32 = atomic relaxed add m[i * 4], one", "", true),
        ("i32 = atomic release umax m[i * 4], one", "fence release", true),
        ("f32 = atomic relaxed fadd m[i * 4], half", "", true),
        ("i32 = atomic relaxed add m[i * 4], one", "store m[i * 4 + 4], old", false),
        ("i32 = atomic relaxed add m[i * 4], one", "fence acquire", false),
        ("i32 = atomic acquire add m[i * 4], one", "", false),
        ("i32 = atomic seq_cst add m[i * 4], one", "", false),
    ] {
        let text = format!(
            "kernel k range 1 {{ memory m: global align 4; i: i64 = global_id x
             one: i32 = const 1; half: f32 = const 0.5; old: {update}; {after} }}"
        );
        run_once(&text, &[], vec![0; 8]);
        assert_eq!(ptx(&text).contains("\tred."), reduces, "{update}; {after}");
        // As the driver compiles it, for a link.
        if let Some(cubin) = toolkit::ptxas(&ptx(&text), &["-arch=sm_75", "--compile-only"]) {
            let has_red = cubin.instructions().iter().any(|line| line.contains(" RED."));
            assert_eq!(has_red, reduces, "{update}; {after}");
        }
    }
}
