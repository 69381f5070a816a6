//! Sizes, exceptions and wrong paths.

use cyclestack_spec::{Caveat, FlushKind, Kind};

use super::*;
use crate::trace::{Classes, write_cbp2025};
use crate::{Environment, RandomProgram};

#[test]
fn a_calls_size_is_learnt_from_its_return_before_it_is_fetched() {
    // No direct call of x86 has 7 bytes, so a guess would send each return astray.
    let body = [call(0x1001), ret(0x2000), jump(0x1008)];
    assert_eq!(play(&champsim(&body.repeat(50))).summary.mispredictions, 0);
}

#[test]
fn a_return_that_is_returned_to_is_a_call() {
    let body = [call(0x1000), ret(0x1120), ret(0x1240), ret(0x1124), jump(0x1004)];
    let Played { lifetimes, summary, contents } = play(&champsim(&body.repeat(50)));
    let kind = |pc| lifetimes.iter().find(|life| life.pc.0 == pc).unwrap().kind;
    assert_eq!([0x1120, 0x1240, 0x1124].map(kind), [Kind::Indirect, Kind::Return, Kind::Return]);
    assert!(summary.mispredictions < 5, "{summary:?}");
    assert!(contents.to_string().contains("0 indirect calls, 150 returns"));
}

#[test]
fn control_that_moves_with_no_branch_is_an_exception() {
    const KERNEL: u64 = 0xffff_0000_0808_0000;
    let straight = |from: u64| (0..150).map(move |at| op(from + 4 * at, &[1], &[]));
    let records = straight(0x1000).chain([jump(0x1258)]).chain(straight(KERNEL));
    let played = play(&champsim(&Vec::from_iter(records.chain(straight(0x2000)))));
    let traps = played.lifetimes.iter().filter(|it| it.flush_kind() == Some(FlushKind::Exception));
    assert_eq!(Vec::from_iter(traps.map(|life| life.pc.0)), [0x1258, KERNEL + 4 * 149]);
    assert_eq!((played.summary.instructions, played.contents.caveats().count()), (451, 0));
}

#[test]
fn a_repeated_instruction_is_no_exception_and_delay_slots_are_doubted() {
    let repeated = [op(0x1001, &[9], &[9]); 20];
    assert_eq!(play(&champsim(&repeated)).contents.exceptions, 0);
    let delayed = [op(0x1000, &[1], &[]), branch(0x1004, true), op(0x1008, &[2], &[])].repeat(20);
    assert_eq!(Vec::from_iter(play(&champsim(&delayed)).contents.caveats()), [Caveat::Ambiguous]);
}

#[test]
fn a_wrong_path_runs_through_known_code_and_through_filler_where_there_is_none() {
    let round = |taken| [op(0x1000, &[1], &[1]), branch(0x1004, taken)];
    let leave = [&round(false)[..], &[op(0x1008, &[2], &[]), jump(0x100c)]].concat();
    let known = play(&champsim(&[round(true).repeat(200), leave].concat().repeat(2)));
    assert!(known.contents.squashed > 10 && known.summary.mispredictions >= 2);
    let exit = known.lifetimes.iter().rposition(|life| life.flush.is_some()).unwrap();
    let wrong = known.lifetimes[exit + 1..].iter().take_while(|life| !life.committed());
    assert_eq!(Vec::from_iter(wrong.take(3).map(|life| life.pc.0)), [0x1000, 0x1004, 0x1000]);

    // Nothing knows an indirect jump's first target, so fetch goes straight on.
    let unknown = play(&champsim(&[op(0x1000, &[IP], &[1]), op(0x5000, &[1], &[])]));
    let Contents { squashed, filler, .. } = unknown.contents;
    assert!(filler > 0 && filler == squashed);
    assert_eq!((unknown.lifetimes[1].pc.0, unknown.lifetimes[1].kind), (0x1004, Kind::Unknown));
}

#[test]
fn a_program_that_is_written_as_a_trace_commits_the_same_instructions() {
    let (program, span) = (RandomProgram::new(1).program(), Span::new(0, None, Some(20_000)));
    let (environment, mut bytes) = (Environment::default(), Vec::new());
    write_cbp2025((&program, &environment), span, Classes::Own, &mut bytes).unwrap();
    let mut real = Simulation::new(program, environment, CoreConfig::default(), span);
    let path = |lifetimes: Vec<Lifetime>| {
        let committed = lifetimes.into_iter().filter(Lifetime::committed);
        Vec::from_iter(committed.map(|it| (it.pc, it.kind)))
    };
    assert!(path(play(&bytes).lifetimes) == path(Execution::record(&mut real).unwrap().lifetimes));
}
