//! Keeps vectors of truth values in AVX-512's mask registers.
//!
//! A node that is made of comparisons gets a mask register, and becomes a vector only for a user
//! that needs one.

use regalloc2::{RegClass, VReg};
use syclone_ir::{BinaryOp, Comparison, Conversion};

use super::encode::{self as x, Encoding, Rm};
use super::lower::{Lowering, Reg, read, three, two, write};
use crate::vector::{Function, Half, Op, Val};

/// For each node, whether it is best made in a mask register.
pub fn find(function: &Function) -> Vec<bool> {
    let mut found: Vec<bool> = Vec::with_capacity(function.nodes.len());
    for node in &function.nodes {
        let is_mask = |val: Val| found[val.0 as usize];
        let is_all = |val: Val| function[val].op == Op::Constant(node.kind.ty.mask());
        found.push(match node.op {
            Op::Compare(..) | Op::Lanes(..) => node.kind.vector,
            Op::Binary(BinaryOp::Xor, a, b) if is_all(b) => is_mask(a),
            Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, a, b)
            | Op::Narrow(Conversion::Truncate, a, b) => is_mask(a) && is_mask(b),
            Op::Widen(Conversion::SignExtend, a, _) => is_mask(a),
            _ => false,
        });
    }
    found
}

impl Lowering<'_> {
    pub fn is_mask(&self, val: Val) -> bool {
        self.evex && self.is_mask[val.0 as usize]
    }

    fn mask_register(&mut self, val: Val) -> VReg {
        let register = self.masks[val.0 as usize].unwrap_or_else(|| self.fresh(RegClass::Vector));
        *self.masks[val.0 as usize].insert(register)
    }

    /// A mask register that holds `val`. Its bits past the lanes mean nothing.
    pub fn mask(&mut self, val: Val) -> Reg {
        if self.is_mask(val) {
            return read(self.mask_register(val));
        }
        let (mask, lanes) = (self.fresh(RegClass::Vector), Rm::Register(self.reg(val)));
        self.emit(&[two(x::VPMOVD2M.wide(self.kind(val).is_wide()), write(mask), lanes)]);
        read(mask)
    }

    pub fn mask_node(&mut self, val: Val) {
        let (mask, wide) = (self.mask_register(val), self.kind(val).is_wide());
        let out = write(mask);
        let encoding = match self.function[val].op {
            Op::Compare(comparison, a, b) if self.kind(a).ty.is_float() => {
                Encoding { reg: out, ..self.float_comparison(comparison, a, b) }
            }
            Op::Compare(comparison, a, b) => {
                let (opcode, predicate) = match comparison {
                    Comparison::SLt => (x::VPCMPD, 1),
                    Comparison::SLe => (x::VPCMPD, 2),
                    Comparison::ULt => (x::VPCMPUD, 1),
                    Comparison::ULe => (x::VPCMPUD, 2),
                    Comparison::Ne => (x::VPCMPD, 4),
                    _ => (x::VPCMPD, 0),
                };
                three(opcode.wide(wide), out, self.reg(a), self.rm(b)).byte(predicate)
            }
            Op::Lanes(bits) => two(x::KMOVW_IN, out, Rm::Register(self.reg(bits))),
            Op::Binary(_, a, b) if !self.is_mask(b) => {
                two(x::KNOTW, out, Rm::Register(self.mask(a)))
            }
            Op::Binary(op, a, b) => {
                let opcode = match op {
                    BinaryOp::And => x::KANDW,
                    BinaryOp::Or => x::KORW,
                    _ => x::KXORW,
                };
                three(opcode, out, self.mask(a), Rm::Register(self.mask(b)))
            }
            Op::Widen(_, a, Half::Low) => two(x::KMOVW, out, Rm::Register(self.mask(a))),
            Op::Widen(_, a, Half::High) => {
                two(x::KSHIFTRW, out, Rm::Register(self.mask(a))).byte(8)
            }
            Op::Narrow(_, low, high) => {
                three(x::KUNPCKBW, out, self.mask(high), Rm::Register(self.mask(low)))
            }
            op => unreachable!("{op:?} makes no mask"),
        };
        self.emit(&[encoding]);
        if self.is_read(val) {
            let lanes = write(self.result(val));
            self.emit(&[two(x::VPMOVM2D.wide(wide), lanes, Rm::Register(read(mask)))]);
        }
    }
}
