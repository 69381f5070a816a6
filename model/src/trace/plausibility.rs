//! Signs that a well-formed trace does not mean what it was read as.

use cyclestack_spec::Pc;

use super::raw::{NEVER, RawLifetime, Tick, gcd};

/// The committed records in a stretch. So many do not share a pattern by chance.
const STRETCH: u64 = 1024;
/// More cycles without a commit than a miss to memory explains.
const HANG: u64 = 1000;
/// The same, in a run that is shorter than that pause.
const SHORT_HANG: u64 = 100;

/// Some committed records in a row.
#[derive(Clone, Copy, Default)]
struct Stretch {
    line: u64,
    start: Tick,
    /// The greatest common divisor of the distances between all their times.
    grid: Tick,
    /// Whether a flush lies in it. A steady loop may well move only in every other cycle.
    flushed: bool,
}

#[derive(Default)]
pub(super) struct Plausibility {
    committed: u64,
    current: Stretch,
    /// The whole stretch with a flush whose grid is the widest.
    coarsest: Stretch,
    last: Option<Pc>,
    jumped_back: bool,
    /// The first and the last commit, and the longest time between two.
    commits: Option<(Tick, Tick)>,
    longest_pause: Tick,
}

impl Plausibility {
    /// Takes in a committed record. `period` divides every distance so far.
    #[inline]
    pub fn observe(&mut self, record: &RawLifetime, after_flush: bool, period: Tick) {
        self.jumped_back |= record.pc < std::mem::replace(&mut self.last, record.pc);
        if self.committed.is_multiple_of(STRETCH) {
            if self.current.flushed && self.current.grid > self.coarsest.grid {
                self.coarsest = self.current;
            }
            self.current =
                Stretch { line: record.line, start: record.fetched, ..Stretch::default() };
        }
        self.committed += 1;
        let (_, last) = self.commits.get_or_insert((record.committed, record.committed));
        let pause = record.committed.saturating_sub(std::mem::replace(last, record.committed));
        self.longest_pause = self.longest_pause.max(pause);
        let Stretch { start, grid, flushed, .. } = &mut self.current;
        *flushed |= after_flush;
        if *grid == 0 || *grid > period {
            let times = [record.fetched, record.dispatched, record.issued, record.committed];
            let known = times.into_iter().filter(|&tick| tick != NEVER);
            *grid = known.fold(*grid, |grid, tick| gcd(tick.abs_diff(*start), grid));
        }
    }

    /// Whether a part of the run has a slower clock, whose cycles would each count as several.
    pub fn slower_clock(&self, period: Tick) -> Option<String> {
        let Stretch { line, grid, .. } = self.coarsest;
        (grid > period).then(|| {
            format!(
                "the clock seems to change: a cycle is taken as {period} ticks, but from line {line} \
                 on {STRETCH} instructions move only every {grid}; give each part as a file of its own"
            )
        })
    }

    /// Whether a trace that goes on until `end` has stopped committing long before.
    pub fn hang(&self, end: Tick, period: Tick) -> Option<String> {
        let (first, last) = self.commits?;
        let [idle, run, pause] =
            [end.saturating_sub(last), last.saturating_sub(first), self.longest_pause]
                .map(|ticks| ticks / period);
        (idle >= run.clamp(SHORT_HANG, HANG) && idle / 2 > pause).then(|| {
            format!(
                "{idle} cycles follow the last commit, in cycle {}, and are in no stack; the core \
                 seems to hang",
                last / period
            )
        })
    }

    /// Whether what was taken for addresses looks like a time, a serial number or a core's number.
    pub fn no_addresses(&self) -> Option<String> {
        (self.committed >= STRETCH && !self.jumped_back).then(|| {
            format!(
                "none of {} instructions has a lower address than the one before it; check that \
                 each type-0 label starts with the address, not with a time or another number",
                self.committed
            )
        })
    }
}
