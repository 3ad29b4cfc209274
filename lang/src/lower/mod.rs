//! Lowers described Rust to IR, by running it on symbolic values.
//!
//! rustc has checked the code already, so lowering is dynamically typed: each [`Value`] knows its
//! own shape. Helpers and closures are inlined as they are called. The IR is naive, and is left to
//! the optimiser.

mod call;
mod choice;
mod closure;
mod control;
mod debug;
mod effects;
mod emit;
mod entry;
mod expr;
mod frame;
mod locate;
mod method;
mod operator;
mod pattern;
mod place;
mod reduction;
mod report;
mod value;

use std::collections::HashMap;
use std::rc::Rc;

use syclone_ir as ir;

pub(crate) use entry::{Lowered, MemoryRole, lower};
pub(crate) use report::{Tables, print};

use crate::kernel::Checks;
use crate::program::CompileError;
use frame::{Frame, Source};
use value::Scalar;

/// The most IR statements in a kernel, with its helpers inlined.
const MAX_STATEMENTS: usize = 500_000;
/// The deepest nesting of branches and loops, with helpers inlined.
const MAX_NESTING: usize = 200;
/// The deepest chain of calls.
const MAX_CALLS: usize = 64;
/// The most bytes of arrays that one work-item holds, temporary copies included.
const MAX_PRIVATE_BYTES: usize = 256 << 10;

/// Why an expression has no value.
enum Stop {
    /// Control never passes it: it returns, breaks or panics.
    Diverged,
    Failed(CompileError),
}

type Flow<T> = Result<T, Stop>;

/// Keeps an error, and turns divergence into `None`.
fn reached<T>(flow: Flow<T>) -> Flow<Option<T>> {
    match flow {
        Ok(value) => Ok(Some(value)),
        Err(Stop::Diverged) => Ok(None),
        Err(failed) => Err(failed),
    }
}

/// The state of one kernel's lowering.
struct Lowering {
    kernel: ir::Kernel,
    /// The statements of the innermost open block.
    block: ir::Block,
    nesting: usize,
    statements: usize,
    private_bytes: usize,
    /// What is known of each IR value.
    constants: Vec<Option<ir::Constant>>,
    /// Whether each label has a break.
    targeted: Vec<bool>,
    /// The elements that iterators have copied in, each with the first label that was made after.
    loans: Vec<(usize, Rc<call::Loan>)>,
    tables: HashMap<std::sync::Arc<[u8]>, ir::MemoryId>,
    /// What each global and local memory is, in order.
    roles: Vec<(ir::MemoryId, MemoryRole)>,
    /// How many captured memories have been bound.
    captured: usize,
    /// The described helpers, by the address of their description.
    sources: HashMap<usize, Rc<Source>>,
    frame: Frame,
    /// What is being inlined: the address of its code, and the function that holds it.
    calls: Vec<(*const syclone_syntax::Closure, Rc<Source>)>,
    /// The user's code that is being lowered. It stays put inside our own library.
    site: (Rc<Source>, syclone_syntax::Position),
    checks: Checks,
    /// The work-item's global id, row-major. Empty outside the user's code.
    item: Vec<Scalar>,
    /// The number of axes of the work-groups, or zero.
    group_axes: usize,
    host: Tables,
    accumulators: Vec<reduction::Accumulator>,
    debug: debug::Recorder,
}

impl Lowering {
    /// Refuses the code at the current site.
    fn refuse<T>(&self, message: impl Into<String>) -> Flow<T> {
        Err(Stop::Failed(CompileError { location: self.location(), message: message.into() }))
    }

    /// For what rustc accepted, so that only a fault of ours or an unforeseen use gets here.
    fn unsupported<T>(&self, what: &str) -> Flow<T> {
        self.refuse(format!("{what} is not supported in kernels"))
    }

    fn location(&self) -> String {
        let (source, at) = &self.site;
        source.function.location(*at)
    }
}
