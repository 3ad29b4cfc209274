//! Builds modules, through the binary cache, and makes kernels of them.
//!
//! Intel's GPUs reach memory by 32-bit offsets, unless a module is built for larger allocations, which
//! can triple a simple kernel's instructions. So that form is built when a launch first needs it.

use std::any::Any;
use std::ptr::null_mut;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use syclone_ir::debug::DebugLevel;
use syclone_ir::{FloatMode, Kernel, gpu};
use syclone_level_zero_sys::*;
use syclone_spirv_gen::foreign::Summary;

use super::context::ZeContext;
use super::driver::{Owned, check, list, text};
use super::memory::may_be_large;
use crate::gpu::exit;
use crate::spirv::{self, Signature, c_string};
use crate::{Argument, BinaryCache, Error, ForeignCode, ForeignModule, NoCache, Program, Result};

const LARGE_ALLOCATIONS: &str = "-ze-opt-greater-than-4GB-buffer-required";

struct Module {
    handle: Owned<_ze_module_handle_t>,
    context: ZeContext,
}

/// A kernel of one module.
pub(super) struct Entry {
    /// Its arguments and group size are state, until it has been appended to a list.
    pub(super) kernel: Mutex<Owned<_ze_kernel_handle_t>>,
    pub(super) limits: gpu::Limits,
    module: Arc<Module>,
}

/// The form of a kernel for large allocations, and what it is built from.
struct LargeForm {
    name: String,
    code: Vec<u8>,
    options: Vec<&'static str>,
    entry: OnceLock<Entry>,
}

pub(super) struct ZeProgram {
    pub(super) signature: Signature,
    entry: Entry,
    /// Absent if `entry` serves every allocation that the device allows.
    large: Option<LargeForm>,
}

impl ZeProgram {
    /// The back end's own view of one of its programs.
    pub(super) fn of(program: &dyn Program) -> &Self {
        (program as &dyn Any).downcast_ref().expect("the program belongs to the stream's context")
    }

    pub(super) fn build(
        context: &ZeContext,
        kernel: &Kernel,
        cache: &dyn BinaryCache,
    ) -> Result<Self> {
        let device = &context.device;
        let compiled = device.dialect.generate(kernel, &device.info)?;
        let mut options = match spirv::debug_level(kernel) {
            DebugLevel::Off => vec![],
            DebugLevel::Lines => vec!["-g"],
            DebugLevel::Full => vec!["-g", "-ze-opt-disable"],
        };
        if kernel.floats() == FloatMode::Strict && device.info.exact_f32_division {
            options.push("-ze-fp32-correctly-rounded-divide-sqrt");
        }
        let module = Module::build(context, &compiled.bytes, &options, cache)?;
        let signature = Signature::Generated(compiled.layout);
        let entry = Entry::new(Arc::new(module), &kernel.name, &signature)?;
        let large = device.is_large(device.info.max_allocation).then(|| {
            options.push(LARGE_ALLOCATIONS);
            let name = kernel.name.clone();
            LargeForm { name, code: compiled.bytes, options, entry: OnceLock::new() }
        });
        Ok(Self { signature, entry, large })
    }

    /// The form that reaches all of these arguments.
    pub(super) fn entry_for(&self, arguments: &[Argument<'_>]) -> Result<&Entry> {
        let is_large = |argument: &Argument<'_>| matches!(*argument, Argument::Global { memory, .. } if may_be_large(memory));
        let Some(large) = self.large.as_ref().filter(|_| arguments.iter().any(is_large)) else {
            return Ok(&self.entry);
        };
        if let Some(entry) = large.entry.get() {
            return Ok(entry);
        }
        let module =
            Module::build(&self.entry.module.context, &large.code, &large.options, &NoCache)?;
        let entry = Entry::new(Arc::new(module), &large.name, &self.signature)?;
        Ok(large.entry.get_or_init(|| entry))
    }
}

impl Entry {
    fn new(module: Arc<Module>, name: &str, signature: &Signature) -> Result<Self> {
        let name = c_string(name)?;
        let description =
            tagged!(ze_kernel_desc_t, ZE_STRUCTURE_TYPE_KERNEL_DESC, pKernelName: name.as_ptr());
        // SAFETY: the module is live, and is held for as long as the kernel.
        let kernel = unsafe {
            ze_create!(zeKernelDestroy, zeKernelCreate(module.handle.raw(), &description))?
        };
        let mut limits = module.context.device.limits;
        if matches!(signature, Signature::Generated(_)) {
            limits.max_group_size = max_group_size(&kernel, &limits)?;
        }
        Ok(Self { kernel: Mutex::new(kernel), limits, module })
    }
}

/// A kernel with many registers allows fewer items than its device. Older drivers tell that only
/// by refusing a size.
fn max_group_size(kernel: &Owned<_ze_kernel_handle_t>, device: &gpu::Limits) -> Result<u64> {
    let mut size = device.max_group_size;
    loop {
        let x = size.min(device.max_group_extents[0]);
        // SAFETY: the kernel is live, and not shared yet.
        match unsafe {
            ze_raw!(zeKernelSetGroupSize(kernel.raw(), x as u32, (size / x) as u32, 1))?
        } {
            ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION if size > 1 => {
                size = size.next_power_of_two() / 2
            }
            result => return check("zeKernelSetGroupSize", result).map(|()| size),
        }
    }
}

impl Program for ZeProgram {
    fn max_group_size(&self) -> usize {
        self.entry.limits.max_group_size as usize
    }
}

pub(super) struct ZeModule {
    module: Arc<Module>,
    summary: Summary,
}

impl ZeModule {
    pub(super) fn load(
        context: &ZeContext,
        code: ForeignCode<'_>,
        cache: &dyn BinaryCache,
    ) -> Result<Self> {
        let (bytes, summary) = context.device.dialect.vet(code, &context.device.info)?;
        // It gets one form for all launches, as a second would have global variables of its own.
        let allows_large = context.device.is_large(context.device.info.max_allocation);
        let options = allows_large.then_some(LARGE_ALLOCATIONS);
        let module = Module::build(context, bytes, options.as_slice(), cache)?;
        Ok(Self { module: Arc::new(module), summary })
    }
}

impl ForeignModule for ZeModule {
    fn kernel_names(&self) -> Vec<String> {
        spirv::kernel_names(&self.summary)
    }

    fn kernel(&self, name: &str) -> Result<Arc<dyn Program>> {
        let signature = spirv::find_kernel(&self.summary, name)?;
        let entry = Entry::new(Arc::clone(&self.module), name, &signature)?;
        Ok(Arc::new(ZeProgram { signature, entry, large: None }))
    }
}

impl Module {
    fn build(
        context: &ZeContext,
        code: &[u8],
        options: &[&str],
        cache: &dyn BinaryCache,
    ) -> Result<Self> {
        let (device, info) = (&context.device, &context.device.info);
        let options = options.join(" ");
        let (name, driver) = (info.name.as_bytes(), info.driver.as_bytes());
        let key = [b"level_zero", code, options.as_bytes(), name, driver, &device.native_format];
        if let Some(binary) = cache.load(&key).filter(|binary| !binary.is_empty()) {
            match Self::create(context, ZE_MODULE_FORMAT_NATIVE, &binary, "") {
                Ok(module) => return Ok(module),
                Err(error) => {
                    crate::note!(Debug, "a cached binary was refused, and is built again: {error}")
                }
            }
        }
        let module = Self::create(context, ZE_MODULE_FORMAT_IL_SPIRV, code, &options)?;
        cache.store(&key, &mut || {
            // SAFETY: the module is live, and `list` gives room for the size that it passes.
            let binary = list(0, |size, to| unsafe {
                ze!(zeModuleGetNativeBinary(module.handle.raw(), size, to))
            });
            let binary =
                binary.inspect_err(|error| crate::note!(Debug, "no binary to cache: {error}"));
            binary.ok().filter(|binary| !binary.is_empty())
        });
        Ok(module)
    }

    fn create(
        context: &ZeContext,
        format: ze_module_format_t,
        code: &[u8],
        options: &str,
    ) -> Result<Self> {
        let options = c_string(options)?;
        let description = tagged!(
            ze_module_desc_t,
            ZE_STRUCTURE_TYPE_MODULE_DESC,
            format,
            inputSize: code.len(),
            pInputModule: code.as_ptr(),
            pBuildFlags: options.as_ptr(),
        );
        let (device, mut module, mut log) = (&context.device, null_mut(), null_mut());
        // SAFETY: the handles are live, and the description outlives the call. The log is ours to
        // destroy whether the build succeeds or not.
        unsafe {
            let built = ze!(zeModuleCreate(
                context.raw(),
                device.handle.0,
                &description,
                &mut module,
                &mut log
            ));
            let log = Owned::new(log, |raw| ze!(zeModuleBuildLogDestroy(raw)));
            exit::overtake_driver();
            match built {
                Ok(()) => {
                    let handle = Owned::new(module, |raw| ze!(zeModuleDestroy(raw)));
                    Ok(Self { handle, context: context.clone() })
                }
                Err(error) if log.raw().is_null() => Err(error),
                Err(error) => {
                    let log =
                        list(0, |size, to| ze!(zeModuleBuildLogGetString(log.raw(), size, to)));
                    let log = log.map_or_else(
                        |error| format!("There is no build log: {error}"),
                        |log| text(&log),
                    );
                    Err(Error::Build(format!("{error} on {}\n{log}", device.info.name)))
                }
            }
        }
    }
}
