//! The compiler and modules. A "binary" is the PTX behind a header.
//!
//! If `SYCLONE_TEST_CUDA_MODULES` names a folder, each accepted module is also written there, so
//! that the real ptxas can judge it.

use std::ffi::{CStr, c_char};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use syclone_test_ptx as ptx;

use crate::call::{
    INVALID_IMAGE, INVALID_PTX, INVALID_VALUE, NOT_FOUND, Outcome, Status, UNSUPPORTED_PTX_VERSION,
    call, give, misuse, require,
};
use crate::device::write_text;
use crate::launch::Function;
use crate::objects::{self, Handle};
use crate::settings::SETTINGS;

const BINARY_HEADER: &str = "\x7fELF test binary\n";

/// The numbers of `CUjit_option`.
const ERROR_LOG: u32 = 5;
const ERROR_LOG_BYTES: u32 = 6;
const DEBUG_INFO: u32 = 11;
const LINE_INFO: u32 = 13;

const INPUT_PTX: u32 = 1;

/// The addresses of the caller's log, and of the option that holds its size. As `cuda.h` demands,
/// both must stay valid for as long as the link lives.
struct Link {
    log: Option<(usize, usize)>,
    binary: Mutex<Vec<u8>>,
}

struct Module {
    code: ptx::Module,
    functions: Mutex<Vec<(String, Handle)>>,
}

fn compile(text: &str) -> Result<ptx::Module, (Status, String)> {
    let module = ptx::Module::parse(text).map_err(|refusal| (INVALID_PTX, refusal.to_string()))?;
    if module.version > SETTINGS.ptx_version() {
        return Err((
            UNSUPPORTED_PTX_VERSION,
            format!("unsupported .version {:?}", module.version),
        ));
    }
    if module.target as usize > SETTINGS.capability {
        return Err((INVALID_PTX, format!("sm_{} is newer than the device", module.target)));
    }
    if let Some(folder) = std::env::var_os("SYCLONE_TEST_CUDA_MODULES") {
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        let path = Path::new(&folder).join(format!("{:016x}.ptx", hasher.finish()));
        std::fs::write(path, text).expect("SYCLONE_TEST_CUDA_MODULES names a writable folder");
    }
    Ok(module)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLinkCreate_v2(
    count: u32,
    options: *const u32,
    values: *mut usize,
    to: Option<&mut Handle>,
) -> Status {
    call("cuLinkCreate", || {
        let (mut log, mut size) = (None, None);
        for index in 0..count as usize {
            // SAFETY: the caller gives `count` of each.
            let (option, value) = unsafe { (*options.add(index), &mut *values.add(index)) };
            match option {
                ERROR_LOG => log = Some(*value),
                ERROR_LOG_BYTES if *value > 0 => size = Some(values.wrapping_add(index) as usize),
                DEBUG_INFO | LINE_INFO => {}
                _ => return Err(misuse(INVALID_VALUE, "unknown option")),
            }
        }
        require(log.is_some() == size.is_some(), "a log needs a buffer and a size")?;
        let link = Link { log: log.zip(size), binary: Mutex::default() };
        objects::create(to, Arc::new(link)).map(drop)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLinkAddData_v2(
    link: Handle,
    kind: u32,
    data: *const u8,
    bytes: usize,
    _name: *const c_char,
    count: u32,
    _options: *const u32,
    _values: *mut usize,
) -> Status {
    call("cuLinkAddData", || {
        let link = objects::get::<Link>(link)?;
        let mut binary = link.binary.lock();
        require(kind == INPUT_PTX && count == 0 && binary.is_empty(), "one PTX input is known")?;
        // SAFETY: the caller gives so many bytes.
        let data = unsafe { std::slice::from_raw_parts(data, bytes) };
        let text = CStr::from_bytes_with_nul(data)
            .map_err(|_| misuse(INVALID_VALUE, "PTX must end at its only zero"))?;
        if let Err((status, message)) = compile(&text.to_string_lossy()) {
            if let Some((log, size)) = link.log {
                let size = size as *mut usize;
                // SAFETY: see `Link`.
                unsafe { *size = write_text(log as *mut c_char, *size, &message) };
            }
            return Err(status);
        }
        *binary = [BINARY_HEADER.as_bytes(), data].concat();
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuLinkComplete(
    link: Handle,
    start: Option<&mut *const u8>,
    bytes: Option<&mut usize>,
) -> Status {
    call("cuLinkComplete", || {
        let link = objects::get::<Link>(link)?;
        let binary = link.binary.lock();
        require(!binary.is_empty(), "the link has no input")?;
        give(start, binary.as_ptr()).and(give(bytes, binary.len()))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuLinkDestroy(link: Handle) -> Status {
    // The binary goes with the link, and a late reader should notice.
    call("cuLinkDestroy", || objects::destroy::<Link>(link).map(|link| link.binary.lock().fill(0)))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleLoadData(to: Option<&mut Handle>, image: *const c_char) -> Status {
    call("cuModuleLoadData", || {
        // SAFETY: PTX and this driver's binaries both end in a zero.
        let image = unsafe { CStr::from_ptr(image) }.to_str().map_err(|_| INVALID_IMAGE)?;
        let code = compile(image.strip_prefix(BINARY_HEADER).unwrap_or(image));
        let code = code.map_err(|(status, _)| status)?;
        objects::create(to, Arc::new(Module { code, functions: Mutex::default() })).map(drop)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuModuleUnload(module: Handle) -> Status {
    call("cuModuleUnload", || {
        let module = objects::destroy::<Module>(module)?;
        let functions = module.functions.lock();
        functions.iter().try_for_each(|&(_, handle)| objects::destroy::<Function>(handle).map(drop))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleGetFunction(
    to: Option<&mut Handle>,
    module: Handle,
    name: *const c_char,
) -> Status {
    call("cuModuleGetFunction", || -> Outcome {
        let module = objects::get::<Module>(module)?;
        // SAFETY: the caller gives a C string.
        let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
        let mut functions = module.functions.lock();
        if let Some(&(_, handle)) = functions.iter().find(|(known, _)| *known == name) {
            return give(to, handle);
        }
        let entry = module.code.entries.iter().find(|entry| entry.name == name).ok_or(NOT_FOUND)?;
        let handle = objects::create(to, Arc::new(Function::new(entry.clone())))?;
        functions.push((name.into(), handle));
        Ok(())
    })
}
