//! The mechanisms of loads, stores and caches that `boom` takes from BOOM, each turned on alone.

use cyclestack_spec::FlushKind;

use super::memory::{chase, hierarchy, stream};
use super::*;
use crate::assembler::{F, Float, Op, Size};

fn with(core: CoreConfig, overrides: &str) -> CoreConfig {
    core.layered(&[overrides]).unwrap()
}

#[test]
fn two_pages_evict_each_other_from_a_direct_mapped_l2_tlb() {
    let cycles = |ways: u32| {
        let core = plain(&format!("tlb.data_entries = 1\ntlb.l2_ways = {ways}"));
        chase(&core, 2, 512 * 4096).0
    };
    assert_eq!([cycles(2), cycles(1)], [4.0 + 6.0, 4.0 + 6.0 + 50.0]);
}

#[test]
fn with_retries_a_store_is_written_only_while_no_load_has_the_port() {
    let ports = "[{ count = 1, units = ['load'] }, { count = 1, units = ['store'] }]";
    let cycles = |retries: bool| {
        let core =
            format!("load_retries = {retries}\nstore_queue = 8\nqueues.memory.ports = {ports}");
        loop_cycles(&plain(&core), 4, |asm| {
            asm.load(Size::Double, A, BASE, 0);
            asm.store(Size::Double, B, BASE, 8);
        })
    };
    assert_eq!([cycles(false), cycles(true)], [4.0, 8.0]);
}

/// The loads of `code`, which runs once the first line of the data is in the cache.
fn warm_loads(core: &CoreConfig, code: impl FnOnce(&mut Assembler)) -> Vec<Lifetime> {
    let code = program(|asm| {
        asm.load(Size::Double, A, BASE, 0);
        asm.op(Op::Divu, A, A, BASE);
        asm.op(Op::Add, BASE, BASE, A);
        code(asm);
    });
    Simulated::of(core, &code).all(Kind::Load).split_off(1)
}

#[test]
fn a_load_behind_another_of_its_bytes_tries_again_three_cycles_later_and_wakes_late() {
    let later = |offset, late: u32| {
        let core =
            format!("load_retries = true\nordered_loads = true\nlatency.late_wakeup = {late}");
        let loads = warm_loads(&plain(&core), |asm| {
            asm.load(Size::Double, A, BASE, 0);
            asm.load(Size::Word, B, BASE, offset);
        });
        assert_eq!(loads[0].issued, loads[1].issued);
        loads[1].completed - loads[0].completed
    };
    assert_eq!([later(8, 0), later(4, 0), later(4, 2)], [0, 3, 3 + 2]);
}

#[test]
fn a_load_into_a_floating_point_register_wakes_its_consumers_late() {
    let loads = warm_loads(&plain("latency.late_wakeup = 2"), |asm| {
        asm.load(Size::Double, A, BASE, 0);
        asm.load_float(F(1), BASE);
    });
    assert_eq!([0, 1].map(|at| loads[at].completed - loads[at].issued), [4, 4 + 2]);
}

#[test]
fn the_data_of_a_floating_point_store_may_need_a_port_of_its_own() {
    let cycles = |more: &str| {
        let units = format!("['float-add', 'float-multiply', 'float-divide'{more}]");
        let core = plain(&format!("queues.float.ports = [{{ count = 1, units = {units} }}]"));
        loop_cycles(&core, 6, |asm| {
            asm.float(Float::Add, F(1), F(2), F(2));
            asm.store_float(F(2), BASE);
        })
    };
    assert_eq!([cycles(""), cycles(", 'float-store'")], [6.0, 12.0]);
}

#[test]
fn a_line_buffer_answers_two_cycles_after_its_line_comes_and_a_set_has_one_at_a_time() {
    let buffered = with(hierarchy(&[]), "load_retries = true\nline_buffers = true");
    let miss = |core: &CoreConfig| {
        let load = warm_loads(core, |asm| asm.load(Size::Double, A, BASE, 64))[0];
        load.completed - load.issued
    };
    assert_eq!([miss(&hierarchy(&[])), miss(&buffered)], [143, 143 + 2]);
    let later = |offset| {
        let loads = warm_loads(&buffered, |asm| {
            asm.load(Size::Double, A, BASE, 64);
            asm.load(Size::Double, B, BASE, 64 + offset);
        });
        loads[1].completed - loads[0].completed
    };
    // The cache has 8 sets.
    assert!(later(64) <= 4 && later(8 * 64) > 145);
}

#[test]
fn random_replacement_keeps_most_of_a_ring_that_is_one_line_too_long() {
    let (cycles, _) = chase(&with(hierarchy(&[]), "l1d.random_replacement = true"), 9, 512);
    // A miss evicts a line that is needed 1 to 8 hops later, so one hop in 4.5 misses.
    assert!((cycles - (3.0 + 10.0 / 4.5)).abs() < 0.5, "{cycles}");
}

#[test]
fn write_backs_on_a_channel_of_their_own_cost_a_stream_of_stores_nothing() {
    let core = with(hierarchy(&[("dram.gb_per_s", 1)]), "dram.duplex = true");
    assert_eq!(stream(&core, |asm| asm.store(Size::Double, A, BASE, 0)), 64.0);
}

#[test]
fn fetch_may_stop_from_when_a_store_finds_a_load_out_until_the_replay() {
    // The miss keeps the second load from the head of the window, long after the store is done.
    let code = program(|asm| {
        asm.load(Size::Double, A, BASE, 1024);
        asm.op(Op::Mul, C, BASE, X::ZERO);
        asm.op(Op::Add, C, C, BASE);
        asm.store(Size::Double, B, C, 0);
        asm.load(Size::Double, A, BASE, 0);
        repeat(asm, 400, |_| ());
    });
    let last_fetch = |stops: bool| {
        let core = format!("replays_stop_fetch = {stops}\ntlb.data_entries = 0");
        let run = Simulated::of(&plain(&core), &code);
        let (store, load) = (run.lifetimes[4], run.lifetimes[5]);
        assert_eq!(load.flush_kind(), Some(FlushKind::Replay));
        let squashed = run.lifetimes[5..].iter().take_while(|life| !life.committed());
        squashed.last().unwrap().fetched - store.issued
    };
    assert!(last_fetch(false) > 50 && last_fetch(true) <= 1);
}
