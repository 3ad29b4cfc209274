//! Intervals of wrapping integers.

use crate::{BinaryOp, Comparison, Constant, Type};

/// The integers from `low` to `high`, modulo two to the width of `ty`.
///
/// One interval can thus hold both `-1` and `0`, as an offset index does before its check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Interval {
    ty: Type,
    /// Within the signed range of the type.
    low: i128,
    high: i128,
}

/// Plain inclusive bounds.
pub(super) type Bounds = (i128, i128);

fn modulus(ty: Type) -> i128 {
    1 << ty.bits()
}

impl Interval {
    pub fn new(ty: Type, (low, high): Bounds) -> Self {
        match high.checked_sub(low) {
            Some(span) if span < modulus(ty) - 1 => {
                let low = i128::from(Constant::new(ty, low as u64).signed());
                Self { ty, low, high: low + span }
            }
            _ => Self::any(ty),
        }
    }

    pub fn any(ty: Type) -> Self {
        Self { ty, low: 0, high: modulus(ty) - 1 }
    }

    pub fn exactly(ty: Type, bits: u64) -> Self {
        Self::new(ty, (bits.into(), bits.into()))
    }

    pub fn truth(truth: Option<bool>) -> Self {
        truth.map_or(Self::any(Type::Bool), |truth| Self::exactly(Type::Bool, truth.into()))
    }

    pub fn ty(self) -> Type {
        self.ty
    }

    pub fn as_constant(self) -> Option<Constant> {
        (self.low == self.high).then(|| Constant::new(self.ty, self.low as u64))
    }

    pub fn as_bool(self) -> Option<bool> {
        self.as_constant().map(|constant| constant.bits() != 0)
    }

    pub fn unsigned(self) -> Bounds {
        let modulus = modulus(self.ty);
        match (self.low < 0, self.high < 0) {
            (true, true) => (self.low + modulus, self.high + modulus),
            (false, _) if self.high < modulus => (self.low, self.high),
            _ => (0, modulus - 1),
        }
    }

    pub fn signed(self) -> Bounds {
        let half = modulus(self.ty) / 2;
        if self.high < half { (self.low, self.high) } else { (-half, half - 1) }
    }

    /// Whether every member is below `2^bits`.
    pub fn fits_unsigned(self, bits: u32) -> bool {
        self.unsigned().1 < 1 << bits
    }

    /// Whether every member's magnitude is below `2^bits`.
    pub fn fits_signed(self, bits: u32) -> bool {
        let (low, high) = self.signed();
        -low < 1 << bits && high < 1 << bits
    }

    pub fn truncate(self, to: Type) -> Self {
        Self::new(to, (self.low, self.high))
    }

    fn span(self) -> i128 {
        self.high - self.low
    }

    /// The copies of the interval that can touch another.
    fn copies(self) -> [Bounds; 3] {
        [0, -1, 1].map(|turns| {
            (self.low + turns * modulus(self.ty), self.high + turns * modulus(self.ty))
        })
    }

    pub fn contains(self, other: Self) -> bool {
        self == Self::any(self.ty)
            || other.copies().iter().any(|&(low, high)| self.low <= low && high <= self.high)
    }

    pub fn join(self, other: Self) -> Self {
        let hulls = other.copies().map(|(low, high)| (low.min(self.low), high.max(self.high)));
        Self::new(
            self.ty,
            hulls.into_iter().min_by_key(|(low, high)| high - low).unwrap_or(hulls[0]),
        )
    }

    /// An interval with all common members, if there are any.
    pub fn meet(self, other: Self) -> Option<Self> {
        if self == other {
            return Some(self);
        }
        let overlaps = other.copies().map(|(low, high)| (low.max(self.low), high.min(self.high)));
        let mut overlaps = overlaps.into_iter().filter(|(low, high)| low <= high);
        Some(match (overlaps.next()?, overlaps.next()) {
            (only, None) => Self::new(self.ty, only),
            _ if self.span() <= other.span() => self,
            _ => other,
        })
    }

    /// Like [`join`](Self::join), but a bound that moves jumps to one of a few, so that loops settle.
    pub fn widen(self, other: Self) -> Self {
        let (joined, half) = (self.join(other), modulus(self.ty) / 2);
        let index = half.min(1 << 31);
        let low = [0, -index].into_iter().find(|&step| step <= joined.low);
        let high = [index - 1, half - 1].into_iter().find(|&step| step >= joined.high);
        let low = if joined.low == self.low { Some(self.low) } else { low };
        let high = if joined.high == self.high { Some(self.high) } else { high };
        low.zip(high).map_or(Self::any(self.ty), |bounds| Self::new(self.ty, bounds))
    }

    /// Without `other`, if that is a single member at one end.
    pub fn without(self, other: Self) -> Option<Self> {
        let Some(member) = other.as_constant() else { return Some(self) };
        let is_member = |end: i128| Constant::new(self.ty, end as u64) == member;
        let bounds = (
            self.low + i128::from(is_member(self.low)),
            self.high - i128::from(is_member(self.high)),
        );
        (bounds.0 <= bounds.1).then(|| Self::new(self.ty, bounds))
    }

    pub fn not(self) -> Self {
        Self::new(self.ty, (!self.high, !self.low))
    }

    /// The results of an integer operation. Those of a division assume a valid divisor.
    pub fn binary(self, op: BinaryOp, other: Self) -> Self {
        let exact = || crate::eval::binary(op, self.as_constant()?, other.as_constant()?);
        let is_shift = matches!(op, BinaryOp::Shl | BinaryOp::SShr | BinaryOp::UShr);
        if is_shift && other.unsigned().1 >= self.ty.bits().into() {
            return Self::any(self.ty);
        }
        match exact() {
            Some(constant) => Self::exactly(self.ty, constant.bits()),
            None => self
                .bounds(op, other)
                .map_or(Self::any(self.ty), |bounds| Self::new(self.ty, bounds)),
        }
    }

    fn bounds(self, op: BinaryOp, other: Self) -> Option<Bounds> {
        let ((a, b), (c, d)) = (self.unsigned(), other.unsigned());
        let ((p, q), (r, s)) = (self.signed(), other.signed());
        let all_ones = |bound: i128| {
            i128::from(u64::MAX.checked_shr((bound as u64).leading_zeros()).unwrap_or(0))
        };
        Some(match op {
            BinaryOp::Add => (self.low + other.low, self.high + other.high),
            BinaryOp::Sub => (self.low - other.high, self.high - other.low),
            BinaryOp::Mul => {
                corners((self.low, self.high), (other.low, other.high), i128::checked_mul)?
            }
            BinaryOp::Shl => corners((self.low, self.high), (1 << c, 1 << d), i128::checked_mul)?,
            BinaryOp::UMulHigh => (0, ((b as u128 * d as u128) >> self.ty.bits()) as i128),
            BinaryOp::UShr => (a >> d, b >> c),
            BinaryOp::SShr => corners((p, q), (c, d), |value, amount| Some(value >> amount))?,
            BinaryOp::UDiv => (a / d.max(1), b / c.max(1)),
            BinaryOp::URem if b < c => (a, b),
            BinaryOp::URem => (0, b.min(d.max(1) - 1)),
            BinaryOp::SDiv if r >= 0 => corners((p, q), (r.max(1), s.max(1)), i128::checked_div)?,
            BinaryOp::SRem => {
                let most = r.abs().max(s.abs()).max(1) - 1;
                (p.clamp(-most, 0), q.clamp(0, most))
            }
            BinaryOp::And => (0, b.min(d)),
            BinaryOp::Or => (a.max(c), all_ones(b.max(d)).min(b + d)),
            BinaryOp::Xor => (0, all_ones(b.max(d))),
            BinaryOp::UMin => (a.min(c), b.min(d)),
            BinaryOp::UMax => (a.max(c), b.max(d)),
            BinaryOp::SMin => (p.min(r), q.min(s)),
            BinaryOp::SMax => (p.max(r), q.max(s)),
            _ => return None,
        })
    }

    /// The members of each side for which an integer comparison can hold, unless it never does.
    pub fn given(self, op: Comparison, other: Self) -> Option<(Self, Self)> {
        let any = Self::any(self.ty);
        let (view, gap): (fn(Self) -> Bounds, _) = match op {
            Comparison::Eq => return self.meet(other).map(|both| (both, both)),
            Comparison::Ne => return self.without(other).zip(other.without(self)),
            Comparison::ULt => (Self::unsigned, 1),
            Comparison::ULe => (Self::unsigned, 0),
            Comparison::SLt => (Self::signed, 1),
            Comparison::SLe => (Self::signed, 0),
            _ => return Some((self, other)),
        };
        let ((least, greatest), (low, _), (_, high)) = (view(any), view(self), view(other));
        if low + gap > high {
            return None;
        }
        let below = self.meet(Self::new(self.ty, (least, high - gap)))?;
        Some((below, other.meet(Self::new(self.ty, (low + gap, greatest)))?))
    }

    /// The result of a comparison, if it is the same for all members.
    pub fn compare(self, op: Comparison, other: Self) -> Option<bool> {
        let opposite = op.opposite()?;
        match self.given(op, other) {
            None => Some(false),
            Some(_) => other.given(opposite, self).is_none().then_some(true),
        }
    }
}

/// The extremes of a function that is monotonic in each argument.
fn corners(
    (a, b): Bounds,
    (c, d): Bounds,
    function: impl Fn(i128, i128) -> Option<i128>,
) -> Option<Bounds> {
    let [w, x, y, z] = [function(a, c)?, function(a, d)?, function(b, c)?, function(b, d)?];
    Some((w.min(x).min(y).min(z), w.max(x).max(y).max(z)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::Named;
    use crate::{Op, Value, eval};

    /// An interval near an edge of its type, and one of its members.
    fn sample(rng: &mut fastrand::Rng, ty: Type) -> (Interval, Constant) {
        let edge = [0, 0, modulus(ty) / 2, 1 << rng.u32(..ty.bits())][rng.usize(..4)];
        let span = [0, rng.i128(0..8), rng.i128(0..modulus(ty))][rng.usize(..3)];
        let low = edge + rng.i128(-4..4) - if rng.bool() { span } else { 0 };
        let member = [low, low + span, rng.i128(low..=low + span)][rng.usize(..3)];
        (Interval::new(ty, (low, low + span)), Constant::new(ty, member as u64))
    }

    #[test]
    fn no_operation_loses_a_member() {
        let mut rng = fastrand::Rng::with_seed(1);
        let has = |set: Interval, member: Constant| {
            set.contains(Interval::exactly(member.ty(), member.bits()))
        };
        for _ in 0..20_000 {
            let ty = [Type::Bool, Type::I8, Type::I8, Type::I32, Type::I64][rng.usize(..5)];
            let ((a, x), (b, y)) = (sample(&mut rng, ty), sample(&mut rng, ty));
            let result = |op: Op| eval(&op, ty, |value| Some([x, y][value.0 as usize]));
            for &op in BinaryOp::VARIANTS.iter().filter(|&&op| crate::verify::binary_takes(op, ty))
            {
                let result = result(Op::Binary(op, Value(0), Value(1)));
                assert!(
                    result.is_none_or(|result| has(a.binary(op, b), result)),
                    "{op:?} {a:?} {b:?}"
                );
            }
            for &op in
                Comparison::VARIANTS.iter().filter(|op| op.opposite().is_some() && ty.is_int())
            {
                let holds =
                    result(Op::Compare(op, Value(0), Value(1))) == Some(Constant::bool(true));
                assert_ne!(a.compare(op, b), Some(!holds), "{op:?} {a:?} {b:?}");
                assert!(
                    !holds || a.given(op, b).is_some_and(|(a, b)| has(a, x) && has(b, y)),
                    "{op:?} {a:?} {b:?}"
                );
            }
            assert!(
                [a.join(b), a.widen(b)].iter().all(|both| both.contains(a) && both.contains(b)),
                "{a:?} {b:?}"
            );
            assert!(!has(b, x) || a.meet(b).is_some_and(|common| has(common, x)), "{a:?} {b:?}");
            assert!(has(a.not(), Constant::new(ty, !x.bits())));
        }
    }
}
