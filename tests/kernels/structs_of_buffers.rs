//! Methods on a struct that holds buffers.

use syclone::prelude::*;

use crate::support::on_each_device;

#[derive(DeviceType)]
struct Csr<T: Float> {
    starts: Buffer<u32>,
    scale: T,
    columns: Buffer<u32>,
    values: Buffer<T>,
}

#[device]
impl<T: Float> Csr<T> {
    fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    fn row_times(&self, row: usize, x: &[T]) -> T {
        let Self { starts, scale, .. } = self;
        let (start, end) = (starts[row] as usize, starts[row + 1] as usize);
        let entries = self.values[start..end].iter().zip(&self.columns[start..end]);
        *scale * entries.fold(T::ZERO, |sum, (value, &column)| sum + *value * x[column as usize])
    }

    fn negate(&self, at: usize) {
        self.values[at] = -self.values[at];
    }
}

#[derive(DeviceType)]
struct Pair(Buffer<u32>, Buffer<u32>);

#[device]
fn copy_on(pair: &Pair) {
    pair.1[1] = pair.0[0];
}

#[test]
fn a_kernel_calls_the_methods_of_a_struct_of_buffers() {
    on_each_device(|queue| {
        let matrix = &Csr {
            starts: Buffer::from_vec(vec![0, 2, 3]),
            scale: 2.0f32,
            columns: Buffer::from_vec(vec![0, 2, 1]),
            values: Buffer::from_vec(vec![4.0, 5.0, 6.0]),
        };
        let (x, mut y) = (vec![1.0, 2.0, 3.0], vec![0.0; 2]);
        queue.single_task(kernel!(|| matrix.negate(matrix.rows())))?;
        queue.run(2, kernel!(|r| y[r] = matrix.row_times(r, &x)))?;
        assert_eq!(y, [38.0, -24.0]);

        let twice = Buffer::from_vec(vec![7, 0]);
        let pair = Pair(twice.clone(), twice.clone());
        queue.single_task(kernel!(|| copy_on(&pair)))?;
        assert_eq!(twice.to_vec()?, [7, 7]);
        Ok(())
    });
}
