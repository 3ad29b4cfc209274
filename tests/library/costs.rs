//! What the GPU forms cost, as the CUDA test driver counts it. Counts are not timings.
//!
//! The driver has four multiprocessors, so these inputs give each group of a sort the work that 2^24 keys
//! give it on a GPU with 128. `SYCLONE_TEST_COST_BITS` sets another size, and `--nocapture` shows the counts.

use syclone::Backend;
use syclone::algorithms::*;
use syclone::ops::Sum;
use syclone::prelude::*;

use crate::support::{Outcome, child_on, child_role, on_devices, skip, succeed};
use crate::words;

#[derive(Debug)]
struct Costs {
    launches: u64,
    /// The sectors that warps touch, as a multiple of the input's bytes.
    traffic: f64,
    conflict_ways: u64,
    barriers: u64,
}

fn length() -> usize {
    1 << std::env::var("SYCLONE_TEST_COST_BITS").map_or(19, |bits| bits.parse().unwrap())
}

fn keys() -> Buffer<u32> {
    Buffer::from_iter(words(length()).map(|word| word as u32))
}

/// The driver's counts since the last call, unless it is a real one.
fn take_counts() -> Option<[u64; 4]> {
    let mut counts = [0; 4];
    // SAFETY: syclone has loaded this library already, and the test driver's function has this signature.
    unsafe {
        let driver = libloading::Library::new("libcuda.so.1").ok()?;
        driver.get::<extern "C" fn(&mut [u64; 4])>(b"test_take_counts").ok()?(&mut counts);
    }
    Some(counts)
}

/// The costs of a command, whose input has four bytes for each of [`length`].
fn measure(name: &str, event: Result<Event, syclone::Error>) -> Result<Costs, syclone::Error> {
    event?.wait()?;
    let [launches, sectors, conflict_ways, barriers] = take_counts().unwrap();
    let traffic = (32 * sectors) as f64 / (4 * length()) as f64;
    let costs = Costs { launches, traffic, conflict_ways, barriers };
    println!("{name}: {costs:.3?}");
    Ok(costs)
}

/// The counts are those of a whole process, so `body` gets one of its own.
fn on_test_driver(body: impl Fn(&Queue) -> Outcome) {
    if child_role().is_some() {
        return body(&Queue::new().unwrap()).unwrap();
    }
    on_devices(
        |device| device.backend() == Backend::Cuda,
        |queue| {
            match take_counts() {
                Some(_) => print!("{}", succeed(&mut child_on(queue, "count")).0),
                None => skip("only the test driver counts"),
            }
            Ok(())
        },
    );
}

#[test]
fn a_scan_takes_three_launches_and_touches_its_input_three_times() {
    on_test_driver(|queue| {
        let data = Buffer::from_vec(vec![1u32; length()]);
        let costs = measure("inclusive_scan", inclusive_scan(queue, &data, &data, Sum))?;
        assert!(costs.launches <= 3 && (3.0..=3.3).contains(&costs.traffic), "{costs:?}");
        assert!(costs.conflict_ways <= 2, "{costs:?}");
        assert!(data.to_vec()?.into_iter().eq(1..=length() as u32));
        Ok(())
    });
}

#[test]
fn a_sort_of_words_takes_twelve_launches_and_under_sixteen_times_their_bytes() {
    on_test_driver(|queue| {
        let keys = keys();
        let costs = measure("sort", sort(queue, &keys))?;
        assert!(costs.launches <= 12 && (12.0..=16.0).contains(&costs.traffic), "{costs:?}");
        assert!(keys.to_vec()?.is_sorted());
        Ok(())
    });
}

#[test]
fn the_other_algorithms_touch_little_more_than_they_must() {
    on_test_driver(|queue| {
        let (keys, output, counts) = (keys(), Buffer::zeros(length()), Buffer::<u32>::zeros(256));
        let reduced = measure("reduce", reduce(queue, &keys, &counts.slice(..1)?, Sum))?;
        let kept = compact(queue, &keys, &output, &Buffer::zeros(1), kernel!(|v| v % 2 == 0));
        let kept = measure("compact", kept)?;
        let counted =
            measure("histogram", histogram(queue, &keys, &counts, kernel!(|v| v as usize % 256)))?;
        let [wide, tall] = [[256, length() / 256], [length() / 256, 256]]
            .map(|shape| Buffer::from_fn(shape, |[_, _]| 0u32));
        let turned = measure("transpose", transpose(queue, &wide, &tall))?;
        assert_eq!(turned.conflict_ways, 1);
        for (costs, launches, traffic) in [
            (reduced, 2, 1.0..1.05),
            (kept, 3, 2.5..2.9),
            (counted, 2, 1.0..1.05),
            (turned, 1, 2.0..2.05),
        ] {
            assert!(costs.launches <= launches && traffic.contains(&costs.traffic), "{costs:?}");
        }
        Ok(())
    });
}

/// Runs each collective and a reduction over arrays, in one group, and gives the reduction's barriers.
fn check_collectives<T: Int, const N: usize>(queue: &Queue) -> Result<u64, syclone::Error> {
    let add = kernel!(|a: [T; N], b: [T; N]| std::array::from_fn(|k| a[k] + b[k]));
    let (op, data) = (Reduce::new([T::ZERO; N], add), Buffer::from_vec(vec![[T::ONE; N]; 256]));
    let total = Buffer::zeros(1);
    let name = std::any::type_name::<[T; N]>();
    let reduction = measure(name, reduce(queue, &data, &total, &op))?;
    let each = kernel!(|it: NdItem<1>| {
        let (group, at) = (it.group(), it.global_linear_id());
        let before = group.exclusive_scan(data[at], &op);
        data[at] = group.reduce(group.broadcast(before, 2), &op);
    });
    let collectives = measure(name, queue.parallel_for(NdRange::new(256, 256), each))?;
    assert_eq!((total.to_vec()?[0][0], data.to_vec()?[9][N - 1]), (T::cast(256), T::cast(512)));
    for costs in [&reduction, &collectives] {
        assert!((1..=2).contains(&costs.conflict_ways), "{name}: {costs:?}");
    }
    Ok(reduction.barriers)
}

#[test]
fn no_collective_has_a_bank_conflict_of_over_two_ways() {
    on_test_driver(|queue| {
        // One in each of the reduction's launches.
        assert_eq!(check_collectives::<u32, 1>(queue)?, 2);
        assert_eq!(check_collectives::<u16, 8>(queue)?, 2);
        assert_eq!(check_collectives::<u64, 4>(queue)?, 2);
        assert_eq!(check_collectives::<u32, 32>(queue)?, 2);
        // It is too large for shuffles, and goes through a tree in local memory.
        assert!(check_collectives::<u32, 48>(queue)? > 4);
        Ok(())
    });
}
