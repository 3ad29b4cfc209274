//! Selects instructions that touch memory.

use regalloc2::{Operand, RegClass};
use syclone_ir::{BinaryOp, Type};

use super::encode::{self as x, Encoding, Rm};
use super::integer::{ADD, with_immediate};
use super::lower::{Lowering, Reg, general, three, two, write, write_early};
use super::machine::RAX;
use crate::vector::{Alignment, Atomic, Cache, Half, Op, Place, Val};

impl Lowering<'_> {
    pub fn load(&mut self, val: Val, from: Rm<Reg>, ty: Type) {
        let load = self.loading(val, from, ty);
        self.emit(&[load]);
    }

    fn loading(&mut self, val: Val, from: Rm<Reg>, ty: Type) -> Encoding<Reg> {
        let kind = self.kind(val);
        let opcode = match (ty, kind.vector) {
            (Type::I8, false) => x::MOVZX_8,
            (Type::I16, false) => x::MOVZX_16,
            (Type::I32 | Type::I64, false) => x::MOV.wide(kind.is_wide()),
            (Type::I8, true) => x::VPMOVZXBD,
            (Type::I16, true) => x::VPMOVZXWD,
            _ => x::VMOVUPS.floats(kind),
        };
        two(opcode, write(self.result(val)), from)
    }

    pub fn store(&mut self, place: Place, value: Val, ty: Type) {
        let store = self.storing(place, value, ty);
        self.emit(&[store]);
    }

    fn storing(&mut self, place: Place, value: Val, ty: Type) -> Encoding<Reg> {
        let (kind, to) = (self.kind(value), self.place(place));
        let wide = kind.is_wide();
        match (ty, kind.vector, self.function[value].op) {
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
            (Type::I8, true, _) if self.evex => two(x::VPMOVDB, self.reg(value), to),
            (Type::I16, true, _) if self.evex => two(x::VPMOVDW, self.reg(value), to),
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
        }
    }

    pub fn prefetch(&mut self, place: Place, cache: Cache) {
        let at = self.place(place);
        self.emit(&[two(x::PREFETCHNTA_GROUP, Reg::Fixed(cache as u8), at)]);
    }

    /// With AVX2, the masks of 64-bit lanes serve the instructions for 32-bit ones too.
    pub fn masked_access(&mut self, val: Val) {
        let encoding = match self.function[val].op {
            Op::MaskedLoad(place, mask, ty) if self.evex => {
                let from = self.place(place);
                self.loading(val, from, ty).masked(self.mask(mask), true)
            }
            Op::MaskedStore(place, value, mask, ty) if self.evex => {
                self.storing(place, value, ty).masked(self.mask(mask), false)
            }
            Op::MaskedLoad(place, mask, _) => {
                three(x::VMASKMOVPS, write(self.result(val)), self.reg(mask), self.place(place))
            }
            Op::MaskedStore(place, value, mask, _) => {
                three(x::VMASKMOVPS_STORE, self.reg(value), self.reg(mask), self.place(place))
            }
            Op::StreamingStore(place, value, Alignment::Register) => {
                two(x::VMOVNTPS, self.reg(value), self.place(place))
            }
            Op::StreamingStore(place, value, Alignment::Heap) => {
                let (extract, parts) =
                    if self.evex { (x::VEXTRACTF32X4, 4) } else { (x::VEXTRACTF128, 2) };
                let whole = self.reg(value);
                for part in 0..parts {
                    let piece = if part == 0 {
                        whole
                    } else {
                        self.compute(|piece| two(extract, whole, Rm::Register(piece)).byte(part))
                    };
                    let to = self.place(place.after(16 * i64::from(part)));
                    self.emit(&[two(x::VMOVNTPS_HALF, piece, to)]);
                }
                return;
            }
            Op::Gather(place, half, mask) => {
                let (kind, from) = (self.kind(val), self.places(place, half));
                // A gather clears its mask as it goes, and keeps what it does not load.
                let (out, opcode) =
                    (write_early(self.result(val)), x::VPGATHERDD.wide(kind.is_wide()));
                let remaining = write_early(self.fresh(if self.evex {
                    RegClass::Vector
                } else {
                    RegClass::Float
                }));
                let (copy, gather) = if self.evex {
                    (
                        two(x::KMOVW, remaining, Rm::Register(self.mask(mask))),
                        two(opcode, out, from).masked(remaining, false),
                    )
                } else {
                    (two(x::VMOVUPS, remaining, self.rm(mask)), three(opcode, out, remaining, from))
                };
                return self.emit(&[copy, three(x::VPXOR, out, out, Rm::Register(out)), gather]);
            }
            op => unreachable!("{op:?} needs no masked access"),
        };
        self.emit(&[encoding]);
    }

    /// A place whose index is a vector, of which 64-bit lanes use one half.
    fn places(&mut self, Place { base, index, scale, offset }: Place, half: Half) -> Rm<Reg> {
        Rm::Memory {
            base: self.reg(base),
            index: index.map(|index| self.half(index, half)),
            scale,
            offset,
        }
    }

    pub fn scatter(&mut self, place: Place, half: Half, value: Val, mask: Val) {
        let (to, opcode) =
            (self.places(place, half), x::VPSCATTERDD.wide(self.kind(value).is_wide()));
        // A scatter clears its mask as it goes.
        let (remaining, value) = (write_early(self.fresh(RegClass::Vector)), self.reg(value));
        let copy = two(x::KMOVW, remaining, Rm::Register(self.mask(mask)));
        self.emit(&[copy, two(opcode, value, to).masked(remaining, false)]);
    }

    pub fn load_quad(&mut self, val: Val, place: Place, others: Option<Val>, part: u8) {
        let (out, from) = (write(self.result(val)), self.place(place));
        let insert = if self.evex { x::VINSERTF32X4 } else { x::VINSERTF128 };
        let load = match others {
            Some(others) => three(insert, out, self.reg(others), from).byte(part),
            None => two(x::VMOVUPS_QUAD, out, from),
        };
        self.emit(&[load]);
    }

    pub fn store_quad(&mut self, place: Place, value: Val, part: u8) {
        let extract = if self.evex { x::VEXTRACTF32X4 } else { x::VEXTRACTF128 };
        let store = two(extract, self.reg(value), self.place(place)).byte(part);
        self.emit(&[store]);
    }

    /// The load that gives `val`, if that shifts a vector of narrow integers up and down to extend their signs.
    pub fn signed_load(&mut self, val: Val) -> Option<Encoding<Reg>> {
        let Op::Binary(BinaryOp::SShr, top, down) = self.function[val].op else { return None };
        let Op::Binary(BinaryOp::Shl, narrow, up) = self.function[top].op else { return None };
        let Op::Load(place, ty @ (Type::I8 | Type::I16)) = self.function[narrow].op else {
            return None;
        };
        let extends = up == down && self.constant(up) == Some((32 - ty.bits()).into());
        (extends && self.is_absorbable(top) && self.is_absorbable(narrow)).then(|| {
            let opcode = if ty == Type::I8 { x::VPMOVSXBD } else { x::VPMOVSXWD };
            two(opcode, write(self.result(val)), self.place(place))
        })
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
