//! Moves nodes later, where that frees registers or saves copies.

use std::mem;

use super::{BlockId, Exit, Function, Op, Val};

/// The blocks that use a node.
#[derive(Clone, Copy)]
enum Users {
    None,
    One(BlockId),
    Many,
}

impl Function {
    /// Moves scalar arithmetic that only cold code needs into that code.
    pub(super) fn sink_into_cold(&mut self) {
        let mut users = vec![Users::None; self.nodes.len()];
        let note = |users: &mut [Users], val: Val, block: BlockId| {
            users[val.0 as usize] = match users[val.0 as usize] {
                Users::None => Users::One(block),
                Users::One(same) if same == block => Users::One(block),
                _ => Users::Many,
            };
        };
        // Going backwards meets each user before what it uses, and fills these lists last first.
        let mut lists = vec![Vec::new(); self.blocks.len()];
        for &id in self.order.iter().rev() {
            match &self[id].exit {
                Exit::Jump(_, arguments) => {
                    arguments.iter().for_each(|&val| note(&mut users, val, id))
                }
                Exit::Branch(condition, _) => note(&mut users, *condition, id),
                Exit::Return { .. } => {}
            }
            for &val in self[id].nodes.iter().rev() {
                let home = match users[val.0 as usize] {
                    Users::One(user) if self[user].cold && !self[id].cold && self.may_sink(val) => {
                        user
                    }
                    _ => id,
                };
                self[val].op.operands(|operand| note(&mut users, operand, home));
                lists[home.0 as usize].push(val);
            }
        }
        for (block, mut list) in self.blocks.iter_mut().zip(lists) {
            list.reverse();
            block.nodes = list;
        }
    }

    /// Makes a value for a loop's next round after the last use of this round's, whose register it
    /// can then take.
    pub(super) fn sink_next_round(&mut self) {
        let mut last_user = vec![Val::default(); self.nodes.len()];
        let mut is_late = vec![false; self.nodes.len()];
        for number in 0..self.blocks.len() {
            let block = &self.blocks[number];
            let Exit::Jump(target, arguments) = &block.exit else { continue };
            if !self[*target].header {
                continue;
            }
            for &val in &block.nodes {
                self[val].op.operands(|operand| last_user[operand.0 as usize] = val);
            }
            for (param, &next) in self[*target].params.iter().zip(arguments) {
                let is_free = self.uses[next.0 as usize] == 1
                    && self[next].kind.vector
                    && matches!(self[next].op, Op::Binary(..));
                is_late[next.0 as usize] = is_free && last_user[param.0 as usize].0 > next.0;
            }
            let (nodes, mut late) = (&mut self.blocks[number].nodes, Vec::new());
            for val in mem::take(nodes) {
                if is_late[val.0 as usize] { late.push(val) } else { nodes.push(val) }
            }
            nodes.append(&mut late);
        }
    }

    /// A vector's operands would take more registers than it does.
    fn may_sink(&self, val: Val) -> bool {
        let is_scalar = !self[val].kind.vector && self[val].kind.ty.is_int();
        is_scalar
            && matches!(
                self[val].op,
                Op::Binary(..) | Op::Compare(..) | Op::Select(..) | Op::Convert(..)
            )
    }
}
