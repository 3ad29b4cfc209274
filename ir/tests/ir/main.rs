//! Tests of the IR and its passes, on kernels written as text and on random ones.

mod text;
mod verify;

use syclone_ir::Kernel;

/// Parses and verifies a kernel.
fn kernel(text: &str) -> Kernel {
    let kernel: Kernel = text.parse().unwrap_or_else(|error| panic!("{error}"));
    kernel.verify().unwrap_or_else(|error| panic!("{error}"));
    kernel
}
