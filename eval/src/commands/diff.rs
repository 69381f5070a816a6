//! `diff`: what changed between two programs or two cores.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction};
use cyclestack_model::{Program, Span};
use cyclestack_spec::{Caveat, Execution, Pc, Stage};

use super::flags::{JobsFlag, TableFlags};
use super::profile::LayoutFlags;
use super::{Context, Status};
use crate::error::{Error, Result};
use crate::measure::profile::{Profiled, Request};
use crate::report::Format;
use crate::report::profile::Diff;
use crate::run::{Input, RunOptions, Spelling, StageOption};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cyclestack diff ./before ./after
  cyclestack diff four_phases --core boom,wide
  cyclestack diff rtl.kanata ./program --core megaboom --skip 1M --warmup 40k
  cyclestack diff before.o3.zst after.o3.zst --elf before,after")]
#[command(mut_arg("core", |core| for_each_side(core, "The core of both runs, or of each [default: boom]")))]
#[command(mut_arg("elf", |elf| for_each_side(elf, "The executable of both traces, or of each")))]
pub(super) struct Args {
    /// A built-in workload, random:SEED, a RISC-V executable, SUITE.toml:NAME, a trace, or -
    before: PathBuf,
    /// Another one [default: the same, on the second --core]
    after: Option<PathBuf>,
    #[command(flatten)]
    layout: LayoutFlags,
    #[command(flatten)]
    stage: StageOption,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    jobs: JobsFlag,
    #[command(flatten)]
    run: RunOptions,
}

fn for_each_side(flag: Arg, help: &'static str) -> Arg {
    flag.action(ArgAction::Append).value_delimiter(',').value_name("A[,B]").help(help)
}

/// A window is sought so many instructions to each side of where it is said to lie, by its first so many.
const REACH: u64 = 50_000;

/// The addresses that commit in a span.
fn addresses(input: &Input, span: Span) -> Result<Vec<Pc>> {
    let mut input = input.silenced();
    input.setup.span = span;
    let execution = Execution::record(&mut input.open(NonZeroUsize::MIN)?)?;
    let committed = execution.lifetimes.iter().filter(|it| it.committed() && !it.continues);
    Ok(committed.map(|it| it.pc).collect())
}

/// The nearest `skip` at which the program runs what the log starts with. Emulators count the start-up
/// of a program differently, as when only one has a vDSO.
fn true_skip(log: &Input, program: &Input) -> Result<Option<u64>> {
    let span = program.setup.span;
    let (back, logged) = (REACH.min(span.skip), addresses(log, Span::new(0, None, Some(REACH)))?);
    let around = addresses(program, Span::new(span.range().start - back, 0, Some(3 * REACH)))?;
    let mut places: Vec<u64> = (0..=back + REACH).collect();
    places.sort_by_key(|at| at.abs_diff(back));
    let matches = |at: &u64| around.get(*at as usize..).is_some_and(|it| it.starts_with(&logged));
    Ok(places.into_iter().find(matches).map(|at| span.skip - back + at))
}

/// A log that lacks the program's first instruction is a window of its run. It is read whole, and
/// the span says where in the program it lies.
fn log_and_program(log: &Input, program: &Input, request: &Request) -> Result<[Profiled; 2]> {
    let (span, mut whole, mut program) = (log.setup.span, log.clone(), program.clone());
    whole.setup.span = Span::default();
    let mut logged = Profiled::of(&whole, request)?;
    let entry = program.program().map(Program::entry);
    let from_start = logged.stacks.at(Stage::Commit).ticks().any(|(key, _)| Some(key.pc) == entry);
    let is_window = !from_start && span.range().start > 0;
    if is_window {
        program.setup.span.instructions = Some(logged.stacks.instructions());
        whole.setup.span.instructions = span.instructions;
        if span.instructions.is_some_and(|wanted| wanted < logged.stacks.instructions()) {
            (logged, program.setup.span) = (Profiled::of(&whole, request)?, span);
        }
    } else if !span.is_whole() {
        logged = Profiled::of(log, request)?;
    }
    let mut run = Profiled::of(&program, request)?;
    if is_window
        && !logged.ran_the_same_as(&run)
        && let Some(skip) = true_skip(log, &program)?.filter(|&skip| skip != span.skip)
    {
        let note = format!("{} lies at --skip {skip}, and is compared there", log.name());
        program.setup.progress.note(note);
        program.setup.span.skip = skip;
        run = Profiled::of(&program.without_output(), request)?;
    }
    Ok([logged, run])
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Status> {
        let layout = self.layout.layout(&self.table.output);
        let request = Request {
            by: layout.by,
            stages: self.stage.stages(),
            sampling: None,
            activity: false,
            threads: self.jobs.get(),
        };
        let [before, after] = self.inputs(context)?;
        let whole = [&before, &after].iter().all(|side| side.setup.span.is_whole());
        let other = self.after.as_ref().is_some_and(|after| *after != self.before);
        let twice = |log: &Input| log.path().is_some_and(Path::is_file);
        let mut sides = match (before.core(), after.core()) {
            (None, Some(_)) if twice(&before) => log_and_program(&before, &after, &request)?,
            (Some(_), None) if twice(&after) => {
                log_and_program(&after, &before, &request).map(|[a, b]| [b, a])?
            }
            _ => [Profiled::of(&before, &request)?, Profiled::of(&after, &request)?],
        };
        if other && !whole && !sides[0].ran_the_same_as(&sides[1]) {
            sides[1].caveats.push(Caveat::UnlikeSpans);
        }
        let diff = Diff::new(sides, layout.by)?;
        if self.table.format == Format::Csv {
            context.warn(diff.remarks());
        }
        self.table.output.write(diff.render(self.table.format, &layout))?;
        Ok(Status::Fine)
    }

    fn inputs(&self, context: &Context) -> Result<[Input; 2]> {
        let (cores, elfs) = (&self.run.core, &self.run.trace.elf);
        if cores.len() > 2 || elfs.len() > 2 {
            return Err(Error::new("there are two sides; give --core and --elf one value or two"));
        }
        if self.after.is_none() && cores.len() < 2 {
            return Err(Error::new("give a second input, or two cores, as in --core boom,wide"));
        }
        let input = |text: &PathBuf, side: usize| {
            let mut options = self.run.clone();
            options.core = cores.get(side).or(cores.first()).cloned().into_iter().collect();
            options.trace.elf = elfs.get(side).or(elfs.first()).cloned().into_iter().collect();
            Input::named(text, &options.setup(Path::new(""), &context.base)?)
        };
        let inputs =
            [input(&self.before, 0)?, input(self.after.as_ref().unwrap_or(&self.before), 1)?];
        context.outputs.spare(inputs.iter().flat_map(Input::all_files))?;
        self.run.refuse_idle(&inputs, Spelling::Flag)?;
        if cores.len() == 2 && inputs.iter().any(|input| input.core().is_none())
            || elfs.len() == 2 && inputs.iter().any(|input| input.program().is_some())
        {
            return Err(Error::new(
                "two cores need two programs, and two --elf files two traces; give one",
            ));
        }
        if inputs.iter().all(Input::is_stdin) {
            return Err(Error::new(
                "standard input can be read only once; give one side as a file",
            ));
        }
        Ok(inputs)
    }
}
