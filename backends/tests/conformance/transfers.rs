//! Allocations, copies and fills, against the same done with slices.

use fastrand::Rng;
use syclone_backends::{Allocation, Argument, Error, MemoryKind, Operation, Place, Rows};

use crate::rig::{each_device, range};

const BYTES: usize = 4096;

fn noise(rng: &mut Rng, bytes: usize) -> Vec<u8> {
    (0..bytes).map(|_| rng.u8(..)).collect()
}

fn shape(rng: &mut Rng, unit: usize) -> Rows {
    let mut extent = |most| if rng.bool() { 1 } else { rng.usize(2..=most) };
    Rows { rows: extent(5), slices: extent(3), bytes: unit * extent(64 / unit + 1) }
}

/// A block within the half of the memory that starts at `start`.
fn place(rng: &mut Rng, shape: Rows, start: usize) -> Place<()> {
    let row_pitch = shape.bytes + rng.usize(..3) * rng.usize(..9);
    let gap = if rng.bool() { row_pitch } else { rng.usize(..9) };
    Place {
        base: (),
        offset: start + [0, 16, rng.usize(..100)][rng.usize(..3)],
        row_pitch: if shape.rows == 1 { 0 } else { row_pitch },
        slice_pitch: if shape.slices == 1 { 0 } else { row_pitch * shape.rows + gap },
    }
}

fn on<B>(base: B, Place { offset, row_pitch, slice_pitch, .. }: Place<()>) -> Place<B> {
    Place { base, offset, row_pitch, slice_pitch }
}

fn copied(source: &[u8], from: Place<()>, target: &[u8], to: Place<()>, shape: Rows) -> Vec<u8> {
    let mut target = target.to_vec();
    for (from, to) in from.row_offsets(shape).zip(to.row_offsets(shape)) {
        target[to..][..shape.bytes].copy_from_slice(&source[from..][..shape.bytes]);
    }
    target
}

#[test]
fn strided_copies_move_exactly_their_rows() {
    each_device(|rig| {
        let rng = &mut Rng::with_seed(1);
        for _ in 0..90 {
            let shape = shape(rng, 1);
            let (from, to) = (place(rng, shape, 0), place(rng, shape, BYTES / 2));
            let (a, b) = (noise(rng, BYTES), noise(rng, BYTES));
            let kinds = [(); 2].map(|()| *rng.choice(rig.kinds()).unwrap());
            let case = format!("{shape:?} from {from:?} to {to:?} in {kinds:?}");
            let (source, expected) = (rig.memory(kinds[0], &a), copied(&a, from, &b, to, shape));

            let target = rig.memory(kinds[1], &b);
            rig.run(Operation::Upload { from: on(a.as_ptr(), from), to: on(&*target, to), shape });
            assert!(rig.read(&target, BYTES) == expected, "upload of {case}");

            let mut host = b.clone();
            rig.run(Operation::Download {
                from: on(&*source, from),
                to: on(host.as_mut_ptr(), to),
                shape,
            });
            assert!(host == expected, "download of {case}");

            let target = rig.memory(kinds[1], &b);
            rig.run(Operation::Copy { from: on(&*source, from), to: on(&*target, to), shape });
            assert!(rig.read(&target, BYTES) == expected, "copy of {case}");

            rig.run(Operation::Copy { from: on(&*source, from), to: on(&*source, to), shape });
            assert!(
                rig.read(&source, BYTES) == copied(&a, from, &a, to, shape),
                "inner copy of {case}"
            );
        }
    });
}

#[test]
fn a_column_of_a_square_of_bytes_moves_alone() {
    each_device(|rig| {
        let rng = &mut Rng::with_seed(4);
        for (side, slices) in [(2, 1), (7, 1), (7, 3)] {
            let shape = Rows { bytes: 1, rows: side, slices };
            let column = Place { base: (), offset: 1, row_pitch: side, slice_pitch: side * side };
            let (a, b) = (noise(rng, BYTES), noise(rng, BYTES));
            let expected = copied(&a, column, &b, column, shape);
            let [source, uploaded, target] =
                [&a, &b, &b].map(|it| rig.memory(MemoryKind::Device, it));
            let (from, mut host) = (on(&*source, column), b.clone());
            rig.run(Operation::Upload {
                from: on(a.as_ptr(), column),
                to: on(&*uploaded, column),
                shape,
            });
            rig.run(Operation::Copy { from, to: on(&*target, column), shape });
            rig.run(Operation::Download { from, to: on(host.as_mut_ptr(), column), shape });
            let results = [rig.read(&uploaded, BYTES), rig.read(&target, BYTES), host];
            assert_eq!(results.map(|result| result == expected), [true; 3], "{shape:?}");
        }
    });
}

#[test]
fn long_rows_and_many_rows_pass_whole_behind_other_work() {
    each_device(|rig| {
        let rng = &mut Rng::with_seed(5);
        for shape in [
            Rows { bytes: 3_000_001, rows: 3, slices: 1 },
            Rows { bytes: 3, rows: 5000, slices: 1 },
        ] {
            let (row_pitch, mut sent) = (shape.bytes + 1, vec![0; (shape.bytes + 1) * shape.rows]);
            rng.fill(&mut sent);
            let (memory, mut received) =
                (rig.memory(MemoryKind::Device, &sent), vec![0; sent.len()]);
            let rows = Place { base: (), offset: 0, row_pitch, slice_pitch: 0 };
            let (device, all) = (on(&*memory, rows), Rows::contiguous(sent.len()));
            rig.enqueue(Operation::Fill { to: Place::at(&*memory, 0), shape: all, pattern: &[9] })
                .unwrap();
            rig.enqueue(Operation::Upload { from: on(sent.as_ptr(), rows), to: device, shape })
                .unwrap();
            rig.run(Operation::Download {
                from: device,
                to: on(received.as_mut_ptr(), rows),
                shape,
            });
            assert!(
                received == copied(&sent, rows, &vec![0; sent.len()], rows, shape),
                "{shape:?}"
            );
            assert!(
                rig.read(&memory, sent.len())
                    == copied(&sent, rows, &vec![9; sent.len()], rows, shape)
            );
        }
    });
}

#[test]
fn a_copy_can_interleave_with_its_source() {
    each_device(|rig| {
        for &kind in rig.kinds() {
            let memory = rig.memory(kind, &[1, 2, 0, 0, 3, 4, 0, 0, 5, 6, 0, 0]);
            let column = |offset| Place { base: &*memory, offset, row_pitch: 4, slice_pitch: 0 };
            let shape = Rows { bytes: 2, rows: 3, slices: 1 };
            rig.run(Operation::Copy { from: column(0), to: column(2), shape });
            assert_eq!(rig.read(&memory, 12), [1, 2, 1, 2, 3, 4, 3, 4, 5, 6, 5, 6]);
        }
    });
}

#[test]
fn fills_take_any_pattern_at_any_place() {
    each_device(|rig| {
        let rng = &mut Rng::with_seed(2);
        for length in [1, 2, 3, 4, 8, 12, 16, 32].repeat(12) {
            let shape = shape(rng, length);
            let (to, before) = (place(rng, shape, 0), noise(rng, BYTES));
            let pattern = if rng.u8(..4) == 0 { vec![0; length] } else { noise(rng, length) };
            let memory = rig.memory(*rng.choice(rig.kinds()).unwrap(), &before);
            rig.run(Operation::Fill { to: on(&*memory, to), shape, pattern: &pattern });
            let expected = copied(&pattern.repeat(BYTES), Place::at((), 0), &before, to, shape);
            assert!(rig.read(&memory, BYTES) == expected, "{pattern:?} over {shape:?} at {to:?}");
        }
    });
}

#[test]
fn long_fills_and_long_patterns_reach_the_last_byte_and_no_further() {
    each_device(|rig| {
        for (length, count) in [(12, 10_007), (256, 300), (20_001, 5), (4, 30_001)] {
            let (pattern, bytes) = (noise(&mut Rng::with_seed(3), length), length * count);
            let memory = rig.memory(MemoryKind::Device, &vec![7; bytes + 8]);
            let (to, shape) = (Place::at(&*memory, 4), Rows::contiguous(bytes));
            rig.run(Operation::Fill { to, shape, pattern: &pattern });
            let expected = [&[7; 4], &pattern.repeat(count)[..], &[7; 4]].concat();
            assert!(rig.read(&memory, bytes + 8) == expected, "{count} times {length} bytes");
        }
    });
}

#[test]
fn the_host_and_kernels_see_each_other_in_shared_and_host_memory() {
    each_device(|rig| {
        let double = rig.build(
            "kernel double range 1 { memory m: global align 8; i: i64 = global_id x
             x: i64 = load m[i * 8]; y: i64 = add x, x; store m[i * 8], y }",
        );
        for (&kind, align) in rig.kinds()[1..].iter().zip([4096, 512]) {
            let memory = rig.context.allocate(Allocation { kind, bytes: 24, align }).unwrap();
            let words = memory.host_pointer().unwrap().cast::<[u64; 3]>();
            assert_eq!(words.addr().get() % align, 0);
            // SAFETY: the memory has this size, and nothing is using it.
            unsafe { words.write([5, 6, 7]) };
            let tail = Argument::Global { memory: &*memory, offset: 8 };
            assert_eq!(rig.launch(&double, range([2, 1, 1]), &[], &[tail]), None);
            // SAFETY: the launch has ended.
            assert_eq!(unsafe { words.read() }, [5, 12, 14]);
        }
    });
}

#[test]
fn adopted_memory_is_the_same_memory_and_is_not_freed() {
    each_device(|rig| {
        let memory = rig.words(&[11, 22]);
        // SAFETY: the allocation is live, and has 16 bytes.
        let adopted = unsafe { rig.context.adopt(memory.native(), 16) }.unwrap();
        let (to, shape) = (Place::at(&*adopted, 8), Rows::contiguous(8));
        rig.run(Operation::Fill { to, shape, pattern: &[0] });
        drop(adopted);
        assert_eq!(rig.read_words(&memory, 2), [11, 0]);
    });
}

#[test]
fn an_impossible_allocation_is_out_of_memory() {
    each_device(|rig| {
        for &kind in rig.kinds() {
            let error = rig.context.allocate(Allocation { kind, bytes: 1 << 60, align: 8 }).err();
            assert!(matches!(error, Some(Error::OutOfMemory(_))), "{error:?}");
        }
    });
}
