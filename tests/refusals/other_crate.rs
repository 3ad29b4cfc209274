//! Macros that the cases take from another crate, where rustc reports few lints.

#[macro_export]
macro_rules! blanket_of {
    ($shape:ident) => {
        kernel!(|| $shape.blanket())
    };
}

#[macro_export]
macro_rules! helper_for {
    ($ty:ty) => {
        #[device]
        pub fn helper(shape: $ty) -> f32 {
            shape.blanket()
        }
    };
}
