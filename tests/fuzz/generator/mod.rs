//! Writes a random kernel, as Rust source, from a seed.
//!
//! Every kernel compiles, ends, and has no race, and Rust fixes each bit of its results. One in
//! eight is reckless: it drops some guards, so it may panic.

mod expressions;
mod forms;
mod groups;
mod memory;
mod patterns;
mod references;
mod statements;
mod types;

use fastrand::Rng;

use memory::Bindings;
use types::{BOOL, Shape, Type, USIZE};

struct Variable {
    /// An expression for it, such as `v3` or `(*v3)`.
    name: String,
    ty: Type,
    mutable: bool,
    /// Whether its latest value has gone into anything.
    is_read: bool,
}

/// Where a `break` can go.
#[derive(Clone)]
struct Target {
    label: String,
    is_loop: bool,
    value: Option<Type>,
}

/// What the code at some point may do.
#[derive(Clone, Default)]
struct Rights {
    targets: Vec<Target>,
    /// Kernels return `Some(None)`.
    returns: Option<Option<Type>>,
    /// False where the borrow checker may object.
    assigns: bool,
    /// False in a `#[device]` function, which has only its parameters.
    captures: bool,
}

struct Generator {
    rng: Rng,
    /// The few numbers that a kernel favours, so that its values meet.
    palette: Vec<Type>,
    variables: Vec<Variable>,
    rights: Rights,
    bindings: Bindings,
    /// The kernel's own functions and constants.
    items: String,
    names: usize,
    /// The last place that was named. Naming it again at once gives a dull `a < a`.
    last_place: String,
    /// How many more operations and statements may be written.
    fuel: i32,
    is_reckless: bool,
}

/// The items of a module whose `submit` is a `Case`.
pub fn source(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let palette = vec![Type::random_int(&mut rng), Type::random_number(&mut rng)];
    let mut generator = Generator {
        palette,
        variables: Vec::new(),
        rights: Rights { assigns: true, captures: true, ..Rights::default() },
        bindings: Bindings::new(&mut rng),
        items: String::new(),
        names: 0,
        last_place: String::new(),
        fuel: rng.i32(6..18),
        is_reckless: rng.u8(..8) == 0,
        rng,
    };
    let (range, kernel) =
        if generator.one_in(3) { generator.group_kernel() } else { generator.plain_kernel() };
    let Generator { items, bindings, .. } = generator;
    indent(&format!(
        "use syclone_fuzz::library::*;\n{items}\
        pub fn submit(cgh: &Handler<'_>, rig: &Rig) {{\n{bindings}\
        cgh.parallel_for({range}, kernel!({kernel}));\n}}\n"
    ))
}

fn indent(source: &str) -> String {
    let mut depth = 1;
    let lines = source.lines().map(|line| {
        let level = depth - usize::from(line.starts_with('}'));
        depth = depth + line.matches('{').count() - line.matches('}').count();
        format!("{}{line}\n", "    ".repeat(level))
    });
    lines.collect()
}

impl Generator {
    fn plain_kernel(&mut self) -> (String, String) {
        let (range, start) = match self.rng.u8(..4) {
            0 => {
                let [rows, columns] = [self.rng.usize(1..5), self.rng.usize(1..38)];
                self.bindings.set_items(rows * columns);
                self.declare_ids(&["row", "column"]);
                let start = format!("|[row, column]| {{\nlet id = row * {columns} + column;\n");
                (format!("[{rows}, {columns}]"), start)
            }
            1 if self.one_in(2) => {
                let [z, y, x] = [self.rng.usize(1..4), self.rng.usize(1..4), self.rng.usize(1..20)];
                self.bindings.set_items(z * y * x);
                self.declare_ids(&["z", "y", "x"]);
                let start = format!("|[z, y, x]| {{\nlet id = (z * {y} + y) * {x} + x;\n");
                (format!("[{z}, {y}, {x}]"), start)
            }
            _ => {
                let items = self.rng.usize(1..140);
                self.bindings.set_items(items);
                (items.to_string(), "|id| {\n".to_owned())
            }
        };
        self.declare_ids(&["id"]);
        self.rights.returns = Some(None);
        let mut body = self.first_variables();
        while self.fuel > 0 {
            body += &self.statement(3);
        }
        (range, format!("{start}{body}{}}}", self.end_scope(0)))
    }

    /// A variable of each favoured type, with a value that differs between work-items.
    fn first_variables(&mut self) -> String {
        let mut code = String::new();
        for ty in self.palette.clone() {
            let value = format!("{}[id]", self.bindings.input(&ty));
            code += &format!("let mut {} = {value};\n", self.declare(&ty, true));
        }
        code
    }

    fn one_in(&mut self, odds: u8) -> bool {
        self.rng.u8(..odds) == 0
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    /// Whether to leave out what keeps an operation from panicking.
    fn dares(&mut self) -> bool {
        self.is_reckless && self.one_in(2)
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn declare(&mut self, ty: &Type, mutable: bool) -> String {
        let name = self.fresh("v");
        self.variables.push(Variable {
            name: name.clone(),
            ty: ty.clone(),
            mutable,
            is_read: false,
        });
        name
    }

    fn declare_ids(&mut self, names: &[&str]) {
        for name in names.iter().map(ToString::to_string) {
            self.variables.push(Variable { name, ty: USIZE, mutable: false, is_read: true });
        }
    }

    /// Runs `write`, and then forgets the variables that it declared and the rights that it changed.
    fn scoped<R>(&mut self, write: impl FnOnce(&mut Self) -> R) -> R {
        let (count, rights) = (self.variables.len(), self.rights.clone());
        let result = write(self);
        self.variables.truncate(count);
        self.rights = rights;
        result
    }

    /// Forbids assignments and jumps, up to the end of the scope.
    fn freeze(&mut self) {
        self.rights = Rights { captures: self.rights.captures, ..Rights::default() };
    }

    fn number(&mut self) -> Type {
        match self.rng.usize(..9) {
            8 => Type::random_number(&mut self.rng),
            at => self.palette[at % self.palette.len()].clone(),
        }
    }

    fn int(&mut self) -> Type {
        Some(self.number()).filter(Type::is_int).unwrap_or_else(|| self.palette[0].clone())
    }

    fn wide(&mut self) -> Type {
        Type::Primitive(self.pick(&["u128", "i128"]))
    }

    /// Any type, and often that of a variable.
    fn any_type(&mut self) -> Type {
        let compounds = self.variables.iter().map(|variable| variable.ty.clone());
        let compounds: Vec<_> = compounds.filter(|ty| !ty.is_number()).collect();
        if !compounds.is_empty() && self.one_in(2) {
            return self.pick(&compounds);
        }
        self.new_type(2)
    }

    fn new_type(&mut self, depth: u8) -> Type {
        match self.rng.u8(..if depth == 2 { 24 } else { 100 }) {
            0 => self.wide(),
            1 => Type::Level,
            2 | 3 => BOOL,
            _ if depth == 0 => self.number(),
            4..7 => self.new_type(depth - 1).option(),
            7..10 => self.new_type(depth - 1).array(self.rng.usize(2..6)),
            10..15 => {
                let shapes = [Shape::Tuple, Shape::Pair, Shape::Choice, Shape::Result];
                Type::two(self.pick(&shapes), &self.new_type(depth - 1), &self.new_type(0))
            }
            _ => self.number(),
        }
    }
}
