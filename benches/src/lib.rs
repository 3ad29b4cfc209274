//! The benchmarks' workloads, written as plainly as their SYCL versions, with checks on.
//!
//! `cargo bench` reports their throughput, and the `compare` program their time beside the peers'.

mod problems;
mod suite;
mod workloads;

use std::time::Instant;

use syclone::{Error, Queue};

pub use problems::{mix, normal_cdf, small, unit};
pub use suite::SUITE;
pub use workloads::WORKLOADS;

type Result<T, E = Error> = std::result::Result<T, E>;

/// One benchmark.
pub struct Workload {
    /// Its name.
    pub name: &'static str,
    /// What one run does.
    pub work: Work,
    /// The other programs that have it.
    pub peers: &'static [Peer],
    /// Makes its buffers.
    pub prepare: fn(&Queue) -> Result<Prepared>,
}

/// A program that syclone is compared with.
#[derive(Clone, Copy, PartialEq)]
pub enum Peer {
    /// SYCL, on Intel's runtime for CPUs.
    Dpcpp,
    /// Plain Rust.
    Rayon,
    /// OpenCL's own API.
    OpenCl,
    /// Intel's SPMD compiler.
    Ispc,
    /// numpy, with OpenBLAS.
    Numpy,
}

/// What one run of a [`Workload`] does.
#[derive(Clone, Copy)]
pub enum Work {
    /// Reads and writes this many bytes.
    Bytes(usize),
    /// Computes this many results, or terms of them.
    Elements(usize),
    /// Launches a kernel of one item this often.
    Launches(usize),
    /// Compiles and runs the process's first kernel, which can be timed only once.
    ColdStart,
}

/// How often [`Workload::measure`] runs a workload.
#[derive(Clone, Copy)]
pub enum Sampling {
    /// Warm-ups and samples as in the peers' programs.
    AsPeers,
    /// One run, with its compilation: enough to check the result on a slow device.
    Single,
}

/// A workload with its inputs in place.
pub struct Prepared {
    run: Box<dyn Fn() -> Result<()>>,
    is_right: Box<dyn Fn(usize) -> Result<bool>>,
    digest: Option<Box<dyn Fn() -> Result<f64>>>,
    runs: usize,
}

/// What a program reports of a workload.
pub struct Measurement {
    /// The median, of a run or a launch.
    pub time: f64,
    /// Of the output, if only a peer can judge that.
    pub digest: Option<f64>,
}

impl Prepared {
    /// `submit` starts one run on the queue, and `is_right` judges `data` after a number of runs.
    fn new<T: Clone + 'static>(
        queue: &Queue,
        data: T,
        submit: impl Fn(&Queue, &T) -> Result<()> + 'static,
        is_right: impl Fn(&T, usize) -> Result<bool> + 'static,
    ) -> Result<Self> {
        let (queue, same_data) = (queue.clone(), data.clone());
        Ok(Self {
            run: Box::new(move || submit(&queue, &data).and_then(|()| queue.wait())),
            is_right: Box::new(move |runs| is_right(&same_data, runs)),
            digest: None,
            runs: 0,
        })
    }

    /// Runs once, from the first submission to the end of the wait.
    pub fn run(&mut self) -> Result<()> {
        self.runs += 1;
        (self.run)()
    }

    /// Whether the runs so far have left the right answer.
    pub fn is_right(&self) -> Result<bool> {
        (self.is_right)(self.runs)
    }
}

impl Workload {
    /// Its name in the peers' programs, which have no graphs, and submit the same commands singly.
    pub fn peers_name(&self) -> &'static str {
        self.name.trim_end_matches("_graph")
    }

    /// Whether its time is that of kernels, and not of launching or compiling them.
    pub fn is_kernel(&self) -> bool {
        matches!(self.work, Work::Bytes(_) | Work::Elements(_))
    }

    /// The unit of [`measure`](Self::measure).
    pub fn unit(&self) -> &'static str {
        if matches!(self.work, Work::Launches(_)) { "us" } else { "ms" }
    }

    /// Times it. A wrong answer has no time.
    pub fn measure(&self, queue: &Queue, sampling: Sampling) -> Result<Option<Measurement>> {
        let (warm_ups, samples) = match (sampling, self.work) {
            (Sampling::Single, _) | (_, Work::ColdStart) => (0, 1),
            (Sampling::AsPeers, Work::Launches(_)) => (1, 3),
            (Sampling::AsPeers, Work::Bytes(_) | Work::Elements(_)) => (2, 9),
        };
        let scale =
            if let Work::Launches(launches) = self.work { 1e6 / launches as f64 } else { 1e3 };
        let mut prepared = (self.prepare)(queue)?;
        let mut times = Vec::new();
        for _ in 0..warm_ups + samples {
            let start = Instant::now();
            prepared.run()?;
            times.push(start.elapsed().as_secs_f64() * scale);
        }
        times[warm_ups..].sort_by(f64::total_cmp);
        let digest = prepared.digest.as_ref().map(|digest| digest()).transpose()?;
        Ok(prepared
            .is_right()?
            .then_some(Measurement { time: times[warm_ups + samples / 2], digest }))
    }
}
