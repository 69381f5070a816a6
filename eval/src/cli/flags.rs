//! Flags that several commands share.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use cyclestack_model::trace::{self, Producer, Replays, TraceOptions};
use cyclestack_model::{CoreConfig, Environment, RandomProgram, Span, Symbols};
use cyclestack_policies::{AnyPolicy, Trigger};
use cyclestack_spec::{Granularity, Stage};

use super::Context;
pub(super) use crate::count::count;
use crate::count::period;
use crate::error::{Error, Result};
use crate::experiment::{Experiment, Rate};
use crate::input::{Input, Origin, Setup};
use crate::table::Format;
use crate::{names, output};

/// A preset's name, or a core file.
pub(super) fn core(name: &Path) -> Result<CoreConfig> {
    crate::input::core_named(Path::new(""), name)
}

/// A warning for each list of numbers that could as well be one number with thousands commas.
pub(super) fn doubtful_lists(arguments: &clap::ArgMatches) -> impl Iterator<Item = String> {
    ["samples", "period", "rate"].into_iter().flat_map(|flag| {
        let lists = arguments.try_get_raw_occurrences(flag).ok().flatten().into_iter().flatten();
        lists.filter_map(move |list| {
            let list: Vec<&str> = list.map(|value| value.to_str()).collect::<Option<_>>()?;
            let (first, rest) = list.split_first().filter(|(_, rest)| !rest.is_empty())?;
            let grouped = first.len() <= 3
                && rest.iter().all(|group| group.len() == 3)
                && list.concat().bytes().all(|byte| byte.is_ascii_digit());
            grouped.then(|| {
                let (typed, count, one) = (list.join(","), list.len(), list.concat());
                format!(
                    "warning: --{flag} {typed} is taken as {count} values; for one, write {one}"
                )
            })
        })
    })
}

/// How inputs are run.
#[derive(clap::Args, Clone, Debug)]
pub(super) struct SetupFlags {
    /// A preset (see `list cores`) or a core file [default: boom]
    #[arg(long, value_name = "NAME|FILE", help_heading = "Programs")]
    pub core: Option<PathBuf>,
    /// Pass over so many instructions first, in the emulator alone
    #[arg(long, value_name = "N", value_parser = count, default_value_t = 0, help_heading = "Programs")]
    pub skip: u64,
    /// Then run so many on the core without counting them
    #[arg(long, value_name = "N", value_parser = count, default_value_t = 0, help_heading = "Programs")]
    pub warmup: u64,
    /// Then measure at most so many
    #[arg(long, value_name = "N", value_parser = count, help_heading = "Programs")]
    pub instructions: Option<u64>,
    /// The folder under which the program may write files
    #[arg(long, value_name = "DIR", help_heading = "Programs")]
    pub allow_write: Option<PathBuf>,
    /// A file to serve as the program's standard input
    #[arg(long, value_name = "FILE", help_heading = "Programs")]
    pub stdin: Option<PathBuf>,
    /// The most memory that the program may use, in MiB
    #[arg(long, value_name = "MIB", value_parser = count, default_value_t = Environment::DEFAULT_MEMORY_LIMIT >> 20, help_heading = "Programs")]
    pub memory_limit: u64,
    /// The executable's arguments
    #[arg(last = true, value_name = "ARGUMENT", help_heading = "Programs")]
    pub arguments: Vec<OsString>,

    /// The executable that was traced, for its symbols
    #[arg(long, value_name = "FILE", help_heading = "Traces")]
    pub elf: Option<PathBuf>,
    /// gem5 or kanata [default: told from the content]
    #[arg(long, value_name = "FORMAT", help_heading = "Traces")]
    pub trace_format: Option<trace::Format>,
    /// The dispatch slots in a cycle [default: inferred]
    #[arg(long, value_name = "N", help_heading = "Traces")]
    pub width: Option<u32>,
    /// infer or none: whether a flush that fetches the same instruction again is its replay [default: infer]
    #[arg(long, value_name = "HOW", help_heading = "Traces")]
    pub replays: Option<Replays>,
    /// gem5: the ticks in a cycle [default: inferred]
    #[arg(long, value_name = "TICKS", help_heading = "Traces")]
    pub tick_period: Option<u64>,
    /// gem5: the cycles from fetch to arrival at dispatch [default: inferred]
    #[arg(long, value_name = "CYCLES", help_heading = "Traces")]
    pub frontend_depth: Option<u64>,
    /// Kanata: the stage in which an instruction enters the window
    #[arg(long, value_name = "STAGE", help_heading = "Traces")]
    pub dispatch_stage: Option<String>,
    /// Kanata: the stage whose start is the commit, in place of the R record
    #[arg(long, value_name = "STAGE", help_heading = "Traces")]
    pub commit_stage: Option<String>,
    /// Kanata: rsd, coreblocks, onikiri, simplescalar or in-order [default: told from the stages]
    #[arg(long, value_name = "NAME", help_heading = "Traces")]
    pub producer: Option<Producer>,
    /// Kanata: the thread to read, if there are several
    #[arg(long, value_name = "N", help_heading = "Traces")]
    pub thread: Option<u64>,
    /// Kanata: a TOML file of lines such as "L1D miss" = "dcache-miss"
    #[arg(long, value_name = "FILE", help_heading = "Traces")]
    pub labels: Option<PathBuf>,
}

impl SetupFlags {
    pub fn setup(&self, context: &Context) -> Result<Setup> {
        let mut environment = Environment::default();
        environment.arguments.clone_from(&self.arguments);
        (environment.writable, environment.input) = (self.allow_write.clone(), self.stdin.clone());
        environment.memory_limit = self.memory_limit.saturating_mul(1 << 20);
        // Who bounds the run has no need to be saved from a program that never ends.
        if self.instructions.is_some() {
            environment.instruction_limit = u64::MAX;
        }
        let mut trace = TraceOptions::default();
        (trace.format, trace.width, trace.replays) =
            (self.trace_format, self.width, self.replays.unwrap_or_default());
        (trace.tick_period, trace.frontend_depth) = (self.tick_period, self.frontend_depth);
        (trace.dispatch_stage, trace.commit_stage) =
            (self.dispatch_stage.clone(), self.commit_stage.clone());
        (trace.producer, trace.thread, trace.labels) =
            (self.producer, self.thread, self.labels.clone());
        Ok(Setup {
            core: self.core.as_deref().map(core).transpose()?.unwrap_or_default(),
            span: Span::new(self.skip, self.warmup, self.instructions),
            environment,
            trace,
            symbols: self.elf.as_ref().map(Symbols::load).transpose()?,
            elf: self.elf.clone(),
            progress: context.progress.clone(),
        })
    }

    /// One input.
    pub fn input(&self, text: &Path, context: &Context) -> Result<Input> {
        let input = Input::named(text, &self.setup(context)?)?;
        self.refuse_idle_flags(std::slice::from_ref(&input))?;
        Ok(input)
    }

    /// A flag that applies to none of the inputs would leave the user believing that it had.
    pub fn refuse_idle_flags(&self, inputs: &[Input]) -> Result<()> {
        let any = |test: fn(&Input) -> bool| inputs.iter().any(test);
        let for_traces = inputs.iter().any(|input| input.setup.trace != TraceOptions::default())
            || self.elf.is_some();
        let for_executables =
            !self.arguments.is_empty() || self.allow_write.is_some() || self.stdin.is_some();
        let idle = if self.core.is_some() && !any(|input| input.program().is_some()) {
            "--core applies to programs, and a trace has already run on a core of its own"
        } else if for_traces && !any(|input| input.program().is_none()) {
            "--elf, --width and the other flags for traces do not apply to programs"
        } else if for_executables && !any(|input| matches!(input.origin(), Origin::Executable(..)))
        {
            "arguments after `--`, --stdin and --allow-write apply only to an executable of your own"
        } else {
            return Ok(());
        };
        Err(Error::new(format!("{idle}; leave that out")))
    }
}

/// Any number of inputs.
#[derive(clap::Args, Clone, Debug)]
pub(super) struct InputFlags {
    /// A built-in workload, random:SEED, a static RISC-V executable, a trace, or - [default: the built-in suite]
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// Add the random programs random:1 to random:N
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u64).range(..=10_000))]
    pub random: u64,
    #[command(flatten)]
    pub setup: SetupFlags,
}

impl InputFlags {
    pub fn inputs(&self, context: &Context) -> Result<Vec<Input>> {
        let setup = self.setup.setup(context)?;
        let mut inputs = Input::all(Path::new(""), &self.inputs, &setup)?;
        for seed in 1..=self.random {
            inputs.push(Input::named(RandomProgram::new(seed).to_string(), &setup)?);
        }
        Input::refuse_repeats(&inputs)?;
        self.setup.refuse_idle_flags(&inputs)?;
        Ok(inputs)
    }
}

/// Which policies.
#[derive(clap::Args, Clone, Debug)]
pub(super) struct PolicyFlag {
    /// Policies, each with any settings, as in dip,software:skid=8; or all (see `list policies`)
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub policy: Vec<String>,
}

impl PolicyFlag {
    /// Those named; with none, the built-in ones in `default` and all of the user's own.
    pub fn or(&self, default: &[&str], context: &Context) -> Result<Vec<AnyPolicy>> {
        if !self.policy.is_empty() {
            return Ok(context.policies.select(&self.policy)?);
        }
        let own = context.own_policies().map(AnyPolicy::label);
        Ok(context.policies.select(&default.iter().copied().chain(own).collect::<Vec<_>>())?)
    }
}

/// Which stages.
#[derive(clap::Args, Clone, Debug)]
pub(super) struct StageFlag {
    /// dispatch or commit [default: both]
    #[arg(long, value_name = "STAGE", value_delimiter = ',')]
    pub stage: Vec<String>,
}

impl StageFlag {
    pub fn stages(&self) -> Result<Vec<Stage>> {
        choices(&self.stage, &Stage::BOTH, "both")
    }
}

/// At which granularities.
#[derive(clap::Args, Clone, Debug)]
pub(super) struct GranularityFlag {
    /// What counts as the same place: component, instruction, block, function, or all [default: instruction]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub granularity: Vec<String>,
}

impl GranularityFlag {
    pub fn granularities(&self) -> Result<Vec<Granularity>> {
        choices(&self.granularity, &[Granularity::Instruction], "all")
    }
}

/// The named choices, each once and in their own order. `every` is the word for all of them.
fn choices<T: names::Named + PartialEq>(
    texts: &[String],
    default: &[T],
    every: &str,
) -> Result<Vec<T>> {
    if texts.iter().any(|text| text.eq_ignore_ascii_case(every)) {
        return Ok(T::CHOICES.to_vec());
    }
    let named: Vec<T> =
        texts.iter().map(|text| names::parse(text).map_err(Error::new)).collect::<Result<_>>()?;
    let wanted = if named.is_empty() { default } else { &named };
    Ok(T::CHOICES.iter().copied().filter(|choice| wanted.contains(choice)).collect())
}

/// How many threads.
#[derive(clap::Args, Clone, Copy, Debug)]
pub(super) struct JobsFlag {
    /// Threads to use; the results do not depend on it [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=Experiment::MAX_JOBS as i64))]
    pub jobs: Option<u16>,
}

impl JobsFlag {
    pub fn get(self) -> NonZeroUsize {
        let given = self.jobs.and_then(|jobs| NonZeroUsize::new(jobs.into()));
        given.or_else(|| std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN)
    }
}

/// Which seeds.
#[derive(clap::Args, Clone, Copy, Debug)]
pub(super) struct SeedFlags {
    /// How many seeds to run
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..=Experiment::MAX_DRAWS), help_heading = "Sampling")]
    pub seeds: u64,
    /// The first seed
    #[arg(long, value_name = "S", default_value_t = 1, value_parser = clap::value_parser!(u64).range(..=u64::MAX - Experiment::MAX_DRAWS), help_heading = "Sampling")]
    pub seed: u64,
}

impl SeedFlags {
    pub fn range(self) -> std::ops::Range<u64> {
        self.seed..self.seed + self.seeds
    }
}

/// When triggers fire.
#[derive(clap::Args, Clone, Debug)]
pub(super) struct SamplingFlags {
    /// The expected number of triggers in each run; needs a counting pass [default: 187500]
    #[arg(long, value_name = "N,…", value_delimiter = ',', value_parser = count, help_heading = "Sampling")]
    pub samples: Vec<u64>,
    /// The mean cycles or ops between triggers, in place of --samples
    #[arg(
        long,
        value_name = "N,…",
        value_delimiter = ',',
        value_parser = period,
        conflicts_with = "samples",
        help_heading = "Sampling"
    )]
    pub period: Vec<f64>,
    /// independent, or a real counter: fixed or jitter
    #[arg(long, value_name = "KIND", default_value = "independent", value_parser = names::parse::<Trigger>, help_heading = "Sampling")]
    pub trigger: Trigger,
    /// Use one set of capture registers, and drop the triggers that find it busy
    #[arg(long, help_heading = "Sampling")]
    pub collisions: bool,
    #[command(flatten)]
    pub seeds: SeedFlags,
}

impl SamplingFlags {
    /// The rates that were given, if any.
    pub fn rates(&self) -> Vec<Rate> {
        self.samples
            .iter()
            .map(|&n| Rate::Samples(n))
            .chain(self.period.iter().map(|&n| Rate::Period(n)))
            .collect()
    }

    /// An experiment on `policies` with these flags, and defaults for the rest.
    pub fn experiment(&self, policies: Vec<AnyPolicy>, jobs: JobsFlag) -> Experiment {
        let default = Experiment::new(policies);
        let rates = Some(self.rates())
            .filter(|rates| !rates.is_empty())
            .unwrap_or_else(|| default.rates.clone());
        Experiment {
            rates,
            seeds: self.seeds.range(),
            trigger: self.trigger,
            collisions: self.collisions,
            jobs: jobs.get(),
            ..default
        }
    }
}

/// Where the result goes.
#[derive(clap::Args, Clone, Debug)]
pub(super) struct OutputFlag {
    /// Write to this file, whole or not at all, in place of standard output
    #[arg(long, short, visible_alias = "out", value_name = "FILE")]
    pub output: Option<PathBuf>,
}

impl OutputFlag {
    pub fn write(&self, bytes: impl AsRef<[u8]>) -> Result<()> {
        output::write_bytes(self.output.as_deref(), bytes)
    }
}

/// Where tables go, and in which format.
#[derive(clap::Args, Clone, Debug)]
pub(super) struct TableFlags {
    /// The format of the result
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    pub format: Format,
    #[command(flatten)]
    pub output: OutputFlag,
}
