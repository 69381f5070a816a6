//! The mechanisms that `boom` takes from BOOM.

use cyclestack_spec::{Cause, Causes};

use super::*;
use crate::assembler::Op;

/// A division of 1000 cycles, and then `adds` independent additions.
fn behind_a_division(overrides: &str, adds: usize) -> Vec<Lifetime> {
    let code = program(|asm| {
        asm.op(Op::Divu, A, B, B);
        (0..adds).for_each(|_| asm.op(Op::Add, C, B, B));
    });
    let core = boom(&format!("latency.divide = 1000\n{overrides}"));
    Simulated::of(&core, &code).lifetimes[2..][..adds].to_vec()
}

/// The sizes of the groups that share a cycle.
fn groups(lifetimes: &[Lifetime], cycle: fn(&Lifetime) -> Cycle) -> Vec<usize> {
    lifetimes.chunk_by(|a, b| cycle(a) == cycle(b)).map(<[_]>::len).collect()
}

#[test]
fn commit_takes_from_as_many_rows_as_its_width_spans() {
    // Three dispatch in a cycle. The first addition shares its row with the division.
    let commits = |overrides: &str| {
        let adds = behind_a_division(&format!("fetch.width = 3\n{overrides}"), 13);
        groups(&adds, |life| life.left)
    };
    assert_eq!(commits(""), [1, 3, 3, 3, 3]);
    assert_eq!(commits("rob_rows = false"), [3, 4, 4, 2]);
    assert_eq!(commits("commit_width = 8"), [4, 6, 3]);
    assert_eq!(commits("commit_width = 2"), [1, 2, 1, 2, 1, 2, 1, 2, 1]);
}

#[test]
fn a_short_dispatch_group_takes_a_whole_row() {
    let room = |overrides| {
        let adds = behind_a_division(overrides, 40);
        let room = adds.iter().take_while(|add| add.dispatched + 500 < adds[0].left).count();
        assert_eq!(adds[room].refused_in(Cycle(900)).0, Causes::from(Cause::Rob));
        1 + room
    };
    assert_eq!(room("rob = 20\nfetch.width = 1"), 5);
    assert_eq!(room("rob = 21\nfetch.width = 1"), 6);
    assert_eq!(room("rob = 20\nfetch.width = 1\nrob_rows = false"), 20);
    // The instruction before the division has committed, and left its place in the row empty.
    assert_eq!([room("rob = 20"), room("rob = 21"), room("rob = 22")], [19, 21, 22]);
}

#[test]
fn fetch_takes_two_banks_a_cycle_within_one_line() {
    // The first addition is at byte 8, in a group of 16 bytes that starts with the program.
    let fetches = |overrides| groups(&behind_a_division(overrides, 22), |life| life.fetched);
    assert_eq!(fetches(""), [2, 4, 4, 4, 4, 4]);
    assert_eq!(fetches("fetch.bytes = 32"), [6, 8, 8]);
    // This one is cut short at byte 12, so that the next starts in the middle of a bank.
    assert_eq!(fetches("fetch.width = 3"), [1, 3, 3, 3, 3, 1, 3, 3, 2]);
}

#[test]
fn the_fetch_target_queue_holds_a_group_until_it_commits() {
    let adds = behind_a_division("fetch.target_queue = 3", 20);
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
        loop_cycles(&boom(&format!("predictor.micro_btb_entries = {entries}")), 7, hop)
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
    Simulated::of(&boom(overrides), &code).summary.mispredictions
}

#[test]
fn the_loop_predictor_learns_a_count_of_ten_bits_in_a_few_runs() {
    assert!(exits_missed("", 300) < 16);
    assert!(exits_missed("predictor.loop_entries = 0", 300) >= 40);
}

#[test]
fn tage_learns_an_exit_only_with_a_history_and_a_column_that_hold_the_loop() {
    let missed =
        |predictor: &str| exits_missed(&format!("[predictor]\nloop_entries = 0\n{predictor}"), 40);
    assert!(missed("") < 20);
    assert!(missed("max_history = 32") >= 40);
    // With two rows, the history that comes before the exit shares an entry with half of the others.
    let tiny = "tage_entries = 64\ntage_divisors = [1]\ntage_tag_bits = [1]\ntage_columns = 32";
    assert!(missed(tiny) >= 40);
}

#[test]
fn two_pages_evict_each_other_from_a_direct_mapped_l2_tlb() {
    let cycles = |ways: u32| {
        let core = ungrouped(&format!("tlb.data_entries = 1\ntlb.l2_ways = {ways}"));
        memory::chase(&core, 2, 512 * 4096).0
    };
    assert_eq!([cycles(2), cycles(1)], [4.0 + 6.0, 4.0 + 6.0 + 50.0]);
}
