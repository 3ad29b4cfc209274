//! Selects instructions whose result is in a general register.

use regalloc2::{Operand, RegClass};
use syclone_ir::{BinaryOp, Comparison, Conversion, UnaryOp};

use super::encode::{self as x, Encoding, Rm};
use super::lower::{Lowering, Reg, general, read, three, two, write};
use super::machine::{Condition, RAX, RDX, Step};
use crate::vector::{Kind, Op, Val};

/// Which of `ADD_GROUP`'s operations an instruction is.
pub const ADD: u8 = 0;
const OR: u8 = 1;
const AND: u8 = 4;
const SUB: u8 = 5;
const XOR: u8 = 6;
const CMP: u8 = 7;

pub fn with_immediate(operation: u8, wide: bool, rm: Rm<Reg>, word: i32) -> Encoding<Reg> {
    match i8::try_from(word) {
        Ok(byte) => two(x::ADD_GROUP_SHORT.wide(wide), Reg::Fixed(operation), rm).byte(byte as u8),
        Err(_) => two(x::ADD_GROUP.wide(wide), Reg::Fixed(operation), rm).word(word),
    }
}

impl Lowering<'_> {
    /// An instruction that sets the flags, and what holds of them if `condition` is not zero.
    pub fn test(&mut self, condition: Val) -> (Encoding<Reg>, Condition) {
        if let Op::Binary(BinaryOp::Xor, truth, one) = self.function[condition].op
            && matches!(self.function[truth].op, Op::Compare(..))
            && self.constant(one) == Some(1)
        {
            let (test, holds) = self.test(truth);
            return (test, holds.opposite());
        }
        if let Op::Compare(comparison, a, b) = self.function[condition].op
            && let Some(test) = self.comparison(comparison, a, b)
        {
            return test;
        }
        let (wide, reg) = (self.kind(condition).is_wide(), self.reg(condition));
        (two(x::TEST.wide(wide), reg, Rm::Register(reg)), Condition::NOT_EQUAL)
    }

    /// Absent where one condition cannot tell. It may be repeated, and so absorbs no load.
    fn comparison(
        &mut self,
        comparison: Comparison,
        a: Val,
        b: Val,
    ) -> Option<(Encoding<Reg>, Condition)> {
        let condition = match comparison {
            Comparison::Eq => Condition::EQUAL,
            Comparison::Ne => Condition::NOT_EQUAL,
            Comparison::SLt => Condition::LESS,
            Comparison::SLe => Condition::LESS_OR_EQUAL,
            Comparison::ULt => Condition::BELOW,
            Comparison::ULe => Condition::BELOW_OR_EQUAL,
            Comparison::FLt => Condition::ABOVE,
            Comparison::FLe => Condition::ABOVE_OR_EQUAL,
            Comparison::FEq | Comparison::FNe => return None,
        };
        let (kind, wide) = (self.kind(a), self.kind(a).is_wide());
        let encoding = if kind.ty.is_float() {
            two(if wide { x::VUCOMISD } else { x::VUCOMISS }, self.reg(b), self.spillable(a))
        } else if let Some(word) = self.immediate(b) {
            with_immediate(CMP, wide, self.spillable(a), word)
        } else {
            two(x::CMP.wide(wide), self.reg(a), self.spillable(b))
        };
        Some((encoding, condition))
    }

    pub fn integer(&mut self, val: Val) {
        let (result, wide) = (self.result(val), self.kind(val).is_wide());
        let out = write(result);
        let encoding = match self.function[val].op {
            Op::Unary(op, a) => {
                let opcode = match op {
                    UnaryOp::CountOnes => x::POPCNT,
                    UnaryOp::LeadingZeros => x::LZCNT,
                    _ => x::TZCNT,
                };
                two(opcode.wide(wide), out, self.rm(a))
            }
            Op::Binary(op, a, b) => return self.integer_binary(val, op, a, b),
            Op::Compare(comparison, a, b) => {
                if let Some((test, condition)) = self.comparison(comparison, a, b) {
                    let set = two(x::SETO.plus(condition.0), Reg::Fixed(0), Rm::Register(out));
                    return self.emit(&[test, set, two(x::MOVZX_8, out, Rm::Register(out))]);
                }
                let compare = self.float_comparison(comparison, a, b);
                if self.evex {
                    let mask = self.fresh(RegClass::Vector);
                    self.emit(&[Encoding { reg: write(mask), ..compare }]);
                    return self.emit(&[two(x::KMOVW_OUT, out, Rm::Register(read(mask)))]);
                }
                let mask = self.compute(|reg| Encoding { reg, ..compare });
                let low = two(x::VMOVD_OUT, mask, Rm::Register(out));
                return self.emit(&[low, with_immediate(AND, false, Rm::Register(out), 1)]);
            }
            Op::Select(condition, a, b) => {
                let (out, a) = (Reg::Tied(result, self.register(b)), self.spillable(a));
                let (test, condition) = self.test(condition);
                self.emit(&[test]);
                two(x::CMOVO.plus(condition.0).wide(wide), out, a)
            }
            Op::Convert(Conversion::SignExtend, a) => two(x::MOVSXD, out, self.rm(a)),
            Op::Convert(Conversion::Truncate, a) => two(x::MOV, out, self.rm(a)),
            Op::Convert(Conversion::FloatToSigned, a) => {
                two(x::VCVTTSS2SI.floats(self.kind(a)).wide(wide), out, self.rm(a))
            }
            Op::Convert(Conversion::Bitcast, a) | Op::FirstLane(a) => {
                two(x::VMOVD_OUT.wide(wide), self.reg(a), Rm::Register(out))
            }
            Op::SignBitsOfTwo(low, high) => {
                // One instruction to the allocator, which would spill only half of this mask.
                let (both, low, high) =
                    (write(self.fresh(RegClass::Vector)), self.mask(low), self.mask(high));
                let join = three(x::KUNPCKWD, both, high, Rm::Register(low));
                return self.emit(&[join, two(x::KMOVD_OUT, out, Rm::Register(both))]);
            }
            Op::SignBits(a) if self.evex => {
                let opcode = if self.kind(a).is_wide() { x::KMOVB_OUT } else { x::KMOVW_OUT };
                two(opcode, out, Rm::Register(self.mask(a)))
            }
            Op::SignBits(a) => {
                two(x::VMOVMSKPS.floats(self.kind(a)), out, Rm::Register(self.reg(a)))
            }
            op => unreachable!("the builder expands {op:?}"),
        };
        self.emit(&[encoding]);
    }

    fn integer_binary(&mut self, val: Val, op: BinaryOp, a: Val, b: Val) {
        use BinaryOp::*;
        let (result, wide) = (self.result(val), self.kind(val).is_wide());
        let encoding = match (op, self.immediate(b)) {
            (Add, immediate) => {
                let index = immediate.is_none().then(|| self.reg(b));
                let sum = Rm::Memory {
                    base: self.reg(a),
                    index,
                    scale: 1,
                    offset: immediate.unwrap_or(0),
                };
                two(x::LEA.wide(wide), write(result), sum)
            }
            (Mul, Some(word)) => {
                two(x::IMUL_IMMEDIATE.wide(wide), write(result), self.rm(a)).word(word)
            }
            (Sub | Mul | And | Or | Xor, immediate) => {
                let (opcode, operation) = match op {
                    Sub => (x::SUB, SUB),
                    And => (x::AND, AND),
                    Or => (x::OR, OR),
                    Xor => (x::XOR, XOR),
                    _ => (x::IMUL, 0),
                };
                let out = Reg::Tied(result, self.register(a));
                match immediate {
                    Some(word) => with_immediate(operation, wide, Rm::Register(out), word),
                    None => two(opcode.wide(wide), out, self.rm(b)),
                }
            }
            (Shl | UShr | SShr, amount) => {
                let (opcode, operation) = match op {
                    Shl => (x::SHLX, 4),
                    UShr => (x::SHRX, 5),
                    _ => (x::SARX, 7),
                };
                if let Some(amount) = amount {
                    let out = Rm::Register(Reg::Tied(result, self.register(a)));
                    two(x::ROL_GROUP.wide(wide), Reg::Fixed(operation), out).byte(amount as u8)
                } else {
                    three(opcode.wide(wide), write(result), self.reg(b), self.rm(a))
                }
            }
            (UMulHigh, _) => {
                let first = Operand::reg_fixed_use(self.register(a), general(RDX));
                let product = three(x::MULX.wide(wide), write(result), write(result), self.rm(b));
                return self.emit_with(&[first], &[product], None);
            }
            _ => return self.divide(val, op, a, b),
        };
        self.emit(&[encoding]);
    }

    fn divide(&mut self, val: Val, op: BinaryOp, a: Val, b: Val) {
        let (wide, signed) =
            (self.kind(val).is_wide(), matches!(op, BinaryOp::SDiv | BinaryOp::SRem));
        let (low, divisor) =
            (Operand::reg_fixed_use(self.register(a), general(RAX)), self.register(b));
        let [high, other] = [(); 2].map(|()| self.temporary(Kind::I64));
        let extend: &[u8] = match (signed, wide) {
            (false, _) => &[0x31, 0xd2],   // xor edx, edx
            (true, false) => &[0x99],      // cdq
            (true, true) => &[0x48, 0x99], // cqo
        };
        self.emit_with(
            &[low, Operand::reg_fixed_def(high, general(RDX))],
            &[],
            Some(Step::Bytes(extend)),
        );
        let is_quotient = matches!(op, BinaryOp::SDiv | BinaryOp::UDiv);
        let (quotient, remainder) =
            if is_quotient { (self.result(val), other) } else { (other, self.result(val)) };
        let implicit = [
            low,
            Operand::reg_fixed_use(high, general(RDX)),
            Operand::reg_fixed_def(quotient, general(RAX)),
            Operand::reg_fixed_def(remainder, general(RDX)),
        ];
        let division = two(
            x::TEST_GROUP.wide(wide),
            Reg::Fixed(6 + u8::from(signed)),
            Rm::Register(read(divisor)),
        );
        self.emit_with(&implicit, &[division], None);
    }
}
