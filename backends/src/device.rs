//! Devices, and the contexts that they open.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use syclone_ir::Kernel;

use crate::{
    Allocation, BinaryCache, Error, ForeignCode, ForeignModule, Memory, Program, Result, Stream,
};

/// A way of running kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// NVIDIA GPUs, through PTX.
    Cuda,
    /// Intel GPUs, through SPIR-V.
    LevelZero,
    /// Any device with Vulkan 1.2, through SPIR-V.
    Vulkan,
    /// Any OpenCL device that takes SPIR-V.
    OpenCl,
    /// The built-in CPU device.
    Host,
    /// The slow device that runs kernels as native Rust, and reports their mistakes.
    Check,
}

impl Backend {
    /// The name in filter strings.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Cuda => "cuda",
            Self::LevelZero => "level_zero",
            Self::Vulkan => "vulkan",
            Self::OpenCl => "opencl",
            Self::Host => "host",
            Self::Check => "check",
        }
    }

    /// Loads the driver and lists its devices in a stable order. A device that cannot be used is
    /// listed as the reason why. The runtime calls this once for each back end. What is learnt by
    /// running kernels goes in `cache`.
    #[doc(hidden)]
    #[cfg_attr(not(feature = "vulkan"), expect(unused_variables))]
    pub fn discover(self, cache: &dyn BinaryCache) -> Result<Vec<Result<Arc<dyn Device>>>> {
        match self {
            Self::Host => crate::host::discover(),

            // OpenCL.
            #[cfg(feature = "opencl")]
            Self::OpenCl => crate::opencl::discover(),

            // Level Zero.
            #[cfg(feature = "level-zero")]
            Self::LevelZero => crate::level_zero::discover(),

            // CUDA.
            #[cfg(feature = "cuda")]
            Self::Cuda => crate::cuda::discover(),

            // Vulkan.
            #[cfg(feature = "vulkan")]
            Self::Vulkan => crate::vulkan::discover(cache),
            _ => Err(Error::Unavailable(format!("this build has no `{self}` back end"))),
        }
    }

    /// False if no device that [`discover`](Self::discover) would list [beats the host](Behaviour::beats_host),
    /// and that is much quicker to learn.
    #[doc(hidden)]
    pub fn may_beat_host(self) -> bool {
        #[cfg(feature = "vulkan")]
        if self == Self::Vulkan {
            return crate::vulkan::has_default_device();
        }
        true
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The kind of hardware.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A processor of the host.
    #[default]
    Cpu,
    /// A graphics processor.
    Gpu,
    /// Anything else, such as an FPGA.
    Accelerator,
}

/// The limits and abilities of a device.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The device's own name.
    pub name: String,
    /// Who made it.
    pub vendor: String,
    /// The driver and its version.
    pub driver: String,
    /// The kind of hardware.
    pub kind: DeviceKind,
    /// Cores, or multiprocessors.
    pub compute_units: usize,
    /// The most work-items in a group.
    pub max_group_size: usize,
    /// Bytes of local memory for one group.
    pub local_memory: usize,
    /// Bytes of device memory.
    pub global_memory: u64,
    /// Bytes in the largest allocation.
    pub max_allocation: u64,
    /// Whether kernels can use `f64`.
    pub f64: bool,
    /// Whether kernels can use 64-bit atomics.
    pub atomics_64: bool,
    /// Whether `f32` arithmetic keeps denormals.
    pub f32_denormals: bool,
    /// Whether there is `f64` arithmetic, and it keeps denormals.
    pub f64_denormals: bool,
    /// Whether `f32` division and square root are correctly rounded.
    pub exact_f32_division: bool,
    /// Whether shared and host allocations are available.
    pub shared_allocations: bool,
}

/// What the runtime adapts to, beside the limits and abilities that users see.
#[derive(Clone, Copy, Debug)]
pub struct Behaviour {
    /// Its streams are threads of this process, and no driver's.
    pub in_process: bool,
    /// It runs kernels' bodies as rustc compiled them.
    pub native: bool,
    /// It reports races, and so wants to know what each command touches.
    pub finds_races: bool,
    /// On a CPU, the work-items that run side by side.
    pub cpu_lanes: Option<usize>,
    /// Its sub-groups never exchange values through memory, whatever the shape of a group.
    pub has_warps: bool,
    /// Its compiler vectorises best on the 64-bit ids that it hands out.
    pub wide_indices: bool,
    /// Its compiler assumes that there is no race, and may make two loads of one.
    pub may_load_twice: bool,
    /// Its kernels can use atomics on host allocations.
    pub host_atomics: bool,
    /// If it is a GPU, whether a program that names no device should get it, and not `host`.
    pub beats_host: bool,
}

impl Behaviour {
    /// That of a GPU under its driver.
    pub const GPU: Self = Self {
        in_process: false,
        native: false,
        finds_races: false,
        cpu_lanes: None,
        has_warps: false,
        wide_indices: false,
        may_load_twice: true,
        host_atomics: true,
        beats_host: true,
    };

    /// That of a device of some kind under a driver.
    pub fn of_driver(kind: DeviceKind) -> Self {
        Self { cpu_lanes: (kind == DeviceKind::Cpu).then_some(16), ..Self::GPU }
    }
}

/// A device that a driver lists.
pub trait Device: Send + Sync {
    /// Its limits and abilities.
    fn info(&self) -> &DeviceInfo;

    /// How it runs kernels.
    fn behaviour(&self) -> Behaviour {
        Behaviour::of_driver(self.info().kind)
    }

    /// Opens a context of its own.
    fn open(self: Arc<Self>) -> Result<Arc<dyn Context>>;
}

/// The owner of memory, programs and streams on one device. Each of them keeps what it needs of
/// the context alive, so they may be dropped in any order and on any thread.
pub trait Context: Any + Send + Sync {
    /// Allocates memory with unspecified contents.
    fn allocate(&self, allocation: Allocation) -> Result<Arc<dyn Memory>>;

    /// If kernels work on ordinary host memory, names the bytes at `start` as memory of this
    /// context, so that buffers need no second copy.
    ///
    /// # Safety
    /// The bytes stay valid for as long as operations use the result.
    unsafe fn borrow_host(&self, start: *mut u8, bytes: usize) -> Option<Arc<dyn Memory>> {
        let _ = (start, bytes);
        None
    }

    /// Names memory that was allocated elsewhere, and on which streams may race. Dropping the result
    /// frees nothing.
    ///
    /// # Safety
    /// `handle` is a live allocation of `bytes` in this context, as [`Memory::native`] gives them.
    unsafe fn adopt(&self, handle: usize, bytes: usize) -> Result<Arc<dyn Memory>>;

    /// Gives a function that frees the memory which the runtime keeps for reuse. It is for a driver that
    /// allocates during a launch, and may be called inside [`Stream::enqueue`].
    fn set_reclaimer(&self, reclaim: Box<dyn Fn() + Send + Sync>) {
        let _ = reclaim;
    }

    /// Compiles a verified and optimised kernel, after the lowering that this device needs.
    fn build(&self, kernel: &Kernel, cache: &dyn BinaryCache) -> Result<Arc<dyn Program>>;

    /// Compiles code that syclone did not generate.
    fn load(
        &self,
        code: ForeignCode<'_>,
        cache: &dyn BinaryCache,
    ) -> Result<Arc<dyn ForeignModule>>;

    /// Opens a stream. With `profiling`, each of its operations reports its timing.
    fn stream(&self, profiling: bool) -> Result<Arc<dyn Stream>>;
}

/// A driver's own handles, as integers. They are zero where the back end has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct NativeHandles {
    /// A `VkInstance`.
    pub instance: usize,
    /// A `CUdevice`, `ze_device_handle_t`, `VkPhysicalDevice` or `cl_device_id`.
    pub device: usize,
    /// A `CUcontext`, `ze_context_handle_t`, `VkDevice` or `cl_context`.
    pub context: usize,
    /// A `CUstream`, an in-order immediate `ze_command_list_handle_t`, a `VkCommandBuffer` that is being
    /// recorded, or a `cl_command_queue`.
    pub queue: usize,
}
