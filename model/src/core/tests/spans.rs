//! Skipping, warming up and bounding a run.

use cyclestack_spec::{Cycle, Execution, Lifetime, Machine, Pc, Sink, Source, SourceError};

use super::*;
use crate::assembler::Size;
use crate::{Environment, FastForward};

/// 2 + 100 × 3 + 3 instructions.
fn loads() -> Program {
    program(|asm| repeat(asm, 100, |asm| asm.load(Size::Double, A, BASE, 0)))
}

fn span(skip: u64, warmup: impl Into<Option<u64>>, instructions: Option<u64>) -> Simulation {
    simulation(
        &plain("predictor.loop_entries = 0"),
        &loads(),
        Span::new(skip, warmup, instructions),
    )
}

#[test]
fn a_whole_run_reports_its_exit_and_plays_the_same_each_time() {
    let mut simulation = span(0, 0, Some(1000));
    assert_eq!(simulation.summary(), None);
    let Simulated { lifetimes, summary } = Simulated::play(&mut simulation);
    assert_eq!((summary.exit_status, summary.instructions), (Some(0), 305));
    assert_eq!(summary.cycles, lifetimes.last().unwrap().left.0 + 1);
    assert_eq!(Simulated::play(&mut simulation).lifetimes, lifetimes);
}

#[test]
fn the_core_is_warm_unless_a_warm_up_of_none_is_asked_for() {
    let [cold, warm, skipped] =
        [span(150, 0, Some(30)), span(50, 100, Some(30)), span(150, None, Some(30))]
            .map(|mut s| Simulated::play(&mut s));
    for run in [&cold, &warm, &skipped] {
        assert_eq!((run.lifetimes[0].pc, run.committed().count()), (Pc(TEXT + 12), 30));
        assert_eq!((run.summary.exit_status, run.summary.instructions), (None, 30));
    }
    assert!(cold.summary.dcache_misses > 0 && cold.summary.mispredictions > 0);
    assert_eq!((warm.summary.dcache_misses, warm.summary.mispredictions), (0, 0));
    assert_eq!(skipped.summary, warm.summary);
    assert_eq!(warm.lifetimes[0].fetched, Cycle(0));
}

#[test]
fn a_region_starts_with_what_the_caches_and_predictors_have_learned_before_it() {
    // Reads 2,000 lines twice, with four instructions for each.
    let twice = program(|asm| {
        for _ in 0..2 {
            asm.li(BASE, DATA as i64);
            repeat(asm, 2000, |asm| {
                asm.load(Size::Double, A, BASE, 0);
                asm.imm(Imm::Add, BASE, BASE, 64);
            });
        }
    });
    let mut mispredicted = 0;
    for preset in ["boom", "wide", "gem5"] {
        let core =
            CoreConfig::preset(preset).unwrap().with("l1d.prefetch_lines", 0.into()).unwrap();
        let misses = |span| {
            let forward = FastForward::new((&twice, &Environment::default()), &core, span, 0);
            let summary =
                Simulated::play(&mut forward.unwrap().region(8100..12_100).unwrap()).summary;
            (
                summary.llc_misses,
                summary.icache_misses,
                summary.mispredictions + summary.decode_redirects,
            )
        };
        let (cold, warm) = (misses(Span::new(8100, 0, None)), misses(Span::default()));
        assert!(cold.0 >= 990 && cold.1 > 0, "{}: {cold:?}", core.name());
        assert_eq!(warm, (0, 0, 0), "{}", core.name());
        mispredicted += cold.2;
    }
    assert!(mispredicted > 0);
}

#[test]
fn a_run_may_start_and_end_at_any_instruction() {
    for count in (1..12).chain(295..305) {
        assert_eq!(Simulated::play(&mut span(0, 0, Some(count))).committed().count() as u64, count);
        assert_eq!(
            Simulated::play(&mut span(0, count, None)).committed().count() as u64,
            305 - count
        );
    }
}

#[test]
fn a_span_with_nothing_in_it_is_refused() {
    let error = |mut simulation| Execution::record(&mut simulation).unwrap_err().to_string();
    for (skip, warmup) in [(305, 0), (0, 305), (300, 50), (u64::MAX, u64::MAX)] {
        assert!(error(span(skip, warmup, None)).starts_with("it exits after 305 instructions"));
    }
    assert!(error(span(0, 0, Some(0))).contains("--instructions 0"));
}

#[test]
fn an_endless_run_is_refused_before_the_core_has_run_to_the_limit() {
    struct Count(u64);
    impl Sink for Count {
        fn start(&mut self, _: &Machine) -> Result<(), SourceError> {
            Ok(())
        }
        fn accept(&mut self, lifetimes: &[Lifetime]) -> Result<(), SourceError> {
            self.0 += lifetimes.len() as u64;
            Ok(())
        }
    }
    let jump_to_itself = 0x6f_u32.to_le_bytes().into();
    let endless = Program::from_image("endless", TEXT, jump_to_itself, Vec::new(), Vec::new());
    let environment = Environment { instruction_limit: 20_000_000, ..Environment::default() };
    let mut count = Count(0);
    let played = Simulation::new(endless, environment, plain(""), Span::default()).play(&mut count);
    assert!(played.unwrap_err().to_string().contains("limit of 20000000 instructions"));
    assert!(count.0 < 17_000_000);
}

#[test]
fn gem5s_markers_run_and_can_bound_the_span() {
    let [work_begin, work_end, reset, dump, dump_reset, exit] =
        [0x5a, 0x5b, 0x40, 0x41, 0x42, 0x21].map(|m5| m5 << 25 | 0x7b);
    let measured = |code: &[u32], span| {
        let code = code.iter().flat_map(|bits| bits.to_le_bytes()).collect();
        let program = Program::from_image("marked", TEXT, code, Vec::new(), Vec::new());
        let environment = Environment { between_markers: true, ..Environment::default() };
        let mut simulation = Simulation::new(program, environment, plain(""), span);
        Execution::record(&mut simulation).map_err(|error| error.to_string())?;
        let run = Simulated::play(&mut simulation);
        Ok::<Vec<_>, String>(run.committed().map(|life| (life.pc.0 - TEXT) / 4).collect())
    };
    let (nop, all) = (0x13, Span::default());
    let work = [work_begin, nop, nop, work_end, nop, work_begin, nop, work_end, nop, exit];
    assert_eq!(measured(&work, all).unwrap(), [1, 2, 6]);
    assert_eq!(measured(&work, Span::new(1, 100, Some(1))).unwrap(), [2]);
    assert_eq!(measured(&work, Span::new(1, None, Some(5))).unwrap(), [2, 6]);
    assert_eq!(measured(&[reset, nop, reset, nop, dump, nop, exit], all).unwrap(), [3]);
    assert_eq!(measured(&[reset, nop, dump, nop, dump, nop, exit], all).unwrap(), [1, 3]);
    assert_eq!(measured(&[dump_reset, nop, dump_reset, exit], all).unwrap(), [1]);
    assert_eq!(measured(&[work_begin, nop, exit], all).unwrap(), [1, 2]);
    assert!(measured(&work, Span::new(3, 0, None)).unwrap_err().starts_with("3 instructions lie"));
    assert!(measured(&[nop, exit], all).unwrap_err().contains("without m5_work_begin"));
}
