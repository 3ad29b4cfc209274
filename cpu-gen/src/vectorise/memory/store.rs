//! Stores: of whole or masked registers, past the cache, or of each lane apart.

use syclone_ir::{Address, BinaryOp, Comparison, MemoryId, Type, Value};

use super::Access;
use super::strided::Record;
use crate::vector::{Alignment, Op, Place, Regs, Val};
use crate::vectorise::Vectoriser;
use crate::vectorise::form::Form;

impl Vectoriser<'_> {
    pub fn store(&mut self, address: Address, value: Value) {
        let ty = self.ty(value);
        let (access, value) = (self.locate(address, ty), self.form(value));
        if let Form::Uniform(index) = access.index {
            // The lanes race, so any one of them may win.
            let (place, val) = (self.element(access, index), self.first_of(self.mask(), value));
            return self.b.effect(Op::Store(place, val, ty));
        }
        let consecutive = if !self.streams(address.memory) && self.masks_freely(access, ty) {
            None
        } else {
            self.consecutive(access, ty)
        };
        let Some((first, test)) = consecutive else {
            self.store_apart(access, value, ty);
            return;
        };
        let regs = self.regs(value);
        let whole = |this: &mut Self| this.store_run(address.memory, first, &regs, ty);
        self.either(test, whole, |this| this.store_apart(access, value, ty));
    }

    pub fn store_record(&mut self, Record { address, fields, .. }: &Record) {
        let ty = self.ty(fields[0]);
        let access = self.locate(*address, ty);
        match self.strided(access) {
            Some((first, step)) if step == address.stride.into() => {
                let regs = self.weave(fields);
                self.store_run(address.memory, first, &regs, ty);
            }
            _ => {
                for (position, &field) in (0..).zip(fields) {
                    self.store(
                        Address { offset: address.offset + position * ty.bytes(), ..*address },
                        field,
                    );
                }
            }
        }
    }

    fn streams(&self, memory: MemoryId) -> bool {
        self.variant.streaming.checked_shr(memory.0).unwrap_or(0) & 1 == 1
    }

    /// Writes registers one after another.
    fn store_run(&mut self, memory: MemoryId, first: Place, regs: &[Val], ty: Type) -> Regs {
        let bytes = i64::from(self.register_lanes(ty) * ty.bytes());
        let store = |this: &mut Self, op: &dyn Fn(Place, Val) -> Op| {
            (0..).zip(regs).for_each(|(n, &reg)| this.b.effect(op(first.after(n * bytes), reg)));
            Regs::default()
        };
        let cached = |this: &mut Self| store(this, &|at, reg| Op::Store(at, reg, ty));
        if !(self.streams(memory) && self.target.has_masked_access() && ty.bytes() >= 4) {
            return cached(self);
        }
        let address = self.b.address(first);
        let [to_register, to_heap] = [bytes as u64, 16].map(|bytes| {
            let skew = self.b.with(BinaryOp::And, address, bytes - 1);
            self.b.compare_with(Comparison::Eq, skew, 0)
        });
        let streamed = |alignment| {
            move |this: &mut Self| store(this, &|at, reg| Op::StreamingStore(at, reg, alignment))
        };
        self.either(to_register, streamed(Alignment::Register), |this| {
            this.either(to_heap, streamed(Alignment::Heap), cached)
        })
    }

    fn store_apart(&mut self, access: Access, value: Form, ty: Type) -> Regs {
        if let Some(first) = self.maskable(access, ty) {
            let (regs, masks) = (self.regs(value), self.masks(Form::Bits(self.mask()), ty));
            for (at, (&reg, &mask)) in self.places(first, ty).zip(regs.iter().zip(&*masks)) {
                self.b.effect(Op::MaskedStore(at, reg, mask, ty));
            }
        } else if !self
            .strided(access)
            .is_some_and(|(first, step)| self.store_strided(first, step, value, ty))
        {
            self.each_place(access, [value], None, |this, place, [val]| {
                this.b.effect(Op::Store(place, val, ty));
                val
            });
        }
        Regs::default()
    }
}
