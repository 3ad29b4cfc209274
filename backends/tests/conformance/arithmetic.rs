//! Every operation of every type, as a value that is stored at once, or that lives across a barrier,
//! round a loop or through a divergent branch.

use syclone_ir::{Constant, Type};

use crate::table::{FLOATS, INTS, Passage, assert_right, name};

/// The formulas for operands of one type.
#[derive(Default)]
struct Formulas(Vec<String>);

impl Formulas {
    /// After the statements `before`, each of `operations` on `operands`, with a result of `ty`.
    fn add(&mut self, before: &str, ty: Type, operations: &str, operands: &str) {
        let before = if before.is_empty() { String::new() } else { format!("{before}; ") };
        let formula = |operation| format!("{before}r: {} = {operation} {operands}", name(ty));
        self.0.extend(operations.split(' ').map(formula));
    }

    fn on_integers(&mut self, ty: Type) {
        let (t, most) = (name(ty), ty.bits() - 1);
        let least = Constant::new(ty, 1 << most).signed();
        let divisor = format!(
            "k: {t} = const 0; z: bool = eq b, k; k: {t} = const -1; m: bool = eq b, k; \
             k: {t} = const {least}; l: bool = eq a, k; o: bool = and m, l; bad: bool = or z, o; \
             k: {t} = const 1; d: {t} = select bad, k, b"
        );
        self.add("", ty, "not count_ones leading_zeros trailing_zeros", "a");
        self.add("", ty, "add sub mul umul_high and or xor smin umin smax umax", "a, b");
        self.add(&divisor, ty, "sdiv udiv srem urem", "a, d");
        // An optimiser makes a selection of this one, and has to freeze its operand.
        self.add(&format!("k: {t} = const {}", least + 1), ty, "urem", "a, k");
        self.add(&format!("k: {t} = const {most}; k: {t} = and b, k"), ty, "shl sshr ushr", "a, k");
        self.add("", Type::Bool, "eq ne slt sle ult ule", "a, b");
        for other in INTS.into_iter().filter(|&other| other != ty) {
            self.add(
                "",
                other,
                if other > ty { "zero_extend sign_extend" } else { "truncate" },
                "a",
            );
        }
        for float in FLOATS {
            self.add("", float, "signed_to_float unsigned_to_float", "a");
            // There and back is no identity.
            for sign in ["signed", "unsigned"] {
                let there = format!("f: {} = {sign}_to_float a", name(float));
                self.add(&there, ty, &format!("float_to_{sign}"), "f");
            }
            if float.bits() == ty.bits() {
                self.add("", float, "bitcast", "a");
            }
        }
        if ty == Type::I16 {
            self.add("", Type::F32, "unpack_f16 unpack_bf16", "a");
        }
        if ty.bits() >= 32 {
            let updates = "swap add and or xor smin umin smax umax".split(' ');
            let atomic = |action: &str| format!("r: {t} = atomic relaxed {action}");
            self.0.extend(updates.map(|update| atomic(&format!("{update} cells[i * 8], a"))));
            self.0.extend(["compare_exchange cells[i * 8], a, b", "load cells[i * 8]"].map(atomic));
        }
    }

    fn on_floats(&mut self, ty: Type) {
        let t = name(ty);
        self.add("", ty, "fneg fabs sqrt floor ceil trunc round_even", "a");
        self.add("", ty, "fadd fsub fmul fdiv fmin fmax", "a, b");
        self.add(&format!("p: {t} = fmul a, b; p: {t} = fneg p"), ty, "mul_add", "a, b, p");
        // Contraction would change this one.
        self.add(&format!("p: {t} = fmul a, b"), ty, "fsub", "p, a");
        for zero in ["0.0", "-0.0"].map(|zero| format!("z: {t} = const {zero}")) {
            self.add(&zero, ty, "fadd fsub fmul fdiv fmin", "z, a");
            self.add(&zero, ty, "fdiv fmax", "a, z");
            self.add(&zero, ty, "mul_add", "a, z, b");
        }
        self.add("", Type::Bool, "feq fne flt fle", "a, b");
        INTS.into_iter()
            .for_each(|int| self.add("", int, "float_to_signed float_to_unsigned", "a"));
        let (bits, other) =
            if ty == Type::F32 { (Type::I32, Type::F64) } else { (Type::I64, Type::F32) };
        self.add("", bits, "bitcast", "a");
        if ty == Type::F32 {
            let number = "p: f32 = fmul a, b; c: bool = feq p, p; k: f32 = const 1.0; p: f32 = select c, p, k";
            self.add(number, Type::I16, "pack_f16 pack_bf16", "p");
        }
        self.add("", other, "float_to_float", "a");
        self.add(&format!("f: {} = float_to_float a", name(other)), ty, "float_to_float", "f");
        self.add("k: i32 = float_to_signed a", ty, "signed_to_float", "k");
        let term = format!("k: {t} = unsigned_to_float i");
        self.add(&term, ty, "atomic", "relaxed fadd cells[i * 8], k");
    }

    fn on_any(&mut self, ty: Type, passage: Passage) {
        let (less, unequal) = if ty.is_int() { ("slt", "ne") } else { ("flt", "fne") };
        let conditions = format!("c: bool = {less} a, b; e: bool = {unequal} a, b");
        self.add(&conditions, ty, "select", "c, a, b");
        self.add(&conditions, Type::Bool, "and or xor", "c, e");
        self.add(&conditions, Type::Bool, "not", "c");
        self.add(&format!("{conditions}; o: bool = {less} b, a"), Type::Bool, "select", "c, e, o");
        self.add(&conditions, if ty.is_int() { ty } else { Type::I32 }, "zero_extend", "c");
        self.add("", ty, "const", if ty.is_int() { "-1" } else { "-1.0" });
        self.add("", ty, "load volatile_load", "input[i * 16]");
        self.add("store own[zero * 8], a", ty, "load", "own[zero * 8]");
        self.add("k: i64 = const 1; k: i64 = and i, k", Type::I32, "load", "minus_ones[k * 4]");
        self.add("", Type::I64, "param", "rounds");
        self.add("", Type::I64, "global_id global_range", "x");
        if passage != Passage::Straight {
            self.add("", Type::I64, "local_id local_range group_id group_range", "x");
        }
    }
}

fn assert_every_operation(passage: Passage) {
    assert_right(&[&INTS[..], &FLOATS].concat(), passage, |ty| {
        let mut formulas = Formulas::default();
        // A vote is a barrier, so it needs the whole group. It goes first, before anything is live.
        if matches!(passage, Passage::Barrier | Passage::LoopWithBarrier) {
            formulas.add("k: i64 = const 40; c: bool = eq i, k", Type::Bool, "group_any", "c");
        }
        if ty.is_int() {
            formulas.on_integers(ty)
        } else {
            formulas.on_floats(ty)
        }
        formulas.on_any(ty, passage);
        formulas.0
    });
}

#[test]
fn every_operation_means_what_the_ir_says() {
    assert_every_operation(Passage::Straight);
}

#[test]
fn every_result_lives_across_a_barrier() {
    assert_every_operation(Passage::Barrier);
}

#[test]
fn every_result_lives_round_a_loop() {
    assert_every_operation(Passage::Loop);
}

#[test]
fn every_result_lives_round_a_loop_with_a_barrier() {
    assert_every_operation(Passage::LoopWithBarrier);
}

#[test]
fn every_result_lives_through_a_divergent_branch() {
    assert_every_operation(Passage::Branch);
}

#[test]
fn every_result_lives_through_a_divergent_branch_and_then_a_barrier() {
    assert_every_operation(Passage::BranchThenBarrier);
}
