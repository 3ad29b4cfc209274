//! `SYCLONE_DUMP`: a kernel's code in every form, whatever the device.

use std::path::Path;

use syclone_ir::Kernel;

/// A dump that cannot be written is reported, and the kernel runs all the same.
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
        // A symbol is short, and holds only letters, digits and underscores.
        let path = folder.join(format!("{}.{extension}", kernel.name));
        let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, code));
        if let Err(error) = written {
            syclone_backends::logging::print(format_args!(
                "cannot dump {}: {error}",
                path.display()
            ));
        }
    }
}
