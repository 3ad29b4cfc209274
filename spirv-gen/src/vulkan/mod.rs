//! Compute shaders for Vulkan 1.2, in SPIR-V 1.5 with Vulkan's memory model.
//!
//! A shader has no descriptors. Its [`Interface`] says how a launch reaches it, and [`probe`] finds out which
//! remedies its floats need. Every device must have buffer device addresses, the memory model with device scope, and
//! integers of 8, 16 and 64 bits, in buffers too.

mod environment;
mod interface;
mod positions;
pub mod probe;

use rspirv::spirv::{AddressingModel, Capability, ExecutionMode, ExecutionModel, MemoryModel, Op};
use syclone_ir::gpu::{self, Features, FloatAdds, Floats, Lowered, Quirks, SubGroups, shader};
use syclone_ir::{FloatMode, Kernel, Type};

use self::environment::ShaderEnvironment;
pub use self::interface::Interface;
use crate::module::{Flavour, Module};
use crate::{Unsupported, check_capabilities, check_nesting, function, lower};

/// A Vulkan device, as the generator sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// What it can do, starting from [`Features::VULKAN`]. Its sub-groups serve only if a pipeline can have full
    /// ones of 32 items.
    pub features: Features,
    /// What its driver gets wrong.
    pub quirks: Quirks,
    /// The room for push constants, of at least 16 bytes.
    pub push_constant_bytes: u32,
    /// No memory of a launch is larger. Up to 4 GiB, offsets have 32 bits.
    pub max_allocation: u64,
    /// The modes that it has for `f32` and for `f64`.
    pub floats: [FloatControls; 2],
    /// For tests: quotients and roots are made [as wrong as Vulkan allows](shader::spoil_estimates).
    pub spoils_estimates: bool,
}

/// The modes that a shader can ask for, of one float type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FloatControls {
    /// `RoundingModeRTE`.
    pub rounds_to_nearest: bool,
    /// `SignedZeroInfNanPreserve`.
    pub keeps_special_values: bool,
    /// `DenormPreserve`.
    pub keeps_denormals: bool,
}

impl FloatControls {
    /// Every mode.
    pub const ALL: Self =
        Self { rounds_to_nearest: true, keeps_special_values: true, keeps_denormals: true };
}

impl Target {
    /// A discrete GPU such as AMD's, which has every type and mode, and estimates its quotients and roots.
    pub const DISCRETE: Self = Self {
        features: Features {
            float_adds: FloatAdds { global: [true, false], local: [false; 2] },
            estimates: true,
            wide_accesses: true,
            sub_groups: SubGroups::InWholeRows,
            ..Features::VULKAN
        },
        quirks: Quirks {
            misrounds_quotients: Floats::BOTH,
            misrounds_roots: Floats::BOTH,
            ..Quirks::NONE
        },
        push_constant_bytes: 128,
        max_allocation: 1 << 32,
        floats: [FloatControls::ALL; 2],
        spoils_estimates: false,
    };
}

/// A module with one entry point, named as the kernel is.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// The contents of a `.spv` file.
    pub bytes: Vec<u8>,
    /// How to launch it.
    pub interface: Interface,
}

/// Translates a verified kernel for a device.
pub fn compile(kernel: &Kernel, target: &Target) -> Result<Compiled, Unsupported> {
    let target = &for_floats_of(kernel, *target);
    let lowered = shape(kernel, target);
    check_nesting(&lowered.kernel)?;
    let (module, interface) = translate(&lowered, target);
    check_capabilities(|capability| module.requires(capability), &target.features)?;
    Ok(Compiled { bytes: module.finish(), interface })
}

/// The contents of a `.spv` file for a verified kernel, as for [`Target::DISCRETE`].
pub fn dump(kernel: &Kernel) -> Vec<u8> {
    let target = &for_floats_of(kernel, Target::DISCRETE);
    translate(&shape(kernel, target), target).0.finish()
}

/// A kernel whose floats are all fast does without two costly things. An estimate that keeps denormals takes AMD's
/// GPUs four more instructions, and the mode holds for a whole shader. And most of its `mul_add`s were written as
/// a product and a sum.
fn for_floats_of(kernel: &Kernel, mut target: Target) -> Target {
    if kernel.floats() == FloatMode::Fast {
        target.floats[0].keeps_denormals = false;
        target.quirks.misrounds_mul_add = Floats::NONE;
    }
    target
}

fn shape(kernel: &Kernel, target: &Target) -> Lowered {
    // Local memory has one type, and the loop for tiny addends needs that to be an integer.
    let float_adds = FloatAdds { local: [false; 2], ..target.features.float_adds };
    let features = Features { float_adds, ..target.features };
    // No probe can ask this of a driver, and SPIR-V and Metal have limits of their own.
    let quirks = Quirks { crashes_on_deep_nests: true, ..target.quirks };
    let mut lowered = lower(kernel, &gpu::Target { features, quirks });
    if target.spoils_estimates {
        shader::spoil_estimates(&mut lowered.kernel);
    }
    shader::shape(&mut lowered.kernel, &quirks);
    lowered
}

fn translate(lowered: &Lowered, target: &Target) -> (Module, Interface) {
    let (mut module, interface) =
        (Module::new(Flavour::Vulkan, target.features), Interface::of(lowered, target));
    for capability in [
        Capability::Shader,
        Capability::PhysicalStorageBufferAddresses,
        Capability::VulkanMemoryModel,
        Capability::VulkanMemoryModelDeviceScope,
    ] {
        module.require(capability);
    }
    let mut environment = ShaderEnvironment::new(&mut module, lowered, &interface, target);
    function::translate(&mut module, &lowered.kernel, &mut environment);

    let globals = &module.builder.module_ref().types_global_values;
    let variables = globals.iter().filter(|global| global.class.opcode == Op::Variable);
    let variables = Vec::from_iter(variables.filter_map(|variable| variable.result_id));
    module.builder.entry_point(
        ExecutionModel::GLCompute,
        module.function,
        &lowered.kernel.name,
        variables,
    );
    ask_for_modes(&mut module, Type::F32, target.floats[0]);
    if module.requires(Capability::Float64) {
        ask_for_modes(&mut module, Type::F64, target.floats[1]);
    }
    module.builder.memory_model(AddressingModel::PhysicalStorageBuffer64, MemoryModel::Vulkan);
    module.builder.set_version(1, 5);
    (module, interface)
}

fn ask_for_modes(module: &mut Module, ty: Type, controls: FloatControls) {
    use ExecutionMode as Mode;
    let FloatControls { rounds_to_nearest, keeps_special_values, keeps_denormals } = controls;
    for (is_offered, capability, mode) in [
        (rounds_to_nearest, Capability::RoundingModeRTE, Mode::RoundingModeRTE),
        (
            keeps_special_values,
            Capability::SignedZeroInfNanPreserve,
            Mode::SignedZeroInfNanPreserve,
        ),
        (keeps_denormals, Capability::DenormPreserve, Mode::DenormPreserve),
    ] {
        if is_offered {
            module.require(capability);
            module.builder.execution_mode(module.function, mode, [ty.bits()]);
        }
    }
}
