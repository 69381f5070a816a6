//! Threads and signals, in programs from the assembler.

use cyclestack_spec::{Execution, Fate, FlushKind, Pc};

use super::{DATA, assembled, call, capturing, steps};
use crate::assembler::{Assembler, If, Imm, Size, X};
use crate::emulator::{Emulator, Environment, emulate};
use crate::program::{Program, kernel::CONTEXT_SWITCH};
use crate::{CoreConfig, Simulation, Span, Symbols};

const BASE: X = X(8);
const VALUE: X = X(9);
const FUTEX: i64 = 98;
const FLAG: i64 = DATA as i64;

/// Starts a thread that runs `child` and exits. Both have [`DATA`] in [`BASE`].
fn spawn(asm: &mut Assembler, child: impl FnOnce(&mut Assembler)) {
    let parent = asm.label();
    asm.li(BASE, FLAG);
    call(asm, 220, &[0x1_0f00, 0]);
    asm.branch(If::Ne, X::A0, X::ZERO, parent);
    child(asm);
    asm.exit();
    asm.bind(parent);
}

fn exit_with_flag(asm: &mut Assembler) {
    asm.load(Size::Word, X::A0, BASE, 0);
    call(asm, 94, &[]);
}

fn set_flag(asm: &mut Assembler, value: i64) {
    asm.li(VALUE, value);
    asm.store(Size::Word, VALUE, BASE, 0);
}

/// The main thread spins, without a system call, until another has counted down from 80,000.
pub(super) fn spinning() -> Program {
    assembled(|asm| {
        spawn(asm, |asm| {
            asm.li(VALUE, 80_000);
            let count = asm.here();
            asm.imm(Imm::Add, VALUE, VALUE, -1);
            asm.branch(If::Ne, VALUE, X::ZERO, count);
            set_flag(asm, 9);
        });
        let spin = asm.here();
        asm.load(Size::Word, VALUE, BASE, 0);
        asm.branch(If::Eq, VALUE, X::ZERO, spin);
        exit_with_flag(asm);
    })
}

#[test]
fn a_spinning_thread_does_not_starve_another_however_the_emulator_is_driven() {
    let outcome = emulate(&spinning(), &capturing()).unwrap();
    assert_eq!(outcome.exit_status, 9);
    let path = steps(Emulator::new(&spinning(), &capturing()).unwrap());
    assert_eq!(path.len() as u64, outcome.instructions);

    let mut emulator = Emulator::new(&spinning(), &capturing()).unwrap();
    for expected in path.iter().step_by(997) {
        assert_eq!(emulator.step().unwrap().unwrap().pc, expected.0);
        emulator.run_to(emulator.instructions() + 996).unwrap();
    }
}

#[test]
fn the_core_sees_a_switch_of_threads_as_a_flush_of_its_own() {
    let mut simulation =
        Simulation::new(spinning(), capturing(), CoreConfig::default(), Span::default());
    let execution = Execution::record(&mut simulation).unwrap();
    execution.check().unwrap();
    let committed = || execution.lifetimes.iter().filter(|life| life.fate == Fate::Committed);
    let path = steps(Emulator::new(&spinning(), &capturing()).unwrap());
    assert!(committed().map(|life| life.pc.0).eq(path.iter().map(|step| step.0)));

    let switches = committed().filter(|life| life.pc == Pc(CONTEXT_SWITCH));
    let flushes: Vec<_> = switches.map(|life| life.flush.map(|flush| flush.kind)).collect();
    assert_eq!(flushes, [Some(FlushKind::Exception); 3]);
    let symbols = Symbols::of_run(&spinning(), &simulation.opened_files().unwrap());
    assert_eq!(symbols.function_at(Pc(CONTEXT_SWITCH)).unwrap().name, "[context switch]");
}

#[test]
fn a_waiting_thread_runs_no_instructions_while_another_sleeps_for_an_hour() {
    let program = assembled(|asm| {
        spawn(asm, |asm| {
            asm.li(VALUE, 3600);
            asm.store(Size::Double, VALUE, BASE, 16);
            call(asm, 101, &[FLAG + 16, 0]);
            set_flag(asm, 4);
            call(asm, FUTEX, &[FLAG, 1, 1]);
        });
        call(asm, FUTEX, &[FLAG, 0, 0, 0]);
        exit_with_flag(asm);
    });
    let outcome = emulate(&program, &capturing()).unwrap();
    assert!(outcome.exit_status == 4 && outcome.instructions < 60, "{outcome:?}");
}

#[test]
fn a_deadlock_names_what_each_thread_waits_for_even_while_a_timer_ticks() {
    let program = assembled(|asm| {
        spawn(asm, |asm| {
            call(asm, 19, &[0, 0]);
            call(asm, 63, &[4, FLAG + 8, 8]);
        });
        // A timer that expires every second, and that nobody reads.
        for (offset, value) in [(32, 1), (48, 1)] {
            asm.li(VALUE, value);
            asm.store(Size::Double, VALUE, BASE, offset);
        }
        call(asm, 85, &[1, 0]);
        call(asm, 86, &[3, 0, FLAG + 32, 0]);
        call(asm, FUTEX, &[FLAG, 0, 0, 0]);
    });
    let fault = emulate(&program, &capturing()).unwrap_err().to_string();
    for part in ["deadlocked", "thread 100 at 0x1", "the futex at 0x20000", "thread 101 at 0x1"] {
        assert!(fault.contains(part), "{fault}");
    }
}

#[test]
fn a_handler_can_repair_a_fault_and_the_instruction_runs_once() {
    let program = assembled(|asm| {
        let (handler, main) = (asm.label(), asm.label());
        asm.jal(X::ZERO, main);
        asm.bind(handler);
        call(asm, 226, &[FLAG, 4096, 3]);
        asm.jalr(X::ZERO, X::RA);
        asm.bind(main);
        asm.li(BASE, FLAG);
        asm.la(VALUE, handler);
        asm.store(Size::Double, VALUE, BASE, 16);
        call(asm, 134, &[11, FLAG + 16, 0]);
        call(asm, 226, &[FLAG, 4096, 1]);
        set_flag(asm, 6);
        exit_with_flag(asm);
    });
    let environment = Environment { instruction_limit: 100, ..capturing() };
    let outcome = emulate(&program, &environment).unwrap();
    let path = steps(Emulator::new(&program, &environment).unwrap());
    assert_eq!((outcome.exit_status, outcome.instructions), (6, path.len() as u64));
    let distinct: std::collections::BTreeSet<_> = path.iter().map(|step| step.0).collect();
    assert!(distinct.len() == path.len() && distinct.contains(&CONTEXT_SWITCH));
}
