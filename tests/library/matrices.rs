//! Products and transposition.

use syclone::algorithms::{matmul, transpose};
use syclone::prelude::*;
use syclone::{Backend, ErrorKind};

use crate::support::{Outcome, on_each_device};

/// Multiplies views of larger matrices. The numbers are small integers, so any order is exact.
pub fn check_product<T: Float>(queue: &Queue, [m, k, n]: [usize; 3]) -> Outcome {
    let number = |r: usize, c: usize| T::cast(((r * 31 + c * c) % 13) as i32 - 6);
    // What lies around the views would spoil any sum that it entered.
    let framed = |rows: usize, columns: usize, skew: usize| {
        let is_inside = |r, c| (1..=rows).contains(&r) && (2..columns + 2).contains(&c);
        let all = Buffer::from_fn([rows + 2, columns + 3], |[r, c]| {
            if is_inside(r, c) { number(r - 1 + skew, c - 2) } else { T::cast(f32::INFINITY) }
        });
        all.slice([1..rows + 1, 2..columns + 2]).map(|view| (all, view))
    };
    let ((_, a), (_, b), (all, c)) = (framed(m, k, 0)?, framed(k, n, 5)?, framed(m, n, 0)?);
    let mut wanted = all.to_vec()?;
    for (r, c) in (0..m).flat_map(|r| (0..n).map(move |c| (r, c))) {
        wanted[(r + 1) * (n + 3) + c + 2] = (0..k).map(|i| number(r, i) * number(i + 5, c)).sum();
    }
    matmul(queue, &a, &b, &c)?;
    assert!(all.to_vec()? == wanted, "{m} by {k} times {k} by {n}");
    Ok(())
}

/// Transposes one view into another.
pub fn check_transposition(queue: &Queue, [rows, columns]: [usize; 2]) -> Outcome {
    let input = Buffer::from_fn([rows + 1, columns + 2], |[r, c]| [r as u16, c as u16]);
    let output = Buffer::zeros([columns + 1, rows + 1]);
    let inner = output.slice([0..columns, 0..rows])?;
    transpose(queue, &input.slice([1..rows + 1, 1..columns + 1])?, &inner)?;
    let turned = |r, c| if r < rows && c < columns { [r as u16 + 1, c as u16 + 1] } else { [0; 2] };
    let wanted = (0..=columns).flat_map(|c| (0..=rows).map(move |r| turned(r, c)));
    assert!(output.to_vec()?.into_iter().eq(wanted), "{rows} by {columns}");
    Ok(())
}

#[test]
fn products_of_any_shape_are_exact_for_small_integers() {
    on_each_device(|queue| {
        for shape in
            [[0, 3, 5], [5, 3, 0], [5, 0, 6], [1, 9, 40], [40, 9, 1], [7, 300, 5], [101, 17, 67]]
        {
            check_product::<f32>(queue, shape)?;
        }
        // It is enough for the largest tiles on the CUDA test driver.
        if matches!(queue.device().backend(), Backend::Host | Backend::Cuda) {
            check_product::<f32>(queue, [257, 18, 270])?;
        }
        if queue.device().info().f64 { check_product::<f64>(queue, [13, 33, 70]) } else { Ok(()) }
    });
}

#[test]
fn any_shape_is_transposed() {
    on_each_device(|queue| {
        let shapes = [[0, 4], [1, 1], [3, 70], [32, 32], [45, 67]];
        shapes.into_iter().try_for_each(|shape| check_transposition(queue, shape))
    });
}

#[test]
fn a_matrix_may_be_both_input_and_output() {
    on_each_device(|queue| {
        // It moves each row down by one, round the end.
        let shift = Buffer::from_fn([20, 20], |[r, c]| f32::from(r == (c + 1) % 20));
        matmul(queue, &shift, &shift, &shift)?;
        transpose(queue, &shift, &shift)?;
        let wanted = (0..400).map(|at| f32::from(at % 20 == (at / 20 + 2) % 20));
        assert!(shift.to_vec()?.into_iter().eq(wanted));
        Ok(())
    });
}

#[test]
fn shapes_that_do_not_fit_are_named() {
    on_each_device(|queue| {
        let [wide, tall] = [[2, 3], [3, 2]].map(Buffer::<f32, 2>::zeros);
        for (outcome, words) in [
            (matmul(queue, &wide, &wide, &wide), "`a` has 3 columns, but `b` has 2 rows"),
            (
                matmul(queue, &wide, &tall, &tall),
                "`c` has the shape [3, 2], but `a × b` has [2, 2]",
            ),
            (transpose(queue, &wide, &wide), "`output` has the shape [2, 3]"),
        ] {
            let error = outcome.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidArgument);
            assert!(error.to_string().contains(words), "{error}");
        }
        Ok(())
    });
}
