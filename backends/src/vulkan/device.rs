//! Lists the devices, each after its kernels with known answers have run.

use std::sync::Arc;

use syclone_ir::Geometry;
use syclone_ir::debug::DebugLevel;
use syclone_spirv_gen::vulkan::Compiled;
use syclone_spirv_gen::vulkan::probe::{Findings, examine};

use super::abilities::Abilities;
use super::context::VkContext;
use super::driver::{call, instance};
use super::program::VkProgram;
use crate::{
    Allocation, Argument, Behaviour, BinaryCache, Context, Device, DeviceInfo, Error, Fault,
    Launch, MemoryKind, NoCache, Operation, Result,
};

struct VkDevice(Arc<Abilities>);

fn list() -> Result<impl Iterator<Item = Result<Abilities>>> {
    let instance = instance()?;
    // SAFETY: the instance is never destroyed.
    let handles =
        call("vkEnumeratePhysicalDevices", || unsafe { instance.enumerate_physical_devices() })?;
    Ok(handles.into_iter().map(move |handle| Abilities::of(instance, handle)))
}

/// Whether `Queue::new` might take a device. It opens none, and runs nothing.
pub(crate) fn has_default_device() -> bool {
    list().is_ok_and(|devices| devices.flatten().any(|device| device.suits_any_program()))
}

pub(crate) fn discover(cache: &dyn BinaryCache) -> Result<Vec<Result<Arc<dyn Device>>>> {
    let mut devices = Vec::from_iter(list()?.map(|device| with_remedies(device?, cache)));
    // An index in a filter counts in the order of preference.
    devices.sort_by_key(|device| {
        device.as_ref().ok().map(|it| (!it.suits_any_program(), !it.is_discrete))
    });
    let shared = |device| Arc::new(VkDevice(Arc::new(device))) as Arc<dyn Device>;
    Ok(devices.into_iter().map(|device| device.map(shared)).collect())
}

/// The device as its probes have found it to be, now or in an earlier process.
fn with_remedies(mut device: Abilities, cache: &dyn BinaryCache) -> Result<Abilities> {
    let (name, target) = (device.info.name.clone(), format!("{:?}", device.target));
    let key = device.key(&[b"probes", target.as_bytes()]);
    let findings = match cache.load(&key).and_then(|bytes| Findings::from_bytes(&bytes)) {
        Some(findings) => findings,
        None => {
            let findings = probe(&device).map_err(|error| {
                Error::Unavailable(format!("{name} could not run its first kernels: {error}"))
            })?;
            cache.store(&key, &mut || Some(findings.to_bytes().into()));
            findings
        }
    };
    crate::note!(Debug, "vulkan: the probes of {name} found {findings:?}");
    device.target = (findings.apply(device.target))
        .map_err(|unfit| Error::Unavailable(format!("{name} gives wrong results: {unfit}")))?;
    (device.info.f64, device.info.f32_denormals) =
        (device.target.features.f64, findings.f32_denormals());
    device.info.f64_denormals = device.info.f64 && findings.f64_denormals();
    Ok(device)
}

fn probe(device: &Abilities) -> Result<Findings> {
    let context = VkContext::open(Arc::new(device.clone()))?;
    examine(&device.target, |compiled, geometry, bytes| {
        run_probe(&context, compiled, *geometry, bytes)
    })
}

fn run_probe(
    context: &VkContext,
    compiled: &Compiled,
    geometry: Geometry,
    bytes: &mut [u8],
) -> Result<()> {
    let program =
        VkProgram::generated(&context.device, compiled.clone(), DebugLevel::Off, &NoCache)?;
    let memory =
        context.allocate(Allocation { kind: MemoryKind::Host, bytes: bytes.len(), align: 16 })?;
    let start = memory.host_pointer().expect("it is host memory").as_ptr();
    let arguments = &[Argument::Global { memory: &*memory, offset: 0 }];
    let launch = Launch { program: &program, geometry, scalars: &[], arguments, native: None };
    let (stream, mut reports) = (context.stream(false)?, Vec::new());
    // SAFETY: the memory has this size, is all that the probe uses, and is left alone while that runs.
    unsafe {
        start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        stream.wait(stream.enqueue(Operation::Launch(launch))?);
        stream.poll(&mut reports);
        if let Some(Fault::Driver(error)) = reports.pop().and_then(|report| report.fault) {
            return Err(error);
        }
        start.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len());
    }
    Ok(())
}

impl Device for VkDevice {
    fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    fn behaviour(&self) -> Behaviour {
        Behaviour {
            beats_host: self.0.suits_any_program(),
            ..Behaviour::of_driver(self.0.info.kind)
        }
    }

    fn open(self: Arc<Self>) -> Result<Arc<dyn Context>> {
        Ok(Arc::new(VkContext::open(Arc::clone(&self.0))?))
    }
}
