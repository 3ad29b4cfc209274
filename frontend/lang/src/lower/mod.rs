//! Lowers described Rust to IR, by running it on symbolic values.
//!
//! rustc has checked the code already, so lowering is dynamically typed: each [`Value`] knows its
//! own shape. Helpers and closures are inlined as they are called, or else [shared](sharing).
//! The IR is naive, and is left to the optimiser. Closures are passed as `dyn`, so that a user's build has one
//! copy of what takes them.
//!
//! | Layer | Knows |
//! |---|---|
//! | [`IrBuilder`] | Single numbers, and the statements of one kernel or function |
//! | [`Lowering`] | Values, places, blocks, frames and failures, and how to start on an expression |
//! | Functions that take it as `cx` | One construct each: [`call`], [`control`], [`pattern`], [`method`] and so on |

mod blocks;
mod borrows;
mod builder;
mod call;
mod callee;
mod callers;
mod cascade;
mod choice;
mod closure;
mod coerce;
mod control;
mod debug;
mod effects;
mod elements;
mod entry;
mod expr;
mod frame;
mod fusion;
mod holder;
mod impls;
mod in_place;
mod iterator;
mod loan;
mod locate;
mod locks;
mod method;
mod operator;
mod pattern;
mod place;
mod reduction;
mod report;
mod sharing;
mod slice;
mod stored_enum;

mod update;
mod value;

use std::cell::RefCell;
use std::fmt::Display;
use std::rc::Rc;

use syclone_ir as ir;

pub(crate) use self::reduction::most_steps_on_gpu;
pub(crate) use callers::Callers;
pub(crate) use entry::{Lowered, MemoryRole, lower};
pub(crate) use report::{Tables, print};

use crate::kernel::{Checks, Exchange};
use crate::program::CompileError;
use builder::{IrBuilder, Scalar};
use frame::{Frame, Source};

/// The most IR statements in a kernel, with its helpers inlined.
const MAX_STATEMENTS: usize = 500_000;
/// The most inlined calls that add no statement, and so would never reach that limit.
const MAX_EMPTY_CALLS: usize = 250_000;
/// The deepest nesting of branches and loops, with helpers inlined.
const MAX_NESTING: usize = 200;
/// The deepest chain of calls.
const MAX_CALLS: usize = 64;
/// The most bytes of arrays that one work-item holds, temporary copies included.
const MAX_PRIVATE_BYTES: usize = 256 << 10;

/// Why an expression has no value.
#[derive(Clone, Copy)]
enum Stop {
    /// Control never passes it: it returns, breaks or panics.
    Diverged,
    /// The index of an error in [`Lowering::errors`], which leaves `?` nothing to move or drop.
    Failed(u32),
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

/// Collects up to the first stop. It is a fifth of the code that `collect` would be.
fn gather<T>(flows: impl Iterator<Item = Flow<T>>) -> Flow<Vec<T>> {
    let mut values = Vec::new();
    for flow in flows {
        values.push(flow?);
    }
    Ok(values)
}

/// The state of one kernel's lowering.
struct Lowering {
    ir: IrBuilder,
    nesting: usize,
    empty_calls: usize,
    private_bytes: usize,
    /// The elements that iterators have copied in, each with the first label that was made after.
    loans: Vec<(usize, Rc<loan::Loan>)>,
    borrows: borrows::Borrows,
    elements: elements::Elements,
    clock: blocks::Time,
    open_loops: Vec<blocks::OpenLoop>,
    /// What each global and local memory is, in order.
    roles: Vec<(ir::MemoryId, MemoryRole)>,
    /// How many captured memories have been bound.
    captured: usize,
    /// The described helpers, by the address of their description.
    sources: Vec<(usize, Rc<Source>)>,
    sharing: sharing::Sharing,
    frame: Frame,
    /// What is being inlined: the address of its code, and the function that holds it.
    calls: Vec<(*const syclone_syntax::Closure, Rc<Source>)>,
    /// Those of the calls that a panic names.
    callers: Callers,
    /// The user's code that is being lowered. It stays put inside our own library.
    site: (Rc<Source>, syclone_syntax::Position),
    /// Where each loop is.
    loops: Vec<(ir::Label, (Rc<Source>, syclone_syntax::Position))>,
    checks: Checks,
    /// The work-item's global id, row-major. Empty outside the user's code.
    item: Vec<Scalar>,
    /// The number of axes of the work-groups, or zero.
    group_axes: usize,
    exchange: Exchange,
    fusion: fusion::Fused,
    reduces_on_gpu: bool,
    host: Tables,
    accumulators: Vec<reduction::Accumulator>,
    errors: RefCell<Vec<CompileError>>,
}

impl Lowering {
    /// Refuses the code at the current site.
    fn refuse<T>(&self, message: impl Display) -> Flow<T> {
        Err(self.refusal(&message))
    }

    fn no_method<T>(&self, name: &str) -> Flow<T> {
        self.unsupported(&format!("`{name}` on this type"))
    }

    /// For what rustc accepted, so that only a fault of ours or an unforeseen use gets here.
    fn unsupported<T>(&self, what: &str) -> Flow<T> {
        Err(self.refusal(&format_args!("{what} is not supported in kernels")))
    }

    #[cold]
    fn refusal(&self, message: &dyn Display) -> Stop {
        let mut errors = self.errors.borrow_mut();
        errors.push(CompileError { location: self.location(), message: message.to_string() });
        Stop::Failed(errors.len() as u32 - 1)
    }

    fn location(&self) -> String {
        let (source, at) = &self.site;
        source.function.location(*at)
    }
}
