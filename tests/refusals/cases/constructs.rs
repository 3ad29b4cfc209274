use syclone::prelude::*;

pub fn constructs(queue: &Queue, x: &Buffer<f32>) {
    let mut total = 0.0;
    let _ = queue.parallel_for(4, kernel!(|i| {
        let list = vec![1.0]; //~ cannot use this macro of std
    }));
    let _ = queue.parallel_for(4, kernel!(|i| {
        let name = "text"; //~ use bytes
    }));
    let _ = queue.parallel_for(4, kernel!(|i| {
        let _ = &raw const i; //~ index a slice or a memory instead
    }));
    let _ = queue.parallel_for(4, kernel!(|i| {
        total += x[i]; //~ write to a buffer, or use a reduction
    }));
    let _ = queue.parallel_for(4, kernel!(|i| {
        let element = &mut x[i];
        let moved = element; //~ store it with `y[i] = v;`
    }));
    let _ = queue.parallel_for(4, kernel!(|i| {
        let hidden = [i, #[cfg(any())] 1]; //~ put it on a statement
    }));
    let _ = queue.parallel_for(4, kernel!(|i| {
        if i > 0 { fn inner() {} } //~ move this item to the outermost block
    }));
    let _ = queue.parallel_for(4, kernel!(|i| _ = vec![i])); //~ cannot use this macro of std
    let _ = queue.parallel_for(4, kernel!(|i| {
        macro_rules! own { () => { i } } //~ pass that as an argument
    }));
    let _ = queue.parallel_for(4, kernel!(|i| x[i] = const { 0.1 } as f32)); //~ give it a suffix
    
    let _ = queue.parallel_for(4, kernel!(quick, |i| ())); //~ the options of `kernel!` are
}

#[device]
pub async fn later() {} //~ cannot be `async`

#[device]
pub fn apply(f: fn(u32) -> u32) -> u32 { //~ take an `impl Fn`
    f(1)
}

pub struct Guard;

#[device]
impl Drop for Guard { //~ a kernel cannot use this trait of std
    fn drop(&mut self) {}
}
