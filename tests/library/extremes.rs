//! The places of the least and the greatest.

use syclone::ErrorKind;
use syclone::algorithms::{arg_max, arg_min};
use syclone::prelude::*;

use crate::support::on_each_device;
use crate::{LENGTHS, words};

fn places<T: Scalar>(queue: &Queue, values: &[T]) -> Result<Vec<usize>, syclone::Error> {
    let (input, places) = (Buffer::from_vec(values.to_vec()), Buffer::zeros(2));
    arg_min(queue, &input, &places.slice(..1)?)?;
    arg_max(queue, &input, &places.slice(1..)?)?;
    places.to_vec()
}

#[test]
fn the_first_of_equal_extremes_is_found() {
    on_each_device(|queue| {
        for &length in &LENGTHS[1..] {
            let values = Vec::from_iter(words(length).map(|word| word as i8));
            let first = |extreme| values.iter().position(|value| Some(value) == extreme).unwrap();
            let wanted = [values.iter().min(), values.iter().max()].map(first);
            assert_eq!(places(queue, &values)?, wanted, "length {length}");
        }
        assert_eq!(places(queue, &[i8::MIN; 40])?, [0, 0]);
        Ok(())
    });
}

#[test]
fn nans_lose_to_every_number_and_the_zeros_tie() {
    on_each_device(|queue| {
        let (nan, infinity) = (f32::NAN, f32::INFINITY);
        assert_eq!(places(queue, &[nan, -infinity, -nan, -infinity])?, [1, 1]);
        assert_eq!(places(queue, &[nan, nan, infinity])?, [2, 2]);
        assert_eq!(places(queue, &[nan; 70])?, [0, 0]);
        assert_eq!(places(queue, &[nan, 0.0, -0.0, 0.0])?, [1, 1]);
        Ok(())
    });
}

#[test]
fn the_index_may_lie_in_the_input_which_must_not_be_empty() {
    on_each_device(|queue| {
        let data = Buffer::from_vec(vec![9usize, 4, 2, 3]);
        arg_min(queue, &data, &data.slice(..1)?)?;
        assert_eq!(data.to_vec()?, [2, 4, 2, 3]);

        let empty = arg_max(queue, &data.slice(..0)?, &data.slice(..1)?).unwrap_err();
        assert!(empty.to_string().contains("arg_max: `input` is empty"), "{empty}");
        for error in [empty, arg_min(queue, &data, &Buffer::zeros(2)).unwrap_err()] {
            assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        }
        Ok(())
    });
}
