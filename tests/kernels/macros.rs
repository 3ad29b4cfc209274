//! Users' macros in device code.

use syclone::prelude::*;

#[device]
macro_rules! squared {
    ($v:expr) => {
        $v * $v
    };
}

#[device]
macro_rules! largest {
    ($only:expr) => { $only };
    ($first:expr, $($rest:expr),+) => {{
        let (a, b) = ($first, largest!($($rest),+));
        if a > b { a } else { b }
    }};
}

#[device]
macro_rules! declare {
    ($name:ident = $value:expr) => {
        let a = $value;
        let $name = a + 1;
    };
}

#[device]
mod mixing {
    macro_rules! turned {
        ($v:expr) => {
            $v.rotate_left(7)
        };
    }

    pub fn mix(mut state: [u32; 4]) -> [u32; 4] {
        macro_rules! round {
            ($s:ident, $($to:literal <- $from:literal),*) => {$(
                let sum = $s[$to].wrapping_add($s[$from]);
                $s[$to] = turned!(sum) ^ $s[$from];
            )*};
        }
        let sum = state[0];
        round!(state, 0 <- 1, 2 <- 3);
        round!(state, 1 <- 2, 3 <- 0);
        state.map(|word| word ^ sum)
    }
}

#[derive(Clone, Copy, DeviceType)]
struct Side(i32);

#[device]
impl Side {
    fn area(self) -> i32 {
        squared!(self.0 + 1)
    }
}

#[test]
fn a_macro_keeps_its_precedence_and_its_own_variables() {
    same_as_rust!([-3, 0, 4], |a: i32| {
        let b = 2;
        declare!(next = a * 10);
        [squared!(a + b), largest!(b, a, squared!(a - 1)), next + a, Side(a).area()]
    });
    assert_eq!(Side(2).area(), 9);
}

#[test]
fn a_macro_can_be_defined_in_a_module_a_helper_or_a_kernel() {
    let (a, b) = (1u32 + 2, 3u32 + 4);
    let (a, b) = ((a << 7) ^ 2, (b << 7) ^ 4);
    assert_eq!(mixing::mix([1, 2, 3, 4])[..3], [a ^ 1, ((2 + b) << 7) ^ b ^ 1, b ^ 1]);
    same_as_rust!([[1, 2, 3, 4], [u32::MAX; 4]], |state: [u32; 4]| {
        macro_rules! twice {
            ($v:expr) => {
                mixing::mix(mixing::mix($v))
            };
        }
        if cfg!(test) { twice!(state) } else { state }
    });
}
