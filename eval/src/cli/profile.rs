//! `profile`: the cycle stacks, exact or as policies see them.

use std::io::{IsTerminal, stdout};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use cyclestack_policies::Trigger;

use super::flags::{JobsFlag, OutputFlag, PolicyFlag, SamplingFlags, SetupFlags, StageFlag};
use super::{Context, Status};
use crate::error::{Error, Result};
use crate::experiment::Experiment;
use crate::output;
use crate::profile::format::{self, Format, Layout, Screen};
use crate::profile::{By, Profiled, Request};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cyclestack profile four_phases
  cyclestack profile four_phases --by line --policy dt
  cyclestack profile trace.o3.zst --elf program --format html -o profile.html")]
#[command(mut_arg("seeds", |seeds| seeds.default_value("1").help("Pool the samples of so many seeds")))]
pub(super) struct Args {
    /// A built-in workload, random:SEED, a static RISC-V executable, a trace, or -
    input: PathBuf,
    #[command(flatten)]
    layout: LayoutFlags,
    #[command(flatten)]
    stage: StageFlag,
    #[command(flatten)]
    policy: PolicyFlag,
    /// The format of the result
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
    #[command(flatten)]
    output: OutputFlag,
    #[command(flatten)]
    jobs: JobsFlag,
    #[command(flatten)]
    sampling: SamplingFlags,
    #[command(flatten)]
    setup: SetupFlags,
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
            stages: self.stage.stages()?,
            sampling: self.sampling(context)?,
            activity: self.format.needs_activity(),
            threads: self.jobs.get(),
        };
        let profiled = Profiled::of(&self.setup.input(&self.input, context)?, &request)?;
        let file = self.output.output.as_deref();
        output::write(file, |out| format::write(&profiled, self.format, &layout, out))?;
        Ok(Status::Fine)
    }

    fn sampling(&self, context: &Context) -> Result<Option<Experiment>> {
        let flags = &self.sampling;
        let samples = !flags.rates().is_empty()
            || flags.collisions
            || flags.trigger != Trigger::default()
            || flags.seeds.range() != (1..2);
        match &self.policy.policy[..] {
            [] if samples => Err(Error::new(
                "the exact stacks are not sampled; add --policy, or leave out the sampling flags",
            )),
            [] => Ok(None),
            _ if flags.rates().len() > 1 => {
                Err(Error::new("a profile has one rate; give one number to --samples or --period"))
            }
            names => Ok(Some(Experiment {
                stages: self.stage.stages()?,
                ..flags.experiment(context.policies.select(names)?, self.jobs)
            })),
        }
    }
}
