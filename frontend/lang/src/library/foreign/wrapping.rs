//! `std::num::Wrapping`. A kernel's integers wrap anyway, except that they check divisions.

use std::num::Wrapping;

use syclone_macros::device;

use crate::Int;

#[device(unsafe(foreign))]
struct Wrapping<T>(T);

macro_rules! operators {
    ($($op:ident $method:ident $assign:ident $update:ident |$a:ident, $b:ident: $right:ty| $result:expr;)*) => {$(
        #[device(foreign)]
        impl<T: Int> $op<$right> for Wrapping<T> {
            fn $method(self, $b: $right) -> Self {
                let $a = self.0;
                Wrapping($result)
            }
        }

        #[device(foreign)]
        impl<T: Int> $assign<$right> for Wrapping<T> {
            fn $update(&mut self, $b: $right) {
                let $a = self.0;
                self.0 = $result;
            }
        }
    )*};
}

operators! {
    Add add AddAssign add_assign |a, b: Wrapping<T>| a + b.0;
    Sub sub SubAssign sub_assign |a, b: Wrapping<T>| a - b.0;
    Mul mul MulAssign mul_assign |a, b: Wrapping<T>| a * b.0;
    Div div DivAssign div_assign |a, b: Wrapping<T>| a / divisor(a, b.0);
    Rem rem RemAssign rem_assign |a, b: Wrapping<T>| a % divisor(a, b.0);
    BitAnd bitand BitAndAssign bitand_assign |a, b: Wrapping<T>| a & b.0;
    BitOr bitor BitOrAssign bitor_assign |a, b: Wrapping<T>| a | b.0;
    BitXor bitxor BitXorAssign bitxor_assign |a, b: Wrapping<T>| a ^ b.0;
    Shl shl ShlAssign shl_assign |a, b: usize| a << b as u32;
    Shr shr ShrAssign shr_assign |a, b: usize| a >> b as u32;
}

/// Where the quotient would overflow, dividing by one gives what wrapping does.
#[device]
fn divisor<T: Int>(a: T, b: T) -> T {
    if b != T::ZERO && a.checked_div(b).is_none() { T::ONE } else { b }
}

#[device(foreign)]
impl<T: Int> Neg for Wrapping<T> {
    fn neg(self) -> Self {
        Wrapping(self.0.wrapping_neg())
    }
}

#[device(foreign)]
impl<T: Int> Not for Wrapping<T> {
    fn not(self) -> Self {
        Wrapping(!self.0)
    }
}

#[device(foreign)]
impl<T: Int> Default for Wrapping<T> {
    fn default() -> Self {
        Wrapping(T::ZERO)
    }
}

#[device(foreign)]
impl<T: Int> PartialEq for Wrapping<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

#[device(foreign)]
impl<T: Int> PartialOrd for Wrapping<T> {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        self.0.partial_cmp(&other.0)
    }
}
