//! Times two sides in turn. The ratio is the median of the rounds' ratios.

use std::time::Instant;

const ROUNDS: usize = 31;

pub type Outcome<T = ()> = Result<T, syclone::Error>;

/// The microseconds that `work` takes, and its result.
pub fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let result = work();
    (1e6 * start.elapsed().as_secs_f64(), result)
}

pub fn microseconds<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<f64> {
    let (time, outcome) = timed(work);
    outcome.map(|_| time)
}

/// `round` gives our time and theirs. The first round compiles kernels, and does not count.
pub fn compare(name: &str, mut round: impl FnMut() -> Outcome<[f64; 2]>) -> Outcome {
    let rounds = (0..=ROUNDS).map(|_| round()).collect::<Outcome<Vec<_>>>()?;
    let quartiles = |figure: fn(&[f64; 2]) -> f64| {
        let mut figures: Vec<_> = rounds[1..].iter().map(figure).collect();
        figures.sort_by(f64::total_cmp);
        [1, 2, 3].map(|quarter| figures[ROUNDS * quarter / 4])
    };
    let (ours, theirs) = (quartiles(|times| times[0])[1], quartiles(|times| times[1])[1]);
    let [low, ratio, high] = quartiles(|times| times[0] / times[1]);
    println!("{ours:>10.2} {theirs:>10.2} {ratio:>6.2}  {low:.2} to {high:.2}  {name}");
    Ok(())
}

pub fn print_heading(queue: &syclone::Queue) {
    println!("{}", queue.device().name());
    println!("      ours     theirs  ratio  quartiles     microseconds of");
}
