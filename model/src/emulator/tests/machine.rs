//! Instructions, faults and limits, on a few instructions at a time.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{CODE, DATA, ECALL, capturing, operands, program};
use crate::emulator::{Emulator, Environment, STACK_BOTTOM, emulate, hart::float::NAN_BOX};
use crate::isa::tests::random_encoding;

const LOOP: u32 = 0x6f;
const LOAD: u32 = 0x0005_3603; // ld a2, 0(a0)
const STORE: u32 = 0x00b5_3023; // sd a1, 0(a0)

/// About to run these instructions, with `a0` and `a1`, and `fa0` and `fa1`, set to `values`.
fn emulator(instructions: &[u32], values: [u64; 2]) -> Emulator {
    let mut emulator = Emulator::new(&program(instructions), &capturing()).unwrap();
    emulator.hart.registers[10..12].copy_from_slice(&values);
    emulator.hart.registers[42..44].copy_from_slice(&values);
    emulator
}

/// The result and flags of one instruction.
fn outcome(instruction: u32, values: [u64; 2]) -> (u64, u8) {
    let mut emulator = emulator(&[instruction], values);
    let executed = emulator.step().unwrap().unwrap();
    (emulator.hart.registers[usize::from(executed.inst.rd)], emulator.hart.fcsr.flags)
}

#[test]
fn division_by_zero_and_overflow_give_the_specified_results() {
    let [div, rem, divuw] = [0x02b5_4633, 0x02b5_6633, 0x02b5_563b];
    assert_eq!(outcome(div, [7, 0]).0, u64::MAX);
    assert_eq!(outcome(rem, [7, 0]).0, 7);
    assert_eq!(outcome(div, [1 << 63, u64::MAX]).0, 1 << 63);
    assert_eq!(outcome(rem, [1 << 63, u64::MAX]).0, 0);
    assert_eq!(outcome(divuw, [7, 1 << 32]).0, u64::MAX);
}

#[test]
fn a_word_of_zeros_has_32_trailing_zeros_whatever_lies_above_it() {
    assert_eq!(outcome(0x6015_161b, [1 << 63, 0]).0, 32);
}

#[test]
fn floats_round_and_raise_flags_at_the_edges_of_their_range() {
    let [fmul, fdiv, fsqrt] = [0x12b5_0653, 0x1ab5_0653, 0x5a05_0653];
    let [toward_zero, up] = [1 << 12, 3 << 12];
    let [inexact, underflow, overflow, by_zero, invalid] = [1, 2, 4, 8, 16];
    let (tiny, root) = (f64::MIN_POSITIVE, std::f64::consts::SQRT_2);
    for (instruction, operands, result, flags) in [
        (fmul, [1.5, 2.0], 3.0, 0),
        (fdiv, [1.0, 3.0], 1.0 / 3.0, inexact),
        (fdiv | up, [1.0, 3.0], (1.0f64 / 3.0).next_up(), inexact),
        (fdiv, [1.0, 0.0], f64::INFINITY, by_zero),
        (fmul | toward_zero, [f64::MAX, 2.0], f64::MAX, overflow | inexact),
        (fmul, [tiny, 1f64.next_down()], tiny, underflow | inexact),
        (fmul, [tiny.next_down(), 1f64.next_up()], tiny, inexact),
        (fsqrt | toward_zero, [2.0, 0.0], root.next_down(), inexact),
        (fsqrt, [-1.0, 0.0], f64::from_bits(0x7ff8 << 48), invalid),
    ] {
        let found = outcome(instruction, operands.map(f64::to_bits));
        assert_eq!(found, (result.to_bits(), flags), "{instruction:#x} on {operands:?}");
    }
}

#[test]
fn a_single_that_is_not_boxed_is_a_quiet_nan() {
    let (fadd, one) = (0x00b5_0653, u64::from(1f32.to_bits()));
    assert_eq!(outcome(fadd, [one, one | NAN_BOX]), (0x7fc0_0000 | NAN_BOX, 0));
}

#[test]
fn an_access_may_straddle_two_pages() {
    let mut emulator = emulator(&[STORE, LOAD], [DATA + 4093, 0x0102_0304_0506_0708]);
    assert_eq!(emulator.step().unwrap().unwrap().address, DATA + 4093);
    emulator.run_to(2).unwrap();
    assert_eq!(emulator.hart.registers[12], 0x0102_0304_0506_0708);
}

#[test]
fn a_fault_names_the_address_and_the_cause() {
    for (instruction, a0, message) in [
        (LOAD, 8, "at 0x10000: it read from 0x8,"),
        (LOAD, u64::MAX, "it read from 0xffffffffffffffff,"),
        (0x0025_200f, 8, "it read from 0x8,"),
        (0x0045_200f, CODE + 9, "it wrote to 0x10009,"),
        (STORE, CODE, "it wrote to 0x10000,"),
        (STORE, STACK_BOTTOM - 8, "overflowed its stack of 256 MiB"),
        (0x0005_0067, DATA, "at 0x20000: it jumped to 0x20000,"),
        (0x00b5_362f, DATA + 4, "atomic access to 0x20004 is misaligned"),
        (0x0200_7057, 0, "instruction 0x2007057, of the vector extension (V); build it"),
        (0xc220_2573, 0, "CSR 0xc22, of the vector extension"),
        (0, 0, "illegal instruction 0x0, of no known extension"),
        (0x3000_2573, 0, "CSR 0x300, as only a bare-metal program"),
        (0x3020_0073, 0, "executed mret, as only a bare-metal program"),
        (0xc030_2573, 0, "unsupported access to CSR 0xc03"),
        (0xa000_007b, 0, "unsupported gem5 operation 0x50"),
        (ECALL, 0, "system call 0;"),
    ] {
        let fault = emulator(&[instruction], [a0, 0]).run_to(2).unwrap_err().to_string();
        assert!(fault.contains(message), "{fault}");
    }
}

#[test]
fn the_exiting_call_is_the_last_instruction_executed() {
    let mut emulator = emulator(&[0x05d0_0893, ECALL], [0x109, 0]);
    let pcs: Vec<_> = std::iter::from_fn(|| Some(emulator.step().unwrap()?.pc)).collect();
    assert_eq!(pcs, [CODE, CODE + 4]);
    emulator.run_to(5).unwrap();
    assert_eq!((emulator.exit_status(), emulator.instructions()), (Some(9), 2));
}

#[test]
fn an_endless_program_stops_at_the_limit_which_skipping_does_not_use_up() {
    let environment = Environment { instruction_limit: 100, ..capturing() };
    let fault = emulate(&program(&[LOOP]), &environment).unwrap_err();
    assert!(fault.to_string().contains("limit of 100 instructions"));

    let mut emulator = Emulator::new(&program(&[LOOP]), &environment).unwrap();
    emulator.run_to(1000).unwrap();
    while emulator.step().is_ok() {}
    assert_eq!(emulator.instructions(), 1100);
}

#[test]
fn looking_ahead_reports_an_endless_run_and_leaves_other_faults_to_the_run_itself() {
    let environment = Environment { instruction_limit: 100, ..capturing() };
    let ends = |code| Emulator::new(&program(&[code]), &environment).unwrap().check_that_it_ends();
    assert!(ends(LOOP).unwrap_err().to_string().contains("limit of 100 instructions"));
    assert!(ends(LOAD).is_ok());
}

#[test]
fn fast_forwarding_any_distance_ends_where_stepping_does() {
    // addi a1, a1, 3; rdinstret a3; add a1, a1, a3; the store and load; bnez a1, .-20
    let code = [0x0035_8593, 0xc020_26f3, 0x00d5_85b3, STORE, LOAD, 0xfe05_96e3];
    let mut stepped = emulator(&code, [DATA, 0]);
    for count in 0..40 {
        let mut skipped = emulator(&code, [DATA, 0]);
        skipped.run_to(count).unwrap();
        assert_eq!((skipped.hart.pc, skipped.instructions()), (stepped.hart.pc, count));
        assert_eq!(skipped.hart.registers, stepped.hart.registers);
        stepped.step().unwrap();
    }
}

#[test]
fn touching_more_memory_than_the_limit_stops_the_program() {
    // addi sp, sp, -2048; sd zero, 0(sp); j .-8
    let program = program(&[0x8001_0113, 0x0001_3023, 0xff9f_f06f]);
    let fault = emulate(&program, &Environment { memory_limit: 1 << 20, ..capturing() });
    assert!(fault.unwrap_err().to_string().contains("memory limit of 1 MiB"));
}

#[test]
fn the_wrong_path_finds_instructions_in_executable_memory_only() {
    let mut emulator = emulator(&[LOOP, LOAD], [0, 0]);
    assert_eq!(emulator.inst_at(CODE + 4), Some(&crate::isa::decode(LOAD)));
    for pc in [0, DATA, u64::MAX - 1, u64::MAX] {
        assert_eq!(emulator.inst_at(pc), None);
    }
}

#[test]
fn code_that_outgrows_the_cache_of_decoded_instructions_is_still_found() {
    // Each is a `lui` of its own number.
    let code = Vec::from_iter((0..16_000).map(|number| number << 12 | 0x537));
    let mut emulator = emulator(&code, [0, 0]);
    for _ in 0..3 {
        for (pc, &bits) in (CODE..).step_by(4).zip(&code) {
            assert_eq!(emulator.inst_at(pc), Some(&crate::isa::decode(bits)));
        }
        emulator.hart.code.flush();
    }
}

#[test]
fn no_instruction_panics_or_changes_a_register_but_its_destination() {
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    let mut emulator = emulator(&[LOOP], [0, 0]);
    for _ in 0..100_000 {
        let bits = if rng.random_ratio(1, 4) { rng.random() } else { random_encoding(&mut rng) };
        let inst = crate::isa::decode(bits);
        if bits == ECALL {
            continue;
        }
        let op = inst.step(CODE).op;
        for source in op.sources.into_iter().filter(|source| source.index() > 0) {
            emulator.hart.registers[source.index()] = operands::integer(&mut rng);
        }
        let mut expected = emulator.hart.registers;
        let [dest, _] = op.destinations;
        if emulator.hart.execute(CODE, &inst).is_ok() && dest.index() > 0 {
            expected[dest.index()] = emulator.hart.registers[dest.index()];
        }
        assert_eq!(emulator.hart.registers, expected, "{}", inst.disassemble(CODE));
    }
}

#[test]
fn the_vdso_gives_the_time_of_the_system_call_without_one() {
    use crate::assembler::X;
    use crate::{Symbols, program::kernel};
    let symbols = Symbols::of(&kernel::CODE);
    // The function and its arguments, then the seconds and the unit of the fraction that it gives.
    for (name, arguments, seconds, unit, enters_kernel) in [
        ("__vdso_clock_gettime", [1, DATA], 7, 1, false),
        ("__vdso_clock_gettime", [0, DATA], 1_577_836_807, 1, false),
        ("__vdso_gettimeofday", [DATA, 0], 1_577_836_807, 1000, false),
        ("__vdso_clock_gettime", [2, DATA], 0, 1, true),
    ] {
        let function = symbols.functions().iter().find(|function| function.name == name).unwrap();
        let program = super::assembled(|asm| {
            super::call(asm, 101, &[DATA as i64, 0]);
            asm.li(X(5), function.range.start.0 as i64);
            (10..).zip(arguments).for_each(|(register, value)| asm.li(X(register), value as i64));
            asm.jalr(X::RA, X(5));
            asm.exit();
        });
        let mut emulator = Emulator::new(&program, &capturing()).unwrap();
        let slept = [7u64, 999_999_000].map(u64::to_le_bytes);
        emulator.hart.memory.write(DATA, slept.as_flattened()).unwrap();
        let steps = std::iter::from_fn(|| emulator.step().unwrap());
        let calls = steps.filter(|step| step.inst.class().is_system()).count();
        let time = [DATA, DATA + 8].map(|at| emulator.hart.memory.load::<8>(at).unwrap());
        let fraction = if enters_kernel { 0 } else { 999_999_000 };
        assert_eq!((time[0], calls), (seconds, 2 + usize::from(enters_kernel)), "{name}");
        assert!((fraction..fraction + 50).contains(&(time[1] * unit)), "{name}: {time:?}");
    }
}
