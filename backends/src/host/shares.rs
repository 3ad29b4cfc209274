//! Deals out a task's units, so that a thread gets the same part of one launch after another, and finds
//! its data in its own cache.
//!
//! Each thread starts on a *share* of its own. When that is gone, it takes from the end of the longest.

use std::cell::Cell;
use std::ops::Range;

/// A chunk is this fraction of what is left of a share, so that threads end together.
const CHUNKS_IN_SHARE: u64 = 4;
/// More threads than this have shares in common, which keeps the searches short.
const MOST_SHARES: usize = 64;

thread_local! {
    /// The number of the share that this thread had last. Its address names the thread.
    static HOME: Cell<usize> = const { Cell::new(0) };
}

struct Share {
    left: Range<u64>,
    owner: Option<usize>,
}

#[derive(Default)]
pub struct Shares(Vec<Share>);

impl Shares {
    /// Starts on a task, whose chunks are not to be smaller than `grain`.
    pub fn deal(&mut self, units: u64, grain: u64, threads: usize) {
        let count = (units / grain).clamp(1, threads.min(MOST_SHARES) as u64);
        let start = |share: u64| units / count * share + share.min(units % count);
        self.0.clear();
        self.0.extend((0..count).map(|at| Share { left: start(at)..start(at + 1), owner: None }));
    }

    /// The calling thread's next chunk, which is empty only if nothing is left.
    pub fn claim(&mut self, grain: u64) -> Range<u64> {
        let len = |share: &Share| share.left.end - share.left.start;
        let chunk = |share: &Share| (len(share) / CHUNKS_IN_SHARE).max(grain).min(len(share));
        let own = HOME.with(|home| self.settle(home));
        let own = &mut self.0[own];
        if let (start, size @ 1..) = (own.left.start, chunk(own)) {
            own.left.start += size;
            return start..start + size;
        }
        let longest = self.0.iter_mut().max_by_key(|share| len(share)).expect("one was dealt");
        let (end, size) = (longest.left.end, chunk(longest));
        longest.left.end -= size;
        end - size..end
    }

    /// The thread's last share, unless another has taken that and one is still free.
    fn settle(&mut self, home: &Cell<usize>) -> usize {
        let (me, last) = (Some(std::ptr::from_ref(home).addr()), home.get() % self.0.len());
        let mut own = last;
        if self.0[last].owner.is_some()
            && self.0[last].owner != me
            && let Some(free) = self.0.iter().position(|share| share.owner.is_none())
        {
            home.set(free);
            own = free;
        }
        self.0[own].owner = self.0[own].owner.or(me);
        own
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_thread_alone_gets_every_unit_once() {
        for (units, grain, threads) in
            [(1, 1, 8), (7, 1, 3), (1000, 7, 4), (u64::MAX, 1 << 50, 4096)]
        {
            let mut shares = Shares::default();
            shares.deal(units, grain, threads);
            let claims = std::iter::repeat_with(|| shares.claim(grain));
            let mut chunks = Vec::from_iter(claims.take_while(|chunk| !chunk.is_empty()));
            chunks.sort_by_key(|chunk| chunk.start);
            let end = chunks.iter().try_fold(0, |end, it| (it.start == end).then_some(it.end));
            assert_eq!(end, Some(units));
        }
    }

    #[test]
    fn a_thread_that_was_second_keeps_its_share_when_it_is_first() {
        let mut shares = Shares::default();
        shares.deal(80, 1, 2);
        assert_eq!(shares.claim(1), 0..10);
        let second = || {
            let late = shares.claim(1);
            shares.deal(80, 1, 2);
            [late, shares.claim(1)]
        };
        let chunks = std::thread::scope(|scope| scope.spawn(second).join().unwrap());
        assert_eq!((chunks, shares.claim(1)), ([40..50, 40..50], 0..10));
    }
}
