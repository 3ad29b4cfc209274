//! `syclone check`: a few kernels on each device, with their results compared to the host's.

use std::fmt::Debug;
use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use syclone::ErrorKind;
use syclone::ops::Sum;
use syclone::prelude::*;

use crate::Outcome;

type Trial = fn(&Queue) -> Outcome;

/// The failing kernel is not last, which shows that the queue goes on.
const TRIALS: [(&str, Trial); 4] = [
    ("arithmetic", arithmetic),
    ("bounds checks", bounds_checks),
    ("work-groups", work_groups),
    ("copies", copies),
];

pub fn run(out: &mut impl Write, filter: Option<&str>) -> Outcome {
    let devices = match filter {
        Some(filter) => vec![Device::select(filter)?],
        None => syclone::testing::devices()?,
    };
    let mut failures = 0;
    for device in &devices {
        // Named first, in case a driver takes the process down.
        write!(out, "{device} ... ")?;
        out.flush()?;
        let start = Instant::now();
        match try_device(device) {
            Ok(()) => writeln!(out, "ok, in {:.1?}", start.elapsed())?,
            Err(error) => {
                failures += 1;
                writeln!(out, "FAILED\n    {error}")?;
            }
        }
    }
    match (devices.len(), failures) {
        (0, _) => Err("there is no visible device; `syclone devices` says why".into()),
        (_, 0) => Ok(()),
        (count, _) => Err(format!("{failures} of {count} devices failed").into()),
    }
}

fn try_device(device: &Device) -> Outcome {
    let queue = Queue::on(device)?;
    TRIALS
        .iter()
        .try_for_each(|(name, trial)| trial(&queue).map_err(|e| format!("{name}: {e}").into()))
}

fn compare<T: PartialEq + Debug>(got: Vec<T>, want: impl IntoIterator<Item = T>) -> Outcome {
    let want: Vec<T> = want.into_iter().collect();
    if got.len() != want.len() {
        return Err(format!("there are {} elements, not {}", got.len(), want.len()).into());
    }
    match got.into_iter().zip(want).enumerate().find(|(_, (got, want))| got != want) {
        Some((at, (got, want))) => Err(format!("element {at} is {got:?}, not {want:?}").into()),
        None => Ok(()),
    }
}

fn arithmetic(queue: &Queue) -> Outcome {
    let formula = kernel!(|[r, c]: [usize; 2]| {
        let mixed = (r as u32).wrapping_mul(0x9e37_79b9) >> (c % 7);
        if mixed % 3 == 1 { mixed as f32 * 0.25 } else { 1.5 - c as f32 }
    });
    let grid = Buffer::<f32, 2>::zeros([13, 101]);
    queue.parallel_for(grid.shape(), kernel!(|at| grid[at] = formula.call(at)))?;
    compare(grid.to_vec()?, (0..grid.len()).map(|at| formula.call([at / 101, at % 101])))
}

fn bounds_checks(queue: &Queue) -> Outcome {
    let data = Buffer::<u8>::zeros(4);
    match queue.parallel_for(5, kernel!(|i| data[i] = 1))?.wait() {
        Err(error) if error.kind() == ErrorKind::KernelPanic => Ok(()),
        Err(error) => Err(error.into()),
        Ok(()) => Err("an index out of bounds was not reported".into()),
    }
}

fn work_groups(queue: &Queue) -> Outcome {
    let group = queue.device().info().max_group_size.min(32);
    let items = 5 * group;
    let (reversed, counts) = (Buffer::<u32>::zeros(items), Buffer::<u32>::zeros(2));
    let (count, total) = (counts.slice(0..1)?, counts.slice(1..2)?);
    queue.submit(|cgh| {
        let (count, total) = (count.atomic(cgh), total.reduce(cgh, Sum));
        let scratch = cgh.local::<u32, 1>(group);
        cgh.parallel_for(
            NdRange::new(items, group),
            kernel!(|it| {
                let (i, lane) = (it.global_linear_id(), it.local_linear_id());
                scratch[lane] = i as u32;
                it.barrier();
                reversed[i] = scratch[group - 1 - lane];
                count[0].fetch_add(1, Relaxed);
                total.combine(i as u32);
            }),
        );
    })?;
    let mirror = |i: usize| (i - i % group + group - 1 - i % group) as u32;
    compare(reversed.to_vec()?, (0..items).map(mirror))?;
    compare(counts.to_vec()?, [items as u32, (0..items as u32).sum()])
}

fn copies(queue: &Queue) -> Outcome {
    let (usm, grid) = (Usm::<u16, 2>::device(queue, [2, 2])?, Buffer::from_fn([2, 3], |_| 9));
    let right = grid.slice([0..2, 1..3])?;
    usm.copy_from(&[1, 2, 3, 4])?;
    queue.submit(|cgh| cgh.copy(&usm, right.overwrite(cgh)))?;
    queue.submit(|cgh| cgh.host_task(grid.read_write(cgh), |mut grid| grid[[1, 0]] = 0))?;
    compare(grid.download(queue)?.wait()?, [9, 1, 2, 0, 3, 4])
}
