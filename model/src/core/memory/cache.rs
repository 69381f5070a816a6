//! Write-back caches and the memory behind them.
//!
//! An access is timed when it is made: a missing line is installed at once, with the cycle at which
//! its data will come, and holds an MSHR until then.

use cyclestack_spec::Cycle;

use crate::core::config::parameters::{self, LINE_BYTES};
use crate::core::sets::Sets;

/// When an access gets its data, and what it waited for.
#[derive(Clone, Copy)]
pub(super) struct Reply {
    pub ready: Cycle,
    pub missed: bool,
    pub from_dram: bool,
}

#[derive(Clone, Copy, Default)]
struct Line {
    filled: Cycle,
    from_dram: bool,
    dirty: bool,
    /// It was prefetched, and has not been used since.
    prefetched: bool,
}

pub(super) struct Cache {
    lines: Sets<Line>,
    /// When each MSHR is free again.
    mshrs: Box<[Cycle]>,
    latency: u64,
    prefetch_lines: u64,
}

/// All that lies behind a cache.
pub(super) struct Behind<'a> {
    pub caches: &'a mut [Cache],
    pub dram: &'a mut Dram,
}

impl Cache {
    pub fn new(cache: &parameters::Cache) -> Cache {
        Cache {
            lines: Sets::new(cache.lines(), cache.ways),
            mshrs: vec![Cycle(0); cache.mshrs as usize].into(),
            latency: cache.latency.into(),
            prefetch_lines: cache.prefetch_lines.into(),
        }
    }

    /// The short way through [`Cache::access`], for most accesses that wait for nothing and start no
    /// prefetch. If it gives none, the access is still to be made.
    #[inline(always)]
    pub fn plain_hit(&mut self, number: u64, write: bool, at: Cycle) -> Option<Cycle> {
        let (line, looked_up) = (self.lines.touch_hinted(number)?, Cycle(at.0 + self.latency));
        line.dirty |= write;
        (line.filled <= looked_up && !line.prefetched).then_some(looked_up)
    }

    /// Reads or writes the line of that number, starting in cycle `at`.
    pub fn access(&mut self, number: u64, write: bool, at: Cycle, behind: &mut Behind) -> Reply {
        let looked_up = at + self.latency;
        let Some(line) = self.lines.touch(number) else {
            let line =
                self.fill(number, Line { dirty: write, ..Line::default() }, looked_up, behind);
            self.prefetch_after(number, looked_up, behind);
            return Reply { ready: line.filled, missed: true, from_dram: line.from_dram };
        };
        line.dirty |= write;
        let missed = line.filled > looked_up;
        let ready = line.filled.max(looked_up);
        let reply = Reply { ready, missed, from_dram: missed & line.from_dram };
        if line.prefetched {
            line.prefetched = false;
            self.prefetch_after(number, looked_up, behind);
        }
        reply
    }

    /// Installs a missing line, whose request leaves as soon as an MSHR is free.
    #[inline(never)]
    fn fill(&mut self, number: u64, line: Line, at: Cycle, behind: &mut Behind) -> Line {
        let mshr = self.mshrs.iter_mut().min().expect("a cache has an MSHR");
        let start = at.max(*mshr);
        let reply = behind.read(number, start);
        *mshr = reply.ready;
        let line = Line { filled: reply.ready, from_dram: reply.from_dram, ..line };
        if let Some((evicted, Line { dirty: true, .. })) = self.lines.insert(number, line) {
            behind.write_back(evicted, start);
        }
        line
    }

    /// A prefetch that finds no free MSHR is dropped.
    #[inline(never)]
    fn prefetch_after(&mut self, number: u64, at: Cycle, behind: &mut Behind) {
        for next in number + 1..=number + self.prefetch_lines {
            if self.lines.peek(next).is_none() && self.mshrs.iter().any(|&free| free <= at) {
                self.fill(next, Line { prefetched: true, ..Line::default() }, at, behind);
            }
        }
    }
}

impl Behind<'_> {
    fn read(&mut self, number: u64, at: Cycle) -> Reply {
        match self.caches.split_first_mut() {
            Some((next, caches)) => {
                next.access(number, false, at, &mut Behind { caches, dram: self.dram })
            }
            None => Reply { ready: self.dram.transfer(at), missed: true, from_dram: true },
        }
    }

    /// The nearest level that holds the line takes the data.
    fn write_back(&mut self, number: u64, at: Cycle) {
        match self.caches.iter_mut().find_map(|cache| cache.lines.peek(number)) {
            Some(line) => line.dirty = true,
            None => _ = self.dram.transfer(at),
        }
    }
}

/// One channel, which moves a line at a time in the order of the requests.
pub(super) struct Dram {
    latency: u64,
    /// How long a line occupies the channel, and when that is free, in [`TICKS`] of a cycle.
    line_ticks: u64,
    free_tick: u64,
}

/// The parts of a cycle in which the channel is timed, so that a fast one keeps its bandwidth.
const TICKS: u64 = 256;

impl Dram {
    pub fn new(dram: &parameters::Dram, clock_ghz: f64) -> Dram {
        let line_ns = LINE_BYTES as f64 / dram.gb_per_s;
        Dram {
            latency: (dram.latency_ns * clock_ghz).round() as u64,
            line_ticks: (line_ns * clock_ghz * TICKS as f64).round() as u64,
            free_tick: 0,
        }
    }

    /// Moves a line, and returns when it has come.
    fn transfer(&mut self, at: Cycle) -> Cycle {
        let start = self.free_tick.max(at.0 * TICKS);
        self.free_tick = start + self.line_ticks;
        Cycle(start.div_ceil(TICKS)) + self.latency
    }
}
