//! The mechanisms of fetch and prediction that `boom` takes from BOOM, each turned on alone.

use super::boom::{behind_a_division, groups};
use super::front_end::{skip_if, toss};
use super::*;
use crate::assembler::{Csr, Op};

#[test]
fn fetch_takes_two_banks_a_cycle_within_one_line() {
    // The first addition is at byte 8, in a group of 16 bytes that starts with the program.
    let fetches = |overrides| groups(&behind_a_division(overrides, 22), |life| life.fetched);
    assert_eq!(fetches("fetch.bytes = 16"), [2, 4, 4, 4, 4, 4]);
    assert_eq!(fetches("fetch.bytes = 32"), [6, 8, 8]);
    // This one is cut short at byte 12, so that the next starts in the middle of a bank.
    assert_eq!(fetches("fetch = { bytes = 16, width = 3 }"), [1, 3, 3, 3, 3, 1, 3, 3, 2]);
}

#[test]
fn the_fetch_target_queue_holds_a_group_until_it_commits() {
    let adds = behind_a_division("fetch = { bytes = 16, target_queue = 3 }", 20);
    assert_eq!(adds.iter().filter(|add| add.fetched < adds[0].left).count(), 3 * 4 - 2);
    assert_eq!(adds[10].fetched, adds[1].left);
}

#[test]
fn a_taken_jump_that_the_micro_btb_lacks_costs_a_cycle() {
    let hop = |asm: &mut Assembler| {
        let after = asm.label();
        asm.jal(X::ZERO, after);
        asm.op(Op::Add, C, C, C);
        asm.bind(after);
    };
    let cycles = |entries: u32| {
        loop_cycles(&plain(&format!("predictor.micro_btb_entries = {entries}")), 7, hop)
    };
    assert_eq!([cycles(0), cycles(8), cycles(7)], [8.0, 8.0, 16.0]);
}

/// The mispredictions in 40 runs of an inner loop of so many trips.
fn exits_missed(overrides: &str, trips: i64) -> u64 {
    let code = program(|asm| {
        repeat(asm, 40, |asm| {
            asm.li(B, trips);
            let top = asm.here();
            asm.imm(Imm::Add, B, B, -1);
            asm.branch(If::Ne, B, X::ZERO, top);
        });
    });
    Simulated::of(&plain(overrides), &code).summary.mispredictions
}

#[test]
fn the_loop_predictor_learns_a_count_of_ten_bits_in_a_few_runs() {
    assert!(exits_missed("predictor.loop_entries = 128", 300) < 16);
    assert!(exits_missed("", 300) >= 40);
}

#[test]
fn tage_learns_an_exit_only_with_a_history_and_a_column_that_hold_the_loop() {
    let missed = |predictor: &str| exits_missed(&format!("[predictor]\n{predictor}"), 40);
    assert!(missed("") < 20);
    assert!(missed("max_history = 32") >= 40);
    // With two rows, the history that comes before the exit shares an entry with half of the others.
    let tiny = "tage_entries = 64\ntage_divisors = [1]\ntage_tag_bits = [1]\ntage_columns = 32";
    assert!(missed(tiny) >= 40);
}

#[test]
fn a_full_fetch_buffer_cuts_a_group_short_or_makes_it_wait_whole() {
    let fetches = |whole: bool| {
        let core =
            format!("width = 1\nfetch = {{ width = 4, buffer = 8, whole_groups = {whole} }}");
        let code = program(|asm| repeat(asm, 200, |asm| (0..2).for_each(|_| asm.li(A, 0))));
        let committed: Vec<_> = Simulated::of(&plain(&core), &code).committed().copied().collect();
        groups(&committed[402..422], |life| life.fetched)
    };
    assert_eq!([fetches(false), fetches(true)], [vec![1; 20], vec![4; 5]]);
}

#[test]
fn a_group_with_a_short_forward_branch_waits_for_the_line_after_it() {
    // The branch is not taken, and ends its line. The next line misses.
    let code = program(|asm| {
        (1..15).for_each(|_| asm.op(Op::Add, C, A, A));
        skip_if(asm, If::Ne, |asm| asm.op(Op::Add, C, A, A));
    });
    let pair = |holds: bool| {
        let run = Simulated::of(&plain(&format!("fetch.holds_short_branches = {holds}")), &code);
        (run.lifetimes[15], run.lifetimes[16])
    };
    let ((free, _), (held, next)) = (pair(false), pair(true));
    assert_eq!([free.arrived, held.arrived], [free.fetched + 6, Cycle(next.arrived.0 - 1)]);
}

#[test]
fn a_history_by_bank_holds_more_branches() {
    // A trip has five branches, in two banks at most, and the history must hold twelve trips.
    let code = program(|asm| {
        repeat(asm, 1000, |asm| {
            asm.li(B, 12);
            let top = asm.here();
            (0..4).for_each(|_| asm.branch(If::Ne, A, A, top));
            asm.imm(Imm::Add, B, B, -1);
            asm.branch(If::Ne, B, X::ZERO, top);
            // Without these, the outer branch would hide the exit in the history of their bank.
            (0..8).for_each(|_| asm.op(Op::Add, C, A, A));
        });
    });
    let wrong = |banks: bool| {
        let core = format!("predictor = {{ max_history = 32, history_by_bank = {banks} }}");
        Simulated::of(&plain(&core), &code).summary.mispredictions
    };
    assert!(wrong(false) >= 1000 && wrong(true) < 100, "{} {}", wrong(false), wrong(true));
}

/// A loop around a branch that is taken in every other trip, and then `rest`.
fn alternating(rest: impl FnOnce(&mut Assembler)) -> Program {
    program(|asm| {
        repeat(asm, 1000, |asm| {
            asm.imm(Imm::And, B, COUNTER, 1);
            skip_if(asm, If::Ne, |asm| asm.op(Op::Add, C, A, A));
            rest(asm);
        });
    })
}

#[test]
fn a_flush_that_clears_the_history_hides_a_pattern() {
    let code = alternating(|asm| asm.read_csr(A, Csr::FloatFlags));
    let wrong = |clears: bool| {
        let core = plain(&format!("predictor.flushes_clear_history = {clears}"));
        Simulated::of(&core, &code).summary.mispredictions
    };
    assert!(wrong(false) < 20 && wrong(true) >= 500, "{} {}", wrong(false), wrong(true));
}

#[test]
fn a_wrong_path_spoils_the_returns_below_the_top_if_only_that_is_repaired() {
    // Past the coin toss, a wrong path returns twice and calls `leaf`, over the outer return.
    let code = program(|asm| {
        let [start, outer, inner, leaf] = [(); 4].map(|()| asm.label());
        asm.jal(X::ZERO, start);
        asm.bind(outer);
        asm.imm(Imm::Add, C, X::RA, 0);
        asm.jal(X::RA, inner);
        asm.imm(Imm::Add, X::RA, C, 0);
        asm.jalr(X::ZERO, X::RA);
        asm.bind(inner);
        toss(asm);
        skip_if(asm, If::Eq, |asm| asm.op(Op::Add, B, B, B));
        asm.bind(leaf);
        asm.jalr(X::ZERO, X::RA);
        asm.bind(start);
        asm.li(A, 12345);
        repeat(asm, 200, |asm| {
            asm.jal(X::RA, outer);
            asm.jal(X::RA, leaf);
            (0..200).for_each(|_| asm.op(Op::Add, B, C, C));
        });
    });
    let wrong = |top: bool| {
        let run = Simulated::of(&plain(&format!("predictor.repairs_top_return = {top}")), &code);
        let flushing = |kind| run.all(kind)[100..].iter().filter(|it| it.flush.is_some()).count();
        (flushing(Kind::Branch), flushing(Kind::Return))
    };
    let ((_, exact), (tosses, spoilt)) = (wrong(false), wrong(true));
    assert!(exact == 0 && tosses > 50 && spoilt + 1 >= tosses, "{tosses} {spoilt}");
}

#[test]
fn each_predictor_that_overrules_an_earlier_one_costs_a_cycle() {
    // Each jump has a bank of its own. The loop's branch keeps its entries: it has its own column.
    let cycles = |predictor: &str| {
        let core = format!("fetch.bytes = 16\n[predictor]\nlate_overrides = true\n{predictor}");
        loop_cycles(&plain(&core), 15, |asm| {
            let after = asm.label();
            asm.jal(X::ZERO, after);
            (0..3).for_each(|_| asm.op(Op::Add, C, C, C));
            asm.bind(after);
        })
    };
    assert_eq!(cycles("micro_btb_entries = 0"), 16.0);
    assert_eq!(cycles("micro_btb_entries = 1"), 2.0 * 15.0 + 1.0);
    assert_eq!(cycles("micro_btb_entries = 1\nbtb_entries = 1\nbtb_ways = 1"), 3.0 * 15.0 + 1.0);
}

#[test]
fn booms_tage_takes_a_branch_that_it_has_never_seen() {
    let code = program(|asm| skip_if(asm, If::Ne, |asm| asm.op(Op::Add, C, C, C)));
    let wrong = |variant: &str| {
        let core = plain(&format!("predictor.tage_variant = '{variant}'"));
        Simulated::of(&core, &code).summary.mispredictions
    };
    assert_eq!([wrong("standard"), wrong("boom")], [0, 1]);
}
