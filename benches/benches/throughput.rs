//! The throughput of each workload on the device that `SYCLONE_DEVICE` selects.

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};
use syclone::{Error, Queue};
use syclone_benches::{Sampling, WORKLOADS, Work};

fn main() -> Result<(), Error> {
    let queue = Queue::new()?;
    println!("device: {} ({})", queue.device().name(), queue.device().filter_string());
    let mut criterion = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    let mut group = criterion.benchmark_group(queue.device().filter_string());
    group.sampling_mode(SamplingMode::Flat);
    for workload in WORKLOADS {
        let (name, mut prepared) = (workload.name, None);
        group.throughput(match workload.work {
            Work::Bytes(bytes) => Throughput::Bytes(bytes as u64),
            Work::Elements(count) | Work::Launches(count) => Throughput::Elements(count as u64),
            Work::ColdStart => {
                let time = workload
                    .measure(&queue, Sampling::Single)?
                    .expect("the first kernel's result is right")
                    .time;
                println!("{name}: {time:.3} {}, once", workload.unit());
                continue;
            }
        });
        group.bench_function(name, |bencher| {
            let prepared =
                prepared.get_or_insert_with(|| (workload.prepare)(&queue).expect("the inputs fit"));
            bencher.iter(|| prepared.run().expect("the workload runs"));
        });
        assert!(prepared.map_or(Ok(true), |prepared| prepared.is_right())?, "{name}: wrong result");
    }
    group.finish();
    criterion.final_summary();
    Ok(())
}
