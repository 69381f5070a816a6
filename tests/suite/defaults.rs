//! With default settings nothing is lost, stale or leaked, and nothing wrong passes.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use crate::support::{Folder, Ran, Row, number, root, rows};

const FEW: &str = "--policy dip,dt --seeds 2";

/// The errors in some rows.
fn errors(rows: &[Row]) -> Vec<&str> {
    rows.iter().map(|row| &*row["error_pct"]).collect()
}

/// The numbers in the first line of a profile: its instructions and its cycles.
fn size(folder: &Folder, line: &str) -> [f64; 2] {
    let text = folder.run(&format!("profile {line}")).fine().replace(',', "");
    let mut numbers = text.split(' ').filter_map(|word| word.parse().ok());
    [(); 2].map(|()| numbers.next().unwrap())
}

#[test]
fn a_renamed_file_keeps_its_mode_and_survives_a_full_disk() {
    let folder = Folder::with_tool();
    let contents = "x".repeat(200_000);
    folder.write("o/a", &contents);
    fs::set_permissions(folder.path.join("o/a"), fs::Permissions::from_mode(0o600)).unwrap();
    for job in ["move", "zip"] {
        let line = folder.command(&format!("profile tool --allow-write o -- {job} o/a o/b"));
        let mut limited = Command::new("sh");
        limited.args(["-c", "trap '' XFSZ; ulimit -f 100; exec \"$@\"", "sh"]);
        limited.arg(line.get_program()).args(line.get_args()).current_dir(&folder.path);
        Ran::of(&mut limited).stopped("cannot save");
        assert_eq!((folder.read("o/a"), folder.files().len()), (contents.clone(), 4));
    }
    folder.run("profile tool --allow-write o -- move o/a o/b").fine();
    let mode = folder.path.join("o/b").metadata().unwrap().permissions().mode();
    assert_eq!((folder.read("o/b"), mode & 0o777, folder.files().len()), (contents, 0o600, 4));
}

#[test]
fn a_command_replaces_only_the_files_that_it_wrote_and_nobody_has_changed() {
    let paper = format!("paper --out o tool {FEW}");
    for (line, name) in [
        (&*paper, "o/main.tex"),
        (&*paper, "o/results.csv"),
        ("sweep --dir o", "o/results.csv"),
        ("cosim tool --policy dt --vectors o", "o/testbench.sv"),
        ("cosim tool --policy dt --vectors o", "o/stimulus_1.hex"),
    ] {
        let folder = Folder::with_tool();
        folder.write("sweep.toml", "inputs = 'tool'\npolicy = 'dt'").write(name, "mine");
        folder.run(line).stopped(&format!("{name} was not written by this command"));
        assert_eq!(folder.read(name), "mine");

        fs::rename(folder.path.join(name), folder.path.join("o/notes")).unwrap();
        let notes = fs::File::open(folder.path.join("o")).unwrap();
        (0..2).for_each(|_| drop(folder.run(line).fine()));
        assert_eq!(folder.read("o/notes"), "mine");
        // The folder is the same one, so whoever writes there meanwhile loses nothing.
        let inode = |of: fs::Metadata| std::os::unix::fs::MetadataExt::ino(&of);
        assert_eq!(
            inode(notes.metadata().unwrap()),
            inode(folder.path.join("o").metadata().unwrap())
        );

        // Release 0.2 kept no list.
        let list = folder.files().into_keys().find(|it| it.to_str().unwrap().starts_with("o/.cyc"));
        fs::remove_file(folder.path.join(list.unwrap())).unwrap();
        folder.run(line).fine();

        folder.write(name, folder.read(name) + "edited");
        folder.run(line).stopped("has been changed since this command wrote it");
    }
}

#[test]
fn a_stored_job_is_not_used_once_anything_that_its_run_read_has_changed() {
    let folder = Folder::with_tool();
    let suite = "[[program]]\nexecutable = 'tool'\narguments = ['c', 'n.txt']\nallow_write = '.'";
    folder.write("suite.toml", suite);
    for (keys, flags) in [
        ("inputs = 'tool'\ndepends_on = ['gone']", "tool"),
        ("inputs = 'suite.toml'", "suite.toml"),
        ("inputs = 'tool'\narguments = 'b'\nbetween_markers = true", "tool --between-markers -- b"),
    ] {
        folder.write("sweep.toml", format!("{keys}\npolicy = ['dip', 'dt']\nseeds = 2"));
        let mut seen = Vec::new();
        for (choice, found) in [("1", 0), ("2", 0), ("1", 1)] {
            folder.write("n.txt", choice);
            let fresh = folder.run(&format!("eval --format csv {FEW} {flags}")).rows();
            let swept = folder.run("sweep --format csv");
            assert!(swept.stderr.contains(&format!("jobs: {found} of 1")), "{}", swept.stderr);
            assert_eq!(errors(&swept.rows()), errors(&fresh));
            folder.run(&format!("paper --out p {FEW} {flags}")).fine();
            let mut printed = rows(&folder.read("p/results.csv"));
            printed.retain(|row| row["granularity"] == "instruction");
            assert_eq!(errors(&printed), errors(&fresh));
            seen.push(fresh);
        }
        assert_ne!(errors(&seen[0]), errors(&seen[1]));
    }
}

#[test]
#[ignore = "needs gcc-riscv64-linux-gnu"]
fn nor_once_a_library_has_changed() {
    let folder = Folder::new();
    let build = |line: &str| {
        let mut compiler = Command::new("riscv64-linux-gnu-gcc");
        assert!(
            compiler.args(line.split(' ')).current_dir(&folder.path).status().unwrap().success()
        );
    };
    folder.write(
        "lib.c",
        "volatile long s; void work(void) { for (int i = 1; i < 9999; i++) s OP i; }",
    );
    folder.write("main.c", "void work(void); int main(void) { work(); }");
    let run = "sysroot = '/usr/riscv64-linux-gnu'\nenvironment = 'LD_LIBRARY_PATH=.'";
    folder.write("sweep.toml", format!("inputs = 'main'\npolicy = 'dt'\nseeds = 2\n{run}"));
    let [before, after] = ["+=", "/="].map(|operator| {
        build(&format!("-O2 -shared -fPIC -DOP={operator} lib.c -o libwork.so"));
        build("-O2 main.c -L. -lwork -o main");
        folder.run("sweep --format csv").rows()
    });
    assert_ne!(errors(&before), errors(&after));
    assert!(
        Command::new("make")
            .arg("-sC")
            .arg(root("tests/programs"))
            .arg("check")
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn a_repeat_is_refused_with_what_has_changed() {
    let folder = Folder::with_tool();
    let suite = |length| format!("instructions = {length}\n[[program]]\nexecutable = 'tool'");
    folder.write("suite.toml", suite(9000)).run(&format!("paper --out p suite.toml {FEW}")).fine();
    let repeat = || folder.run("paper --out q --repeat p/record.json");
    folder.write("suite.toml", suite(5000));
    repeat().stopped("for tool, its `instructions` has changed");
    folder.write("suite.toml", suite(9000)).write("n.txt", "2");
    repeat().stopped("for tool, the file n.txt has changed");
    folder.write("n.txt", "1");
    repeat().fine();
    assert_eq!(folder.read("p/index.html"), folder.read("q/index.html"));

    let mut record: serde_json::Value =
        serde_json::from_str(&folder.read("p/record.json")).unwrap();
    record["figures"] = "0".repeat(64).into();
    folder.write("p/record.json", record.to_string());
    repeat().stopped("this build gives other figures");
}

#[test]
fn every_run_of_a_command_finds_the_files_that_the_first_found_and_they_are_saved_once() {
    let folder = Folder::with_tool();
    let saved_once = || {
        assert_eq!(folder.read("o/log"), "run\n");
        fs::remove_file(folder.path.join("o/log")).unwrap();
    };
    let diff = folder.run("diff tool --core boom,wide --allow-write o -- log o/log").fine();
    assert!(
        diff.lines().any(|it| it.starts_with("instructions") && it.ends_with(" 0.0%")),
        "{diff}"
    );
    saved_once();

    let run = "inputs = 'tool'\narguments = ['log', 'o/log']\nallow_write = 'o'";
    folder.write("sweep.toml", format!("{run}\npolicy = 'dt'\n[vary]\nrob = [64, 128, 192]"));
    let together = folder.run("sweep --dir together --format csv").fine();
    saved_once();
    (1..=3).for_each(|shard| drop(folder.run(&format!("sweep --shard {shard}/3")).fine()));
    assert_eq!(folder.run("sweep --merge --format csv").fine(), together);
    saved_once();

    folder.run(&format!("paper --out p tool {FEW} --allow-write o -- log o/log")).fine();
    saved_once();
}

#[test]
fn a_program_that_fails_stops_the_gate_even_if_its_run_is_cut_short() {
    let folder = Folder::with_tool();
    let check = |keys: &str| {
        let bound = "[[bound]]\npolicy = 'dip'\ninputs = 'tool'\nmax_mean_error_pct = 50";
        folder.write("bounds.toml", format!("{bound}\n{keys}")).run("check")
    };
    for cut in ["", "instructions = 5000"] {
        let missing = format!("{cut}\narguments = ['c', 'missing']");
        check(&missing).stopped("allow = [\"exit-status\"]");
        check(&format!("{missing}\nexit_status = 0")).stopped("exited with status 3, and not 0");
        check(&format!("{missing}\nexit_status = 3")).fine();
        check(&format!("{missing}\nallow = 'exit-status'")).fine();
        check(&format!("{cut}\nstdout = 'n.txt'")).stopped("its output is not that in");
    }
    check("instructions = 5000\narguments = 'fault'").stopped("allow = [\"exit-status\"]");
    check("instructions = 5000\narguments = 'fault'\nexit_status = 0")
        .stopped("segmentation fault");
    let unchecked = check("instructions = 5000\narguments = ['log', 'o/log']\nexit_status = 0");
    assert!(unchecked.fine().contains("The exit status and output of tool were not checked"));
}

#[test]
fn a_census_stops_a_comparison_and_missing_symbols_a_bound_by_function() {
    let folder = Folder::new();
    let bound = "[[bound]]\npolicy = 'dip'\ninputs = 'four_phases'\nbetter_than = 'dip-lean'";
    folder.write("bounds.toml", format!("{bound}\ntrigger = 'fixed'"));
    folder.run("check").stopped("allow = [\"census\"]");

    folder.copy(root("tests/programs/few_symbols.elf"), "stripped");
    let bound =
        "[[bound]]\npolicy = 'dt'\ninputs = 'stripped'\nmax_error_pct = 99\narguments = 'tail'";
    folder.write("bounds.toml", bound).run("check").fine();
    folder.write("bounds.toml", format!("{bound}\ngranularity = 'function'"));
    folder.run("check").stopped("allow = [\"symbols\"]");
}

#[test]
fn a_baseline_of_something_else_is_refused_unless_that_is_the_change() {
    let folder = Folder::with_tool();
    let bound = "[[bound]]\npolicy = 'dt'\ninputs = 'tool'\ncore = 'my.toml'\nmax_error_pct = 99\n";
    folder.write("bounds.toml", bound).write("my.toml", "preset = 'small'");
    folder.run("check --save main.json").fine();
    let check =
        |flags: &str| folder.run(&format!("check --baseline main.json --tolerance 99 {flags}"));
    let padded = [fs::read(folder.path.join("tool")).unwrap(), vec![0]].concat();
    for (file, new, subject) in [
        ("my.toml", &b"preset = 'boom'"[..], "core"),
        ("tool", &padded, "program"),
        ("n.txt", b"2", "files"),
    ] {
        let old = fs::read(folder.path.join(file)).unwrap();
        folder.write(file, new);
        check("").refused(&format!("give --changed {subject}"));
        assert!(
            check(&format!("--changed {subject}")).fine().contains("the change that is judged")
        );
        folder.write(file, old);
    }
    assert!(!check("").fine().contains("The baseline"));

    folder.write("bounds.toml", bound.to_owned() + &bound.replace("'dt'", "'dip'"));
    check("").stopped("the baseline lacks dip on tool");
}

#[test]
fn a_baseline_is_judged_by_the_expected_error_and_not_by_the_luck_of_its_seeds() {
    let folder = Folder::new();
    folder
        .write("bounds.toml", "[[bound]]\npolicy = 'dip'\ninputs = 'run.zst'\nmax_error_pct = 99");
    folder.run("check --save main.json").fine();
    let saved: serde_json::Value = serde_json::from_str(&folder.read("main.json")).unwrap();
    let check = |change: &dyn Fn(&mut serde_json::Map<_, serde_json::Value>)| {
        let mut changed = saved.clone();
        let score = changed[0]["scores"][0].as_object_mut().unwrap();
        score["errors_pct"] = [0.01; 10].into();
        change(score);
        folder.write("main.json", changed.to_string()).run("check --baseline main.json")
    };
    check(&|_| {}).fine();
    let lowered = |key: &str| (0.9 * saved[0]["scores"][0][key].as_f64().unwrap()).into();
    let failed = check(&|score| score["expected_error_pct"] = lowered("expected_error_pct"));
    assert!(failed.status == Some(1) && failed.stdout.contains("the expected error has grown"));

    let as_in_0_2 = |score: &mut serde_json::Map<_, _>| {
        score.retain(|key: &String, _| key != "expected_error_pct" && key != "digests");
    };
    assert!(check(&as_in_0_2).fine().contains("so those could not be compared"));
    let failed = check(&|score| {
        as_in_0_2(score);
        score["predicted_noise_pct"] = lowered("predicted_noise_pct");
    });
    assert_eq!(failed.status, Some(1));
}

#[test]
fn a_number_that_can_be_read_in_two_ways_is_refused() {
    let folder = Folder::new();
    for line in ["eval --samples 187,500", "eval --period 1,500", "overhead --rate 1,500"] {
        let (flag, list) = line.split_once(' ').unwrap().1.split_once(' ').unwrap();
        let (one, each) = (list.replace(',', ""), list.replace(',', &format!(" {flag} ")));
        folder.run(line).refused(&format!("write {flag} {one}, and for several {flag} {each}"));
    }
    let score = |weights: [&str; 2]| {
        let [a, b] = weights;
        folder.write("s.csv", format!("pc;weight\n0x1112a;{a}\n0x110ee;{b}\n"));
        folder.run("score late_store s.csv --stage commit --format csv")
    };
    score(["1.543", "537"]).refused("s.csv:2: in `1.543`, is that a decimal mark");
    assert_eq!(errors(&score(["1.543", "0.537"]).rows()), errors(&score(["1543", "537"]).rows()));
}

#[test]
fn a_paper_holds_no_value_of_a_variable_and_no_absolute_path_and_can_be_repeated() {
    let (folder, elsewhere) = (Folder::with_tool(), Folder::with_tool());
    let [tool, input] = [folder.path.join("tool"), elsewhere.path.join("n.txt")];
    let mut paper = folder.command(&format!("paper --out p {FEW} --env=TOKEN=not-for-print"));
    Ran::of(paper.arg(tool).args(["--", "c"]).arg(&input)).fine();
    let scratch = |folder: &Folder| folder.path.parent().unwrap().to_str().unwrap().to_owned();
    for (name, bytes) in folder.files() {
        let text = String::from_utf8_lossy(&bytes);
        let secrets = ["not-for-print".into(), scratch(&folder), scratch(&elsewhere)];
        assert!(!secrets.iter().any(|secret| text.contains(secret)), "{name:?}");
    }
    let repeat = |flags| {
        let line = format!("paper --out q --repeat p/record.json {flags} --");
        Ran::of(folder.command(&line).arg(&input))
    };
    repeat("").refused("does not publish `TOKEN=[hidden");
    repeat("--env TOKEN=other").refused("does not have `TOKEN=other`");
    repeat("--env TOKEN=not-for-print").fine();
    assert_eq!(folder.read("p/index.html"), folder.read("q/index.html"));
}

#[test]
fn a_program_sees_a_made_up_user_and_not_the_input_that_was_meant_for_it() {
    let folder = Folder::with_tool();
    assert!(folder.run("profile tool -- print /etc/passwd").stderr.starts_with("user:x:1000:"));
    let redirected = |flags: &str| {
        let mut command = folder.command(&format!("profile tool {flags} -- print /dev/stdin"));
        Ran::of(command.stdin(fs::File::open(folder.path.join("n.txt")).unwrap()))
    };
    redirected("").refused("name a file with --stdin");
    redirected("--stdin /dev/null").fine();
}

#[test]
fn markers_bound_every_stretch_and_a_reset_discards_what_came_before() {
    let folder = Folder::with_tool();
    for (job, instructions) in [("reset-twice", 3000.0), ("work-twice", 30_300.0)] {
        let [measured, _] = size(&folder, &format!("tool --between-markers -- {job}"));
        assert!((0.0..20.0).contains(&(measured - instructions)), "{job}: {measured}");
    }
}

#[test]
fn simpoints_weigh_what_they_stand_for() {
    let folder = Folder::with_tool();
    let vectors = folder.run("export tool --format bbv --region-length 10k -- tail").fine();
    assert_eq!(vectors.lines().count(), 10);
    let chosen = |weights: &str| {
        folder.write("points", "0 0\n5 1\n10 2").write("weights", weights);
        "tool --simpoints points --weights weights --region-length 10k -- tail"
    };
    // These are of vectors in which the short last interval counted as a whole one.
    let [_, cycles] = size(&folder, chosen("0.0909091 0\n0.818182 1\n0.0909091 2"));
    let [instructions, whole] = size(&folder, "tool -- tail");
    assert!((cycles / whole - 1.0).abs() < 0.01, "{cycles} for {whole}");

    let part = chosen("0 0\n0.26 1\n0 2");
    assert_eq!(size(&folder, part)[0], (0.26 * instructions).round());
    for command in ["profile", "eval"] {
        assert!(
            folder
                .run(&format!("{command} {part}"))
                .fine()
                .contains("weights cover 26% of the run")
        );
    }
    folder.run(&format!("eval {}", chosen("0.5 0\n0.6 1\n0 2"))).stopped("add up to 1.100");
}

#[test]
fn a_skip_leaves_the_core_warm_and_regions_measure_what_an_unbroken_run_does() {
    let folder = Folder::new();
    let [skipped, warmed, cold] = ["--skip 1M", "--warmup 1M", "--skip 1M --warmup 0"]
        .map(|flags| size(&folder, &format!("ir_optimize --instructions 200k {flags}"))[1]);
    assert!(
        (skipped / warmed - 1.0).abs() < 0.02 && cold > 1.1 * warmed,
        "{skipped} {warmed} {cold}"
    );
    for flags in ["", "--regions 2"] {
        assert_eq!(
            size(&folder, &format!("four_phases --skip 20k --warmup 10k {flags}"))[0],
            17_993.0
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn on_lua_regions_are_within_a_hundredth_and_the_default_overhead_is_that_of_real_interrupts() {
    let folder = Folder::new();
    folder.copy(Path::new(&crate::support::shared("programs/real/lua.elf")), "lua");
    for core in ["boom", "wide"] {
        let [whole, cut] = ["", "--regions 16"]
            .map(|flags| size(&folder, &format!("lua --instructions 8M --core {core} {flags}"))[1]);
        assert!((cut / whole - 1.0).abs() < 0.01, "{core}: {cut} for {whole}");
    }
    // At this rate the run holds enough interrupts for its whole length to tell their cost.
    let [default, direct] = ["", "--direct"].map(|flags| {
        let line =
            format!("overhead lua --instructions 4M --policy dt --rate 128k --format csv {flags}");
        number(&folder.run(&line).rows()[0], "cycles_per_interrupt")
    });
    assert!((default / direct - 1.0).abs() < 0.25, "{default} for {direct}");
}
