//! Programs as they are shipped, against `qemu-riscv64 -L`.

use std::path::{Path, PathBuf};
use std::{fs, process::Command};

use tempfile::TempDir;

use super::qemu::{compile, qemu, source};
use crate::{Environment, Outcome, Output, Program, Span, Survey, Symbols, emulate};

/// The cross compiler's libraries.
const CROSS: &str = "/usr/riscv64-linux-gnu";

fn environment(sysroot: impl AsRef<Path>, arguments: &[&str], directory: &TempDir) -> Environment {
    Environment {
        arguments: arguments.iter().map(Into::into).collect(),
        variables: vec![("GREETING".into(), "hello".into()), ("TZ".into(), "UTC".into())],
        sysroot: Some(sysroot.as_ref().into()),
        directory: Some(directory.path().into()),
        output: Output::CaptureStdout,
        ..Environment::default()
    }
}

/// Checks the output and status against QEMU's, and that a run from a checkpoint ends alike.
fn compare(executable: &Path, environment: &Environment) -> Outcome {
    // A program that writes starts in an empty directory, of which each side needs its own.
    let empty = TempDir::new().unwrap();
    let shared = environment.directory.as_deref().filter(|_| environment.writable.is_none());
    let theirs = qemu()
        .arg("-L")
        .args([environment.sysroot.as_deref().unwrap(), executable])
        .args(&environment.arguments)
        .env_clear()
        .envs(environment.variables.iter().cloned())
        .current_dir(shared.unwrap_or(empty.path()))
        .output()
        .unwrap();
    let program = Program::load(executable).unwrap();
    let ours = emulate(&program, environment).unwrap();
    assert_eq!(str::from_utf8(&ours.output), str::from_utf8(&theirs.stdout), "{executable:?}");
    assert_eq!(Some(ours.exit_status.into()), theirs.status.code());

    for checkpoint in
        super::checkpoints(&program, environment, [2, 3].map(|n| ours.instructions / 4 * n))
    {
        let resumed = checkpoint.resume().finish(&mut ()).unwrap();
        assert_eq!(resumed, Outcome { output: Vec::new(), ..ours.clone() });
    }
    ours
}

#[test]
#[ignore = "needs qemu-user and g++-riscv64-linux-gnu"]
fn c_and_cpp_programs_run_as_under_qemu_however_they_are_linked() {
    for (name, linking) in [
        ("libc.c", "-no-pie"),
        ("library.cc", "-pie"),
        ("threads.c", "-pie"),
        ("threads.c", "-static"),
    ] {
        let directory = TempDir::new().unwrap();
        let executable = compile(&source(name), &["-O1", "-w", linking, "-lm"], &directory);
        let work = TempDir::new().unwrap();
        let writable = Some(work.path().into());
        let outcome =
            compare(&executable, &Environment { writable, ..environment(CROSS, &["."], &work) });
        assert_eq!(outcome.exit_status, 7, "{name} did not reach its end");
    }
}

#[test]
#[ignore = "needs qemu-user and golang-go"]
fn a_go_program_runs_as_under_qemu() {
    let directory = TempDir::new().unwrap();
    let executable = directory.path().join("program");
    let mut go = Command::new("go");
    go.args(["build", "-o"]).args([&executable, &source("runtime.go")]);
    go.env("GOARCH", "riscv64");
    assert!(go.status().unwrap().success());
    assert_eq!(compare(&executable, &environment(CROSS, &[], &directory)).exit_status, 7);
}

#[test]
#[ignore = "needs qemu-user, and Debian's ripgrep for riscv64 unpacked in $CYCLESTACK_SYSROOT"]
fn a_rust_program_with_threads_runs_as_under_qemu() {
    let sysroot =
        PathBuf::from(std::env::var_os("CYCLESTACK_SYSROOT").expect("CYCLESTACK_SYSROOT is set"));
    let directory = TempDir::new().unwrap();
    for index in 0..20 {
        fs::write(directory.path().join(index.to_string()), format!("line {index}\n").repeat(500))
            .unwrap();
    }
    let environment = environment(&sysroot, &["--threads=3", "--count", r"e\s17", "."], &directory);
    assert_eq!(compare(&sysroot.join("usr/bin/rg"), &environment).output, b"./17:500\n");
}

/// Builds `plugin.c` as `libNAME.so`, with the function `NAME`.
fn plugin(name: &str, flag: &str, directory: &TempDir) -> PathBuf {
    let flags = [
        "-O1",
        "-shared",
        "-fPIC",
        "-fasynchronous-unwind-tables",
        flag,
        &format!("-DNAME={name}"),
    ];
    let library = directory.path().join(format!("lib{name}.so"));
    fs::rename(compile(&source("plugin.c"), &flags, directory), &library).unwrap();
    library
}

#[test]
#[ignore = "needs qemu-user and gcc-riscv64-linux-gnu"]
fn every_loaded_object_names_its_own_code_even_after_it_is_unloaded() {
    let directory = TempDir::new().unwrap();
    plugin("stripped", "-s", &directory);
    plugin("split", "-g", &directory);
    for arguments in [
        ["--only-keep-debug", "libsplit.so", "split.debug"],
        ["--strip-all", "--add-gnu-debuglink=split.debug", "libsplit.so"],
    ] {
        let mut objcopy = Command::new("riscv64-linux-gnu-objcopy");
        assert!(objcopy.args(arguments).current_dir(&directory).status().unwrap().success());
    }
    let executable = compile(&source("plugins.c"), &["-g"], &directory);
    let arguments = ["./libstripped.so", "stripped", "./libsplit.so", "split"];
    let environment = environment(CROSS, &arguments, &directory);
    assert_eq!(compare(&executable, &environment).output, b"hello 7\nhello 27\n");

    let program = Program::load(executable).unwrap();
    let Survey { files, addresses: pcs, .. } =
        Survey::of(&program, &environment, Span::default()).unwrap();
    let symbols = Symbols::of_run(&program, &files);
    let mut places = Vec::new();
    for (&pc, frames) in pcs.iter().zip(symbols.locate_all(&pcs)) {
        assert!(symbols.disassemble(pc).is_some(), "{pc}");
        let function = symbols.function_at(pc).map_or("", |function| &function.name);
        let line = frames.first().and_then(|frame| frame.line);
        places.push((symbols.object_at(pc).unwrap(), function.split("0x").next().unwrap(), line));
    }
    for place in [
        ("program", "main", Some(8)),
        ("libc.so.6", "getenv", None),
        ("libstripped.so", "stripped", None),
        ("libstripped.so", "libstripped.so+", None),
        ("libsplit.so", "hidden", Some(2)),
    ] {
        assert!(places.contains(&place), "{place:?}");
    }
}

#[test]
#[ignore = "needs gcc-riscv64-linux-gnu"]
fn a_missing_interpreter_or_library_is_named_with_where_it_was_sought() {
    let directory = TempDir::new().unwrap();
    let library = plugin("gone", "-s", &directory);
    let executable =
        compile(&source("plugins.c"), &["-L.", "-Wl,--no-as-needed", "-lgone"], &directory);
    fs::remove_file(library).unwrap();
    let (program, empty) = (Program::load(executable).unwrap(), directory.path().to_str().unwrap());
    for (sysroot, parts) in [
        (None, ["\"/lib/ld-linux-riscv64-lp64d.so.1\"", "give --sysroot"]),
        (Some(empty), ["interpreter", &format!("{empty}/lib/ld-linux")]),
        (Some(CROSS), ["the library \"libgone.so\"", "\"/usr/riscv64-linux-gnu/lib\""]),
    ] {
        let environment =
            Environment { sysroot: sysroot.map(Into::into), ..Environment::default() };
        let fault = emulate(&program, &environment).unwrap_err().to_string();
        assert!(parts.iter().all(|part| fault.contains(part)), "{fault}");
    }
}
