//! `Queue::run` over a borrowed slice, against rayon's `par_iter_mut`.

mod in_turn;

use in_turn::{Outcome, compare, print_heading};
use rayon::prelude::*;
use syclone::prelude::*;

fn main() -> Outcome {
    let queue = Queue::new()?;
    print_heading(&queue);
    for length in [16_000_000, 1000] {
        let (x, a) = (vec![0.5f32; length], 2.0);
        let [mut ours, mut theirs] = [(); 2].map(|()| vec![1.0f32; length]);
        compare(
            &format!("y += a * x over {length} floats, by `run` and by rayon"),
            [1; 2],
            [&mut || queue.run(length, kernel!(|i| ours[i] += a * x[i])), &mut || {
                theirs.par_iter_mut().zip(&x).for_each(|(y, x)| *y += a * x);
                Ok(())
            }],
        )?;
        assert!(ours == theirs);
    }
    Ok(())
}
