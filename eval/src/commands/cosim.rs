//! `cosim`: a SystemVerilog module against its policy.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use cyclestack_policies::AnyPolicy;
use cyclestack_spec::Machine;

use super::flags::TableFlags;
use super::{Context, Status};
use crate::error::{Error, Result};
use crate::measure::cosim::{
    self, Bench, Builder, Interface, LEAST_RECORDS, Outcome, Simulator, SourceFile, Top, Triggers,
    random, sources, stream,
};
use crate::report::Format;
use crate::report::cosim::{VectorWriter, describe, table, template};
use crate::run::{Input, InputOptions, RunOptions, Within, refuse_regions};

/// With no input, so many instructions of these follow the random executions; more for a long capture.
const WORKLOADS: ([&str; 3], u64) = (["late_store", "three_culprits", "random:1"], 4000);

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("job").args(["rtl", "template", "vectors"]).required(true).multiple(true))]
#[command(after_help = "\
Examples:
  cyclestack cosim --policy dip --rtl policies/rtl/dip.sv
  cyclestack cosim --policy tip --template
  cyclestack cosim four_phases --policy tip --vectors tip-vectors

Exit status: 0 equal, 1 a mismatch or a failed assertion, 2 the module could not be built or run, or
an input gave fewer than 10 records.")]
pub(super) struct Args {
    /// A built-in workload, random:SEED, a RISC-V executable, a suite, a trace or a recording [default: random executions and a few workloads]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The policy, with any settings
    #[arg(long, value_name = "NAME")]
    policy: String,
    /// A SystemVerilog file of the module; repeat it for several
    #[arg(long, value_name = "FILE")]
    rtl: Vec<PathBuf>,
    /// The module's name [default: the only module, or the policy's name]
    #[arg(long, value_name = "MODULE", value_parser = sources::identifier, conflicts_with = "template")]
    top: Option<String>,
    /// A value for a further parameter of the module; repeat it for several
    #[arg(long, value_name = "NAME=N", value_parser = sources::parameter, conflicts_with = "template")]
    parameter: Vec<(String, i32)>,
    /// Print an empty module, with its ports and the layout of its record
    #[arg(long, conflicts_with_all = ["rtl", "vectors", "format"])]
    template: bool,
    /// Write stimulus, expected records and a testbench for another simulator
    #[arg(long, value_name = "DIR")]
    vectors: Option<PathBuf>,
    /// With no INPUT: how many random executions to try on each machine
    #[arg(long, value_name = "N", default_value = "400", conflicts_with = "inputs")]
    cases: Within<1, 100_000_000>,
    /// The mean cycles between triggers in a program or trace [default: 1, 2, 6 and 40 in turn]
    #[arg(long, value_name = "N")]
    period: Option<Within<1, { u32::MAX as u64 }>>,
    /// The seed of executions and triggers
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,
    /// Keep compiled files in this folder, and use them again
    #[arg(long, value_name = "DIR", requires = "rtl")]
    cache: Option<PathBuf>,
    /// Stop a module that makes no progress for so many seconds
    #[arg(long, value_name = "SECONDS", default_value = "10")]
    timeout: Within<1, 86_400>,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    run: RunOptions,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Status> {
        let policy = &context.policies.named(&self.policy)?;
        let inputs = self.inputs(context, policy)?;
        if self.template {
            let machine = stream::machine(&mut inputs[0].open(NonZeroUsize::MIN)?)?;
            self.table.output.write(template(&Interface::new(policy, &machine)?))?;
            return Ok(Status::Fine);
        }
        let files: Vec<_> =
            self.rtl.iter().map(|path| SourceFile::read(path)).collect::<Result<_>>()?;
        let name = self.top.clone().map_or_else(|| sources::top_module(&files, policy), Ok)?;
        let top = Top { name, parameters: self.parameter.clone() };

        let mut report = None;
        if let Some(folder) = &self.vectors {
            let mut writer = VectorWriter::new(folder)?;
            let (outcomes, _) = self.drive(policy, &inputs, &mut writer)?;
            writer.finish(&top)?;
            let title = format!("Vectors of {policy} in {}", folder.display());
            report = Some((table(&outcomes, "written").titled(title), None));
        }
        if !files.is_empty() {
            let builder =
                Builder::new(&files, &top, self.cache.as_deref(), !self.inputs.is_empty())?;
            let mut simulator = Simulator::new(builder, self.timeout.0, context.progress.clone());
            let (outcomes, mismatch) = self.drive(policy, &inputs, &mut simulator)?;
            // The random executions cover the machine of the default workloads, which may be too short.
            let needed = outcomes.len().saturating_sub(if self.inputs.is_empty() {
                inputs.len()
            } else {
                0
            });
            let thin = outcomes[..needed].iter().find(|it| it.counts.records < LEAST_RECORDS);
            if let Some(Outcome { name, counts, .. }) = thin.filter(|_| mismatch.is_none()) {
                return Err(Error::new(format!(
                    "{name}: {} records were due, and a pass needs {LEAST_RECORDS}; lower --period, or give a longer input or more --cases",
                    counts.records
                )));
            }
            let title =
                format!("The module {} against the policy {policy} (seed {})", top.name, self.seed);
            report = Some((table(&outcomes, "equal").titled(title), mismatch));
        }

        let Some((table, mismatch)) = report else { return Ok(Status::Fine) };
        let mut text = table.render(self.table.format);
        match &mismatch {
            Some(mismatch) if self.table.format == Format::Table => text.extend(["\n", mismatch]),
            Some(mismatch) => context.progress.note(mismatch),
            None => {}
        }
        self.table.output.write(text)?;
        Ok(if mismatch.is_some() { Status::Failed } else { Status::Fine })
    }

    fn inputs(&self, context: &Context, policy: &AnyPolicy) -> Result<Vec<Input>> {
        let (inputs, run) = (self.inputs.clone(), self.run.clone());
        let mut options = InputOptions { inputs, run, ..InputOptions::default() };
        if self.inputs.is_empty() {
            let (names, instructions) = WORKLOADS;
            options.inputs = names.map(PathBuf::from).into();
            let joined =
                random::executions_to_join(&Interface::new(policy, &cosim::machines()[0])?)?;
            options.run.instructions.get_or_insert(instructions * joined.div_ceil(8) as u64);
        }
        let inputs = context.inputs(&options)?;
        refuse_regions(&inputs).map(|()| inputs)
    }

    /// Gives `bench` all the stimulus, up to the first mismatch, and describes that.
    fn drive(
        &self,
        policy: &AnyPolicy,
        inputs: &[Input],
        bench: &mut dyn Bench,
    ) -> Result<(Vec<Outcome>, Option<String>)> {
        let mut machines: Vec<Machine> = Vec::new();
        if self.inputs.is_empty() {
            machines.extend(cosim::machines());
            machines.extend(inputs[0].core().map(|core| core.machine()));
        }
        let mut outcomes = Vec::new();
        let mut keep = |outcome: Outcome, disassembly: &dyn Fn(_) -> _| {
            let mismatch = outcome.failure.as_ref().map(|it| describe(policy, it, disassembly));
            outcomes.push(outcome);
            mismatch
        };
        for machine in &machines {
            let outcome = random::run(policy, machine, (self.cases.0 as u32, self.seed), bench)?;
            if let mismatch @ Some(_) = keep(outcome, &|_| None) {
                return Ok((outcomes, mismatch));
            }
        }
        let triggers = self.period.map_or(Triggers::Mixed, |it| Triggers::Period(it.0 as u32));
        for input in inputs {
            let mut run = input.open(NonZeroUsize::MIN)?;
            let outcome = stream::run(policy, &mut run, (triggers, self.seed), bench)?;
            run.tell();
            if let mismatch @ Some(_) = keep(outcome, &|pc| run.disassembly(pc)) {
                return Ok((outcomes, mismatch));
            }
        }
        Ok((outcomes, None))
    }
}
