//! Builds a [`Function`], sharing equal nodes and hoisting invariant ones out of loops.

use rustc_hash::FxHashMap;
use syclone_ir::{BinaryOp, LocationId};

use super::fold::Known;
use super::{Block, BlockId, Exit, Function, Kind, Node, Op, Val};
use crate::Target;

const ENTRY: BlockId = BlockId(0);

/// A block's position in the dominator tree and among loops.
#[derive(Clone, Copy)]
struct Position {
    parent: BlockId,
    /// A further ancestor, chosen so that any ancestor is a logarithmic number of steps away.
    shortcut: BlockId,
    depth: u32,
    loops: usize,
    ordered: bool,
}

/// A function under construction. A block that has no exit yet can be resumed.
pub struct Builder {
    pub(super) function: Function,
    /// Whether the target has the operations that come with mask registers.
    pub(super) rich: bool,
    pub(super) known: Vec<Known>,
    homes: Vec<BlockId>,
    positions: Vec<Position>,
    shared: FxHashMap<(Op, Kind), Val>,
    /// The block before each open loop, outermost first.
    preheaders: Vec<BlockId>,
    current: Option<BlockId>,
    /// The source of the nodes to come.
    pub location: Option<LocationId>,
}

impl Builder {
    pub fn new(target: Target) -> Self {
        let mut builder = Self {
            rich: target.has_mask_registers(),
            function: Function::default(),
            known: Vec::new(),
            homes: Vec::new(),
            positions: Vec::new(),
            shared: FxHashMap::default(),
            preheaders: Vec::new(),
            current: None,
            location: None,
        };
        let entry = builder.new_block(ENTRY, false);
        builder.resume(entry);
        builder
    }

    pub fn finish(mut self, scratch_bytes: u64) -> Function {
        self.function.prune();
        self.function.sink_into_cold();
        self.function.sink_next_round();
        Function { scratch_bytes, ..self.function }
    }

    pub fn kind(&self, val: Val) -> Kind {
        self.function[val].kind
    }

    pub(super) fn op(&self, val: Val) -> Op {
        self.function[val].op
    }

    /// Whether control can reach the next node.
    pub fn is_reachable(&self) -> bool {
        self.current.is_some()
    }

    fn block(&self) -> BlockId {
        self.current.expect("nothing is built after a block has ended")
    }

    fn block_mut(&mut self, block: BlockId) -> &mut Block {
        &mut self.function.blocks[block.0 as usize]
    }

    fn position(&self, block: BlockId) -> Position {
        self.positions[block.0 as usize]
    }

    fn add_node(&mut self, op: Op, kind: Kind, home: BlockId) -> Val {
        let val = Val(self.homes.len() as u32);
        let location = self.location.filter(|_| Some(home) == self.current);
        self.known.push(self.infer(op, kind));
        self.function.nodes.push(Node { op, kind, location });
        self.homes.push(home);
        if op == Op::Phi {
            self.block_mut(home).params.push(val);
        } else if !op.is_floating() {
            self.block_mut(home).nodes.push(val);
        }
        val
    }

    /// Appends a node that touches memory, and so stays where it is.
    pub fn access(&mut self, op: Op, kind: Kind) -> Val {
        self.add_node(op, kind, self.block())
    }

    /// Puts a prefetch, or a load from memory that the innermost loop does not write, before that
    /// loop. It does so only if each round is certain to come here with the same operands.
    pub fn hoist(&mut self, load: Op, kind: Kind) -> Option<Val> {
        let mut is_invariant = self.function[self.block()].header;
        load.operands(|operand| is_invariant &= self.depth(operand) < self.preheaders.len());
        let before = self.preheaders.last().copied().filter(|_| is_invariant)?;
        Some(self.add_node(load, kind, before))
    }

    /// The number of loops that are open.
    pub fn loops(&self) -> usize {
        self.preheaders.len()
    }

    /// Appends a node that has no result.
    pub fn effect(&mut self, op: Op) {
        self.access(op, Kind::I32);
    }

    /// Finds or makes a node that depends on its operands alone.
    pub fn pure(&mut self, op: Op, kind: Kind) -> Val {
        let found = self.shared.get(&(op, kind)).copied();
        if let Some(val) = found
            && (op.is_floating() || self.dominates(self.homes[val.0 as usize], self.block()))
        {
            return val;
        }
        let val = self.add_node(op, kind, self.home_for(op));
        self.shared.insert((op, kind), val);
        val
    }

    /// The number of loops around the definition of `val`.
    pub(super) fn depth(&self, val: Val) -> usize {
        self.position(self.homes[val.0 as usize]).loops
    }

    fn home_for(&self, op: Op) -> BlockId {
        use BinaryOp::*;
        match op {
            Op::Arguments | Op::Argument(_) => ENTRY,
            _ if op.is_floating() => ENTRY,
            Op::Binary(SDiv | UDiv | SRem | URem, ..) => self.block(),
            _ if self.function[self.block()].cold => self.block(),
            _ => {
                let mut loops = 0;
                op.operands(|v| loops = loops.max(self.depth(v)));
                self.preheaders.get(loops).copied().unwrap_or(self.block())
            }
        }
    }

    fn new_block(&mut self, parent: BlockId, cold: bool) -> BlockId {
        let (shortcut, depth) = match self.positions.get(parent.0 as usize) {
            None => (ENTRY, 0),
            Some(above) => {
                let once = self.position(above.shortcut);
                let twice = self.position(once.shortcut);
                let even = above.depth - once.depth == once.depth - twice.depth;
                (if even { once.shortcut } else { parent }, above.depth + 1)
            }
        };
        let loops = self.preheaders.len();
        self.positions.push(Position { parent, shortcut, depth, loops, ordered: false });
        self.function.blocks.push(Block {
            params: Vec::new(),
            nodes: Vec::new(),
            exit: Exit::Return { failed: false },
            exit_location: None,
            cold,
            header: false,
        });
        BlockId(self.positions.len() as u32 - 1)
    }

    fn dominates(&self, above: BlockId, mut block: BlockId) -> bool {
        let depth = self.position(above).depth;
        while self.position(block).depth > depth {
            let Position { parent, shortcut, .. } = self.position(block);
            block = if self.position(shortcut).depth >= depth { shortcut } else { parent };
        }
        block == above
    }

    /// Continues a block that has no exit yet.
    pub fn resume(&mut self, block: BlockId) {
        if !std::mem::replace(&mut self.positions[block.0 as usize].ordered, true) {
            self.function.order.push(block);
        }
        self.current = Some(block);
    }

    /// Continues a new block that will be suspended, and takes its place in the order on resuming.
    pub fn resume_later(&mut self, block: BlockId) {
        self.current = Some(block);
    }

    /// Puts the current block aside, to be resumed or joined.
    pub fn suspend(&mut self) -> BlockId {
        let block = self.block();
        self.current = None;
        block
    }

    pub fn exit(&mut self, exit: Exit) {
        let (block, location) = (self.suspend(), self.location);
        let block = self.block_mut(block);
        (block.exit, block.exit_location) = (exit, location);
    }

    /// Ends the block, and gives those that follow if `condition` is not zero, and if it is.
    pub fn branch(&mut self, condition: Val) -> [BlockId; 2] {
        let (parent, cold) = (self.block(), self.function[self.block()].cold);
        let targets = [(); 2].map(|()| self.new_block(parent, cold));
        self.exit(Exit::Branch(condition, targets));
        targets
    }

    /// Continues a new block that is expected to run rarely.
    pub fn resume_cold(&mut self, block: BlockId) {
        self.chill(block);
        self.resume(block);
    }

    /// Expects a new block to run rarely.
    pub fn chill(&mut self, block: BlockId) {
        self.block_mut(block).cold = true;
    }

    /// Whether the current block is expected to run rarely.
    pub fn is_cold(&self) -> bool {
        self.current.is_some_and(|block| self.function[block].cold)
    }

    /// Expects the current block, if there is one, to run often after all.
    pub fn warm(&mut self) {
        if let Some(block) = self.current {
            self.block_mut(block).cold = false;
        }
    }

    /// Continues after all of `edges`, of which there is at least one, merging their values.
    pub fn join(&mut self, edges: &[(BlockId, Vec<Val>)]) -> Vec<Val> {
        let (first, mut merged) = edges[0].clone();
        if edges.len() == 1 {
            self.positions[first.0 as usize].loops = self.preheaders.len();
            self.resume(first);
            return merged;
        }
        let mut parent = first;
        for &(block, _) in edges {
            while !self.dominates(parent, block) {
                parent = self.position(parent).parent;
            }
        }
        let cold = edges.iter().all(|&(block, _)| self.function[block].cold);
        let target = self.new_block(parent, cold);
        let differing: Vec<_> =
            (0..merged.len()).filter(|&i| edges.iter().any(|(_, v)| v[i] != merged[i])).collect();
        for (block, vals) in edges {
            self.resume(*block);
            self.exit(Exit::Jump(target, differing.iter().map(|&i| vals[i]).collect()));
        }
        self.resume(target);
        for i in differing {
            merged[i] = self.add_node(Op::Phi, self.kind(merged[i]), target);
        }
        merged
    }

    /// Starts a loop, and gives its header and what stands for `initial` in each round.
    pub fn begin_loop(&mut self, initial: &[Val]) -> (BlockId, Vec<Val>) {
        let before = self.block();
        self.preheaders.push(before);
        let header = self.new_block(before, self.function[before].cold);
        self.block_mut(header).header = true;
        self.exit(Exit::Jump(header, initial.to_vec()));
        self.resume(header);
        (header, initial.iter().map(|&v| self.add_node(Op::Phi, self.kind(v), header)).collect())
    }

    /// Ends the innermost loop. The current block, if there is one, starts another round.
    pub fn end_loop(&mut self, header: BlockId, next: Vec<Val>) {
        if self.is_reachable() {
            self.exit(Exit::Jump(header, next));
        }
        self.preheaders.pop();
    }

    /// Ends the innermost loop with another round if `condition` holds, and continues after it.
    pub fn end_loop_while(&mut self, condition: Val, header: BlockId, next: Vec<Val>) {
        let [again, done] = self.branch(condition);
        self.resume(again);
        self.end_loop(header, next);
        self.positions[done.0 as usize].loops = self.preheaders.len();
        self.resume(done);
    }
}
