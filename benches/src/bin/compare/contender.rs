//! The programs that are compared. Each takes a workload's name, and prints its name, time and unit.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use syclone_benches::{Work, Workload};

use crate::Result;

const MANIFEST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
const SYCL_SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/peers/sycl_peer.cpp");
const PEERS_MANIFEST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/peers/Cargo.toml");
const WITHOUT_SYCL: [&str; 5] = ["blur_u8", "spmv", "hash64", "particles", "stencil_3d"];

pub struct Contender {
    pub name: &'static str,
    program: PathBuf,
    arguments: &'static [&'static str],
    environment: Vec<(&'static str, OsString)>,
    has: fn(&Workload) -> bool,
}

impl Contender {
    /// Builds the program, if it is out of date.
    pub fn named(name: &str) -> Result<Self> {
        let is_kernel =
            |workload: &Workload| matches!(workload.work, Work::Bytes(_) | Work::Elements(_));
        // The first kernel is to be compiled, and not found in a cache.
        let environment = vec![("SYCLONE_CACHE_DIR", "off".into())];
        let ours = Self {
            name: "syclone",
            program: env::current_exe()?,
            arguments: &["--once"],
            environment,
            has: |_| true,
        };
        Ok(match name {
            "syclone" => ours,
            "unchecked" => Self {
                name: "unchecked",
                arguments: &["--once", "--unchecked"],
                has: is_kernel,
                ..ours
            },
            "debug" => Self { name: "debug", program: debug_build()?, has: is_kernel, ..ours },
            "rayon" => Self {
                name: "rayon",
                program: rust_peer("rayon")?,
                arguments: &[],
                has: is_kernel,
                ..ours
            },
            "opencl" => {
                let has = |workload: &Workload| {
                    matches!(workload.name, "submit_chain" | "submit_roundtrip")
                };
                Self { name: "OpenCL", program: rust_peer("opencl")?, arguments: &[], has, ..ours }
            }
            "dpcpp" => {
                let prefix = dpcpp_prefix()?;
                let environment = vec![
                    ("LD_LIBRARY_PATH", prefix.join("lib").into()),
                    ("OCL_ICD_VENDORS", prefix.join("etc/OpenCL/vendors").into()),
                    ("SYCL_CACHE_PERSISTENT", "0".into()),
                ];
                let has = |workload: &Workload| !WITHOUT_SYCL.contains(&workload.name);
                Self {
                    name: "DPC++",
                    program: sycl_peer(&prefix)?,
                    arguments: &[],
                    environment,
                    has,
                }
            }
            _ => return Err(format!("unknown peer `{name}`").into()),
        })
    }

    pub fn has(&self, workload: &Workload) -> bool {
        (self.has)(workload)
    }

    /// Measures a workload in a process of its own.
    pub fn time(&self, workload: &Workload) -> Result<f64> {
        let mut command = Command::new(&self.program);
        let asked = if self.arguments.is_empty() { workload.peers_name() } else { workload.name };
        let output = run(command.args(self.arguments).arg(asked).envs(self.environment.clone()))?;
        match output.split_whitespace().collect::<Vec<_>>()[..] {
            [name, time, unit] if name == asked && unit == workload.unit() => Ok(time.parse()?),
            _ => Err(format!("{} printed `{output}` for {}", self.name, workload.name).into()),
        }
    }
}

fn run(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    if !output.status.success() {
        return Err(format!(
            "{command:?}: {}\n{}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        )
        .into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// Where cargo keeps a folder for each profile.
fn target_folder() -> Result<PathBuf> {
    let program = env::current_exe()?;
    Ok(program.ancestors().nth(2).ok_or("the program is not in a build folder")?.into())
}

fn peers_folder() -> Result<PathBuf> {
    let folder = target_folder()?.join("peers");
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}

fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// This program, with it and syclone unoptimised.
fn debug_build() -> Result<PathBuf> {
    let (folder, mut cargo) = (target_folder()?, cargo());
    cargo.args(["build", "--manifest-path", MANIFEST, "--bin", "compare", "--target-dir"]);
    run(cargo.arg(&folder))?;
    Ok(folder.join("debug/compare"))
}

fn rust_peer(name: &str) -> Result<PathBuf> {
    let (folder, mut cargo) = (peers_folder()?, cargo());
    cargo.args(["build", "--release", "--manifest-path", PEERS_MANIFEST, "--bin", name]);
    run(cargo.arg("--target-dir").arg(&folder).env("RUSTFLAGS", "-C target-cpu=native"))?;
    Ok(folder.join("release").join(name))
}

fn dpcpp_prefix() -> Result<PathBuf> {
    let default = || Some(env::home_dir()?.join(".cache/syclone-tools"));
    let prefix = env::var_os("SYCLONE_TOOLS")
        .map(PathBuf::from)
        .or_else(default)
        .map(|tools| tools.join("dpcpp"));
    let missing = "DPC++ is not installed: run `tools/install dpcpp`, or pass `--against rayon`";
    Ok(prefix.filter(|prefix| prefix.join("bin/icpx").exists()).ok_or(missing)?)
}

fn sycl_peer(prefix: &Path) -> Result<PathBuf> {
    let program = peers_folder()?.join("sycl_peer");
    let modified = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
    if modified(&program) < modified(SYCL_SOURCE.as_ref()) {
        let mut icpx = Command::new("micromamba");
        icpx.args(["run", "--prefix"]).arg(prefix).args([
            "icpx",
            "-fsycl",
            "-fsycl-device-code-split=per_kernel",
        ]);
        // Floats as strict as Rust's: nothing reordered and nothing fused.
        icpx.args(["-std=c++17", "-O3", "-march=native", "-fp-model=precise", "-ffp-contract=off"]);
        run(icpx.args([SYCL_SOURCE, "-o"]).arg(&program))?;
    }
    Ok(program)
}
