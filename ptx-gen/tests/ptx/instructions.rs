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
