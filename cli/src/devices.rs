//! `syclone devices`.

use std::io::Write;

use serde_json::json;
use syclone::{Device, DeviceInfo, Error};
use syclone_runtime::tool::{Survey, default_device};

use crate::{Outcome, size};

/// Each with its key in JSON, and its name for people.
fn abilities(info: &DeviceInfo) -> [(&'static str, &'static str, bool); 6] {
    [
        ("f64", "f64", info.f64),
        ("atomics_64", "64-bit atomics", info.atomics_64),
        ("f32_denormals", "f32 denormals", info.f32_denormals),
        ("f64_denormals", "f64 denormals", info.f64_denormals),
        ("exact_f32_division", "exact f32 division", info.exact_f32_division),
        ("shared_allocations", "shared allocations", info.shared_allocations),
    ]
}

/// The list is most useful when `SYCLONE_DEVICE` is wrong, so that error comes only after it.
fn survey() -> Result<(Survey, Result<Device, Error>), Error> {
    Ok((Survey::everything()?, default_device()))
}

pub fn list(out: &mut impl Write) -> Outcome {
    let (survey, default) = survey()?;
    for device in &survey.devices {
        let info = device.info();
        let mark = if default.as_ref().ok() == Some(device) { "  (default)" } else { "" };
        writeln!(out, "{}  {}{mark}", device.filter_string(), info.name)?;
        writeln!(out, "    driver   {}, from {}", info.driver, info.vendor)?;
        let (units, items) = (info.compute_units, info.max_group_size);
        writeln!(out, "    compute  {units} units, groups of up to {items} items")?;
        let [global, most, local] =
            [info.global_memory, info.max_allocation, info.local_memory as u64].map(size);
        writeln!(out, "    memory   {global} global, {most} in one allocation, {local} local")?;
        for (label, wanted) in [("has", true), ("lacks", false)] {
            let names = abilities(info).into_iter().filter(|ability| ability.2 == wanted);
            let names: Vec<_> = names.map(|ability| ability.1).collect();
            if !names.is_empty() {
                writeln!(out, "    {label:8} {}", names.join(", "))?;
            }
        }
        writeln!(out)?;
    }
    if !survey.absences.is_empty() {
        writeln!(out, "Not available:")?;
    }
    for (backend, reason) in &survey.absences {
        writeln!(out, "    {backend:10}  {reason}")?;
    }
    Ok(default.map(drop)?)
}

pub fn list_as_json(out: &mut impl Write) -> Outcome {
    let (survey, default) = survey()?;
    let describe = |device: &Device| {
        let info = device.info();
        let mut entry = json!({
            "filter": device.filter_string(),
            "default": default.as_ref().ok() == Some(device),
            "backend": device.backend().name(),
            "type": format!("{:?}", info.kind).to_lowercase(),
            "name": info.name,
            "vendor": info.vendor,
            "driver": info.driver,
            "compute_units": info.compute_units,
            "max_group_size": info.max_group_size,
            "local_memory": info.local_memory,
            "global_memory": info.global_memory,
            "max_allocation": info.max_allocation,
        });
        abilities(info).into_iter().for_each(|(key, _, present)| entry[key] = present.into());
        entry
    };
    let devices: Vec<_> = survey.devices.iter().map(describe).collect();
    let absences = survey.absences.iter();
    let absences: Vec<_> = absences
        .map(|(backend, why)| json!({ "backend": backend.name(), "reason": why }))
        .collect();
    writeln!(out, "{:#}", json!({ "devices": devices, "unavailable": absences }))?;
    Ok(default.map(drop)?)
}
