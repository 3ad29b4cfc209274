//! Patterns, and the expressions that match on them.

use super::Generator;
use super::types::{BOOL, Shape, Type};

impl Generator {
    /// A pattern that may well fail. Its variables are declared, if it `binds`.
    pub(super) fn pattern(&mut self, ty: &Type, binds: bool) -> String {
        match ty {
            _ if *ty == BOOL => self.rng.bool().to_string(),
            _ if ty.is_float() => {
                self.pick(&["0.0", "(..0.0)", "-4.0..=8.5", "(1.0..)"]).to_owned()
            }
            Type::Primitive(_) => {
                let mut ends = [0; 2].map(|_| ty.random_integer(&mut self.rng));
                if !ty.is_signed() {
                    ends = ends.map(|end| end & i128::MAX);
                }
                ends.sort_unstable();
                let [low, high] = ends;
                let pattern = match self.rng.u8(..6) {
                    0 => format!("{low} | {high}"),
                    1 => format!("..={low}"),
                    2 => format!("{high}.."),
                    3 if low < high => format!("{low}..{high} | 3"),
                    _ => format!("{low}..={high}"),
                };
                if binds && self.one_in(3) {
                    return format!("{} @ ({pattern})", self.declare(ty, false));
                }
                format!("({pattern})")
            }
            Type::Level => {
                let patterns = ["Level::Low", "Level::Middle", "(Level::High | Level::Low)"];
                self.pick(&patterns).to_owned()
            }
            Type::Option(_) if self.one_in(5) => "None".to_owned(),
            Type::Option(part) => format!("Some({})", self.inner(part, binds)),
            Type::Array(element, _) => {
                let [first, last] = [0; 2].map(|_| self.inner(element, binds));
                format!("[{first}, .., {last}]")
            }
            Type::Two(Shape::Result, parts) => {
                let at = self.rng.usize(..2);
                format!("{}({})", ["Ok", "Err"][at], self.inner(&parts[at], binds))
            }
            Type::Two(Shape::Choice, parts) if self.one_in(2) => {
                let first = self.inner(&parts[0], binds);
                match self.rng.bool() {
                    true => format!("Choice::One({first})"),
                    false => {
                        format!("Choice::One({first}) | Choice::Both {{ first: {first}, .. }}")
                    }
                }
            }
            Type::Two(shape, parts) => {
                let [first, second] = [0, 1].map(|at| self.inner(&parts[at], binds));
                two_parts(*shape, &first, &second)
            }
        }
    }

    fn inner(&mut self, ty: &Type, binds: bool) -> String {
        let is_choice = matches!(ty, Type::Two(Shape::Choice, _));
        match self.rng.u8(..6) {
            0..4 if binds => self.declare(ty, false),
            0 | 4 => "_".to_owned(),
            // Under a guard, alternatives that bind must be the whole pattern.
            _ => self.pattern(ty, binds && !is_choice),
        }
    }

    /// A pattern and perhaps a guard.
    pub(super) fn arm_head(&mut self, ty: &Type) -> String {
        let pattern = self.pattern(ty, true);
        if !self.one_in(3) {
            return pattern;
        }
        self.scoped(|this| {
            this.freeze();
            format!("{pattern} if {}", this.expression(&BOOL, 1))
        })
    }

    /// Something to match on. It is a value, so that the arms may assign to what it came from.
    pub(super) fn scrutinee(&mut self, depth: u8) -> (Type, String) {
        let ty = self.any_type();
        let value = self.expression(&ty, depth);
        (ty, value)
    }

    pub(super) fn match_expression(&mut self, ty: &Type, depth: u8) -> String {
        let (matched, value) = self.scrutinee(depth);
        let mut arms = String::new();
        for _ in 0..self.rng.u8(1..3) {
            arms += &self.scoped(|this| {
                format!("{} => {}, ", this.arm_head(&matched), this.expression(ty, depth))
            });
        }
        format!("(match {value} {{ {arms}_ => {} }})", self.expression(ty, depth))
    }

    pub(super) fn matches(&mut self, depth: u8) -> String {
        let (ty, value) = self.scrutinee(depth);
        self.scoped(|this| format!("matches!({value}, {})", this.arm_head(&ty)))
    }
}

/// The pattern for a value with both of its parts.
pub fn two_parts(shape: Shape, first: &str, second: &str) -> String {
    match shape {
        Shape::Pair => format!("Pair {{ first: {first}, second: {second} }}"),
        Shape::Choice => format!("Choice::Both {{ first: {first}, second: {second} }}"),
        _ => format!("({first}, {second})"),
    }
}
