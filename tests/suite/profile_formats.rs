//! `profile`'s formats: each holds all the time, keeps symbols as text, and opens in its own tool.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use crate::profile::{json, sums};
use crate::support::{Ran, cyclestack, root, run, trace};

const SYMBOL: &str = "a<b>&\"c_1%";

/// Copies the executable of `four_phases` to `path`, with a name in it changed to one no longer.
pub fn patched(path: &Path, name: &str, new: &str) -> String {
    let mut bytes = std::fs::read(root("eval/workloads/bin/four_phases.elf")).unwrap();
    let new = format!("{new:\0<0$}", name.len());
    for start in 0..bytes.len() {
        if bytes[start..].starts_with(name.as_bytes()) {
            bytes[start..][..name.len()].copy_from_slice(new.as_bytes());
        }
    }
    std::fs::write(path, bytes).unwrap();
    path.to_str().unwrap().to_owned()
}

/// A program, beside its source, whose costliest function is called [`SYMBOL`].
fn awkward() -> (TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let program = patched(&folder.path().join("awkward.elf"), "link_nodes", SYMBOL);
    std::fs::copy(root("eval/workloads/four_phases.c"), folder.path().join("four_phases.c"))
        .unwrap();
    (folder, program)
}

#[test]
fn a_symbol_stays_text_in_every_format() {
    let (_folder, program) = awkward();
    let markup = "a&lt;b&gt;&amp;&quot;c_1%";
    for (format, text) in [
        ("table", SYMBOL),
        ("folded", SYMBOL),
        ("csv", "\"a<b>&\"\"c_1%\""),
        ("json", r#""a<b>&\"c_1%""#),
        ("html", markup),
        ("svg", markup),
        ("markdown", r#"a\<b\>\&"c\_1%"#),
        ("latex", r"a\textless{}b\textgreater{}\&\texttt{\char34}c\_1\%"),
    ] {
        let output = cyclestack(["profile", &program, "--format", format]).fine();
        assert!(output.contains(text), "{format}");
        assert!(text.contains("a<b>") || !output.contains("a<b>"), "{format}");
    }
}

#[test]
fn every_format_for_people_prints_the_terminals_summary() {
    let shown =
        |format| run("profile --policy nci --format", &[format, &trace("late_store")]).fine();
    let terminal = shown("table");
    let unknown = terminal.lines().find(|line| line.starts_with("Cause unknown: ")).unwrap();
    for format in ["markdown", "latex", "html", "svg"] {
        let text = shown(format).replace("\\%", "%");
        let printed = |words| text.lines().any(|it| !it.starts_with('%') && it.contains(words));
        assert!(printed(unknown) && printed("Flushes and replays are inferred"), "{format}");
    }
    assert!(shown("svg").contains("the policy records no state"));
}

#[test]
fn folded_stacks_hold_all_the_time_and_a_name_is_one_frame() {
    let folder = tempfile::tempdir().unwrap();
    let program = patched(&folder.path().join("a.elf"), "chase_pointers", "f<[u8; 4]>\n");
    let folded =
        cyclestack(["profile", &program, "--format", "folded", "--stage", "commit"]).fine();
    let count = |line: &str| line.rsplit_once(' ').unwrap().1.parse::<f64>().unwrap();
    assert_eq!(json(&[&program])["cycles"], folded.lines().map(count).sum::<f64>());
    assert!(folded.contains(r"commit;f<[u8: 4]>\n;four_phases.c:17;0x"), "{folded}");
    assert!(folded.contains(";next_random;bare.h:"), "{folded}");
}

#[test]
#[ignore = "needs Debian's golang-go"]
fn pprof_opens_the_profile_and_finds_the_same_cycles() {
    let (folder, program) = awkward();
    let file = folder.path().join("profile.pb.gz");
    cyclestack(["profile", &program, "--format", "pprof", "-o", file.to_str().unwrap()]).fine();
    let pprof = |flags: &[&str]| {
        Ran::of(Command::new("go").args(["tool", "pprof"]).args(flags).arg(&file)).fine()
    };
    let profile = json(&[&program, "--by", "function"]);
    for stage in ["dispatch", "commit"] {
        let top = pprof(&["-top", &format!("-sample_index={stage}")]);
        let total = profile["stages"][stage]["cycles"].as_f64().unwrap().round();
        assert!(top.contains(&format!("of {total}cycles total")), "{top}");
        let line = top.lines().find(|line| line.ends_with(SYMBOL)).unwrap();
        let cycles: f64 = line.split("cycles").next().unwrap().trim().parse().unwrap();
        assert!((cycles - profile["places"][0][stage]["cycles"].as_f64().unwrap()).abs() <= 1.0);
    }
    let flushes = pprof(&["-top", "-lines", "-sample_index=dispatch", "-tagfocus=state=flush"]);
    assert!(
        flushes.contains("four_phases.c:38") && !flushes.contains("four_phases.c:17"),
        "{flushes}"
    );
}

#[test]
#[ignore = "needs Debian's librsvg2-bin"]
fn the_figure_is_well_formed() {
    let (folder, program) = awkward();
    let file = folder.path().join("profile.svg");
    run("profile --policy nci --format svg -o", &[file.to_str().unwrap(), &program]).fine();
    assert!(Ran::of(Command::new("rsvg-convert").arg(file)).fine().contains("PNG"));
}

#[test]
fn the_page_stays_small_and_says_what_it_leaves_out() {
    for flags in ["", "--by instruction --policy dip,dt,tip"] {
        let line = format!("profile ir_optimize --instructions 1500k {flags} --format");
        let page = run(&line, &["html"]).fine();
        assert!(page.len() < 3_000_000, "{flags}: {} bytes", page.len());
        let ids: BTreeSet<_> =
            page.split(" id=\"0x").skip(1).map(|it| it.split('"').next()).collect();
        let mut links = page.split(" href=\"#0x").skip(1).map(|it| it.split('"').next());
        assert!(links.all(|link| ids.contains(&link)));

        let rows = run(&line.replace(flags, ""), &["csv"]).rows();
        let cycles = sums(&rows, &["stage", "pc"], "cycles");
        let commit = || cycles.iter().filter(|(key, _)| key[0] == "commit");
        let left_out = || commit().filter(|(key, _)| !ids.contains(&Some(&key[1][2..])));
        let share = left_out().map(|it| it.1).sum::<f64>() / commit().map(|it| it.1).sum::<f64>();
        let said =
            page.split_once("leaves out the cheapest").unwrap().1.split_once(". Each").unwrap().0;
        let counts = format!("{} of {} instructions", left_out().count(), commit().count());
        assert!(said.replace(',', "").contains(&counts), "{counts}: {said}");
        assert!(said.ends_with(&format!("{:.1}% at commit)", 100.0 * share)), "{share}: {said}");
    }
}

/// Gives a file the time of another, and so many seconds more.
pub fn written_after(path: &Path, other: &Path, seconds: f64) {
    let time = other.metadata().unwrap().modified().unwrap() + Duration::from_secs_f64(seconds);
    std::fs::File::open(path).unwrap().set_modified(time).unwrap();
}

#[test]
fn a_source_that_is_newer_than_its_executable_is_named_and_not_shown() {
    let (folder, program) = awkward();
    let shown = |format| run("profile --by line --format", &[format, &program]).fine();
    // A checkout may write the source a moment after the executable.
    for (seconds, newer) in [(0.1, false), (2.0, true)] {
        written_after(&folder.path().join("four_phases.c"), program.as_ref(), seconds);
        for format in ["table", "markdown", "latex", "html", "svg"] {
            let text = shown(format);
            assert_eq!(text.contains("source newer than the executable"), newer, "{format}");
            assert_eq!(text.contains("x = x / i"), !newer, "{format}");
        }
        assert_eq!(shown("json").contains("x = x / i"), !newer);
        assert_eq!(json(&[&program])["newer_sources"][0] == "./four_phases.c", newer);
    }
}
