//! Generated PTX, as the test interpreter runs it and as NVIDIA's tools read it.

mod debug;
mod instructions;
mod machine;
mod random;
mod toolkit;

use syclone_ir::Kernel;

fn kernel(text: &str) -> Kernel {
    let kernel: Kernel = text.parse().unwrap();
    kernel.verify().unwrap();
    kernel
}
