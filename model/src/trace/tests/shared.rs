//! Real traces, against the stacks of an independent implementation of the rule.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use cyclestack_spec::{Stacks, Stage};

use super::*;
use crate::Program;

fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared").join(path)
}

fn form(name: &str) -> Trace {
    Trace::open(shared("traces/forms").join(name), TraceOptions::default()).unwrap()
}

#[track_caller]
fn assert_stacks(mut trace: Trace, name: &str) {
    let stacks = Stacks::of(&mut trace).unwrap();
    assert_eq!(trace.summary().unwrap().warnings, [] as [String; 0], "{name}");
    let mut excess = BTreeMap::<String, f64>::new();
    for stage in Stage::BOTH {
        for (component, cycles) in stacks.at(stage).cycles() {
            let key = format!("{},{},{}", stage.name(), component.pc, component.state.name());
            *excess.entry(key).or_default() += cycles;
        }
    }
    let expected = fs::read_to_string(shared(&format!("expected/{name}.csv"))).unwrap();
    for row in expected.lines().skip(1) {
        let (key, cycles) = row.rsplit_once(',').unwrap();
        *excess.entry(key.to_owned()).or_default() -= cycles.parse::<f64>().unwrap();
    }
    excess.retain(|_, cycles| cycles.abs() > 0.001);
    assert!(excess.is_empty(), "{name}: {excess:?}");
}

#[test]
#[ignore = "needs shared/"]
fn every_real_trace_gives_the_expected_stacks_from_a_file_and_from_a_pipe() {
    let folders =
        ["traces/gem5", "traces/public"].map(|folder| fs::read_dir(shared(folder)).unwrap());
    let paths: Vec<_> = folders.into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    assert!(paths.len() >= 6);
    for path in paths {
        let name = path.file_prefix().unwrap().to_str().unwrap();
        if name.starts_with("words") {
            // The expected stacks give a system call's time to the instruction before it. The reader
            // does so too if it cannot tell what the call is.
            let text = std::io::read_to_string(niffler::from_path(&path).unwrap().0).unwrap();
            let disguised = text.replace("svc ", "call ").replace("syscall", "unknown");
            let [calls, none] = [&text, &disguised].map(|text| read(text).1.counts.instructions);
            assert_eq!(calls - none, if name == "words_x86" { 15 } else { 14 });
            assert_stacks(piped(disguised, TraceOptions::default()), name);
            continue;
        }
        assert_stacks(Trace::open(&path, TraceOptions::default()).unwrap(), name);
        assert_stacks(piped(fs::read(&path).unwrap(), TraceOptions::default()), name);
    }
}

#[test]
#[ignore = "needs shared/"]
fn every_form_of_a_real_trace_is_read_or_refused() {
    for name in ["flag_prefix.zst", "mixed_with_exec.out", "crlf.zst", "empty_ticks.zst"] {
        assert_stacks(form(name), "late_store");
    }
    assert_warns(&play(form("cut_mid_line.zst")).unwrap().1, "cut short");
    assert_says(&play(form("two_cores.zst")).unwrap_err(), "two cores");
    assert_says(&play(form("rendered_chart.out")).unwrap_err(), "o3-pipeview.py");
}

#[test]
#[ignore = "needs shared/"]
fn no_window_of_a_real_trace_gets_a_wrong_depth_in_silence() {
    let mut wrong = 0;
    for entry in fs::read_dir(shared("traces/gem5")).unwrap() {
        let text =
            std::io::read_to_string(niffler::from_path(entry.unwrap().path()).unwrap().0).unwrap();
        let starts: Vec<_> = text.match_indices("O3PipeView:fetch").map(|(at, _)| at).collect();
        for window in starts.windows(2001).step_by(1000) {
            let (_, summary) = read(&text[window[0]..window[2000]]);
            let doubted = summary.caveats().any(|(caveat, _)| caveat == Caveat::Depth);
            assert_eq!(doubted, *summary.frontend_depth.unwrap().value() != 4, "{summary}");
            assert!(summary.caveats().all(|(caveat, _)| caveat != Caveat::Hang), "{summary}");
            wrong += u32::from(doubted);
        }
    }
    assert!(wrong >= 10);
}

#[test]
#[ignore = "needs shared/"]
fn a_real_trace_contradicts_every_executable_but_its_own() {
    let names = ["four_phases", "late_store", "real/lua", "real/zlib"];
    let programs =
        names.map(|name| Program::load(shared(&format!("programs/{name}.elf"))).unwrap());
    for (own, name) in names.iter().enumerate() {
        let path = shared(&format!("traces/gem5/{}.o3.zst", name.trim_start_matches("real/")));
        let mut trace = Trace::open(path, TraceOptions::default()).unwrap();
        let mut execution = Execution::record(&mut trace).unwrap();
        let mut bare = in_memory(export(&mut execution, |_| None), TraceOptions::default());
        Execution::record(&mut bare).unwrap();
        // The two small programs and the two large ones each share their addresses.
        for trace in [trace, bare] {
            assert_eq!(trace.contradictions(&programs[own]), [""; 0], "{name}");
            assert_ne!(trace.contradictions(&programs[own ^ 1]), [""; 0], "{name}");
        }
    }
}
