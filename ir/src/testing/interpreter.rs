//! The reference interpreter: one item at a time, from barrier to barrier.

use std::array;

use super::steps::{Step, flatten};
use crate::eval::binary;
use crate::text::Line;
use crate::{
    Address, Arena, AtomicOp, Builtin, Constant, Failure, Function, FunctionId, Geometry, Handle,
    Instruction, Kernel, MemoryId, Op, SUB_GROUP_SIZE, Site, Space, SubGroupOp, Type, Value, Var,
    eval,
};

/// Fills memory whose contents are unspecified.
const UNWRITTEN: u8 = 0xa5;
/// The steps after which one item counts as hung.
const PATIENCE: u32 = 10_000_000;

/// A global or local memory of a launch. No two overlap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// Its contents.
    Global(Vec<u8>),
    /// Its size in bytes.
    Local(usize),
}

/// All the inputs of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// The work-items.
    pub geometry: Geometry,
    /// One word for each parameter.
    pub scalars: Vec<u64>,
    /// One for each global and local memory, in order.
    pub arguments: Vec<Argument>,
}

/// What a launch left behind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// The arguments afterwards.
    pub arguments: Vec<Argument>,
    /// Each failure that a device may report, with zeros after its values.
    pub failures: Vec<Failure>,
    /// Whether any value was a denormal, so that a device which flushes those may give other results.
    pub meets_denormals: bool,
}

/// The kernel did what the IR gives no meaning to.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("work-item {item:?} {problem}, at `{place}`")]
pub struct Undefined {
    /// The global id, in device order.
    pub item: [u64; 3],
    /// What it did.
    pub problem: &'static str,
    /// The statement as text.
    pub place: String,
}

/// Runs a verified kernel.
///
/// A failed item stops, and its team stops at its next collective. A collective that only some items
/// reach is a failure at [`Failure::DIVERGENT_BARRIER`] or [`Failure::DIVERGENT_SUB_GROUP`].
///
/// # Panics
/// If the launch's scalars and arguments are not those that the kernel takes.
pub fn interpret(kernel: &Kernel, launch: &Launch) -> Result<Outcome, Undefined> {
    let mut machine = Machine::new(kernel, &kernel.functions, launch);
    let steps = flatten(kernel);
    let groups = array::from_fn(|axis| launch.geometry.global[axis] / machine.local_range[axis]);
    positions(groups).try_for_each(|group| machine.run_group(&steps, group))?;

    let results = kernel.memories.iter().filter_map(|(id, memory)| match memory.space {
        Space::Global { .. } => Some(Argument::Global(std::mem::take(&mut machine.shared[id]))),
        Space::Local => Some(Argument::Local(machine.shared[id].len())),
        _ => None,
    });
    let (arguments, meets_denormals) = (results.collect(), machine.meets_denormals);
    Ok(Outcome { arguments, failures: machine.failures, meets_denormals })
}

fn positions([x, y, z]: [u64; 3]) -> impl Iterator<Item = [u64; 3]> {
    (0..x * y * z).map(move |n| [n % x, n / x % y, n / x / y])
}

struct Machine<'a> {
    kernel: &'a Kernel,
    functions: &'a Arena<FunctionId, Function>,
    launch: &'a Launch,
    local_range: [u64; 3],
    shared: Arena<MemoryId, Vec<u8>>,
    failures: Vec<Failure>,
    meets_denormals: bool,
}

struct Item {
    global_id: [u64; 3],
    next: usize,
    steps_left: u32,
    values: Arena<Value, Constant>,
    vars: Arena<Var, Constant>,
    private: Arena<MemoryId, Vec<u8>>,
}

/// Why an item stopped.
#[derive(Clone, Copy, PartialEq)]
enum Pause {
    Finished,
    Failed,
    /// At the collective that is this step.
    Waiting(usize),
}

impl<'a> Machine<'a> {
    fn new(
        kernel: &'a Kernel,
        functions: &'a Arena<FunctionId, Function>,
        launch: &'a Launch,
    ) -> Self {
        let mut arguments = launch.arguments.iter();
        let shared = kernel.memories.iter().map(|(_, memory)| match &memory.space {
            Space::Global { .. } | Space::Local => match arguments.next().expect("an argument") {
                Argument::Global(bytes) => bytes.clone(),
                Argument::Local(bytes) => vec![UNWRITTEN; *bytes],
            },
            Space::Private { .. } => Vec::new(),
            Space::Constant(bytes) => bytes.to_vec(),
            Space::Params => launch.scalars.iter().flat_map(|word| word.to_le_bytes()).collect(),
        });
        let local_range = launch.geometry.local.unwrap_or([1; 3]);
        Self {
            kernel,
            functions,
            launch,
            local_range,
            shared: shared.collect(),
            failures: Vec::new(),
            meets_denormals: false,
        }
    }

    /// Runs a function as a launch of one item, whose scalars are the arguments.
    fn call(
        &mut self,
        function: FunctionId,
        scalars: Vec<u64>,
    ) -> Result<Vec<Constant>, Undefined> {
        let (function, geometry) = (&self.functions[function], self.launch.geometry);
        let launch = Launch { geometry, scalars, arguments: Vec::new() };
        let mut machine = Machine::new(function, self.functions, &launch);
        let mut item = machine.item([0; 3]);
        machine.resume(&flatten(function), &mut item)?;
        self.meets_denormals |= machine.meets_denormals;
        Ok(function.results().iter().map(|&result| item.values[result]).collect())
    }

    fn run_group(&mut self, steps: &[Step<'_>], group: [u64; 3]) -> Result<(), Undefined> {
        for (id, _) in self.kernel.memories.iter().filter(|(_, m)| m.space == Space::Local) {
            self.shared[id].fill(UNWRITTEN);
        }
        let range = self.local_range;
        let mut items: Vec<_> = positions(range)
            .map(|local| self.item(array::from_fn(|axis| group[axis] * range[axis] + local[axis])))
            .collect();
        loop {
            let sub_groups = items.chunks_mut(SUB_GROUP_SIZE as usize);
            let pauses = sub_groups.map(|items| self.run_sub_group(steps, group, items));
            let pauses = pauses.collect::<Result<Vec<_>, _>>()?.concat();
            if pauses.contains(&Pause::Failed) {
                return Ok(());
            }
            if pauses.iter().any(|&pause| pause != pauses[0]) {
                self.diverge(Failure::DIVERGENT_BARRIER, group);
                return Ok(());
            }
            let Pause::Waiting(step) = pauses[0] else { return Ok(()) };
            if let Step::Run(&Instruction::Let(result, Op::GroupAny(vote))) = steps[step] {
                let any = Constant::bool(items.iter().any(|item| item.values[vote].bits() == 1));
                items.iter_mut().for_each(|item| item.values[result] = any);
            }
        }
    }

    /// Runs items until none can go on without the rest of the group.
    fn run_sub_group(
        &mut self,
        steps: &[Step<'_>],
        group: [u64; 3],
        items: &mut [Item],
    ) -> Result<Vec<Pause>, Undefined> {
        let operation = |pause: &Pause| match *pause {
            Pause::Waiting(step) => match steps[step] {
                Step::Run(&Instruction::Let(result, Op::SubGroup(op))) => Some((result, op)),
                _ => None,
            },
            _ => None,
        };
        loop {
            let pauses = items.iter_mut().map(|item| self.resume(steps, item));
            let pauses = pauses.collect::<Result<Vec<_>, _>>()?;
            let waiting = pauses.iter().find_map(operation);
            let Some((result, op)) = waiting.filter(|_| !pauses.contains(&Pause::Failed)) else {
                return Ok(pauses);
            };
            if pauses.iter().any(|&pause| pause != pauses[0]) {
                self.diverge(Failure::DIVERGENT_SUB_GROUP, group);
                return Ok(vec![Pause::Failed]);
            }
            let results = exchange(op, |value| items.iter().map(|it| it.values[value]).collect());
            items.iter_mut().zip(results).for_each(|(item, value)| item.values[result] = value);
        }
    }

    fn diverge(&mut self, site: Site, group: [u64; 3]) {
        let values = array::from_fn(|axis| group.get(axis).copied().unwrap_or(0));
        self.failures.push(Failure { site, values });
    }

    fn item(&self, global_id: [u64; 3]) -> Item {
        let private = self.kernel.memories.iter().map(|(_, memory)| match memory.space {
            Space::Private { bytes } => vec![UNWRITTEN; bytes as usize],
            _ => Vec::new(),
        });
        Item {
            global_id,
            next: 0,
            steps_left: PATIENCE,
            values: self.kernel.values.table(Constant::bool(false)),
            vars: self.kernel.vars.iter().map(|(_, &ty)| Constant::new(ty, 0)).collect(),
            private: private.collect(),
        }
    }

    fn resume(&mut self, steps: &[Step<'_>], item: &mut Item) -> Result<Pause, Undefined> {
        while let Some(step) = steps.get(item.next) {
            item.next += 1;
            let Some(steps_left) = item.steps_left.checked_sub(1) else {
                let place = self.kernel.name.clone();
                return Err(Undefined { item: item.global_id, problem: "does not end", place });
            };
            item.steps_left = steps_left;
            match *step {
                Step::Run(instruction) if instruction.is_collective() => {
                    return Ok(Pause::Waiting(item.next - 1));
                }
                Step::Run(Instruction::Check { condition, site, values })
                    if item.values[*condition].bits() == 0 =>
                {
                    let bits =
                        |n| values.get(n).map_or(0, |&value: &Value| item.values[value].bits());
                    self.failures.push(Failure { site: *site, values: array::from_fn(bits) });
                    return Ok(Pause::Failed);
                }
                Step::Run(Instruction::Call { function, arguments, results }) => {
                    let scalars =
                        arguments.iter().map(|&value| item.values[value].bits()).collect();
                    for (&result, value) in results.iter().zip(self.call(*function, scalars)?) {
                        item.values[result] = value;
                    }
                }
                Step::Run(instruction) => self.run(instruction, item).map_err(|problem| {
                    let place = Line(self.kernel, instruction).to_string();
                    Undefined { item: item.global_id, problem, place }
                })?,
                Step::Jump(target) => item.next = target,
                Step::JumpUnless(condition, target) if item.values[condition].bits() == 0 => {
                    item.next = target;
                }
                Step::JumpUnlessBelow { index, count, target }
                    if item.values[index].bits() >= item.values[count].bits() =>
                {
                    item.next = target;
                }
                Step::JumpUnless(..) | Step::JumpUnlessBelow { .. } => {}
                Step::Zero(index) => {
                    item.values[index] = Constant::new(self.kernel.values[index], 0)
                }
                Step::Increment(index) => {
                    let present = item.values[index];
                    item.values[index] = Constant::new(present.ty(), present.bits() + 1);
                }
            }
        }
        Ok(Pause::Finished)
    }

    fn run(&mut self, instruction: &Instruction, item: &mut Item) -> Result<(), &'static str> {
        match *instruction {
            Instruction::Let(value, ref op) => {
                item.values[value] = self.op(op, self.kernel.values[value], item)?;
                self.meets_denormals |= item.values[value].is_denormal();
            }
            Instruction::Set(var, value) => item.vars[var] = item.values[value],
            Instruction::Store(at, value) => {
                let value = item.values[value];
                write(self.place(at, value.ty(), item)?, value);
            }
            Instruction::WideLoad(at, ref values) | Instruction::WideStore(at, ref values) => {
                let size = self.kernel.values[values[0]].bytes();
                let start = item.values[at.index].bits() as u32;
                let start = start.wrapping_mul(at.stride).wrapping_add(at.offset);
                let known = start | self.kernel.memories[at.memory].align;
                if !known.is_multiple_of(size * values.len() as u32) {
                    return Err("makes a misaligned access");
                }
                for (offset, &value) in (at.offset..).step_by(size as usize).zip(values) {
                    let part = match (instruction, Address { offset, ..at }) {
                        (Instruction::WideLoad(..), at) => Instruction::Let(value, Op::Load(at)),
                        (_, at) => Instruction::Store(at, value),
                    };
                    self.run(&part, item)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn op(&mut self, op: &Op, ty: Type, item: &mut Item) -> Result<Constant, &'static str> {
        Ok(match *op {
            Op::Param(param) => Constant::new(ty, self.launch.scalars[param.index()]),
            Op::Builtin(builtin, axis) => {
                let axis = axis as usize;
                let (id, local) = (item.global_id[axis], self.local_range[axis]);
                let global = self.launch.geometry.global[axis];
                let bits = match builtin {
                    Builtin::GlobalId => id,
                    Builtin::GlobalRange => global,
                    Builtin::LocalId => id % local,
                    Builtin::LocalRange => local,
                    Builtin::GroupId => id / local,
                    Builtin::GroupRange => global / local,
                };
                Constant::new(ty, bits)
            }
            Op::Get(var) => item.vars[var],
            Op::Load(at) | Op::VolatileLoad(at) => read(self.place(at, ty, item)?, ty),
            Op::Atomic(action, at, _) => {
                let old = read(self.place(at, ty, item)?, ty);
                let new = match action {
                    AtomicOp::Swap(new) => item.values[new],
                    AtomicOp::CompareExchange(expected, new) if item.values[expected] == old => {
                        item.values[new]
                    }
                    AtomicOp::Load | AtomicOp::CompareExchange(..) => old,
                    AtomicOp::Update(op, operand) => {
                        binary(op, old, item.values[operand]).unwrap_or(old)
                    }
                };
                write(self.place(at, ty, item)?, new);
                old
            }
            _ => eval(op, ty, |value| Some(item.values[value])).ok_or("has an invalid divisor")?,
        })
    }

    fn place<'m>(
        &'m mut self,
        at: Address,
        ty: Type,
        item: &'m mut Item,
    ) -> Result<&'m mut [u8], &'static str> {
        let index = item.values[at.index];
        if index.ty() == Type::I32 && index.signed() < 0 {
            return Err("has a 32-bit index past 2^31");
        }
        let memory = match self.kernel.memories[at.memory].space {
            Space::Private { .. } => &mut item.private[at.memory],
            _ => &mut self.shared[at.memory],
        };
        let start = index.bits().wrapping_mul(at.stride.into()).wrapping_add(at.offset.into());
        let rest = usize::try_from(start).ok().and_then(|start| memory.get_mut(start..));
        rest.and_then(|rest| rest.get_mut(..ty.bytes() as usize)).ok_or("accesses out of bounds")
    }
}

/// Each item's result of `op`, where `operand` gives a value for each item.
fn exchange(op: SubGroupOp, operand: impl Fn(Value) -> Vec<Constant>) -> Vec<Constant> {
    let combine = |op| move |a, b| binary(op, a, b).expect("no fold divides");
    match op {
        SubGroupOp::Any(vote) => {
            let votes = operand(vote);
            vec![Constant::bool(votes.iter().any(|vote| vote.bits() == 1)); votes.len()]
        }
        SubGroupOp::Shuffle(how, value, named) => {
            let values = operand(value);
            let source = |(lane, named): (u32, Constant)| {
                values[how.source(lane, named.bits() as u32, values.len() as u32) as usize]
            };
            (0..).zip(operand(named)).map(source).collect()
        }
        SubGroupOp::Reduce(op, value) => {
            vec![SubGroupOp::reduce(operand(value), combine(op)); operand(value).len()]
        }
        SubGroupOp::Scan(op, value) => {
            let values = operand(value);
            let total = |count| SubGroupOp::last_of_scan(values[..count].to_vec(), combine(op));
            (1..=values.len()).map(total).collect()
        }
    }
}

fn read(place: &[u8], ty: Type) -> Constant {
    let mut word = [0; 8];
    word[..place.len()].copy_from_slice(place);
    Constant::new(ty, u64::from_le_bytes(word))
}

fn write(place: &mut [u8], value: Constant) {
    place.copy_from_slice(&value.bits().to_le_bytes()[..place.len()]);
}
