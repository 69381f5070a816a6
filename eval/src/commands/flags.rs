//! Flags that several commands share, and that change no result.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::error::{Error, Result};
use crate::report::Format;
use crate::run::{Within, output};

/// Refuses a list of numbers that could as well be one number with thousands commas.
pub(super) fn refuse_thousands(arguments: &clap::ArgMatches) -> Result<()> {
    let mut doubtful = ["samples", "period", "bytes", "rate"].into_iter().flat_map(|flag| {
        let lists = arguments.try_get_raw_occurrences(flag).ok().flatten().into_iter().flatten();
        lists.filter_map(move |list| {
            let list: Vec<&str> = list.map(|value| value.to_str()).collect::<Option<_>>()?;
            let (first, rest) = list.split_first().filter(|(_, rest)| !rest.is_empty())?;
            let grouped = first.len() <= 3
                && rest.iter().all(|group| group.len() == 3)
                && list.concat().bytes().all(|byte| byte.is_ascii_digit());
            grouped.then(|| {
                let (typed, one, each) = (list.join(","), list.concat(), list.join(&format!(" --{flag} ")));
                format!("--{flag} {typed} can be read in two ways; for one value write --{flag} {one}, and for several --{flag} {each}")
            })
        })
    });
    doubtful.next().map_or(Ok(()), |cause| Err(Error::new(cause)))
}

/// How many threads.
#[derive(clap::Args, Clone, Copy)]
pub(super) struct JobsFlag {
    /// Threads to use; the results do not depend on it [default: one for each core]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<Within<1, 1024>>,
}

impl JobsFlag {
    pub fn get(self) -> NonZeroUsize {
        let given = self.jobs.and_then(|jobs| NonZeroUsize::new(jobs.0 as usize));
        given.or_else(|| std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN)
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
    #[arg(long, ignore_case = true, default_value = "table", value_parser = table_format())]
    pub format: Format,
    #[command(flatten)]
    pub output: OutputFlag,
}

fn table_format() -> impl TypedValueParser<Value = Format> {
    let names = Format::OF_TABLES.iter().filter_map(Format::to_possible_value);
    PossibleValuesParser::new(names).try_map(|name| Format::from_str(&name, true))
}
