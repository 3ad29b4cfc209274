//! Loads: of one scalar, of whole or masked registers, or of each lane apart.

use syclone_ir::{Address, BinaryOp, Conversion, Space, Type};

use super::Access;
use crate::vector::{Half, Kind, Op, Place, Regs};
use crate::vectorise::Vectoriser;
use crate::vectorise::form::Form;

impl Vectoriser<'_> {
    pub fn load(&mut self, address: Address, ty: Type) -> Form {
        let access = self.locate(address, ty);
        if let Form::Uniform(index) = access.index {
            let mut place = self.element(access, index);
            self.prefetch_later_row(address.memory, place);
            if self.kernel.memories[address.memory].space == Space::Local {
                // Neighbours share the sum, and arithmetic absorbs a load with no index for free.
                let base = self.b.address(Place { offset: 0, ..place });
                place = Place { base, index: None, scale: 1, ..place };
            }
            return Form::Uniform(self.b.access(Op::Load(place, ty), Kind::scalar(ty)));
        }
        if let Some((first, step)) = self.strided(access) {
            self.prefetch(address.memory, first, step);
        }
        let kind = Kind::vector(ty);
        let consecutive =
            if self.masks_freely(access, ty) { None } else { self.consecutive(access, ty) };
        Form::vector(match consecutive {
            Some((first, test)) => self.either(
                test,
                |this| {
                    let loads = this.places(first, ty).map(|at| Op::Load(at, ty));
                    loads.map(|load| this.load_register(address.memory, load, kind)).collect()
                },
                |this| this.load_apart(access, ty),
            ),
            None => self.load_apart(access, ty),
        })
    }

    fn load_apart(&mut self, access: Access, ty: Type) -> Regs {
        if let Some(first) = self.maskable(access, ty) {
            let masks = self.masks(Form::Bits(self.mask()), ty);
            let loads =
                self.places(first, ty).zip(&*masks).map(|(at, &mask)| Op::MaskedLoad(at, mask, ty));
            return loads.map(|load| self.b.access(load, Kind::vector(ty))).collect();
        }
        if let Some(regs) =
            self.strided(access).and_then(|(first, step)| self.load_strided(first, step, ty))
        {
            return regs;
        }
        if self.target.has_masked_access() && access.small {
            return self.gather(access, ty);
        }
        let loaded = self.each_place(access, [], Some(ty), |this, place, []| {
            this.b.access(Op::Load(place, ty), Kind::scalar(ty))
        });
        self.regs(loaded)
    }

    fn gather(&mut self, access: Access, ty: Type) -> Regs {
        let scale =
            if ty.bytes() >= 4 && matches!(access.stride, 2 | 4 | 8) { access.stride } else { 1 };
        let (start, indices, scale) = match self.strided(access) {
            Some((first, step)) => (first, self.ramps(Type::I32, step), 1),
            None => {
                let index = self.narrow_index(access);
                let index = self.with_constant(BinaryOp::Mul, index, access.stride / scale);
                let zero = self.b.word(0);
                (self.element(access, zero), self.regs(index), scale as u8)
            }
        };
        let (base, masks) = (self.b.address(start), self.masks(Form::Bits(self.mask()), ty));
        let gather = |base, index, half, mask| {
            Op::Gather(Place { base, index: Some(index), scale, offset: 0 }, half, mask)
        };
        let kind = Kind::vector(ty);
        if kind.is_wide() {
            let halves = indices.iter().flat_map(|&index| Half::BOTH.map(|half| (index, half)));
            let gathers =
                halves.zip(&*masks).map(|((index, half), &mask)| gather(base, index, half, mask));
            return gathers.map(|op| self.b.access(op, kind)).collect();
        }
        if ty.bytes() == 4 {
            return indices.zip(masks, |index, mask| {
                self.b.access(gather(base, index, Half::Low, mask), kind)
            });
        }
        // A narrow element comes with the aligned word around it, which lies on the same page.
        let (aligned, skew) =
            (self.b.with(BinaryOp::And, base, !3), self.b.with(BinaryOp::And, base, 3));
        let skew = self.b.resize(Conversion::Truncate, skew, Type::I32);
        let skew = self.b.splat(skew);
        indices.zip(masks, |index, mask| {
            let byte = self.b.binary(BinaryOp::Add, index, skew);
            let (word, within) =
                (self.b.with(BinaryOp::And, byte, !3), self.b.with(BinaryOp::And, byte, 3));
            let word = self.b.access(gather(aligned, word, Half::Low, mask), kind);
            let shift = self.b.with(BinaryOp::Shl, within, 3);
            let element = self.b.binary(BinaryOp::UShr, word, shift);
            self.b.with(BinaryOp::And, element, ty.mask())
        })
    }
}
