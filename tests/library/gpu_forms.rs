//! The forms that GPUs get, on `check`, which finds their races, and on `host`, which bears large inputs.

use syclone::algorithms::*;
use syclone::ops::Sum;
use syclone::prelude::*;
use syclone::{Backend, DeviceKind};

use crate::folding::then;
use crate::matrices::{check_product, check_transposition};
use crate::support::{Outcome, child_on, child_role, on_devices, succeed};
use crate::words;

/// The most items in a group, and the KiB of local memory.
type Limits = (usize, usize);

const ROOMY: Limits = (1024, 48);

/// Whole groups; two sub-groups, with little local memory; part of one; and too little memory for tiles.
const GPUS: [Limits; 4] = [ROOMY, (100, 16), (4, 48), (64, 4)];

fn on_gpus(backend: Backend, gpus: &[Limits], body: impl Fn(&Queue) -> Outcome) {
    let on_each = |queue: &Queue| {
        gpus.iter().try_for_each(|&(items, kib)| {
            eprintln!("as a GPU with {items} items and {kib} KiB");
            let mut info = queue.device().info().clone();
            (info.kind, info.compute_units) = (DeviceKind::Gpu, 1);
            (info.max_group_size, info.local_memory) = (items, kib << 10);
            posing_as(info, || body(queue))
        })
    };
    on_devices(|device| device.backend() == backend, on_each);
}

#[test]
fn scans_in_place_keep_the_order_of_their_operands() {
    on_gpus(Backend::Check, &GPUS, |queue| {
        let op = Reduce::new([1, 0], kernel!(|a, b| then(a, b)));
        let maps = Vec::from_iter(words(4001).map(|word| [word as u32 | 1, (word >> 32) as u32]));
        let mut totals = vec![[1, 0]];
        maps.iter().for_each(|&map| totals.push(then(totals[totals.len() - 1], map)));
        let (input, output) = (Buffer::from_vec(maps), Buffer::zeros(4001));
        inclusive_scan(queue, &input, &output, &op)?;
        exclusive_scan(queue, &input, &input, &op)?;
        assert!(output.to_vec()? == totals[1..] && input.to_vec()? == totals[..4001]);
        Ok(())
    });
}

#[test]
fn a_long_scan_of_floats_repeats_and_does_not_drift() {
    // Groups of two need a further level of sums.
    on_gpus(Backend::Host, &[ROOMY, (2, 48)], |queue| {
        let tenths = Buffer::from_vec(vec![0.1f32; 1_000_001]);
        let [first, second] = [(); 2].map(|()| Buffer::zeros(tenths.len()));
        inclusive_scan(queue, &tenths, &first, Sum)?;
        inclusive_scan(queue, &tenths, &second, Sum)?;
        let totals = first.to_vec()?;
        assert!(totals == second.to_vec()?);
        for (count, total) in (1..).zip(totals) {
            let exact = f64::from(count) * f64::from(0.1f32);
            assert!((f64::from(total) - exact).abs() <= 1e-6 * exact, "{total} is not {exact}");
        }
        Ok(())
    });
}

#[test]
fn elements_are_kept_counted_and_summed() {
    on_gpus(Backend::Check, &GPUS, |queue| {
        let values = Vec::from_iter(words(2500).map(|word| word as u16 as u32));
        let (input, output) = (Buffer::from_vec(values.clone()), Buffer::zeros(2500));
        let (count, total) = (Buffer::zeros(1), Buffer::zeros(1));
        for limit in [20_000, u32::MAX] {
            compact(queue, &input, &output, &count, kernel!(|v| v < limit))?;
            let kept = output.slice(..count.to_vec()?[0])?.to_vec()?;
            assert!(kept.iter().eq(values.iter().filter(|&&v| v < limit)));
        }
        for bins in [3, 700] {
            let (counts, mut wanted) = (Buffer::<u32>::zeros(bins), vec![0; bins]);
            histogram(queue, &input, &counts, kernel!(|v| v as usize % bins))?;
            values.iter().for_each(|&v| wanted[v as usize % bins] += 1);
            assert_eq!(counts.to_vec()?, wanted);
        }
        reduce(queue, &input, &total, Sum)?;
        assert_eq!(total.to_vec()?, [values.iter().sum()]);
        Ok(())
    });
}

fn check_pairs<K: SortKey + Ord, V: Element + PartialEq>(
    queue: &Queue,
    length: usize,
    pair: impl Fn(u64) -> (K, V),
) -> Outcome {
    let mut pairs = Vec::from_iter(words(length).map(pair));
    let keys = Buffer::from_iter(pairs.iter().map(|pair| pair.0));
    let values = Buffer::from_iter(pairs.iter().map(|pair| pair.1));
    sort_pairs(queue, &keys, &values)?;
    pairs.sort_by_key(|pair| pair.0);
    assert!(keys.to_vec()?.into_iter().zip(values.to_vec()?).eq(pairs), "{length} pairs");
    Ok(())
}

#[test]
fn a_pass_of_the_sort_is_stable_with_small_values_and_large() {
    on_gpus(Backend::Check, &GPUS, |queue| {
        check_pairs(queue, 4200, |word| (word as i8, (word >> 8) as u32))
    });
    on_gpus(Backend::Check, &[(32, 16)], |queue| {
        check_pairs(queue, 600, |word| (word as u8 | 0xfc, [word; 2]))
    });
}

#[test]
fn runs_of_many_tiles_are_sorted() {
    on_gpus(Backend::Host, &[ROOMY], |queue| {
        check_pairs(queue, 100_003, |word| (word as i64 >> (word % 64), word))
    });
}

#[test]
fn large_elements_are_scanned_kept_and_sorted() {
    on_gpus(Backend::Check, &[(32, 16)], |queue| {
        let rows = Buffer::from_fn(300, |at| [at as u32; 40]);
        let add = kernel!(|a: [u32; 40], b: [u32; 40]| std::array::from_fn(|k| a[k] + b[k]));
        let count = Buffer::zeros(1);
        inclusive_scan(queue, &rows, &rows, Reduce::new([0; 40], add))?;
        compact(queue, &rows, &rows, &count, kernel!(|row: [u32; 40]| row[7] % 2 == 1))?;
        let kept = rows.slice(..count.to_vec()?[0])?;
        sort_by_key(queue, &kept, kernel!(|row: [u32; 40]| !row[0] as u16))?;
        let wanted = (0..300).rev().map(|n| n * (n + 1) / 2).filter(|total| total % 2 == 1);
        assert!(kept.to_vec()?.into_iter().eq(wanted.map(|total| [total; 40])));
        Ok(())
    });
}

#[test]
fn matrices_are_multiplied_and_transposed() {
    on_gpus(Backend::Check, &GPUS[..3], |queue| {
        check_product::<f32>(queue, [9, 19, 67])?;
        check_transposition(queue, [45, 33])
    });
    on_gpus(Backend::Check, &[ROOMY], |queue| check_product::<f32>(queue, [128, 2, 128]));
}

#[test]
fn a_driver_may_allow_a_kernel_fewer_items_than_its_device_has() {
    if child_role().is_some() {
        let queue = Queue::new().unwrap();
        check_pairs(&queue, 5000, |word| (word as u16, word)).unwrap();
        return check_product::<f32>(&queue, [9, 19, 67]).unwrap();
    }
    on_devices(
        |device| device.backend() == Backend::Cuda,
        |queue| {
            succeed(child_on(queue, "limited").env("SYCLONE_TEST_CUDA", "max_threads=48"));
            Ok(())
        },
    );
}
