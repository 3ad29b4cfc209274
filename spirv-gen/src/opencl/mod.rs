//! The flavour that OpenCL and Level Zero take.
//!
//! A module is SPIR-V 1.0, unless it asks for a size of sub-group. Contraction is off unless all of the kernel's
//! float operations are fast.

mod environment;
mod storage;

use rspirv::spirv::{AddressingModel, Capability, ExecutionMode, ExecutionModel, MemoryModel};
use syclone_ir::gpu::{self, Features, FloatAdds, Lowered, Quirks, Target};
use syclone_ir::{FloatMode, Kernel};

use self::environment::KernelEnvironment;
use crate::module::{Flavour, Module};
use crate::{Unsupported, check_capabilities, check_nesting, function, lower};

/// A module with one entry point, named as the kernel is.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// The contents of a `.spv` file.
    pub bytes: Vec<u8>,
    /// How to launch it.
    pub layout: gpu::Layout,
}

/// Translates a verified kernel for a device.
pub fn compile(kernel: &Kernel, target: &Target) -> Result<Compiled, Unsupported> {
    let features = Features { estimates: false, ..target.features };
    let lowered = lower(kernel, &Target { features, ..*target });
    let (needed, allowed) = (8 * lowered.layout.parameters().len(), features.max_parameter_bytes);
    if needed > allowed {
        return Err(Unsupported::Arguments { needed, allowed });
    }
    if let Some((ordering, purpose)) = features.orderings.first_lacking(&lowered.kernel) {
        return Err(Unsupported::Ordering { ordering, purpose });
    }
    if target.quirks.crashes_on_deep_nests {
        check_nesting(&lowered.kernel)?;
    }
    let module = translate(&lowered, features);
    check_capabilities(|capability| module.requires(capability), &features)?;
    Ok(Compiled { bytes: module.finish(), layout: lowered.layout })
}

/// The contents of a `.spv` file for a verified kernel, as for an Intel GPU that has every type.
pub fn dump(kernel: &Kernel) -> Vec<u8> {
    let features = Features {
        wide_accesses: true,
        float_adds: FloatAdds::ALL,
        ..Features::OPENCL.with_intel_sub_groups()
    };
    let target = Target { features, quirks: Quirks::INTEL_GPU };
    translate(&lower(kernel, &target), features).finish()
}

fn translate(lowered: &Lowered, features: Features) -> Module {
    let (mut module, kernel) = (Module::new(Flavour::OpenCl, features), &lowered.kernel);
    module.require(Capability::Addresses);
    module.require(Capability::Kernel);
    let mut environment = KernelEnvironment::new(lowered);
    function::translate(&mut module, kernel, &mut environment);

    let id = module.function;
    module.builder.entry_point(ExecutionModel::Kernel, id, &kernel.name, environment.inputs());
    if let Some(lanes) = lowered.sub_group_size {
        module.require(Capability::SubgroupDispatch);
        module.builder.execution_mode(id, ExecutionMode::SubgroupSize, [lanes]);
    }
    if kernel.floats() == FloatMode::Strict {
        module.builder.execution_mode(id, ExecutionMode::ContractionOff, []);
    }
    module.import("OpenCL.std");
    module.builder.memory_model(AddressingModel::Physical64, MemoryModel::OpenCL);
    // Every driver that takes SPIR-V takes version 1.0.
    module.builder.set_version(1, lowered.sub_group_size.is_some().into());
    module
}
