//! Puts gem5's records, which are printed as they are freed, in the order of their sequence numbers.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::RangeInclusive;

use cyclestack_spec::Caveat;

use crate::trace::error::{Fault, Stop};
use crate::trace::pass::Pass;
use crate::trace::raw::{NEVER, RawLifetime, Tick};

/// How many records wait for a missing number before it is taken for a gap: at first, and at most.
const FIRST_HORIZON: usize = 1 << 13;
const LAST_HORIZON: usize = 1 << 18;
/// A gap of more numbers than any window holds is not gem5's own.
const LONGEST_GAP: u64 = 4096;
/// A shorter gap may be a group of instructions that was dropped in the front end.
const SHORTEST_HOLE: u64 = 16;
/// The instructions that a wide core commits in a cycle.
const WIDE_COMMIT: u64 = 8;
/// Holes get a warning if they span more than one part in this many of the trace's time.
const TOLERATED_HOLES: u64 = 100;
/// The most sequence numbers that a core plausibly uses in a cycle, over a long stretch.
const FASTEST_FETCH: u64 = 16;

const ONE_CORE: &str = "two cores wrote into one trace, or two traces were joined; trace one core \
                        to a file";

pub(super) struct Order {
    horizon: usize,
    /// The sequence numbers that wait, each with its place in `records`.
    waiting: BinaryHeap<Reverse<(u64, usize)>>,
    records: Vec<Option<RawLifetime>>,
    free: Vec<usize>,
    /// The latest run of consecutive numbers that were passed on.
    passed: Option<RangeInclusive<u64>>,
    /// When the last of them was fetched.
    fetched: Tick,
    warned: bool,
    /// When the first committed record was fetched.
    start: Tick,
    /// The numbers missing since then in [holes](Order::hole), and the time they span.
    holes: (u64, Tick),
}

impl Order {
    pub fn new(pass: &Pass) -> Order {
        let least = if pass.restartable { FIRST_HORIZON } else { LAST_HORIZON };
        Order {
            horizon: pass.learnt.horizon.max(least),
            waiting: BinaryHeap::new(),
            records: Vec::new(),
            free: Vec::new(),
            passed: None,
            fetched: 0,
            warned: false,
            start: 0,
            holes: (0, 0),
        }
    }

    #[inline]
    pub fn push(&mut self, number: u64, record: RawLifetime, pass: &mut Pass) -> Result<(), Stop> {
        if self.is_due(number) {
            self.pass_on(number, record, pass)?;
        } else {
            let place = self.free.pop().unwrap_or_else(|| {
                self.records.push(None);
                self.records.len() - 1
            });
            self.records[place] = Some(record);
            self.waiting.push(Reverse((number, place)));
        }
        while let Some(&Reverse((oldest, _))) = self.waiting.peek()
            && (self.is_due(oldest) || self.waiting.len() > self.horizon)
        {
            self.pass_on_oldest(pass)?;
        }
        Ok(())
    }

    pub fn finish(mut self, pass: &mut Pass) -> Result<(), Stop> {
        while !self.waiting.is_empty() {
            self.pass_on_oldest(pass)?;
        }
        let ((missing, ticks), all) = (self.holes, self.fetched.saturating_sub(self.start));
        if ticks > all / TOLERATED_HOLES {
            pass.summary.warn(
                Some(Caveat::Truncated),
                format!(
                    "gaps of {missing} sequence numbers span {:.0}% of the time, which goes to the \
                 instruction after each; if the trace was cut by lines, cut a longer window",
                    100.0 * ticks as f64 / all as f64
                ),
            );
        }
        Ok(())
    }

    /// Whether nothing can come between the last record that was passed on and this one.
    #[inline]
    fn is_due(&self, number: u64) -> bool {
        self.passed.as_ref().is_some_and(|passed| number <= passed.end().saturating_add(1))
    }

    fn pass_on_oldest(&mut self, pass: &mut Pass) -> Result<(), Stop> {
        if let Some(Reverse((number, place))) = self.waiting.pop()
            && let Some(record) = self.records[place].take()
        {
            self.free.push(place);
            self.pass_on(number, record, pass)?;
        }
        Ok(())
    }

    #[inline]
    fn pass_on(&mut self, number: u64, record: RawLifetime, pass: &mut Pass) -> Result<(), Stop> {
        let mut first = number;
        if let Some(passed) = &self.passed {
            match number.saturating_sub(*passed.end()) {
                0 if passed.contains(&number) => return Err(collision(number, &record).into()),
                0 => return Err(self.too_late(number, &record, pass)),
                1 => first = *passed.start(),
                step if step > LONGEST_GAP && pass.begun() => self.gap(step - 1, &record, pass)?,
                step if step > SHORTEST_HOLE && pass.begun() => self.hole(step - 1, &record, pass),
                _ => {}
            }
        }
        if !pass.begun() {
            self.start = record.fetched;
        }
        (self.passed, self.fetched) = (Some(first..=number), record.fetched);
        if record.commits() && record.dispatched == NEVER {
            let message = "this instruction retires, but has no `dispatch` tick";
            return Err(Fault::at(record.line, message).into());
        }
        pass.push(record)
    }

    /// Counts a short gap before `record`, if its instructions had the time to run.
    #[cold]
    fn hole(&mut self, missing: u64, record: &RawLifetime, pass: &Pass) {
        let ticks = record.fetched.saturating_sub(self.fetched);
        if ticks / pass.calibrator.period() >= missing / WIDE_COMMIT {
            self.holes = (self.holes.0 + missing, self.holes.1.saturating_add(ticks));
        }
    }

    /// Judges a long gap before `record`. Where time went by in it too, instructions ran unseen,
    /// and all their time would be charged to this one.
    #[cold]
    fn gap(&mut self, missing: u64, record: &RawLifetime, pass: &mut Pass) -> Result<(), Fault> {
        let cycles = record.fetched.saturating_sub(self.fetched) / pass.calibrator.period();
        if cycles > LONGEST_GAP.max(missing) / FASTEST_FETCH {
            let message = format!(
                "{missing} sequence numbers and {cycles} cycles are missing before this record: \
                 two traces were joined, or tracing was paused; give each part as a file of its own"
            );
            return Err(Fault::at(record.line, message));
        }
        if !std::mem::replace(&mut self.warned, true) {
            pass.summary.warn(
                None,
                format!("{missing} sequence numbers are missing before line {}", record.line),
            );
        }
        Ok(())
    }

    /// A record whose place has been given up for a gap: it is late, or its number was used before.
    #[cold]
    fn too_late(&self, number: u64, record: &RawLifetime, pass: &mut Pass) -> Stop {
        if self.horizon < LAST_HORIZON {
            pass.learnt.horizon = (self.horizon * 8).min(LAST_HORIZON);
            pass.learnt.calibration = None;
            return Stop::Again;
        }
        let message = format!(
            "sequence number {number} comes after more than {LAST_HORIZON} higher ones: {ONE_CORE}"
        );
        Fault::at(record.line, message).into()
    }
}

#[cold]
fn collision(number: u64, record: &RawLifetime) -> Fault {
    Fault::at(record.line, format!("sequence number {number} is used twice: {ONE_CORE}"))
}
