//! What a kernel captures, and how it reads and writes memory without a race.

use std::fmt;

use fastrand::Rng;

use super::Generator;
use super::patterns::two_parts;
use super::types::{Shape, Type, USIZE};

/// The length of every input. It is more than twice the work-items of any kernel.
const INPUT_LEN: usize = 601;

/// How many elements of each output belong to one work-item.
const SLOTS: usize = 4;

pub const OPERATORS: [&str; 7] = ["Sum", "Product", "Min", "Max", "BitAnd", "BitOr", "BitXor"];
pub const ATOMIC_UPDATES: [&str; 7] = ["add", "sub", "min", "max", "and", "or", "xor"];
pub const ATOMIC_TYPES: [&str; 5] = ["u32", "i32", "u64", "i64", "usize"];

/// The `let` statements that come before a kernel.
pub struct Bindings {
    entries: Vec<(String, String)>,
    items: usize,
    /// Whether a work-item's slots are next to each other, or to those of the next item.
    is_interleaved: bool,
    stores: usize,
}

impl Bindings {
    pub fn new(rng: &mut Rng) -> Self {
        Self { entries: Vec::new(), items: 0, is_interleaved: rng.u8(..3) == 0, stores: 0 }
    }

    pub fn set_items(&mut self, items: usize) {
        self.items = items;
    }

    /// The name of `value`, which is bound once for each prefix.
    pub fn bind(&mut self, prefix: &str, value: String) -> String {
        let is_same =
            |(name, known): &&(String, String)| name.starts_with(prefix) && *known == value;
        if let Some((name, _)) = self.entries.iter().find(is_same) {
            return name.clone();
        }
        let name = format!("{prefix}{}", self.entries.len());
        self.entries.push((name.clone(), value));
        name
    }

    pub fn input(&mut self, ty: &Type) -> String {
        self.bind("input", format!("rig.input::<{ty}>(cgh, {INPUT_LEN})"))
    }

    /// An element that only this work-item touches.
    fn slot(&mut self, ty: &Type) -> String {
        let output =
            self.bind("output", format!("rig.output::<{ty}>(cgh, {})", SLOTS * self.items));
        self.stores += 1;
        match (self.is_interleaved, self.stores % SLOTS) {
            (true, slot) => format!("{output}[id * {SLOTS} + {slot}]"),
            (false, slot) => format!("{output}[id + {}]", slot * self.items),
        }
    }
}

impl fmt::Display for Bindings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.entries.iter().try_for_each(|(name, value)| writeln!(f, "let {name} = {value};"))
    }
}

impl Generator {
    /// A captured value, which the compiler does not know.
    pub(super) fn parameter(&mut self, value: &str) -> String {
        self.bindings.bind("parameter", value.to_owned())
    }

    pub(super) fn load(&mut self, ty: &Type) -> String {
        if self.one_in(8) {
            let grid = self.bindings.bind("grid", format!("rig.grid::<{ty}>(cgh, [5, 41])"));
            return format!("{grid}[[{}, {}]]", self.index(5), self.index(41));
        }
        let (input, last) = (self.bindings.input(ty), self.bindings.items - 1);
        let form = match self.rng.u8(..14) {
            _ if self.dares() => {
                format!("{input}[id + {}]", INPUT_LEN - last - self.rng.usize(..2))
            }
            0 => format!("{input}[id + {}]", self.rng.u8(1..40)),
            1 => format!("{input}[2 * id + 1]"),
            2 => format!("{input}[{last} - id]"),
            3 => format!("{input}[id / {}]", self.rng.u8(2..9)),
            4 => format!("{input}[id.saturating_sub({})]", self.rng.u8(1..4)),
            5 => format!("{input}[{}]", self.rng.usize(..INPUT_LEN)),
            6 => format!("{input}[id + $small_usize]"),
            7 => format!("{input}[$I as u8 as usize]"),
            8 => format!("{input}[(id as u8 + 200) as usize]"),
            9 => format!("{input}[(id as i32 - $small_i32).max(0) as usize]"),
            10 => format!("(if id > 2 {{ {input}[id - 3] }} else {{ {input}[0] }})"),
            11 => format!("fetch({input}, $I as usize)"),
            _ => format!("{input}[$I as usize % {input}.len()]"),
        };
        self.fill(&form, ty, 0)
    }

    /// Stores each variable from `first` on whose value would otherwise be lost.
    pub(super) fn end_scope(&mut self, first: usize) -> String {
        let mut code = String::new();
        for at in (first..self.variables.len()).filter(|_| self.rights.captures).collect::<Vec<_>>()
        {
            let variable = &self.variables[at];
            if !variable.is_read || (first == 0 && variable.mutable) {
                code += &(self.store(&variable.name.clone(), &variable.ty.clone()) + "\n");
            }
        }
        code
    }

    /// Mixes every part of `value` into the work-item's slots.
    fn store(&mut self, value: &str, ty: &Type) -> String {
        let [first, second] = ["part", "part"].map(|prefix| self.fresh(prefix));
        let parts = ty.parts();
        match ty {
            _ if ty.is_int() => format!("{} += {value};", self.bindings.slot(ty)),
            _ if ty.is_element() => format!("{} = {value};", self.bindings.slot(ty)),
            Type::Level => self.store(&format!("{value} as usize"), &USIZE),
            Type::Primitive(_) => {
                self.store(&format!("({value} + ({value} >> 64) * 3) as usize"), &USIZE)
            }
            Type::Array(part, _) => {
                format!("for {first} in {value} {{ {} }}", self.store(&first, part))
            }
            Type::Option(part) => {
                format!("if let Some({first}) = {value} {{ {} }}", self.store(&first, part))
            }
            Type::Two(shape, _) => {
                let stores = [self.store(&first, &parts[0]), self.store(&second, &parts[1])];
                let ([one, other], both) = (stores, two_parts(*shape, &first, &second));
                match shape {
                    Shape::Tuple | Shape::Pair => format!("let {both} = {value}; {one} {other}"),
                    Shape::Result => format!(
                        "match {value} {{ Ok({first}) => {{ {one} }} Err({second}) => {{ {other} }} }}"
                    ),
                    Shape::Choice => format!(
                        "match {value} {{ Choice::One({first}) => {{ {one} }} {both} => {{ {one} {other} }} _ => {{}} }}"
                    ),
                }
            }
        }
    }

    /// A statement that changes global memory.
    pub(super) fn shared_update(&mut self) -> String {
        self.scoped(|this| {
            this.freeze();
            let (ty, atomic) = (this.int(), Type::Primitive(this.pick(&ATOMIC_TYPES)));
            match this.rng.u8(..7) {
                // Each of these memories sees one operation, so the order does not matter.
                0 => {
                    let operator = this.pick(&OPERATORS);
                    let reducer = format!("rig.total::<{ty}>().reduce_into(cgh, ops::{operator})");
                    let reducer = this.bindings.bind("reducer", reducer);
                    format!("{reducer}.combine({});\n", this.expression(&ty, 2))
                }
                1 => {
                    let update = this.pick(&ATOMIC_UPDATES);
                    let bins =
                        this.bindings.bind(update, format!("rig.atomic::<{atomic}>(cgh, 7)"));
                    let (index, value) = (this.index(7), this.expression(&atomic, 1));
                    format!("{bins}[{index}].fetch_{update}({value}, Relaxed);\n")
                }
                2 => this.own_atomic(&atomic),
                3 => {
                    let (flag, value) = (this.condition(), this.expression(&ty, 1));
                    let slot = this.bindings.slot(&ty);
                    format!("exchange_if({flag}, &mut {slot}, &mut {{ {value} }});\n")
                }
                4 => {
                    let items = this.bindings.items;
                    let rows = format!("rig.output::<{ty}>(cgh, {})", 3 * items + 3);
                    let (rows, column) = (this.bindings.bind("scattered", rows), this.index(3));
                    let update = this.update(&ty, 1);
                    format!("{rows}[({items} - id) * 3 + ({column}) % 3] {update};\n")
                }
                _ => {
                    let ty = this.number();
                    format!("{} {};\n", this.bindings.slot(&ty), this.update(&ty, 2))
                }
            }
        })
    }

    /// An atomic operation on the work-item's own element, whose result is therefore fixed.
    fn own_atomic(&mut self, ty: &Type) -> String {
        let cells = format!("rig.atomic::<{ty}>(cgh, {})", self.bindings.items);
        let cell = format!("{}[id]", self.bindings.bind("cells", cells));
        let form = match self.rng.u8(..4) {
            0 => format!("{cell}.swap($T, AcqRel)"),
            1 => format!("{cell}.compare_exchange($small_T, $T, SeqCst, Relaxed).unwrap_or(5)"),
            _ => format!("{cell}.fetch_{}($T, Relaxed)", self.pick(&ATOMIC_UPDATES)),
        };
        let value = self.fill(&form, ty, 1);
        self.store(&value, ty) + "\n"
    }
}
