//! Grows Turing patterns with the Gray-Scott model, and writes them as a picture.
//!
//! `cargo run --release --example reaction_diffusion -- [SIZE] [STEPS] [PICTURE.png]`
//!
//! The feed rate rises from left to right and the kill rate from top to bottom, so one picture
//! passes from holes through mazes to spots.

use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;

use syclone::prelude::*;
use syclone::random::Philox;

/// The concentrations of two chemicals. `v` feeds on `u`.
#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
struct Cell {
    u: f32,
    v: f32,
}

/// A cell one step later. `across` and `down` place it in the picture, from 0 to 1.
#[device]
fn react(here: Cell, around: [Cell; 4], across: f32, down: f32) -> Cell {
    let feed = 0.03 + 0.03 * across;
    let kill = 0.5 * feed.sqrt() - feed - 0.0018 + 0.006 * down;
    let spread_u = around.iter().map(|cell| cell.u).sum::<f32>() - 4.0 * here.u;
    let spread_v = around.iter().map(|cell| cell.v).sum::<f32>() - 4.0 * here.v;
    let eaten = here.u * here.v * here.v;
    Cell {
        u: here.u + 0.2 * spread_u - eaten + feed * (1.0 - here.u),
        // The floor keeps empty regions from decaying into denormals, which CPUs are slow at.
        v: (here.v + 0.1 * spread_v + eaten - (feed + kill) * here.v).max(1e-9),
    }
}

/// A square of cells inside a border that never changes.
struct Dish {
    size: usize,
    cells: Buffer<Cell, 2>,
    spare: Buffer<Cell, 2>,
}

impl Dish {
    fn seeded(queue: &Queue, size: usize) -> Result<Self, syclone::Error> {
        let cells = Buffer::zeros([size.saturating_add(2); 2]);
        queue.parallel_for(
            cells.shape(),
            kernel!(|[r, c]| {
                let is_inside = r > 0 && c > 0 && r <= size && c <= size;
                let mut patch = Philox::new((r / 6) as u64, (c / 6) as u64);
                let is_seed = is_inside && patch.uniform_f32() < 0.15;
                cells[[r, c]] =
                    if is_seed { Cell { u: 0.5, v: 0.25 } } else { Cell { u: 1.0, v: 0.0 } };
            }),
        )?;
        Ok(Self { size, spare: cells.duplicate(queue)?, cells })
    }

    fn step(&mut self, queue: &Queue) -> Result<Event, syclone::Error> {
        let scale = 1.0 / self.size as f32;
        let event = queue.submit(|cgh| {
            let (old, new) = (self.cells.read(cgh), self.spare.write(cgh));
            cgh.parallel_for(
                [self.size, self.size],
                kernel!(|[y, x]| {
                    let (r, c) = (y + 1, x + 1);
                    let around =
                        [old[[r - 1, c]], old[[r + 1, c]], old[[r, c - 1]], old[[r, c + 1]]];
                    new[[r, c]] = react(old[[r, c]], around, x as f32 * scale, y as f32 * scale);
                }),
            );
        });
        std::mem::swap(&mut self.cells, &mut self.spare);
        event
    }

    /// Takes a step, and compares it with the same function called on the host.
    fn checked_step(&mut self, queue: &Queue) -> Result<(), Box<dyn Error>> {
        self.step(queue)?;
        let (old, new) = (self.spare.host_read()?, self.cells.host_read()?);
        let info = queue.device().info();
        let tolerance = if info.exact_f32_division && info.f32_denormals { 0.0 } else { 1e-6 };
        let scale = 1.0 / self.size as f32;
        for (r, c) in (1..=self.size).flat_map(|r| (1..=self.size).map(move |c| (r, c))) {
            let around = [old[[r - 1, c]], old[[r + 1, c]], old[[r, c - 1]], old[[r, c + 1]]];
            let want = react(old[[r, c]], around, (c - 1) as f32 * scale, (r - 1) as f32 * scale);
            let got = new[[r, c]];
            let agrees = (got.u - want.u).abs() <= tolerance && (got.v - want.v).abs() <= tolerance;
            if !agrees {
                return Err(format!("cell [{r}, {c}] is {got:?}, and not {want:?}").into());
            }
        }
        Ok(())
    }

    fn colours(&self, queue: &Queue) -> Result<Vec<[u8; 3]>, syclone::Error> {
        let pixels = Buffer::zeros([self.size; 2]);
        queue.parallel_for(
            pixels.shape(),
            kernel!(|[y, x]| {
                let t = (self.cells[[y + 1, x + 1]].v * 2.8).min(1.0);
                let colour = [0.03 + 0.97 * t * t * t, 0.06 + 0.8 * t, 0.2 + 0.9 * t - 0.6 * t * t];
                pixels[[y, x]] = colour.map(|part| (255.0 * part) as u8);
            }),
        )?;
        pixels.to_vec()
    }
}

fn write_png(path: &str, size: u32, pixels: &[[u8; 3]]) -> Result<(), Box<dyn Error>> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, size, size);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()?.write_image_data(pixels.as_flattened())?;
    Ok(std::fs::write(path, bytes).map_err(|error| format!("cannot write `{path}`: {error}"))?)
}

fn simulate(queue: &Queue, size: u32, steps: u32, path: &str) -> Result<(), Box<dyn Error>> {
    println!("device: {}", queue.device());
    let mut dish = Dish::seeded(queue, size as usize)?;
    // The first step compiles the kernel, so it is left out of the timing.
    dish.checked_step(queue)?;
    let start = Instant::now();
    for _ in 0..steps {
        dish.step(queue)?;
    }
    queue.wait()?;
    let seconds = start.elapsed().as_secs_f64();
    let rate = f64::from(size).powi(2) * f64::from(steps) / seconds / 1e6;
    println!(
        "{steps} steps of {size} × {size} in {seconds:.2} s: {rate:.0} million cells a second"
    );
    dish.checked_step(queue)?;
    write_png(path, size, &dish.colours(queue)?)?;
    println!("wrote {path}");
    Ok(())
}

fn run() -> Result<(), Box<dyn Error>> {
    let count = |position, name: &str, default| match std::env::args().nth(position) {
        Some(text) => (text.parse().ok().filter(|count| *count > 0))
            .ok_or(format!("{name} must be a whole number above 0, not `{text}`")),
        None => Ok(default),
    };
    let (size, steps) = (count(1, "SIZE", 640)?, count(2, "STEPS", 5000)?);
    let path = std::env::args().nth(3).unwrap_or_else(|| "reaction_diffusion.png".into());
    simulate(&Queue::new()?, size, steps, &path)
}

fn main() -> ExitCode {
    let outcome = run().inspect_err(|error| eprintln!("reaction_diffusion: {error}"));
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[test]
fn every_device_agrees_with_the_host_and_draws_a_picture() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("dish.png");
    for device in syclone::testing::devices().unwrap() {
        simulate(&Queue::on(&device).unwrap(), 37, 5, path.to_str().unwrap()).unwrap();
        let file = std::io::Cursor::new(std::fs::read(&path).unwrap());
        assert_eq!(png::Decoder::new(file).read_info().unwrap().info().size(), (37, 37));
    }
}
