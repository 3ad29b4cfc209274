//! Has the first Vulkan device's compiler make machine code of each file, and runs nothing. So the device can be
//! one of Mesa's with a shim in place of the hardware: see `tools/with-gpu-compiler`.
//!
//! ```text
//! compile-shaders [--fast] [--unfused] [--listing] [--keep] FILE...
//! ```
//!
//! A `.ir` file is a kernel, which is generated for that device with the remedies that a GPU needs. Any other is
//! a shader whose entry point is `main`. Each gets a line with the driver's statistics, as `name=number`.
//!
//! | Option | Meaning |
//! |---|---|
//! | `--fast` | Every float operation is fast |
//! | `--unfused` | The `mul_add` of `f32` is worked out in software |
//! | `--listing` | The compiler's own listings follow |
//! | `--keep` | The shader is saved, with `.spv` after the file's name |

mod driver;

use std::error::Error;

use syclone_ir::gpu::Floats;
use syclone_ir::{FloatMode, Instruction, Kernel, passes, walk_mut};
use syclone_spirv_gen::{Unsupported, vulkan};

use crate::driver::Driver;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// As `fast_math` would leave a kernel that calls no math function.
fn make_fast(kernel: &mut Kernel) {
    walk_mut(&mut kernel.body, &mut |statement| {
        if let Instruction::Let(_, op) = &mut statement.instruction {
            *op = op.in_mode(FloatMode::Fast);
        }
    });
    passes::optimise(kernel);
}

fn main() -> Result<()> {
    let (options, files): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|it| it.starts_with("--"));
    let known = ["--fast", "--unfused", "--listing", "--keep"];
    if files.is_empty() || options.iter().any(|option| !known.contains(&option.as_str())) {
        return Err(format!("usage: compile-shaders [{}] FILE...", known.join("] [")).into());
    }
    let [is_fast, is_unfused, wants_listing, keeps] =
        known.map(|option| options.iter().any(|it| it == option));
    let driver = Driver::open()?;
    let mut target = driver.target;
    target.quirks.misrounds_mul_add = Floats { f32: is_unfused, f64: false };

    for file in files {
        let (bytes, entry, sub_group_size) = if file.ends_with(".ir") {
            let mut kernel: Kernel = std::fs::read_to_string(&file)?.parse()?;
            if is_fast {
                make_fast(&mut kernel);
            }
            match vulkan::compile(&kernel, &target) {
                Err(
                    reason @ (Unsupported::F64 | Unsupported::Atomics64 | Unsupported::Nesting(_)),
                ) => {
                    println!("{file} skipped: {reason}");
                    continue;
                }
                compiled => {
                    compiled.map(|it| (it.bytes, kernel.name, it.interface.sub_group_size))?
                }
            }
        } else {
            (std::fs::read(&file)?, "main".into(), None)
        };
        if keeps {
            std::fs::write(format!("{file}.spv"), &bytes)?;
        }
        // The name goes out first, since a compiler can crash.
        print!("{file}");
        std::io::Write::flush(&mut std::io::stdout())?;
        let report = driver.compile(&bytes, &entry, sub_group_size, wants_listing)?;
        println!("{report}");
    }
    Ok(())
}
