//! Loads whose lanes lie anywhere: by the processor's gather, or by a load for each and blends.

use syclone_ir::{BinaryOp, Conversion, Type};

use super::Access;
use crate::vector::{Half, Kind, Op, Place, Regs, Val};
use crate::vectorise::Vectoriser;
use crate::vectorise::form::Form;

impl Vectoriser<'_> {
    /// Loads each lane into a register of its own. An idle lane repeats the first active one.
    pub(super) fn collect(&mut self, access: Access, ty: Type) -> Regs {
        let strided = self.strided(access).filter(|_| self.is_full());
        let mut index = self.narrow_index(access);
        if !self.is_full() {
            let first = Form::Uniform(self.first_of(self.mask(), index));
            index = self.select(Type::I32, Form::Bits(self.mask()), index, first);
        }
        self.spread(index, 0);
        let load = |this: &mut Self, lane: u32| {
            let place = match strided {
                Some((first, step)) => first.after(i64::from(lane) * step),
                None => {
                    let lane = this.b.word(lane.into());
                    let index = this.lane(index, 0, lane);
                    this.element(access, index)
                }
            };
            let element = this.b.access(Op::Load(place, ty), Kind::scalar(ty));
            this.b.splat(element)
        };
        let lanes = self.register_lanes(ty);
        self.first_lanes(ty).map(|first| self.merge_lanes(first, lanes, &load)).collect()
    }

    /// A register that has `count` lanes from `first` on in their places.
    fn merge_lanes(&mut self, first: u32, count: u32, load: &dyn Fn(&mut Self, u32) -> Val) -> Val {
        let half @ 1.. = count / 2 else { return load(self, first) };
        let [low, high] = [first, first + half].map(|first| self.merge_lanes(first, half, load));
        self.blend(high, low, &|lane| lane & i64::from(half) != 0)
    }

    pub(super) fn gather(&mut self, access: Access, ty: Type) -> Regs {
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
