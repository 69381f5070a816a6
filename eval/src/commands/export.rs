//! `export`: the execution as a Kanata log, as SimPoint's basic-block vectors, or as an instruction trace.

use std::collections::HashMap;
use std::io::{self, Write};
use std::num::NonZeroU64;
use std::path::PathBuf;

use cyclestack_model::block_vectors;
use cyclestack_model::trace::{Classes, KanataWriter, write_cbp2025};
use cyclestack_spec::{Pc, Source, SourceError, Stacks};

use super::flags::{JobsFlag, OutputFlag};
use super::{Context, Status};
use crate::error::{Error, Result};
use crate::run::{Input, Player, RunOptions, output};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cyclestack export four_phases --instructions 5000 --output run.kanata
  cyclestack export ./program --format bbv --region-length 10M --output program.bb

Konata opens the log, and cyclestack reads it back to the same stacks, causes included.")]
pub(super) struct Args {
    /// A built-in workload, random:SEED, a RISC-V executable, SUITE.toml:NAME, a trace, or -
    input: PathBuf,
    /// What to write
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Export,
    #[command(flatten)]
    output: OutputFlag,
    #[command(flatten)]
    jobs: JobsFlag,
    #[command(flatten)]
    run: RunOptions,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Export {
    /// Every instruction's way through the pipeline
    #[default]
    Kanata,
    /// For SimPoint: the basic-block vector of every --region-length instructions
    Bbv,
    /// The committed instructions in CBP2025's records, with RISC-V's addresses and no values
    Cbp2025,
    /// The same, with classes of our own for divisions and the other operations that CBP2025 lacks
    Cbp2025Extended,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Status> {
        let input = context.input(&self.input, &self.run)?;
        output::write(self.output.output.as_deref(), |out| match self.format {
            Export::Kanata => kanata(&input, self.jobs, out),
            Export::Bbv => vectors(&input, out),
            Export::Cbp2025 => instructions(&input, Classes::Cbp2025, out),
            Export::Cbp2025Extended => instructions(&input, Classes::Own, out),
        })?;
        Ok(Status::Fine)
    }
}

fn kanata(input: &Input, jobs: JobsFlag, out: &mut dyn Write) -> io::Result<()> {
    let mut run = input.open(jobs.get()).map_err(io::Error::other)?;
    // A first reading settles a trace's calibration, which the writer could not take back,
    // and learns its disassembly.
    let mut texts: HashMap<Pc, String> = HashMap::new();
    if input.core().is_none() && run.restartable() {
        Stacks::of(&mut run).map_err(|error| io::Error::other(Error::from(error)))?;
        if let Player::Trace(trace) = &run.player {
            texts.extend(trace.disassemblies().map(|(pc, text)| (pc, text.to_owned())));
        }
    }
    let symbols = input.program().and_then(|_| run.symbols().cloned());
    let disassembly =
        |pc| symbols.as_ref().map_or_else(|| texts.get(&pc).cloned(), |it| it.disassemble(pc));
    let mut writer = KanataWriter::new(out, disassembly);
    run.play(&mut writer).map_err(as_io)?;
    run.caveats().map_err(io::Error::other)?;
    run.tell();
    writer.finish().map(drop)
}

fn as_io(error: SourceError) -> io::Error {
    match error.downcast::<io::Error>() {
        Ok(of_the_output) => *of_the_output,
        Err(of_the_input) => io::Error::other(Error::from(of_the_input)),
    }
}

fn instructions(input: &Input, classes: Classes, out: &mut dyn Write) -> io::Result<()> {
    let (environment, span) = (&input.setup.environment, input.setup.span);
    let unbroken = !input.has_regions() && !environment.between_markers;
    let cause = "an instruction trace is of a program's unbroken run; give a program, and no regions or markers";
    let program =
        input.program().filter(|_| unbroken).ok_or(io::Error::other(Error::new(cause)))?;
    write_cbp2025((program, environment), span, classes, out).map_err(as_io)
}

/// One line for each interval: `T`, then `:BLOCK:INSTRUCTIONS` for each block, numbered from 1.
fn vectors(input: &Input, out: &mut dyn Write) -> io::Result<()> {
    let whole = input.setup.span.is_whole() && !input.setup.environment.between_markers;
    let Some(program) = input.program().filter(|_| whole) else {
        let cause = "basic-block vectors are of a program's whole run; give a program, and no span";
        return Err(io::Error::other(Error::new(cause)));
    };
    let interval =
        NonZeroU64::new(input.setup.options.regions.interval()).unwrap_or(NonZeroU64::MIN);
    let (mut numbers, mut written) = (HashMap::new(), Ok(()));
    let ran = block_vectors(program, &input.setup.environment, interval, |vector| {
        let mut block = |(pc, count): (Pc, u64)| {
            let next = numbers.len() + 1;
            format!(":{}:{count} ", numbers.entry(pc).or_insert(next))
        };
        if written.is_ok() {
            written = writeln!(out, "T{}", vector.into_iter().map(&mut block).collect::<String>());
        }
    });
    let length =
        ran.map_err(|fault| io::Error::other(Error::from(fault).about(input.name())))?.instructions;
    if length < interval.get() {
        let cause =
            format!("its {length} instructions fill no interval; give a shorter --region-length");
        return Err(io::Error::other(Error::new(cause).about(input.name())));
    }
    written
}
