//! Traces as real producers write them: the files of `golden/cases`, and variations of each kind.

use cyclestack_spec::{Caveat, FlushKind, Kind, Pc, Stacks, Stage, State};

use super::*;
use crate::Program;
use crate::trace::Setting;

fn case(name: &str) -> String {
    std::fs::read_to_string(format!("{GOLDEN}/cases/{name}")).unwrap()
}

/// The cycles of each address in one state.
fn cycles(execution: &Execution, stage: Stage, state: State) -> Vec<(u64, f64)> {
    let stacks = Stacks::of(&mut execution.clone()).unwrap();
    let found = stacks.at(stage).cycles().filter(|(key, _)| key.state == state);
    found.map(|(key, cycles)| (key.pc.0, cycles)).collect()
}

fn each(execution: &Execution, field: fn(&cyclestack_spec::Lifetime) -> u64) -> Vec<u64> {
    execution.lifetimes.iter().map(field).collect()
}

fn played(text: impl AsRef<[u8]>) -> Trace {
    let mut trace = in_memory(text, TraceOptions::default());
    Execution::record(&mut trace).unwrap();
    trace
}

#[test]
fn the_pieces_of_a_label_are_kept_apart() {
    let (execution, _) = read(case("label_pieces_refused.kanata"));
    let base = cycles(&execution, Stage::Commit, State::Base);
    assert_eq!(base, [(0x100, 1.0), (0x104, 1.0), (0x108, 1.0)]);
    let trace = played(case("label_pieces_text.kanata"));
    assert_eq!(trace.disassembly(Pc(0x100)), Some("addi a0, a0, 1 2nd slot"));
    for piece in ["decoded", "2nd slot", "D: ready", "add a0, a1"] {
        let pieces = format!("100; L 0 0 {piece}");
        let trace = played(log(&through(0, "F Ds").replace("100: nop", &pieces)));
        assert_eq!(trace.disassembly(Pc(0x100)), Some(piece));
    }
}

#[test]
fn remarks_that_only_the_last_attempt_gets_do_not_hide_a_replay() {
    let text = case("hindsight_b.kanata").replace("R\t2", "L\t2\t0\twritten back\nR\t2");
    assert_eq!(read(text).1.counts.replays, 1);
}

/// A hundred loads, two cycles apart, each of which spends two cycles in `Rn`.
fn two_cycle_rename() -> String {
    let mut lines = Vec::new();
    for id in 0..100 {
        let stages = [(0, "F"), (3, "Rn"), (5, "D"), (8, "I"), (9, "X"), (11, "Cm")];
        let pc = 0x1000 + 4 * (id % 4);
        lines.push((2 * id, format!("I\t{id}\t{id}\t0\nL\t{id}\t0\t{pc:x} r1 = ldq(r1)\n")));
        lines.extend(stages.map(|(at, stage)| (2 * id + at, format!("S\t{id}\t0\t{stage}\n"))));
        lines.push((2 * id + 13, format!("R\t{id}\t{id}\t0\n")));
    }
    let at = |now| lines.iter().filter(move |(cycle, _)| *cycle == now).map(|(_, line)| &**line);
    let cycles = Vec::from_iter((0..212).map(|now| at(now).collect::<String>()));
    "Kanata\t0004\nC=\t0\n".to_owned() + &cycles.join("C\t1\n")
}

#[test]
fn the_stage_before_dispatch_may_take_several_cycles() {
    let (execution, summary) = read(two_cycle_rename());
    assert_eq!(cycles(&execution, Stage::Dispatch, State::Stall), []);
    let total =
        |state| cycles(&execution, Stage::Dispatch, state).iter().map(|it| it.1).sum::<f64>();
    assert_eq!(total(State::Starved) + 1.0, total(State::Base));
    assert_eq!((summary.frontend_depth, summary.warnings), (Some(Setting::Inferred(2)), vec![]));
}

/// Instructions that each spend so many cycles in the stage before dispatch.
fn waiting(times: &[(&str, u64)]) -> String {
    let one = |(id, (stage, time)): (u64, &(&str, u64))| {
        through(id, "Ds").replace("S ", &format!("S {id} 0 {stage}; C {time}; S "))
    };
    log(&(0..).zip(times).map(one).collect::<String>())
}

#[test]
fn each_stage_before_dispatch_has_its_own_least_time() {
    let (execution, _) = read(waiting(&[("Rn", 5), ("Rn", 3), ("Q", 1), ("Q", 2)]));
    assert_eq!(each(&execution, |life| life.dispatched - life.arrived), [2, 0, 0, 1]);
}

#[test]
fn a_log_in_which_every_instruction_waits_asks_for_the_depth() {
    let text = waiting(&[("Rn", 20), ("Rn", 20), ("Rn", 21)]);
    assert_caveat(&read(&text).1, Caveat::Depth, "--frontend-depth");
    let (execution, summary) = read_with(&text, |o| o.frontend_depth = Some(1));
    assert_eq!(each(&execution, |life| life.dispatched - life.arrived), [19, 19, 20]);
    assert_eq!(summary.warnings, [""; 0]);
}

#[test]
fn an_instruction_may_retire_without_a_dispatch() {
    let (execution, summary) = read(case("nop_skips_dispatch.kanata"));
    assert_eq!(each(&execution, |life| life.dispatched.0), [5, 6, 7]);
    assert_eq!(each(&execution, |life| life.left.0), [13, 14, 15]);
    assert_eq!((execution.machine.width, summary.caveats().count()), (1, 0));
    assert_warns(&summary, "1 of 3 instructions retire without starting stage `D`");
}

#[test]
fn one_that_skips_dispatch_does_not_widen_the_core() {
    let begin = |id| format!("I {id} 0 0; L {id} 0 10{id}: nop; S {id} 0 F;");
    let commands = (0..3).map(begin).collect::<String>()
        + "C 1; S 0 0 Ds; R 1 0 0; C 1; S 2 0 Ds; C 5; R 0 0 0; R 2 0 0";
    let (execution, summary) = read(log(&commands));
    assert_eq!(each(&execution, |life| life.dispatched.0), [1, 2, 3]);
    assert_eq!((execution.machine.width, summary.caveats().count()), (1, 0));
}

#[test]
fn a_stage_that_most_instructions_skip_is_not_dispatch() {
    let rest: String = (1..40).map(|id| through(id, "F X")).collect();
    assert_says(&refusal(log(&(through(0, "F Ds X") + &rest))), "check --dispatch-stage");
}

#[test]
fn a_micro_op_without_a_label_belongs_to_its_parent() {
    let text = case("unlabelled_micro_op.kanata");
    for text in [text.replace("I\t2\t2\t0\n", "I\t2\t2\t0\nS\t2\t0\tIF\n"), text] {
        let (execution, summary) = read(text);
        assert_eq!(each(&execution, |life| life.left.0), [4, 9, 9, 10]);
        assert_eq!(cycles(&execution, Stage::Commit, State::Stall), [(0x104, 4.0)]);
        assert_eq!((summary.counts.instructions, summary.caveats().count()), (3, 0));
    }
}

#[test]
fn a_micro_op_that_is_numbered_late_follows_its_parent() {
    let text = case("micro_op_numbered_late.kanata");
    let label = "L\t2\t0\t100: ld r3, 0(r1)\n";
    let forms = [
        text.replace(label, ""),
        text.replace(label, "L\t2\t0\t[internal ld/st]\n"),
        text.replace(label, "") + label,
        text.replace("S\t1\t0\tDA\n", "").replace("I\t2", "S\t1\t0\tDA\nI\t2"),
        text,
    ];
    for form in forms {
        let (execution, summary) = read(&form);
        assert_eq!(cycles(&execution, Stage::Commit, State::Base), [(0x100, 1.0), (0x104, 1.0)]);
        assert_eq!(cycles(&execution, Stage::Commit, State::Stall), [(0x104, 1.0)], "{form}");
        assert_eq!((summary.counts.instructions, summary.caveats().count()), (2, 0));
    }
}

#[test]
fn late_micro_ops_find_their_parents_throughout_a_long_log() {
    let pair = |n: u64| {
        let [load, add, part] = [3 * n, 3 * n + 1, 3 * n + 2];
        format!(
            "I {load} 0 0; L {load} 0 100: ld; S {load} 0 IF; I {add} 0 0; L {add} 0 104: add; \
             S {add} 0 IF; C 1; S {load} 0 DA; I {part} 0 0; S {part} 0 DA; S {add} 0 DA; C 1;"
        ) + &[load, part, add].map(|id| format!("S {id} 0 CT; R {id} 0 0;")).concat()
    };
    let (execution, _) = read(log(&(0..3000).map(pair).collect::<String>()));
    assert_eq!(each(&execution, |life| life.pc.0), [0x100, 0x100, 0x104].repeat(3000));
}

#[test]
fn ds_may_be_a_queue_before_the_window() {
    let text = case("ds_is_a_queue.kanata");
    let (execution, summary) = read(&text);
    assert_eq!(each(&execution, |life| life.dispatched.0), [3, 22, 23]);
    assert_eq!(cycles(&execution, Stage::Dispatch, State::Stall), [(0x104, 18.0)]);
    assert_warns(&summary, "give --dispatch-stage Ds");

    let unknown = text.replace("Sc", "Rob");
    let advice = "--dispatch-stage Ds or --dispatch-stage Rob";
    assert_caveat(&read(&unknown).1, Caveat::Ambiguous, advice);
    let (_, summary) = read_with(&unknown, |o| o.dispatch_stage = Some("Ds".into()));
    assert_eq!(summary.warnings, [""; 0]);
    // Where nothing waits in `Ds`, the choice changes nothing.
    let steady: String = (0..9).map(|id| through(id, "F Ds Rob X")).collect();
    assert_eq!(read(log(&steady.replace("C 1", "C 2"))).1.warnings, [""; 0]);
}

#[test]
fn retirement_out_of_order_is_taken_for_writeback() {
    let (execution, summary) = read(case("retire_at_writeback.kanata"));
    assert_eq!(each(&execution, |life| life.left.0), [12, 12, 13]);
    assert_caveat(&summary, Caveat::Ambiguous, "assumed to commit as soon as all older ones have");
}

#[test]
fn a_long_time_after_the_last_commit_is_a_hang() {
    let text = case("hang_at_end.kanata");
    assert_caveat(&read(&text).1, Caveat::Hang, "4994 cycles follow the last commit");
    assert_caveat(&read(text.replace("4994", "300")).1, Caveat::Hang, "300 cycles");
    assert_eq!(read(text.replace("4994", "30")).1.warnings, [""; 0]);
    // A core that fetches and squashes for ever.
    let mut ops = steady(1, 3000);
    ops[200..].iter_mut().for_each(|op| op.times[2] = 0);
    assert_caveat(&read(o3(&ops)).1, Caveat::Hang, "2797 cycles");
}

#[test]
fn a_window_that_cannot_show_the_depth_names_the_flag() {
    let text = case("backed_up_window.o3");
    assert_caveat(&read(&text).1, Caveat::Depth, "--frontend-depth");
    let (execution, summary) = read_with(&text, |o| o.frontend_depth = Some(4));
    assert_eq!(cycles(&execution, Stage::Dispatch, State::Stall), [(0x100, 16.0)]);
    assert_eq!(summary.warnings, [""; 0]);
}

#[test]
fn a_deep_front_end_that_runs_empty_now_and_then_is_believed() {
    let bursts = |n| op(n, 0x100, [0, 12, 15].map(|after| n + n / 5 * 20 + after));
    let (_, summary) = read(o3(&(1..60).map(bursts).collect::<Vec<_>>()));
    assert_eq!((summary.frontend_depth, summary.warnings), (Some(Setting::Inferred(12)), vec![]));
}

#[test]
fn the_flush_after_a_barrier_is_the_barriers() {
    let text = case("barrier.o3");
    let barriers = [
        "isb",
        "dsb sy",
        "msr fpcr, x0",
        "CPUID",
        "MFENCE.mfence",
        "WRMSR : wrval t1",
        "fence_i",
        "fence.i",
        "sfence_vma zero, zero",
        "csrrw zero, satp, a0",
        "DASM(0000100f)",
    ];
    for barrier in barriers {
        let (execution, summary) = read(text.replace("isb", barrier));
        assert_eq!(execution.lifetimes[1].flush_kind(), Some(FlushKind::Serialize), "{barrier}");
        assert_eq!(summary.counts.replays, 0);
    }
    for other in ["str x0, [x1]", "sb a0, 0(a1)", "mrs x0, tpidr_el0"] {
        assert_eq!(read(text.replace("isb", other)).1.counts.replays, 1, "{other}");
    }
}

#[test]
fn a_core_with_dispatch_queues_enters_the_window_at_rename() {
    let text = case("dispatch_queues.o3");
    assert_says(&refusal(&text), "dispatch queues");
    assert_says(&refusal(&text), "--dispatch-stage rename");
    let (execution, summary) = read_with(&text, |o| o.dispatch_stage = Some("rename".into()));
    assert_eq!(each(&execution, |life| life.dispatched.0), [3, 4, 4]);
    assert_eq!(summary.warnings, [""; 0]);
    assert_says(&refusal_with(&text, |o| o.dispatch_stage = Some("Ds".into())), "or `rename`");
}

#[test]
fn booms_raw_output_names_the_script_that_gathers_it() {
    let text = case("interleaved_events.o3");
    for start in text.match_indices('\n').map(|(end, _)| end + 1).take(3).chain([0]) {
        assert_says(&refusal(&text[start..]), "pipeview-helper.py");
    }
}

#[test]
fn micro_ops_are_listed_by_how_long_commit_waited_for_them() {
    let trace = played(case("x86_multiply.o3"));
    let multiply = (Kind::Multiply, "IMUL_R_R_I : mul1s ebx, t1d".into());
    assert_eq!(trace.micro_ops(Pc(0x400))[0], multiply);
    assert_eq!(trace.micro_ops(Pc(0x409))[0].0, Kind::Load);
    assert_eq!(trace.micro_ops(Pc(0x406)), []);
}

#[test]
fn the_summary_says_that_inferred_flushes_use_hindsight() {
    // The logs are equal up to cycle 20, and yet what is announced in cycle 2 differs.
    let [a, b] = ["hindsight_a.kanata", "hindsight_b.kanata"].map(|name| read(case(name)));
    assert_eq!(a.0.lifetimes[0].flush.map(|it| (it.kind, it.at.0)), Some((FlushKind::Unknown, 2)));
    assert_eq!(b.0.lifetimes[1].flush.map(|it| (it.kind, it.at.0)), Some((FlushKind::Replay, 2)));
    for (_, summary) in [a, b] {
        assert_says(
            &summary.to_string(),
            "hindsight, so `dip`'s zero bias here holds by construction",
        );
        assert!(summary.flushes_were_inferred() && summary.caveats().count() == 0);
    }
    let export = std::fs::read(format!("{GOLDEN}/formats/export.v1.kanata")).unwrap();
    assert!(!read(export).1.flushes_were_inferred());
}

#[test]
fn a_trace_with_a_part_missing_is_truncated() {
    let (trace, log) = (o3(&steady(1, 9)), two_cycle_rename());
    let headless = log.replacen("I\t0\t0\t0\n", "", 1);
    let cut = &log[..log.rfind("\nS").unwrap() + 3];
    for text in [&trace[..trace.len() - 30], &trace[30..], cut, &headless] {
        assert_caveat(&read(text).1, Caveat::Truncated, "");
    }
}

#[test]
fn a_period_that_a_flag_states_is_no_caveat() {
    let text = o3_at(400, &steady(1, 60)) + &o3_at(500, &steady(61, 60));
    assert_eq!(read(&text).1.caveats().next().unwrap().0, Caveat::Clock);
    assert_eq!(read_with(&text, |o| o.tick_period = Some(400)).1.caveats().count(), 0);
}

#[test]
fn only_the_executable_that_was_traced_agrees_with_a_trace() {
    let names = ["four_phases", "late_store"];
    let programs = names.map(|name| Program::load(format!("{GOLDEN}/cases/{name}.elf")).unwrap());
    for (own, name) in names.iter().enumerate() {
        let mut trace =
            Trace::open(format!("{GOLDEN}/traces/{name}.o3.zst"), TraceOptions::default()).unwrap();
        let mut execution = Execution::record(&mut trace).unwrap();
        assert_eq!(trace.summary().unwrap().warnings, [""; 0]);
        let ours = played(export(&mut execution, |pc| programs[own].disassemble(pc)));
        let bare = played(export(&mut execution, |_| None));
        for trace in [trace, ours, bare] {
            assert_eq!(trace.contradictions(&programs[own]), [""; 0]);
            assert_says(&trace.contradictions(&programs[1 - own])[0], "the executable has `");
        }
    }
}

#[test]
fn a_micro_op_may_be_logged_just_before_its_parent() {
    let (execution, _) = read(case("micro_op_ahead_of_parent.kanata"));
    assert_eq!(cycles(&execution, Stage::Commit, State::Stall), [(0x304, 20.0)]);
    let (execution, summary) = read(case("micro_ops_after_flush.kanata"));
    assert_eq!((summary.counts.instructions, summary.counts.micro_ops), (3, 5));
    assert_eq!(each(&execution, |life| life.pc.0), [0x200, 0x204, 0x240, 0x240, 0x244, 0x244]);
}

#[test]
fn champsim_is_recognised_on_either_way_through_its_front_end() {
    let (hit, miss) = ("F Dh Sc I X C", "F Dc Ds Sc I X C");
    let mixed = [[miss, miss], [miss, hit], [hit, miss]]
        .map(|[a, b]| log(&(through(0, a) + &through(1, b))));
    for text in mixed.into_iter().chain([case("champsim_stages.kanata")]) {
        let (_, summary) = read(text);
        assert_eq!(summary.producer, Some(Setting::Inferred(crate::trace::Producer::Champsim)));
        assert_eq!((summary.warnings, summary.counts.unfinished), (vec![], 0));
    }
    let in_flight = "I 1 1 0; L 1 0 104: nop; S 1 0 F; C 1; S 1 0 Dh; C 1; S 1 0 Sc; C 1; R 1 1 0";
    let counts = read(log(&(through(0, hit) + in_flight))).1.counts;
    assert_eq!((counts.instructions, counts.unfinished), (1, 1));
}

#[test]
fn a_commit_stage_stands_in_for_missing_r_lines() {
    let with_stage = |text: &str| read_with(text, |o| o.commit_stage = Some("Cm".into())).1.counts;
    assert_eq!(with_stage(&case("no_retire_lines.kanata")).instructions, 2);
    assert_says(&refusal(case("no_retire_lines.kanata")), "give --commit-stage");
    // Every tenth never comes to that stage, and ids are used again.
    let one = |id| {
        through(if id % 10 == 5 { id } else { 0 }, if id % 10 == 5 { "F Ds" } else { "F Ds Cm" })
    };
    let long = log(&(0..10_000).map(one).collect::<String>());
    let long: String = long.split_inclusive('\n').filter(|line| !line.starts_with('R')).collect();
    let counts = with_stage(&long);
    assert_eq!((counts.instructions, counts.squashed, counts.unfinished), (9000, 1000, 0));
}

#[test]
fn a_remark_does_not_hide_the_bits_of_an_instruction() {
    assert_eq!(
        played(case("dasm_with_remark.kanata")).disassembly(Pc(0x104)),
        Some("ld a2, 0(a1)")
    );
}

#[test]
fn the_time_of_a_system_call_is_its_own() {
    let (execution, summary) = read(case("system_call.o3"));
    for stage in Stage::BOTH {
        let flushed = cycles(&execution, stage, State::Flush);
        assert!(matches!(flushed[..], [(0x104, 90.0..)]), "{flushed:?}");
    }
    assert_eq!(summary.counts.instructions, 16);
}

#[test]
fn a_branch_in_microcode_is_known_as_one() {
    let parts = played(case("microcode_branch.o3")).micro_ops(Pc(0x405));
    let branches: Vec<_> = parts.into_iter().filter(|(kind, _)| kind.transfers_control()).collect();
    assert_eq!(branches, [(Kind::Branch, "STOS_E_M : br 0x1".into())]);
}

#[test]
fn what_squashes_its_successors_on_arm_causes_no_replay() {
    for name in ["sev", "sevl", "eretaa", "eretab"] {
        let counts = read(case("sevl.o3").replace("sevl", name)).1.counts;
        assert_eq!((counts.flushes, counts.replays), (1, 0), "{name}");
    }
}

#[test]
fn other_output_of_gem5_is_refused_with_the_flag_to_give() {
    assert_says(&refusal(case("other_debug_flags.txt")), "--debug-flags=O3PipeView");
}

#[test]
fn a_zstd_window_beyond_the_limit_is_refused_with_the_limit() {
    // The header of a frame with a window of 2 GiB, and an empty last block.
    assert_says(&refusal(b"\x28\xb5\x2f\xfd\x00\xa8\x01\x00\x00"), "limit of 128 MiB");
}
