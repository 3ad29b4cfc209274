//! Continues a text with GPT-2, always taking the likeliest token. It first checks the device against plain
//! Rust on the start of the text.
//!
//! ```sh
//! cargo run --release -p gpt2 -- "The quickest way to" [TOKENS] [MODEL]
//! ```
//!
//! `MODEL` is a folder that has `config.json` and `model.safetensors`, or a name on huggingface.co, which
//! `curl` downloads to the user's cache. The default is distilbert/distilgpt2, of 350 MB.

mod files;
mod model;
mod reference;
mod weights;

use std::error::Error;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use syclone::prelude::*;

use model::{Matrix, Reader};
use weights::Weights;

const END_OF_TEXT: usize = 50256;
/// How many tokens the plain Rust version reads.
const CHECKED: usize = 3;

fn main() -> ExitCode {
    let arguments: Option<Vec<String>> =
        std::env::args_os().skip(1).map(|it| it.into_string().ok()).collect();
    let arguments = arguments.unwrap_or_default();
    let count = arguments.get(1).map_or(Ok(40), |count| count.parse());
    let ([prompt, ..], 1..=3, Ok(count)) = (&arguments[..], arguments.len(), count) else {
        eprintln!("usage: gpt2 TEXT [TOKENS] [FOLDER | OWNER/NAME]");
        return ExitCode::from(2);
    };
    match run(prompt, count, arguments.get(2).map_or("distilbert/distilgpt2", String::as_str)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("gpt2: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(prompt: &str, count: usize, model: &str) -> Result<(), Box<dyn Error>> {
    let (folder, tokeniser) = (files::folder(model)?, tiktoken_rs::r50k_base()?);
    let mut text =
        Vec::from_iter(tokeniser.encode_ordinary(prompt).into_iter().map(|token| token as usize));
    text.extend(text.is_empty().then_some(END_OF_TEXT));
    let upload = |it: weights::Tensor| {
        Buffer::from_shape_vec(it.shape, it.values).expect("its shape was checked")
    };
    let (queue, weights) = (Queue::new()?, weights::load(&folder, upload)?);
    let (vocabulary, positions) = (weights.sizes.vocabulary, weights.sizes.positions);
    if vocabulary > END_OF_TEXT + 1 || text.iter().any(|&token| token >= vocabulary) {
        return Err(
            format!("this model has {vocabulary} tokens, which are not those of GPT-2").into()
        );
    }
    if text.len().saturating_add(count) > positions {
        return Err(format!(
            "the text has {} tokens, and the model has room for {positions} in all",
            text.len()
        )
        .into());
    }
    check(&queue, &weights, &folder, &text[..text.len().min(CHECKED)])?;

    let (mut reader, mut out, start) =
        (Reader::new(&queue, &weights), std::io::stdout(), Instant::now());
    write!(out, "{prompt}")?;
    text.iter().try_for_each(|&token| reader.read(token))?;
    for _ in 0..count {
        let logits = reader.logits()?;
        let token =
            (0..vocabulary).max_by(|&a, &b| logits[a].total_cmp(&logits[b])).unwrap_or(END_OF_TEXT);
        if token == END_OF_TEXT {
            break;
        }
        // A token can be a part of a character.
        tokeniser
            ._decode_native_and_split(vec![token as u32])
            .try_for_each(|bytes| out.write_all(&bytes))?;
        out.flush()?;
        reader.read(token)?;
        text.push(token);
    }
    writeln!(out)?;
    queue.wait()?;
    eprintln!(
        "{:.1} tokens a second on {}",
        text.len() as f64 / start.elapsed().as_secs_f64(),
        queue.device()
    );
    Ok(())
}

fn check(
    queue: &Queue,
    weights: &Weights<Matrix>,
    folder: &Path,
    text: &[usize],
) -> Result<(), Box<dyn Error>> {
    let mut reader = Reader::new(queue, weights);
    text.iter().try_for_each(|&token| reader.read(token))?;
    let wanted = reference::logits(&weights::load(folder, |tensor| tensor)?, text);
    let agrees =
        |(got, wanted): (f32, f64)| (f64::from(got) - wanted).abs() <= 1e-3 * wanted.abs().max(1.0);
    match reader.logits()?.into_iter().zip(wanted).all(agrees) {
        true => Ok(()),
        false => Err(format!("{} disagrees with the plain Rust version", queue.device()).into()),
    }
}
