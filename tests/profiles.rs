//! `SYCLONE_PROFILE` and `SYCLONE_TRACE`.

mod support;

use serde_json::Value;
use syclone::prelude::*;
use syclone::{Backend, ErrorKind};

use crate::support::{Outcome, on_devices, on_each_device};

const NAME: &str = "a \"name\"\n\\ \u{1b}[2J é";

fn work(queue: &Queue) -> Outcome {
    let (data, second) = (Buffer::from_vec(vec![1u32; 1000]), Queue::on(queue.device())?);
    for _ in 0..3 {
        queue.parallel_for(1000, kernel!(name = "a \"name\"\n\\ \u{1b}[2J é", |i| data[i] += 1))?;
    }
    let graph =
        second.record(|queue| queue.parallel_for(1000, kernel!(|i| data[i] *= 2)).map(drop))?;
    assert_eq!(graph.submit()?.profile().unwrap_err().kind(), ErrorKind::InvalidArgument);
    queue.submit(|cgh| cgh.host_task(data.read(cgh), |data| assert_eq!(data[0], 8)))?;
    queue.submit(|cgh| cgh.fill(data.overwrite(cgh), 0))?;
    queue.wait()
}

#[test]
fn the_table_and_the_timeline_have_each_kernel_transfer_build_task_and_wait() {
    if support::child_role().is_some() {
        return work(&Queue::new().unwrap()).unwrap();
    }
    on_each_device(|queue| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a trace.json");
        let mut child = support::child_on(queue, "works");
        let (_, table) =
            support::succeed(child.env("SYCLONE_PROFILE", " True").env("SYCLONE_TRACE", &path));
        let row = |name: &str| {
            let line = table.lines().find(|line| line.contains(name));
            Vec::from_iter(
                line.unwrap_or_else(|| panic!("no `{name}` in {table}")).split_whitespace(),
            )
        };
        let named = row(r#"a "name"\n\ \u{1b}[2J é"#);
        assert!(named[0] == "3" && !named[1..4].contains(&"-"), "{table}");
        assert_eq!(
            [row("::work at profiles.rs:")[0], row("host task at")[0], row("wait for a queue")[0]],
            ["1"; 3]
        );
        let transfers: &[_] = match queue.device().backend() {
            Backend::Host | Backend::Check => &["fill"],
            _ => &["fill", "upload", "download"],
        };
        transfers.iter().for_each(|name| assert_eq!(row(name)[4], "4000", "{table}"));

        let trace: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let events = trace["traceEvents"].as_array().unwrap();
        let of =
            |category: &str| Vec::from_iter(events.iter().filter(|event| event["cat"] == category));
        let track = |event: &Value| {
            let named =
                events.iter().find(|it| it["name"] == "thread_name" && it["tid"] == event["tid"]);
            named.unwrap()["args"]["name"].as_str().unwrap()
        };
        let mut kernels = of("kernel");
        kernels.sort_by_key(|event| track(event));
        assert!(
            kernels.len() == 4 && kernels[..3].iter().all(|event| event["name"] == NAME),
            "{kernels:?}"
        );
        assert!(
            track(kernels[0]).starts_with("queue 1 on")
                && track(kernels[3]).starts_with("queue 2 on")
        );
        let times = |event: &Value| [event["ts"].as_f64().unwrap(), event["dur"].as_f64().unwrap()];
        assert!(
            kernels[..3].is_sorted_by(|a, b| times(a)[0] + times(a)[1] <= times(b)[0] + 1e-3),
            "{kernels:?}"
        );
        assert!(times(of("build")[0])[0] < times(kernels[0])[0]);
        assert!(of("transfer").iter().all(|event| event["args"]["bytes"] == 4000));
        assert!(of("host task").len() == 1 && !of("wait").is_empty());
        Ok(())
    });
}

#[test]
fn a_bad_switch_or_a_file_that_cannot_be_written_is_named() {
    if let Some(words) = support::child_role() {
        let error = Queue::new().unwrap_err();
        return assert!(
            error.kind() == ErrorKind::InvalidArgument && error.to_string().contains(&words),
            "{error}"
        );
    }
    on_devices(
        |device| device.backend() == Backend::Host,
        |queue| {
            let folder = tempfile::tempdir().unwrap();
            let missing = folder.path().join("missing/trace.json");
            let [folder, missing] = [folder.path(), &missing].map(|path| path.to_str().unwrap());
            let full = cfg!(target_os = "linux").then_some("/dev/full");
            for path in [folder, missing].into_iter().chain(full) {
                support::succeed(support::child_on(queue, path).env("SYCLONE_TRACE", path));
            }
            support::succeed(
                support::child_on(queue, "SYCLONE_PROFILE is `2`").env("SYCLONE_PROFILE", "2"),
            );
            Ok(())
        },
    );
}
