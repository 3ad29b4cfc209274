//! Starts a test again with some `libcuda`, and reaches the test driver's own functions.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use libloading::Library;

const IN_CHILD: &str = "SYCLONE_TEST_CUDA_CHILD";

/// Runs `test` in a child whose `libcuda.so.1` is what `install` puts at a path. Gives the child's
/// standard error to the parent.
pub fn isolated(
    settings: &str,
    install: impl FnOnce(&Path),
    test: impl FnOnce(),
) -> Option<String> {
    if let Ok(wanted) = std::env::var(IN_CHILD) {
        if wanted == settings {
            test();
        }
        return None;
    }
    let folder = tempfile::tempdir().unwrap();
    install(&folder.path().join("libcuda.so.1"));
    let output = Command::new("timeout")
        .arg("120")
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", "--nocapture", std::thread::current().name().unwrap()])
        .envs([(IN_CHILD, settings), ("SYCLONE_TEST_CUDA", settings)])
        .env("LD_LIBRARY_PATH", folder.path())
        .env_remove("SYCLONE_TEST_CUDA_MODULES")
        .output()
        .unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(
        output.status.success() && out.contains("1 passed"),
        "{}\n{out}{errors}",
        output.status
    );
    print!("{out}");
    Some(errors)
}

pub fn install_test_driver(path: &Path) {
    let driver = std::env::current_exe().unwrap().with_file_name("libsyclone_test_cuda.so");
    assert!(driver.exists(), "cargo builds {driver:?} beside this test");
    std::os::unix::fs::symlink(driver, path).unwrap();
}

/// Runs `test` on the test driver with these settings.
pub fn on_driver(settings: &str, test: impl FnOnce()) -> Option<String> {
    isolated(settings, install_test_driver, test)
}

// SAFETY: it is the test driver.
pub static LIBRARY: LazyLock<Library> =
    LazyLock::new(|| unsafe { Library::new("libcuda.so.1") }.unwrap());

/// Calls a function of the driver, given each argument with its type.
macro_rules! call {
    ($name:ident($($argument:expr => $ty:ty),*) $(-> $result:ty)?) => {{
        type Function = extern "C" fn($($ty),*) $(-> $result)?;
        let name = stringify!($name).as_bytes();
        // SAFETY: each use spells the function's true signature.
        let function = unsafe { *$crate::driver::LIBRARY.get::<Function>(name).unwrap() };
        function($($argument),*)
    }};
}
pub(crate) use call;

pub fn fail_after(calls: usize, sticky: bool) {
    call!(test_fail_after(calls => usize, sticky => bool));
}

/// Ends the injection, and names the call that failed.
pub fn failed_call() -> Option<String> {
    let mut name = [0; 64];
    let length = call!(test_failed_call(&mut name => &mut [u8; 64]) -> usize);
    (length > 0).then(|| String::from_utf8_lossy(&name[..length]).into_owned())
}

pub fn pause(paused: bool) {
    call!(test_pause(paused => bool));
}

/// How often the driver has seen something whose name starts so.
pub fn count(prefix: &std::ffi::CStr) -> usize {
    call!(test_count(prefix.as_ptr() => *const std::ffi::c_char) -> usize)
}

pub fn live_objects() -> usize {
    call!(test_live_objects() -> usize)
}

pub fn take_abandoned() -> usize {
    call!(test_take_abandoned() -> usize)
}

pub fn current_context() -> usize {
    let mut context = 0;
    assert_eq!(call!(cuCtxGetCurrent(&mut context => &mut usize) -> u32), 0);
    context
}

/// Makes a context on the first device, and leaves it current.
pub fn create_context() -> usize {
    let (mut device, mut context) = (0, 0);
    assert_eq!(call!(cuInit(0 => u32) -> u32), 0);
    assert_eq!(call!(cuDeviceGet(&mut device => &mut i32, 0 => i32) -> u32), 0);
    assert_eq!(
        call!(cuCtxCreate_v2(&mut context => &mut usize, 0 => u32, device => i32) -> u32),
        0
    );
    context
}
