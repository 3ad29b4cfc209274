//! A layer over the real OpenCL loader, which `OPENCL_DYLIB_PATH` puts in its place.
//!
//! It counts objects, and fails a call on request. `SYCLONE_TEST_CL_HIDE` lists words, such as
//! extensions, to blank out of what devices say; `acq_rel`, `seq_cst` and `device_scope` hide those
//! capabilities of atomics and fences. Only the platform whose name holds
//! `SYCLONE_TEST_CL_PLATFORM` is shown, or else the first.
//!
//! Every argument of these functions is an integer or a pointer, so each is passed on as a word.
#![cfg(target_os = "linux")]
#![allow(non_snake_case)]

mod faults;

use std::ffi::CStr;
use std::sync::LazyLock;

use libloading::Library;

use faults::{count_objects, is_due};

const OUT_OF_RESOURCES: i32 = -5;
const PLATFORM_NAME: usize = 0x0902;
const DEVICE_EXTENSIONS: u32 = 0x1030;
const DEVICE_IL_VERSION: u32 = 0x105b;
const DEVICE_ATOMIC_CAPABILITIES: [u32; 2] = [0x1063, 0x1064];
const ATOMIC_CAPABILITIES: [(&str, u8); 3] =
    [("acq_rel", 1 << 1), ("seq_cst", 1 << 2), ("device_scope", 1 << 5)];
const EVENT_STATUS: u32 = 0x11d3;

/// A function of the real loader, or of the platform's extensions.
fn real(name: &str) -> usize {
    // SAFETY: the loader runs no initialiser with preconditions.
    static LOADER: LazyLock<Library> =
        LazyLock::new(|| unsafe { Library::new("libOpenCL.so.1") }.unwrap());
    // SAFETY: a symbol is an address, and the lookup takes a platform and a C string.
    unsafe {
        if name.ends_with("INTEL") {
            let name = format!("{name}\0");
            return call!(clGetExtensionFunctionAddressForPlatform(*PLATFORM, name.as_ptr()) -> usize);
        }
        *LOADER.get(name).unwrap()
    }
}

/// Calls the real function, inside `unsafe`.
macro_rules! call {
    ($name:ident($($argument:expr),*) -> $result:ty) => {{
        let function: unsafe extern "C" fn($(call!(@word $argument)),*) -> $result =
            std::mem::transmute(real(stringify!($name)));
        function($($argument as usize),*)
    }};
    (@word $argument:expr) => { usize };
}
use call;

static PLATFORM: LazyLock<usize> = LazyLock::new(|| {
    let wanted = std::env::var("SYCLONE_TEST_CL_PLATFORM").unwrap_or_default();
    let mut platforms = [0usize; 16];
    // SAFETY: each call is given room for what it writes.
    unsafe {
        call!(clGetPlatformIDs(platforms.len(), platforms.as_mut_ptr(), 0) -> i32);
        let is_wanted = |&platform: &usize| {
            let mut name = [0u8; 256];
            call!(clGetPlatformInfo(platform, PLATFORM_NAME, name.len(), name.as_mut_ptr(), 0) -> i32);
            String::from_utf8_lossy(&name).contains(&wanted)
        };
        platforms.into_iter().filter(|&platform| platform != 0).find(is_wanted).unwrap_or(0)
    }
});

/// Functions that return a status, with the objects that a success adds.
macro_rules! plain {
    ($($name:ident($($argument:ident)*) $objects:literal)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: usize),*) -> i32 {
            let due = is_due(stringify!($name));
            // A release that fails still releases, since a caller has no way to make up for it.
            if due && $objects >= 0 {
                return OUT_OF_RESOURCES;
            }
            // SAFETY: the arguments are the caller's.
            let status = unsafe { call!($name($($argument),*) -> i32) };
            count_objects(if status == 0 { $objects } else { 0 });
            if due { OUT_OF_RESOURCES } else { status }
        }
    )*};
}

/// Functions that return an object, and write a status through their last argument.
macro_rules! creating {
    ($($name:ident($($argument:ident)*))*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: usize,)* status: &mut i32) -> usize {
            if is_due(stringify!($name)) {
                *status = OUT_OF_RESOURCES;
                return 0;
            }
            // SAFETY: the arguments are the caller's.
            let object = unsafe { call!($name($($argument,)* &raw mut *status) -> usize) };
            count_objects((object != 0).into());
            object
        }
    )*};
}

creating! {
    clCreateContext(a b c d e)
    clCreateCommandQueueWithProperties(a b c)
    clCreateBuffer(a b c d)
    clCreateSubBuffer(a b c d)
    clCreateProgramWithIL(a b c)
    clCreateProgramWithBinary(a b c d e f)
    clCreateKernel(a b)
    clHostMemAllocINTEL(a b c d)
    clSharedMemAllocINTEL(a b c d e)
}

// The back end asks for an event with every command.
plain! {
    clGetPlatformInfo(a b c d e) 0
    clGetDeviceIDs(a b c d e) 0
    clGetMemObjectInfo(a b c d e) 0
    clGetProgramInfo(a b c d e) 0
    clGetProgramBuildInfo(a b c d e f) 0
    clGetKernelWorkGroupInfo(a b c d e f) 0
    clGetEventProfilingInfo(a b c d e) 0
    clBuildProgram(a b c d e f) 0
    clSetKernelArg(a b c d) 0
    clSetKernelArgMemPointerINTEL(a b c) 0
    clWaitForEvents(a b) 0
    clFlush(a) 0
    clFinish(a) 0
    clRetainMemObject(a) 1
    clEnqueueReadBuffer(a b c d e f g h i) 1
    clEnqueueWriteBuffer(a b c d e f g h i) 1
    clEnqueueCopyBuffer(a b c d e f g h i) 1
    clEnqueueFillBuffer(a b c d e f g h i) 1
    clEnqueueReadBufferRect(a b c d e f g h i j k l m n) 1
    clEnqueueWriteBufferRect(a b c d e f g h i j k l m n) 1
    clEnqueueCopyBufferRect(a b c d e f g h i j k l m) 1
    clEnqueueMemcpyINTEL(a b c d e f g h) 1
    clEnqueueMemFillINTEL(a b c d e f g h) 1
    clEnqueueNDRangeKernel(a b c d e f g h i) 1
    clEnqueueMarkerWithWaitList(a b c d) 1
    clReleaseContext(a) -1
    clReleaseCommandQueue(a) -1
    clReleaseMemObject(a) -1
    clReleaseProgram(a) -1
    clReleaseKernel(a) -1
    clReleaseEvent(a) -1
    clMemFreeINTEL(a b) -1
}

#[unsafe(no_mangle)]
extern "C" fn clGetPlatformIDs(_: u32, first: Option<&mut usize>, count: Option<&mut u32>) -> i32 {
    if is_due("clGetPlatformIDs") {
        return OUT_OF_RESOURCES;
    }
    first.into_iter().for_each(|first| *first = *PLATFORM);
    count.into_iter().for_each(|count| *count = (*PLATFORM != 0).into());
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clGetDeviceInfo(
    device: usize,
    what: u32,
    room: usize,
    to: *mut u8,
    size: usize,
) -> i32 {
    if is_due("clGetDeviceInfo") {
        return OUT_OF_RESOURCES;
    }
    let hidden = std::env::var("SYCLONE_TEST_CL_HIDE").unwrap_or_default();
    // SAFETY: the arguments are the caller's, and `to` has `room` bytes.
    unsafe {
        let status = call!(clGetDeviceInfo(device, what, room, to, size) -> i32);
        if status == 0 && !to.is_null() && [DEVICE_EXTENSIONS, DEVICE_IL_VERSION].contains(&what) {
            let mut text = CStr::from_ptr(to.cast()).to_str().unwrap().to_owned();
            for word in hidden.split_whitespace() {
                text = text.replace(word, &" ".repeat(word.len()));
            }
            to.copy_from(text.as_ptr(), text.len());
        }
        if status == 0 && !to.is_null() && DEVICE_ATOMIC_CAPABILITIES.contains(&what) {
            for (_, flag) in ATOMIC_CAPABILITIES.iter().filter(|(word, _)| hidden.contains(word)) {
                *to &= !flag;
            }
        }
        status
    }
}

/// Beside failing itself, it can say that a completed command failed, as PoCL does when it cannot
/// link a kernel.
#[unsafe(no_mangle)]
unsafe extern "C" fn clGetEventInfo(
    event: usize,
    what: u32,
    room: usize,
    to: *mut i32,
    size: usize,
) -> i32 {
    if is_due("clGetEventInfo") {
        return OUT_OF_RESOURCES;
    }
    // SAFETY: the arguments are the caller's, and a status is an `i32`.
    unsafe {
        let status = call!(clGetEventInfo(event, what, room, to, size) -> i32);
        if status == 0 && what == EVENT_STATUS && *to == 0 && is_due("a command") {
            *to = OUT_OF_RESOURCES;
        }
        status
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clGetExtensionFunctionAddressForPlatform(
    _: usize,
    name: *const std::ffi::c_char,
) -> *const () {
    // SAFETY: the caller gives a C string.
    match unsafe { CStr::from_ptr(name) }.to_bytes() {
        b"clHostMemAllocINTEL" => clHostMemAllocINTEL as _,
        b"clSharedMemAllocINTEL" => clSharedMemAllocINTEL as _,
        b"clMemFreeINTEL" => clMemFreeINTEL as _,
        b"clSetKernelArgMemPointerINTEL" => clSetKernelArgMemPointerINTEL as _,
        b"clEnqueueMemcpyINTEL" => clEnqueueMemcpyINTEL as _,
        b"clEnqueueMemFillINTEL" => clEnqueueMemFillINTEL as _,
        _ => std::ptr::null(),
    }
}
