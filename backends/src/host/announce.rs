//! Tells gdb and perf what generated code is called.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::ptr::{self, NonNull};
use std::sync::LazyLock;

use parking_lot::Mutex;
use syclone_cpu_gen::{Code, debug_object};
use syclone_ir::Kernel;

/// The structures of "JIT Compilation Interface" in gdb's manual.
#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    object: *const u8,
    object_bytes: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    relevant: *mut Entry,
    first: *mut Entry,
}

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

// gdb looks for these two names. They are weak, so that a program can link another JIT too.
std::arch::global_asm!(
    ".pushsection .text.__jit_debug_register_code, \"ax\"",
    ".balign 4",
    ".weak __jit_debug_register_code",
    ".type __jit_debug_register_code, %function",
    "__jit_debug_register_code: ret",
    ".popsection",
    ".pushsection .data.__jit_debug_descriptor, \"aw\"",
    ".balign 8",
    ".weak __jit_debug_descriptor",
    ".type __jit_debug_descriptor, %object",
    "__jit_debug_descriptor: .quad 1, 0, 0",
    ".popsection",
);

unsafe extern "C" {
    static mut __jit_debug_descriptor: Descriptor;
    fn __jit_debug_register_code();
}

/// Guards the descriptor and its list.
static LIST: Mutex<()> = Mutex::new(());

static PERF_MAP: LazyLock<Option<File>> = LazyLock::new(|| {
    std::env::var_os("SYCLONE_PERF_MAP").filter(|setting| !setting.is_empty() && setting != "0")?;
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let file =
        OpenOptions::new().append(true).create(true).custom_flags(libc::O_NOFOLLOW).open(&path);
    file.map_err(|error| complain(&error)).ok()
});

fn complain(error: &io::Error) {
    _ = writeln!(
        io::stderr(),
        "syclone: SYCLONE_PERF_MAP is set, but the map cannot be written: {error}"
    );
}

/// Keeps code known to gdb.
pub struct Announcement {
    entry: NonNull<Entry>,
    _object: Vec<u8>,
}

// SAFETY: the entry is touched only under `LIST`.
unsafe impl Send for Announcement {}

impl Announcement {
    pub fn new(kernel: &Kernel, code: &Code, address: usize) -> Self {
        if let Some(mut map) = PERF_MAP.as_ref() {
            let line = format!("{address:x} {:x} {}\n", code.text_bytes, kernel.name);
            map.write_all(line.as_bytes()).unwrap_or_else(|error| complain(&error));
        }
        let object = debug_object(kernel, code, address as u64);
        let entry = Entry {
            next: ptr::null_mut(),
            previous: ptr::null_mut(),
            object: object.as_ptr(),
            object_bytes: object.len() as u64,
        };
        let entry = NonNull::from(Box::leak(Box::new(entry)));
        let _guard = LIST.lock();
        // SAFETY: the lock is held, and each entry in the list is alive until it is unlinked.
        unsafe {
            let next = __jit_debug_descriptor.first;
            (*entry.as_ptr()).next = next;
            if !next.is_null() {
                (*next).previous = entry.as_ptr();
            }
            __jit_debug_descriptor.first = entry.as_ptr();
            notify(REGISTER, entry);
        }
        Self { entry, _object: object }
    }
}

impl Drop for Announcement {
    fn drop(&mut self) {
        let _guard = LIST.lock();
        // SAFETY: as above. The entry came from a box, and nothing points to it once it is unlinked.
        unsafe {
            let Entry { next, previous, .. } = *self.entry.as_ptr();
            if !next.is_null() {
                (*next).previous = previous;
            }
            if previous.is_null() {
                __jit_debug_descriptor.first = next;
            } else {
                (*previous).next = next;
            }
            notify(UNREGISTER, self.entry);
            drop(Box::from_raw(self.entry.as_ptr()));
        }
    }
}

/// # Safety
/// `LIST` is locked.
unsafe fn notify(action: u32, entry: NonNull<Entry>) {
    // SAFETY: nothing else writes the descriptor, and the function only serves as a breakpoint.
    unsafe {
        __jit_debug_descriptor.action = action;
        __jit_debug_descriptor.relevant = entry.as_ptr();
        __jit_debug_register_code();
    }
}
