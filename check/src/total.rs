//! A reduction's result so far.

use std::any::Any;

use syclone_lang::launch::Reduction;

/// How many values are folded one after another.
const RUN: u64 = 32;

/// Folds runs of values pairwise. One running sum of floats would make the oracle the least
/// accurate device.
#[derive(Default)]
pub(crate) struct Total {
    count: u64,
    /// A part for each set bit of the number of whole runs, the oldest first, then the open run.
    parts: Vec<Box<dyn Any>>,
}

impl Total {
    pub(crate) fn add(&mut self, reduction: &Reduction, value: &dyn Any) {
        if self.count.is_multiple_of(RUN) {
            self.parts.push(reduction.start());
        }
        reduction.combine(&mut **self.parts.last_mut().expect("a run is open"), value);
        self.count += 1;
        if self.count.is_multiple_of(RUN) {
            let carries = (self.count / RUN).trailing_zeros() as usize;
            self.merge(reduction, self.parts.len() - carries);
        }
    }

    pub(crate) fn finish(mut self, reduction: &Reduction) {
        self.merge(reduction, 1);
        reduction.finish(&*self.parts.pop().unwrap_or_else(|| reduction.start()));
    }

    /// Folds the newest parts together until `keep` remain.
    fn merge(&mut self, reduction: &Reduction, keep: usize) {
        while self.parts.len() > keep {
            let newer = self.parts.pop().expect("there are more than `keep`");
            reduction.combine(&mut **self.parts.last_mut().expect("`keep` is not zero"), &*newer);
        }
    }
}
