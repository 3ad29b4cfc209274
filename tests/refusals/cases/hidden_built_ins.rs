use syclone::prelude::*;

pub trait Vector {
    fn len(&self) -> usize {
        0
    }

    fn reverse(&mut self) {}
}

impl Vector for [f32; 2] {}

pub trait Number {
    fn round(&self) -> f32 {
        0.0
    }

    fn div_ceil(&self, _: i32) -> i32 {
        0
    }

    fn signum(&self) -> u8 {
        0
    }
}

impl<T: Scalar> Number for T {}

pub fn on_arrays(queue: &Queue, y: &Buffer<usize>, pair: [f32; 2], triple: [f32; 3]) {
    let _ = queue.single_task(kernel!(|| {
        y[0] = pair.len(); //~ a plain method hides the built-in one
        let mut copy = pair;
        copy.reverse(); //~ hides the built-in one
        let borrowed = &mut copy;
        y[0] = borrowed.len(); //~ APlainMethodHides
        y[0] = triple.len() + y.len();
    }));
}

#[device]
pub fn on_numbers(values: [f32; 3], n: i32, any: impl Scalar) {
    let _ = values.iter().map(|x| x.round()); //~ hides the built-in one
    let _ = values.iter().filter(|x| x.round() > 0.0); //~ hides the built-in one
    let _ = n.div_ceil(2); //~ must_be_marked_device
    let _ = any.signum(); //~ must_be_marked_device
    let _ = values[0].round() + values.iter().map(|x| x.abs()).sum::<f32>();
}

pub trait ByValue: Sized {
    fn is_some(self) -> bool {
        true
    }

    fn take(self) -> u8 {
        0
    }

    fn any(self, _: impl Fn(u32) -> bool) -> bool {
        true
    }

    fn partial_cmp(self, _: &f32) -> u8 {
        0
    }

    fn barrier(self) {}
}

impl ByValue for Option<u8> {}
impl ByValue for std::ops::Range<u32> {}
impl ByValue for f32 {}
impl ByValue for NdItem<1> {}

pub trait ByReference {
    fn max(&self, _: f32) -> f32 {
        0.0
    }

    fn unwrap(&self) -> u8 {
        0
    }

    fn is_none(&mut self) -> bool {
        true
    }
}

impl ByReference for f32 {}
impl ByReference for Option<u8> {}
impl ByReference for Result<u8, u8> {}

#[device]
pub fn by_another_receiver(mut some: Option<u8>, ok: &Result<u8, u8>, x: f32, it: NdItem<1>) {
    let _ = some.is_some(); //~ APlainMethodHides
    let _ = some.take(); //~ hides the built-in one
    let _ = (0..4u32).any(|n| n > 9); //~ hides the built-in one
    let _ = x.partial_cmp(&x); //~ APlainMethodHides
    it.barrier(); //~ APlainMethodHides
    let _ = (&x).max(1.0); //~ hides the built-in one
    let _ = ok.unwrap(); //~ hides the built-in one
    let _ = (&mut some).is_none(); //~ hides the built-in one
    let _ = ((&some).is_some(), some.is_none(), some.unwrap(), x.max(1.0), (&it).barrier());
}

#[derive(Clone, Copy, DeviceType)]
pub struct Metres(f32);

impl Metres {
    fn into(self) -> f32 {
        0.0
    }
}

#[device]
impl From<Metres> for f32 {
    fn from(length: Metres) -> f32 {
        length.0
    }
}

#[device]
pub fn converted(length: Metres) -> f32 {
    length.into() //~ expected `NotHidden`
}

#[derive(Clone, Copy, DeviceType)]
pub struct Feet(f32);

impl Feet {
    fn into<T: From<Self>>(self) -> T {
        T::from(Self(0.0))
    }
}

#[device]
pub fn generically(length: Feet) -> Feet {
    length.into() //~ NotHidden
}

pub trait Extension {
    fn len(&self) -> usize {
        0
    }

    fn copied(&self) -> u8 {
        0
    }

    fn count(&self) -> usize {
        0
    }

    fn fill(&self, _: u8) {}

    fn shuffle(&self, _: u8, _: usize) {}
}

impl Extension for std::ops::Range<u64> {}
impl Extension for Option<u8> {}
impl Extension for [u8] {}
impl Extension for &mut [u16; 2] {}
impl Extension for syclone::Group<1> {}

#[device]
pub fn where_rust_has_no_such_built_in(some: Option<u8>, it: NdItem<1>) {
    let _ = (0..4u64).len(); //~ must_be_marked_device
    let _ = some.copied(); //~ must_be_marked_device
    it.group().shuffle(1, 0); //~ must_be_marked_device
}

#[device]
pub fn behind_any_references(mut rows: [[f32; 2]; 2], mut bytes: [u8; 2], pair: &mut [u16; 2]) {
    let _ = (&(0..4u64)).count(); //~ hides the built-in one
    bytes.fill(0); //~ APlainMethodHides
    let _ = pair.len(); //~ hides the built-in one
    let _ = (&&&[0.0f32; 2]).len(); //~ hides the built-in one
    let _ = rows.iter_mut().filter(|row| row.len() > 0); //~ APlainMethodHides
}

pub trait Ring {
    fn add(self, other: Self) -> Self;
}

impl Ring for u64 {
    fn add(self, other: u64) -> u64 {
        (self + other) % 97
    }
}

#[device]
pub fn with_an_operators_name<T: std::ops::Add<Output = T>>(n: u64, a: T, b: T) -> (u64, T) {
    let sum = n.add(n); //~ APlainMethodHidesTheOperator
    (sum, a.add(b))
}
