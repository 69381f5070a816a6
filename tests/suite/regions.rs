//! Runs that are cut into regions.

use serde_json::Value;

use crate::profile::sums;
use crate::support::{Folder, Row, number, run, shared};

/// The cycles of `parts` over those of `whole`, and the distance between their stacks at the worse stage.
fn compared(parts: &[Row], whole: &[Row]) -> (f64, f64) {
    let at = |stage: &str| {
        let [parts, whole] = [parts, whole].map(|rows| {
            let rows: Vec<_> = rows.iter().filter(|row| row["stage"] == stage).cloned().collect();
            sums(&rows, &["pc", "state"], "cycles")
        });
        let [ours, theirs] = [&parts, &whole].map(|sums| sums.values().sum::<f64>());
        let shared =
            whole.iter().map(|(key, time)| parts.get(key).unwrap_or(&0.0) / ours * theirs - time);
        (ours / theirs, shared.map(|excess| (-excess).max(0.0)).sum::<f64>() / theirs)
    };
    let (dispatch, commit) = (at("dispatch"), at("commit"));
    (commit.0, dispatch.1.max(commit.1))
}

#[test]
fn warm_regions_add_up_to_the_run() {
    let profile =
        |flags: &str| run(&format!("profile four_phases --format csv {flags}"), &[]).rows();
    let parts = profile("--regions 3");
    let (cycles, distance) = compared(&parts, &profile(""));
    assert!((cycles - 1.0).abs() < 0.01 && distance < 0.01, "{cycles} {distance}");
    assert_eq!([&parts[0]["caveats"], &parts[0]["coverage_pct"]], ["", "100.000000"]);

    let json = |flags: &str| -> Value {
        serde_json::from_str(
            &run(&format!("profile four_phases --format json {flags}"), &[]).fine(),
        )
        .unwrap()
    };
    let (parts, whole) = (json("--regions 3"), json(""));
    for figure in [
        "/instructions",
        "/counters/instructions",
        "/findings/0/pc",
        "/findings/0/activity/executions",
    ] {
        assert_eq!(parts.pointer(figure).unwrap(), whole.pointer(figure).unwrap(), "{figure}");
    }
}

#[test]
fn sampled_regions_are_partial_and_leave_no_bias() {
    let line = "eval four_phases --regions 7 --region-length 1000 --warmup 2k --policy dip,tip --format csv";
    let rows = run(line, &[]).rows();
    for row in &rows {
        assert_eq!([&row["bias_pct"], &row["caveats"]], ["0.000000", "partial"]);
        assert!((1.0..100.0).contains(&number(row, "coverage_pct")), "{row:?}");
    }
    let short = run("profile late_store --regions 50 --format csv", &[]).rows();
    assert_eq!(short[0]["caveats"], "short-run");
    assert_ne!(run(line, &["--region-seed=2"]).rows(), rows);
}

const KEYS: &str = "inputs = ['four_phases', 'late_store']\npolicies = ['dip', 'dt', 'dip-pool']\n\
                    regions = 5\nregion_length = 900\nwarmup = 500\nseeds = 2\nsamples = 3000";

pub fn sweep_of_regions() -> Folder {
    let folder = Folder::new();
    folder.write("sweep.toml", KEYS);
    folder
}

#[test]
fn threads_and_shards_give_evals_bytes() {
    let (folder, flags) = (
        sweep_of_regions(),
        "--regions 5 --region-length 900 --warmup 500 --seeds 2 --samples 3000",
    );
    let eval =
        format!("eval four_phases late_store --policy dip,dt,dip-pool {flags} --format csv -j");
    let expected = folder.run(&format!("{eval} 1")).fine();
    assert_eq!(folder.run(&format!("{eval} 6")).fine(), expected);
    assert_eq!(
        folder.run("sweep --dry-run").fine().lines().nth(9),
        Some("late_store on boom, region 5")
    );
    folder.run("sweep --shard 2/3").fine();
    folder.run("sweep --merge").refused("7 of 10 jobs");
    assert_eq!(folder.run("sweep --format csv").fine(), expected);
}

#[test]
fn simpoints_weigh_the_intervals_of_the_exported_vectors() {
    let folder = Folder::new();
    let vectors = folder.run("export four_phases --format bbv --region-length 10k").fine();
    let length = |line: &str| -> u64 {
        line.split_whitespace()
            .map(|block| block.rsplit(':').next().unwrap().parse::<u64>().unwrap())
            .sum()
    };
    let lengths: Vec<_> = vectors.lines().map(length).collect();
    assert!(vectors.starts_with("T:1:") && lengths == [10_000; 4]);

    folder.write("points", "3 1\r\n1 0\r\n").write("weights", "0.25 0\n\n0.75 1\n");
    let cycles = |flags: &str| {
        let line = format!("profile four_phases --stage commit --format csv {flags}");
        folder.run(&line).rows().iter().map(|row| number(row, "cycles")).sum::<f64>()
    };
    let [a, b] = ["10k", "30k"].map(|skip| cycles(&format!("--skip {skip} --instructions 10k")));
    let expected = (0.25 * a + 0.75 * b) * 47_993.0 / 1e4;
    let chosen = cycles("--simpoints points --weights weights --region-length 10k");
    assert!((chosen / expected - 1.0).abs() < 1e-4, "{chosen} {expected}");
}

#[test]
fn what_regions_cannot_do_is_refused() {
    let folder = Folder::new();
    folder.write("points", "3 0\n").write("weights", "1 0\n").write("other", "1 1\n");
    for (line, cause) in [
        ("eval late_store --region-length 9", "needs `regions`"),
        ("eval late_store --regions 99999", "too few for 99999 regions"),
        ("eval late_store --regions 2 --trigger fixed", "need independent triggers"),
        ("eval late_store --simpoints points", "both `simpoints` and `weights`"),
        ("eval late_store --simpoints points --weights weights", "is not in this run"),
        ("eval late_store --simpoints points --weights other", "clusters are not those"),
        ("eval late_store --simpoints weights --weights run.zst", "not UTF-8"),
        ("eval run.zst --regions 2", "apply to programs"),
        ("export late_store --regions 2", "one unbroken run"),
    ] {
        folder.run(line).refused(cause);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn regions_of_lua_come_close_to_its_whole_run() {
    let lua = shared("programs/real/lua.elf");
    let profile = |flags: &str| run(&format!("profile --format csv {flags}"), &[&lua]).rows();
    let whole = profile("");
    let (cycles, distance) = compared(&profile("--regions 4"), &whole);
    assert!((cycles - 1.0).abs() < 0.02 && distance < 0.03, "{cycles} {distance}");
    let (cycles, _) = compared(&profile("--regions 100 --region-length 20k"), &whole);
    assert!((cycles - 1.0).abs() < 0.1, "{cycles}");
}
