//! rspirv, spirv-val, and Intel's GPU compiler.

use std::io::{ErrorKind, Write};
use std::process::Command;
use std::sync::Once;

use rspirv::binary::{Consumer, Disassemble, ParseAction, parse_bytes};
use rspirv::dr::{self, Instruction};
use rspirv::spirv::Op;

pub fn text(module: &[u8]) -> String {
    parse(module).unwrap().disassemble()
}

/// Reads a module by the grammar alone.
pub fn parse(bytes: &[u8]) -> Result<dr::Module, String> {
    let mut reader = Reader::default();
    parse_bytes(bytes, &mut reader).map_err(|error| error.to_string())?;
    let mut module = reader.loader.module();
    module.types_global_values.extend(reader.descriptions);
    Ok(module)
}

/// rspirv's loader, which alone would refuse debug information outside functions.
#[derive(Default)]
struct Reader {
    loader: dr::Loader,
    descriptions: Vec<Instruction>,
    past_globals: bool,
}

impl Consumer for Reader {
    fn initialize(&mut self) -> ParseAction {
        self.loader.initialize()
    }

    fn finalize(&mut self) -> ParseAction {
        self.loader.finalize()
    }

    fn consume_header(&mut self, header: dr::ModuleHeader) -> ParseAction {
        self.loader.consume_header(header)
    }

    fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
        self.past_globals |= instruction.class.opcode == Op::Function;
        if instruction.class.opcode == Op::ExtInst && !self.past_globals {
            self.descriptions.push(instruction);
            return ParseAction::Continue;
        }
        self.loader.consume_instruction(instruction)
    }
}

/// Runs a tool on `module.spv` in a new folder, which it returns. An absent tool is a skip, unless
/// `SYCLONE_EXPECT_TOOLS` is set.
fn judge(command: &mut Command, module: &[u8], said: &Once) -> Option<tempfile::TempDir> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("module.spv"), module).unwrap();
    match command.current_dir(folder.path()).output() {
        Err(error)
            if error.kind() == ErrorKind::NotFound
                && std::env::var_os("SYCLONE_EXPECT_TOOLS").is_none() =>
        {
            let line = format!(
                "skipped: the checks by {:?}, which is not installed\n",
                command.get_program()
            );
            said.call_once(|| std::io::stderr().write_all(line.as_bytes()).unwrap());
            None
        }
        output => {
            let output = output.unwrap_or_else(|error| panic!("{command:?}: {error}"));
            let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            assert!(output.status.success(), "{}\n{command:?}: {said}", text(module));
            Some(folder)
        }
    }
}

pub fn validate(module: &[u8]) {
    // The validator's OpenCL environments do not know the extensions for atomics and shuffles.
    let has = |capability| text(module).contains(&format!("OpCapability {capability}"));
    let environment = match (
        ["Int64Atomics", "AtomicFloat", "SubgroupShuffleINTEL"].into_iter().any(has),
        has("SubgroupDispatch"),
    ) {
        (true, false) => "spv1.0",
        (true, true) => "spv1.1",
        (false, false) => "opencl2.1",
        (false, true) => "opencl2.2",
    };
    validate_for(environment, module);
}

pub fn validate_for(environment: &str, module: &[u8]) {
    static SAID: Once = Once::new();
    judge(
        Command::new("spirv-val").args(["--target-env", environment, "module.spv"]),
        module,
        &SAID,
    );
}

/// ocloc can succeed without making anything, so this looks for the kernel's code.
pub fn compile_for_intel_gpu(module: &[u8], kernel: &str, device: &str, options: &str) {
    static SAID: Once = Once::new();
    let mut command = Command::new("ocloc");
    command.args(["compile", "-spirv_input", "-file", "module.spv", "--format", "zebin"]);
    command.args(["-device", device, "-output", "out", "-output_no_suffix"]);
    command.args(["-options", &format!("-ze-opt-greater-than-4GB-buffer-required {options}")]);
    let Some(folder) = judge(&mut command, module, &SAID) else { return };
    let (binary, section) =
        (std::fs::read(folder.path().join("out")).unwrap(), format!(".text.{kernel}\0"));
    assert!(
        binary.windows(section.len()).any(|window| window == section.as_bytes()),
        "no code for {kernel} on {device}"
    );
}
