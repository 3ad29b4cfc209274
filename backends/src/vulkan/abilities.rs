//! What a physical device says about itself, and what syclone makes of that.

use std::ffi::CStr;

use ash::{amd, ext, khr, nv, vk};
use syclone_ir::gpu::{Features, FloatAdds, Limits, Quirks, SubGroups};
use syclone_spirv_gen::vulkan::{FloatControls, Target};

use super::driver::{VERSION, call, lists};
use crate::gpu::exit::call_driver;
use crate::spirv::RESERVED_LOCAL_BYTES;
use crate::{DeviceInfo, DeviceKind, Error, Result};

const SUB_GROUP: u32 = syclone_ir::SUB_GROUP_SIZE;

/// More would only be copied more slowly than memory is read.
const MOST_PUSHED_BYTES: u32 = 256;

/// Makes kernels' reciprocals and roots as wrong as Vulkan allows, for tests of their correction.
const SPOIL_ESTIMATES: &str = "SYCLONE_TEST_SPOIL_ESTIMATES";

/// The features that a context turns on. No structure points to another.
#[derive(Clone, Copy, Default)]
pub(super) struct Enabled {
    pub(super) core: vk::PhysicalDeviceFeatures,
    pub(super) v1_1: vk::PhysicalDeviceVulkan11Features<'static>,
    pub(super) v1_2: vk::PhysicalDeviceVulkan12Features<'static>,
    pub(super) floats: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>,
    pub(super) sizes: vk::PhysicalDeviceSubgroupSizeControlFeaturesEXT<'static>,
}

#[derive(Default)]
struct Properties {
    core: vk::PhysicalDeviceProperties,
    v1_1: vk::PhysicalDeviceVulkan11Properties<'static>,
    v1_2: vk::PhysicalDeviceVulkan12Properties<'static>,
    sizes: vk::PhysicalDeviceSubgroupSizeControlPropertiesEXT<'static>,
    buffers: vk::PhysicalDeviceMaintenance4PropertiesKHR<'static>,
    nvidia: vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV<'static>,
    amd: vk::PhysicalDeviceShaderCoreProperties2AMD<'static>,
}

/// The family of queues that streams use.
#[derive(Clone, Copy)]
pub(super) struct Family {
    pub(super) index: u32,
    pub(super) queues: u32,
    pub(super) timestamp_bits: u32,
}

/// A device that has all that syclone needs. Nothing has run on it yet.
#[derive(Clone)]
pub(super) struct Abilities {
    pub(super) instance: &'static ash::Instance,
    pub(super) handle: vk::PhysicalDevice,
    pub(super) info: DeviceInfo,
    pub(super) is_discrete: bool,
    pub(super) target: Target,
    pub(super) limits: Limits,
    pub(super) max_sub_groups: u64,
    /// Whether a kernel with sub-groups has to ask for their size.
    pub(super) has_several_sub_group_sizes: bool,
    pub(super) nanoseconds_per_tick: f64,
    pub(super) family: Family,
    pub(super) extensions: Vec<&'static CStr>,
    pub(super) enabled: Enabled,
    /// What follows the length and version in the header of a pipeline cache that suits the driver.
    pub(super) cache_identity: Vec<u8>,
}

/// A structure with only these of another's fields.
macro_rules! only {
    ($ty:ident from $offered:expr; $($field:ident),* $(,)?) => {
        vk::$ty { $($field: $offered.$field,)* ..Default::default() }
    };
}

impl Abilities {
    /// An error says why the device cannot be used.
    pub(super) fn of(instance: &'static ash::Instance, handle: vk::PhysicalDevice) -> Result<Self> {
        // SAFETY: here and below, the handle is this instance's.
        let (core, memory, families) = call_driver(|| unsafe {
            (
                instance.get_physical_device_properties(handle),
                instance.get_physical_device_memory_properties(handle),
                instance.get_physical_device_queue_family_properties(handle),
            )
        })?;
        let name = text(core.device_name_as_c_str());
        let refuse = |reason: String| Error::Unavailable(format!("{name} {reason}"));
        if core.api_version < VERSION {
            let minor = vk::api_version_minor(core.api_version);
            return Err(refuse(format!(
                "has Vulkan 1.{minor}, and 1.2 is needed: update its driver"
            )));
        }
        // SAFETY: as above.
        let offered = call("vkEnumerateDeviceExtensionProperties", || unsafe {
            instance.enumerate_device_extension_properties(handle)
        })?;
        let has = |extension: &CStr| lists(&offered, extension);
        let (properties, enabled) = call_driver(|| {
            (Properties::of(instance, handle, &has), Enabled::of(instance, handle, &has))
        })?;
        if let Some(fault) = properties.known_fault() {
            return Err(refuse(fault.into()));
        }
        let lacking = enabled.lacking();
        if !lacking.is_empty() {
            return Err(refuse(format!("lacks {}", lacking.join(", "))));
        }
        let family = Family::best(&families).ok_or_else(|| refuse("cannot compute".into()))?;

        let wanted = [
            ext::shader_atomic_float::NAME,
            ext::subgroup_size_control::NAME,
            khr::portability_subset::NAME,
            khr::shader_non_semantic_info::NAME,
        ];
        let (limits, sizes) = (&core.limits, &properties.sizes);
        let info = properties.info(&enabled, &memory);
        let ids = [core.vendor_id, core.device_id].map(u32::to_le_bytes);
        Ok(Self {
            instance,
            handle,
            is_discrete: core.device_type == vk::PhysicalDeviceType::DISCRETE_GPU,
            target: properties.target(&enabled, &info),
            info,
            limits: Limits {
                max_group_size: limits.max_compute_work_group_invocations.into(),
                max_group_extents: limits.max_compute_work_group_size.map(u64::from),
                max_groups: limits.max_compute_work_group_count.map(u64::from),
            },
            max_sub_groups: sizes.max_compute_workgroup_subgroups.into(),
            has_several_sub_group_sizes: sizes.min_subgroup_size < sizes.max_subgroup_size,
            nanoseconds_per_tick: limits.timestamp_period.into(),
            family,
            extensions: wanted.into_iter().filter(|extension| has(extension)).collect(),
            enabled,
            cache_identity: [ids.as_flattened(), &core.pipeline_cache_uuid].concat(),
        })
    }

    /// Whether a program that runs on `host` can be expected to run here too, and faster.
    pub(super) fn suits_any_program(&self) -> bool {
        self.is_discrete && self.info.f64 && self.info.atomics_64
    }

    /// The key in the disk cache of something that depends on the device, its driver and `parts`.
    pub(super) fn key<'a>(&'a self, parts: &[&'a [u8]]) -> Vec<&'a [u8]> {
        let DeviceInfo { name, driver, .. } = &self.info;
        [&[b"vulkan", name.as_bytes(), driver.as_bytes(), &self.cache_identity], parts].concat()
    }
}

fn text<E>(name: Result<&CStr, E>) -> String {
    name.map(|name| name.to_string_lossy().trim().to_owned()).unwrap_or_default()
}

impl Family {
    /// A family that draws nothing does not hold up the desktop.
    fn best(families: &[vk::QueueFamilyProperties]) -> Option<Self> {
        let computing = (0..).zip(families).filter(|(_, family)| {
            family.queue_flags.contains(vk::QueueFlags::COMPUTE) && family.queue_count > 0
        });
        let (index, family) = computing.min_by_key(|(_, family)| {
            (
                family.timestamp_valid_bits == 0,
                family.queue_flags.contains(vk::QueueFlags::GRAPHICS),
            )
        })?;
        Some(Self {
            index,
            queues: family.queue_count,
            timestamp_bits: family.timestamp_valid_bits,
        })
    }
}

impl Enabled {
    /// Those that the device offers, of what generated kernels use and foreign ones often do.
    fn of(
        instance: &ash::Instance,
        handle: vk::PhysicalDevice,
        has: &dyn Fn(&CStr) -> bool,
    ) -> Self {
        let Self { mut v1_1, mut v1_2, mut floats, mut sizes, .. } = Self::default();
        let mut all =
            vk::PhysicalDeviceFeatures2::default().push_next(&mut v1_1).push_next(&mut v1_2);
        if has(ext::shader_atomic_float::NAME) {
            all = all.push_next(&mut floats);
        }
        if has(ext::subgroup_size_control::NAME) {
            all = all.push_next(&mut sizes);
        }
        // SAFETY: the device has the version or extension of each structure in the chain.
        unsafe { instance.get_physical_device_features2(handle, &mut all) };
        let core = only!(PhysicalDeviceFeatures from all.features; shader_float64, shader_int16, shader_int64);
        Self {
            core,
            v1_1: only!(PhysicalDeviceVulkan11Features from v1_1;
                storage_buffer16_bit_access, storage_push_constant16),
            v1_2: only!(PhysicalDeviceVulkan12Features from v1_2;
                buffer_device_address, timeline_semaphore, shader_int8, shader_float16,
                storage_buffer8_bit_access, storage_push_constant8, scalar_block_layout,
                shader_buffer_int64_atomics, shader_shared_int64_atomics, shader_subgroup_extended_types,
                vulkan_memory_model, vulkan_memory_model_device_scope),
            floats: only!(PhysicalDeviceShaderAtomicFloatFeaturesEXT from floats;
                shader_buffer_float32_atomics, shader_buffer_float32_atomic_add,
                shader_buffer_float64_atomics, shader_buffer_float64_atomic_add),
            sizes: only!(PhysicalDeviceSubgroupSizeControlFeaturesEXT from sizes;
                subgroup_size_control, compute_full_subgroups),
        }
    }

    /// The features that every kernel may need, and that are absent.
    fn lacking(&self) -> Vec<&'static str> {
        let Self { core, v1_1, v1_2, .. } = self;
        let needed = [
            (v1_2.buffer_device_address, "bufferDeviceAddress"),
            (v1_2.timeline_semaphore, "timelineSemaphore"),
            (v1_2.shader_int8, "shaderInt8"),
            (core.shader_int16, "shaderInt16"),
            (core.shader_int64, "shaderInt64"),
            (v1_2.storage_buffer8_bit_access, "storageBuffer8BitAccess"),
            (v1_1.storage_buffer16_bit_access, "storageBuffer16BitAccess"),
            (v1_2.vulkan_memory_model, "vulkanMemoryModel"),
            (v1_2.vulkan_memory_model_device_scope, "vulkanMemoryModelDeviceScope"),
        ];
        needed.into_iter().filter(|&(has, _)| has == vk::FALSE).map(|(_, name)| name).collect()
    }
}

impl Properties {
    fn of(
        instance: &ash::Instance,
        handle: vk::PhysicalDevice,
        has: &dyn Fn(&CStr) -> bool,
    ) -> Self {
        let mut found = Self::default();
        let mut all = (vk::PhysicalDeviceProperties2::default())
            .push_next(&mut found.v1_1)
            .push_next(&mut found.v1_2);
        let optional: [(_, &mut dyn vk::ExtendsPhysicalDeviceProperties2); _] = [
            (ext::subgroup_size_control::NAME, &mut found.sizes),
            (khr::maintenance4::NAME, &mut found.buffers),
            (nv::shader_sm_builtins::NAME, &mut found.nvidia),
            (amd::shader_core_properties2::NAME, &mut found.amd),
        ];
        for (_, structure) in optional.into_iter().filter(|(extension, _)| has(extension)) {
            all = all.push_next(structure);
        }
        // SAFETY: the device has the version or extension of each structure in the chain.
        unsafe { instance.get_physical_device_properties2(handle, &mut all) };
        found.core = all.properties;
        found
    }

    fn is_lavapipe(&self) -> bool {
        self.v1_2.driver_id == vk::DriverId::MESA_LLVMPIPE
    }

    /// Up to 25.0, lavapipe has the version 0.0.1, and names its release only in words.
    fn mesa_release(&self) -> u32 {
        let in_words = || {
            let words = self.v1_2.driver_info_as_c_str().ok()?.to_str().ok()?;
            words.strip_prefix("Mesa ")?.split('.').next()?.parse().ok()
        };
        match vk::api_version_major(self.core.driver_version) {
            0 => in_words().unwrap_or(0),
            release => release,
        }
    }

    /// A fault that no short kernel would show.
    fn known_fault(&self) -> Option<&'static str> {
        if self.v1_2.driver_id == vk::DriverId::GOOGLE_SWIFTSHADER {
            Some("is SwiftShader, which claims buffer device addresses and lacks them")
        } else if self.is_lavapipe() && self.mesa_release() < 25 {
            Some("is lavapipe before Mesa 25, which silently ends loops after 65,535 rounds")
        } else {
            None
        }
    }

    fn info(&self, enabled: &Enabled, memory: &vk::PhysicalDeviceMemoryProperties) -> DeviceInfo {
        let kind = match self.core.device_type {
            vk::PhysicalDeviceType::CPU => DeviceKind::Cpu,
            vk::PhysicalDeviceType::OTHER => DeviceKind::Accelerator,
            _ => DeviceKind::Gpu,
        };
        let heaps = memory.memory_heaps_as_slice().iter();
        let own = heaps.filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        let global_memory = own.map(|heap| heap.size).max().unwrap_or(0);
        let bounds = [self.v1_1.max_memory_allocation_size, self.buffers.max_buffer_size];
        let (limits, version) = (&self.core.limits, self.core.driver_version);
        let [driver, release] =
            [self.v1_2.driver_name_as_c_str(), self.v1_2.driver_info_as_c_str()].map(text);
        DeviceInfo {
            name: text(self.core.device_name_as_c_str()),
            vendor: vendor(self.core.vendor_id),
            driver: format!("{driver} {release} ({version:#x})"),
            kind,
            compute_units: self.compute_units(),
            max_group_size: limits.max_compute_work_group_invocations as usize,
            local_memory: (limits.max_compute_shared_memory_size as usize)
                .saturating_sub(RESERVED_LOCAL_BYTES),
            global_memory,
            max_allocation: bounds
                .into_iter()
                .filter(|&bytes| bytes > 0)
                .fold(global_memory, u64::min),
            f64: enabled.core.shader_float64 != 0,
            atomics_64: enabled.v1_2.shader_buffer_int64_atomics
                & enabled.v1_2.shader_shared_int64_atomics
                != 0,
            f32_denormals: self.v1_2.shader_denorm_preserve_float32 != 0,
            f64_denormals: self.v1_2.shader_denorm_preserve_float64 != 0,
            exact_f32_division: true,
            shared_allocations: true,
        }
    }

    /// Only two makers' extensions tell. The rest are guesses, which size launches and change no limit.
    fn compute_units(&self) -> usize {
        match (
            self.nvidia.shader_sm_count.max(self.amd.active_compute_unit_count),
            self.core.device_type,
        ) {
            (0, vk::PhysicalDeviceType::CPU) => {
                std::thread::available_parallelism().map_or(1, usize::from)
            }
            (0, vk::PhysicalDeviceType::DISCRETE_GPU) => 32,
            (0, _) => 16,
            (told, _) => told as usize,
        }
    }

    /// Whether a kernel can have whole sub-groups of the IR's size, which vote and shuffle.
    fn has_sub_groups(&self, enabled: &Enabled) -> bool {
        use vk::SubgroupFeatureFlags as Operations;
        let (sizes, compute) = (&self.sizes, vk::ShaderStageFlags::COMPUTE);
        let can_choose = enabled.sizes.subgroup_size_control != 0
            && sizes.required_subgroup_size_stages.contains(compute);
        enabled.sizes.compute_full_subgroups != 0
            && self.v1_1.subgroup_supported_stages.contains(compute)
            && (self.v1_1.subgroup_supported_operations)
                .contains(Operations::BASIC | Operations::VOTE | Operations::SHUFFLE)
            && (sizes.min_subgroup_size..=sizes.max_subgroup_size).contains(&SUB_GROUP)
            && (can_choose || sizes.min_subgroup_size == sizes.max_subgroup_size)
    }

    fn target(&self, enabled: &Enabled, info: &DeviceInfo) -> Target {
        let (controls, atomics) = (&self.v1_2, &enabled.floats);
        let floats = [
            [
                controls.shader_rounding_mode_rte_float32,
                controls.shader_signed_zero_inf_nan_preserve_float32,
                controls.shader_denorm_preserve_float32,
            ],
            [
                controls.shader_rounding_mode_rte_float64,
                controls.shader_signed_zero_inf_nan_preserve_float64,
                controls.shader_denorm_preserve_float64,
            ],
        ];
        let adds =
            [atomics.shader_buffer_float32_atomic_add, atomics.shader_buffer_float64_atomic_add];
        let features = Features {
            f64: info.f64,
            atomics_64: info.atomics_64,
            float_adds: FloatAdds { global: adds.map(|has| has != 0), ..FloatAdds::NONE },
            wide_accesses: info.kind == DeviceKind::Gpu,
            sub_groups: if self.has_sub_groups(enabled) {
                SubGroups::InWholeRows
            } else {
                SubGroups::Never
            },
            ..Features::VULKAN
        };
        Target {
            features,
            quirks: if self.is_lavapipe() { Quirks::LAVAPIPE } else { Quirks::NONE },
            push_constant_bytes: self.core.limits.max_push_constants_size.min(MOST_PUSHED_BYTES),
            max_allocation: info.max_allocation,
            floats: floats.map(|[nearest, special, denormals]| FloatControls {
                rounds_to_nearest: nearest != 0,
                keeps_special_values: special != 0,
                keeps_denormals: denormals != 0,
            }),
            spoils_estimates: std::env::var_os(SPOIL_ESTIMATES)
                .is_some_and(|value| !value.is_empty()),
        }
    }
}

/// The maker with a PCI or Khronos id.
fn vendor(id: u32) -> String {
    let name = match id {
        0x1002 => "AMD",
        0x1010 => "Imagination",
        0x106b => "Apple",
        0x10de => "NVIDIA",
        0x13b5 => "Arm",
        0x14e4 => "Broadcom",
        0x5143 => "Qualcomm",
        0x8086 => "Intel",
        0x1_0005 => "Mesa",
        _ => return format!("vendor {id:#x}"),
    };
    name.into()
}
