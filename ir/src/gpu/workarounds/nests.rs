//! Keeps branches from nesting deeply. llvmpipe writes past its stack of 80, and other compilers recurse.
//!
//! A branch with too much nested inside it is dissolved. Its arms' statements follow each other, and each run of
//! them stands under one guard, which holds all the conditions that were around it.

use std::mem;

use crate::builder::{Builder, Emit};
use crate::{Arena, BinaryOp, Block, FunctionId, Instruction, Kernel, Statement, Value, walk_mut};

/// A statement that nests no deeper than this stays as it is.
const TALLEST_KEPT: usize = 32;

type Heights = Arena<FunctionId, usize>;

/// How deep a kernel's branches, loops and scopes nest, once its functions are inlined.
pub fn nesting(kernel: &Kernel) -> usize {
    let mut heights = Heights::default();
    for (_, function) in kernel.functions.iter() {
        heights.push(height(&function.body, &heights));
    }
    height(&kernel.body, &heights)
}

fn height(block: &[Statement], functions: &Heights) -> usize {
    let of = |statement: &Statement| match &statement.instruction {
        Instruction::Call { function, .. } => functions[*function],
        other => other.blocks().map(|inner| 1 + height(inner, functions)).max().unwrap_or(0),
    };
    block.iter().map(of).max().unwrap_or(0)
}

pub(super) fn dissolve_tall_branches(kernel: &mut Kernel) {
    let mut heights = Heights::default();
    kernel.each_body(&mut |body| {
        let (block, copies) = (mem::take(&mut body.body), body.values.table(None));
        let mut dissolver = Dissolver { builder: Builder::new(body), heights: &heights, copies };
        dissolver.block(block, None);
        dissolver.builder.finish();
        heights.push(height(&body.body, &heights));
    });
}

struct Dissolver<'a> {
    builder: Builder<'a>,
    heights: &'a Heights,
    /// What stands for a value after the guarded run that defines it.
    copies: Arena<Value, Option<Value>>,
}

impl<'a> Emit<'a> for Dissolver<'a> {
    fn builder(&mut self) -> &mut Builder<'a> {
        &mut self.builder
    }
}

impl Dissolver<'_> {
    fn block(&mut self, block: Block, guard: Option<Value>) {
        let mut run = Block::new();
        for mut statement in block {
            let is_tall =
                statement.instruction.blocks().any(|it| height(it, self.heights) >= TALLEST_KEPT);
            if !is_tall {
                run.push(statement);
                continue;
            }
            self.run(mem::take(&mut run), guard);
            self.rename(&mut statement.instruction);
            self.builder.location = statement.location;
            if let Instruction::If { condition, then, otherwise } = statement.instruction {
                let opposite = self.not(condition);
                for (arm, condition) in [(then, condition), (otherwise, opposite)] {
                    let both = guard
                        .map_or(condition, |guard| self.binary(BinaryOp::And, guard, condition));
                    self.block(arm, Some(both));
                }
                continue;
            }
            for inner in statement.instruction.blocks_mut() {
                let body = mem::take(inner);
                *inner = self.nested(|this| this.block(body, None));
            }
            self.guarded(vec![statement], guard);
        }
        self.run(run, guard);
    }

    fn rename(&self, instruction: &mut Instruction) {
        instruction.operands_mut(|value| *value = self.copies[*value].unwrap_or(*value));
    }

    fn guarded(&mut self, mut block: Block, guard: Option<Value>) {
        match guard {
            Some(guard) if !block.is_empty() => self.when(guard, |this| this.builder.block = block),
            _ => self.builder.block.append(&mut block),
        }
    }

    fn run(&mut self, mut run: Block, guard: Option<Value>) {
        walk_mut(&mut run, &mut |statement| self.rename(&mut statement.instruction));
        let exit = run.pop_if(|last| matches!(last.instruction, Instruction::Break(_)));
        let results = run.iter().flat_map(|statement| statement.instruction.results());
        let exports = Vec::from_iter(results.filter(|_| guard.is_some()).map(|&value| {
            let ty = self.ty(value);
            (value, self.var(ty))
        }));
        run.extend(exports.iter().map(|&(value, var)| Instruction::Set(var, value).into()));
        run.extend(exit);
        self.guarded(run, guard);
        for (value, var) in exports {
            self.copies[value] = Some(self.get(var));
        }
    }
}
