//! Write-back caches.
//!
//! An access is timed when it is made: a missing line is installed at once, with the cycle at which
//! its data will come, and holds an MSHR until then.

use cyclestack_spec::Cycle;

use super::dram::Dram;
use crate::core::config::parameters;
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

#[derive(Clone)]
pub(super) struct Cache {
    lines: Sets<Line>,
    /// When each MSHR is free again.
    mshrs: Box<[Cycle]>,
    blocks: bool,
    /// No access starts before this cycle.
    unblocked: Cycle,
    latency: u64,
    response_latency: u64,
    line_latency: u64,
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
            lines: Sets::of_cache(cache),
            mshrs: vec![Cycle(0); cache.mshrs as usize].into(),
            blocks: cache.blocks,
            unblocked: Cycle(0),
            latency: cache.latency.into(),
            response_latency: cache.response_latency.into(),
            line_latency: cache.line_latency.into(),
            prefetch_lines: cache.prefetch_lines.into(),
        }
    }

    /// The short way through [`Cache::access`], for most accesses that wait for nothing and start no
    /// prefetch. If it gives none, the access is still to be made.
    #[inline(always)]
    pub fn plain_hit(&mut self, number: u64, write: bool, at: Cycle) -> Option<Cycle> {
        let (line, looked_up) = (self.lines.touch_hinted(number)?, Cycle(at.0 + self.latency));
        line.dirty |= write;
        (line.filled <= looked_up && !line.prefetched && self.unblocked <= at).then_some(looked_up)
    }

    /// When a line's data comes or came, if it has been asked for.
    #[inline(always)]
    pub fn filled(&mut self, number: u64) -> Option<Cycle> {
        self.lines.peek(number).map(|line| line.filled)
    }

    /// Reads or writes the line of that number, starting in cycle `at`.
    pub fn access(&mut self, number: u64, write: bool, at: Cycle, behind: &mut Behind) -> Reply {
        let looked_up = at.max(self.unblocked) + self.latency;
        let Some(line) = self.lines.touch(number) else {
            let line =
                self.fill(number, Line { dirty: write, ..Line::default() }, looked_up, behind);
            self.prefetch_after(number, looked_up, behind);
            return Reply { ready: line.filled, missed: true, from_dram: line.from_dram };
        };
        line.dirty |= write;
        let missed = line.filled > looked_up;
        let ready = if missed { line.filled + self.line_latency } else { looked_up };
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
        if self.blocks {
            self.unblocked = self.mshrs.iter().copied().fold(Cycle::NEVER, Cycle::min);
        }
        let line = Line {
            filled: reply.ready + self.response_latency,
            from_dram: reply.from_dram,
            ..line
        };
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
    pub fn read(&mut self, number: u64, at: Cycle) -> Reply {
        match self.caches.split_first_mut() {
            Some((next, caches)) => {
                next.access(number, false, at, &mut Behind { caches, dram: self.dram })
            }
            None => Reply { ready: self.dram.transfer(number, at), missed: true, from_dram: true },
        }
    }

    /// The nearest level that holds the line takes the data.
    pub fn write_back(&mut self, number: u64, at: Cycle) {
        match self.caches.iter_mut().find_map(|cache| cache.lines.peek(number)) {
            Some(line) => line.dirty = true,
            None => self.dram.write(number, at),
        }
    }
}
