use syclone::prelude::*;

pub fn constructs(queue: &Queue, x: &Buffer<f32>) {
    let mut total = 0.0;
    let _ = queue.parallel_for(4, kernel!(|i| {
        let list = vec![1.0]; //~ write its code out, or put it in a `#[device]` function
    }));
    let _ = queue.parallel_for(4, kernel!(|i| {
        let name = "text"; //~ use numbers
    }));
    let _ = queue.parallel_for(4, kernel!(|i| {
        x[i] = unsafe { 1.0 }; //~ index an accessor or an array instead
    }));
    let _ = queue.parallel_for(4, kernel!(|i| {
        let part = &[1, 2, 3][1..]; //~ pass the whole array
    }));
    let _ = queue.parallel_for(4, kernel!(|i| {
        total += x[i]; //~ write to a buffer, or use a reduction
    }));
    let _ = queue.parallel_for(4, kernel!(|i| {
        let element = &mut x[i];
        let moved = element; //~ store it with `y[i] = v;`
    }));
    let _ = queue.parallel_for(4, kernel!(|i| {
        #[cfg(any())] //~ put it on a `#[device]` function
        let hidden = 1;
    }));
    let _ = queue.parallel_for(4, kernel!(|i| {
        if i > 0 { fn inner() {} } //~ move this item to the outermost block
    }));
    let _ = queue.parallel_for(4, kernel!(|i| other::assert!(i > 0))); //~ cannot see into this macro
    let _ = queue.parallel_for(4, kernel!(|i| x[i] = const { 0.1 } as f32)); //~ give it a suffix
    let _ = queue.parallel_for(4, kernel!(|i| _ = &mut &i)); //~ what holds a reference
    let _ = queue.parallel_for(4, kernel!(quick, |i| ())); //~ the options of `kernel!` are
}

#[device]
pub async fn later() {} //~ cannot be `async`
