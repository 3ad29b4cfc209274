//! The example on every device. It compares its own first pass with rayon's.

#[path = "../../../tests/support/mod.rs"]
mod support;

use std::io::BufReader;
use std::process::Command;

fn tracer() -> Command {
    Command::new(env!("CARGO_BIN_EXE_path-tracer"))
}

#[test]
fn the_sky_is_blue_on_every_device() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("picture.png");
    support::on_each_device(|queue| {
        support::succeed(
            tracer()
                .arg(&output)
                .args(["32", "2"])
                .env("SYCLONE_DEVICE", queue.device().filter_string()),
        );
        let mut reader = png::Decoder::new(BufReader::new(std::fs::File::open(&output).unwrap()))
            .read_info()
            .unwrap();
        let mut bytes = vec![0; 32 * 18 * 3];
        reader.next_frame(&mut bytes).unwrap();
        assert!(100 < bytes[0] && bytes[0] < bytes[2], "{:?}", &bytes[..3]);
        Ok(())
    });
}

#[test]
fn a_width_that_is_no_number_gets_the_usage() {
    let output = tracer().args(["picture.png", "wide"]).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).starts_with("usage:"));
}
