//! Buffers follow their commands between devices, and only what is stale moves.

use syclone::prelude::*;

use crate::support::{self, Outcome, devices, on_devices, on_each_device};
use crate::tools::{affine, has_own_memory};

#[test]
fn a_value_passes_between_every_pair_of_devices() {
    on_each_device(|a| {
        for device in devices() {
            let (b, data) = (Queue::on(device)?, Buffer::from_vec(vec![2]));
            affine(a, &data, 1, 3)?;
            affine(&b, &data, 10, 0)?;
            data.host_write()?[0] -= 1;
            affine(a, &data, 2, 0)?;
            assert_eq!(data.to_vec()?, [98], "by way of {device}");
        }
        Ok(())
    });
}

#[test]
fn contents_outlive_the_contexts_that_made_them() {
    on_each_device(|queue| {
        let data = Buffer::<u32>::zeros(6);
        for at in 0..6 {
            let passing = Queue::builder().context(&Context::new(queue.device())?).build()?;
            let part = data.slice(at..=at)?;
            passing.submit(|cgh| cgh.fill(part.overwrite(cgh), at as u32))?.released().wait()?;
            assert_eq!(data.slice(..=at / 2)?.to_vec()?.last(), Some(&(at as u32 / 2)));
        }
        assert_eq!(data.download(queue)?.wait()?, [0, 1, 2, 3, 4, 5]);
        Ok(())
    });
}

/// The lines that `SYCLONE_LOG` prints, of those that start with `word`, when `body` runs in a child.
fn logged(word: &str, body: fn(&Queue) -> Outcome, check: impl Fn(Vec<&str>)) {
    if support::child_role().is_some() {
        return body(&Queue::new().unwrap()).unwrap();
    }
    on_devices(has_own_memory, |queue| {
        let mut child = support::child("logs");
        child.env("SYCLONE_DEVICE", queue.device().filter_string()).env("SYCLONE_LOG", "debug");
        let (_, log) = support::succeed(&mut child);
        let lines = log.lines().filter_map(|line| line.strip_prefix("syclone: "));
        check(lines.filter_map(|line| line.strip_prefix(word)).collect());
        Ok(())
    });
}

#[test]
fn only_stale_regions_move() {
    let body = |queue: &Queue| {
        let touch = |data: &Buffer<u32>| queue.submit(|cgh| _ = data.read_write(cgh))?.wait();
        let data = Buffer::from_vec(vec![1u32; 1000]);
        touch(&data)?;
        touch(&data)?;
        data.slice(10..20)?.host_write()?[0] = 2;
        touch(&data)?;
        data.slice(..3)?.to_vec()?;
        data.slice(..4)?.to_vec()?;
        touch(&Buffer::zeros(1000))?;
        queue.submit(|cgh| _ = Buffer::from_vec(vec![1u8; 99]).overwrite(cgh))?.wait()
    };
    logged("transfer ", body, |transfers| {
        let want = [(4000, "device"), (40, "host"), (40, "device"), (12, "host"), (4, "host")];
        assert_eq!(transfers, want.map(|(bytes, to)| format!("{bytes} bytes to the {to}")));
    });
}

#[test]
fn a_steady_loop_allocates_once() {
    let body = |queue: &Queue| {
        (0..20).try_for_each(|step| {
            let data = Buffer::<u32>::zeros(100_000 + step);
            let event = queue.submit(|cgh| cgh.fill(data.overwrite(cgh), 1))?;
            drop(data);
            event.released().wait()
        })
    };
    logged("allocate ", body, |allocations| assert_eq!(allocations.len(), 1, "{allocations:?}"));
}
