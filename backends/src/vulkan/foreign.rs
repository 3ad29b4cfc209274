//! Compute shaders that syclone did not generate. Their arguments are their push constants.

use std::sync::Arc;

use syclone_spirv_gen::foreign::{self, Parameter, Shader};

use super::logical::Logical;
use super::pipelines::{Code, Constants, Pipelines};
use super::program::{Dispatch, Signature, VkProgram, address};
use crate::spirv::{
    c_string, cannot_run, check_arguments, check_version, no_such_kernel, spirv_of,
};
use crate::{Argument, BinaryCache, Error, ForeignCode, ForeignModule, Launch, Program, Result};

/// What Vulkan 1.2 takes.
const NEWEST_SPIRV: (u8, u8) = (1, 5);

pub(super) struct VkModule {
    code: Arc<Code>,
    shaders: Vec<Shader>,
}

impl VkModule {
    pub(super) fn load(
        device: &Arc<Logical>,
        code: ForeignCode<'_>,
        cache: &dyn BinaryCache,
    ) -> Result<Self> {
        let (info, target) = (&device.abilities.info, &device.abilities.target);
        let refuse = |reason: &dyn std::fmt::Display| cannot_run("module", info, reason);
        let bytes = spirv_of(code, info)?;
        let summary =
            foreign::inspect_shaders(bytes).map_err(|why| match foreign::inspect(bytes) {
                Ok(_) => {
                    refuse(&"it is in the OpenCL flavour, and the device takes compute shaders")
                }
                Err(_) => Error::InvalidArgument(why.to_string()),
            })?;
        check_version(summary.version, NEWEST_SPIRV, info)?;
        summary.check(&target.features).map_err(|reason| refuse(&reason))?;
        let allowed = target.push_constant_bytes as usize;
        if let Some(shader) = summary.kernels.iter().find(|shader| pushed_bytes(shader) > allowed) {
            let (name, needed) = (&shader.signature.name, pushed_bytes(shader));
            return Err(refuse(&format_args!(
                "`{name}` has {needed} bytes of push constants, and the limit is {allowed}"
            )));
        }
        Ok(Self { code: Code::new(device, bytes.to_vec(), cache)?, shaders: summary.kernels })
    }
}

fn pushed_bytes(shader: &Shader) -> usize {
    let ends =
        shader.offsets.iter().zip(&shader.signature.parameters).map(|(&offset, parameter)| {
            offset as usize
                + if let Parameter::Scalar { bytes } = *parameter { bytes as usize } else { 8 }
        });
    ends.max().unwrap_or(0).next_multiple_of(4)
}

impl ForeignModule for VkModule {
    fn kernel_names(&self) -> Vec<String> {
        self.shaders.iter().map(|shader| shader.signature.name.clone()).collect()
    }

    fn kernel(&self, name: &str) -> Result<Arc<dyn Program>> {
        let shader = self.shaders.iter().find(|shader| shader.signature.name == name);
        let shader = shader.ok_or_else(|| no_such_kernel(name, &self.kernel_names()))?;
        Ok(Arc::new(VkProgram {
            signature: Signature::Foreign(shader.clone()),
            pipelines: Pipelines::new(Arc::clone(&self.code), c_string(name)?, true, None),
            limits: self.code.module.device.abilities.limits,
        }))
    }
}

impl VkProgram {
    /// A foreign kernel knows nothing of pieces or of items past the range, so its groups must fit as they are.
    pub(super) fn dispatch_foreign(
        &self,
        shader: &Shader,
        launch: &Launch<'_>,
        run: &mut dyn FnMut(Dispatch<'_>) -> Result<()>,
    ) -> Result<()> {
        check_arguments(&shader.signature, launch.arguments)?;
        let (name, global) = (&shader.signature.name, launch.geometry.global);
        let size = group_size(shader, launch)?;
        self.check_group(size)?;
        let groups = [0, 1, 2].map(|axis| global[axis] / size[axis]);
        let most = self.limits.max_groups;
        if (0..3).any(|axis| groups[axis] > most[axis]) {
            return Err(Error::Unsupported(format!(
                "`{name}` would need {groups:?} groups, and the device allows {most:?}"
            )));
        }
        let constants =
            (0..3).filter_map(|axis| Some([shader.group_size_ids[axis]?, size[axis] as u32]));
        let mut constants = Constants::from_iter(constants);
        constants.sort_unstable();
        constants.dedup();
        if !constants.is_sorted_by(|a, b| a[0] < b[0]) {
            return Err(Error::InvalidArgument(format!(
                "`{name}` has one constant for two sides of a group of {size:?}"
            )));
        }

        let mut pushed = vec![0; pushed_bytes(shader)];
        for (&offset, &argument) in shader.offsets.iter().zip(launch.arguments) {
            let (word, bytes) = match argument {
                Argument::Scalar(constant) => (constant.bits(), constant.ty().bytes() as usize),
                memory => (address(memory), 8),
            };
            pushed[offset as usize..][..bytes].copy_from_slice(&word.to_le_bytes()[..bytes]);
        }
        run(Dispatch {
            pipeline: self.pipelines.get(constants)?,
            pushed: &pushed,
            groups,
            staged: None,
        })
    }
}

/// The launch's own, or else the shader's. That shrinks to divide the range, if it is a specialisation constant.
fn group_size(shader: &Shader, launch: &Launch<'_>) -> Result<[u64; 3]> {
    const PREFERRED: [u64; 3] = [64, 1, 1];
    let (own, global) = (shader.group_size.map(u64::from), launch.geometry.global);
    let is_free = shader.group_size_ids.map(|id| id.is_some());
    let size = launch.geometry.local.unwrap_or_else(|| {
        std::array::from_fn(|axis| {
            // GLSL gives such a constant the value 1, unless it is told another.
            let most = if own == [1; 3] { PREFERRED[axis] } else { own[axis] };
            let dividing =
                (1..=most.min(global[axis])).rev().find(|&size| global[axis].is_multiple_of(size));
            dividing.filter(|_| is_free[axis]).unwrap_or(own[axis])
        })
    });
    if (0..3).all(|axis| {
        (is_free[axis] || size[axis] == own[axis]) && global[axis].is_multiple_of(size[axis])
    }) {
        return Ok(size);
    }
    Err(Error::InvalidArgument(format!(
        "`{}` has groups of {own:?}, and cannot run a range of {global:?} in groups of {size:?} (last index first)",
        shader.signature.name
    )))
}
