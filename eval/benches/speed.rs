//! The speed of each part alone, in instructions a second. `scripts/ratios.py` times whole commands.

use std::fmt::Write;
use std::hint::black_box;

use criterion::{BenchmarkGroup, Criterion, Throughput, measurement::WallTime};
use cyclestack_model::trace::{KanataWriter, Trace, TraceOptions};
use cyclestack_model::{CoreConfig, Environment, Output, Program, Simulation, Span, emulate};
use cyclestack_policies::{Policies, Sampling, SignalBatch, Stretches, Wiring};
use cyclestack_spec::{Execution, Lifetime, Machine, Sink, Source, SourceError, Stacks};

const INSTRUCTIONS: u64 = 200_000;

/// A sink that does nothing.
struct Discard;

impl Sink for Discard {
    fn start(&mut self, _: &Machine) -> Result<(), SourceError> {
        Ok(())
    }

    fn accept(&mut self, lifetimes: &[Lifetime]) -> Result<(), SourceError> {
        black_box(lifetimes);
        Ok(())
    }
}

fn signals(execution: &Execution, mut each: impl FnMut(SignalBatch)) {
    let mut wiring = Wiring::new(&execution.machine);
    execution.lifetimes.chunks(1024).for_each(|chunk| each(wiring.accept(chunk)));
    each(wiring.finish());
}

/// The execution as gem5 would print it.
fn o3_pipe_view(execution: &Execution, program: &Program) -> Result<String, SourceError> {
    let mut text = String::new();
    for (life, number) in execution.lifetimes.iter().zip(1..) {
        let tick =
            |cycle: cyclestack_spec::Cycle| cycle.known().map_or(0, |cycle| 500 * (cycle.0 + 1000));
        let instruction = program.disassemble(life.pc).unwrap_or_default();
        writeln!(
            text,
            "O3PipeView:fetch:{}:{:#010x}:0:{number}:{instruction}",
            tick(life.fetched),
            life.pc.0
        )?;
        let stages = [
            ("decode", life.arrived),
            ("rename", life.arrived),
            ("dispatch", life.dispatched),
            ("issue", life.issued),
            ("complete", life.completed),
        ];
        stages
            .iter()
            .try_for_each(|&(stage, cycle)| writeln!(text, "O3PipeView:{stage}:{}", tick(cycle)))?;
        writeln!(
            text,
            "O3PipeView:retire:{}:store:0",
            if life.committed() { tick(life.left) } else { 0 }
        )?;
    }
    Ok(text)
}

fn group<'a>(
    criterion: &'a mut Criterion,
    name: &str,
    instructions: u64,
) -> BenchmarkGroup<'a, WallTime> {
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(instructions)).sample_size(20);
    group
}

fn main() -> Result<(), SourceError> {
    let mut criterion = Criterion::default().configure_from_args();
    let program = Program::from_elf(
        "lz_compress",
        include_bytes!("../workloads/bin/lz_compress.elf")[..].into(),
    )?;
    let mut environment = Environment::default();
    environment.output = Output::Discard;
    let whole = emulate(&program, &environment)?.instructions;
    group(&mut criterion, "model", whole)
        .bench_function("emulator", |b| b.iter(|| emulate(&program, &environment).unwrap()));

    let span = Span::new(0, 0, Some(INSTRUCTIONS));
    let mut simulation = Simulation::new(program.clone(), environment, CoreConfig::default(), span);
    let mut execution = Execution::record(&mut simulation)?;
    let mut writer = KanataWriter::new(Vec::new(), |pc| program.disassemble(pc));
    execution.play(&mut writer)?;
    let mut model = group(&mut criterion, "model", INSTRUCTIONS);
    model.bench_function("core", |b| b.iter(|| simulation.play(&mut Discard).unwrap()));
    for (name, text) in [
        ("gem5 reader", o3_pipe_view(&execution, &program)?.into_bytes()),
        ("kanata reader", writer.finish()?),
    ] {
        let mut trace = Trace::from_bytes(name, text.into(), TraceOptions::default())?;
        model.bench_function(name, |b| b.iter(|| trace.play(&mut Discard).unwrap()));
    }
    model.finish();

    let mut spec = group(&mut criterion, "spec", INSTRUCTIONS);
    spec.bench_function("reference", |b| b.iter(|| Stacks::of(&mut execution).unwrap()));
    spec.bench_function("signals", |b| {
        b.iter(|| signals(&execution, |batch| drop(black_box(batch))))
    });
    spec.finish();

    let mut batches = Vec::new();
    signals(&execution, |batch| batches.push(batch));
    let stretches = Stretches::of(&batches);
    let mut policies = group(&mut criterion, "policy", INSTRUCTIONS);
    for policy in Policies::builtin().all() {
        let sampling = Sampling { tallies: true, stages: vec![(policy.about().stages[0], None)] };
        policies.bench_function(policy.label(), |b| {
            b.iter(|| {
                let mut sampler = policy.sampler(&execution.machine, &sampling);
                sampler.accept(&stretches).and_then(|()| sampler.finish()).unwrap()
            });
        });
    }
    policies.finish();
    criterion.final_summary();
    Ok(())
}
