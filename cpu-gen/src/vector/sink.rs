//! Moves scalar arithmetic that only cold code needs into that code.

use super::{BlockId, Exit, Function, Op, Val};

/// The blocks that use a node.
#[derive(Clone, Copy)]
enum Users {
    None,
    One(BlockId),
    Many,
}

impl Function {
    pub(super) fn sink(&mut self) {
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
