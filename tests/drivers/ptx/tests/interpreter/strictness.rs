//! What the interpreter refuses, and what ends a launch.

use syclone_test_ptx::{Fault, Module};

use crate::{HEADER, kernel, run};

fn outcome(body: &str, threads: u32) -> Result<Vec<u32>, Fault> {
    let module = Module::parse(&format!("{HEADER}{}", kernel("k", body))).unwrap();
    run(&module.entries[0], threads, 2).map_err(|crash| crash.fault)
}

#[test]
fn what_is_unknown_or_ill_typed_is_refused_at_its_line() {
    for (body, reason) in [
        ("sin.approx.f32 %f, %f;", "unknown instruction"),
        ("add.sat.s32 %r0, 1, 2;", "unknown instruction"),
        ("add.u8 %h0, 1, 2;", "unknown instruction"),
        ("add.u32 %r0, 1;", "number of operands"),
        ("div.f32 %f, %f, %f;", "unknown instruction"),
        ("cvt.f32.s32 %f, 1;", "unknown instruction"),
        ("cvt.rn.f64.f32 %d0, %f;", "unknown instruction"),
        ("atom.local.add.u32 %r0, [own], 1;", "unknown instruction"),
        ("add.u32 %r0, %d0, 1;", "`%d0` is"),
        ("add.u32 %r0, %f, 1;", "`%f` is"),
        ("add.f32 %f, %f, 1;", "expected a register"),
        ("mov.u32 %r4, 0;", "not a declared register"),
        ("ld.global.u32 %r0, [%r1];", "cannot hold an address"),
        ("ld.global.u32 %r0, [tile];", "not a declared register"),
        ("st.param.u32 [out], 0;", "read-only"),
    ] {
        let refusal = Module::parse(&format!("{HEADER}{}", kernel("k", body))).err().expect(body);
        assert!(refusal.reason.contains(reason) && refusal.line == 8, "{body}: {refusal}");
    }
}

#[test]
fn a_bad_access_ends_the_launch() {
    for body in [
        "st.global.u32 [%out+8], 0;",
        "st.global.u8 [%out+-1], 0;",
        "ld.shared.u32 %r0, [tile+8];",
        "ld.local.u32 %r0, [own+8];",
        "ld.param.u32 %r0, [out+8];",
        "ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%out];",
    ] {
        assert!(matches!(outcome(body, 1), Err(Fault::IllegalAddress(_))), "{body}");
    }
    for body in ["st.global.u32 [%out+2], 0;", "ld.shared.v2.u16 {%h0, %h1}, [tile+2];"] {
        assert!(matches!(outcome(body, 1), Err(Fault::MisalignedAddress(_))), "{body}");
    }
}

#[test]
fn one_thread_that_skips_a_write_or_a_barrier_is_caught() {
    let last = "mov.u32 %r0, %tid.x; setp.eq.u32 %p0, %r0, 39;";
    let unwritten = format!("{last} @!%p0 mov.u32 %r1, 0; add.u32 %r1, %r1, 1;");
    assert_eq!(outcome(&unwritten, 40), Err(Fault::UnwrittenRegister));
    assert!(outcome(&unwritten, 39).is_ok());
    for barrier in ["@%p0 ret; bar.sync 0;", "@%p0 bar.sync 0; @!%p0 bar.sync 0;"] {
        assert_eq!(outcome(&format!("{last} {barrier}"), 40), Err(Fault::DivergentBarrier));
    }
}

#[test]
fn threads_that_loop_apart_meet_at_a_vote() {
    let body = "st.global.u64 [%out], 0; bar.sync 0; mov.u32 %r0, %tid.x;
        again: red.global.add.u32 [%out], 1; setp.ne.u32 %p0, %r0, 0; sub.u32 %r0, %r0, 1;
        @%p0 bra again;
        mov.u32 %r0, %tid.x; setp.eq.u32 %p0, %r0, 35; bar.red.or.pred %p1, 0, %p0;
        @%p1 red.global.add.u32 [%out+4], 1;";
    assert_eq!(outcome(body, 70), Ok(vec![70 * 71 / 2, 70]));
}
