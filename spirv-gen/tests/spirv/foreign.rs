//! The vetting of modules from elsewhere.

use rspirv::binary::Assemble;
use rspirv::dr::{self, Operand};
use rspirv::spirv::{MemoryModel, Op};
use syclone_spirv_gen::dump;
use syclone_spirv_gen::foreign::{Parameter, inspect};

fn module() -> Vec<u8> {
    dump(&crate::debug::described(syclone_ir::debug::DebugLevel::Full))
}

fn refusal(change: impl FnOnce(&mut dr::Module)) -> String {
    let mut module = syclone_spirv_gen::foreign::parse(&module()).unwrap();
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
fn no_damage_makes_the_vetting_panic() {
    let (whole, mut rng) = (module(), fastrand::Rng::with_seed(1));
    let refused = (0..1500).filter(|_| {
        let mut damaged = whole.clone();
        for _ in 0..2 {
            damaged[rng.usize(..whole.len() / 2) * 2] = rng.u8(..);
        }
        inspect(&damaged).is_err()
    });
    assert!(refused.count() > 750);

    let embedded_constant = [4 << 16 | Op::SpecConstantOp as u32, 2, 3, Op::Constant as u32];
    let damaged = [whole, embedded_constant.map(u32::to_le_bytes).concat()].concat();
    assert!(inspect(&damaged).unwrap_err().to_string().ends_with("not a constant expression"));
}
