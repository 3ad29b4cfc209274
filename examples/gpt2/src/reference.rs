//! The same model in plain Rust and `f64`, over a whole text at once.

use crate::weights::{Layer, Tensor, Weights};

fn row(tensor: &Tensor, at: usize) -> impl Iterator<Item = f64> {
    tensor.values[at * tensor.shape[1]..][..tensor.shape[1]].iter().map(|value| value.to_f64())
}

fn add(total: &mut [f64], scale: f64, terms: impl IntoIterator<Item = f64>) {
    total.iter_mut().zip(terms).for_each(|(total, term)| *total += scale * term);
}

fn product(inputs: &[f64], matrix: &Tensor) -> Vec<f64> {
    let mut outputs = vec![0.0; matrix.shape[1]];
    inputs.iter().enumerate().for_each(|(at, &input)| add(&mut outputs, input, row(matrix, at)));
    outputs
}

fn linear(inputs: &[f64], layer: &Layer<Tensor>) -> Vec<f64> {
    product(inputs, &layer.weight)
        .into_iter()
        .zip(row(&layer.bias, 0))
        .map(|(a, b)| a + b)
        .collect()
}

fn normalised(state: &[f64], layer: &Layer<Tensor>, epsilon: f32) -> Vec<f64> {
    let mean_of = |power| state.iter().map(|x| x.powi(power)).sum::<f64>() / state.len() as f64;
    let (mean, weights) = (mean_of(1), row(&layer.weight, 0).zip(row(&layer.bias, 0)));
    let deviation = (mean_of(2) - mean * mean + f64::from(epsilon)).sqrt();
    state
        .iter()
        .zip(weights)
        .map(|(x, (weight, bias))| (x - mean) / deviation * weight + bias)
        .collect()
}

/// What the last of `seen` takes from them all. Each is a query, a key and a value.
fn attention(seen: &[Vec<f64>], width: usize, size: usize) -> Vec<f64> {
    let mut mixed = vec![0.0; width];
    for (start, head) in (0..).step_by(size).zip(mixed.chunks_mut(size)) {
        let query = &seen[seen.len() - 1][start..][..size];
        let score = |own: &Vec<f64>| {
            query.iter().zip(&own[width + start..]).map(|(q, k)| q * k).sum::<f64>()
        };
        let odds = Vec::from_iter(seen.iter().map(|own| (score(own) / (size as f64).sqrt()).exp()));
        let total: f64 = odds.iter().sum();
        for (own, odds) in seen.iter().zip(odds) {
            add(head, odds / total, own[2 * width + start..].iter().copied());
        }
    }
    mixed
}

/// The logits of the token that follows `text`, which is not empty.
pub fn logits(weights: &Weights<Tensor>, text: &[usize]) -> Vec<f64> {
    let (Weights { sizes, tokens, .. }, epsilon) = (weights, weights.sizes.epsilon);
    let embed = |(position, &token): (usize, &usize)| {
        let column = tokens.values[token..].iter().step_by(sizes.vocabulary);
        Vec::from_iter(column.zip(row(&weights.positions, position)).map(|(a, b)| a.to_f64() + b))
    };
    let mut states = Vec::from_iter(text.iter().enumerate().map(embed));
    for block in &weights.blocks {
        let mut seen = Vec::new();
        for state in &mut states {
            seen.push(linear(
                &normalised(state, &block.attention_norm, epsilon),
                &block.query_key_value,
            ));
            add(
                state,
                1.0,
                linear(
                    &attention(&seen, sizes.width, sizes.width / sizes.heads),
                    &block.attention_out,
                ),
            );
            let mut hidden = linear(&normalised(state, &block.feed_norm, epsilon), &block.feed_in);
            for x in &mut hidden {
                *x /= 1.0
                    + (-(8.0 / std::f64::consts::PI).sqrt() * (*x + 0.044715 * x.powi(3))).exp();
            }
            add(state, 1.0, linear(&hidden, &block.feed_out));
        }
    }
    product(&normalised(&states[text.len() - 1], &weights.last_norm, epsilon), tokens)
}
