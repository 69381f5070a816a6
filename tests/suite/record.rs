//! `record`, and recordings as inputs.

use crate::support::{Folder, Row, number, root, rows, run};

const POLICIES: &str = "--policy dip,dt,ris,tip,dip-1,dip-lean,tip-comb";

fn recorded(inputs: &str) -> Folder {
    let folder = Folder::with_tool();
    folder.run(&format!("record {inputs} --out r")).fine();
    folder
}

#[test]
fn a_recording_gives_the_figures_of_its_program_trace_or_regions() {
    for input in
        ["late_store --core wide", "run.zst", "late_store --regions 3 --region-length 2000"]
    {
        let folder = recorded(input);
        for flags in ["--granularity all", "--no-bias", "--bytes 20k"] {
            let samples = if flags.contains("bytes") { "" } else { "--samples 3000" };
            let eval =
                |it| format!("eval {it} {POLICIES} {samples} --seeds 2 {flags} --format csv");
            assert_eq!(folder.run(&eval("r")).fine(), folder.run(&eval(input)).fine(), "{input}");
        }
        let stacks = |it| {
            let columns = ["stage", "pc", "function", "state", "causes", "cycles"];
            let rows = folder.run(&format!("profile {it} --format csv")).rows();
            Vec::from_iter(rows.iter().map(|row| columns.map(|it| row[it].clone())))
        };
        assert_eq!(stacks("r"), stacks(input));
    }
}

#[test]
fn without_bias_the_errors_are_alike_and_bias_and_noise_are_blank() {
    let eval = |flag| {
        run(
            &format!("eval late_store {POLICIES} --samples 500 --seeds 300 {flag} --format csv"),
            &[],
        )
        .rows()
    };
    for (with, without) in eval("").iter().zip(eval("--no-bias")) {
        let reach = |row: &Row| number(row, "ci_high_pct") - number(row, "error_pct");
        let apart = (number(with, "error_pct") - number(&without, "error_pct")).abs();
        assert!(apart <= 1.5 * (reach(with) + reach(&without)), "{with:?} {without:?}");
        assert_eq!([&without["bias_pct"], &without["noise_pct"]], ["", ""]);
        assert_eq!(with["period"], without["period"]);
    }
}

#[test]
fn its_bytes_do_not_depend_on_the_threads_and_hold_nothing_of_the_host() {
    let folder = Folder::with_tool();
    let tool = folder.path.join("tool");
    let files = [1, 2].map(|jobs| {
        let mut command =
            folder.command(&format!("record --out r{jobs} --jobs {jobs} --env KEY=hunter2"));
        crate::support::Ran::of(command.arg(&tool).arg("--").arg(&tool)).fine();
        std::fs::read(folder.path.join(format!("r{jobs}/tool.rec"))).unwrap()
    });
    assert!(files[0] == files[1]);
    // All between its first 25 and its last 45 bytes is zstd.
    let plain = zstd::decode_all(&files[0][25..files[0].len() - 45]).unwrap();
    let plain = String::from_utf8_lossy(&plain);
    assert!(plain.contains("KEY=[hidden") && plain.contains("\"name\":\"tool\""));
    assert!(
        ["hunter2", "it's 100%j", env!("CARGO_MANIFEST_DIR")].iter().all(|it| !plain.contains(it))
    );
}

#[test]
fn a_second_run_keeps_what_is_up_to_date_and_replaces_only_its_own_files() {
    let folder = recorded("late_store run.zst");
    let kept = |line| folder.run(line).stderr.matches("kept from before").count();
    assert_eq!(kept("record late_store run.zst random:1 --out r"), 2);
    assert_eq!(kept("record late_store --core wide --out r"), 0);
    folder.copy(crate::support::trace("four_phases"), "run.zst");
    assert_eq!(kept("record run.zst random:1 --out r"), 1);
    let rows = folder.run("eval r --policy tip --format csv").rows();
    let names = Vec::from_iter(rows.iter().map(|row| (&*row["workload"], &*row["core"])));
    assert_eq!(names, [("late_store", "wide"), ("random:1", "boom"), ("run.zst", "")]);

    folder
        .write("r/four_phases.rec", "mine")
        .run("record four_phases --out r")
        .refused("was not written by this command");
    assert_eq!(folder.read("r/four_phases.rec"), "mine");
}

#[test]
fn a_file_that_is_cut_short_damaged_or_later_is_refused_with_the_cause() {
    let folder = recorded("late_store");
    let whole = std::fs::read(folder.path.join("r/late_store.rec")).unwrap();
    let eval = |bytes: &[u8]| {
        folder.write("x.rec", bytes).run("eval x.rec --policy dip-pool --samples 99 --format csv")
    };
    let right = eval(&whole).fine();
    for length in [0, 10, 24, 40, whole.len() / 2, whole.len() - 1] {
        eval(&whole[..length]).refused("x.rec: the recording is cut short");
    }
    eval(&[&whole[..21], &[2], &whole[22..]].concat()).refused("format version 2");
    eval(b"pc,weight").refused("it is no recording");
    let mut refused = 0;
    for at in (25..whole.len() - 21).step_by(whole.len() / 60) {
        let ran = eval(&[&whole[..at], &[whole[at] ^ 4], &whole[at + 1..]].concat());
        // This command does not read every part.
        if ran.stdout != right {
            ran.refused("x.rec: the recording is damaged");
            refused += 1;
        }
    }
    assert!(refused > 20, "{refused}");
}

#[test]
fn what_is_not_recorded_is_said_to_be_so() {
    let folder = recorded("late_store");
    for command in ["explain r --cycles 1..9", "export r"] {
        folder.run(command).refused("a recording holds only what policies see");
    }
    for flags in ["--skip 5", "--core wide", "--regions 2", "late_store --instructions 99"] {
        let line = format!("eval r {flags}").replace("late_store", "four_phases");
        folder.run(&line).refused("a recording keeps the core");
    }
    folder.run("record r --out s").refused("it is a recording already");
    folder.run("profile r --by line").refused("a recording holds none");
    folder.run("eval o").refused("a folder with no recording");
    assert!(folder.run("profile r").fine().contains("For findings, profile the program"));
    assert!(folder.run("overhead r --policy dip").fine().contains("cannot be interrupted"));
}

#[test]
fn it_is_an_input_to_check_sweep_score_cosim_and_paper() {
    let folder = recorded("late_store --instructions 4000");
    let bounds =
        |input| format!("[[bound]]\npolicy = 'dt'\nsamples = 999\nmax_error_pct = 90\n{input}");
    folder
        .write("program.toml", bounds("inputs = 'late_store'\ninstructions = 4000"))
        .write("bounds.toml", bounds("inputs = 'r'"));
    folder.run("check program.toml --save base.json").fine();
    folder.run("check --baseline base.json").fine();

    folder.write("sweep.toml", "policy = 'dt:dither=0/1'\ninputs = 'r'\nsamples = 999");
    let sweep = || folder.run("sweep sweep.toml --dir s --format csv").rows();
    let before = sweep();
    assert_eq!(before.len(), 4);
    let samples = folder.run("profile r --format csv").fine();
    let scored = folder.write("s.csv", samples).run("score r s.csv --format csv").rows();
    assert!(scored.iter().all(|row| number(row, "error_pct") < 1e-4), "{scored:?}");
    let vectors =
        |it| folder.run(&format!("cosim {it} --policy dip --vectors v --format csv")).fine();
    assert_eq!(vectors("r"), vectors("late_store --instructions 4000"));
    folder.run("paper r --out p --seeds 2 --samples 1000 --policy dip,tip").fine();
    assert!(rows(&folder.read("p/results.csv")).iter().all(|row| row["core"] == "boom"));

    // Nothing that was stored passes for a recording of something else.
    folder.run("record late_store --instructions 3000 --out r").fine();
    assert_ne!(sweep(), before);
    folder.run("check --baseline base.json").stopped("instructions 4000, now 3000");
}

#[test]
fn a_recording_of_version_one_opens() {
    let sample = root("golden/formats/recording.v1.rec");
    let line = "eval --policy dip,tea,ris,dip-pool --granularity component,function --format csv";
    let figures = |row: &Row| {
        ["policy", "stage", "granularity", "period", "bias_pct"].map(|it| &*row[it]).join(",")
            + "\n"
    };
    let rows = run(line, &[sample.to_str().unwrap()]).rows();
    assert_eq!(
        rows.iter().map(figures).collect::<String>(),
        std::fs::read_to_string(sample.with_extension("csv")).unwrap()
    );
}
