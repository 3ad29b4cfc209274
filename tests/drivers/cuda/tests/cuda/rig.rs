//! Safe shorthands for the contract, in which every failure is a value.

use std::sync::Arc;

use syclone_backends::{
    Allocation, Argument, Backend, Context, Device, Fault, Launch, Memory, MemoryKind, NoCache,
    Operation, Place, Program, Result, Rows, Stream, Ticket,
};
use syclone_ir::Geometry;

/// Adds each item's linear id to its word, and fails if that id is the scalar.
pub const ADD_IDS: &str = "kernel add_ids range 3 { param bad: i64; memory m: global align 8
    x: i64 = global_id x; y: i64 = global_id y; z: i64 = global_id z
    w: i64 = global_range x; h: i64 = global_range y
    i: i64 = mul z, h; i: i64 = add i, y; i: i64 = mul i, w; i: i64 = add i, x
    b: i64 = param bad; good: bool = ne i, b; check good site 5, i
    old: i64 = load m[i * 8]; new: i64 = add old, i; store m[i * 8], new }";

pub fn devices() -> Result<Vec<Arc<dyn Device>>> {
    Backend::Cuda.discover(&NoCache)?.into_iter().collect()
}

pub fn range(global: [u64; 3]) -> Geometry {
    Geometry { global, local: None }
}

pub fn whole(memory: &Arc<dyn Memory>) -> Argument<'_> {
    Argument::Global { memory: &**memory, offset: 0 }
}

pub struct Rig {
    pub context: Arc<dyn Context>,
    pub stream: Arc<dyn Stream>,
}

impl Rig {
    pub fn open(device: usize, profiling: bool) -> Result<Self> {
        let context = devices()?.remove(device).open()?;
        Ok(Self { stream: context.stream(profiling)?, context })
    }

    pub fn build(&self, text: &str) -> Result<Arc<dyn Program>> {
        self.context.build(&text.parse().unwrap(), &NoCache)
    }

    pub fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<Arc<dyn Memory>> {
        self.context.allocate(Allocation { kind, bytes, align: 8 })
    }

    /// Each test keeps what its operations name alive until it has waited.
    pub fn enqueue(&self, operation: Operation<'_>) -> Result<Ticket> {
        // SAFETY: as above.
        unsafe { self.stream.enqueue(operation) }
    }

    /// Waits, and takes the faults so far.
    pub fn finish(&self, ticket: Ticket) -> Vec<(Ticket, Fault)> {
        let mut reports = Vec::new();
        self.stream.wait(ticket);
        assert!(self.stream.poll(&mut reports) >= ticket);
        reports.into_iter().filter_map(|report| Some((report.ticket, report.fault?))).collect()
    }

    /// Runs an operation to its end. Only the driver's faults are errors.
    pub fn run(&self, operation: Operation<'_>) -> Result<Option<Fault>> {
        match self.finish(self.enqueue(operation)?).pop() {
            Some((_, Fault::Driver(error))) => Err(error),
            other => Ok(other.map(|(_, fault)| fault)),
        }
    }

    pub fn words(&self, contents: &[u64]) -> Result<Arc<dyn Memory>> {
        let memory = self.allocate(MemoryKind::Device, size_of_val(contents))?;
        self.run(upload(contents, &memory)).map(|_| memory)
    }

    pub fn read(&self, memory: &Arc<dyn Memory>, words: usize) -> Result<Vec<u64>> {
        let mut contents = vec![0; words];
        self.run(download(memory, &mut contents)).map(|_| contents)
    }
}

pub fn upload<'a>(from: &[u64], to: &'a Arc<dyn Memory>) -> Operation<'a> {
    let shape = Rows::contiguous(size_of_val(from));
    Operation::Upload { from: Place::at(from.as_ptr().cast(), 0), to: Place::at(&**to, 0), shape }
}

pub fn download<'a>(from: &'a Arc<dyn Memory>, to: &mut [u64]) -> Operation<'a> {
    let (shape, to) = (Rows::contiguous(size_of_val(to)), Place::at(to.as_mut_ptr().cast(), 0));
    Operation::Download { from: Place::at(&**from, 0), to, shape }
}

pub fn launch<'a>(
    program: &'a Arc<dyn Program>,
    geometry: Geometry,
    scalars: &'a [u64],
    arguments: &'a [Argument<'a>],
) -> Operation<'a> {
    Operation::Launch(Launch { program: &**program, geometry, scalars, arguments, native: None })
}
