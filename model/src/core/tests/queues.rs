//! Each resource of dispatch, filled behind one slow instruction.

use cyclestack_spec::{Cause, Causes};

use super::*;
use crate::assembler::{F, Float, Op, Size};

/// Runs a division that takes 1000 cycles to write `A`, and then 30 fillers. Returns the division,
/// how many fillers dispatch behind it, the first that does not, and what refuses that one at last.
pub(super) fn fill(
    overrides: &str,
    filler: impl Fn(&mut Assembler),
) -> (Lifetime, usize, Lifetime, Causes) {
    let code = program(|asm| {
        asm.op(Op::Divu, A, B, B);
        (0..30).for_each(|_| filler(asm));
    });
    let run = Simulated::of(&plain(&format!("latency.divide = 1000\n{overrides}")), &code);
    let (divide, fillers) = (run.lifetimes[1], &run.lifetimes[2..]);
    let room = fillers.iter().take_while(|life| life.dispatched < divide.completed).count();
    let held = fillers[room];
    (divide, room, held, held.refused_in(divide.completed).0)
}

fn add(asm: &mut Assembler) {
    asm.op(Op::Add, C, B, B);
}

#[test]
fn a_full_rob_holds_the_next_instruction_until_its_head_commits() {
    let (divide, room, held, causes) = fill("rob = 20", add);
    assert_eq!((room, causes), (19, Cause::Rob.into()));
    assert_eq!((held.dispatched, held.holder), (divide.left + 1, Some(divide.pc)));
}

#[test]
fn a_full_issue_queue_holds_the_next_instruction_until_one_issues() {
    let (divide, room, held, causes) =
        fill("queues.integer.entries = 9", |asm| asm.op(Op::Add, C, A, A));
    assert_eq!((room, causes), (9, Cause::IssueQueue.into()));
    assert_eq!((held.dispatched, held.holder.unwrap().0), (divide.completed + 1, divide.pc.0 + 4));
}

#[test]
fn a_full_load_queue_holds_the_next_load_until_the_oldest_commits() {
    let (divide, room, held, causes) =
        fill("load_queue = 7", |asm| asm.load(Size::Word, C, BASE, 0));
    assert_eq!((room, causes), (7, Cause::LoadQueue.into()));
    assert_eq!((held.dispatched, held.holder.unwrap().0), (divide.left + 1, divide.pc.0 + 4));
}

#[test]
fn a_full_store_queue_holds_the_next_store_until_the_oldest_is_written() {
    let (divide, room, held, causes) =
        fill("store_queue = 6", |asm| asm.store(Size::Word, B, BASE, 0));
    assert_eq!((room, causes), (6, Cause::StoreQueue.into()));
    assert!(held.events.contains(Cause::StoreQueue));
    // The first store misses in both caches, and memory is 52.5 ns away at 3.2 GHz.
    assert_eq!(held.dispatched, divide.left + 3 + 24 + 168);
    assert_eq!(held.holder.unwrap().0, divide.pc.0 + 4);
}

#[test]
fn each_register_file_runs_out_on_its_own() {
    let (divide, room, held, causes) = fill("integer_registers = 42\nfloat_registers = 33", add);
    assert_eq!((room, causes, held.holder), (9, Cause::Registers.into(), Some(divide.pc)));
    let float_add = |asm: &mut Assembler| asm.float(Float::Add, F(1), F(2), F(2));
    let (divide, room, held, causes) =
        fill("integer_registers = 34\nfloat_registers = 37", float_add);
    assert_eq!((room, causes), (5, Cause::Registers.into()));
    assert_eq!(held.holder.unwrap().0, divide.pc.0 + 4);
}

#[test]
fn unresolved_branches_use_up_the_tags() {
    let (divide, room, held, causes) = fill("branch_tags = 5", |asm| {
        let itself = asm.here();
        asm.branch(If::Ne, A, A, itself);
    });
    assert_eq!((room, causes), (5, Cause::BranchTags.into()));
    assert_eq!((held.dispatched, held.holder.unwrap().0), (divide.completed + 1, divide.pc.0 + 4));
}

#[test]
fn every_resource_that_refuses_is_named_for_as_long_as_it_does() {
    let overrides = "rob = 10\nqueues.integer.entries = 9";
    let (divide, _, held, causes) = fill(overrides, |asm| asm.op(Op::Add, C, A, A));
    assert_eq!(causes, Causes::of(&[Cause::Rob, Cause::IssueQueue]));
    assert_eq!(held.refused_in(divide.completed + 1), (Cause::Rob.into(), held.dispatched));
    assert_eq!(held.holder, Some(divide.pc));
}

#[test]
fn an_atomic_waits_for_older_stores_and_holds_what_follows_without_a_flush() {
    let code = program(|asm| {
        asm.store(Size::Double, B, BASE, 0);
        asm.op(Op::AtomicAdd, A, BASE, B);
    });
    let run = Simulated::of(&plain(""), &code);
    let [store, atomic, next] = run.lifetimes[1..4] else { unreachable!() };
    assert_eq!((atomic.dispatched, atomic.holder), (store.left + 3 + 24 + 168, Some(store.pc)));
    assert_eq!((next.dispatched, next.holder), (atomic.left + 1, Some(atomic.pc)));
    assert!(next.committed() && atomic.flush.is_none());
}
