//! `paper`: every table and figure.

use std::path::{Path, PathBuf};

use clap::Parser;
use cyclestack_policies::{AnyPolicy, Policies};

use super::eval::DEFAULT_POLICIES;
use super::flags::{InputFlags, JobsFlag, PolicyFlag, SeedFlags, count};
use super::{Context, Status};
use crate::error::{Error, Result};
use crate::overhead::Study;
use crate::paper::{self, Plan, Record};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cyclestack paper --out results
  cyclestack paper --out trial four_phases sudoku --instructions 100k
  cyclestack paper --out again --repeat results/record.json

With no --policy, it runs them all. The built-in suite takes some minutes.")]
pub(super) struct Args {
    /// The folder to write into
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// Run again what this record.json describes, and refuse if anything in it has changed
    #[arg(long, value_name = "FILE")]
    repeat: Option<PathBuf>,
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
    policy: PolicyFlag,
    /// What the operating system is assumed to add to each interrupt; it is shown apart
    #[arg(long, value_name = "CYCLES", value_parser = count, default_value_t = Study::OS_CYCLES)]
    os_cycles: u64,
    #[command(flatten)]
    seeds: SeedFlags,
    #[command(flatten)]
    inputs: InputFlags,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Status> {
        let typed = std::env::args_os().skip(2).map(|argument| argument.into_string());
        let typed = typed.collect::<Result<_, _>>().map_err(|argument| {
            Error::new(format!("{argument:?} is not UTF-8, so it cannot be recorded; rename it"))
        })?;
        let typed = recordable(typed);
        let earlier = self.repeat.as_deref().map(Record::load).transpose()?;
        let (arguments, recorded) = match (&earlier, typed.first()) {
            (None, _) => (typed, self.recorded),
            (Some(earlier), None) => (earlier.arguments.clone(), parsed(earlier)?),
            (Some(_), Some(extra)) => {
                return Err(Error::new(format!(
                    "--repeat takes its arguments from the record; leave out `{extra}`"
                )));
            }
        };
        let setup = &recorded.inputs.setup;
        if setup.allow_write.is_some() {
            return Err(Error::new(
                "`paper` runs a program many times, and each run must find the same files; leave out --allow-write",
            ));
        }
        let builtin = Policies::builtin();
        let all: Vec<_> = builtin.all().iter().map(AnyPolicy::label).collect();
        let policies = recorded.policy.or(&all, context)?;
        let plan = Plan {
            featured: featured(&policies, &recorded.policy, context)?,
            policies,
            seeds: recorded.seeds.range(),
            os_cycles: recorded.os_cycles,
            jobs: self.jobs.get(),
            progress: context.progress.clone(),
        };
        let inputs = recorded.inputs.inputs(context)?;
        let files = [&setup.stdin, &setup.elf, &setup.labels].into_iter().flatten();
        let record = Record::new(arguments, &plan, &inputs, files.map(Path::new))?;
        earlier.map_or(Ok(()), |earlier| record.repeats(&earlier))?;
        paper::write(&self.out, &plan, &inputs, &record)?;
        context.progress.note(format!("open {}", self.out.join(paper::PAGE).display()));
        Ok(Status::Fine)
    }
}

/// The policies of the curves: those named, if they are few, or else those that `eval` would run.
fn featured(
    policies: &[AnyPolicy],
    flag: &PolicyFlag,
    context: &Context,
) -> Result<Vec<AnyPolicy>> {
    const LEGIBLE: usize = 8;
    if !flag.policy.is_empty() && policies.len() <= LEGIBLE {
        return Ok(policies.to_vec());
    }
    let mut usual = PolicyFlag { policy: Vec::new() }.or(DEFAULT_POLICIES, context)?;
    usual.retain(|usual| policies.iter().any(|policy| policy.label() == usual.label()));
    Ok(if usual.is_empty() { policies.iter().take(LEGIBLE).cloned().collect() } else { usual })
}

fn parsed(record: &Record) -> Result<Recorded> {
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
        } else if !IDLE.iter().any(with_value) {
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
        let typed = "--out d a -j2 --jobs=3 -o=d --os-cycles 5 -j 1 -- --out x";
        let kept = recordable(typed.split(' ').map(String::from).collect());
        assert_eq!(kept.join(" "), "a --os-cycles 5 -- --out x");
    }
}
