//! The least that a launch and a wait can cost: bare Vulkan, with a shader that does nothing.

use std::error::Error;

use ash::prelude::VkResult;
use ash::vk;
use rspirv::binary::Assemble;
use rspirv::spirv;

/// Its objects last until the process ends.
pub struct Bare {
    _loader: std::mem::ManuallyDrop<ash::Entry>,
    device: ash::Device,
    queue: vk::Queue,
    pipeline: vk::Pipeline,
    commands: vk::CommandBuffer,
    ended: vk::Fence,
}

fn empty_shader() -> Result<Vec<u32>, rspirv::dr::Error> {
    let mut module = rspirv::dr::Builder::new();
    module.set_version(1, 0);
    module.capability(spirv::Capability::Shader);
    module.memory_model(spirv::AddressingModel::Logical, spirv::MemoryModel::GLSL450);
    let void = module.type_void();
    let signature = module.type_function(void, []);
    let main = module.begin_function(void, None, spirv::FunctionControl::NONE, signature)?;
    module.begin_block(None)?;
    module.ret()?;
    module.end_function()?;
    module.entry_point(spirv::ExecutionModel::GLCompute, main, "main", []);
    module.execution_mode(main, spirv::ExecutionMode::LocalSize, [64, 1, 1]);
    Ok(module.module().assemble())
}

impl Bare {
    pub fn on(name: &str) -> Result<Self, Box<dyn Error>> {
        let code = empty_shader()?;
        // SAFETY: each description is valid, and no object is ever destroyed.
        unsafe {
            let loader = std::mem::ManuallyDrop::new(ash::Entry::load()?);
            let instance = loader.create_instance(&Default::default(), None)?;
            let has_name = |&it: &vk::PhysicalDevice| {
                let properties = instance.get_physical_device_properties(it);
                properties.device_name_as_c_str().is_ok_and(|own| own.to_bytes() == name.as_bytes())
            };
            let physical = instance.enumerate_physical_devices()?.into_iter().find(has_name);
            let physical = physical.ok_or_else(|| format!("Vulkan has no device named {name}"))?;
            let families = instance.get_physical_device_queue_family_properties(physical);
            let family =
                families.iter().position(|it| it.queue_flags.contains(vk::QueueFlags::COMPUTE));
            let family = family.ok_or("the device cannot compute")? as u32;
            let queues = [vk::DeviceQueueCreateInfo::default()
                .queue_family_index(family)
                .queue_priorities(&[1.0])];
            let device = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
            let device = instance.create_device(physical, &device, None)?;

            let module = device
                .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(module)
                .name(c"main");
            let layout = device.create_pipeline_layout(&Default::default(), None)?;
            let pipelines = [vk::ComputePipelineCreateInfo::default().layout(layout).stage(stage)];
            let pipelines =
                device.create_compute_pipelines(vk::PipelineCache::null(), &pipelines, None);

            let pool = vk::CommandPoolCreateInfo::default()
                .queue_family_index(family)
                .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
            let commands = vk::CommandBufferAllocateInfo::default()
                .command_pool(device.create_command_pool(&pool, None)?)
                .command_buffer_count(1);
            Ok(Self {
                _loader: loader,
                queue: device.get_device_queue(family, 0),
                pipeline: pipelines.map_err(|(_, status)| status)?[0],
                commands: device.allocate_command_buffers(&commands)?[0],
                ended: device.create_fence(&Default::default(), None)?,
                device,
            })
        }
    }

    /// It polls, which is quicker than the driver's own wait.
    pub fn launch_and_wait(&mut self) -> VkResult<()> {
        let Self { device, queue, pipeline, commands, ended, .. } = self;
        // SAFETY: the last submission has ended, and `&mut` keeps other threads from the queue and the pool.
        unsafe {
            device.begin_command_buffer(*commands, &Default::default())?;
            device.cmd_bind_pipeline(*commands, vk::PipelineBindPoint::COMPUTE, *pipeline);
            device.cmd_dispatch(*commands, 1, 1, 1);
            device.end_command_buffer(*commands)?;
            device.queue_submit(
                *queue,
                &[vk::SubmitInfo::default().command_buffers(&[*commands])],
                *ended,
            )?;
            while !device.get_fence_status(*ended)? {
                std::thread::yield_now();
            }
            device.reset_fences(&[*ended])
        }
    }
}
