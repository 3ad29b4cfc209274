//! The encoder against iced-x86's decoder.

use iced_x86::{Decoder, DecoderOptions, Instruction, OpKind, Register};
use syclone_ir::testing::{Case, Repertoire};
use syclone_ir::{Type, passes};

use super::encode::{self as x, Encoding, Immediate, Opcode, Rm};
use crate::vector::Kind;
use crate::{Profile, Target, compile};

/// The one instruction that `encoding` is, if it is one.
fn decode(encoding: Encoding<u8>, avx512: bool) -> Option<Instruction> {
    let mut bytes = Vec::new();
    encoding.write(&mut bytes, avx512);
    let decoded = Decoder::new(64, &bytes, DecoderOptions::NONE).decode();
    (!decoded.is_invalid() && decoded.len() == bytes.len()).then_some(decoded)
}

fn plain(opcode: Opcode, reg: u8, extra: u8, rm: Rm<u8>) -> Encoding<u8> {
    Encoding { opcode, reg, extra, rm, immediate: Immediate::None, mask: None }
}

/// The first operands that make `opcode` a whole instruction.
fn example(opcode: Opcode, reg: u8, avx512: bool) -> Instruction {
    let memory = Rm::Memory { base: 3, index: Some(7), scale: 2, offset: 8 };
    let first = if opcode == x::PREFETCHNTA_GROUP { memory } else { Rm::Register(3) };
    let forms = [first, memory].map(|rm| plain(opcode, reg, 0, rm));
    let mut whole = forms
        .into_iter()
        .flat_map(|form| [form, form.byte(0), form.word(0), form.masked(1, false)]);
    whole
        .find_map(|form| decode(form, avx512))
        .unwrap_or_else(|| panic!("{opcode:?} does not decode"))
}

fn mnemonic(opcode: Opcode, reg: u8, avx512: bool) -> String {
    format!("{:?}", example(opcode, reg, avx512).mnemonic()).to_uppercase()
}

#[test]
fn each_opcode_is_what_its_name_says() {
    for (list, avx512) in
        [(x::COMMON, false), (x::AVX2, false), (x::COMMON, true), (x::AVX512, true)]
    {
        for &(name, opcode) in list {
            // A group is named for its first member, and a gather needs three different registers.
            let reg = if name.starts_with("VPSRL") || name == "VPGATHERDD" { 2 } else { 0 };
            let expected = match name.split('_').next().unwrap() {
                logic @ ("VPAND" | "VPOR" | "VPXOR") if avx512 => format!("{logic}D"),
                other if avx512 => other.replace("ROUND", "RNDSCALE"),
                other => other.into(),
            };
            assert_eq!(mnemonic(opcode, reg, avx512), expected);
        }
    }
}

#[test]
fn prefixes_choose_the_type_of_an_operation() {
    let kinds = [
        Kind::vector(Type::F32),
        Kind::vector(Type::F64),
        Kind::scalar(Type::F32),
        Kind::scalar(Type::F64),
    ];
    for avx512 in [false, true] {
        assert_eq!(
            kinds.map(|kind| mnemonic(x::VADDPS.floats(kind), 0, avx512)),
            ["VADDPS", "VADDPD", "VADDSS", "VADDSD"]
        );
        assert_eq!(mnemonic(x::VFMADD231PS.wide(true), 0, avx512), "VFMADD231PD");
        assert_eq!(mnemonic(x::VPGATHERDD.wide(true), 2, avx512), "VPGATHERDQ");
    }
    assert_eq!(
        [2, 4, 6].map(|signs| mnemonic(x::VFMADD213SS.plus(signs), 0, false)),
        ["VFMSUB213SS", "VFNMADD213SS", "VFNMSUB213SS"]
    );
    let memory = Rm::Memory { base: 3, index: None, scale: 1, offset: 4 };
    let broadcast = decode(plain(x::VADDPS.broadcasting(), 0, 0, memory), true).unwrap();
    assert_eq!((broadcast.is_broadcast(), broadcast.memory_displacement64()), (true, 4));
    assert!(
        [x::XADD, x::CMPXCHG].iter().all(|&opcode| example(opcode, 0, false).has_lock_prefix())
    );
}

fn number(register: Register) -> Option<u8> {
    (register != Register::None).then(|| register.number() as u8)
}

#[test]
fn every_register_and_address_survives_encoding() {
    let indices = || (0..16).filter(|&index| index != 4).map(Some).chain([None]);
    for (base, index) in (0..16).flat_map(|base| indices().map(move |index| (base, index))) {
        for (scale, offset) in [(1, 0), (2, 127), (4, -128), (8, 128), (1, i32::MIN)] {
            let (reg, extra, rm) =
                (15 - base, index.unwrap_or(4), Rm::Memory { base, index, scale, offset });
            for (opcode, avx512) in [x::MOV.wide(true), x::MOVZX_8, x::VADDPS, x::VPMULLD]
                .map(|op| (op, false))
                .into_iter()
                .chain([(x::VADDPS, true)])
            {
                let decoded = decode(plain(opcode, reg, extra, rm), avx512).unwrap();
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
    assert_eq!(
        decode(plain(x::MOV_STORE_8, 6, 0, Rm::Pool(0)), false).unwrap().op1_register(),
        Register::SIL
    );
}

#[test]
fn avx512_reaches_all_its_registers() {
    for (a, b) in (0..32).flat_map(|a| (0..32).map(move |b| (a, b))) {
        let (c, mask) = ((a + b) % 32, 1 + a % 7);
        let sum = decode(plain(x::VADDPS, a, b, Rm::Register(c)).masked(mask, true), true).unwrap();
        assert_eq!(
            [0, 1, 2].map(|operand| sum.op_register(operand)),
            [a, b, c].map(|n| Register::ZMM0 + u32::from(n))
        );
        assert_eq!((number(sum.op_mask()), sum.zeroing_masking()), (Some(mask), true));
        let from = Rm::Memory { base: 15, index: Some(b), scale: 4, offset: 0 };
        let gather = decode(plain(x::VPGATHERDD, a, 0, from).masked(mask, false), true);
        assert_eq!(gather.map(|gather| number(gather.memory_index())), (a != b).then_some(Some(b)));
    }
}

#[test]
fn generated_code_decodes_and_refers_only_to_instructions_and_constants() {
    for (seed, target) in (0..20).zip([Target::Avx2, Target::Avx512].into_iter().cycle()) {
        let Case { mut kernel, launch, .. } =
            Case::random(seed, &Repertoire { size: 20, ..Repertoire::default() });
        passes::converge(&mut kernel);
        let variant = Profile::of(&kernel, target).tile(&launch.geometry, &launch.scalars, 1).main;
        let code = compile(&kernel, variant, target, &mut |_, _| Ok(0)).unwrap();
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
