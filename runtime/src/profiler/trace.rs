//! The timeline, in Chrome's trace event format.

use std::fmt::{self, Write as _};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use syclone_backends::logging;

use super::{Activity, Kind};
use crate::error::{Error, Result};

/// A row of the timeline, which the format calls a thread.
#[derive(Clone, Copy)]
pub(super) struct TrackId(u64);

impl TrackId {
    pub const NONE: Self = Self(0);
}

pub(super) struct Trace {
    path: PathBuf,
    /// Absent after an error.
    file: Option<BufWriter<File>>,
    tracks: u64,
}

/// A JSON string. With serde_json as a dependency, its `PartialEq` impls would break type inference in users'
/// code, as in `assert_eq!(numbers, [])`.
struct Quoted<'a>(&'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        self.0.chars().try_for_each(|c| match c {
            '"' | '\\' | ..' ' => write!(f, "\\u{:04x}", c as u32),
            _ => f.write_char(c),
        })?;
        f.write_char('"')
    }
}

fn unwritable(path: &Path, error: io::Error) -> Error {
    let message =
        format!("SYCLONE_TRACE names {}, which cannot be written: {error}", path.display());
    Error::invalid(message).with_source(error)
}

impl Trace {
    pub fn create(path: PathBuf) -> Result<Self> {
        let name = std::env::args_os().next().unwrap_or_default();
        let name = Path::new(&name).file_name().unwrap_or_default().to_string_lossy();
        let (pid, name) = (std::process::id(), Quoted(&name));
        let first =
            format!(r#"{{"ph":"M","name":"process_name","pid":{pid},"args":{{"name":{name}}}}}"#);
        let open = || {
            let mut file = BufWriter::new(File::create(&path)?);
            write!(file, "{{\"traceEvents\":[\n{first}")?;
            file.flush().map(|()| file)
        };
        Ok(Self { file: Some(open().map_err(|error| unwritable(&path, error))?), path, tracks: 0 })
    }

    /// No call of the program's is at hand to return an error, so it is printed.
    fn write(&mut self, write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) {
        if let Some(Err(error)) = self.file.as_mut().map(write) {
            logging::print(format_args!(
                "the trace is cut short: {}",
                unwritable(&self.path, error)
            ));
            self.file = None;
        }
    }

    fn event(&mut self, TrackId(track): TrackId, fields: fmt::Arguments<'_>) {
        let pid = std::process::id();
        self.write(|file| write!(file, ",\n{{\"pid\":{pid},\"tid\":{track},{fields}}}"));
    }

    pub fn add_track(&mut self, name: &str) -> TrackId {
        self.tracks += 1;
        let track = TrackId(self.tracks);
        self.event(
            track,
            format_args!(r#""ph":"M","name":"thread_name","args":{{"name":{}}}"#, Quoted(name)),
        );
        track
    }

    pub fn add(&mut self, track: TrackId, activity: &Activity, start: Duration, length: Duration) {
        let Activity { kind, name, bytes } = activity;
        let category = ["kernel", "transfer", "build", "host task", "wait"][*kind as usize];
        let name = if *kind == Kind::Build { &format!("build {name}") } else { name };
        let [start, length] = [start, length].map(|time| time.as_nanos() as f64 / 1e3);
        let arguments =
            if *kind == Kind::Transfer { &format!(r#","args":{{"bytes":{bytes}}}"#) } else { "" };
        let name = Quoted(name);
        self.event(track, format_args!(r#""ph":"X","cat":"{category}","name":{name},"ts":{start},"dur":{length}{arguments}"#));
    }

    pub fn close(mut self) {
        self.write(|file| file.write_all(b"\n]}\n").and_then(|()| file.flush()));
    }
}
