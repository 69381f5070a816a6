//! Programs against Linux itself: the same source must do the same here and on the host.

use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::{collections::BTreeMap, fs, process::Command};

use tempfile::TempDir;

use super::capturing;
use super::qemu::{compile, source};
use crate::{Environment, Program, emulate};

/// The host's program runs as this user if the tests run as root, whom no mode stops.
const NOBODY: u32 = 65534;

/// A working directory with a file, a read-only file and a link.
fn workplace() -> TempDir {
    let directory = TempDir::new().unwrap();
    let is_root = directory.path().metadata().unwrap().uid() == 0;
    for (name, mode) in [("old", 0o640), ("locked", 0o444)] {
        let path = directory.path().join(name);
        fs::write(&path, "what was there ".repeat(400)).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    }
    symlink("locked", directory.path().join("link")).unwrap();
    for name in ["old", "locked", "link", ""].iter().filter(|_| is_root) {
        lchown(directory.path().join(name), Some(NOBODY), None).unwrap();
    }
    directory
}

/// The mode and contents of all that is under a directory.
fn contents(directory: &Path) -> BTreeMap<PathBuf, (u32, Option<Vec<u8>>)> {
    let mut found = BTreeMap::new();
    for entry in directory.read_dir().unwrap().map(Result::unwrap) {
        let (path, name) = (entry.path(), PathBuf::from(entry.file_name()));
        let within = if path.is_dir() { contents(&path) } else { BTreeMap::new() };
        found.extend(within.into_iter().map(|(path, file)| (name.join(path), file)));
        found.insert(name, (path.metadata().unwrap().mode(), fs::read(path).ok()));
    }
    found
}

fn compare_with_host(name: &str, arguments: impl IntoIterator<Item = String>) {
    let build = TempDir::new().unwrap();
    let program = Program::load(compile(&source(name), &["-O1", "-w", "-static"], &build)).unwrap();
    let native = build.path().join("native");
    let compiled = Command::new("cc").args(["-w", "-o"]).args([&native, &source(name)]).status();
    assert!(compiled.unwrap().success());
    fs::set_permissions(&build, fs::Permissions::from_mode(0o755)).unwrap();
    for argument in arguments {
        let [theirs, ours] = [(); 2].map(|()| workplace());
        let user = theirs.path().metadata().unwrap().uid();
        let host = Command::new(&native).arg(&argument).current_dir(&theirs).uid(user).output();
        let (host, here) = (host.unwrap(), Some(ours.path().to_owned()));
        let arguments = vec![argument.clone().into()];
        let environment =
            Environment { arguments, directory: here.clone(), writable: here, ..capturing() };
        let outcome = emulate(&program, &environment).unwrap();
        assert_eq!((outcome.exit_status, host.status.code()), (7, Some(7)), "{name} {argument}");
        let [printed, expected] =
            [&outcome.output, &host.stdout].map(|it| str::from_utf8(it).unwrap());
        for (number, (ours, theirs)) in (1..).zip(printed.lines().zip(expected.lines())) {
            assert_eq!(ours, theirs, "line {number} of {name} {argument}");
        }
        environment.save_files().unwrap();
        assert!(contents(ours.path()) == contents(theirs.path()), "the files of {name} {argument}");
    }
}

#[test]
#[ignore = "needs gcc-riscv64-linux-gnu, and Linux with a C compiler"]
fn random_calls_on_files_and_mappings_get_the_hosts_answers() {
    compare_with_host("random_calls.c", (0..40).map(|seed| seed.to_string()));
}

#[test]
#[ignore = "needs gcc-riscv64-linux-gnu, and Linux with a C compiler"]
fn the_flags_and_corners_of_calls_get_the_hosts_answers() {
    compare_with_host("edges.c", [String::new()]);
}

/// Builds one of the shared cases, and gives what it prints or what stops it for each line of arguments.
fn case(name: &str, flags: &[&str]) -> impl Fn(&str) -> String + use<> {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/cases/programs");
    let (build, flags) = (TempDir::new().unwrap(), [flags, &["-w"]].concat());
    let program = Program::load(compile(&cases.join(name), &flags, &build)).unwrap();
    move |arguments| {
        let work = build.path().join("work");
        _ = fs::remove_dir_all(&work);
        fs::create_dir_all(work.join("o/sub")).unwrap();
        ["in.txt", "o/old", "o/sub/x"]
            .iter()
            .for_each(|it| fs::write(work.join(it), "ab").unwrap());
        let environment = Environment {
            arguments: arguments.split_whitespace().map(Into::into).collect(),
            sysroot: program.layout().interpreter.as_ref().map(|_| "/usr/riscv64-linux-gnu".into()),
            writable: Some(work.join("o")),
            directory: Some(work),
            ..capturing()
        };
        match emulate(&program, &environment).and_then(|it| environment.save_files().map(|()| it)) {
            Ok(outcome) => String::from_utf8(outcome.output).unwrap(),
            Err(fault) => fault.to_string(),
        }
    }
}

#[test]
#[ignore = "needs shared/ and gcc-riscv64-linux-gnu"]
fn small_programs_print_what_they_do_on_linux() {
    for (name, expected) in [
        ("clock_loop.c", "vdso=1\n"),
        ("shared_read.c", "new\n"),
        ("dontneed.c", "decommitted=0 shared=42 file=7\n"),
        ("alarm_main.c", "done\n"),
        ("exec_stack.c", "1 2 3\n"),
        ("select_left.c", "ended\n"),
        ("socket_flags.c", "after peek=a shutdown=0 send=-1\n"),
        ("pi_init.c", "init=0\n"),
        ("priority_range.c", "1 99\n"),
        ("probe_by_sigill.c", "scalar\n"),
    ] {
        assert_eq!(
            case(name, &["-O2", "-static", "-Wl,--no-warn-execstack"])(""),
            expected,
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs shared/ and gcc-riscv64-linux-gnu"]
fn each_case_of_a_larger_program_goes_as_on_linux_or_is_stopped() {
    let syscalls = case("syscalls.c", &["-O1"]);
    let [misc, limits] = ["misc.c", "lim.c"].map(|name| case(name, &["-O2", "-static"]));
    for (printed, parts) in [
        (syscalls("dontneedfile"), &["97 98\n"][..]),
        (syscalls("shanon"), &["9\n"]),
        (syscalls("shread"), &["ab\n"]),
        (syscalls("shprot"), &["3) = 0", "MS_SYNC) = 0", "o/m[4]:baaa"]),
        (syscalls("rtsig"), &["5 delivered"]),
        (syscalls("prof"), &["= 0 \n1\n"]),
        (syscalls("robust"), &["lock(&r) = 130"]),
        (syscalls("dirtofile"), &["rmdir(\"o/sub\") = 0", "10) = 10", "0777) = 0"]),
        (syscalls("trap"), &["sig 5 code 1\nok"]),
        (syscalls("overflow"), &["sig 11 code 1\nok"]),
        (syscalls("fork"), &["only one process"]),
        (syscalls("exec"), &["only one process"]),
        (syscalls("system"), &["only one process"]),
        (syscalls("popen"), &["only one process"]),
        (misc("0"), &["cleaned=1", "same=1", "order 0 1 0 1", "tai=0 1 bad=-1", "inode=0"]),
        (misc("0"), &["cloexec=1", "getattr_np=0", "thread=1", "fionread=3", "X=-1", "read=5"]),
        (misc("1"), &["robust=130"]),
        (misc("2"), &["no V"]),
        (misc("3"), &["sigqueue=0"]),
        (limits("thr 4097"), &["the limit of 4096"]),
        (limits("map 65000"), &["did 65000"]),
    ] {
        assert!(
            parts.iter().all(|part| printed.contains(part)),
            "{printed} lacks one of {parts:?}"
        );
    }
    let own_time = misc("0").split("ns=").nth(1).unwrap().lines().next().unwrap().parse::<u64>();
    assert!(own_time.unwrap() < 1000);
}
