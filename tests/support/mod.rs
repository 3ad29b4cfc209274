//! Runs one test body on every device.
//!
//! `ONEAPI_DEVICE_SELECTOR` narrows the devices: `host:*`, or `opencl:*;!check:*`.
//! `SYCLONE_EXPECT_DEVICES` is a comma-separated list of filters, each of which must match one.
#![allow(dead_code, reason = "each test binary uses its own part")]

pub mod rustc;

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use syclone::{Backend, Device, Error, ErrorKind, Queue};

/// What a test body returns.
pub type Outcome = Result<(), Error>;

/// Every visible device, and `check`.
pub fn devices() -> &'static [Device] {
    static DEVICES: LazyLock<Vec<Device>> = LazyLock::new(|| {
        let devices = syclone::testing::devices().unwrap();
        let expected = std::env::var("SYCLONE_EXPECT_DEVICES").unwrap_or_default();
        for filter in expected.split([',', ' ']).filter(|filter| !filter.is_empty()) {
            if let Err(error) = Device::select(filter) {
                panic!("SYCLONE_EXPECT_DEVICES asks for `{filter}`: {error}");
            }
        }
        let names: Vec<_> = devices.iter().map(Device::filter_string).collect();
        say(&format!("testing on {}", names.join(", ")));
        for backend in
            [Backend::Cuda, Backend::LevelZero, Backend::Vulkan, Backend::OpenCl, Backend::Host]
        {
            if devices.iter().all(|device| device.backend() != backend) {
                say(&format!(
                    "skipped: `{backend}` has no visible device; `syclone devices` says why"
                ));
            }
        }
        assert!(!devices.is_empty(), "there is no device to test on");
        devices
    });
    &DEVICES
}

/// Runs `body` with a new queue on each device, and then fails if it did on any. Where a device
/// [lacks](is_lack) what the body asks for, the rest of the body is skipped.
pub fn on_each_device(body: impl Fn(&Queue) -> Outcome) {
    on_devices(|_| true, body);
}

/// As [`on_each_device`], on those that `wanted` picks. It says so if there is none.
pub fn on_devices(wanted: impl Fn(&Device) -> bool, body: impl Fn(&Queue) -> Outcome) {
    let chosen: Vec<_> = devices().iter().filter(|device| wanted(device)).collect();
    if chosen.is_empty() {
        skip("no visible device suits it");
    }
    let fails = |device: &&Device| {
        eprintln!("--- on {device}");
        let run = || unless_lacking(device, body(&Queue::on(device)?));
        let outcome = catch_unwind(AssertUnwindSafe(run));
        !matches!(outcome.map(|result| result.map_err(|error| eprintln!("{error:?}"))), Ok(Ok(())))
    };
    let failed: Vec<_> = chosen.into_iter().filter(fails).map(Device::to_string).collect();
    assert!(failed.is_empty(), "failed on {}", failed.join(", "));
}

/// Whether the device keeps the denormals of each float type that it has.
pub fn keeps_denormals(device: &Device) -> bool {
    let info = device.info();
    info.f32_denormals && (info.f64_denormals || !info.f64)
}

/// Whether `error` refuses an optional ability, which `device` does say that it lacks.
pub fn is_lack(device: &Device, error: &Error) -> bool {
    let (info, text) = (device.info(), error.to_string());
    let abilities = [
        (info.f64, "`f64`, which the device lacks"),
        (info.atomics_64, "64-bit atomics, which the device lacks"),
        (info.shared_allocations, "no shared or host allocations"),
    ];
    error.kind() == ErrorKind::Unsupported
        && abilities.iter().any(|(has, refusal)| !has && text.contains(refusal))
}

/// Lets a test go on after a part that the device [lacks](is_lack) an ability for, and says so.
pub fn unless_lacking(device: &Device, part: Outcome) -> Outcome {
    match part {
        Err(error) if is_lack(device, &error) => {
            skip(&format!("a part on {}: {error}", device.filter_string()));
            Ok(())
        }
        other => other,
    }
}

/// Tells that the current test, or a part of it, did not run.
pub fn skip(reason: &str) {
    say(&format!("skipped: {}: {reason}", test_name()));
}

/// As [`skip`], unless `SYCLONE_EXPECT_TOOLS` is set, which makes a missing tool a failure.
pub fn skip_without(tool: &str) {
    assert!(std::env::var_os("SYCLONE_EXPECT_TOOLS").is_none(), "{tool} is not installed");
    skip(&format!("{tool} is not installed"));
}

/// Writes past the harness, which hides what a passing test prints.
fn say(line: &str) {
    if child_role().is_none() {
        std::io::stderr().write_all(format!("{line}\n").as_bytes()).unwrap();
    }
}

fn test_name() -> String {
    std::thread::current().name().unwrap_or_default().to_owned()
}

/// In a process that [`child`] started, the role that it was given.
pub fn child_role() -> Option<String> {
    std::env::var("SYCLONE_TEST_ROLE").ok()
}

/// A process that runs only the current test, for tests of exits and of the environment.
pub fn child(role: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", &test_name(), "--nocapture", "--include-ignored"]);
    command.env("SYCLONE_TEST_ROLE", role).env_remove("SYCLONE_EXPECT_DEVICES");
    command
}

/// As [`child`], where `Queue::new` picks the device of `queue`.
pub fn child_on(queue: &Queue, role: &str) -> Command {
    let mut command = child(role);
    command.env("SYCLONE_DEVICE", queue.device().filter_string());
    command
}

/// Runs a process to its end. One that hangs is killed, and fails the test.
pub fn run(command: &mut Command) -> Output {
    let process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut process = process.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let collect = |mut pipe: Box<dyn std::io::Read + Send>| {
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            pipe.read_to_end(&mut bytes).map(|_| bytes).unwrap()
        })
    };
    let stdout = collect(Box::new(process.stdout.take().unwrap()));
    let stderr = collect(Box::new(process.stderr.take().unwrap()));
    let start = Instant::now();
    let status = loop {
        match process.try_wait().unwrap() {
            Some(status) => break status,
            None if start.elapsed() > Duration::from_secs(900) => {
                process.kill().and_then(|()| process.wait()).unwrap();
                panic!("{command:?} hangs");
            }
            None => std::thread::sleep(Duration::from_millis(2)),
        }
    };
    Output { status, stdout: stdout.join().unwrap(), stderr: stderr.join().unwrap() }
}

/// Runs a process that must succeed, and returns its standard output and error.
pub fn succeed(command: &mut Command) -> (String, String) {
    let Output { status, stdout, stderr } = run(command);
    let [stdout, stderr] = [stdout, stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
    assert!(status.success(), "{command:?} ended with {status}:\n{stdout}\n{stderr}");
    (stdout, stderr)
}

/// Runs the calling test again, with Level Zero's test driver in that profile. Only that run gets a queue.
pub fn queue_of_profile(profile: &str) -> Option<Queue> {
    if child_role().is_some() {
        let device = devices().iter().find(|it| it.backend() == Backend::LevelZero);
        return Some(Queue::on(device.unwrap()).unwrap());
    }
    if std::env::var_os("ZE_ENABLE_ALT_DRIVERS").is_none() {
        skip("it needs `tools/with-test-driver level_zero`");
        return None;
    }
    let mut child = child(profile);
    child.env("SYCLONE_TEST_ZE_PROFILE", profile).env("ONEAPI_DEVICE_SELECTOR", "level_zero:*");
    succeed(&mut child);
    None
}
