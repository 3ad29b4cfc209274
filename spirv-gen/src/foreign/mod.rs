//! Vets SPIR-V that syclone did not generate, and reads its kernels' signatures.
//!
//! Drivers trust their input, and crash or end the process on a damaged module. The checks here are
//! of structure: the grammar, whole functions, and that each id names the right kind of thing. The
//! typing of each instruction is left to `spirv-val`.

mod error;
mod read;
mod shaders;

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{
    AddressingModel, Capability, ExecutionModel, MemoryModel, Op, StorageClass, Word,
};
use syclone_ir::gpu::Features;

use self::error::Fault;
pub use self::error::Malformed;
use self::read::Module;
pub use self::shaders::Shader;
use crate::{Unsupported, check_capabilities};

/// What a kernel takes in one position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// A pointer to global or constant memory.
    Global,
    /// A pointer to work-group memory.
    Local,
    /// An integer or a float.
    Scalar {
        /// Its size.
        bytes: u32,
    },
    /// A vector, struct, image or the like.
    Other,
}

/// An entry point.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    /// Its name.
    pub name: String,
    /// Its parameters, in order.
    pub parameters: Vec<Parameter>,
}

/// What a module offers and needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary<Entry = Signature> {
    /// The SPIR-V version, major first.
    pub version: (u8, u8),
    /// Its kernels. There is at least one.
    pub kernels: Vec<Entry>,
    capabilities: Vec<Capability>,
}

impl<Entry> Summary<Entry> {
    /// Whether the module declares a capability.
    pub fn declares(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    /// Whether a device has the abilities that the module declares, of those that [`Features`] lists.
    pub fn check(&self, features: &Features) -> Result<(), Unsupported> {
        check_capabilities(|capability| self.declares(capability), features)
    }
}

/// Checks the contents of a `.spv` file in the OpenCL flavour.
pub fn inspect(bytes: &[u8]) -> Result<Summary, Malformed> {
    let module = Module::read(bytes)?;
    if module.model() != [AddressingModel::Physical64.into(), MemoryModel::OpenCL.into()] {
        return Err(Fault::Flavour.into());
    }
    Ok(module.summary(Module::signature)?)
}

/// Checks the contents of a `.spv` file of compute shaders, which use no descriptors.
pub fn inspect_shaders(bytes: &[u8]) -> Result<Summary<Shader>, Malformed> {
    let module = Module::read(bytes)?;
    if !matches!(
        module.model(),
        [_, Operand::MemoryModel(MemoryModel::GLSL450 | MemoryModel::Vulkan)]
    ) {
        return Err(Fault::NotForVulkan.into());
    }
    Ok(module.summary(Module::shader)?)
}

impl Module {
    /// Its addressing and memory models.
    fn model(&self) -> &[Operand] {
        let declared =
            self.instructions.iter().rfind(|other| other.class.opcode == Op::MemoryModel);
        declared.map_or(&[], |declared| &declared.operands)
    }

    fn summary<Entry>(
        &self,
        entry: fn(&Self, &[Operand]) -> Result<Entry, Fault>,
    ) -> Result<Summary<Entry>, Fault> {
        self.instructions.iter().try_for_each(|instruction| self.check(instruction))?;

        let (mut kernels, mut capabilities) = (Vec::new(), Vec::new());
        for instruction in &self.instructions {
            match (instruction.class.opcode, &instruction.operands[..]) {
                (Op::EntryPoint, operands) => kernels.push(entry(self, operands)?),
                (Op::Capability, &[Operand::Capability(capability)]) => {
                    capabilities.push(capability)
                }
                _ => {}
            }
        }
        if kernels.is_empty() {
            return Err(Fault::NoEntryPoint);
        }
        Ok(Summary { version: self.version, kernels, capabilities })
    }

    fn expect(&self, id: Word, kind: &'static str, test: impl Fn(Op) -> bool) -> Result<(), Fault> {
        if test(self.get(id)?.class.opcode) { Ok(()) } else { Err(Fault::WrongKind { id, kind }) }
    }

    fn expect_type(&self, id: Word) -> Result<(), Fault> {
        self.expect(id, "a type", |op| op.is_type())
    }

    /// The width of a literal follows from such a type. For any other, rspirv takes one word.
    fn expect_number_type(&self, id: Word) -> Result<(), Fault> {
        self.expect(id, "a type of numbers", |op| matches!(op, Op::TypeInt | Op::TypeFloat))
    }

    fn check(&self, instruction: &Instruction) -> Result<(), Fault> {
        let opcode = instruction.class.opcode;
        match (opcode, instruction.result_type) {
            (Op::Constant | Op::SpecConstant, Some(ty)) => self.expect_number_type(ty)?,
            (_, Some(ty)) => self.expect_type(ty)?,
            (_, None) => {}
        }
        let uses = instruction.operands.iter().filter_map(Operand::id_ref_any);
        for (position, id) in uses.enumerate() {
            match (opcode, position) {
                // The grammar takes all further operands for ids, though some are not.
                (Op::ExtInst, _) => {
                    return self.expect(id, "an import", |op| op == Op::ExtInstImport);
                }
                (Op::Branch, _) | (Op::BranchConditional | Op::Switch, 1..) => {
                    self.expect(id, "a label", |op| op == Op::Label)?;
                }
                (Op::Switch, 0) => {
                    let ty = self.get(id)?.result_type;
                    self.expect_number_type(ty.ok_or(Fault::WrongKind { id, kind: "a number" })?)?;
                }
                (Op::FunctionCall | Op::EntryPoint | Op::ExecutionMode, 0) => {
                    self.expect(id, "a function", |op| op == Op::Function)?;
                }
                (Op::TypePointer | Op::TypeFunction | Op::TypeStruct | Op::Function, _)
                | (Op::TypeVector | Op::TypeArray, 0) => self.expect_type(id)?,
                _ => _ = self.get(id)?,
            }
        }
        Ok(())
    }

    fn signature(&self, entry_point: &[Operand]) -> Result<Signature, Fault> {
        let [
            Operand::ExecutionModel(ExecutionModel::Kernel),
            Operand::IdRef(function),
            Operand::LiteralString(name),
            ..,
        ] = entry_point
        else {
            return Err(Fault::NotAKernel);
        };
        Ok(Signature { name: name.clone(), parameters: self.parameters(*function, name)? })
    }

    /// Those of an entry point's function, which must have code.
    fn parameters(&self, function: Word, name: &str) -> Result<Vec<Parameter>, Fault> {
        let mut parameters = Vec::new();
        for instruction in &self.instructions[self.position(function)?..] {
            match (instruction.class.opcode, instruction.result_type) {
                (Op::FunctionParameter, Some(ty)) => parameters.push(parameter(self.get(ty)?)),
                (Op::Label, _) => return Ok(parameters),
                (Op::FunctionEnd, _) => break,
                _ => {}
            }
        }
        Err(Fault::NoCode(name.into()))
    }
}

fn parameter(ty: &Instruction) -> Parameter {
    use StorageClass::{CrossWorkgroup, PhysicalStorageBuffer, UniformConstant, Workgroup};
    match (ty.class.opcode, ty.operands.first()) {
        (Op::TypePointer | Op::TypeUntypedPointerKHR, Some(Operand::StorageClass(class))) => {
            match class {
                CrossWorkgroup | PhysicalStorageBuffer | UniformConstant => Parameter::Global,
                Workgroup => Parameter::Local,
                _ => Parameter::Other,
            }
        }
        (Op::TypeInt | Op::TypeFloat, Some(Operand::LiteralBit32(bits))) => {
            Parameter::Scalar { bytes: bits / 8 }
        }
        _ => Parameter::Other,
    }
}
