//! Choices of instruction that a result on the interpreter does not show, or shows only rarely.

use syclone_ir::Geometry;
use syclone_ir::testing::{Argument, Case, Launch};
use syclone_ptx_gen::generate;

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
fn ptxas_fuses_a_product_and_a_sum_only_in_a_fast_kernel() {
    for (mode, fused) in [("strict", false), ("fast", true)] {
        let text = ptx(&format!(
            "kernel k range 1 {mode} {{ memory m: global align 4; i: i64 = global_id x
             a: f32 = load m[i * 4]; b: f32 = fmul a, a; c: f32 = fadd b, a; store m[i * 4], c }}"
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
