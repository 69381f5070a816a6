//! Reads and writes Kanata logs: commands in the order of time, about instructions that have an id.

mod command;
mod dialect;
mod dispatch;
mod flight;
mod instruction;
mod label;
mod preview;
mod sequence;
mod stated;
mod writer;

pub(super) use command::is_header;
pub(super) use label::EventLabels;
pub use writer::KanataWriter;

use cyclestack_spec::Caveat;
use rustc_hash::FxHashMap;

use super::error::{Fault, Stop, excerpt};
use super::input::Text;
use super::listing::Listing;
use super::pass::Pass;
use super::raw::{LAST, Tick};
use super::{Producer, Setting};
use command::{Command, lines};
use dialect::{Dialect, MAX_STAGES};
use flight::Flight;
use instruction::Stage;
use preview::Preview;
use sequence::Sequence;

pub(super) fn read(
    text: &mut Text,
    labels: &EventLabels,
    listing: &mut Listing,
    pass: &mut Pass,
) -> Result<(), Stop> {
    let mut reader = Reader::new(text.head(), labels, listing, pass)?;
    while let Some(block) = text.block(reader.line, reader.latest)? {
        for line in lines(block) {
            reader.line += 1;
            let command = Command::parse(line).map_err(|cause| Fault::at(reader.line, cause))?;
            reader.obey(command, pass)?;
        }
    }
    // A last line without its newline counts only where it cannot have lost what matters.
    let whole = match Command::parse(text.head()) {
        Ok(command @ (Command::Retire { .. } | Command::Nothing)) => Some(command),
        Ok(command @ Command::Label { text, .. }) if label::has_whole_address(text) => {
            Some(command)
        }
        _ => None,
    };
    if whole.is_none() || text.truncated() {
        pass.summary.warn(
            Some(Caveat::Truncated),
            format!("the log is cut short after line {}", reader.line),
        );
    }
    reader.line += 1;
    reader.obey(whole.unwrap_or(Command::Nothing), pass)?;
    reader.finish(pass)
}

struct Reader<'a> {
    dialect: Dialect,
    /// The lane-0 stages that the dialect was chosen for.
    names: Vec<String>,
    stages: FxHashMap<Box<[u8]>, Stage>,
    labels: EventLabels,
    flight: Flight<'a>,
    line: u64,
    /// The number of the latest `I` line.
    latest: u64,
    /// The cycle as logged, and what is added so that the first instruction's is not negative.
    cycle: i64,
    shift: Option<u64>,
    thread: Option<u64>,
    /// Lines with no known command, and commands about no instruction in flight.
    foreign: u64,
    strays: u64,
    /// Whether one of those is a commit, which shows that instructions are missing.
    stray_commit: bool,
}

impl<'a> Reader<'a> {
    fn new(
        head: &[u8],
        labels: &EventLabels,
        listing: &'a mut Listing,
        pass: &mut Pass,
    ) -> Result<Reader<'a>, Fault> {
        let Preview { stages: mut names, machine, micro_ops_lead } =
            Preview::of(head, pass.options.thread);
        if !pass.learnt.stages.is_empty() {
            names.clone_from(&pass.learnt.stages);
        }
        pass.stated = machine.map(stated::machine).transpose().map_err(Fault::new)?;
        let dialect = Dialect::choose(&names, pass.stated.is_some(), pass.options)?;
        let labels = labels.with(dialect.events);
        pass.records = labels.causes();
        Ok(Reader {
            dialect,
            names,
            stages: FxHashMap::default(),
            labels,
            flight: Flight::new(Sequence::new(listing), micro_ops_lead),
            line: 0,
            latest: 0,
            cycle: 0,
            shift: None,
            thread: pass.options.thread,
            foreign: 0,
            strays: 0,
            stray_commit: false,
        })
    }

    fn obey(&mut self, command: Command, pass: &mut Pass) -> Result<(), Stop> {
        let (line, now) = (self.line, self.now());
        match command {
            Command::Header if self.shift.is_some() => {
                let message = "a second `Kanata` header: two logs were joined; give one at a time";
                return Err(Fault::at(line, message).into());
            }
            Command::Header | Command::Nothing => {}
            Command::Foreign => self.foreign += 1,
            Command::SetCycle(cycle) => self.move_to(cycle)?,
            Command::Advance(cycles) => self.move_to(self.cycle.saturating_add(cycles))?,
            Command::Begin { id, thread } => self.begin(id, thread, pass)?,
            Command::Stage { id, name } => match self.flight.place(id) {
                Some(place) => {
                    let stage = self.stage(name, pass)?;
                    self.flight.enter(place, stage, now);
                }
                None => self.strays += 1,
            },
            Command::Label { id, title, text } => match self.flight.get(id) {
                Some(instruction) => instruction
                    .label(title, text, &self.labels, pass.stated.is_some())
                    .map_err(|cause| Fault::at(line, cause))?,
                None => self.strays += 1,
            },
            Command::Retire { id, squashed } => {
                if !self.flight.retire(id, squashed, now, line)? {
                    self.strays += 1;
                    self.stray_commit |= !squashed;
                }
            }
        }
        Ok(())
    }

    fn now(&self) -> Tick {
        self.shift.unwrap_or(0).saturating_add_signed(self.cycle)
    }

    fn move_to(&mut self, cycle: i64) -> Result<(), Fault> {
        let earlier = std::mem::replace(&mut self.cycle, cycle);
        if cycle < earlier && self.shift.is_some() {
            let message = format!(
                "time runs backwards, from cycle {earlier} to {cycle}; if two logs were joined, \
                 give one at a time"
            );
            return Err(Fault::at(self.line, message));
        }
        if self.now() > LAST {
            return Err(Fault::at(self.line, format!("the cycle is beyond the limit of {LAST}")));
        }
        Ok(())
    }

    fn begin(&mut self, id: u64, thread: u64, pass: &mut Pass) -> Result<(), Stop> {
        self.latest = self.line;
        self.shift.get_or_insert(self.cycle.min(0).unsigned_abs());
        let chosen = *self.thread.get_or_insert(thread);
        if thread == chosen {
            self.flight.release(&self.dialect, pass)?;
            self.flight.begin(id, self.now(), self.line)?;
        } else if pass.options.thread.is_some() {
            self.flight.disown(id);
        } else {
            let message = format!(
                "the log holds several threads, among them {chosen} and {thread}; choose one with \
                 --thread"
            );
            return Err(Fault::at(self.line, message).into());
        }
        Ok(())
    }

    /// The stage of that name. One that the log's start did not show may change the dialect.
    fn stage(&mut self, name: &[u8], pass: &mut Pass) -> Result<Stage, Stop> {
        if let Some(&stage) = self.stages.get(name) {
            return Ok(stage);
        }
        if self.stages.len() == MAX_STAGES {
            let message = format!("lane 0 has more than {MAX_STAGES} stage names");
            return Err(Fault::at(self.line, message).into());
        }
        let shown = excerpt(name);
        let stage = Stage { number: self.stages.len() as u8, role: self.dialect.role(&shown) };
        self.stages.insert(name.into(), stage);
        if self.names.contains(&shown) {
            return Ok(stage);
        }
        self.names.push(shown);
        let dialect = Dialect::choose(&self.names, pass.stated.is_some(), pass.options)?;
        if dialect == self.dialect {
            return Ok(stage);
        }
        if pass.restartable {
            (pass.learnt.stages, pass.learnt.calibration) = (self.names.clone(), None);
            return Err(Stop::Again);
        }
        let flag = match (dialect.producer, self.dialect.producer) {
            (Some(producer), _) | (None, Some(producer)) => format!("--producer {producer} "),
            (None, None) => String::new(),
        };
        let message = format!(
            "this stage disproves what was inferred from the log's start, and a pipe cannot be read \
             again; give {flag}--dispatch-stage {}, or save the log to a file",
            dialect.dispatch
        );
        Err(Fault::at(self.line, message).into())
    }

    fn finish(self, pass: &mut Pass) -> Result<(), Stop> {
        let (options, now) = (pass.options, self.now());
        let sequence = self.flight.finish(now, &self.dialect, pass)?;
        sequence.finish(&self.dialect, pass)?;
        // A thread may well end before the others do.
        if options.thread.is_none() || pass.summary.counts.unfinished > 0 {
            pass.end = now;
        }
        let Dialect { producer, dispatch, commit, .. } = self.dialect;
        let summary = &mut pass.summary;
        if options.dispatch_stage.is_none() && options.producer.is_none() {
            let rival = sequence.next_stage.rival();
            if let Some((name, _)) = self.stages.iter().find(|(_, it)| Some(it.number) == rival) {
                let other = excerpt(name);
                let warning = format!(
                    "`{dispatch}` is taken as the entry into the window, but it may be a queue \
                     before `{other}`, which would turn the waits in it into dispatch stalls; give \
                     --dispatch-stage {dispatch} or --dispatch-stage {other}"
                );
                summary.warn(Some(Caveat::Ambiguous), warning);
            } else if producer == Some(Producer::Champsim)
                && !self.names.iter().any(|name| name == "I" || name == "Dh")
            {
                let warning = "`Sc` is taken as the entry into the window and `Ds` as a queue before \
                               it, as in ChampSim; if `Ds` is that entry, give --dispatch-stage Ds";
                summary.warn(None, warning);
            }
        }
        if self.foreign > 0 {
            summary.warn(
                None,
                format!("{} lines are no Kanata commands, and are skipped", self.foreign),
            );
        }
        if self.strays > 0 && options.thread.is_none() {
            summary.warn(
                self.stray_commit.then_some(Caveat::Truncated),
                format!(
                    "{} commands name an id that is not in flight, and are skipped; the log's start \
                     or some `I` lines may be missing",
                    self.strays
                ),
            );
        }
        summary.producer = producer.map(|producer| Setting::new(options.producer, producer));
        summary.thread = options.thread.map(Setting::Given);
        summary.dispatch_stage = Some(Setting::new(options.dispatch_stage.clone(), dispatch));
        summary.commit_stage =
            commit.map(|stage| Setting::new(options.commit_stage.clone(), stage));
        Ok(())
    }
}
