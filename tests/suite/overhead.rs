//! `overhead`, end to end.

use crate::support::{Ran, Row, command, cyclestack, golden, number, shared, trace};

fn overhead(arguments: &str) -> Ran {
    cyclestack(["overhead"].into_iter().chain(arguments.split(' ')))
}

/// A short run, with few samples for the error.
fn rows(arguments: &str) -> Vec<Row> {
    overhead(&format!("{arguments} --seconds 1 --format csv")).rows()
}

#[track_caller]
fn assert_near(a: f64, b: f64, tolerance: f64) {
    assert!((a / b - 1.0).abs() < tolerance, "{a} is not near {b}");
}

#[test]
fn dip_fits_the_papers_storage_and_has_a_measured_slowdown() {
    let text = overhead("four_phases --policy dip --format csv").fine();
    assert!(text.starts_with("workload,policy,storage_bytes,sample_bytes,slowdown_pct,"));
    let row = &crate::support::rows(&text)[0];
    assert!(number(row, "storage_bytes") <= 49.0);
    // The handler is about 110 instructions, on a core that commits four in a cycle.
    let cycles = number(row, "cycles_per_interrupt");
    assert!((27.0..2000.0).contains(&cycles), "{row:?}");
    assert_near(number(row, "slowdown_pct"), 100.0 * cycles * 4000.0 / 3.2e9, 1e-3);
    assert!(number(row, "ci_low_pct") < number(row, "ci_high_pct"));
    assert!(number(row, "commit_disturbance_pct") > 0.0);
    assert_eq!(number(row, "bytes_per_second"), 4000.0 * number(row, "sample_bytes"));
}

#[test]
fn with_regions_the_error_is_theirs_and_the_slowdown_is_that_of_a_stretch() {
    let run = "fft --instructions 100k --policy dip --seeds 2";
    let regions = format!("{run} --regions 4 --region-length 5k");
    let (whole, cut) = (rows(run).remove(0), rows(&regions).remove(0));
    let eval = crate::support::run(&format!("eval {regions} --samples 4000 --format csv"), &[]);
    assert_eq!(cut["dispatch_error_pct"], eval.rows()[0]["error_pct"]);
    assert!(cut["caveats"].contains("partial"));
    // This run is shorter than a stretch, so all of it is interrupted.
    assert_eq!(cut["slowdown_pct"], whole["slowdown_pct"]);
    assert_eq!([&cut["stretch_instructions"], &whole["stretch_instructions"]], ["100000", ""]);
    assert!(overhead(&regions).fine().contains("100,000 instructions from the middle"));
}

#[test]
fn the_operating_systems_cycles_change_only_the_assumed_columns() {
    let [free, dear] = ["0", "16000"]
        .map(|os| rows(&format!("late_store --policy tip --os-cycles {os}")).remove(0));
    assert_eq!(number(&dear, "assumed_os_pct"), 2.0);
    assert_eq!(free["assumed_total_pct"], free["slowdown_pct"]);
    assert!(free.iter().all(|(name, value)| name.starts_with("assumed") || dear[name] == *value));
}

#[test]
fn a_buffer_makes_interrupts_rare_and_long_but_never_free() {
    let rows = rows("sudoku --instructions 600k --policy dip,dip:buffer=64 --seeds 3");
    let ratio = |column| number(&rows[1], column) / number(&rows[0], column);
    assert_near(ratio("interrupts_hz"), 1.0 / 64.0, 1e-3);
    assert!(ratio("cycles_per_interrupt") > 2.0 && ratio("slowdown_pct") < 1.0, "{rows:?}");
    assert!(number(&rows[1], "ci_low_pct") > 0.0);
}

#[test]
fn a_lost_sample_costs_no_interrupt() {
    let lost = cyclestack("eval four_phases --policy dt --stage dispatch --format csv".split(' '));
    let kept = 1.0 - number(&lost.rows()[0], "lost_pct") / 100.0;
    assert!(kept < 0.98);
    let row = &rows("four_phases --policy dt --seeds 1")[0];
    assert_near(number(row, "interrupts_hz"), 4000.0 * kept, 2e-3);
}

#[test]
fn a_higher_rate_buys_accuracy_with_time() {
    let rows = rows("four_phases --policy dip --rate 4kHz,250 --seeds 2");
    assert_eq!([&rows[0]["rate_hz"], &rows[1]["rate_hz"]], ["250", "4000"]);
    assert_near(number(&rows[1], "slowdown_pct"), 16.0 * number(&rows[0], "slowdown_pct"), 1e-2);
    assert!(number(&rows[0], "dispatch_error_pct") > 2.0 * number(&rows[1], "dispatch_error_pct"));
}

#[test]
fn the_scaled_slowdown_agrees_with_the_direct_one() {
    let run = "pi_digits --instructions 300k --policy dip,ibs-op --rate 500k --seconds 0.001 --seeds 3 --format csv";
    let [scaled, direct] = ["", " --direct"].map(|flag| overhead(&format!("{run}{flag}")).rows());
    for (scaled, direct) in scaled.iter().zip(&direct) {
        assert_eq!([&scaled["method"], &direct["method"]], ["scaled", "direct"]);
        assert_near(number(scaled, "slowdown_pct"), number(direct, "slowdown_pct"), 0.2);
    }
}

#[test]
fn a_run_without_an_interrupt_gives_a_blank_and_not_a_zero() {
    for (arguments, why) in [("nci --direct", "ends before"), ("dip:buffer=4096", "too short")] {
        let row = &rows(&format!("late_store --policy {arguments}"))[0];
        assert!(row["slowdown_pct"].is_empty() && row["note"].contains(why), "{row:?}");
    }
}

#[test]
fn a_slowdown_that_rests_on_few_interrupts_is_a_caveat() {
    let warns = |instructions| {
        let ran = overhead(&format!(
            "sudoku --instructions {instructions} --policy dip --seconds 0.1 --seeds 2"
        ));
        assert_eq!(ran.status, Some(0));
        ran.stdout.contains("Caveat few-interrupts")
    };
    assert!(warns("20k") && !warns("1M"));
}

#[test]
fn a_stage_chooses_among_the_policies_and_changes_no_cost() {
    let (all, dispatch) = (rows("late_store"), rows("late_store --stage dispatch"));
    assert_eq!(dispatch, all[..2]);
    overhead("late_store --policy dip --stage commit").refused("samples at that stage");
}

#[test]
fn a_trace_gives_storage_and_data_rate_and_says_why_no_more() {
    let arguments = ["overhead", &trace("late_store"), "--policy", "events,dip", "--format", "csv"];
    let rows = cyclestack(arguments).rows();
    assert!(rows[0]["note"].starts_with("unavailable"));
    assert!(number(&rows[1], "storage_bytes") > 0.0 && number(&rows[1], "bytes_per_second") > 0.0);
    assert!(rows[1]["slowdown_pct"].is_empty() && rows[1]["assumed_os_pct"].is_empty());
    assert!(rows[1]["note"].contains("cannot be interrupted"));
}

#[test]
fn a_row_depends_neither_on_the_jobs_nor_on_the_other_rows() {
    let alone = rows("late_store --policy tip --jobs 1");
    let among = rows("four_phases late_store --policy nci,tip --rate 100,4k --jobs 3");
    assert_eq!(alone.last(), among.last());
}

#[test]
fn the_registers_of_dip_and_tip() {
    golden("overhead_registers", &overhead("--policy dip,tip --registers").fine());
}

#[test]
fn bad_rates_and_pipes_are_refused() {
    overhead("late_store --rate 0").refused("from 1 Hz to 1 MHz");
    overhead("late_store --rate 2MHz").refused("from 1 Hz to 1 MHz");
    overhead("late_store --seconds nan").refused("change --rate or --seconds");
    let piped = std::fs::File::open(trace("late_store")).unwrap();
    Ran::of(command(["overhead", "-"]).stdin(piped)).refused("save the trace to a file");
}

#[test]
#[ignore = "needs shared/"]
fn a_programs_output_is_shown_once() {
    let arguments =
        ["overhead", &shared("programs/real/zlib.elf"), "--policy", "tip", "--seeds", "2"];
    let ran = cyclestack(arguments.into_iter().chain(["--", "2000"]));
    assert_eq!(ran.stderr.matches(" crc ").count(), 1, "{}", ran.stderr);
}
