//! DWARF 4 for one function: its line table, and the helpers inlined into it.

use std::ops::Range;

use syclone_ir::debug::{DebugInfo, Scope, ScopeId};
use syclone_ir::{Arena, LocationId};

use super::put;
use crate::Code;

const VERSION: u16 = 4;
/// gdb demangles the linkage names of C++, which a kernel's name follows.
const LANGUAGE: u8 = 4;

const UNIT: u8 = 1;
const KERNEL: u8 = 2;
const HELPER: u8 = 3;
/// Each number with its tag, the mark for children, and its attributes and forms.
const ABBREVIATIONS: &[&[u8]] = &[
    // compile_unit: name, language, low_pc, high_pc, stmt_list
    &[UNIT, 0x11, 1, 0x03, 0x08, 0x13, 0x0b, 0x11, 0x01, 0x12, 0x07, 0x10, 0x17, 0, 0],
    // subprogram: name, linkage_name, low_pc, high_pc, external
    &[KERNEL, 0x2e, 1, 0x03, 0x08, 0x6e, 0x08, 0x11, 0x01, 0x12, 0x07, 0x3f, 0x19, 0, 0],
    // inlined_subroutine: name, ranges, call_file, call_line
    &[HELPER, 0x1d, 1, 0x03, 0x08, 0x55, 0x17, 0x58, 0x06, 0x59, 0x06, 0, 0],
    &[0],
];

/// The line program's standard opcodes.
const COPY: u8 = 1;
const ADVANCE_PC: u8 = 2;
const ADVANCE_LINE: u8 = 3;
const SET_FILE: u8 = 4;
const SET_COLUMN: u8 = 5;
const NEGATE_STATEMENT: u8 = 6;
const SET_PROLOGUE_END: u8 = 10;

/// The bytes of the two instructions that make a frame. A breakpoint by name goes after them.
const FRAME_SET_UP: u32 = if cfg!(target_arch = "aarch64") { 8 } else { 4 };

/// The function that a location lies in.
#[derive(Clone, Copy)]
struct Function<'a> {
    id: ScopeId,
    name: &'a str,
    file: &'a str,
    inlined_at: Option<LocationId>,
}

/// An inlined function, and the code that it became.
type Call<'a> = (Function<'a>, Vec<Range<u64>>);

struct Writer<'a> {
    debug: &'a DebugInfo,
    files: Vec<&'a str>,
    /// For each function, the code of each call inlined into it.
    calls: Arena<ScopeId, Vec<Call<'a>>>,
    /// Where each inlined function is in its caller's list.
    places: Arena<ScopeId, Option<usize>>,
    info: Vec<u8>,
    ranges: Vec<u8>,
}

pub fn sections(
    symbol: &str,
    debug: &DebugInfo,
    code: &Code,
    address: u64,
) -> [(&'static str, Vec<u8>); 4] {
    let mut writer = Writer {
        debug,
        files: Vec::new(),
        calls: debug.scopes.table(Vec::new()),
        places: debug.scopes.table(None),
        info: Vec::new(),
        ranges: Vec::new(),
    };
    let (kernel, size) = (writer.function(debug.entry), code.text_bytes as u64);
    let program = writer.line_program(code, address);

    let info = &mut writer.info;
    put!(info, VERSION, 0u32, 8u8, UNIT);
    string(info, kernel.file);
    put!(info, LANGUAGE, address, size, 0u32, KERNEL);
    string(info, kernel.name);
    string(info, symbol);
    put!(info, address, size);
    writer.helpers(kernel.id);
    writer.info.push(0);

    // One byte an instruction, statements by default, no special opcodes in use, no directories.
    let mut header = vec![1, 1, 1, 0, 1, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 0];
    for file in &writer.files {
        string(&mut header, file);
        header.extend([0; 3]);
    }
    header.push(0);
    let lines = [&VERSION.to_le_bytes()[..], &with_length(&header), &program].concat();
    [
        (".debug_abbrev", ABBREVIATIONS.concat()),
        (".debug_info", with_length(&writer.info)),
        (".debug_line", with_length(&lines)),
        (".debug_ranges", writer.ranges),
    ]
}

impl<'a> Writer<'a> {
    fn function(&self, mut location: LocationId) -> Function<'a> {
        loop {
            let id = self.debug.locations[location].scope;
            match &self.debug.scopes[id] {
                Scope::Block { start } => location = *start,
                Scope::Function { name, file, inlined_at, .. } => {
                    return Function { id, name, file, inlined_at: *inlined_at };
                }
            }
        }
    }

    fn file_number(&mut self, location: LocationId) -> u32 {
        let file = self.function(location).file;
        let known = self.files.iter().position(|&other| other == file);
        self.files.extend(known.is_none().then_some(file));
        known.map_or(self.files.len(), |index| index + 1) as u32
    }

    /// Generated code that belongs to no statement counts as the kernel's first line.
    fn line_program(&mut self, code: &Code, address: u64) -> Vec<u8> {
        let mut program = vec![0, 9, 2]; // set_address
        put!(program, address);
        let (mut line, mut was_statement) = (1, true);
        let ends = code
            .locations
            .iter()
            .skip(1)
            .map(|&(offset, _)| offset)
            .chain([code.text_bytes as u32]);
        for (&(start, location), end) in
            code.locations.iter().zip(ends).filter(|((start, _), end)| start < end)
        {
            let is_statement = location.is_some() || start == 0;
            program.extend((is_statement != was_statement).then_some(NEGATE_STATEMENT));
            let location = location.unwrap_or(self.debug.entry);
            let position = self.debug.locations[location];
            step(&mut program, SET_FILE, self.file_number(location).into());
            step(&mut program, SET_COLUMN, position.column.into());
            step(&mut program, ADVANCE_LINE, i64::from(position.line) - line);
            program.push(COPY);
            let framing = if start == 0 { FRAME_SET_UP.min(end) } else { 0 };
            if framing > 0 {
                step(&mut program, ADVANCE_PC, framing.into());
                program.extend([SET_PROLOGUE_END, COPY]);
            }
            step(&mut program, ADVANCE_PC, (end - start - framing).into());
            (line, was_statement) = (position.line.into(), is_statement);
            self.note_calls(location, start.into()..end.into());
        }
        program.extend([0, 1, 1]); // end_sequence
        program
    }

    fn note_calls(&mut self, location: LocationId, code: Range<u64>) {
        let mut callee = self.function(location);
        while let Some(call) = callee.inlined_at {
            let caller = self.function(call);
            let calls = &mut self.calls[caller.id];
            let place = *self.places[callee.id].get_or_insert_with(|| {
                calls.push((callee, Vec::new()));
                calls.len() - 1
            });
            let (_, ranges) = &mut calls[place];
            let start =
                ranges.pop_if(|last| last.end == code.start).map_or(code.start, |last| last.start);
            ranges.push(start..code.end);
            callee = caller;
        }
    }

    /// Writes the children of a function's entry, and their end.
    fn helpers(&mut self, caller: ScopeId) {
        for (callee, ranges) in std::mem::take(&mut self.calls[caller]) {
            let call = callee.inlined_at.unwrap_or(self.debug.entry);
            let file = self.file_number(call);
            self.info.push(HELPER);
            string(&mut self.info, callee.name);
            put!(self.info, self.ranges.len() as u32, file, self.debug.locations[call].line);
            ranges
                .into_iter()
                .chain(std::iter::once(0..0))
                .for_each(|range| put!(self.ranges, range.start, range.end));
            self.helpers(callee.id);
        }
        self.info.push(0);
    }
}

fn with_length(contents: &[u8]) -> Vec<u8> {
    [&(contents.len() as u32).to_le_bytes(), contents].concat()
}

/// Users' text can neither end the string early nor, by being empty, end a list.
fn string(out: &mut Vec<u8>, text: &str) {
    let text = if text.is_empty() { "?" } else { text };
    out.extend(text.bytes().map(|byte| if byte == 0 { b'?' } else { byte }).chain([0]));
}

/// An opcode and its operand in signed LEB128, which is also a valid unsigned one if it is positive.
fn step(out: &mut Vec<u8>, opcode: u8, mut operand: i64) {
    out.push(opcode);
    while !(-64..64).contains(&operand) {
        out.push(operand as u8 | 0x80);
        operand >>= 7;
    }
    out.push(operand as u8 & 0x7f);
}
