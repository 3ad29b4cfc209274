use syclone_ir::passes::settle_estimates;
use syclone_ir::testing::interpret;
use syclone_ir::{FloatMode, Kernel};

use crate::{count, kernel, launch, words};

/// A kernel that replaces a float `x` by the `r` of its body.
fn on_float(ty: &str, body: &str) -> Kernel {
    kernel(&format!(
        "kernel k range 1 {{ memory m: global align 8; i: i64 = global_id x
           x: {ty} = load m[i * 8]; {body}; store m[i * 8], r }}"
    ))
}

fn settled(mut kernel: Kernel, has_estimates: bool) -> Kernel {
    settle_estimates(&mut kernel, has_estimates);
    kernel.verify().unwrap();
    kernel
}

fn result(kernel: &Kernel, x: f32) -> f32 {
    let outcome = interpret(kernel, &launch(1, None, &[], &[&[x.to_bits().into()]])).unwrap();
    f32::from_bits(words(&outcome.arguments[0])[0] as u32)
}

#[test]
fn a_device_keeps_only_the_code_of_its_own_side() {
    let both = on_float(
        "f32",
        "quick: f32 = estimate_exp2 x; slow: f32 = fast_add x, x; r: f32 = estimate_or quick, slow",
    );
    for (has_estimates, counts, wanted) in [(true, [1, 0, 0], 8.0), (false, [0, 1, 0], 6.0)] {
        let kernel = settled(both.clone(), has_estimates);
        assert_eq!(
            ["estimate_exp2", "fast_add", "estimate_or"].map(|op| count(&kernel, op)),
            counts
        );
        assert_eq!(result(&kernel, 3.0), wanted);
    }
}

#[test]
fn the_choice_of_an_estimate_is_a_fast_operation() {
    let kernel = on_float("f32", "quick: f32 = estimate_sin x; r: f32 = estimate_or quick, x");
    assert_eq!(kernel.floats(), FloatMode::Fast);
}

#[test]
fn only_a_fast_quotient_by_a_fast_f32_root_becomes_an_inverse_root() {
    let quotient = |ty, root, divide| {
        on_float(ty, &format!("root: {ty} = {root} x; r: {ty} = {divide} x, root"))
    };
    let inverse_roots = |kernel, has| count(&settled(kernel, has), "estimate_inverse_sqrt");
    let fast = quotient("f32", "fast_sqrt", "fast_div");
    assert_eq!(result(&settled(fast.clone(), true), 16.0), 4.0);
    assert_eq!([true, false].map(|has| inverse_roots(fast.clone(), has)), [1, 0]);
    for (ty, root, divide) in [
        ("f32", "sqrt", "fast_div"),
        ("f32", "fast_sqrt", "fdiv"),
        ("f64", "fast_sqrt", "fast_div"),
    ] {
        assert_eq!(inverse_roots(quotient(ty, root, divide), true), 0, "{ty} {root} {divide}");
    }
}
