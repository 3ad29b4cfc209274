//! What the lowering knows of a device: what it can do, and what its compiler gets wrong.

use super::{FloatAdds, Orderings};
use crate::passes::Reductions;
use crate::{Format, Grid, Ordering, Type};

/// A device, as [`lower`](super::lower) sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// What it can do. A pass emulates or refuses the rest.
    pub features: Features,
    /// What its driver gets wrong. Each fault has a workaround, which no other device pays for.
    pub quirks: Quirks,
}

/// What a device can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Features {
    /// The most bytes that a kernel's parameters may take.
    pub max_parameter_bytes: usize,
    /// Whether the host can offset a pointer. It cannot offset OpenCL's `cl_mem`, so each global
    /// memory then has a [`Parameter::ByteOffset`](super::Parameter::ByteOffset).
    pub pointer_offsets: bool,
    /// Whether a failure is claimed in device memory, since its slot may lie across a bus.
    pub claims_apart: bool,
    /// Whether it has `f64`.
    pub f64: bool,
    /// Whether it has 64-bit atomics.
    pub atomics_64: bool,
    /// How strongly it can order atomics and fences. A kernel that asks for more is refused.
    pub orderings: Orderings,
    /// Whether `SeqCst`, which it lacks, is built from `AcqRel` and not refused.
    pub builds_seq_cst: bool,
    /// The most consecutive items that it may run in step: a power of two.
    pub lanes_in_step: u32,
    /// Its atomic additions of floats.
    pub float_adds: FloatAdds,
    /// The 16-bit floats that it has conversions for.
    pub formats: &'static [Format],
    /// Whether it has [estimates](crate::Elementary) of elementary functions, with known errors.
    pub estimates: bool,
    /// Whether one access to several values is faster than one to each. On a CPU it hinders the vectoriser.
    pub wide_accesses: bool,
    /// Whether it has a work-group vote that is also a barrier.
    pub group_votes: bool,
    /// The groups whose sub-groups it can shuffle and vote in.
    pub sub_groups: SubGroups,
    /// What else it can do in those.
    pub reductions: Reductions,
    /// Whether it shuffles an `f64` whole.
    pub shuffles_f64: bool,
    /// For a CPU that lets a kernel choose its sub-group size: the `f32`s in two vector registers.
    pub paired_lanes: Option<u32>,
}

/// Where a device's own sub-groups are the IR's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubGroups {
    /// Nowhere.
    Never,
    /// In groups whose rows are made of whole sub-groups, if the kernel asks for that size. Drivers are
    /// free to cut other groups as they like.
    InWholeRows,
    /// In every group.
    Always,
}

impl SubGroups {
    pub(super) fn suit(self, grid: Grid) -> bool {
        self == Self::Always || self == Self::InWholeRows && grid.has_rows_of_sub_groups()
    }
}

impl Features {
    /// An OpenCL device with every optional type, and the least room for parameters that is promised.
    pub const OPENCL: Self = Self {
        max_parameter_bytes: 1024,
        pointer_offsets: false,
        claims_apart: false,
        f64: true,
        atomics_64: true,
        orderings: Orderings::ALL,
        builds_seq_cst: false,
        lanes_in_step: 64,
        float_adds: FloatAdds::NONE,
        formats: &[],
        estimates: false,
        wide_accesses: false,
        group_votes: false,
        sub_groups: SubGroups::Never,
        reductions: Reductions::None,
        shuffles_f64: false,
        paired_lanes: None,
    };

    /// These features, with Intel's shuffles and sub-groups of 32.
    pub const fn with_intel_sub_groups(self) -> Self {
        Self { sub_groups: SubGroups::InWholeRows, reductions: Reductions::Arithmetic, ..self }
    }

    /// A Vulkan device with every optional type, and no optional instruction.
    pub const VULKAN: Self = Self {
        // Those that push constants cannot hold go to memory in any case.
        max_parameter_bytes: 4096,
        pointer_offsets: true,
        claims_apart: true,
        orderings: Orderings::up_to(Ordering::AcqRel),
        builds_seq_cst: true,
        lanes_in_step: 128,
        shuffles_f64: true,
        ..Self::OPENCL
    };

    /// Every CUDA device that syclone supports.
    pub const CUDA: Self = Self {
        max_parameter_bytes: 4096,
        pointer_offsets: true,
        claims_apart: true,
        f64: true,
        atomics_64: true,
        orderings: Orderings::ALL,
        builds_seq_cst: false,
        lanes_in_step: 64,
        float_adds: FloatAdds::ALL,
        formats: &[Format::F16],
        estimates: true,
        wide_accesses: true,
        group_votes: true,
        sub_groups: SubGroups::Always,
        reductions: Reductions::None,
        shuffles_f64: false,
        paired_lanes: None,
    };
}

/// The float types that something holds for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are the types'")]
pub struct Floats {
    pub f32: bool,
    pub f64: bool,
}

impl Floats {
    /// Neither type.
    pub const NONE: Self = Self { f32: false, f64: false };
    /// Both types.
    pub const BOTH: Self = Self { f32: true, f64: true };

    /// Whether `ty` is one of them.
    pub fn has(self, ty: Type) -> bool {
        ty == Type::F32 && self.f32 || ty == Type::F64 && self.f64
    }
}

/// The faults of a driver's compiler, and the liberties that it takes with floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Quirks {
    /// It takes the negation of the least integer for positive.
    pub misreads_negated_signs: bool,
    /// Across a barrier, it gives a work-item the negated float of another.
    pub shares_negated_floats: bool,
    /// It reorders the float sums and products of a loop.
    pub reorders_accumulations: bool,
    /// After a loop, it gives what a round past the last would have left.
    pub miscounts_last_rounds: bool,
    /// In a loop, it gives a work-item the choice of another.
    pub shares_choices: bool,
    /// It crashes on a loop in which it knows some items' votes.
    pub crashes_on_known_votes: bool,
    /// It gets barriers wrong, unless it is steered to compile them as continuations.
    pub needs_continuations: bool,
    /// It keeps a whole group's private arrays on one thread's stack, and does not check that they
    /// fit. No pass helps: the back end limits the group.
    pub overflows_its_stack: bool,
    /// It crashes on a logical not, and on a value that is combined with itself.
    pub crashes_on_trivial_logic: bool,
    /// It simplifies arithmetic with a known zero as if there were no NaN and no negative zero.
    pub folds_float_zeros: bool,
    /// It gives any result for a division by a known zero, or of one.
    pub folds_zero_quotients: bool,
    /// Its `mul_add` is not the exact result, rounded once.
    pub misrounds_mul_add: Floats,
    /// Its quotients are estimates, within 2.5 ULP of an `f32`.
    pub misrounds_quotients: Floats,
    /// Its square roots are estimates.
    pub misrounds_roots: Floats,
    /// Its `floor`, `ceil`, `trunc` or `round_ties_even` can be wrong.
    pub misrounds_to_whole: Floats,
    /// It crashes on a long run of early exits, such as checks.
    pub crashes_on_many_exits: bool,
    /// It crashes on branches and loops that nest 80 deep. A kernel whose loops still do is refused.
    pub crashes_on_deep_nests: bool,
    /// Its time to compile a private array grows with the square of the length. Only shaders have a remedy.
    pub is_slow_on_long_arrays: bool,
    /// It loads from an address that all items share even after they have all left, as past the end of a loop.
    /// The IR knows no memory's size, so the generator of shaders has the remedy.
    pub loads_for_absent_items: bool,
    /// It copies the gaps between rows too, if there are as many rows as bytes from one to the
    /// next. No pass helps: the back end splits such a copy.
    pub copies_gaps_in_squares: bool,
}

impl Quirks {
    /// A driver with no known fault.
    pub const NONE: Self = Self {
        misreads_negated_signs: false,
        shares_negated_floats: false,
        reorders_accumulations: false,
        miscounts_last_rounds: false,
        shares_choices: false,
        crashes_on_known_votes: false,
        needs_continuations: false,
        overflows_its_stack: false,
        crashes_on_trivial_logic: false,
        folds_float_zeros: false,
        folds_zero_quotients: false,
        misrounds_mul_add: Floats::NONE,
        misrounds_quotients: Floats::NONE,
        misrounds_roots: Floats::NONE,
        misrounds_to_whole: Floats::NONE,
        crashes_on_many_exits: false,
        crashes_on_deep_nests: false,
        is_slow_on_long_arrays: false,
        loads_for_absent_items: false,
        copies_gaps_in_squares: false,
    };

    /// Intel's OpenCL runtime for CPUs, as of 2025.3.
    pub const INTEL_CPU: Self = Self {
        misreads_negated_signs: true,
        shares_negated_floats: true,
        reorders_accumulations: true,
        miscounts_last_rounds: true,
        shares_choices: true,
        crashes_on_known_votes: true,
        ..Self::NONE
    };

    /// Intel's compiler for GPUs, as Debian 12 has it.
    pub const INTEL_GPU: Self = Self { crashes_on_trivial_logic: true, ..Self::NONE };

    /// PoCL's CPU device, as of 7.1.
    pub const POCL_CPU: Self =
        Self { needs_continuations: true, overflows_its_stack: true, ..Self::NONE };

    /// Mesa's rusticl on any device, as of 25.0.
    pub const RUSTICL: Self = Self {
        folds_float_zeros: true,
        crashes_on_deep_nests: true,
        copies_gaps_in_squares: true,
        ..Self::NONE
    };

    /// Mesa's rusticl on llvmpipe, which is its CPU device.
    pub const RUSTICL_CPU: Self = Self {
        misrounds_mul_add: Floats::BOTH,
        misrounds_to_whole: Floats { f32: false, f64: true },
        crashes_on_many_exits: true,
        ..Self::RUSTICL
    };

    /// Mesa's Vulkan driver on llvmpipe, without what it does to floats: that is found by trying.
    pub const LAVAPIPE: Self = Self {
        crashes_on_many_exits: true,
        is_slow_on_long_arrays: true,
        loads_for_absent_items: true,
        ..Self::NONE
    };
}
