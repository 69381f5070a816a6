//! What Kanata's commands mean, and what real logs do.

use cyclestack_spec::{Cause, Causes, Cycle, FlushKind, Pc, Stacks, Stage, State};

use super::*;
use crate::trace::{Producer, Setting};

/// An instruction that waits two cycles for dispatch, and one behind it.
const TWO: &str = "C= 0; I 0 0 0; L 0 0 1000: lw a0, 0(a1); S 0 0 F; C 1; S 0 0 Rn; I 1 1 0; \
                   L 1 0 1004: nop; S 1 0 F; C 3; S 0 0 Ds; S 1 0 Rn; C 1; S 1 0 Ds; C 2; \
                   R 0 0 0; R 1 1 0";

/// Three instructions, of which the second is squashed.
fn with_squash(stages: &str) -> String {
    let commands: String = (0..3).map(|id| through(id, stages)).collect();
    commands.replace("R 1 1 0", "R 1 1 1")
}

#[test]
fn an_instruction_arrives_a_cycle_after_it_entered_the_stage_before_dispatch() {
    let times = |text: &str| {
        let life = read(log(text)).0.lifetimes[0];
        [life.fetched, life.arrived, life.dispatched, life.left].map(|cycle| cycle.0)
    };
    assert_eq!(times(TWO), [0, 2, 4, 7]);
    assert_eq!(times(&TWO.replace("S 0 0 Ds", "S 0 0 Q; S 0 0 Ds")), [0, 4, 4, 7]);
    assert_eq!(times(&through(0, "Ds")), [0, 0, 0, 1]);
}

#[test]
fn the_quirks_of_real_logs_give_the_clean_execution() {
    let clean = log(TWO);
    let edited = |from, to| log(&TWO.replace(from, to));
    let forms = [
        clean.replace("Kanata\t", "Kanata "),
        clean.replace('\n', "\t\r\n"),
        clean.replace("\t1", "\t  1").replace("\t0\t", "\t00 \t"),
        clean.replace("1004: nop", "1004:\tnop"),
        format!("\u{feff}\n{}", clean.trim_end()),
        edited("C= 0;", ""),
        edited("C= 0", "C= -1; C 1"),
        edited("C= 0", "C= -40"),
        edited("C 3", "C= 4"),
        edited("I 1 1 0", "I 1 0 0"),
        edited("S 0 0 Rn", "E 0 0 F; S 0 0 Rn; W 0 0 0"),
        edited("C 3", "C 1; E 0 0 Rn; S 0 0 Rn; C 1; S 0 0 Rn; C 1"),
        edited("C 2", "C 1; S 0 0 X; S 0 0 Ds; C 1"),
        edited("C 3", "C 1; S 0 1 Ds; S 0 stall stl; C 2"),
        edited("L 0 0 1000: lw", "L 0 1 beef; L 0 0 10; L 0 0 00: lw"),
        log(&(TWO.replace("L 0 0 1000: lw a0, 0(a1);", "") + "; C 9; L 0 0 1000: lw a0, 0(a1)")),
        edited("1000:", "0x00001000"),
        edited("1000:", "PC 1000:"),
        edited("1000:", "[  250] PC=0x1000"),
    ];
    for form in forms {
        assert_eq!(read(&form), read(&clean), "{form}");
    }
}

#[test]
fn the_order_is_that_of_the_i_lines_whatever_the_ids() {
    let (execution, _) = read(log(&[7, 3, 7].map(|id| through(id, "F Ds")).concat()));
    let addresses: Vec<_> = execution.lifetimes.iter().map(|life| life.pc.0).collect();
    assert_eq!(addresses, [0x11c, 0x10c, 0x11c]);
}

#[test]
fn producers_are_recognised_by_their_stages() {
    let cases = [
        ("Np F Pd Dc Rn Ds Sc Is X Cm", Some(Producer::Rsd), 5),
        ("F Q D Rn Ds IX Cm", Some(Producer::Coreblocks), 4),
        ("F Rn D Sc I X Wb Cm", Some(Producer::Onikiri), 2),
        ("IF DA EX WB CT", Some(Producer::Simplescalar), 1),
        ("F D E W", Some(Producer::InOrder), 2),
        ("Fe De Ds Ex", None, 2),
    ];
    for (stages, producer, dispatched) in cases {
        let (execution, summary) = read(log(&through(0, stages)));
        assert_eq!(summary.producer, producer.map(Setting::Inferred), "{stages}");
        assert_eq!(execution.lifetimes[0].dispatched, Cycle(dispatched), "{stages}");
    }
}

#[test]
fn an_ambiguous_dispatch_stage_is_asked_for() {
    for stages in ["F D X M W", "F D Rn Is X", "F Rn D Dp X", "F D E M W", "F Ds Dp"] {
        let message = refusal(log(&through(0, stages)));
        assert_says(&message, &stages.replace(' ', ", "));
        assert_says(&message, "--dispatch-stage");
    }
    let text = log(&through(0, "F D X M W"));
    let (execution, summary) = read_with(&text, |o| o.dispatch_stage = Some("X".into()));
    assert_eq!(execution.lifetimes[0].dispatched, Cycle(2));
    assert_eq!(summary.dispatch_stage, Some(Setting::Given("X".into())));
    let (execution, _) = read_with(&text, |o| o.producer = Some(Producer::Onikiri));
    assert_eq!(execution.lifetimes[0].dispatched, Cycle(1));
    let message = refusal_with(&text, |o| o.dispatch_stage = Some("Ds".into()));
    assert_says(&message, "no stage `Ds`: the lane-0 stages are F, D, X, M, W");
}

#[test]
fn instructions_under_way_do_not_make_decode_look_like_onikiris_dispatch() {
    let start = "I 7 0 0; S 7 0 F; I 8 0 0; S 8 0 Rn; I 9 0 0; S 9 0 D;".to_owned();
    let message = refusal(log(&(start + &through(0, "F D Rn X"))));
    assert_says(&message, "ambiguous: the lane-0 stages are F, D, Rn, X");
}

#[test]
fn with_a_commit_stage_only_what_reaches_it_commits() {
    let commands = through(0, "IF DA EX CT") + &through(1, "IF DA EX") + &through(2, "IF DA EX CT");
    let (execution, summary) = read(log(&commands));
    assert_eq!((execution.lifetimes[0].left, summary.counts.squashed), (Cycle(3), 1));
    assert_eq!(execution.lifetimes[0].issued, Cycle(2));
    let (execution, summary) = read_with(log(&commands), |o| o.commit_stage = Some("EX".into()));
    assert_eq!((execution.lifetimes[0].left, summary.counts.squashed), (Cycle(2), 0));
}

#[test]
fn only_a_squashed_instruction_may_lack_its_address() {
    let unlabelled = with_squash("F Ds").replace("L 1 0 104: nop;", "");
    assert_eq!(read(log(&unlabelled)).1.counts.flushes, 1);
    for label in ["", "L 0 0 add a0, a0, a1;", "L 0 0 addi a0;"] {
        let message = refusal(log(&unlabelled.replace("L 0 0 100: nop;", label)));
        assert_says(&message, "t:2: instruction 0 retires, but has no type-0 label");
    }
}

#[test]
fn an_instruction_without_r_is_counted_and_dropped() {
    let commands = with_squash("F Ds").replace("R 1 1 1;", "") + "I 3 3 0; S 3 0 F";
    let (execution, summary) = read(log(&commands));
    assert_eq!((execution.lifetimes.len(), summary.counts.unfinished), (2, 2));
    assert_warns(&summary, "1 instructions have no `R` though younger ones retire");
}

#[test]
fn a_log_cut_anywhere_keeps_what_has_retired() {
    let whole = log(&through(0, "F Ds"));
    let longer = log(&(through(0, "F Ds") + &through(1, "F Ds")));
    for length in whole.len()..longer.trim_end().len() {
        assert_eq!(read(&longer[..length]).0, read(&whole).0);
    }
    assert_warns(&read(whole + "S\t1").1, "cut short");
}

#[test]
fn a_window_from_the_middle_of_a_run_skips_what_was_under_way() {
    let start = "S 90 0 X; I 91 0 0; L 91 0 80: nop; S 91 0 X; R 90 0 0; R 91 0 0;";
    let (execution, summary) = read(log(&TWO.replace("C= 0;", start)));
    assert_eq!((execution, summary.counts.dropped), (read(log(TWO)).0, 1));
    assert_warns(&summary, "2 commands name an id that is not in flight");
}

#[test]
fn rsd_names_its_events_in_labels() {
    let labels = "L 0 1 i-cache-miss\\n; L 0 2 op:0b010\\nBr-pred-miss-ex; R 0 0 0";
    let commands =
        with_squash("Np F Ds").replace("R 0 0 0", labels) + "L 2 1 D$-miss. MSHR alloc: 0";
    let Execution { machine, lifetimes } = read(log(&commands)).0;
    assert_eq!(machine.records.to_string(), "icache-miss+mispredict+dcache-miss");
    assert_eq!(lifetimes[0].events, Causes::of(&[Cause::IcacheMiss, Cause::Mispredict]));
    assert_eq!(lifetimes[0].flush_kind(), Some(FlushKind::Mispredict));
    assert_eq!(lifetimes[2].events, Cause::DcacheMiss.into());
}

#[test]
fn a_file_gives_the_users_own_labels() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("labels.toml");
    let text = log(&with_squash("F Ds").replace("R 0 0 0", "L 0 1 took a trap; R 0 0 0"));
    let open = |labels: &str| {
        std::fs::write(&path, labels).unwrap();
        Trace::from_bytes(
            "t",
            text.clone().into_bytes().into(),
            options(|o| o.labels = Some(path.clone())),
        )
    };
    let trace =
        open("\u{feff}# Ours\r\ntrap = \"Exception\"\r\n\"L2 miss\" = \"llc-miss\"\r\n").unwrap();
    let Execution { machine, lifetimes } = play(trace).unwrap().0;
    assert_eq!(machine.records.to_string(), "exception+llc-miss");
    assert_eq!(lifetimes[0].flush_kind(), Some(FlushKind::Exception));
    let error = |labels| open(labels).err().unwrap().to_string();
    assert_says(&error("\ntrap = \"rob\""), "labels.toml:2: \"rob\" is no event; the events are");
    assert_says(&error("\n\nL2 miss = 3"), "labels.toml:3: ");
    let long = "#".repeat(70_000);
    assert_says(&error(&long), "at most 64 KiB");
}

#[test]
fn several_threads_need_a_choice() {
    let text = log(&(through(0, "F Ds") + &through(1, "F Rn Ds").replace("I 1 1 0", "I 1 1 5")));
    assert_says(&refusal(&text), "several threads, among them 0 and 5; choose one with --thread");
    let (execution, summary) = read_with(&text, |o| o.thread = Some(5));
    assert_eq!((execution.lifetimes[0].pc, summary.counts.micro_ops), (Pc(0x104), 1));
    assert_says(&refusal_with(&text, |o| o.thread = Some(2)), "no instruction of --thread 2");
}

#[test]
fn joined_or_disordered_logs_are_refused() {
    let edited = |from, to| refusal(log(&TWO.replace(from, to)));
    assert_says(&refusal(log(TWO) + &log(TWO)), "t:19: a second `Kanata` header");
    assert_says(&refusal(log(&format!("{TWO}; {TWO}"))), "time runs backwards, from cycle 7 to 0");
    assert_says(&edited("I 1 1 0", "I 0 1 0"), "t:8: id 0 is still in use from line 3");
    assert_says(&edited("S 0 0 Ds; S 1 0 Rn", "S 1 0 Ds; C 1; S 0 0 Ds"), "t:8: out of order");
    assert_says(&edited("R 0 0 0", "R 0 0 0; R 0 0 1"), "both retired and flushed");
    assert_says(&edited("C 3", "C 9223372036854775807"), "beyond the limit");
    assert_says(
        &refusal(log(TWO).replace("C\t3", "C 3")),
        "t:11: `C 3` lacks a tab-separated field",
    );
}

#[test]
fn a_long_log_streams_past_an_instruction_that_never_ends() {
    let commands: String = (0..70_000).map(|id| through(id, "Ds")).collect();
    let (_, summary) = read(log(&commands.replace("R 5 5 0;", "")));
    assert_eq!((summary.counts.micro_ops, summary.counts.unfinished), (69_999, 1));
}

#[test]
fn the_manuals_logs_give_the_stacks_that_it_describes() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/traces.md"));
    let manual = manual.unwrap();
    let (branch, load) = (0x8000_0000, 0x8000_0040);
    let expected = [
        (branch, State::Base, 1.0),
        (branch, State::Flush, 2.0),
        (load, State::Base, 1.0),
        (load, State::Stall, 2.0),
    ];
    let logs = manual.split("```kanata").skip(1).map(|rest| rest.split("```").next().unwrap());
    assert_eq!(logs.clone().count(), 2);
    for log in logs {
        let stacks = Stacks::of(&mut in_memory(log, TraceOptions::default())).unwrap();
        let cycles = stacks.at(Stage::Dispatch).cycles();
        let cycles: Vec<_> = cycles.map(|(key, cycles)| (key.pc.0, key.state, cycles)).collect();
        assert_eq!(cycles, expected);
    }
}

#[test]
fn an_address_may_have_its_digits_grouped() {
    let text = log(&through(0, "F Ds").replace("100: nop", "0x8000_0010: nop"));
    assert_eq!(read(text).0.lifetimes[0].pc, Pc(0x8000_0010));
}

#[test]
fn labels_that_start_with_a_time_in_place_of_the_address_get_a_warning() {
    let timed = |id| through(id, "F Ds").replace(&format!("L {id} 0 "), &format!("L {id} 0 {id} "));
    let (_, summary) = read(log(&(0..2000).map(timed).collect::<String>()));
    assert_warns(&summary, "check that each type-0 label starts with the address");
    let (_, summary) = read(log(&(0..2000).map(|id| through(id, "F Ds")).collect::<String>()));
    assert_eq!(summary.warnings, [""; 0]);
}
