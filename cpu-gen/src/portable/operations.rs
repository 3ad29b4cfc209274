//! Each operation of the vector form in Cranelift's IR.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{
    self, AtomicRmwOp, Endianness, InstBuilder, MemFlagsData, Value, types,
};
use syclone_ir::{BinaryOp, Comparison, Conversion, Type, UnaryOp};

use super::{Lowering, ty};
use crate::vector::{Atomic, Half, Op, Place, Val};

/// An access cannot trap, and may be out of line for a vector.
const ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();

impl Lowering<'_> {
    pub(super) fn node(&mut self, val: Val) -> Option<Value> {
        let kind = self.function[val].kind;
        let result = ty(kind);
        Some(match self.function[val].op {
            Op::Arguments => self.arguments,
            Op::Argument(word) => {
                self.at.ins().load(result, ACCESS, self.arguments, 8 * word as i32)
            }
            Op::Unary(op, a) => self.unary(op, a),
            Op::Binary(op, a, b) => self.binary(op, a, b),
            Op::MulHalves(a, b) => {
                let [a, b] = [a, b].map(|operand| {
                    let operand = self.value(operand);
                    let low_halves = self.pick(types::I32X4, operand, operand, 4, &[0, 2, 0, 2]);
                    self.at.ins().uwiden_low(low_halves)
                });
                self.at.ins().imul(a, b)
            }
            Op::Compare(comparison, a, b) => {
                let truth = self.compare(comparison, a, b);
                if kind.vector { truth } else { self.at.ins().uextend(result, truth) }
            }
            Op::Select(mask, a, b) if kind.vector => {
                let [mask, a, b] = [mask, a, b].map(|operand| self.value(operand));
                self.blend(mask, a, b)
            }
            Op::Select(condition, a, b) => {
                let (condition, a, b) = (self.condition(condition), self.value(a), self.value(b));
                self.at.ins().select(condition, a, b)
            }
            Op::MulAdd(a, b, c) => {
                let [a, b, c] = [a, b, c].map(|operand| self.value(operand));
                self.at.ins().fma(a, b, c)
            }
            Op::Convert(conversion, a) => self.convert(conversion, a, result),
            Op::Widen(conversion, a, half) => self.widen(conversion, a, half),
            Op::Narrow(conversion, low, high) => self.narrow(conversion, [low, high], result),
            Op::Splat(a) => {
                let a = self.value(a);
                self.at.ins().splat(result, a)
            }
            Op::FirstLane(a) => {
                let a = self.value(a);
                self.at.ins().extractlane(a, 0)
            }
            Op::SignBits(a) => {
                let a = self.value(a);
                self.at.ins().vhigh_bits(result, a)
            }
            Op::Load(place, element) => self.load(place, element, result),
            Op::Store(place, value, element) => {
                self.store(place, value, element);
                return None;
            }
            Op::Atomic(atomic, place) => self.atomic(atomic, place, result),
            Op::Call(address, arguments) => {
                let own = self.at.func.signature.clone();
                let signature = self.at.func.import_signature(own);
                let (address, operands) =
                    (self.value(address), [self.value(arguments), self.scratch]);
                self.at.ins().call_indirect(signature, address, &operands);
                return None;
            }
            Op::Fence => {
                self.at.ins().fence();
                return None;
            }
            op => unreachable!("{op:?} is in no block of this target"),
        })
    }

    fn type_of(&self, value: Value) -> ir::Type {
        self.at.func.dfg.value_type(value)
    }

    fn cast(&mut self, value: Value, to: ir::Type) -> Value {
        if self.type_of(value) == to {
            return value;
        }
        self.at.ins().bitcast(to, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }

    /// The lanes of `size` bytes with these numbers, counting through `a` and then `b`, repeated.
    fn pick(&mut self, result: ir::Type, a: Value, b: Value, size: u8, lanes: &[u8]) -> Value {
        let bytes = lanes.iter().cycle().flat_map(|lane| lane * size..(lane + 1) * size);
        let pattern = self.at.func.dfg.immediates.push(bytes.take(16).collect::<Vec<_>>().into());
        let [a, b] = [a, b].map(|operand| self.cast(operand, types::I8X16));
        let picked = self.at.ins().shuffle(a, b, pattern);
        self.cast(picked, result)
    }

    fn blend(&mut self, mask: Value, a: Value, b: Value) -> Value {
        let mask = self.cast(mask, self.type_of(a));
        self.at.ins().bitselect(mask, a, b)
    }

    fn unary(&mut self, op: UnaryOp, a: Val) -> Value {
        let a = self.value(a);
        let ins = self.at.ins();
        match op {
            UnaryOp::CountOnes => ins.popcnt(a),
            UnaryOp::LeadingZeros => ins.clz(a),
            UnaryOp::TrailingZeros => ins.ctz(a),
            UnaryOp::Sqrt | UnaryOp::FastSqrt => ins.sqrt(a),
            UnaryOp::Floor => ins.floor(a),
            UnaryOp::Ceil => ins.ceil(a),
            UnaryOp::Trunc => ins.trunc(a),
            UnaryOp::RoundEven => ins.nearest(a),
            UnaryOp::Estimate(_) => unreachable!("a pass drops estimates"),
            UnaryOp::Not | UnaryOp::FNeg | UnaryOp::FAbs => {
                unreachable!("the builder expands {op:?}")
            }
        }
    }

    fn binary(&mut self, op: BinaryOp, a: Val, b: Val) -> Value {
        use BinaryOp::*;
        let is_vector = self.function[a].kind.vector;
        let a = self.value(a);
        let b = match self.function[b].op {
            _ if !(is_vector && matches!(op, Shl | SShr | UShr)) => self.value(b),
            Op::Constant(amount) => self.at.ins().iconst(types::I64, amount as i64),
            Op::Splat(amount) => self.value(amount),
            // Cranelift shifts all lanes by one amount.
            _ => {
                let amounts = self.value(b);
                return (0..self.type_of(a).lane_count() as u8).fold(a, |all, lane| {
                    let [one, amount] =
                        [a, amounts].map(|operand| self.at.ins().extractlane(operand, lane));
                    let shifted = self.apply(op, one, amount);
                    self.at.ins().insertlane(all, shifted, lane)
                });
            }
        };
        if !matches!(op, FMin | FMax) {
            return self.apply(op, a, b);
        }
        let (less, greater) = if op == FMin { (a, b) } else { (b, a) };
        let first = self.at.ins().fcmp(FloatCC::LessThan, less, greater);
        if is_vector { self.blend(first, a, b) } else { self.at.ins().select(first, a, b) }
    }

    fn apply(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        use BinaryOp::*;
        let ins = self.at.ins();
        match op {
            FastAdd | FastSub | FastMul | FastDiv | EstimateOr => {
                unreachable!("this form has no modes")
            }
            Add => ins.iadd(a, b),
            Sub => ins.isub(a, b),
            Mul => ins.imul(a, b),
            UMulHigh => ins.umulhi(a, b),
            SDiv => ins.sdiv(a, b),
            UDiv => ins.udiv(a, b),
            SRem => ins.srem(a, b),
            URem => ins.urem(a, b),
            And => ins.band(a, b),
            Or => ins.bor(a, b),
            Xor => ins.bxor(a, b),
            Shl => ins.ishl(a, b),
            SShr => ins.sshr(a, b),
            UShr => ins.ushr(a, b),
            SMin => ins.smin(a, b),
            UMin => ins.umin(a, b),
            SMax => ins.smax(a, b),
            UMax => ins.umax(a, b),
            FAdd => ins.fadd(a, b),
            FSub => ins.fsub(a, b),
            FMul => ins.fmul(a, b),
            FDiv => ins.fdiv(a, b),
            FMin | FMax => unreachable!("these are a comparison and a selection"),
        }
    }

    pub(super) fn compare(&mut self, comparison: Comparison, a: Val, b: Val) -> Value {
        let (a, b) = (self.value(a), self.value(b));
        let ins = self.at.ins();
        match comparison {
            Comparison::Eq => ins.icmp(IntCC::Equal, a, b),
            Comparison::Ne => ins.icmp(IntCC::NotEqual, a, b),
            Comparison::SLt => ins.icmp(IntCC::SignedLessThan, a, b),
            Comparison::SLe => ins.icmp(IntCC::SignedLessThanOrEqual, a, b),
            Comparison::ULt => ins.icmp(IntCC::UnsignedLessThan, a, b),
            Comparison::ULe => ins.icmp(IntCC::UnsignedLessThanOrEqual, a, b),
            Comparison::FEq => ins.fcmp(FloatCC::Equal, a, b),
            Comparison::FNe => ins.fcmp(FloatCC::NotEqual, a, b),
            Comparison::FLt => ins.fcmp(FloatCC::LessThan, a, b),
            Comparison::FLe => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
        }
    }

    fn convert(&mut self, conversion: Conversion, a: Val, result: ir::Type) -> Value {
        let a = self.value(a);
        match conversion {
            Conversion::Pack(_) | Conversion::Unpack(_) => unreachable!("formats are expanded"),
            Conversion::ZeroExtend => self.at.ins().uextend(result, a),
            Conversion::SignExtend => self.at.ins().sextend(result, a),
            Conversion::Truncate => self.at.ins().ireduce(result, a),
            Conversion::SignedToFloat => self.at.ins().fcvt_from_sint(result, a),
            Conversion::FloatToSigned => self.at.ins().fcvt_to_sint_sat(result, a),
            Conversion::FloatToFloat if result == types::F64 => self.at.ins().fpromote(result, a),
            Conversion::FloatToFloat => self.at.ins().fdemote(result, a),
            Conversion::Bitcast => self.cast(a, result),
            Conversion::UnsignedToFloat | Conversion::FloatToUnsigned => {
                unreachable!("the builder expands {conversion:?}")
            }
        }
    }

    fn widen(&mut self, conversion: Conversion, a: Val, half: Half) -> Value {
        let a = self.value(a);
        match (conversion, half) {
            (Conversion::ZeroExtend, Half::Low) => self.at.ins().uwiden_low(a),
            (Conversion::ZeroExtend, Half::High) => self.at.ins().uwiden_high(a),
            (Conversion::SignExtend, Half::Low) => self.at.ins().swiden_low(a),
            (Conversion::SignExtend, Half::High) => self.at.ins().swiden_high(a),
            _ => {
                let low =
                    if half == Half::Low { a } else { self.pick(self.type_of(a), a, a, 8, &[1]) };
                if conversion == Conversion::FloatToFloat {
                    return self.at.ins().fvpromote_low(low);
                }
                let long = self.at.ins().swiden_low(low);
                self.at.ins().fcvt_from_sint(types::F64X2, long)
            }
        }
    }

    fn narrow(&mut self, conversion: Conversion, halves: [Val; 2], result: ir::Type) -> Value {
        let [low, high] = halves.map(|half| {
            let half = self.value(half);
            match conversion {
                Conversion::FloatToFloat => self.at.ins().fvdemote(half),
                Conversion::FloatToSigned => {
                    let (long, zero) = (
                        self.at.ins().fcvt_to_sint_sat(types::I64X2, half),
                        self.vector(types::I64X2, &[0; 16]),
                    );
                    self.at.ins().snarrow(long, zero)
                }
                _ => half,
            }
        });
        self.pick(
            result,
            low,
            high,
            4,
            if conversion == Conversion::Truncate { &[0, 2, 4, 6] } else { &[0, 1, 4, 5] },
        )
    }

    /// The address of a place, without its offset.
    fn pointer(&mut self, place: Place) -> Value {
        let base = self.value(place.base);
        let Some(index) = place.index else { return base };
        let mut index = self.value(index);
        if place.scale > 1 {
            let shift = self.at.ins().iconst(types::I64, i64::from(place.scale.ilog2()));
            index = self.at.ins().ishl(index, shift);
        }
        self.at.ins().iadd(base, index)
    }

    fn load(&mut self, place: Place, element: Type, result: ir::Type) -> Value {
        let (pointer, offset) = (self.pointer(place), place.offset);
        match (element, result.is_vector()) {
            (Type::I8, false) => self.at.ins().uload8(result, ACCESS, pointer, offset),
            (Type::I16, false) => self.at.ins().uload16(result, ACCESS, pointer, offset),
            (Type::I8, true) => {
                let word = self.at.ins().load(types::I32, ACCESS, pointer, offset);
                let words = self.at.ins().scalar_to_vector(types::I32X4, word);
                let bytes = self.cast(words, types::I8X16);
                let shorts = self.at.ins().uwiden_low(bytes);
                self.at.ins().uwiden_low(shorts)
            }
            (Type::I16, true) => self.at.ins().uload16x4(ACCESS, pointer, offset),
            _ => self.at.ins().load(result, ACCESS, pointer, offset),
        }
    }

    fn store(&mut self, place: Place, value: Val, element: Type) {
        let (pointer, offset, value) = (self.pointer(place), place.offset, self.value(value));
        match (element, self.type_of(value).is_vector()) {
            (Type::I8, false) => self.at.ins().istore8(ACCESS, value, pointer, offset),
            (Type::I16, false) => self.at.ins().istore16(ACCESS, value, pointer, offset),
            (Type::I8 | Type::I16, true) => {
                let packed = match element {
                    Type::I8 => self.pick(types::I32X4, value, value, 1, &[0, 4, 8, 12]),
                    _ => self.pick(types::I64X2, value, value, 2, &[0, 2, 4, 6]),
                };
                let first = self.at.ins().extractlane(packed, 0);
                self.at.ins().store(ACCESS, first, pointer, offset)
            }
            _ => self.at.ins().store(ACCESS, value, pointer, offset),
        };
    }

    fn atomic(&mut self, atomic: Atomic, place: Place, result: ir::Type) -> Value {
        let (pointer, offset) =
            (self.pointer(place), self.at.ins().iconst(types::I64, i64::from(place.offset)));
        let (pointer, flags) = (self.at.ins().iadd(pointer, offset), MemFlagsData::trusted());
        match atomic {
            Atomic::Load => self.at.ins().atomic_load(result, flags, pointer),
            Atomic::Swap(operand) | Atomic::Add(operand) => {
                let op = if atomic == Atomic::Swap(operand) {
                    AtomicRmwOp::Xchg
                } else {
                    AtomicRmwOp::Add
                };
                let operand = self.value(operand);
                self.at.ins().atomic_rmw(result, flags, op, pointer, operand)
            }
            Atomic::CompareExchange(expected, new) => {
                let (expected, new) = (self.value(expected), self.value(new));
                self.at.ins().atomic_cas(flags, pointer, expected, new)
            }
        }
    }
}
