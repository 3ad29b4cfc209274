//! The bundle cache, and the disk cache of drivers' binaries.

use std::fs;
use std::path::{Path, PathBuf};

use syclone::interop::Bundle;
use syclone::prelude::*;
use syclone::{Backend, Error};

use crate::support::{self, on_devices, on_each_device};
use crate::tools::{affine, assert_error};

fn in_new_context(queue: &Queue) -> Result<Queue, Error> {
    Queue::builder().context(&Context::new(queue.device())?).build()
}

fn stats(queue: &Queue) -> (u64, u64) {
    (queue.context().cache_stats().builds, queue.context().cache_stats().hits)
}

#[test]
fn each_context_builds_each_piece_of_code_once() {
    on_each_device(|shared| {
        assert_eq!(shared.context(), Queue::on(shared.device())?.context());
        let (queue, data) = (in_new_context(shared)?, Buffer::<u32>::zeros(4));
        let bundle = Bundle::build(&queue, |cgh| cgh.parallel_for(4, kernel!(|i| data[i] += 1)))?;
        assert_eq!((stats(&queue), data.to_vec()?), ((1, 0), vec![0; 4]));
        assert!(bundle.symbol().contains("each_context_builds_each_piece_of_code_once"));
        for items in [4, 1] {
            queue.parallel_for(items, kernel!(|i| data[i] += 1))?;
        }
        queue.submit(|cgh| cgh.fill(Buffer::zeros(4).write(cgh), [1u8; 3]))?;
        assert_eq!(stats(&queue), (1, 2), "equal code at two sites shares a bundle");
        queue.parallel_for(4, kernel!(|i| data[i] += 2))?;
        assert_eq!((stats(&queue), data.to_vec()?), ((2, 2), vec![4, 3, 3, 3]));
        assert_eq!(stats(&in_new_context(shared)?), (0, 0));
        Ok(())
    });
}

#[test]
fn sites_that_share_a_bundle_report_their_own_lines() {
    on_each_device(|queue| {
        let [a, b] = [(); 2].map(|()| Buffer::<u32>::zeros(1));
        let first = (line!(), queue.parallel_for(2, kernel!(|i| a[i] = 5))?);
        let second = (line!(), queue.parallel_for(2, kernel!(|i| b[i] = 5))?);
        for (line, event) in [first, second] {
            assert_error(
                event.wait(),
                syclone::ErrorKind::KernelPanic,
                &[&format!("caches.rs:{line}:")],
            );
        }
        Ok(())
    });
}

#[test]
fn one_generic_site_runs_each_constants_own_code() {
    fn scaled<const N: u32>(queue: &Queue) -> Result<Vec<u32>, Error> {
        let data = Buffer::from_vec(vec![10u32]);
        queue.single_task(kernel!(|| data[0] *= N))?;
        data.to_vec()
    }
    on_each_device(|queue| {
        assert_eq!(
            [scaled::<3>(queue)?, scaled::<4>(queue)?, scaled::<3>(queue)?],
            [[30], [40], [30]]
        );
        Ok(())
    });
}

/// Runs two kernels in a new process, and returns how many came from the disk cache.
fn hits(mut child: std::process::Command, device: &Device, folder: &Path) -> usize {
    child.env("SYCLONE_DEVICE", device.filter_string()).env("SYCLONE_LOG", "debug");
    support::succeed(child.env("SYCLONE_CACHE_DIR", folder)).1.matches("disk cache hit").count()
}

fn run_two_kernels() {
    let (queue, data) = (Queue::new().unwrap(), Buffer::from_vec(vec![1u32, 2]));
    affine(&queue, &data, 3, 1).unwrap();
    queue.parallel_for(2, kernel!(|i| data[i] <<= 1)).unwrap();
    assert_eq!(data.to_vec().unwrap(), [8, 14]);
}

fn caches_binaries(device: &Device) -> bool {
    matches!(
        device.backend(),
        Backend::Cuda | Backend::LevelZero | Backend::OpenCl | Backend::Vulkan
    )
}

/// Those of the two kernels, and of the probes of each Vulkan device.
fn entries(device: &Device) -> usize {
    let probed = support::devices().iter().filter(|it| it.backend() == Backend::Vulkan).count();
    if device.backend() == Backend::Vulkan { 2 + probed } else { 2 }
}

#[test]
fn a_damaged_disk_cache_is_rebuilt() {
    if support::child_role().is_some() {
        return run_two_kernels();
    }
    on_devices(caches_binaries, |queue| {
        let parent = tempfile::tempdir().unwrap();
        let (folder, all) = (parent.path().join("cache"), entries(queue.device()));
        let run = |folder: &Path| hits(support::child("runs"), queue.device(), folder);
        assert_eq!([run(&folder), run(&folder)], [0, all]);
        let files: Vec<PathBuf> =
            folder.read_dir().unwrap().map(|file| file.unwrap().path()).collect();
        let [a, b] = [0, 1].map(|at| fs::read(&files[at]).unwrap());
        let mut flipped = a.clone();
        flipped[a.len() / 2] ^= 1;
        for damaged in [[flipped, b[..b.len() / 2].to_vec()], [b, vec![]]] {
            files.iter().zip(damaged).for_each(|(file, bytes)| fs::write(file, bytes).unwrap());
            assert_eq!(run(&folder), all - 2);
        }
        // A read-only folder serves what it has, and an entry that it cannot take is only missed.
        fs::remove_file(&files[1]).unwrap();
        let writable = fs::metadata(&folder).unwrap().permissions();
        let mut read_only = writable.clone();
        read_only.set_readonly(true);
        fs::set_permissions(&folder, read_only).unwrap();
        assert_eq!(run(&folder), all - 1);
        fs::set_permissions(&folder, writable).unwrap();
        // Root can write to that, but no user can make a folder below a file.
        assert_eq!([run(&files[0].join("below")), run(Path::new("off"))], [0, 0]);
        assert!(!Path::new("off").exists());
        Ok(())
    });
}

#[test]
#[ignore = "slow tier"]
fn many_processes_share_one_cold_disk_cache() {
    if support::child_role().is_some() {
        return run_two_kernels();
    }
    on_devices(caches_binaries, |queue| {
        let parent = tempfile::tempdir().unwrap();
        let folder = &parent.path().join("cache");
        std::thread::scope(|scope| {
            for child in (0..16).map(|_| support::child("runs")) {
                scope.spawn(move || hits(child, queue.device(), folder));
            }
        });
        assert_eq!(folder.read_dir().unwrap().count(), entries(queue.device()));
        assert_eq!(hits(support::child("runs"), queue.device(), folder), entries(queue.device()));
        Ok(())
    });
}
