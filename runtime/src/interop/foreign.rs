//! Kernels that syclone did not compile: SPIR-V and PTX modules, launched with flat arguments.

use std::fmt;
use std::sync::Arc;

use syclone_backends::{self as backends, ForeignCode, ForeignModule};
use syclone_lang::launch::constant_of;
use syclone_lang::{Element, Launch, Scalar};

use crate::context::Context;
use crate::error::{Error, Result, refuse_forked_child};
use crate::handler::{Handler, Operand, Task};
use crate::launch::{Flat, ForeignLaunch};
use crate::schedule::Mode;

/// Foreign code, compiled for one context. Loading the same code again is a cache hit.
#[derive(Clone)]
pub struct Module {
    code: Arc<dyn ForeignModule>,
    context: Context,
}

impl Module {
    /// Compiles a SPIR-V module: in the OpenCL flavour for an OpenCL or Level Zero device, or compute shaders
    /// for a Vulkan one. A shader's parameters are its push constants, and it has no descriptors.
    ///
    /// # Errors
    /// `InvalidArgument` if it is malformed, `Build` with the driver's log, or `Unsupported`.
    pub fn from_spirv(context: &Context, code: &[u8]) -> Result<Self> {
        Self::load(context, ForeignCode::SpirV(code))
    }

    /// Compiles PTX text, for a CUDA device.
    ///
    /// # Errors
    /// As for [`from_spirv`](Self::from_spirv).
    pub fn from_ptx(context: &Context, code: &str) -> Result<Self> {
        Self::load(context, ForeignCode::Ptx(code))
    }

    fn load(context: &Context, code: ForeignCode<'_>) -> Result<Self> {
        refuse_forked_child()?;
        Ok(Self { code: context.bundles().module(context, code)?, context: context.clone() })
    }

    /// The names of its kernels.
    pub fn kernel_names(&self) -> Vec<String> {
        self.code.kernel_names()
    }

    /// Looks a kernel up.
    ///
    /// # Errors
    /// `InvalidArgument`, listing the module's kernels, if none has that name.
    pub fn kernel(&self, name: &str) -> Result<ForeignKernel> {
        refuse_forked_child()?;
        let names = self.kernel_names();
        if !names.iter().any(|known| known == name) {
            let message = format!("the module has no kernel {name:?}. Its kernels are {names:?}");
            return Err(Error::invalid(message));
        }
        let program = self.code.kernel(name).map_err(Error::from_backend)?;
        Ok(ForeignKernel { name: name.into(), program, context: self.context.clone() })
    }
}

/// One kernel of a [`Module`].
#[derive(Clone)]
pub struct ForeignKernel {
    name: Arc<str>,
    program: Arc<dyn backends::Program>,
    context: Context,
}

impl ForeignKernel {
    /// Makes this kernel the command of the group that `arguments` belong to. The range is in
    /// SYCL's order: its last index is the kernel's dimension 0.
    ///
    /// # Safety
    /// The arguments are those that the kernel takes. It stays within the memory that they name,
    /// uses each accessor only as its mode allows, and stores only valid elements.
    pub unsafe fn launch(&self, range: impl Launch, arguments: Arguments<'_, '_>) {
        let Self { name, program, context } = self.clone();
        let launch =
            ForeignLaunch { name, program, context, space: range.space(), flat: arguments.flat };
        arguments.cgh.set_task(Task::Foreign(Box::new(launch)));
    }
}

/// The parameters of a foreign kernel, in order.
#[derive(Debug)]
#[must_use]
pub struct Arguments<'a, 'g> {
    cgh: &'a Handler<'g>,
    flat: Vec<Flat>,
}

impl<'a, 'g> Arguments<'a, 'g> {
    /// No parameters yet.
    pub fn new(cgh: &'a Handler<'g>) -> Self {
        Self { cgh, flat: Vec::new() }
    }

    /// One number.
    pub fn scalar(mut self, value: impl Scalar) -> Self {
        self.flat.push(Flat::Scalar(constant_of(value)));
        self
    }

    /// Two numbers.
    pub fn complex<T: Scalar>(self, real: T, imaginary: T) -> Self {
        self.scalar(real).scalar(imaginary)
    }

    /// A global pointer to the first element of an accessor or a `&Usm`. On OpenCL, a view must
    /// start at a multiple of the device's base address alignment, or the command is `Unsupported`.
    pub fn pointer<T: Element, const D: usize>(mut self, memory: impl Operand<'g, T, D>) -> Self {
        let access = self.cgh.record(self.cgh.operand(memory, Mode::ReadWrite));
        self.flat.extend(access.map(|access| Flat::Pointer { access }));
        self
    }

    /// A pointer, then `D` extents, then `D` strides in elements, each a 64-bit integer.
    pub fn array<T: Element, const D: usize>(mut self, memory: impl Operand<'g, T, D>) -> Self {
        let Some(access) = self.cgh.record(self.cgh.operand(memory, Mode::ReadWrite)) else {
            return self;
        };
        self.flat.push(Flat::Pointer { access });
        let Some(window) = self.cgh.window(access) else { return self };
        let strides = window.strides.map(|bytes| bytes / size_of::<T>().max(1));
        window.extent[..D]
            .iter()
            .chain(&strides[..D])
            .fold(self, |this, &number| this.scalar(number))
    }

    /// Work-group memory for `count` elements.
    pub fn local<T: Element>(mut self, count: usize) -> Self {
        self.flat.push(Flat::Local { bytes: count.saturating_mul(size_of::<T>()) });
        self
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("kernels", &self.kernel_names()).finish_non_exhaustive()
    }
}

impl fmt::Debug for ForeignKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ForeignKernel").field("name", &self.name).finish_non_exhaustive()
    }
}
