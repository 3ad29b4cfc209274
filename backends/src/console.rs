//! Standard output and error, for threads that the program may be waiting for.
//!
//! A program can hold `stdout().lock()` while it waits for a kernel that prints. So no thread of the
//! runtime waits long for those locks: text that cannot get one is written past it.

use std::io::{self, Write};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam::channel::{SendTimeoutError, bounded};
use parking_lot::Mutex;

use crate::system::duplicate;
use crate::{Fault, Finding};

/// How long text waits for a lock that the program holds.
const PATIENCE: Duration = Duration::from_millis(50);

/// An error is the text that `print!` panics with.
type Outcome = Result<(), String>;

/// Prints a kernel's text. If that fails, as on a full disk, the kernel has panicked as Rust's would.
pub fn print_for_kernel(title: &str, out: String, err: String) -> Option<Fault> {
    let cause = Console::Out.print(out).and(Console::Err.print(err)).err()?;
    let text = format!("kernel `{title}` panicked: {cause}");
    Some(Fault::Panic(Finding { text, ..Finding::default() }))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Console {
    Out,
    Err,
}

impl Console {
    /// Prints as `print!` does: after the program's unfinished line, and into a test's capture.
    fn print(self, text: String) -> Outcome {
        // std cannot try these locks, so a thread of its own asks. These are still asking.
        static LOCKED_OUT: [Mutex<Option<JoinHandle<Outcome>>>; 2] =
            [const { Mutex::new(None) }; 2];
        if text.is_empty() {
            return Ok(());
        }
        let mut locked_out = LOCKED_OUT[self as usize].lock();
        if locked_out.as_ref().is_some_and(|thread| !thread.is_finished()) {
            return self.write_past_lock(&text);
        }
        let ((sender, receiver), (start, started)) = (bounded::<String>(0), bounded::<()>(0));
        let printer = thread::Builder::new().name("syclone-print".into()).spawn(move || {
            drop(start);
            let mut stream: Box<dyn Write> = match self {
                Self::Out => Box::new(io::stdout().lock()),
                Self::Err => Box::new(io::stderr().lock()),
            };
            match (receiver.recv(), self) {
                (Ok(text), Self::Out) => print!("{text}"),
                (Ok(text), Self::Err) => eprint!("{text}"),
                (Err(_), _) => return Ok(()),
            }
            stream.flush().map_err(|error| self.explain(error))
        });
        let Ok(printer) = printer else { return self.write_past_lock(&text) };
        _ = started.recv();
        match sender.send_timeout(text, PATIENCE) {
            Ok(()) => printer.join().unwrap_or_else(|panic| {
                Err(panic.downcast_ref::<String>().cloned().unwrap_or_default())
            }),
            Err(SendTimeoutError::Timeout(text) | SendTimeoutError::Disconnected(text)) => {
                *locked_out = Some(printer);
                self.write_past_lock(&text)
            }
        }
    }

    /// Writes to the file behind the stream, whoever holds its lock.
    pub(crate) fn write_past_lock(self, text: &str) -> Outcome {
        let file = match self {
            Self::Out => duplicate(io::stdout()),
            Self::Err => duplicate(io::stderr()),
        };
        file.and_then(|mut file| file.write_all(text.as_bytes()))
            .map_err(|error| self.explain(error))
    }

    fn explain(self, error: io::Error) -> String {
        let name = if self == Self::Out { "stdout" } else { "stderr" };
        format!("failed printing to {name}: {error}")
    }
}
