//! The programs that are compared. Each takes a workload's name, and prints its name, time and unit, and for
//! the wider set a digest.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use syclone_benches::{Measurement, Peer, SUITE, Workload};

use crate::Result;

const MANIFEST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
const PEERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/peers");

pub struct Contender {
    pub name: &'static str,
    /// Absent for syclone, in any of its builds.
    peer: Option<Peer>,
    program: PathBuf,
    /// If another program has the wider set.
    suite_program: Option<PathBuf>,
    arguments: Vec<OsString>,
    environment: Vec<(&'static str, OsString)>,
}

impl Contender {
    /// Builds the program, if it is out of date.
    pub fn named(name: &str) -> Result<Self> {
        let ours = |name, program, arguments: &[&str]| Self {
            name,
            peer: None,
            program,
            suite_program: None,
            arguments: arguments.iter().map(OsString::from).collect(),
            // The first kernel is to be compiled, and not found in a cache.
            environment: vec![("SYCLONE_CACHE_DIR", "off".into())],
        };
        let theirs = |name, peer, program| Self { peer: Some(peer), ..ours(name, program, &[]) };
        Ok(match name {
            "syclone" => ours("syclone", env::current_exe()?, &["--once"]),
            "unchecked" => ours("unchecked", env::current_exe()?, &["--once", "--unchecked"]),
            "debug" => ours("debug", debug_build()?, &["--once"]),
            "rayon" => theirs("rayon", Peer::Rayon, rust_peer("rayon")?),
            "opencl" => theirs("OpenCL", Peer::OpenCl, rust_peer("opencl")?),
            "ispc" => theirs("ISPC", Peer::Ispc, ispc_peer()?),
            "numpy" => Self {
                arguments: vec![source("numpy_suite.py").into()],
                ..theirs("numpy", Peer::Numpy, installed("tuned", "python3")?)
            },
            "dpcpp" => {
                let icpx = installed("dpcpp", "icpx")?;
                let prefix = icpx.ancestors().nth(2).expect("it is in the prefix's `bin`");
                Self {
                    suite_program: Some(sycl_peer(prefix, "sycl_suite")?),
                    environment: vec![
                        ("LD_LIBRARY_PATH", prefix.join("lib").into()),
                        ("OCL_ICD_VENDORS", prefix.join("etc/OpenCL/vendors").into()),
                        ("SYCL_CACHE_PERSISTENT", "0".into()),
                    ],
                    ..theirs("DPC++", Peer::Dpcpp, sycl_peer(prefix, "sycl_peer")?)
                }
            }
            _ => return Err(format!("unknown peer `{name}`").into()),
        })
    }

    pub fn has(&self, workload: &Workload) -> bool {
        match self.peer {
            Some(peer) => workload.peers.contains(&peer),
            None => self.name == "syclone" || workload.is_kernel(),
        }
    }

    /// Measures a workload in a process of its own.
    pub fn measure(&self, workload: &Workload) -> Result<Measurement> {
        let is_in_suite = SUITE.iter().any(|other| other.name == workload.name);
        let program = self.suite_program.as_ref().filter(|_| is_in_suite).unwrap_or(&self.program);
        let asked = if self.peer.is_some() { workload.peers_name() } else { workload.name };
        let mut command = Command::new(program);
        command.args(&self.arguments).arg(asked).envs(self.environment.clone());
        // These would keep OpenBLAS from choosing the code that suits the processor.
        command.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
        if workload.name.ends_with("_one_thread") {
            command.env("SYCLONE_THREADS", "1");
        }
        let output = run(&mut command)?;
        match output.split_whitespace().collect::<Vec<_>>()[..] {
            [name, time, unit, ref digest @ ..] if name == asked && unit == workload.unit() => {
                let digest = digest.first().map(|digest| digest.parse()).transpose()?;
                Ok(Measurement { time: time.parse()?, digest })
            }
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
    cargo.args(["build", "--release", "--bin", name, "--manifest-path"]).arg(source("Cargo.toml"));
    run(cargo.arg("--target-dir").arg(&folder).env("RUSTFLAGS", "-C target-cpu=native"))?;
    Ok(folder.join("release").join(name))
}

fn source(name: &str) -> PathBuf {
    Path::new(PEERS).join(name)
}

/// A program in one of the prefixes that `tools/install` makes.
fn installed(prefix: &str, program: &str) -> Result<PathBuf> {
    let default = || Some(env::home_dir()?.join(".cache/syclone-tools"));
    let tools = env::var_os("SYCLONE_TOOLS").map(PathBuf::from).or_else(default);
    let path = tools.map(|tools| tools.join(prefix).join("bin").join(program));
    let missing = || {
        format!("{program} is not installed: run `tools/install dpcpp`, or pass `--against rayon`")
    };
    Ok(path.filter(|path| path.exists()).ok_or_else(missing)?)
}

fn is_stale(program: &Path, sources: &[&str]) -> bool {
    let modified = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
    sources.iter().any(|name| modified(program) < modified(&source(name)))
}

fn sycl_peer(prefix: &Path, name: &str) -> Result<PathBuf> {
    let (program, file) = (peers_folder()?.join(name), format!("{name}.cpp"));
    if is_stale(&program, &[&file, "suite.h"]) {
        let mut icpx = Command::new("micromamba");
        icpx.args(["run", "--prefix"]).arg(prefix);
        icpx.args(["icpx", "-fsycl", "-fsycl-device-code-split=per_kernel"]);
        // Floats as strict as Rust's: nothing reordered and nothing fused.
        icpx.args(["-std=c++17", "-O3", "-march=native", "-fp-model=precise", "-ffp-contract=off"]);
        run(icpx.arg(source(&file)).arg("-o").arg(&program))?;
    }
    Ok(program)
}

fn ispc_peer() -> Result<PathBuf> {
    let folder = peers_folder()?;
    let (program, object) = (folder.join("ispc_suite"), folder.join("suite_ispc.o"));
    if is_stale(&program, &["suite.ispc", "ispc_suite.cpp", "suite.h"]) {
        let mut ispc = Command::new(installed("tuned", "ispc")?);
        ispc.args(["-O3", "--pic", "--opt=disable-fma"]).arg(source("suite.ispc"));
        run(ispc.arg("-o").arg(&object).arg("-h").arg(folder.join("suite_ispc.h")))?;
        let mut cxx = Command::new("c++");
        cxx.args(["-std=c++17", "-O2", "-fopenmp", "-I"]).arg(&folder);
        run(cxx.arg(source("ispc_suite.cpp")).arg(&object).arg("-o").arg(&program))?;
    }
    Ok(program)
}
