//! `paper`: every table and figure.

use std::path::{Path, PathBuf};

use clap::Parser;
use cyclestack_model::toml_file::count;
use cyclestack_policies::{AnyPolicy, Policies};

use super::eval::DEFAULT_POLICIES;
use super::flags::JobsFlag;
use super::{Context, Status};
use crate::error::{Error, Result};
use crate::measure::Experiment;
use crate::measure::jobs::Store;
use crate::measure::overhead::Study;
use crate::measure::paper::{Paper, Provenance};
use crate::report;
use crate::run::{Description, HIDDEN, InputOptions, PolicyOption, SeedOptions, Setup, Within};
use crate::run::{hide_path, hide_value, refuse_pipes};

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
        let (arguments, recorded) = match &earlier {
            None => (published(&typed), self.recorded),
            Some(earlier) => (earlier.arguments.clone(), parsed(earlier, &typed)?),
        };
        let builtin = Policies::builtin();
        let all: Vec<_> = builtin.all().iter().map(AnyPolicy::label).collect();
        let policies = context.policies(&recorded.policy, &all)?;
        let mut description = Description { inputs: recorded.inputs, ..Description::default() };
        description.sampling.seeds = recorded.seeds;
        let inputs = context
            .inputs_on(&description.inputs, &Setup { stores: true, ..context.base.clone() })?;
        refuse_pipes(&inputs)?;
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
        paper.validate()?;
        let open = if self.redraw { Store::finished } else { Store::new };
        let store = open(&self.out, &context.progress)?;
        report::paper::open(&self.out)?;
        paper.survey(&inputs)?;
        let mut record = Provenance::new(arguments, &paper.experiment, &inputs)?;
        earlier.iter().try_for_each(|earlier| record.repeats(earlier))?;
        let evidence = paper.gather(&inputs, &store)?;
        record.figures = Some(evidence.digest);
        earlier.iter().try_for_each(|earlier| record.repeats(earlier))?;
        report::paper::write(&self.out, &evidence, &record)?;
        // Only now: a run that is resumed must find the files that the first one found.
        context.save_files()?;
        context.progress.note(format!("open {}", self.out.join(report::paper::PAGE).display()));
        Ok(Status::Fine)
    }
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

/// The arguments as a record may hold them, one for one. A path under the working directory becomes
/// relative. Other absolute paths, and the values of variables, are hidden.
fn published(arguments: &[String]) -> Vec<String> {
    let here = std::env::current_dir().ok().filter(|here| here.parent().is_some());
    let own = arguments.iter().take_while(|word| *word != "--").count();
    let publish = |(index, word): (usize, &String)| {
        let within = here.as_ref().and_then(|here| Path::new(word).strip_prefix(here).ok());
        match within {
            _ if index >= own => hide_path(word),
            _ if index > 0 && arguments[index - 1] == "--env" => hide_value(word),
            Some(relative) => Path::new(".").join(relative).display().to_string(),
            None => hide_path(word),
        }
    };
    arguments.iter().enumerate().map(publish).collect()
}

/// The record's arguments, in which what is hidden is filled in from those that were `typed`.
fn parsed(record: &Provenance, typed: &[String]) -> Result<Recorded> {
    let shown = published(typed);
    if let Some((extra, _)) = typed.iter().zip(&shown).find(|it| !record.arguments.contains(it.1)) {
        return Err(Error::new(format!(
            "--repeat takes its arguments from the record, which does not have `{extra}`; leave that out"
        )));
    }
    let filled = record.arguments.iter().map(|word| match shown.iter().position(|it| it == word) {
        _ if !word.contains(HIDDEN) => Ok(word),
        Some(index) => Ok(&typed[index]),
        None => Err(Error::new(format!(
            "the record does not publish `{word}`; give that argument again, beside --repeat"
        ))),
    });
    Recorded::try_parse_from(filled.collect::<Result<Vec<_>>>()?).map_err(|error| {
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
            match argument
                .split_once('=')
                .filter(|(flag, value)| flag.starts_with("--") && !value.starts_with('-'))
            {
                Some((flag, value)) => kept.extend([flag.into(), value.into()]),
                None => kept.push(argument),
            }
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
