//! Accesses with a short stride, as in an array of small structs, by whole registers and shuffles.

use syclone_ir::{BinaryOp, Type};

use super::Vectoriser;
use super::form::Form;
use crate::vector::{Kind, Op, Place, Regs, Val};

/// Past these strides, in elements, it is as fast to reach each lane apart.
const LONGEST_LOAD: u64 = 6;
const LONGEST_STORE: i64 = 4;

impl Vectoriser<'_> {
    /// Lane `l` of the result is lane `first + l * step` of `val`, counting round the register.
    fn permute(&mut self, val: Val, first: i64, step: i64) -> Val {
        let kind = self.b.kind(val);
        let [first, step] =
            [first, step].map(|n| n.rem_euclid(self.register_lanes(kind.ty).into()) as u64);
        let both_words = |n: u64| 2 * n + ((2 * n) << 32);
        let ramp = match kind.is_wide() {
            true => Op::Ramp { first: both_words(first) + (1 << 32), step: both_words(step) },
            false => Op::Ramp { first, step },
        };
        let words = self.b.pure(ramp, kind.int());
        self.b.pure(Op::Permute(val, words), kind)
    }

    fn constant_mask(&mut self, ty: Type, selects: impl Fn(i64) -> bool) -> Val {
        let lanes = 0..i64::from(self.register_lanes(ty));
        let bits = self
            .b
            .constant(Kind::I32, lanes.filter(|&lane| selects(lane)).map(|lane| 1 << lane).sum());
        self.masks(Form::Bits(bits), ty)[0]
    }

    /// Loads for a full block whose lanes are `bytes` apart, if that is a short stride. It reads
    /// what lies between the lanes too, and nothing beyond them.
    pub(super) fn load_strided(&mut self, first: Place, bytes: i64, ty: Type) -> Option<Regs> {
        let (size, lanes) = (i64::from(ty.bytes()), i64::from(self.register_lanes(ty)));
        let step = bytes / size;
        let is_short = bytes % size == 0
            && (1..=LONGEST_LOAD.min(lanes as u64 - 1)).contains(&step.unsigned_abs());
        if !(is_short && self.is_full() && self.target.has_masked_access()) {
            return None;
        }
        let (lowest, highest) = (0.min(step * (lanes - 1)), 0.max(step * (lanes - 1)));
        let regs = self.first_lanes(ty).map(|lane| {
            let starts = (lowest..=highest)
                .step_by(lanes as usize)
                .map(|start| start.min(highest + 1 - lanes));
            let merged = starts.fold(None, |merged, start| {
                let place = first.after(i64::from(lane) * bytes + start * size);
                let run = self.b.access(Op::Load(place, ty), Kind::vector(ty));
                let picked = self.permute(run, -start, step);
                let inside =
                    self.constant_mask(ty, |lane| (start..start + lanes).contains(&(lane * step)));
                Some(merged.map_or(picked, |merged| self.b.select(inside, picked, merged)))
            });
            merged.expect("the lanes span at least one register")
        });
        Some(regs.collect())
    }

    /// Like [`load_strided`](Self::load_strided), and tells whether it did. It writes only the lanes.
    pub(super) fn store_strided(
        &mut self,
        first: Place,
        bytes: i64,
        value: Form,
        ty: Type,
    ) -> bool {
        let (size, lanes) = (i64::from(ty.bytes()), i64::from(self.register_lanes(ty)));
        let step = bytes / size;
        let is_short = bytes % size == 0 && (2..=LONGEST_STORE).contains(&step);
        if !(is_short && self.is_full() && self.target.has_mask_registers()) {
            return false;
        }
        let kind = Kind::vector(ty);
        let words = if kind.is_wide() { 2 } else { 1 };
        for (lane, &reg) in self.first_lanes(ty).zip(&*self.regs(value)) {
            for start in (0..step).map(|run| run * lanes) {
                // Word `w` of the run takes word `w % words` of lane `(start + w / words) / step`.
                let word = self.b.pure(
                    Op::Ramp { first: (start * words) as u64, step: 1 },
                    Kind::vector(Type::I32),
                );
                let scaled =
                    self.b.with(BinaryOp::Mul, word, (1u64 << 16).div_ceil((step * words) as u64));
                let source = self.b.with(BinaryOp::UShr, scaled, 16);
                let (source, within) = (
                    self.b.with(BinaryOp::Mul, source, words as u64),
                    self.b.with(BinaryOp::And, word, words as u64 - 1),
                );
                let source = self.b.binary(BinaryOp::Add, source, within);
                let spread = self.b.pure(Op::Permute(reg, source), kind);
                let own = self.constant_mask(ty, |at| (start + at) % step == 0);
                self.b.effect(Op::MaskedStore(
                    first.after(i64::from(lane) * bytes + start * size),
                    spread,
                    own,
                    ty,
                ));
            }
        }
        true
    }
}
