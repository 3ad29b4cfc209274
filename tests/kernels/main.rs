//! The kernel language, on every device, against what rustc makes of the same code.

#[macro_use]
mod oracle;
#[path = "../support/mod.rs"]
mod support;

mod aggregates;
mod arithmetic;
mod atomics;
mod borrows;
mod captures;
mod checker;
mod closures;
mod comparisons;
mod complex;
mod control_flow;
mod debugging;
mod escapes;
mod generics;
mod groups;
mod half_floats;
mod helpers;
mod host_callers;
mod in_place;
mod iterators;
mod last_values;
mod limits;
mod locks;
mod machine_code;
mod macros;
mod methods;
mod more_methods;
mod names;
mod panics;
mod recurrences;
mod reductions;
mod references;
mod resumed_iterators;
mod rounding;
mod sharing;
mod slices;
mod std_traits;
mod stored_enums;
mod stored_references;
mod structs_of_buffers;
mod sub_groups;
mod systems_code;
mod updates;
