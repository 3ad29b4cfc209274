//! Devices, and how one is chosen.

mod context_id;
mod filter;
mod selector;
mod survey;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use syclone_backends::{self as backends, Backend, DeviceInfo};

pub(crate) use self::context_id::ContextId;
use self::filter::{Alternative, BACKENDS};
use self::selector::Selector;
use self::survey::Entry;
pub use self::survey::Survey;
use crate::error::{Error, ErrorKind, Result};

/// Something that runs kernels.
///
/// ```
/// # use syclone::prelude::*;
/// for device in Device::all()? {
///     println!("{}: {}", device.filter_string(), device.name());
/// }
/// # Ok::<(), syclone::Error>(())
/// ```
#[derive(Clone)]
pub struct Device {
    entry: &'static Entry,
    /// Its position among the visible devices of its back end and kind.
    index: usize,
}

impl Device {
    /// The visible devices, best first. A missing or broken driver is no error.
    ///
    /// # Errors
    /// If `ONEAPI_DEVICE_SELECTOR` or `SYCLONE_THREADS` is malformed.
    pub fn all() -> Result<Vec<Self>> {
        Ok(Survey::of(&Selector::from_environment()?, &|_| true)?.devices)
    }

    /// The best visible device that a filter string matches.
    ///
    /// A filter is comma-separated alternatives of `backend:type:index`, each part being optional:
    /// `cuda`, `gpu:1`, `opencl:cpu:0,host`. One that names back ends loads no other drivers.
    ///
    /// # Errors
    /// `InvalidFilter` if it is malformed. `NoDevice`, listing what there is, if nothing matches.
    pub fn select(filter: &str) -> Result<Self> {
        let alternatives = filter::parse(filter)?;
        let mut selector = Selector::from_environment()?;
        if alternatives.iter().any(|alternative| alternative.backend == Some(Backend::Check)) {
            selector = selector.with_check();
        }
        let matches = alternatives.iter().map(|alternative| alternative.first_match(&selector));
        let best =
            matches.collect::<Result<Vec<_>>>()?.into_iter().flatten().min_by_key(survey::rank);
        best.ok_or_else(|| unmatched(filter.trim(), &selector))
    }

    /// The device that `SYCLONE_DEVICE` picks, or else the best.
    pub(crate) fn preferred() -> Result<Self> {
        match crate::settings::text("SYCLONE_DEVICE") {
            None => Self::select(""),
            Some(filter) => Self::select(&filter).map_err(|error| {
                Error::new(error.kind(), format_args!("with SYCLONE_DEVICE set, {error}"))
                    .with_source(error)
            }),
        }
    }

    /// The device's own name.
    pub fn name(&self) -> &str {
        &self.info().name
    }

    /// The filter that selects exactly this device, such as `opencl:cpu:0`.
    pub fn filter_string(&self) -> String {
        format!("{}:{}:{}", self.backend(), filter::kind_name(self.info().kind), self.index)
    }

    /// The back end that drives it.
    pub fn backend(&self) -> Backend {
        self.entry.backend
    }

    /// Its limits and abilities.
    pub fn info(&self) -> &DeviceInfo {
        self.entry.driver.info()
    }

    pub(crate) fn behaviour(&self) -> backends::Behaviour {
        self.entry.behaviour
    }

    /// A number that no other device has.
    pub(crate) fn key(&self) -> usize {
        std::ptr::from_ref(self.entry).addr()
    }

    pub(crate) fn open(&self) -> Result<Arc<dyn backends::Context>> {
        Arc::clone(&self.entry.driver).open().map_err(Error::from_backend)
    }
}

impl Alternative {
    fn first_match(&self, selector: &Selector) -> Result<Option<Device>> {
        // Listing Vulkan's devices runs kernels on each, which a program that gets none of them should not wait for.
        if *self == Self::default()
            && selector.may_show(Backend::Vulkan)
            && let Some(best) = Survey::of(selector, &|it| it != Backend::Vulkan)?.devices.first()
            && let rank = survey::rank(best)
            && (rank < (0, Backend::Vulkan) || rank.0 <= 1 && !Backend::Vulkan.may_beat_host())
        {
            return Ok(Some(best.clone()));
        }
        let survey = Survey::of(selector, &|backend| self.backend.is_none_or(|b| b == backend))?;
        let devices = survey.devices.into_iter();
        let mut matches = devices.filter(|d| self.kind.is_none_or(|kind| d.info().kind == kind));
        Ok(matches.nth(self.index.unwrap_or(0)))
    }
}

fn unmatched(filter: &str, selector: &Selector) -> Error {
    let searched = |backend| match backend {
        Backend::Cuda | Backend::LevelZero | Backend::Vulkan | Backend::OpenCl => {
            survey::is_loaded(backend) || !selector.may_show(backend)
        }
        _ => true,
    };
    let mut survey = match Survey::of(selector, &searched) {
        Ok(survey) => survey,
        Err(error) => return error,
    };
    let skipped = BACKENDS.into_iter().filter(|&backend| !searched(backend));
    let reason = "not loaded, as the filter names another; `syclone devices` lists them all";
    survey.absences.extend(skipped.map(|backend| (backend, reason.into())));
    let message = match filter {
        "" => format!("no device is visible:{survey}"),
        _ => format!("no visible device matches `{filter}`:{survey}"),
    };
    Error::new(ErrorKind::NoDevice, message)
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.entry, other.entry)
    }
}

impl Eq for Device {}

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.entry, state);
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.filter_string(), self.name())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.filter_string()).field(&self.name()).finish()
    }
}
