//! The IR's conversions, on a scalar or on all registers of a vector.

use syclone_ir::BinaryOp::*;
use syclone_ir::Comparison::{FEq, FLe, FLt, SLt, ULt};
use syclone_ir::Conversion::{self, *};
use syclone_ir::{Type, UnaryOp};

use super::{Builder, Half, Kind, Op, Regs, Val};

fn power_of_two(exponent: u32) -> f64 {
    (1u128 << exponent) as f64
}

impl Builder {
    /// Converts anything but a `Bool`.
    pub fn convert(&mut self, conversion: Conversion, from: Type, to: Type, regs: Regs) -> Regs {
        let kind = Kind { vector: self.kind(regs[0]).vector, ..Kind::scalar(to) };
        let signed = matches!(conversion, SignExtend | SignedToFloat | FloatToSigned);
        let regs =
            if signed && from.is_int() { regs.map(|a| self.extend_sign(a, from)) } else { regs };
        // A narrow integer is kept with zeros above it, and signed conversions are the quicker.
        let signed = signed || conversion == UnsignedToFloat && from.bits() < 32;
        let (wide_from, wide_to) = (from.bits() == 64, to.bits() == 64);
        let loose = match conversion {
            Pack(_) | Unpack(_) => unreachable!("formats are expanded"),
            Bitcast => regs.map(|a| self.bitcast(a, kind)),
            ZeroExtend | SignExtend | Truncate | FloatToFloat => {
                self.change_width(conversion, regs, kind)
            }
            SignedToFloat | UnsignedToFloat => match (wide_from, wide_to) {
                _ if !kind.vector => regs.map(|a| self.scalar_to_float(signed, a, kind)),
                (false, false) => regs.map(|a| self.int_to_single(signed, a)),
                (false, true) => {
                    let halves = regs.iter().flat_map(|&a| Half::BOTH.map(|half| (a, half)));
                    halves.map(|(a, half)| self.int_to_double(signed, a, half)).collect()
                }
                (true, true) => regs.map(|a| self.long_to_double(signed, a)),
                (true, false) => {
                    let doubles = regs.map(|a| {
                        let exact = self.round_to_odd(signed, a);
                        self.long_to_double(signed, exact)
                    });
                    self.change_width(FloatToFloat, doubles, kind)
                }
            },
            FloatToSigned | FloatToUnsigned if wide_to || (to, from) == (Type::I32, Type::F32) => {
                let floats = self.change_width(FloatToFloat, regs, kind.float());
                floats.map(|a| self.saturate(signed, a))
            }
            FloatToSigned | FloatToUnsigned => {
                let clamped = regs.map(|a| self.clamp(signed, a, to));
                if wide_from {
                    let signed = signed || to != Type::I32;
                    clamped.chunks(2).map(|pair| self.doubles_to_int(signed, pair)).collect()
                } else {
                    clamped.map(|a| self.pure(Op::Convert(FloatToSigned, a), kind))
                }
            }
        };
        let may_overflow = to.bits() < 32 && conversion != FloatToUnsigned;
        if may_overflow { loose.map(|a| self.with(And, a, to.mask())) } else { loose }
    }

    /// Extends, truncates or rounds to `kind`, unless that has the same width.
    pub fn change_width(&mut self, conversion: Conversion, regs: Regs, kind: Kind) -> Regs {
        if self.kind(regs[0]).is_wide() == kind.is_wide() {
            regs
        } else if !kind.vector && kind.ty.is_int() {
            regs.map(|a| self.resize(conversion, a, kind.ty))
        } else if !kind.vector {
            regs.map(|a| self.pure(Op::Convert(conversion, a), kind))
        } else if kind.is_wide() {
            let halves = regs.iter().flat_map(|&a| Half::BOTH.map(|half| (a, half)));
            halves.map(|(a, half)| self.pure(Op::Widen(conversion, a, half), kind)).collect()
        } else {
            let conversion = if kind.ty.is_int() { Truncate } else { conversion };
            regs.chunks(2).map(|pair| self.narrow(conversion, pair[0], pair[1], kind)).collect()
        }
    }

    fn narrow(&mut self, conversion: Conversion, low: Val, high: Val, kind: Kind) -> Val {
        match (self.op(low), self.op(high)) {
            (Op::Widen(ZeroExtend | SignExtend, a, Half::Low), Op::Widen(_, b, Half::High))
                if a == b =>
            {
                a
            }
            _ => self.pure(Op::Narrow(conversion, low, high), kind),
        }
    }

    fn real(&mut self, like: Val, value: f64) -> Val {
        let wide = self.kind(like).is_wide();
        self.like(like, if wide { value.to_bits() } else { (value as f32).to_bits().into() })
    }

    fn is_positive(&self, a: Val) -> bool {
        self.known(a).max < self.sign_bit(a)
    }

    fn scalar_to_float(&mut self, signed: bool, a: Val, kind: Kind) -> Val {
        let a = if signed { a } else { self.resize(ZeroExtend, a, Type::I64) };
        let direct = self.pure(Op::Convert(SignedToFloat, a), kind);
        if signed || self.is_positive(a) {
            return direct;
        }
        // Halving keeps the lost bit, so that it still counts in rounding.
        let (half, odd) = (self.with(UShr, a, 1), self.with(And, a, 1));
        let half = self.binary(Or, half, odd);
        let half = self.pure(Op::Convert(SignedToFloat, half), kind);
        let (doubled, large) = (self.binary(FAdd, half, half), self.compare_with(SLt, a, 0));
        self.select(large, doubled, direct)
    }

    fn int_to_single(&mut self, signed: bool, a: Val) -> Val {
        if signed || self.is_positive(a) {
            return self.pure(Op::Convert(SignedToFloat, a), self.kind(a).float());
        }
        let (high, low) = (self.with(UShr, a, 16), self.with(And, a, 0xffff));
        let (high, low) = (self.int_to_single(true, high), self.int_to_single(true, low));
        let scale = self.real(high, 65536.0);
        let high = self.binary(FMul, high, scale);
        self.binary(FAdd, high, low)
    }

    /// Converts half of a vector of `I32`.
    pub(super) fn int_to_double(&mut self, signed: bool, a: Val, half: Half) -> Val {
        if signed || self.is_positive(a) {
            return self.pure(Op::Widen(SignedToFloat, a, half), Kind::vector(Type::F64));
        }
        let centred = self.with(Xor, a, 1 << 31);
        let centred = self.int_to_double(true, centred, half);
        self.with(FAdd, centred, power_of_two(31).to_bits())
    }

    /// Plants each half of the integer in the mantissa of a power of two, and sums them exactly
    /// but for the last addition.
    fn long_to_double(&mut self, signed: bool, a: Val) -> Val {
        let kind = self.kind(a).float();
        if self.rich && (signed || self.is_positive(a)) {
            return self.pure(Op::Convert(SignedToFloat, a), kind);
        }
        let (low_unit, high_unit) = (power_of_two(52), power_of_two(84));
        let (flip, bias) = if signed { (1 << 31, power_of_two(63)) } else { (0, 0.0) };
        let (low, high) = (self.with(And, a, u32::MAX.into()), self.with(UShr, a, 32));
        let low = self.with(Or, low, low_unit.to_bits());
        let high = self.with(Xor, high, high_unit.to_bits() | flip);
        let (low, high) = (self.bitcast(low, kind), self.bitcast(high, kind));
        let high = self.with(FSub, high, (high_unit + bias + low_unit).to_bits());
        self.binary(FAdd, high, low)
    }

    /// Gathers the bits that `f64` would lose into one, so that rounding twice does no harm.
    fn round_to_odd(&mut self, signed: bool, a: Val) -> Val {
        const LOST: u64 = 0x7ff;
        let lost = self.with(And, a, LOST);
        let carry = self.with(Add, lost, LOST);
        let sticky = self.binary(Or, a, carry);
        let sticky = self.with(And, sticky, !LOST);
        let offset = if signed { 1 << 53 } else { 0 };
        let shifted = self.with(Add, a, offset);
        let exact = self.compare_with(ULt, shifted, (1 << 53) + offset);
        self.select(exact, a, sticky)
    }

    /// Brings a float into the range of an integer type whose limits it can hold.
    fn clamp(&mut self, signed: bool, a: Val, ty: Type) -> Val {
        let limit = power_of_two(ty.bits() - u32::from(signed));
        let (least, most) =
            (self.real(a, if signed { -limit } else { 0.0 }), self.real(a, limit - 1.0));
        let (is_number, zero) = (self.compare(FEq, a, a), self.like(a, 0));
        let number = if signed { self.select(is_number, a, zero) } else { a };
        let raised = self.binary(FMax, number, least);
        self.binary(FMin, raised, most)
    }

    /// Truncates one scalar or two vectors of `F64` whose integer parts fit 32 bits.
    pub(super) fn doubles_to_int(&mut self, signed: bool, doubles: &[Val]) -> Val {
        match *doubles {
            [low, high] if signed => {
                self.pure(Op::Narrow(FloatToSigned, low, high), Kind::vector(Type::I32))
            }
            [low, high] => {
                let centred = [low, high].map(|a| {
                    let whole = self.unary(UnaryOp::Trunc, a);
                    self.with(FSub, whole, power_of_two(31).to_bits())
                });
                let centred = self.doubles_to_int(true, &centred);
                self.with(Xor, centred, 1 << 31)
            }
            _ => {
                let long = self.pure(Op::Convert(FloatToSigned, doubles[0]), Kind::I64);
                self.resize(Truncate, long, Type::I32)
            }
        }
    }

    /// Rust's cast of a float to the integer of the same width.
    fn saturate(&mut self, signed: bool, a: Val) -> Val {
        let (kind, sign) = (self.kind(a).int(), self.sign_bit(a));
        let half_range = power_of_two(kind.ty.bits() - 1);
        let (zero, limit) = (self.constant(kind, 0), self.real(a, half_range));
        let large = self.compare(FLe, limit, a);
        if signed {
            let least = self.real(a, -half_range);
            let raised = self.binary(FMax, a, least);
            let (int, most) = (self.truncate(raised), self.constant(kind, sign - 1));
            let (int, is_number) = (self.select(large, most, int), self.compare(FEq, a, a));
            return self.select(is_number, int, zero);
        }
        let reduced = self.binary(FSub, a, limit);
        let in_range = self.select(large, reduced, a);
        let (int, top) = (self.truncate(in_range), self.constant(kind, sign));
        let top = self.select(large, top, zero);
        let int = self.binary(Or, int, top);
        let (range, most) = (self.real(a, 2.0 * half_range), self.constant(kind, u64::MAX));
        let (too_large, nought) = (self.compare(FLe, range, a), self.like(a, 0));
        let (int, positive) = (self.select(too_large, most, int), self.compare(FLt, nought, a));
        self.select(positive, int, zero)
    }

    /// The integer part of a float that is in the signed range of the same width.
    fn truncate(&mut self, a: Val) -> Val {
        const POINT: u64 = 1023 + 52;
        let kind = self.kind(a).int();
        if self.rich || !(kind.vector && kind.is_wide()) {
            return self.pure(Op::Convert(FloatToSigned, a), kind);
        }
        let bits = self.bitcast(a, kind);
        let (exponent, fraction) = (self.with(UShr, bits, 52), self.with(And, bits, (1 << 52) - 1));
        let (exponent, mantissa) =
            (self.with(And, exponent, 0x7ff), self.with(Or, fraction, 1 << 52));
        let up = self.with(Sub, exponent, POINT);
        let down = self.negate(up);
        let (raised, lowered) = (self.binary(Shl, mantissa, up), self.binary(UShr, mantissa, down));
        let has_fraction = self.compare_with(SLt, exponent, POINT);
        let magnitude = self.select(has_fraction, lowered, raised);
        let (tiny, zero) = (self.compare_with(SLt, exponent, 1023), self.like(bits, 0));
        let (magnitude, negative) =
            (self.select(tiny, zero, magnitude), self.compare_with(SLt, bits, 0));
        let flipped = self.binary(Xor, magnitude, negative);
        self.binary(Sub, flipped, negative)
    }
}
