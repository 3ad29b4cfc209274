//! The host calls helpers that take `impl Load` and `impl Store`.

use std::sync::atomic::Ordering::Relaxed;

use syclone::prelude::*;

use crate::support::on_each_device;

#[device]
fn last<T: Element>(from: impl Load<T>) -> T {
    from[from.len() - 1]
}

#[device]
fn bump(to: impl Store<u32>, at: usize) {
    to[at] += 1;
}

#[device]
fn mix(from: impl Load<u32>, to: impl Store<u32>) {
    to[0] = last(from) + from[..2].iter().sum::<u32>();
    bump(to, 0);
    bump(to, 1);
    to[2].fetch_add(from[0], Relaxed);
    to[1..].reverse();
}

fn last_of_any<L: Load<u32>>(from: L) -> impl FnOnce() -> u32 {
    move || last(from)
}

#[device]
fn kept(from: impl Load<u32>) -> impl Load<u32> {
    from
}

struct Diagonal;

#[device]
impl Diagonal {
    fn copy(from: impl Load<u32, 2>, to: impl Store<u32, 2>) {
        for k in 0..from.shape()[0] {
            to[[k, k]] = from[[k, k]];
        }
    }
}

#[test]
fn slices_arrays_and_vectors_give_what_a_kernel_does() {
    let (from, mut array, mut vector) = (vec![1, 2, 3], [10; 3], vec![10; 3]);
    mix(&from, &mut array);
    mix(&from[..], &mut vector);
    assert_eq!((array, &*vector), ([7, 11, 11], &array[..]));
    on_each_device(|queue| {
        let (from, to) = (Buffer::from_vec(from.clone()), Buffer::from_vec(vec![10; 3]));
        queue.parallel_for(1, kernel!(|_| mix(from, to)))?;
        assert_eq!(to.to_vec()?, array);
        Ok(())
    });
}

#[test]
fn guards_keep_their_shapes() -> Result<(), syclone::Error> {
    let (from, to) =
        (Buffer::from_fn([2, 3], |[r, c]| (3 * r + c + 1) as u32), Buffer::zeros([2, 2]));
    Diagonal::copy(&from.host_read()?, &mut to.host_write()?);
    assert_eq!(to.to_vec()?, [1, 0, 0, 5]);
    Ok(())
}

#[test]
#[should_panic = "the len is 2 but the index is 2"]
fn indices_are_checked() {
    bump(&mut [0, 0], 2);
}

#[test]
#[should_panic = "only in the call"]
fn a_memory_that_outlives_its_call_reaches_nothing() {
    last_of_any(kept(&[1, 2]))();
}

#[test]
fn shared_data_is_not_written_even_through_hidden_methods() {
    fn attempt(from: impl Load<u32>) {
        *from.__element(()) = 9;
    }
    let (data, loans) = ([1], syclone::__private::Loans::default());
    // SAFETY: `loans` is dropped before `data`.
    attempt(unsafe { syclone::__private::Lend::__lend(&data, &loans) });
    assert_eq!(std::hint::black_box(&data), &[1]);
}
