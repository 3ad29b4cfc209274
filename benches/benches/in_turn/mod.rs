//! Times two sides in turn. The ratio is the median of the rounds' ratios.

use std::time::Instant;

const ROUNDS: usize = 31;

pub type Outcome<T = ()> = Result<T, syclone::Error>;

fn microseconds(work: &mut dyn FnMut() -> Outcome) -> Outcome<f64> {
    let start = Instant::now();
    work().map(|()| 1e6 * start.elapsed().as_secs_f64())
}

/// Times are divided by `units`. The first round compiles kernels, and does not count.
pub fn compare(
    name: &str,
    units: [usize; 2],
    [ours, theirs]: [&mut dyn FnMut() -> Outcome; 2],
) -> Outcome {
    let round =
        |_| Ok([microseconds(ours)? / units[0] as f64, microseconds(theirs)? / units[1] as f64]);
    let rounds = (0..=ROUNDS).map(round).collect::<Outcome<Vec<_>>>()?;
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
