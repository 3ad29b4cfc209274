//! Asks rustc whether it treats `#[deprecated(since = "TBD")]` as `src/hiding` needs. The Reference
//! does not promise it, and a compiler that stops must still build every kernel.

use std::env;
use std::io::Write;
use std::process::{Command, Stdio};

const PROBE: &[u8] = br#"
    #![deny(warnings)]
    #[deprecated(since = "TBD")]
    fn marked() {}
    pub fn silent() { marked() }
    #[expect(deprecated_in_future)]
    pub fn noticed() { marked() }
"#;

fn compiles() -> Option<bool> {
    let mut rustc = Command::new(env::var_os("RUSTC")?)
        .args(["-", "--crate-type=lib", "--emit=metadata", "--out-dir"])
        .arg(env::var_os("OUT_DIR")?)
        .stdin(Stdio::piped())
        .spawn()
        .ok()?;
    rustc.stdin.take()?.write_all(PROBE).ok()?;
    Some(rustc.wait().ok()?.success())
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(silent_deprecation)");
    if compiles() == Some(true) {
        println!("cargo::rustc-cfg=silent_deprecation");
    } else {
        println!("cargo::warning=this rustc cannot find every method that hides a `#[device]` one");
    }
}
