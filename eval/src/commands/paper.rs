//! `paper`: every table and figure.

use std::path::PathBuf;

use clap::Parser;
use cyclestack_model::toml_file::count;
use cyclestack_policies::{AnyPolicy, Policies};

use super::eval::DEFAULT_POLICIES;
use super::flags::JobsFlag;
use super::{Context, Status};
use crate::error::{Error, Result};
use crate::measure::Experiment;
use crate::measure::overhead::Study;
use crate::measure::paper::{Paper, Provenance, Store};
use crate::report;
use crate::run::{Description, InputOptions, PolicyOption, RunOptions, SeedOptions, Within};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cyclestack paper --out results
  cyclestack paper --out trial four_phases sudoku --instructions 100k
  cyclestack paper --out real debian-suite/suite.toml
  cyclestack paper --out again --repeat results/record.json

With no --policy, it runs them all. The built-in suite takes some minutes.
A run that was stopped goes on where it was, if you give the same command again.")]
pub(super) struct Args {
    /// The folder to write into
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// Run again what this record.json describes, and refuse if anything in it has changed
    #[arg(long, value_name = "FILE")]
    repeat: Option<PathBuf>,
    /// Simulate nothing: draw from the jobs that last finished in the folder, whichever build ran them
    #[arg(long)]
    redraw: bool,
    #[command(flatten)]
    jobs: JobsFlag,
    #[command(flatten)]
    recorded: Recorded,
}

/// The arguments on which the results depend.
#[derive(Parser)]
#[command(about = None, long_about = None, no_binary_name = true)]
struct Recorded {
    #[command(flatten)]
    policy: PolicyOption,
    /// What the operating system is assumed to add to each interrupt; it is shown apart
    #[arg(long, value_name = "CYCLES", value_parser = count, default_value_t = Study::OS_CYCLES)]
    os_cycles: u64,
    /// How many instructions of a long program are interrupted; twice as many run at other widths [default: 5M]
    #[arg(long, value_name = "N")]
    stretch: Option<Within<1000, { 1 << 50 }>>,
    /// The expected number of triggers in each run [default: 187500]
    #[arg(long, value_name = "N", help_heading = "Sampling")]
    samples: Option<Within<1000, { Experiment::MAX_SAMPLES }>>,
    #[command(flatten)]
    seeds: SeedOptions,
    #[command(flatten)]
    inputs: InputOptions,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Status> {
        let typed = std::env::args_os().skip(2).map(|argument| argument.into_string());
        let typed = typed.collect::<Result<_, _>>().map_err(|argument| {
            Error::new(format!("{argument:?} is not UTF-8, so it cannot be recorded; rename it"))
        })?;
        let typed = recordable(typed);
        let earlier = self.repeat.as_deref().map(Provenance::load).transpose()?;
        let (arguments, recorded) = match (&earlier, typed.first()) {
            (None, _) => (typed, self.recorded),
            (Some(earlier), None) => (earlier.arguments.clone(), parsed(earlier)?),
            (Some(_), Some(extra)) => {
                return Err(Error::new(format!(
                    "--repeat takes its arguments from the record; leave out `{extra}`"
                )));
            }
        };
        refuse_writing(&recorded.inputs.run)?;
        let builtin = Policies::builtin();
        let all: Vec<_> = builtin.all().iter().map(AnyPolicy::label).collect();
        let policies = context.policies(&recorded.policy, &all)?;
        let mut description = Description { inputs: recorded.inputs, ..Description::default() };
        description.sampling.seeds = recorded.seeds;
        let inputs = context.inputs(&description.inputs)?;
        inputs.iter().try_for_each(|input| refuse_writing(&input.setup.options))?;
        let featured = featured(&policies, &recorded.policy, context)?;
        let paper = Paper {
            on_long_runs: if recorded.policy.policy.is_empty() { &featured } else { &policies }
                .clone(),
            featured,
            samples: recorded.samples.map_or(Experiment::SAMPLES, |samples| samples.0),
            stretch: recorded.stretch.map_or(Study::STRETCH, |stretch| stretch.0),
            experiment: Experiment {
                jobs: self.jobs.get(),
                ..Experiment::described(&description, policies)
            },
            description,
            os_cycles: recorded.os_cycles,
            progress: context.progress.clone(),
        };
        let record = Provenance::new(arguments, &paper.experiment, &inputs)?;
        earlier.map_or(Ok(()), |earlier| record.repeats(&earlier))?;
        paper.validate()?;
        report::paper::prepare(&self.out)?;
        let open = if self.redraw { Store::finished } else { Store::new };
        let evidence = paper.gather(&inputs, &open(&self.out, &context.progress)?)?;
        report::paper::write(&self.out, &evidence, &record)?;
        context.progress.note(format!("open {}", self.out.join(report::paper::PAGE).display()));
        Ok(Status::Fine)
    }
}

fn refuse_writing(options: &RunOptions) -> Result<()> {
    let cause = "`paper` runs a program many times, and each run must find the same files; leave out --allow-write";
    options.executable.allow_write.as_ref().map_or(Ok(()), |_| Err(Error::new(cause)))
}

/// The policies of the curves: those named, if they are few, or else those that `eval` would run
/// and this project's own.
fn featured(
    policies: &[AnyPolicy],
    flag: &PolicyOption,
    context: &Context,
) -> Result<Vec<AnyPolicy>> {
    const LEGIBLE: usize = 10;
    const OURS: &[&str] = &["dip-1", "dip-pool", "dip-burst", "dip-lean"];
    if !flag.policy.is_empty() && policies.len() <= LEGIBLE {
        return Ok(policies.to_vec());
    }
    let mut usual =
        context.policies(&PolicyOption::default(), &[DEFAULT_POLICIES, OURS].concat())?;
    usual.retain(|usual| policies.iter().any(|policy| policy.label() == usual.label()));
    Ok(if usual.is_empty() { policies.iter().take(LEGIBLE).cloned().collect() } else { usual })
}

fn parsed(record: &Provenance) -> Result<Recorded> {
    Recorded::try_parse_from(&record.arguments).map_err(|error| {
        let version = &record.cyclestack;
        Error::new(format!(
            "the record's arguments are not `paper`'s ({}); repeat it with cyclestack {version}",
            error.kind()
        ))
    })
}

/// The arguments as they were typed, without the flags that change no result.
fn recordable(typed: Vec<String>) -> Vec<String> {
    const IDLE: [&str; 5] = ["--out", "--jobs", "--repeat", "-o", "-j"];
    let (mut typed, mut kept) = (typed.into_iter(), Vec::new());
    while let Some(argument) = typed.next() {
        let with_value = |flag: &&str| {
            let value = argument.strip_prefix(flag);
            value.is_some_and(|value| value.starts_with('=') || !flag.starts_with("--"))
        };
        if argument == "--" {
            kept.extend(std::iter::once(argument).chain(&mut typed));
        } else if IDLE.contains(&argument.as_str()) {
            typed.next();
        } else if argument != "--redraw" && !IDLE.iter().any(with_value) {
            kept.push(argument);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::recordable;

    #[test]
    fn the_folder_and_the_jobs_are_not_recorded_however_they_are_typed() {
        let typed = "--out d a -j2 --jobs=3 -o=d --os-cycles 5 -j 1 --redraw -- --out x";
        let kept = recordable(typed.split(' ').map(String::from).collect());
        assert_eq!(kept.join(" "), "a --os-cycles 5 -- --out x");
    }
}
