//! `SYCLONE_DUMP`: a kernel's code in every form, whatever the device.

use std::path::Path;

use syclone_ir::Kernel;

pub(super) fn write(folder: &Path, kernel: &Kernel) {
    let forms = [
        ("ir", kernel.to_string().into_bytes()),
        ("spv", syclone_spirv_gen::dump(kernel)),
        ("vk.spv", syclone_spirv_gen::vulkan::dump(kernel)),
        (
            "ptx",
            syclone_ptx_gen::generate_for(kernel, syclone_ptx_gen::FULL_CAPABILITY)
                .text
                .into_bytes(),
        ),
    ];
    for (extension, code) in forms {
        save(folder, format!("{}.{extension}", kernel.name), &code);
    }
}

/// The IR that a launch has its back end build.
pub(super) fn write_variant(folder: &Path, kernel: &Kernel, number: usize) {
    save(
        &folder.join("variants"),
        format!("{}.{number}.ir", kernel.name),
        kernel.to_string().as_bytes(),
    );
}

/// A dump that cannot be written is reported, and the kernel runs all the same.
fn save(folder: &Path, name: String, code: &[u8]) {
    // A symbol is short, and holds only letters, digits and underscores.
    let path = folder.join(name);
    if let Err(error) = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, code)) {
        syclone_backends::logging::print(format_args!("cannot dump {}: {error}", path.display()));
    }
}
