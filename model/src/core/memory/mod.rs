//! The memory hierarchy, as fetch and the load and store units see it.

mod cache;
mod dram;
mod tlb;

use cyclestack_spec::{Cause, Causes, Cycle};

use super::config::parameters::{LINE_BYTES, Parameters};
use cache::{Behind, Cache};
use dram::Dram;
use tlb::{Tlb, Walker};

/// When an access is done, and the misses that it waited for.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub ready: Cycle,
    pub events: Causes,
}

impl Access {
    #[inline(always)]
    fn plain(ready: Cycle) -> Access {
        Access { ready, events: Causes::NONE }
    }
}

pub(super) struct Memory {
    l1i: Cache,
    l1d: Cache,
    /// The levels that instructions and data share, the nearest first.
    outer: Box<[Cache]>,
    dram: Dram,
    itlb: Tlb,
    dtlb: Tlb,
    walker: Walker,
    /// What a miss in the L1D adds, if the next level has the line.
    miss_penalty: u64,
}

impl Memory {
    pub fn new(core: &Parameters) -> Memory {
        let outer = [&core.l2, &core.llc].into_iter().filter(|cache| cache.kib > 0);
        Memory {
            l1i: Cache::new(&core.l1i),
            l1d: Cache::new(&core.l1d),
            miss_penalty: outer
                .clone()
                .next()
                .map_or(0, |next| next.latency + core.l1d.response_latency)
                .into(),
            outer: outer.map(Cache::new).collect(),
            dram: Dram::new(&core.dram, core.clock_ghz),
            itlb: Tlb::new(core.tlb.instruction_entries),
            dtlb: Tlb::new(core.tlb.data_entries),
            walker: Walker::new(&core.tlb),
        }
    }

    /// Puts these lines into the outer caches, in this order.
    pub fn warm(&mut self, lines: &[u64]) {
        for cache in &mut self.outer {
            lines.iter().for_each(|&line| cache.warm(line));
        }
    }

    /// The short way through [`Memory::fetch`]: true for most hits, and for nothing else.
    #[inline(always)]
    pub fn fetch_hits(&mut self, line: u64, at: Cycle) -> bool {
        self.itlb.plain_hit(line * LINE_BYTES, at) && self.l1i.plain_hit(line, false, at).is_some()
    }

    /// Fetches a line of code. A hit is ready `at` once: its latency is part of the front end's depth.
    pub fn fetch(&mut self, line: u64, at: Cycle) -> Access {
        let translated = self.itlb.translate(line * LINE_BYTES, at, &mut self.walker);
        let behind = &mut Behind { caches: &mut self.outer, dram: &mut self.dram };
        let reply = self.l1i.access(line, false, translated, behind);
        Access {
            ready: if reply.missed { reply.ready } else { translated },
            events: event(Cause::ItlbMiss, translated > at)
                | event(Cause::IcacheMiss, reply.missed),
        }
    }

    /// Translates a data address. A hit takes no time.
    #[inline(always)]
    pub fn translate(&mut self, address: u64, at: Cycle) -> Access {
        let hit = self.dtlb.plain_hit(address, at);
        if hit { Access::plain(at) } else { self.translate_in_full(address, at) }
    }

    #[cold]
    fn translate_in_full(&mut self, address: u64, at: Cycle) -> Access {
        let ready = self.dtlb.translate(address, at, &mut self.walker);
        Access { ready, events: event(Cause::DtlbMiss, ready > at) }
    }

    /// Reads or writes `bytes` of data at a translated address, which may span two lines.
    #[inline(always)]
    pub fn data(&mut self, address: u64, bytes: u8, write: bool, at: Cycle) -> Access {
        let line = address / LINE_BYTES;
        if address % LINE_BYTES + u64::from(bytes) > LINE_BYTES {
            return self.two_lines(line, write, at);
        }
        match self.l1d.plain_hit(line, write, at) {
            Some(ready) => Access::plain(ready),
            None => self.data_line(line, write, at),
        }
    }

    /// A guess at when a load will get its data, if a hit would give that in cycle `hit`. No result depends on it.
    #[inline(always)]
    pub fn expect(&mut self, address: u64, hit: Cycle) -> Cycle {
        self.l1d
            .filled(address / LINE_BYTES)
            .map_or(Cycle(hit.0 + self.miss_penalty), |filled| filled.max(hit))
    }

    #[cold]
    fn two_lines(&mut self, line: u64, write: bool, at: Cycle) -> Access {
        let (first, second) =
            (self.data_line(line, write, at), self.data_line(line + 1, write, at + 1));
        Access { ready: first.ready.max(second.ready), events: first.events | second.events }
    }

    #[cold]
    fn data_line(&mut self, line: u64, write: bool, at: Cycle) -> Access {
        let behind = &mut Behind { caches: &mut self.outer, dram: &mut self.dram };
        let reply = self.l1d.access(line, write, at, behind);
        let events =
            event(Cause::DcacheMiss, reply.missed) | event(Cause::LlcMiss, reply.from_dram);
        Access { ready: reply.ready, events }
    }
}

#[inline]
fn event(cause: Cause, happened: bool) -> Causes {
    if happened { cause.into() } else { Causes::NONE }
}
