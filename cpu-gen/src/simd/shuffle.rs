//! Moves lanes within and between registers.

use syclone_ir::{BinaryOp, Comparison, Type};

use super::{Form, Simd};
use crate::vector::{Kind, Op, Val};

impl Simd {
    /// Lane `l` of the result is lane `from(l)` of `sources`, which are counted through as one.
    pub fn shuffle(&mut self, sources: &[Val], from: &dyn Fn(i64) -> i64) -> Val {
        let kind = self.b.kind(sources[0]);
        let (lanes, words) =
            (i64::from(self.register_lanes(kind.ty)), i64::from(kind.ty.bytes() / 4));
        let word_from = |word: i64| from(word / words) * words + word % words;
        if !self.target.has_mask_registers()
            && let Some(op) =
                simple_shuffle(sources, std::array::from_fn(|at| word_from(at as i64)))
        {
            return self.b.pure(op, kind);
        }
        if let Some(blended) = self.blend_apart(sources, from) {
            return self.shuffle(&[blended], &|lane| from(lane) % lanes);
        }
        let at_once = if self.target.has_mask_registers() { 2 } else { 1 };
        let mut merged = None;
        for (start, some) in (0..).step_by(at_once * lanes as usize).zip(sources.chunks(at_once)) {
            let range = start..start + some.len() as i64 * lanes;
            let is_here = |lane: i64| lane < lanes && range.contains(&from(lane));
            if !(0..lanes).any(is_here) {
                continue;
            }
            let numbers = std::array::from_fn(|word| match word as i64 / words {
                lane if is_here(lane) => ((from(lane) - start) * words + word as i64 % words) as u8,
                _ => 0,
            });
            let numbers = self.b.pure(Op::Words(numbers), Kind::vector(Type::I32));
            let picked = match *some {
                _ if let Some(whole) = (0..).zip(some).find_map(|(register, &source)| {
                    let stays = |lane| from(lane) == start + register * lanes + lane;
                    (0..lanes).all(|lane| !is_here(lane) || stays(lane)).then_some(source)
                }) =>
                {
                    whole
                }
                [a, b] => self.b.pure(Op::PermuteTwo(a, b, numbers), kind),
                _ => self.b.pure(Op::Permute(some[0], numbers), kind),
            };
            merged = Some(merged.map_or(picked, |merged| self.blend(picked, merged, &is_here)));
        }
        merged.expect("each lane has a source")
    }

    /// With AVX2, one register that has each lane of a shuffle where its source has it, if no two clash. That leaves
    /// one permutation.
    fn blend_apart(&mut self, sources: &[Val], from: &dyn Fn(i64) -> i64) -> Option<Val> {
        if sources.len() == 1 || self.target.has_mask_registers() {
            return None;
        }
        let (lanes, mut owners) =
            (i64::from(self.register_lanes(self.b.kind(sources[0]).ty)), [None; 8]);
        for wanted in (0..lanes).map(from) {
            let (owner, source) =
                (&mut owners[(wanted % lanes) as usize], (wanted / lanes) as usize);
            if *owner.get_or_insert(source) != source {
                return None;
            }
        }
        let mut used = (0..sources.len()).filter(|&source| owners.contains(&Some(source)));
        let first = sources[used.next()?];
        Some(used.fold(first, |merged, source| {
            self.blend(sources[source], merged, &|lane| owners[lane as usize] == Some(source))
        }))
    }

    /// With AVX2, one register of words that holds the lanes of `regs` in order, each as a `ty`. They fill it.
    pub fn pack(&mut self, regs: &[Val], ty: Type) -> Val {
        let mut pack = |a, b, ty| self.b.pure(Op::Pack(a, b, ty), Kind::vector(Type::I32));
        let mut packed = pack(regs[0], regs[1], Type::I16);
        if let [_, _, third, fourth] = *regs {
            let rest = pack(third, fourth, Type::I16);
            packed = pack(packed, rest, Type::I8);
        }
        // Each half has half of every register.
        let words = i64::from(ty.bytes());
        self.shuffle(&[packed], &|at| at / words % 2 * 4 + at / (2 * words) * words + at % words)
    }

    /// The lanes of `a` that `selects` picks, and the others of `b`.
    pub fn blend(&mut self, a: Val, b: Val, selects: &dyn Fn(i64) -> bool) -> Val {
        let kind = self.b.kind(a);
        if self.target.has_mask_registers() {
            let mask = self.constant_mask(kind.ty, selects);
            return self.b.select(mask, a, b);
        }
        let words = (0..8).filter(|word| selects(word / i64::from(kind.ty.bytes() / 4)));
        self.b.pure(Op::Blend(a, b, words.map(|word| 1 << word).sum()), kind)
    }

    pub fn constant_mask(&mut self, ty: Type, selects: &dyn Fn(i64) -> bool) -> Val {
        let lanes = 0..i64::from(self.register_lanes(ty));
        let bits = self
            .b
            .constant(Kind::I32, lanes.filter(|&lane| selects(lane)).map(|lane| 1 << lane).sum());
        self.masks(Form::Bits(bits), ty)[0]
    }

    /// The lanes of `regs`, counted through as one, that the low bits of `sources` number.
    pub fn permute(&mut self, regs: &[Val], sources: Val) -> Val {
        let kind = self.b.kind(regs[0]);
        match *regs {
            [only] => self.b.pure(Op::Permute(only, sources), kind),
            [low, high] if self.target.has_mask_registers() => {
                self.b.pure(Op::PermuteTwo(low, high, sources), kind)
            }
            _ => {
                let (low, high) = regs.split_at(regs.len() / 2);
                let bit = low.len() as u64 * u64::from(self.target.register_lanes());
                let (low, high) = (self.permute(low, sources), self.permute(high, sources));
                let upper = self.b.with(BinaryOp::And, sources, bit);
                let is_low = self.b.compare_with(Comparison::Eq, upper, 0);
                self.b.select(is_low, low, high)
            }
        }
    }
}

/// One quick instruction that takes those words of registers of eight, if there is one. A permutation takes
/// several times as long on AMD's processors.
fn simple_shuffle(sources: &[Val], from: [i64; 8]) -> Option<Op> {
    let source = |at: usize| sources.get(usize::try_from(from[at] >> 3).ok()?).copied();
    let (a, b) = (source(0)?, source(2)?);
    let all = |holds: &dyn Fn(usize, i64) -> bool| (0..8).all(|at| holds(at, from[at]));
    let first = from[0] & !7;
    if all(&|at, word| word == first + at as i64) {
        return None;
    }
    if all(&|at, word| word == first + (at as i64 ^ 4)) {
        return Some(Op::SwapHalves(a));
    }
    let stays_in_quad = |at: usize, word: i64| {
        let low = from[at % 4];
        low & 4 == 0 && word == low + (at as i64 & 4) && low >> 3 == from[at & 2] >> 3
    };
    let words = (0..4).map(|at| (from[at] as u8 & 3) << (2 * at)).sum();
    all(&stays_in_quad).then_some(Op::PickInQuads(a, b, words))
}
