//! The test driver notices misuse. Without that, the other tests would prove little.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use crate::driver::{call, create_context, on_driver};

const INVALID_VALUE: u32 = 1;
const INVALID_CONTEXT: u32 = 201;
const INVALID_HANDLE: u32 = 400;
const NOT_PERMITTED: u32 = 800;

fn allocate(bytes: usize) -> Result<u64, u32> {
    let mut address = 0;
    match call!(cuMemAlloc_v2(&mut address => &mut u64, bytes => usize) -> u32) {
        0 => Ok(address),
        status => Err(status),
    }
}

#[test]
fn broken_rules_of_the_api_are_errors() {
    on_driver("lenient=1", || {
        static IN_CALLBACK: AtomicU32 = AtomicU32::new(0);
        extern "C" fn callback(_: usize) {
            IN_CALLBACK.store(allocate(8).unwrap_err(), SeqCst);
        }
        create_context();
        assert_eq!(std::thread::spawn(|| allocate(8)).join().unwrap(), Err(INVALID_CONTEXT));
        assert_eq!(allocate(0), Err(INVALID_VALUE));

        let (memory, pageable, mut stream) = (allocate(8).unwrap(), [0u8; 8], 0);
        assert_eq!(call!(cuStreamCreate(&mut stream => &mut usize, 1 => u32) -> u32), 0);
        let from = pageable.as_ptr() as u64;
        let copy =
            call!(cuMemcpyAsync(memory => u64, from => u64, 8 => usize, stream => usize) -> u32);
        let fill =
            call!(cuMemsetD8Async(memory => u64, 0 => u8, 9 => usize, stream => usize) -> u32);
        let free = call!(cuMemFreeHost(memory => u64) -> u32);
        assert_eq!([copy, fill, free], [INVALID_VALUE; 3]);

        call!(cuLaunchHostFunc(stream => usize, callback => extern "C" fn(usize), 0 => usize) -> u32);
        let wait = || call!(cuStreamSynchronize(stream => usize) -> u32);
        assert_eq!((wait(), IN_CALLBACK.load(SeqCst)), (0, NOT_PERMITTED));
        create_context();
        assert_eq!(wait(), INVALID_CONTEXT);
        call!(cuCtxPopCurrent_v2(0 => usize) -> u32);
        call!(cuStreamDestroy_v2(stream => usize) -> u32);
        assert_eq!(wait(), INVALID_HANDLE);
    });
}
