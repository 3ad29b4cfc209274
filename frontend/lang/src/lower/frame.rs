//! One inlined call: its code, its variables, and where it can jump.

use std::any::TypeId;
use std::rc::Rc;

use syclone_ir::Label;
use syclone_syntax::{self as syntax, FactId, Function, LocalId, TargetId};

use super::holder::Holder;
use super::place::{Contents, Place};
use super::value::Value;
use super::{Flow, Lowering, MAX_CALLS, MAX_EMPTY_CALLS, MAX_STATEMENTS, Stop, pattern, reached};
use crate::data::Form;
use crate::describe::{Description, Fact};

/// A decoded [`Description`].
pub(super) struct Source {
    pub function: Function,
    pub facts: Vec<Fact>,
    pub parameters: Vec<Form>,
    pub result: Option<Form>,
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
        let Description { facts, parameters, result, identity, is_hidden, stands_in, .. } =
            description;
        Rc::new(Self { function, facts, parameters, result, identity, is_hidden, stands_in })
    }
}

#[derive(Clone, Default)]
pub(super) enum Variable {
    /// Out of scope.
    #[default]
    Unset,
    Value(Value),
    /// Plain data that can change.
    Place(Place),
    Holder(Holder),
}

/// A kernel, with its captures bound.
pub(super) struct KernelValue {
    pub source: Rc<Source>,
    pub path: &'static str,
    pub built_in: Option<crate::data::Reduction>,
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
    pub join: Holder,
}

pub(super) struct Frame {
    pub environment: Environment,
    pub exits: Vec<Exit>,
    /// The form of a helper's result.
    pub result: Option<Form>,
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

    pub(super) fn form(&self, id: FactId) -> Flow<Form> {
        match self.fact(id) {
            Fact::Form(form) => Ok(form),
            _ => self.unsupported("this type"),
        }
    }

    /// The form of a variable, unless it is a number, a closure or a capture.
    pub(super) fn form_of(&self, local: LocalId) -> Flow<Option<Form>> {
        self.frame.environment.source.function.locals[local as usize]
            .form
            .map(|id| self.form(id))
            .transpose()
    }

    /// A place for a variable that can change, if it will only ever hold plain data like `value`.
    pub(super) fn plain_storage(&mut self, local: LocalId, value: &Value) -> Flow<Option<Place>> {
        let has_references = self.form_of(local)?.is_some_and(Form::shows_references);
        let ty = value.data_type().filter(|ty| !has_references && !ty.has_references());
        ty.map(|ty| self.variable_storage(local, ty).map(|place| place.holding(Contents::Data)))
            .transpose()
    }

    pub(super) fn bind(&mut self, local: LocalId, value: Value) -> Flow<()> {
        let form = self.form_of(local)?;
        let value = match (value, form) {
            (Value::Absent, _) => return Err(Stop::Diverged),
            (value, Some(form)) => self.coerce(value, form)?,
            (value, None) => self.by_value(value)?,
        };
        let is_mutable = self.frame.environment.source.function.locals[local as usize].mutable;
        let variable = match value.data_type() {
            _ if is_mutable => match self.plain_storage(local, &value)? {
                Some(place) => self.store(&place, &value).map(|()| Variable::Place(place))?,
                None => Variable::Holder(self.hold(form, &value)?),
            },
            // An array needs an address if it is to be indexed at run time.
            Some(ty)
                if ty.has_array()
                    && !ty.has_references()
                    && matches!(value, Value::Compound(..)) =>
            {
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
        let (mut direct, join) = (None, Holder::default());
        self.scope(&mut |this, label| {
            this.frame.exits.push(Exit { id, label, next: None, join: join.clone() });
            let value = reached(inside(this))?;
            this.frame.exits.pop();
            let value = value.ok_or(Stop::Diverged)?;
            if this.ir.is_targeted(label) {
                return this.arrive(&join, &value);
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
        let value = match self.frame.result.filter(|_| id.is_none()) {
            Some(form) => self.coerce(value.clone(), form)?,
            None => value.clone(),
        };
        self.arrive(&self.frame.exits[at].join.clone(), &value)?;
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
        let form = source.result.filter(|_| std::ptr::eq(code, &source.function.code));
        let outer = std::mem::replace(
            &mut self.frame,
            Frame { environment, exits: Vec::new(), result: form },
        );
        self.calls.push((code, Rc::clone(&source)));
        let result = self.with_exit(None, &mut |this| {
            for (local, value) in source.function.captures.iter().zip(captures) {
                this.bind(*local, value.clone())?;
            }
            for (pattern, argument) in code.parameters.iter().zip(arguments.clone()) {
                this.ir.debug.expect_parameter(pattern);
                pattern::destructure(this, pattern, argument)?;
            }
            let value = this.storing_slices(|this| this.expr(&code.body))?;
            match form {
                Some(form) => this.coerce(value, form),
                None => Ok(value),
            }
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
