//! Arrays keep their indices through a buffer, whatever their memory order.

use ndarray::{Array1, Array2, Array3, ShapeBuilder, s};
use syclone_lang::kernel;
use syclone_runtime::{Buffer, Device, Queue};

#[test]
fn every_layout_keeps_its_indices() {
    let label = |(a, b, c)| 100 * a + 10 * b + c;
    let standard = Array3::<usize>::from_shape_fn((3, 4, 5), label);
    for array in [
        standard.clone(),
        Array3::from_shape_fn((3, 4, 5).f(), label),
        standard.clone().permuted_axes([1, 2, 0]),
        standard.clone().slice_move(s![1..2, .., ..]),
        standard.clone().slice_move(s![..;-1, 1..;2, ..]),
        standard.clone().slice_move(s![2..2, .., ..]),
    ] {
        for buffer in
            [Buffer::from(&array), Buffer::from(&array.view()), Buffer::from(array.clone())]
        {
            let guard = buffer.host_read().unwrap();
            assert!(array.indexed_iter().all(|((a, b, c), &value)| guard[[a, b, c]] == value));
            assert_eq!(buffer.to_array().unwrap(), array);
        }
    }
}

#[test]
fn a_standard_array_is_adopted_and_a_view_comes_back_alone() {
    let line = Array1::from(vec![1.0f32, 2.0]);
    let address = line.as_ptr();
    assert_eq!(Buffer::from(line).host_read().unwrap().as_ptr(), address);

    let grid = Array2::from_shape_fn((4, 4), |(r, c)| (4 * r + c) as u8);
    let corner = Buffer::from(&grid).slice([2..4, 1..3]).unwrap();
    assert_eq!(corner.to_array().unwrap(), grid.slice(s![2..4, 1..3]));
}

#[test]
fn a_kernel_borrows_arrays_in_every_layout() {
    let from = Array3::<usize>::from_shape_fn((3, 4, 5), |(a, b, c)| 100 * a + 10 * b + c);
    for device in Device::all().unwrap() {
        let queue = Queue::on(&device).unwrap();
        for part in [s![.., .., ..], s![..;-1, 1..;2, ..], s![1..2, .., ..;-3], s![2..2, .., ..]] {
            for zeros in [Array3::zeros((3, 4, 5)), Array3::zeros((3, 4, 5).f())] {
                let (mut whole, mut wanted) = (zeros.clone(), zeros);
                let (from, mut to) = (from.slice(part), whole.slice_mut(part));
                let shape: [usize; 3] = to.dim().into();
                queue.run(shape, kernel!(|at| to[at] = from[at] + 1)).unwrap();
                wanted.slice_mut(part).assign(&(&from + 1));
                assert_eq!(whole, wanted, "on {device}");
            }
        }
    }
}
