//! The devices under test, and safe shorthands for the contract.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, LazyLock, Mutex};

use syclone_backends::{
    Allocation, Argument, Backend, BinaryCache, Context, Device, DeviceInfo, Fault, KeptCache,
    Launch, Memory, MemoryKind, NoCache, Operation, Place, Program, Report, Result, Rows, Stream,
    Ticket,
};
use syclone_ir::{Geometry, Kernel};

type Opened = (Backend, Arc<dyn Device>, Option<Arc<dyn Context>>);

/// OpenCL's contexts stay open, since PoCL starts its compiler again after its last one goes.
static DEVICES: LazyLock<Vec<Opened>> = LazyLock::new(|| {
    let wanted = std::env::var("SYCLONE_TEST_BACKENDS").ok();
    let mut opened = Vec::new();
    for backend in
        [Backend::Host, Backend::OpenCl, Backend::LevelZero, Backend::Cuda, Backend::Vulkan]
    {
        if wanted.as_ref().is_some_and(|list| !list.split(',').any(|name| name == backend.name())) {
            continue;
        }
        for device in backend.discover(&NoCache).unwrap_or_else(|error| vec![Err(error)]) {
            match device {
                Ok(device) => {
                    say(format_args!("testing {backend}: {}", device.info().name));
                    say_what_is_skipped(device.info());
                    let context =
                        (backend == Backend::OpenCl).then(|| device.clone().open().unwrap());
                    opened.push((backend, device, context));
                }
                Err(error) => say(format_args!("skipped {backend}: {error}")),
            }
        }
        let found = opened.iter().any(|(other, ..)| *other == backend);
        assert!(
            found || wanted.is_none(),
            "SYCLONE_TEST_BACKENDS names {backend}, which has no device"
        );
    }
    opened
});

fn say_what_is_skipped(info: &DeviceInfo) {
    let abilities = [
        (info.f64, "`f64`"),
        (info.atomics_64, "64-bit atomics"),
        (info.shared_allocations, "shared or host memory"),
    ];
    for (_, ability) in abilities.into_iter().filter(|&(has, _)| !has) {
        say(format_args!("skipped on {}: the parts that need {ability}", info.name));
    }
}

/// Prints past the test harness's capture.
pub fn say(text: std::fmt::Arguments<'_>) {
    std::io::stderr().write_all(format!("{text}\n").as_bytes()).unwrap();
}

/// Runs `test` on each device, with a stream of its own.
pub fn each_device(mut test: impl FnMut(&Rig)) {
    for (backend, device, context) in DEVICES.iter() {
        println!("on {backend}: {} ({})", device.info().name, device.info().driver);
        let context = &context.clone().unwrap_or_else(|| device.clone().open().unwrap());
        let stream = context.stream(false).unwrap();
        test(&Rig { backend: *backend, info: device.info(), device, context, stream });
    }
}

type Entries = HashMap<Vec<Vec<u8>>, Vec<u8>>;

/// Binaries in memory, and how many were stored.
#[derive(Clone, Default)]
pub struct Cache(Arc<Mutex<(Entries, usize)>>);

impl Cache {
    /// Another cache, which starts with the same binaries.
    #[allow(dead_code, reason = "only the tests of drivers use it")]
    pub fn fork(&self) -> Self {
        Self(Arc::new(Mutex::new(self.0.lock().unwrap().clone())))
    }

    pub fn stores(&self) -> usize {
        self.0.lock().unwrap().1
    }

    pub fn damage(&self) {
        self.0.lock().unwrap().0.values_mut().for_each(|binary| *binary = vec![0x5a; 999]);
    }
}

impl BinaryCache for Cache {
    fn load(&self, key: &[&[u8]]) -> Option<Vec<u8>> {
        self.0.lock().unwrap().0.get(&Vec::from_iter(key.iter().map(|part| part.to_vec()))).cloned()
    }

    fn store(&self, key: &[&[u8]], binary: &mut dyn FnMut() -> Option<Vec<u8>>) {
        if let Some(binary) = binary() {
            let (entries, stores) = &mut *self.0.lock().unwrap();
            entries.insert(key.iter().map(|part| part.to_vec()).collect(), binary);
            *stores += 1;
        }
    }

    fn keep(&self) -> KeptCache {
        Box::new(self.clone())
    }
}

pub struct Rig<'a> {
    pub backend: Backend,
    pub info: &'a DeviceInfo,
    pub device: &'a Arc<dyn Device>,
    pub context: &'a Arc<dyn Context>,
    pub stream: Arc<dyn Stream>,
}

pub fn kernel(text: &str) -> Kernel {
    let kernel: Kernel = text.parse().unwrap();
    kernel.verify().unwrap();
    kernel
}

pub fn range(global: [u64; 3]) -> Geometry {
    Geometry { global, local: None }
}

pub fn groups(global: [u64; 3], local: [u64; 3]) -> Geometry {
    Geometry { global, local: Some(local) }
}

pub fn whole(memory: &Arc<dyn Memory>) -> Argument<'_> {
    Argument::Global { memory: &**memory, offset: 0 }
}

pub fn bytes_of(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

impl Rig<'_> {
    pub fn kinds(&self) -> &'static [MemoryKind] {
        match self.info.shared_allocations {
            true => &[MemoryKind::Device, MemoryKind::Shared, MemoryKind::Host],
            false => &[MemoryKind::Device],
        }
    }

    #[allow(dead_code, reason = "the tests of drivers do not use it")]
    pub fn keeps_denormals(&self, float: syclone_ir::Type) -> bool {
        if float == syclone_ir::Type::F32 {
            self.info.f32_denormals
        } else {
            self.info.f64_denormals
        }
    }

    pub fn build(&self, text: &str) -> Arc<dyn Program> {
        self.context.build(&kernel(text), &NoCache).unwrap()
    }

    /// Each test keeps what its operations name in bounds, and alive until it has waited.
    pub fn enqueue(&self, operation: Operation<'_>) -> Result<Ticket> {
        // SAFETY: as above.
        unsafe { self.stream.enqueue(operation) }
    }

    /// Waits, and takes the reports so far.
    pub fn finish(&self, ticket: Ticket) -> Vec<Report> {
        let mut reports = Vec::new();
        self.stream.wait(ticket);
        assert!(self.stream.poll(&mut reports) >= ticket);
        reports
    }

    /// Runs an operation that should succeed.
    pub fn run(&self, operation: Operation<'_>) {
        let reports = self.finish(self.enqueue(operation).unwrap());
        assert!(reports.iter().all(|report| report.fault.is_none()), "{reports:?}");
    }

    pub fn memory(&self, kind: MemoryKind, contents: &[u8]) -> Arc<dyn Memory> {
        let memory =
            self.context.allocate(Allocation { kind, bytes: contents.len(), align: 16 }).unwrap();
        let (from, to) = (Place::at(contents.as_ptr(), 0), Place::at(&*memory, 0));
        self.run(Operation::Upload { from, to, shape: Rows::contiguous(contents.len()) });
        memory
    }

    pub fn words(&self, contents: &[u64]) -> Arc<dyn Memory> {
        self.memory(MemoryKind::Device, &bytes_of(contents))
    }

    pub fn read(&self, memory: &Arc<dyn Memory>, bytes: usize) -> Vec<u8> {
        let mut contents = vec![0; bytes];
        let (from, to) = (Place::at(&**memory, 0), Place::at(contents.as_mut_ptr(), 0));
        self.run(Operation::Download { from, to, shape: Rows::contiguous(bytes) });
        contents
    }

    pub fn read_words(&self, memory: &Arc<dyn Memory>, count: usize) -> Vec<u64> {
        self.read(memory, 8 * count)
            .as_chunks()
            .0
            .iter()
            .map(|&word| u64::from_le_bytes(word))
            .collect()
    }

    pub fn start(
        &self,
        program: &Arc<dyn Program>,
        geometry: Geometry,
        scalars: &[u64],
        arguments: &[Argument<'_>],
    ) -> Result<Ticket> {
        self.enqueue(Operation::Launch(Launch {
            program: &**program,
            geometry,
            scalars,
            arguments,
            native: None,
        }))
    }

    /// Runs a launch, and gives its fault.
    #[must_use]
    pub fn launch(
        &self,
        program: &Arc<dyn Program>,
        geometry: Geometry,
        scalars: &[u64],
        arguments: &[Argument<'_>],
    ) -> Option<Fault> {
        let ticket = self.start(program, geometry, scalars, arguments).unwrap();
        let mut reports = self.finish(ticket);
        assert!(reports.iter().all(|report| report.ticket == ticket), "{reports:?}");
        reports.pop().and_then(|report| report.fault)
    }
}
