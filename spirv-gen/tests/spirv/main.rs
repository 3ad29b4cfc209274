//! Generated modules before outside judges, and the vetting of foreign ones.

mod debug;
mod foreign;
mod judges;
mod modules;
mod shaders;

use syclone_ir::Kernel;

fn kernel(text: &str) -> Kernel {
    let kernel: Kernel = text.parse().unwrap();
    kernel.verify().unwrap();
    kernel
}
