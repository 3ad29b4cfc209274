//! Kernels that fill memory with a word.
//!
//! For a pattern of more than one byte, Intel's driver makes an allocation that it keeps until the
//! list is destroyed. A program that fills in a loop would run out of memory.

use std::sync::Arc;

use parking_lot::Mutex;

use super::context::ZeContext;
use super::program::ZeProgram;
use crate::{Error, NoCache, Result};

pub(super) const MAX_WORD_BYTES: usize = 8;

/// The kernels for words of 2, 4 and 8 bytes. Each is built on first use.
#[derive(Default)]
pub(super) struct Fills([Mutex<Option<Arc<ZeProgram>>>; 3]);

impl Fills {
    /// The kernel whose items each store its scalar in one word of its memory.
    pub(super) fn kernel(&self, context: &ZeContext, bytes: usize) -> Result<Arc<ZeProgram>> {
        let mut known = self.0[bytes.ilog2() as usize - 1].lock();
        if let Some(program) = &*known {
            return Ok(Arc::clone(program));
        }
        let bits = 8 * bytes;
        let text = format!(
            "kernel syclone_fill_{bits} range 1 {{
                param pattern: i{bits}; memory to: global align {bytes}
                x: i64 = global_id x; word: i{bits} = param pattern; store to[x * {bytes}], word
            }}"
        );
        let malformed = |error| Error::Build(format!("the fill kernel is malformed: {error}"));
        let program = ZeProgram::build(context, &text.parse().map_err(malformed)?, &NoCache)?;
        Ok(Arc::clone(known.insert(Arc::new(program))))
    }
}
