//! A Vulkan device with all its features on, of which only the compiler is used. Nothing is ever destroyed.

use std::ffi::{CStr, CString};
use std::fmt::Write;

use ash::khr::pipeline_executable_properties as executables;
use ash::vk;
use syclone_ir::SUB_GROUP_SIZE;
use syclone_ir::gpu::{Features, FloatAdds, SubGroups};
use syclone_spirv_gen::vulkan::{FloatControls, Target};

use crate::Result;

/// The storage buffers that a shader written in GLSL may bind.
const BINDINGS: u32 = 8;

pub struct Driver {
    /// What the device says of itself, with a discrete GPU's remedies.
    pub target: Target,
    device: ash::Device,
    executables: executables::Device,
    layout: vk::PipelineLayout,
}

fn instance() -> Result<ash::Instance> {
    // SAFETY: the loader is never unloaded, and the symbol has this type in Vulkan's header.
    unsafe {
        let loader = Box::leak(Box::new(libloading::Library::new("libvulkan.so.1")?));
        let get_instance_proc_addr = *loader.get(b"vkGetInstanceProcAddr")?;
        let entry = ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr });
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        Ok(entry.create_instance(
            &vk::InstanceCreateInfo::default().application_info(&application),
            None,
        )?)
    }
}

impl Driver {
    pub fn open() -> Result<Self> {
        let instance = instance()?;
        // SAFETY: the instance is live.
        let physical = *unsafe { instance.enumerate_physical_devices() }?
            .first()
            .ok_or("there is no device")?;
        // SAFETY: the device is the instance's.
        let offered = unsafe { instance.enumerate_device_extension_properties(physical) }?;
        let is_offered =
            |name: &&CStr| offered.iter().any(|it| it.extension_name_as_c_str() == Ok(name));
        let wanted = [executables::NAME, ash::ext::shader_atomic_float::NAME];
        let extensions = Vec::from_iter(wanted.into_iter().filter(is_offered).map(CStr::as_ptr));

        let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
        let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
        let mut v13 = vk::PhysicalDeviceVulkan13Features::default();
        let mut adds = vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT::default();
        let mut reports = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default();
        let features =
            vk::PhysicalDeviceFeatures2::default().push_next(&mut v11).push_next(&mut v12);
        let mut features =
            features.push_next(&mut v13).push_next(&mut adds).push_next(&mut reports);
        let mut floats = vk::PhysicalDeviceVulkan12Properties::default();
        let mut sizes = vk::PhysicalDeviceVulkan13Properties::default();
        let mut properties =
            vk::PhysicalDeviceProperties2::default().push_next(&mut floats).push_next(&mut sizes);
        // SAFETY: as above, and each chain holds only structs that extend its head.
        unsafe {
            instance.get_physical_device_features2(physical, &mut features);
            instance.get_physical_device_properties2(physical, &mut properties);
        }
        // It would add checks to the shaders that have descriptors.
        features.features.robust_buffer_access = vk::FALSE;
        let (core, push_constant_bytes) =
            (features.features, properties.properties.limits.max_push_constants_size);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions);
        // SAFETY: it asks for what the device has offered.
        let device =
            unsafe { instance.create_device(physical, &info.push_next(&mut features), None) }?;

        let needed = [
            core.shader_int64,
            core.shader_int16,
            v11.storage_buffer16_bit_access,
            v12.shader_int8,
            v12.storage_buffer8_bit_access,
            v12.buffer_device_address,
            v12.vulkan_memory_model_device_scope,
            reports.pipeline_executable_info,
        ];
        if let Some(position) = needed.iter().position(|&it| it == vk::FALSE) {
            return Err(
                format!("the device lacks feature {position} of the list in {}", file!()).into()
            );
        }
        let is = |flag| flag == vk::TRUE;
        let controls = |[nearest, special, denormals]: [vk::Bool32; 3]| FloatControls {
            rounds_to_nearest: is(nearest),
            keeps_special_values: is(special),
            keeps_denormals: is(denormals),
        };
        let has_sub_groups =
            (sizes.min_subgroup_size..=sizes.max_subgroup_size).contains(&SUB_GROUP_SIZE);
        let global =
            [adds.shader_buffer_float32_atomic_add, adds.shader_buffer_float64_atomic_add].map(is);
        let target = Target {
            features: Features {
                f64: is(core.shader_float64),
                atomics_64: is(v12.shader_buffer_int64_atomics & v12.shader_shared_int64_atomics),
                float_adds: FloatAdds { global, ..FloatAdds::NONE },
                sub_groups: if has_sub_groups { SubGroups::InWholeRows } else { SubGroups::Never },
                ..Target::DISCRETE.features
            },
            push_constant_bytes,
            floats: [
                [
                    floats.shader_rounding_mode_rte_float32,
                    floats.shader_signed_zero_inf_nan_preserve_float32,
                    floats.shader_denorm_preserve_float32,
                ],
                [
                    floats.shader_rounding_mode_rte_float64,
                    floats.shader_signed_zero_inf_nan_preserve_float64,
                    floats.shader_denorm_preserve_float64,
                ],
            ]
            .map(controls),
            ..Target::DISCRETE
        };
        let layout = layout(&device, push_constant_bytes)?;
        Ok(Self {
            target,
            executables: executables::Device::new(&instance, &device),
            device,
            layout,
        })
    }

    /// The statistics of a valid shader, and perhaps the compiler's listings.
    pub fn compile(
        &self,
        bytes: &[u8],
        entry: &str,
        sub_group_size: Option<u32>,
        wants_listing: bool,
    ) -> Result<String> {
        let (code, entry) =
            (ash::util::read_spv(&mut std::io::Cursor::new(bytes))?, CString::new(entry)?);
        // SAFETY: the device is live, and the words are a module.
        let module = unsafe {
            self.device
                .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None)
        }?;
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module)
            .name(&entry);
        let mut required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        if let Some(size) = sub_group_size {
            required.required_subgroup_size = size;
            stage = stage
                .flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS)
                .push_next(&mut required);
        }
        let mut flags = vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR;
        if wants_listing {
            flags |= vk::PipelineCreateFlags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR;
        }
        let info =
            vk::ComputePipelineCreateInfo::default().flags(flags).stage(stage).layout(self.layout);
        // SAFETY: the module and the layout are the device's.
        let pipelines = unsafe {
            self.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
        };
        let executable = vk::PipelineExecutableInfoKHR::default()
            .pipeline(pipelines.map_err(|(_, error)| error)?[0]);

        let mut report = String::new();
        // SAFETY: the pipeline has kept its statistics.
        let statistics =
            unsafe { self.executables.get_pipeline_executable_statistics(&executable) }?;
        for statistic in statistics {
            if statistic.format == vk::PipelineExecutableStatisticFormatKHR::UINT64 {
                let name =
                    statistic.name_as_c_str()?.to_string_lossy().replace(' ', "_").to_lowercase();
                // SAFETY: the format names this field.
                write!(report, " {name}={}", unsafe { statistic.value.u64 })?;
            }
        }
        if wants_listing {
            report += &self.listings(&executable)?;
        }
        Ok(report)
    }

    fn listings(&self, executable: &vk::PipelineExecutableInfoKHR<'_>) -> Result<String> {
        // SAFETY: the pipeline has kept its listings.
        let mut forms = unsafe {
            self.executables.get_pipeline_executable_internal_representations(executable)
        }?;
        let mut texts = Vec::from_iter(forms.iter().map(|form| vec![0u8; form.data_size]));
        forms
            .iter_mut()
            .zip(&mut texts)
            .for_each(|(form, text)| form.p_data = text.as_mut_ptr().cast());
        let fill = self.executables.fp().get_pipeline_executable_internal_representations_khr;
        // SAFETY: each form has room for the size that the driver gave.
        unsafe {
            fill(self.device.handle(), executable, &mut (forms.len() as u32), forms.as_mut_ptr())
        }
        .result()?;
        Ok(texts
            .iter()
            .flat_map(|text| ["\n".into(), String::from_utf8_lossy(text).replace('\0', "")])
            .collect())
    }
}

fn layout(device: &ash::Device, push_constant_bytes: u32) -> Result<vk::PipelineLayout> {
    let stage = vk::ShaderStageFlags::COMPUTE;
    let buffer = vk::DescriptorSetLayoutBinding::default()
        .descriptor_type(vk::DescriptorType::STORAGE_BUFFER);
    let bindings = Vec::from_iter(
        (0..BINDINGS).map(|n| buffer.binding(n).descriptor_count(1).stage_flags(stage)),
    );
    let ranges = [vk::PushConstantRange::default().stage_flags(stage).size(push_constant_bytes)];
    // SAFETY: the device is live, and both descriptions are within every device's limits.
    unsafe {
        let set = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let sets = [device.create_descriptor_set_layout(&set, None)?];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&sets)
            .push_constant_ranges(&ranges);
        Ok(device.create_pipeline_layout(&info, None)?)
    }
}
