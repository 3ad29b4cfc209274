//! Line tables, and descriptions of variables.

use std::sync::Arc;

use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Op, OpenclDebuginfo100Op as Debug, Word};
use syclone_ir::debug::{
    DataShape, DataType, DataTypeId, DebugInfo, DebugLevel, Location, Member, Scope, ScopeId,
    Variable,
};
use syclone_ir::{FunctionId, Kernel, LocationId, MemoryId};
use syclone_spirv_gen::{dump, vulkan};

use crate::judges::{compile_for_intel_gpu, parse, text, validate, validate_for};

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

const MARCH: &str = "
    function first _ZN3app5shadeE { param p: i32
      a: i32 = param p; b: i32 = mul a, a @1; return b }
    function second _ZN3app5shadeE { param p: i32; var x: i32
      a: i32 = param p; b: i32 = count_ones a @3; set x, b @1; call first, b giving c: i32 @1; return c }
    kernel _ZN3app5marchE groups 1 { memory out: global align 4
      i: i64 = global_id x; a: i32 = load out[i * 4] @1
      call second, a giving b: i32 @3; store out[i * 4], b @1 }";

/// A kernel with two functions of one name, of which the second calls the first.
fn with_functions(level: DebugLevel) -> Kernel {
    // From its first line, a body has a statement, a call, and a statement of the inlined helper.
    let source = |name: &str, file: &str, line, helper: &str| {
        let function = |name: &str, file: &str, line, inlined_at| Scope::Function {
            name: name.into(),
            linkage_name: format!("_ZN3app{}{name}E", name.len()),
            file: file.into(),
            line,
            inlined_at,
        };
        let scopes = [
            function(name, file, line, None),
            function(helper, "math.rs", 100 + line, Some(LocationId(2))),
        ];
        let locations = [(0, line), (0, line + 1), (0, line + 2), (1, line + 101)]
            .map(|(scope, line)| Location { scope: ScopeId(scope), line, column: 5 });
        let info = DebugInfo {
            level,
            entry: LocationId(0),
            locations: locations.into_iter().collect(),
            scopes: scopes.into_iter().collect(),
            types: Default::default(),
            variables: Vec::new(),
        };
        (level != DebugLevel::Off).then(|| Arc::new(info))
    };
    let mut kernel = crate::kernel(MARCH);
    kernel.functions[FunctionId(0)].debug = source("shade", "dark.rs", 30, "unused");
    kernel.functions[FunctionId(1)].debug = source("shade", "light.rs", 50, "scale");
    kernel.debug = source("march", "main.rs", 10, "twice");
    kernel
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
    let code = |kernel: Kernel| {
        let functions = parse(&dump(&kernel)).unwrap().functions;
        let blocks = functions.into_iter().flat_map(|function| function.blocks);
        // The kernels call no built-in function, so all extended instructions are notes.
        let is_code =
            |instruction: &Instruction| !matches!(instruction.class.opcode, Op::Line | Op::ExtInst);
        let opcodes = |block: dr::Block| {
            block.instructions.into_iter().filter(is_code).map(|code| code.class.opcode)
        };
        Vec::from_iter(blocks.map(|block| Vec::from_iter(opcodes(block))))
    };
    for kernel in [described, with_functions] {
        assert_eq!(code(kernel(DebugLevel::Lines)), code(kernel(DebugLevel::Off)));
    }
}

#[test]
fn the_prologue_has_the_kernels_line_and_a_helper_keeps_its_own() {
    let kernel = described(DebugLevel::Lines);
    let modules = [dump(&kernel), vulkan::dump(&kernel)].map(|bytes| text(&bytes));
    for module in &modules {
        let marks = module.lines().filter_map(|line| line.strip_prefix("OpLine "));
        let mut lines = Vec::from_iter(marks.map(|operands| operands.split(' ').nth(1).unwrap()));
        lines.dedup();
        assert_eq!(lines[..6], ["10", "11", "12", "4", "5", "13"]);
        assert!(module.contains("päth"), "{module}");
    }
    assert!(modules[0].contains("\"_ZN3app6squareEv\""), "{}", modules[0]);
}

#[test]
fn shaders_with_lines_are_valid() {
    for level in [DebugLevel::Lines, DebugLevel::Full] {
        validate_for("vulkan1.2", &vulkan::dump(&described(level)));
        validate_for("vulkan1.2", &vulkan::dump(&with_functions(level)));
    }
}

/// The operands of a description or note, if it is of this kind. All are read as words.
fn operands_of(kind: Debug, instruction: &Instruction) -> Option<Vec<Word>> {
    let [_, Operand::LiteralExtInstInteger(number), rest @ ..] = &instruction.operands[..] else {
        return None;
    };
    (*number == kind as Word).then(|| rest.iter().map(Operand::unwrap_id_ref).collect())
}

/// For each function of the module, the backtraces that a debugger would show inside it.
fn backtraces(module: &[u8]) -> Vec<Vec<String>> {
    let module = parse(module).unwrap();
    let find = |id| module.global_inst_iter().find(|it| it.result_id == Some(id)).unwrap();
    let string = |id| find(id).operands[0].unwrap_literal_string();
    let backtraces = |function: &dr::Function| {
        let (mut all, mut scope) = (Vec::new(), Vec::new());
        for instruction in function.all_inst_iter() {
            scope = operands_of(Debug::DebugScope, instruction).unwrap_or(scope);
            if instruction.class.opcode != Op::Line {
                continue;
            }
            // The line, the scope and any call, as `DebugInlinedAt` has them.
            let mut frame =
                [&[instruction.operands[1].unwrap_literal_bit32()], &scope[..]].concat();
            let mut frames = Vec::new();
            loop {
                let described = operands_of(Debug::DebugFunction, find(frame[1])).unwrap();
                let file = operands_of(Debug::DebugSource, find(described[2])).unwrap()[0];
                frames.push(format!("{} at {}:{}", string(described[6]), string(file), frame[0]));
                let Some(&call) = frame.get(2) else {
                    assert_eq!(Some(described[9]), function.def_id());
                    break;
                };
                frame = operands_of(Debug::DebugInlinedAt, find(call)).unwrap();
            }
            all.push(frames.join(", in "));
        }
        all
    };
    module.functions.iter().map(backtraces).collect()
}

#[test]
fn each_function_has_its_own_name_lines_and_inlined_calls() {
    let module = dump(&with_functions(DebugLevel::Lines));
    validate(&module);
    compile_for_intel_gpu(&module, "_ZN3app5marchE", "dg2", "-g");
    let expected = [
        &["_ZN3app5shadeE at dark.rs:31"][..],
        &[
            "_ZN3app5shadeE at light.rs:50",
            "_ZN3app5scaleE at math.rs:151, in _ZN3app5shadeE at light.rs:52",
            "_ZN3app5shadeE at light.rs:51",
        ],
        &[
            "_ZN3app5marchE at main.rs:10",
            "_ZN3app5marchE at main.rs:11",
            "_ZN3app5twiceE at math.rs:111, in _ZN3app5marchE at main.rs:12",
            "_ZN3app5marchE at main.rs:11",
        ],
    ];
    assert_eq!(backtraces(&module), expected);
    let descriptions = parse(&module).unwrap().types_global_values;
    let units = descriptions.iter().filter_map(|it| operands_of(Debug::DebugCompilationUnit, it));
    assert_eq!(units.count(), 1);
}

#[test]
fn a_function_without_lines_takes_none_from_its_neighbours() {
    let mut kernel = with_functions(DebugLevel::Lines);
    kernel.functions[FunctionId(1)].debug = None;
    let module = dump(&kernel);
    validate(&module);
    assert_eq!(Vec::from_iter(backtraces(&module).iter().map(Vec::len)), [1, 0, 4]);
    kernel.debug = None;
    assert_eq!(dump(&kernel), dump(&with_functions(DebugLevel::Off)));
}
