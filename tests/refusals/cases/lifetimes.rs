use syclone::prelude::*;

pub fn escaped_accessor(queue: &Queue, x: &Buffer<f32>) {
    let mut kept = None;
    let _ = queue.submit(|cgh| {
        kept = Some(x.read(cgh)); //~ escapes
    });
    drop(kept);
}

pub fn escaped_kernel(queue: &Queue, x: &Buffer<f32>) {
    let _ = queue.submit(|cgh| {
        let x = x.write(cgh);
        let _ = queue.parallel_for(4, kernel!(|i| x[i] = 1.0)); //~ escapes
    });
}

pub fn accessor_of_another_group(queue: &Queue, x: &Buffer<f32>) {
    let _ = queue.submit(|outer| {
        let x = x.write(outer);
        let _ = queue.submit(|inner| inner.parallel_for(4, kernel!(|i| x[i] = 1.0))); //~ escapes
    });
}

pub fn borrowed_twice(queue: &Queue, y: &mut [f32]) {
    let kernel = kernel!(|i: usize| y[i] = 1.0);
    y[0] = 2.0; //~ borrowed
    let _ = queue.run(4, kernel);
}

pub fn shared_and_written(queue: &Queue, y: &[f32]) {
    let _ = queue.run(4, kernel!(|i| y[i] = 1.0)); //~ behind a `&` reference
}

pub fn outlived_by_its_kernel(queue: &Queue, y: &Buffer<f32>) {
    let x = vec![1.0];
    let kernel = kernel!(|i: usize| y[i] = x[i]);
    drop(x); //~ borrowed
    let _ = queue.run(4, kernel);
}

pub fn lent_from_inside_its_scope() {
    let _ = syclone::scope(|scope| {
        let inside = vec![1.0f32];
        scope.lend(&inside); //~ does not live long enough
        Ok(())
    });
}
