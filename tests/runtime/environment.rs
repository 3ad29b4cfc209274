//! Filters, and the variables that choose devices and show what the runtime does.

use syclone::ErrorKind::{InvalidFilter, NoDevice};
use syclone::interop::Bundle;
use syclone::prelude::*;
use syclone::{Backend, DeviceKind};

use crate::support::{self, devices, on_each_device};
use crate::tools::assert_error;

#[test]
fn each_filter_string_selects_its_device() {
    for device in devices() {
        let filter = device.filter_string();
        assert_eq!(&Device::select(&filter).unwrap(), device);
        assert_eq!(
            &Device::select(&format!(" cuda:99, {} ", filter.to_uppercase())).unwrap(),
            device
        );
    }
    let all = Device::all().unwrap();
    let cpus = all.iter().filter(|device| device.info().kind == DeviceKind::Cpu);
    for (index, device) in cpus.enumerate() {
        assert_eq!(&Device::select(&format!("cpu:{index}")).unwrap(), device);
    }
    assert_error(Device::select(&all.len().to_string()), NoDevice, &[]);
}

#[test]
fn bad_filters_name_their_token() {
    let huge = "1".repeat(30);
    for (filter, token) in
        [("xcuda:0", "`xcuda`"), ("cuda:-1", "`-1`"), (":::", "`:::`"), (&huge, &huge)]
    {
        assert_error(Device::select(filter), InvalidFilter, &[token]);
    }
    let listed: Vec<_> = Device::all().unwrap().iter().map(Device::filter_string).collect();
    let words: Vec<_> = listed.iter().map(String::as_str).chain(["`cuda:99`"]).collect();
    assert_error(Device::select("cuda:99"), NoDevice, &words);
}

#[test]
fn a_vulkan_device_is_the_default_only_if_it_is_a_full_discrete_gpu() {
    if support::child_role().is_some() {
        let [default, gpu] =
            ["", "gpu"].map(|filter| Device::select(filter).map(|it| it.backend()).ok());
        return println!("got {default:?} {gpu:?}");
    }
    if std::env::var_os("SYCLONE_TEST_VK_LAYER").is_none() {
        return support::skip("it needs `tools/with-test-driver vulkan`");
    }
    for (profile, selector, want) in [
        ("discrete", "vulkan:*;host:*", "Some(Vulkan) Some(Vulkan)"),
        ("discrete", "*:cpu", "Some(Host) None"),
        ("integrated", "vulkan:*;host:*", "Some(Host) Some(Vulkan)"),
        ("apple", "vulkan:gpu;host:*", "Some(Host) Some(Vulkan)"),
        ("apple", "vulkan:*", "Some(Vulkan) Some(Vulkan)"),
        ("", "vulkan:*;host:*", "Some(Host) None"),
    ] {
        let mut child = support::child("reports");
        child.env("SYCLONE_TEST_VK_PROFILE", profile).env("ONEAPI_DEVICE_SELECTOR", selector);
        let (output, _) = support::succeed(&mut child);
        assert!(output.contains(&format!("got {want}")), "{profile} with {selector}: {output}");
    }
}

#[test]
fn the_variables_pick_the_default_and_limit_what_is_visible() {
    if support::child_role().is_some() {
        let default = Queue::new().map(|queue| queue.device().backend().to_string());
        let sees_host =
            Device::all().is_ok_and(|all| all.iter().any(|d| d.backend() == Backend::Host));
        return println!("got {:?} {sees_host}", default.map_err(|error| error.kind()));
    }
    for (device, selector, want) in [
        (" HOST ", "", r#"Ok("host") true"#),
        ("", "native_cpu:*", r#"Ok("host") true"#),
        ("check", "host:*", r#"Ok("check") true"#),
        ("check,host", "host:*", r#"Ok("host") true"#),
        ("host:1", "", "Err(NoDevice) true"),
        ("hots", "", "Err(InvalidFilter) true"),
        ("host", "!host:*", "Err(NoDevice) false"),
        ("", "hip:*", "Err(NoDevice) false"),
        ("", "gpu", "Err(InvalidFilter) false"),
        ("", "*:*.*", "Err(NoDevice) false"),
        ("", "host:*,*.*", r#"Ok("host") true"#),
        ("hip:gpu:0,host", "", r#"Ok("host") true"#),
        ("HIP", "", "Err(NoDevice) true"),
    ] {
        let mut child = support::child("reports");
        child.env("SYCLONE_DEVICE", device).env("ONEAPI_DEVICE_SELECTOR", selector);
        let (output, _) = support::succeed(&mut child);
        assert!(output.contains(&format!("got {want}")), "{device:?} with {selector:?}: {output}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_filter_that_names_one_back_end_loads_no_other_driver() {
    if support::child_role().is_some() {
        Queue::new().unwrap();
        assert_error(Device::select("host:7"), NoDevice, &["host:cpu:0"]);
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        return assert!(!["libOpenCL", "libcuda", "libze_"].iter().any(|name| maps.contains(name)));
    }
    for variables in [["host", ""], ["", "host:*"]] {
        let names = ["SYCLONE_DEVICE", "ONEAPI_DEVICE_SELECTOR"];
        support::succeed(support::child("loads").envs(names.into_iter().zip(variables)));
    }
}

#[test]
fn threads_that_enumerate_first_thing_get_equal_lists() {
    if support::child_role().is_none() {
        let (output, _) = support::succeed(&mut support::child("enumerates"));
        return assert!(output.contains(&format!("{:?}", Device::all().unwrap())), "{output}");
    }
    let threads: Vec<_> = (0..16).map(|_| std::thread::spawn(|| Device::all().unwrap())).collect();
    let lists: Vec<_> = threads.into_iter().map(|thread| thread.join().unwrap()).collect();
    assert!(lists.iter().all(|list| list == &lists[0]));
    println!("{:?}", lists[0]);
}

#[test]
fn a_hostile_kernel_name_stays_text_in_dumps_and_logs() {
    if support::child_role().is_some() {
        let (queue, data, value) = (Queue::new().unwrap(), Buffer::<u32, 2>::zeros([2, 3]), 4242);
        let fill = kernel!(name = "../a \"b\"\n/c; */ é", |at| data[at] = value);
        let bundle = Bundle::build(&queue, |cgh| cgh.parallel_for([2, 3], fill.clone())).unwrap();
        queue.parallel_for([2, 3], fill).unwrap();
        assert_eq!(data.to_vec().unwrap(), [4242; 6]);
        return println!("symbol {} ", bundle.symbol());
    }
    on_each_device(|queue| {
        let parent = tempfile::tempdir().unwrap();
        let (folder, mut child) = (parent.path().join("dumps"), support::child("dumps"));
        child.env("SYCLONE_DEVICE", queue.device().filter_string());
        let (output, log) =
            support::succeed(child.env("SYCLONE_DUMP", &folder).env("SYCLONE_LOG", "debug"));
        let symbol = output.split("symbol ").nth(1).unwrap().split(' ').next().unwrap();
        assert!(
            symbol.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'),
            "{symbol}"
        );
        for extension in ["ir", "spv", "vk.spv", "ptx"] {
            let code = std::fs::read(folder.join(format!("{symbol}.{extension}"))).unwrap();
            assert!(String::from_utf8_lossy(&code).contains(symbol));
        }
        let folders = [&folder, &folder.join("variants"), parent.path()];
        assert_eq!(folders.map(|path| path.read_dir().unwrap().count()), [5, 1, 1]);
        let launch = log.lines().find(|line| line.starts_with("syclone: launch")).unwrap();
        assert!(
            [symbol, "over [2, 3]", "4242"].iter().all(|word| launch.contains(word)),
            "{launch}"
        );
        assert_eq!(log.matches("syclone: build").count(), 1, "{log}");
        // The back ends write to the same log.
        let compiles_itself = queue.device().backend() == syclone::Backend::Host
            && !queue.device().name().contains("native bodies");
        assert_eq!(log.contains(&format!("bytes of code for {symbol}")), compiles_itself, "{log}");
        Ok(())
    });
}
