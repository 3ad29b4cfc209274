//! Integer, bit and predicate instructions.

use std::cmp::Ordering;

use super::Scalar;
use crate::types::{Kind, Ty};

/// Division by zero gives "an unspecified, machine-specific value".
const UNSPECIFIED: u64 = 0xBAD0_BAD0_BAD0_BAD0;

/// Instructions on `.u` and `.s` types.
pub(super) fn arithmetic(name: &[&str], ty: Ty) -> Option<Scalar> {
    let signed = ty.kind == Kind::Signed;
    let wide = Ty { bits: ty.bits * 2, ..ty };
    let product = move |a, b| ty.extend(a).wrapping_mul(ty.extend(b));
    let high = move |a, b| (ty.number(a).wrapping_mul(ty.number(b)) >> ty.bits) as u64;
    Some(match name {
        ["add"] => Scalar::new(ty, &[ty; 2], |a, b, _| a.wrapping_add(b)),
        ["sub"] => Scalar::new(ty, &[ty; 2], |a, b, _| a.wrapping_sub(b)),
        ["mul", "lo"] => Scalar::new(ty, &[ty; 2], |a, b, _| a.wrapping_mul(b)),
        ["mul", "hi"] => Scalar::new(ty, &[ty; 2], move |a, b, _| high(a, b)),
        ["mul", "wide"] if ty.bits < 64 => {
            Scalar::new(wide, &[ty; 2], move |a, b, _| product(a, b))
        }
        ["mad", "lo"] => Scalar::new(ty, &[ty; 3], |a, b, c| a.wrapping_mul(b).wrapping_add(c)),
        ["mad", "wide"] if ty.bits < 64 => {
            Scalar::new(wide, &[ty, ty, wide], move |a, b, c| product(a, b).wrapping_add(c))
        }
        ["div"] => Scalar::new(ty, &[ty; 2], move |a, b, _| {
            ty.number(a).checked_div(ty.number(b)).map_or(UNSPECIFIED, |quotient| quotient as u64)
        }),
        ["rem"] => Scalar::new(ty, &[ty; 2], move |a, b, _| {
            ty.number(a).checked_rem(ty.number(b)).map_or(UNSPECIFIED, |rest| rest as u64)
        }),
        ["neg"] if signed => Scalar::new(ty, &[ty], |a, _, _| a.wrapping_neg()),
        ["abs"] if signed => {
            Scalar::new(ty, &[ty], move |a, _, _| ty.number(a).unsigned_abs() as u64)
        }
        ["min"] => Scalar::new(ty, &[ty; 2], move |a, b, _| ty.number(a).min(ty.number(b)) as u64),
        ["max"] => Scalar::new(ty, &[ty; 2], move |a, b, _| ty.number(a).max(ty.number(b)) as u64),
        ["shr"] => shift_right(ty),
        ["bfe"] if ty.bits >= 32 => {
            Scalar::new(ty, &[ty, Ty::U32, Ty::U32], move |a, b, c| bit_field(ty, a, b, c))
        }
        ["setp", comparison] => {
            let holds: &[Ordering] = match (*comparison, signed) {
                ("eq", _) => &[Ordering::Equal],
                ("ne", _) => &[Ordering::Less, Ordering::Greater],
                ("lt", _) | ("lo", false) => &[Ordering::Less],
                ("le", _) | ("ls", false) => &[Ordering::Less, Ordering::Equal],
                ("gt", _) | ("hi", false) => &[Ordering::Greater],
                ("ge", _) | ("hs", false) => &[Ordering::Greater, Ordering::Equal],
                _ => return None,
            };
            let [less, equal, greater] =
                [Ordering::Less, Ordering::Equal, Ordering::Greater].map(|it| holds.contains(&it));
            // Flipping the sign bit puts signed numbers in unsigned order.
            let flip = u64::from(signed) << (ty.bits - 1);
            Scalar::new(Ty::PRED, &[ty; 2], move |a, b, _| {
                let (a, b) = (a ^ flip, b ^ flip);
                u64::from(less & (a < b) | equal & (a == b) | greater & (a > b))
            })
        }
        _ => return None,
    })
}

/// Instructions on `.b` types and predicates.
pub(super) fn logic(name: &[&str], ty: Ty) -> Option<Scalar> {
    let unused = 64 - ty.bits;
    Some(match name {
        ["and"] => Scalar::new(ty, &[ty; 2], |a, b, _| a & b),
        ["or"] => Scalar::new(ty, &[ty; 2], |a, b, _| a | b),
        ["xor"] => Scalar::new(ty, &[ty; 2], |a, b, _| a ^ b),
        ["not"] => Scalar::new(ty, &[ty], |a, _, _| !a),
        _ if ty == Ty::PRED => return None,
        ["shl"] => Scalar::new(ty, &[ty, Ty::U32], |a, b, _| a.unbounded_shl(b as u32)),
        ["shr"] => shift_right(ty),
        ["setp", "eq"] => Scalar::new(Ty::PRED, &[ty; 2], |a, b, _| u64::from(a == b)),
        ["setp", "ne"] => Scalar::new(Ty::PRED, &[ty; 2], |a, b, _| u64::from(a != b)),
        _ if ty.bits < 32 => return None,
        ["popc"] => Scalar::new(Ty::U32, &[ty], |a, _, _| a.count_ones().into()),
        ["clz"] => Scalar::new(Ty::U32, &[ty], move |a, _, _| {
            a.leading_zeros().wrapping_sub(unused).into()
        }),
        ["brev"] => Scalar::new(ty, &[ty], move |a, _, _| a.reverse_bits() >> unused),
        _ => return None,
    })
}

/// Amounts past the width count as the width.
fn shift_right(ty: Ty) -> Scalar {
    if ty.kind == Kind::Signed {
        Scalar::new(ty, &[ty, Ty::U32], move |a, b, _| (ty.extend(a) as i64 >> b.min(63)) as u64)
    } else {
        Scalar::new(ty, &[ty, Ty::U32], |a, b, _| a.unbounded_shr(b as u32))
    }
}

fn bit_field(ty: Ty, word: u64, start: u64, length: u64) -> u64 {
    let (start, length) = (start & 0xff, (length & 0xff) as u32);
    if length == 0 {
        return 0;
    }
    Ty { bits: length.min(64), ..ty }.extend((ty.number(word) >> start.min(127)) as u64)
}
