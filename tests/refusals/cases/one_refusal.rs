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

pub fn callers_raise_no_error() -> Kernel<'static, u32, usize> {
    kernel!(|v| Metres::new(v).digits())
}
