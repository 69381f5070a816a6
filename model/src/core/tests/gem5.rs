//! The mechanisms that the `gem5` preset takes from gem5, each turned on alone.

use cyclestack_spec::{Cause, Flush, FlushKind};

use super::front_end::{coin_tosses, skip_if};
use super::memory::{chase, hierarchy, late_store};
use super::*;
use crate::assembler::{Csr, Op, Size};

fn flushes(life: &Lifetime) -> bool {
    life.flush.is_some()
}

#[test]
fn issue_and_commit_follow_at_their_delays() {
    let code = program(|asm| asm.op(Op::Mul, A, B, B));
    for (issue, commit) in [(0, 2), (3, 5)] {
        let core = plain(&format!("issue_delay = {issue}\ncommit_delay = {commit}"));
        let multiply = Simulated::of(&core, &code).lifetimes[1];
        assert_eq!(multiply.issued, multiply.dispatched + issue);
        assert_eq!(multiply.left, multiply.issued + 3 + commit);
    }
}

#[test]
fn a_squash_from_commit_stops_commit_for_the_walk_and_dispatch_for_longer() {
    let core = plain(
        "commit_delay = 2\nbranch_checkpoints = false\nrecovery_width = 2\nrecovery_delay = 9\n\
         recovery_stops_commit = true",
    );
    let run = Simulated::of(&core, &coin_tosses(|asm| asm.op(Op::Add, C, C, C)));
    let lifetimes = &run.lifetimes[500..run.lifetimes.len() - 500];
    let branches = (0..lifetimes.len()).filter(|&at| flushes(&lifetimes[at]));
    assert!(branches.clone().count() > 400);
    for rest in branches.map(|at| &run.lifetimes[500 + at..]) {
        let (branch, at) = (rest[0], rest[0].completed + 1);
        let squashed = rest[1..].iter().take_while(|life| !life.committed());
        let entered = squashed.clone().filter(|life| life.dispatched <= at).count() as u64;
        let (next, walk) = (rest[1 + squashed.count()], entered.div_ceil(2));
        assert_eq!(branch.flush, Some(Flush::new(FlushKind::Mispredict, at)));
        assert!(run.committed().all(|life| !(at..at + walk).contains(&life.left)));
        assert_eq!(next.dispatched, at + 1 + walk + 9);
    }
}

#[test]
fn dispatch_learns_of_a_free_entry_after_the_release_delay() {
    let add = |asm: &mut Assembler| asm.op(Op::Add, C, A, A);
    let store = |asm: &mut Assembler| asm.store(Size::Word, B, BASE, 0);
    let fillers: [(_, fn(&mut Assembler)); 4] = [
        ("rob = 9", add),
        ("integer_registers = 40", add),
        ("queues.integer.entries = 9", add),
        ("store_queue = 6", store),
    ];
    for (full, filler) in fillers {
        let held = |delay| queues::fill(&format!("{full}\nrelease_delay = {delay}"), filler).2;
        assert_eq!((held(5).dispatched, held(5).holder), (held(0).dispatched + 5, held(0).holder));
    }
}

#[test]
fn a_load_may_keep_its_issue_queue_entry_until_it_has_its_data() {
    let cycles = |keeps: bool| {
        let core = plain(&format!("queues.memory.entries = 1\nmemory_keeps_entries = {keeps}"));
        loop_cycles(&core, 1, |asm| asm.load(Size::Word, A, BASE, 0))
    };
    assert_eq!([cycles(false), cycles(true)], [2.0, 2.0 + 4.0]);
}

#[test]
fn a_trap_adds_its_latency_to_the_redirect() {
    let code = program(|asm| repeat(asm, 400, |_| ()));
    let entry = |latency: u32| {
        let core = plain(&format!("trap_latency = {latency}"));
        let mut run = simulation(&core, &code, Span::default()).with_interrupts([(Cycle(400), 8)]);
        let run = Simulated::play(&mut run);
        run.committed().find(|life| Simulation::HANDLER.contains(&life.pc)).unwrap().fetched
    };
    assert_eq!(entry(13), entry(0) + 13);
}

#[test]
fn a_csr_access_may_run_alone_between_two_delays_and_not_flush() {
    let code = program(|asm| {
        asm.op(Op::Divu, A, B, B);
        asm.read_csr(B, Csr::FloatFlags);
    });
    let run = Simulated::of(&plain("csr_flushes = false\nserialize_delay = 5"), &code);
    let [divide, csr, next] = run.lifetimes[1..4] else { unreachable!() };
    assert_eq!((csr.issued, csr.flush), (divide.left + 2 + 5, None));
    assert_eq!((next.dispatched, next.holder), (csr.left + 1 + 5, Some(csr.pc)));
    assert_eq!(next.refused_in(csr.left + 5).0, Cause::Serialize.into());
}

#[test]
fn a_load_is_replayed_for_any_store_to_its_block() {
    let core = plain("dependence_bytes = 16");
    let replays = |offset| Simulated::of(&core, &late_store(offset)).summary.replays;
    assert_eq!([replays(0), replays(8), replays(15), replays(16)], [100, 100, 100, 0]);
}

#[test]
fn an_early_replay_is_made_when_the_store_has_its_address() {
    let run = Simulated::of(&plain("early_replays = true"), &late_store(0));
    let replays = run.lifetimes.windows(2).filter(|pair| pair[1].kind == Kind::Load);
    let on_time = replays
        .filter(|pair| pair[1].flush == Some(Flush::new(FlushKind::Replay, pair[0].issued + 1)));
    assert_eq!((on_time.count(), run.summary.replays), (100, 100));
}

#[test]
fn forwarding_has_its_own_latency() {
    let increment = |asm: &mut Assembler| {
        asm.load(Size::Double, A, BASE, 0);
        asm.imm(Imm::Add, A, A, 1);
        asm.store(Size::Double, A, BASE, 0);
    };
    assert_eq!(loop_cycles(&hierarchy(&[("latency.forward", 7)]), 1, increment), 7.0 + 1.0 + 1.0);
}

#[test]
fn a_miss_pays_the_response_latency_of_each_level_that_it_misses() {
    let core = hierarchy(&[("l1d.response_latency", 3), ("l2.response_latency", 20)]);
    let hops = [64, 128, 512].map(|nodes| chase(&core, nodes, 64).0);
    assert_eq!(hops, [3.0, 13.0 + 3.0, 43.0 + 3.0 + 20.0]);
}

/// How much later than the first the second of two loads from memory has its data.
fn second_load(core: &CoreConfig, offset: i64, dependent: bool) -> u64 {
    let code = program(|asm| {
        asm.li(B, DATA as i64 + offset);
        asm.load(Size::Double, A, BASE, 0);
        asm.op(Op::Add, B, B, if dependent { A } else { X::ZERO });
        asm.load(Size::Double, C, B, 0);
    });
    let loads = Simulated::of(core, &code).all(Kind::Load);
    loads[1].completed - loads[0].completed
}

#[test]
fn a_load_that_joins_a_miss_waits_for_the_rest_of_the_line() {
    let later = |latency| second_load(&hierarchy(&[("l1d.line_latency", latency)]), 8, false);
    assert_eq!([later(0), later(2)], [0, 2]);
}

#[test]
fn a_cache_that_blocks_refuses_even_a_hit_until_an_mshr_is_free() {
    let code = program(|asm| {
        asm.load(Size::Double, A, BASE, 0);
        asm.op(Op::Add, B, BASE, A);
        asm.load(Size::Double, A, B, 64);
        asm.load(Size::Double, C, B, 0);
    });
    let hit = |blocks: bool| {
        let core = hierarchy(&[("l1d.mshrs", 1)]).with("l1d.blocks", blocks.into()).unwrap();
        let hit = Simulated::of(&core, &code).all(Kind::Load)[2];
        hit.completed - hit.issued
    };
    assert_eq!([hit(false), hit(true)], [3, 143 + 2]);
}

#[test]
fn memory_takes_longer_to_open_a_row_and_longer_still_to_change_it() {
    let core = hierarchy(&[("dram.banks", 7), ("dram.row_ns", 15)]);
    let later = |offset| second_load(&core, offset, true) - (1 + 143);
    assert_eq!([later(64), later(8192), later(7 * 8192)], [0, 15, 30]);
}

#[test]
fn a_line_buffer_delays_a_redirect_to_another_line_and_asks_early_for_the_next() {
    let core = |buffer| plain(&format!("fetch.line_buffer = {buffer}\nl1i.latency = 3"));
    let first_fetches = |buffer, skipped| {
        let code = program(|asm| {
            repeat(asm, 2, |asm| {
                // The first trip brings every line in, and the second mispredicts.
                asm.imm(Imm::And, B, COUNTER, 1);
                skip_if(asm, If::Ne, |asm| (0..skipped).for_each(|_| asm.op(Op::Add, C, C, C)));
                asm.op(Op::Add, A, A, A);
                asm.read_csr(A, Csr::FloatFlags);
            });
        });
        Simulated::of(&core(buffer), &code).committed().copied().collect::<Vec<_>>()
    };
    let refetch = |buffer| {
        let committed = first_fetches(buffer, 40);
        let mut pairs = committed.windows(2).filter(|pair| flushes(&pair[0]));
        // The branch that skips is the last to flush before the CSR access and the loop's exit.
        let pair = pairs.rfind(|pair| pair[1].pc.0 == pair[0].pc.0 + 4 * 41).unwrap();
        pair[1].fetched - pair[0].flush.unwrap().at
    };
    assert_eq!([refetch(false), refetch(true)], [3, 3 + 3]);
    let miss = |buffer| {
        let committed = first_fetches(buffer, 40);
        committed[16].fetched - committed[15].fetched
    };
    assert_eq!(miss(true), miss(false) - 3);
}

/// A loop over two jumps that lie next to each other, in a block of 8 bytes.
fn neighbours() -> Program {
    program(|asm| {
        repeat(asm, 100, |asm| {
            let [second, between, after] = [(); 3].map(|()| asm.label());
            asm.jal(X::ZERO, between);
            asm.bind(second);
            asm.jal(X::ZERO, after);
            asm.bind(between);
            asm.jal(X::ZERO, second);
            asm.bind(after);
            asm.op(Op::Divu, C, C, C);
            asm.read_csr(A, Csr::FloatFlags);
        });
    })
}

#[test]
fn transfers_that_differ_only_in_the_ignored_bits_share_an_entry_of_the_btb() {
    let redirects = |shift: u32| {
        let core = plain(&format!("predictor.address_shift = {shift}"));
        let jumps = Simulated::of(&core, &neighbours()).all(Kind::Jump);
        jumps[30..].iter().filter(|jump| jump.redirect.is_some()).count()
    };
    assert_eq!([redirects(2), redirects(3)], [0, 2 * 90]);
}

#[test]
fn a_taken_branch_that_the_btb_lacks_is_found_by_decode_or_else_mispredicted() {
    let closing = |takes: bool| {
        let btb = format!(
            "predictor = {{ btb_entries = 1, btb_ways = 1, decode_takes_branches = {takes} }}"
        );
        let branch = Simulated::of(&plain(&btb), &neighbours()).all(Kind::Branch)[50];
        (branch.redirect.is_some(), flushes(&branch))
    };
    assert_eq!([closing(true), closing(false)], [(true, false), (false, true)]);
}

#[test]
fn a_target_is_learnt_at_the_flush_or_else_at_commit() {
    // Nothing commits while the loop runs.
    let code = program(|asm| {
        let next = asm.label();
        asm.op(Op::Divu, C, C, C);
        asm.la(A, next);
        repeat(asm, 10, |asm| {
            asm.jalr(X::ZERO, A);
            asm.op(Op::Add, B, B, B);
            asm.bind(next);
        });
    });
    let missed = |early: bool| {
        let core = format!("latency.divide = 1000\npredictor.learns_targets_at_flush = {early}");
        let jumps = Simulated::of(&plain(&core), &code).all(Kind::Indirect);
        jumps.into_iter().filter(flushes).count()
    };
    assert_eq!([missed(true), missed(false)], [1, 10]);
}

#[test]
fn jumps_push_branches_out_of_the_history() {
    let alternating = program(|asm| {
        repeat(asm, 1000, |asm| {
            asm.imm(Imm::And, B, COUNTER, 1);
            skip_if(asm, If::Ne, |asm| asm.op(Op::Add, C, C, C));
            for after in [(); 8].map(|()| asm.label()) {
                asm.jal(X::ZERO, after);
                asm.bind(after);
            }
        });
    });
    let wrong = |jumps: bool| {
        let core =
            format!("[predictor]\nmax_history = 8\nloop_entries = 0\njumps_in_history = {jumps}");
        Simulated::of(&plain(&core), &alternating).summary.mispredictions
    };
    assert!(wrong(false) < 20 && wrong(true) >= 500, "{} {}", wrong(false), wrong(true));
}

#[test]
fn the_hashed_indirect_predictor_sees_the_last_three_targets() {
    // Of every `period` jumps, one goes elsewhere.
    let wrong = |period: i64| {
        let code = program(|asm| {
            let table = asm.label();
            asm.la(A, table);
            repeat(asm, 1024, |asm| {
                asm.imm(Imm::And, B, COUNTER, period as i32 - 1);
                asm.imm(Imm::Add, B, B, -1);
                asm.imm(Imm::Srl, B, B, 63);
                asm.imm(Imm::Sll, B, B, 7);
                asm.op(Op::Add, B, B, A);
                asm.jalr(X::ZERO, B);
                asm.bind(table);
                (0..33).for_each(|_| asm.op(Op::Add, C, A, A));
            });
        });
        let core = plain("predictor = { indirect_entries = 512, indirect_ways = 2 }");
        let jumps = Simulated::of(&core, &code).all(Kind::Indirect);
        jumps[512..].iter().filter(|jump| flushes(jump)).count()
    };
    // With a period of 8, one entry serves both targets, and is wrong each time that it changes.
    assert_eq!([wrong(4), wrong(8)], [0, 2 * 512 / 8]);
}

#[test]
fn with_the_fault_a_compressed_branch_that_was_once_taken_is_mispredicted_for_ever() {
    let mut asm = Assembler::default();
    let mut branch = 0;
    repeat(&mut asm, 100, |asm| {
        branch = asm.offset() as usize;
        asm.ecall();
        asm.li(B, 1);
        asm.read_csr(A, Csr::FloatFlags);
    });
    asm.exit();
    let mut code = asm.finish();
    // `c.beqz a2, 4` and `c.nop`.
    code[branch..][..4].copy_from_slice(&[0x11, 0xc2, 0x01, 0x00]);
    let code = Program::from_image("test", TEXT, code, Vec::new(), Vec::new());
    let wrong = |fault: bool| {
        let core = format!("[predictor]\nloop_entries = 0\ncompressed_branch_fault = {fault}");
        let branches = Simulated::of(&plain(&core), &code).all(Kind::Branch);
        branches[100..].iter().step_by(2).filter(|branch| flushes(branch)).count()
    };
    assert_eq!([wrong(false), wrong(true)], [0, 50]);
}
