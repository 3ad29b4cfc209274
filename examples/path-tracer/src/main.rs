//! Renders spheres by tracing paths through a tree of boxes, and checks the first pass against the same
//! source on rayon.
//!
//! ```sh
//! cargo run --release -p path-tracer -- picture.png [WIDTH] [PASSES]
//! ```

mod scene;
mod trace;

use std::error::Error;
use std::fs::File;
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use glam::Vec3;
use indicatif::ProgressIterator;
use rayon::prelude::*;
use syclone::prelude::*;

use trace::Scene;

const MAX_WIDTH: usize = 8192;

fn main() -> ExitCode {
    let arguments = Vec::from_iter(std::env::args_os().skip(1));
    let number = |at: usize, default| {
        arguments.get(at).map_or(Some(default), |it| it.to_str()?.parse().ok())
    };
    let ([output, ..], 1..=3, Some(width @ 2..=MAX_WIDTH), Some(passes @ 1..)) =
        (&arguments[..], arguments.len(), number(1, 640), number(2, 64))
    else {
        eprintln!(
            "usage: path-tracer OUTPUT.png [WIDTH, from 2 to {MAX_WIDTH}] [PASSES, at least 1]"
        );
        return ExitCode::from(2);
    };
    match render(Path::new(output), [width * 9 / 16, width], passes) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("path-tracer: {error}");
            ExitCode::FAILURE
        }
    }
}

fn render(
    output: &Path,
    shape @ [rows, columns]: [usize; 2],
    passes: usize,
) -> Result<(), Box<dyn Error>> {
    let (mut spheres, camera) = (scene::spheres(), scene::camera(shape));
    let nodes = scene::tree(&mut spheres);

    let (scene, start) = (Scene { nodes: &nodes, spheres: &spheres }, Instant::now());
    let on_rayon = (0..rows * columns)
        .into_par_iter()
        .map(|at| scene.sample(&camera, [at / columns, at % columns], 0));
    let (on_rayon, rayon_time): (Vec<Vec3>, _) = (on_rayon.collect(), start.elapsed());

    let (queue, light) = (Queue::new()?, Buffer::<Vec3, 2>::zeros(shape));
    let mut quickest = std::time::Duration::MAX;
    for pass in (0..passes).progress().map(|pass| pass as u64) {
        let start = Instant::now();
        queue.run(
            shape,
            kernel!(|pixel| {
                light[pixel] +=
                    Scene { nodes: &nodes, spheres: &spheres }.sample(&camera, pixel, pass);
            }),
        )?;
        quickest = quickest.min(start.elapsed());
        if pass == 0 {
            check(&queue, &light.to_vec()?, &on_rayon)?;
        }
    }

    let encode = |sum: Vec3| {
        (sum / passes as f32)
            .saturate()
            .powf(1.0 / 2.2)
            .to_array()
            .map(|it| (255.0 * it).round() as u8)
    };
    let bytes = Vec::from_iter(light.to_vec()?.into_iter().flat_map(encode));
    save(output, shape, &bytes)
        .map_err(|error| format!("cannot write {}: {error}", output.display()))?;
    println!("One pass takes {quickest:.1?} on {}, and {rayon_time:.1?} on rayon.", queue.device());
    Ok(())
}

/// A device that rounds a division in its own way sends a few paths elsewhere.
fn check(queue: &Queue, got: &[Vec3], wanted: &[Vec3]) -> Result<(), String> {
    let differing =
        got.iter().zip(wanted).filter(|(got, wanted)| !got.abs_diff_eq(**wanted, 1e-3)).count();
    match differing <= got.len() / 100 {
        true => Ok(()),
        false => Err(format!(
            "{} disagrees with rayon in {differing} of {} pixels",
            queue.device(),
            got.len()
        )),
    }
}

fn save(output: &Path, [rows, columns]: [usize; 2], bytes: &[u8]) -> Result<(), Box<dyn Error>> {
    let mut encoder = png::Encoder::new(File::create(output)?, columns as u32, rows as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(bytes)?;
    Ok(writer.finish()?)
}
