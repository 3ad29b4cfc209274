//! What debuggers and profilers are told about a kernel's source.

pub use crate::handle::{DataTypeId, ScopeId};
use crate::{Arena, LocationId, MemoryId};

/// How much debug information generated code carries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DebugLevel {
    /// None.
    #[default]
    Off,
    /// Line tables, which change no instruction.
    Lines,
    /// Variables and types too. The code is not optimised.
    Full,
}

/// The source of one kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DebugInfo {
    /// `Lines` or `Full`.
    pub level: DebugLevel,
    /// Where the closure starts. Its scope is the kernel's own function.
    pub entry: LocationId,
    /// What statements refer to.
    pub locations: Arena<LocationId, Location>,
    /// A parent comes before its children.
    pub scopes: Arena<ScopeId, Scope>,
    /// A type comes after those that it holds. Empty below `Full`.
    pub types: Arena<DataTypeId, DataType>,
    /// Empty below `Full`.
    pub variables: Vec<Variable>,
}

/// A position in the file of a scope's function, counted from one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Location {
    pub scope: ScopeId,
    pub line: u32,
    pub column: u32,
}

/// A part of the source in which names are visible.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    /// The kernel, or one inlined call of a helper.
    Function {
        /// The name in the source.
        name: String,
        /// The mangled name.
        linkage_name: String,
        /// The path as rustc gave it: users' text, which may hold any character.
        file: String,
        /// Where the function starts.
        line: u32,
        /// The call. Absent for the kernel itself.
        inlined_at: Option<LocationId>,
    },
    /// A block, or the rest of one after a `let`.
    Block {
        /// Where it starts, in its parent scope.
        start: LocationId,
    },
}

/// A capture, parameter, local or constant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    /// The user's name for it.
    pub name: String,
    /// Its declaration, whose scope is the variable's.
    pub location: LocationId,
    /// Its position among its function's parameters, counted from one.
    pub parameter: Option<u32>,
    /// The type of what lies at the start of `memory`.
    pub ty: DataTypeId,
    /// Private or constant memory that holds the variable, or what `indirect` points to.
    pub memory: MemoryId,
    /// Set for references and accessors: the variable is a pointer to `memory`, in its space.
    pub indirect: bool,
}

/// A Rust type as it lies in memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DataType {
    /// As Rust spells it.
    pub name: String,
    /// Its size.
    pub bytes: u32,
    /// Its parts.
    pub shape: DataShape,
}

/// The parts of a [`DataType`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it")]
pub enum DataShape {
    Bool,
    Signed,
    Unsigned,
    Float,
    Array {
        element: DataTypeId,
        length: u32,
    },
    /// A struct or a tuple. An enum with data is a struct of a `Tag` and one struct a variant.
    Struct(Vec<Member>),
    /// An unsigned integer that counts through these names.
    Tag(Vec<String>),
}

/// A field of a struct.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Member {
    pub name: String,
    pub ty: DataTypeId,
    pub offset: u32,
}
