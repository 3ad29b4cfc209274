//! Finds the edges in a PNG or JPEG: a blur, a Sobel filter, and histogram equalisation.
//!
//! ```sh
//! cargo run --release -p image-pipeline -- photo.jpg edges.png
//! ```
//!
//! The result is grey. It keeps the input's transparency and bit depth.

mod pipeline;
mod reference;

use std::error::Error;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};
use syclone::prelude::*;

fn main() -> ExitCode {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [input, output] = &paths[..] else {
        eprintln!("usage: image-pipeline INPUT.png|INPUT.jpg OUTPUT.png");
        return ExitCode::from(2);
    };
    match run(input, output) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("image-pipeline: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(input: &Path, output: &Path) -> Result<(), Box<dyn Error>> {
    if output
        .canonicalize()
        .is_ok_and(|output| input.canonicalize().is_ok_and(|path| path == output))
    {
        return Err(format!("the output would replace the input, {}", input.display()).into());
    }
    let image = load(input).map_err(|error| format!("cannot read {}: {error}", input.display()))?;
    let shape = [image.height() as usize, image.width() as usize];
    let mut pixels = image.to_luma_alpha16();
    let grey: Vec<u16> = pixels.pixels().map(|pixel| pixel[0]).collect();

    let queue = Queue::new()?;
    let start = Instant::now();
    let edges = pipeline::run(&queue, &Buffer::from_shape_vec(shape, grey.clone())?)?.to_vec()?;
    let time = start.elapsed();
    if edges != reference::run(shape, &grey) {
        return Err(format!("{} disagrees with the plain Rust version", queue.device()).into());
    }

    pixels.pixels_mut().zip(edges).for_each(|(pixel, edge)| pixel[0] = edge);
    let (result, colour) = (DynamicImage::from(pixels), image.color());
    let result: DynamicImage =
        match (colour.bytes_per_pixel() > colour.channel_count(), colour.has_alpha()) {
            (true, true) => result,
            (true, false) => result.into_luma16().into(),
            (false, true) => result.into_luma_alpha8().into(),
            (false, false) => result.into_luma8().into(),
        };
    let saved = result.save_with_format(output, ImageFormat::Png);
    saved.map_err(|error| format!("cannot write {}: {error}", output.display()))?;
    let [height, width] = shape;
    println!("{}: {width} x {height} pixels, checked", output.display());
    println!("{time:.1?} on {}, compilation included", queue.device());
    Ok(())
}

/// Goes by the file's contents, not its name, and turns a camera's picture upright.
fn load(path: &Path) -> Result<DynamicImage, Box<dyn Error>> {
    let bytes = std::fs::read(path)?;
    let reader = ImageReader::new(Cursor::new(&bytes)).with_guessed_format()?;
    match reader.format() {
        // The decoder would make up the missing part.
        Some(ImageFormat::Jpeg) if is_cut_short(&bytes) => {
            return Err("the JPEG is cut short".into());
        }
        Some(ImageFormat::Jpeg | ImageFormat::Png) => {}
        _ => return Err("it is neither a PNG nor a JPEG".into()),
    }
    let mut decoder = reader.into_decoder()?;
    // A damaged header can claim any size.
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok(image)
}

/// Whether a JPEG lacks its end marker. The headers are skipped, as a thumbnail in them has its own.
fn is_cut_short(jpeg: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];
    let mut rest = &jpeg[2..];
    while let [0xff, marker, high, low, ..] = *rest
        && marker != START_OF_SCAN
    {
        // A marker may follow any number of 0xff bytes.
        let length =
            if marker == 0xff { 1 } else { 2 + usize::from(u16::from_be_bytes([high, low])) };
        rest = rest.get(length..).unwrap_or_default();
    }
    !rest.windows(2).any(|pair| pair == END_OF_IMAGE)
}
