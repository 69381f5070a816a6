//! Turns records into lifetimes: ticks into cycles, and squashed records into flushes.

use cyclestack_spec::{Cause, Checker, Cycle, Fate, Flush, FlushKind, Kind, Lifetime, Pc, Sink};
use rustc_hash::FxHashMap;

use super::calibration::Calibration;
use super::error::{Fault, Stop};
use super::raw::{NEVER, RawLifetime, Tick};
use super::{Counts, Format, Replays};

/// The lifetimes that a sink is given at once.
const BATCH: usize = 512;

/// Fetch resumes later than this after the last commit if a trap was taken, and sooner after a
/// misprediction. gem5's traps take 13 cycles unless it is told otherwise.
const TRAP_CYCLES: u64 = 4;

/// The cycles for which commit waited for each micro-op, by address and number, since it arrived.
pub(super) type MicroOpWaits = FxHashMap<(Pc, u32), u64>;

pub(super) struct Builder {
    calibration: Calibration,
    replays: Replays,
    format: Format,
    checker: Checker,
    /// Lifetimes yet to be handed over, and their lines. The last is committed, and stays
    /// until the records after it have shown whether it caused a flush.
    lifetimes: Vec<Lifetime>,
    lines: Vec<u64>,
    /// The front end offers records in order, so none arrives before this.
    earliest_arrival: Cycle,
    pub counts: Counts,
    /// The squashed records that dispatched in one cycle with the next committed one.
    pub overlaps: u64,
    /// Counted only once the trace has shown a micro-op.
    pub waits: MicroOpWaits,
    has_micro_ops: bool,
}

impl Builder {
    pub fn new(
        calibration: Calibration,
        replays: Replays,
        format: Format,
    ) -> Result<Builder, Fault> {
        Ok(Builder {
            checker: Checker::new(&calibration.machine).map_err(Fault::new)?,
            calibration,
            replays,
            format,
            lifetimes: Vec::new(),
            lines: Vec::new(),
            earliest_arrival: Cycle(0),
            counts: Counts::default(),
            overlaps: 0,
            waits: MicroOpWaits::default(),
            has_micro_ops: false,
        })
    }

    /// Adds a committed record and the squashed ones before it.
    #[inline]
    pub fn add(
        &mut self,
        squashed: &[RawLifetime],
        next: &RawLifetime,
        sink: &mut dyn Sink,
    ) -> Result<(), Stop> {
        let squashed = self.add_trap(squashed, next);
        let (prev, last_commit) = self.lifetimes.last().map(|prev| (prev.pc, prev.left)).unzip();
        if next.stated.is_some() {
            for record in squashed.iter().chain([next]) {
                self.lifetimes.extend(record.stated.as_deref());
                self.lines.push(record.line);
            }
        } else {
            if !squashed.is_empty() {
                self.add_flush(squashed, next, false);
            }
            self.push(next, prev, self.cycle(next.dispatched), self.cycle(next.committed));
            self.has_micro_ops |= next.micro_op != 0;
            if self.has_micro_ops {
                self.count_wait(next.micro_op, last_commit);
            }
        }
        if self.lifetimes.len() > BATCH {
            self.hand_over(self.lifetimes.len() - 1, sink)?;
        }
        Ok(())
    }

    #[inline]
    fn count_wait(&mut self, micro_op: u32, last_commit: Option<Cycle>) {
        let Some(life) = self.lifetimes.last() else { return };
        let since = last_commit.map_or(life.left, |commit| life.arrived.max(commit + 1));
        if life.left > since {
            *self.waits.entry((life.pc, micro_op)).or_default() += life.left - since;
        }
    }

    pub fn finish(&mut self, sink: &mut dyn Sink) -> Result<(), Stop> {
        self.hand_over(self.lifetimes.len(), sink)
    }

    /// gem5 shows an instruction that traps as squashed. If the first of these records is one, this adds
    /// it as committed, with its flush. Returns the records that are yet to be added.
    #[inline]
    fn add_trap<'a>(
        &mut self,
        squashed: &'a [RawLifetime],
        next: &RawLifetime,
    ) -> &'a [RawLifetime] {
        let ([first, rest @ ..], Some(prev), Format::Gem5) =
            (squashed, self.lifetimes.last(), self.format)
        else {
            return squashed;
        };
        let [dispatched, issued, resumed] =
            [first.dispatched, first.issued, next.fetched].map(|tick| self.cycle(tick));
        let (pc, redirects) = (first.pc.unwrap_or_default(), prev.kind.transfers_control());
        let returns = next.pc.is_some_and(|next| (1..=4).contains(&next.0.wrapping_sub(pc.0)));
        let could_trap = match first.kind {
            Kind::System => returns || !redirects && prev.kind != Kind::System,
            // A load may be a jump on Arm, and an x86 micro-op a branch within its instruction.
            Kind::Load | Kind::Store => {
                !redirects
                    && !matches!(prev.kind, Kind::System | Kind::Load)
                    && ![first.pc, next.pc].contains(&Some(prev.pc))
            }
            _ => false,
        };
        let has_run = dispatched.max(issued) < resumed && resumed > prev.left + TRAP_CYCLES;
        if !(could_trap && has_run) || first.pc == next.pc {
            return squashed;
        }
        let (before, left) = (prev.pc, prev.left.max(dispatched).max(issued) + 1);
        self.push(&RawLifetime { committed: 0, ..first.clone() }, Some(before), dispatched, left);
        self.add_flush(rest, next, true);
        &[]
    }

    /// Adds the squashed records before `next`, and gives their flush to its cause.
    fn add_flush(&mut self, squashed: &[RawLifetime], next: &RawLifetime, is_trap: bool) {
        let Some(&prev) = self.lifetimes.last() else { return };
        let (first, resumed) = (self.lifetimes.len(), self.cycle(next.dispatched));
        let dispatches =
            squashed.iter().rev().filter_map(|record| self.cycle(record.dispatched).known());
        // A flush ends its cycle, so what it removes cannot have dispatched together with `next`.
        let overlaps = dispatches.clone().take_while(|&cycle| cycle >= resumed).count();
        let last_dispatch = dispatches.clone().nth(overlaps);
        let at = last_dispatch.unwrap_or(prev.dispatched);

        let mut before = prev.pc;
        for record in squashed {
            let dispatched = Some(self.cycle(record.dispatched)).filter(|&cycle| cycle < resumed);
            let left = at.max(self.cycle(record.fetched));
            self.push(record, Some(before), dispatched.unwrap_or(Cycle::NEVER), left);
            before = record.pc.unwrap_or_default();
        }
        self.overlaps += overlaps as u64;
        if overlaps > 0 {
            self.earliest_arrival = resumed;
        } else if last_dispatch.is_some() {
            self.earliest_arrival = at + 1;
        }

        let refetched = !is_trap && squashed[0].same_operation(next);
        // A barrier has what follows it fetched again, which would otherwise look like a replay.
        let serializes = refetched && prev.kind == Kind::System;
        let replayed = refetched
            && !serializes
            && self.replays == Replays::Infer
            && self.lifetimes[first].dispatched != Cycle::NEVER;
        let kind = if is_trap || prev.events.contains(Cause::Exception) {
            FlushKind::Exception
        } else if prev.events.contains(Cause::Mispredict) {
            FlushKind::Mispredict
        } else if serializes {
            FlushKind::Serialize
        } else {
            FlushKind::Unknown
        };
        if replayed {
            self.lifetimes[first].flush = Some(Flush::new(FlushKind::Replay, at));
        } else if last_dispatch.is_some() {
            self.lifetimes[first - 1].flush = Some(Flush::new(kind, at));
        } else {
            self.lifetimes[first - 1].redirect = Some(kind);
        }
    }

    /// Adds the lifetime of a record that follows one at `before`.
    #[inline]
    fn push(&mut self, record: &RawLifetime, before: Option<Pc>, dispatched: Cycle, left: Cycle) {
        let mut life = Lifetime::new(record.pc.unwrap_or_default(), self.cycle(record.fetched));
        life.continues = record.micro_op != 0 && record.pc == before;
        life.kind = record.kind;
        life.events = record.events;
        life.fate = if record.commits() { Fate::Committed } else { Fate::Squashed };
        life.left = left;
        if dispatched != Cycle::NEVER {
            let depth = self.calibration.depths[usize::from(record.front_stage)];
            let offered = self.cycle(record.entered).known().map_or(dispatched, |it| it + depth);
            life.arrived = offered.max(self.earliest_arrival).min(dispatched);
            life.dispatched = dispatched;
            self.earliest_arrival = life.arrived;
            let issued = self.cycle(record.issued);
            if (dispatched..=left).contains(&issued) {
                life.issued = issued;
            }
        }
        self.lifetimes.push(life);
        self.lines.push(record.line);
    }

    #[inline]
    fn cycle(&self, tick: Tick) -> Cycle {
        if tick == NEVER { Cycle::NEVER } else { Cycle(tick / self.calibration.period) }
    }

    /// Checks and counts the oldest lifetimes, and gives them to the sink.
    fn hand_over(&mut self, count: usize, sink: &mut dyn Sink) -> Result<(), Stop> {
        for (life, line) in self.lifetimes[..count].iter().zip(self.lines.drain(..count)) {
            self.checker.check(life).map_err(|flaw| Fault::at(line, flaw))?;
            let counts = &mut self.counts;
            counts.micro_ops += u64::from(life.committed());
            counts.instructions += u64::from(life.committed() && !life.continues);
            counts.squashed += u64::from(!life.committed());
            counts.flushes += u64::from(life.flush_kind().is_some());
            counts.replays += u64::from(life.flush_kind() == Some(FlushKind::Replay));
        }
        sink.accept(&self.lifetimes[..count]).map_err(Stop::Sink)?;
        self.lifetimes.drain(..count);
        Ok(())
    }
}
