//! The profiler's interrupts and their handler.

use cyclestack_spec::{Cause, Cycle, Execution, FlushKind};

use super::*;
use crate::assembler::Op;

fn multiplying(interrupts: &[(u64, u32)]) -> Simulation {
    let code = program(|asm| repeat(asm, 4000, |asm| asm.op(Op::Mul, A, A, A)));
    let interrupts = interrupts.iter().map(|&(cycle, bytes)| (Cycle(cycle), bytes));
    simulation(&plain(""), &code, Span::default()).with_interrupts(interrupts)
}

fn in_handler(life: &Lifetime) -> bool {
    Simulation::HANDLER.contains(&life.pc)
}

#[test]
fn an_interrupt_traps_to_the_handler_which_returns_with_a_flush() {
    let run = Simulated::play(&mut multiplying(&[(2000, 64)]));
    let committed: Vec<_> = run.committed().copied().collect();
    let first = committed.iter().position(in_handler).unwrap();
    let last = committed.iter().rposition(in_handler).unwrap();
    let (before, handler) = (committed[first - 1], &committed[first..=last]);
    assert!(committed[first - 2].left < Cycle(2000) && before.left >= Cycle(2000));
    assert_eq!(before.flush_kind(), Some(FlushKind::Exception));
    assert_eq!(committed[last].flush_kind(), Some(FlushKind::Serialize));
    assert!(handler.iter().all(in_handler) && handler[0].events.contains(Cause::IcacheMiss));

    let quiet = Simulated::play(&mut multiplying(&[]));
    assert_eq!((run.summary.interrupts, run.summary.instructions), (1, quiet.summary.instructions));
    let away = committed[last + 1].left - before.left;
    assert!((run.summary.cycles - quiet.summary.cycles).abs_diff(away) < 5);
}

#[test]
fn the_handler_stores_thirty_registers_each_word_of_the_records_and_its_place() {
    for (bytes, words) in [(0, 0), (1, 1), (88, 11), (4096, 512)] {
        let run = Simulated::play(&mut multiplying(&[(1000, bytes), (5000, 16)]));
        assert_eq!(run.all(Kind::Store).len(), 2 * (30 + 1) + words + 2);
    }
}

#[test]
fn the_ring_advances_so_that_each_interrupt_writes_cold_lines() {
    let interrupts: Vec<_> = (1..=6).map(|n| (n * 2000, 1024)).collect();
    let run = Simulated::play(&mut multiplying(&interrupts));
    let stores = run.all(Kind::Store);
    let (saves, copies) = stores[stores.len() - 159..].split_at(30);
    let missed = |life: &Lifetime| life.events.contains(Cause::LlcMiss);
    assert!(!saves.iter().any(missed) && copies.iter().any(missed));
}

#[test]
fn interrupts_wait_for_the_handler_and_are_not_taken_after_the_end() {
    let run = Simulated::play(&mut multiplying(&[(500, 8), (500, 8), (501, 8), (1 << 40, 8)]));
    assert_eq!(run.summary.interrupts, 3);
    let traps = run.committed().filter(|life| life.flush_kind() == Some(FlushKind::Exception));
    assert_eq!(traps.filter(|life| !in_handler(life)).count(), 3 + 1);
}

#[test]
fn an_interrupt_that_copies_too_much_is_refused() {
    let error = Execution::record(&mut multiplying(&[(1, u32::MAX)])).unwrap_err();
    assert!(error.to_string().contains("the most is 16777216"));
}
