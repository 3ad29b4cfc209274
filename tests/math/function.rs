//! The functions under test, and how to run one on a device.

use syclone::prelude::*;

use crate::reference::Format;

macro_rules! functions {
    (|$x:ident, $y:ident| $($variant:ident $name:literal $value:expr;)*) => {
        #[derive(Clone, Copy, Debug, DeviceType, PartialEq)]
        pub enum Function {
            $($variant,)*
        }

        impl Function {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }

        #[device]
        impl Function {
            /// Outside a compiled kernel, this is std's function.
            pub fn apply<T: Float>(self, $x: T, $y: T) -> T {
                match self {
                    $(Self::$variant => $value,)*
                }
            }
        }
    };
}

functions! { |x, y|
    Exp "exp" x.exp();
    Ln "ln" x.ln();
    Sin "sin" x.sin();
    Cos "cos" x.cos();
    Exp2 "exp2" x.exp2();
    ExpM1 "exp_m1" x.exp_m1();
    Ln1p "ln_1p" x.ln_1p();
    Log "log" x.log(y);
    Log2 "log2" x.log2();
    Log10 "log10" x.log10();
    Powf "powf" x.powf(y);
    Tan "tan" x.tan();
    Asin "asin" x.asin();
    Acos "acos" x.acos();
    Atan "atan" x.atan();
    Atan2 "atan2" x.atan2(y);
    Sinh "sinh" x.sinh();
    Cosh "cosh" x.cosh();
    Tanh "tanh" x.tanh();
    Asinh "asinh" x.asinh();
    Acosh "acosh" x.acosh();
    Atanh "atanh" x.atanh();
    Cbrt "cbrt" x.cbrt();
    Hypot "hypot" x.hypot(y);
    Erf "erf" x.erf();
}

impl Function {
    /// The error that is promised, in units in the last place.
    pub fn bound(self) -> f64 {
        if matches!(self, Self::Exp | Self::Ln | Self::Sin | Self::Cos) { 2.0 } else { 4.0 }
    }

    pub fn is_binary(self) -> bool {
        matches!(self, Self::Log | Self::Powf | Self::Atan2 | Self::Hypot)
    }

    /// One kernel serves all functions, since drivers take long to build each.
    pub fn run<T: Format>(
        self,
        queue: &Queue,
        inputs: &[[T; 2]],
    ) -> Result<Vec<T>, syclone::Error> {
        let (function, count) = (self, inputs.len());
        let (inputs, results) = (Buffer::from_vec(inputs.to_vec()), Buffer::<T>::zeros(count));
        queue.parallel_for(
            count,
            kernel!(|i| {
                let [x, y] = inputs[i];
                results[i] = function.apply(x, y);
            }),
        )?;
        results.to_vec()
    }
}
