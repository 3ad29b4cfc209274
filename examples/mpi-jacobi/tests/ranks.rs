//! The solver under `mpiexec`, on every device.

#[path = "../../../tests/support/mod.rs"]
mod support;

use std::process::Command;

use syclone::{Backend, Device};

const SIZE: usize = 13;

fn solver(device: &Device, ranks: usize, size: &str, steps: usize) -> Command {
    let mut command = Command::new("mpiexec");
    command.args([
        "-n",
        &ranks.to_string(),
        env!("CARGO_BIN_EXE_mpi-jacobi"),
        size,
        &steps.to_string(),
    ]);
    command.env("SYCLONE_DEVICE", device.filter_string());
    command
}

#[test]
fn one_two_and_four_ranks_give_one_field() {
    support::on_each_device(|queue| {
        let checksums = [1, 2, 4].map(|ranks| {
            let (output, _) =
                support::succeed(&mut solver(queue.device(), ranks, &SIZE.to_string(), 15));
            output.lines().find(|line| line.starts_with("checksum")).unwrap().to_owned()
        });
        assert!(checksums.iter().all(|checksum| *checksum == checksums[0]), "{checksums:?}");
        Ok(())
    });
}

#[test]
fn a_step_moves_only_its_halos() {
    let wanted = |device: &Device| device.backend() != Backend::Check;
    support::on_devices(wanted, |queue| {
        let [short, long] = [2, 12].map(|steps| {
            let mut command = solver(queue.device(), 2, &SIZE.to_string(), steps);
            let (_, log) = support::succeed(command.env("SYCLONE_LOG", "debug"));
            let transfers = log.split("syclone: transfer ").skip(1);
            transfers
                .map(|rest| rest.split(' ').next().unwrap().parse::<usize>().unwrap())
                .sum::<usize>()
        });
        // Each of the two ranks sends one plane and receives one.
        assert_eq!(long - short, 10 * 2 * 2 * SIZE * SIZE * size_of::<f32>());
        Ok(())
    });
}

#[test]
fn bad_input_stops_every_rank_with_a_message() {
    for (size, filter, words) in [
        ("3", "", "SIZE must be from 4"),
        ("big", "", "`big` is not a count"),
        ("9", "hots", "`hots`"),
    ] {
        let output =
            support::run(solver(&support::devices()[0], 2, size, 1).env("SYCLONE_DEVICE", filter));
        assert!(!output.status.success());
        assert!(String::from_utf8_lossy(&output.stderr).contains(words), "{output:?}");
    }
}

#[test]
fn an_mpi_that_allows_no_threads_is_refused() {
    // MPI's profiling interface lets a library stand in for any function.
    const SINGLE_THREADED: &str = "#include <mpi.h>
        int MPI_Init_thread(int *argc, char ***argv, int wanted, int *provided) {
            return PMPI_Init_thread(argc, argv, MPI_THREAD_SINGLE, provided);
        }";
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (source, library) = (folder.join("single_threaded.c"), folder.join("single_threaded.so"));
    std::fs::write(&source, SINGLE_THREADED).unwrap();
    support::succeed(
        Command::new("mpicc").args(["-shared", "-fPIC", "-o"]).args([&library, &source]),
    );

    let output = support::run(solver(&support::devices()[0], 2, "9", 1).env("LD_PRELOAD", library));
    assert!(!output.status.success());
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("allows no other threads"),
        "{output:?}"
    );
}
