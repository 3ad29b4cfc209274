//! Random kernels, against the reference interpreter.
//!
//! Drivers build slowly, so the batch is small. `SYCLONE_TEST_SEEDS=100..400` runs another.

use syclone_backends::{Argument, Fault, MemoryKind, NoCache};
use syclone_ir::testing::{self, Case, Repertoire};
use syclone_ir::{Kernel, passes};

use crate::rig::{Rig, each_device, say, whole};

fn seeds() -> std::ops::Range<u64> {
    let text = std::env::var("SYCLONE_TEST_SEEDS").unwrap_or("0..12".into());
    let (first, end) = text.split_once("..").expect("SYCLONE_TEST_SEEDS is a range");
    first.parse().unwrap()..end.parse().unwrap()
}

fn judge(rig: &Rig<'_>, case: &Case, kernel: &Kernel) -> Result<(), String> {
    let program = rig.context.build(kernel, &NoCache).map_err(|error| error.to_string())?;
    let mut contents = case.launch.arguments.clone();
    let memories = Vec::from_iter(contents.iter().map(|argument| match argument {
        testing::Argument::Global(bytes) => Ok(rig.memory(MemoryKind::Device, bytes)),
        &testing::Argument::Local(bytes) => Err(Argument::Local { bytes }),
    }));
    let arguments = Vec::from_iter(
        memories.iter().map(|memory| memory.as_ref().map_or_else(|local| *local, whole)),
    );
    let failure = match rig.launch(&program, case.launch.geometry, &case.launch.scalars, &arguments)
    {
        None => None,
        Some(Fault::Check(failure)) => Some(failure),
        Some(other) => return Err(format!("{other:?}")),
    };
    for (argument, memory) in contents.iter_mut().zip(&memories) {
        if let (testing::Argument::Global(bytes), Ok(memory)) = (argument, memory) {
            *bytes = rig.read(memory, bytes.len());
        }
    }
    case.judge(&contents, failure)
}

#[test]
fn random_kernels_agree_with_the_interpreter() {
    let mut wrong = Vec::new();
    each_device(|rig| {
        let repertoire =
            Repertoire { f64: rig.info.f64, atomics: rig.info.atomics_64, ..Repertoire::default() };
        for seed in seeds() {
            println!("seed {seed}");
            let case = Case::random(seed, &repertoire);
            let mut kernel = case.kernel.clone();
            // Code reaches a back end unoptimised too, when it is to be debugged.
            match seed % 3 {
                0 => passes::converge(&mut kernel),
                _ => kernel = case.specialised(),
            }
            let verdict = judge(rig, &case, &kernel);
            if verdict.is_err() && case.expected.meets_denormals && !rig.info.f32_denormals {
                say(format_args!(
                    "skipped seed {seed} on {}, which flushes its denormals",
                    rig.info.name
                ));
                continue;
            }
            wrong.extend(
                verdict.err().map(|why| format!("seed {seed} on {}: {why}", rig.info.driver)),
            );
        }
    });
    assert!(wrong.is_empty(), "{wrong:#?}");
}
