//! Atomics and fences, in PTX's memory model.

use syclone_ir::{Address, AtomicOp, BinaryOp, Ordering, Space, Type, Value};

use crate::memory::Location;
use crate::operand::Sign::{Signed, Unsigned};
use crate::operand::{Operand, computed, untyped};
use crate::writer::{Writer, define, emit};

/// From 2^-100 on, an addend absorbs any denormal, and no sum with it is a denormal.
const LEAST_SAFE_ADDEND: &str = "0f0D800000";

impl Writer<'_> {
    pub fn fence(&mut self, ordering: Ordering) {
        match ordering {
            Ordering::Relaxed => {}
            Ordering::SeqCst => emit!(self, "fence.sc.gpu"),
            _ => emit!(self, "fence.acq_rel.gpu"),
        }
    }

    pub fn atomic(
        &mut self,
        result: Value,
        action: AtomicOp,
        address: &Address,
        ordering: Ordering,
    ) -> Operand {
        let (ty, reads) = (self.type_of(result), self.analysis.must_read(result, ordering));
        let is_local = self.kernel.memories[address.memory].space == Space::Local;
        let scope = if is_local { "cta" } else { "gpu" };
        let at = self.location(address);
        if ordering == Ordering::SeqCst {
            emit!(self, "fence.sc.{scope}");
        }
        let order = match (ordering, action) {
            (Ordering::Relaxed, _) | (Ordering::Release, AtomicOp::Load) => "relaxed",
            (Ordering::Acquire, _) | (_, AtomicOp::Load) => "acquire",
            (Ordering::Release, _) => "release",
            (Ordering::AcqRel | Ordering::SeqCst, _) => "acq_rel",
        };
        let (how, bits) = (format!("{order}.{scope}.{}", at.space), untyped(ty));
        let (op, value) = match action {
            AtomicOp::Load => return define!(self, ty, "ld.{how}.{bits}", "{at}"),
            AtomicOp::Swap(new) => {
                let new = self.operand(new);
                return define!(self, ty, "atom.{how}.exch.{bits}", "{at}, {new}");
            }
            AtomicOp::CompareExchange(expected, new) => {
                let (expected, new) = (self.operand(expected), self.operand(new));
                return define!(self, ty, "atom.{how}.cas.{bits}", "{at}, {expected}, {new}");
            }
            AtomicOp::Update(op, value) => (op, self.operand(value)),
        };
        let (name, suffix) = match op {
            BinaryOp::FAdd if ty == Type::F32 && !is_local => {
                return self.add_keeping_denormals(&how, at, value, ordering, reads);
            }
            BinaryOp::Add | BinaryOp::FAdd => ("add", computed(ty, Unsigned)),
            BinaryOp::And => ("and", bits),
            BinaryOp::Or => ("or", bits),
            BinaryOp::Xor => ("xor", bits),
            BinaryOp::SMin => ("min", computed(ty, Signed)),
            BinaryOp::UMin => ("min", computed(ty, Unsigned)),
            BinaryOp::SMax => ("max", computed(ty, Signed)),
            BinaryOp::UMax => ("max", computed(ty, Unsigned)),
            _ => unreachable!("the verifier allows no other atomic update"),
        };
        self.update(&format!("{how}.{name}.{suffix}"), at, value, ty, reads)
    }

    /// Unless it `reads`, the thread does not wait for memory, and the result's register stays unset.
    fn update(
        &mut self,
        how: &str,
        at: Location,
        value: Operand,
        ty: Type,
        reads: bool,
    ) -> Operand {
        if reads {
            return define!(self, ty, "atom.{how}", "{at}, {value}");
        }
        // ptxas would find this itself, but not in code that is linked afterwards.
        emit!(self, "red.{how} {at}, {value}");
        self.register(ty)
    }

    /// On global memory, `atom.add.f32` flushes denormals. Only a tiny addend can show that, so
    /// those alone take a compare-and-swap loop.
    fn add_keeping_denormals(
        &mut self,
        how: &str,
        at: Location,
        addend: Operand,
        ordering: Ordering,
        reads: bool,
    ) -> Operand {
        let (slow, retry, end) = (self.target(), self.target(), self.target());
        let size = define!(self, Type::F32, "abs.f32", "{addend}");
        let tiny = define!(self, Type::Bool, "setp.lt.f32", "{size}, {LEAST_SAFE_ADDEND}");
        emit!(self, "@{tiny} bra {slow}");
        let old = self.update(&format!("{how}.add.f32"), at, addend, Type::F32, reads);
        emit!(self, "bra {end}");

        self.place(slow);
        emit!(self, "ld.relaxed.gpu.global.b32 {old}, {at}");
        self.place(retry);
        let expected = define!(self, Type::F32, "mov.b32", "{old}");
        let sum = define!(self, Type::F32, "add.rn.f32", "{expected}, {addend}");
        if ordering == Ordering::Relaxed {
            // Adding zero is common, and must not contend.
            let same = define!(self, Type::Bool, "setp.eq.b32", "{sum}, {expected}");
            emit!(self, "@{same} bra {end}");
        }
        emit!(self, "atom.{how}.cas.b32 {old}, {at}, {expected}, {sum}");
        let lost = define!(self, Type::Bool, "setp.ne.b32", "{old}, {expected}");
        emit!(self, "@{lost} bra {retry}");
        self.place(end);
        old
    }
}
