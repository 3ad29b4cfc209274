//! A stream of the host device, and child processes that run one test.

use std::process::{Command, Output};
use std::sync::Arc;

use syclone_backends::{
    Allocation, Argument, Backend, Context, Fault, Launch, Memory, MemoryKind, NoCache, Operation,
    Program, Result, Stream, Ticket,
};
use syclone_ir::{Geometry, Kernel};

const CHILD: &str = "SYCLONE_TEST_CHILD";

pub struct Rig {
    pub context: Arc<dyn Context>,
    pub stream: Arc<dyn Stream>,
}

/// Words that the host reads only while no operation runs.
pub struct Words(pub Arc<dyn Memory>, usize);

impl Words {
    pub fn argument(&self) -> Argument<'_> {
        Argument::Global { memory: &*self.0, offset: 0 }
    }

    pub fn read(&self) -> Vec<u64> {
        // SAFETY: the memory holds so many aligned words, and the test has waited.
        unsafe {
            std::slice::from_raw_parts(self.0.host_pointer().unwrap().as_ptr().cast(), self.1)
        }
        .to_vec()
    }
}

pub fn kernel(text: &str) -> Kernel {
    let kernel: Kernel = text.parse().unwrap();
    kernel.verify().unwrap();
    kernel
}

pub fn range(global: [u64; 3]) -> Geometry {
    Geometry { global, local: None }
}

impl Rig {
    pub fn new() -> Self {
        let context = Backend::Host.discover(&NoCache).unwrap().remove(0).unwrap().open().unwrap();
        Self { stream: context.stream(false).unwrap(), context }
    }

    pub fn build(&self, kernel: &Kernel) -> Arc<dyn Program> {
        self.context.build(kernel, &NoCache).unwrap()
    }

    pub fn zeros(&self, count: usize) -> Words {
        Words(
            self.context
                .allocate(Allocation { kind: MemoryKind::Shared, bytes: 8 * count, align: 8 })
                .unwrap(),
            count,
        )
    }

    pub fn start(
        &self,
        program: &dyn Program,
        geometry: Geometry,
        scalars: &[u64],
        arguments: &[Argument<'_>],
    ) -> Result<Ticket> {
        let launch = Launch { program, geometry, scalars, arguments, native: None };
        // SAFETY: each test keeps its accesses in bounds, and its memory alive until it has waited.
        unsafe { self.stream.enqueue(Operation::Launch(launch)) }
    }

    pub fn run(
        &self,
        kernel: &Kernel,
        geometry: Geometry,
        scalars: &[u64],
        arguments: &[Argument<'_>],
    ) -> Option<Fault> {
        let (program, mut reports) = (self.build(kernel), Vec::new());
        self.stream.wait(self.start(&*program, geometry, scalars, arguments).unwrap());
        self.stream.poll(&mut reports);
        reports.pop().and_then(|report| report.fault)
    }
}

pub fn is_child() -> bool {
    std::env::var_os(CHILD).is_some()
}

/// Runs the present test again as a child, under the command `wrapper` if that is not empty.
pub fn child(wrapper: &[&str], variables: &[(&str, &str)]) -> std::io::Result<Output> {
    let program = std::env::current_exe().unwrap();
    let mut words = wrapper.iter().map(std::ffi::OsStr::new).chain([program.as_os_str()]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words).args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]);
    command.env(CHILD, "1").envs(variables.iter().copied()).output()
}

/// Whether this is the child, which is to run the test. The parent runs one for each thread count.
pub fn with_threads(counts: &[&str]) -> bool {
    for count in counts.iter().filter(|_| !is_child()) {
        let output = child(&[], &[("SYCLONE_THREADS", count)]).unwrap();
        assert!(output.status.success(), "with {count} threads: {output:?}");
    }
    is_child()
}
