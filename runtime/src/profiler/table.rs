//! Totals by device and name.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use super::{Activity, Kind};

/// Further names of one device share a row. Only a program that makes names as it runs has so many.
const MOST_ROWS: usize = 4096;

#[derive(Default)]
pub(super) struct Table(BTreeMap<String, BTreeMap<(Kind, String), Row>>);

#[derive(Default)]
struct Row {
    calls: u64,
    total: Duration,
    build: Duration,
    bytes: u64,
}

impl Table {
    pub fn add(
        &mut self,
        owner: &str,
        Activity { kind, name, bytes }: &Activity,
        length: Duration,
    ) {
        let rows = self.0.entry(owner.into()).or_default();
        let mut key = (if *kind == Kind::Build { Kind::Kernel } else { *kind }, name.clone());
        if rows.len() >= MOST_ROWS && !rows.contains_key(&key) {
            key.1 = "(others)".into();
        }
        let row = rows.entry(key).or_default();
        if *kind == Kind::Build {
            row.build += length;
        } else {
            (row.calls, row.total) = (row.calls + 1, row.total + length);
            row.bytes = row.bytes.saturating_add(*bytes);
        }
    }
}

/// Users' text on one line, with nothing that a terminal would act on.
fn printable(name: &str) -> String {
    name.chars()
        .map(|c| if c.is_control() { c.escape_debug().collect() } else { String::from(c) })
        .collect()
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = |f: &mut fmt::Formatter<'_>,
                    [calls, total, mean, build, bytes, name]: [&str; 6]| {
            write!(f, "\n{calls:>9} {total:>9} {mean:>9} {build:>9} {bytes:>13}  {name}")
        };
        let time = |time: Duration| if time.is_zero() { "-".into() } else { format!("{time:.1?}") };
        write!(f, "profile")?;
        for (owner, rows) in &self.0 {
            write!(f, "\n\n{}", printable(owner))?;
            line(f, ["calls", "total", "mean", "build", "bytes", "name"])?;
            let mut rows = Vec::from_iter(rows);
            rows.sort_by_key(|(_, row)| Reverse((row.total, row.build)));
            for ((_, name), Row { calls, total, build, bytes }) in rows {
                let mean = time(total.div_f64((*calls).max(1) as f64));
                let bytes = if *bytes == 0 { "-".into() } else { bytes.to_string() };
                line(
                    f,
                    [
                        &calls.to_string(),
                        &time(*total),
                        &mean,
                        &time(*build),
                        &bytes,
                        &printable(name),
                    ],
                )?;
            }
        }
        Ok(())
    }
}
