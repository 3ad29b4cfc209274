//! Correctly rounded `mul_add`, division and square root, for drivers whose own are not.
//!
//! Each becomes a call. Inlined, those of one `f64` math function take llvmpipe a minute to compile.

mod encoding;
mod mul_adds;
mod quotients;
mod roots;

use std::{array, iter, mem};

use crate::builder::{Builder, Emit};
use crate::gpu::Quirks;
use crate::{
    BinaryOp, Function, FunctionId, Grid, Instruction, Kernel, Op, Type, UnaryOp, Value, walk_mut,
};

pub(super) fn round_in_software(kernel: &mut Kernel, quirks: &Quirks) {
    for float in [Type::F32, Type::F64] {
        let is_fused = !quirks.misrounds_mul_add.has(float);
        if !is_fused {
            let is_wanted = |op| matches!(op, Op::MulAdd(..));
            call_instead(kernel, "fused", float, &is_wanted, &mul_adds::mul_add);
        }
        // Only an `F32` may be an estimate under `fast_math`, and only there is a short way worth its code.
        let (has_estimates, has_short_way) = (float == Type::F32, float == Type::F32 && is_fused);
        if quirks.misrounds_quotients.has(float) {
            let is_wanted = |op| match op {
                Op::Binary(BinaryOp::FastDiv, ..) => !has_estimates,
                _ => matches!(op, Op::Binary(BinaryOp::FDiv, ..)),
            };
            let write = if has_short_way { quotients::by_mul_adds } else { quotients::by_digits };
            call_instead(kernel, "quotient", float, &is_wanted, &write);
        }
        if quirks.misrounds_roots.has(float) {
            let is_wanted = |op| match op {
                Op::Unary(UnaryOp::FastSqrt, _) => !has_estimates,
                _ => matches!(op, Op::Unary(UnaryOp::Sqrt, _)),
            };
            let write = if has_short_way { roots::by_mul_adds } else { roots::by_digits };
            call_instead(kernel, "root", float, &is_wanted, &write);
        }
    }
}

/// Replaces the wanted operations on `float` with calls to a new function, whose code `write` gives.
fn call_instead<const N: usize>(
    kernel: &mut Kernel,
    name: &str,
    float: Type,
    is_wanted: &dyn Fn(Op) -> bool,
    write: &dyn Fn(&mut Builder<'_>, [Value; N]) -> Value,
) {
    let is_used = |body: &Kernel| {
        body.contains(|it| matches!(*it, Instruction::Let(result, op) if body.values[result] == float && is_wanted(op)))
    };
    if !kernel.bodies().any(is_used) {
        return;
    }
    kernel.each_body(&mut |body| {
        walk_mut(&mut body.body, &mut |statement| match &mut statement.instruction {
            Instruction::Call { function, .. } => function.0 += 1,
            &mut Instruction::Let(result, op) if body.values[result] == float && is_wanted(op) => {
                let (function, mut arguments) = (FunctionId(0), Vec::new());
                op.operands(|operand| arguments.push(operand));
                statement.instruction =
                    Instruction::Call { function, arguments, results: vec![result] };
            }
            _ => {}
        })
    });

    let mut function = Function::new(name, Grid::Range { dimensions: 1 });
    let params = array::from_fn(|_| function.params.push(float));
    let mut code = Builder::new(&mut function);
    let operands = params.map(|param| code.value(float, Op::Param(param)));
    let result = write(&mut code, operands);
    code.push(Instruction::Return(vec![result]));
    code.finish();
    // A function calls only earlier ones, so this goes first.
    let callers = mem::take(&mut kernel.functions);
    let callers = callers.iter().map(|(_, caller)| caller.clone());
    kernel.functions = iter::once(function).chain(callers).collect();
}

/// `a * b + c` of `F32`s, by the device's own instruction.
fn fused(code: &mut Builder<'_>, a: Value, b: Value, c: Value) -> Value {
    code.value(Type::F32, Op::MulAdd(a, b, c))
}

/// The integer nearest to `number * factor * 2^power`, for an `F32` factor. It is below 2^21 in size.
fn nearest_product(code: &mut Builder<'_>, number: Value, factor: Value, power: i32) -> Value {
    use crate::Conversion::{FloatToSigned, SignExtend, SignedToFloat};
    let (word, float) = (code.ty(number), code.convert(SignedToFloat, number, Type::F32));
    let [scale, half] = [2f64.powi(power), 0.5].map(|number| code.float(Type::F32, number));
    let scaled = code.binary(BinaryOp::FMul, float, scale);
    let product = code.binary(BinaryOp::FMul, scaled, factor);
    let raised = code.binary(BinaryOp::FAdd, product, half);
    let nearest = code.unary(UnaryOp::Floor, raised);
    let nearest = code.convert(FloatToSigned, nearest, Type::I32);
    if word == Type::I32 { nearest } else { code.convert(SignExtend, nearest, word) }
}

/// The digits that [`encoding::round`] takes, and the zeros that stood before them. `nearby` is less than one
/// away from the true result, and `remainder` has the sign of what it lacks.
fn settle(code: &mut Builder<'_>, nearby: Value, remainder: Value) -> (Value, Value) {
    let top = u64::from(code.ty(nearby).bits() - 1);
    let excess = code.binary_with(BinaryOp::UShr, remainder, top);
    let floor = code.binary(BinaryOp::Sub, nearby, excess);
    let zeros = encoding::leading_zeros(code, floor);
    let digits = code.binary(BinaryOp::Shl, floor, zeros);
    (encoding::stick(code, digits, remainder), zeros)
}
