//! The buffers of one run of a kernel, and what the run left in them.

use std::any::type_name;
use std::cell::RefCell;

use fastrand::Rng;
use syclone::mode::{Atomic, Read, ReadWrite};
use syclone::prelude::*;
use syclone::{Error, ErrorKind};

use crate::sample::Sample;

/// Records one kernel, with buffers from the rig.
pub type Case = fn(&Handler<'_>, &Rig);

type Reader = Box<dyn Fn() -> Result<Contents, Error>>;

/// Makes buffers whose contents follow from a seed.
pub struct Rig {
    rng: RefCell<Rng>,
    has_denormals: bool,
    written: RefCell<Vec<Reader>>,
}

impl Rig {
    fn elements<T: Sample>(&self, len: usize) -> Vec<T> {
        let mut rng = self.rng.borrow_mut();
        let mut draw = || T::random(&mut rng);
        (0..len)
            .map(|_| if self.has_denormals { draw() } else { draw().without_denormals() })
            .collect()
    }

    fn watched<T: Sample>(&self, len: usize) -> Buffer<T> {
        let buffer = Buffer::from_vec(self.elements::<T>(len));
        let kept = buffer.clone();
        self.written.borrow_mut().push(Box::new(move || {
            let mut words = Vec::new();
            kept.to_vec()?.into_iter().for_each(|element| element.bits(&mut words));
            Ok(Contents { element: type_name::<T>(), words })
        }));
        buffer
    }

    /// Memory to read.
    pub fn input<'g, T: Sample>(&self, cgh: &Handler<'g>, len: usize) -> Accessor<'g, T, 1, Read> {
        Buffer::from_vec(self.elements(len)).read(cgh)
    }

    /// Memory to read, whose rows are not next to each other.
    pub fn grid<'g, T: Sample>(
        &self,
        cgh: &Handler<'g>,
        [rows, columns]: [usize; 2],
    ) -> Accessor<'g, T, 2, Read> {
        let whole =
            Buffer::from_shape_vec([rows, columns + 3], self.elements(rows * (columns + 3)));
        let view = whole.and_then(|whole| whole.slice([0..rows, 1..columns + 1]));
        view.expect("the view lies inside").read(cgh)
    }

    /// Memory that is compared afterwards.
    pub fn output<'g, T: Sample>(
        &self,
        cgh: &Handler<'g>,
        len: usize,
    ) -> Accessor<'g, T, 1, ReadWrite> {
        self.watched(len).read_write(cgh)
    }

    /// Atomic memory that is compared afterwards.
    pub fn atomic<'g, T: Sample + AtomicElement>(
        &self,
        cgh: &Handler<'g>,
        len: usize,
    ) -> Accessor<'g, T, 1, Atomic> {
        self.watched(len).atomic(cgh)
    }

    /// The target of a reduction, which is compared afterwards.
    pub fn total<T: Sample>(&self) -> Buffer<T> {
        self.watched(1)
    }
}

struct Contents {
    element: &'static str,
    words: Vec<u64>,
}

/// What a kernel did on one device.
pub struct Outcome(Result<Vec<Contents>, Error>);

impl Outcome {
    /// Runs `case` on the inputs of `seed`, with or without their denormals.
    pub fn of(case: Case, seed: u64, has_denormals: bool, device: &Device) -> Self {
        let rng = RefCell::new(Rng::with_seed(seed));
        let rig = Rig { rng, has_denormals, written: RefCell::default() };
        Self(Queue::on(device).and_then(|queue| {
            queue.submit(|cgh| case(cgh, &rig))?.wait()?;
            rig.written.borrow().iter().map(|read| read()).collect()
        }))
    }

    /// Why the kernel did not run to its end, if it did not.
    pub fn error(&self) -> Option<&Error> {
        self.0.as_ref().err()
    }

    /// Whether the kernel panicked.
    pub fn is_panic(&self) -> bool {
        self.0.as_ref().is_err_and(|error| error.kind() == ErrorKind::KernelPanic)
    }

    /// How it differs from what the native body did, if it does. Any error but a panic differs.
    pub fn difference(&self, native: &Self) -> Option<String> {
        match (&self.0, &native.0) {
            (Ok(got), Ok(wanted)) => {
                got.iter().zip(wanted).enumerate().find_map(|(buffer, (got, wanted))| {
                    let at = got.words.iter().zip(&wanted.words).position(|(a, b)| a != b)?;
                    Some(format!(
                        "number {at} of written buffer {buffer} ({}) is {:#x}, but natively {:#x}",
                        got.element, got.words[at], wanted.words[at]
                    ))
                })
            }
            (Err(got), Err(wanted)) if self.is_panic() && native.is_panic() => {
                (!panics_agree(got, wanted)).then(|| format!("{got:?}\nbut natively {wanted:?}"))
            }
            (Err(got), Err(wanted)) => Some(format!("{got:?}\nand natively {wanted:?}")),
            (Err(got), Ok(_)) => Some(format!("{got:?}\nbut the native body succeeds")),
            (Ok(_), Err(wanted)) => Some(format!("it succeeds, but natively {wanted:?}")),
        }
    }
}

/// A device may report any work-item that panics. If it is the same one, so is the message.
fn panics_agree(got: &Error, wanted: &Error) -> bool {
    let [got, wanted] = [got, wanted].map(|error| {
        let text = error.to_string();
        let (_, rest) = text.split_once("work-item ").expect("a panic names its work-item");
        let (item, message) = rest.split_once(": ").expect("a panic has a message");
        (item.to_owned(), message.to_owned())
    });
    // `check` names each call that could have led there.
    let shared = wanted.1.split(" or ").next().and_then(|text| text.rsplit_once("\n  in `"));
    let is_vague = shared.is_some_and(|(shared, _)| got.1.starts_with(shared));
    got.0 != wanted.0 || got.1 == wanted.1 || wanted.1.contains(" or ") && is_vague
}
