//! Reads a model, and rounds its weights to `f16`.

use std::error::Error;
use std::path::Path;

use half::{bf16, f16};
use safetensors::{Dtype, SafeTensors};

use crate::files::{CONFIG, WEIGHTS};

#[derive(Clone, Copy)]
pub struct Sizes {
    pub width: usize,
    pub heads: usize,
    /// The most tokens in one text.
    pub positions: usize,
    pub vocabulary: usize,
    /// What a layer norm adds to the variance.
    pub epsilon: f32,
}

/// The weights of a layer norm, or with a row for each input those of a linear layer.
pub struct Layer<W> {
    pub weight: W,
    pub bias: W,
}

pub struct Block<W> {
    pub attention_norm: Layer<W>,
    pub query_key_value: Layer<W>,
    pub attention_out: Layer<W>,
    pub feed_norm: Layer<W>,
    pub feed_in: Layer<W>,
    pub feed_out: Layer<W>,
}

/// A model whose tensors are `W`s.
pub struct Weights<W> {
    pub sizes: Sizes,
    /// A column for each token, so that it is also the last linear layer.
    pub tokens: W,
    pub positions: W,
    pub blocks: Vec<Block<W>>,
    pub last_norm: Layer<W>,
}

/// A matrix. A vector has one row.
pub struct Tensor {
    pub shape: [usize; 2],
    pub values: Vec<f16>,
}

/// Reads a model's folder, and makes a `W` of each tensor.
pub fn load<W>(folder: &Path, convert: impl Fn(Tensor) -> W) -> Result<Weights<W>, Box<dyn Error>> {
    let read = |name| {
        let path = folder.join(name);
        std::fs::read(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))
    };
    let config: serde_json::Value =
        serde_json::from_slice(&read(CONFIG)?).map_err(|error| format!("{CONFIG}: {error}"))?;
    let size = |name: &str| {
        let size = config[name].as_u64().filter(|size| (1..1 << 24).contains(size));
        size.map(|size| size as usize)
            .ok_or(format!("{CONFIG} has no usable `{name}`: is this a GPT-2 model?"))
    };
    let (width, heads, vocabulary) = (size("n_embd")?, size("n_head")?, size("vocab_size")?);
    let epsilon = config["layer_norm_epsilon"].as_f64().unwrap_or(1e-5) as f32;
    let sizes = Sizes { width, heads, positions: size("n_positions")?, vocabulary, epsilon };
    if !width.is_multiple_of(heads) {
        return Err(format!("{CONFIG}: `n_head` does not divide `n_embd`").into());
    }

    let bytes = read(WEIGHTS)?;
    let file = SafeTensors::deserialize(&bytes).map_err(|error| format!("{WEIGHTS}: {error}"))?;
    let layer = |name: &str, inputs, outputs| -> Result<_, String> {
        let weight = convert(tensor(&file, &format!("{name}.weight"), [inputs, outputs])?);
        Ok(Layer { weight, bias: convert(tensor(&file, &format!("{name}.bias"), [1, outputs])?) })
    };
    let block = |at| -> Result<_, String> {
        Ok(Block {
            attention_norm: layer(&format!("h.{at}.ln_1"), 1, width)?,
            query_key_value: layer(&format!("h.{at}.attn.c_attn"), width, 3 * width)?,
            attention_out: layer(&format!("h.{at}.attn.c_proj"), width, width)?,
            feed_norm: layer(&format!("h.{at}.ln_2"), 1, width)?,
            feed_in: layer(&format!("h.{at}.mlp.c_fc"), width, 4 * width)?,
            feed_out: layer(&format!("h.{at}.mlp.c_proj"), 4 * width, width)?,
        })
    };
    let by_rows = tensor(&file, "wte.weight", [vocabulary, width])?.values;
    let values = (0..width).flat_map(|at| by_rows[at..].iter().step_by(width).copied()).collect();
    Ok(Weights {
        sizes,
        tokens: convert(Tensor { shape: [width, vocabulary], values }),
        positions: convert(tensor(&file, "wpe.weight", [sizes.positions, width])?),
        blocks: (0..size("n_layer")?).map(block).collect::<Result<_, _>>()?,
        last_norm: layer("ln_f", 1, width)?,
    })
}

fn tensor(file: &SafeTensors<'_>, name: &str, shape: [usize; 2]) -> Result<Tensor, String> {
    // A model that was saved with its head has this prefix.
    let found = file.tensor(name).or_else(|_| file.tensor(&format!("transformer.{name}")));
    let view = found.map_err(|_| format!("{WEIGHTS} has no tensor `{name}`"))?;
    if view.shape() != shape && (shape[0] != 1 || view.shape() != &shape[1..]) {
        return Err(format!(
            "`{name}` has the shape {:?}, but {CONFIG} asks for {shape:?}",
            view.shape()
        ));
    }
    let (pairs, fours) = (view.data().as_chunks().0.iter(), view.data().as_chunks().0.iter());
    let values = match view.dtype() {
        Dtype::F16 => pairs.map(|bytes| f16::from_le_bytes(*bytes)).collect(),
        Dtype::BF16 => {
            pairs.map(|bytes| f16::from_f32(bf16::from_le_bytes(*bytes).to_f32())).collect()
        }
        Dtype::F32 => fours.map(|bytes| f16::from_f32(f32::from_le_bytes(*bytes))).collect(),
        other => {
            return Err(format!("`{name}` holds {other}, and only F32, F16 and BF16 can be read"));
        }
    };
    Ok(Tensor { shape, values })
}
