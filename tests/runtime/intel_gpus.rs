//! What Intel's GPU driver asks of the runtime, as Level Zero's test driver has it.

use std::io::{Read, Seek, Write};

use syclone::ops::Sum;
use syclone::prelude::*;

use crate::support::{Outcome, queue_of_profile};

#[test]
fn a_system_call_can_use_shared_memory_after_a_kernel() -> Outcome {
    let Some(queue) = queue_of_profile("discrete") else { return Ok(()) };
    let (bytes, mut file) = (Usm::<u8>::shared(&queue, 200_000)?, tempfile::tempfile().unwrap());
    let increment = || queue.parallel_for(bytes.len(), kernel!(|i| bytes[i] += 1));
    increment()?;
    file.write_all(&bytes.host_read()?).unwrap();

    increment()?;
    let mut same_file = file.try_clone().unwrap();
    let write = move |view: syclone::HostView<'_, u8, 1, _>| same_file.write_all(&view).unwrap();
    queue.submit(|cgh| cgh.host_task(&bytes, write))?.wait()?;

    increment()?;
    file.seek(std::io::SeekFrom::Start(199_999)).unwrap();
    file.read_exact(&mut bytes.host_write()?[100_000..100_002]).unwrap();
    assert_eq!(bytes.to_vec()?[99_999..100_003], [3, 1, 2, 3]);
    Ok(())
}

#[test]
fn the_pool_gives_its_memory_back_when_the_device_is_full() -> Outcome {
    let Some(queue) = queue_of_profile("discrete") else { return Ok(()) };
    let eighth = queue.device().info().global_memory as usize / 8;
    drop(Usm::<u8>::device(&queue, eighth)?);
    let halves = [(); 2].map(|()| Usm::<u8>::device(&queue, 4 * eighth));
    assert!(halves.iter().all(Result::is_ok), "{halves:?}");
    let refusal = Usm::<u8>::device(&queue, eighth).unwrap_err();
    assert_eq!(refusal.kind(), syclone::ErrorKind::OutOfMemory);
    Ok(())
}

#[test]
fn a_reduction_fits_its_groups_to_the_kernels_own_limit() -> Outcome {
    let Some(queue) = queue_of_profile("cramped") else { return Ok(()) };
    let total = Buffer::<usize>::zeros(1);
    queue.submit(|cgh| {
        let total = total.reduce(cgh, Sum);
        cgh.parallel_for(100_000, kernel!(|i| total.combine(i)));
    })?;
    assert_eq!(total.to_vec()?, [(0..100_000).sum::<usize>()]);
    Ok(())
}
