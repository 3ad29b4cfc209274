//! Copies between addresses that the device can reach.
//!
//! Rows with gaps go through a kernel. The driver's own two-dimensional copy has a limit on pitches,
//! and may refuse any that `cuMemAllocPitch` did not choose.

use std::sync::Arc;

use parking_lot::Mutex;
use syclone_ir::{Geometry, Kernel};

use super::context::CudaContext;
use super::memory::CudaMemory;
use super::program::CudaProgram;
use super::work::CudaWork;
use crate::gpu::Extras;
use crate::{Argument, Error, Launch, NoCache, Place, Result, Rows};

/// The kernels that move 1, 2, 4 and 8 bytes at a time. Each is built on first use.
#[derive(Default)]
pub(super) struct StridedCopies([Mutex<Option<Arc<CudaProgram>>>; 4]);

fn kernel(bytes: usize) -> Result<Kernel> {
    let bits = 8 * bytes;
    let text = format!(
        "kernel syclone_copy_rows_{bits} range 3 {{
            param p0: i64; param p1: i64; param p2: i64; param p3: i64
            memory from: global align {bytes}
            memory to: global align {bytes}
            x: i64 = global_id x; y: i64 = global_id y; z: i64 = global_id z
            a: i64 = param p0; a: i64 = mul a, y; b: i64 = param p1; b: i64 = mul b, z
            row: i64 = add a, b; source: i64 = add row, x
            a: i64 = param p2; a: i64 = mul a, y; b: i64 = param p3; b: i64 = mul b, z
            row: i64 = add a, b; target: i64 = add row, x
            word: i{bits} = load from[source * {bytes}]
            store to[target * {bytes}], word
        }}"
    );
    text.parse().map_err(|error| Error::Build(format!("the copy kernel is malformed: {error}")))
}

impl CudaContext {
    /// # Safety
    /// Both blocks are in allocations of this context that outlive `work`, and share no byte.
    pub unsafe fn copy(
        &self,
        work: &mut CudaWork,
        from: Place<usize>,
        to: Place<usize>,
        shape: Rows,
    ) -> Result<()> {
        let (source, target) = (from.base + from.offset, to.base + to.offset);
        if from.is_dense(shape) && to.is_dense(shape) {
            let bytes = shape.bytes * shape.rows * shape.slices;
            // SAFETY: the caller's contract.
            return work.append(|api, stream| unsafe {
                api.cuMemcpyAsync(target as u64, source as u64, bytes, stream)
            });
        }
        let pitches = [from.row_pitch, from.slice_pitch, to.row_pitch, to.slice_pitch];
        let all_sizes = pitches.iter().fold(source | target | shape.bytes | 8, |all, it| all | it);
        let word = 1 << all_sizes.trailing_zeros();
        let program = self.strided_copy(word)?;
        let sides = [source, target].map(|start| CudaMemory::adopted(start, self.pool.clone()));
        let global = [shape.bytes / word, shape.rows, shape.slices].map(|extent| extent as u64);
        let launch = Launch {
            program: &*program,
            geometry: Geometry { global, local: None },
            scalars: &pitches.map(|pitch| (pitch / word) as u64),
            arguments: &sides.each_ref().map(|memory| Argument::Global { memory, offset: 0 }),
            native: None,
        };
        // SAFETY: the kernel touches just the caller's blocks, and the stream's context keeps it.
        unsafe { program.launch(work, &launch, Extras::default()) }
    }

    fn strided_copy(&self, word: usize) -> Result<Arc<CudaProgram>> {
        let mut known = self.strided.0[word.ilog2() as usize].lock();
        if let Some(program) = &*known {
            return Ok(program.clone());
        }
        let program = CudaProgram::build(&self.primary, &kernel(word)?, &NoCache)?;
        Ok(known.insert(Arc::new(program)).clone())
    }
}
