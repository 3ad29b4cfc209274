//! The one signature of a lowered kernel, and the arguments that a launch binds to it.

use super::{Features, Piece};
use crate::builder::{Builder, Emit};
use crate::{
    Address, Arena, Axis, Constant, Handle, Instruction, Kernel, Memory, MemoryId, Op, Param,
    Space, Type, walk, walk_mut,
};

/// One parameter of the generated function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// A global or local memory.
    Memory(MemoryId),
    /// An `I64` to add to the global memory before it.
    ByteOffset(MemoryId),
    /// A scalar, of the type that the lowered kernel gives it.
    Scalar(Param),
}

/// The memory that a launch binds to a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The launch's argument at this position.
    Argument(usize),
    /// The launch's failure slot: see [`FAILURE_BYTES`](super::FAILURE_BYTES).
    Failure,
    /// Four bytes of device memory that are zero before the launch. They may be the slot's first.
    Claim,
    /// The launch's scalars, as little-endian 64-bit words in global memory.
    Spill,
}

/// The argument for one [`Parameter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// The memory. If no [`Binding::ByteOffset`] follows, the host adds the offset.
    Memory(Source),
    /// The offset of the memory in its allocation, as an `I64`.
    ByteOffset(Source),
    /// A scalar.
    Scalar(Constant),
}

/// Where the value of a lowered kernel's scalar comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scalar {
    Launch(usize),
    FirstItem(Axis),
    FirstGroup(Axis),
    /// From the piece's first item to the end of the launch.
    ItemsLeft(Axis),
    GlobalRange(Axis),
    GroupRange(Axis),
    /// Always zero, which a driver's optimiser cannot know.
    Zero,
}

/// The origin of each parameter and memory of a kernel that is being lowered.
pub(super) struct Inputs {
    scalars: Arena<Param, Scalar>,
    launch_scalars: usize,
    memories: Arena<MemoryId, Option<Source>>,
}

impl Inputs {
    pub fn of(kernel: &Kernel) -> Self {
        let mut positions = 0..;
        let sources = kernel.memories.iter().map(|(_, memory)| match memory.space.is_argument() {
            true => positions.next().map(Source::Argument),
            false => None,
        });
        Self {
            scalars: (0..kernel.params.len()).map(Scalar::Launch).collect(),
            launch_scalars: kernel.params.len(),
            memories: sources.collect(),
        }
    }

    pub fn add_memory(&mut self, kernel: &mut Kernel, source: Source) -> MemoryId {
        kernel.memories.push(Memory { space: Space::Global { disjoint: true }, align: 8 });
        self.memories.push(Some(source))
    }

    /// The memory that is bound to `source`, which is added if there is none.
    pub fn memory(&mut self, kernel: &mut Kernel, source: Source) -> MemoryId {
        let known = self.memories.iter().find(|(_, other)| **other == Some(source));
        known.map(|(id, _)| id).unwrap_or_else(|| self.add_memory(kernel, source))
    }

    /// A memory that the generated module declares itself.
    pub fn add_own_memory(&mut self, kernel: &mut Kernel, space: Space) -> MemoryId {
        kernel.memories.push(Memory { space, align: 8 });
        self.memories.push(None)
    }

    /// A new `I64` parameter that is always zero.
    pub fn add_zero(&mut self, kernel: &mut Kernel) -> Param {
        kernel.params.push(Type::I64);
        self.scalars.push(Scalar::Zero)
    }

    /// The parameter that carries a fact of the launch's geometry.
    pub fn scalar(&mut self, kernel: &mut Kernel, scalar: Scalar) -> Param {
        let mut added = (self.launch_scalars..self.scalars.len()).map(Param::new);
        added.find(|&param| self.scalars[param] == scalar).unwrap_or_else(|| {
            kernel.params.push(Type::I64);
            self.scalars.push(scalar)
        })
    }
}

#[derive(Clone, Copy, Debug)]
enum Origin {
    Memory(Source),
    ByteOffset(Source),
    Scalar(Type, Scalar),
}

/// The signature of a lowered kernel: memories in order, and then the scalars that it reads.
#[derive(Clone, Debug)]
pub struct Layout {
    parameters: Vec<Parameter>,
    origins: Vec<Origin>,
    can_fail: bool,
    claims_apart: bool,
    spills: bool,
}

impl Layout {
    pub(super) fn new(kernel: &mut Kernel, mut inputs: Inputs, features: &Features) -> Self {
        for id in (0..kernel.memories.len()).map(MemoryId::new) {
            if kernel.memories[id].space == Space::Params {
                kernel.memories[id].space = Space::Global { disjoint: true };
                inputs.memories[id] = Some(Source::Spill);
            }
        }
        let layout = Self::list(kernel, &inputs, features);
        // No parameter takes more than eight bytes, whatever padding the device adds.
        if 8 * layout.parameters.len() <= features.max_parameter_bytes {
            return layout;
        }
        spill_scalars(kernel, &mut inputs);
        Self::list(kernel, &inputs, features)
    }

    fn list(kernel: &Kernel, inputs: &Inputs, features: &Features) -> Self {
        let mut entries = Vec::new();
        for (id, source) in inputs.memories.iter() {
            let Some(source) = *source else { continue };
            entries.push((Parameter::Memory(id), Origin::Memory(source)));
            if !features.pointer_offsets && kernel.memories[id].space != Space::Local {
                entries.push((Parameter::ByteOffset(id), Origin::ByteOffset(source)));
            }
        }
        let mut is_read = kernel.params.table(false);
        walk(&kernel.body, &mut |statement| {
            if let Instruction::Let(_, Op::Param(param)) = statement.instruction {
                is_read[param] = true;
            }
        });
        for (param, &ty) in kernel.params.iter().filter(|&(param, _)| is_read[param]) {
            entries.push((Parameter::Scalar(param), Origin::Scalar(ty, inputs.scalars[param])));
        }
        let (parameters, origins) = entries.into_iter().unzip();
        let has = |source| inputs.memories.iter().any(|(_, &other)| other == Some(source));
        let [can_fail, claims_apart, spills] =
            [Source::Failure, Source::Claim, Source::Spill].map(has);
        Self { parameters, origins, can_fail, claims_apart, spills }
    }

    /// The parameters of the generated function, in order.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// What a launch binds to a memory, if that is a parameter.
    pub fn source_of(&self, memory: MemoryId) -> Option<Source> {
        self.parameters.iter().zip(&self.origins).find_map(|entry| match entry {
            (&Parameter::Memory(id), &Origin::Memory(source)) if id == memory => Some(source),
            _ => None,
        })
    }

    /// Whether a launch binds [`Source::Failure`].
    pub fn can_fail(&self) -> bool {
        self.can_fail
    }

    /// Whether a launch binds [`Source::Claim`].
    pub fn claims_apart(&self) -> bool {
        self.claims_apart
    }

    /// Whether a launch binds [`Source::Spill`].
    pub fn spills(&self) -> bool {
        self.spills
    }

    /// The argument for each parameter, for one piece of a launch with these scalars.
    #[inline]
    pub fn bindings(
        &self,
        scalars: &[u64],
        piece: &Piece,
    ) -> impl ExactSizeIterator<Item = Binding> {
        self.origins.iter().map(move |origin| match *origin {
            Origin::Memory(source) => Binding::Memory(source),
            Origin::ByteOffset(source) => Binding::ByteOffset(source),
            Origin::Scalar(ty, scalar) => {
                Binding::Scalar(Constant::new(ty, scalar.bits(scalars, piece)))
            }
        })
    }
}

impl Scalar {
    #[inline]
    fn bits(self, scalars: &[u64], piece: &Piece) -> u64 {
        let first_item =
            |axis: Axis| piece.first_group[axis as usize] * piece.group_size[axis as usize];
        let range = |axis: Axis| piece.global_range[axis as usize];
        match self {
            Self::Launch(position) => scalars[position],
            Self::FirstItem(axis) => first_item(axis),
            Self::FirstGroup(axis) => piece.first_group[axis as usize],
            Self::ItemsLeft(axis) => range(axis) - first_item(axis),
            Self::GlobalRange(axis) => range(axis),
            Self::GroupRange(axis) => range(axis) / piece.group_size[axis as usize],
            Self::Zero => 0,
        }
    }
}

/// Loads the launch's scalars from memory. Those of the geometry differ from piece to piece.
fn spill_scalars(kernel: &mut Kernel, inputs: &mut Inputs) {
    let memory = inputs.add_memory(kernel, Source::Spill);
    let mut body = std::mem::take(&mut kernel.body);
    let mut builder = Builder::new(kernel);
    let index = builder.constant(Type::I32, 0);
    walk_mut(&mut body, &mut |statement| {
        if let Instruction::Let(_, op) = &mut statement.instruction
            && let Op::Param(param) = *op
            && param.index() < inputs.launch_scalars
        {
            *op = Op::Load(Address { memory, index, stride: 8, offset: 8 * param.0 });
        }
    });
    builder.block.append(&mut body);
    builder.finish();
}
