//! Vets SPIR-V that syclone did not generate, and reads its kernels' signatures.
//!
//! Drivers trust their input, and crash or end the process on a damaged module. The checks here are
//! of structure: the grammar, whole functions, and that each id names the right kind of thing. The
//! typing of each instruction is left to `spirv-val`.

use std::collections::HashMap;

use rspirv::binary::{Consumer, ParseAction, parse_words};
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{
    AddressingModel, Capability, ExecutionModel, MAGIC_NUMBER, MemoryModel, Op, StorageClass, Word,
};

use crate::{Target, Unsupported};

/// The specification's limit on ids. Drivers size tables by a module's bound.
const MAX_BOUND: Word = 4_194_303;

/// Why a module was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the SPIR-V module is malformed: {0}")]
pub struct Malformed(String);

fn refuse<T>(reason: impl Into<String>) -> Result<T, Malformed> {
    Err(Malformed(reason.into()))
}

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
pub struct Summary {
    /// The SPIR-V version, major first.
    pub version: (u8, u8),
    /// Its kernels. There is at least one.
    pub kernels: Vec<Signature>,
    capabilities: Vec<Capability>,
}

impl Summary {
    /// Whether a device has the abilities that the module declares, of those that a target lists.
    pub fn check(&self, target: &Target) -> Result<(), Unsupported> {
        target.check(|capability| self.capabilities.contains(&capability))
    }
}

/// Checks the contents of a `.spv` file.
pub fn inspect(bytes: &[u8]) -> Result<Summary, Malformed> {
    let module = parse(bytes)?;
    let (version, bound) =
        module.header.as_ref().map_or(((1, 0), 0), |header| (header.version(), header.bound));
    let model = [AddressingModel::Physical64.into(), MemoryModel::OpenCL.into()];
    if module.memory_model.as_ref().is_none_or(|declared| declared.operands != model) {
        return refuse("it is not in the OpenCL flavour with 64-bit addresses");
    }
    let definitions = Definitions::collect(&module, bound)?;
    module.all_inst_iter().try_for_each(|instruction| definitions.check(instruction))?;

    let kernels = module.entry_points.iter().map(|entry| definitions.signature(&module, entry));
    let kernels = kernels.collect::<Result<Vec<_>, _>>()?;
    if kernels.is_empty() {
        return refuse("it has no entry point");
    }
    let capabilities =
        module.capabilities.iter().filter_map(|declared| match declared.operands[..] {
            [Operand::Capability(capability)] => Some(capability),
            _ => None,
        });

    Ok(Summary { version, kernels, capabilities: capabilities.collect() })
}

/// Reads a module by the grammar alone.
#[doc(hidden)]
pub fn parse(bytes: &[u8]) -> Result<dr::Module, Malformed> {
    let mut reader = Reader::default();
    parse_words(framed_words(bytes)?, &mut reader).or_else(|error| refuse(error.to_string()))?;
    let mut module = reader.loader.module();
    module.types_global_values.extend(reader.descriptions);
    Ok(module)
}

/// rspirv's loader, which alone would refuse debug information outside functions.
#[derive(Default)]
struct Reader {
    loader: dr::Loader,
    descriptions: Vec<Instruction>,
    past_globals: bool,
}

impl Consumer for Reader {
    fn initialize(&mut self) -> ParseAction {
        self.loader.initialize()
    }

    fn finalize(&mut self) -> ParseAction {
        self.loader.finalize()
    }

    fn consume_header(&mut self, header: dr::ModuleHeader) -> ParseAction {
        self.loader.consume_header(header)
    }

    fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
        self.past_globals |= instruction.class.opcode == Op::Function;
        if instruction.class.opcode == Op::ExtInst && !self.past_globals {
            self.descriptions.push(instruction);
            return ParseAction::Continue;
        }
        self.loader.consume_instruction(instruction)
    }
}

/// The words of a module whose instructions' lengths add up.
fn framed_words(bytes: &[u8]) -> Result<Vec<Word>, Malformed> {
    let (words, rest) = bytes.as_chunks();
    let words: Vec<_> = words.iter().map(|&word| Word::from_le_bytes(word)).collect();
    match words[..] {
        [first, ..] if first != MAGIC_NUMBER => return refuse("it lacks the magic number"),
        [_, version, _, bound, schema, ..] if rest.is_empty() => {
            if version & !0xff00 != 0x1_0000 || bound > MAX_BOUND || schema != 0 {
                return refuse("its header is invalid");
            }
        }
        _ => return refuse("it is cut short"),
    }
    let mut at = 5;
    while let Some(word) = words.get(at) {
        let length = (word >> 16) as usize;
        if length == 0 || at + length > words.len() {
            return refuse(format!("the instruction at word {at} is cut short"));
        }
        // The parser panics on these, and the specification forbids them.
        let embedded = [Op::Constant, Op::SpecConstant, Op::SpecConstantOp, Op::Switch];
        let embeds = |op: &Op| words[at..at + length].get(3) == Some(&(*op as Word));
        if word & 0xffff == Op::SpecConstantOp as Word && embedded.iter().any(embeds) {
            return refuse(format!("the instruction at word {at} is not a constant expression"));
        }
        at += length;
    }
    Ok(words)
}

/// The instruction that defines each id.
struct Definitions<'a>(HashMap<Word, &'a Instruction>);

impl<'a> Definitions<'a> {
    fn collect(module: &'a dr::Module, bound: Word) -> Result<Self, Malformed> {
        let mut definitions = HashMap::new();
        for instruction in module.all_inst_iter() {
            let Some(id) = instruction.result_id else { continue };
            if !(1..bound).contains(&id) || definitions.insert(id, instruction).is_some() {
                return refuse(format!("id {id} is out of bounds or defined twice"));
            }
        }
        Ok(Self(definitions))
    }

    fn get(&self, id: Word) -> Result<&'a Instruction, Malformed> {
        self.0.get(&id).copied().ok_or_else(|| Malformed(format!("id {id} is never defined")))
    }

    fn expect(&self, id: Word, kind: &str, is: impl Fn(Op) -> bool) -> Result<(), Malformed> {
        if is(self.get(id)?.class.opcode) {
            Ok(())
        } else {
            refuse(format!("id {id} is not {kind}"))
        }
    }

    fn check(&self, instruction: &Instruction) -> Result<(), Malformed> {
        if let Some(ty) = instruction.result_type {
            self.expect(ty, "a type", Op::is_type)?;
        }
        let op = instruction.class.opcode;
        // The parser takes all operands of an extended instruction for ids, though some are not.
        let known = if op == Op::ExtInst { 1 } else { usize::MAX };
        let used = instruction.operands.iter().take(known).filter_map(Operand::id_ref_any);
        for (position, id) in used.enumerate() {
            match (op, position) {
                (Op::ExtInst, _) => self.expect(id, "an import", |op| op == Op::ExtInstImport)?,
                (Op::Branch, _) | (Op::BranchConditional | Op::Switch, 1..) => {
                    self.expect(id, "a label", |op| op == Op::Label)?;
                }
                (Op::FunctionCall | Op::EntryPoint | Op::ExecutionMode, 0) => {
                    self.expect(id, "a function", |op| op == Op::Function)?;
                }
                (Op::TypePointer | Op::TypeFunction | Op::TypeStruct | Op::Function, _)
                | (Op::TypeVector | Op::TypeArray, 0) => self.expect(id, "a type", Op::is_type)?,
                _ => _ = self.get(id)?,
            }
        }
        Ok(())
    }

    fn signature(&self, module: &dr::Module, entry: &Instruction) -> Result<Signature, Malformed> {
        let [
            Operand::ExecutionModel(ExecutionModel::Kernel),
            Operand::IdRef(id),
            Operand::LiteralString(name),
            ..,
        ] = &entry.operands[..]
        else {
            return refuse("it has an entry point that is not a kernel");
        };
        let defines = |function: &&dr::Function| {
            function.def_id() == Some(*id) && !function.blocks.is_empty()
        };
        let Some(function) = module.functions.iter().find(defines) else {
            return refuse(format!("the kernel `{name}` has no code"));
        };
        let types = function.parameters.iter().filter_map(|parameter| parameter.result_type);
        let parameters = types.map(|ty| self.get(ty).map(parameter)).collect::<Result<_, _>>()?;
        Ok(Signature { name: name.clone(), parameters })
    }
}

fn parameter(ty: &Instruction) -> Parameter {
    use StorageClass::{CrossWorkgroup, UniformConstant, Workgroup};
    match (ty.class.opcode, ty.operands.first()) {
        (_, Some(Operand::StorageClass(CrossWorkgroup | UniformConstant))) => Parameter::Global,
        (_, Some(Operand::StorageClass(Workgroup))) => Parameter::Local,
        (Op::TypeInt | Op::TypeFloat, Some(&Operand::LiteralBit32(bits))) => {
            Parameter::Scalar { bytes: bits / 8 }
        }
        _ => Parameter::Other,
    }
}
