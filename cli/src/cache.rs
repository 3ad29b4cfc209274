//! `syclone cache`.

use std::io::{self, Write};

use syclone_runtime::tool::{DiskCache, Entry};

use crate::{Outcome, size};

const OFF: &str = "The disk cache is off. Set SYCLONE_CACHE_DIR to a folder to turn it on.";

fn summary(entries: &[Entry]) -> String {
    let noun = if entries.len() == 1 { "entry" } else { "entries" };
    format!("{} {noun}, {}", entries.len(), size(entries.iter().map(|entry| entry.bytes).sum()))
}

pub fn show(out: &mut impl Write) -> Outcome {
    let cache = DiskCache::default();
    let Some(folder) = &cache.folder else { return Ok(writeln!(out, "{OFF}")?) };
    let entries = cache.entries().map_err(|error| format!("{}: {error}", folder.display()))?;
    writeln!(out, "{}: {} of at most {}", folder.display(), summary(&entries), size(cache.limit))?;
    if let Some(problem) = cache.problem() {
        writeln!(
            out,
            "It is not being used, as {problem}. Make it yours alone, with `chmod go-w`."
        )?;
    }
    Ok(())
}

pub fn clear(out: &mut impl Write) -> Outcome {
    let cache = DiskCache::default();
    let Some(folder) = &cache.folder else { return Ok(writeln!(out, "{OFF}")?) };
    let entries = cache.entries().map_err(|error| format!("{}: {error}", folder.display()))?;
    for Entry { path, .. } in &entries {
        match std::fs::remove_file(path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(format!("cannot delete {}: {error}", path.display()).into());
            }
            _ => {}
        }
    }
    Ok(writeln!(out, "{}: deleted {}", folder.display(), summary(&entries))?)
}
