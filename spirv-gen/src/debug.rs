//! Source positions, scopes, types and variables, in OpenCL.DebugInfo.100.
//!
//! `OpLine` alone gives no breakpoints, so line tables describe functions and scopes too. They add
//! only instructions that have no meaning. At `Full`, a variable that points elsewhere also gets a
//! stack slot.
//!
//! Vulkan does not take that set, so a shader has only the files and lines.

use rspirv::dr::Operand;
use rspirv::spirv::{Op, OpenclDebuginfo100Op as Debug, SourceLanguage, StorageClass, Word};
use syclone_ir::debug::{
    DataShape, DataType, DataTypeId, DebugInfo, Member, Scope, ScopeId, Variable,
};
use syclone_ir::{Arena, Kernel, LocationId, MemoryId, Type};

use crate::memory::Pointer;
use crate::module::{Flavour, Id, Module, extended};

const FORMAT_VERSION: u32 = 0x1_0000;
const DWARF_VERSION: u32 = 4;

// rspirv has the instructions of OpenCL.DebugInfo.100, but not its flags and encodings.
const NO_FLAGS: u32 = 0;
const PUBLIC: u32 = 0x3;
const DEFINITION: u32 = 0x8;
const PROTOTYPED: u32 = 0x80;

const BOOLEAN: u32 = 2;
const FLOAT: u32 = 3;
const SIGNED: u32 = 4;
const UNSIGNED: u32 = 6;
const STRUCTURE: u32 = 1;
const DEREF: u32 = 0;

/// A scope, as instructions refer to it.
#[derive(Clone, Copy, PartialEq)]
struct Frame {
    scope: Id,
    inlined_at: Option<Id>,
    /// The file's name, and its `DebugSource`.
    file: (Id, Id),
}

/// A place in the source, as instructions refer to it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Position {
    frame: Frame,
    line: u32,
    column: u32,
}

impl Position {
    /// Gives the following instructions of the present block this position.
    pub(crate) fn mark(self, module: &mut Module) {
        let Frame { scope, inlined_at, file } = self.frame;
        if module.flavour == Flavour::OpenCl {
            module.note(Debug::DebugScope, &[&[scope], inlined_at.as_slice()]);
        }
        module.effect_with(
            Op::Line,
            vec![Operand::IdRef(file.0), self.line.into(), self.column.into()],
        );
    }

    /// The source, line and column operands of a declaration.
    fn operands(self) -> [Word; 3] {
        [self.frame.file.1, self.line, self.column]
    }
}

impl Module {
    fn debug_operands(&mut self, what: Debug, operands: &[&[Word]]) -> Vec<Operand> {
        let set = self.import("OpenCL.DebugInfo.100");
        extended(set, what as Word, &operands.concat())
    }

    /// A description outside the function. Equal ones are one.
    fn describe(&mut self, what: Debug, operands: &[&[Word]]) -> Id {
        let (void, operands) = (self.void(), self.debug_operands(what, operands));
        self.shared(Op::ExtInst, Some(void), operands)
    }

    /// A description outside the function, with an identity of its own.
    fn describe_distinct(&mut self, what: Debug, operands: &[&[Word]]) -> Id {
        let (void, operands) = (self.void(), self.debug_operands(what, operands));
        self.global(Op::ExtInst, Some(void), operands)
    }

    /// A note inside the function.
    fn note(&mut self, what: Debug, operands: &[&[Word]]) {
        let (void, operands) = (self.void(), self.debug_operands(what, operands));
        self.emit(Op::ExtInst, void, operands);
    }

    fn bits(&mut self, bytes: u32) -> Id {
        self.int(Type::I64, u64::from(bytes) * 8)
    }

    fn file(&mut self, path: &str) -> (Id, Id) {
        let name = self.string(path);
        (name, self.describe(Debug::DebugSource, &[&[name]]))
    }
}

/// The described source of one kernel or function.
pub(crate) struct Source<'a> {
    info: &'a DebugInfo,
    unit: Id,
    frames: Arena<ScopeId, Frame>,
}

impl<'a> Source<'a> {
    /// Describes the scopes of `body`, which is `kernel` or one of its functions, and moves `module`
    /// to its first line.
    pub(crate) fn describe(module: &mut Module, kernel: &Kernel, body: &'a Kernel) -> Option<Self> {
        // A scope of the function before would be invalid here.
        module.position = None;
        let (main, info) = (kernel.debug.as_deref()?, body.debug.as_deref()?);
        if module.flavour == Flavour::Vulkan {
            return Some(Self::lines_alone(module, info));
        }
        // All functions share the kernel's compilation unit.
        let main_file = main.scopes.iter().find_map(|(_, scope)| match scope {
            Scope::Function { file, inlined_at: None, .. } => Some(file.as_str()),
            _ => None,
        });
        let source = module.file(main_file.unwrap_or_default()).1;
        // There is no code for Rust, and debuggers demangle names under this one.
        let language = SourceLanguage::OpenCL_CPP as Word;
        let unit = [FORMAT_VERSION, DWARF_VERSION, source, language];
        let unit = module.describe(Debug::DebugCompilationUnit, &[&unit]);

        let mut this = Self { info, unit, frames: Arena::default() };
        for (_, scope) in info.scopes.iter() {
            let frame = this.frame(module, scope, &body.name);
            this.frames.push(frame);
        }
        module.position = Some(this.position(info.entry));
        Some(this)
    }

    /// The ids of descriptions are zero, and are never written.
    fn lines_alone(module: &mut Module, info: &'a DebugInfo) -> Self {
        let mut this = Self { info, unit: 0, frames: Arena::default() };
        for (_, scope) in info.scopes.iter() {
            let file = match scope {
                Scope::Block { start } => this.position(*start).frame.file,
                Scope::Function { file, .. } => (module.string(file), 0),
            };
            this.frames.push(Frame { scope: 0, inlined_at: None, file });
        }
        module.position = Some(this.position(info.entry));
        this
    }

    pub(crate) fn position(&self, location: LocationId) -> Position {
        let location = self.info.locations[location];
        Position {
            frame: self.frames[location.scope],
            line: location.line,
            column: location.column,
        }
    }

    fn frame(&self, module: &mut Module, scope: &Scope, symbol: &str) -> Frame {
        let (name, linkage_name, file, line, call) = match scope {
            Scope::Block { start } => {
                let start = self.position(*start);
                let operands = [&start.operands()[..], &[start.frame.scope]];
                let scope = module.describe_distinct(Debug::DebugLexicalBlock, &operands);
                return Frame { scope, ..start.frame };
            }
            Scope::Function { name, linkage_name, file, line, inlined_at } => {
                (name, linkage_name, module.file(file), *line, inlined_at)
            }
        };
        let inlined_at = call.map(|call| {
            let Position { frame, line, .. } = self.position(call);
            let operands = [&[line, frame.scope][..], frame.inlined_at.as_slice()];
            module.describe_distinct(Debug::DebugInlinedAt, &operands)
        });
        let (linkage_name, code) = match call {
            None => (symbol, module.function),
            Some(_) => (linkage_name.as_str(), module.describe(Debug::DebugInfoNone, &[])),
        };
        let signature = [NO_FLAGS, module.void()];
        let operands = [
            module.string(name),
            module.describe(Debug::DebugTypeFunction, &[&signature]),
            file.1,
            line,
            0,
            self.unit,
            module.string(linkage_name),
            DEFINITION | PROTOTYPED,
            line,
            code,
        ];
        Frame {
            scope: module.describe_distinct(Debug::DebugFunction, &[&operands]),
            inlined_at,
            file,
        }
    }

    /// Ties each variable to its storage. It is called in the entry block.
    pub(crate) fn declare_variables(
        &self,
        module: &mut Module,
        memories: &Arena<MemoryId, Option<Pointer>>,
    ) {
        let mut types = Arena::default();
        for (_, ty) in self.info.types.iter() {
            let described = self.data_type(module, ty, &types);
            types.push(described);
        }
        for variable in &self.info.variables {
            // A memory that the code never names is no parameter.
            if let Some(&Some(memory)) = memories.get(variable.memory) {
                self.declare(module, variable, types[variable.ty], memory);
            }
        }
    }

    fn declare(&self, module: &mut Module, variable: &Variable, mut ty: Id, memory: Pointer) {
        let (mut storage, mut steps) = (memory.id, Vec::new());
        if variable.indirect || memory.class != StorageClass::Function {
            let pointer = module.pointer(memory.class, memory.pointee);
            storage = module.variable(pointer);
            module.effect(Op::Store, &[storage, memory.id]);
            if variable.indirect {
                let operands = [ty, memory.class as Word, NO_FLAGS];
                ty = module.describe(Debug::DebugTypePointer, &[&operands]);
            } else {
                steps.push(module.describe(Debug::DebugOperation, &[&[DEREF]]));
            }
        }
        let at = self.position(variable.location);
        let operands = [
            &[module.string(&variable.name), ty][..],
            &at.operands(),
            &[at.frame.scope, NO_FLAGS],
            variable.parameter.as_slice(),
        ];
        let described = module.describe_distinct(Debug::DebugLocalVariable, &operands);
        let expression = module.describe(Debug::DebugExpression, &[&steps]);
        let prologue = module.position.replace(at);
        module.note(Debug::DebugDeclare, &[&[described, storage, expression]]);
        module.position = prologue;
    }

    fn data_type(&self, module: &mut Module, ty: &DataType, known: &Arena<DataTypeId, Id>) -> Id {
        let (name, size) = (module.string(&ty.name), module.bits(ty.bytes));
        let nowhere = Position { line: 0, column: 0, ..self.position(self.info.entry) }.operands();
        let basic = |module: &mut Module, encoding| {
            module.describe(Debug::DebugTypeBasic, &[&[name, size, encoding]])
        };
        match &ty.shape {
            DataShape::Bool => basic(module, BOOLEAN),
            DataShape::Signed => basic(module, SIGNED),
            DataShape::Unsigned => basic(module, UNSIGNED),
            DataShape::Float => basic(module, FLOAT),
            &DataShape::Array { element, length } if length > 0 => {
                let length = module.int(Type::I32, length.into());
                module.describe(Debug::DebugTypeArray, &[&[known[element], length]])
            }
            // The format has no empty arrays.
            DataShape::Array { .. } => self.structure(module, ty, &[], known),
            DataShape::Struct(members) => self.structure(module, ty, members, known),
            DataShape::Tag(names) => {
                let underlying = basic(module, UNSIGNED);
                let mut variants = Vec::new();
                for (value, name) in (0..).zip(names) {
                    variants
                        .extend_from_slice(&[module.int(Type::I32, value), module.string(name)]);
                }
                let rest = [self.unit, size, NO_FLAGS];
                module.describe(
                    Debug::DebugTypeEnum,
                    &[&[name, underlying], &nowhere, &rest, &variants],
                )
            }
        }
    }

    fn structure(
        &self,
        module: &mut Module,
        ty: &DataType,
        members: &[Member],
        known: &Arena<DataTypeId, Id>,
    ) -> Id {
        let nowhere = Position { line: 0, column: 0, ..self.position(self.info.entry) }.operands();
        let name = module.string(&ty.name);
        let rest = [self.unit, module.string(""), module.bits(ty.bytes), NO_FLAGS];
        // Members name their parent, so the parent's list of them is the forward reference.
        let ids: Vec<_> = members.iter().map(|_| module.id()).collect();
        let operands = [&[name, STRUCTURE][..], &nowhere, &rest, &ids];
        let structure = module.describe_distinct(Debug::DebugTypeComposite, &operands);

        for (member, &id) in members.iter().zip(&ids) {
            let size = module.bits(self.info.types[member.ty].bytes);
            let rest = [structure, module.bits(member.offset), size, PUBLIC];
            let operands = [&[module.string(&member.name), known[member.ty]][..], &nowhere, &rest];
            let (void, operands) =
                (module.void(), module.debug_operands(Debug::DebugTypeMember, &operands));
            module.define_global(id, Op::ExtInst, Some(void), operands);
        }
        structure
    }
}
