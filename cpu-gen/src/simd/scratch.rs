//! Values in memory: the arguments, and the scratch through which single lanes are reached.

use syclone_ir::{BinaryOp, Conversion, Type, UnaryOp};

use super::{Form, Shape, Simd};
use crate::abi::Header;
use crate::profile::MAX_LANES;
use crate::vector::{Bounds, Kind, Op, Place, Val};

/// Where the scratch holds the address of the arguments.
const ARGUMENTS: u64 = size_of::<Header>() as u64;
/// The bytes of the widest vector, and of each of the scratch's slots for taking one apart.
pub const SLOT_BYTES: u64 = 8 * MAX_LANES as u64;
const FIRST_SLOT: u64 = (ARGUMENTS + 8).next_multiple_of(64);
pub const RESULT_SLOT: usize = 3;
/// The end of the part of the scratch that every kernel has.
pub const FIXED_SCRATCH: u64 = FIRST_SLOT + SLOT_BYTES * (RESULT_SLOT as u64 + 1);

impl Simd {
    /// The place `index * stride + offset` in the scratch.
    pub fn scratch(&mut self, offset: u64, index: Val, stride: u64) -> Place {
        let base = self.b.pure(Op::Scratch, Kind::I64);
        self.b.place(base, index, stride, offset as i64, Bounds::Inside)
    }

    pub fn scratch_at(&mut self, offset: u64) -> Place {
        let zero = self.b.word(0);
        self.scratch(offset, zero, 1)
    }

    /// A word of the scratch for a loop over the lanes to use if it has at most two operands.
    pub fn accumulator(&mut self) -> Place {
        self.scratch_at(FIRST_SLOT + (RESULT_SLOT as u64 - 1) * SLOT_BYTES)
    }

    pub fn slot(&mut self, slot: usize, lane: Val, ty: Type) -> Place {
        self.scratch(
            FIRST_SLOT + slot as u64 * SLOT_BYTES,
            lane,
            Kind::scalar(ty).ty.bytes().into(),
        )
    }

    /// Readies `form` for [`lane`](Self::lane).
    pub fn spread(&mut self, form: Form, slot: usize) {
        if let Form::Vector { regs, .. } = form {
            let ty = self.b.kind(regs[0]).ty;
            for (lane, &reg) in self.first_lanes(ty).zip(&*regs) {
                let lane = self.b.word(lane.into());
                let place = self.slot(slot, lane, ty);
                self.b.effect(Op::Store(place, reg, ty));
            }
        }
    }

    /// One lane of anything but a `Bool`.
    pub fn lane(&mut self, form: Form, slot: usize, lane: Val) -> Val {
        if let Some((base, step)) = form.linear() {
            if step == 0 {
                return base;
            }
            let lane = self.b.resize(Conversion::Truncate, lane, self.b.kind(base).ty);
            let distance = self.b.with(BinaryOp::Mul, lane, step as u64);
            return self.b.binary(BinaryOp::Add, base, distance);
        }
        let first = self.regs(form)[0];
        let ty = self.b.kind(first).ty;
        let place = self.slot(slot, lane, ty);
        self.b.access(Op::Load(place, ty), Kind::scalar(ty))
    }

    /// The lowest of the lanes that `bits` selects, of which there is one.
    pub fn first_of(&mut self, bits: Val, form: Form) -> Val {
        let lane = self.lowest_lane(bits);
        self.spread(form, 0);
        self.lane(form, 0, lane)
    }

    pub fn lowest_lane(&mut self, bits: Val) -> Val {
        let lane = match self.b.bits(bits) {
            Some(bits) => self.b.word(bits.trailing_zeros().into()),
            None => self.b.unary(UnaryOp::TrailingZeros, bits),
        };
        self.b.resize(Conversion::ZeroExtend, lane, Type::I64)
    }

    pub fn save_arguments(&mut self) {
        let (place, arguments) =
            (self.scratch_at(ARGUMENTS), self.b.pure(Op::Arguments, Kind::I64));
        self.b.effect(Op::Store(place, arguments, Type::I64));
    }

    /// Cold code loads its own, so that it holds no register in the loops around it.
    pub fn argument(&mut self, word: usize, ty: Type) -> Val {
        let kind = Kind::scalar(ty);
        if !self.b.is_cold() {
            return self.b.pure(Op::Argument(word as u32), kind);
        }
        let saved = self.scratch_at(ARGUMENTS);
        let base = self.b.access(Op::Load(saved, Type::I64), Kind::I64);
        let place = Place { base, index: None, scale: 1, offset: 8 * word as i32 };
        self.b.access(Op::Load(place, kind.ty), kind)
    }

    /// The bytes that a block keeps of a value.
    pub fn kept_bytes(&self, shape: Shape, ty: Type) -> u64 {
        let vectors = u64::from(self.variant.lanes * Kind::vector(ty).ty.bytes());
        match shape {
            Shape::Vector { .. } => vectors,
            _ => 8,
        }
    }

    /// `first`, and the places of whole registers after it.
    pub fn register_places(&self, first: Place) -> impl Iterator<Item = Place> + use<> {
        let register_bytes = i64::from(self.target.register_lanes()) * 4;
        (0..).map(move |register| first.after(register * register_bytes))
    }

    pub fn store_form(&mut self, form: Form, shape: Shape, places: impl Iterator<Item = Place>) {
        let mut vals = Vec::new();
        self.flatten(form, shape, &mut vals);
        for (val, place) in vals.into_iter().zip(places) {
            self.b.effect(Op::Store(place, val, self.b.kind(val).ty));
        }
    }

    pub fn load_form(
        &mut self,
        shape: Shape,
        ty: Type,
        mut places: impl Iterator<Item = Place>,
    ) -> Form {
        self.assemble(shape, ty, |this, kind| {
            let place = places.next().expect("the places do not end");
            this.b.access(Op::Load(place, kind.ty), kind)
        })
    }

    /// Where each register of consecutive lanes lies.
    pub fn places(&self, first: Place, ty: Type) -> impl Iterator<Item = Place> + use<> {
        self.first_lanes(ty).map(move |lane| first.after((lane * ty.bytes()).into()))
    }
}
