//! Events. One that was never recorded counts as complete.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;

use crate::call::{INVALID_HANDLE, NOT_READY, Outcome, Status, call, give, misuse, require};
use crate::objects::{self, Handle};
use crate::stream::{Progress, Stream};

const BLOCKING_SYNC: u32 = 1;
const DISABLE_TIMING: u32 = 2;

#[derive(Clone)]
struct Record {
    progress: Arc<Progress>,
    commands: u64,
    time: Arc<OnceLock<Instant>>,
}

struct Event {
    timed: bool,
    blocks: bool,
    latest: Mutex<Option<Record>>,
}

fn latest(event: Handle) -> Outcome<Option<Record>> {
    Ok(objects::get::<Event>(event)?.latest.lock().clone())
}

fn time(event: Handle) -> Outcome<Instant> {
    let timed = objects::get::<Event>(event)?.timed;
    let record = latest(event)?.filter(|_| timed);
    let record = record.ok_or_else(|| misuse(INVALID_HANDLE, "the event has no timed record"))?;
    record.time.get().copied().ok_or(NOT_READY)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventCreate(to: Option<&mut Handle>, flags: u32) -> Status {
    call("cuEventCreate", || {
        require(flags <= 3, "unknown flags")?;
        let (timed, blocks) = (flags & DISABLE_TIMING == 0, flags & BLOCKING_SYNC != 0);
        let event = Event { timed, blocks, latest: Mutex::default() };
        objects::create(to, Arc::new(event)).map(drop)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventDestroy_v2(event: Handle) -> Status {
    call("cuEventDestroy", || objects::destroy::<Event>(event).map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventRecord(event: Handle, stream: Handle) -> Status {
    call("cuEventRecord", || {
        let (event, stream) = (objects::get::<Event>(event)?, Stream::running(stream)?);
        let time = Arc::new(OnceLock::new());
        let stamp = Arc::clone(&time);
        let commands = stream.push(move |_| {
            stamp.get_or_init(Instant::now);
            Ok(())
        });
        *event.latest.lock() = Some(Record { progress: stream.progress.clone(), commands, time });
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventQuery(event: Handle) -> Status {
    call("cuEventQuery", || {
        let latest = objects::get_anywhere::<Event>(event)?.latest.lock().clone();
        latest.map_or(Ok(()), |it| it.progress.query(it.commands))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32) -> Status {
    call("cuStreamWaitEvent", || {
        require(flags == 0, "unknown flags")?;
        let (stream, record) = (Stream::running(stream)?, latest(event)?);
        stream.push(move |_| record.as_ref().map_or(Ok(()), |it| it.progress.reach(it.commands)));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventSynchronize(event: Handle) -> Status {
    call("cuEventSynchronize", || {
        require(
            objects::get::<Event>(event)?.blocks,
            "without blocking sync, a wait spins a core",
        )?;
        latest(event)?.map_or(Ok(()), |it| it.progress.wait(it.commands))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventElapsedTime(to: Option<&mut f32>, start: Handle, end: Handle) -> Status {
    call("cuEventElapsedTime", || {
        let (start, end) = (time(start)?, time(end)?);
        give(to, 1e3 * ((end - start).as_secs_f32() - (start - end).as_secs_f32()))
    })
}
