//! The passes that make a kernel a Vulkan shader.

use syclone_ir::gpu::{self, Features, FloatAdds, Floats, Lowered, Quirks, Target, shader};
use syclone_ir::testing::{Argument, Case};
use syclone_ir::{Instruction, Kernel, Label, Space, Statement, Type, walk};

use crate::gpu::{CUDA, run};
use crate::workarounds::{statements, with_body};
use crate::{assert_equivalent, count, kernel, launch, random_cases};

const NESTS: Quirks = Quirks { crashes_on_deep_nests: true, ..Quirks::NONE };

fn lower(kernel: &Kernel, quirks: Quirks) -> Lowered {
    gpu::lower(kernel, &Target { features: Features::VULKAN, quirks })
}

#[track_caller]
fn assert_becomes(pass: fn(&mut Kernel), declarations: &str, before: &str, after: &str) {
    let mut changed = with_body(declarations, before);
    pass(&mut changed);
    changed.verify().unwrap();
    assert_eq!(
        statements(&changed),
        statements(&with_body(&format!("{declarations}; var added: bool"), after))
    );
}

fn breaks_one_level(block: &[Statement], innermost: Option<Label>) -> bool {
    block.iter().all(|Statement { instruction, .. }| match instruction {
        Instruction::Break(label) => Some(*label) == innermost,
        _ => {
            let innermost = if instruction.is_loop() { instruction.label() } else { innermost };
            instruction.blocks().all(|inner| breaks_one_level(inner, innermost))
        }
    })
}

#[test]
fn random_kernels_keep_their_meaning_as_shaders() {
    let all = Floats::BOTH;
    let remedies = Quirks {
        misrounds_quotients: all,
        misrounds_roots: all,
        misrounds_to_whole: all,
        ..Quirks::LAVAPIPE
    };
    for (case, quirks) in random_cases().zip([NESTS, remedies].into_iter().cycle()) {
        let mut lowered = lower(&case.kernel, quirks);
        gpu::expand_float_adds(&mut lowered.kernel, FloatAdds::NONE);
        shader::shape(&mut lowered.kernel, &quirks);
        for body in lowered.kernel.bodies() {
            assert!(breaks_one_level(&body.body, None), "{body}");
            let elements = shader::element_types(body);
            walk(&body.body, &mut |statement| {
                let Some((at, value)) = statement.instruction.access() else { return };
                if matches!(body.memories[at.memory].space, Space::Local | Space::Private { .. }) {
                    assert_eq!(Some(body.values[value]), elements[at.memory], "{body}");
                }
            });
        }
        assert_eq!(["srem", "seq_cst"].map(|word| count(&lowered.kernel, word)), [0, 0]);
        let (arguments, failure) = run(&lowered, &case.launch, &CUDA);
        case.assert_outcome(&arguments, failure);
    }
}

#[test]
fn a_break_over_several_levels_raises_a_flag() {
    assert_becomes(
        shader::break_one_level,
        "",
        "c: bool = eq i, i; scope outer { loop inner { if c { break outer }; break inner }; barrier }",
        "c: bool = eq i, i; no: bool = const false; set added, no
         loop outer {
           loop inner { if c { yes: bool = const true; set added, yes; break inner }; break inner }
           raised: bool = get added; if raised { break outer }
           barrier; break outer }",
    );
}

#[test]
fn an_access_that_is_wider_than_the_others_goes_in_pieces() {
    assert_becomes(
        shader::type_memories,
        "memory own: private 64 align 4",
        "x: i16 = load own[i * 8]; y: f32 = load own[i * 8 + 4]; store out[i * 4], y",
        "x: i16 = load own[i * 8]; low: i16 = load own[i * 8 + 4]; low: i32 = zero_extend low
         high: i16 = load own[i * 8 + 6]; high: i32 = zero_extend high; n: i32 = const 16
         high: i32 = shl high, n; y: i32 = or low, high; y: f32 = bitcast y; store out[i * 4], y",
    );
}

#[test]
fn narrow_accesses_beside_wide_atomics_leave_their_neighbours_alone() {
    let mixed = kernel(
        "kernel k groups 1 { memory out: global align 8; memory tile: local align 8
           i: i64 = local_id x; zero: i64 = const 0; two: i64 = const 2; row: i64 = urem i, two
           store tile[i * 8], zero; barrier
           byte: i8 = truncate i; word: i32 = truncate i; store tile[i * 1 + 16], byte
           r: i64 = atomic relaxed add tile[zero * 8], i; r: i32 = atomic relaxed add tile[row * 4 + 8], word
           none: i32 = const 0; r: i32 = atomic acq_rel compare_exchange tile[i * 4 + 32], none, word; barrier
           all: f64 = load tile[i * 8]; store out[i * 16], all; some: i16 = load tile[i * 2 + 16]
           some: i8 = truncate some; store out[i * 16 + 8], some }",
    );
    let mut start = launch(8, Some(8), &[], &[&[0; 16]]);
    start.arguments.push(Argument::Local(64));
    let (case, mut typed) = (Case::new(mixed.clone(), start), mixed);
    shader::type_memories(&mut typed);
    assert_eq!(count(&typed, "compare_exchange"), 3);
    assert_equivalent(&case, &typed);
}

#[test]
fn a_long_private_array_is_packed_into_words() {
    let long = kernel(
        "kernel k groups 1 { memory out: global align 8; memory long: private 9003 align 2; memory short: private 16 align 2
           i: i64 = local_id x; byte: i8 = truncate i; half: i16 = truncate i
           store long[i * 1 + 8995], byte; store long[i * 2], half; store short[i * 2], half
           x: i8 = load long[i * 1 + 8995]; y: i16 = load long[i * 2]; store out[i * 8], x; store out[i * 8 + 2], y }",
    );
    let (case, mut packed) = (Case::new(long.clone(), launch(8, Some(8), &[], &[&[0; 8]])), long);
    shader::pack_long_arrays(&mut packed);
    let elements = Vec::from_iter(shader::element_types(&packed).iter().map(|(_, &ty)| ty));
    assert_eq!(elements, [None, Some(Type::I64), Some(Type::I16)]);
    assert_equivalent(&case, &packed);
}

#[test]
fn a_signed_remainder_comes_from_the_quotient() {
    assert_becomes(
        shader::simplify_integers,
        "",
        "x: i64 = load m[i * 8]; r: i64 = srem x, i; store out[i * 8], r",
        "x: i64 = load m[i * 8]; q: i64 = sdiv x, i; q: i64 = mul q, i; r: i64 = sub x, q; store out[i * 8], r",
    );
}

#[test]
fn a_seq_cst_load_or_fence_becomes_an_update() {
    let text = |body| lower(&with_body("", body), Quirks::NONE);
    let (load, fence) = (text("x: i32 = atomic seq_cst load out[i * 4]"), text("fence seq_cst"));
    for lowered in [&load, &fence] {
        assert_eq!(lowered.kernel.to_string().matches("atomic acq_rel or").count(), 1);
    }
    assert_eq!([&load, &fence].map(|lowered| lowered.layout.claims_apart()), [false, true]);
    assert_eq!(count(&fence.kernel, "fence"), 2);
}

#[test]
fn tall_branches_are_dissolved_and_short_ones_kept() {
    for (depth, nesting) in [(20, 22), (200, 35)] {
        let level = |inner, n| {
            let exit = if n % 50 == 7 { "if is_last { break all }" } else { "" };
            format!(
                "bound{n}: i64 = const {n}; deeper: bool = ule bound{n}, i; own{n}: i64 = load m[i * 8]
                 if deeper {{ {exit}; {inner}; old: i64 = load m[i * 8]; new: i64 = add old, own{n}; store m[i * 8], new }}
                 else {{ store m[i * 8], bound{n} }}"
            )
        };
        let nest = (0..depth).rev().fold("fence acquire".to_owned(), level);
        let tall = kernel(&format!(
            "kernel k groups 1 {{ memory m: global align 8; i: i64 = local_id x; last: i64 = const 209
               is_last: bool = eq i, last; scope all {{ {nest} }} }}"
        ));
        let lowered = lower(&tall, NESTS).kernel;
        assert!((depth.min(32)..=nesting).contains(&gpu::nesting(&lowered)));
        assert_equivalent(&Case::new(tall, launch(210, Some(210), &[], &[&[3; 210]])), &lowered);
    }
}
