//! Instruction traces as inputs of every command, and the code that any trace shows.

use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::{Folder, Ran, Row, command, number, root, rows, run, shared, trace};

const REBUILT: &str = "is rebuilt from the code that its trace shows";

/// A folder with the start of two programs as traces: `a` has 20,000 instructions, and `b` 5,000.
fn folder() -> Folder {
    let folder = Folder::new();
    folder.run("export sudoku --format cbp2025 --instructions 20k --output a").fine();
    folder.run("export fft --format cbp2025 --instructions 5k --output b").fine();
    folder
}

fn json(ran: Ran) -> Value {
    serde_json::from_str(&ran.fine()).unwrap()
}

fn column<'a>(rows: &'a [Row], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| &*row[name]).collect()
}

/// A suite of one program, whose SimPoints are `a` and `b`.
fn simpoints(a: f64, b: f64) -> String {
    let point =
        |file, weight| format!("[[program]]\nname = 'p'\ntrace = '{file}'\nweight = {weight}\n");
    point("a", a) + &point("b", b)
}

#[test]
fn every_report_on_a_trace_or_on_simpoints_says_that_the_wrong_path_is_rebuilt() {
    let folder = folder();
    folder.write("p.toml", simpoints(0.25, 0.75));
    for input in ["a", "p.toml"] {
        let keys = format!("inputs = ['{input}']\npolicy = 'dip'\nsamples = 1000\n");
        let bound = "max_bias_pct = 0\nallow = ['partial', 'short-run']";
        folder.write("bounds.toml", format!("[[bound]]\n{keys}{bound}"));
        folder.write("sweep.toml", format!("{keys}[vary]\nrob = [64, 128]"));
        for line in [
            format!("eval {input} --policy dt"),
            format!("profile {input}"),
            format!("diff {input} --core boom,small"),
            format!("overhead {input} --policy dip --seeds 1"),
            "check bounds.toml".into(),
            "sweep sweep.toml".into(),
        ] {
            let Ran { status, stdout, stderr } = folder.run(&line);
            let words = Vec::from_iter(stdout.split_whitespace()).join(" ");
            assert!(status == Some(0) && words.contains(REBUILT), "{line}\n{stdout}{stderr}");
        }
        let paper =
            format!("paper {input} --out paper-{input} --policy dip --samples 1000 --seeds 1");
        folder.run(&paper).fine();
        assert!(folder.read(&format!("paper-{input}/index.html")).contains(REBUILT));
        assert!(folder.read(&format!("paper-{input}/tables/summary.md")).contains("is rebuilt"));
    }
    assert!(folder.run("explain a --cycles 500..510").fine().contains(REBUILT));
    folder.run("explain p.toml --cycles 500..510").refused("give one of its traces");
    folder.run("cosim a --policy dip --vectors vectors").fine();
}

#[test]
fn the_options_of_a_core_apply_and_those_of_a_pipelines_trace_do_not() {
    let folder = folder();
    let profile =
        json(folder.run("profile a --core small --skip 1k --instructions 3k --format json"));
    assert_eq!((&profile["core"], &profile["instructions"]), (&"small".into(), &3000.into()));
    folder.run("profile a --width 4").refused("not to instruction traces");
    folder.run("profile a --regions 4").refused("regions");
    folder.write("c", "version https://git-lfs.github.com/spec/v1\n");
    folder.run("profile c --core small").refused("Git LFS pointer");
}

#[test]
fn a_pipe_and_a_recording_give_the_figures_of_the_file() {
    let folder = folder();
    folder.write("p.toml", simpoints(0.25, 0.75)).run("record a p.toml run.zst --out r").fine();
    let figures = |ran: Ran| {
        assert!(ran.stderr.contains("a little more than a disassembler knows"), "{ran:?}");
        let rows = ran.rows();
        assert_eq!(
            column(&rows, "bias_pct")[..2].iter().map(|it| it.parse()).collect::<Vec<_>>(),
            [Ok(0.0), Ok(0.0)]
        );
        assert!(rows.iter().all(|row| number(row, "error_pct") > 0.0));
        ["core", "bias_pct", "error_pct"].map(|name| column(&rows, name).join(" "))
    };
    let line = |input| format!("eval {input} --policy dip,tip,dt,dip-pool --seeds 2 --format csv");
    for (live, recorded) in [("a", "r/a.rec"), ("p.toml", "r/p.rec"), ("run.zst", "r/run.zst.rec")]
    {
        assert_eq!(figures(folder.run(&line(live))), figures(folder.run(&line(recorded))));
    }
    let mut piped = folder.command(&line("- --core boom"));
    piped.stdin(std::fs::File::open(folder.path.join("a")).unwrap());
    assert_eq!(figures(Ran::of(&mut piped)), figures(folder.run(&line("a"))));
}

#[test]
fn pooling_has_no_bias_on_the_code_that_a_trace_shows_even_where_it_has_micro_ops() {
    let cracked = root("golden/cases/x86_multiply.o3");
    for path in [&trace("late_store"), cracked.to_str().unwrap()] {
        let rows = run("eval --policy dip-pool --format csv", &[path]).rows();
        assert!(number(&rows[0], "bias_pct") < 0.1, "{rows:?}");
    }
}

#[test]
fn simpoints_count_by_their_weights_whatever_their_lengths() {
    let folder = folder();
    let cpi = |input: &str| {
        let profile = json(folder.run(&format!("profile {input} --format json")));
        profile["cycles"].as_f64().unwrap() / profile["instructions"].as_f64().unwrap()
    };
    folder.write("p.toml", simpoints(0.2, 0.6));
    assert!((cpi("p.toml") / (0.25 * cpi("a") + 0.75 * cpi("b")) - 1.0).abs() < 1e-3);
    let ran = folder.run("eval p.toml --policy dip --format csv");
    assert!(ran.stderr.contains("The weights of p add up to 0.800"), "{ran:?}");
    assert!(ran.rows()[0]["caveats"].contains("partial"));

    for (suite, cause) in [
        (simpoints(0.5, 0.0), "a `weight` is above 0"),
        (simpoints(0.5, 0.5) + "skip = 10", "the same core and options"),
        (simpoints(0.5, 0.5) + "arguments = ['x']", "only to an executable"),
        (simpoints(0.5, 0.5).replace("'b'", "'a'"), "given twice"),
        (simpoints(0.5, 0.5).replace("'b'", "'run.zst'"), "takes ChampSim, CVP-1 and CBP2025"),
        (simpoints(0.5, 0.5).replace("weight", "#"), "or each trace a `weight`"),
    ] {
        folder.write("p.toml", suite).run("eval p.toml").refused(cause);
    }
}

#[test]
fn a_sweep_runs_again_when_a_weight_changes() {
    let folder = folder();
    folder.write("sweep.toml", "inputs = ['p.toml']\npolicy = 'dt'");
    let bias = |weight| {
        folder.write("p.toml", simpoints(weight, 0.5));
        number(&folder.run("sweep sweep.toml --format csv").rows()[0], "bias_pct")
    };
    assert_ne!(bias(0.5), bias(0.1));
}

#[test]
fn the_manuals_lines_make_a_suite_of_a_folder_of_simpoints() {
    let (folder, page) = (folder(), std::fs::read_to_string(root("docs/instruction-traces.md")));
    let page = page.unwrap();
    let script = page
        .split("```")
        .find(|block| block.contains("weights.out") && block.starts_with("sh"))
        .unwrap();
    std::fs::create_dir_all(folder.path.join("weights/605.mcf_s")).unwrap();
    for (from, number) in [("a", 665), ("b", 7)] {
        folder.copy(folder.path.join(from), &format!("605.mcf_s-{number}B.champsimtrace.xz"));
    }
    let script = script["sh".len()..].split("cyclestack").next().unwrap();
    let expected =
        folder.write("p.toml", simpoints(0.25, 0.745)).run("profile p.toml --format csv").rows();
    for (points, weights) in
        [("665\n3\n7\n", "0.25\n0.005\n0.745\n"), ("665 0\n7 1\n", "0.25 0\n0.745 1\n")]
    {
        folder
            .write("weights/605.mcf_s/simpoints.out", points)
            .write("weights/605.mcf_s/weights.out", weights);
        Ran::of(Command::new("sh").args(["-c", script]).current_dir(&folder.path)).fine();
        let made = folder.run("profile dpc3.toml:605.mcf_s --format csv").rows();
        assert_eq!(column(&made, "cycles"), column(&expected, "cycles"));
    }
}

#[test]
#[ignore = "needs shared/"]
fn dip_and_tip_have_no_bias_on_any_real_trace() {
    let table = std::fs::read_to_string(shared("traces/instructions/counts.csv")).unwrap();
    let paths =
        rows(&table).into_iter().map(|row| shared(&format!("traces/instructions/{}", row["file"])));
    let paths = Vec::from_iter(paths);
    let line = "eval --policy dip,tip --instructions 1M --seeds 1 --format csv";
    let scores = run(line, &Vec::from_iter(paths.iter().map(String::as_str))).rows();
    assert_eq!(scores.len(), 2 * paths.len());
    assert!(scores.iter().all(|row| number(row, "bias_pct") == 0.0), "{scores:?}");
}

#[test]
#[ignore = "needs shared/"]
fn programs_whose_code_is_hidden_run_as_they_really_do() {
    const SPAN: [&str; 2] = ["--instructions", "1M"];
    let eval = |input: &[&str]| {
        let line = "eval --policy dt,nci --seeds 1 --format csv".split(' ');
        command(line.chain(SPAN).chain(input.iter().copied()))
    };
    let real = Ran::of(&mut eval(&[])).rows();
    let mut programs =
        Vec::from_iter(real.chunks(3).map(|it| (it[0]["workload"].clone(), it.to_vec())));
    for path in ["lua", "zlib"].map(|name| shared(&format!("programs/real/{name}.elf"))) {
        programs.push((path.clone(), Ran::of(&mut eval(&[&path])).rows()));
    }
    // The mean of each distance: of the cycles in percent, and of the three biases in points.
    let mut means = [0.0; 4];
    for (program, real) in &programs {
        let mut export =
            command(["export", program, "--format", "cbp2025-extended", SPAN[0], SPAN[1]]);
        let mut export = export.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let hidden = Ran::of(eval(&["-"]).stdin(export.stdout.take().unwrap())).rows();
        assert!(export.wait().unwrap().success());
        // `nci` counts cycles, so its period is in proportion to them.
        let cycles = 100.0 * (number(&hidden[2], "period") / number(&real[2], "period") - 1.0);
        let bias = |at: usize| number(&hidden[at], "bias_pct") - number(&real[at], "bias_pct");
        for (mean, distance) in means.iter_mut().zip([cycles, bias(0), bias(1), bias(2)]) {
            *mean += distance.abs() / programs.len() as f64;
        }
    }
    assert!(programs.len() >= 26 && means[0] > 0.0 && means[0] < 3.0, "{means:?}");
    assert!(means[1..].iter().all(|&points| points < 2.0), "{means:?}");
}
