//! `SYCLONE_DUMP`: a kernel's code in every form, whatever the device.

use std::path::Path;

use syclone_ir::Kernel;

use crate::settings;

/// File systems allow 255 bytes, with the extension.
const LONGEST_STEM: usize = 240;

/// A dump that cannot be written is reported, and the kernel runs all the same.
pub(super) fn write(folder: &Path, kernel: &Kernel) {
    let forms = [
        ("ir", kernel.to_string().into_bytes()),
        ("spv", syclone_spirv_gen::dump(kernel)),
        ("ptx", syclone_ptx_gen::generate(kernel).text.into_bytes()),
    ];
    for (extension, code) in forms {
        let path = folder.join(format!("{}.{extension}", stem(&kernel.name)));
        let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, code));
        if let Err(error) = written {
            settings::print(format_args!("cannot dump {}: {error}", path.display()));
        }
    }
}

/// A symbol is letters, digits and underscores. A long one keeps its end, which has the hash.
fn stem(symbol: &str) -> String {
    if symbol.len() <= LONGEST_STEM {
        return symbol.to_owned();
    }
    let half = LONGEST_STEM / 2 - 1;
    format!("{}--{}", &symbol[..half], &symbol[symbol.len() - half..])
}
