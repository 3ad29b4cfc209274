//! What the vectoriser needs to know about a kernel before it reaches each statement.

use std::ptr;

use rustc_hash::{FxHashMap, FxHashSet};
use syclone_ir::{
    Block, Comparison, Conversion, Handle, Instruction, Kernel, Label, Op, Space, Type, Value, Var,
};

use crate::arrange::{OwnLoop, own_loops};
use crate::slopes::Slopes;

/// Facts about a block and everything in it.
#[derive(Default)]
pub struct BlockFacts {
    /// The variables that it sets and that may be read after it, or in its loop's next round.
    pub assigned: Vec<Var>,
    /// The labels outside it that it breaks to.
    pub escapes: Vec<Label>,
    /// For a region, the variables that it names.
    pub named: Vec<Var>,
    /// For a region, whether it uses kept values, private memory, a function or a sub-group, which fix
    /// its lanes.
    pub keeps: bool,
    /// The position of its end.
    pub end: usize,
}

#[derive(Clone, Copy, Default)]
pub struct VarFacts {
    /// The position after which nothing reads it.
    pub last_read: usize,
    /// Whether a read may see its first zero.
    pub reads_zero: bool,
    /// Whether a read may see what another region wrote.
    pub crosses: bool,
}

#[derive(Clone, Copy, Default)]
pub struct ValueFacts {
    pub op: Option<Op>,
    /// Whether it is computed at each use, in the form that suits the user.
    pub lazy: bool,
    pub used: bool,
    /// Whether it is defined in a region and used outside that one.
    pub crosses: bool,
    /// The region that defines it.
    pub region: Option<Label>,
    /// The operations that it takes to compute it from ids and what the group shares, if they are
    /// few. Other regions then do so, which is cheaper than keeping it and tells them more.
    pub recipe: Option<u32>,
}

impl ValueFacts {
    /// Whether a use in `region` computes it afresh.
    pub fn is_computed_in(&self, region: Option<Label>) -> bool {
        self.lazy || self.recipe.is_some() && self.region.is_some() && self.region != region
    }
}

/// The most operations in a recipe.
const SHORT_RECIPE: u32 = 10;

pub struct Facts {
    blocks: FxHashMap<*const Block, BlockFacts>,
    pub vars: Vec<VarFacts>,
    pub values: Vec<ValueFacts>,
    /// The size of the widest access to each memory.
    pub widest: Vec<u32>,
    pub slopes: Slopes,
}

impl Facts {
    pub fn of(kernel: &Kernel, regions: &FxHashSet<Label>) -> Self {
        let facts = Self {
            blocks: FxHashMap::default(),
            vars: vec![VarFacts::default(); kernel.vars.len()],
            values: vec![ValueFacts::default(); kernel.values.len()],
            widest: vec![1; kernel.memories.len()],
            slopes: Slopes::of(kernel),
        };
        let mut walk = Walk {
            kernel,
            regions,
            facts,
            position: 0,
            region: None,
            named: Vec::new(),
            keeps: false,
            loops: Vec::new(),
            definite: vec![None; kernel.vars.len()],
            undo: Vec::new(),
        };
        walk.block(&kernel.body);
        let Self { blocks, vars, .. } = &mut walk.facts;
        for block in blocks.values_mut() {
            block.assigned.retain(|var| vars[var.index()].last_read > block.end);
        }
        walk.facts
    }

    pub fn own_loops(&self, kernel: &Kernel) -> FxHashMap<Label, OwnLoop> {
        own_loops(kernel, &|body| self.block(body).assigned.clone())
    }

    pub fn block(&self, block: &Block) -> &BlockFacts {
        &self.blocks[&ptr::from_ref(block)]
    }
}

/// A write that every path to this point has passed.
#[derive(Clone, Copy, PartialEq)]
struct Write {
    /// The number of loops around it.
    loops: usize,
    region: Option<Label>,
}

struct Walk<'a> {
    kernel: &'a Kernel,
    regions: &'a FxHashSet<Label>,
    facts: Facts,
    position: usize,
    region: Option<Label>,
    named: Vec<Var>,
    keeps: bool,
    /// For each open loop, the variables whose contents come from outside it or an earlier round.
    loops: Vec<Vec<Var>>,
    definite: Vec<Option<Write>>,
    undo: Vec<(Var, Option<Write>)>,
}

fn deduplicate<T: Ord>(list: &mut Vec<T>) {
    list.sort();
    list.dedup();
}

impl Walk<'_> {
    fn block(&mut self, block: &Block) {
        let mut facts = BlockFacts::default();
        for statement in block {
            let instruction = &statement.instruction;
            self.position += 1;
            self.instruction(instruction);
            match instruction {
                Instruction::Set(var, _) => facts.assigned.push(*var),
                Instruction::Break(label) => facts.escapes.push(*label),
                _ => {}
            }
            for inner in instruction.blocks() {
                let inner = self.facts.block(inner);
                facts.assigned.extend(&inner.assigned);
                facts
                    .escapes
                    .extend(inner.escapes.iter().filter(|&&l| Some(l) != instruction.label()));
            }
        }
        deduplicate(&mut facts.assigned);
        deduplicate(&mut facts.escapes);
        facts.end = self.position;
        self.facts.blocks.insert(ptr::from_ref(block), facts);
    }

    /// Walks a block that may not run to its end, and gives the variables that it then has set.
    fn conditional(&mut self, block: &Block) -> Vec<Var> {
        let mark = self.undo.len();
        self.block(block);
        let undone = self.undo.drain(mark..).rev();
        undone.inspect(|&(var, old)| self.definite[var.index()] = old).map(|(var, _)| var).collect()
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let lazy = matches!(instruction, Instruction::Let(value, op) if self.is_lazy(*value, *op));
        if !lazy {
            instruction.operands(|value| self.use_value(value));
        }
        if let (Instruction::Let(value, _) | Instruction::Store(_, value), Some(address)) =
            (instruction, instruction.address())
        {
            self.keeps |=
                matches!(self.kernel.memories[address.memory].space, Space::Private { .. });
            let widest = &mut self.facts.widest[address.memory.index()];
            *widest = self.kernel.values[*value].bytes().max(*widest);
        }
        match instruction {
            &Instruction::Let(value, op) => {
                let facts = ValueFacts {
                    op: Some(op),
                    lazy,
                    region: self.region,
                    recipe: self.recipe(value, op),
                    ..Default::default()
                };
                self.facts.values[value.index()] = facts;
                self.keeps |= instruction.joins_sub_group();
                if let Op::Get(var) = op {
                    self.read(var);
                }
            }
            Instruction::Call { results, .. } => {
                self.keeps = true;
                results
                    .iter()
                    .for_each(|result| self.facts.values[result.index()].region = self.region);
            }
            Instruction::Set(var, _) => self.write(*var),
            Instruction::If { then, otherwise, .. } => {
                let leaves = |block: &Block| {
                    matches!(block.last().map(|s| &s.instruction), Some(Instruction::Break(_)))
                };
                let (mut first, mut second) = (self.conditional(then), self.conditional(otherwise));
                second.sort();
                if leaves(then) {
                    first = second;
                } else if !leaves(otherwise) {
                    first.retain(|var| second.binary_search(var).is_ok());
                }
                first.into_iter().for_each(|var| self.write(var));
            }
            Instruction::Scope { label, body } if self.regions.contains(label) => {
                self.region = Some(*label);
                self.named.clear();
                self.keeps = false;
                self.block(body);
                self.region = None;
                deduplicate(&mut self.named);
                let facts = self.facts.blocks.entry(ptr::from_ref(body)).or_default();
                facts.named.clone_from(&self.named);
                facts.keeps = self.keeps;
            }
            Instruction::Scope { body, .. } => _ = self.conditional(body),
            Instruction::Loop { body, .. } | Instruction::For { body, .. } => {
                if let Instruction::For { index, .. } = instruction {
                    self.facts.values[index.index()].region = self.region;
                }
                self.loops.push(Vec::new());
                self.conditional(body);
                self.position += 1;
                for var in self.loops.pop().unwrap_or_default() {
                    self.facts.vars[var.index()].last_read = self.position;
                }
            }
            _ => {}
        }
    }

    fn is_lazy(&self, value: Value, op: Op) -> bool {
        let ty = |value| self.kernel.values[value];
        match op {
            Op::Constant(_) | Op::Param(_) | Op::Builtin(..) => true,
            Op::Compare(Comparison::ULt, ..) => true,
            Op::Convert(Conversion::ZeroExtend | Conversion::SignExtend, narrow) => {
                (ty(narrow), ty(value)) == (Type::I32, Type::I64)
            }
            _ => false,
        }
    }

    fn recipe(&self, value: Value, op: Op) -> Option<u32> {
        let pure = op.is_speculatable();
        let mut total = (pure && !self.kernel.values[value].is_float()).then_some(1);
        op.operands(|operand| {
            let facts = self.facts.values[operand.index()];
            total = total
                .zip(if facts.region.is_none() && !facts.lazy { Some(0) } else { facts.recipe })
                .map(|(a, b)| a + b);
        });
        total.filter(|&total| total <= SHORT_RECIPE)
    }

    fn use_value(&mut self, value: Value) {
        let facts = &mut self.facts.values[value.index()];
        facts.used = true;
        match facts.op {
            Some(op) if facts.is_computed_in(self.region) => {
                op.operands(|operand| self.use_value(operand))
            }
            _ if facts.region.is_some() && facts.region != self.region => {
                (facts.crosses, self.keeps) = (true, true);
            }
            _ => {}
        }
    }

    fn write(&mut self, var: Var) {
        self.named.push(var);
        let write = Some(Write { loops: self.loops.len(), region: self.region });
        self.undo.push((var, std::mem::replace(&mut self.definite[var.index()], write)));
    }

    fn read(&mut self, var: Var) {
        self.named.push(var);
        let (write, facts) = (self.definite[var.index()], &mut self.facts.vars[var.index()]);
        facts.last_read = self.position;
        facts.reads_zero |= write.is_none();
        facts.crosses |= write.is_none_or(|write| write.region != self.region);
        if let Some(carried) = self.loops.get_mut(write.map_or(0, |write| write.loops)) {
            carried.push(var);
        }
    }
}
