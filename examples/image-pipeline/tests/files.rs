//! The example on files of every kind, and on every device.

#[path = "../../../tests/support/mod.rs"]
mod support;

use std::path::Path;
use std::process::Command;

use image::{ColorType, DynamicImage, Rgba, RgbaImage};

fn pipeline(input: &Path, output: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_image-pipeline"));
    command.arg(input).arg(output);
    command
}

/// Dark on the left and light on the right, fading downwards.
fn step(width: u32, height: u32) -> DynamicImage {
    let pixel = |x, y| {
        let grey = if x < width / 2 { 20 } else { 220 };
        Rgba([grey, grey, grey, 255 - y as u8])
    };
    RgbaImage::from_fn(width, height, pixel).into()
}

#[test]
fn a_step_becomes_a_line_on_every_device() {
    let folder = tempfile::tempdir().unwrap();
    let [input, output] = ["in.png", "out.png"].map(|name| folder.path().join(name));
    step(37, 11).save(&input).unwrap();
    support::on_each_device(|queue| {
        support::succeed(
            pipeline(&input, &output).env("SYCLONE_DEVICE", queue.device().filter_string()),
        );
        let edges = image::open(&output).unwrap().into_luma_alpha8();
        assert_eq!([0, 18, 36].map(|x| edges.get_pixel(x, 5).0), [[0, 250], [255, 250], [0, 250]]);
        Ok(())
    });
}

#[test]
fn depth_transparency_and_size_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out.png");
    for (name, image, colour) in [
        ("grey.png", DynamicImage::from(step(1, 1).into_luma8()), ColorType::L8),
        ("deep.png", step(3, 101).into_rgb16().into(), ColorType::L16),
        ("deep and clear.png", step(65, 2).into_luma_alpha16().into(), ColorType::La16),
        ("photo.jpg", step(33, 17).into_rgb8().into(), ColorType::L8),
    ] {
        let input = folder.path().join(name);
        image.save(&input).unwrap();
        support::succeed(&mut pipeline(&input, &output));
        let edges = image::open(&output).unwrap();
        assert_eq!(
            (edges.color(), edges.width(), edges.height()),
            (colour, image.width(), image.height())
        );
    }
}

#[test]
fn a_bad_file_is_named_and_nothing_is_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    step(40, 40).save(path("good.png")).unwrap();
    let good = std::fs::read(path("good.png")).unwrap();
    std::fs::write(path("cut.png"), &good[..good.len() / 2]).unwrap();
    step(40, 40).into_rgb8().save(path("whole.jpg")).unwrap();
    let whole = std::fs::read(path("whole.jpg")).unwrap();
    std::fs::write(path("cut.jpg"), &whole[..whole.len() - 20]).unwrap();
    std::fs::write(path("text.jpg"), "not a picture").unwrap();
    for name in ["cut.png", "cut.jpg", "text.jpg", "absent.png", "good.png"] {
        let output = support::run(&mut pipeline(&path(name), &path("good.png")));
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains(name), "{output:?}");
    }
    assert_eq!(std::fs::read(path("good.png")).unwrap(), good);
}
