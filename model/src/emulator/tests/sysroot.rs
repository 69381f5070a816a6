//! How paths resolve under a sysroot and a working directory.

use std::{fs, os::unix::fs::symlink, path::Path};

use tempfile::TempDir;

use super::system_calls::Process;
use super::{DATA, capturing};
use crate::emulator::Environment;

/// A sysroot `root` and a working directory `work`, with a file `outside` beside them.
fn layout() -> (TempDir, Environment) {
    let directory = TempDir::new().unwrap();
    let [root, work] = ["root", "work"].map(|name| directory.path().join(name));
    for path in [root.join("usr/lib"), root.join("etc"), work.clone()] {
        fs::create_dir_all(path).unwrap();
    }
    fs::write(root.join("usr/lib/library"), "inside").unwrap();
    fs::write(directory.path().join("outside"), "outside").unwrap();
    fs::write(work.join("input"), "input").unwrap();
    symlink("usr/lib", root.join("lib")).unwrap();
    symlink("/lib/library", root.join("etc/absolute")).unwrap();
    symlink("../../../usr/lib/library", root.join("etc/climbing")).unwrap();
    (directory, Environment { sysroot: Some(root), directory: Some(work), ..capturing() })
}

#[test]
fn a_path_is_tried_under_the_sysroot_and_then_on_the_host() {
    let (directory, environment) = layout();
    let outside = directory.path().join("outside");
    let mut process = Process::new(&environment);
    for (path, contents) in [
        ("/lib/library", "inside"),
        ("/etc/absolute", "inside"),
        ("/etc/climbing", "inside"),
        ("../root/etc/absolute", "inside"),
        (outside.to_str().unwrap(), "outside"),
        ("input", "input"),
        ("/etc/group", "user:x:1000:\n"),
        ("/.cyclestack/working/outside", "outside"),
    ] {
        let descriptor = process.open(Path::new(path), 0).unwrap();
        assert_eq!(process.read(descriptor), contents.as_bytes(), "{path}");
    }
    assert_eq!(process.open(Path::new("/etc/ld.so.cache"), 0), Ok(-2i64 as u64));
    let top = directory.path().canonicalize().unwrap();
    let read = process.0.opened_files().read().map(|(path, _)| path.strip_prefix(&top).unwrap());
    assert!(read.eq(["outside", "root/usr/lib/library", "work/input"].map(Path::new)));
}

#[test]
fn the_hosts_system_is_seen_only_where_the_user_names_it() {
    let (directory, with_sysroot) = layout();
    let opens = |environment: &Environment, path: &str| {
        (Process::new(environment).open(Path::new(path), 0).unwrap() as i64) >= 0
    };
    for environment in [with_sysroot.clone(), Environment { sysroot: None, ..with_sysroot }] {
        let climbing = "../".repeat(20) + "bin/sh";
        assert!(!opens(&environment, "/bin/sh") && !opens(&environment, &climbing));
        for word in ["/bin/sh", "--shell=/bin/sh", "-I/bin"] {
            let named = Environment { arguments: vec![word.into()], ..environment.clone() };
            assert!(opens(&named, "/bin/sh") && !opens(&named, "/var/tmp"), "{word}");
        }
        let link = directory.path().join("work/shell");
        symlink("/bin/sh", &link).unwrap();
        assert!(opens(&environment.apart(), "shell"));
        fs::remove_file(link).unwrap();

        let mut process =
            Process::new(&Environment { arguments: vec!["/etc".into()], ..environment });
        let users = process.open(Path::new("/etc/passwd"), 0).unwrap();
        assert!(process.read(users).starts_with(b"user:x:1000"));
    }
    assert_eq!(Process::new(&capturing()).call(17, &[DATA, 128]), Ok(31));
}

#[test]
fn a_digest_follows_what_is_read_or_sought_and_not_where_that_is() {
    let digest = |change: fn(&Path)| {
        let (directory, environment) = layout();
        change(&directory.path().join("work"));
        let mut process = Process::new(&environment);
        let input = process.open(Path::new("input"), 0).unwrap();
        process.read(input);
        process.open(Path::new("optional"), 0).unwrap();
        process.0.opened_files().digest()
    };
    let unchanged = digest(|_| {});
    assert_eq!(digest(|work| fs::write(work.join("unread"), "").unwrap()), unchanged);
    assert_ne!(digest(|work| fs::write(work.join("input"), "Input").unwrap()), unchanged);
    assert_ne!(digest(|work| fs::write(work.join("optional"), "").unwrap()), unchanged);
}

#[test]
fn a_file_that_changes_between_two_runs_stops_the_second() {
    let (directory, environment) = layout();
    Process::new(&environment).open(Path::new("input"), 0).unwrap();
    fs::write(directory.path().join("work/input"), "longer than it was").unwrap();
    let refusal = Process::new(&environment).open(Path::new("input"), 0).unwrap_err();
    assert!(refusal.contains("has changed since"), "{refusal}");
}

#[test]
fn neither_the_sysroot_nor_the_working_directory_is_writable_unasked() {
    let (_directory, environment) = layout();
    let mut process = Process::new(&environment);
    for path in ["/etc/absolute", "input", "/.cyclestack/working/directory/new"] {
        let refusal = process.open(Path::new(path), 0o101).unwrap_err();
        assert!(refusal.contains("tried to change"), "{path}");
    }
}

#[test]
fn a_program_cannot_tell_where_its_sysroot_and_working_directory_are() {
    let seen = |(_directory, environment): (TempDir, Environment)| {
        let mut process = Process::new(&environment);
        for (index, path) in (1..).zip(["/lib/library", "input"]) {
            let descriptor = process.open(Path::new(path), 0).unwrap();
            assert_eq!(process.call(80, &[descriptor, DATA + 128 * index]), Ok(0));
        }
        assert_eq!(process.call(17, &[DATA, 128]), Ok(31));
        let mut bytes = [0; 384];
        process.0.hart.memory.read(DATA, &mut bytes).unwrap();
        bytes
    };
    assert_eq!(seen(layout()), seen(layout()));
}

#[test]
fn stat_and_statx_tell_a_link_from_its_target() {
    const NO_FOLLOW: u64 = 0x100;
    let (_directory, environment) = layout();
    let mut process = Process::new(&environment);
    process.0.hart.memory.write(DATA, b"/etc/absolute\0").unwrap();
    for (flags, mode, size) in [(0, 0o100_644, 6), (NO_FOLLOW, 0o120_777, 12)] {
        assert_eq!(process.call(79, &[0, DATA, DATA + 256, flags]), Ok(0));
        assert_eq!(process.call(291, &[0, DATA, flags, 0x7ff, DATA + 512]), Ok(0));
        let fields = [256 + 16, 256 + 48, 512 + 28, 512 + 40];
        let found = fields.map(|offset| process.0.hart.memory.load::<2>(DATA + offset).unwrap());
        assert_eq!(found, [mode, size, mode, size]);
    }
}
