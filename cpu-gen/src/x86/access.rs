//! Selects instructions that touch memory.

use regalloc2::Operand;
use syclone_ir::{BinaryOp, Type};

use super::encode::{self as x, Rm};
use super::integer::{ADD, with_immediate};
use super::lower::{Lowering, Reg, general, three, two, write, write_early};
use super::machine::RAX;
use crate::vector::{Atomic, Half, Op, Place, Val};

impl Lowering<'_> {
    pub fn load(&mut self, val: Val, from: Rm<Reg>, ty: Type) {
        let kind = self.kind(val);
        let opcode = match (ty, kind.vector) {
            (Type::I8, false) => x::MOVZX_8,
            (Type::I16, false) => x::MOVZX_16,
            (Type::I32 | Type::I64, false) => x::MOV.wide(kind.is_wide()),
            (Type::I8, true) => x::VPMOVZXBD,
            (Type::I16, true) => x::VPMOVZXWD,
            _ => x::VMOVUPS.floats(kind),
        };
        let out = write(self.result(val));
        self.emit(&[two(opcode, out, from)]);
    }

    pub fn store(&mut self, place: Place, value: Val, ty: Type) {
        let (kind, to) = (self.kind(value), self.place(place));
        let wide = kind.is_wide();
        let encoding = match (ty, kind.vector, self.function[value].op) {
            (Type::I32 | Type::I64, false, Op::Binary(BinaryOp::Add, old, amount))
                if self.function.uses[value.0 as usize] == 1
                    && self.foldable(old) == Some(place) =>
            {
                match self.immediate(amount) {
                    Some(word) => with_immediate(ADD, wide, to, word),
                    None => two(x::ADD_TO_MEMORY.wide(wide), self.reg(amount), to),
                }
            }
            (Type::I8, false, _) => two(x::MOV_STORE_8, self.reg(value), to),
            (Type::I16, false, _) => two(x::MOV_STORE_16, self.reg(value), to),
            (Type::I32 | Type::I64, false, _) => two(x::MOV_STORE.wide(wide), self.reg(value), to),
            (Type::I8 | Type::I16, true, _) => {
                let [low, high] = Half::BOTH.map(|half| self.half(value, half));
                let words =
                    self.compute(|words| three(x::VPACKUSDW, words, low, Rm::Register(high)));
                if ty == Type::I16 {
                    two(x::VMOVUPS_STORE_HALF, words, to)
                } else {
                    let bytes = self
                        .compute(|bytes| three(x::VPACKUSWB, bytes, words, Rm::Register(words)));
                    two(x::VMOVQ_STORE, bytes, to)
                }
            }
            _ => two(x::VMOVUPS_STORE.floats(kind), self.reg(value), to),
        };
        self.emit(&[encoding]);
    }

    /// The masks of 64-bit lanes serve the instructions for 32-bit ones too.
    pub fn masked_access(&mut self, val: Val) {
        let encoding = match self.function[val].op {
            Op::MaskedLoad(place, mask) => {
                three(x::VMASKMOVPS, write(self.result(val)), self.reg(mask), self.place(place))
            }
            Op::MaskedStore(place, value, mask) => {
                three(x::VMASKMOVPS_STORE, self.reg(value), self.reg(mask), self.place(place))
            }
            Op::StreamingStore(place, value) => {
                for (half, bytes) in Half::BOTH.into_iter().zip([0, 16]) {
                    let store = two(
                        x::VMOVNTPS_HALF,
                        self.half(value, half),
                        self.place(place.after(bytes)),
                    );
                    self.emit(&[store]);
                }
                return;
            }
            Op::Gather(Place { base, index, scale, offset }, half, mask) => {
                let kind = self.kind(val);
                let from = Rm::Memory {
                    base: self.reg(base),
                    index: index.map(|index| self.half(index, half)),
                    scale,
                    offset,
                };
                let (out, remaining) =
                    (write_early(self.result(val)), write_early(self.temporary(kind)));
                let steps = [
                    two(x::VMOVUPS, remaining, self.rm(mask)),
                    three(x::VPXOR, out, out, Rm::Register(out)),
                    three(x::VPGATHERDD.wide(kind.is_wide()), out, remaining, from),
                ];
                return self.emit(&steps);
            }
            op => unreachable!("{op:?} needs no masked access"),
        };
        self.emit(&[encoding]);
    }

    pub fn atomic(&mut self, val: Val, atomic: Atomic, place: Place) {
        let (result, kind, at) = (self.result(val), self.kind(val), self.place(place));
        match atomic {
            Atomic::Load => self.load(val, at, kind.ty),
            Atomic::Swap(operand) | Atomic::Add(operand) => {
                let opcode = if atomic == Atomic::Swap(operand) { x::XCHG } else { x::XADD };
                let out = Reg::Tied(result, self.register(operand));
                self.emit(&[two(opcode.wide(kind.is_wide()), out, at)]);
            }
            Atomic::CompareExchange(expected, new) => {
                let expected = Operand::reg_fixed_use(self.register(expected), general(RAX));
                let exchange = two(x::CMPXCHG.wide(kind.is_wide()), self.reg(new), at);
                self.emit_with(
                    &[expected, Operand::reg_fixed_def(result, general(RAX))],
                    &[exchange],
                    None,
                );
            }
        }
    }
}
