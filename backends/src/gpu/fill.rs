//! Fills with any pattern, from drivers that take only short ones whose length is a power of two.
//!
//! The first row is seeded, and what is filled is then doubled by copies, so the number of
//! commands is logarithmic in the size.

use super::{Queue, Side, Work};
use crate::{Memory, Place, Result, Rows};

/// About how many bytes of a long pattern's repeats come from the host.
const SEED_BYTES: usize = 16 << 10;

/// The shortest prefix that `pattern` repeats and whose length is a power of two, if there is one.
/// Zeros of any length shrink to one byte.
fn power_of_two_period(pattern: &[u8], longest: usize) -> Option<&[u8]> {
    let lengths = (0..=longest.ilog2()).map(|exponent| 1 << exponent);
    lengths
        .take_while(|&length| pattern.len().is_multiple_of(length))
        .find(|&length| pattern[length..] == pattern[..pattern.len() - length])
        .map(|length| &pattern[..length])
}

/// Appends the commands of a fill. They read `seed`, which must stay as it is until they end.
///
/// # Safety
/// As for [`Stream::enqueue`](crate::Stream::enqueue).
pub(super) unsafe fn fill(
    queue: &mut dyn Queue,
    work: &mut dyn Work,
    seed: &mut Vec<u8>,
    to: Place<&dyn Memory>,
    shape: Rows,
    pattern: &[u8],
) -> Result<()> {
    let start = to.map(Side::Memory);
    let mut filled = match power_of_two_period(pattern, queue.max_pattern()) {
        Some(period) if to.offset.is_multiple_of(period.len()) => {
            // SAFETY: this is the first row of the caller's block.
            unsafe { queue.fill(work, to.base, to.offset, shape.bytes, period)? };
            Rows::contiguous(shape.bytes)
        }
        _ => {
            *seed = pattern.repeat(SEED_BYTES.min(shape.bytes).div_ceil(pattern.len()));
            let from = Place::at(Side::Host(seed.as_mut_ptr()), 0);
            // SAFETY: the pattern divides a row, so the seed fits in the first.
            unsafe { queue.copy(work, from, start, Rows::contiguous(seed.len()))? };
            Rows::contiguous(seed.len())
        }
    };

    type Extent = fn(&mut Rows) -> &mut usize;
    let axes: [(Extent, usize, usize); 3] = [
        (|rows| &mut rows.bytes, shape.bytes, 1),
        (|rows| &mut rows.rows, shape.rows, to.row_pitch),
        (|rows| &mut rows.slices, shape.slices, to.slice_pitch),
    ];
    for (extent, total, pitch) in axes {
        while *extent(&mut filled) < total {
            let done = *extent(&mut filled);
            let mut piece = filled;
            *extent(&mut piece) = done.min(total - done);
            let rest = Place { offset: to.offset + done * pitch, ..start };
            // SAFETY: both pieces lie in the caller's block, on either side of `done`.
            unsafe { queue.copy(work, start, rest, piece)? };
            *extent(&mut filled) += *extent(&mut piece);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::power_of_two_period;

    #[test]
    fn periods_are_the_shortest_that_a_driver_takes() {
        assert_eq!(power_of_two_period(&[0; 12], 128), Some(&[0][..]));
        assert_eq!(power_of_two_period(&[1, 2, 1, 2, 1, 2], 128), Some(&[1, 2][..]));
        assert_eq!(power_of_two_period(&[1, 2, 1], 128), None);
        assert_eq!(power_of_two_period(&[1, 2, 3, 4, 5, 6, 7, 8], 4), None);
    }
}
