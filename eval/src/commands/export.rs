//! `export`: the execution as a Kanata log.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

use cyclestack_model::trace::KanataWriter;
use cyclestack_spec::{Pc, Source, Stacks};

use super::flags::{JobsFlag, OutputFlag};
use super::{Context, Status};
use crate::error::{Error, Result};
use crate::run::{Player, RunOptions, output};

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  cyclestack export four_phases --instructions 5000 --output run.kanata

Konata opens the log, and cyclestack reads it back to the same stacks, causes included.")]
pub(super) struct Args {
    /// A built-in workload, random:SEED, a static RISC-V executable, a trace, or -
    input: PathBuf,
    #[command(flatten)]
    output: OutputFlag,
    #[command(flatten)]
    jobs: JobsFlag,
    #[command(flatten)]
    run: RunOptions,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Status> {
        let input = context.input(&self.input, &self.run)?;
        let mut run = input.open(self.jobs.get())?;
        // A first reading settles a trace's calibration, which the writer could not take back,
        // and learns its disassembly.
        let mut texts: HashMap<Pc, String> = HashMap::new();
        if input.program().is_none() && run.restartable() {
            Stacks::of(&mut run)?;
            if let Player::Trace(trace) = &run.player {
                texts.extend(trace.disassemblies().map(|(pc, text)| (pc, text.to_owned())));
            }
        }
        let disassembly = |pc| {
            input
                .program()
                .map_or_else(|| texts.get(&pc).cloned(), |program| program.disassemble(pc))
        };
        output::write(self.output.output.as_deref(), |out| {
            let mut writer = KanataWriter::new(out, disassembly);
            run.play(&mut writer).map_err(|error| match error.downcast::<io::Error>() {
                Ok(of_the_output) => *of_the_output,
                Err(of_the_input) => io::Error::other(Error::from(of_the_input)),
            })?;
            writer.finish().map(drop)
        })?;
        run.tell();
        Ok(Status::Fine)
    }
}
