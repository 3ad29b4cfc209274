//! GPT-2 inference, a token at a time, with a row of made-up weights for each output.

use syclone::prelude::*;

use super::{filling, repeat};
use crate::problems::gpt2::{BLOCKS, HEADS, TOKENS, VOCABULARY, WIDTH, embedding, gelu, scale};
use crate::problems::layer::byte;
use crate::{Prepared, Result};

struct Block<T: Element> {
    query_key_value: Buffer<T, 2>,
    attention_out: Buffer<T, 2>,
    feed_in: Buffer<T, 2>,
    feed_out: Buffer<T, 2>,
    /// The query, key and value of each token so far, side by side.
    history: Buffer<f32, 2>,
}

#[device]
fn linear<T: Scalar>(row: &[T], inputs: &[f32]) -> f32 {
    row.iter().zip(inputs).map(|(&w, x)| f32::cast(w) * x).sum::<f32>() * scale(row.len())
}

fn normalise(queue: &Queue, state: &Buffer<f32>, normal: &Buffer<f32>) -> Result<Event> {
    queue.single_task(kernel!(|| {
        let mean = state.iter().sum::<f32>() / WIDTH as f32;
        let variance = state.iter().map(|x| (x - mean) * (x - mean)).sum::<f32>() / WIDTH as f32;
        for i in 0..WIDTH {
            normal[i] = (state[i] - mean) / (variance + 1e-5).sqrt();
        }
    }))
}

fn attend(queue: &Queue, history: &Buffer<f32, 2>, now: usize, out: &Buffer<f32>) -> Result<Event> {
    const SIZE: usize = WIDTH / HEADS;
    let each_head = kernel!(|head| {
        let (start, mut odds) = (head * SIZE, [0.0; TOKENS]);
        for earlier in 0..=now {
            let (query, key) = (&history.row(now)[start..], &history.row(earlier)[WIDTH + start..]);
            let score: f32 = (0..SIZE).map(|k| query[k] * key[k]).sum();
            odds[earlier] = (score / (SIZE as f32).sqrt()).exp();
        }
        let total: f32 = odds.iter().sum();
        for i in start..start + SIZE {
            let mixed = (0..=now).map(|earlier| odds[earlier] * history[[earlier, 2 * WIDTH + i]]);
            out[i] = mixed.sum::<f32>() / total;
        }
    });
    queue.parallel_for(HEADS, each_head)
}

pub fn gpt2<T: Scalar + From<i8>>(queue: &Queue) -> Result<Prepared> {
    let weights = |rows, cols, seed| {
        Buffer::from_fn([rows, cols], |[r, c]| T::from(byte(r * cols + c, seed)))
    };
    let blocks = Vec::from_iter((0..BLOCKS).map(|block| Block {
        query_key_value: weights(3 * WIDTH, WIDTH, 4 * block + 1),
        attention_out: weights(WIDTH, WIDTH, 4 * block + 2),
        feed_in: weights(4 * WIDTH, WIDTH, 4 * block + 3),
        feed_out: weights(WIDTH, 4 * WIDTH, 4 * block + 4),
        history: Buffer::zeros([TOKENS, 3 * WIDTH]),
    }));
    let (words, text) = (weights(VOCABULARY, WIDTH, 0), Buffer::from_fn(TOKENS * WIDTH, embedding));
    let [state, normal, hidden] = [WIDTH, WIDTH, 4 * WIDTH].map(Buffer::<f32>::zeros);
    filling(queue, Buffer::<f32>::zeros(VOCABULARY), move |queue, logits| {
        let add = |w: &Buffer<T, 2>, inputs: &Buffer<f32>| {
            let add = kernel!(fast_math, |i| state[i] += linear(w.row(i), &inputs[..]));
            queue.parallel_for(WIDTH, add)
        };
        repeat(TOKENS, |now| {
            queue.parallel_for(WIDTH, kernel!(|i| state[i] = text[now * WIDTH + i]))?;
            for Block { query_key_value: w, attention_out, feed_in, feed_out, history } in &blocks {
                normalise(queue, &state, &normal)?;
                queue.parallel_for(
                    3 * WIDTH,
                    kernel!(fast_math, |i| history[[now, i]] = linear(w.row(i), &normal[..])),
                )?;
                attend(queue, history, now, &normal)?;
                add(attention_out, &normal)?;
                normalise(queue, &state, &normal)?;
                queue.parallel_for(
                    4 * WIDTH,
                    kernel!(fast_math, |i| hidden[i] = gelu(linear(feed_in.row(i), &normal[..]))),
                )?;
                add(feed_out, &hidden)?;
            }
            normalise(queue, &state, &normal)?;
            let predict = kernel!(fast_math, |i| logits[i] = linear(words.row(i), &normal[..]));
            queue.parallel_for(VOCABULARY, predict)
        })
    })
}
