//! Turns a module into a program, with Verilator and the C++ compiler. No shell takes part.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cyclestack_model::Digest;
use tempfile::TempDir;

use super::interface::Interface;
use super::sources::{SourceFile, Top, is_word};
use crate::error::{Error, Result};
use crate::run::output::create_folder;

/// The file that connects the user's module to `main.cpp`.
const HARNESS: &str = "cosim_harness.sv";
const MAIN: &str = include_str!("main.cpp");
const RUNTIME: &str = "#include \"verilated.cpp\"\n#include \"verilated_threads.cpp\"\n";
const INSTALL: &str = "cosim needs Verilator 5 and a C++ compiler: on Debian or Ubuntu, \
                       `apt install verilator g++`; --vectors serves another simulator";

/// Builds one module, for any machine.
pub(crate) struct Builder {
    top: Top,
    /// The name of each file's copy in `scratch`, and the user's name for it. Verilator gives a
    /// meaning to `$` and more in a file's name, so it sees only the copies.
    copies: Vec<(String, PathBuf)>,
    scratch: TempDir,
    /// Where compiled files stay, each under a hash of what it was compiled from.
    products: PathBuf,
    version: String,
    include: PathBuf,
    /// Whether runs are long enough to repay an optimised build.
    optimise: bool,
}

impl Builder {
    pub fn new(
        files: &[SourceFile],
        top: &Top,
        keep: Option<&Path>,
        optimise: bool,
    ) -> Result<Builder> {
        let version = output(Command::new("verilator").arg("--version"))?;
        if version.starts_with("Verilator 3.") || version.starts_with("Verilator 4.") {
            return Err(Error::new(format!("{} is too old; {INSTALL}", version.trim())));
        }
        let root = output(Command::new("verilator").args(["--getenv", "VERILATOR_ROOT"]))?;
        let scratch =
            tempfile::Builder::new().prefix("cyclestack-cosim-").tempdir().map_err(unwritable)?;
        let products = std::path::absolute(keep.unwrap_or(scratch.path())).map_err(unwritable)?;
        create_folder(&products)?;
        let copy = |(index, file): (usize, &SourceFile)| {
            let name = file.path.file_stem().unwrap_or_default().to_string_lossy();
            let name = format!("rtl{index}_{}.sv", name.replace(|c| !is_word(c), "_"));
            let text = file.text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&file.text);
            std::fs::write(scratch.path().join(&name), text).map_err(unwritable)?;
            Ok((name, file.path.clone()))
        };
        let copies = files.iter().enumerate().map(copy).collect::<Result<_>>()?;
        let include = Path::new(root.trim()).join("include");
        Ok(Builder { top: top.clone(), copies, scratch, products, version, include, optimise })
    }

    /// The program that runs the module with this interface.
    pub fn build(&self, interface: &Interface) -> Result<PathBuf> {
        let generated = tempfile::tempdir_in(&self.scratch).map_err(unwritable)?;
        self.verilate(interface, generated.path())?;

        // One unit compiles much faster than many, each with Verilator's headers.
        let (mut unit, mut headers) = (Vec::new(), Vec::new());
        let entries = std::fs::read_dir(&generated).map_err(unwritable)?;
        let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
        paths.sort();
        for path in paths {
            match path.extension().and_then(OsStr::to_str) {
                Some("cpp") => unit.extend(std::fs::read(path).map_err(unwritable)?),
                Some("h") => headers.extend(std::fs::read(path).map_err(unwritable)?),
                _ => {}
            }
        }
        unit.extend(MAIN.as_bytes());
        let runtime = self.compile(generated.path(), (RUNTIME.as_bytes(), &[]), "-O0", None)?;
        let level = if self.optimise { "-O1" } else { "-O0" };
        self.compile(generated.path(), (&unit, &headers), level, Some(&runtime))
    }

    fn verilate(&self, interface: &Interface, into: &Path) -> Result<()> {
        std::fs::write(self.scratch.path().join(HARNESS), harness(interface, &self.top))
            .map_err(unwritable)?;
        let mut verilator = Command::new("verilator");
        verilator.current_dir(&self.scratch);
        verilator.args(["--cc", "--assert", "--no-timing", "-Wno-fatal", "-Wno-TIMESCALEMOD"]);
        verilator.args(["--x-assign", "unique", "--x-initial", "unique", "--output-split", "0"]);
        verilator.args(["--top-module", "cosim_harness", "--prefix", "Vcosim", "--Mdir"]);
        verilator.arg(into.file_name().unwrap_or_default());
        for (copy, path) in &self.copies {
            let folder = std::path::absolute(path).map_err(unwritable)?.with_file_name("");
            verilator.arg([OsStr::new("-I"), folder.as_os_str()].into_iter().collect::<OsString>());
            verilator.arg(copy);
        }
        let (fine, messages) = run(verilator.arg(HARNESS))?;
        let messages = self.copies.iter().fold(messages, |messages, (copy, path)| {
            messages.replace(copy, &path.to_string_lossy())
        });
        let (top, policy) = (&self.top.name, &interface.policy);
        // Each message starts with `%`. Of the warnings, only those about the ports are fatal.
        let messages = format!("\n{messages}");
        let all =
            || messages.split("\n%").skip(1).filter(|it| !it.starts_with("Error: Exiting due"));
        let of_ports = |it: &&str| it.lines().next().is_some_and(|line| line.contains(HARNESS));
        let shown =
            |messages: Vec<&str>| messages.iter().map(|it| format!("\n%{it}")).collect::<String>();
        let errors: Vec<_> = all().filter(|it| it.starts_with("Error") && !of_ports(it)).collect();
        let ports: Vec<_> = all().filter(of_ports).collect();
        if !errors.is_empty() || !fine && ports.is_empty() {
            let said = if errors.is_empty() { messages.clone() } else { shown(errors) };
            Err(Error::new(format!("Verilator cannot compile the module {top}:{said}")))
        } else if !ports.is_empty() {
            Err(Error::new(format!(
                "no module {top} has the parameters and ports that `cosim --policy {policy} --template` \
                 prints. With {}, Verilator says:{}",
                interface.settings(),
                shown(ports)
            )))
        } else {
            Ok(())
        }
    }

    /// Compiles `unit` in `folder`, unless that was done before. With a `runtime` to link it
    /// gives a program, and otherwise an object file.
    fn compile(
        &self,
        folder: &Path,
        (unit, headers): (&[u8], &[u8]),
        level: &str,
        runtime: Option<&Path>,
    ) -> Result<PathBuf> {
        let compiler = std::env::var_os("CXX").unwrap_or("c++".into());
        let parts =
            [self.version.as_bytes(), compiler.as_encoded_bytes(), level.as_bytes(), unit, headers];
        let hash = parts.iter().fold(Digest::default(), Digest::then);
        let name = if runtime.is_some() {
            format!("module-{hash:.32}")
        } else {
            format!("runtime-{hash:.32}.o")
        };
        let product = self.products.join(name);
        if product.exists() {
            return Ok(product);
        }
        std::fs::write(folder.join("unit.cc"), unit).map_err(unwritable)?;
        // Another run may share the folder, and must not find half a file.
        let unfinished = tempfile::tempdir_in(&self.products).map_err(unwritable)?;
        let mut command = Command::new(compiler);
        command.current_dir(folder).args(["-std=gnu++17", "-w", "-pthread", level, "unit.cc"]);
        command.arg("-I").arg(&self.include).arg("-I").arg(self.include.join("vltstd"));
        command.arg(runtime.map_or(OsStr::new("-c"), Path::as_os_str));
        output(command.arg("-o").arg(unfinished.path().join("out")))?;
        std::fs::rename(unfinished.path().join("out"), &product).map_err(unwritable)?;
        Ok(product)
    }
}

/// A module with one wide input and one wide output, in the words of a vector.
fn harness(interface: &Interface, top: &Top) -> String {
    let (mut word, mut slices) = (1, String::new());
    for port in &interface.ports {
        let bits = port.total_bits(&interface.machine);
        slices += &format!("  assign {} = cosim_inputs[{}+:{bits}];\n", port.name, 32 * word);
        word += port.words(&interface.machine);
    }
    let (inputs, outputs) = (32 * interface.input_words(), 32 * (1 + interface.record_words()));
    format!(
        "module cosim_harness (input logic cosim_clock, input logic [{inputs}-1:0] cosim_inputs,\n    \
         output logic [{outputs}-1:0] cosim_outputs);\n{}\
         \x20 assign clk = cosim_clock;\n  assign reset = cosim_inputs[0];\n{slices}\
         \x20 assign cosim_outputs = {outputs}'({{record, 31'b0, record_valid}});\nendmodule\n",
        interface.instance(top),
    )
}

/// Whether a tool succeeded, and all that it printed.
fn run(command: &mut Command) -> Result<(bool, String)> {
    let ran = command.stdin(Stdio::null()).output().map_err(|error| {
        Error::new(format!("cannot run {}: {error}; {INSTALL}", command.get_program().display()))
    })?;
    Ok((ran.status.success(), String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into()))
}

/// What a tool printed, which must succeed.
fn output(command: &mut Command) -> Result<String> {
    match run(command)? {
        (true, text) => Ok(text),
        (false, text) => {
            Err(Error::new(format!("{} failed:\n{text}", command.get_program().display())))
        }
    }
}

fn unwritable(error: std::io::Error) -> Error {
    Error::new(format!("cannot write the files of a build: {error}"))
}
