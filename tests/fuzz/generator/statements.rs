//! Statements, control flow, and a kernel's own `#[device]` functions.

use super::patterns::two_parts;
use super::types::{BOOL, Shape, Type};
use super::{Generator, Target, Variable};

impl Generator {
    /// One or more lines. Blocks nest at most `depth` deep in them.
    pub(super) fn statement(&mut self, depth: u8) -> String {
        self.fuel -= 1;
        let nests = depth > 0 && self.fuel > 0;
        match self.rng.u8(..if nests { 29 } else { 14 }) {
            0..3 => self.binding(),
            3..8 => self.assignment(),
            8 => self.borrowing(),
            9 if self.rights.captures => self.shared_update(),
            10 if self.is_reckless => self.failure(),
            9..13 => match self.jump() {
                Some(jump) => format!("if {} {{ {jump} }}\n", self.condition()),
                None => self.assignment(),
            },
            13 => self.let_else(),
            14..16 => format!("if {} {}\n", self.condition(), self.block(depth)),
            16..18 => format!(
                "if {} {} else {}\n",
                self.condition(),
                self.block(depth),
                self.block(depth)
            ),
            18 => self.if_let(depth),
            19 => self.match_statement(depth),
            20 => self
                .labelled(false, None, |this, label| format!("{label}: {}\n", this.block(depth))),
            21..24 => self.for_loop(depth),
            24 => self.accumulation(),
            25..27 => self.moving_references(),
            _ => self.counted_loop(depth),
        }
    }

    fn block(&mut self, depth: u8) -> String {
        self.block_from(self.variables.len(), depth)
    }

    /// A block that makes use of the variables from `first` on, as well as of its own.
    fn block_from(&mut self, first: usize, depth: u8) -> String {
        self.scoped(|this| {
            let mut code = this.statement(depth - 1);
            while this.fuel > 0 && !this.one_in(3) {
                code += &this.statement(depth - 1);
            }
            code += &this.end_scope(first);
            if this.one_in(12) {
                code.extend(this.jump().map(|jump| jump + "\n"));
            }
            format!("{{\n{code}}}")
        })
    }

    fn labelled(
        &mut self,
        is_loop: bool,
        value: Option<&Type>,
        write: impl FnOnce(&mut Self, &str) -> String,
    ) -> String {
        self.scoped(|this| {
            let label = this.fresh("'l");
            this.rights.targets.push(Target {
                label: label.clone(),
                is_loop,
                value: value.cloned(),
            });
            write(this, &label)
        })
    }

    /// A `break`, `continue` or `return`, if any is allowed.
    fn jump(&mut self) -> Option<String> {
        if self.rights.targets.is_empty() || self.one_in(8) {
            // An early end hides what the rest of a kernel does, so it is rare.
            return match self.rights.returns.clone()? {
                Some(ty) => Some(format!("return {};", self.expression(&ty, 1))),
                None => self.one_in(2).then(|| "return;".to_owned()),
            };
        }
        Some(match self.pick(&self.rights.targets.clone()) {
            Target { label, is_loop: true, .. } if self.one_in(2) => format!("continue {label};"),
            Target { label, value: Some(ty), .. } => {
                format!("break {label} {};", self.expression(&ty, 0))
            }
            Target { label, .. } => format!("break {label};"),
        })
    }

    fn binding(&mut self) -> String {
        let ty = self.any_type();
        let value = self.expression(&ty, 3);
        match &ty {
            Type::Two(shape @ (Shape::Tuple | Shape::Pair), parts) if self.one_in(3) => {
                let [first, second] = [0, 1].map(|at| self.declare(&parts[at], false));
                format!("let {} = {value};\n", two_parts(*shape, &first, &second))
            }
            _ if self.one_in(8) => {
                let (condition, other) = (self.condition(), self.expression(&ty, 1));
                let name = self.declare(&ty, false);
                format!(
                    "let {name};\nif {condition} {{ {name} = {value}; }} else {{ {name} = {other}; }}\n"
                )
            }
            _ if self.one_in(2) => {
                format!("let mut {}: {ty} = {value};\n", self.declare(&ty, true))
            }
            _ => format!("let mut {} = {value};\n", self.declare(&ty, true)),
        }
    }

    /// The type of a variable that can be assigned to, or of a part of one.
    fn assignable(&mut self) -> Option<Type> {
        let mutable = self.variables.iter().filter(|variable| variable.mutable);
        let types: Vec<_> = mutable.map(|variable| variable.ty.clone()).collect();
        if types.is_empty() || !self.rights.assigns {
            return None;
        }
        let mut ty = self.pick(&types);
        while matches!(ty, Type::Array(..) | Type::Two(Shape::Tuple | Shape::Pair, _))
            && !self.one_in(4)
        {
            ty = self.pick(ty.parts());
        }
        Some(ty)
    }

    /// What follows a place, to update it. Most forms keep some of the old value.
    pub(super) fn update(&mut self, ty: &Type, depth: u8) -> String {
        let forms: &[_] = match ty {
            _ if ty.is_float() => &["= $T", "+= $T", "+= $T", "-= $T", "*= $T", "/= $T"],
            _ if *ty == BOOL => &["= $T", "^= $T", "&= $T", "|= $T"],
            Type::Primitive(_) if self.one_in(5) => {
                &["*= $T", "|= $T", "&= $T", "<<= $I", ">>= $I", "/= $divisor_T", "%= $divisor_T"]
            }
            Type::Primitive(_) => &["= $T", "+= $T", "+= $T", "-= $T", "^= $T"],
            _ => &["= $T"],
        };
        let form = self.pick(forms);
        self.fill(form, ty, depth)
    }

    fn assignment(&mut self) -> String {
        let Some(ty) = self.assignable() else { return self.binding() };
        format!("{} {};\n", self.target(&ty), self.update(&ty, 3))
    }

    fn target(&mut self, ty: &Type) -> String {
        self.place(ty, true).expect("the type is that of something assignable")
    }

    /// A statement that changes a variable through a `&mut`.
    fn borrowing(&mut self) -> String {
        let Some(ty) = self.assignable() else { return self.binding() };
        let value = self.expression(&ty, 1);
        let (condition, place) = (self.expression(&BOOL, 1), self.target(&ty));
        let [new, flag] = ["new", "flag"].map(|prefix| self.fresh(prefix));
        let start = format!("let (mut {new}, {flag}) = ({value}, {condition});\n");
        let change = match (&ty, self.rng.u8(..9)) {
            (Type::Array(_, len), 0..2) => format!("{place}.swap({flag} as usize, {});", len - 1),
            (Type::Array(..), 2) => format!("{place}.reverse();"),
            (Type::Array(..), 3) => format!("{place}.fill({new}[{flag} as usize]);"),
            (Type::Array(..), 4..6) => format!(
                "for (to, from) in {place}.iter_mut().zip({new}).skip({flag} as usize) {{ *to = from; }}"
            ),
            (Type::Option(_), 0..5) => {
                format!("if let (Some(to), Some(from)) = (&mut {place}, {new}) {{ *to = from; }}")
            }
            (_, 0) => format!("std::mem::swap(&mut {place}, &mut {new});"),
            (_, 1) => format!("{new} = std::mem::replace(&mut {place}, {new});"),
            (_, 2) => {
                format!("{{ let mut set = |to| if {flag} {{ {place} = to; }}; set({new}); }}")
            }
            (_, 3) => format!("{{ let to = &mut {place}; if {flag} {{ *to = {new}; }} }}"),
            (_, 4) => format!("({place}, {new}) = ({new}, {place});"),
            (_, 5) => format!("*(if {flag} {{ &mut {place} }} else {{ &mut {new} }}) = {new};"),
            _ => format!("exchange_if({flag}, &mut {place}, &mut {new});"),
        };
        self.variables.push(Variable { name: new, ty, mutable: true, is_read: false });
        format!("{start}{change}\n")
    }

    fn failure(&mut self) -> String {
        let forms = [
            "assert!($bool || $bool);\n",
            "assert_ne!($T, $T);\n",
            "assert_eq!($I & 1, 0, \"at {}\", $I);\n",
            "if $bool && $bool { panic!(\"{} and {:?}\", $T, $bool); }\n",
            "if $bool && $bool { unreachable!(); }\n",
        ];
        let (form, ty) = (self.pick(&forms), self.int());
        self.scoped(|this| {
            this.freeze();
            this.fill(form, &ty, 0)
        })
    }

    fn let_else(&mut self) -> String {
        let Some(jump) = self.jump() else { return self.binding() };
        let (ty, value) = self.scrutinee(2);
        format!("let ({}) = {value} else {{ {jump} }};\n", self.pattern(&ty, true))
    }

    fn if_let(&mut self, depth: u8) -> String {
        let ((ty, value), first) = (self.scrutinee(2), self.variables.len());
        let start = self.scoped(|this| {
            let pattern = this.pattern(&ty, true);
            let chain =
                if this.one_in(4) { format!(" && {}", this.condition()) } else { String::new() };
            format!("if let {pattern} = {value}{chain} {}", this.block_from(first, depth))
        });
        if self.one_in(2) { format!("{start} else {}\n", self.block(depth)) } else { start + "\n" }
    }

    fn match_statement(&mut self, depth: u8) -> String {
        let ((ty, value), first) = (self.scrutinee(2), self.variables.len());
        let mut arms = String::new();
        for _ in 0..self.rng.u8(1..3) {
            arms += &self.scoped(|this| {
                format!("{} => {}\n", this.arm_head(&ty), this.block_from(first, depth))
            });
        }
        format!("match {value} {{\n{arms}_ => {}\n}}\n", self.block(depth))
    }

    fn for_loop(&mut self, depth: u8) -> String {
        let is_range = !self.one_in(3);
        let ty = if is_range { self.int() } else { self.number() };
        // A loop over a value leaves the body free to assign.
        let source = match (is_range, self.rng.bool()) {
            (true, _) => self.fill("$range_T", &ty, 0),
            (false, true) => self.fill("$array_T", &ty, 1),
            (false, false) => {
                let source = self.fill("$iter_T", &ty, 2);
                return self.loop_over_borrowed(&ty, &source);
            }
        };
        self.labelled(true, None, |this, label| {
            let name = this.declare(&ty, false);
            format!("{label}: for {name} in {source} {}\n", this.block(depth))
        })
    }

    /// An iterator's closures may borrow any variable, so this loop changes only a new one.
    fn loop_over_borrowed(&mut self, ty: &Type, source: &str) -> String {
        let (start, total) = (self.expression(ty, 0), self.fresh("total"));
        let body = self.scoped(|this| {
            this.freeze();
            let item = this.declare(ty, false);
            let stops = this.condition();
            format!("for {item} in {source} {{\n{total} = {total} + {total} - {item};\nif {stops} {{ break; }}\n}}")
        });
        self.variables.push(Variable {
            name: total.clone(),
            ty: ty.clone(),
            mutable: true,
            is_read: false,
        });
        format!("let mut {total} = {start};\n{body}\n")
    }

    /// A loop long enough to vectorise, whose result shows whether its steps were reordered.
    fn accumulation(&mut self) -> String {
        let ty = Type::Primitive(self.pick(&["f32", "f64"]));
        let (start, extra) = (self.expression(&ty, 0), self.fill("$small_usize", &ty, 0));
        let [total, turn] = ["total", "turn"].map(|prefix| self.fresh(prefix));
        let operator = self.pick(&["+=", "-=", "*=", "/="]);
        let step = format!("{total} {operator} 0.9 + {turn} as {ty} * 0.007;");
        let code =
            format!("let mut {total} = {start};\nfor {turn} in 0..30 + {extra} {{ {step} }}\n");
        self.variables.push(Variable { name: total, ty, mutable: true, is_read: false });
        code
    }

    fn counted_loop(&mut self, depth: u8) -> String {
        let ty = self.int();
        let turns = self.fill("$small_T", &ty, 0);
        let counter = self.declare(&ty, false);
        let head = match self.rng.u8(..3) {
            0 => format!("while {counter} > 0 && {} {{\n", self.condition_without_jumps()),
            1 => format!("while let 1.. = {counter} {{\n"),
            _ => format!("loop {{\nif {counter} == 0 {{ break; }}\n"),
        };
        self.labelled(true, None, |this, label| {
            let body = this.block(depth);
            format!("let mut {counter} = {turns};\n{label}: {head}{counter} -= 1;{}\n", &body[1..])
        })
    }

    fn condition_without_jumps(&mut self) -> String {
        self.scoped(|this| {
            this.rights.targets.clear();
            this.condition()
        })
    }

    /// Statements in the middle of an expression, which pin the order of evaluation.
    pub(super) fn block_expression(&mut self, ty: &Type, depth: u8) -> String {
        let is_loop = self.one_in(3);
        let turns = self.fresh("turns");
        self.labelled(is_loop, Some(ty), |this, label| {
            let last = this.expression(ty, 0);
            let (condition, early) = (this.condition_without_jumps(), this.expression(ty, depth));
            let body =
                format!("{}if {condition} {{ break {label} {early}; }}\n", this.statement(1));
            match is_loop {
                true => format!(
                    "({{\nlet mut {turns} = 0;\n{label}: loop {{\n{turns} += 1;\n\
                    if {turns} > 3 {{ break {}; }}\n{body}}}\n}})",
                    last
                ),
                false => format!("({label}: {{\n{body}{}\n}})", this.expression(ty, depth)),
            }
        })
    }

    /// Calls a new `#[device]` function.
    pub(super) fn call(&mut self, result: &Type, depth: u8) -> String {
        let (name, types) = (self.fresh("helper"), [self.palette[0].clone(), self.any_type()]);
        let changed = self.assignable();
        let function = self.isolated(|this| {
            (this.rights.assigns, this.rights.returns) = (true, Some(Some(result.clone())));
            let mut parameters: Vec<_> =
                types.iter().map(|ty| format!("mut {}: {ty}", this.declare(ty, true))).collect();
            if let Some(ty) = &changed {
                parameters.push(format!("changed: &mut {ty}"));
                let name = "(*changed)".to_owned();
                this.variables.push(Variable {
                    name,
                    ty: ty.clone(),
                    mutable: true,
                    is_read: true,
                });
            }
            this.fuel += 3;
            let mut body = String::new();
            if this.can_try() {
                let ty = this.number();
                let value = this.fill("$option_T?", &ty, 1);
                body += &format!("let {} = {value};\n", this.declare(&ty, false));
            }
            body += &(this.statement(2) + &this.expression(result, 2));
            format!("#[device]\nfn {name}({}) -> {result} {{\n{body}\n}}\n", parameters.join(", "))
        });
        self.items += &function;
        let mut arguments: Vec<_> =
            types.iter().map(|ty| self.expression(ty, depth.min(1))).collect();
        arguments.extend(changed.map(|ty| format!("&mut {}", self.target(&ty))));
        format!("{name}({})", arguments.join(", "))
    }
}
