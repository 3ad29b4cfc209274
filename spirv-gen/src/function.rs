//! The entry point and what it calls, with their statements as basic blocks.
//!
//! Variables stay in memory, since every driver promotes them itself. The OpenCL flavour needs only that a block
//! follows those that dominate it. A shader also says where each branch and loop ends.

use rspirv::dr::Operand;
use rspirv::spirv::{FunctionControl, LoopControl, MemoryAccess, Op as S, SelectionControl};
use syclone_ir::{
    Address, Arena, AtomicOp, Axis, Block, Builtin, Function, FunctionId, Instruction, Kernel,
    Label, Op, Ordering, Param, SubGroupOp, Type, Value, Var,
};

use crate::debug::Source;
use crate::memory::Pointer;
use crate::module::{Flavour, Id, Module, ids};

/// How a flavour's code gets at what is not a value: arguments, memories and positions.
pub(crate) trait Environment {
    /// Starts the entry point, and gives the scalars that it reads.
    fn arguments(&mut self, module: &mut Module, kernel: &Kernel) -> Arena<Param, Id>;

    /// Declares the memories of a function, or those of the kernel that are no arguments.
    fn storage(&mut self, module: &mut Module, body: &Kernel, source: Option<&Source<'_>>);

    /// A pointer to `count` values of a type. `index` is the address's, with its type.
    fn pointer(
        &mut self,
        module: &mut Module,
        at: Address,
        index: (Id, Type),
        to: (Type, u32),
    ) -> Pointer;

    /// A position or an extent, as an `I64`.
    fn builtin(&mut self, module: &mut Module, builtin: Builtin, axis: Axis) -> Id;
}

/// Translates a lowered kernel's functions, and then its own body, which stays the module's present function.
pub(crate) fn translate(module: &mut Module, kernel: &Kernel, environment: &mut dyn Environment) {
    let mut functions = Arena::default();
    for (_, function) in kernel.functions.iter() {
        let source = Source::describe(module, kernel, function);
        let id = translate_function(module, environment, function, &functions, source);
        functions.push(id);
    }
    let source = Source::describe(module, kernel, kernel);
    let params = environment.arguments(module, kernel);
    let mut writer = Writer::new(module, environment, kernel, params, &functions, source);
    if writer.block(&kernel.body) == Flow::GoesOn {
        module.effect(S::Return, &[]);
    }
    module.builder.name(module.function, &kernel.name);
}

/// Translates a function that calls some of `earlier`.
fn translate_function(
    module: &mut Module,
    environment: &mut dyn Environment,
    function: &Function,
    earlier: &Arena<FunctionId, Id>,
    source: Option<Source<'_>>,
) -> Id {
    let declare = |(_, &ty)| {
        let ty = module.scalar(ty);
        module.parameter(ty)
    };
    let params = function.params.iter().map(declare).collect();
    let mut writer = Writer::new(module, environment, function, params, earlier, source);
    writer.block(&function.body);
    let types = writer.types_of(function.results());
    let result = module.result_type(&types);
    // The front end has inlined all that is worth it, and a driver would take minutes over the rest.
    let id = module.end_function(result, FunctionControl::DONT_INLINE);
    // Drivers merge functions that have one name, and a generic helper can give several.
    module.builder.name(id, format!("f{}_{}", earlier.len(), function.name));
    id
}

/// Whether control reaches the end of some statements.
#[derive(Clone, Copy, PartialEq)]
enum Flow {
    GoesOn,
    Leaves,
}

struct Writer<'a> {
    kernel: &'a Kernel,
    module: &'a mut Module,
    environment: &'a mut dyn Environment,
    functions: &'a Arena<FunctionId, Id>,
    source: Option<Source<'a>>,
    values: Arena<Value, Id>,
    params: Arena<Param, Id>,
    vars: Arena<Var, Id>,
    /// The block after each labelled statement that something has left so far.
    exits: Arena<Label, Option<Id>>,
}

impl<'a> Writer<'a> {
    /// Declares the storage of a body, which is to be written next.
    fn new(
        module: &'a mut Module,
        environment: &'a mut dyn Environment,
        kernel: &'a Kernel,
        params: Arena<Param, Id>,
        functions: &'a Arena<FunctionId, Id>,
        source: Option<Source<'a>>,
    ) -> Self {
        environment.storage(module, kernel, source.as_ref());
        let vars = kernel.vars.iter().map(|(_, &ty)| module.zeroed_variable(ty)).collect();
        let (values, exits) = (kernel.values.table(0), kernel.labels.table(None));
        Self { kernel, module, environment, functions, source, values, params, vars, exits }
    }

    fn types_of(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.kernel.values[value]).collect()
    }

    fn ids_of(&self, values: &[Value]) -> Vec<Id> {
        values.iter().map(|&value| self.values[value]).collect()
    }

    fn block(&mut self, block: &Block) -> Flow {
        let outer = self.module.position;
        for statement in block {
            if let (Some(source), Some(location)) = (&self.source, statement.location) {
                self.module.position = Some(source.position(location));
            }
            if self.instruction(&statement.instruction) == Flow::Leaves {
                self.module.position = outer;
                return Flow::Leaves;
            }
        }
        Flow::GoesOn
    }

    /// Writes a nested block, and then a jump to `next` if control gets there.
    fn block_to(&mut self, block: &Block, next: Id) -> Flow {
        let outer = self.module.position;
        let flow = self.block(block);
        if flow == Flow::GoesOn {
            self.module.effect(S::Branch, &[next]);
        }
        self.module.position = outer;
        flow
    }

    fn exit(&mut self, label: Label) -> Id {
        *self.exits[label].get_or_insert_with(|| self.module.id())
    }

    /// Goes on after a labelled statement, if anything left it.
    fn resume(&mut self, label: Label) -> Flow {
        let Some(exit) = self.exits[label].take() else { return Flow::Leaves };
        self.module.block(exit);
        Flow::GoesOn
    }

    fn instruction(&mut self, instruction: &Instruction) -> Flow {
        match *instruction {
            Instruction::Let(value, op) => {
                self.values[value] = self.op(op, self.kernel.values[value])
            }
            Instruction::Set(var, value) => {
                self.module.effect(S::Store, &[self.vars[var], self.values[value]]);
            }
            Instruction::Store(address, value) => self.store(address, &[value]),
            Instruction::If { condition, ref then, ref otherwise } => {
                return self.branch(self.values[condition], [then, otherwise]);
            }
            Instruction::Scope { label, ref body } => {
                if self.block(body) == Flow::GoesOn {
                    let Some(exit) = self.exits[label] else { return Flow::GoesOn };
                    self.module.effect(S::Branch, &[exit]);
                }
                return self.resume(label);
            }
            Instruction::Loop { label, ref body } => {
                return self.repeat(label, body, |_| ());
            }
            Instruction::For { label, index, count, ref body } => {
                return self.counted_loop(label, index, count, body);
            }
            Instruction::Break(label) => {
                let exit = self.exit(label);
                self.module.effect(S::Branch, &[exit]);
                return Flow::Leaves;
            }
            Instruction::WideLoad(address, ref results) => {
                let ty = self.kernel.values[results[0]];
                let ids = self.load(address, ty, results.len(), MemoryAccess::NONE);
                results.iter().zip(ids).for_each(|(&result, id)| self.values[result] = id);
            }
            Instruction::WideStore(address, ref values) => self.store(address, values),
            Instruction::Barrier(ordered) => self.module.barrier(ordered),
            Instruction::Fence(ordering) => self.module.fence(ordering),
            Instruction::Check { .. } => unreachable!("the GPU lowering leaves no checks"),
            Instruction::Call { function, ref arguments, ref results } => {
                let (arguments, types) = (self.ids_of(arguments), self.types_of(results));
                let ids = self.module.call_function(self.functions[function], &arguments, &types);
                results.iter().zip(ids).for_each(|(&result, id)| self.values[result] = id);
            }
            Instruction::Return(ref results) => {
                self.module.return_results(&self.ids_of(results), &self.types_of(results));
                return Flow::Leaves;
            }
        }
        Flow::GoesOn
    }

    fn branch(&mut self, condition: Id, arms: [&Block; 2]) -> Flow {
        if arms.iter().all(|arm| arm.is_empty()) {
            return Flow::GoesOn;
        }
        let join = self.module.id();
        let labels = arms.map(|arm| if arm.is_empty() { join } else { self.module.id() });
        if self.module.flavour == Flavour::Vulkan {
            let operands = vec![Operand::IdRef(join), SelectionControl::NONE.into()];
            self.module.effect_with(S::SelectionMerge, operands);
        }
        self.module.effect(S::BranchConditional, &[condition, labels[0], labels[1]]);
        let mut flow = Flow::Leaves;
        for (arm, label) in arms.into_iter().zip(labels) {
            if label != join {
                self.module.block(label);
            }
            if label == join || self.block_to(arm, join) == Flow::GoesOn {
                flow = Flow::GoesOn;
            }
        }
        // A shader has the block where its branch ends, even if control cannot get there.
        if flow == Flow::GoesOn || self.module.flavour == Flavour::Vulkan {
            self.module.block(join);
            return Flow::GoesOn;
        }
        Flow::Leaves
    }

    /// Jumps to a new block, and gives its label.
    fn start_block(&mut self) -> Id {
        let block = self.module.id();
        self.module.effect(S::Branch, &[block]);
        self.module.block(block);
        block
    }

    /// Writes a loop, each of whose rounds starts with what `head` writes.
    fn repeat(&mut self, label: Label, body: &Block, head: impl FnOnce(&mut Self)) -> Flow {
        let start = self.start_block();
        if self.module.flavour == Flavour::OpenCl {
            head(self);
            self.block_to(body, start);
            return self.resume(label);
        }
        let (end, next_round) = (self.module.id(), self.module.id());
        let operands = [ids(&[end, next_round]), vec![LoopControl::NONE.into()]].concat();
        self.module.effect_with(S::LoopMerge, operands);
        self.start_block();
        self.exits[label] = Some(end);
        head(self);
        self.block_to(body, next_round);
        self.module.block(next_round);
        self.module.effect(S::Branch, &[start]);
        self.resume(label)
    }

    fn counted_loop(&mut self, label: Label, index: Value, count: Value, body: &Block) -> Flow {
        let ty = self.kernel.values[index];
        let (count, counter) = (self.values[count], self.module.zeroed_variable(ty));
        self.repeat(label, body, |this| {
            let current = this.module.op(S::Load, ty, [counter]);
            this.values[index] = current;
            let more = this.module.op(S::ULessThan, Type::Bool, [current, count]);
            let (inside, exit) = (this.module.id(), this.exit(label));
            this.module.effect(S::BranchConditional, &[more, inside, exit]);

            this.module.block(inside);
            let one = this.module.int(ty, 1);
            let next = this.module.op(S::IAdd, ty, [current, one]);
            this.module.effect(S::Store, &[counter, next]);
        })
    }

    fn op(&mut self, op: Op, ty: Type) -> Id {
        let (module, values) = (&mut self.module, &self.values);
        match op {
            Op::Constant(constant) => module.constant(constant),
            Op::Param(param) => self.params[param],
            Op::Builtin(builtin, axis) => self.environment.builtin(module, builtin, axis),
            Op::Get(var) => module.op(S::Load, ty, [self.vars[var]]),
            Op::Unary(op, x) => module.unary(op, ty, values[x]),
            Op::Binary(op, a, b) => module.binary(op, ty, values[a], values[b]),
            Op::Compare(comparison, a, b) => module.compare(comparison, values[a], values[b]),
            Op::Convert(how, x) => module.convert(how, self.kernel.values[x], ty, values[x]),
            Op::MulAdd(a, b, c) => module.mul_add(ty, [a, b, c].map(|x| values[x])),
            Op::Select(first, a, b) => module.op(S::Select, ty, [first, a, b].map(|x| values[x])),
            Op::Load(address) => self.load(address, ty, 1, MemoryAccess::NONE)[0],
            Op::VolatileLoad(address) => self.load(address, ty, 1, MemoryAccess::VOLATILE)[0],
            Op::Atomic(op, address, ordering) => self.atomic(op, address, ty, ordering),
            Op::GroupAny(_) => unreachable!("the GPU lowering is told to emulate votes"),
            Op::SubGroup(SubGroupOp::Any(vote)) => module.sub_group_any(values[vote]),
            Op::SubGroup(SubGroupOp::Reduce(op, x)) => module.sub_group_reduce(op, values[x]),
            Op::SubGroup(SubGroupOp::Shuffle(how, x, operand)) => {
                let id = self.environment.builtin(module, Builtin::LocalId, Axis::X);
                self.module.shuffle(how, ty, [self.values[x], self.values[operand], id])
            }
            Op::SubGroup(SubGroupOp::Scan(..)) => unreachable!("lowering expands scans"),
        }
    }

    fn pointer(&mut self, at: Address, ty: Type, count: usize) -> Pointer {
        let index = (self.values[at.index], self.kernel.values[at.index]);
        self.environment.pointer(self.module, at, index, (ty, count as u32))
    }

    fn load(&mut self, address: Address, ty: Type, count: usize, flags: MemoryAccess) -> Vec<Id> {
        let from = self.pointer(address, ty, count);
        self.module.load(from, ty, count, flags)
    }

    fn store(&mut self, address: Address, values: &[Value]) {
        let ty = self.kernel.values[values[0]];
        let to = self.pointer(address, ty, values.len());
        self.module.store(to, ty, &self.ids_of(values));
    }

    fn atomic(&mut self, op: AtomicOp, address: Address, ty: Type, ordering: Ordering) -> Id {
        let at = self.pointer(address, ty, 1);
        let (module, values) = (&mut self.module, &self.values);
        match op {
            AtomicOp::Load => module.atomic(S::AtomicLoad, at, ty, ordering, &[]),
            AtomicOp::Swap(new) => {
                module.atomic(S::AtomicExchange, at, ty, ordering, &[values[new]])
            }
            AtomicOp::CompareExchange(old, new) => {
                let operands = [values[new], values[old]];
                module.atomic(S::AtomicCompareExchange, at, ty, ordering, &operands)
            }
            AtomicOp::Update(op, value) => {
                module.atomic_update(op, at, ty, ordering, values[value])
            }
        }
    }
}
