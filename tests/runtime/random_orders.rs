//! Random commands from several threads, on every device at once, against running them in order.

use std::sync::Mutex;

use fastrand::Rng;
use syclone::prelude::*;
use syclone::{Download, Error, ErrorKind};

use crate::support::{Outcome, devices};

const SHAPE: [usize; 2] = [5, 6];

/// The kinds of failure that may show, as bits. With none, the data must be right.
type Failures = u8;
const KERNEL: Failures = 1;
const TASK: Failures = 2;

/// A box of one buffer, with its elements' places in the model.
struct Part {
    view: Buffer<u32, 2>,
    places: Vec<usize>,
}

struct World {
    rng: Rng,
    queues: Vec<Queue>,
    buffers: Vec<Buffer<u32, 2>>,
    model: Vec<(u32, Failures)>,
    events: Vec<(Event, Failures)>,
    downloads: Vec<(Download<u32>, Vec<u32>, Failures)>,
}

#[track_caller]
fn expect<T: PartialEq + std::fmt::Debug>(got: Result<T, Error>, want: T, failures: Failures) {
    match got.map_err(|error| (error.kind(), error)) {
        Ok(got) => assert_eq!((got, 0), (want, failures)),
        Err((ErrorKind::KernelPanic, _)) if failures & KERNEL != 0 => {}
        Err((ErrorKind::HostTaskPanic, _)) if failures & TASK != 0 => {}
        Err((_, error)) => panic!("expected the failures {failures:#b}, but got {error:?}"),
    }
}

impl World {
    fn part(&mut self, extent: [usize; 2]) -> Part {
        let buffer = self.rng.usize(..self.buffers.len());
        let [rows, columns] = [0, 1].map(|axis| {
            let start = self.rng.usize(..=SHAPE[axis] - extent[axis]);
            start..start + extent[axis]
        });
        let view = self.buffers[buffer].slice([rows.clone(), columns.clone()]).unwrap();
        let row = |r| columns.clone().map(move |c| (buffer * SHAPE[0] + r) * SHAPE[1] + c);
        Part { view, places: rows.flat_map(row).collect() }
    }

    fn read(&self, part: &Part) -> (Vec<u32>, Failures) {
        let cells = part.places.iter().map(|&at| self.model[at]);
        (cells.clone().map(|cell| cell.0).collect(), cells.fold(0, |all, cell| all | cell.1))
    }

    fn step(&mut self) -> Outcome {
        let whole = self.rng.u8(..6) == 0;
        let extent = SHAPE.map(|length| if whole { length } else { self.rng.usize(1..=length) });
        let (from, to) = (self.part(extent), self.part(extent));
        let queue = self.queues[self.rng.usize(..self.queues.len())].clone();
        let ((input, input_marks), (old, old_marks)) = (self.read(&from), self.read(&to));
        let (number, fails) = (self.rng.u32(..), self.rng.u8(..12) == 0);
        let after = self.rng.choice(&self.events).filter(|_| self.rng.u8(..8) == 0).cloned();
        let submit = |group: &dyn Fn(&Handler<'_>)| {
            queue.submit(|cgh| {
                after.iter().for_each(|(event, _)| cgh.depends_on(event));
                group(cgh);
            })
        };
        let mixed =
            || old.iter().zip(&input).map(|(old, new)| old.rotate_left(1) ^ new ^ number).collect();
        let (source, target) = (&from.view, &to.view);
        let overlap = from.places.iter().any(|at| to.places.contains(at));

        // The event, the new values, the marks that it reads, its own failure, and whether marks stay.
        let (event, values, marks, own, keeps): (_, Vec<u32>, _, _, _) = match self.rng.u8(..10) {
            0..3 if !overlap => {
                let mix = kernel!(|at| {
                    assert!(!fails);
                    target[at] = target[at].rotate_left(1) ^ source[at] ^ number;
                });
                let event = submit(&|cgh| cgh.parallel_for(extent, mix.clone()))?;
                (event, mixed(), input_marks | old_marks, KERNEL * u8::from(fails), true)
            }
            3 if !overlap => {
                let event = submit(&|cgh| {
                    cgh.host_task(
                        (source.read(cgh), target.read_write(cgh)),
                        move |(from, mut to)| {
                            if fails {
                                std::panic::resume_unwind(Box::new("injected"));
                            }
                            let pairs = to.rows_mut().flatten().zip(from.rows().flatten());
                            pairs.for_each(|(old, new)| *old = old.rotate_left(1) ^ new ^ number);
                        },
                    );
                })?;
                (event, mixed(), input_marks | old_marks, TASK * u8::from(fails), true)
            }
            4 if !overlap => (
                submit(&|cgh| cgh.copy(source.read(cgh), target.write(cgh)))?,
                input,
                input_marks,
                0,
                false,
            ),
            5 => {
                let event = submit(&|cgh| cgh.single_task(kernel!(|| target[[0, 0]] = number)))?;
                (event, [&[number], &old[1..]].concat(), 0, 0, true)
            }
            6 => {
                self.downloads.push((source.download(&queue)?, input, input_marks));
                return Ok(());
            }
            7 if self.rng.bool() => {
                expect(source.to_vec(), input, input_marks);
                return Ok(());
            }
            7 => {
                let swapped =
                    target.host_write().map(|mut to| std::mem::replace(&mut to[[0, 0]], number));
                expect(swapped, old[0], old_marks);
                self.model[to.places[0]].0 = if old_marks == 0 { number } else { old[0] };
                return Ok(());
            }
            8 if after.is_none() => {
                let values: Vec<u32> = old.iter().map(|_| self.rng.u32(..)).collect();
                (target.upload(&queue, values.clone())?, values, 0, 0, false)
            }
            _ => (
                submit(&|cgh| cgh.fill(target.write(cgh), number))?,
                vec![number; old.len()],
                0,
                0,
                false,
            ),
        };
        let inherited = marks | after.map_or(0, |(_, failures)| failures);
        let failures = if inherited == 0 { own } else { inherited };
        for (&at, value) in to.places.iter().zip(values) {
            let stays = keeps && failures == 0;
            self.model[at] = (value, if stays { self.model[at].1 } else { failures });
        }
        self.events.push((event, failures));
        Ok(())
    }
}

fn run(seed: u64, contexts: &[Context]) -> Outcome {
    let mut rng = Rng::with_seed(seed);
    let queue = |_| {
        let builder = Queue::builder().context(&contexts[rng.usize(..contexts.len())]);
        if rng.u8(..3) == 0 { builder.in_order() } else { builder }.build()
    };
    let queues = (0..=seed % 4).map(queue).collect::<Result<_, _>>()?;
    let buffers = vec![Buffer::zeros(SHAPE), Buffer::zeros(SHAPE), Buffer::from_fn(SHAPE, |_| 0)];
    let model = vec![(0, 0); buffers.len() * SHAPE[0] * SHAPE[1]];
    let world =
        Mutex::new(World { rng, queues, buffers, model, events: vec![], downloads: vec![] });

    // The lock fixes an order of submission. Waits race with the other threads' commands.
    let submitter = || {
        for step in 0..40 {
            let mut world = world.lock().unwrap();
            world.step().unwrap();
            let last = world.events.last().cloned().filter(|_| step % 8 == 7);
            drop(world);
            last.into_iter().for_each(|(event, failures)| expect(event.wait(), (), failures));
        }
    };
    std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(submitter)));

    let mut world = world.into_inner().unwrap();
    world.events.drain(..).for_each(|(event, failures)| expect(event.wait(), (), failures));
    world.downloads.drain(..).for_each(|(got, want, failures)| expect(got.wait(), want, failures));
    for (at, &(value, failures)) in world.model.iter().enumerate() {
        let (buffer, r, c) = (at / SHAPE[1] / SHAPE[0], at / SHAPE[1] % SHAPE[0], at % SHAPE[1]);
        expect(world.buffers[buffer].slice([r..=r, c..=c])?.to_vec(), vec![value], failures);
    }
    Ok(())
}

fn run_seeds(seeds: std::ops::Range<u64>) {
    let shared = devices().iter().map(|device| Ok(Queue::on(device)?.context().clone()));
    let contexts =
        shared.chain([Context::new(&devices()[0])]).collect::<Result<Vec<_>, Error>>().unwrap();
    for seed in seeds {
        eprintln!("seed {seed}");
        run(seed, &contexts).unwrap();
    }
}

#[test]
fn random_commands_give_what_running_in_order_gives() {
    run_seeds(0..60);
}

#[test]
#[ignore = "slow tier"]
fn many_more_random_commands_do_too() {
    run_seeds(60..1500);
}
