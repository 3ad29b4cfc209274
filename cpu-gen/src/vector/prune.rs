//! Removes what nothing uses.
//!
//! The vectoriser leans on this: it builds a value in each form that a user might want, and merges
//! every variable that might be read.

use std::mem;

use super::{Exit, Function, Op, Val};

impl Function {
    /// Drops dead nodes and block parameters, and counts the uses of the rest.
    pub(super) fn prune(&mut self) {
        let mut incoming = vec![Vec::new(); self.nodes.len()];
        let mut uses = vec![0; self.nodes.len()];
        let mut pending = Vec::new();
        for block in &self.blocks {
            pending.extend(block.nodes.iter().filter(|&&val| self[val].op.has_effect()));
            match &block.exit {
                Exit::Jump(target, arguments) => {
                    for (param, &argument) in self[*target].params.iter().zip(arguments) {
                        incoming[param.0 as usize].push(argument);
                    }
                }
                Exit::Branch(condition, _) => pending.push(*condition),
                Exit::Return { .. } => {}
            }
        }
        while let Some(val) = pending.pop() {
            uses[val.0 as usize] += 1;
            if uses[val.0 as usize] == 1 {
                match self[val].op {
                    Op::Phi => pending.append(&mut incoming[val.0 as usize]),
                    op => op.operands(|operand| pending.push(operand)),
                }
            }
        }

        let live = |val: &Val| uses[val.0 as usize] > 0;
        let params: Vec<_> = self.blocks.iter_mut().map(|b| mem::take(&mut b.params)).collect();
        for (block, own) in self.blocks.iter_mut().zip(&params) {
            block.params = own.iter().copied().filter(live).collect();
            block.nodes.retain(live);
            if let Exit::Jump(target, arguments) = &mut block.exit {
                let mut params = params[target.0 as usize].iter();
                arguments.retain(|_| params.next().is_some_and(live));
            }
        }
        self.uses = uses;
    }
}
