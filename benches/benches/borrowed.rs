//! `Queue::run` over a borrowed slice, against rayon's `par_iter_mut`.

mod in_turn;

use in_turn::{Outcome, compare, microseconds, print_heading, timed};
use rayon::prelude::*;
use syclone::prelude::*;

fn main() -> Outcome {
    let queue = Queue::new()?;
    print_heading(&queue);
    for length in [16_000_000, 1000] {
        let (x, a) = (vec![0.5f32; length], 2.0);
        let [mut ours, mut theirs] = [(); 2].map(|()| vec![1.0f32; length]);
        compare(&format!("y += a * x over {length} floats, by `run` and by rayon"), || {
            let by_run = microseconds(|| queue.run(length, kernel!(|i| ours[i] += a * x[i])))?;
            let (by_rayon, ()) =
                timed(|| theirs.par_iter_mut().zip(&x).for_each(|(y, x)| *y += a * x));
            Ok([by_run, by_rayon])
        })?;
        assert!(ours == theirs);
    }
    Ok(())
}
