//! Sectors, bank conflicts and barriers, in cases that NVIDIA's programming guide works out.

use syclone_test_ptx::{Counts, Module};

use crate::{HEADER, kernel, launch};

/// Runs `body` with `%r1` and `%d1` as a shared and a global address, `stride` bytes apart by thread.
fn counts(threads: u32, stride: u32, body: &str) -> Counts {
    let body = format!(
        "mov.u32 %r0, %tid.x; mul.lo.u32 %r0, %r0, {stride}; mov.u32 %r1, tile; add.u32 %r1, %r1, %r0;
         cvt.u64.u32 %d0, %r0; add.u64 %d1, %out, %d0; setp.lt.u32 %p0, %r0, 256;\n{body}\nret;"
    );
    let text = kernel("counted", &body).replace(".align 4 .b8 tile[8]", ".align 16 .b8 tile[8192]");
    let module = Module::parse(&format!("{HEADER}{text}")).unwrap();
    launch(&module.entries[0], threads, 2048).unwrap().1
}

#[test]
fn a_warp_touches_each_sector_once_an_instruction() {
    for (threads, stride, body, sectors) in [
        (32, 4, "ld.global.u32 %r2, [%d1];", 4),
        (32, 4, "ld.global.u32 %r2, [%d1+4];", 5),
        (64, 0, "ld.global.u32 %r2, [%d1];", 2),
        (32, 64, "st.global.u32 [%d1], %r0;", 32),
        (32, 64, "@%p0 st.global.u32 [%d1], %r0;", 4),
        (32, 16, "ld.global.v2.u64 {%d2, %d3}, [%d1];", 16),
        (32, 16, "ld.global.u64 %d2, [%d1]; ld.global.u64 %d3, [%d1+8];", 32),
        (32, 4, "atom.relaxed.gpu.global.add.u32 %r2, [%d1], %r0;", 4),
        (32, 4, "st.shared.u32 [%r1], %r0;", 0),
    ] {
        assert_eq!(counts(threads, stride, body).sectors, sectors, "{body} at {stride}");
    }
}

#[test]
fn different_words_of_one_bank_conflict() {
    let (word, long) = ("st.shared.u32 [%r1], %r0;", "ld.shared.u64 %d2, [%r1];");
    for (stride, body, ways) in [
        (0, word, 1),
        (4, word, 1),
        (8, word, 2),
        (12, word, 1),
        (128, word, 32),
        (132, word, 1),
        (1, "st.shared.u8 [%r1], %r0;", 1),
        (8, long, 1),
        (32, long, 4),
        (16, "ld.shared.v2.u64 {%d2, %d3}, [%r1];", 1),
    ] {
        assert_eq!(counts(32, stride, body).conflict_ways, ways, "{body} at {stride}");
    }
}

#[test]
fn a_barrier_counts_once_for_its_block() {
    assert_eq!(counts(96, 4, "bar.sync 0; bar.sync 0;").barriers, 2);
}
