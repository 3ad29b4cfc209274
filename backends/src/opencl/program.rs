//! Builds modules, through the binary cache, and makes kernels of them.

use std::any::Any;
use std::ptr::null_mut;
use std::sync::Arc;

use opencl3::kernel::{CL_KERNEL_WORK_GROUP_SIZE, create_kernel, get_kernel_work_group_info};
use opencl3::program::{
    CL_PROGRAM_BINARIES, CL_PROGRAM_BUILD_LOG, build_program, create_program_with_binary,
    create_program_with_il, get_program_build_info, get_program_info,
};
use parking_lot::Mutex;
use syclone_ir::debug::DebugLevel;
use syclone_ir::{Constant, FloatMode, Kernel, Space, gpu};
use syclone_spirv_gen::foreign::Summary;

use super::context::ClContext;
use super::driver::{Kind, Owned, call};
use crate::gpu::exit;
use crate::spirv::{self, Signature, c_string};
use crate::{BinaryCache, Error, ForeignCode, ForeignModule, Program, Result};

/// OpenCL states no limit, but drivers count groups and ids in 32 bits.
const MAX_GROUPS: [u64; 3] = [1 << 18, 1 << 16, 1 << 16];

/// A `cl_kernel`, whose arguments are state.
pub(super) struct ClKernel {
    pub(super) handle: Owned,
    /// What it holds now, by position. Setting an argument costs more than all of our own work.
    pub(super) held: Vec<Option<Held>>,
}

/// An argument that a kernel holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Held {
    Scalar(Constant),
    Local { bytes: usize },
    Global { serial: u64, offset: usize },
}

pub(super) struct ClProgram {
    pub(super) kernel: Mutex<ClKernel>,
    pub(super) signature: Signature,
    pub(super) limits: gpu::Limits,
    _context: ClContext,
}

impl ClProgram {
    /// The back end's own view of one of its programs.
    pub(super) fn of(program: &dyn Program) -> &Self {
        (program as &dyn Any).downcast_ref().expect("the program belongs to the stream's context")
    }

    pub(super) fn build(
        context: &ClContext,
        kernel: &Kernel,
        cache: &dyn BinaryCache,
    ) -> Result<Self> {
        let device = &context.device;
        let compiled = device.dialect.generate(kernel, &device.info)?;
        let floats = match kernel.floats() {
            FloatMode::Strict if device.info.exact_f32_division => {
                "-cl-fp32-correctly-rounded-divide-sqrt"
            }
            FloatMode::Strict => "",
            // The stronger options assume that there is no NaN or infinity.
            FloatMode::Fast => "-cl-mad-enable",
        };
        let debug = match spirv::debug_level(kernel) {
            DebugLevel::Off => "",
            DebugLevel::Lines => "-g",
            DebugLevel::Full => "-g -cl-opt-disable",
        };
        let program = build(context, &compiled.bytes, format!("{floats} {debug}").trim(), cache)?;
        let mut built =
            Self::new(context, &program, &kernel.name, Signature::Generated(compiled.layout))?;
        if device.dialect.target.quirks.overflows_its_stack {
            built.limits.max_group_size =
                built.limits.max_group_size.min(items_on_a_stack(kernel)?);
        }
        Ok(built)
    }

    /// The kernel keeps `program` alive.
    fn new(context: &ClContext, program: &Owned, name: &str, signature: Signature) -> Result<Self> {
        let (device, name) = (&context.device, c_string(name)?);
        let handle =
            Owned::new(Kind::Kernel, "clCreateKernel", || create_kernel(program.raw(), &name))?;
        let max_group_size = call("clGetKernelWorkGroupInfo", || {
            get_kernel_work_group_info(handle.raw(), device.id(), CL_KERNEL_WORK_GROUP_SIZE)
        })?;
        let limits = gpu::Limits {
            max_group_size: max_group_size.to_size() as u64,
            max_group_extents: device.max_group_extents,
            max_groups: MAX_GROUPS,
        };
        let kernel = Mutex::new(ClKernel { handle, held: Vec::new() });
        Ok(Self { kernel, signature, limits, _context: context.clone() })
    }
}

/// PoCL keeps the private memory of a whole group on its thread's stack, and does not check that it
/// fits. Half of the stack is left for the items' other values.
fn items_on_a_stack(kernel: &Kernel) -> Result<u64> {
    let bodies = kernel.functions.iter().map(|(_, function)| function).chain([kernel]);
    let private =
        bodies.flat_map(|body| body.memories.iter()).map(|(_, memory)| match memory.space {
            Space::Private { bytes } => u64::from(bytes).next_multiple_of(64),
            _ => 0,
        });
    let (bytes, room) = (private.sum::<u64>(), crate::system::thread_stack_bytes() / 2);
    if bytes > room {
        return Err(Error::Unsupported(format!(
            "a work-item has {bytes} bytes of arrays, and PoCL's threads have room for {room}"
        )));
    }
    Ok(room / bytes.max(1))
}

impl Program for ClProgram {
    fn max_group_size(&self) -> usize {
        self.limits.max_group_size as usize
    }
}

pub(super) struct ClModule {
    program: Owned,
    summary: Summary,
    context: ClContext,
}

impl ClModule {
    pub(super) fn load(
        context: &ClContext,
        code: ForeignCode<'_>,
        cache: &dyn BinaryCache,
    ) -> Result<Self> {
        let (bytes, summary) = context.device.dialect.vet(code, &context.device.info)?;
        Ok(Self { program: build(context, bytes, "", cache)?, summary, context: context.clone() })
    }
}

impl ForeignModule for ClModule {
    fn kernel_names(&self) -> Vec<String> {
        spirv::kernel_names(&self.summary)
    }

    fn kernel(&self, name: &str) -> Result<Arc<dyn Program>> {
        let signature = spirv::find_kernel(&self.summary, name)?;
        // PoCL makes a file of this name, and otherwise fails only when the kernel is to run.
        if name.as_bytes().contains(&b'/') {
            return Err(Error::Unsupported(format!("a kernel's name cannot hold a `/`: `{name}`")));
        }
        Ok(Arc::new(ClProgram::new(&self.context, &self.program, name, signature)?))
    }
}

fn build(
    context: &ClContext,
    module: &[u8],
    options: &str,
    cache: &dyn BinaryCache,
) -> Result<Owned> {
    let info = &context.device.info;
    let key = [b"opencl", module, options.as_bytes(), info.name.as_bytes(), info.driver.as_bytes()];
    let options = c_string(options)?;
    let (raw, device) = (context.raw(), context.device.id());
    let compile = |program: Owned| {
        let built = call("clBuildProgram", || {
            build_program(program.raw(), &[device], &options, None, null_mut())
        });
        exit::overtake_driver();
        let Err(error) = built else { return Ok(program) };
        let log = call("clGetProgramBuildInfo", || {
            get_program_build_info(program.raw(), device, CL_PROGRAM_BUILD_LOG)
        });
        let log = log.map_or_else(|error| format!("There is no build log: {error}"), String::from);
        Err(Error::Build(format!("{error} on {}\n{}", info.name, log.trim())))
    };

    if let Some(binary) = cache.load(&key).filter(|binary| !binary.is_empty()) {
        // SAFETY: the context and its device are live, and the driver copies the binary.
        let create = || unsafe { create_program_with_binary(raw, &[device], &[&binary]) };
        let program = Owned::new(Kind::Program, "clCreateProgramWithBinary", create);
        match program.and_then(compile) {
            Ok(program) => return Ok(program),
            Err(error) => {
                crate::note!(Debug, "a cached binary was refused, and is built again: {error}")
            }
        }
    }
    let program =
        Owned::new(Kind::Program, "clCreateProgramWithIL", || create_program_with_il(raw, module));
    let program = compile(program?)?;
    cache.store(&key, &mut || {
        let binary = binary_of(&program)
            .inspect_err(|error| crate::note!(Debug, "no binary to cache: {error}"));
        binary.ok().filter(|binary| !binary.is_empty())
    });
    Ok(program)
}

/// The program has one device, and so one binary.
fn binary_of(program: &Owned) -> Result<Vec<u8>> {
    let binaries =
        call("clGetProgramInfo", || get_program_info(program.raw(), CL_PROGRAM_BINARIES))?;
    Ok(binaries.to_vec_vec_uchar().pop().unwrap_or_default())
}
