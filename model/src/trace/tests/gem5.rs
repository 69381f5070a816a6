//! What gem5's records mean, and what real traces do.

use cyclestack_spec::{Causes, Cycle, Flush, FlushKind, Kind, Pc};

use super::*;
use crate::trace::{Replays, Setting};

/// A branch, two wrong-path records of which one dispatches, and the branch's target.
fn mispredicted() -> Vec<Op> {
    vec![
        Op { text: "bne a0, a1, 64", ..op(1, 0x100, [10, 14, 18]) },
        op(2, 0x104, [11, 16, 0]),
        op(3, 0x108, [17, 0, 0]),
        op(4, 0x140, [19, 24, 27]),
    ]
}

#[test]
fn a_record_arrives_the_shortest_front_end_after_its_fetch() {
    let (execution, summary) = read(o3(&mispredicted()));
    let last = execution.lifetimes[3];
    assert_eq!(
        [last.fetched, last.arrived, last.dispatched, last.left],
        [19, 23, 24, 27].map(Cycle)
    );
    assert_eq!((last.issued, last.completed), (Cycle(24), Cycle::NEVER));
    assert_eq!(execution.lifetimes[0].kind, Kind::Branch);
    assert_eq!(execution.machine.records, Causes::NONE);
    assert_eq!(
        summary.to_string(),
        "format:  gem5 O3PipeView (inferred), plain\n\
         core:    width 1 (inferred), tick period 500 (inferred), front-end depth 4 (inferred)\n\
         records: 2 committed (2 instructions), 2 squashed, 0 dropped, 0 unfinished; \
         1 flushes, of which 0 replays\n\
         note:    flushes are inferred with hindsight, so `dip`'s zero bias here holds by construction"
    );
}

#[test]
fn a_flush_is_announced_when_the_last_squashed_record_dispatches() {
    let lifetimes = read(o3(&mispredicted())).0.lifetimes;
    assert_eq!(lifetimes[0].flush, Some(Flush::new(FlushKind::Unknown, Cycle(16))));
    assert_eq!((lifetimes[1].left, lifetimes[2].arrived), (Cycle(16), Cycle::NEVER));
}

#[test]
fn the_next_instruction_arrives_after_the_wrong_path_has_dispatched() {
    let ops = [op(1, 0x100, [1, 3, 9]), op(2, 0x104, [2, 10, 0]), op(3, 0x140, [3, 14, 16])];
    assert_eq!(read(o3(&ops)).0.lifetimes[2].arrived, Cycle(11));
}

#[test]
fn records_that_never_dispatch_were_dropped_by_a_redirect() {
    let mut ops = mispredicted();
    ops.remove(1);
    let branch = read(o3(&ops)).0.lifetimes[0];
    assert_eq!((branch.redirect, branch.flush), (Some(FlushKind::Unknown), None));
}

#[test]
fn a_replay_needs_a_dispatched_record_of_the_same_address_micro_op_and_text() {
    let replays = |change: fn(&mut Op)| {
        let mut ops = mispredicted();
        ops[1].pc = 0x140;
        change(&mut ops[1]);
        read(o3(&ops)).1.counts.replays
    };
    assert_eq!(replays(|_| {}), 1);
    assert_eq!(replays(|op| op.pc = 0x144), 0);
    assert_eq!(replays(|op| op.micro_op = 1), 0);
    assert_eq!(replays(|op| op.text = "sub a0, a0, a1"), 0);
    assert_eq!(replays(|op| op.times[1] = 0), 0);
}

#[test]
fn a_replay_is_caused_by_its_first_attempt_unless_replays_are_off() {
    let mut ops = mispredicted();
    ops[1].pc = 0x140;
    let flushes = |replays| {
        let lifetimes = read_with(o3(&ops), |o| o.replays = replays).0.lifetimes;
        [0, 1].map(|index| lifetimes[index].flush_kind())
    };
    assert_eq!(flushes(Replays::Infer), [None, Some(FlushKind::Replay)]);
    assert_eq!(flushes(Replays::None), [Some(FlushKind::Unknown), None]);
}

#[test]
fn a_trap_commits_and_flushes_unless_it_lies_on_a_wrong_path() {
    for (prev, trap, resumed_at, late, traps) in [
        ("addi a7, zero, 64", "ecall", 0x108, 20, true),
        ("bnez a0, 64", "ecall", 0x108, 20, true),
        ("addi a0, a0, 8", "ld a1, 0(a0)", 0x8000, 20, true),
        ("bnez a0, 8", "ecall", 0x108, 1, false),
        ("bnez a0, 64", "ecall", 0x140, 20, false),
        ("bnez a0, 64", "ld a1, 0(a0)", 0x140, 20, false),
    ] {
        let ops = [
            Op { text: prev, ..op(1, 0x100, [1, 5, 8]) },
            Op { text: trap, ..op(2, 0x104, [2, 6, 0]) },
            op(3, resumed_at, [8 + late, 12 + late, 15 + late]),
        ];
        let lifetimes = read(o3(&ops)).0.lifetimes;
        let flushes = [0, 1].map(|index| lifetimes[index].flush_kind());
        let expected = if traps {
            [None, Some(FlushKind::Exception)]
        } else {
            [Some(FlushKind::Unknown), None]
        };
        assert_eq!((lifetimes[1].committed(), flushes), (traps, expected), "{prev}; {trap}");
    }
}

#[test]
fn a_squashed_record_in_the_cycle_of_a_younger_committed_one_counts_as_undispatched() {
    let ops = [op(1, 0x100, [1, 3, 9]), op(2, 0x104, [2, 6, 0]), op(3, 0x140, [2, 6, 10])];
    let (execution, summary) = read(o3(&ops));
    assert_eq!((execution.machine.width, execution.lifetimes[2].arrived), (2, Cycle(6)));
    assert_warns(&summary, "1 squashed records dispatch in one cycle");
}

#[test]
fn records_outside_the_committed_ones_are_dropped() {
    let mut ops = mispredicted();
    ops.extend([op(0, 0x80, [9, 13, 0]), op(5, 0x144, [19, 24, 0])]);
    let (execution, summary) = read(o3(&ops));
    assert_eq!((execution, summary.counts.dropped), (read(o3(&mispredicted())).0, 2));
}

#[test]
fn the_forms_that_users_bring_give_the_clean_execution() {
    let clean = o3(&mispredicted());
    let exec = "  5000: system.cpu: T0 : 0x100 @main : add a0, a0, a1 : IntAlu :  D=0x01\n";
    let forms = [
        clean.replace("O3PipeView:", "O3PipeView: O3PipeView:"),
        clean.replace("O3PipeView:", "  5000: system.cpu: O3PipeView:"),
        clean.replace("O3PipeView:fetch", &format!("{exec}\nO3PipeView:fetch")),
        clean.replace('\n', "\r\n"),
        clean.replace(":0\n", ":\n").replace("retire:0:", "retire::"),
        clean.replace("fetch:", "fetch:   ").replace("retire:", "retire:   "),
        clean.replace(":store:0", ":store:13777").replace("complete:0", "complete:99001"),
        clean.replace(":store:0", ""),
        clean.replace(
            "O3PipeView:issue",
            "O3PipeView:deps:0:4:2,3\nO3PipeView:fetch2:7\nO3PipeView:issue",
        ),
        format!("\u{feff}{clean}"),
        clean.trim_end().to_owned(),
        o3(&mispredicted().into_iter().rev().collect::<Vec<_>>()),
        o3(&mispredicted()
            .into_iter()
            .map(|op| Op { number: op.number * 90, ..op })
            .collect::<Vec<_>>()),
    ];
    for form in forms {
        assert_eq!(read(&form), read(&clean), "{form}");
    }
}

#[test]
fn a_trace_cut_anywhere_gives_its_whole_records_and_a_warning() {
    let (whole, last) = (o3(&steady(1, 3)), o3(&steady(4, 1)));
    for length in 1..last.find(":store").unwrap() {
        let (execution, summary) = read(whole.clone() + &last[..length]);
        assert_eq!(execution, read(&whole).0);
        assert_warns(&summary, "cut short");
    }
}

#[test]
fn a_window_may_start_inside_a_record() {
    let text = o3(&steady(1, 4));
    let (execution, summary) = read(&text[text.find("rename").unwrap()..]);
    assert_eq!(execution, read(o3(&steady(2, 3))).0);
    assert_warns(&summary, "starts inside a record");
}

#[test]
fn micro_ops_and_instructions_are_counted_apart() {
    let mut ops = steady(1, 5);
    let parts = [(0x10, 0), (0x10, 1), (0x10, 0x8000), (0x10, 0), (0x14, 0x8003)];
    for (op, (pc, micro_op)) in ops.iter_mut().zip(parts) {
        (op.pc, op.micro_op, op.text) = (pc, micro_op, "  POP_R : ld   t1, SS:[rsp]");
    }
    let mut trace = in_memory(o3(&ops), TraceOptions::default());
    let lifetimes = Execution::record(&mut trace).unwrap().lifetimes;
    let continues: Vec<_> = lifetimes.iter().map(|life| life.continues).collect();
    assert_eq!(continues, [false, true, true, false, false]);
    let counts = trace.summary().unwrap().counts;
    assert_eq!((counts.micro_ops, counts.instructions), (5, 3));
    assert_eq!(trace.disassembly(Pc(0x10)), Some("POP_R : ld t1, SS:[rsp]"));
}

#[test]
fn a_record_may_be_tens_of_thousands_of_numbers_late() {
    let mut ops = steady(1, 40_000);
    let expected = read(o3(&ops));
    ops[100..].rotate_left(1);
    assert_eq!(read(o3(&ops)), expected);
    assert_eq!(play(piped(o3(&ops), TraceOptions::default())), Ok(expected));
}

#[test]
fn two_cores_are_refused_however_far_apart_their_numbers_collide() {
    let one = steady(1, 20_000);
    let gapped: Vec<_> = one.iter().map(|&op| Op { number: op.number * 2, ..op }).collect();
    for ops in [&one[..3], &one, &gapped] {
        assert_says(&refusal(o3(ops) + &o3(&ops[1..2])), "is used twice: two cores");
    }
}

#[test]
fn two_cores_whose_numbers_never_collide_are_refused_by_their_times() {
    let other: Vec<_> =
        steady(1, 9).iter().map(|&op| Op { number: op.number + 900, ..op }).collect();
    assert_says(&refusal(o3(&steady(1, 9)) + &o3(&other)), "t:64: out of order");
}

#[test]
fn two_distant_windows_of_one_run_are_refused() {
    let message = refusal(o3(&steady(1, 9)) + &o3(&steady(50_010, 9)));
    assert_says(&message, "t:64: 50000 sequence numbers and 50001 cycles are missing");
}

#[test]
fn a_long_gap_in_the_numbers_alone_gets_only_a_warning() {
    let mut ops = steady(1, 9);
    ops[8].number += 1 << 50;
    let (execution, summary) = read(o3(&ops));
    assert_eq!(execution, read(o3(&steady(1, 9))).0);
    assert_warns(&summary, "sequence numbers are missing before line 57");
}

#[test]
fn a_stage_out_of_order_is_refused_with_its_line() {
    let second = |times| refusal(o3(&[op(1, 0x100, [2, 6, 9]), op(2, 0x104, times)]));
    assert_says(
        &second([2, 5, 9]),
        "t:8: out of order: this instruction dispatches before an older",
    );
    assert_says(&second([2, 6, 8]), "t:8: out of order: this instruction commits before an older");
    assert_says(&second([8, 7, 9]), "dispatches before it is fetched");
    assert_says(&second([2, 11, 10]), "commits before it dispatches");
    assert_says(&second([2, 0, 10]), "t:8: this instruction retires, but has no `dispatch` tick");
}

#[test]
fn damaged_lines_are_refused() {
    let text = o3(&steady(1, 3));
    let damaged = |from, to| refusal(text.replacen(from, to, 1));
    assert_says(&damaged("dispatch:3000", "dispatch:3o00"), "t:11: a number is missing");
    assert_says(&damaged("retire:4000", "retire:18446744073709551615"), "t:7: a number");
    assert_says(&damaged("retire:4000", "other"), "t:1: this record has no `retire` line");
    assert_says(&damaged("fetch:1000", "other"), "t:11: this line follows no `fetch` line");
}

#[test]
fn a_gap_of_a_quadrillion_cycles_costs_nothing() {
    const GAP: u64 = 1_000_000_000_000_000;
    let ops = [op(1, 0x100, [1, 2, 3]), op(2, 0x104, [GAP, GAP + 1, GAP + 2])];
    let (execution, summary) = read(o3(&ops));
    assert_eq!(execution.lifetimes[1].fetched, Cycle(GAP));
    assert_eq!(summary.tick_period, Some(Setting::Inferred(500)));
}

#[test]
fn a_window_whose_ragged_edge_holds_much_of_its_time_gets_a_warning() {
    let window = |length| read(o3(&steady(1, 1)) + &o3(&steady(52, length))).1;
    assert_warns(&window(50), "gaps of 50 sequence numbers span 51% of the time");
    assert_eq!(window(6000).warnings, [""; 0]);
}
