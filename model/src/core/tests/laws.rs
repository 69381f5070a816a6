//! What holds of every program on every core.

use cyclestack_spec::{
    Cause, Causes, Cycle, Execution, Machine, Pc, Sink, Source, SourceError, laws,
};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::RandomProgram;
use crate::emulator::Emulator;

const INSTRUCTIONS: u64 = 4000;

/// Values for fields of a core, among them the smallest and largest allowed.
const CHOICES: &[(&str, &[i64])] = &[
    ("width", &[1, 2, 5, 32]),
    ("issue_width", &[1, 3, 64]),
    ("commit_width", &[1, 3, 32]),
    ("rob", &[1, 7, 64, 128, 4096]),
    ("load_queue", &[1, 5, 4096]),
    ("store_queue", &[1, 3, 8, 4096]),
    ("integer_registers", &[33, 40, 8192]),
    ("float_registers", &[33, 8192]),
    ("branch_tags", &[1, 4, 4096]),
    ("recovery_width", &[1, 4096]),
    ("issue_delay", &[0, 2]),
    ("commit_delay", &[0, 1, 9]),
    ("execute_depth", &[0, 1, 64]),
    ("branch_tag_delay", &[0, 5]),
    ("latency.divide_step", &[0, 3]),
    ("latency.float_divide_overlap", &[0, 64]),
    ("latency.late_wakeup", &[0, 4]),
    ("latency.jump", &[0, 3]),
    ("release_delay", &[0, 3]),
    ("recovery_delay", &[0, 64]),
    ("serialize_delay", &[0, 7]),
    ("trap_latency", &[0, 100]),
    ("dependence_bytes", &[1, 64]),
    ("latency.forward", &[0, 1, 70]),
    ("l1i.latency", &[1, 5]),
    ("l1d.response_latency", &[0, 9]),
    ("l1d.line_latency", &[0, 9]),
    ("dram.banks", &[0, 3]),
    ("predictor.indirect_ways", &[0, 1, 64]),
    ("predictor.address_shift", &[1, 6]),
    ("store_sets", &[0, 1, 32768]),
    ("fetch.width", &[1, 3, 32]),
    ("fetch.bytes", &[8, 64]),
    ("fetch.target_queue", &[0, 1, 2, 7]),
    ("fetch.buffer", &[1, 1024]),
    ("fetch.decode_depth", &[1, 4]),
    ("fetch.depth", &[4, 64]),
    ("fetch.taken_penalty", &[0, 3]),
    ("fetch.redirect_delay", &[0, 64]),
    ("predictor.tage_entries", &[2, 8192]),
    ("predictor.max_history", &[4, 2048]),
    ("predictor.btb_entries", &[4, 64]),
    ("predictor.tage_columns", &[1, 32]),
    ("predictor.loop_entries", &[0, 1, 64]),
    ("predictor.micro_btb_entries", &[0, 1]),
    ("predictor.indirect_entries", &[0, 2]),
    ("tlb.l2_ways", &[1, 64]),
    ("predictor.return_stack", &[1, 3]),
    ("latency.alu", &[1, 2]),
    ("latency.divide", &[1, 63, 64, 200]),
    ("l1i.kib", &[1]),
    ("l1d.kib", &[1]),
    ("l1d.mshrs", &[1, 256]),
    ("l1d.prefetch_lines", &[0, 16]),
    ("llc.kib", &[0, 64]),
    ("tlb.instruction_entries", &[0, 1]),
    ("tlb.data_entries", &[0, 1]),
];

const SWITCHES: &[&str] = &[
    "rob_rows",
    "branch_checkpoints",
    "split_stores",
    "memory_keeps_entries",
    "recovery_stops_commit",
    "csr_flushes",
    "early_replays",
    "fetch.line_buffer",
    "l1i.blocks",
    "l1d.blocks",
    "predictor.jumps_in_history",
    "predictor.decode_takes_branches",
    "predictor.learns_targets_at_flush",
    "predictor.compressed_branch_fault",
    "any_queue_holds",
    "strict_barriers",
    "flushes_free_divider",
    "replays_stop_fetch",
    "load_retries",
    "ordered_loads",
    "line_buffers",
    "fetch.whole_groups",
    "fetch.holds_short_branches",
    "l1d.random_replacement",
    "dram.duplex",
    "predictor.history_by_bank",
    "predictor.flushes_clear_history",
    "predictor.repairs_top_return",
    "predictor.late_overrides",
];

/// Each preset, and then presets with a third of their fields changed, each with its own program.
fn cases() -> impl Iterator<Item = (CoreConfig, Program, Simulation)> {
    let presets = presets();
    (0..100).map(move |seed| {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut core = presets[seed as usize % presets.len()].clone();
        for (field, values) in CHOICES {
            if seed >= 10 && rng.random_ratio(1, 3) {
                core = core.with(field, (*values.choose(&mut rng).unwrap()).into()).unwrap();
            }
        }
        for field in SWITCHES {
            if seed >= 10 && rng.random_ratio(1, 2) {
                // Some need another.
                core = core.with(field, rng.random::<bool>().into()).unwrap_or(core);
            }
        }
        let program = RandomProgram::new(seed).program();
        let span =
            Span { skip: 0, warmup: Some(seed % 2 * 20_000), instructions: Some(INSTRUCTIONS) };
        let interrupts = (0..seed % 3 * 4).map(|_| (Cycle(rng.random_range(0..3000)), 40));
        let simulation = simulation(&core, &program, span).with_interrupts(interrupts);
        (core, program, simulation)
    })
}

#[test]
fn every_execution_is_well_formed_and_commits_what_the_emulator_runs() {
    let mut seen = Causes::NONE;
    for (seed, (_, program, mut simulation)) in cases().enumerate() {
        let run = Simulated::play(&mut simulation);
        let mut emulator = Emulator::new(&program, &Environment::default()).unwrap();
        emulator.run_to(seed as u64 % 2 * 20_000).unwrap();
        let expected = (0..INSTRUCTIONS).map(|_| Pc(emulator.step().unwrap().unwrap().pc));
        let committed = run.committed().map(|life| life.pc);
        assert!(committed.filter(|pc| !Simulation::HANDLER.contains(pc)).eq(expected), "{seed}");
        for life in &run.lifetimes {
            seen |= life.all_events() | life.refused_in(life.arrived).0;
        }
    }
    assert_eq!(Causes::ALL - seen, Causes::of(&[Cause::Bubble, Cause::Unknown]));
}

#[test]
fn the_streaming_reference_equals_the_rule_on_what_the_core_emits() {
    for (_, _, mut simulation) in cases().take(6) {
        let mut execution = Execution::record(&mut simulation).unwrap();
        execution.lifetimes.truncate(1500);
        while execution.lifetimes.pop_if(|life| !life.committed()).is_some() {}
        assert_eq!(laws::streaming_equals_slot_by_slot(&execution), Ok(()));
    }
}

fn equals_cycle_by_cycle(core: &CoreConfig, mut simulation: Simulation) -> bool {
    let run = Simulated::play(&mut simulation);
    let mut slow = Execution { machine: core.machine(), lifetimes: Vec::new() };
    simulation.play_with::<selector::Selector>(&mut slow).unwrap();
    slow.lifetimes == run.lifetimes && simulation.summary() == Some(run.summary)
}

#[test]
fn scheduling_ahead_and_skipping_idle_cycles_change_nothing() {
    for (seed, (core, _, simulation)) in cases().enumerate().step_by(3) {
        assert!(equals_cycle_by_cycle(&core, simulation), "{seed}");
    }
}

#[test]
fn a_second_thread_changes_nothing() {
    let program = RandomProgram::new(1).program();
    let span = Span { skip: 0, warmup: Some(1000), instructions: Some(60_000) };
    for core in presets() {
        let mut alone = simulation(&core, &program, span).with_interrupts([(Cycle(9000), 40)]);
        let mut threaded = alone.clone().with_threads(2.try_into().unwrap());
        let (alone, threaded) = (Simulated::play(&mut alone), Simulated::play(&mut threaded));
        assert!(alone.lifetimes == threaded.lifetimes, "{}", core.name());
        assert_eq!(alone.summary, threaded.summary);
    }
}

#[test]
fn an_error_of_the_sink_stops_a_core_on_another_thread() {
    struct Full;
    impl Sink for Full {
        fn start(&mut self, _: &Machine) -> Result<(), SourceError> {
            Ok(())
        }
        fn accept(&mut self, _: &[Lifetime]) -> Result<(), SourceError> {
            Err("full".into())
        }
    }
    let endless = program(|asm| repeat(asm, 1 << 40, |_| ()));
    let mut threaded =
        simulation(&boom(""), &endless, Span::default()).with_threads(2.try_into().unwrap());
    assert_eq!(threaded.play(&mut Full).unwrap_err().to_string(), "full");
}

/// Recounts, from the lifetimes alone, what was in use in each cycle in which dispatch was held.
#[test]
fn a_held_instruction_names_exactly_the_resources_that_are_full() {
    for (seed, (core, _, mut simulation)) in cases().enumerate() {
        let (run, core) = (Simulated::play(&mut simulation), core.0);
        let (mut older, mut stalled): (Vec<&Lifetime>, u64) = (Vec::new(), 0);
        let (delay, tag_delay) = (u64::from(core.release_delay), u64::from(core.branch_tag_delay));
        // The instructions of a row arrive together.
        let mut row = Cycle::NEVER;
        // The first cycle with a slot for the next instruction, and the slots that are used in it.
        let (mut turn, mut used) = (Cycle(0), 0);
        for life in run.lifetimes.iter().filter(|life| life.arrived != Cycle::NEVER) {
            let (from, to) = (life.arrived.max(turn), life.dispatched.min(life.left + 1));
            older.retain(|older| older.left + delay + tag_delay >= from);
            // A core with rows asks for nothing in the cycle of a flush.
            let asks = if core.rob_rows { to.min(life.left) } else { to };
            let edges = (from < asks)
                .then(|| [from, Cycle(from.0.midpoint(asks.0 - 1)), Cycle(asks.0 - 1)]);
            for cycle in edges.into_iter().flatten() {
                // A squash frees entries at once.
                let freed = |life: &Lifetime| life.left + if life.committed() { delay } else { 0 };
                let in_window = || older.iter().filter(|older| freed(older) >= cycle);
                let resolved = |life: &Lifetime| {
                    life.issued.known().map_or(life.left, |at| at + delay + tag_delay)
                };
                let tagged = |kind| matches!(kind, Kind::Branch | Kind::Indirect | Kind::Return);
                let loads = in_window().filter(|older| older.kind == Kind::Load);
                let tags =
                    older.iter().filter(|older| tagged(older.kind) && resolved(older) >= cycle);
                let causes = life.refused_in(cycle).0;
                let mut rows: Vec<Cycle> = in_window().map(|older| older.arrived).collect();
                rows.dedup();
                let full = [
                    in_window().count() == core.rob as usize
                        || core.rob_rows
                            && life.arrived != row
                            && rows.len() == core.rob.div_ceil(core.width) as usize,
                    life.kind == Kind::Load && loads.count() == core.load_queue as usize,
                    tagged(life.kind) && tags.count() == core.branch_tags as usize,
                ];
                let named =
                    [Cause::Rob, Cause::LoadQueue, Cause::BranchTags].map(|c| causes.contains(c));
                assert!(!causes.is_empty() && named == full, "{seed}, cycle {cycle}: {life:?}");
            }
            stalled += to - from;
            assert!(life.refused_in(to).0.is_empty(), "{seed}: {life:?}");
            if life.dispatched == Cycle::NEVER {
                (turn, used) = (life.left + 1, 0);
                continue;
            }
            assert_eq!(life.holder.is_some(), from < to, "{seed}: {life:?}");
            used = if to == turn { used + 1 } else { 1 };
            (turn, used) = if used == core.width { (to + 1, 0) } else { (to, used) };
            row = life.arrived;
            older.push(life);
        }
        // What is fetched after the last instruction is counted, but not recorded.
        let ends_straight = run.lifetimes.last().unwrap().flush.is_none();
        assert!(!ends_straight || stalled == run.summary.dispatch_stall_cycles, "{seed}");
    }
}

#[test]
fn the_watchdog_reports_a_core_that_cannot_go_on() {
    let mut core = CoreConfig::default();
    core.0.branch_tags = 0;
    let code = program(|asm| repeat(asm, 2, |_| ()));
    let error = Execution::record(&mut simulation(&core, &code, Span::default())).unwrap_err();
    assert!(
        error.to_string().contains("deadlocked") && error.to_string().contains("0x1000c"),
        "{error}"
    );
}
