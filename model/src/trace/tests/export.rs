//! An exported log reads back as the execution that it was written from.

use std::collections::{HashMap, HashSet};

use cyclestack_spec::{Cycle, Kind, Lifetime, Machine, Pc, Sink, Source, Stacks, generators};
use proptest::prelude::*;

use super::*;
use crate::trace::{KanataWriter, Producer, Replays, Setting};

fn one_load() -> Execution {
    let mut load = Lifetime::committing(Pc(0x1000), Cycle(5), Cycle(7), Cycle(12));
    (load.fetched, load.issued, load.completed) = (Cycle(3), Cycle(8), Cycle(11));
    (load.kind, load.holder, load.feeder) = (Kind::Load, Some(Pc(0xff0)), Some(Pc(0xffc)));
    load.refuse(cyclestack_spec::Cause::LoadQueue, Cycle(7));
    Execution { machine: Machine::of_width(2), lifetimes: vec![load] }
}

/// Konata wants four fields in a command about an instruction, between its `I` and its `R`.
fn konata_opens(log: &str) -> bool {
    let mut in_flight = HashSet::new();
    log.starts_with("Kanata\t0004\nC=\t")
        && log.lines().skip(2).all(|line| match line.split('\t').collect::<Vec<_>>()[..] {
            ["C", cycles] => cycles.parse::<u64>().is_ok(),
            ["I", id, _, "0"] => in_flight.insert(id),
            ["L", id, "0" | "1", _] | ["S", id, "0", _] => in_flight.contains(id),
            ["R", id, _, "0" | "1"] => in_flight.remove(id),
            _ => false,
        })
        && in_flight.is_empty()
}

#[test]
fn every_execution_reads_back_as_itself() {
    let property = |mut execution: Execution| {
        let log = export(&mut execution, |_| None);
        prop_assert!(konata_opens(&log), "{log}");
        let mut trace = in_memory(&log, TraceOptions::default());
        prop_assert_eq!(Stacks::of(&mut trace).unwrap(), Stacks::of(&mut execution).unwrap());
        prop_assert_eq!(Execution::record(&mut trace).unwrap(), execution);
        prop_assert_eq!(&trace.summary().unwrap().warnings, &[] as &[String]);
        Ok(())
    };
    generators::runner(1, 500).run(&generators::executions(), property).unwrap();
}

#[test]
fn a_real_trace_reads_back_with_its_disassembly() {
    let mut trace = Trace::open(LATE_STORE, TraceOptions::default()).unwrap();
    let execution = Execution::record(&mut trace).unwrap();
    let listing = |trace: &Trace| -> HashMap<_, _> {
        trace.disassemblies().map(|(pc, text)| (pc, text.to_owned())).collect()
    };
    let texts = listing(&trace);
    assert_eq!(texts[&Pc(0x102ba)], "auipc gp, 2");
    let mut copy = piped(export(&mut trace, |pc| texts.get(&pc).cloned()), TraceOptions::default());
    assert_eq!(Execution::record(&mut copy).unwrap(), execution);
    assert_eq!(listing(&copy), texts);
    assert_eq!(copy.summary().unwrap().counts, trace.summary().unwrap().counts);
}

#[test]
fn a_log_shows_stages_and_states_the_rest_in_labels() {
    let text = export(&mut one_load(), |_| Some("ld\ta0,\n0(a1)".into()));
    let expected = log("C= 3; I 0 0 0; L 0 0 00001000: ld a0, 0(a1); \
        L 0 1 cyclestack-machine: version=1 width=2 commit-width=1048576 window=1048576 \
            address-bits=64 records=\\n; \
        L 0 1 cyclestack: kind=load arrived=5 refused=load-queue@7 holder=0xff0 issued=8 \
            feeder=0xffc completed=11\\n; \
        S 0 0 F; C 2; S 0 0 Wt; C 2; S 0 0 Ds; C 1; S 0 0 X; C 3; S 0 0 Cm; C 1; R 0 0 0");
    assert_eq!(text, expected);
    let (execution, summary) = read(text);
    assert_eq!(execution, one_load());
    assert_eq!(summary.producer, Some(Setting::Inferred(Producer::Cyclestack)));
}

#[test]
fn an_export_that_is_damaged_or_second_guessed_is_refused() {
    let text = export(&mut one_load(), |_| None);
    let edited = |from, to| refusal(text.replace(from, to));
    assert_says(&edited("version=1", "version=2"), "`version=2` is not part of version 1");
    assert_says(&edited("kind=load", "colour=red"), "t:6: `colour=red`");
    assert_says(&edited("arrived=5", "arrived=9"), "t:3: the instruction at 0x1000");
    assert_says(&edited("cyclestack: ", ""), "t:3: instruction 0 lacks the `cyclestack:` label");
    assert_says(&refusal_with(&text, |o| o.replays = Replays::None), "leave out --replays");
}

#[test]
fn a_writer_cannot_start_again_and_reports_a_full_disk() {
    let mut disk = [0; 16];
    let mut writer = KanataWriter::new(&mut disk[..], |_| None);
    one_load().play(&mut writer).unwrap();
    assert!(writer.start(&Machine::of_width(1)).is_err());
    assert!(writer.finish().is_err());
}
