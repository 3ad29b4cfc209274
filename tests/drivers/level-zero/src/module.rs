//! Modules and kernels. A native binary is the SPIR-V and its options, behind a mark.
//!
//! If `SYCLONE_TEST_ZE_MODULES` names a folder, each accepted module is also written there, with its
//! options in a file beside it, so that Intel's compiler can judge it.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::ptr::null;
use std::sync::Arc;

use opencl3::command_queue::CommandQueue;
use opencl3::program::Program;
use parking_lot::Mutex;
use rspirv::spirv::Capability;
use syclone_ir::gpu::Features;
use syclone_level_zero_sys::*;
use syclone_spirv_gen::foreign::{self, Parameter, Summary};

use crate::atomics::atomic_parameters;
use crate::compute::opencl;
use crate::device::{Context, DEVICE};
use crate::memory;
use crate::migration::on_device;
use crate::object::{self, broken, exclusive, rule};
use crate::profile::{LOCAL_BYTES, PROFILE};
use crate::tables::{Outcome, tag};

const MARK: &[u8] = b"syclone test binary\0";
const WIDE_OFFSETS: &str = "-ze-opt-greater-than-4GB-buffer-required";

struct Module {
    program: Arc<Program>,
    summary: Summary,
    code: Vec<u8>,
    binary: Vec<u8>,
    wide_offsets: bool,
    context: Arc<Context>,
}

struct BuildLog(String);

#[derive(Clone, Copy)]
enum Argument {
    Pointer(usize),
    Local(usize),
    Scalar([u8; 8], usize),
}

/// What the host sets, and a launch copies.
struct KernelState {
    arguments: Vec<Option<Argument>>,
    group: [u32; 3],
}

pub(crate) struct Kernel {
    opencl: Mutex<opencl3::kernel::Kernel>,
    parameters: Vec<Parameter>,
    /// The positions of those that must not be host memory.
    barred_from_host: Vec<usize>,
    state: Mutex<KernelState>,
    module: Arc<Module>,
}

/// Answers a query for the size of `bytes`, or for the bytes.
///
/// # Safety
/// `to` is null, or has `size` bytes.
unsafe fn give(bytes: &[u8], size: &mut usize, to: *mut u8) -> Outcome {
    if !to.is_null() {
        rule!(*size >= bytes.len(), "a buffer is too small for the answer");
        // SAFETY: the caller's contract.
        unsafe { to.copy_from(bytes.as_ptr(), bytes.len()) };
    }
    *size = bytes.len();
    Ok(())
}

fn build(context: Arc<Context>, code: &[u8], options: &str) -> Result<Module, String> {
    let translate = |option| match option {
        "-g" => Ok("-g"),
        "-ze-opt-disable" => Ok("-cl-opt-disable"),
        "-ze-fp32-correctly-rounded-divide-sqrt" => Ok("-cl-fp32-correctly-rounded-divide-sqrt"),
        WIDE_OFFSETS => Ok(""),
        _ => Err(format!("unknown option {option}")),
    };
    let translated = options.split_whitespace().map(translate).collect::<Result<Vec<_>, _>>()?;
    let summary = foreign::inspect(code).unwrap_or_else(|why| broken(format_args!("{why}")));
    let has = |flag| PROFILE.module_flags & flag != 0;
    let (f64, atomics_64) =
        (has(ZE_DEVICE_MODULE_FLAG_FP64), has(ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS));
    summary
        .check(&Features { f64, atomics_64, ..Features::OPENCL })
        .map_err(|why| why.to_string())?;
    let float_adds = [Capability::AtomicFloat32AddEXT, Capability::AtomicFloat64AddEXT];
    if !PROFILE.adds_floats && float_adds.into_iter().any(|either| summary.declares(either)) {
        return Err("the device has no atomic addition of floats".into());
    }

    // Tests build the same few modules in hundreds of contexts.
    static BUILT: Mutex<BTreeMap<Vec<u8>, Arc<Program>>> = Mutex::new(BTreeMap::new());
    let binary = [MARK, options.as_bytes(), b"\0", code].concat();
    let known = BUILT.lock().get(&binary).cloned();
    let compile = || Program::create_and_build_from_il(opencl(), code, translated.join(" ").trim());
    let program = known.map_or_else(|| compile().map(Arc::new), Ok)?;
    BUILT.lock().insert(binary.clone(), Arc::clone(&program));
    if let Some(folder) = std::env::var_os("SYCLONE_TEST_ZE_MODULES") {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&binary);
        for (extension, contents) in [("spv", code), ("options", options.as_bytes())] {
            let path = Path::new(&folder).join(format!("{hash:016x}.{extension}"));
            std::fs::write(path, contents).expect("SYCLONE_TEST_ZE_MODULES is a writable folder");
        }
    }
    Ok(Module {
        program,
        summary,
        code: code.into(),
        binary,
        wide_offsets: options.contains(WIDE_OFFSETS),
        context,
    })
}

pub(crate) unsafe fn zeModuleCreate(
    context: ze_context_handle_t,
    device: ze_device_handle_t,
    description: &ze_module_desc_t,
    to: &mut ze_module_handle_t,
    log: Option<&mut ze_module_build_log_handle_t>,
) -> Outcome {
    tag(description.stype, ZE_STRUCTURE_TYPE_MODULE_DESC);
    rule!(device == DEVICE, "{device:?} is not the device");
    // SAFETY: the interface's contract.
    let (mut code, mut options) = unsafe {
        let options = description.pBuildFlags.as_ref().map_or(c"", |start| CStr::from_ptr(start));
        (std::slice::from_raw_parts(description.pInputModule, description.inputSize), options)
    };
    if description.format == ZE_MODULE_FORMAT_NATIVE {
        let rest = code.strip_prefix(MARK).ok_or(ZE_RESULT_ERROR_INVALID_NATIVE_BINARY)?;
        options =
            CStr::from_bytes_until_nul(rest).or(Err(ZE_RESULT_ERROR_INVALID_NATIVE_BINARY))?;
        code = &rest[options.count_bytes() + 1..];
    }
    let built = build(object::get(context), code, &options.to_string_lossy());
    if let Some(log) = log {
        *log =
            object::create(BuildLog(format!("{}\0", built.as_ref().err().map_or("", |text| text))));
    }
    *to = object::create(built.or(Err(ZE_RESULT_ERROR_MODULE_BUILD_FAILURE))?);
    Ok(())
}

pub(crate) fn zeModuleDestroy(module: ze_module_handle_t) -> Outcome {
    object::destroy::<Module>(module);
    Ok(())
}

pub(crate) unsafe fn zeModuleGetNativeBinary(
    module: ze_module_handle_t,
    size: &mut usize,
    to: *mut u8,
) -> Outcome {
    // SAFETY: the interface's contract.
    unsafe { give(&object::get::<Module>(module).binary, size, to) }
}

pub(crate) fn zeModuleBuildLogDestroy(log: ze_module_build_log_handle_t) -> Outcome {
    object::destroy::<BuildLog>(log);
    Ok(())
}

pub(crate) unsafe fn zeModuleBuildLogGetString(
    log: ze_module_build_log_handle_t,
    size: &mut usize,
    to: *mut c_char,
) -> Outcome {
    // SAFETY: the interface's contract.
    unsafe { give(object::get::<BuildLog>(log).0.as_bytes(), size, to.cast()) }
}

pub(crate) unsafe fn zeKernelCreate(
    module: ze_module_handle_t,
    description: &ze_kernel_desc_t,
    to: &mut ze_kernel_handle_t,
) -> Outcome {
    tag(description.stype, ZE_STRUCTURE_TYPE_KERNEL_DESC);
    // SAFETY: the interface's contract.
    let name = unsafe { CStr::from_ptr(description.pKernelName) }.to_string_lossy();
    let module = object::get::<Module>(module);
    let signature = module.summary.kernels.iter().find(|kernel| kernel.name == name);
    let parameters = signature.ok_or(ZE_RESULT_ERROR_INVALID_KERNEL_NAME)?.parameters.clone();
    let size = |parameter: &Parameter| {
        if let Parameter::Scalar { bytes } = parameter { *bytes } else { 8 }
    };
    let bytes: u32 = parameters.iter().map(size).sum();
    rule!(bytes <= PROFILE.max_argument_bytes, "a kernel's arguments take {bytes} bytes");
    let opencl =
        opencl3::kernel::Kernel::create(&module.program, &name).or(Err(ZE_RESULT_ERROR_UNKNOWN))?;
    let state = Mutex::new(KernelState { arguments: vec![None; parameters.len()], group: [1; 3] });
    let mut barred_from_host = Vec::new();
    if PROFILE.host_access & ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC == 0 {
        let is_atomic = atomic_parameters(&module.code, &name);
        barred_from_host.extend((0..parameters.len()).filter(|&position| is_atomic[position]));
    }
    *to = object::create(Kernel {
        opencl: Mutex::new(opencl),
        parameters,
        barred_from_host,
        state,
        module,
    });
    Ok(())
}

pub(crate) fn zeKernelDestroy(kernel: ze_kernel_handle_t) -> Outcome {
    object::destroy::<Kernel>(kernel);
    Ok(())
}

pub(crate) fn zeKernelSetGroupSize(kernel: ze_kernel_handle_t, x: u32, y: u32, z: u32) -> Outcome {
    if !(1..=PROFILE.max_kernel_group).contains(&x.saturating_mul(y).saturating_mul(z)) {
        return Err(ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION);
    }
    exclusive(&object::get::<Kernel>(kernel).state).group = [x, y, z];
    Ok(())
}

pub(crate) fn zeKernelSuggestGroupSize(
    _: ze_kernel_handle_t,
    width: u32,
    _: u32,
    _: u32,
    x: &mut u32,
    y: &mut u32,
    z: &mut u32,
) -> Outcome {
    (*x, *y, *z) = (1 << width.trailing_zeros().min(PROFILE.max_kernel_group.ilog2()), 1, 1);
    Ok(())
}

pub(crate) unsafe fn zeKernelSetArgumentValue(
    kernel: ze_kernel_handle_t,
    index: u32,
    size: usize,
    value: *const c_void,
) -> Outcome {
    let kernel = object::get::<Kernel>(kernel);
    let mut word = [0; 8];
    if !value.is_null() {
        // SAFETY: the interface's contract.
        unsafe { word.as_mut_ptr().copy_from(value.cast(), size.min(8)) };
    }
    let argument = match (kernel.parameters.get(index as usize), value.is_null()) {
        (Some(Parameter::Local), true) if size > 0 => Argument::Local(size),
        (Some(Parameter::Global), false) if size == 8 => {
            Argument::Pointer(usize::from_le_bytes(word))
        }
        (Some(&Parameter::Scalar { bytes }), false) if size == bytes as usize => {
            Argument::Scalar(word, size)
        }
        (parameter, _) => broken(format_args!(
            "argument {index} is {parameter:?}, and is given {size} bytes at {value:?}"
        )),
    };
    exclusive(&kernel.state).arguments[index as usize] = Some(argument);
    Ok(())
}

impl Kernel {
    /// Copies the kernel's state into a command, which holds all that it uses.
    pub(crate) fn launch(
        self: Arc<Self>,
        groups: [u32; 3],
        context: &Arc<Context>,
    ) -> impl FnOnce(&CommandQueue) -> Outcome + use<> {
        rule!(Arc::ptr_eq(&self.module.context, context), "a kernel is used outside its context");
        let fits = (0..3).all(|axis| (1..=PROFILE.max_groups[axis]).contains(&groups[axis]));
        rule!(fits, "{groups:?} groups are past the device's limit");
        let state = exclusive(&self.state);
        let arguments = state.arguments.iter().copied().collect::<Option<Vec<_>>>();
        let arguments =
            arguments.unwrap_or_else(|| broken(format_args!("an argument was never set")));
        let local = state.group.map(|extent| extent as usize);
        let global = [0, 1, 2].map(|axis| groups[axis] as usize * local[axis]);
        drop(state);

        let (mut held, mut local_bytes) = (Vec::new(), 0);
        for (position, argument) in arguments.iter().enumerate() {
            match *argument {
                Argument::Pointer(address) => {
                    let allocation = memory::find(address, 0, context);
                    let allocation = allocation.unwrap_or_else(|| {
                        broken(format_args!("{address:#x} is in no allocation"))
                    });
                    let reachable = self.module.wide_offsets
                        || allocation.bytes.len() <= PROFILE.max_allocation;
                    rule!(
                        reachable,
                        "a large allocation goes to a kernel that was built without {WIDE_OFFSETS}"
                    );
                    rule!(
                        allocation.kind != memory::Kind::Host
                            || !self.barred_from_host.contains(&position),
                        "a kernel has an atomic on host memory, where the device faults on it"
                    );
                    held.push(allocation);
                }
                Argument::Local(bytes) => local_bytes += bytes,
                Argument::Scalar(..) => {}
            }
        }
        // Intel's driver rounds up like this, and then adds what the kernel declares: here, a word.
        rule!(
            local_bytes.next_multiple_of(1024) + 4 <= LOCAL_BYTES as usize,
            "a kernel is given {local_bytes} bytes of local memory"
        );
        move |queue| {
            on_device(held, || self.run(queue, &arguments, global, local))
                .or(Err(ZE_RESULT_ERROR_DEVICE_LOST))
        }
    }

    fn run(
        &self,
        queue: &CommandQueue,
        arguments: &[Argument],
        global: [usize; 3],
        local: [usize; 3],
    ) -> opencl3::Result<()> {
        let kernel = self.opencl.lock();
        // SAFETY: the arguments match the parameters, and their allocations are held.
        let event = unsafe {
            for (index, argument) in (0..).zip(arguments) {
                match argument {
                    &Argument::Pointer(address) => {
                        kernel.set_arg_svm_pointer(index, address as *const c_void)?
                    }
                    &Argument::Local(bytes) => kernel.set_arg_local_buffer(index, bytes)?,
                    Argument::Scalar(word, size) => opencl3::kernel::set_kernel_arg(
                        kernel.get(),
                        index,
                        *size,
                        word.as_ptr().cast(),
                    )?,
                }
            }
            queue.enqueue_nd_range_kernel(
                kernel.get(),
                3,
                null(),
                global.as_ptr(),
                local.as_ptr(),
                &[],
            )?
        };
        drop(kernel);
        event.wait()
    }
}
