//! One pass over a trace: calibrate on its start, stream the rest, and notice when the start misled.

use cyclestack_spec::{Causes, Machine, Sink};

use super::builder::{Builder, MicroOpWaits};
use super::calibration::{Calibration, Calibrator};
use super::error::{Fault, Stop};
use super::raw::{NEVER, RawLifetime, Tick};
use super::{Counts, Format, Setting, Summary, TraceOptions};

/// The records on which a file is calibrated.
pub(super) const FILE_PREFIX: usize = 1 << 14;
/// The same for a pipe, which gets no second chance.
pub(super) const PIPE_PREFIX: usize = 1 << 18;

/// What earlier passes found out about a trace.
#[derive(Default)]
pub(super) struct Learnt {
    /// The calibration over all of it.
    pub calibration: Option<Calibration>,
    /// gem5: how many records must be held to put them in order.
    pub horizon: usize,
    /// Kanata: its lane-0 stages, where its start does not show them all.
    pub stages: Vec<String>,
    pub waits: MicroOpWaits,
}

enum Phase {
    /// Records are held until enough have been seen.
    Calibrating,
    /// Records go to the sink, for as long as the calibrator agrees with this.
    Streaming(Calibration, Box<Builder>),
    /// The calibration was wrong. The rest is only measured, so that one more pass is enough.
    Recalibrating,
}

/// Takes a reader's records in program order.
pub(super) struct Pass<'a> {
    pub options: &'a TraceOptions,
    pub learnt: &'a mut Learnt,
    pub restartable: bool,
    pub summary: Summary,
    /// The causes that the trace records.
    pub records: Causes,
    /// The machine, where the trace states it.
    pub stated: Option<Machine>,
    /// The latest time that the trace shows, if no record does.
    pub end: Tick,
    sink: &'a mut dyn Sink,
    pub calibrator: Calibrator<'a>,
    phase: Phase,
    /// The records that are held for calibration, and the squashed ones since the last commit.
    prefix: Vec<RawLifetime>,
    squashed: Vec<RawLifetime>,
    begun: bool,
}

impl<'a> Pass<'a> {
    pub fn new(
        options: &'a TraceOptions,
        learnt: &'a mut Learnt,
        restartable: bool,
        summary: Summary,
        sink: &'a mut dyn Sink,
    ) -> Pass<'a> {
        Pass {
            calibrator: Calibrator::new(options, *summary.format.value() == Format::Gem5),
            options,
            learnt,
            restartable,
            summary,
            records: Causes::NONE,
            stated: None,
            end: 0,
            sink,
            phase: Phase::Calibrating,
            prefix: Vec::new(),
            squashed: Vec::new(),
            begun: false,
        }
    }

    /// Whether a record has committed yet.
    pub fn begun(&self) -> bool {
        self.begun
    }

    /// Takes the next record. A committed one has an address, and has dispatched.
    #[inline]
    pub fn push(&mut self, record: RawLifetime) -> Result<(), Stop> {
        if !record.commits() {
            return Ok(self.hold_squashed(record)?);
        }
        self.begun = true;
        if self.calibrator.observe(&self.squashed, &record)? {
            self.reconsider(record.line)?;
        }
        match &mut self.phase {
            Phase::Streaming(_, builder) => builder.add(&self.squashed, &record, self.sink)?,
            Phase::Recalibrating => {}
            Phase::Calibrating => {
                self.prefix.append(&mut self.squashed);
                self.prefix.push(record);
                let enough = if self.restartable { FILE_PREFIX } else { PIPE_PREFIX };
                if self.prefix.len() >= enough || self.stated.is_some() {
                    self.start(self.restartable)?;
                }
            }
        }
        self.squashed.clear();
        Ok(())
    }

    #[inline]
    fn hold_squashed(&mut self, record: RawLifetime) -> Result<(), Fault> {
        if !self.begun {
            self.summary.counts.dropped += 1;
        } else if self.squashed.len() < Machine::MAX_IN_FLIGHT as usize {
            self.squashed.push(record);
        } else {
            let limit = Machine::MAX_IN_FLIGHT;
            return Err(Fault::at(
                record.line,
                format!("more than {limit} squashed records in a row"),
            ));
        }
        Ok(())
    }

    /// Starts the sink and gives it the prefix. Without `tight`, the machine's bounds are left
    /// so wide that no later record can break those for which the user has no flag.
    fn start(&mut self, tight: bool) -> Result<(), Stop> {
        let assumed =
            self.learnt.calibration.clone().unwrap_or_else(|| self.calibrator.calibration());
        let mut machine = assumed.machine;
        if !tight {
            machine = Machine::of_width(machine.width);
        }
        machine.records = self.records;
        if let Some(stated) = self.stated {
            machine = stated;
            machine.width = self.options.width.unwrap_or(stated.width);
        }
        let (calibration, format) =
            (Calibration { machine, ..assumed.clone() }, self.summary.format);
        let mut builder = Builder::new(calibration, self.options.replays, *format.value())?;
        self.summary.width = Setting::new(self.options.width, machine.width);
        self.sink.start(&machine).map_err(Stop::Sink)?;
        for run in std::mem::take(&mut self.prefix).split_inclusive(RawLifetime::commits) {
            if let [squashed @ .., next] = run {
                builder.add(squashed, next, self.sink)?;
            }
        }
        self.phase = Phase::Streaming(assumed, Box::new(builder));
        Ok(())
    }

    /// Checks the assumed calibration, after the record on `line` changed what was measured.
    #[cold]
    fn reconsider(&mut self, line: u64) -> Result<(), Fault> {
        let Phase::Streaming(assumed, _) = &self.phase else { return Ok(()) };
        let found = self.calibrator.calibration();
        if found == *assumed || self.stated.is_some() || self.learnt.calibration.is_some() {
            return Ok(());
        }
        if self.restartable {
            self.phase = Phase::Recalibrating;
            return Ok(());
        }
        let depths = assumed.depths.iter().copied().zip(found.depths);
        let depth =
            depths.into_iter().find(|(assumed, found)| assumed != found).unwrap_or_default();
        let flags = [
            ("--tick-period", assumed.period, found.period),
            ("--frontend-depth", depth.0, depth.1),
            ("--width", assumed.machine.width.into(), found.machine.width.into()),
        ];
        let wrong = flags.iter().filter(|(_, assumed, found)| assumed != found);
        let wrong: Vec<_> = wrong.map(|(flag, _, found)| format!("{flag} {found}")).collect();
        if wrong.is_empty() {
            return Ok(());
        }
        let message = format!(
            "this record disproves what was inferred from the trace's start, and a pipe cannot be \
             read again; give {}, or save the trace to a file",
            wrong.join(" ")
        );
        Err(Fault::at(line, message))
    }

    /// Ends the pass after the last record.
    pub fn finish(mut self) -> Result<Summary, Stop> {
        let Counts { dropped, unfinished, .. } = self.summary.counts;
        if !self.begun {
            let found = format!("{dropped} records are squashed and {unfinished} unfinished");
            let lacks_stage = self.options.commit_stage.is_none() && unfinished > dropped;
            let advice = match self.summary.format.value() {
                Format::Kanata if lacks_stage => {
                    "; if the log has no `R` lines, give --commit-stage"
                }
                _ => "",
            };
            return Err(Fault::new(format!("no instruction commits: {found}{advice}")).into());
        }
        let found = self.calibrator.calibration();
        if self.learnt.calibration.replace(found.clone()).is_some_and(|earlier| earlier != found) {
            return Err(Fault::new("the trace changed while it was being read").into());
        }
        if let Phase::Calibrating = self.phase {
            self.start(true)?;
        }
        let Phase::Streaming(_, mut builder) = self.phase else { return Err(Stop::Again) };
        builder.finish(self.sink)?;

        let mut summary = self.summary;
        let dropped = dropped + self.squashed.len() as u64;
        summary.counts = Counts { dropped, unfinished, ..builder.counts };
        if *summary.format.value() == Format::Gem5 {
            summary.tick_period = Some(Setting::new(self.options.tick_period, found.period));
        }
        if self.stated.is_some() {
            return Ok(summary);
        }
        let depth = self.calibrator.usual_depth();
        summary.frontend_depth = Some(Setting::new(self.options.frontend_depth, depth));
        summary.flushes_inferred = true;
        let times = self.squashed.iter().flat_map(|it| [it.fetched, it.dispatched, it.issued]);
        let end = times.filter(|&tick| tick != NEVER).fold(self.end, Tick::max);
        self.calibrator.warn(end, &mut summary);
        if builder.overlaps > 0 {
            let warning = format!(
                "{} squashed records dispatch in one cycle with a younger committed one, and are \
                 taken as dropped before dispatch",
                builder.overlaps
            );
            summary.warn(None, warning);
        }
        self.learnt.waits = builder.waits;
        Ok(summary)
    }
}
