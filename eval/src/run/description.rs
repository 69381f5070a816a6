//! What runs, and how it is sampled. A field here is a flag, a key of bounds, sweep and suite
//! files, a condition that stored results record, and a part of a sweep job's hash.
//!
//! A command takes those groups of fields that it has a use for.

use std::ffi::OsString;
use std::ops::Range;
use std::path::PathBuf;

use clap::{ArgAction, Args};
use cyclestack_model::toml_file::{count, period};
use cyclestack_model::trace::{self, Producer, Replays};
use cyclestack_policies::Trigger;
use cyclestack_spec::{Granularity, Machine, Stage};
use serde::Serialize;

use super::names::{self, Choice};
use super::values::{InputFile, InputFolder, Variable, Within};

/// The most seeds times rates.
pub(crate) const MAX_DRAWS: u64 = 10_000;
/// Every program is held in memory.
pub(crate) const MAX_INPUTS: u64 = 10_000;

/// The most regions of a run.
pub(crate) const MAX_REGIONS: u64 = 100_000;

/// All that decides the result of `eval`, of a bound, or of a sweep.
#[derive(Args, Clone, Default)]
pub(crate) struct Description {
    #[command(flatten)]
    pub policy: PolicyOption,
    #[command(flatten)]
    pub stage: StageOption,
    #[command(flatten)]
    pub granularity: GranularityOption,
    /// The error, in percent, for which the samples needed are worked out [default: 5]
    #[arg(long, value_name = "PCT")]
    pub target: Option<f64>,
    /// Fire only the seeds' triggers, which is much quicker on a recording; bias and noise are then blank
    #[arg(long, conflicts_with = "target", help_heading = SAMPLING)]
    pub no_bias: bool,
    #[command(flatten)]
    pub sampling: SamplingOptions,
    #[command(flatten)]
    pub inputs: InputOptions,
}

#[derive(Args, Clone, Default)]
pub(crate) struct PolicyOption {
    /// Policies, each with any settings, as in dip,software:skid=8; or all (see `list policies`)
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub policy: Vec<String>,
}

#[derive(Args, Clone, Default)]
pub(crate) struct StageOption {
    /// dispatch or commit [default: both]
    #[arg(long, value_name = "STAGE", value_delimiter = ',')]
    stage: Vec<Choice<Stage>>,
}

#[derive(Args, Clone, Default)]
pub(crate) struct GranularityOption {
    /// What counts as the same place: component, instruction, block, function, state, or all [default: instruction]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    granularity: Vec<Choice<Granularity>>,
}

/// When triggers fire. Each score names its own rate, so the rates are not recorded here.
#[derive(Args, Clone, Default, PartialEq, Serialize)]
pub(crate) struct SamplingOptions {
    /// The expected number of triggers in each run [default: 187500]
    #[arg(long, value_name = "N,…", value_delimiter = ',', value_parser = count, help_heading = SAMPLING)]
    #[serde(skip_serializing)]
    pub samples: Vec<u64>,
    /// The mean cycles or ops between triggers, in place of --samples
    #[arg(long, value_name = "N,…", value_delimiter = ',', value_parser = period, help_heading = SAMPLING)]
    #[arg(conflicts_with = "samples")]
    #[serde(skip_serializing)]
    pub period: Vec<f64>,
    /// Give each policy the triggers whose records fill so many bytes, in place of --samples
    #[arg(long, value_name = "N,…", value_delimiter = ',', value_parser = count, help_heading = SAMPLING)]
    #[arg(conflicts_with_all = ["samples", "period"])]
    #[serde(skip_serializing)]
    pub bytes: Vec<u64>,
    #[command(flatten)]
    pub seeds: SeedOptions,
    /// independent, or a real counter: fixed or jitter
    #[arg(long, value_name = "KIND", default_value = "independent", value_parser = names::parse::<Trigger>, help_heading = SAMPLING)]
    #[serde(with = "names")]
    pub trigger: Trigger,
    /// Use one set of capture registers, and drop the triggers that find it busy
    #[arg(long, help_heading = SAMPLING)]
    pub collisions: bool,
}

#[derive(Args, Clone, Copy, Default, PartialEq, Serialize)]
#[serde(into = "Range<u64>")]
pub(crate) struct SeedOptions {
    /// How many seeds to run [default: 10]
    #[arg(long, value_name = "N", help_heading = SAMPLING)]
    seeds: Option<Within<1, MAX_DRAWS>>,
    /// The first seed [default: 1]
    #[arg(long, value_name = "S", help_heading = SAMPLING)]
    seed: Option<Within<0, { u64::MAX - MAX_DRAWS }>>,
}

/// Any number of inputs.
#[derive(Args, Clone, Default)]
pub(crate) struct InputOptions {
    /// A built-in workload, random:SEED, a RISC-V executable, a suite (FILE.toml), a trace, a recording or a folder of them, or - [default: the built-in suite]
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// Add the random programs random:1 to random:N
    #[arg(long, value_name = "N", default_value = "0")]
    pub random: Within<0, MAX_INPUTS>,
    #[command(flatten)]
    pub run: RunOptions,
}

/// How an input is run or read.
#[derive(Args, Clone, Default, Serialize)]
pub(crate) struct RunOptions {
    /// A preset (see `list cores`) or a core file [default: boom]
    #[arg(long, value_name = "NAME|FILE", action = ArgAction::Set, help_heading = PROGRAMS)]
    #[serde(skip_serializing)]
    pub core: Vec<PathBuf>,
    /// Pass over so many instructions first, which only warm the core
    #[arg(long, value_name = "N", value_parser = count, help_heading = PROGRAMS)]
    pub skip: Option<u64>,
    /// Then start the core cold, and run so many on it without counting them
    #[arg(long, value_name = "N", value_parser = count, help_heading = PROGRAMS)]
    pub warmup: Option<u64>,
    /// Then measure at most so many
    #[arg(long, value_name = "N", value_parser = count, help_heading = PROGRAMS)]
    pub instructions: Option<u64>,
    /// The most memory that the program may use, in MiB [default: 4096]
    #[arg(long, value_name = "MIB", value_parser = count, help_heading = PROGRAMS)]
    pub memory_limit: Option<u64>,
    /// The status with which the program must exit; another is an error
    #[arg(long, value_name = "N", help_heading = PROGRAMS)]
    pub exit_status: Option<Within<0, 255>>,
    #[command(flatten)]
    pub regions: RegionOptions,
    #[command(flatten)]
    pub executable: ExecutableOptions,
    #[command(flatten)]
    pub trace: TraceFileOptions,
}

/// What applies only to an executable of the user's own.
#[derive(Args, Clone, Default, PartialEq, Serialize)]
pub(crate) struct ExecutableOptions {
    /// The executable's arguments
    #[arg(last = true, value_name = "ARGUMENT", help_heading = PROGRAMS)]
    pub arguments: Vec<OsString>,
    /// A file to serve as the program's standard input
    #[arg(long, value_name = "FILE", help_heading = PROGRAMS)]
    pub stdin: Option<InputFile>,
    /// The folder under which the program may write files
    #[arg(long, value_name = "DIR", help_heading = PROGRAMS)]
    pub allow_write: Option<InputFolder>,
    /// The folder with its interpreter and libraries, under which absolute paths are tried first
    #[arg(long, value_name = "DIR", help_heading = PROGRAMS)]
    pub sysroot: Option<InputFolder>,
    /// Set a variable of its environment
    #[arg(long = "env", value_name = "NAME=VALUE", help_heading = PROGRAMS)]
    pub environment: Vec<Variable>,
    /// Its working directory
    #[arg(long, value_name = "DIR", help_heading = PROGRAMS)]
    pub directory: Option<InputFolder>,
    /// A file that its standard output must equal
    #[arg(long = "expect-stdout", value_name = "FILE", help_heading = PROGRAMS)]
    pub stdout: Option<InputFile>,
    /// Measure only what lies between its gem5 markers, such as m5_work_begin and m5_work_end
    #[arg(long, help_heading = PROGRAMS)]
    pub between_markers: bool,
}

/// How a program's run is cut into regions.
#[derive(Args, Clone, Default, PartialEq, Serialize)]
pub(crate) struct RegionOptions {
    /// Cut the run into so many equal parts, which run side by side on warmed cores
    #[arg(long, value_name = "N", help_heading = REGIONS)]
    pub regions: Option<Within<1, MAX_REGIONS>>,
    /// Measure only so many instructions of each part; for SimPoint, the interval [its default: 10M]
    #[arg(long, value_name = "N", help_heading = REGIONS)]
    pub region_length: Option<Within<1, { u64::MAX }>>,
    /// The seed that chooses where in each part they lie [default: 1]
    #[arg(long, value_name = "S", value_parser = count, help_heading = REGIONS)]
    pub region_seed: Option<u64>,
    /// Measure the intervals that SimPoint chose from `export --format bbv`
    #[arg(long, value_name = "FILE", help_heading = REGIONS)]
    pub simpoints: Option<InputFile>,
    /// SimPoint's weights for them
    #[arg(long, value_name = "FILE", help_heading = REGIONS)]
    pub weights: Option<InputFile>,
}

/// What applies only to a trace.
#[derive(Args, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct TraceFileOptions {
    /// The executable that was traced, for its symbols
    #[arg(long, value_name = "FILE", action = ArgAction::Set, help_heading = TRACES)]
    pub elf: Vec<InputFile>,
    /// gem5 or kanata [default: told from the content]
    #[arg(long, value_name = "FORMAT", help_heading = TRACES)]
    #[serde(rename = "format")]
    pub trace_format: Option<trace::Format>,
    /// gem5: the ticks in a cycle [default: inferred]
    #[arg(long, value_name = "TICKS", value_parser = count, help_heading = TRACES)]
    pub tick_period: Option<u64>,
    /// The cycles until arrival at dispatch, from fetch (gem5) or from the stage before dispatch (Kanata) [default: inferred]
    #[arg(long, value_name = "CYCLES", value_parser = count, help_heading = TRACES)]
    pub frontend_depth: Option<u64>,
    /// The dispatch slots in a cycle [default: inferred]
    #[arg(long, value_name = "N", help_heading = TRACES)]
    pub width: Option<Within<1, { Machine::MAX_WIDTH as u64 }>>,
    /// infer or none: whether a flush that fetches the same instruction again is its replay
    #[arg(long, value_name = "HOW", default_value = "infer", help_heading = TRACES)]
    pub replays: Replays,
    /// The stage in which an instruction enters the window (gem5: dispatch or rename)
    #[arg(long, value_name = "STAGE", help_heading = TRACES)]
    pub dispatch_stage: Option<String>,
    /// Kanata: the stage whose start is the commit, in place of the R record
    #[arg(long, value_name = "STAGE", help_heading = TRACES)]
    pub commit_stage: Option<String>,
    /// Kanata: rsd, coreblocks, onikiri, simplescalar, champsim or in-order [default: told from the stages]
    #[arg(long, value_name = "NAME", help_heading = TRACES)]
    pub producer: Option<Producer>,
    /// Kanata: the thread to read, if there are several
    #[arg(long, value_name = "N", value_parser = count, help_heading = TRACES)]
    pub thread: Option<u64>,
    /// Kanata: a TOML file of lines such as "L1D miss" = "dcache-miss"
    #[arg(long, value_name = "FILE", help_heading = TRACES)]
    pub labels: Option<InputFile>,
}

const SAMPLING: &str = "Sampling";
const PROGRAMS: &str = "Programs";
const REGIONS: &str = "Regions";
const TRACES: &str = "Traces";

impl Description {
    pub fn target_pct(&self) -> f64 {
        self.target.unwrap_or(5.0)
    }
}

impl RunOptions {
    /// Whether any option for regions is given.
    pub fn has_regions(&self) -> bool {
        self.regions != RegionOptions::default()
    }
}

impl StageOption {
    pub fn stages(&self) -> Vec<Stage> {
        Choice::all(&self.stage, &Stage::BOTH)
    }
}

impl GranularityOption {
    pub fn granularities(&self) -> Vec<Granularity> {
        Choice::all(&self.granularity, &[Granularity::Instruction])
    }
}

impl From<SeedOptions> for Range<u64> {
    fn from(SeedOptions { seeds, seed }: SeedOptions) -> Range<u64> {
        let first = seed.map_or(1, |seed| seed.0);
        first..first + seeds.map_or(10, |seeds| seeds.0)
    }
}
