//! Compiled programs: their names, their debug files, and what the findings say of them.

use std::process::Command;

use crate::support::{Folder, Ran, number, shared};

const SYSROOT: &str = "--sysroot /usr/riscv64-linux-gnu";

/// A folder in which a script has run. It has the shared cases under `$CASES`.
fn built(script: &str) -> Folder {
    let folder = Folder::new();
    let script = format!("cc() {{ riscv64-linux-gnu-gcc -O2 -g \"$@\"; }}; {script}");
    let mut shell = Command::new("sh");
    shell.args(["-ec", &script]).env("CASES", shared("cases/programs"));
    Ran::of(shell.current_dir(&folder.path)).fine();
    folder
}

#[test]
#[ignore = "needs shared/ and gcc-riscv64-linux-gnu"]
fn two_functions_of_one_name_stay_two() {
    let folder =
        built("cc -c -DSECOND $CASES/same_name.c; cc -static $CASES/same_name.c same_name.o -o p");
    for line in [
        "profile p --format folded",
        "profile p --format csv",
        "diff p p --by function --format csv",
    ] {
        let printed = folder.run(line).fine();
        let named = |name| printed.split([',', ';', '\n']).any(|word| word == name);
        assert!(named("helper") && named("helper#2"), "{line}");
    }
}

#[test]
#[ignore = "needs shared/, gcc-riscv64-linux-gnu and dwz"]
fn split_and_shared_debug_files_give_the_inlined_frames() {
    let split = "cc -static -gsplit-dwarf $CASES/split_dwarf.c -o p";
    let twice = "cc -static $CASES/inlined.c -o p; cp p q";
    for (script, frames) in [
        (split.to_owned(), "main;scramble"),
        (format!("mkdir b; cd b; {split}; mv * ..; cd ..; rmdir b"), "main;scramble"),
        (
            format!(
                "{split} -gdwarf-4; riscv64-linux-gnu-dwp -e p || llvm-dwp-19 -e p -o p.dwp; rm *.dwo"
            ),
            "main;scramble",
        ),
        (format!("{twice}; dwz -m common p q"), "outer;inner"),
        (format!("{twice}; dwz -5 -m common p q"), "outer;inner"),
    ] {
        assert!(
            built(&script).run("profile p --format folded").fine().contains(frames),
            "{script}"
        );
    }
}

#[test]
#[ignore = "needs shared/ and gcc-riscv64-linux-gnu"]
fn an_export_finds_in_its_executable_what_the_run_finds() {
    for linking in ["-static", "-pie"] {
        let folder = built(&format!(
            "cc {linking} $CASES/inlined.c -o p; riscv64-linux-gnu-objcopy --only-keep-debug p p.debug
            riscv64-linux-gnu-objcopy --strip-all --add-gnu-debuglink=p.debug p"
        ));
        folder.run(&format!("export p {SYSROOT} -o p.kanata")).fine();
        let [run, trace] = [format!("p {SYSROOT}"), "p.kanata --elf p".into()].map(|input| {
            let folded = folder.run(&format!("profile {input} --format folded")).fine();
            Vec::from_iter(folded.lines().filter(|it| it.contains("outer;inner")).map(String::from))
        });
        assert!(!run.is_empty() && run == trace, "{linking}");
        folder.run("eval p.kanata --elf p --granularity function --policy dip").fine();
    }
}

#[test]
#[ignore = "needs shared/ and gcc-riscv64-linux-gnu"]
fn reading_the_clock_does_not_flush_the_core() {
    for linking in ["-static", "-pie"] {
        let folder = built(&format!("cc {linking} $CASES/clock_loop.c -o p"));
        let rows = folder.run(&format!("profile p {SYSROOT} --stage commit --format csv")).rows();
        let in_vdso =
            Vec::from_iter(rows.iter().filter(|row| row["function"] == "__vdso_clock_gettime"));
        let flushed = in_vdso.iter().filter(|row| row["state"] == "flush");
        assert!(
            !in_vdso.is_empty() && flushed.map(|row| number(row, "cycles")).sum::<f64>() < 5000.0
        );
    }
}

#[test]
#[ignore = "needs shared/ and gcc-riscv64-linux-gnu"]
fn a_counter_in_memory_is_no_pointer_chase() {
    let printed = built("cc -static $CASES/counter_in_memory.c -o p").run("profile p").fine();
    let words = printed.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        words.contains("a store and a load of one address") && !words.contains("pointer chase"),
        "{printed}"
    );
}

#[test]
#[ignore = "needs shared/ and gcc-riscv64-linux-gnu"]
fn a_stripped_program_gets_no_caveat_from_the_names_in_the_vdso() {
    let rows = built("cc -static -s $CASES/clock_loop.c -o p").run("profile p --format csv").rows();
    assert!(rows.iter().all(|row| row["function"].is_empty() && row["caveats"].is_empty()));
}
