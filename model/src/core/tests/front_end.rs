//! Fetch, prediction, and the flushes that restart them.

use cyclestack_spec::{Cause, Causes, Cycle, Flush, FlushKind, Pc};

use super::*;
use crate::assembler::{Csr, Op, Size};

/// Leaves a bit that no predictor can learn in `B`.
pub(super) fn toss(asm: &mut Assembler) {
    for (shift, by) in [(Imm::Sll, 13), (Imm::Srl, 7), (Imm::Sll, 17)] {
        asm.imm(shift, B, A, by);
        asm.op(Op::Xor, A, A, B);
    }
    asm.imm(Imm::And, B, A, 1);
}

pub(super) fn skip_if(asm: &mut Assembler, condition: If, body: impl FnOnce(&mut Assembler)) {
    let after = asm.label();
    asm.branch(condition, B, X::ZERO, after);
    body(asm);
    asm.bind(after);
}

pub(super) fn coin_tosses(heads: impl FnOnce(&mut Assembler)) -> Program {
    program(|asm| {
        asm.li(A, 0x2545_f491_4f6c_dd1d);
        repeat(asm, 1000, |asm| {
            toss(asm);
            skip_if(asm, If::Eq, heads);
        });
    })
}

#[test]
fn a_misprediction_costs_the_redirect_and_the_depth_of_the_front_end() {
    for (delay, depth) in [(0, 3), (2, 6), (5, 20)] {
        let core = plain(&format!("fetch = {{ redirect_delay = {delay}, depth = {depth} }}"));
        let run = Simulated::of(&core, &coin_tosses(|asm| asm.op(Op::Add, C, C, C)));
        assert!((420..580).contains(&run.summary.mispredictions));
        let committed: Vec<_> = run.committed().collect();
        for pair in committed[100..].windows(2).filter(|pair| pair[0].flush.is_some()) {
            let at = pair[0].issued + 1;
            assert_eq!(pair[0].flush, Some(Flush::new(FlushKind::Mispredict, at)));
            assert_eq!(pair[1].dispatched, at + 1 + delay + depth);
        }
    }
}

#[test]
fn the_wrong_path_is_the_real_code_and_its_loads_touch_no_cache() {
    let code = program(|asm| {
        asm.op(Op::Divu, B, BASE, BASE);
        skip_if(asm, If::Ne, |asm| asm.load(Size::Double, C, BASE, 0));
        asm.load(Size::Double, C, BASE, 0);
    });
    let run = Simulated::of(&plain(""), &code);
    let [branch, skipped] = run.lifetimes[2..4] else { unreachable!() };
    assert_eq!((skipped.pc, skipped.kind), (Pc(branch.pc.0 + 4), Kind::Load));
    assert!(!skipped.committed() && skipped.completed < branch.issued);
    assert_eq!(skipped.left, branch.flush.unwrap().at);
    let misses = Causes::of(&[Cause::DcacheMiss, Cause::DtlbMiss, Cause::LlcMiss]);
    assert_eq!((skipped.events, run.all(Kind::Load)[0].events), (Causes::NONE, misses));
}

#[test]
fn a_pattern_is_learnt_if_the_history_is_long_enough_or_by_the_loop_predictor() {
    let every_32nd = program(|asm| {
        repeat(asm, 6400, |asm| {
            asm.imm(Imm::And, B, COUNTER, 31);
            skip_if(asm, If::Ne, |asm| asm.op(Op::Add, C, C, C));
        });
    });
    let wrong = |history: u32, loops: u32| {
        let core = format!("predictor = {{ max_history = {history}, loop_entries = {loops} }}");
        Simulated::of(&plain(&core), &every_32nd).summary.mispredictions
    };
    assert!(wrong(256, 0) < 20 && wrong(16, 0) >= 200);
    assert!(wrong(16, 128) < 20);
}

#[test]
fn returns_are_predicted_to_the_depth_of_the_stack_whatever_the_wrong_path_did() {
    let nested = program(|asm| {
        let (start, functions) = (asm.label(), [(); 6].map(|()| asm.label()));
        asm.jal(X::ZERO, start);
        for (depth, &function) in functions.iter().enumerate() {
            asm.bind(function);
            let link = X(20 + depth as u8);
            asm.imm(Imm::Add, link, X::RA, 0);
            match functions.get(depth + 1) {
                Some(&next) => asm.jal(X::RA, next),
                None => {
                    toss(asm);
                    skip_if(asm, If::Eq, |asm| asm.op(Op::Add, C, C, C));
                }
            }
            asm.imm(Imm::Add, X::RA, link, 0);
            asm.jalr(X::ZERO, X::RA);
        }
        asm.bind(start);
        asm.li(A, 12345);
        repeat(asm, 100, |asm| asm.jal(X::RA, functions[0]));
    });
    let wrong = |entries: u32| {
        let run = Simulated::of(&plain(&format!("predictor.return_stack = {entries}")), &nested);
        run.all(Kind::Return).iter().filter(|life| life.flush.is_some()).count()
    };
    assert_eq!([wrong(6), wrong(5), wrong(4)], [0, 100, 200]);
}

#[test]
fn an_indirect_jump_that_cycles_through_its_targets_is_learnt_by_an_indirect_predictor_only() {
    let code = program(|asm| {
        let table = asm.label();
        asm.la(A, table);
        repeat(asm, 1000, |asm| {
            asm.imm(Imm::And, B, COUNTER, 3);
            asm.imm(Imm::Sll, B, B, 2);
            asm.op(Op::Add, B, B, A);
            asm.jalr(X::ZERO, B);
            asm.bind(table);
            (0..4).for_each(|_| asm.op(Op::Add, C, C, C));
        });
    });
    let wrong = |overrides| Simulated::of(&plain(overrides), &code).summary.mispredictions;
    assert!(wrong("predictor.indirect_entries = 512") < 50);
    // The BTB alone predicts the last target, which is never the next.
    assert!(wrong("") >= 1000);
}

#[test]
fn a_jump_that_the_btb_lacks_is_redirected_by_decode_once() {
    let code = program(|asm| {
        repeat(asm, 3, |asm| {
            let after = asm.label();
            asm.jal(X::ZERO, after);
            (0..4).for_each(|_| asm.op(Op::Add, C, C, C));
            asm.bind(after);
        });
    });
    let run = Simulated::of(&plain("fetch.decode_depth = 4"), &code);
    let [jump, dropped] = run.lifetimes[2..4] else { unreachable!() };
    assert_eq!((jump.redirect, jump.flush), (Some(FlushKind::Mispredict), None));
    assert_eq!((dropped.pc, dropped.arrived), (Pc(jump.pc.0 + 4), Cycle::NEVER));
    assert_eq!(run.committed().nth(3).unwrap().fetched, jump.fetched + 4);
    assert_eq!(run.all(Kind::Jump).iter().filter(|jump| jump.redirect.is_some()).count(), 1);
}

#[test]
fn a_taken_branch_ends_the_fetch_group_and_pays_its_penalty() {
    assert_eq!(loop_cycles(&plain(""), 0, |_| ()), 1.0);
    assert_eq!(loop_cycles(&plain("fetch.taken_penalty = 2"), 0, |_| ()), 3.0);
}

#[test]
fn code_that_overflows_the_l1i_misses_on_the_first_instruction_of_each_line() {
    let core = plain("l1i = { kib = 1, prefetch_lines = 0 }\nllc.latency = 20");
    let code = program(|asm| repeat(asm, 8, |asm| (0..508).for_each(|_| asm.op(Op::Add, A, B, B))));
    let run = Simulated::of(&core, &code);
    // Each of 32 lines takes a lookup, the outer cache, and two cycles of fetch.
    assert_eq!(run.steady_cycles(), 32.0 * (1.0 + 20.0 + 2.0));
    let missed = |life: &&Lifetime| life.events.contains(Cause::IcacheMiss);
    assert!(
        run.committed().filter(missed).all(|life| life.pc.0 % 64 == 0 || life.pc.0 == TEXT + 8)
    );
    assert_eq!((run.summary.icache_misses, run.summary.itlb_misses), (8 * 32 + 1, 1));
}

#[test]
fn a_csr_access_runs_alone_and_flushes() {
    let code = program(|asm| {
        asm.op(Op::Divu, A, B, B);
        asm.read_csr(B, Csr::FloatFlags);
    });
    let run = Simulated::of(&plain(""), &code);
    let [divide, csr, next] = run.lifetimes[1..4] else { unreachable!() };
    assert_eq!((csr.dispatched, csr.holder), (divide.left + 1, Some(divide.pc)));
    assert_eq!(csr.refused_in(csr.arrived), (Cause::Serialize.into(), csr.dispatched));
    assert_eq!(csr.flush, Some(Flush::new(FlushKind::Serialize, csr.left)));
    assert_eq!((next.dispatched, next.left), (Cycle::NEVER, csr.left));
    assert_eq!(next.refused_in(csr.left).0, Cause::Serialize.into());
    assert_eq!(run.lifetimes.last().unwrap().flush_kind(), Some(FlushKind::Exception));
}
