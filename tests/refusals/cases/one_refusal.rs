use syclone::prelude::*;

#[derive(Clone, Copy, DeviceType)]
pub struct Metres(u32);

#[device]
impl Metres {
    fn new(v: u32) -> Self {
        Metres(v)
    }

    fn digits(&self) -> usize {
        format!("{}", self.0).len() //~ cannot use this macro of std
    }
}

impl Metres {
    #[device]
    pub fn doubled(&self) -> u32 { //~ goes on the whole `impl`
        2 * self.0
    }
}

#[device]
fn by_pointer(f: fn(u32) -> u32) -> u32 { //~ take an `impl Fn`
    f(1)
}

#[device]
fn by_object(f: &dyn Fn(u32) -> u32) -> u32 { //~ take an `impl Fn`
    f(1)
}

pub fn callers_raise_no_error() -> Kernel<'static, u32, usize> {
    kernel!(|v| {
        let sum = Metres::new(v).doubled() + by_pointer(|v| v + 1) + by_object(&|v| v + 2);
        Metres::new(sum).digits()
    })
}
