//! What the launches of this process have cost, for tests that find the function by name.

use parking_lot::Mutex;
use syclone_test_ptx::Counts;

/// The number of launches, and their costs.
static TOTALS: Mutex<Option<(u64, Counts)>> = Mutex::new(None);

pub(crate) fn record(launch: Counts) {
    let mut totals = TOTALS.lock();
    let (launches, counts) = totals.get_or_insert_default();
    *launches += 1;
    counts.include(launch);
}

/// Gives the launches that have ended since the last call, their sectors, their worst bank conflict
/// and their barriers, as [`Counts`] defines those. The driver's own copies and fills do not count.
#[unsafe(no_mangle)]
pub extern "C" fn test_take_counts(to: &mut [u64; 4]) {
    let (launches, counts) = TOTALS.lock().take().unwrap_or_default();
    *to = [launches, counts.sectors, counts.conflict_ways, counts.barriers];
}
