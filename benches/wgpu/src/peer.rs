//! wgpu's side, with its default checks. Pipelines and bind groups are made once, outside the timing.

use std::error::Error;

use wgpu::BufferUsages;
use wgpu::util::{BufferInitDescriptor, DeviceExt};

use crate::kernels::Workload;

pub struct Peer {
    device: wgpu::Device,
    queue: wgpu::Queue,
    module: wgpu::ShaderModule,
}

/// A workload, ready to dispatch.
pub struct Bound {
    pipeline: wgpu::ComputePipeline,
    arrays: wgpu::BindGroup,
    output: wgpu::Buffer,
    groups: [u32; 2],
}

impl Peer {
    pub fn on(name: &str) -> Result<Self, Box<dyn Error>> {
        let adapters = wgpu::Instance::default().enumerate_adapters(wgpu::Backends::VULKAN);
        let adapter =
            pollster::block_on(adapters).into_iter().find(|it| it.get_info().name == name);
        let adapter = adapter.ok_or_else(|| format!("wgpu has no adapter named {name}"))?;
        let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
        Ok(Self {
            module: device.create_shader_module(wgpu::include_wgsl!("kernels.wgsl")),
            device,
            queue,
        })
    }

    pub fn bind(&self, workload: &Workload, input: &[f32]) -> Bound {
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &self.module,
            entry_point: Some(workload.name),
            compilation_options: Default::default(),
            cache: None,
        });
        let [input, output] = [input, &vec![0.0; input.len()]].map(|numbers| {
            self.buffer(
                bytemuck::cast_slice(numbers),
                BufferUsages::STORAGE | BufferUsages::COPY_SRC,
            )
        });
        let entries = [(0, &input), (1, &output)].map(|(binding, buffer)| wgpu::BindGroupEntry {
            binding,
            resource: buffer.as_entire_binding(),
        });
        let layout = &pipeline.get_bind_group_layout(0);
        let arrays = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries: &entries,
        });
        Bound { pipeline, arrays, output, groups: workload.groups.map(|count| count as u32) }
    }

    fn buffer(&self, contents: &[u8], usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer_init(&BufferInitDescriptor { label: None, contents, usage })
    }

    /// One submission of so many dispatches.
    pub fn submit(&self, bound: &Bound, dispatches: usize) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&bound.pipeline);
        pass.set_bind_group(0, &bound.arrays, &[]);
        (0..dispatches).for_each(|_| pass.dispatch_workgroups(bound.groups[0], bound.groups[1], 1));
        drop(pass);
        self.queue.submit([encoder.finish()]);
    }

    pub fn wait(&self) {
        self.device.poll(wgpu::PollType::wait_indefinitely()).expect("wgpu can wait");
    }

    pub fn read(&self, Bound { output, .. }: &Bound) -> Result<Vec<f32>, Box<dyn Error>> {
        let copy = self.buffer(
            &vec![0; output.size() as usize],
            BufferUsages::MAP_READ | BufferUsages::COPY_DST,
        );
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(output, 0, &copy, 0, None);
        self.queue.submit([encoder.finish()]);
        copy.map_async(wgpu::MapMode::Read, .., drop);
        self.wait();
        Ok(bytemuck::cast_slice(&copy.get_mapped_range(..)?).to_vec())
    }
}
