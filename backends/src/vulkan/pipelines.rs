//! The pipelines of one entry point, made on demand through the disk cache.
//!
//! Vulkan fixes the size of a group and of local memory when it compiles. Those are specialisation
//! constants, so each combination that is launched has a pipeline of its own.

use std::collections::HashMap;
use std::ffi::CString;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::vk;
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::driver::call;
use super::logical::{Logical, Owned};
use crate::gpu::exit::overtake_driver;
use crate::{BinaryCache, Error, KeptCache, Result};

/// Specialisation constants, each after its id.
pub(super) type Constants = SmallVec<[[u32; 2]; 6]>;

/// SPIR-V that the driver has been given.
pub(super) struct Code {
    pub(super) module: Owned<vk::ShaderModule>,
    bytes: Vec<u8>,
    cache: KeptCache,
}

impl Code {
    pub(super) fn new(
        device: &Arc<Logical>,
        bytes: Vec<u8>,
        cache: &dyn BinaryCache,
    ) -> Result<Arc<Self>> {
        let words =
            Vec::from_iter(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
        let description = vk::ShaderModuleCreateInfo::default().code(&words);
        // SAFETY: the code is generated or vetted, and only the making of pipelines uses the module.
        let module = unsafe {
            device.create(("vkCreateShaderModule", ash::Device::destroy_shader_module), |raw| {
                raw.create_shader_module(&description, None)
            })?
        };
        Ok(Arc::new(Self { module, bytes, cache: cache.keep() }))
    }
}

pub(super) struct Pipelines {
    pub(super) code: Arc<Code>,
    entry: CString,
    flags: vk::PipelineCreateFlags,
    /// The size that its sub-groups must have, if it uses any.
    sub_group_size: Option<u32>,
    /// Locked while one is made, so that other threads wait for it instead of making it too.
    made: Mutex<HashMap<Constants, Owned<vk::Pipeline>>>,
    build_time: Mutex<Duration>,
}

impl Pipelines {
    pub(super) fn new(
        code: Arc<Code>,
        entry: CString,
        is_optimised: bool,
        sub_group_size: Option<u32>,
    ) -> Self {
        let flags = if is_optimised {
            Default::default()
        } else {
            vk::PipelineCreateFlags::DISABLE_OPTIMIZATION
        };
        Self {
            code,
            entry,
            flags,
            sub_group_size,
            made: Mutex::default(),
            build_time: Mutex::default(),
        }
    }

    /// It lives as long as `self`.
    #[inline]
    pub(super) fn get(&self, constants: Constants) -> Result<vk::Pipeline> {
        let mut made = self.made.lock();
        if let Some(pipeline) = made.get(&constants) {
            return Ok(pipeline.raw);
        }
        let start = Instant::now();
        let pipeline = self.build(&constants)?;
        *self.build_time.lock() += start.elapsed();
        Ok(made.entry(constants).or_insert(pipeline).raw)
    }

    pub(super) fn take_build_time(&self) -> Duration {
        std::mem::take(&mut self.build_time.lock())
    }

    #[cold]
    fn build(&self, constants: &Constants) -> Result<Owned<vk::Pipeline>> {
        let Code { module, bytes, cache } = &*self.code;
        let (device, identity) = (&module.device, &module.device.abilities.cache_identity);
        let options = format!("{:?} {:?} {constants:?}", self.flags, self.sub_group_size);
        let key = device.abilities.key(&[bytes, self.entry.as_bytes(), options.as_bytes()]);
        // A driver is meant to ignore what is not its own, but does not say that it did.
        let stored = cache
            .load(&key)
            .filter(|stored| stored.get(8..).is_some_and(|rest| rest.starts_with(identity)));
        let description = vk::PipelineCacheCreateInfo::default()
            .initial_data(stored.as_deref().unwrap_or_default());
        // SAFETY: the data are what this driver gave, and the cache is used only below.
        let binaries = unsafe {
            device
                .create(("vkCreatePipelineCache", ash::Device::destroy_pipeline_cache), |raw| {
                    raw.create_pipeline_cache(&description, None)
                })?
        };
        let pipeline = self.compile(constants, binaries.raw)?;
        if stored.is_none() {
            cache.store(&key, &mut || {
                // SAFETY: the cache is live.
                let binary = call("vkGetPipelineCacheData", || unsafe {
                    device.raw.get_pipeline_cache_data(binaries.raw)
                });
                binary.inspect_err(|error| crate::note!(Debug, "no binary to cache: {error}")).ok()
            });
        }
        Ok(pipeline)
    }

    fn compile(
        &self,
        constants: &Constants,
        binaries: vk::PipelineCache,
    ) -> Result<Owned<vk::Pipeline>> {
        let Owned { raw: module, device, .. } = &self.code.module;
        let place = |(index, &[id, _]): (u32, &[u32; 2])| vk::SpecializationMapEntry {
            constant_id: id,
            offset: 4 * index,
            size: 4,
        };
        let places = Vec::from_iter((0..).zip(constants).map(place));
        let values = Vec::from_iter(constants.iter().flat_map(|[_, value]| value.to_ne_bytes()));
        let specialisation = vk::SpecializationInfo::default().map_entries(&places).data(&values);
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(*module)
            .name(&self.entry)
            .specialization_info(&specialisation);
        let mut required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        if let Some(size) = self.sub_group_size {
            stage = stage.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
            if device.abilities.has_several_sub_group_sizes {
                required.required_subgroup_size = size;
                stage = stage.push_next(&mut required);
            }
        }
        let description = vk::ComputePipelineCreateInfo::default()
            .flags(self.flags)
            .stage(stage)
            .layout(device.layout);
        // SAFETY: the launch's sizes are within the device's limits, and the contract keeps a program until its
        // launches have ended.
        let pipeline = unsafe {
            device.create(("vkCreateComputePipelines", ash::Device::destroy_pipeline), |raw| {
                let made = raw.create_compute_pipelines(binaries, &[description], None);
                made.map(|pipelines| pipelines[0]).map_err(|(_, status)| status)
            })
        };
        overtake_driver();
        pipeline.map_err(|error| match error {
            Error::Driver { .. } => {
                let (kernel, name) = (self.entry.to_string_lossy(), &device.abilities.info.name);
                Error::Build(format!(
                    "{error}, for `{kernel}` on {name}. Vulkan gives no build log"
                ))
            }
            other => other,
        })
    }
}
