//! Blocks, branches and loops.

use syclone_ir::{Instruction, Label, Op};
use syclone_syntax::{Arm, Expr, ExprKind as Kind, FactId, Pattern, Statement, TargetId};

use super::choice::Join;
use super::frame::{Exit, Variable};
use super::pattern::{binds, has_overlap};
use super::value::{Scalar, Value, pointee_type};
use super::{Flow, Lowering, Stop, reached};
use crate::data::Primitive;

/// A longer chain of arms is a list of exits, so that its length is no depth.
const MAX_NESTED_ARMS: usize = 6;

fn has_let(condition: &Expr) -> bool {
    match &*condition.kind {
        Kind::Let { .. } => true,
        Kind::And { left, right } => has_let(left) || has_let(right),
        _ => false,
    }
}

/// An `if` with its `else if`s, and the last `else`.
fn chain(mut expr: &Expr) -> (Vec<(&Expr, &Expr)>, Option<&Expr>) {
    let mut links = Vec::new();
    while let Kind::If { condition, then, otherwise } = &*expr.kind {
        links.push((condition, then));
        match otherwise {
            Some(next) => expr = next,
            None => return (links, None),
        }
    }
    (links, Some(expr))
}

impl Lowering {
    /// Everything that [`Self::expr`] leaves.
    pub(super) fn control(&mut self, expr: &Expr) -> Flow<Value> {
        match &*expr.kind {
            Kind::And { left, right } => self.short_circuit(left, right, true).map(Value::Scalar),
            Kind::Or { left, right } => self.short_circuit(left, right, false).map(Value::Scalar),
            Kind::Block { label: None, statements, tail } => {
                self.statements(statements, tail.as_ref())
            }
            Kind::Block { label, statements, tail } => {
                self.with_exit(*label, &mut |this| this.statements(statements, tail.as_ref()))
            }
            Kind::If { .. } => self.if_chain(expr),
            Kind::Match { value, arms } => self.selection(value, arms),
            Kind::Loop { label, condition, body } => {
                self.repetition(*label, condition.as_ref(), body)
            }
            Kind::For { label: id, pattern, items, body } => {
                let items = self.expr(items)?;
                let items = self.iterator(items)?;
                self.scope(&mut |this, label| {
                    this.each(&items, &mut |this, item| {
                        this.iteration(*id, label, &mut Join::default(), &mut |this| {
                            this.debug.enter_block(expr.at);
                            this.destructure(pattern, item.clone())?;
                            this.expr(body).map(drop)
                        })
                    })
                })?;
                Ok(Value::UNIT)
            }
            Kind::Break { label, value } => self.exit(expr, Some(*label), value.as_ref()),
            Kind::Return { value } => self.exit(expr, None, value.as_ref()),
            Kind::Continue { label } => {
                let exit = self.frame.exits.iter().rfind(|exit| exit.id == Some(*label));
                self.jump(exit.and_then(|exit| exit.next).expect("rustc saw that it names a loop"))
            }
            Kind::Try { operand, result } => self.attempt(operand, *result),
            _ => self.unsupported("this expression"),
        }
    }

    fn exit(&mut self, expr: &Expr, id: Option<TargetId>, value: Option<&Expr>) -> Flow<Value> {
        let value = value.map_or(Ok(Value::UNIT), |value| self.expr(value))?;
        self.at(expr.at);
        self.leave(id, &value)
    }

    /// Runs `inside`, and then closes the lexical scopes that it opened.
    fn lexical<T>(&mut self, inside: &mut dyn FnMut(&mut Self) -> Flow<T>) -> Flow<T> {
        let outer = self.debug.save();
        let result = inside(self);
        self.debug.restore(outer);
        result
    }

    fn statements(&mut self, statements: &[Statement], tail: Option<&Expr>) -> Flow<Value> {
        self.lexical(&mut |this| {
            for statement in statements {
                match statement {
                    Statement::Expr { expr } => this.expr(expr).map(drop)?,
                    Statement::Let { at, pattern, value: None, .. } => {
                        this.debug.enter_block(*at);
                        super::pattern::each_local(pattern, &mut |local| {
                            *this.variable(local) = Variable::Unset
                        });
                    }
                    Statement::Let { at, pattern, value: Some(value), otherwise } => {
                        let value = this.expr(value)?;
                        this.at(*at);
                        let matched = this.test(pattern, value)?;
                        if let (true, Some(otherwise)) = (matched.is_impossible, otherwise) {
                            return this.expr(otherwise);
                        }
                        if let (Some(holds), Some(otherwise)) = (matched.condition, otherwise) {
                            let fails = this.not(holds);
                            this.when(fails, &mut |this| this.expr(otherwise).map(drop))?;
                        }
                        this.debug.enter_block(*at);
                        this.bind_all(matched)?;
                    }
                }
            }
            tail.map_or(Ok(Value::UNIT), |tail| this.expr(tail))
        })
    }

    /// `left && right` if `continues_on` is true, and otherwise `left || right`.
    fn short_circuit(&mut self, left: &Expr, right: &Expr, continues_on: bool) -> Flow<Scalar> {
        let left = self.scalar_expr(left)?;
        self.lazily(left, continues_on, &mut |this| this.scalar_expr(right))
    }

    pub(super) fn lazily(
        &mut self,
        left: Scalar,
        continues_on: bool,
        right: &mut dyn FnMut(&mut Self) -> Flow<Scalar>,
    ) -> Flow<Scalar> {
        let (mut block, right) = self.nested(right)?;
        let is_harmless = |statement: &syclone_ir::Statement| match statement.instruction {
            Instruction::Let(_, op) => op.is_speculatable() || matches!(op, Op::Get(_)),
            _ => false,
        };
        if let Some(right) = right.filter(|_| block.iter().all(is_harmless)) {
            self.block.append(&mut block);
            return Ok(if continues_on { self.and(left, right) } else { self.or(left, right) });
        }
        let mut join = Join::default();
        self.arrive(&mut join, &left.into())?;
        let continues = if continues_on { left } else { self.not(left) };
        self.when(continues, &mut |this| {
            this.block.append(&mut block);
            this.arrive(&mut join, &right.ok_or(Stop::Diverged)?.into())
        })?;
        let result = self.joined(&join)?;
        self.scalar(&result)
    }

    /// Jumps to `label` unless a condition holds, and binds its `let`s.
    fn require(&mut self, condition: &Expr, label: Label) -> Flow<()> {
        let holds = match &*condition.kind {
            Kind::And { left, right } if has_let(condition) => {
                self.require(left, label)?;
                return self.require(right, label);
            }
            Kind::Let { pattern, value } => {
                let value = self.expr(value)?;
                return self.require_match(pattern, value, label);
            }
            _ => self.scalar_expr(condition)?,
        };
        self.jump_unless(holds, label)
    }

    fn require_match(&mut self, pattern: &Pattern, value: Value, label: Label) -> Flow<()> {
        let matched = self.test(pattern, value)?;
        if matched.is_impossible {
            return self.jump(label);
        }
        if let Some(holds) = matched.condition {
            self.jump_unless(holds, label)?;
        }
        self.debug.enter_block(self.site.1);
        self.bind_all(matched)
    }

    /// The value of one of two arms.
    pub(super) fn either(
        &mut self,
        condition: Scalar,
        arm: &mut dyn FnMut(&mut Self, bool) -> Flow<Value>,
    ) -> Flow<Value> {
        // A condition on constants leaves one arm, whose value then need not be data.
        if let Some(known) = self.known(condition) {
            return arm(self, known != 0);
        }
        let mut join = Join::default();
        self.branch(condition, &mut |this, taken| {
            let value = arm(this, taken)?;
            this.arrive(&mut join, &value)
        })?;
        self.joined(&join)
    }

    /// Tries each case in turn. One that does not apply jumps to the label that it is given.
    fn first_of(
        &mut self,
        cases: usize,
        case: &mut dyn FnMut(&mut Self, usize, Label) -> Flow<Value>,
    ) -> Flow<Value> {
        let mut join = Join::default();
        self.scope(&mut |this, done| {
            (0..cases).try_for_each(|at| {
                this.scope(&mut |this, next| {
                    let value = this.lexical(&mut |this| case(this, at, next))?;
                    this.arrive(&mut join, &value)?;
                    this.jump(done)
                })
            })
        })?;
        self.joined(&join)
    }

    fn if_chain(&mut self, expr: &Expr) -> Flow<Value> {
        let (links, last) = chain(expr);
        if links.len() <= MAX_NESTED_ARMS && !links.iter().any(|(condition, _)| has_let(condition))
        {
            return self.nested_ifs(&links, last);
        }
        self.first_of(links.len() + 1, &mut |this, at, next| match links.get(at) {
            Some((condition, then)) => this.require(condition, next).and_then(|()| this.expr(then)),
            None => this.nested_ifs(&[], last),
        })
    }

    fn nested_ifs(&mut self, links: &[(&Expr, &Expr)], last: Option<&Expr>) -> Flow<Value> {
        let Some(((condition, then), rest)) = links.split_first() else {
            return last.map_or(Ok(Value::UNIT), |last| self.expr(last));
        };
        let condition = self.scalar_expr(condition)?;
        self.either(condition, &mut |this, taken| {
            if taken { this.expr(then) } else { this.nested_ifs(rest, last) }
        })
    }

    fn selection(&mut self, value: &Expr, arms: &[Arm]) -> Flow<Value> {
        self.check_size()?;
        self.at(value.at);
        let located = self.locate(value)?;
        let mark = self.mark();
        let value = self.copy_of(located)?;
        let of_value = self.effects_since(mark);
        if arms.len() <= MAX_NESTED_ARMS && arms.iter().all(|arm| arm.guard.is_none()) {
            return self.nested_arms(&value, arms);
        }
        let mut cases = Vec::new();
        for arm in arms {
            let patterns = if arm.guard.is_some() {
                self.alternatives(&arm.pattern)?
            } else {
                vec![&arm.pattern]
            };
            cases.extend(patterns.into_iter().map(|pattern| (pattern, arm)));
        }
        self.first_of(cases.len(), &mut |this, at, next| {
            let (pattern, arm) = cases[at];
            this.require_match(pattern, value.clone(), next)?;
            if let Some(guard) = &arm.guard {
                let mark = this.mark();
                let passes = reached(this.require(guard, next))?;
                let of_guard = this.effects_since(mark);
                this.at(guard.at);
                // Rust runs it for each alternative that matches, and copies out variables after it.
                if of_guard.changes_anything() && has_overlap(pattern) {
                    return this.refuse(
                        "a guard that changes something cannot follow alternatives that may overlap: \
                         split the arm",
                    );
                }
                if of_guard.disturbs(&of_value) && cases[at..].iter().any(|case| binds(case.0)) {
                    return this.refuse(
                        "this guard changes what is being matched: match on a copy, as in `match { x }`",
                    );
                }
                passes.ok_or(Stop::Diverged)?;
            }
            this.expr(&arm.body)
        })
    }

    fn nested_arms(&mut self, value: &Value, arms: &[Arm]) -> Flow<Value> {
        let (arm, rest) = arms.split_first().ok_or(Stop::Diverged)?;
        let matched = self.test(&arm.pattern, value.clone())?;
        if matched.is_impossible {
            return self.nested_arms(value, rest);
        }
        // rustc has shown that the last arm takes whatever is left.
        let condition =
            matched.condition.filter(|_| !rest.is_empty()).unwrap_or_else(|| self.bool(true));
        self.either(condition, &mut |this, taken| {
            if !taken {
                return this.nested_arms(value, rest);
            }
            this.lexical(&mut |this| {
                this.debug.enter_block(arm.body.at);
                this.bind_all(matched.clone())?;
                this.expr(&arm.body)
            })
        })
    }

    /// One pass through a loop's body, in which `break` jumps to `label`.
    fn iteration(
        &mut self,
        id: TargetId,
        label: Label,
        join: &mut Join,
        body: &mut dyn FnMut(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        self.scope(&mut |this, next| {
            this.frame.exits.push(Exit {
                id: Some(id),
                label,
                next: Some(next),
                join: std::mem::take(join),
            });
            let end = reached(this.lexical(body))?;
            *join = this.frame.exits.pop().expect("it was pushed above").join;
            end.ok_or(Stop::Diverged)
        })
    }

    fn repetition(&mut self, id: TargetId, condition: Option<&Expr>, body: &Expr) -> Flow<Value> {
        let mut join = Join::default();
        self.forever(&mut |this, label| {
            this.iteration(id, label, &mut join, &mut |this| {
                condition.iter().try_for_each(|condition| this.require(condition, label))?;
                this.expr(body).map(drop)
            })
        })?;
        self.joined(&join)
    }

    /// `operand?`.
    fn attempt(&mut self, operand: &Expr, result: FactId) -> Flow<Value> {
        let (value, result) = (self.expr(operand)?, self.type_fact(result)?);
        let is_option = result.variant_index("Some").is_some();
        let (succeeded, payload) = self.payload(&value, usize::from(is_option))?;
        let failed = self.not(succeeded);
        self.when(failed, &mut |this| {
            if is_option {
                let none = this.zeros(&result);
                return this.leave(None, &none);
            }
            let (_, error) = this.payload(&value, 1)?;
            if pointee_type(&error).as_ref() != Some(&result.fields()[2].ty.fields()[0].ty) {
                return this.unsupported("`?` that converts its error");
            }
            let tag = this.bits(Primitive::U32, 1);
            let error = this.variant(&result, tag, 1, vec![error]);
            this.leave(None, &error)
        })?;
        Ok(payload)
    }
}
