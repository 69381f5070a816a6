//! The mechanisms of dispatch, execution and commit that `boom` takes from BOOM, each turned on alone.

use cyclestack_spec::{Cause, Causes, FlushKind};

use super::front_end::skip_if;
use super::*;
use crate::assembler::{Csr, F, Float, Op, Size};

/// A division of 1000 cycles, and then `adds` independent additions.
pub(super) fn behind_a_division(overrides: &str, adds: usize) -> Vec<Lifetime> {
    let code = program(|asm| {
        asm.op(Op::Divu, A, B, B);
        (0..adds).for_each(|_| asm.op(Op::Add, C, B, B));
    });
    let core = plain(&format!("latency.divide = 1000\n{overrides}"));
    Simulated::of(&core, &code).lifetimes[2..][..adds].to_vec()
}

/// The sizes of the groups that share a cycle.
pub(super) fn groups(lifetimes: &[Lifetime], cycle: fn(&Lifetime) -> Cycle) -> Vec<usize> {
    lifetimes.chunk_by(|a, b| cycle(a) == cycle(b)).map(<[_]>::len).collect()
}

#[test]
fn a_row_is_the_next_four_instructions_and_only_a_bubble_splits_it() {
    // The first two additions share their row with the division and the instruction before it.
    let commits = |overrides: &str| {
        groups(&behind_a_division(&format!("rob_rows = true\n{overrides}"), 13), |life| life.left)
    };
    assert_eq!(commits(""), [2, 4, 4, 3]);
    assert_eq!(commits("queues.integer.entries = 1"), [2, 4, 4, 3]);
    // Three come in each cycle, and dispatch takes one row: after a short one, it falls behind.
    assert_eq!(commits("fetch.width = 3"), [1, 1, 4, 4, 3]);
    assert_eq!(commits("commit_width = 8"), [6, 7]);
    assert_eq!(commits("commit_width = 2"), [1, 1, 2, 2, 2, 2, 2, 1]);
}

#[test]
fn rows_are_counted_from_the_last_flush() {
    let code = program(|asm| {
        asm.read_csr(A, Csr::FloatFlags);
        asm.op(Op::Divu, A, B, B);
        (0..11).for_each(|_| asm.op(Op::Add, C, B, B));
    });
    let run = Simulated::of(&plain("rob_rows = true"), &code);
    let committed: Vec<_> = run.committed().copied().collect();
    assert_eq!(groups(&committed[2..14], |life| life.left), [4, 4, 4]);
}

#[test]
fn a_short_row_takes_a_whole_row_of_the_reorder_buffer() {
    let room = |overrides: &str| {
        let adds = behind_a_division(&format!("rob_rows = true\n{overrides}"), 40);
        let room = adds.iter().take_while(|add| add.dispatched + 500 < adds[0].left).count();
        assert_eq!(adds[room].refused_in(Cycle(900)).0, Causes::from(Cause::Rob));
        1 + room
    };
    assert_eq!([room("rob = 20\nfetch.width = 1"), room("rob = 21\nfetch.width = 1")], [5, 6]);
    // The instruction before the division has committed, and left its place in the row empty.
    assert_eq!([room("rob = 20"), room("rob = 21"), room("rob = 22")], [19, 21, 22]);
}

#[test]
fn a_slot_of_dispatch_needs_as_many_free_entries_in_every_queue() {
    // Six entries, less the loads that wait in them, are left for slots 0, 1 and so on.
    let dispatches = |holds: bool, loads| {
        let code = program(|asm| {
            asm.op(Op::Divu, A, X::ZERO, BASE);
            asm.op(Op::Add, A, A, BASE);
            (0..loads).for_each(|_| asm.load(Size::Byte, C, A, 0));
            (0..10).for_each(|_| asm.op(Op::Add, C, B, B));
        });
        let core =
            format!("latency.divide = 1000\nqueues.memory.entries = 6\nany_queue_holds = {holds}");
        let run = Simulated::of(&plain(&core), &code);
        let adds = &run.lifetimes[3 + loads..][..10];
        let early = adds.iter().take_while(|add| add.dispatched < run.lifetimes[1].completed);
        groups(&early.copied().collect::<Vec<_>>(), |life| life.dispatched).into_iter().max()
    };
    assert_eq!(
        [2, 4, 5, 6].map(|loads| dispatches(true, loads)),
        [Some(4), Some(2), Some(1), None]
    );
    assert_eq!(dispatches(false, 6), Some(4));
}

#[test]
fn nothing_commits_or_flushes_before_it_has_left_the_pipeline_of_its_port() {
    let code = program(|asm| {
        asm.load(Size::Double, A, BASE, 0);
        asm.op(Op::Add, B, A, A);
        asm.load(Size::Double, C, BASE, 0);
        skip_if(asm, If::Eq, |asm| asm.op(Op::Add, C, C, C));
    });
    let ports = "[{ count = 2, units = ['load', 'store'], depth = 9 }]";
    let core = plain(&format!("execute_depth = 5\nqueues.memory.ports = {ports}"));
    let run = Simulated::of(&core, &code);
    let [add, branch] = [run.lifetimes[2], run.lifetimes[4]];
    assert_eq!((add.completed, add.left), (add.issued + 1, add.issued + 5));
    assert_eq!(branch.flush.map(|flush| flush.at), Some(branch.issued + 4));
    let store = program(|asm| asm.store(Size::Word, B, BASE, 0));
    let store =
        Simulated::of(&core.with("tlb.data_entries", 0.into()).unwrap(), &store).lifetimes[1];
    assert_eq!(store.left, store.issued + 9);
}

#[test]
fn a_branch_keeps_its_tag_for_a_while_after_it_issues() {
    let (divide, _, held, _) = queues::fill("branch_tags = 5\nbranch_tag_delay = 4", |asm| {
        let itself = asm.here();
        asm.branch(If::Ne, A, A, itself);
    });
    assert_eq!(held.dispatched, divide.completed + 4 + 1);
}

#[test]
fn a_division_takes_a_step_for_each_bit_of_its_quotient_and_one_more() {
    let latency = |dividend: i64, divisor: i64| {
        let code = program(|asm| {
            asm.li(A, dividend);
            asm.li(B, divisor);
            asm.op(Op::Divu, C, A, B);
        });
        let core = plain("latency = { divide = 5, divide_step = 2 }");
        let divide = Simulated::of(&core, &code).all(Kind::Divide)[0];
        divide.completed - divide.issued
    };
    assert_eq!([latency(255, 1), latency(255, 16), latency(-1, 1)], [9, 5, 64].map(|n| 5 + 2 * n));
}

#[test]
fn a_flush_may_free_the_divider_of_a_wrong_path() {
    let code = program(|asm| {
        asm.op(Op::Mul, B, BASE, BASE);
        skip_if(asm, If::Ne, |asm| asm.op(Op::Divu, A, C, C));
        asm.op(Op::Divu, A, C, C);
    });
    let divisions = |frees: bool| {
        let core = plain(&format!("latency.divide = 100\nflushes_free_divider = {frees}"));
        let run = Simulated::of(&core, &code);
        (run.lifetimes[3], run.all(Kind::Divide)[0])
    };
    let ((wrong, late), (_, prompt)) = (divisions(false), divisions(true));
    assert_eq!([late.issued, prompt.issued], [wrong.issued + 100, prompt.dispatched + 1]);
}

#[test]
fn a_floating_point_divider_may_start_before_its_last_result_is_out() {
    let core = plain("latency = { float_divide = 23, float_divide_overlap = 3 }");
    assert_eq!(loop_cycles(&core, 4, |asm| asm.float(Float::Div, F(1), F(1), F(2))), 4.0 * 23.0);
    assert_eq!(loop_cycles(&core, 4, |asm| asm.float(Float::Div, F(1), F(2), F(2))), 4.0 * 20.0);
}

#[test]
fn reading_the_address_and_converting_an_integer_may_have_their_own_units_and_latencies() {
    let ports = "[{ count = 1, units = ['jump', 'int-to-float'] }, \
                 { count = 3, units = ['alu', 'branch', 'multiply', 'divide', 'bit-count'] }]";
    let core =
        format!("latency = {{ jump = 4, int_to_float = 5 }}\nqueues.integer.ports = {ports}");
    let both = |asm: &mut Assembler| {
        let itself = asm.here();
        asm.la(A, itself);
        asm.convert(F(1), B);
    };
    assert_eq!(loop_cycles(&plain(&core), 6, both), 12.0);
    let run = Simulated::of(&plain(&core), &program(both));
    assert_eq!([1, 3].map(|at| run.lifetimes[at].completed - run.lifetimes[at].issued), [4, 5]);
}

#[test]
fn with_strict_barriers_a_csr_access_waits_for_the_stores_and_an_atomic_flushes() {
    let code = program(|asm| {
        asm.store(Size::Double, B, BASE, 0);
        asm.read_csr(A, Csr::FloatFlags);
        asm.op(Op::AtomicAdd, A, BASE, B);
    });
    let run = |strict: bool| {
        let run = Simulated::of(&plain(&format!("strict_barriers = {strict}")), &code);
        (run.lifetimes[2].dispatched - run.lifetimes[1].left, run.all(Kind::Load)[0].flush_kind())
    };
    // The store misses in both caches, and memory is 52.5 ns away at 3.2 GHz.
    assert_eq!([run(false), run(true)], [(1, None), (3 + 24 + 168, Some(FlushKind::Serialize))]);
}
