//! Writes the table that foreign modules are read by, from Khronos's grammar as rspirv has it.

use std::collections::{BTreeMap, BTreeSet};

use rspirv::dr::Operand;
use rspirv::grammar::{
    INSTRUCTION_TABLE, LogicalOperand, OperandKind as Kind, OperandQuantifier, reflect,
};
use rspirv::spirv::{self, Op};

/// Each value of an enumeration, or each bit of a mask, with the operands that follow it.
type Values = Vec<(u32, Vec<LogicalOperand>)>;

fn values(kind: Kind) -> (String, Values) {
    let with_operands = |(value, operand): (u32, Operand)| (value, operand.additional_operands());
    macro_rules! kinds {
        ($($mask:ident)*; $($enumeration:ident)*) => {
            match kind {
                $(Kind::$mask => {
                    let bit = |bit| Some((bit, Operand::$mask(spirv::$mask::from_bits(bit)?)));
                    let bits = (0..32).map(|place| 1 << place).filter_map(bit);
                    (format!("{kind:?}Bits"), bits.map(with_operands).collect())
                })*
                $(Kind::$enumeration => {
                    let value = |n| Some((n, Operand::$enumeration(spirv::$enumeration::from_u32(n)?)));
                    (format!("{kind:?}"), (0..1 << 14).filter_map(value).map(with_operands).collect())
                })*
                _ => panic!("{kind:?} is missing from this list"),
            }
        };
    }
    kinds! {
        CooperativeMatrixOperands CooperativeMatrixReduce FPFastMathMode FunctionControl
        ImageOperands LoopControl MatrixMultiplyAccumulateOperands MemoryAccess
        RawAccessChainOperands SelectionControl TensorAddressingOperands TensorOperands;
        AccessQualifier AddressingModel BuiltIn Capability Decoration Dim ExecutionMode
        ExecutionModel FPDenormMode FPEncoding FPOperationMode FPRoundingMode
        FunctionParameterAttribute GroupOperation HostAccessQualifier ImageFormat
        InitializationModeQualifier LinkageType LoadCacheControl MemoryModel
        NamedMaximumNumberOfRegisters OverflowModes PackedVectorFormat QuantizationModes
        SamplerAddressingMode SamplerFilterMode SourceLanguage StorageClass StoreCacheControl
    }
}

#[derive(Default)]
struct Table {
    /// The values of a kind that are followed by the same operands.
    lines: BTreeMap<(String, String), BTreeSet<u32>>,
    names: Vec<(Kind, String)>,
}

impl Table {
    fn add(&mut self, kind: &str, value: u32, operands: &[LogicalOperand]) {
        let operands = operands.iter().map(|operand| {
            let times = match operand.quantifier {
                OperandQuantifier::One => "",
                OperandQuantifier::ZeroOrOne => "?",
                OperandQuantifier::ZeroOrMore => "*",
            };
            format!(" {}{times}", self.name(operand.kind))
        });
        let operands = operands.collect();
        self.lines.entry((kind.into(), operands)).or_default().insert(value);
    }

    /// An enumeration gets its lines when it is first named.
    fn name(&mut self, kind: Kind) -> String {
        let name = match kind {
            Kind::IdResultType => "Type",
            Kind::IdResult => "Result",
            Kind::IdRef | Kind::IdScope | Kind::IdMemorySemantics => "Id",
            Kind::LiteralInteger | Kind::LiteralFloat | Kind::LiteralExtInstInteger => "Literal",
            Kind::LiteralString => "Text",
            Kind::LiteralContextDependentNumber => "Number",
            Kind::LiteralSpecConstantOpInteger => "Expression",
            Kind::PairLiteralIntegerIdRef => "Case",
            Kind::PairIdRefLiteralInteger => "IdAndLiteral",
            Kind::PairIdRefIdRef => "IdAndId",
            _ => {
                if let Some((_, name)) = self.names.iter().find(|(known, _)| *known == kind) {
                    return name.clone();
                }
                let (name, values) = values(kind);
                self.names.push((kind, name.clone()));
                values.iter().for_each(|(value, operands)| self.add(&name, *value, operands));
                return name;
            }
        };
        name.into()
    }

    fn text(self) -> String {
        let mut text = String::new();
        for ((kind, operands), values) in self.lines {
            let values = Vec::from_iter(values);
            let runs = values.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
                [first, .., last] => format!("{first}-{last}"),
                _ => run[0].to_string(),
            });
            for runs in Vec::from_iter(runs).chunks(8) {
                text += &format!("{kind} {}:{operands}\n", runs.join(" "));
            }
        }
        text
    }
}

#[test]
fn the_table_is_khronos_grammar() {
    let mut table = Table::default();
    for instruction in INSTRUCTION_TABLE.iter() {
        let op = instruction.opcode;
        table.add("Op", op as u32, instruction.operands);
        let opens_a_module = matches!(
            op,
            Op::Capability
                | Op::Extension
                | Op::ExtInstImport
                | Op::MemoryModel
                | Op::EntryPoint
                | Op::ExecutionMode
                | Op::ExecutionModeId
        );
        let declares = opens_a_module || op.is_debug() || op.is_annotation() || op.is_constant();
        let classes = [
            ("TypeOp", op.is_type()),
            ("DeclarationOp", declares),
            ("TerminatorOp", reflect::is_block_terminator(op)),
        ];
        for (class, _) in classes.into_iter().filter(|&(_, has)| has) {
            table.add(class, op as u32, &[]);
        }
    }
    let (path, text) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/src/foreign/grammar.txt"), table.text());
    if std::env::var_os("SYCLONE_BLESS").is_some() {
        std::fs::write(path, &text).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == text, "SYCLONE_BLESS=1 rewrites {path}");
}
