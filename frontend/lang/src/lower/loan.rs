//! A `&mut` to an element of shared memory is a `&mut` to a copy, which is stored when it ends.

use std::rc::Rc;

use syclone_ir::Label;

use super::iterator::Iter;
use super::locate::Located;
use super::place::Place;
use super::value::Value;
use super::{Flow, Lowering};
use crate::data::Form;

/// An element of shared memory that is borrowed mutably, and the copy that stands in for it.
pub(super) struct Loan {
    element: Place,
    copy: Place,
}

/// The loans of one call.
#[derive(Default)]
pub(super) struct Borrowed {
    copied: Vec<Loan>,
    in_place: Vec<Place>,
}

impl Lowering {
    /// `&mut located`, whose own type has that form. An element of shared memory is copied in, and later out.
    pub(super) fn lend(
        &mut self,
        located: Located,
        form: Option<Form>,
        borrowed: &mut Borrowed,
    ) -> Flow<Value> {
        match located {
            Located::Place(element) if self.is_in_memory(&element) => {
                if let Some(place) = self.borrow_in_place(&element, true) {
                    borrowed.in_place.push(element);
                    return Ok(Value::Exclusive(place));
                }
                let copy = self.materialise(&Value::Shared(element.clone()))?;
                borrowed.copied.push(Loan { element, copy: copy.clone() });
                Ok(Value::Exclusive(copy))
            }
            other => self.borrow_mutably(other, form),
        }
    }

    /// Stores the copies, in the order in which Rust drops temporaries.
    pub(super) fn give_back(&mut self, borrowed: Borrowed) -> Flow<()> {
        borrowed.in_place.iter().for_each(|element| self.elements.end_loan(element));
        borrowed.copied.iter().rev().try_for_each(|loan| self.repay(loan))
    }

    fn repay(&mut self, loan: &Loan) -> Flow<()> {
        self.store(&loan.element, &Value::Shared(loan.copy.clone()))
    }

    /// Runs `inside`, and stores an iterator's copies on each way out of it.
    pub(super) fn with_loans(
        &mut self,
        iter: &Iter,
        inside: &mut dyn FnMut(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        let outer = self.loans.len();
        iter.each_loan(&mut |loan| {
            if !self.loans.iter().any(|(_, open)| Rc::ptr_eq(open, loan)) {
                self.loans.push((self.ir.targeted.len(), Rc::clone(loan)));
            }
        });
        let result = inside(self);
        let own = self.loans.split_off(outer);
        result.and_then(|()| own.iter().rev().try_for_each(|(_, loan)| self.repay(loan)))
    }

    /// Stores the copies of the iterators that a jump to `label` leaves.
    pub(super) fn repay_loans(&mut self, label: Label) -> Flow<()> {
        let left = self.loans.iter().rev().filter(|(first, _)| (label.0 as usize) < *first);
        let left: Vec<_> = left.map(|(_, loan)| Rc::clone(loan)).collect();
        left.iter().try_for_each(|loan| self.repay(loan))
    }

    /// `iter_mut` on an element of shared memory, which is copied out when the iterator ends.
    pub(super) fn iterate_element(&mut self, element: Place) -> Flow<Iter> {
        let array = self.materialise(&Value::Shared(element.clone()))?;
        let loan = Rc::new(Loan { element, copy: array.clone() });
        Ok(Iter::Lent(Rc::new(Iter::Elements(self.slice_of_array(&array, true))), loan))
    }
}
