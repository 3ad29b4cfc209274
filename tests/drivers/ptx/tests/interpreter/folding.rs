//! Scalar instructions against NVIDIA's own answers: ptxas folds constants, and SASS shows them.

use std::collections::HashMap;
use std::fmt::Write;
use std::io::Write as _;
use std::process::Command;

use syclone_test_ptx::Module;

use crate::{HEADER, kernel, run};

/// An opcode, with the types of its result and operands.
type Form = (String, Vec<&'static str>);

fn forms() -> Vec<Form> {
    let mut forms = Vec::new();
    let mut add = |names: &str, suffix: &str, types: &[&'static str]| {
        forms.extend(names.split(' ').map(|name| (format!("{name}.{suffix}"), types.to_vec())));
    };
    for ty in ["u32", "s32", "u64", "s64"] {
        add("add sub mul.lo mul.hi div rem min max", ty, &[ty; 3]);
        add("mad.lo", ty, &[ty; 4]);
        add("shr", ty, &[ty, ty, "u32"]);
        add("setp.eq setp.ne setp.lt setp.le setp.gt setp.ge", ty, &["pred", ty, ty]);
        for other in ["u16", "s16", "u32", "s32", "u64", "s64"] {
            add(&format!("cvt.{ty}"), other, &[ty, other]);
        }
        for float in ["f32", "f64"] {
            add(&format!("cvt.rzi.{ty}"), float, &[ty, float]);
            add(&format!("cvt.rn.{float}"), ty, &[float, ty]);
        }
    }
    add("cvt.s32", "s8", &["s32", "s32"]);
    for (ty, wide) in [("u32", "u64"), ("s32", "s64")] {
        add("mul.wide", ty, &[wide, ty, ty]);
        add("mad.wide", ty, &[wide, ty, ty, wide]);
    }
    for ty in ["b32", "b64"] {
        add("and or xor", ty, &[ty; 3]);
        add("not brev", ty, &[ty; 2]);
        add("popc clz", ty, &["u32", ty]);
        add("shl", ty, &[ty, ty, "u32"]);
    }
    for ty in ["f32", "f64"] {
        add("add.rn sub.rn mul.rn div.rn min max", ty, &[ty; 3]);
        add("fma.rn", ty, &[ty; 4]);
        add("neg abs sqrt.rn rcp.rn", ty, &[ty; 2]);
        add("cvt.rni cvt.rzi cvt.rmi cvt.rpi", &format!("{ty}.{ty}"), &[ty; 2]);
        add("setp.eq setp.ne setp.neu setp.lt setp.le setp.geu setp.nan", ty, &["pred", ty, ty]);
    }
    add("cvt.f64", "f32", &["f64", "f32"]);
    add("cvt.rn.f32", "f64", &["f32", "f64"]);
    forms
}

fn samples(ty: &str) -> Vec<String> {
    let floats = [0.0, -0.0, -1.5, 2.5, 1e-40, 3e9, -1e19, f64::INFINITY, f64::NAN];
    let bits: u32 = ty[1..].parse().unwrap();
    let (all, top) = (u64::MAX >> (64 - bits), 1 << (bits - 1));
    match ty {
        "f32" => floats.map(|it| format!("0f{:08X}", (it as f32).to_bits())).into(),
        "f64" => floats.map(|it| format!("0d{:016X}", it.to_bits())).into(),
        _ => [0, 5, 33, 200, top - 1, top, all - 16].map(|it| it.to_string()).into(),
    }
}

fn register(ty: &str, number: usize) -> String {
    match &ty[1..] {
        "16" => format!("%h{number}"),
        "32" => format!("%r{number}"),
        "64" => format!("%d{number}"),
        _ => format!("%p{number}"),
    }
}

/// The operands on which the document defines a result.
fn cases((opcode, types): &Form) -> Vec<Vec<String>> {
    let mut cases = vec![Vec::new()];
    for (position, ty) in types[1..].iter().enumerate() {
        let mut samples = samples(ty);
        if position == 2 {
            samples = vec![samples.swap_remove(2)];
        } else if position == 1 && ["div", "rem"].iter().any(|name| opcode.starts_with(name)) {
            samples.retain(|divisor| divisor != "0");
        }
        let extend = |case: &Vec<String>| {
            Vec::from_iter(samples.iter().map(|next| [case.clone(), vec![next.clone()]].concat()))
        };
        cases = cases.iter().flat_map(extend).collect();
    }
    cases
}

/// Stores two words for each case.
fn body(form @ (opcode, types): &Form) -> String {
    let mut text = String::new();
    for (index, case) in cases(form).iter().enumerate() {
        let mut operands = vec![register(types[0], 0)];
        for (number, (ty, value)) in types[1..].iter().zip(case).enumerate() {
            operands.push(register(ty, number + 1));
            writeln!(text, "mov.{ty} {}, {value};", operands[number + 1]).unwrap();
        }
        let halves = match &types[0][1..] {
            "64" => "mov.b64 {%r0, %r1}, %d0;",
            "32" => "mov.b32 %r1, 0;",
            _ => "selp.b32 %r0, 1, 0, %p0; mov.b32 %r1, 0;",
        };
        writeln!(text, "{opcode} {}; {halves}", operands.join(", ")).unwrap();
        for half in 0..2 {
            let offset = 8 * index + 4 * half;
            writeln!(text, "st.volatile.global.b32 [%out+{offset}], %r{half};").unwrap();
        }
    }
    text
}

fn number(text: &str) -> Option<u32> {
    let magnitude =
        u32::from_str_radix(text.trim_start_matches('-').strip_prefix("0x")?, 16).ok()?;
    Some(if text.starts_with('-') { magnitude.wrapping_neg() } else { magnitude })
}

/// The constants that one kernel's SASS stores, by word. Whatever else it computes is unknown.
fn stored_constants(sass: &str) -> HashMap<usize, u32> {
    let (mut registers, mut stored) = (HashMap::<String, u32>::new(), HashMap::new());
    for line in sass.lines().filter_map(|line| line.trim().strip_prefix("/*")?.split_once("*/")) {
        let words = line.1.split([' ', ',', ';']).filter(|word| !word.is_empty());
        let words: Vec<_> = words.map(|word| word.trim_end_matches(".reuse")).collect();
        registers.insert("RZ".into(), 0);
        let value = |word: &str| registers.get(word).copied().or_else(|| number(word));
        match words[..] {
            ["MOV", to, from] | ["IMAD.MOV.U32", to, "RZ", "RZ", from] if value(from).is_some() => {
                registers.extend(value(from).map(|value| (to.into(), value)));
            }
            [store, address, from] if store.starts_with("STG") => {
                let offset = address.trim_end_matches(']').split_once('+').map(|parts| parts.1);
                let word = offset.map_or(0, |offset| number(offset).unwrap() as usize / 4);
                stored.extend(value(from).map(|value| (word, value)));
            }
            [call, ..] if call.starts_with("CALL") => registers.clear(),
            // The first register is the result, and may be the first of a pair.
            _ => {
                let first = words.iter().find_map(|it| it.strip_prefix('R')?.parse::<u32>().ok());
                for number in first.into_iter().flat_map(|first| [first, first | 1]) {
                    registers.remove(&format!("R{number}"));
                }
            }
        }
    }
    stored
}

fn disassemble(text: &str) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    let (source, binary) = (folder.path().join("m.ptx"), folder.path().join("m.cubin"));
    std::fs::write(&source, text).unwrap();
    let mut ptxas = Command::new("ptxas");
    let status = ptxas.arg("-arch=sm_75").arg(&source).arg("-o").arg(&binary).status().ok()?;
    assert!(status.success());
    let output = Command::new("nvdisasm").arg("-c").arg(&binary).output().unwrap();
    Some(String::from_utf8(output.stdout).unwrap())
}

#[test]
fn scalar_instructions_agree_with_ptxas() {
    let forms = forms();
    let kernels = forms.iter().enumerate().map(|(n, form)| kernel(&format!("k{n}"), &body(form)));
    let text = HEADER.to_owned() + &String::from_iter(kernels);
    let Some(sass) = disassemble(&text) else {
        assert!(std::env::var_os("SYCLONE_EXPECT_TOOLS").is_none(), "ptxas is not on PATH");
        return std::io::stderr().write_all(b"skipped: ptxas is not on PATH\n").unwrap();
    };
    let (mut wrong, mut unfolded, mut compared) = (Vec::new(), Vec::new(), 0);
    for (form, entry) in forms.iter().zip(Module::parse(&text).unwrap().entries) {
        let code = sass.split("\n.text.").find(|it| it.starts_with(&format!("{}:", entry.name)));
        let (cases, theirs) = (cases(form), stored_constants(code.unwrap()));
        let (ours, before) = (run(&entry, 1, 2 * cases.len()).unwrap(), compared);
        for (index, case) in cases.iter().enumerate() {
            let (Some(&low), Some(&high)) =
                (theirs.get(&(2 * index)), theirs.get(&(2 * index + 1)))
            else {
                continue;
            };
            let pairs = [(ours[2 * index], ours[2 * index + 1]), (low, high)];
            let results = pairs.map(|(low, high)| u64::from(high) << 32 | u64::from(low));
            let is_nan = |&bits: &u64| match form.1[0] {
                "f32" => f32::from_bits(bits as u32).is_nan(),
                ty => ty == "f64" && f64::from_bits(bits).is_nan(),
            };
            if results[0] != results[1] && !results.iter().all(is_nan) {
                wrong.push(format!("{} {case:?}: ours and theirs are {results:x?}", form.0));
            }
            compared += 1;
        }
        if compared == before {
            unfolded.push(&form.0);
        }
    }
    println!("compared {compared} results of {} forms; not folded: {unfolded:?}", forms.len());
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert!(unfolded.len() < forms.len() / 5, "ptxas folded too little: {unfolded:?}");
}
