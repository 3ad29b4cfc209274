//! A pass for each of a driver's [`Quirks`]. Each keeps the kernel's meaning.
//!
//! No build option turns these faults off, so most passes put an [optimiser barrier](opaque) where
//! it keeps the driver from the step that it gets wrong.

mod accumulations;
mod choices;
mod continuations;
mod counters;
mod early_exits;
mod float_zeros;
mod known_votes;
mod last_values;
mod logic;
mod negated_floats;
mod nests;
mod opaque;
mod signs;
mod soft_floats;
mod whole_numbers;

pub use self::nests::nesting;
use self::opaque::run_everywhere;
use super::Quirks;
use super::layout::Inputs;
use crate::{Instruction, Kernel};

/// Runs the workarounds that a device needs, on a kernel that has no checks left.
pub(super) fn apply(kernel: &mut Kernel, inputs: &mut Inputs, quirks: &Quirks) {
    // The first two come first, or they would wrap the optimiser barriers of the others in their own.
    if quirks.misreads_negated_signs {
        run_everywhere(kernel, inputs, signs::guard_sign_readers);
    }
    if quirks.shares_negated_floats && kernel.contains(Instruction::is_collective) {
        run_everywhere(kernel, inputs, negated_floats::prevent_float_negations);
    }
    if quirks.reorders_accumulations {
        run_everywhere(kernel, inputs, accumulations::keep_in_order);
    }
    if quirks.miscounts_last_rounds {
        run_everywhere(kernel, inputs, last_values::carry);
    }
    if quirks.shares_choices {
        run_everywhere(kernel, inputs, choices::vary_with_rounds);
    }
    if quirks.crashes_on_known_votes {
        run_everywhere(kernel, inputs, known_votes::make_opaque);
    }
    if quirks.folds_float_zeros {
        run_everywhere(kernel, inputs, float_zeros::make_opaque);
    } else if quirks.folds_zero_quotients {
        run_everywhere(kernel, inputs, float_zeros::hide_from_divisions);
    }
    soft_floats::round_in_software(kernel, quirks);
    whole_numbers::round_by_bits(kernel, quirks.misrounds_to_whole);
    if quirks.crashes_on_deep_nests {
        nests::dissolve_tall_branches(kernel);
    }
    if quirks.crashes_on_many_exits {
        run_everywhere(kernel, inputs, early_exits::leave_loops_instead);
    }
    if quirks.needs_continuations {
        continuations::select_continuations(kernel, inputs);
    }
    if quirks.crashes_on_trivial_logic {
        kernel.each_body(&mut logic::remove_trivial_logic);
    }
}
