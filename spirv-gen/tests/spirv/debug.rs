//! Line tables, and descriptions of variables.

use std::sync::Arc;

use rspirv::dr::{self, Instruction};
use rspirv::spirv::Op;
use syclone_ir::debug::{
    DataShape, DataType, DataTypeId, DebugInfo, DebugLevel, Location, Member, Scope, ScopeId,
    Variable,
};
use syclone_ir::{Kernel, LocationId, MemoryId};
use syclone_spirv_gen::dump;

use crate::judges::{compile_for_intel_gpu, parse, text, validate};

const STEP: &str = "kernel _ZN3app4stepEv groups 1 { param scale: f32
    memory out: global align 4; memory tile: local align 4; memory table: constant #0700000009000000 align 4
    memory id: private 8 align 8; memory body: private 8 align 4; memory x: private 4 align 4
    zero: i64 = const 0; i: i64 = global_id x; store id[zero * 8], i
    s: f32 = param scale @1; store body[zero * 8], s @1; kind: i8 = const 1; store body[zero * 8 + 4], kind @1
    two: i64 = const 2; small: bool = ult i, two @2
    if small @2 {
      store x[zero * 4], s @3
      t: f32 = load x[zero * 4] @3; y: f32 = fmul t, t @4; store tile[i * 4], y @4
      n: i32 = load table[i * 4] @5; store out[i * 4], n @5
    } }";

/// A kernel with a block, a helper from another file, and a variable in each address space.
pub fn described(level: DebugLevel) -> Kernel {
    let function = |name: &str, file: &str, line, inlined_at| Scope::Function {
        name: name.into(),
        linkage_name: format!("_ZN3app{}{name}Ev", name.len()),
        file: file.into(),
        line,
        inlined_at,
    };
    let scopes = [
        function("step", "src/main.rs", 10, None),
        Scope::Block { start: LocationId(1) },
        function("square", "/odd \"päth\"\0/lib.rs", 3, Some(LocationId(2))),
    ];
    let locations = [(0, 10), (0, 11), (1, 12), (2, 4), (2, 5), (1, 13)];
    let member = |name: &str, ty, offset| Member { name: name.into(), ty: DataTypeId(ty), offset };
    let types = [
        ("usize", 8, DataShape::Unsigned),
        ("f32", 4, DataShape::Float),
        ("i32", 4, DataShape::Signed),
        ("Kind", 1, DataShape::Tag(vec!["Dust".into(), "Star".into()])),
        ("Body", 8, DataShape::Struct(vec![member("mass", 1, 0), member("kind", 3, 4)])),
        ("[i32; 2]", 8, DataShape::Array { element: DataTypeId(2), length: 2 }),
        ("[i32; 0]", 0, DataShape::Array { element: DataTypeId(2), length: 0 }),
        ("bool", 1, DataShape::Bool),
    ];
    let variable = |(name, location, parameter, ty, memory): (&str, _, _, _, _)| Variable {
        name: name.into(),
        location: LocationId(location),
        parameter,
        ty: DataTypeId(ty),
        memory: MemoryId(memory),
        indirect: memory < 2,
    };
    let variables = [
        ("out", 0, None, 2, 0),
        ("tile", 0, None, 1, 1),
        ("TABLE", 0, None, 5, 2),
        ("i", 0, Some(1), 0, 3),
        ("body", 2, None, 4, 4),
        ("x", 3, Some(1), 1, 5),
    ];
    let mut info = DebugInfo {
        level,
        entry: LocationId(0),
        locations: locations
            .into_iter()
            .map(|(scope, line)| Location { scope: ScopeId(scope), line, column: 5 })
            .collect(),
        scopes: scopes.into_iter().collect(),
        types: Default::default(),
        variables: Vec::new(),
    };
    if level == DebugLevel::Full {
        info.types = types
            .into_iter()
            .map(|(name, bytes, shape)| DataType { name: name.into(), bytes, shape })
            .collect();
        info.variables = variables.map(variable).into();
    }
    Kernel { debug: (level != DebugLevel::Off).then(|| Arc::new(info)), ..crate::kernel(STEP) }
}

#[test]
fn debug_modules_are_valid_and_compile_for_intel_gpus() {
    for (level, options) in [(DebugLevel::Lines, "-g"), (DebugLevel::Full, "-g -ze-opt-disable")] {
        let module = dump(&described(level));
        validate(&module);
        compile_for_intel_gpu(&module, "_ZN3app4stepEv", "dg2", options);
        assert_eq!(text(&module).contains("\"mass\""), level == DebugLevel::Full);
    }
}

#[test]
fn line_tables_change_no_instruction() {
    let code = |level| {
        let module = parse(&dump(&described(level))).unwrap();
        let blocks = module.functions[0].blocks.clone();
        // The kernel calls no built-in function, so all extended instructions are notes.
        let is_code =
            |instruction: &Instruction| !matches!(instruction.class.opcode, Op::Line | Op::ExtInst);
        let opcodes = |block: dr::Block| {
            block.instructions.into_iter().filter(is_code).map(|code| code.class.opcode)
        };
        Vec::from_iter(blocks.into_iter().map(|block| Vec::from_iter(opcodes(block))))
    };
    assert_eq!(code(DebugLevel::Lines), code(DebugLevel::Off));
}

#[test]
fn the_prologue_has_the_kernels_line_and_a_helper_keeps_its_own() {
    let module = text(&dump(&described(DebugLevel::Lines)));
    let marks = module.lines().filter_map(|line| line.strip_prefix("OpLine "));
    let mut lines = Vec::from_iter(marks.map(|operands| operands.split(' ').nth(1).unwrap()));
    lines.dedup();
    assert_eq!(lines[..6], ["10", "11", "12", "4", "5", "13"]);
    assert!(module.contains("päth") && module.contains("\"_ZN3app6squareEv\""), "{module}");
}
