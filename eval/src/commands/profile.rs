//! `profile`: the cycle stacks, exact or as policies see them.

use std::io::{IsTerminal, stdout};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::flags::{JobsFlag, OutputFlag};
use super::{Context, Status};
use crate::error::{Error, Result};
use crate::measure::Experiment;
use crate::measure::profile::{By, Profiled, Request};
use crate::report::Format;
use crate::report::profile::{self, Layout, Screen};
use crate::run::{Description, PolicyOption, RunOptions, SamplingOptions, StageOption, output};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cyclestack profile four_phases
  cyclestack profile four_phases --by line --policy dt
  cyclestack profile trace.o3.zst --elf program --format html -o profile.html")]
#[command(mut_arg("seeds", |seeds| seeds.default_value("1").help("Pool the samples of so many seeds")))]
pub(super) struct Args {
    /// A built-in workload, random:SEED, a RISC-V executable, SUITE.toml:NAME, a trace, a recording, or -
    input: PathBuf,
    #[command(flatten)]
    layout: LayoutFlags,
    #[command(flatten)]
    stage: StageOption,
    #[command(flatten)]
    policy: PolicyOption,
    /// The format of the result
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
    #[command(flatten)]
    output: OutputFlag,
    #[command(flatten)]
    jobs: JobsFlag,
    #[command(flatten)]
    sampling: SamplingOptions,
    #[command(flatten)]
    run: RunOptions,
}

/// Which places are shown.
#[derive(clap::Args)]
pub(super) struct LayoutFlags {
    /// What counts as one place
    #[arg(
        long,
        visible_alias = "granularity",
        value_name = "PLACE",
        value_enum,
        ignore_case = true
    )]
    by: Option<By>,
    /// The most rows in a table for people; formats for programs are never cut
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,
}

impl LayoutFlags {
    pub fn layout(&self, output: &OutputFlag) -> Layout {
        let screen = if output.output.is_some() { Screen::PLAIN } else { Screen::of_stdout() };
        Layout { by: self.by, top: self.top.map(NonZeroUsize::get), screen }
    }
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Status> {
        if self.format == Format::Pprof && self.output.output.is_none() && stdout().is_terminal() {
            return Err(Error::new(
                "pprof is a binary format; give a file, as in -o profile.pb.gz",
            ));
        }
        let layout = self.layout.layout(&self.output);
        let request = Request {
            by: layout.by,
            stages: self.stage.stages(),
            sampling: self.sampling(context)?,
            activity: !matches!(self.format, Format::Svg | Format::Pprof | Format::Folded),
            threads: self.jobs.get(),
        };
        let profiled = Profiled::of(&context.input(&self.input, &self.run)?, &request)?;
        if self.format == Format::Csv {
            context.warn(profiled.doubts());
        }
        let file = self.output.output.as_deref();
        output::write(file, |out| profile::write(&profiled, self.format, &layout, out))?;
        Ok(Status::Fine)
    }

    fn sampling(&self, context: &Context) -> Result<Option<Experiment>> {
        let (stage, sampling) = (self.stage.clone(), self.sampling.clone());
        let description = Description { stage, sampling, ..Description::default() };
        let policies = context.policies.select(&self.policy.policy)?;
        let experiment = Experiment::described(&description, policies);
        let unsampled = SamplingOptions { seeds: self.sampling.seeds, ..Default::default() };
        match &self.policy.policy[..] {
            [] if self.sampling != unsampled || experiment.seeds != (1..2) => Err(Error::new(
                "the exact stacks are not sampled; add --policy, or leave out the sampling flags",
            )),
            [] => Ok(None),
            _ if experiment.rates.len() > 1 => {
                Err(Error::new("a profile has one rate; give one number to --samples or --period"))
            }
            _ => Ok(Some(Experiment { jobs: self.jobs.get(), ..experiment })),
        }
    }
}
