//! What surrounds the code: the header, declarations, parameters and prologue.

use syclone_ir::debug::DebugLevel;
use syclone_ir::gpu::Parameter;
use syclone_ir::{
    Arena, FunctionId, Grid, Instruction, Kernel, Memory, MemoryId, Op, Param, Space, SubGroupOp,
    Type,
};

use crate::debug::{Definition, Lines, Names};
use crate::operand::{Class, Operand, stored, untyped};
use crate::writer::{Writer, define, emit, line, list};
use crate::{MAX_BLOCK_EXTENTS, MAX_BLOCK_SIZE, MIN_CAPABILITY, SHARED_UNIT, calls, debug};

// Kernels' names have no dollar sign, so they cannot clash with these.
const SHARED: &str = "$shared";

pub(crate) fn scalar_name(param: Param) -> String {
    format!("$scalar{}", param.0)
}

pub(crate) fn memory_name(memory: MemoryId) -> String {
    format!("$memory{}", memory.0)
}

/// Tables belong to the module, where each function's need names of their own.
pub(crate) fn table_name(function: Option<FunctionId>, memory: MemoryId) -> String {
    memory_name(memory) + &function.map_or(String::new(), |id| format!("$of{}", id.0))
}

/// Tells the kernel, which is zero, and its functions apart in the names that DWARF refers to.
pub(crate) fn ordinal(function: Option<FunctionId>) -> u32 {
    function.map_or(0, |id| id.0 + 1)
}

/// The one array that holds a thread's memory in a kernel or function.
pub(crate) struct Frame {
    pub name: String,
    /// Where each private memory starts.
    pub offsets: Arena<MemoryId, u64>,
    /// At full debug level, where a table of every memory's address starts.
    pub addresses: u64,
    bytes: u64,
    align: u32,
}

impl Frame {
    fn new(kernel: &Kernel, function: Option<FunctionId>, needed: &Arena<MemoryId, bool>) -> Self {
        // ptxas describes only arrays of such names to debuggers.
        let name = format!("__local_depot{}", ordinal(function));
        let mut frame = Self { name, offsets: Arena::default(), addresses: 0, bytes: 0, align: 8 };
        for (id, memory) in kernel.memories.iter() {
            let offset = match memory.space {
                Space::Private { bytes } if needed[id] => frame.add(bytes.into(), memory.align),
                _ => 0,
            };
            frame.offsets.push(offset);
        }
        if debug::level(kernel) == DebugLevel::Full {
            frame.addresses = frame.add(8 * kernel.memories.len() as u64, 8);
        }
        frame
    }

    fn add(&mut self, bytes: u64, align: u32) -> u64 {
        let offset = self.bytes.next_multiple_of(align.into());
        self.bytes = offset + bytes.max(1);
        self.align = self.align.max(align);
        offset
    }
}

/// The text of a lowered kernel.
pub(crate) fn module(kernel: &Kernel, parameters: &[Parameter]) -> String {
    let mut text = header(kernel);
    let symbols = calls::symbols(kernel);
    let (mut names, mut definitions, mut targets) = (Names::default(), Vec::new(), 0);
    let functions =
        kernel.functions.iter().map(|(id, body)| (body, Some(id), &symbols[id], &[][..]));
    for (body, function, symbol, parameters) in
        functions.chain([(kernel, None, &kernel.name, parameters)])
    {
        // The kernel alone decides the version of PTX, and whether the driver keeps lines.
        let info = body.debug.as_deref().filter(|_| kernel.debug.is_some());
        let lines = info.map(|info| Lines::new(info, function, &mut names));
        let mut writer = Writer { lines, targets, ..Writer::new(body, function, &symbols) };
        let frame = definition(&mut text, &mut writer, parameters);
        targets = writer.targets;
        definitions.extend(writer.lines.map(|lines| Definition { body, symbol, lines, frame }));
    }
    debug::sections(&mut text, kernel, &names, &definitions);
    text
}

/// Appends a kernel or one of its functions, with its tables.
fn definition(text: &mut String, writer: &mut Writer<'_>, parameters: &[Parameter]) -> Frame {
    let Writer { kernel, function, .. } = *writer;
    let level = debug::level(kernel);
    let needed: Arena<MemoryId, bool> = (kernel.memories.iter())
        .map(|(id, memory)| {
            let used = writer.analysis.uses[id].read || writer.analysis.uses[id].written;
            let exists = matches!(memory.space, Space::Private { .. } | Space::Constant(_))
                || parameters.contains(&Parameter::Memory(id));
            used || level == DebugLevel::Full && exists
        })
        .collect();
    let frame = Frame::new(kernel, function, &needed);
    writer.begin_function();
    writer.prologue(&needed, &frame);
    writer.block(&kernel.body);
    writer.locate(None);
    emit!(writer, "ret");
    writer.end_function();

    declare_memories(text, kernel, function, &needed);
    match function {
        Some(id) => calls::signature(text, &writer.symbols[id], kernel),
        None => signature(text, kernel, parameters),
    }
    *text += "{\n";
    if frame.bytes > 0 {
        let Frame { name, align, bytes, .. } = &frame;
        line(text, format_args!("\t.local .align {align} .b8 {name}[{bytes}];"));
    }
    for (class, count) in Class::ALL.into_iter().zip(writer.registers).filter(|pair| pair.1 > 0) {
        line(text, format_args!("\t.reg .{} {}<{count}>;", class.untyped(), class.prefix()));
    }
    *text += &writer.code;
    *text += "}\n";
    frame
}

/// A driver refuses PTX that is newer than itself, so this names the oldest version that serves:
/// 6.3 brought sm_75, and 7.2 the locations of inlined calls.
fn header(kernel: &Kernel) -> String {
    let level = debug::level(kernel);
    let has_redux = kernel.contains(|instruction| {
        matches!(instruction, Instruction::Let(_, Op::SubGroup(SubGroupOp::Reduce(..))))
    });
    let version = if level == DebugLevel::Off && !has_redux { "6.3" } else { "7.2" };
    let debug = if level == DebugLevel::Full { ", debug" } else { "" };
    let (major, minor) = if has_redux { crate::FULL_CAPABILITY } else { MIN_CAPABILITY };
    format!(".version {version}\n.target sm_{major}{minor}{debug}\n.address_size 64\n\n")
}

fn declare_memories(
    text: &mut String,
    kernel: &Kernel,
    function: Option<FunctionId>,
    needed: &Arena<MemoryId, bool>,
) {
    let mut shared_align = None;
    for (id, Memory { space, align }) in kernel.memories.iter().filter(|&(id, _)| needed[id]) {
        match space {
            Space::Local => shared_align = shared_align.max(Some(SHARED_UNIT.max(*align))),
            // The constant bank is small, and slow when threads read different entries.
            Space::Constant(table) => {
                let table: &[u8] = if table.is_empty() { &[0] } else { table };
                let rows: Vec<String> = table.chunks(32).map(list).collect();
                let (name, bytes, rows) =
                    (table_name(function, id), table.len(), rows.join(",\n\t"));
                line(text, format_args!(".global .align {align} .b8 {name}[{bytes}] = {{"));
                line(text, format_args!("\t{rows}\n}};"));
            }
            _ => {}
        }
    }
    if let Some(align) = shared_align {
        line(text, format_args!(".extern .shared .align {align} .b8 {SHARED}[];"));
    }
}

fn signature(text: &mut String, kernel: &Kernel, parameters: &[Parameter]) {
    let declare = |parameter: &Parameter| {
        let (ty, name) = match *parameter {
            Parameter::Scalar(param) => (kernel.params[param], scalar_name(param)),
            Parameter::Memory(id) if kernel.memories[id].space == Space::Local => {
                (Type::I32, memory_name(id))
            }
            Parameter::Memory(id) => (Type::I64, memory_name(id)),
            Parameter::ByteOffset(_) => unreachable!("the target asks for no offsets"),
        };
        format!("\n\t.param .{} {name}", stored(ty))
    };
    let parameters: Vec<String> = parameters.iter().map(declare).collect();
    line(text, format_args!(".visible .entry {}({}\n)", kernel.name, parameters.join(",")));
    // This makes the compiler use few enough registers for a block of this size.
    if let Grid::Groups { size: Some(size), .. } = kernel.grid
        && size.iter().zip(MAX_BLOCK_EXTENTS).all(|(&extent, limit)| extent <= limit)
        && size.iter().product::<u32>() <= MAX_BLOCK_SIZE
    {
        line(text, format_args!(".reqntid {}", list(&size)));
    }
}

impl Writer<'_> {
    fn prologue(&mut self, needed: &Arena<MemoryId, bool>, frame: &Frame) {
        for (id, memory) in self.kernel.memories.iter().filter(|&(id, _)| needed[id]) {
            let base = self.base(id, memory, frame);
            self.bases[id] = Some(base);
            if debug::level(self.kernel) == DebugLevel::Full {
                let address = match base {
                    Operand::Register(Class::Word, _) => {
                        define!(self, Type::I64, "cvt.u64.u32", "{base}")
                    }
                    _ => base,
                };
                let offset = frame.addresses + 8 * u64::from(id.0);
                emit!(self, "st.local.u64 [{}+{offset}], {address}", frame.name);
            }
        }
        for (_, &ty) in self.kernel.vars.iter() {
            let bits = untyped(ty);
            let register = define!(self, ty, "mov.{bits}", "0");
            self.vars.push(register);
        }
    }

    fn base(&mut self, id: MemoryId, memory: &Memory, frame: &Frame) -> Operand {
        let name = memory_name(id);
        match memory.space {
            Space::Global { .. } => {
                let generic = define!(self, Type::I64, "ld.param.u64", "[{name}]");
                define!(self, Type::I64, "cvta.to.global.u64", "{generic}")
            }
            Space::Local => {
                let start = define!(self, Type::I32, "mov.u32", "{SHARED}");
                let units = define!(self, Type::I32, "ld.param.u32", "[{name}]");
                define!(self, Type::I32, "mad.lo.u32", "{units}, {SHARED_UNIT}, {start}")
            }
            Space::Private { .. } => {
                let start = define!(self, Type::I64, "mov.u64", "{}", frame.name);
                define!(self, Type::I64, "add.u64", "{start}, {}", frame.offsets[id])
            }
            Space::Constant(_) => self.table_address(id),
            Space::Params => unreachable!("lowering replaces the table of parameters"),
        }
    }

    pub fn table_address(&mut self, id: MemoryId) -> Operand {
        let table = table_name(self.function, id);
        define!(self, Type::I64, "mov.u64", "{table}")
    }
}
