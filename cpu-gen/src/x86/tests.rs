//! The encoder against iced-x86's decoder.

use iced_x86::{Decoder, DecoderOptions, Instruction, OpKind, Register};
use syclone_ir::testing::{Case, Features};
use syclone_ir::{Type, passes};

use super::encode::{self as x, Encoding, Immediate, Opcode, Rm};
use crate::vector::Kind;
use crate::{Profile, Target, compile};

/// The one instruction that `encoding` is, if it is one.
fn decode(encoding: Encoding<u8>) -> Option<Instruction> {
    let mut bytes = Vec::new();
    encoding.write(&mut bytes);
    let decoded = Decoder::new(64, &bytes, DecoderOptions::NONE).decode();
    (!decoded.is_invalid() && decoded.len() == bytes.len()).then_some(decoded)
}

/// The first operands that make `opcode` a whole instruction.
fn example(opcode: Opcode, reg: u8) -> Instruction {
    let memory = Rm::Memory { base: 3, index: Some(7), scale: 2, offset: 8 };
    let operands = [Rm::Register(3), memory].into_iter().flat_map(|rm| {
        [Immediate::None, Immediate::Byte(0), Immediate::Word(0)].map(|immediate| (rm, immediate))
    });
    let mut whole = operands
        .filter_map(|(rm, immediate)| decode(Encoding { opcode, reg, extra: 0, rm, immediate }));
    whole.next().unwrap_or_else(|| panic!("{opcode:?} does not decode"))
}

fn mnemonic(opcode: Opcode, reg: u8) -> String {
    format!("{:?}", example(opcode, reg).mnemonic()).to_uppercase()
}

#[test]
fn each_opcode_is_what_its_name_says() {
    for &(name, opcode) in x::ALL {
        // A group is named for its first member, and a gather needs three different registers.
        let reg = if name.starts_with("VPSRL") || name == "VPGATHERDD" { 2 } else { 0 };
        assert_eq!(Some(&*mnemonic(opcode, reg)), name.split('_').next());
    }
}

#[test]
fn prefixes_choose_the_type_of_a_float_operation() {
    let kinds = [
        Kind::vector(Type::F32),
        Kind::vector(Type::F64),
        Kind::scalar(Type::F32),
        Kind::scalar(Type::F64),
    ];
    assert_eq!(
        kinds.map(|kind| mnemonic(x::VADDPS.floats(kind), 0)),
        ["VADDPS", "VADDPD", "VADDSS", "VADDSD"]
    );
    assert_eq!(mnemonic(x::VFMADD231PS.wide(true), 0), "VFMADD231PD");
    assert_eq!(mnemonic(x::VPGATHERDD.wide(true), 2), "VPGATHERDQ");
    assert!(example(x::XADD, 0).has_lock_prefix() && example(x::CMPXCHG, 0).has_lock_prefix());
}

#[test]
fn every_register_and_address_survives_encoding() {
    let number = |register: Register| (register != Register::None).then(|| register.number() as u8);
    let indices = || (0..16).filter(|&index| index != 4).map(Some).chain([None]);
    for (base, index) in (0..16).flat_map(|base| indices().map(move |index| (base, index))) {
        for (scale, offset) in [(1, 0), (2, 127), (4, -128), (8, 128), (1, i32::MIN)] {
            let (reg, extra, rm) =
                (15 - base, index.unwrap_or(4), Rm::Memory { base, index, scale, offset });
            for opcode in [x::MOV.wide(true), x::MOVZX_8, x::VADDPS, x::VPMULLD] {
                let decoded =
                    decode(Encoding { opcode, reg, extra, rm, immediate: Immediate::None })
                        .unwrap();
                assert_eq!(number(decoded.op0_register()), Some(reg));
                assert_eq!(
                    (number(decoded.memory_base()), number(decoded.memory_index())),
                    (Some(base), index)
                );
                assert_eq!(decoded.memory_displacement64() as i32, offset);
                assert!(index.is_none() || decoded.memory_index_scale() == scale.into());
                assert!(decoded.op_count() == 2 || number(decoded.op1_register()) == Some(extra));
            }
        }
    }
    let store = Encoding {
        opcode: x::MOV_STORE_8,
        reg: 6,
        extra: 0,
        rm: Rm::Pool(0),
        immediate: Immediate::None,
    };
    assert_eq!(decode(store).unwrap().op1_register(), Register::SIL);
}

#[test]
fn generated_code_decodes_and_refers_only_to_instructions_and_constants() {
    for seed in 0..20 {
        let Case { mut kernel, launch, .. } =
            Case::random(seed, &Features { size: 20, ..Features::default() });
        passes::converge(&mut kernel);
        let variant = Profile::of(&kernel, Target::Avx2).tile(&launch.geometry, 1).main;
        let code = compile(&kernel, variant, Target::Avx2).unwrap();
        let all: Vec<_> = Decoder::new(64, &code.bytes[..code.text_bytes], DecoderOptions::NONE)
            .into_iter()
            .collect();
        for instruction in &all {
            assert!(!instruction.is_invalid(), "seed {seed}, byte {}", instruction.ip());
            if instruction.op0_kind() == OpKind::NearBranch64 {
                assert!(
                    all.binary_search_by_key(&instruction.near_branch64(), Instruction::ip).is_ok()
                );
            }
            if instruction.is_ip_rel_memory_operand() {
                let target = instruction.ip_rel_memory_address() as usize;
                assert!(
                    target.is_multiple_of(32)
                        && (code.text_bytes..code.bytes.len()).contains(&target)
                );
            }
        }
    }
}
