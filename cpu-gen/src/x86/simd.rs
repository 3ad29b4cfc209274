//! Selects instructions whose result is in a vector register, as scalar floats are too.

use regalloc2::RegClass;
use syclone_ir::{BinaryOp, Comparison, Conversion, UnaryOp};

use super::encode::{self as x, Encoding, Immediate, Rm};
use super::lower::{Lowering, Reg, read, three, two, write};
use crate::vector::{Half, Kind, Op, Val};

fn predicate(comparison: Comparison) -> u8 {
    match comparison {
        Comparison::FEq => 0,
        Comparison::FLt => 1,
        Comparison::FLe => 2,
        _ => 4,
    }
}

impl Lowering<'_> {
    pub fn simd(&mut self, val: Val) {
        let (result, kind) = (self.result(val), self.kind(val));
        let (out, wide) = (write(result), kind.is_wide());
        let encoding = match self.function[val].op {
            Op::Unary(UnaryOp::Sqrt, a) if kind.vector => {
                two(x::VSQRTPS.floats(kind), out, self.rm(a))
            }
            Op::Unary(UnaryOp::Sqrt, a) => {
                let a = self.reg(a);
                three(x::VSQRTPS.floats(kind), out, a, Rm::Register(a))
            }
            Op::Unary(op, a) => {
                const QUIETLY: u8 = 8;
                let mode = match op {
                    UnaryOp::RoundEven => 0,
                    UnaryOp::Floor => 1,
                    UnaryOp::Ceil => 2,
                    _ => 3,
                };
                two(if wide { x::VROUNDPD } else { x::VROUNDPS }, out, self.spillable(a))
                    .byte(QUIETLY | mode)
            }
            Op::Binary(..) if let Some(load) = self.signed_load(val) => load,
            Op::Interleave(a, b, half, ty) => {
                let opcode = if half == Half::Low { x::VUNPCKLPS } else { x::VUNPCKHPS };
                three(opcode.floats(Kind::vector(ty)), out, self.reg(a), self.spillable(b))
            }
            Op::Binary(op, a, b) => self.simd_binary(out, op, a, b),
            Op::Permute(a, words) => three(x::VPERMD, out, self.reg(words), self.rm(a)),
            Op::PermuteTwo(a, b, words) => {
                three(x::VPERMI2D, Reg::Tied(result, self.register(words)), self.reg(a), self.rm(b))
            }
            Op::MulHalves(a, b) => three(x::VPMULUDQ, out, self.reg(a), self.rm(b)),
            Op::Compare(Comparison::Eq, a, b) => {
                three(if wide { x::VPCMPEQQ } else { x::VPCMPEQD }, out, self.reg(a), self.rm(b))
            }
            Op::Compare(Comparison::SLt, a, b) => {
                three(if wide { x::VPCMPGTQ } else { x::VPCMPGTD }, out, self.reg(b), self.rm(a))
            }
            Op::Compare(comparison, a, b) => {
                Encoding { reg: out, ..self.float_comparison(comparison, a, b) }
            }
            Op::Blend(a, b, words) => three(x::VPBLENDD, out, self.reg(b), self.rm(a)).byte(words),
            Op::PickInQuads(a, b, words) => {
                three(x::VSHUFPS, out, self.reg(a), self.spillable(b)).byte(words)
            }
            Op::Pack(a, b, ty) => {
                let opcode = if ty.bytes() == 1 { x::VPACKUSWB_WHOLE } else { x::VPACKUSDW_WHOLE };
                three(opcode, out, self.reg(a), self.rm(b))
            }
            Op::SwapHalves(a) => {
                let a = self.reg(a);
                three(x::VPERM2F128, out, a, Rm::Register(a)).byte(1)
            }
            Op::Select(condition, a, b) if !kind.vector => self.select_float(out, condition, a, b),
            Op::Select(mask, a, b) if self.evex => {
                let (opcode, a) = match self.broadcastable(a) {
                    Some(place) => (x::VBLENDMPS.broadcasting(), self.place(place)),
                    None => (x::VBLENDMPS, self.rm(a)),
                };
                three(opcode.wide(wide), out, self.reg(b), a).masked(self.mask(mask), false)
            }
            Op::Select(mask, a, b) if self.constant(b) == Some(0) => {
                three(x::VPAND, out, self.reg(mask), self.rm(a))
            }
            Op::Select(mask, a, b) => Encoding {
                immediate: Immediate::Register(self.reg(mask)),
                ..three(x::VBLENDVPS, out, self.reg(b), self.rm(a))
            },
            Op::MulAdd(a, b, c) => {
                // The instruction can negate its product and its addend.
                let [(a, a_sign), (b, b_sign), (c, c_sign)] =
                    [a, b, c].map(|val| self.without_sign(val));
                let signs = 4 * (a_sign ^ b_sign) + 2 * c_sign;
                // The result overwrites the addend, unless that is a constant or fresh from memory.
                let is_last_use =
                    |val: Val| self.function.uses[val.0 as usize] == 1 && !self.prefers_memory(val);
                let (a, b) = if self.prefers_memory(a) || is_last_use(b) { (b, a) } else { (a, b) };
                let (opcode, tied, other, rm) = match self.prefers_memory(c) {
                    true => (x::VFMADD213SS, a, b, c),
                    false => (x::VFMADD231SS, c, a, b),
                };
                let opcode = match opcode {
                    x::VFMADD213SS if kind.vector => x::VFMADD213PS,
                    x::VFMADD231SS if kind.vector => x::VFMADD231PS,
                    scalar => scalar,
                };
                three(
                    opcode.plus(signs).wide(wide),
                    Reg::Tied(result, self.register(tied)),
                    self.reg(other),
                    self.rm(rm),
                )
            }
            Op::Convert(Conversion::SignedToFloat, a) if kind.vector => {
                two(if wide { x::VCVTQQ2PD } else { x::VCVTDQ2PS }, out, self.rm(a))
            }
            Op::Convert(Conversion::SignedToFloat, a) => {
                let zero = self.compute(|zero| three(x::VPXOR, zero, zero, Rm::Register(zero)));
                three(x::VCVTSI2SS.floats(kind).wide(self.kind(a).is_wide()), out, zero, self.rm(a))
            }
            Op::Convert(Conversion::FloatToSigned, a) => {
                two(if wide { x::VCVTTPD2QQ } else { x::VCVTTPS2DQ }, out, self.rm(a))
            }
            Op::Convert(Conversion::FloatToFloat, a) => {
                let (opcode, a) = (x::VCVTPS2PD.floats(self.kind(a)), self.reg(a));
                three(opcode, out, a, Rm::Register(a))
            }
            Op::Convert(Conversion::Bitcast, a) => two(x::VMOVD_IN.wide(wide), out, self.rm(a)),
            Op::Widen(conversion, a, half) => {
                let opcode = match conversion {
                    Conversion::ZeroExtend => x::VPMOVZXDQ,
                    Conversion::SignExtend => x::VPMOVSXDQ,
                    Conversion::SignedToFloat => x::VCVTDQ2PD,
                    _ => x::VCVTPS2PD,
                };
                two(opcode, out, Rm::Register(self.half(a, half)))
            }
            Op::Narrow(Conversion::Truncate, low, high) if self.evex => {
                let [low, high] = [low, high].map(|longs| {
                    let longs = self.reg(longs);
                    self.compute(|half| two(x::VPMOVQD, longs, Rm::Register(half)))
                });
                three(x::VINSERTF32X8, out, low, Rm::Register(high)).byte(1)
            }
            Op::Narrow(Conversion::Truncate, low, high) => {
                let (low, high) = (self.reg(low), self.rm(high));
                let even_words = self.compute(|both| three(x::VSHUFPS, both, low, high).byte(0x88));
                two(x::VPERMQ, out, Rm::Register(even_words)).byte(0xd8)
            }
            Op::Narrow(conversion, low, high) => {
                let to_float = conversion == Conversion::FloatToFloat;
                let opcode =
                    if to_float { x::VCVTPS2PD.floats(self.kind(low)) } else { x::VCVTTPD2DQ };
                let [low, high] = [low, high].map(|doubles| {
                    let doubles = self.rm(doubles);
                    self.compute(|half| two(opcode, half, doubles))
                });
                three(
                    if self.evex { x::VINSERTF32X8 } else { x::VINSERTF128 },
                    out,
                    low,
                    Rm::Register(high),
                )
                .byte(1)
            }
            Op::Splat(a) if self.evex && kind.ty.is_int() && self.foldable(a).is_none() => {
                two(x::VPBROADCASTD.wide(wide), out, Rm::Register(self.reg(a)))
            }
            Op::Splat(a) => {
                let source = if self.kind(a).ty.is_float() || self.foldable(a).is_some() {
                    self.rm(a)
                } else {
                    let a = self.rm(a);
                    Rm::Register(self.compute(|low| two(x::VMOVD_IN.wide(wide), low, a)))
                };
                two(if wide { x::VBROADCASTSD } else { x::VBROADCASTSS }, out, source)
            }
            op => unreachable!("the builder expands {op:?}"),
        };
        self.emit(&[encoding]);
    }

    /// The float that `val` negates and one, or else itself and zero.
    fn without_sign(&self, val: Val) -> (Val, u8) {
        let sign = 1 << (self.kind(val).ty.bits() - 1);
        match self.function[val].op {
            // A load that the negation absorbs has to stay with it.
            Op::Binary(BinaryOp::Xor, a, bit)
                if self.constant(bit) == Some(sign) && self.foldable(a).is_none() =>
            {
                (a, 1)
            }
            _ => (val, 0),
        }
    }

    /// Chooses between two scalars without leaving the vector registers.
    fn select_float(&mut self, out: Reg, condition: Val, a: Val, b: Val) -> Encoding<Reg> {
        let Op::Compare(comparison, x, y) = self.function[condition].op else {
            unreachable!("the builder selects other floats as integers")
        };
        // The comparison may be repeated, and so absorbs no load.
        let (kind, y) = (self.kind(a), self.spillable(y));
        let compare =
            three(x::VCMPPS.floats(kind), out, self.reg(x), y).byte(predicate(comparison));
        let (a, b) = (Rm::Register(self.reg(a)), self.reg(b));
        let mask = self.fresh(if self.evex { RegClass::Vector } else { RegClass::Float });
        self.emit(&[Encoding { reg: write(mask), ..compare }]);
        if self.evex {
            three(x::VBLENDMPS.wide(kind.is_wide()).short(), out, b, a).masked(read(mask), false)
        } else {
            Encoding {
                immediate: Immediate::Register(read(mask)),
                ..three(x::VBLENDVPS.short(), out, b, a)
            }
        }
    }

    /// A register whose low half is `half` of `val`.
    pub fn half(&mut self, val: Val, half: Half) -> Reg {
        let (whole, extract) =
            (self.reg(val), if self.evex { x::VEXTRACTF32X8 } else { x::VEXTRACTF128 });
        match half {
            Half::Low => whole,
            Half::High => self.compute(|high| two(extract, whole, Rm::Register(high)).byte(1)),
        }
    }

    /// A comparison that yields a mask, all but its result.
    pub fn float_comparison(&mut self, comparison: Comparison, a: Val, b: Val) -> Encoding<Reg> {
        let swapped = self.prefers_memory(a);
        let predicate = match (comparison, swapped) {
            (Comparison::FLe, true) => 13,
            (Comparison::FLt, true) => 14,
            _ => predicate(comparison),
        };
        let (a, b) = if swapped { (b, a) } else { (a, b) };
        three(x::VCMPPS.floats(self.kind(a)), Reg::Fixed(0), self.reg(a), self.rm(b))
            .byte(predicate)
    }

    fn simd_binary(&mut self, out: Reg, op: BinaryOp, a: Val, b: Val) -> Encoding<Reg> {
        use BinaryOp::*;
        let (kind, wide) = (self.kind(a), self.kind(a).is_wide());
        if let (Shl | UShr | SShr, Some(amount)) = (op, self.constant(b)) {
            let operation = Reg::Fixed(if op == Shl { 6 } else { 2 + 2 * u8::from(op == SShr) });
            let opcode =
                if wide && op != SShr { x::VPSRLQ_GROUP } else { x::VPSRLD_GROUP.wide(wide) };
            return three(opcode, operation, out, Rm::Register(self.reg(a))).byte(amount as u8);
        }
        let opcode = match (op, wide) {
            (Add, false) => x::VPADDD,
            (Add, true) => x::VPADDQ,
            (Sub, false) => x::VPSUBD,
            (Sub, true) => x::VPSUBQ,
            (Mul, _) => x::VPMULLD.wide(wide),
            (And, _) => x::VPAND,
            (Or, _) => x::VPOR,
            (Xor, _) => x::VPXOR,
            (Shl, _) => x::VPSLLVD.wide(wide),
            (UShr, _) => x::VPSRLVD.wide(wide),
            (SShr, _) => x::VPSRAVD.wide(wide),
            (SMin, _) => x::VPMINSD.wide(wide),
            (UMin, _) => x::VPMINUD.wide(wide),
            (SMax, _) => x::VPMAXSD.wide(wide),
            (UMax, _) => x::VPMAXUD.wide(wide),
            (FAdd, _) => x::VADDPS.floats(kind),
            (FSub, _) => x::VSUBPS.floats(kind),
            (FMul, _) => x::VMULPS.floats(kind),
            (FDiv, _) => x::VDIVPS.floats(kind),
            (FMin, _) => x::VMINPS.floats(kind),
            (FMax, _) => x::VMAXPS.floats(kind),
            (UMulHigh | SDiv | UDiv | SRem | URem, _) => unreachable!("the builder expands {op:?}"),
            (FastAdd | FastSub | FastMul | FastDiv | EstimateOr, _) => {
                unreachable!("this form has no modes")
            }
        };
        // Of two plain values, the older is the likelier to have been spilled.
        let commutes =
            matches!(op, Add | Mul | And | Or | Xor | SMin | UMin | SMax | UMax | FAdd | FMul);
        if kind.ty.is_float() && !matches!(op, And | Or | Xor) {
            let orders = [Some((a, b)), commutes.then_some((b, a))].into_iter().flatten();
            let mut folded = orders.filter(|&(other, _)| !self.prefers_memory(other));
            if let Some((other, place)) =
                folded.find_map(|(a, b)| Some((a, self.broadcastable(b)?)))
            {
                return three(opcode.broadcasting(), out, self.reg(other), self.place(place));
            }
        }
        let swap = commutes && !self.prefers_memory(b) && (self.prefers_memory(a) || a.0 < b.0);
        let (a, b) = if swap { (b, a) } else { (a, b) };
        let reads_past_scalar =
            !kind.vector && matches!(op, And | Or | Xor) && self.foldable(b).is_some();
        three(
            opcode,
            out,
            self.reg(a),
            if reads_past_scalar { self.spillable(b) } else { self.rm(b) },
        )
    }
}
