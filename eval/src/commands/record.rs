//! `record`: runs inputs once, so that policies can be rated on them many times.

use std::path::PathBuf;

use super::flags::JobsFlag;
use super::{Context, Status};
use crate::error::Result;
use crate::measure::record::record_all;
use crate::run::{InputOptions, Setup, output, printable};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cyclestack record suite.toml --out recordings
  cyclestack eval recordings --policy dip --no-bias

It prints the path of each recording. Run it again to finish a suite: a recording is kept if it was
made by this build, from the same core, options and files.")]
pub(super) struct Args {
    #[command(flatten)]
    inputs: InputOptions,
    /// The folder that gets NAME.rec for each input
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    jobs: JobsFlag,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Status> {
        // A recording may be all that a check sees, so it says what was run, and how that ends.
        let base = Setup { stores: true, runs_on: true, ..context.base.clone() };
        let inputs = context.inputs_on(&self.inputs, &base)?;
        let paths = record_all(&inputs, &self.out, self.jobs.get())?;
        context.save_files()?;
        let line = |path: &PathBuf| printable(&path.to_string_lossy()) + "\n";
        output::write_bytes(None, paths.iter().map(line).collect::<String>()).map(|()| Status::Fine)
    }
}
