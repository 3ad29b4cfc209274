//! `==`, `<` and the like on data that has parts.

use std::rc::Rc;

use syclone_syntax::BinaryOp as Op;

use super::Iter;
use crate::data::Type;
use crate::describe::Fact;
use crate::lower::place::MAX_LOOSE;
use crate::lower::value::{Scalar, Value, pointee_type};
use crate::lower::{Flow, Lowering};

/// Whether it takes a loop, so that the size of the code does not grow with it.
fn is_long_array(ty: &Type) -> bool {
    ty.len() > MAX_LOOSE || (ty.len() > 1 && ty.leaves() > MAX_LOOSE)
}

/// Slices of one type may differ in it.
fn len(value: &Value) -> usize {
    pointee_type(value).map_or(0, |ty| ty.len())
}

fn is_identity(pairs: &[(u64, u64)], variants: usize) -> bool {
    pairs.len() == variants && pairs.iter().all(|(a, b)| a == b)
}

impl Lowering {
    /// The elements of two arrays, side by side.
    fn pairs(&mut self, a: &Value, b: &Value) -> Flow<Iter> {
        Ok(Iter::Zip(self.iterator(a.clone())?, self.iterator(b.clone())?))
    }

    /// `==` as `how` says, or by structure, as a pattern compares.
    pub(in crate::lower) fn equal(
        &mut self,
        a: &Value,
        b: &Value,
        how: Option<&Fact>,
    ) -> Flow<Scalar> {
        let Some(ty) = pointee_type(a) else { return self.unsupported("comparing this") };
        let facts = match (how, &ty) {
            (Some(Fact::Function(describe)), _) => {
                let equal = self.invoke(*describe, vec![a.clone(), b.clone()])?;
                return self.scalar(&equal);
            }
            (Some(Fact::EqualVariants(pairs)), _) if !is_identity(pairs, ty.fields().len() - 1) => {
                return pairs.iter().try_fold(self.bool(false), |any, (left, right)| {
                    let (left, right) = (
                        self.as_variant(a, *left as usize)?.0,
                        self.as_variant(b, *right as usize)?.0,
                    );
                    let both = self.and(left, right);
                    Ok(self.or(any, both))
                });
            }
            (_, Type::Primitive(_)) => {
                let (a, b) = (self.scalar(a)?, self.scalar(b)?);
                return Ok(self.relation(Op::Eq, a, b));
            }
            (Some(Fact::FieldsEqual(facts)), _) => &facts[..],
            _ => &[],
        };
        if len(a) != len(b) {
            return Ok(self.bool(false));
        }
        if is_long_array(&ty) {
            let pairs = self.pairs(a, b)?;
            let differs = self.search(&pairs, &mut |this, pair| {
                let pair = this.parts(&pair)?;
                this.equal(&pair[0], &pair[1], facts.first()).map(|same| this.not(same))
            })?;
            return Ok(self.not(differs));
        }
        let mut facts = facts.iter().cycle();
        let (first, second) = (self.parts(a)?, self.parts(b)?);
        if !matches!(ty, Type::Enum(_)) {
            return self.all_equal(&first, &second, &mut facts);
        }
        let mut equal = self.equal(&first[0], &second[0], None)?;
        for index in
            (0..first.len() - 1).filter(|index| !ty.fields()[index + 1].ty.fields().is_empty())
        {
            let (is_variant, _) = self.as_variant(a, index)?;
            let (left, right) = (self.parts(&first[index + 1])?, self.parts(&second[index + 1])?);
            let applies = self.and(equal, is_variant);
            let differs = self.lazily(applies, true, &mut |this| {
                let same = this.all_equal(&left, &right, &mut facts)?;
                Ok(this.not(same))
            })?;
            let same = self.not(differs);
            equal = self.and(equal, same);
        }
        Ok(equal)
    }

    fn all_equal(
        &mut self,
        a: &[Value],
        b: &[Value],
        facts: &mut dyn Iterator<Item = &Fact>,
    ) -> Flow<Scalar> {
        a.iter().zip(b).try_fold(self.bool(true), |all, (a, b)| {
            self.lazily(all, true, &mut |this| this.equal(a, b, facts.next()))
        })
    }

    /// `op` on the first pair of numbers, tags or lengths that are not equal.
    pub(in crate::lower) fn lexical_order(&mut self, op: Op, a: &Value, b: &Value) -> Flow<Scalar> {
        let if_equal = self.bool(matches!(op, Op::Le | Op::Ge));
        self.order_or(op, a, b, if_equal)
    }

    fn order_or(&mut self, op: Op, a: &Value, b: &Value, mut if_equal: Scalar) -> Flow<Scalar> {
        let Some(ty) = pointee_type(a) else { return self.unsupported("comparing this") };
        if matches!(ty, Type::Primitive(_)) || ty.wide_sign().is_some() {
            let (ties, holds) = (self.arithmetic(Op::Eq, a, b)?, self.arithmetic(op, a, b)?);
            let (ties, holds) = (self.scalar(&ties)?, self.scalar(&holds)?);
            return Ok(self.select(ties, if_equal, holds));
        }
        if len(a) != len(b) {
            if_equal = self.bool((len(a) < len(b)) == matches!(op, Op::Lt | Op::Le));
        }
        if is_long_array(&ty) {
            let backwards = Iter::Rev(Rc::new(self.pairs(a, b)?));
            let holds = self.fold(&backwards, &if_equal.into(), &mut |this, later, pair| {
                let (later, pair) = (this.scalar(&later)?, this.parts(&pair)?);
                this.order_or(op, &pair[0], &pair[1], later).map(Value::from)
            })?;
            return self.scalar(&holds);
        }
        let (first, second) = (self.parts(a)?, self.parts(b)?);
        first.iter().zip(&second).enumerate().try_rfold(if_equal, |later, (at, (left, right))| {
            let holds = self.order_or(op, left, right, later)?;
            if at == 0 || !matches!(ty, Type::Enum(_)) || holds.value == later.value {
                return Ok(holds);
            }
            let (is_variant, _) = self.as_variant(a, at - 1)?;
            Ok(self.select(is_variant, holds, later))
        })
    }
}
