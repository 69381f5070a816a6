//! `check`, end to end.

use serde_json::{Value, json};

use crate::support::{
    Folder, Ran, Row, command, cyclestack, golden, number, root, rows, shared, trace,
};

/// The start of a bound on the folder's trace.
const ON_TRACE: &str = "[[bound]]\ninputs = 'run.zst'\nstage = 'dispatch'\nsamples = 10000\n";

impl Folder {
    fn check(&self, bounds: &str, flags: &str) -> Ran {
        self.write("bounds.toml", bounds).run(&format!("check {flags}"))
    }

    /// Stores a baseline for `bounds` as `base.json`, with each score changed by `edit`.
    fn baseline(&self, bounds: &str, edit: impl Fn(usize, &mut Value)) {
        self.check(bounds, "--save base.json").fine();
        let mut sets: Value = serde_json::from_str(&self.read("base.json")).unwrap();
        let scores = sets[0]["scores"].as_array_mut().unwrap();
        scores.iter_mut().enumerate().for_each(|(index, score)| edit(index, score));
        self.write("base.json", sets.to_string());
    }
}

/// The failing rows of a check in CSV that must have failed.
#[track_caller]
fn failures(ran: Ran) -> Vec<Row> {
    assert_eq!(ran.status, Some(1), "{}{}", ran.stdout, ran.stderr);
    rows(&ran.stdout).into_iter().filter(|row| row["result"] == "fail").collect()
}

/// Lowers a stored score's error under each seed.
fn lower(score: &mut Value, by: impl Fn(usize) -> f64) {
    // As under real triggers, the seeds are then all that there is to judge by.
    score["expected_error_pct"].take();
    score["predicted_noise_pct"].take();
    for (seed, error) in score["errors_pct"].as_array_mut().unwrap().iter_mut().enumerate() {
        *error = json!(error.as_f64().unwrap() - by(seed));
    }
}

#[test]
fn a_failure_names_policy_workload_figure_bound_and_instructions() {
    let bounds = format!(
        "{ON_TRACE}policy = ['dip', 'dt']\nmax_mean_error_pct = 5.2\nmax_storage_bytes = 49\n"
    );
    let ran = Folder::new().check(&bounds, "");
    assert_eq!(ran.status, Some(1), "{}", ran.stderr);
    golden("check_failure", &ran.stdout);
}

#[test]
fn a_bound_between_the_mean_and_its_upper_limit_fails() {
    let project = Folder::new();
    let eval =
        &project.run("eval run.zst --policy dip --samples 10000 --no-bias --format csv").rows()[0];
    let (mean, upper) = (number(eval, "error_pct"), number(eval, "ci_high_pct"));
    for key in ["max_mean_error_pct", "max_error_pct"] {
        let check = |limit: f64| {
            project.check(&format!("{ON_TRACE}policy = 'dip'\n{key} = {limit}"), "--format csv")
        };
        check(upper + 1e-5).fine();
        let failed = &failures(check((mean + upper) / 2.0))[0];
        assert_eq!((number(failed, "value"), number(failed, "ci_high")), (mean, upper));
    }
}

#[test]
fn every_kind_of_limit_can_fail() {
    let project = Folder::new();
    let failed = |keys: &str| failures(project.check(&format!("{ON_TRACE}{keys}"), "--format csv"));
    assert!(number(&failed("policy = 'dt'\nmax_bias_pct = 9")[0], "value") > 9.0);
    assert!(number(&failed("policy = 'dip'\nmax_storage_bytes = 8")[0], "value") > 8.0);
    assert_eq!(failed("policy = 'dt'\nbetter_than = 'dip'")[0]["figure"], "better_than dip");
    // A tie is no win.
    let tie = failed("policy = 'dip'\nbetter_than = ['dt', 'dip:buffer=2']");
    assert_eq!((tie.len(), number(&tie[0], "value")), (1, 0.0));
}

#[test]
fn a_bound_by_state_names_the_states_and_has_a_baseline() {
    let project = Folder::new();
    let bounds = |limit| {
        format!(
            "[[bound]]\ninputs = 'late_store'\npolicy = 'ibs'\nstage = 'commit'\ngranularity = 'state'\nmax_bias_pct = {limit}"
        )
    };
    let failed = project.check(&bounds(1), "");
    assert!(failed.status == Some(1) && failed.stdout.contains("all (stall)"), "{failed:?}");
    project.baseline(&bounds(100), |_, score| assert_eq!(score["granularity"], "state"));
    assert_eq!(project.check(&bounds(100), "--baseline base.json --format csv").rows().len(), 3);
}

#[test]
fn bounds_share_a_run_and_that_changes_no_figure() {
    let project = Folder::new();
    let first = "[[bound]]\ninputs = 'run.zst'\npolicy = 'nci'\nperiod = 9\nmax_bias_pct = 99\n";
    let second = format!("{ON_TRACE}policy = 'dt'\nmax_error_pct = 99\n");
    let alone = project.check(&second, "--format csv").rows();
    let together = project.check(&format!("{first}{second}"), "--format csv");
    assert_eq!(together.stderr.matches("run.zst:").count(), 1, "{}", together.stderr);
    assert_eq!(together.rows()[1]["ci_high"], alone[0]["ci_high"]);

    let apart = project.check(&format!("{second}{second}instructions = 1000"), "--format csv");
    assert_eq!(apart.stderr.matches("run.zst:").count(), 2);
    let apart = apart.rows();
    assert!(apart[0]["value"] == alone[0]["value"] && apart[1]["value"] != alone[0]["value"]);
}

#[test]
fn an_execution_is_played_once_for_all_seeds_and_triggers_and_each_bound_gets_its_own_figures() {
    let project = Folder::new();
    let independent = [
        "policy = 'dip-burst'\nsamples = 2000",
        "policy = 'dip'\nperiod = 90",
        "policy = ['dip', 'dip-burst']\nsamples = 3000\nseeds = 3\nseed = 70",
    ];
    let real = [
        "policy = 'dip-burst'\nperiod = 700",
        "policy = 'dip'\nperiod = 90\ntrigger = 'jitter'",
        "policy = 'tip'\nperiod = 900\ncollisions = true",
    ];
    for (run, settings) in [("", [independent, real].concat()), ("regions = 2", independent.into())]
    {
        let common = format!("[[bound]]\ninputs = 'three_culprits'\nmax_error_pct = 100\n{run}");
        // The program prints this line each time that it is started.
        let check = |settings: &[&str]| {
            let bounds: String = settings.iter().map(|it| format!("{common}\n{it}\n")).collect();
            let ran = project.check(&bounds, "--format csv");
            let plays = ran.stderr.matches("heads: ").count();
            let figures = |row: Row| [number(&row, "value"), number(&row, "ci_high")];
            (plays, ran.rows().into_iter().map(figures).collect::<Vec<_>>())
        };
        let alone = settings.iter().flat_map(|&setting| check(&[setting]).1).collect();
        assert_eq!(check(&settings), (1, alone), "{run}");
    }
}

#[test]
fn what_cannot_be_judged_is_refused_and_never_passes() {
    let project = Folder::new();
    let dip = "[[bound]]\npolicy = 'dip'\n";
    for (keys, cause) in [
        ("", "line 1: this bound has no limit"),
        ("max_eror_pct = 5", "line 3: unknown key `max_eror_pct`"),
        ("max_error_pct = nan", "line 3: `max_error_pct`: give a number"),
        ("max_error_pct = inf", "give a number"),
        ("max_error_pct = '5,2'", "give a number"),
        ("max_error_pct = 520", "from 0 to 100"),
        ("max_error_pct = 5\nMax-Error-Pct = 50", "already set on line 3"),
        ("max_error_pct\u{a0}= 5", r"\u{a0}"),
        ("max_error_pct = 5\nseeds = 1", "one seed gives no confidence interval"),
        ("max_error_pct = 5\nseeds = 1e9", "from 1 to 10000"),
        ("max_error_pct = 5\ninputs = []", "list 1 to"),
        ("max_error_pct = 5\ninputs = ['gone.zst']", "line 4: `inputs`: gone.zst"),
        ("max_error_pct = 5\ninputs = '-'", "not a regular file"),
        ("max_error_pct = 5\nstage = 'commit'", "samples at that stage"),
        ("max_error_pct = 5\nwidth = 4", "do not apply to programs"),
        ("max_error_pct = 5\ninputs = 'run.zst'\ncore = 'wide'", "`core` applies to programs"),
        ("better_than = 'dtt'", "unknown policy `dtt`"),
        ("better_than = 'dip'", "better than itself"),
        ("better_than = 'tip'", "tip does not sample at dispatch"),
        ("better_than = 'dt'\ngranularity = 'component'", "dt records no causes"),
        ("better_than = 'dt'\ngranularity = 'state'", "dt records no states"),
    ] {
        project.check(&format!("{dip}{keys}"), "").refused(cause);
    }
    let [few, many] =
        [1, 9999].map(|n| format!("{dip}max_bias_pct = 0\ninputs = 'fft'\nrandom = {n}\n"));
    project.check(&(few + &many), "").refused("line 6: a file has at most 10000 inputs");
    project.check("# nothing yet\n", "").refused("0 [[bound]] tables");
    project.check("[[bond]]\npolicy = 'dip'", "").refused("unknown key `bond`");
    project.check("format_version = 2\n[[limit]]", "").refused("format version 2");
    project.check(&"#".repeat(2 << 20), "").refused("limit of 1 MiB");
    project.run("check other.toml").refused("other.toml: cannot read it");

    for (keys, cause) in [
        ("policy = 'events'", "unavailable"),
        ("policy = 'tip'\ngranularity = ['block', 'function']", "no functions are known"),
    ] {
        let ran = project
            .check(&format!("[[bound]]\ninputs = 'run.zst'\nmax_bias_pct = 100\n{keys}"), "");
        assert!(ran.status == Some(2) && ran.stderr.contains(cause), "{ran:?}");
    }
}

#[test]
fn a_bounds_file_as_people_save_it_gives_the_clean_result() {
    let project = Folder::new();
    let clean = project.check(&format!("{ON_TRACE}policy = 'dip'\nmax_error_pct = 5.2"), "").fine();
    let typed = "\u{feff}[Bound]\r\n\r\nInput = [' run.zst']\r\nSTAGE = 'Dispatch'\r\n\
                 samples = '10k'\r\npolicy = 'DIP'\r\nmax-error-pct = '5.2%'\r\n";
    assert_eq!(project.check(typed, "").fine(), clean);
}

#[test]
fn junit_has_a_test_for_each_limit_and_keeps_names_as_text() {
    let project = Folder::new();
    std::fs::rename(project.path.join("run.zst"), project.path.join("a&b.zst")).unwrap();
    let bounds = format!("{ON_TRACE}policy = 'dt'\nmax_error_pct = 50\nmax_bias_pct = 1");
    let ran =
        project.check(&bounds.replace("run.zst", "a&b.zst"), "--junit r.xml --format markdown");
    assert!(ran.stdout.contains(r"| FAIL | 1 | dt | dispatch | a\&b.zst |"), "{ran:?}");
    let xml = project.read("r.xml");
    assert!(xml.contains(r#"tests="2" skipped="0" failures="1""#), "{xml}");
    assert!(xml.contains("on a&amp;b.zst: the bias is 9.03%") && !xml.contains("a&b"), "{xml}");
}

#[test]
fn a_baseline_fails_on_significant_growth_alone() {
    let project = Folder::new();
    let bounds = format!("{ON_TRACE}policy = 'dt'\nmax_error_pct = 50\n");
    let check =
        |flags| project.check(&bounds, &format!("--baseline base.json --format csv {flags}"));
    project.baseline(&bounds, |_, _| {});
    assert_eq!(check("").rows().len(), 3);
    project.baseline(&bounds, |_, score| lower(score, |_| -1.0));
    check("").fine();
    project.baseline(&bounds, |_, score| lower(score, |seed| [2.2, -2.0][seed % 2]));
    check("").fine();

    project.baseline(&bounds, |_, score| lower(score, |seed| [0.11, 0.09][seed % 2]));
    let stored = project.read("base.json");
    let failed = failures(check("--save base.json"));
    assert_eq!((&*failed[0]["figure"], number(&failed[0], "value")), ("error over baseline", 0.1));
    assert_eq!(project.read("base.json"), stored);
    check("--tolerance 0.2").fine();

    project.baseline(&bounds, |_, score| {
        score["bias_pct"] = json!(score["bias_pct"].as_f64().unwrap() - 0.001);
    });
    assert_eq!(failures(check(""))[0]["figure"], "bias over baseline");
}

#[test]
fn growth_that_is_significant_alone_is_not_among_many_comparisons() {
    let project = Folder::new();
    let with = |policies: &str| {
        let bounds = format!("{ON_TRACE}policy = {policies}\nmax_bias_pct = 99");
        // t = 0.85 / (1/3) = 2.55 with 9 degrees of freedom, so p = 0.031.
        project.baseline(&bounds, |index, score| {
            lower(score, |seed| if index == 0 { [1.85, -0.15][seed % 2] } else { 0.0 });
        });
        project.check(&bounds, "--baseline base.json").status
    };
    assert_eq!((with("['dt']"), with("['dt', 'dt-m', 'dip']")), (Some(1), Some(0)));
}

#[test]
fn a_baseline_that_is_not_comparable_is_refused() {
    let project = Folder::new();
    let bounds = format!("{ON_TRACE}policy = 'dt'\nmax_error_pct = 50\n");
    let against = |flags: &str| {
        project.run(&format!("eval run.zst --format json -o base.json --policy dt {flags}")).fine();
        project.check(&bounds, "--baseline base.json")
    };
    against("--samples 10000").fine();
    against("--samples 5000").refused("nothing in common");
    against("--samples 10000 --seeds 4").refused("seeds 1 to 4, now 1 to 10");
    against("--samples 10000 --trigger jitter").refused("trigger jitter, now independent");
    against("--samples 10000 --instructions 999").refused("instructions 999, now all");
    against("--samples 10000 --width 8").refused("trace options");
    for (text, cause) in
        [(r#"{"format_version": 2}"#, "format version 2"), ("a,b", "not stored results")]
    {
        project.write("base.json", text);
        project.check(&bounds, "--baseline base.json").refused(cause);
    }
    project.baseline(&bounds, |_, score| score["errors_pct"] = json!([]));
    project.check(&bounds, "--baseline base.json").refused("an error for each seed");

    std::fs::create_dir(project.path.join("other")).unwrap();
    project.copy(trace("four_phases"), "other/run.zst");
    let both = format!("{bounds}{}", bounds.replace("run.zst", "other/run.zst"));
    project.check(&both, "--save base.json").refused("could not tell them apart");
}

#[test]
fn results_of_format_1_open_whole() {
    let project = Folder::new();
    project.copy(trace("late_store"), "late_store.o3.zst");
    project.copy(root("golden/formats/results.v1.json"), "v1.json");
    let stored: Value = serde_json::from_str(&project.read("v1.json")).unwrap();
    let bounds =
        format!("{ON_TRACE}policy = 'dt'\nseeds = 3\nmax_error_pct = 99\nmax_bias_pct = 99");
    let flags = "--baseline v1.json --format csv";
    let rows = project.check(&bounds.replace("run.zst", "late_store.o3.zst"), flags).rows();
    let bias = stored["scores"][0]["bias_pct"].as_f64().unwrap();
    assert!((number(&rows[1], "value") - bias).abs() < 1e-5, "{rows:?}");
    assert_eq!([2, 3].map(|growth| number(&rows[growth], "value")), [0.0; 2]);
}

#[test]
fn bounds_of_format_1_mean_what_the_flags_do() {
    let formats = root("golden/formats");
    let run = |line: &str| Ran::of(command(line.split_whitespace()).current_dir(&formats)).rows();
    let ran =
        Ran::of(command(["check", "bounds.v1.toml", "--format", "csv"]).current_dir(&formats));
    let checked = crate::support::rows(&ran.stdout);
    ran.stopped("line 22: a caveat stops this bound; mend its cause, or add allow = [\"census\"]");
    let figures: Vec<_> = checked.iter().map(|row| row["figure"].as_str()).collect();
    let limits = ["max_mean_error_pct", "max_error_pct", "max_bias_pct", "max_storage_bytes"];
    assert_eq!(figures[..4], limits);
    assert_eq!(figures[4..], ["better_than dt", "better_than dt-m", "better_than nci"]);

    let errors = |flags: &str| {
        let rows = run(&format!("eval --format csv {flags}"));
        [0, 1].map(|row| number(&rows[row], "error_pct"))
    };
    let [a, b] = errors(
        "late_store random:1 --policy dip --core core.v1.toml --granularity block --samples 50000 \
         --seeds 3 --seed 7 --skip 100 --warmup 200 --instructions 3000",
    );
    assert!((number(&checked[0], "value") - (a + b) / 2.0).abs() < 1e-5);
    let [tip, nci] =
        errors("../traces/late_store.o3.zst --policy tip,nci --period 7 --trigger jitter");
    assert!((number(&checked[6], "value") - (tip - nci)).abs() < 1e-5);
}

#[test]
#[ignore = "needs the shared traces"]
fn dispatch_tagging_fails_the_bound_that_dip_meets_on_lua() {
    let lua = shared("traces/gem5/lua.o3.zst");
    let bounds = format!(
        "[[bound]]\npolicy = ['dip', 'dt']\nstage = 'dispatch'\ninputs = ['{lua}']\nmax_mean_error_pct = 5.2"
    );
    let failed = failures(Folder::new().check(&bounds, "--format csv"));
    assert_eq!((failed.len(), failed[0]["policy"].as_str()), (1, "dt"));
}

#[test]
fn the_projects_own_bounds_are_well_formed() {
    // The baseline is read after the bounds and before anything runs.
    let bounds = root("golden/bounds.toml");
    cyclestack(["check", bounds.to_str().unwrap(), "--baseline", "none.json"]).refused("none.json");
}

#[test]
fn the_projects_own_bounds_fail_a_dip_that_samples_one_slot() {
    let bounds = std::fs::read_to_string(root("golden/bounds.toml")).unwrap();
    let on_traces =
        bounds.split("[[bound]]").find(|it| it.contains("\"dip\"\ninputs = [\"traces/"));
    let on_traces = on_traces.unwrap().replace("traces/", root("golden/traces/").to_str().unwrap());
    let check = |policy| {
        Folder::new()
            .check(&format!("[[bound]]{}", on_traces.replace("\"dip\"", policy)), "--format csv")
    };
    check("'dip'").fine();
    assert_eq!(failures(check("'dip-1'"))[0]["figure"], "max_error_pct");
}
