//! Runs a kernel on the test interpreter, with a grid so small that most launches are split.

use std::sync::Arc;

use syclone_ir::Kernel;
use syclone_ir::gpu::{self, Binding, Source};
use syclone_ir::testing::{Argument, Case};
use syclone_ptx_gen::{SHARED_UNIT, generate_for};
use syclone_test_ptx::{Block, Launch, Module, Visibility};

const LIMITS: gpu::Limits =
    gpu::Limits { max_group_size: 64, max_group_extents: [64; 3], max_groups: [2; 3] };

fn block(contents: &[u8]) -> Arc<Block> {
    let block = Block::new(contents.len().max(1), 256, Visibility::Device).unwrap();
    block.write(0, contents);
    Arc::new(block)
}

/// Panics unless `kernel` does what `case` expects.
pub fn check(case: &Case, kernel: &Kernel) {
    let module = generate_for(kernel, (9, 0));
    let parsed = Module::parse(&module.text).unwrap_or_else(|why| panic!("{}\n{why}", module.text));
    let (entry, scalars) = (&parsed.entries[0], &case.launch.scalars);

    let slot = block(&[0; gpu::FAILURE_BYTES]);
    let spill = block(&Vec::from_iter(scalars.iter().flat_map(|word| word.to_le_bytes())));
    let (mut blocks, mut words, mut shared_bytes) = (vec![slot.clone(), spill.clone()], vec![], 0);
    for argument in &case.launch.arguments {
        match argument {
            Argument::Global(contents) => {
                blocks.push(block(contents));
                words.push(blocks[blocks.len() - 1].address());
            }
            Argument::Local(bytes) => {
                let units = usize::div_ceil(shared_bytes, SHARED_UNIT as usize);
                shared_bytes = units * SHARED_UNIT as usize + bytes;
                words.push(units as u64);
            }
        }
    }
    let find = |address| blocks.iter().find(|block| block.locate(address, 1).is_some()).cloned();

    for piece in module.layout.plan(&case.launch.geometry, &LIMITS) {
        let mut parameters = Vec::new();
        for (binding, place) in module.layout.bindings(scalars, &piece).zip(&entry.parameters) {
            let word = match binding {
                Binding::Scalar(constant) => constant.bits(),
                Binding::Memory(Source::Argument(index)) => words[index],
                Binding::Memory(Source::Failure | Source::Claim) => slot.address(),
                Binding::Memory(Source::Spill) => spill.address(),
                Binding::ByteOffset(_) => unreachable!(),
            };
            parameters.resize(place.start, 0);
            parameters.extend(&word.to_le_bytes()[..place.len()]);
        }
        let [grid, block] = [piece.groups, piece.group_size].map(|all| all.map(|it| it as u32));
        let launch = Launch { grid, block, shared_bytes, parameters };
        entry.run(&launch, &find).unwrap_or_else(|crash| panic!("{}\n{crash}", module.text));
    }

    let mut arguments = case.launch.arguments.clone();
    for (argument, &word) in arguments.iter_mut().zip(&words) {
        if let Argument::Global(contents) = argument {
            *contents = find(word).unwrap().read()[..contents.len()].to_vec();
        }
    }
    case.assert_outcome(&arguments, gpu::decode_failure(&slot.read()));
}
