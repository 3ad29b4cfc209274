//! Builds an array where it ends up, so that a work-item's frame holds it once.
//!
//! Lowering gives each long array that an expression makes a private memory of its own, and copies it to
//! its variable, field or result. Only the code that follows tells whether the original is needed again, so
//! each such copy is noted as a [`Transfer`], and judged when the body is complete. Where nothing could tell,
//! the original becomes a part of its target, and the copy goes.
//!
//! Rust initialises a value on every path to a use. So if one block holds all accesses to the original,
//! it carries nothing from one run of that block to the next.

use std::collections::HashMap;
use std::ops::Range;

use syclone_ir::{
    Address, Arena, Block, Instruction, Kernel, Label, MemoryId, Op, Space, Statement, Value, walk,
    walk_mut,
};

/// A copy of a whole private memory to a fixed place in another.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub from: MemoryId,
    pub to: MemoryId,
    pub offset: u32,
    pub bytes: u32,
}

/// Each transfer, by the label of a scope that holds its code and no other.
pub(super) type Transfers = HashMap<Label, Transfer>;

/// Removes the transfers that it can from a kernel or function.
pub(super) fn build_in_place(kernel: &mut Kernel, transfers: &Transfers) {
    if transfers.is_empty() {
        return;
    }
    let (mut last_access, mut position) = (kernel.memories.table(0), 0);
    walk(&kernel.body, &mut |statement| {
        if let Some(at) = statement.instruction.address() {
            last_access[at.memory] = position;
        }
        position += 1;
    });
    let mut judge = Judge {
        transfers,
        definitions: kernel.definitions(),
        last_access,
        position: 0,
        first_access: kernel.memories.table(usize::MAX),
        accesses: kernel.memories.table(Vec::new()),
        open_labels: Vec::new(),
        last_break: kernel.labels.table(None),
        merged: kernel.memories.table(None),
    };
    judge.block(&mut kernel.body);
    walk_mut(&mut kernel.body, &mut |statement| {
        let Some(at) = statement.instruction.address_mut() else { return };
        while let Some(Transfer { to, offset, .. }) = judge.merged[at.memory] {
            (at.memory, at.offset) = (to, at.offset + offset);
        }
    });
    for (memory, _) in judge.merged.iter().filter(|(_, merged)| merged.is_some()) {
        kernel.memories[memory].space = Space::Private { bytes: 0 };
    }
}

/// Goes forwards through the code. A position counts statements in the order of [`walk`].
struct Judge<'a> {
    transfers: &'a Transfers,
    definitions: Arena<Value, Option<Op>>,
    last_access: Arena<MemoryId, usize>,
    /// Of the next statement.
    position: usize,
    first_access: Arena<MemoryId, usize>,
    /// Those so far, in order, each with the bytes at which it may start.
    accesses: Arena<MemoryId, Vec<(usize, Range<u32>)>>,
    open_labels: Vec<Label>,
    last_break: Arena<Label, Option<usize>>,
    /// The transfer by which each memory became a part of another.
    merged: Arena<MemoryId, Option<Transfer>>,
}

impl Judge<'_> {
    fn block(&mut self, block: &mut Block) {
        let mut starts = Vec::new();
        block.retain_mut(|statement| {
            starts.push(self.position);
            let transfer = statement.instruction.label().and_then(|it| self.transfers.get(&it));
            if let Some(&transfer) = transfer {
                let mut end = self.position;
                walk(std::slice::from_ref(statement), &mut |_| end += 1);
                if self.is_needless(transfer, &starts, end) {
                    self.merge(transfer);
                    self.position = end;
                    return false;
                }
            }
            self.statement(statement);
            true
        });
    }

    fn statement(&mut self, Statement { instruction, .. }: &mut Statement) {
        if let Some(at) = instruction.address() {
            self.note_access(at.memory, self.possible_starts(at));
        } else if let Instruction::Break(label) = *instruction {
            self.last_break[label] = Some(self.position);
        }
        self.position += 1;
        let outer = self.open_labels.len();
        self.open_labels.extend(instruction.label());
        instruction.blocks_mut().for_each(|inner| self.block(inner));
        self.open_labels.truncate(outer);
    }

    fn possible_starts(&self, at: &Address) -> Range<u32> {
        match self.definitions[at.index] {
            Some(Op::Constant(index)) if index.bits() == 0 => at.offset..at.offset + 1,
            _ => 0..u32::MAX,
        }
    }

    fn note_access(&mut self, memory: MemoryId, bytes: Range<u32>) {
        self.first_access[memory] = self.first_access[memory].min(self.position);
        self.accesses[memory].push((self.position, bytes));
    }

    /// `starts` holds the positions of the statements of the transfer's block, up to itself, and `end`
    /// the position after it.
    fn is_needless(&self, transfer: Transfer, starts: &[usize], end: usize) -> bool {
        let Transfer { from, to, offset, bytes } = transfer;
        // The original's life starts with the statement of this block that first touches it.
        let before = starts.partition_point(|&start| start <= self.first_access[from]);
        let Some(&birth) = starts[..before].last() else { return false };
        let mut meanwhile = self.accesses[to].iter().rev().take_while(|(at, _)| *at >= birth);
        let touches_target = meanwhile.any(|(_, at)| at.start < offset + bytes && offset < at.end);
        // A jump past the transfer must find the target as it was.
        let may_be_skipped = self.open_labels.iter().any(|&it| self.last_break[it] >= Some(birth));
        self.last_access[from] < end && !touches_target && !may_be_skipped
    }

    fn merge(&mut self, transfer @ Transfer { from, to, offset, bytes }: Transfer) {
        self.merged[from] = Some(transfer);
        self.note_access(to, offset..offset + bytes);
        self.first_access[to] = self.first_access[to].min(self.first_access[from]);
    }
}
