//! From a launch to the driver's launches, each with its flat list of arguments.

use smallvec::SmallVec;
use syclone_ir::gpu::{self, Binding, Layout, Limits};
use syclone_ir::{Constant, Type};
use syclone_spirv_gen::foreign;

use super::check_arguments;
use crate::gpu::{Extras, Needs, pieces};
use crate::{Argument, Launch, Result};

/// What a program takes.
pub(crate) enum Signature {
    Generated(Layout),
    Foreign(foreign::Signature),
}

/// One launch by the driver.
pub(crate) struct Dispatch<'a> {
    /// Work-items along each axis.
    pub(crate) global: [u64; 3],
    /// Absent if a foreign kernel leaves it to the driver.
    pub(crate) local: Option<[u64; 3]>,
    /// One for each of the entry point's parameters.
    pub(crate) arguments: &'a [Argument<'a>],
}

impl Signature {
    pub(crate) fn needs(&self) -> Needs {
        match self {
            Self::Generated(layout) => Needs::of(layout),
            Self::Foreign(_) => Needs::default(),
        }
    }

    /// Calls `run` for each launch that the driver has to make, until one fails.
    #[inline]
    pub(crate) fn dispatch(
        &self,
        launch: &Launch<'_>,
        extras: Extras<'_>,
        limits: &Limits,
        run: &mut impl FnMut(Dispatch<'_>) -> Result<()>,
    ) -> Result<()> {
        let layout = match self {
            Self::Generated(layout) => layout,
            Self::Foreign(kernel) => {
                check_arguments(kernel, launch.arguments)?;
                let (global, local) = (launch.geometry.global, launch.geometry.local);
                return run(Dispatch { global, local, arguments: launch.arguments });
            }
        };
        let resolve = |source| extras.resolve(launch, source);
        let is_offset =
            |parameter: &gpu::Parameter| matches!(parameter, gpu::Parameter::ByteOffset(_));
        let passes_offsets = layout.parameters().iter().any(is_offset);
        let argument = |binding| match binding {
            Binding::Scalar(constant) => Argument::Scalar(constant),
            Binding::Memory(source) => match resolve(source) {
                Argument::Global { memory, .. } if passes_offsets => {
                    Argument::Global { memory, offset: 0 }
                }
                whole => whole,
            },
            Binding::ByteOffset(source) => {
                let offset =
                    if let Argument::Global { offset, .. } = resolve(source) { offset } else { 0 };
                Argument::Scalar(Constant::new(Type::I64, offset as u64))
            }
        };
        for piece in pieces(layout, &launch.geometry, limits)? {
            let mut arguments = SmallVec::<[_; 24]>::new();
            arguments.extend(layout.bindings(launch.scalars, &piece).map(argument));
            let global = [0, 1, 2].map(|axis| piece.groups[axis] * piece.group_size[axis]);
            run(Dispatch { global, local: Some(piece.group_size), arguments: &arguments })?;
        }
        Ok(())
    }
}
