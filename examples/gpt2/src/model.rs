//! GPT-2 on a device, one token at a time.

use half::f16;
use syclone::prelude::*;

use crate::weights::{Layer, Sizes, Weights};

pub type Matrix = Buffer<f16, 2>;
type Done = Result<(), syclone::Error>;

#[device]
fn gelu(x: f32) -> f32 {
    let scale = std::f32::consts::FRAC_2_PI.sqrt();
    0.5 * x * (1.0 + (scale * (x + 0.044715 * x * x * x)).tanh())
}

#[device]
fn softmax(scores: &mut [f32]) {
    let greatest = scores.iter().copied().fold(f32::MIN, f32::max);
    scores.iter_mut().for_each(|score| *score = (*score - greatest).exp());
    let total: f32 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= total);
}

#[device]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// One output of a linear layer. Neighbouring work-items read neighbouring weights.
#[device]
fn weighted(inputs: &[f32], weight: impl Load<f16, 2>, output: usize) -> f32 {
    inputs.iter().enumerate().map(|(at, input)| input * weight[[at, output]].to_f32()).sum()
}

/// A text that is being read.
pub struct Reader<'a> {
    queue: &'a Queue,
    weights: &'a Weights<Matrix>,
    position: usize,
    /// For each block, the query, key and value of each token so far, side by side.
    history: Vec<Buffer<f32, 2>>,
    state: Buffer<f32>,
    normal: Buffer<f32>,
    scores: Buffer<f32, 2>,
    hidden: Buffer<f32>,
}

impl<'a> Reader<'a> {
    pub fn new(queue: &'a Queue, weights: &'a Weights<Matrix>) -> Self {
        let Sizes { width, heads, positions, .. } = weights.sizes;
        Self {
            queue,
            weights,
            position: 0,
            history: weights.blocks.iter().map(|_| Buffer::zeros([positions, 3 * width])).collect(),
            state: Buffer::zeros(width),
            normal: Buffer::zeros(width),
            scores: Buffer::zeros([heads, positions]),
            hidden: Buffer::zeros(4 * width),
        }
    }

    pub fn read(&mut self, token: usize) -> Done {
        let Self { queue, weights, position, ref state, ref normal, ref hidden, .. } = *self;
        let (tokens, positions) = (&weights.tokens, &weights.positions);
        queue.parallel_for(
            state.len(),
            kernel!(|i| state[i] = tokens[[i, token]].to_f32() + positions[[position, i]].to_f32()),
        )?;
        for (block, history) in weights.blocks.iter().zip(&self.history) {
            self.normalise(&block.attention_norm)?;
            let Layer { weight, bias } = &block.query_key_value;
            queue.parallel_for(
                bias.len(),
                kernel!(|i| {
                    history[[position, i]] =
                        weighted(&normal[..], weight, i) + bias[[0, i]].to_f32();
                }),
            )?;
            self.attend(history)?;
            self.add_to_state(normal, &block.attention_out)?;

            self.normalise(&block.feed_norm)?;
            let Layer { weight, bias } = &block.feed_in;
            queue.parallel_for(
                bias.len(),
                kernel!(
                    |i| hidden[i] = gelu(weighted(&normal[..], weight, i) + bias[[0, i]].to_f32())
                ),
            )?;
            self.add_to_state(hidden, &block.feed_out)?;
        }
        self.position += 1;
        Ok(())
    }

    /// How well each token would follow, as the logarithm of its odds.
    pub fn logits(&self) -> Result<Vec<f32>, syclone::Error> {
        self.normalise(&self.weights.last_norm)?;
        let (normal, tokens) = (&self.normal, &self.weights.tokens);
        let mut logits = vec![0.0; self.weights.sizes.vocabulary];
        self.queue.run(logits.len(), kernel!(|i| logits[i] = weighted(&normal[..], tokens, i)))?;
        Ok(logits)
    }

    /// Puts the layer norm of the state in `normal`.
    fn normalise(&self, Layer { weight, bias }: &Layer<Matrix>) -> Done {
        let (state, normal, epsilon) = (&self.state, &self.normal, self.weights.sizes.epsilon);
        let whole = kernel!(|| {
            let mean = state.iter().sum::<f32>() / state.len() as f32;
            let variance =
                state.iter().map(|x| (x - mean) * (x - mean)).sum::<f32>() / state.len() as f32;
            let scale = (variance + epsilon).sqrt().recip();
            for (i, x) in state.iter().enumerate() {
                normal[i] = (x - mean) * scale * weight[[0, i]].to_f32() + bias[[0, i]].to_f32();
            }
        });
        self.queue.single_task(whole).map(drop)
    }

    /// Puts in `normal` the values so far, weighed by how well their keys suit the latest query.
    fn attend(&self, history: &Buffer<f32, 2>) -> Done {
        let (Self { queue, position, scores, normal, .. }, Sizes { width, heads, .. }) =
            (self, self.weights.sizes);
        let (latest, size) = (*position, width / heads);
        queue.parallel_for(
            [heads, latest + 1],
            kernel!(|[head, earlier]| {
                let query = &history.row(latest)[head * size..][..size];
                let key = &history.row(earlier)[width + head * size..][..size];
                scores[[head, earlier]] = dot(query, key) / (size as f32).sqrt();
            }),
        )?;
        queue.parallel_for(heads, kernel!(|head| softmax(&mut scores.row_mut(head)[..=latest])))?;
        let mix = kernel!(|i| {
            normal[i] = (0..=latest)
                .map(|earlier| scores[[i / size, earlier]] * history[[earlier, 2 * width + i]])
                .sum();
        });
        queue.parallel_for(width, mix).map(drop)
    }

    fn add_to_state(&self, inputs: &Buffer<f32>, Layer { weight, bias }: &Layer<Matrix>) -> Done {
        let state = &self.state;
        let add = kernel!(|i| state[i] += weighted(&inputs[..], weight, i) + bias[[0, i]].to_f32());
        self.queue.parallel_for(state.len(), add).map(drop)
    }
}
