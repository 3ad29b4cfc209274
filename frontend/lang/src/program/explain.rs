//! Turns what a launch reported into text.

use syclone_ir::{Axis, Failure, Team};
use syclone_syntax::Sink;

use super::Program;
use crate::lower::Callers;
use crate::lower::print::CAPACITY;
use crate::range::describe_position;

/// The kind of error that a failed check is for users.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// `KernelPanic`.
    Panic,
    /// `KernelMisuse`.
    Misuse,
}

/// What a launch printed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Printed {
    /// For standard output.
    pub out: String,
    /// For standard error.
    pub err: String,
}

impl Printed {
    /// Says that output was cut short, if it was.
    pub fn note_dropped(&mut self, title: &str, messages: u64) {
        if messages > 0 {
            self.err += &format!(
                "syclone: kernel `{title}` printed too much: {messages} more messages were dropped\n"
            );
        }
    }
}

/// The text of a panic, which is the same on every device. `item` is row-major.
pub fn describe_panic(title: &str, location: &str, item: &[u64], message: &str) -> String {
    let item = if item.is_empty() {
        String::new()
    } else {
        format!(", in work-item {}", describe_position(item))
    };
    format!("kernel `{title}` panicked at {location}{item}: {message}")
}

impl Program {
    /// The title of the kernel that failed, among those that are fused.
    pub fn title_at(&self, failure: &Failure) -> &str {
        let report = self.tables.reports.get(failure.site.0 as usize);
        report.map_or(self.title(), |report| &self.tables.titles[report.kernel])
    }

    /// The kind and whole text of a failure of any of its steps.
    pub fn explain(&self, failure: &Failure) -> (FailureKind, String) {
        let title = self.title_at(failure);
        let Some(report) = self.tables.reports.get(failure.site.0 as usize) else {
            let group: Vec<_> = Axis::row_major(self.dimensions.into())
                .map(|axis| failure.values[axis as usize])
                .collect();
            let (team, items, what) = match failure.site {
                Failure::DIVERGENT_BARRIER => (Team::WorkGroup, "", "a barrier"),
                _ => (Team::SubGroup, "a sub-group of ", "a collective"),
            };
            let places = self.tables.collectives.iter().filter(|(other, _)| *other == team);
            let places = Vec::from_iter(places.map(|(_, place)| place.as_str())).join(", ");
            let group = describe_position(&group);
            let text = format!(
                "in kernel `{title}`, only part of {items}work-group {group} reached {what}, at one of: {places}"
            );
            return (FailureKind::Misuse, text);
        };
        let (item, values) = failure.values.split_at(report.item_words);
        let message = report.message.text(&values[..report.words]);
        let callers = Callers::describe([&report.callers].into_iter());
        (FailureKind::Panic, describe_panic(title, &report.location, item, &message) + &callers)
    }

    /// The lines that follow a native body's panic at `location`, which does not tell how it got there.
    pub fn describe_callers(&self, location: &str) -> String {
        let reports = self.tables.reports.iter().filter(|report| report.location == location);
        Callers::describe(reports.map(|report| &report.callers))
    }

    /// The location and the row-major work-item of a failed check. A divergent barrier has neither.
    pub fn locate<'a>(&'a self, failure: &'a Failure) -> Option<(&'a str, &'a [u64])> {
        let report = self.tables.reports.get(failure.site.0 as usize)?;
        Some((&report.location, &failure.values[..report.item_words]))
    }

    /// Decodes the memory that [`StepArgument::Printed`](super::StepArgument::Printed) names.
    pub fn printed(&self, bytes: &[u8]) -> Printed {
        let mut words = bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
        let counts = words.next().unwrap_or(0);
        let words: Vec<_> = words.take(CAPACITY.min(counts as u32 as usize)).collect();
        let (mut rest, mut printed) = (&words[..], Printed::default());
        while let Some(number) = rest.split_off_first()
            && let Some(report) = self.tables.reports.get(number.wrapping_sub(1) as usize)
            && let Some(values) = rest.split_off(..report.words)
        {
            let text = if report.sink == Sink::Out { &mut printed.out } else { &mut printed.err };
            *text += &report.message.text(values);
        }
        printed.note_dropped(self.title(), counts >> 32);
        printed
    }
}
