//! Driver calls inside a command, and foreign allocations.

use std::ffi::c_void;
use std::ptr::null;
use std::sync::{Arc, mpsc};

use libloading::Library;
use syclone::interop::{self, NativeMemory, NativeScope};
use syclone::prelude::*;
use syclone::{Backend, ErrorKind};

use crate::support::on_each_device;
use crate::tools::{Gate, affine, assert_error};

/// Appends a fill of `count` words to the scope's queue, as a foreign library would.
///
/// # Safety
/// `to` has that many words, which the command may write.
unsafe fn driver_fill(scope: &NativeScope, to: NativeMemory, value: &'static u32, count: usize) {
    type Nothing = *const c_void;
    type Cuda = unsafe extern "C" fn(usize, u32, usize, usize) -> i32;
    type LevelZero =
        unsafe extern "C" fn(usize, usize, &u32, usize, usize, Nothing, u32, Nothing) -> i32;
    type OpenCl =
        unsafe extern "C" fn(usize, usize, &u32, usize, usize, usize, u32, Nothing, Nothing) -> i32;
    type Vulkan = unsafe extern "system" fn(usize, usize, usize, usize, u32);
    type FindVulkan = unsafe extern "system" fn(usize, *const std::ffi::c_char) -> Vulkan;
    let (queue, address, bytes) = (scope.handles().queue, to.handle + to.offset, 4 * count);
    // SAFETY: syclone has these libraries loaded, and the signatures are those of their headers.
    let status = unsafe {
        let open = |name: &str| Library::new(name).unwrap();
        match scope.backend() {
            Backend::Cuda => {
                let library = open("libcuda.so.1");
                library.get::<Cuda>(b"cuMemsetD32Async").unwrap()(address, *value, count, queue)
            }
            Backend::LevelZero => {
                let library = open("libze_loader.so.1");
                let fill = library.get::<LevelZero>(b"zeCommandListAppendMemoryFill").unwrap();
                fill(queue, address, value, 4, bytes, null(), 0, null())
            }
            Backend::OpenCl => {
                let library = open("libOpenCL.so.1");
                let fill = library.get::<OpenCl>(b"clEnqueueFillBuffer").unwrap();
                fill(queue, to.handle, value, 4, to.offset, bytes, 0, null(), null())
            }
            Backend::Vulkan => {
                let library = open("libvulkan.so.1");
                let find = library.get::<FindVulkan>(b"vkGetDeviceProcAddr").unwrap();
                find(scope.handles().context, c"vkCmdFillBuffer".as_ptr())(
                    queue, to.handle, to.offset, bytes, *value,
                );
                0
            }
            _ => {
                let first = std::ptr::with_exposed_provenance_mut(address);
                std::slice::from_raw_parts_mut(first, count).fill(*value);
                0
            }
        }
    };
    assert_eq!(status, 0);
}

#[test]
fn driver_calls_take_their_place_in_the_order() {
    on_each_device(|queue| {
        let data = Buffer::from_vec(vec![1; 5]);
        let (gate, middle) = (Gate::over(queue, &data)?, data.slice(1..3)?);
        affine(queue, &data, 2, 0)?;
        queue.submit(|cgh| {
            let token = interop::native_token(cgh, middle.write(cgh));
            // SAFETY: it fills the two words of its accessor, on the scope's queue.
            unsafe {
                interop::native_command(cgh, move |scope| {
                    driver_fill(scope, scope.memory(token), &7, 2)
                })
            };
        })?;
        affine(queue, &data, 10, 0)?;
        drop(gate);
        assert_eq!(data.to_vec()?, [20, 70, 70, 20, 20]);
        Ok(())
    });
}

#[test]
fn a_panic_among_driver_calls_fails_only_their_command() {
    on_each_device(|queue| {
        // SAFETY: it makes no call.
        let event =
            queue.submit(|cgh| unsafe { interop::native_command(cgh, |_| panic!("no BLAS")) })?;
        assert_error(event.wait(), ErrorKind::HostTaskPanic, &["no BLAS"]);
        affine(queue, &Buffer::zeros(1), 1, 1)?.wait()
    });
}

#[test]
fn an_adopted_allocation_is_used_in_place_and_its_owner_outlives_its_commands() {
    on_each_device(|queue| {
        // Any allocation of the context will do as the foreign one.
        let (foreign, (send, handle)) = (Usm::<u32>::device(queue, 3)?, mpsc::channel());
        foreign.copy_from(&[1, 2, 3])?;
        let asked = queue.submit(|cgh| {
            let token = interop::native_token(cgh, &foreign);
            // SAFETY: it makes no call.
            unsafe {
                interop::native_command(cgh, move |scope| {
                    send.send(scope.memory(token).handle).unwrap()
                })
            };
        })?;
        asked.wait()?;

        let (owner, gate) = (Arc::new(foreign), Gate::new(queue)?);
        // SAFETY: it holds three words, and is not used otherwise until the command has ended.
        let adopted: Usm<u32> =
            unsafe { interop::adopt(queue, handle.recv().unwrap(), 3, Arc::clone(&owner)) }?;
        let event = queue.submit(|cgh| {
            cgh.depends_on(&gate.event);
            cgh.parallel_for(3, kernel!(|i| adopted[i] *= 5));
        })?;
        drop(adopted);
        assert_eq!(Arc::strong_count(&owner), 2);
        drop(gate);
        event.released().wait()?;
        assert_eq!((Arc::strong_count(&owner), owner.to_vec()?), (1, vec![5, 10, 15]));
        Ok(())
    });
}
