//! Appends IR statements on single numbers, and folds those whose operands are known. It knows nothing of
//! the syntax, and cannot fail.

mod numbers;

use std::sync::Arc;

use syclone_ir::debug::DebugLevel;
use syclone_ir::{
    self as ir, BinaryOp, Comparison, Conversion, Instruction, Label, Op, Space, UnaryOp,
};

pub(super) use numbers::Scalar;

use super::debug::Recorder;
use super::in_place::{Transfers, build_in_place};
use super::place::Place;
use crate::data::Primitive;

/// A kernel or a function under construction.
pub(super) struct IrBuilder {
    pub kernel: ir::Kernel,
    /// The statements of the innermost open block.
    pub block: ir::Block,
    /// How many statements the whole kernel has had, with those of its functions.
    pub statements: usize,
    /// The constant arrays, by their bytes.
    pub tables: Vec<(Arc<[u8]>, ir::MemoryId)>,
    /// Where the empty slices of each type lie.
    pub empty: Vec<Place>,
    /// Whether each label has a break.
    pub targeted: Vec<bool>,
    pub transfers: Transfers,
    pub floats: ir::FloatMode,
    pub debug: Recorder,
    /// What is known of each value.
    constants: Vec<Option<ir::Constant>>,
}

impl IrBuilder {
    pub(super) fn new(kernel: ir::Kernel, floats: ir::FloatMode, level: DebugLevel) -> Self {
        let (block, statements, tables, empty, targeted, constants) = Default::default();
        let debug = Recorder::new(level);
        let transfers = Transfers::new();
        Self {
            kernel,
            block,
            statements,
            tables,
            empty,
            targeted,
            transfers,
            floats,
            debug,
            constants,
        }
    }

    /// Makes what was appended the body.
    pub(super) fn finish_body(&mut self) {
        self.kernel.body = std::mem::take(&mut self.block);
        build_in_place(&mut self.kernel, &self.transfers);
    }

    #[inline(never)]
    pub(super) fn push(&mut self, instruction: Instruction) {
        self.statements += 1;
        let location = self.debug.location();
        self.block.push(ir::Statement { instruction, location });
    }

    pub(super) fn new_value(&mut self, ty: Primitive, constant: Option<ir::Constant>) -> Scalar {
        self.constants.push(constant);
        Scalar { value: self.kernel.values.push(ty.ir), ty }
    }

    #[inline(never)]
    pub(super) fn define(&mut self, ty: Primitive, op: Op) -> Scalar {
        let constant = ir::eval(&op, ty.ir, |value| self.constants[value.0 as usize]);
        let result = self.new_value(ty, constant);
        self.push(Instruction::Let(result.value, constant.map_or(op, Op::Constant)));
        result
    }

    /// The bits of a value that is known now.
    pub(super) fn known(&self, scalar: Scalar) -> Option<u64> {
        self.constants[scalar.value.0 as usize].map(ir::Constant::bits)
    }

    pub(super) fn bits(&mut self, ty: Primitive, bits: u64) -> Scalar {
        self.define(ty, Op::Constant(ir::Constant::new(ty.ir, bits)))
    }

    pub(super) fn usize(&mut self, value: usize) -> Scalar {
        self.bits(Primitive::USIZE, value as u64)
    }

    pub(super) fn bool(&mut self, value: bool) -> Scalar {
        self.bits(Primitive::BOOL, value.into())
    }

    pub(super) fn float(&mut self, ty: Primitive, value: f64) -> Scalar {
        self.define(ty, Op::Constant(ir::Constant::float(ty.ir, value)))
    }

    /// A small whole number, in any type of number.
    pub(super) fn number(&mut self, ty: Primitive, value: i64) -> Scalar {
        if ty.ir.is_float() { self.float(ty, value as f64) } else { self.bits(ty, value as u64) }
    }

    /// The least and the greatest value. For floats, these are the infinities.
    pub(super) fn bounds(&mut self, ty: Primitive) -> [Scalar; 2] {
        if ty.ir.is_float() {
            return [f64::NEG_INFINITY, f64::INFINITY].map(|bound| self.float(ty, bound));
        }
        let greatest = ty.ir.mask() >> u32::from(ty.signed);
        [!greatest, greatest].map(|bound| self.bits(ty, bound))
    }

    pub(super) fn builtin(&mut self, builtin: ir::Builtin, axis: ir::Axis) -> Scalar {
        self.define(Primitive::USIZE, Op::Builtin(builtin, axis))
    }

    pub(super) fn unary(&mut self, op: UnaryOp, a: Scalar) -> Scalar {
        self.define(a.ty, Op::Unary(op, a.value).in_mode(self.floats))
    }

    pub(super) fn not(&mut self, a: Scalar) -> Scalar {
        self.unary(UnaryOp::Not, a)
    }

    pub(super) fn binary(&mut self, op: BinaryOp, a: Scalar, b: Scalar) -> Scalar {
        self.define(a.ty, Op::Binary(op.in_mode(self.floats), a.value, b.value))
    }

    /// `op` with a constant on the right.
    pub(super) fn with(&mut self, op: BinaryOp, a: Scalar, b: i64) -> Scalar {
        let b = self.number(a.ty, b);
        self.binary(op, a, b)
    }

    pub(super) fn and(&mut self, a: Scalar, b: Scalar) -> Scalar {
        self.binary(BinaryOp::And, a, b)
    }

    pub(super) fn or(&mut self, a: Scalar, b: Scalar) -> Scalar {
        self.binary(BinaryOp::Or, a, b)
    }

    /// `a * b + c`, on integers.
    pub(super) fn scale_add(&mut self, a: Scalar, b: Scalar, c: Scalar) -> Scalar {
        let product = self.binary(BinaryOp::Mul, a, b);
        self.binary(BinaryOp::Add, product, c)
    }

    pub(super) fn compare(&mut self, op: Comparison, a: Scalar, b: Scalar) -> Scalar {
        self.define(Primitive::BOOL, Op::Compare(op, a.value, b.value))
    }

    pub(super) fn convert(&mut self, conversion: Conversion, a: Scalar, ty: Primitive) -> Scalar {
        self.define(ty, Op::Convert(conversion, a.value))
    }

    pub(super) fn select(&mut self, condition: Scalar, a: Scalar, b: Scalar) -> Scalar {
        match self.known(condition) {
            Some(0) => b,
            Some(_) => a,
            None => self.define(a.ty, Op::Select(condition.value, a.value, b.value)),
        }
    }

    /// The bits of a float, or the float with those bits.
    pub(super) fn reinterpret(&mut self, a: Scalar) -> Scalar {
        let ty = match a.ty.ir {
            ir::Type::F32 => ir::Type::I32,
            ir::Type::F64 => ir::Type::I64,
            ir::Type::I32 => ir::Type::F32,
            _ => ir::Type::F64,
        };
        self.convert(Conversion::Bitcast, a, Primitive::unsigned(ty))
    }

    pub(super) fn new_label(&mut self) -> Label {
        self.targeted.push(false);
        self.kernel.labels.push(())
    }

    pub(super) fn is_targeted(&self, label: Label) -> bool {
        self.targeted[label.0 as usize]
    }

    pub(super) fn new_memory(&mut self, space: Space, align: usize) -> ir::MemoryId {
        self.kernel.memories.push(ir::Memory { space, align: align as u32 })
    }

    /// The next parameter.
    pub(super) fn parameter(&mut self, ty: Primitive) -> Scalar {
        let param = self.kernel.params.push(ty.stored());
        let stored = self.define(Primitive { ir: ty.stored(), ..ty }, Op::Param(param));
        self.unpack(stored, ty)
    }
}
