//! `overhead`: storage, data rate and slowdown.

use cyclestack_model::toml_file::count;

use super::flags::{JobsFlag, TableFlags};
use super::{Context, Status};
use crate::error::Result;
use crate::measure::Experiment;
use crate::measure::cosim::stream;
use crate::measure::overhead::{Hertz, Method, Study};
use crate::report::Table;
use crate::report::overhead::{self as tables, Report};
use crate::run::{Input, InputOptions, PolicyOption, SeedOptions, StageOption, grouped};

#[derive(clap::Args)]
#[command(mut_arg("seeds", |seeds| seeds.default_value("5").help("How many seeds to run")))]
#[command(after_help = "\
Examples:
  cyclestack overhead sudoku --policy dip,dip:buffer=64
  cyclestack overhead fft --rate 250,4k,64k
  cyclestack overhead --policy all --registers --core wide

With no --policy, it runs dip, dt, tip and nci.")]
pub(super) struct Args {
    #[command(flatten)]
    policy: PolicyOption,
    #[command(flatten)]
    stage: StageOption,
    /// Triggers in a second, such as 4000, 4k or 4kHz [default: 4kHz]
    #[arg(long, value_name = "HZ,…", value_delimiter = ',', value_parser = hertz)]
    rate: Vec<Hertz>,
    /// What the operating system is assumed to add to each interrupt; it is shown apart
    #[arg(long, value_name = "CYCLES", value_parser = count, default_value_t = Study::OS_CYCLES)]
    os_cycles: u64,
    /// The error at a rate is that of the samples which so long a run would give
    #[arg(long, value_name = "S", default_value_t = Study::SECONDS)]
    seconds: f64,
    /// Measure with the policy's own interrupts, and scale nothing; needs a long run or a high rate
    #[arg(long)]
    direct: bool,
    /// Print the storage alone, one row for each register
    #[arg(long, conflicts_with_all = ["rate", "os_cycles", "seconds", "direct"])]
    registers: bool,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    jobs: JobsFlag,
    #[command(flatten)]
    seeds: SeedOptions,
    #[command(flatten)]
    inputs: InputOptions,
}

fn hertz(text: &str) -> Result<Hertz, String> {
    let text = text.to_lowercase().replace(' ', "");
    let whole = count(text.strip_suffix("hz").unwrap_or(&text));
    whole.map(Hertz).map_err(|_| "give a whole number of hertz, such as 4000 or 4kHz".into())
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Status> {
        let mut rates = if self.rate.is_empty() { vec![Study::RATE] } else { self.rate };
        rates.sort();
        rates.dedup();
        let mut experiment =
            Experiment::new(context.policies(&self.policy, &["dip", "dt", "tip", "nci"])?);
        experiment.stages = self.stage.stages();
        experiment.validate()?;
        let sampling = experiment
            .policies
            .iter()
            .filter(|policy| experiment.stages_of(policy).next().is_some());
        let study = Study {
            experiment: Experiment {
                seeds: self.seeds.into(),
                jobs: self.jobs.get(),
                ..Experiment::new(sampling.cloned().collect())
            },
            rates,
            seconds: self.seconds,
            os_cycles: self.os_cycles,
            method: if self.direct { Method::Direct } else { Method::Scaled },
        };
        let (inputs, format) = (context.inputs(&self.inputs)?, self.table.format);
        let text = if self.registers {
            registers(&study, &inputs)?.render(format)
        } else {
            let (costs, scores) = study.run(&inputs)?;
            let report = Report { study: &study, costs: &costs, scores: &scores };
            if !format.for_people() {
                context.warn(report.caveats());
                report.blanks().iter().for_each(|note| context.progress.note(note));
            }
            report.render(format)
        };
        self.table.output.write(text)?;
        Ok(Status::Fine)
    }
}

/// No program is run, but a trace is read for the shape of its machine.
fn registers(study: &Study, inputs: &[Input]) -> Result<Table> {
    let mut storages = Vec::new();
    let machine = |input: &Input| Some(input.simulation()?.machine());
    for same in grouped(inputs.iter(), |&it| it.core().zip(machine(it)).ok_or(it.name())) {
        let name = same[0].core_name().unwrap_or(same[0].name());
        let machine = stream::machine(&mut same[0].open(study.experiment.jobs)?)?;
        let policies = study.experiment.policies.iter();
        storages.extend(policies.map(|policy| (name, policy.label(), policy.storage(&machine))));
    }
    let borrowed: Vec<_> =
        storages.iter().map(|(machine, policy, storage)| (*machine, *policy, storage)).collect();
    Ok(tables::registers(&borrowed))
}
