//! The names of drivers' libraries. The bindings of OpenCL and Level Zero know their own.

use libloading::Library;

/// Not `libcuda.so`, which can be the toolkit's stub.
#[cfg(feature = "cuda")]
pub(crate) const CUDA: &[&str] = &[if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" }];

/// macOS does not search where the SDK and Homebrew install the loader, and MoltenVK also works without one.
#[cfg(feature = "vulkan")]
pub(crate) const VULKAN: &[&str] = if cfg!(windows) {
    &["vulkan-1.dll"]
} else if cfg!(target_vendor = "apple") {
    &[
        "libvulkan.1.dylib",
        "/usr/local/lib/libvulkan.1.dylib",
        "/opt/homebrew/lib/libvulkan.1.dylib",
        "libMoltenVK.dylib",
        "/usr/local/lib/libMoltenVK.dylib",
        "/opt/homebrew/lib/libMoltenVK.dylib",
    ]
} else if cfg!(target_os = "android") {
    &["libvulkan.so"]
} else {
    &["libvulkan.so.1"]
};

/// The first of these that loads. It stays loaded, since a driver's threads and exit handlers need it
/// until the process ends.
pub(crate) fn open(names: &[&str]) -> Option<&'static Library> {
    // SAFETY: this runs the initialisers of a driver that the user installed, which is trusted.
    let library = names.iter().find_map(|&name| unsafe { Library::new(name) }.ok())?;
    Some(Box::leak(Box::new(library)))
}

/// The release of NVIDIA's driver, such as `580.65.06`, given one of its functions. No call tells it,
/// but the library's true name ends in it.
#[cfg(all(feature = "cuda", unix))]
pub(crate) fn cuda_release(function: *const std::ffi::c_void) -> Option<String> {
    let mut found = std::mem::MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: on success `found` is filled in, with the path of a library that is never unloaded.
    let path = unsafe {
        (libc::dladdr(function, found.as_mut_ptr()) != 0).then_some(())?;
        std::ffi::CStr::from_ptr(found.assume_init().dli_fname)
    };
    let path = std::fs::canonicalize(path.to_str().ok()?).ok()?;
    path.file_name()?.to_str()?.strip_prefix("libcuda.so.").map(str::to_owned)
}

/// Here the name tells nothing, so the time at which the library was written stands for the release.
#[cfg(all(feature = "cuda", not(unix)))]
pub(crate) fn cuda_release(_: *const std::ffi::c_void) -> Option<String> {
    let system = std::path::PathBuf::from(std::env::var_os("SystemRoot")?).join("System32");
    let written = system.join(CUDA[0]).metadata().ok()?.modified().ok()?;
    Some(format!("of time {}", written.duration_since(std::time::UNIX_EPOCH).ok()?.as_secs()))
}
