//! Atomics: plain accesses in local memory, and otherwise one instruction for a lane or a block.

use syclone_ir::{Address, AtomicOp, BinaryOp, Comparison, Conversion, Handle, Space, Type, Value};

use crate::vector::{Atomic, Kind, Op, Place, Val};
use crate::vectorise::Vectoriser;
use crate::vectorise::form::Form;

impl Vectoriser<'_> {
    pub fn atomic(&mut self, value: Value, op: AtomicOp, address: Address) -> Form {
        let ty = self.ty(value);
        let result = self.facts.values[value.index()].used.then_some(ty);
        // One thread runs a whole group, so nothing races with it for local memory.
        let is_local = self.kernel.memories[address.memory].space == Space::Local;
        match op {
            AtomicOp::Load if is_local => return self.load(address, ty),
            AtomicOp::Swap(new) if is_local && result.is_none() => {
                self.store(address, new);
                return self.form(new);
            }
            _ => {}
        }
        let access = self.locate(address, ty);
        let operands = match op {
            AtomicOp::Load => [Form::Uniform(access.base); 2],
            AtomicOp::Swap(a) | AtomicOp::Update(_, a) => [self.form(a); 2],
            AtomicOp::CompareExchange(a, b) => [self.form(a), self.form(b)],
        };
        let update = if is_local { Self::update_alone } else { Self::update_atomically };
        match (op, access.index, operands[0]) {
            (AtomicOp::Load, Form::Uniform(index), _) => {
                let place = self.element(access, index);
                Form::Uniform(update(self, op, ty, place, [index; 2]))
            }
            (AtomicOp::Update(how, _), Form::Uniform(index), operand)
                if ty.is_int() && result.is_none() =>
            {
                let (place, total) =
                    (self.element(access, index), self.combine_lanes(how, ty, operand));
                Form::Uniform(update(self, op, ty, place, [total; 2]))
            }
            (AtomicOp::CompareExchange(..), ..) => {
                self.each_place(access, operands, result, |this, place, vals| {
                    update(this, op, ty, place, vals)
                })
            }
            (.., operand) => self.each_place(access, [operand], result, |this, place, [val]| {
                update(this, op, ty, place, [val; 2])
            }),
        }
    }

    /// Folds the active lanes into one operand, so that a block costs one atomic access.
    fn combine_lanes(&mut self, op: BinaryOp, ty: Type, operand: Form) -> Val {
        if let (Form::Uniform(each), BinaryOp::Add) = (operand, op) {
            let count = self.b.unary(syclone_ir::UnaryOp::CountOnes, self.mask());
            let count = self.b.resize(Conversion::ZeroExtend, count, ty);
            return self.b.binary(BinaryOp::Mul, count, each);
        }
        let identity = match op {
            BinaryOp::And | BinaryOp::UMin => ty.mask(),
            BinaryOp::SMin => ty.mask() >> 1,
            BinaryOp::SMax => !(ty.mask() >> 1),
            _ => 0,
        };
        let (total, identity) = (self.accumulator(), self.b.constant(Kind::scalar(ty), identity));
        self.b.effect(Op::Store(total, identity, ty));
        self.lane_by_lane([operand], None, |this, _, [val]| {
            let so_far = this.b.access(Op::Load(total, ty), Kind::scalar(ty));
            let next = this.b.binary(op, so_far, val);
            this.b.effect(Op::Store(total, next, ty));
            next
        });
        self.b.access(Op::Load(total, ty), Kind::scalar(ty))
    }

    fn update_alone(&mut self, op: AtomicOp, ty: Type, place: Place, [a, b]: [Val; 2]) -> Val {
        let old = self.b.access(Op::Load(place, ty), Kind::scalar(ty));
        let new = match op {
            AtomicOp::Load => return old,
            AtomicOp::Swap(_) => a,
            AtomicOp::Update(how, _) => self.b.binary(how, old, a),
            AtomicOp::CompareExchange(..) => {
                let equal = self.b.compare(Comparison::Eq, old, a);
                self.b.select(equal, b, old)
            }
        };
        self.b.effect(Op::Store(place, new, ty));
        old
    }

    fn update_atomically(&mut self, op: AtomicOp, ty: Type, place: Place, [a, b]: [Val; 2]) -> Val {
        let (kind, int) = (Kind::scalar(ty), Kind::scalar(ty).int());
        let how = match op {
            AtomicOp::Load => return self.b.access(Op::Atomic(Atomic::Load, place), kind),
            AtomicOp::Swap(_) => return self.b.access(Op::Atomic(Atomic::Swap(a), place), kind),
            AtomicOp::Update(BinaryOp::Add, _) => {
                return self.b.access(Op::Atomic(Atomic::Add(a), place), kind);
            }
            AtomicOp::CompareExchange(..) => {
                return self.b.access(Op::Atomic(Atomic::CompareExchange(a, b), place), kind);
            }
            AtomicOp::Update(how, _) => how,
        };
        let seen = self.b.access(Op::Atomic(Atomic::Load, place), int);
        let (header, guess) = self.b.begin_loop(&[seen]);
        let old = self.b.bitcast(guess[0], kind);
        let new = self.b.binary(how, old, a);
        let new = self.b.bitcast(new, int);
        let seen = self.b.access(Op::Atomic(Atomic::CompareExchange(guess[0], new), place), int);
        let lost = self.b.compare(Comparison::Ne, seen, guess[0]);
        self.b.end_loop_while(lost, header, vec![seen]);
        old
    }
}
