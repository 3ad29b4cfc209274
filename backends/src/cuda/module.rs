//! Compiles PTX with the driver, by way of the disk cache, and finds the kernels in the result.

use std::ffi::{CStr, CString, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys::CUfunction_attribute::*;
use cudarc::driver::sys::CUjit_option::*;
use cudarc::driver::sys::{CUfunction, CUjitInputType, CUmodule, CUresult};
use syclone_ir::debug::DebugLevel;

use super::api::{Api, Failed, Handle};
use super::context::Primary;
use crate::gpu::exit;
use crate::{BinaryCache, Error, Result};

const LOG_BYTES: usize = 16 << 10;

/// Larger blocks seldom keep a device busier, and leave more of it idle at the end of a launch.
const MAX_PREFERRED_BLOCK: i32 = 256;

pub(super) struct Module {
    pub primary: Arc<Primary>,
    handle: Handle<CUmodule>,
}

/// A kernel of a module, with what the driver says of it.
pub(super) struct Function {
    pub module: Arc<Module>,
    pub handle: Handle<CUfunction>,
    pub max_block: usize,
    /// The block size at which the most threads of this kernel fit on a multiprocessor.
    pub preferred_block: usize,
    pub max_dynamic_shared: usize,
    /// The bytes of memory that each thread has to itself.
    pub frame: u64,
}

impl Function {
    /// Why its launch needs memory, for an error.
    pub fn frames_explained(&self) -> String {
        let (frame, threads) = (self.frame, self.module.primary.device.resident_threads);
        format!(
            "each work-item has {frame} bytes of private arrays, which the driver reserves for all \
             {threads} threads that the device can hold ({} MiB): keep large arrays in a buffer",
            (frame * threads) >> 20
        )
    }
}

impl Module {
    pub fn build(
        primary: &Arc<Primary>,
        ptx: &str,
        debug: DebugLevel,
        cache: &dyn BinaryCache,
    ) -> Result<Arc<Self>> {
        let device = &primary.device;
        let target = format!("{} {:?} {debug:?}", device.info.driver, device.capability);
        let key = [&b"cubin"[..], target.as_bytes(), device.info.name.as_bytes(), ptx.as_bytes()];
        if let Some(module) = cache.load(&key).and_then(|binary| Self::load(primary, binary).ok()) {
            return Ok(module);
        }
        let binary = compile(primary, ptx, debug)?;
        cache.store(&key, &mut || Some(binary.clone()));
        Self::load(primary, binary)
    }

    fn load(primary: &Arc<Primary>, mut binary: Vec<u8>) -> Result<Arc<Self>> {
        // The driver takes no size, and reads what is not a cubin as a C string.
        binary.push(0);
        let mut handle = null_mut();
        let image = binary.as_ptr().cast();
        // SAFETY: the image is whole, as the driver made it.
        primary.enter(|api| unsafe { api.cuModuleLoadData(&mut handle, image) })?;
        exit::overtake_driver();
        Ok(Arc::new(Self { primary: primary.clone(), handle: Handle(handle) }))
    }

    pub fn function(self: &Arc<Self>, name: &str) -> Result<Function> {
        let name = c_string(name)?;
        let device_shared = self.primary.device.info.local_memory as i32;
        let (mut handle, mut max_block, mut shared, mut preferred) = (null_mut(), 0, 0, 0);
        let mut frame = 0;
        // SAFETY: the module is alive, and the pointers are to locals.
        self.primary.enter(|api| unsafe {
            api.cuModuleGetFunction(&mut handle, self.handle.0, name.as_ptr())?;
            api.cuFuncGetAttribute(
                &mut max_block,
                CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                handle,
            )?;
            api.cuFuncGetAttribute(&mut shared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, handle)?;
            api.cuFuncGetAttribute(&mut frame, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, handle)?;
            // Launches may ask for more than 48 KiB only after this. It reserves nothing.
            let dynamic = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            api.cuFuncSetAttribute(handle, dynamic, device_shared - shared)?;
            let limit = MAX_PREFERRED_BLOCK;
            api.cuOccupancyMaxPotentialBlockSize(&mut 0, &mut preferred, handle, None, 0, limit)
        })?;
        let function = Function {
            module: self.clone(),
            handle: Handle(handle),
            max_block: max_block as usize,
            preferred_block: preferred.min(max_block).max(1) as usize,
            max_dynamic_shared: (device_shared - shared) as usize,
            frame: frame as u64,
        };
        let device = &self.primary.device;
        if function.frame * device.resident_threads > device.info.global_memory {
            let (name, cause) = (&device.info.name, function.frames_explained());
            return Err(Error::Unsupported(format!("the kernel does not fit {name}: {cause}")));
        }
        Ok(function)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: each of its functions holds the module, so none is left.
        self.primary.release(|api| unsafe { api.cuModuleUnload(self.handle.0) });
    }
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::InvalidArgument("PTX cannot hold a zero byte".into()))
}

fn compile(primary: &Primary, ptx: &str, debug: DebugLevel) -> Result<Vec<u8>> {
    let ptx = c_string(ptx)?;
    let mut log = vec![0u8; LOG_BYTES];
    primary.enter(|api| Ok(link(api, &ptx, debug, &mut log)))?.map_err(|failed| {
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        if failed.is(CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
            let driver = &primary.device.info.driver;
            Error::Build(format!("the PTX is too new for this driver ({driver}): update it\n{log}"))
        } else if failed.is(CUresult::CUDA_ERROR_INVALID_PTX) || !log.is_empty() {
            Error::Build(format!("{}\n{log}", Error::from(failed)))
        } else {
            failed.into()
        }
    })
}

/// Compiles through the linker, which returns the binary for the cache. Loading PTX directly does not.
fn link(api: &Api, ptx: &CStr, debug: DebugLevel, log: &mut [u8]) -> Result<Vec<u8>, Failed> {
    let mut options = vec![CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    options.extend(match debug {
        DebugLevel::Off => None,
        DebugLevel::Lines => Some(CU_JIT_GENERATE_LINE_INFO),
        DebugLevel::Full => Some(CU_JIT_GENERATE_DEBUG_INFO),
    });
    // The driver takes a numeric option as the value of the pointer itself.
    let mut values = [log.as_mut_ptr() as usize, log.len() - 1, 1].map(|it| it as *mut c_void);
    let (mut state, mut start, mut bytes) = (null_mut(), null_mut(), 0);
    let (text, size) = (ptx.as_ptr().cast_mut().cast(), ptx.count_bytes() + 1);
    let (kind, name) = (CUjitInputType::CU_JIT_INPUT_PTX, c"module.ptx".as_ptr());
    // SAFETY: the options and the log outlive the link, and the binary is copied before it goes.
    unsafe {
        let count = options.len() as u32;
        api.cuLinkCreate_v2(count, options.as_mut_ptr(), values.as_mut_ptr(), &mut state)?;
        let binary =
            (api.cuLinkAddData_v2(state, kind, text, size, name, 0, null_mut(), null_mut()))
                .and_then(|()| api.cuLinkComplete(state, &mut start, &mut bytes))
                .map(|()| std::slice::from_raw_parts(start.cast::<u8>(), bytes).to_vec());
        let destroyed = api.cuLinkDestroy(state);
        binary.and_then(|binary| destroyed.map(|()| binary))
    }
}
