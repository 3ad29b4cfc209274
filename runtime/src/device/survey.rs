//! Finds devices. Each driver is loaded once, and only when a caller needs its devices.

use std::fmt;
use std::sync::{Arc, OnceLock};

use syclone_backends::{self as backends, Backend, Behaviour, DeviceKind};

use super::Device;
use super::filter::BACKENDS;
use super::selector::Selector;
use crate::context::disk_cache::DiskCache;
use crate::error::{Error, Result, refuse_forked_child};

/// A usable device. It lasts as long as the process, as its driver does.
pub(super) struct Entry {
    pub backend: Backend,
    pub behaviour: Behaviour,
    pub driver: Arc<dyn backends::Device>,
}

#[derive(Default)]
struct Discovered {
    usable: Vec<Entry>,
    /// Why the back end, or each other device of it, cannot be used.
    problems: Vec<String>,
    /// A variable that configures the back end is malformed, so choosing another device would be wrong.
    misconfigured: Option<Error>,
}

fn discovered(backend: Backend) -> &'static OnceLock<Discovered> {
    static BY_BACKEND: [OnceLock<Discovered>; BACKENDS.len()] = [const { OnceLock::new() }; _];
    &BY_BACKEND[backend as usize]
}

pub(super) fn is_loaded(backend: Backend) -> bool {
    discovered(backend).get().is_some()
}

fn discover(backend: Backend) -> Discovered {
    let listed = match (backend, backend.discover(&DiskCache::default())) {
        (Backend::Check, _) => Ok(vec![Ok(syclone_check::device())]),
        // The processor has no code generator.
        (Backend::Host, Err(_)) => Ok(vec![Ok(syclone_check::native_host())]),
        (_, listed) => listed,
    };
    let mut found = Discovered::default();
    for device in listed.unwrap_or_else(|error| vec![Err(error)]) {
        match device {
            Ok(driver) => {
                let behaviour = driver.behaviour();
                found.usable.push(Entry { backend, behaviour, driver })
            }
            Err(error @ backends::Error::InvalidArgument(_)) => {
                found.misconfigured = Some(Error::from_backend(error));
            }
            Err(error) => found.problems.push(error.to_string()),
        }
    }
    if found.usable.is_empty() && found.problems.is_empty() {
        found.problems.push("its driver lists no device".into());
    }
    found
}

/// The visible devices, and why there are no others.
#[derive(Debug, Default)]
pub struct Survey {
    /// Best first.
    pub devices: Vec<Device>,
    /// Why a back end, or one of its devices, is absent.
    pub absences: Vec<(Backend, String)>,
}

impl Survey {
    /// Looks at every back end.
    pub fn everything() -> Result<Self> {
        Self::of(&Selector::from_environment()?.with_check(), &|_| true)
    }

    pub(super) fn of(selector: &Selector, wanted: &dyn Fn(Backend) -> bool) -> Result<Self> {
        refuse_forked_child()?;
        let mut survey = Self::default();
        for backend in BACKENDS.into_iter().filter(|&backend| wanted(backend)) {
            if !selector.may_show(backend) {
                if backend != Backend::Check {
                    survey.absences.push((backend, "ONEAPI_DEVICE_SELECTOR hides it".into()));
                }
                continue;
            }
            let found = discovered(backend).get_or_init(|| discover(backend));
            if let Some(error) = &found.misconfigured {
                return Err(error.clone());
            }
            survey.absences.extend(found.problems.iter().map(|problem| (backend, problem.clone())));
            for (number, entry) in found.usable.iter().enumerate() {
                let info = entry.driver.info();
                if selector.shows(backend, info.kind, number) {
                    let alike = |d: &&Device| d.backend() == backend && d.info().kind == info.kind;
                    let index = survey.devices.iter().filter(alike).count();
                    survey.devices.push(Device { entry, index });
                } else {
                    let reason = format!("ONEAPI_DEVICE_SELECTOR hides `{}`", info.name);
                    survey.absences.push((backend, reason));
                }
            }
        }
        survey.devices.sort_by_key(rank);
        Ok(survey)
    }
}

/// Lower is better.
pub(super) fn rank(device: &Device) -> (u8, Backend) {
    let class = match (device.backend(), device.info().kind) {
        (Backend::Check, _) => 5,
        (Backend::Host, _) => 1,
        (_, DeviceKind::Gpu) if device.behaviour().beats_host => 0,
        (_, DeviceKind::Gpu) => 2,
        // A rasteriser in software is the slowest way to use a processor.
        (Backend::Vulkan, _) => 4,
        _ => 3,
    };
    (class, device.backend())
}

impl fmt::Display for Survey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for device in &self.devices {
            write!(f, "\n  {}  {}", device.filter_string(), device.name())?;
        }
        self.absences.iter().try_for_each(|(backend, reason)| write!(f, "\n  {backend}: {reason}"))
    }
}
