//! Suite files, and programs as they are shipped.

use std::process::Command;

use crate::support::{Folder, Ran, number, root};

const SUITE: &str = "
instructions = 3000

[[program]]
executable = 'bin/fft.elf'

[[program]]
name = 'short sudoku'
executable = 'bin/sudoku.elf'
instructions = '2k'
core = 'small'
arguments = []
";

/// A folder with a suite of two programs as `s/suite.toml`.
fn suite(text: &str) -> Folder {
    let folder = Folder::new();
    std::fs::create_dir_all(folder.path.join("s/bin")).unwrap();
    for name in ["fft.elf", "sudoku.elf", "late_store.elf"] {
        folder.copy(root("eval/workloads/bin").join(name), &format!("s/bin/{name}"));
    }
    folder.write("s/suite.toml", text);
    folder
}

#[test]
fn a_program_has_its_own_keys_then_the_defaults_and_flags_go_before_both() {
    let folder = suite(SUITE);
    let eval =
        |line: &str| folder.run(&format!("eval --policy dip --seeds 2 --format csv {line}")).rows();
    let (rows, flagged) =
        (eval("s/suite.toml"), eval("s/suite.toml --core wide --instructions 500"));
    assert_eq!(rows[0], eval("s/bin/fft.elf --instructions 3000")[0]);
    assert_eq!([&rows[1]["workload"], &rows[1]["core"]], ["short sudoku", "small"]);
    assert_eq!(rows[1]["error_pct"], eval("sudoku --instructions 2k --core small")[0]["error_pct"]);
    assert_eq!(
        flagged[1]["error_pct"],
        eval("sudoku --instructions 500 --core wide")[0]["error_pct"]
    );

    folder.run("profile s/suite.toml").refused("name one, as in s/suite.toml:fft.elf");
    assert!(folder.run("profile s/suite.toml:fft.elf").fine().contains("3,000 instructions"));
    for line in [
        "eval s/suite.toml -o s/bin/fft.elf",
        "profile s/suite.toml:fft.elf -o s/suite.toml",
        "diff s/suite.toml:fft.elf fft -o s/bin/fft.elf",
    ] {
        folder.run(line).refused("both read and written");
    }
    assert!(folder.run("diff late_store s/suite.toml:fft.elf").fine().contains("unlike-spans"));
    folder.write("s/suite.toml", format!("skip = 5000{SUITE}"));
    assert_eq!(eval("s/suite.toml --skip 0"), rows);
}

#[test]
fn bounds_and_sweeps_take_a_suite_and_a_baseline_knows_its_keys() {
    let (folder, keys) = (suite(SUITE), "inputs = 's/suite.toml'\npolicy = 'dip'\nseeds = 2\n");
    let errors = folder.run("eval s/suite.toml --policy dip --seeds 2 --format csv").rows();
    folder.write("bounds.toml", format!("[[bound]]\n{keys}max_mean_error_pct = 50"));
    let mean = number(&folder.run("check --save base.json --format csv").rows()[0], "value");
    assert!(
        (2.0 * mean - errors.iter().map(|row| number(row, "error_pct")).sum::<f64>()).abs() < 1e-5
    );

    folder.write("sweep.toml", keys).run("sweep").refused("name `cores` here");
    let swept =
        folder.write("sweep.toml", format!("{keys}cores = 'small'")).run("sweep --format csv");
    assert_eq!(swept.rows()[1], errors[1]);

    folder.write("s/suite.toml", SUITE.replace("2k", "2500"));
    folder.run("check --baseline base.json").refused("instructions 2000, now 2500");
}

#[test]
fn a_wrong_suite_or_a_wrong_run_is_refused() {
    let late = "[[program]]\nexecutable = 'bin/late_store.elf'\n";
    for (text, cause) in [
        ("rob = 96".into(), "[[program]] tables"),
        ("[[program]]\nname = 'a'".into(), "line 1: missing field `executable`"),
        ("[[program]]\nexecutable = 'gone'".into(), "line 2: `executable`: s/gone is no file"),
        (format!("{late}argumnts = 1"), "line 3: unknown key `argumnts`"),
        (format!("sysroot = 'gone'\n{late}"), "line 1: `sysroot`: s/gone is no folder"),
        (format!("{late}environment = 'A'"), "give NAME=VALUE"),
        (format!("{late}{late}"), "two programs are named"),
        (
            format!("{late}exit_status = 22\nstdout = 'suite.toml'\ninstructions = '1G'"),
            "its output is not",
        ),
        (late.into(), "exited with status 22, and not 0"),
        (format!("{late}exit_status = 22\nstdout = 'suite.toml'"), "its output is not that in"),
        (
            format!("{late}exit_status = 22\nstdout = 'suite.toml'\ninstructions = '1M'"),
            "its output is not that in",
        ),
    ] {
        suite(&text).run("eval s/suite.toml").refused(cause);
    }
}

#[test]
#[ignore = "needs Debian's gcc-riscv64-linux-gnu"]
fn a_dynamically_linked_program_gets_its_files_and_names_its_objects() {
    let source = r#"#include <stdio.h>
        #include <stdlib.h>
        int main(int n, char **words) {
            char line[9];
            printf("%s %s %s", getenv("Own"), getenv("MORE"), fgets(line, 9, fopen(words[1], "r")));
        }"#;
    let folder = suite(
        "sysroot = '/usr/riscv64-linux-gnu'\n[[program]]\nexecutable = '../a.out'\narguments = 'data'\n\
         environment = { Own = 1 }\nstdout = 'expected'",
    );
    folder.write("a.c", source).write("s/data", "3").write("s/expected", "1 2 3");
    Ran::of(Command::new("riscv64-linux-gnu-gcc").arg("a.c").current_dir(&folder.path)).fine();
    let rows = folder.run("profile s/suite.toml --env MORE=2 --by function --format csv").rows();
    for (object, function) in [("a.out", "main"), ("libc.so.6", "getenv")] {
        assert!(rows.iter().any(|row| row["object"] == object && row["function"] == function));
    }
    folder.run("profile a.out").refused("--sysroot");
    folder.run("profile a.out --sysroot s").refused("ld-linux-riscv64-lp64d.so.1");
}
