//! The results, as a Markdown table and as a chart.

use std::fmt::{self, Display};

use syclone_benches::Workload;

/// One workload against one peer.
pub struct Row {
    workload: &'static Workload,
    peer: &'static str,
    ours: f64,
    theirs: f64,
    /// Of our time over the peer's in the same round.
    quartiles: [f64; 3],
}

fn quartiles(mut samples: Vec<f64>) -> [f64; 3] {
    samples.sort_by(f64::total_cmp);
    [0.25, 0.5, 0.75].map(|share| {
        let position = share * (samples.len() - 1) as f64;
        let (below, above) =
            (samples[position.floor() as usize], samples[position.ceil() as usize]);
        below + (above - below) * position.fract()
    })
}

impl Row {
    pub fn new(
        workload: &'static Workload,
        peer: &'static str,
        ours: &[f64],
        theirs: &[f64],
    ) -> Self {
        let ratios = ours.iter().zip(theirs).map(|(ours, theirs)| ours / theirs).collect();
        let [ours, theirs] = [ours, theirs].map(|times| quartiles(times.to_vec())[1]);
        Self { workload, peer, ours, theirs, quartiles: quartiles(ratios) }
    }
}

impl Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { workload, peer, ours, theirs, quartiles: [low, median, high] } = self;
        let (name, unit, digits) =
            (workload.name, workload.unit(), if *median < 0.1 { 3 } else { 2 });
        write!(f, "| {name:16} | {peer:9} | {ours:7.2} {unit} | {theirs:7.2} {unit} ")?;
        write!(f, "| {median:5.digits$} | {low:5.digits$} to {high:5.digits$} |")
    }
}

pub fn print_heading() {
    println!("| Workload         | Peer      |    syclone |       Peer | Ratio |      Quartiles |");
    println!("|------------------|-----------|-----------:|-----------:|------:|---------------:|");
}

pub fn print_mean(rows: &[Row]) {
    // The fused chains would count one kernel three times, and DPC++'s slow shuffles would flatter the mean.
    let is_counted = |row: &&Row| {
        row.workload.is_kernel()
            && !matches!(row.workload.name, "chain5_fused" | "chain5_graph" | "shuffles")
    };
    let counted = rows.iter().filter(|row| row.peer == "DPC++").filter(is_counted);
    let logarithms: Vec<_> = counted.map(|row| row.quartiles[1].ln()).collect();
    if let count @ 2.. = logarithms.len() {
        let mean = (logarithms.iter().sum::<f64>() / count as f64).exp();
        println!("\nGeometric mean of {count} kernels' ratios to DPC++: {mean:.2}");
    }
}

/// Bars that start from a ratio of one, on a logarithmic axis.
pub fn chart(rows: &[Row]) -> String {
    const TICKS: [f64; 6] = [0.01, 0.03, 0.1, 0.3, 1.0, 3.0];
    let x = |ratio: f64| 430.0 + 55.0 * ratio.clamp(0.006, 8.0).ln();
    let bottom = 34 + 14 * rows.len();
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 620 {}' font-family='sans-serif' font-size='11'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <text x='8' y='18' font-size='13'>syclone's time over the peer's (left is faster)</text>\n",
        bottom + 22
    );
    for tick in TICKS {
        let (x, stroke) = (x(tick), if tick == 1.0 { "black" } else { "#ddd" });
        svg += &format!("<path d='M{x:.0} 28V{bottom}' stroke='{stroke}'/>");
        svg +=
            &format!("<text x='{x:.0}' y='{}' text-anchor='middle'>{tick}</text>\n", bottom + 14);
    }
    for (position, row) in rows.iter().enumerate() {
        let (y, [low, median, high], one) = (38 + 14 * position, row.quartiles.map(x), x(1.0));
        let colour = if row.peer == "DPC++" { "#2b6cb0" } else { "#dd6b20" };
        if position == 0 || rows[position - 1].workload.name != row.workload.name {
            svg += &format!("<text x='8' y='{}'>{}</text>", y + 4, row.workload.name);
        }
        svg +=
            &format!("<path d='M{one:.0} {y}H{median:.0}' stroke='{colour}' stroke-width='10'/>");
        svg += &format!("<path d='M{low:.0} {y}H{high:.0}' stroke='black'/>");
        svg += &format!(
            "<text x='{:.0}' y='{}' fill='{colour}'>{}</text>\n",
            high.max(one) + 6.0,
            y + 4,
            row.peer
        );
    }
    svg + "</svg>\n"
}

#[cfg(test)]
mod tests {
    use syclone_benches::WORKLOADS;

    use super::Row;

    #[test]
    fn ratios_pair_the_times_of_one_round() {
        let row = Row::new(&WORKLOADS[0], "peer", &[1.0, 8.0, 9.0], &[4.0, 2.0, 18.0]);
        assert_eq!((row.ours, row.theirs, row.quartiles), (8.0, 4.0, [0.375, 0.5, 2.25]));
    }
}
