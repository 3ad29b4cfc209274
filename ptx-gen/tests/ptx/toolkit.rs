//! Runs NVIDIA's assembler, and readers of what it makes.

use std::io::{ErrorKind, Write};
use std::process::Command;

use tempfile::NamedTempFile;

pub struct Cubin(NamedTempFile);

/// Assembles a module without a warning. Says so, and gives nothing, if there is no ptxas.
pub fn ptxas(text: &str, options: &[&str]) -> Option<Cubin> {
    let [source, cubin] = [(); 2].map(|()| NamedTempFile::new().unwrap());
    std::fs::write(&source, text).unwrap();
    let mut command = Command::new("ptxas");
    let output = match command.args(options).arg(source.path()).arg("-o").arg(cubin.path()).output()
    {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            assert!(std::env::var_os("SYCLONE_EXPECT_TOOLS").is_none(), "ptxas is not on PATH");
            // The harness would hide what `eprintln!` says.
            std::io::stderr().write_all(b"skipped: ptxas is not on PATH\n").unwrap();
            return None;
        }
        output => output.unwrap(),
    };
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && log.is_empty(), "{text}\n{log}");
    Some(Cubin(cubin))
}

impl Cubin {
    pub fn read(&self, tool: &str, options: &[&str]) -> String {
        let output = Command::new(tool).args(options).arg(self.0.path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// The machine instructions, with their addresses.
    pub fn instructions(&self) -> Vec<String> {
        let listing = self.read("nvdisasm", &["-c"]);
        listing.lines().filter(|line| line.trim().starts_with("/*")).map(String::from).collect()
    }
}
