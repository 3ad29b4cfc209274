//! Foreign SPIR-V and PTX kernels.

use std::process::Command;

use syclone::ErrorKind::{InvalidArgument, Unsupported};
use syclone::interop::{Arguments, Module};
use syclone::prelude::*;
use syclone::{Backend, Error};

use crate::support::{self, Outcome, on_devices};
use crate::tools::{Gate, assert_error, has_own_memory};

const PTX: &str = include_str!("scale.ptx");

/// The module in the flavour of a back end, which for most is OpenCL's.
fn spirv(backend: Backend) -> Option<Vec<u8>> {
    let (name, version) =
        if backend == Backend::Vulkan { ("scale.vk", "spv1.5") } else { ("scale", "spv1.0") };
    let source = format!("{}/tests/runtime/{name}.spvasm", env!("CARGO_MANIFEST_DIR"));
    let output = Command::new("spirv-as")
        .args(["--target-env", version, &source, "-o", "-"])
        .output()
        .ok()?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some(output.stdout)
}

type Load<'a> = &'a dyn Fn(&Context) -> Result<Module, Error>;

fn with_module(body: impl Fn(&Queue, Load<'_>) -> Outcome) {
    on_devices(has_own_memory, |queue| {
        if queue.device().backend() == Backend::Cuda {
            return body(queue, &|context| Module::from_ptx(context, PTX));
        }
        let Some(code) = spirv(queue.device().backend()) else {
            support::skip_without("spirv-as");
            return Ok(());
        };
        body(queue, &|context| Module::from_spirv(context, &code))
    });
}

#[test]
fn a_foreign_kernel_takes_flat_arguments_in_sycl_order_after_its_events() {
    with_module(|queue, load| {
        let kernel = load(queue.context())?.kernel("scale")?;
        let (grid, gate) = (Buffer::<f32, 2>::zeros([3, 128]), Gate::new(queue)?);
        // OpenCL wants the view's first byte aligned.
        let corner = grid.slice([1..3, 0..3])?;
        let event = queue.submit(|cgh| {
            cgh.depends_on(&gate.event);
            let arguments = Arguments::new(cgh).complex(100.0f32, 10.0).array(corner.write(cgh));
            // SAFETY: these are its parameters, and it writes one element for each item.
            unsafe { kernel.launch([2, 3], arguments) };
        })?;
        assert!(!event.is_complete());
        drop((gate, kernel));
        assert_eq!(corner.to_vec()?, [6.0, 16.0, 26.0, 106.0, 116.0, 126.0]);
        assert_eq!(grid.to_vec()?.iter().sum::<f32>(), 396.0);
        Ok(())
    });
}

#[test]
fn modules_share_the_cache_and_stay_in_their_context() {
    with_module(|queue, load| {
        let context = Context::new(queue.device())?;
        let (module, _) = (load(&context)?, load(&context)?);
        assert_eq!((context.cache_stats().builds, context.cache_stats().hits), (1, 1));
        assert_error(module.kernel("shift"), InvalidArgument, &["\"shift\"", "\"scale\""]);

        let (kernel, own) = (module.kernel("scale")?, Queue::builder().context(&context).build()?);
        let usm = Usm::<f32, 2>::device(&own, [2, 2])?;
        let launch = |cgh: &Handler<'_>| {
            let arguments = Arguments::new(cgh).scalar(2f32).scalar(1f32).pointer(&usm);
            let arguments = [0u64, 0, 2, 1].into_iter().fold(arguments, Arguments::scalar);
            // SAFETY: these are its parameters, and it writes one element for each item.
            unsafe { kernel.launch(NdRange::new([2, 2], [1, 2]), arguments) };
        };
        assert_error(queue.submit(launch), InvalidArgument, &["\"scale\"", &context.to_string()]);
        own.submit(launch)?;
        assert_eq!(usm.to_vec()?, [0.0, 1.0, 2.0, 3.0]);
        Ok(())
    });
}

#[test]
fn truncated_code_and_code_of_another_kind_are_errors() {
    if spirv(Backend::OpenCl).is_none() {
        return support::skip_without("spirv-as");
    }
    support::on_each_device(|queue| {
        let code = spirv(queue.device().backend()).unwrap();
        let context = &Context::new(queue.device())?;
        if matches!(
            queue.device().backend(),
            Backend::OpenCl | Backend::LevelZero | Backend::Vulkan
        ) {
            for length in 0..code.len() {
                assert_error(
                    Module::from_spirv(context, &code[..length]),
                    InvalidArgument,
                    &["SPIR-V"],
                );
            }
        } else {
            assert_error(Module::from_spirv(context, &code), Unsupported, &[]);
        }
        let cut = Module::from_ptx(context, &PTX[..PTX.len() / 2]).unwrap_err();
        assert_eq!(cut.kind() == Unsupported, queue.device().backend() != Backend::Cuda, "{cut:?}");
        assert_eq!(context.cache_stats().builds, 0);
        Ok(())
    });
}

#[test]
fn a_shader_is_refused_where_its_flavour_groups_or_arguments_do_not_fit() {
    on_devices(
        |device| device.backend() == Backend::Vulkan,
        |queue| {
            let (Some(shader), Some(other)) = (spirv(Backend::Vulkan), spirv(Backend::OpenCl))
            else {
                support::skip_without("spirv-as");
                return Ok(());
            };
            assert_error(
                Module::from_spirv(queue.context(), &other),
                Unsupported,
                &["OpenCL flavour"],
            );
            let kernel = Module::from_spirv(queue.context(), &shader)?.kernel("scale")?;
            let launch = |rows: usize, group: usize, scalars: usize| {
                let grid = Usm::<f32, 2>::device(queue, [rows, 1])?;
                let event = queue.submit(|cgh| {
                    let arguments =
                        (0..scalars).fold(Arguments::new(cgh), |all, _| all.scalar(0f32));
                    // SAFETY: with two scalars these are its parameters, and it writes one element for each item.
                    unsafe {
                        kernel.launch(NdRange::new([rows, 1], [group, 1]), arguments.array(&grid))
                    };
                });
                event?.wait()
            };
            assert_error(launch(2, 2, 2), InvalidArgument, &["`scale` has groups of [1, 1, 1]"]);
            assert_error(launch(2, 1, 3), InvalidArgument, &["takes 7 arguments, but got 8"]);
            if queue.device().name().contains("llvmpipe") {
                assert_error(launch(1 << 17, 1, 2), Unsupported, &["131072", "65535"]);
            }
            launch(2, 1, 2)
        },
    );
}
