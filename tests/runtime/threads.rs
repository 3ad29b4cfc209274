//! Users' code gets as many threads as it needs to go on, and no more.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
#[cfg(target_os = "linux")]
use std::time::{Duration, Instant};

use syclone::Backend;

use crate::tools::{OnDrop, alone};

#[test]
fn any_number_of_destructors_can_block_at_once() {
    alone(&[Backend::Host], |queue| {
        let meeting = Arc::new(Barrier::new(100));
        let meet = |meeting: Arc<Barrier>| {
            queue.submit(|cgh| cgh.keep_alive(OnDrop(move || _ = meeting.wait())))
        };
        let events = std::iter::repeat_n(meeting, 100).map(meet).collect::<Result<Vec<_>, _>>()?;
        events.iter().try_for_each(|event| event.released().wait())
    });
}

#[test]
#[cfg(target_os = "linux")]
fn tasks_that_compute_share_a_few_threads() {
    static RUNNING: AtomicUsize = AtomicUsize::new(0);
    static PEAK: AtomicUsize = AtomicUsize::new(0);
    alone(&[Backend::Host], |queue| {
        let most = 16.max(std::thread::available_parallelism().unwrap().get());
        let compute = |()| {
            PEAK.fetch_max(RUNNING.fetch_add(1, SeqCst) + 1, SeqCst);
            let start = Instant::now();
            while start.elapsed() < Duration::from_millis(150) {}
            RUNNING.fetch_sub(1, SeqCst);
        };
        (0..4 * most).try_for_each(|_| queue.submit(|cgh| cgh.host_task((), compute)).map(drop))?;
        queue.wait()?;
        assert!(PEAK.load(SeqCst) <= most + most / 2, "{PEAK:?}");
        Ok(())
    });
}

#[test]
fn tasks_that_spin_for_a_later_one_get_it_in_the_end() {
    static ARRIVED: AtomicUsize = AtomicUsize::new(0);
    alone(&[Backend::Host], |queue| {
        let spin = |()| {
            ARRIVED.fetch_add(1, SeqCst);
            while ARRIVED.load(SeqCst) < 18 {
                std::thread::yield_now();
            }
        };
        (0..18).try_for_each(|_| queue.submit(|cgh| cgh.host_task((), spin)).map(drop))?;
        queue.wait()
    });
}
