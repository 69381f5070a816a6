//! The command line. Each command has a file of its own, with its flags.

mod check;
mod cosim;
mod diff;
mod eval;
mod explain;
mod export;
mod flags;
mod list;
mod outputs;
mod overhead;
mod paper;
mod profile;
mod record;
mod score;
mod sweep;
mod verify;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use cyclestack_policies::{AnyPolicy, Policies};
use cyclestack_spec::Policy;

use crate::error::{Error, Result};
use crate::run::{
    Input, InputOptions, PolicyOption, Progress, RunOptions, Setup, Spelling, output,
};
use outputs::Outputs;

/// Tells how wrong a hardware profiler is, and why
#[derive(Parser)]
#[command(name = "cyclestack", version, max_term_width = 100)]
#[command(
    after_help = "Example:\n  cyclestack eval four_phases\n\nExit status: 0 fine, 1 a bound or law failed, 2 bad usage or input."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// How far each policy is from the exact cycle stacks
    Eval(eval::Args),
    /// Runs programs and traces once, so that policies can be rated on them quickly
    Record(record::Args),
    /// What each policy costs: storage, data rate and slowdown
    Overhead(overhead::Args),
    /// Every table and figure for a paper, and one page that holds them all
    Paper(paper::Args),
    /// The cycle stacks at dispatch and commit, exact or as a policy sees them
    Profile(profile::Args),
    /// A pipeline diagram of some cycles, with the owner of every slot
    Explain(explain::Args),
    /// Check the laws on random executions and all small ones, or prove a policy exact
    Verify(verify::Args),
    /// Check that a SystemVerilog module takes the same samples as a policy
    Cosim(cosim::Args),
    /// The error of samples that something else took
    Score(score::Args),
    /// The execution as a Kanata log, an instruction trace or basic-block vectors
    Export(export::Args),
    /// Holds policies to the bounds in a file: the gate for CI
    Check(check::Args),
    /// A large experiment that can be resumed, on threads, in shards or on Slurm
    Sweep(sweep::Args),
    /// What changed between two programs or two cores
    Diff(diff::Args),
    /// The policies, workloads, cores and knobs that can be named
    List(list::Args),
    /// A script that completes commands and flags in a shell
    #[command(
        after_help = "Example:\n  cyclestack completions bash > ~/.local/share/bash-completion/completions/cyclestack"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// How a command that could run has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Fine,
    /// A bound or a law does not hold.
    Failed,
    /// A bound or a claim cannot be judged.
    Doubtful,
}

/// What every command is given.
struct Context<'a> {
    policies: &'a Policies,
    progress: Progress,
    outputs: Outputs,
    /// What all runs of the command share.
    base: Setup,
}

impl<'a> Context<'a> {
    fn new(policies: &'a Policies, progress: Progress, outputs: Outputs) -> Context<'a> {
        let mut base = Setup { progress: progress.clone(), ..Setup::default() };
        base.environment.guards_input = true;
        Context { policies, progress, outputs, base }
    }

    /// Writes to the disk what the programs have written.
    fn save_files(&self) -> Result<()> {
        Ok(self.base.environment.save_files()?)
    }

    /// The policies named; with none, the built-in ones in `default` and all of the user's own.
    fn policies(&self, named: &PolicyOption, default: &[&str]) -> Result<Vec<AnyPolicy>> {
        if !named.policy.is_empty() {
            return Ok(self.policies.select(&named.policy)?);
        }
        let own = self.own_policies().map(AnyPolicy::label);
        Ok(self.policies.select(&default.iter().copied().chain(own).collect::<Vec<_>>())?)
    }

    fn inputs(&self, options: &InputOptions) -> Result<Vec<Input>> {
        self.inputs_on(options, &self.base)
    }

    fn inputs_on(&self, options: &InputOptions, base: &Setup) -> Result<Vec<Input>> {
        let here = Path::new("");
        let inputs = options.inputs(here, &options.run.setup(here, base)?)?;
        self.outputs.spare(inputs.iter().flat_map(Input::all_files))?;
        options.run.refuse_idle(&inputs, Spelling::Flag).map(|()| inputs)
    }

    fn input(&self, text: &Path, options: &RunOptions) -> Result<Input> {
        let input = Input::named(text, &options.setup(Path::new(""), &self.base)?)?;
        self.outputs.spare(input.all_files())?;
        options.refuse_idle(std::slice::from_ref(&input), Spelling::Flag).map(|()| input)
    }

    /// Tells of caveats, where the result's own format gives only their names.
    fn warn(&self, caveats: Vec<String>) {
        caveats.iter().for_each(|caveat| self.progress.note(format!("warning: {caveat}")));
    }

    /// The policies that the user has registered.
    fn own_policies(&self) -> impl Iterator<Item = &AnyPolicy> {
        self.policies.all().iter().filter(|policy| !policy.is_builtin())
    }
}

/// The same policies, with a warning for each of the user's own that breaks a law: as it is by
/// default, or later with the settings that it is given. Its figures would look as plausible as any.
fn quickly_checked(policies: &Policies, progress: Progress) -> Policies {
    let checked = Mutex::new(HashSet::new());
    let check = move |policy: &AnyPolicy| {
        if !policy.is_builtin()
            && checked.lock().is_ok_and(|mut checked| checked.insert(policy.label().to_owned()))
            && let Some(law) = crate::measure::verify::quickly_broken_law(policy)
        {
            progress.note(format!("warning: {policy} breaks the law {law}, so its figures may be wrong; `verify --policy {policy}` shows how"));
        }
    };
    policies.all().iter().for_each(&check);
    policies.inspected(check)
}

/// Runs the `cyclestack` command line on this process's arguments, with these policies to choose from.
pub fn run(policies: &Policies) -> ExitCode {
    // Before anything can fail, the arguments included.
    let lenient = Cli::command().ignore_errors(true).try_get_matches().ok();
    let check = lenient.as_ref().and_then(|matches| matches.subcommand_matches("check"));
    let junit = check.and_then(|check| check.get_one::<PathBuf>("junit"));
    let withdraw =
        |cause: &dyn std::fmt::Display| junit.map(|path| check::withdraw_report(path, cause));
    withdraw(&"the check did not finish");

    let matches = Cli::command().get_matches();
    let arguments = matches.subcommand().map_or(&matches, |(_, arguments)| arguments);
    let outputs = match flags::refuse_thousands(arguments).and_then(|()| Outputs::of(arguments)) {
        Ok(outputs) => outputs,
        Err(error) => return refuse(error),
    };
    let command = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command;
    let progress = Progress::to_stderr();
    let policies = &match command {
        Command::Verify(_) => policies.clone(),
        _ => quickly_checked(policies, progress.clone()),
    };
    let context = Context::new(policies, progress, outputs);
    // A command that can be resumed saves its programs' files when it has finished, and no sooner.
    let resumable = matches!(command, Command::Sweep(_) | Command::Paper(_) | Command::Record(_));
    let status = command.run(&context);
    match if resumable { status } else { context.save_files().and(status) } {
        Ok(Status::Fine) => ExitCode::SUCCESS,
        Ok(Status::Failed) => ExitCode::from(1),
        Ok(Status::Doubtful) => ExitCode::from(2),
        Err(error) => {
            withdraw(&error);
            refuse(error)
        }
    }
}

/// Runs the `cyclestack` command line with `policy` beside the built-in ones.
pub fn run_with(policy: impl Policy) -> ExitCode {
    let mut policies = Policies::builtin();
    policies.register(policy).map_or_else(refuse, |()| run(&policies))
}

/// Runs one command on these arguments, with no notes and no progress bars. It is for fuzzing.
#[doc(hidden)]
pub fn run_quietly(arguments: &[&str]) -> Result<()> {
    let cli = Cli::try_parse_from(["cyclestack"].iter().chain(arguments)).map_err(Error::new)?;
    let (policies, progress) = (&Policies::builtin(), Progress::default());
    cli.command.run(&Context::new(policies, progress, Outputs::default())).map(drop)
}

fn refuse(error: impl std::fmt::Display) -> ExitCode {
    Progress::to_stderr().note(format!("error: {error}"));
    ExitCode::from(2)
}

impl Command {
    fn run(self, context: &Context) -> Result<Status> {
        match self {
            Command::Eval(args) => args.run(context),
            Command::Record(args) => args.run(context),
            Command::Overhead(args) => args.run(context),
            Command::Paper(args) => args.run(context),
            Command::Profile(args) => args.run(context),
            Command::Explain(args) => args.run(context),
            Command::Verify(args) => args.run(context),
            Command::Cosim(args) => args.run(context),
            Command::Score(args) => args.run(context),
            Command::Export(args) => args.run(context),
            Command::Check(args) => args.run(context),
            Command::Sweep(args) => args.run(context),
            Command::Diff(args) => args.run(context),
            Command::List(args) => args.run(context),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "cyclestack", &mut script);
                output::write_bytes(None, script).map(|()| Status::Fine)
            }
        }
    }
}
