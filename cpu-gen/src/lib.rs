//! Generates vector machine code from syclone's IR.
//!
//! Work-items run side by side in the lanes of vector registers, a *block* of them at a time.
//!
//! 1. A [`Profile`] of the kernel picks the [`Variant`]s that suit a launch.
//! 2. `vectorise` turns the code of one item into loops over blocks, in the form of `vector`.
//! 3. `x86` lowers that form to AVX2 or AVX-512, and `portable` to whatever Cranelift supports.
//!
//! The result is position-independent [`Code`] that follows the [`abi`].
#![forbid(unsafe_code)]

pub mod abi;
mod arrange;
mod object;
mod odds;
#[cfg(any(target_arch = "aarch64", all(target_arch = "x86_64", feature = "portable")))]
mod portable;
mod profile;
mod simd;
mod slopes;
mod vector;
mod vectorise;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use self::object::debug_object;
pub use profile::{Profile, Tiling};
use syclone_ir::{Axis, Function, Kernel, LocationId, Param};
use vectorise::Linkage;

/// The most bytes of scratch that one thread may need.
pub const MAX_SCRATCH: u64 = 1 << 30;

/// Memories and extents from this size up need [`Variant::huge`]. Below it, every offset is a
/// signed 32-bit number with room to spare.
pub const HUGE: u64 = (1 << 31) - (1 << 28);

/// The longest rows that [`Order::Joined`] takes.
pub const MOST_JOINED_WIDTH: u64 = 4096;

/// A way of making machine code for the processor that this program runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// x86-64 with AVX2, FMA, BMI1, BMI2, LZCNT and POPCNT.
    #[cfg(target_arch = "x86_64")]
    Avx2,
    /// x86-64 with AVX-512 F, BW, DQ and VL too.
    #[cfg(target_arch = "x86_64")]
    Avx512,
    /// Vectors of 128 bits through Cranelift: on AArch64, and on x86-64 with the `portable` feature.
    #[cfg(any(target_arch = "aarch64", all(target_arch = "x86_64", feature = "portable")))]
    Portable,
}

impl Target {
    /// The targets of this build that the processor supports, the one to use first.
    pub fn supported() -> impl Iterator<Item = Self> {
        let targets: [Option<Self>; _] = [
            #[cfg(any(
                target_arch = "aarch64",
                all(target_arch = "x86_64", feature = "portable")
            ))]
            portable::is_supported().then_some(Self::Portable),
            #[cfg(target_arch = "x86_64")]
            x86::has_avx512().then_some(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            x86::has_avx2().then_some(Self::Avx2),
        ];
        targets.into_iter().flatten()
    }

    /// Its name, for users.
    pub const fn name(self) -> &'static str {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => "AVX-512",
            #[cfg(any(target_arch = "aarch64", all(target_arch = "x86_64", feature = "portable")))]
            Self::Portable => "Cranelift",
        }
    }

    /// The number of 32-bit lanes in a register.
    pub const fn register_lanes(self) -> u32 {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => 8,
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => 16,
            #[cfg(any(target_arch = "aarch64", all(target_arch = "x86_64", feature = "portable")))]
            Self::Portable => 4,
        }
    }

    /// Whether it has mask registers, which make masked access as cheap as any, and the whole of
    /// 64-bit arithmetic.
    const fn has_mask_registers(self) -> bool {
        self.register_lanes() == 16
    }

    /// Whether its masked access takes masks in vector registers, of which it has few, and no narrow lanes.
    const fn has_vector_masks(self) -> bool {
        self.has_masked_access() && !self.has_mask_registers()
    }

    /// Whether a gather of eight lanes can be trusted to beat eight loads. From Skylake to Tiger
    /// Lake, the microcode against "Downfall" makes it twice as slow. AVX-VNNI came after those.
    /// AMD's are good from Zen 3 on, which brought VAES.
    fn has_fast_gathers(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return self.has_masked_access()
            && (is_x86_feature_detected!("avxvnni")
                || is_amd() && is_x86_feature_detected!("vaes"));
        #[cfg(not(target_arch = "x86_64"))]
        self.has_masked_access()
    }

    /// AVX2's masked stores are slow on AMD's processors.
    fn has_fast_masked_stores(self) -> bool {
        self.has_masked_access() && !is_amd()
    }

    /// The target that suits blocks of so many lanes.
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    const fn for_lanes(self, lanes: u32) -> Self {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 if lanes < 16 => Self::Avx2,
            _ => self,
        }
    }

    /// Whether it has gathers, masked loads and stores, and streaming stores.
    const fn has_masked_access(self) -> bool {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 | Self::Avx512 => true,
            #[cfg(any(target_arch = "aarch64", all(target_arch = "x86_64", feature = "portable")))]
            Self::Portable => false,
        }
    }
}

/// What one compilation of a kernel may assume about its launches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variant {
    /// Items in a block: one, or those of one, two or four registers.
    pub lanes: u32,
    /// With one lane, whether the item's own loops are vectorised, where their rounds are independent.
    pub own_loops: bool,
    /// The axis along which the items of a block lie.
    pub axis: Axis,
    /// The way through a range of more than one row.
    pub order: Order,
    /// Parameters that are compiled in: short pitches, as of an array of shape `[n, 3]`.
    pub pitches: Pitches,
    /// Whether to gather even a few lanes with one instruction, where there is one.
    pub gathers: bool,
    /// Whether AVX2 stores under a mask without first testing that the register needs one.
    pub masks_stores: bool,
    /// Whether the last block of a row may be short.
    pub partial: bool,
    /// The size of a work-group, unless the kernel runs over a range.
    pub group: Option<[u32; 3]>,
    /// Whether a global memory or an extent may reach [`HUGE`].
    pub huge: bool,
    /// One bit for each of the first memories: its stores should bypass the cache.
    pub streaming: u64,
    /// Likewise: it is too large for the cache, so loads that run through it should fetch ahead.
    pub prefetched: u64,
}

/// Some parameters, and their values.
pub type Pitches = [Option<(Param, u8)>; 2];

/// A way through the rows of a range, with lanes along `x`. Other launches go row by row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Each row to its end, and then the next.
    Rows,
    /// Down a strip of rows, and then one block to the right, so that what they share stays cached.
    Strips,
    /// The rows of a plane as one, which is not [`HUGE`]: see [`Order::extents`]. Each bit names a
    /// kind of index that moves as far in a row as from one row to the next.
    Joined(u32),
}

/// A compiled variant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Code {
    /// Instructions, entered at the first byte, and then constants. It needs 64-byte alignment.
    pub bytes: Vec<u8>,
    /// The number of bytes that are instructions.
    pub text_bytes: usize,
    /// The scratch that it needs, before any local memory.
    pub scratch_bytes: usize,
    /// The rising offsets at which the source location changes.
    pub locations: Vec<(u32, Option<LocationId>)>,
}

/// Why there is no code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The items that run together need more than [`MAX_SCRATCH`].
    #[error("the kernel needs {0} bytes of private memory on each thread, and the limit is 1 GiB")]
    PrivateMemory(u64),
    /// The register allocator cannot number so many values.
    #[error("the kernel is too large for the host's code generator")]
    TooLarge,
    /// A fault in this crate.
    #[error("the host's code generator failed: {0}")]
    Internal(String),
}

/// Compiles a verified kernel whose barriers all sit in group-uniform control flow.
///
/// Each of its functions becomes code of its own. `load` makes that executable, for as long as the
/// kernel's code may run, and gives its address.
pub fn compile(
    kernel: &Kernel,
    variant: Variant,
    target: Target,
    load: &mut dyn FnMut(&Function, &Code) -> Result<u64, Error>,
) -> Result<Code, Error> {
    let target = if variant.own_loops { target } else { target.for_lanes(variant.lanes) };
    let kernel = &mut kernel.clone();
    syclone_ir::passes::settle_estimates(kernel, false);
    syclone_ir::passes::expand_formats(kernel, &[]);
    let mut linkage = Linkage::new(kernel);
    for (_, function) in kernel.functions.iter() {
        let code = assemble(&vectorise::function(function, variant, target, &linkage)?, target)?;
        linkage.add(function, load(function, &code)?, code.scratch_bytes as u64);
    }
    assemble(&vectorise::kernel(kernel, variant, target, &linkage)?, target)
}

fn assemble(function: &vector::Function, target: Target) -> Result<Code, Error> {
    match target {
        #[cfg(target_arch = "x86_64")]
        Target::Avx2 | Target::Avx512 => x86::compile(function, target == Target::Avx512),
        #[cfg(any(target_arch = "aarch64", all(target_arch = "x86_64", feature = "portable")))]
        Target::Portable => portable::compile(function),
    }
}

/// Only AMD's processors have SSE4a.
fn is_amd() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("sse4a");
    #[cfg(not(target_arch = "x86_64"))]
    false
}
