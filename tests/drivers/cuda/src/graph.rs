//! Graphs, which come only from the capture of one stream.

use std::sync::Arc;

use crate::call::{INVALID_VALUE, LAUNCH_FAILED, Status, call, misuse, require};
use crate::objects::{self, Handle};
use crate::stream::{Command, Stream};

/// `CU_STREAM_CAPTURE_MODE_RELAXED`. In the others, an allocation on any thread could spoil a capture.
const RELAXED: u32 = 2;

struct Graph(Vec<Command>);
struct Executable(Vec<Command>);

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamBeginCapture_v2(stream: Handle, mode: u32) -> Status {
    call("cuStreamBeginCapture", || {
        require(mode == RELAXED, "only the relaxed mode is known")?;
        *Stream::running(stream)?.captured.lock() = Some(Vec::new());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamEndCapture(stream: Handle, to: Option<&mut Handle>) -> Status {
    let mut commands = None;
    let status = call("cuStreamEndCapture", || {
        commands = Stream::get(stream)?.captured.lock().take();
        require(commands.is_some(), "the stream is not capturing")
    });
    // A capture that fails has ended all the same, and leaves no graph.
    match commands.filter(|_| status == 0) {
        Some(commands) => objects::create(to, Arc::new(Graph(commands))).err().unwrap_or(0),
        None => status,
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphInstantiateWithFlags(
    to: Option<&mut Handle>,
    graph: Handle,
    flags: u64,
) -> Status {
    call("cuGraphInstantiateWithFlags", || {
        if flags != 0 {
            return Err(misuse(INVALID_VALUE, "unknown flags"));
        }
        objects::create(to, Arc::new(Executable(objects::get::<Graph>(graph)?.0.clone()))).map(drop)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphDestroy(graph: Handle) -> Status {
    call("cuGraphDestroy", || objects::destroy::<Graph>(graph).map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphExecDestroy(executable: Handle) -> Status {
    call("cuGraphExecDestroy", || objects::destroy::<Executable>(executable).map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphLaunch(executable: Handle, stream: Handle) -> Status {
    call("cuGraphLaunch", || {
        let executable = Arc::downgrade(&objects::get::<Executable>(executable)?);
        Stream::running(stream)?.push(move |context| {
            let destroyed = || misuse(LAUNCH_FAILED, "a pending graph was destroyed");
            executable.upgrade().ok_or_else(destroyed)?.0.iter().try_for_each(|it| it(context))
        });
        Ok(())
    })
}
