//! The entry point and what it calls: their signatures, storage, and statements as basic blocks.
//!
//! Variables stay in memory, since every driver promotes them itself. The OpenCL flavour needs no
//! merge instructions, only that a block follows those that dominate it.

use rspirv::dr::Operand;
use rspirv::spirv::{
    BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, FunctionControl,
    FunctionParameterAttribute, LinkageType, MemoryAccess, Op as S, OpenclStd100Op, StorageClass,
};
use syclone_ir::gpu::{Features, Lowered, Parameter, Scratch};
use syclone_ir::{
    Address, Arena, AtomicOp, Axis, Block, Builtin, Conversion, FloatMode, Function, FunctionId,
    Instruction, Kernel, Label, MemoryId, Op, Ordering, Param, Space, SubGroupOp, Type, Value, Var,
};

use crate::debug::Source;
use crate::memory::{Pointer, unit};
use crate::module::{Id, Module, ids};

/// Translates a lowered kernel. The module is finished by the caller, who checks what it needs.
pub(crate) fn translate(lowered: &Lowered, features: Features) -> Module {
    let kernel = &lowered.kernel;
    let (mut module, mut functions) = (Module::new(features), Arena::default());
    for (_, function) in kernel.functions.iter() {
        let source = Source::describe(&mut module, kernel, function);
        let id = translate_function(&mut module, function, &functions, source);
        functions.push(id);
    }
    let source = Source::describe(&mut module, kernel, kernel);
    let mut writer = Writer::new(&mut module, kernel, &functions, source);
    for &parameter in lowered.layout.parameters() {
        writer.parameter(parameter);
    }
    writer.storage(lowered.scratch);
    if let Some(lanes) = lowered.sub_group_size {
        writer.module.require_sub_group_size(lanes);
    }
    if writer.block(&kernel.body) == Flow::GoesOn {
        writer.module.effect(S::Return, &[]);
    }
    writer.declare_entry_point();
    module
}

/// Translates a function that calls some of `earlier`.
fn translate_function(
    module: &mut Module,
    function: &Function,
    earlier: &Arena<FunctionId, Id>,
    source: Option<Source<'_>>,
) -> Id {
    let mut writer = Writer::new(module, function, earlier, source);
    function.params.iter().for_each(|(param, _)| writer.parameter(Parameter::Scalar(param)));
    writer.storage(None);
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
    functions: &'a Arena<FunctionId, Id>,
    source: Option<Source<'a>>,
    values: Arena<Value, Id>,
    params: Arena<Param, Id>,
    vars: Arena<Var, Id>,
    memories: Arena<MemoryId, Option<Pointer>>,
    /// The block after each labelled statement that something has left so far.
    exits: Arena<Label, Option<Id>>,
    builtins: Vec<(BuiltIn, Id)>,
}

impl<'a> Writer<'a> {
    fn new(
        module: &'a mut Module,
        kernel: &'a Kernel,
        functions: &'a Arena<FunctionId, Id>,
        source: Option<Source<'a>>,
    ) -> Self {
        Self {
            kernel,
            module,
            functions,
            source,
            values: kernel.values.table(0),
            params: kernel.params.table(0),
            vars: Arena::default(),
            memories: kernel.memories.table(None),
            exits: kernel.labels.table(None),
            builtins: Vec::new(),
        }
    }

    fn types_of(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.kernel.values[value]).collect()
    }

    fn ids_of(&self, values: &[Value]) -> Vec<Id> {
        values.iter().map(|&value| self.values[value]).collect()
    }

    fn parameter(&mut self, parameter: Parameter) {
        match parameter {
            Parameter::Scalar(param) => {
                let ty = self.module.scalar(self.kernel.params[param]);
                self.params[param] = self.module.parameter(ty);
            }
            Parameter::Memory(memory) => {
                let space = &self.kernel.memories[memory].space;
                let (class, pointee) = match space {
                    // A driver may align local memory for its declared type alone.
                    Space::Local => (StorageClass::Workgroup, self.module.scalar(Type::I64)),
                    // Intel's GPU compiler adds an offset of its own to each address, unless the
                    // declared type shows alignment.
                    _ => {
                        let unit = unit(self.kernel.memories[memory].align);
                        (StorageClass::CrossWorkgroup, self.module.scalar(unit))
                    }
                };
                let ty = self.module.pointer(class, pointee);
                let id = self.module.parameter(ty);
                if *space == (Space::Global { disjoint: true }) {
                    let no_alias = FunctionParameterAttribute::NoAlias.into();
                    self.module.builder.decorate(id, Decoration::FuncParamAttr, [no_alias]);
                }
                self.memories[memory] = Some(Pointer { id, class, pointee });
            }
            Parameter::ByteOffset(memory) => {
                let ty = self.module.scalar(Type::I64);
                let offset = self.module.parameter(ty);
                let bytes = self.module.cast(self.memory(memory), Type::I8);
                self.memories[memory] = Some(self.module.advance(bytes, offset));
            }
        }
    }

    fn memory(&self, id: MemoryId) -> Pointer {
        self.memories[id].expect("a memory is declared before its use")
    }

    fn storage(&mut self, scratch: Option<Scratch>) {
        if let Some(Scratch { memory, bytes }) = scratch {
            self.memories[memory] =
                Some(self.module.local(bytes, self.kernel.memories[memory].align));
        }
        for (id, memory) in self.kernel.memories.iter() {
            let pointer = match &memory.space {
                Space::Private { bytes } => self.module.private(*bytes, memory.align),
                Space::Constant(bytes) => self.module.table(bytes, memory.align),
                Space::Global { .. } | Space::Local | Space::Params => continue,
            };
            self.memories[id] = Some(pointer);
        }
        for (_, &ty) in self.kernel.vars.iter() {
            let variable = self.module.zeroed_variable(ty);
            self.vars.push(variable);
        }
        if let Some(source) = &self.source {
            source.declare_variables(self.module, &self.memories);
        }
    }

    fn declare_entry_point(self) {
        let (id, builder) = (self.module.function, &mut self.module.builder);
        let inputs: Vec<_> = self.builtins.iter().map(|&(_, variable)| variable).collect();
        builder.entry_point(ExecutionModel::Kernel, id, &self.kernel.name, inputs);
        builder.name(id, &self.kernel.name);
        if self.kernel.floats() == FloatMode::Strict {
            builder.execution_mode(id, ExecutionMode::ContractionOff, []);
        }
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
            Instruction::Store(address, value) => {
                let ty = self.kernel.values[value];
                let to = self.address(address, ty);
                self.module.store(to, ty, self.values[value]);
            }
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
                let head = self.start_loop();
                self.block_to(body, head);
                return self.resume(label);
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
                let first = self.address(address, ty);
                let ids = self.module.wide_load(first, ty, results.len() as u32);
                results.iter().zip(ids).for_each(|(&result, id)| self.values[result] = id);
            }
            Instruction::WideStore(address, ref values) => {
                let (ty, ids) = (self.kernel.values[values[0]], self.ids_of(values));
                let first = self.address(address, ty);
                self.module.wide_store(first, ty, &ids);
            }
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
        if flow == Flow::GoesOn {
            self.module.block(join);
        }
        flow
    }

    /// Jumps to the head of a new loop, and gives its label.
    fn start_loop(&mut self) -> Id {
        let head = self.module.id();
        self.module.effect(S::Branch, &[head]);
        self.module.block(head);
        head
    }

    fn counted_loop(&mut self, label: Label, index: Value, count: Value, body: &Block) -> Flow {
        let ty = self.kernel.values[index];
        let (count, counter) = (self.values[count], self.module.zeroed_variable(ty));
        let head = self.start_loop();
        let current = self.module.op(S::Load, ty, [counter]);
        self.values[index] = current;
        let more = self.module.op(S::ULessThan, Type::Bool, [current, count]);
        let (inside, exit) = (self.module.id(), self.exit(label));
        self.module.effect(S::BranchConditional, &[more, inside, exit]);

        self.module.block(inside);
        let one = self.module.int(ty, 1);
        let next = self.module.op(S::IAdd, ty, [current, one]);
        self.module.effect(S::Store, &[counter, next]);
        self.block_to(body, head);
        self.resume(label)
    }

    fn op(&mut self, op: Op, ty: Type) -> Id {
        let (module, values) = (&mut self.module, &self.values);
        match op {
            Op::Constant(constant) => module.constant(constant),
            Op::Param(param) => self.params[param],
            Op::Builtin(builtin, axis) => self.builtin(spirv_name(builtin), axis),
            Op::Get(var) => module.op(S::Load, ty, [self.vars[var]]),
            Op::Unary(op, x) => module.unary(op, ty, values[x]),
            Op::Binary(op, a, b) => module.binary(op, ty, values[a], values[b]),
            Op::Compare(comparison, a, b) => module.compare(comparison, values[a], values[b]),
            Op::Convert(how, x) => module.convert(how, self.kernel.values[x], ty, values[x]),
            Op::MulAdd(a, b, c) => {
                module.call(OpenclStd100Op::fma, ty, [a, b, c].map(|x| values[x]))
            }
            Op::Select(first, a, b) => module.op(S::Select, ty, [first, a, b].map(|x| values[x])),
            Op::Load(address) => self.load(address, ty, MemoryAccess::NONE),
            Op::VolatileLoad(address) => self.load(address, ty, MemoryAccess::VOLATILE),
            Op::Atomic(op, address, ordering) => self.atomic(op, address, ty, ordering),
            Op::GroupAny(_) => unreachable!("the GPU lowering is told to emulate votes"),
            Op::SubGroup(SubGroupOp::Any(vote)) => module.sub_group_any(values[vote]),
            Op::SubGroup(SubGroupOp::Reduce(op, x)) => module.sub_group_reduce(op, values[x]),
            Op::SubGroup(SubGroupOp::Shuffle(how, x, operand)) => {
                let id = self.builtin(BuiltIn::LocalInvocationId, Axis::X);
                self.module.shuffle(how, ty, [self.values[x], self.values[operand], id])
            }
            Op::SubGroup(SubGroupOp::Scan(..)) => unreachable!("lowering expands scans"),
        }
    }

    fn address(&mut self, Address { memory, index, stride, offset }: Address, ty: Type) -> Pointer {
        let index = match self.kernel.values[index] {
            Type::I64 => self.values[index],
            // Intel's GPU compiler has shorter addresses where it knows that the index is not negative.
            narrow => {
                self.module.convert(Conversion::ZeroExtend, narrow, Type::I64, self.values[index])
            }
        };
        self.module.element(self.memory(memory), ty, index, stride, offset)
    }

    fn load(&mut self, address: Address, ty: Type, flags: MemoryAccess) -> Id {
        let from = self.address(address, ty);
        self.module.load(from, ty, flags)
    }

    fn atomic(&mut self, op: AtomicOp, address: Address, ty: Type, ordering: Ordering) -> Id {
        let at = self.address(address, ty);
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

    fn builtin(&mut self, builtin: BuiltIn, axis: Axis) -> Id {
        let size = self.module.scalar(Type::I64);
        let vector =
            self.module.shared(S::TypeVector, None, vec![Operand::IdRef(size), 3u32.into()]);
        let known = self.builtins.iter().find(|&&(known, _)| known == builtin).map(|&(_, id)| id);
        let variable = known.unwrap_or_else(|| self.declare_builtin(builtin, vector));
        let all = self.module.emit(S::Load, vector, ids(&[variable]));
        self.module.emit(S::CompositeExtract, size, vec![Operand::IdRef(all), (axis as u32).into()])
    }

    fn declare_builtin(&mut self, builtin: BuiltIn, vector: Id) -> Id {
        let module = &mut self.module;
        let variable = module.global_variable(StorageClass::Input, vector, None);
        module.builder.decorate(variable, Decoration::BuiltIn, [builtin.into()]);
        module.builder.decorate(variable, Decoration::Constant, []);
        // Drivers that descend from the Khronos translator find built-ins by this name.
        let import = [format!("__spirv_BuiltIn{builtin:?}").into(), LinkageType::Import.into()];
        module.builder.decorate(variable, Decoration::LinkageAttributes, import);
        module.require(Capability::Linkage);
        self.builtins.push((builtin, variable));
        variable
    }
}

fn spirv_name(builtin: Builtin) -> BuiltIn {
    match builtin {
        Builtin::GlobalId => BuiltIn::GlobalInvocationId,
        Builtin::GlobalRange => BuiltIn::GlobalSize,
        Builtin::LocalId => BuiltIn::LocalInvocationId,
        Builtin::LocalRange => BuiltIn::WorkgroupSize,
        Builtin::GroupId => BuiltIn::WorkgroupId,
        Builtin::GroupRange => BuiltIn::NumWorkgroups,
    }
}
