//! Tests of the judge itself.

mod counts;
mod folding;
mod strictness;

use std::sync::Arc;

use syclone_test_ptx::{Block, Counts, Crash, Entry, Launch, Visibility};

const HEADER: &str = ".version 6.3\n.target sm_75\n.address_size 64\n";

/// A kernel whose one parameter is loaded into `%out`.
fn kernel(name: &str, body: &str) -> String {
    format!(
        ".visible .entry {name}(.param .u64 out) {{
         .shared .align 4 .b8 tile[8]; .local .align 4 .b8 own[8];
         .reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %r<4>; .reg .b64 %d<4>, %out; .reg .f32 %f;
         ld.param.u64 %out, [out];\n{body}\n}}\n"
    )
}

/// Runs one block, and gives the words of its output.
fn run(entry: &Entry, threads: u32, words: usize) -> Result<Vec<u32>, Crash> {
    launch(entry, threads, words).map(|(output, _)| output)
}

/// As [`run`], with the costs.
fn launch(entry: &Entry, threads: u32, words: usize) -> Result<(Vec<u32>, Counts), Crash> {
    let output = Arc::new(Block::new(4 * words, 256, Visibility::Device).unwrap());
    let parameters = output.address().to_le_bytes().to_vec();
    let launch = Launch { grid: [1; 3], block: [threads, 1, 1], shared_bytes: 0, parameters };
    let counts =
        entry.run(&launch, &|address| output.locate(address, 1).map(|_| output.clone()))?;
    Ok((output.read().as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect(), counts))
}
