//! Checkpoints, and the counts of a whole run.

use std::collections::BTreeSet;
use std::fs;

use cyclestack_spec::{Execution, Pc};
use tempfile::TempDir;

use super::threads::spinning;
use super::{CODE, DATA, assembled, call, capturing, checkpoints, steps};
use crate::assembler::{If, Imm, Op, Size, X};
use crate::emulator::{Emulator, Environment, emulate};
use crate::{CoreConfig, FastForward, Program, Simulation, Span, Survey, block_vectors};

const BUFFER: i64 = DATA as i64 + 0x1000;

/// Appends standard input to the file `f` byte by byte and prints it. Then it reads `f` back, and
/// exits with the sum of its first two bytes.
fn copying() -> Program {
    let [base, value] = [X(8), X(9)];
    assembled(|asm| {
        asm.li(base, DATA as i64);
        asm.li(value, b'f'.into());
        asm.store(Size::Byte, value, base, 0);
        call(asm, 56, &[-100, DATA as i64, 0o2102]);
        let (next, done) = (asm.here(), asm.label());
        call(asm, 63, &[0, BUFFER, 1]);
        asm.branch(If::Eq, X::A0, X::ZERO, done);
        call(asm, 64, &[3, BUFFER, 1]);
        call(asm, 64, &[1, BUFFER, 1]);
        asm.jal(X::ZERO, next);
        asm.bind(done);
        call(asm, 67, &[3, DATA as i64, 2, 0]);
        asm.load(Size::Byte, X::A0, base, 0);
        asm.load(Size::Byte, value, base, 1);
        asm.op(Op::Add, X::A0, X::A0, value);
        call(asm, 94, &[]);
    })
}

#[test]
fn a_run_from_any_checkpoint_is_the_rest_of_the_whole_run_and_leaves_no_trace() {
    let directory = TempDir::new().unwrap();
    let [input, file] = ["input", "f"].map(|name| directory.path().join(name));
    fs::write(&input, [2, 3, 4]).unwrap();
    fs::write(&file, [40]).unwrap();
    let here = Some(directory.path().to_owned());
    let environment =
        Environment { input: Some(input), directory: here.clone(), writable: here, ..capturing() };
    let checkpoints = checkpoints(&copying(), &environment, 0..120);
    let whole = steps(Emulator::new(&copying(), &environment).unwrap());
    for (at, checkpoint) in checkpoints.iter().enumerate().rev() {
        assert_eq!(steps(checkpoint.resume()), whole[at.min(whole.len())..]);
        let outcome = checkpoint.resume().finish(&mut ()).unwrap();
        assert_eq!((outcome.exit_status, outcome.output), (42, Vec::new()));
    }
    assert!(whole.len() < 120 && fs::read(&file).unwrap() == [40]);
    environment.save_files().unwrap();
    assert_eq!(fs::read(&file).unwrap(), [40, 2, 3, 4]);
}

#[test]
fn threads_switch_at_the_same_places_after_a_checkpoint() {
    let whole = steps(Emulator::new(&spinning(), &capturing()).unwrap());
    let stops = (0..14).chain(100_005..100_020);
    for (at, checkpoint) in stops.clone().zip(checkpoints(&spinning(), &capturing(), stops)) {
        assert!(steps(checkpoint.resume()) == whole[at as usize..], "{at}");
    }
}

#[test]
fn a_region_is_the_span_of_the_same_instructions_whatever_the_instruction_limit() {
    let environment = Environment { instruction_limit: 10, ..capturing() };
    let (core, span) = (CoreConfig::default(), Span::new(104_000, None, Some(2000)));
    let forward = FastForward::new((&spinning(), &environment), &core, span, Span::WARMUP);
    let mut resumed = forward.unwrap().region(span.range()).unwrap();
    let mut skipped = Simulation::new(spinning(), environment, core, span);
    let recorded = std::thread::spawn(move || Execution::record(&mut resumed).unwrap());
    assert!(recorded.join().unwrap() == Execution::record(&mut skipped).unwrap());
}

#[test]
fn checkpoints_share_the_pages_that_were_only_read_between_them() {
    // Writes 50 pages of stack in 150 instructions, then reads them all and writes one.
    let at = X(8);
    let program = assembled(|asm| {
        for writes in [true, false] {
            asm.imm(Imm::Add, at, X::SP, 0);
            for _ in 0..50 {
                (0..2).for_each(|_| asm.imm(Imm::Add, at, at, -2048));
                if writes {
                    asm.store(Size::Double, at, at, 0)
                } else {
                    asm.load(Size::Double, X::A0, at, 0)
                }
            }
        }
        asm.store(Size::Double, X::ZERO, at, 0);
        asm.exit();
    });
    let [first, second] = &checkpoints(&program, &capturing(), [151, 303])[..] else { panic!() };
    assert!(first.pages_in_common(first) > 50);
    assert_eq!(first.pages_in_common(second), first.pages_in_common(first) - 1);
}

#[test]
fn the_counts_of_a_run_are_those_of_its_steps() {
    let path = steps(Emulator::new(&spinning(), &capturing()).unwrap());
    let Survey { files, addresses, .. } =
        Survey::of(&spinning(), &capturing(), Span::default()).unwrap();
    assert_eq!(files, emulate(&spinning(), &capturing()).unwrap().files);
    let distinct: BTreeSet<_> = path.iter().map(|step| Pc(step.0)).collect();
    assert_eq!(addresses, Vec::from_iter(distinct));

    let mut vectors = Vec::new();
    block_vectors(&spinning(), &capturing(), 50_001.try_into().unwrap(), |v| vectors.push(v))
        .unwrap();
    let sums = vectors.iter().map(|vector| vector.values().sum::<u64>() as usize);
    assert!(sums.eq(path.chunks_exact(50_001).map(<[_]>::len)));
    // The entry up to `clone`, the test of its result, and the spinning loop.
    assert_eq!((vectors[0].len(), vectors[0][&Pc(CODE)]), (3, 6));
}
