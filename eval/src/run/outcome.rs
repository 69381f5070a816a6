//! What a played input has to tell: how it ended, and what makes figures from it doubtful.

use cyclestack_model::trace::Contents;
use cyclestack_model::{Environment, Program, Summary, emulate};
use cyclestack_spec::{Caveat, CodeMap, Stacks, Stage, State};

use super::digests::Digests;
use super::input::Input;
use super::player::{Player, Run};
use super::recording::Recorded;
use super::values::distinct;
use crate::error::{Error, Result};

/// With more of the time than this in no function, the executable lacks too many symbols.
const UNNAMED_PCT: f64 = 5.0;

/// The top-down method's four shares of the dispatch slots, with the state that each one is.
pub(crate) const TOP_DOWN: [(&str, State); 4] = [
    ("retiring", State::Base),
    ("bad speculation", State::Flush),
    ("front end", State::Starved),
    ("back end", State::Stall),
];

/// What is known of an execution besides its stacks.
#[derive(Default)]
pub(crate) struct Played {
    /// Its blocks, with its functions where those are known.
    pub code: CodeMap,
    /// In order, each once.
    pub caveats: Vec<Caveat>,
    /// The share of the run's distinct instructions that were measured; none for a trace.
    pub coverage_pct: Option<f64>,
    /// Whether it is a trace that does not state its flushes.
    pub flushes_inferred: bool,
    /// What a reader should know of it, a sentence each.
    pub remarks: Vec<String>,
    pub digests: Option<Digests>,
}

impl Input {
    /// For a run that is cut short: checks how its program would end.
    fn run_on(&self, program: &Program, played: &mut Played) -> Result<()> {
        let options = &self.setup.options;
        let stated = options.exit_status.is_some() || options.executable.stdout.is_some();
        if !stated && !self.is_own_executable() {
            return Ok(());
        }
        let mut environment = self.silenced().checked_environment().apart();
        let end = match self.setup.environment.between_markers {
            true => self.silenced().emulated()?.instructions.end,
            false => self.setup.span.range().end,
        };
        environment.instruction_limit = end.saturating_add(Environment::DEFAULT_INSTRUCTION_LIMIT);
        match emulate(program, &environment) {
            Ok(end) => played.caveats.extend(self.check_ending(end.exit_status, &end.output)?),
            Err(fault) if fault.is_crash() && stated => return Err(fault.into()),
            Err(fault) if fault.is_crash() => played.caveats.push(Caveat::ExitStatus),
            Err(fault) => played.remarks.push(format!(
                "The exit status and output of {} were not checked: {}.",
                self.name(),
                match fault.is_limit() {
                    true => "its end lies too far beyond what is measured".into(),
                    false => format!("after what is measured, {fault}"),
                }
            )),
        }
        Ok(())
    }
}

impl Run<'_> {
    fn exit_status(&self) -> Option<u8> {
        match &self.player {
            Player::Regions(_) => self.input.emulated().ok()?.exit_status,
            _ => self.counters()?.exit_status,
        }
    }

    /// Tells the user what was inferred of a trace, or how their program ran. Call it after a play.
    pub fn tell(&self) {
        let (name, setup) = (self.input.name(), &self.input.setup);
        if let Player::Trace(trace) = &self.player {
            let told = trace.summary().map(|summary| format!("{name}:\n{summary}"));
            told.inspect(|told| setup.progress.note(told.replace('\n', "\n  ")));
        }
        let files = self.input.simpoints().iter().map(|it| it.file.name()).chain([name]);
        for (name, (contents, _)) in files.zip(self.contents()) {
            setup.progress.note(format!("{name}:\n{contents}").replace('\n', "\n  "));
        }
        let own = self.input.is_own_executable();
        let counters = self.counters().filter(|counters| own && counters.cycles > 0);
        if let Some(Summary { instructions, cycles, .. }) = counters {
            let end = self.exit_status().map(|status| format!("exit status {status}"));
            let (end, core) =
                (end.as_deref().unwrap_or("stopped before its end"), setup.core.name());
            let ran = format!("{instructions} instructions in {cycles} cycles on {core}");
            setup.progress.note(format!("{name}: {ran}, {end}"));
        }
    }

    /// What makes any figure from it doubtful. Call it after a play. A wrong exit status, and an
    /// `--elf` that contradicts a trace, are errors.
    pub fn caveats(&self) -> Result<Vec<Caveat>> {
        let mut caveats = Vec::from_iter(self.input.exit_caveat(self.exit_status())?);
        caveats.extend(self.contents().flat_map(|(contents, _)| contents.caveats()));
        match &self.player {
            Player::Simulation(_) => {}
            Player::Recording => {
                caveats.extend(self.input.recording().iter().flat_map(|it| &it.recorded.caveats))
            }
            Player::Regions(regions) => caveats.extend(&regions.caveats),
            Player::Trace(trace) => {
                let of_trace = trace.summary().into_iter().flat_map(|summary| summary.caveats());
                caveats.extend(of_trace.map(|(caveat, _)| caveat));
                // The code of another architecture cannot be compared.
                let elf = self.input.setup.options.trace.elf.first();
                let program = elf.and_then(|file| Program::load(&file.0).ok());
                if let Some(first) =
                    program.and_then(|it| trace.contradictions(&it).into_iter().next())
                {
                    let cause = format!("the --elf file is not what was traced: {first}");
                    return Err(Error::new(cause).about(self.input.name()));
                }
            }
        }
        Ok(in_order(caveats))
    }

    /// What a reader should know of its figures, a sentence each. Call it after a play.
    pub fn remarks(&self) -> Vec<String> {
        let (input, name) = (self.input, self.input.name());
        let mut remarks =
            Vec::from_iter(input.core().and_then(|it| it.migration()).map(String::from));
        if let Player::Regions(regions) = &self.player {
            remarks.extend(regions.remark(name).or(input.remark_on_weights()));
        }
        if self.contents().next().is_some() {
            let sum = |count: fn(&Contents) -> u64| -> u64 {
                self.contents().map(|(contents, weight)| weight.times(count(contents))).sum()
            };
            let filler = 100.0 * sum(|it| it.filler) as f64 / sum(|it| it.squashed).max(1) as f64;
            remarks.push(format!("The wrong path of {name} is rebuilt from the code that its trace shows, and {filler:.1}% of it is filler."));
        }
        let lacks = distinct(self.contents().flat_map(|(contents, _)| contents.lacks()));
        remarks.into_iter().chain(lacks.into_iter().map(String::from)).collect()
    }

    /// Checks the play that gave `stacks`.
    pub fn finish(&self, stacks: &Stacks) -> Result<Played> {
        let (mut caveats, exact) = (self.caveats()?, stacks.at(Stage::Commit));
        if let Some(recording) = self.input.recording() {
            let functions = recording.functions().map_err(|it| it.about(self.input.subject()))?;
            let code = stacks.code().clone().with_functions(functions);
            let Recorded { coverage_pct, flushes_inferred, remarks, digests, .. } =
                recording.recorded.clone();
            let digests = digests.filter(|_| self.input.setup.stores);
            return Ok(Played { code, caveats, coverage_pct, flushes_inferred, remarks, digests });
        }
        let functions = self.symbols().map(|symbols| symbols.functions().to_vec());
        let code = stacks.code().clone().with_functions(functions.unwrap_or_default());
        if code.has_functions() {
            let outside = exact.ticks().filter(|(key, _)| code.function(key.pc).is_none());
            let outside: u128 = outside.map(|(_, ticks)| ticks).sum();
            if outside == exact.total_ticks() && self.input.program().is_none() {
                let cause = "no address of the trace lies in a function of the --elf file; give the executable that was traced";
                return Err(Error::new(cause).about(self.input.name()));
            }
            let percent = 100.0 * outside as f64 / exact.total_ticks() as f64;
            caveats.extend((percent > UNNAMED_PCT).then_some(Caveat::Symbols));
        }
        let whole = self.exit_status().is_some() && self.input.setup.span.is_whole();
        let coverage_pct = match &self.player {
            Player::Regions(_) if self.input.program().is_some() => {
                let seen = addresses(stacks);
                Some(100.0 * seen as f64 / self.input.emulated()?.addresses as f64)
            }
            _ => (whole && !self.input.setup.environment.between_markers).then_some(100.0),
        };
        if self.input.suite.is_some() {
            self.input.setup.progress.note(format!("{}: {}", self.input.name(), character(stacks)));
        }
        let flushes_inferred = matches!(&self.player, Player::Trace(trace)
            if trace.summary().is_some_and(|summary| summary.flushes_were_inferred()));
        let (input, remarks) = (self.input, self.remarks());
        let digests = if input.setup.stores { input.digests(&self.opened_files()?)? } else { None };
        let mut played = Played { code, caveats, coverage_pct, flushes_inferred, remarks, digests };
        let cut_short = input.setup.runs_on && self.exit_status().is_none();
        if let Some(program) = input.program().filter(|_| cut_short) {
            input.run_on(program, &mut played).map_err(|error| error.about(input.name()))?;
        }
        Ok(Played { caveats: in_order(played.caveats), ..played })
    }
}

/// How many distinct instructions committed.
pub(crate) fn addresses(stacks: &Stacks) -> usize {
    distinct(stacks.at(Stage::Commit).ticks().map(|(key, _)| key.pc)).len()
}

/// What kind of program it is, in a line. An error means little without that.
fn character(stacks: &Stacks) -> String {
    let (dispatch, cycles) = (stacks.at(Stage::Dispatch), stacks.at(Stage::Commit).total_cycles());
    let shares = TOP_DOWN.map(|(name, state)| {
        let within = dispatch.ticks().filter(|(key, _)| key.state == state).map(|(_, time)| time);
        format!(
            "{name} {:.1}%",
            100.0 * within.sum::<u128>() as f64 / dispatch.total_ticks() as f64
        )
    });
    let ipc = stacks.instructions() as f64 / cycles;
    format!("{} distinct instructions, IPC {ipc:.2}, {}", addresses(stacks), shares.join(", "))
}

/// These caveats in order, each once.
pub(crate) fn in_order(caveats: impl IntoIterator<Item = Caveat>) -> Vec<Caveat> {
    std::collections::BTreeSet::from_iter(caveats).into_iter().collect()
}
