//! GPT-2 inference, a token at a time, with a row of made-up weights for each output.

use rayon::prelude::*;

use crate::problems::digest;
use crate::problems::gpt2::{BLOCKS, HEADS, TOKENS, VOCABULARY, WIDTH, embedding, gelu, scale};
use crate::problems::layer::byte;
use crate::suite::dot_in_any_order;
use crate::{filled, median_ms};

/// Has `put` take each row's product with `inputs` to its output.
fn linear<T: Copy + Into<f32> + Sync>(
    (weights, inputs): (&[T], &[f32]),
    outputs: &mut [f32],
    put: impl Fn(&mut f32, f32) + Sync,
) {
    let rows = outputs.par_iter_mut().zip(weights.par_chunks(inputs.len()));
    rows.for_each(|(output, row)| put(output, dot_in_any_order(row, inputs) * scale(row.len())));
}

fn normalise(state: &[f32], normal: &mut [f32]) {
    let mean = state.iter().sum::<f32>() / WIDTH as f32;
    let variance = state.iter().map(|x| (x - mean) * (x - mean)).sum::<f32>() / WIDTH as f32;
    normal.iter_mut().zip(state).for_each(|(y, x)| *y = (x - mean) / (variance + 1e-5).sqrt());
}

/// `history` has the query, key and value of each token so far, side by side.
fn attend(history: &[[f32; 3 * WIDTH]], out: &mut [f32]) {
    const SIZE: usize = WIDTH / HEADS;
    for (start, out) in (0..).step_by(SIZE).zip(out.chunks_mut(SIZE)) {
        let (query, mut odds) = (&history[history.len() - 1][start..][..SIZE], [0.0; TOKENS]);
        for (odds, earlier) in odds.iter_mut().zip(history) {
            let score = dot_in_any_order(query, &earlier[WIDTH + start..]);
            *odds = (score / (SIZE as f32).sqrt()).exp();
        }
        let total: f32 = odds.iter().sum();
        for (i, out) in (2 * WIDTH + start..).zip(out) {
            let mixed = odds.iter().zip(history).map(|(odds, earlier)| odds * earlier[i]);
            *out = mixed.sum::<f32>() / total;
        }
    }
}

pub fn gpt2<T: Copy + From<i8> + Into<f32> + Sync>() -> (f64, f64) {
    let weights = |rows, seed| filled(rows * WIDTH, |i| T::from(byte(i, seed)));
    let mut blocks = Vec::from_iter((0..BLOCKS).map(|block| {
        let layers = [(3, 1), (1, 2), (4, 3), (4, 4)];
        (layers.map(|(size, nth)| weights(size * WIDTH, 4 * block + nth)), [[0.0; _]; TOKENS])
    }));
    let (words, text) = (weights(VOCABULARY, 0), filled(TOKENS * WIDTH, embedding));
    let [mut state, mut normal, mut hidden, mut logits] =
        [WIDTH, WIDTH, 4 * WIDTH, VOCABULARY].map(|len| vec![0.0; len]);
    let (set, add) = (|y: &mut f32, x| *y = x, |y: &mut f32, x| *y += x);
    let ms = median_ms(|| {
        for (now, token) in text.chunks(WIDTH).enumerate() {
            state.copy_from_slice(token);
            for ([query_key_value, attention_out, feed_in, feed_out], history) in &mut blocks {
                normalise(&state, &mut normal);
                linear((query_key_value, &normal), &mut history[now], set);
                attend(&history[..=now], &mut normal);
                linear((attention_out, &normal), &mut state, add);
                normalise(&state, &mut normal);
                linear((feed_in, &normal), &mut hidden, |y, x| *y = gelu(x));
                linear((feed_out, &hidden), &mut state, add);
            }
            normalise(&state, &mut normal);
            linear((&words, &normal), &mut logits, set);
        }
    });
    (ms, digest(logits))
}
