//! The vetting of modules from elsewhere.

use rspirv::binary::Assemble;
use rspirv::dr::{self, Operand};
use rspirv::spirv::{MemoryModel, Op};
use syclone_spirv_gen::dump;
use syclone_spirv_gen::foreign::{Parameter, inspect};

use crate::judges::parse;

fn module() -> Vec<u8> {
    dump(&crate::debug::described(syclone_ir::debug::DebugLevel::Full))
}

fn refusal(change: impl FnOnce(&mut dr::Module)) -> String {
    let mut module = parse(&module()).unwrap();
    change(&mut module);
    let bytes = Vec::from_iter(module.assemble().into_iter().flat_map(u32::to_le_bytes));
    inspect(&bytes).unwrap_err().to_string()
}

#[test]
fn signatures_are_read() {
    let summary = inspect(&module()).unwrap();
    let [kernel] = &summary.kernels[..] else { panic!("{summary:?}") };
    assert_eq!((summary.version, kernel.name.as_str()), ((1, 0), "_ZN3app4stepEv"));
    assert_eq!(
        kernel.parameters[..3],
        [Parameter::Global, Parameter::Scalar { bytes: 8 }, Parameter::Local]
    );
    assert!(kernel.parameters.contains(&Parameter::Scalar { bytes: 4 }));
}

#[test]
fn each_refusal_names_its_cause() {
    let shader = refusal(|module| {
        module.memory_model.as_mut().unwrap().operands[1] = MemoryModel::GLSL450.into()
    });
    assert!(shader.ends_with("not in the OpenCL flavour with 64-bit addresses"), "{shader}");
    assert!(refusal(|module| module.entry_points.clear()).ends_with("it has no entry point"));
    assert!(refusal(|module| module.functions.clear()).ends_with("is never defined"));
    assert!(refusal(|module| module.header.as_mut().unwrap().bound = 9).contains("out of bounds"));
    let astray = refusal(|module| {
        let jump =
            module.all_inst_iter_mut().find(|instruction| instruction.class.opcode == Op::Branch);
        jump.unwrap().operands[0] = Operand::IdRef(1);
    });
    assert!(astray.ends_with("id 1 is not a label"), "{astray}");
    assert!(
        inspect(b"not a module at all!").unwrap_err().to_string().ends_with("the magic number")
    );
}

#[test]
fn functions_and_blocks_are_whole() {
    let unended = refusal(|module| module.functions[0].end = None);
    assert!(unended.ends_with("it ends inside a function"), "{unended}");
    let changes: [fn(&mut dr::Function); 3] = [
        |function| function.def = None,
        |function| function.blocks[1].label = None,
        |function| _ = function.blocks[0].instructions.pop(),
    ];
    for change in changes {
        let reason = refusal(|module| change(&mut module.functions[0]));
        assert!(reason.ends_with("is out of place"), "{reason}");
    }
    let declared = refusal(|module| {
        module.annotations.clear();
        module.functions[0].blocks.clear();
    });
    assert!(declared.ends_with("has no code"), "{declared}");
}

#[test]
fn a_switch_has_cases_as_wide_as_its_selector() {
    let with_case = |case: Operand| {
        let mut module = parse(&module()).unwrap();
        let is_wide = |constant: &&dr::Instruction| {
            matches!(constant.operands[..], [Operand::LiteralBit64(_)])
        };
        let selector = module.types_global_values.iter().find(is_wide).unwrap().result_id.unwrap();
        let jump = module.all_inst_iter_mut().find(|jump| jump.class.opcode == Op::Branch).unwrap();
        let target = jump.operands[0].clone();
        let operands = vec![Operand::IdRef(selector), target.clone(), case, target];
        *jump = dr::Instruction::new(Op::Switch, None, None, operands);
        inspect(&Vec::from_iter(module.assemble().into_iter().flat_map(u32::to_le_bytes))).is_ok()
    };
    assert!(with_case(Operand::LiteralBit64(7)) && !with_case(Operand::LiteralBit32(7)));
}

#[test]
fn no_damage_makes_the_vetting_panic_or_pass_what_rspirv_cannot_read() {
    let (whole, mut rng) = (module(), fastrand::Rng::with_seed(1));
    let refused = (0..1500).filter(|_| {
        let mut damaged = whole.clone();
        for _ in 0..2 {
            damaged[rng.usize(..whole.len() / 2) * 2] = rng.u8(..);
        }
        let is_refused = inspect(&damaged).is_err();
        if !is_refused {
            parse(&damaged).unwrap();
        }
        is_refused
    });
    assert!(refused.count() > 750);

    let embedded_constant = [4 << 16 | Op::SpecConstantOp as u32, 2, 3, Op::Constant as u32];
    let damaged = [whole, embedded_constant.map(u32::to_le_bytes).concat()].concat();
    assert!(inspect(&damaged).unwrap_err().to_string().ends_with("not a constant expression"));
}
