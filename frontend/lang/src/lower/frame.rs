//! One inlined call: its code, its variables, and where it can jump.

use std::any::TypeId;
use std::rc::Rc;

use syclone_ir::Label;
use syclone_syntax::{self as syntax, FactId, Function, LocalId, TargetId};

use super::choice::Join;
use super::place::{Contents, Place};
use super::slice::Cursor;
use super::value::Value;
use super::{Flow, Lowering, MAX_CALLS, MAX_EMPTY_CALLS, MAX_STATEMENTS, Stop, pattern, reached};
use crate::data::Type;
use crate::describe::{Description, Fact};

/// A decoded [`Description`].
pub(super) struct Source {
    pub function: Function,
    pub facts: Vec<Fact>,
    pub parameters: &'static str,
    pub identity: Option<TypeId>,
    pub is_hidden: bool,
    pub stands_in: bool,
}

impl Source {
    /// What profiles and logs call the kernel with this code. One function may hold many with no `name`.
    pub(super) fn label(&self, title: &str, name: Option<&str>) -> String {
        let at = self.function.code.at;
        let file = self.function.files[at.file as usize].rsplit(['/', '\\']).next().unwrap_or("");
        name.map_or_else(|| format!("{title} at {file}:{}", at.line), str::to_owned)
    }

    pub(super) fn decode(description: Description) -> Rc<Self> {
        let function = description.function();
        let Description { facts, parameters, identity, is_hidden, stands_in, .. } = description;
        Rc::new(Self { function, facts, parameters, identity, is_hidden, stands_in })
    }
}

#[derive(Clone, Default)]
pub(super) enum Variable {
    /// Out of scope, or declared and not yet assigned.
    #[default]
    Unset,
    Value(Value),
    Place(Place),
    Cursor(Cursor),
}

/// A kernel, with its captures bound.
pub(super) struct KernelValue {
    pub source: Rc<Source>,
    pub path: &'static str,
    pub is_library: bool,
    pub captures: Vec<Value>,
}

#[derive(Clone)]
pub(super) struct Environment {
    pub source: Rc<Source>,
    pub variables: Vec<Variable>,
    /// Whether this is our own library, whose failures and lines belong to its caller.
    pub is_library: bool,
}

impl Environment {
    pub(super) fn new(source: Rc<Source>, is_library: bool) -> Self {
        let is_library = is_library || source.stands_in;
        Self { variables: vec![Variable::Unset; source.function.locals.len()], source, is_library }
    }
}

/// What `break` or `return` leaves.
pub(super) struct Exit {
    /// `None` for the function itself.
    pub id: Option<TargetId>,
    pub label: Label,
    /// The scope of one iteration.
    pub next: Option<Label>,
    pub join: Join,
}

pub(super) struct Frame {
    pub environment: Environment,
    pub exits: Vec<Exit>,
}

impl Lowering {
    pub(super) fn fact(&self, id: FactId) -> Fact {
        self.frame.environment.source.facts[id as usize].clone()
    }

    pub(super) fn variable(&mut self, local: LocalId) -> &mut Variable {
        &mut self.frame.environment.variables[local as usize]
    }

    /// Attributes what follows to that position of the current function.
    pub(super) fn at(&mut self, position: syntax::Position) {
        let Environment { source, is_library, .. } = &self.frame.environment;
        if !is_library {
            self.site = (Rc::clone(source), position);
            self.ir.debug.move_to(position);
        }
    }

    pub(super) fn check_size(&self) -> Flow<()> {
        if self.ir.statements > MAX_STATEMENTS {
            return self.refuse(format_args!(
                "with its helpers inlined, the kernel has more than {MAX_STATEMENTS} operations: split it, or use loops"
            ));
        }
        Ok(())
    }

    /// Refuses to make a value mutable if it has a state but no storage.
    pub(super) fn check_mutable(&self, value: &Value) -> Flow<()> {
        match value {
            // It is only a recipe, so `any` or a `break` would not leave it where Rust does.
            Value::Iter(_) => self.refuse(
                "an iterator cannot be `mut` or borrowed as `&mut`: use it up in the expression that makes it",
            ),
            Value::Tuple(parts) if value.data_type().is_none() => {
                if parts.iter().any(|part| part.data_type().is_some()) {
                    return self.refuse(
                        "a tuple of data and a `&mut`, a memory or a closure cannot be `mut` or borrowed as \
                         `&mut`: take it apart into variables",
                    );
                }
                parts.iter().try_for_each(|part| self.check_mutable(part))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn is_mutable(&self, local: LocalId) -> bool {
        self.frame.environment.source.function.locals[local as usize].mutable
    }

    /// Whether the type that a fact names has a reference in it.
    pub(super) fn has_reference(&self, type_name: FactId) -> bool {
        matches!(self.fact(type_name), Fact::Text(name) if name.contains('&'))
    }

    pub(super) fn mutable_storage(&mut self, local: LocalId, ty: Type) -> Flow<Place> {
        let contents = match self.frame.environment.source.function.locals[local as usize].type_name
        {
            Some(name) if self.has_reference(name) => Contents::References,
            Some(_) => Contents::Data,
            None => Contents::Unknown,
        };
        self.variable_storage(local, ty).map(|place| place.holding(contents))
    }

    /// Whether a `mut` variable holds slices whose lengths may differ. One that only ever holds whole arrays
    /// keeps a copy instead, and so can be given any of them.
    fn is_cut_later(&self, local: LocalId, value: &Value) -> bool {
        let is_slice = self.frame.environment.source.function.locals[local as usize].is_slice;
        matches!(value, Value::Slice(_))
            || is_slice.is_some_and(|fact| matches!(self.fact(fact), Fact::IsSlice(true)))
    }

    pub(super) fn bind(&mut self, local: LocalId, value: Value) -> Flow<()> {
        let is_mutable = self.is_mutable(local);
        if is_mutable {
            if self.is_cut_later(local, &value) {
                let slice = self.slice_of(&value)?;
                let cursor = self.cursor(&slice)?;
                *self.variable(local) = cursor.map_or(Variable::Value(value), Variable::Cursor);
                return Ok(());
            }
            self.check_mutable(&value)?;
        }
        let variable = match value.data_type() {
            Some(ty) if is_mutable => {
                let place = self.mutable_storage(local, ty)?;
                self.store(&place, &value)?;
                Variable::Place(place)
            }
            // An array needs an address if it is to be indexed at run time.
            Some(ty) if ty.has_array() && matches!(value, Value::Compound(..)) => {
                let place = self.variable_storage(local, ty)?;
                self.store(&place, &value)?;
                Variable::Value(Value::Shared(place))
            }
            _ => {
                self.show_to_debuggers(local, &value)?;
                Variable::Value(value)
            }
        };
        *self.variable(local) = variable;
        Ok(())
    }

    /// Runs `inside` where a jump to `id` can give the value instead.
    pub(super) fn with_exit(
        &mut self,
        id: Option<TargetId>,
        inside: &mut dyn FnMut(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        let (mut direct, mut join) = (None, Join::default());
        self.scope(&mut |this, label| {
            this.frame.exits.push(Exit { id, label, next: None, join: Join::default() });
            let value = reached(inside(this))?;
            join = this.frame.exits.pop().expect("it was pushed above").join;
            let value = value.ok_or(Stop::Diverged)?;
            if this.ir.is_targeted(label) {
                return this.arrive(&mut join, &value);
            }
            direct = Some(value);
            Ok(())
        })?;
        direct.map_or_else(|| self.joined(&join), Ok)
    }

    /// `break` or `return`.
    pub(super) fn leave<T>(&mut self, id: Option<TargetId>, value: &Value) -> Flow<T> {
        let at =
            self.frame.exits.iter().rposition(|exit| exit.id == id).expect("the macro resolved it");
        let mut join = std::mem::take(&mut self.frame.exits[at].join);
        self.arrive(&mut join, value)?;
        self.frame.exits[at].join = join;
        self.jump(self.frame.exits[at].label)
    }

    /// Inlines `code`. `path` names it for debuggers, and `captures` are those of a kernel.
    pub(super) fn inline(
        &mut self,
        environment: Environment,
        code: &syntax::Closure,
        path: &str,
        captures: &[Value],
        arguments: Vec<Value>,
    ) -> Flow<Value> {
        let source = Rc::clone(&environment.source);
        if self.calls.len() == MAX_CALLS {
            return self.refuse_depth();
        }
        if self.empty_calls > MAX_EMPTY_CALLS {
            return self.refuse(format_args!(
                "with its helpers inlined, the kernel has more than {MAX_EMPTY_CALLS} calls that do nothing: remove them"
            ));
        }
        let (outer_debug, statements) = (self.ir.debug.save(), self.ir.statements);
        if !environment.is_library {
            self.ir.debug.enter_function(&source, code.at, path);
        }
        let outer_site = self.site.clone();
        let outer = std::mem::replace(&mut self.frame, Frame { environment, exits: Vec::new() });
        self.calls.push((code, Rc::clone(&source)));
        let result = self.with_exit(None, &mut |this| {
            for (local, value) in source.function.captures.iter().zip(captures) {
                this.bind(*local, value.clone())?;
            }
            for (pattern, argument) in code.parameters.iter().zip(arguments.clone()) {
                this.ir.debug.expect_parameter(pattern);
                pattern::destructure(this, pattern, argument)?;
            }
            this.storing_slices(|this| this.expr(&code.body))
        });
        self.calls.pop();
        self.empty_calls += usize::from(self.ir.statements == statements);
        (self.frame, self.site) = (outer, outer_site);
        self.ir.debug.restore(outer_debug);
        result
    }

    fn refuse_depth<T>(&self) -> Flow<T> {
        let times = |code| self.calls.iter().filter(|(other, _)| *other == code).count();
        if let Some((_, source)) = self.calls.iter().find(|(code, _)| times(*code) > 2) {
            let name = &source.function.name;
            return self.refuse(format_args!(
                "`{name}` is recursive, which kernels cannot be: use a loop"
            ));
        }
        self.refuse(format_args!("calls nest more than {MAX_CALLS} deep here"))
    }
}
