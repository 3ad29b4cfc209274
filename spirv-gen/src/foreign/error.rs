//! Why a foreign module is refused.

use rspirv::spirv::Word;

/// Why a module was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the SPIR-V module is malformed: {0}")]
pub struct Malformed(Fault);

impl From<Fault> for Malformed {
    fn from(fault: Fault) -> Self {
        Self(fault)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Fault {
    #[error("it lacks the magic number")]
    Magic,
    #[error("its header is invalid")]
    Header,
    #[error("it is cut short")]
    CutShort,
    #[error("the instruction at word {0} is cut short")]
    InstructionCutShort(usize),
    #[error("the instruction at word {0} is not a constant expression")]
    NotConstant(usize),
    #[error("the instruction at word {0} is out of place")]
    OutOfPlace(usize),
    #[error("the instruction at word {word} breaks the grammar: {reason}")]
    Grammar { word: usize, reason: String },
    #[error("it ends inside a function")]
    Unended,
    #[error("id {0} is out of bounds or defined twice")]
    BadDefinition(Word),
    #[error("id {0} is never defined")]
    Undefined(Word),
    #[error("id {id} is not {kind}")]
    WrongKind { id: Word, kind: &'static str },
    #[error("it is not in the OpenCL flavour with 64-bit addresses")]
    Flavour,
    #[error("it is not in Vulkan's flavour")]
    NotForVulkan,
    #[error(
        "`{0}` uses descriptors, and arguments can only be push constants, with device addresses for memory"
    )]
    Descriptors(String),
    #[error("it is not clear which of several blocks of push constants `{0}` takes")]
    SeveralBlocks(String),
    #[error("`{0}` has no size of work-group")]
    NoGroupSize(String),
    #[error("it has no entry point")]
    NoEntryPoint,
    #[error("it has an entry point that is not a kernel")]
    NotAKernel,
    #[error("the kernel `{0}` has no code")]
    NoCode(String),
}
