//! Caches, TLBs, memory, and the order of loads and stores.

use cyclestack_spec::{Cause, Causes, FlushKind};

use super::*;
use crate::assembler::{Op, Size};

/// Small caches with distinct latencies, no prefetcher, and memory 100 cycles away.
const HIERARCHY: &str = "
    clock_ghz = 1
    l1d = { kib = 4, latency = 2, mshrs = 4, prefetch_lines = 0 }
    l2 = { kib = 16, latency = 10 }
    llc = { kib = 64, latency = 30 }
    tlb = { data_entries = 0, l2_entries = 16, l2_latency = 5, walk_latency = 40 }
    dram = { latency_ns = 100, gb_per_s = 64 }";

pub(super) fn hierarchy(overrides: &[(&str, i64)]) -> CoreConfig {
    let with =
        |core: CoreConfig, &(field, value): &(&str, i64)| core.with(field, value.into()).unwrap();
    overrides.iter().fold(plain(HIERARCHY), with)
}

/// The cycles a hop round a ring of `nodes` pointers that lie `stride` apart, and a hop's events.
pub(super) fn chase(core: &CoreConfig, nodes: u64, stride: u64) -> (f64, Causes) {
    let mut ring = Vec::new();
    for node in 1..=nodes {
        ring.extend((DATA + node % nodes * stride).to_le_bytes());
        ring.resize((node * stride) as usize, 0);
    }
    let hop = |asm: &mut Assembler| asm.load(Size::Double, BASE, BASE, 0);
    let run = Simulated::of(core, &program_with(ring, |asm| repeat(asm, 4 * nodes.max(100), hop)));
    (run.steady_cycles(), run.all(Kind::Load).last().unwrap().events)
}

/// The cycles an access, when each is to the line after the last.
pub(super) fn stream(core: &CoreConfig, access: fn(&mut Assembler)) -> f64 {
    let step = |asm: &mut Assembler| {
        access(asm);
        asm.imm(Imm::Add, BASE, BASE, 64);
    };
    Simulated::of(core, &program(|asm| repeat(asm, 8000, step))).steady_cycles()
}

fn load(asm: &mut Assembler) {
    asm.load(Size::Double, A, BASE, 0);
}

#[test]
fn each_level_adds_its_latency_to_a_pointer_chase() {
    let core = hierarchy(&[]);
    let (l1, llc) = (Causes::from(Cause::DcacheMiss), Cause::LlcMiss);
    assert_eq!(chase(&core, 64, 64), (1.0 + 2.0, Causes::NONE));
    assert_eq!(chase(&core, 128, 64), (3.0 + 10.0, l1));
    assert_eq!(chase(&core, 512, 64), (13.0 + 30.0, l1));
    assert_eq!(chase(&core, 2048, 64), (43.0 + 100.0, l1 | llc));
}

#[test]
fn one_line_more_than_a_set_has_ways_always_misses() {
    let core = hierarchy(&[]);
    assert_eq!((chase(&core, 8, 512).0, chase(&core, 9, 512).0), (3.0, 13.0));
}

#[test]
fn each_level_of_translation_adds_its_latency() {
    let core = hierarchy(&[("tlb.data_entries", 4)]);
    let pages = |count| chase(&core, count, 4096 + 64);
    assert_eq!(pages(4), (3.0, Causes::NONE));
    assert_eq!(pages(8), (3.0 + 5.0, Cause::DtlbMiss.into()));
    assert_eq!(pages(32), (3.0 + 5.0 + 40.0, Cause::DtlbMiss.into()));
}

#[test]
fn independent_misses_overlap_as_far_as_mshrs_and_bandwidth_allow() {
    assert_eq!(stream(&hierarchy(&[]), load), 140.0 / 4.0);
    assert_eq!(stream(&hierarchy(&[("l1d.mshrs", 10)]), load), 140.0 / 10.0);
    assert_eq!(stream(&hierarchy(&[("dram.gb_per_s", 1)]), load), 64.0);
}

#[test]
fn a_stream_of_stores_pays_for_its_write_backs() {
    let store = |asm: &mut Assembler| asm.store(Size::Double, A, BASE, 0);
    let cycles = stream(&hierarchy(&[("dram.gb_per_s", 1)]), store);
    assert!((cycles - 2.0 * 64.0).abs() < 0.5, "{cycles}");
}

#[test]
fn the_prefetcher_runs_ahead_of_a_sequential_chase() {
    let (cycles, _) = chase(&hierarchy(&[("l1d.prefetch_lines", 3)]), 2048, 64);
    assert!((140.0 / 4.0..=143.0 / 3.0).contains(&cycles), "{cycles}");
}

#[test]
fn a_load_takes_its_data_from_a_store_that_covers_it_and_waits_for_one_that_does_not() {
    let after_store_of = |size| {
        let code = program(|asm| {
            asm.store(size, BASE, BASE, 0);
            asm.load(Size::Word, A, BASE, 0);
        });
        let load = Simulated::of(&hierarchy(&[]), &code).all(Kind::Load)[0];
        load.completed - load.dispatched
    };
    assert!(after_store_of(Size::Double) < 8);
    assert!(after_store_of(Size::Byte) > 140);
}

#[test]
fn a_recurrence_through_memory_takes_a_load_an_addition_and_a_store() {
    let increment = |asm: &mut Assembler| {
        load(asm);
        asm.imm(Imm::Add, A, A, 1);
        asm.store(Size::Double, A, BASE, 0);
    };
    assert_eq!(loop_cycles(&hierarchy(&[]), 1, increment), 3.0 + 1.0 + 1.0);
}

/// A store whose address takes a division, then a load `offset` bytes from it.
pub(super) fn late_store(offset: i32) -> Program {
    program(|asm| {
        asm.li(B, 1);
        repeat(asm, 100, |asm| {
            asm.op(Op::Divu, C, BASE, B);
            asm.store(Size::Double, B, C, 0);
            asm.load(Size::Double, A, BASE, offset);
        });
    })
}

#[test]
fn a_load_that_passes_its_store_is_replayed_every_time_without_store_sets() {
    let replays =
        |overrides, offset| Simulated::of(&plain(overrides), &late_store(offset)).summary.replays;
    assert_eq!([replays("", 0), replays("", 7), replays("", 8)], [100, 100, 0]);
    assert_eq!(replays("store_sets = 1024", 0), 1);
}

#[test]
fn a_replay_is_followed_by_a_walk_of_the_window() {
    let run = Simulated::of(&plain("recovery_width = 1"), &late_store(0));
    let replayed = |life: &Lifetime| life.flush_kind() == Some(FlushKind::Replay);
    let at = run.lifetimes.iter().rposition(replayed).unwrap();
    let at = run.lifetimes[..at - 2000].iter().rposition(replayed).unwrap();
    let (attempt, rest) = (run.lifetimes[at], &run.lifetimes[at..]);
    let again = rest.iter().find(|life| life.committed()).unwrap();
    let removed = rest.iter().take_while(|life| !life.committed());
    let walk =
        removed.filter(|life| life.dispatched.known().is_some() && life.left == attempt.left);
    assert_eq!((again.pc, again.holder), (attempt.pc, Some(attempt.pc)));
    assert_eq!(again.dispatched, attempt.left + 1 + walk.count() as u64);
    assert_eq!(again.refused_in(again.arrived), (Cause::Recovery.into(), again.dispatched));
}
