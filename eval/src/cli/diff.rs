//! `diff`: what changed between two programs or two cores.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Command, FromArgMatches};

use cyclestack_model::Span;

use super::flags::{JobsFlag, SetupFlags, StageFlag, TableFlags};
use super::profile::LayoutFlags;
use super::{Context, Status};
use crate::error::{Error, Result};
use crate::input::{Input, Origin};
use crate::profile::{Diff, Profiled, Request};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cyclestack diff ./before ./after
  cyclestack diff four_phases --core boom,wide
  cyclestack diff before.o3.zst after.o3.zst --elf before,after")]
#[command(mut_arg("core", |core| for_each_side(core, "The core of both runs, or of each [default: boom]")))]
#[command(mut_arg("elf", |elf| for_each_side(elf, "The executable of both traces, or of each")))]
pub(super) struct Args {
    /// A built-in workload, random:SEED, a static RISC-V executable, a trace, or -
    before: PathBuf,
    /// Another one [default: the same, on the second --core]
    after: Option<PathBuf>,
    #[command(flatten)]
    layout: LayoutFlags,
    #[command(flatten)]
    stage: StageFlag,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    jobs: JobsFlag,
    #[command(flatten)]
    setups: Setups,
}

fn for_each_side(flag: Arg, help: &'static str) -> Arg {
    flag.action(ArgAction::Append).value_delimiter(',').value_name("A[,B]").help(help)
}

/// The shared flags, with every value of those that may differ between the sides.
struct Setups {
    common: SetupFlags,
    cores: Vec<PathBuf>,
    elfs: Vec<PathBuf>,
}

impl FromArgMatches for Setups {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Setups, clap::Error> {
        let all = |flag| matches.get_many::<PathBuf>(flag).into_iter().flatten().cloned().collect();
        Ok(Setups {
            common: SetupFlags::from_arg_matches(matches)?,
            cores: all("core"),
            elfs: all("elf"),
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Setups::from_arg_matches(matches).map(|setups| *self = setups)
    }
}

impl clap::Args for Setups {
    fn augment_args(command: Command) -> Command {
        SetupFlags::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        SetupFlags::augment_args_for_update(command)
    }
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Status> {
        let layout = self.layout.layout(&self.table.output);
        let request = Request {
            by: layout.by,
            stages: self.stage.stages()?,
            sampling: None,
            activity: false,
            threads: self.jobs.get(),
        };
        let [before, after] = self.inputs(context)?;
        let cut = before.setup.span != Span::default();
        if cut && self.after.as_ref().is_some_and(|after| *after != self.before) {
            context.progress.note("warning: the same range of instructions is other work in another program, so the speed-up may mislead");
        }
        let sides = [Profiled::of(&before, &request)?, Profiled::of(&after, &request)?];
        self.table.output.write(Diff::new(sides, layout.by)?.render(self.table.format, &layout))?;
        Ok(Status::Fine)
    }

    fn inputs(&self, context: &Context) -> Result<[Input; 2]> {
        let Setups { common, cores, elfs } = &self.setups;
        if cores.len() > 2 || elfs.len() > 2 {
            return Err(Error::new("there are two sides; give --core and --elf one value or two"));
        }
        if self.after.is_none() && cores.len() < 2 {
            return Err(Error::new("give a second input, or two cores, as in --core boom,wide"));
        }
        let input = |text: &PathBuf, core: Option<&PathBuf>, elf: Option<&PathBuf>| {
            let flags = SetupFlags { core: core.cloned(), elf: elf.cloned(), ..common.clone() };
            Input::named(text, &flags.setup(context)?)
        };
        let inputs = [
            input(&self.before, cores.first(), elfs.first())?,
            input(self.after.as_ref().unwrap_or(&self.before), cores.last(), elfs.last())?,
        ];
        common.refuse_idle_flags(&inputs)?;
        let traces = inputs.iter().filter(|input| input.program().is_none()).count();
        if cores.len() == 2 && traces > 0 || elfs.len() == 2 && traces < 2 {
            return Err(Error::new(
                "two cores need two programs, and two --elf files two traces; give one",
            ));
        }
        if inputs.iter().all(|input| matches!(input.origin(), Origin::Stdin)) {
            return Err(Error::new(
                "standard input can be read only once; give one side as a file",
            ));
        }
        Ok(inputs)
    }
}
