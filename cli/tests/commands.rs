//! The `syclone` command, run as a user would.

#[path = "../../tests/support/mod.rs"]
mod support;

use std::process::Command;

use support::{devices, run, succeed};

fn syclone(words: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_syclone"));
    command.args(words).env_remove("SYCLONE_DEVICE");
    command
}

#[test]
fn devices_lists_each_device_and_marks_the_default() {
    let (text, _) =
        succeed(syclone(&["devices"]).env("SYCLONE_DEVICE", devices()[0].filter_string()));
    let (json, _) = succeed(&mut syclone(&["devices", "--json"]));
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    for (at, device) in devices().iter().enumerate() {
        let mark = if at == 0 { "  (default)" } else { "" };
        assert!(
            text.contains(&format!("{}  {}{mark}\n", device.filter_string(), device.name())),
            "{text}"
        );
        assert_eq!(json["devices"][at]["filter"], device.filter_string());
        assert_eq!(json["devices"][at]["default"], at == 0);
        assert_eq!(json["devices"][at]["local_memory"], device.info().local_memory);
    }
}

#[test]
fn devices_says_what_is_missing_and_still_lists_when_the_default_is_wrong() {
    let mut command = syclone(&["devices"]);
    let output = run(command.env("ONEAPI_DEVICE_SELECTOR", "host:*").env("SYCLONE_DEVICE", "cuda"));
    let [text, errors] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(text.contains("host:cpu:0") && !text.contains("(default)"), "{text}");
    assert!(text.contains("cuda        ONEAPI_DEVICE_SELECTOR hides it"), "{text}");
    assert!(errors.contains("SYCLONE_DEVICE"), "{errors}");
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn check_passes_on_every_device() {
    let (text, errors) = succeed(&mut syclone(&["check"]));
    assert!(devices().iter().all(|device| text.contains(&format!("{device} ... ok"))), "{text}");
    assert!(!errors.contains("syclone:") && !errors.contains("panicked"), "{errors}");
    assert_eq!(run(&mut syclone(&["check", "cuda:99"])).status.code(), Some(1));
}

#[test]
fn cache_clear_deletes_only_the_caches_own_files() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("0123.syclone"), [0; 1536]).unwrap();
    std::fs::write(folder.path().join("notes.txt"), "mine").unwrap();
    let cache = |words| succeed(syclone(words).env("SYCLONE_CACHE_DIR", folder.path())).0;
    assert!(cache(&["cache"]).contains("1 entry, 1.5 KiB of at most 256 MiB"));
    assert!(cache(&["cache", "clear"]).contains("deleted 1 entry"));
    assert!(cache(&["cache"]).contains("0 entries"));
    assert!(folder.path().join("notes.txt").exists());
}

#[test]
fn an_unknown_command_shows_the_usage_and_fails() {
    let output = run(&mut syclone(&["devices", "--yaml"]));
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("Usage"));
}
