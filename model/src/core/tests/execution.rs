//! Latencies, ports and widths.

use cyclestack_spec::Kind;

use super::*;
use crate::assembler::{Count, F, Float, Op, Size};

#[test]
fn a_dependent_chain_takes_the_sum_of_its_latencies() {
    let core = plain(
        "latency = { alu = 2, bit_count = 3, multiply = 5, divide = 70, float_add = 6, \
         float_multiply = 7, float_divide = 11 }",
    );
    let chain = |link: fn(&mut Assembler)| loop_cycles(&core, 10, link);
    assert_eq!(chain(|asm| asm.op(Op::Add, A, A, B)), 20.0);
    assert_eq!(chain(|asm| asm.count(Count::Ones, A, A)), 30.0);
    assert_eq!(chain(|asm| asm.op(Op::Mul, A, B, A)), 50.0);
    assert_eq!(chain(|asm| asm.op(Op::Divu, A, A, B)), 700.0);
    assert_eq!(chain(|asm| asm.float(Float::Add, F(1), F(1), F(2))), 60.0);
    assert_eq!(chain(|asm| asm.float(Float::Mul, F(1), F(1), F(2))), 70.0);
    assert_eq!(chain(|asm| asm.float(Float::Div, F(1), F(1), F(2))), 110.0);
}

#[test]
fn independent_work_is_bound_by_its_ports() {
    let twelve = |body: fn(&mut Assembler)| loop_cycles(&plain(""), 12, body);
    assert_eq!(twelve(|asm| asm.op(Op::Mul, A, B, B)), 12.0);
    assert_eq!(twelve(|asm| asm.load(Size::Double, A, BASE, 0)), 6.0);
    assert_eq!(twelve(|asm| asm.float(Float::Add, F(1), F(2), F(2))), 6.0);
}

#[test]
fn the_narrowest_stage_sets_the_rate() {
    let cycles = |overrides| loop_cycles(&plain(overrides), 22, |asm| asm.op(Op::Add, A, B, B));
    assert_eq!(cycles(""), 6.0);
    assert_eq!(cycles("width = 3"), 8.0);
    assert_eq!(cycles("issue_width = 2"), 12.0);
    assert_eq!(cycles("commit_width = 1"), 24.0);
    assert_eq!(cycles("fetch.width = 1"), 24.0);
}

#[test]
fn a_divider_takes_one_division_at_a_time() {
    let divide = |asm: &mut Assembler| asm.op(Op::Divu, A, B, B);
    assert_eq!(loop_cycles(&plain("latency.divide = 17"), 4, divide), 4.0 * 17.0);
    let two_dividers = CoreConfig::preset("gem5").unwrap();
    assert_eq!(loop_cycles(&two_dividers, 4, divide), 2.0 * 20.0);
}

#[test]
fn k10_has_three_integer_pipes_but_counts_bits_on_one() {
    let k10 = CoreConfig::preset("k10").unwrap();
    assert_eq!(loop_cycles(&k10, 22, |asm| asm.op(Op::Add, A, B, B)), 8.0);
    assert_eq!(loop_cycles(&k10, 22, |asm| asm.count(Count::LeadingZeros, A, A)), 22.0 * 4.0);
    let counts =
        program(|asm| repeat(asm, 400, |asm| (0..22).for_each(|_| asm.count(Count::Ones, A, B))));
    let run = Simulated::of(&k10, &counts);
    assert_eq!(run.steady_cycles(), 22.0);
    assert!(run.summary.scheduler_full_cycles > run.summary.cycles * 3 / 4);
}

#[test]
fn on_k10_memory_operations_wait_in_the_integer_schedulers_and_bit_counts_pass_a_multiply() {
    let k10 = CoreConfig::preset("k10").unwrap().with("latency.divide", 1000.into()).unwrap();
    let code = program(|asm| {
        asm.op(Op::Divu, A, BASE, BASE);
        asm.op(Op::Mul, A, A, BASE);
        (0..30).for_each(|_| asm.load(Size::Word, C, A, 0));
    });
    let run = Simulated::of(&k10, &code);
    let waiting =
        run.lifetimes[2..].iter().filter(|life| life.dispatched < run.lifetimes[1].completed);
    assert_eq!(waiting.count(), 3 * 8);
    let both = |asm: &mut Assembler| {
        asm.op(Op::Mul, A, B, B);
        asm.count(Count::Ones, C, B);
    };
    assert!(loop_cycles(&k10, 11, both) < 13.0);
}

#[test]
fn the_feeder_is_the_producer_of_the_last_operand() {
    let code = program(|asm| {
        asm.op(Op::Divu, A, C, C);
        asm.op(Op::Mul, B, C, C);
        asm.op(Op::Add, C, B, A);
    });
    let run = Simulated::of(&plain(""), &code);
    let [divide, multiply, add] = run.lifetimes[1..4] else { unreachable!() };
    assert_eq!((divide.kind, divide.feeder, multiply.feeder), (Kind::Divide, None, None));
    assert_eq!((add.feeder, add.issued), (Some(divide.pc), divide.completed));
}
